"""Corner plots and single panels: marginal and joint posteriors of several results, overlaid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.fluids import has_radiation
from friedmann.inference.posterior import Estimate, Posterior
from friedmann.parameters.priors import LogUniform
from friedmann.parameters.space import ParameterSpace
from friedmann.report.figures import densities
from friedmann.report.figures.overlay import Overlay
from friedmann.report.figures.style import (
    REFERENCE,
    WIDTHS,
    Axes,
    Canvas,
    Style,
    inches,
    panel_figure,
    place,
    tint,
)
from friedmann.report.page import Figure
from friedmann.report.record import Record, built_in_model
from friedmann.report.tables import symbols
from friedmann.usercode.functions import UserFunction

_MOST_PARAMETERS = 10
_FIRST_DROPPED = ("logA", "tau", "omega_b", "n_s", "omega_cdm")
_IN_LCDM = {"w0": -1.0, "wa": 0.0, "Omega_k": 0.0, "A_lens": 1.0, "alpha_s": 0.0, "mu0": 0.0}
_IN_LCDM |= {"Sigma0": 0.0}
_CUT_POINTS = 300
_LEFT, _BOTTOM, _EDGE = 0.76, 0.72, 0.08  # inches


@dataclass(frozen=True)
class _Margin:
    """One parameter of one result, in the coordinate that is drawn."""

    samples: Array | None
    bounds: tuple[float, float]
    window: tuple[float, float]


def _gaussian(estimate: Estimate) -> tuple[float, float]:
    """The mean, and a width that rounding does not hide."""
    return estimate.mean, max(estimate.sd, 1e-9 * abs(estimate.mean), 1e-100)


def _margin(posterior: Posterior, name: str, logarithmic: bool) -> _Margin:
    low, high = posterior.ranges.get(name, (None, None))
    low, high = -np.inf if low is None else low, np.inf if high is None else high
    if posterior.weights is None:
        mean, sd = _gaussian(posterior[name])
        return _Margin(None, (low, high), (max(mean - 3.7 * sd, low), min(mean + 3.7 * sd, high)))
    samples = posterior.samples[name]
    if logarithmic:
        samples, low, high = np.log10(samples), np.log10(low), np.log10(high)
    return _Margin(samples, (low, high), densities.window(samples, posterior.weights, low, high))


def _spans_decades(posteriors: Sequence[Posterior], name: str, space: ParameterSpace | None) -> bool:
    having = [posterior for posterior in posteriors if name in posterior.parameters]
    priors = (space.priors if space else Record.of(posterior).prior for posterior in having)
    if not all(isinstance(each.get(name), LogUniform) for each in priors):
        return False
    return all(p.weights is not None and p[name].upper > 5 * p[name].lower for p in having)


def _cuts(posterior: Posterior, space: ParameterSpace | None, names: set[str]) -> list[UserFunction]:
    """The joint cuts on these names alone. They are code, so a stored run has only a built-in model's."""
    source = space or built_in_model(posterior)
    return [c.holds for c in source.constraints if set(c.holds.arguments) <= names] if source else []


def _draw_marginal(axes: Axes, posterior: Posterior, name: str, margin: _Margin, style: Style) -> None:
    if margin.samples is None or posterior.weights is None:
        x, (mean, sd) = np.linspace(*margin.window, 100), _gaussian(posterior[name])
        density = np.exp(-0.5 * ((x - mean) / sd) ** 2)
    else:
        x, density = densities.marginal(margin.samples, posterior.weights, margin.window)
    axes.plot(x, density / density.max(), **style)


def _region(x: Array, y: Array, values: Array, level: float) -> Any:
    """The outline of where values on a grid are above a level."""
    from contourpy import contour_generator
    from matplotlib.path import Path

    outlines: Any = contour_generator(x, y, values, fill_type="OuterCode").filled(level, np.inf)
    return Path.make_compound_path(*map(Path, *outlines))


