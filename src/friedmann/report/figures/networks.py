"""The sections in which the neural methods show their calibration."""

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.posterior import Estimate, Posterior
from friedmann.report.figures.style import Axes, Canvas
from friedmann.report.page import Figure, Section, Table
from friedmann.report.tables import symbol

_COLUMNS, _RANK_BINS = 4, 20
_GUIDE = "0.85"


def raw_table(posterior: Posterior) -> list[Table]:
    """The flow before and after reweighting, if it was reweighted."""
    raw = posterior.details.get("raw")
    if raw is None:
        return []
    rows = [
        (symbol(name, posterior.labels), Estimate(**raw[name]), estimate)
        for name, estimate in posterior.parameters.items()
        if name in raw
    ]
    caption = (
        f"The flow, and its correction by the likelihood (efficiency {posterior.details['efficiency']:.1%})."
    )
    return [Table(caption, ["", "raw", "reweighted"], rows)]


def network_sections(posterior: Posterior) -> list[Section]:
    if "test_truths" in posterior.diagnostics:
        title, name, draw, panels = "ParamANN", "residuals-paramann", _residuals, len(posterior.parameters)
        caption = (
            "(truth − mean) / width on held-out simulations. Its mean should be 0 and its variance 1. "
            "Only a Gaussian posterior gives the unit normal that is drawn."
        )
    elif "ranks" in posterior.diagnostics:
        title, name, draw, panels = "the flow", "calibration-neural", _ranks, len(posterior.sampled) + 1
        caption = (
            "Ranks of the true parameters among the flow's draws, and how often its joint regions hold the "
            "truth, on held-out simulations. A right flow has 99% of its bins in the grey band, and follows "
            "the diagonal."
        )
    else:
        return []
    details = posterior.details
    narrowed = f", after narrowing the prior in {details['rounds']} rounds" if details["rounds"] else ""
    effort = f"{details['simulations']:,} simulations were drawn{narrowed}."
    figure = Figure(name, caption, lambda canvas: draw(canvas, posterior), grid_size(panels))
    return [Section(f"Calibration of {title}", [effort, figure])]


def grid_size(panels: int) -> tuple[float, float]:
    return 1.75 * min(panels, _COLUMNS), 1.8 * -(-panels // _COLUMNS)


def grid(canvas: Canvas, panels: int) -> list[Axes]:
    """Small panels, in rows, for a figure of `grid_size`."""
    rows, columns = -(-panels // _COLUMNS), min(panels, _COLUMNS)
    return [canvas.add_subplot(rows, columns, place + 1) for place in range(panels)]


def _residuals(canvas: Canvas, posterior: Posterior) -> None:
    truths, means, widths = (posterior.diagnostics[f"test_{part}"] for part in ("truths", "means", "widths"))
    edges = np.linspace(-4, 4, 33)
    panels = grid(canvas, len(posterior.parameters))
    for axes, name, residuals in zip(
        panels, posterior.parameters, ((truths - means) / widths).T, strict=True
    ):
        axes.stairs(np.histogram(residuals, edges)[0] / len(residuals) / np.diff(edges), edges)
        axes.plot(edges, np.exp(-(edges**2) / 2) / np.sqrt(2 * np.pi), color="0.5", linewidth=0.8)
        axes.set(xlabel=f"residual of {posterior.symbol(name).matplotlib}", yticks=[], xticks=[-3, 0, 3])


def _ranks(canvas: Canvas, posterior: Posterior) -> None:
    ranks: Array = posterior.diagnostics["ranks"]
    edges, scatter = np.linspace(0, 1, _RANK_BINS + 1), 2.58 * np.sqrt((_RANK_BINS - 1) / len(ranks))
    *panels, last = grid(canvas, len(posterior.sampled) + 1)
    for axes, name, column in zip(panels, posterior.sampled, ranks.T, strict=True):
        density = np.histogram(column, edges, density=True)[0]
        axes.axhspan(1 - scatter, 1 + scatter, color=_GUIDE, linewidth=0)
        axes.stairs(density, edges, baseline=None)
        axes.set(xlabel=f"rank of {posterior.symbol(name).matplotlib}", xlim=(0, 1))
        axes.set_ylim(0, max(2, 1.1 * density.max()))
    last.plot(edges, edges, color=_GUIDE, linewidth=3)
    last.plot(edges, (posterior.diagnostics["credibility"][:, None] <= edges).mean(axis=0))
    last.set(xlabel="credible level", ylabel="coverage", xlim=(0, 1), ylim=(0, 1))
