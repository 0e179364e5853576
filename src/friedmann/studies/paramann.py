"""The ParamANN paper, by its own recipe, with its numbers beside ours."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from friedmann.errors import unknown_name
from friedmann.inference.posterior import Estimate, Posterior
from friedmann.inference.samplers import metropolis
from friedmann.inference.simulation import paramann
from friedmann.problem.define import define
from friedmann.problem.problem import Problem
from friedmann.problem.solve import solve
from friedmann.report.figures.corner import corner_figure
from friedmann.report.figures.diagnostics import chains_section
from friedmann.report.folder import open_run
from friedmann.report.page import Cell, Interval, Report, Section, Table
from friedmann.report.run import write_run
from friedmann.studies import paramann_figures as figures

NAMES = ("H0", "Omega_m", "Omega_k", "Omega_Lambda")


def _column(*entries: tuple[float, float, float]) -> dict[str, Interval]:
    pairs = zip(NAMES, entries, strict=True)
    return {name: Interval(value, value - below, value + above) for name, (value, above, below) in pairs}


def _symmetric(*entries: tuple[float, float]) -> dict[str, Interval]:
    return _column(*((value, error, error) for value, error in entries))


# The paper's Table 2, and what it derives from it.
PAPER = {
    "ParamANN": _symmetric((68.14, 3.96), (0.3029, 0.1118), (0.0708, 0.2527), (0.6258, 0.1689)),
    "MCMC": _column(
        (68.10, 4.10, 4.16), (0.2926, 0.1180, 0.1053), (0.0626, 0.2476, 0.2356), (0.6416, 0.1508, 0.1746)
    ),
    "Planck": _symmetric((67.66, 0.42), (0.3111, 0.0056), (0.001, 0.002), (0.6889, 0.0056)),
}
_PAPER_SIGNIFICANCE = {"ParamANN": (0.12, 0.07, 0.28, 0.37), "MCMC": (0.11, 0.16, 0.26, 0.31)}
_PAPER_REDUCED_CHI2 = {"ParamANN": 0.512, "MCMC": 0.515, "Planck": 0.528}
_PAPER_GELMAN_RUBIN = {"H0": 0.99983, "Omega_m": 0.99923, "Omega_Lambda": 0.99981}

_RECIPES = {
    "paper": (paramann.PAPER, metropolis.PAPER),
    "quick": (
        replace(paramann.PAPER, members=8, network=replace(paramann.PAPER.network, epochs=40)),
        replace(metropolis.PAPER, samples=300),
    ),
}


def reproduce(
    out: str | os.PathLike[str],
    size: Literal["quick", "paper"] = "paper",
    seed: int = 0,
    overwrite: bool = False,
) -> Report:
    """Run the network and the chains on the 31 chronometers, and write the run folder."""
    if size not in _RECIPES:
        raise unknown_name("size", size, _RECIPES)
    with open_run(out, {"reproduce": "paramann", "size": size, "seed": seed}, overwrite) as folder:
        problem, (training, stepping) = define("olcdm", "chronometers"), _RECIPES[size]
        network = solve(problem, "paramann", seed, recipe=training)
        chains = solve(problem, "metropolis", seed, recipe=stepping)
        report = _report(problem, network, chains)
        if size == "quick":
            remark = (
                f"This is the quick size: {training.members} members for {training.network.epochs} epochs, "
                f"and {stepping.samples} samples per chain. The paper has 100, 100 and 860."
            )
            report = replace(report, remarks=[remark])
        write_run(folder, report)
    return report


def significance(ours: Interval, planck: Interval) -> float:
    """The distance from Planck's value in units of our error on that side, as the paper defines it."""
    error = ours.upper - ours.value if planck.value > ours.value else ours.value - ours.lower
    return abs(ours.value - planck.value) / error


def reduced_chi2(problem: Problem, column: Mapping[str, Interval]) -> float:
    """Equation 29, for the curve of equation 19.

    That equation takes all three densities as printed, though Planck's add up to 1.001. Dividing them by
    their sum, and multiplying H0 by its root, gives the same curve with a closed budget.
    """
    total = sum(column[name].value for name in NAMES[1:])
    point = {name: column[name].value / total for name in NAMES[1:]} | {"H0": column["H0"].value * total**0.5}
    freedom = problem.datasets[0].facts.points - len(problem.names)
    return float(problem.chi2(problem.space.points(point))[0]) / freedom


