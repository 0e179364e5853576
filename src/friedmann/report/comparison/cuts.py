"""One model on the same datasets under several cuts: the leave-one-out table, and the figure of shifts."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from friedmann.parameters.labels import Symbol, matplotlib_text
from friedmann.report.comparison.ranking import Ranking, differing_priors
from friedmann.report.comparison.runs import Run, model_difference
from friedmann.report.comparison.tables import signed
from friedmann.report.figures.style import COLOURS, WIDTHS, Canvas, inches
from friedmann.report.page import Cell, Figure, Quoted, Table
from friedmann.report.tables import symbols

# Runs by their rows' titles. Shifts are from the first.
Series: TypeAlias = dict[str, Run]
_MOST_PANELS = 5


def cut_series(runs: Sequence[Run]) -> list[Series]:
    """The runs that differ only in the cuts on their data."""
    groups: list[list[Run]] = []
    for run in runs:
        group = next((group for group in groups if _alike(group[0], run)), [])
        groups += [] if group else [group]
        group.append(run)
    found = []
    for group in groups:
        common = set.intersection(*({data.name for data in run.record.data} for run in group))
        cuts = (
            [d.shown for d in run.record.data if d.name not in common and d.uncut not in ("", d.name)]
            for run in group
        )
        found.append({" + ".join(cut) or "No cut": run for cut, run in zip(cuts, group, strict=True)})
    return [series for series in found if len(series) > 1]


def _alike(first: Run, second: Run) -> bool:
    ours, theirs = ({data.uncut or data.hash for data in run.record.data} for run in (first, second))
    same_model = not (differing_priors(first, second) or model_difference(first.posterior, second.posterior))
    return ours == theirs and same_model


def cuts_table(series: Series, names: Sequence[str], rankings: Mapping[str, Ranking], number: int) -> Table:
    first, ranked = _first(series), any(run.name in rankings for run in series.values())
    known, shown = first.posterior.parameters, symbols([first.posterior])
    names, rows = [name for name in names if name in known and known[name].sd], []
    for title, run in series.items():
        own = run.posterior.parameters
        shifts = {name: (own[name].mean - known[name].mean) / known[name].sd for name in names if name in own}
        row: list[Cell] = [title + " (failed)" * bool(run.failed)]
        row += [Quoted(own[name]) if name in own else None for name in names]
        row.append(f"{max(map(abs, shifts.values())):.1f}σ" if shifts and run is not first else None)
        if ranked:
            ranking = rankings.get(run.name)
            row.append(signed(ranking.delta_chi2) if ranking else None)
            row.append(None if not ranking or ranking.sigma is None else f"{ranking.sigma:.1f}σ")
        rows.append(row)
    caption = (
        f"{first.record.model_title} on {first.record.data_title}, and with cuts. The shift is the largest "
        "of these parameters' means from the first row, in units of its standard deviation there."
    )
    header: list[Cell] = ["", *(shown[name] for name in names), "shift"]
    header += [Symbol("Δχ²", r"\Delta\chi^2"), "significance"] * ranked
    return Table(caption, header, rows, f"cuts-{first.record.model}-{number}")


def shift_figures(found: Sequence[Series], names: Sequence[str], width: str | None = None) -> list[Figure]:
    """Models with the same data and cuts share a figure."""
    alike: dict[object, list[Series]] = {}
    for series in found:
        alike.setdefault(tuple(run.record.hashes for run in series.values()), []).append(series)
    figures: list[Figure] = []
    for models in alike.values():
        drawn = [name for name in names if any(name in _first(each).posterior.parameters for each in models)]
        name = "shifts" + f"-{len(figures) + 1}" * bool(figures)
        figures += [_shift_figure(name, models, drawn[:_MOST_PANELS], width)] if drawn else []
    return figures


def _first(series: Series) -> Run:
    return next(iter(series.values()))


def _shift_figure(name: str, models: Sequence[Series], names: Sequence[str], width: str | None) -> Figure:
    shown, titles = symbols([_first(series).posterior for series in models]), list(models[0])

    def draw(canvas: Canvas) -> None:
        handles: dict[str, Any] = {}
        (panels,) = canvas.subplots(1, len(names), sharey=True, squeeze=False)
        for parameter, axes in zip(names, panels, strict=True):
            for number, series in enumerate(models):
                colour, offset = COLOURS[number % len(COLOURS)], 0.5 * ((number + 0.5) / len(models) - 0.5)
                for row, run in enumerate(series.values()):
                    if not (estimate := run.posterior.parameters.get(parameter)):
                        continue
                    mean, sd, marker = estimate.mean, estimate.sd, "x" if run.failed else "osD^v"[number % 5]
                    if not row:
                        axes.axvspan(mean - sd, mean + sd, color=colour, alpha=0.15, lw=0)
                    bar = axes.errorbar(mean, row + offset, xerr=sd, fmt=marker, color=colour, ms=3.5)
                    handles.setdefault(matplotlib_text(run.record.model_title), bar)
            axes.set_xlabel(shown[parameter].matplotlib)
            axes.locator_params(axis="x", nbins=3)
            axes.set_yticks(range(len(titles)), list(map(matplotlib_text, titles)))
            axes.set_ylim(len(titles) - 0.5, -0.5)
        canvas.legend(
            list(handles.values()), list(handles), loc="outside upper right", ncols=min(len(handles), 4)
        )

    caption = (
        f"Means and standard deviations from {_first(models[0]).record.data_title}, and with cuts. The bands "
        "are those of the first row. A cross marks a fit that failed a check."
    )
    across = inches(width, WIDTHS["column" if len(names) == 1 else "page"])
    return Figure(name, caption, draw, (across, 0.8 + len(titles) * (0.14 + 0.08 * len(models))))
