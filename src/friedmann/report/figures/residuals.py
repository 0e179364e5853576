"""The data beside the best fits: distances as ratios to ΛCDM, and spectra above their residuals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.dataset import Panel
from friedmann.inference.posterior import Posterior
from friedmann.parameters.labels import matplotlib_text
from friedmann.report import curves
from friedmann.report.figures.overlay import Overlay
from friedmann.report.figures.style import GREY, REFERENCE, Axes, Style, panel_figure
from friedmann.report.page import Figure
from friedmann.report.record import DataRecord, stored_panels

_RATIOS = {
    "H": "$H$ / ΛCDM",
    "DV/rd": r"$D_\mathrm{V}/r_\mathrm{d}$ / ΛCDM",
    "DM/DH": r"$D_\mathrm{M}/D_\mathrm{H}$ / ΛCDM",
    "DM/rd": r"$D_\mathrm{M}/r_\mathrm{d}$ / ΛCDM",
    "DH/rd": r"$D_\mathrm{H}/r_\mathrm{d}$ / ΛCDM",
    "mu": r"$\mu$ − ΛCDM [mag]",
    "fsigma8": r"$f\sigma_8$ / ΛCDM",
}
_MARKERS = "os^Dv"
_MOST_PANELS = 4
_STEEP, _LONG_LABEL = 200, 32
_DENSE, _RASTERISED = 100, 5000
# A point with this many times the median error says nothing, and must not set the scale.
_UNINFORMATIVE = 5


def error_bars(axes: Axes, x: Array, y: Array, sigma: Array, number: int = 0, label: str = "") -> None:
    """All bars as one broken line, which draws a hundred times faster than `errorbar` on long data."""
    bars = np.repeat(x, 3), np.column_stack([y - sigma, y + sigma, np.full(len(x), np.nan)]).ravel()
    if len(x) > _DENSE:
        axes.plot(
            *bars, color="0.45", linewidth=0.5, zorder=1.5, rasterized=len(x) > _RASTERISED, label=label
        )
    else:
        face = "white" if number else "black"
        axes.plot(*bars, color=GREY, linewidth=0.7, zorder=4)
        marker = _MARKERS[number % len(_MARKERS)]
        axes.plot(x, y, marker, color="black", mfc=face, markersize=2.6, mew=0.6, zorder=5, label=label)


@dataclass(frozen=True)
class Measured:
    """One panel of one dataset, as each run that used it has it, by the run's number."""

    data: DataRecord
    by_run: dict[int, Panel]

    @property
    def panel(self) -> Panel:
        return next(iter(self.by_run.values()))

    @property
    def instrument(self) -> str:
        """The words before a spectrum's symbol, as in "ACT $D_ℓ^{TT}$"."""
        words = re.match(r"([^$]+) \$.*\^\{", self.panel.y_label)
        return words[1] if words else ""


def grouped(posteriors: Sequence[Posterior]) -> list[list[Measured]]:
    """What shares axes: all datasets of one quantity, but for supernovae, whose zero points differ."""
    groups: dict[tuple[str, ...], dict[tuple[str, int], Measured]] = {}
    for run, posterior in enumerate(posteriors):
        seen: list[str] = []
        for data, panel in stored_panels(posterior):
            key = data.hash, seen.count(data.hash)
            seen.append(data.hash)
            group = groups.setdefault(
                (panel.quantity,) if panel.quantity not in ("", "mu") else (str(key),), {}
            )
            group.setdefault(key, Measured(data, {})).by_run[run] = panel
    return [list(group.values()) for group in groups.values()]


def quantity_of(panel: Panel) -> str:
    """Its name in `plot_residuals`. A spectrum goes by its label's superscript."""
    spectrum = re.search(r"\^\{([^}]+)\}", panel.y_label)
    return panel.quantity or (
        spectrum[1].replace(r"\phi", "P").replace(r"\kappa", "P") if spectrum else panel.y_label
    )


def _log_axis(axes: Axes, x: Array) -> None:
    from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1.0,) if x.max() > 60 * x.min() else (1.0, 3.0)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_locator(NullLocator())


def _name_data(axes: Axes, group: Sequence[Measured]) -> None:
    if len(group) > 1:
        axes.legend(loc="upper right", borderaxespad=0.2, handlelength=1, fontsize=7)
    else:
        axes.text(0.97, 0.96, _short(group[0]), ha="right", va="top", size=8, transform=axes.transAxes)


def _short(measured: Measured) -> str:
    title = measured.instrument or measured.data.shown
    return " " + matplotlib_text(title if len(title) < 32 else f"…{title[-29:]}")


def _fit_range(axes: Axes, parts: Sequence[Array]) -> None:
    """Hold these values, with room above them for the name of the data."""
    values = np.concatenate(parts)
    values = values[np.isfinite(values)]
    if len(values) and np.ptp(values):
        axes.set_ylim(values.min() - 0.08 * np.ptp(values), values.max() + 0.25 * np.ptp(values))


