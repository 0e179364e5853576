"""The section in which a method shows its own workings."""

import numpy as np

from friedmann.inference.posterior import Posterior
from friedmann.report.figures.networks import network_sections
from friedmann.report.figures.style import Canvas
from friedmann.report.page import Figure, Section, Table
from friedmann.report.tables import symbol

_TRACED_CHAINS, _TRACED_PARAMETERS = 3, 6


def method_sections(posterior: Posterior) -> list[Section]:
    return [chains_section(posterior)] if "traces" in posterior.diagnostics else network_sections(posterior)


def chains_section(posterior: Posterior, each_chain: bool = False) -> Section:
    """Mixing of Markov chains. `each_chain` gives every chain's autocorrelation a panel of its own."""
    details = posterior.details
    times, ratios = details["autocorrelation_time"], details["gelman_rubin"]
    rows = [(posterior.symbol(name), times[name], f"{ratios[name]:.5f}") for name in posterior.sampled]
    shown = min(len(posterior.sampled), _TRACED_PARAMETERS)
    return Section(
        "Markov chains",
        [
            f"{details['chains']} chains of {details['steps']:,} steps after a burn-in of "
            f"{details['burn_in']}, thinned by {details['thinning']}. "
            f"The random walk accepted {details['acceptance']:.0%} of its steps.",
            Table("Mixing of the chains.", ["Parameter", "Autocorrelation time", "Gelman-Rubin V/W"], rows),
            Figure(
                "autocorrelation",
                "Correlation between samples against their distance in the chain, before thinning.",
                lambda canvas: _autocorrelation(canvas, posterior, each_chain),
                size=(7, 3.4) if each_chain else (3.4, 2.4),
            ),
            Figure(
                "traces",
                f"The first {_TRACED_CHAINS} chains after thinning.",
                lambda canvas: _traces(canvas, posterior, shown),
                size=(7, 0.7 + 0.9 * shown),
            ),
        ],
    )


def _autocorrelation(canvas: Canvas, posterior: Posterior, each_chain: bool) -> None:
    correlation = posterior.diagnostics["autocorrelation"]
    if not each_chain:
        correlation = correlation.mean(axis=1, keepdims=True)
    rows = 2 if each_chain else 1
    grid = canvas.subplots(rows, correlation.shape[1] // rows, sharex=True, sharey=True, squeeze=False)
    for chain, axes in enumerate(grid.flat):
        for column, name in enumerate(posterior.sampled):
            axes.plot(correlation[:, chain, column], label=posterior.symbol(name).matplotlib)
        axes.axhline(0, color="0.6", linewidth=0.6)
        axes.set(xlabel="Distance in steps", ylabel="Correlation", title=f"Chain {chain + 1}" * each_chain)
        axes.label_outer()
    grid[0, 0].legend()


def _traces(canvas: Canvas, posterior: Posterior, shown: int) -> None:
    traces = posterior.diagnostics["traces"][:1000]
    grid = canvas.subplots(shown, _TRACED_CHAINS, sharex=True, sharey="row", squeeze=False)
    for (column, chain), axes in np.ndenumerate(grid):
        axes.plot(traces[:, chain, column], linewidth=0.4, color=f"C{column}")
        axes.set(
            xlabel=f"Sample of chain {chain + 1}",
            ylabel=symbol(posterior.sampled[column], posterior.labels).matplotlib,
        )
        axes.label_outer()