def _draw_joint(
    axes: Axes,
    posterior: Posterior,
    pair: Mapping[str, _Margin],
    cuts: Sequence[UserFunction],
    style: Style,
) -> None:
    from matplotlib.patches import PathPatch

    (x_name, x), (y_name, y) = pair.items()
    if posterior.weights is None or x.samples is None or y.samples is None:
        a, b = posterior[x_name], posterior[y_name]
        axes.errorbar(a.mean, b.mean, b.sd, a.sd, "o", color=style["color"], elinewidth=1.0, zorder=4)
        return

    def allows(grid_x: Array, grid_y: Array) -> Array:
        allowed = (grid_y >= y.bounds[0]) & (grid_y <= y.bounds[1])
        for holds in cuts:
            allowed &= holds({x_name: grid_x.ravel(), y_name: grid_y.ravel()}).reshape(grid_x.shape) > 0
        return allowed

    surface = densities.joint(x.samples, y.samples, posterior.weights, x.window, allows)
    if surface is None:
        heaviest = np.argsort(-posterior.weights, kind="stable")[:_CUT_POINTS]
        axes.plot(x.samples[heaviest], y.samples[heaviest], ".", color=style["color"])
        return
    inside = None
    if cuts:
        fine = np.meshgrid(np.linspace(*x.window, _CUT_POINTS), np.linspace(*y.window, _CUT_POINTS))
        inside = _region(*fine, allows(*fine).astype(float), 0.5)
    # Narrow posteriors lie on wide ones, and every outline on all of them, so that none is hidden.
    area = np.mean(surface.density > surface.levels[0]) * np.ptp(surface.x) * np.ptp(surface.y[0])
    layer = 1 - np.arctan(np.log(area + 1e-300)) / 10
    outline = {"edgecolor": style["color"], "linestyle": style["linestyle"], "linewidth": 0.8}
    for level, strength in zip(surface.levels, (0.22, 0.5), strict=True):
        region, face = _region(surface.x, surface.y, surface.density, level), tint(style["color"], strength)
        for patch in (
            PathPatch(region, facecolor=face, linewidth=0, alpha=0.85, zorder=layer),
            PathPatch(region, fill=False, zorder=2, **outline),
        ):
            axes.add_artist(patch)
            if inside is not None:
                patch.set_clip_path(inside, axes.transData)


def _ticks(ends: tuple[float, float], label: str) -> tuple[Array, list[str], str]:
    """Up to four ticks clear of the corners, with any power of ten moved into the label."""
    from matplotlib.ticker import MaxNLocator

    inset = 0.11 * (ends[1] - ends[0])
    low, high = ends[0] + inset, ends[1] - inset
    ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 4, 5, 10], min_n_ticks=2).tick_values(low, high))
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    power = int(np.floor(np.log10(max(map(abs, ends)))))
    power = power if not -4 < power < 5 else 0
    step = (ticks[1] - ticks[0] if len(ticks) > 1 else high - low) / 10.0**power
    decimals = max(0, -int(np.floor(np.log10(step) + 1e-6)))
    texts = [f"{tick / 10.0**power:z.{decimals}f}".replace("-", "−") for tick in ticks]
    return ticks, texts, f"{label} $/\\,10^{{{power}}}$" if power else label


class _Margins:
    """Every result's margins of some parameters, and the ranges and labels that they share."""

    def __init__(self, results: Overlay, names: Sequence[str], space: ParameterSpace | None):
        self.results, self.space, posteriors = results, space, results.posteriors
        self.logs = {name for name in names if _spans_decades(posteriors, name, space)}
        self.each = [
            {n: _margin(p, n, n in self.logs) for n in names if n in p.parameters} for p in posteriors
        ]
        windows = {name: np.array([m[name].window for m in self.each if name in m]) for name in names}
        self.ends = {name: (windows[name].min(), windows[name].max()) for name in names}
        shown = symbols(posteriors)
        self.labels = {n: r"$\log_{10}$ " * (n in self.logs) + shown[n].matplotlib for n in names}

    def draw(self, axes: Axes, x: str, y: str) -> None:
        for posterior, style, margin in zip(
            self.results.posteriors, self.results.styles, self.each, strict=True
        ):
            if x == y and x in margin:
                _draw_marginal(axes, posterior, x, margin[x], style)
            elif x in margin and y in margin:
                cuts = _cuts(posterior, self.space, {x, y} - self.logs)
                _draw_joint(axes, posterior, {x: margin[x], y: margin[y]}, cuts, style)


def draw_contours(results: Overlay, x: str, y: str, axes: Axes) -> None:
    """The regions that hold 68% and 95% of two parameters, with dotted lines at their values in ΛCDM."""
    margins = _Margins(results, (x, y), None)
    margins.draw(axes, x, y)
    for name, line, limits in ((x, axes.axvline, axes.set_xlim), (y, axes.axhline, axes.set_ylim)):
        low, high = margins.ends[name]
        if name in _IN_LCDM and name not in margins.logs:
            line(_IN_LCDM[name], zorder=3, **REFERENCE)
            room = 0.16 * (high - low)
            low, high = min(low, _IN_LCDM[name] - room), max(high, _IN_LCDM[name] + room)
        limits(low, high)
    if {x, y} <= _IN_LCDM.keys() - margins.logs:
        point = _IN_LCDM[x], _IN_LCDM[y]
        axes.plot(*point, "*", color="black", markersize=6, zorder=5)
        axes.annotate("ΛCDM", point, (-3, -4), textcoords="offset points", size=8, ha="right", va="top")
    axes.set(xlabel=margins.labels[x], ylabel=margins.labels[y])


def contour_figure(results: Overlay, x: str, y: str, width: str | None = None) -> Figure:
    caption = f"The regions that hold 68% and 95% of {x} and {y}."
    panel = partial(draw_contours, results, x, y)
    return panel_figure(f"{x}-{y}", caption, [panel], results.legend(), width, aspect=0.85)