def coverage(network: Posterior) -> dict[str, list[float]]:
    """How often the truth of a test simulation lies within 1, 2 and 3σ of the network's answer."""
    test = network.diagnostics
    pulls = np.abs(test["test_truths"] - test["test_means"]) / test["test_widths"]
    shares = {name: pulls[:, column] for column, name in enumerate(network.parameters)}
    return {name: [float(np.mean(shares[name] < width)) for width in (1, 2, 3)] for name in NAMES}


def _report(problem: Problem, network: Posterior, chains: Posterior) -> Report:
    ours = {
        "ParamANN": _symmetric(*((network[name].mean, network[name].sd) for name in NAMES)),
        "MCMC": {
            name: Interval(chains[name].median, chains[name].lower, chains[name].upper) for name in NAMES
        },
        "Planck": PAPER["Planck"],
    }
    significances = {
        method: {name: significance(ours[method][name], PAPER["Planck"][name]) for name in NAMES}
        for method in _PAPER_SIGNIFICANCE
    }
    fits = {
        method: {
            "ours": reduced_chi2(problem, ours[method]),
            "at_paper": reduced_chi2(problem, PAPER[method]),
        }
        for method in PAPER
    }
    covered = coverage(network)
    tables = [
        *_table_2(ours, significances, network),
        Table(
            "Reduced χ² of the three H(z) curves, for 28 degrees of freedom.",
            ["Curve", "At our parameters", "At the paper's", "Paper"],
            [
                (m, f"{fit['ours']:.3f}", f"{fit['at_paper']:.3f}", f"{_PAPER_REDUCED_CHI2[m]:.3f}")
                for m, fit in fits.items()
            ],
        ),
        Table(
            f"How often the truth is within 1, 2 and 3σ, in {len(network.diagnostics['test_truths']):,} test "
            "simulations. The posteriors are not Gaussian, so even exact widths would not give the last row.",
            ["Parameter", "1σ", "2σ", "3σ"],
            [
                [network.symbol(name), *(f"{share:.1%}" for share in shares)]
                for name, shares in (covered | {"Gaussian": [0.6827, 0.9545, 0.9973]}).items()
            ],
        ),
    ]
    mixing = chains_section(chains, each_chain=True)
    published = ", ".join(f"{ratio} for {name}" for name, ratio in _PAPER_GELMAN_RUBIN.items())
    return Report(
        "ParamANN on 31 cosmic chronometers",
        [network, chains],
        problem,
        headline=tables,
        sections=[
            Section("Figure 1: the noise", [figures.covariance(problem)]),
            Section(
                "Figures 3 and 4: the chains",
                [*mixing.content, f"The paper's V/W are {published}.", _REPEATS],
            ),
            Section(
                "Figure 5 and the losses: the network",
                [figures.test_errors(network, NAMES), figures.losses(network), _SPREAD],
            ),
            Section("Figure 6: the joint posterior", [corner_figure({"MCMC": chains}, NAMES, name="joint")]),
            Section(
                "Figures 7 and 8: beside Planck",
                [figures.values(ours, PAPER, network), figures.curves(problem, ours)],
            ),
        ],
        extra={"significance": significances, "reduced_chi2": fits, "coverage": covered},
    )


_REPEATS = "The paper says not to store a point twice. That would bias the samples, so we keep repeats."
_SPREAD = "Our widths include the spread of the members' means, which the paper leaves out."


def _table_2(
    ours: Mapping[str, Mapping[str, Interval]],
    significances: Mapping[str, Mapping[str, float]],
    network: Posterior,
) -> list[Table]:
    def cell(method: str, interval: Interval) -> Cell:
        return (
            interval
            if method == "MCMC"
            else Estimate.gaussian(interval.value, interval.upper - interval.value)
        )

    return [
        Table(
            f"Table 2, {method}: the value, and its distance from Planck's in σ.",
            ["Parameter", "Ours", "Paper", "Planck", "σ, ours", "σ, paper"],
            [
                (
                    network.symbol(name),
                    cell(method, ours[method][name]),
                    cell(method, PAPER[method][name]),
                    cell("Planck", PAPER["Planck"][name]),
                    f"{significances[method][name]:.2f}",
                    f"{printed:.2f}",
                )
                for name, printed in zip(NAMES, published, strict=True)
            ],
        )
        for method, published in _PAPER_SIGNIFICANCE.items()
    ]
