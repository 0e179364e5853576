"""The figures of the ParamANN paper that an ordinary fit does not draw."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.gaussian import GaussianData
from friedmann.inference.posterior import Posterior
from friedmann.problem.problem import Problem
from friedmann.report.figures.style import COLOURS, GREY, Canvas, as_figure, line_style, tint
from friedmann.report.page import Interval
from friedmann.report.tables import symbol

# Table 2: a value with its interval, by method and then by parameter.
Columns: TypeAlias = Mapping[str, Mapping[str, Interval]]


def _chronometers(problem: Problem) -> GaussianData:
    (data,) = problem.datasets
    assert isinstance(data, GaussianData)
    return data


@as_figure("covariance", "The covariance of the 31 measurements. White pairs are uncorrelated.", (4.6, 3.6))
def covariance(problem: Problem, canvas: Canvas) -> None:
    data = _chronometers(problem)
    colouring = np.linalg.inv(data.noise.whiten(np.eye(len(data.z))))
    matrix = colouring.T @ colouring
    from matplotlib.colors import LogNorm

    axes = canvas.subplots()
    cells = axes.pcolormesh(np.ma.masked_less(matrix, 1e-6), norm=LogNorm(), cmap="cividis")
    canvas.colorbar(cells, label="Covariance [(km/s/Mpc)$^2$]")
    ticks = np.arange(0, len(data.z), 5)
    labels = [f"{z:.2f}" for z in data.z[ticks]]
    axes.set_xticks(ticks + 0.5, labels)
    axes.set_yticks(ticks + 0.5, labels)
    axes.set(xlabel="$z$", ylabel="$z$", aspect="equal")
    axes.invert_yaxis()


@as_figure(
    "test-errors",
    "Truth minus prediction (blue), and three predicted widths (orange).",
    (7, 4.2),
)
def test_errors(network: Posterior, names: Sequence[str], canvas: Canvas) -> None:
    test = network.diagnostics
    for name, axes in zip(names, canvas.subplots(2, 2, sharex=True).flat, strict=True):
        column = list(network.parameters).index(name)
        spread, index = 3 * test["test_widths"][:, column], np.arange(len(test["test_widths"]))
        axes.vlines(index, -spread, spread, color=tint(COLOURS[1], 0.3), linewidth=0.3, rasterized=True)
        errors = test["test_truths"][:, column] - test["test_means"][:, column]
        axes.plot(index, errors, ".", markersize=0.8, rasterized=True)
        axes.set_ylabel(rf"$\Delta${symbol(name).matplotlib}")
    canvas.supxlabel("Test simulation", fontsize="medium")


@as_figure("losses", "The loss of equation 22: the median and the central 95% of the members.", (5, 3))
def losses(network: Posterior, canvas: Canvas) -> None:
    axes = canvas.subplots()
    for number, name in enumerate(("training", "validation")):
        curves = network.diagnostics[f"{name}_loss"]
        epochs = np.arange(1, curves.shape[1] + 1)
        axes.plot(epochs, np.median(curves, axis=0), label=name, **line_style(number))
        axes.fill_between(epochs, *np.quantile(curves, [0.025, 0.975], axis=0), alpha=0.25, linewidth=0)
    # The first epochs, before the networks have found the scale of H0, would flatten the rest.
    floor = curves.min()
    axes.set(xlabel="Epoch", ylabel="Heteroscedastic loss", ylim=(floor - 0.05, floor + 1))
    axes.legend()


@as_figure("values", "The parameters with their 68% intervals. Open marks are the paper's.", (5, 3.4))
def values(ours: Columns, paper: Columns, network: Posterior, canvas: Canvas) -> None:
    names = list(ours["Planck"])
    scale = np.array([0.01 if name == "H0" else 1 for name in names])
    axes = canvas.subplots()
    entries = [
        ("ParamANN", ours["ParamANN"], 0, "full"),
        ("ParamANN, paper", paper["ParamANN"], 0, "none"),
        ("Planck", paper["Planck"], 2, "full"),
        ("MCMC", ours["MCMC"], 1, "full"),
        ("MCMC, paper", paper["MCMC"], 1, "none"),
    ]
    for place, (label, column, colour, fill) in enumerate(entries):
        value, lower, upper = scale * np.array([(c.value, c.lower, c.upper) for c in column.values()]).T
        style = {"color": COLOURS[colour], "fillstyle": fill, "markersize": 4, "label": label}
        x = np.arange(len(names)) + 0.12 * (place - 2)
        axes.errorbar(x, value, [value - lower, upper - value], fmt="osD"[colour], **style)  # type: ignore[arg-type]
    labels = ["$h$" if name == "H0" else network.symbol(name).matplotlib for name in names]
    axes.set_xticks(range(len(names)), labels)
    axes.legend(loc="lower left")


def _hubble(column: Mapping[str, Interval], z: Array) -> Array:
    """Equation 19."""
    H0, matter, curvature, vacuum = (entry.value for entry in column.values())
    return np.asarray(H0 * np.sqrt(matter * (1 + z) ** 3 + curvature * (1 + z) ** 2 + vacuum))


@as_figure("curves", "H(z) at our two sets of parameters, and at Planck's.", (5, 3.4))
def curves(problem: Problem, ours: Columns, canvas: Canvas) -> None:
    data, z = _chronometers(problem), np.linspace(0, 2, 100)
    axes = canvas.subplots()
    axes.errorbar(data.z, data.measured, data.sigma, fmt="o", color=GREY, linewidth=0.7, label="Chronometers")
    for number, (method, column) in enumerate(ours.items()):
        axes.plot(z, _hubble(column, z), label=method, **line_style(number))
    axes.set(xlabel="$z$", ylabel="$H(z)$ [km/s/Mpc]")
    axes.legend()
