"""The figures and table of finished runs again, in another style, with no refit and no user's code."""

import io
from collections.abc import Sequence
from pathlib import Path

from friedmann.errors import unknown_name
from friedmann.report.chains import file_name
from friedmann.report.comparison.cuts import cut_series, shift_figures
from friedmann.report.comparison.overview import compare_runs
from friedmann.report.comparison.runs import fitted, read_runs, with_cells
from friedmann.report.comparison.selection import contour_figures, legible
from friedmann.report.curves import ENERGY_CONDITIONS
from friedmann.report.figures.corner import corner_figure, shear_figures
from friedmann.report.figures.histories import history_csv, history_figure, shared_bands, statefinder_figure
from friedmann.report.figures.inflation import tracks_figures
from friedmann.report.figures.overlay import Overlay
from friedmann.report.figures.residuals import residual_figures
from friedmann.report.figures.style import render
from friedmann.report.page import Table
from friedmann.report.record import Record
from friedmann.report.tables import chosen_parameters, main_parameters
from friedmann.report.text.latex import latex_tables

_SUFFIXES = ("pdf", "png", "svg")


def redraw(
    folders: Sequence[Path], parameters: Sequence[str], width: str | None, z_max: float | None, suffix: str
) -> dict[str, bytes]:
    """Every figure and table of runs or grids, overlaid, by the name of its file."""
    if suffix not in _SUFFIXES:
        raise unknown_name("figure format", suffix, _SUFFIXES)
    everything, cells = Overlay.of(folders), with_cells(folders)
    results, names = legible(everything), chosen_parameters(everything.posteriors, parameters)
    figures = residual_figures(results, width)
    drawn = [name for name in names if any(name in p.parameters for p in results.posteriors)]
    if any(posterior.sampled for posterior in results.posteriors):
        figures.append(corner_figure(results, drawn, width=width))
    for x, y in dict.fromkeys([("w0", "wa"), tuple(names)] if len(names) == 2 else [("w0", "wa")]):
        figures += contour_figures(everything, x, y, width)
    figures += shear_figures(everything, width) if list(names) != ["Omega_m", "S8"] else []
    figures += tracks_figures(everything, width)
    bands, texts = shared_bands(results.posteriors, z_max), {}
    alone = {f"history-{name}": [name] for each in bands for name in each if name not in ENERGY_CONDITIONS}
    for name, quantities in (alone | {"energy-conditions": list(ENERGY_CONDITIONS)}).items():
        if figure := history_figure(results, bands, quantities, width, name):
            figures.append(figure)
    if any(bands):
        figures.append(statefinder_figure(results, bands, width))
        texts["history.csv"] = history_csv(results, bands)
    if all(Record.of(posterior).data for posterior in everything.posteriors):
        report = compare_runs(cells, parameters=names).report
        figures += shift_figures(
            cut_series(fitted(read_runs(cells))), names or main_parameters(everything.posteriors), width
        )
        tables = [block for block in report.headline if isinstance(block, Table)]
        texts["table.tex"] = latex_tables(tables, "" if report.passed else report.verdict, report.all_remarks)
        texts |= {name: report.files[name] for name in ("table.csv", "chi2.csv")}
    files = {}
    for figure in figures:
        render(figure, {suffix: (drawing := io.BytesIO())})
        files[f"{file_name(figure.name)}.{suffix}"] = drawing.getvalue()
    return files | {name: text.encode() for name, text in texts.items()}
