"""The study's report, with the paper's numbers beside ours."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from friedmann.cosmology.models.catalogue import finite_temperature
from friedmann.inference.posterior import Estimate
from friedmann.networks.ablation import NOISE
from friedmann.report.page import Block, Cell, Interval, Report, Section, Table
from friedmann.report.tables import symbol
from friedmann.studies.finite_temperature import figures, published
from friedmann.studies.finite_temperature.conclusion import checks, conclusion, gain, nonzero_terms
from friedmann.studies.finite_temperature.design import FREE, NAMES, SIZES
from friedmann.studies.finite_temperature.minima import AS_PUBLISHED, Minimum
from friedmann.studies.finite_temperature.scan import emulated_where_possible
from friedmann.studies.finite_temperature.study import Results, Verified
from friedmann.theory.solver.request import ELL

_MOST_ROWS = 25


def build_report(results: Results, target: str) -> Report:
    """`target` says in words what the distance is measured to."""
    remarks = [
        f"Distances are in μK², to {target}. Spectra follow the paper's authors: massless neutrinos, no "
        "non-linear correction, and a temperature of 2.725 K.",
        *finite_temperature.remarks,
    ]
    if results.size != SIZES["paper"]:
        remarks.append(
            f"This is the {results.size.name} study: its grids, networks and ablations are smaller than the "
            "paper's. --size paper has the paper's counts and epochs."
        )
    if failures := results.distance.solver.failures:
        remarks.append(
            f"Calls of CLASS that gave no spectrum: {len(failures)}. The first: {failures[0].reason}."
        )
    parts = _true_minima, _treatments, _scans, _surrogates, _optima, _ablations, _appendix, _times
    return Report(
        "Finite-temperature vacuum terms and the CMB",
        headline=[*conclusion(results), _minima_table(results)],
        sections=[part(results) for part in parts],
        checks=checks(results),
        remarks=remarks,
        citations=["Hatefi2025", "Blas2011", *(["Planck2018VI"] if results.paper_optima else [])],
        extra=_summary(results),
    )


def _number(value: float, digits: int = 2) -> Cell:
    return f"{value:z.{digits}f}" if np.isfinite(value) else None


def _minima_table(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for count, minimum in results.minima.items():
        fewer = results.minima.get(count - 1)
        difference = (
            [_number(fewer.distance - minimum.distance), _number(results.scatter)] if fewer else [None] * 2
        )
        grid = _number(results.populations[count].distances.min()) if fewer else None
        paper = _number(published.POPULATIONS[count][1]) if fewer and results.paper_optima else None
        smooth = _number(results.smooth_minima[count])
        rows.append([count, _number(minimum.distance), *difference, smooth, grid, paper])
    header = ["parameters", "CLASS", "gain", "scatter", "emulator", "our grid", "paper's grid"]
    return Table("The least distances.", header, rows)


def _true_minima(results: Results) -> Section:
    minima = results.minima

    def cell(minimum: Minimum, name: str) -> Cell:
        return Estimate.gaussian(minimum.point[name], minimum.widths[name]) if name in minimum.widths else 0

    rows = [[symbol(name), *(cell(minimum, name) for minimum in minima.values())] for name in NAMES]
    text = (
        "These come from least squares on the spectrum, and each is the best point at which CLASS was run. "
        "CLASS scatters about a smooth function of its parameters; the scatter is its rms distance from "
        "the emulator at fresh points. A ± is the shift that changes the spectrum by as much once the other "
        "parameters are refitted. It is a numerical resolution, not a statistical error."
    )
    table = Table("The points of least distance.", ["", *(f"{count} parameters" for count in minima)], rows)
    return Section("The true minima", [text, table, figures.residuals(results)])


def _treatments(results: Results) -> Section:
    distances: list[list[Cell]] = []
    values: list[list[Cell]] = []
    for name, variant in results.variants.items():
        best = variant.minima[8]
        least = [minimum.distance for minimum in variant.minima.values()]
        distances.append([name, *map(_number, (*least, gain(variant), best.linear_estimate))])
        values.append(
            [name, *(Estimate.gaussian(best.point[term], best.widths[term]) for term in variant.terms)]
        )
    text = (
        "With p = −ρ the terms do not conserve energy, and without perturbations their effect depends on the "
        "gauge. N_eff and Omega_k scale in the same way and have neither fault."
    )
    caption = (
        f"The least distances under each treatment. The solver's scatter of {results.scatter:.1f} can hide a "
        "small gain, so the last column is the 8-parameter minimum of a linear model of the spectrum."
    )
    return Section(
        "Other treatments of the two terms",
        [
            text,
            Table(caption, ["", *(f"{count} parameters" for count in FREE), "gain", "linear"], distances),
            Table("The extra parameters at each 8-parameter minimum.", ["", "a⁻⁴ term", "a⁻² term"], values),
        ],
    )


def _scans(results: Results) -> Section:
    populations, small = results.populations, results.solver_scan
    columns = [c for n, p in populations.items() for c in (p.statistics().values(), published.POPULATIONS[n])]
    statistics: list[list[Cell]] = [
        [name, *(value if name == "size" else _number(value) for value in row)]
        for name, *row in zip(populations[8].statistics(), *columns, strict=True)
    ]
    grids: list[list[Cell]] = []
    for column, name in enumerate(NAMES):
        values = populations[8].points[:, column]
        counts = [results.size.grids[n][column] if name in FREE[n] else None for n in populations]
        grids.append([symbol(name), f"{values.min():.5g}", f"{values.max():.5g}", *counts])
    scanned, shown = np.flatnonzero(np.ptp(small.points, axis=0)), small.best(_MOST_ROWS)
    emulated = emulated_where_possible(results.emulator, results.distance.target, shown.points)
    solved: list[list[Cell]] = [
        [*(f"{value:z.5g}" for value in point[scanned]), _number(actual), _number(predicted)]
        for point, actual, predicted in zip(shown.points, shown.distances, emulated, strict=True)
    ]
    return Section(
        "Grid scans",
        [
            "The paper does not give its grids. Ours are centred on the ΛCDM minimum, with about its spread.",
            Table("The grids.", ["", "from", "to", *(f"values ({n})" for n in populations)], grids),
            Table(
                "The distances, for 8 and 7 parameters (Table 2).",
                ["", *(f"{whose} ({n})" for n in populations for whose in ("ours", "paper"))],
                statistics,
            ),
            figures.histograms(results),
            Table(
                f"The best of {len(small.points)} points scanned with CLASS itself (class_scan.txt).",
                [*(symbol(NAMES[column]) for column in scanned), "CLASS", "emulator"],
                solved,
            ),
        ],
    )


def _surrogates(results: Results) -> Section:
    size, found = results.size, results.replicates
    final = " and ".join(
        f"{fit.test_mse[-1]:.3g} for {n} parameters" for n, fit in results.surrogates.items()
    )
    text = (
        f"Four layers of 16 ReLU units learn the distance from each grid's best {size.best:,} points, in "
        f"{size.surrogate_epochs:,} epochs, with a fifth kept for testing. The last test MSE is {final}."
    )
    table = Table(
        f"Test MSE of {size.replicates} replicates with 8 parameters and {size.replicate_epochs:,} epochs.",
        ["", "median", "2.5%", "97.5%"],
        [
            ["ours", *map(_number, (found.median, *found.interval))],
            ["paper", *map(_number, published.REPLICATES)],
        ],
    )
    return Section("Surrogates", [text, figures.losses(results), table, figures.replicates(results)])


def _optima_table(caption: str, optima: Mapping[tuple[int, str], Verified]) -> Table:
    rows: list[list[Cell]] = [
        ["surrogate's distance", *(_number(optimum.predicted) for optimum in optima.values())],
        ["CLASS's distance", *(_number(optimum.actual) for optimum in optima.values())],
    ]
    rows += [[symbol(name), *(f"{optimum.point[name]:.5g}" for optimum in optima.values())] for name in NAMES]
    return Table(caption, ["", *(f"{method} ({count})" for count, method in optima)], rows)


def _optima(results: Results) -> Section:
    stops = [
        f"With {count} parameters, {method} stopped because {found.reason}."
        + " Its optimum is on the edge of the trained region." * found.on_edge
        for (count, method), found in results.searches.items()
    ]
    blocks: list[Block] = [_optima_table("Our surrogates' optima.", results.optima), " ".join(stops)]
    blocks.append(figures.annealing(results))
    if results.paper_optima:
        caption = (
            "The paper's optima, with two misprints corrected. It prints too few digits to fix the distance, "
            "so part of the difference is rounding."
        )
        blocks.append(_optima_table(caption, results.paper_optima))
    return Section("BFGS and simulated annealing", blocks)


def _ablations(results: Results) -> Section:
    size, everywhere, near = results.size, results.global_ablation, results.local_ablation
    rows: list[list[Cell]] = [
        [
            symbol(name),
            everywhere.mean(name),
            published.GLOBAL_ABLATION.get(name),
            Interval(near.mean(name), *near.interval(name)),
            ("yes" if near.matters(name) else "no") if name in NAMES else None,
        ]
        for name in everywhere.test_mse
    ]
    text = (
        f"The global ablation fits both grids together for {size.global_epochs:,} epochs, once per row. The "
        f"local one fits their best {size.local_points:,} points for {size.local_epochs:,} epochs, in "
        f"{size.folds} folds. Both add a column of pure {NOISE}, whose removal shows how far fits "
        "differ by chance or overfit. The other rows depend on how wide each axis of the grids is, so they "
        "need not match the paper's."
    )
    header = ["removed", "global", "paper's global", "local, 95%", "beats the control"]
    table = Table("Test MSE after removing one feature (Table 3 and Figure 7).", header, rows)
    return Section("Feature ablation", [text, table, figures.local_ablation(results)])


def _separation(results: Results) -> float:
    return float(np.linalg.norm(results.appendix["Omega_Lambda3"] - results.appendix["Omega_k"]))


def _appendix(results: Results) -> Section:
    apart, rivals = _separation(results), list(results.appendix)[1:]
    verdict = "they are different spectra" if apart > 2 * results.scatter else "they cannot be told apart"
    text = (
        f"With {published.APPENDIX_AMOUNT} in Omega_Lambda3 or in Omega_k, H(z) is the same. Only Omega_k "
        f"curves space. The distance between the two spectra is {apart:.0f}, and the solver's scatter is "
        f"{results.scatter:.1f}, so {verdict}."
    )
    rows = [[int(ELL[row]), *(_number(results.appendix[name][row]) for name in rivals)] for row in range(10)]
    table = Table("The first multipoles of TT, in μK² (Figures 9 and 10).", ["ℓ", *map(symbol, rivals)], rows)
    return Section("Omega_Lambda3 against curvature", [text, figures.curvature(results), table])


def _times(results: Results) -> Section:
    rows = [
        [stage, *(_number(value, 0) for value in times.values())] for stage, times in results.seconds.items()
    ]
    return Section("Times", [Table("Seconds spent in each stage.", ["", "wall", "processor"], rows)])


def _summary(results: Results) -> dict[str, Any]:
    def keyed(optima: Mapping[tuple[int, str], Verified]) -> dict[str, Verified]:
        return {f"{method} {count}": optimum for (count, method), optimum in optima.items()}

    solver, near = results.distance.solver, results.local_ablation
    return {
        "model": finite_temperature.name,
        "size": results.size,
        "minima": {count: minimum.distance for count, minimum in results.minima.items()},
        "scatter": results.scatter,
        "nonzero_terms": nonzero_terms(results.variants[AS_PUBLISHED]),
        "conclusion": conclusion(results),
        "treatments": results.variants,
        "populations": {count: found.statistics() for count, found in results.populations.items()},
        "surrogate_test_mse": {count: fit.test_mse[-1] for count, fit in results.surrogates.items()},
        "replicates": {"median": results.replicates.median, "interval": results.replicates.interval},
        "optima": keyed(results.optima),
        "paper_optima": keyed(results.paper_optima),
        "global_ablation": {name: results.global_ablation.mean(name) for name in near.test_mse},
        "local_ablation": {n: {"mean": near.mean(n), "interval": near.interval(n)} for n in near.test_mse},
        "curvature_separation": _separation(results),
        "solver": {"calls": solver.calls, "failures": len(solver.failures)},
        "seconds": results.seconds,
    }