def draw_ratio(results: Overlay, group: Sequence[Measured], axes: Axes) -> None:
    """Data and smooth best fits over ΛCDM. Magnitudes are differences, with their weighted mean removed."""
    first = group[0].panel
    quantity, x = first.quantity, np.concatenate([each.panel.x for each in group])

    def plain(z: Array) -> Array:
        return np.asarray(curves.observable(curves.reference(float(z.max())), quantity, z)[0])

    held, models = [], {}
    for number, posterior in enumerate(results.posteriors):
        if (best := posterior.curves.get(f"best/{quantity}")) is not None:
            z = posterior.curves["best/z"]
            model = best - plain(z) if quantity == "mu" else best / plain(z)
            if quantity == "mu":
                model -= np.average(np.interp(first.x, z, model), weights=first.sigma**-2)
            models[number] = partial(np.interp, xp=z, fp=model)
            axes.plot(z, model, zorder=3, **results.styles[number])
            held.append(model[(z >= x.min()) & (z <= x.max())])
    for number, each in enumerate(group):
        run, panel = next(iter(each.by_run.items()))
        if quantity == "mu":
            y, sigma = panel.measured - panel.predicted + models[run](panel.x), panel.sigma
        else:
            y, sigma = np.array([panel.measured, panel.sigma]) / plain(np.maximum(panel.x, 1e-6))
        shown = sigma < (_UNINFORMATIVE * np.median(sigma) if quantity == "mu" else np.inf)
        error_bars(axes, panel.x[shown], y[shown], sigma[shown], number, _short(each))
        held += [(y - sigma)[shown], (y + sigma)[shown]]
    level = float(quantity != "mu")
    axes.axhline(level, **REFERENCE)
    _fit_range(axes, [*held, np.array([level])])
    if first.log_x:
        _log_axis(axes, x)
    axes.set_xlim(*((x.min() / 1.25, x.max() * 1.25) if first.log_x else (0, 1.05 * x.max() or 1)))
    axes.set(xlabel="$z$", ylabel=_RATIOS.get(quantity, f"({quantity.partition(' [')[0]}) / ΛCDM"))
    _name_data(axes, group)


def draw_with_residuals(results: Overlay, group: Sequence[Measured], axes: Axes) -> Axes:
    """Data and models in the upper two thirds of the axes. Returns new axes below, with residuals in σ."""
    (measured,), box = group, axes.get_position()
    panel, figure = measured.panel, axes.get_figure()
    assert figure is not None
    lower = figure.add_axes((box.x0, box.y0, box.width, 0.33 * box.height))
    axes.set_position((box.x0, box.y0 + 0.33 * box.height, box.width, 0.67 * box.height))
    residuals = (panel.measured - panel.predicted) / panel.sigma
    error_bars(axes, panel.x, panel.measured, panel.sigma)
    error_bars(lower, panel.x, residuals, np.ones(len(panel.x)))
    for run, each in measured.by_run.items():
        style: Style = results.styles[run] | {"linewidth": 0.9, "marker": "" if np.ptp(panel.x) else "_"}
        axes.plot(each.x, each.predicted, **style)
        # A calibration may act on the data, so each run is compared through its own residuals.
        lower.plot(each.x, residuals - (each.measured - each.predicted) / each.sigma, **style)
    # A damping tail falls by decades.
    if panel.predicted.min() > 0 and panel.predicted.max() > _STEEP * panel.predicted[-1]:
        axes.set(yscale="log", ylim=(panel.predicted.min() / 3, panel.predicted.max() * 4))
        axes.minorticks_off()
    else:
        telling = panel.sigma < max(2 * np.median(panel.sigma), np.ptp(panel.predicted) / 4)
        ends = [(panel.measured + sign * panel.sigma)[telling] for sign in (-1, 1)]
        _fit_range(axes, [panel.predicted, *ends])
        axes.locator_params(axis="y", nbins=4)
    extent = max(3.5, float(np.nan_to_num(np.abs(residuals), posinf=0).max()) + 1.2)
    tick = 2 * int(0.8 * extent / 2)
    lower.set(
        xlabel=panel.x_label, ylabel=r"$\Delta/\sigma$", ylim=(-extent, extent), yticks=[-tick, 0, tick]
    )
    lower.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    label = panel.y_label.removeprefix(measured.instrument).lstrip()
    axes.set_ylabel(label, size=8 if len(label) > _LONG_LABEL else None)
    axes.xaxis.set_visible(False)
    if panel.log_x:
        _log_axis(axes, panel.x)
        _log_axis(lower, panel.x)
    lower.set_xlim(axes.get_xlim())
    _name_data(axes, group)
    return lower


def residual_figures(results: Overlay, width: str | None = None) -> list[Figure]:
    """`data` has the functions of redshift. Spectra and other data follow in figures of their own."""
    groups, figures = grouped(results.posteriors), []
    best = "best fit" if all(p.best_fit is not None for p in results.posteriors) else "posterior mean"
    errors = "Error bars leave out correlations; the likelihood does not."
    if ratios := [partial(draw_ratio, results, g) for g in groups if g[0].panel.quantity]:
        caption = f"The data and the model at the {best}, relative to {curves.REFERENCE_TITLE}. {errors}"
        if any(group[0].panel.quantity == "mu" for group in groups):
            caption += f" Supernovae with over {_UNINFORMATIVE} times the median error are not drawn."
        legend = results.legend((curves.REFERENCE_TITLE, REFERENCE))
        figures.append(panel_figure("data", caption, ratios, legend, width))
    others = [partial(draw_with_residuals, results, group) for group in groups if not group[0].panel.quantity]
    for start in range(0, len(others), _MOST_PANELS):
        name = f"data-{len(figures) + 1}" if figures else "data"
        caption = f"The data and the model at the {best}, above their difference in σ. {errors}"
        part = others[start : start + _MOST_PANELS]
        figures.append(panel_figure(name, caption, part, results.legend(), width, aspect=0.8, lowest=2.5))
    return figures