def shear_figures(results: Overlay, width: str | None = None) -> list[Figure]:
    """S8 against Ω_m, where there is cosmic shear. On several sets of data, each model has a figure."""
    records = {
        n: Record.of(p) for n, p in enumerate(results.posteriors) if {"Omega_m", "S8"} <= {*p.parameters}
    }
    several, groups = len({each.hashes for each in records.values()}) > 1, dict[str, list[int]]()
    for number, record in records.items():
        groups.setdefault(record.model * several, []).append(number)
    shown = (group for group in groups.values() if any(records[number].has_shear for number in group))
    figures = (contour_figure(results.some(group), "Omega_m", "S8", width) for group in shown)
    return [replace(figure, name=figure.name + f"-{n}" * (n > 1)) for n, figure in enumerate(figures, 1)]


def _draw(results: Overlay, names: Sequence[str], space: ParameterSpace | None, canvas: Canvas) -> None:
    margins, count = _Margins(results, names, space), len(names)
    ticks = {name: _ticks(margins.ends[name], margins.labels[name]) for name in names}
    width, legend = canvas.get_figwidth(), results.legend(alone=False)
    side, height = (width - _LEFT - _EDGE) / count, (canvas.get_figheight() - _BOTTOM - _EDGE) / count
    # The legend goes in the empty corner if that is large enough.
    if count < 3 or width < WIDTHS["page"]:
        legend.draw_above(canvas)
    else:
        legend.draw(canvas, width / 2, columns=1, loc="upper right")
    crowded = side < 1.25
    for column, x_name in enumerate(names):
        for row, y_name in enumerate(names[column:], column):
            axes = place(canvas, _LEFT + column * side, _BOTTOM + (count - 1 - row) * height, side, height)
            axes.set(xlim=margins.ends[x_name], ylim=margins.ends[y_name] if row > column else (0, 1.1))
            at_bottom, at_left = row == count - 1, column == 0 and row > 0
            axes.xaxis.set_visible(at_bottom)
            axes.yaxis.set_visible(at_left)
            if at_bottom:
                axes.set_xticks(*ticks[x_name][:2], rotation=45 * crowded, size=9 - 2 * crowded)
                axes.set_xlabel(_fitted(ticks[x_name][2], side), size=10 - 2 * crowded, linespacing=0.9)
                axes.xaxis.set_label_coords(0.5, -(0.36 if crowded else 0.26) / height)
            if at_left:
                axes.set_yticks(*ticks[y_name][:2], size=9 - 2 * crowded)
                axes.set_ylabel(_fitted(ticks[y_name][2], side), size=10 - 2 * crowded, linespacing=0.9)
                axes.yaxis.set_label_coords(-(0.42 if crowded else 0.5) / side, 0.5)
            margins.draw(axes, x_name, y_name)


def _fitted(label: str, side: float) -> str:
    """In a narrow panel the unit takes a line of its own."""
    return label.replace(" [", "\n[") if side < 0.8 else label


def corner_parameters(posteriors: Sequence[Posterior]) -> list[str]:
    """The sampled parameters without calibrations, and Ω_m and S8 where they are derived from early times."""
    calibrations = {name for posterior in posteriors for name in Record.of(posterior).calibrations}
    names = [name for posterior in posteriors for name in posterior.sampled if name not in calibrations]
    if has_radiation(names):
        names += [name for name in ("Omega_m", "S8") if any(name in p.parameters for p in posteriors)]
    names = list(dict.fromkeys(names))
    dropped = [name for name in _FIRST_DROPPED if name in names][: max(0, len(names) - _MOST_PARAMETERS)]
    return [name for name in names if name not in dropped]


def corner_figure(
    results: Overlay | Mapping[str, Posterior],
    names: Sequence[str] = (),
    space: ParameterSpace | None = None,
    name: str = "corner",
    width: str | None = None,
) -> Figure:
    """Results under their titles, for `names` or else `corner_parameters`. `space` adds joint cuts."""
    results = results if isinstance(results, Overlay) else Overlay.of(results)
    caption = "Marginal posteriors, and the regions that hold 68% and 95%."
    if not names:
        names = corner_parameters(results.posteriors)
        if len(names) > _MOST_PARAMETERS:
            caption += f" The first {_MOST_PARAMETERS} of {len(names)} parameters are shown."
            names = names[:_MOST_PARAMETERS]
    if moments := [t for t, p in zip(results.titles, results.posteriors, strict=True) if p.weights is None]:
        caption += f" {', '.join(moments)} gives means and widths only, drawn as Gaussians and crosses."
    across = inches(width, WIDTHS["column" if len(names) < 4 else "page"])
    size = across, across - 0.04 if len(names) > 1 else 2.6
    return Figure(name, caption, partial(_draw, results, names, space), size, layout=False)
