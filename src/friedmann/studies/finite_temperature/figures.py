"""The study's figures. Numbers in captions are those of the paper's figures."""

import numpy as np

from friedmann.networks.ablation import FULL, NOISE
from friedmann.report.figures.style import COLOURS, DASHES, GREY, Canvas, as_figure
from friedmann.report.tables import symbol
from friedmann.studies.finite_temperature.design import NAMES
from friedmann.studies.finite_temperature.study import Results
from friedmann.theory.solver.request import ELL

_DISTANCE, _MSE = r"distance [$\mu$K$^2$]", r"MSE [$\mu$K$^4$]"


@as_figure("minima", "What is left of the target at each true minimum.")
def residuals(results: Results, canvas: Canvas) -> None:
    minima = results.minima
    curves = results.distance.residuals([minimum.point for minimum in minima.values()])
    axes = canvas.subplots()
    axes.axhline(0, color=GREY, linewidth=0.5)
    for count, curve, dash in zip(minima, curves, DASHES, strict=False):
        axes.plot(ELL, curve, dash, linewidth=0.8, label=f"{count} parameters")
    axes.set(xlabel=r"$\ell$", ylabel=r"$D_\ell^{TT}$ less the target [$\mu$K$^2$]", xlim=(0, ELL[-1]))
    axes.legend(ncols=3)


@as_figure("distances", "The distances on the two grids (Figures 2 and 3).")
def histograms(results: Results, canvas: Canvas) -> None:
    for axes, count in zip(canvas.subplots(1, 2, sharex=True), results.populations, strict=True):
        axes.hist(results.populations[count].distances, bins=60, histtype="stepfilled")
        axes.set(title=f"{count} parameters", xlabel=_DISTANCE, ylabel="grid points", xlim=(0, None))


@as_figure("losses", "The surrogates' losses (Figures 4 and 5).")
def losses(results: Results, canvas: Canvas) -> None:
    for axes, count in zip(canvas.subplots(1, 2, sharey=True), results.surrogates, strict=True):
        fit = results.surrogates[count]
        epochs = np.arange(1, len(fit.test_mse) + 1)
        axes.loglog(epochs, fit.test_mse, color=COLOURS[1], linewidth=0.6, label="test")
        axes.loglog(epochs, fit.training_mse, color=COLOURS[0], linewidth=0.6, label="training")
        axes.set(title=f"{count} parameters", xlabel="epoch", ylabel=_MSE)
        axes.legend()


@as_figure("replicates", "The replicates, with their median and 95% interval (Figure 6).")
def replicates(results: Results, canvas: Canvas) -> None:
    found = results.replicates
    axes = canvas.subplots()
    axes.plot(np.arange(1, len(found.test_mse) + 1), found.test_mse, "o", markersize=2)
    for level, dash in zip((found.median, *found.interval), ("-", "--", "--"), strict=True):
        axes.axhline(level, color=COLOURS[1], linestyle=dash)
    axes.set(xlabel="replicate", ylabel=f"test {_MSE}", ylim=(0, None))


@as_figure("annealing", "The accepted steps of simulated annealing (Figure 8).")
def annealing(results: Results, canvas: Canvas) -> None:
    for axes, count in zip(canvas.subplots(1, 2, sharey=True), results.surrogates, strict=True):
        axes.plot(results.searches[count, "annealing"].trace, linewidth=0.8, label="surrogate")
        actual = results.optima[count, "annealing"].actual
        axes.axhline(actual, color=COLOURS[1], linestyle="--", label="CLASS at the optimum")
        axes.set(title=f"{count} parameters", xlabel="accepted step", ylabel=_DISTANCE)
        axes.margins(y=0.25)
        axes.legend(loc="upper right")
    axes.set_ylim(bottom=0)


@as_figure("ablation", "Local ablation, with 95% intervals over the folds (Figure 7). The control is dashed.")
def local_ablation(results: Results, canvas: Canvas) -> None:
    ablation = results.local_ablation
    names = list(ablation.test_mse)
    axes = canvas.subplots()
    means = np.array([ablation.mean(name) for name in names])
    margins = np.array([ablation.interval(name)[1] for name in names]) - means
    labels = [f"${symbol(name).latex}$" if name in NAMES else name for name in names]
    colours = [GREY if name in (FULL, NOISE) else COLOURS[0] for name in names]
    axes.bar(labels, means, yerr=margins, color=colours, capsize=3)
    axes.axhline(ablation.mean(NOISE), color=COLOURS[1], linestyle="--", linewidth=0.8)
    axes.set(xlabel="feature removed", ylabel=f"test {_MSE}", yscale="log")


@as_figure("curvature", "The same amount of each a⁻² term, against a spectrum with neither.")
def curvature(results: Results, canvas: Canvas) -> None:
    neither, *rivals = results.appendix
    axes = canvas.subplots()
    axes.axhline(0, color=GREY, linewidth=0.5)
    for name, dash in zip(rivals, DASHES, strict=False):
        change = 100 * (results.appendix[name] / results.appendix[neither] - 1)
        axes.plot(ELL, change, dash, label=symbol(name).matplotlib)
    axes.set(xlabel=r"$\ell$", ylabel=r"change in $D_\ell^{TT}$ [%]", xlim=(0, ELL[-1]))
    axes.legend()
