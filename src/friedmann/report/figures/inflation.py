"""The plane of n_s and r: contours where r is free, and each inflaton's track over N*."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from friedmann.report.figures.corner import draw_contours
from friedmann.report.figures.overlay import Overlay
from friedmann.report.figures.style import Axes, Legend, line_style, panel_figure, tint
from friedmann.report.page import Figure
from friedmann.report.record import Record

_CAPTION = (
    "Each track runs from N* = 50 (small dot) to 60 (large dot), with the potential's parameters at their "
    "posterior medians. "
)
_SAMPLES = 500


def tracks_panel(results: Overlay) -> tuple[Callable[[Axes], None], Legend]:
    """Of several runs of one inflaton, the last is drawn. With no contours, its samples are drawn too."""
    runs = results.having("n_s", "r")
    tracks = {Record.of(p).model_title: p for p in runs.posteriors if "track" in p.curves}
    free = [number for number, p in enumerate(runs.posteriors) if "track" not in p.curves]
    contours = replace(runs.some(free), ranks=()) if free else None
    styles = {title: line_style(number) for number, title in enumerate(tracks, len(free))}

    def draw(axes: Axes) -> None:
        if contours:
            draw_contours(contours, "n_s", "r", axes)
            axes.update_datalim(np.transpose([axes.get_xlim(), axes.get_ylim()]))
        for title, posterior in tracks.items():
            _, n_s, r = posterior.curves["track"]
            if not contours and posterior.weights is not None:
                cloud = posterior.resampled(_SAMPLES)
                axes.scatter(cloud["n_s"], cloud["r"], 2, tint(styles[title]["color"], 0.5), linewidths=0)
            axes.plot(n_s, r, zorder=4, **styles[title])
            axes.scatter(n_s[[0, -1]], r[[0, -1]], [7, 24], styles[title]["color"], zorder=4, clip_on=False)
        axes.autoscale()
        axes.set(xlabel=r"$n_\mathrm{s}$", ylabel="$r$", ylim=(0, None))

    return draw, contours.legend(*styles.items()) if contours else Legend([*styles.items()])


def tracks_figures(results: Overlay, width: str | None = None) -> list[Figure]:
    if not any("track" in posterior.curves for posterior in results.posteriors):
        return []
    panel, legend = tracks_panel(results)
    free = any("track" not in posterior.curves for posterior in results.having("n_s", "r").posteriors)
    beneath = "Contours hold 68% and 95% of n_s and r." if free else "Points are posterior samples."
    return [panel_figure("n_s-r", _CAPTION + beneath, [panel], legend, width, aspect=0.85)]
