"""Functions of redshift with posterior bands: as arrays, as CSV and as figures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, fields
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from friedmann.arrays import Array
from friedmann.cosmology.model import Model
from friedmann.errors import InputError, unknown_name
from friedmann.inference.posterior import Posterior
from friedmann.parameters.labels import matplotlib_text
from friedmann.report import curves
from friedmann.report.chains import RunSource, load_preferred
from friedmann.report.curves import ENERGY_CONDITIONS, HISTORIES, REFERENCE_TITLE, Band
from friedmann.report.figures.overlay import Overlay
from friedmann.report.figures.residuals import error_bars
from friedmann.report.figures.style import REFERENCE, Axes, panel_figure, tint
from friedmann.report.page import Figure
from friedmann.report.record import Record, built_in_model, stored_panels
from friedmann.report.text.cells import as_csv

_LABELS = {
    "H": "$H/(1+z)$ [km/s/Mpc]",
    "E": "$H/[H_0(1+z)]$",
    "w": r"$w_\mathrm{de}$",
    "w_eff": r"$w_\mathrm{eff}$",
    "rho_de": r"$\rho_\mathrm{de}/\rho_\mathrm{de,0}$",
    "Omega_de": r"$\Omega_\mathrm{de}(z)$",
    "q": "$q$",
    "jerk": "jerk $j$",
    "snap": "snap $s$",
    "NEC": r"NEC: $(\rho + p)/\rho_\mathrm{c,0}$",
    "WEC": r"WEC: $\rho/\rho_\mathrm{c,0}$",
    "SEC": r"SEC: $(\rho + 3p)/\rho_\mathrm{c,0}$",
    "DEC": r"DEC: $(\rho - |p|)/\rho_\mathrm{c,0}$",
    "Om": "$Om$",
    "r": "statefinder $r$",
    "s": "statefinder $s$",
    "fsigma8": r"$f\sigma_8$",
}
# These have poles, such as w where the density changes sign. The least and the greatest range drawn:
_RANGES = {
    "w": (0.05, -4, 2),
    "w_eff": (0, -3, 2),
    "q": (0, -3, 3),
    "r": (0.05, -5, 8),
    "s": (0.05, -2, 2),
    "jerk": (0.05, -5, 8),
    "snap": (0.05, -25, 25),
    "Om": (0.005, -1, 2),
}
# The fixed points of the statefinder planes, which have r = 1.
_LANDMARKS = {"s": {"ΛCDM": 0.0}, "q": {"de Sitter": -1.0, "SCDM": 0.5}}


def all_bands(posterior: Posterior, z: Array | None = None, model: Model | None = None) -> Mapping[str, Band]:
    """Every history that the fit has: computed if the model is at hand and needed, else those stored."""
    stored, fitted = curves.stored_bands(posterior.curves), built_in_model(posterior, model)
    if posterior.weights is None or (z is None and stored):
        return stored
    if fitted is None:
        return {name: _interpolated(band, z) for name, band in stored.items() if z is not None}
    universes = curves.drawn_universes(fitted, posterior)
    if z is None:
        z = curves.redshifts(curves.covering_redshift(universes[np.arange(200)], 0))
    return curves.stored_bands(curves.history_arrays(universes, z, Record.of(posterior).growth))


def _interpolated(band: Band, z: Array) -> Band:
    rows = astuple(band)[1:]
    return Band(z, *(np.interp(np.log1p(z), np.log1p(band.z), row, np.nan, np.nan) for row in rows))


def _too_rough(stored: Band, z: Array) -> bool:
    """Whether a line between the stored redshifts may miss by a tenth of the band's width, as at a step."""
    bends = np.abs(np.diff(astuple(stored)[1:], 2)).max(axis=0)
    allowed = ((stored.upper - stored.lower) / 20 + 1e-3 * np.abs(stored.median))[1:-1]
    rough = np.pad(bends / 4 > allowed + 1e-6, 1)
    after = np.searchsorted(stored.z, z[~np.isin(z, stored.z)])
    return bool((rough[after - 1] | rough[after]).any())


def history(
    run: RunSource, quantity: str | Callable[..., Any], z: ArrayLike | None = None, model: Model | None = None
) -> Band:
    """The band of a history such as "H", "w_eff", "jerk" or "SEC", or of your function of z and `universe`.

    By default z covers the data and the model's features. A run keeps its bands over that range only. Higher
    redshifts, the future (−1 < z < 0) and your own function need `model`, unless it is built in.
    """
    if not callable(quantity) and quantity not in HISTORIES:
        raise unknown_name("history", quantity, HISTORIES)
    posterior = load_preferred(run)
    posterior.require_weights()
    wanted = None if z is None else np.atleast_1d(np.asarray(z, dtype=float))
    if wanted is not None and not (wanted.ndim == 1 and len(wanted) and (wanted > -1).all()):
        raise InputError("z must be a list of redshifts, all above −1.")
    name, stored = Record.of(posterior).model, posterior.curves.get("history/z")
    if Record.of(posterior).outside and (stored is None or model is not None):
        raise InputError("An outside chain has only the histories of load_chain(chain, model=...).")
    if model is not None and name and model.name != name:
        raise InputError(f"This run fitted {name}, not {model.name}.")
    if (fitted := built_in_model(posterior, model)) is None:
        if stored is None or callable(quantity):
            raise InputError("This run holds no such histories. Pass the model that it fitted, as model=.")
        if wanted is not None and (wanted.min() < 0 or wanted.max() > stored[-1]):
            raise InputError(
                f"This run holds histories from today up to z = {stored[-1]:.3g}. For more, pass its model, "
                "as model=."
            )
    elif callable(quantity):
        at = next(each for each in (wanted, stored, curves.redshifts(2.5)) if each is not None)
        universes = curves.drawn_universes(fitted, posterior)
        return Band(at, *curves.percentiles(curves.own_history(universes, quantity, at)))
    bands = all_bands(posterior, wanted, model)
    if quantity not in bands:
        # A run of an earlier release holds fewer.
        bands = all_bands(posterior, stored, model)
    if quantity not in bands:
        raise InputError(f"This fit does not determine {quantity}. It has {', '.join(bands)}.")
    if fitted is None and wanted is not None and _too_rough(all_bands(posterior)[str(quantity)], wanted):
        raise InputError(f"{quantity} changes too fast there to be interpolated. Pass the model, as model=.")
    return bands[str(quantity)]


def shared_bands(
    posteriors: Sequence[Posterior], z_max: float | None = None, common: bool = True
) -> list[Mapping[str, Band]]:
    """Each run's bands; if `common`, over one range as far as their models are at hand."""
    if z_max is not None and not 0 < z_max < np.inf:
        raise InputError(f"The highest redshift must be positive, not {z_max:g}.")
    ends = {float(p.curves["history/z"][-1]) for p in posteriors if "history/z" in p.curves}
    end = z_max or (max(ends) if common and len(ends) > 1 else None)
    return [all_bands(posterior, None if end is None else curves.redshifts(end)) for posterior in posteriors]


def history_csv(results: Overlay, bands: Sequence[Mapping[str, Band]]) -> str:
    rows: list[Sequence[object]] = [["run", "quantity", *(field.name for field in fields(Band))]]
    for title, each in zip(results.titles, bands, strict=True):
        for name, band in each.items():
            numbers = np.column_stack(astuple(band))
            defined = numbers[np.isfinite(numbers).all(axis=1)].tolist()
            rows += [[title, name, *(float(f"{number:.6g}") for number in row)] for row in defined]
    return as_csv(rows)


def draw_history(results: Overlay, bands: Sequence[Mapping[str, Band]], quantity: str, axes: Axes) -> None:
    """Medians in 68% bands, and 95% ones for up to two runs, with ΛCDM and any measurements."""
    drawn = {number: each[quantity] for number, each in enumerate(bands) if quantity in each}
    z = max((band.z for band in drawn.values()), key=lambda z: z[-1])

    def scaled(z: Array, values: Array) -> Array:
        return np.asarray(values / (1 + z) if quantity in ("H", "E") else values)

    for number, band in drawn.items():
        style, first = results.styles[number], number == 0
        pairs = [(band.lower95, band.upper95, 0.2)] * (len(drawn) < 3) + [(band.lower, band.upper, 0.45)]
        for below, above, strength in pairs:
            colour = tint(style["color"], strength) if first else (style["color"], 0.16)
            axes.fill_between(band.z, scaled(band.z, below), scaled(band.z, above), color=colour, linewidth=0)
        axes.plot(band.z, scaled(band.z, band.median), zorder=3, **style)
    plain = curves.histories(curves.reference(z[-1]), z, quantity == "fsigma8")
    if quantity in plain:
        axes.plot(z, scaled(z, plain[quantity][0]), zorder=4, **REFERENCE)
    if quantity in ENERGY_CONDITIONS:
        axes.axhline(0, color="black", linewidth=0.5)
    if z[0] < 0:
        axes.axvline(0, color="black", linewidth=0.5)
    measured = {
        data.hash: panel
        for p in results.posteriors
        for data, panel in stored_panels(p)
        if panel.quantity == quantity
    }
    for panel in measured.values():
        error_bars(axes, panel.x, scaled(panel.x, panel.measured), scaled(panel.x, panel.sigma))
    axes.set(xlabel="$z$", ylabel=_LABELS.get(quantity) or matplotlib_text(quantity))
    if z[-1] > 10:
        axes.set_xscale("symlog", linthresh=1, linscale=0.5)
        if quantity in ("H", "E"):
            axes.set_yscale("log")
        elif quantity in ("rho_de", *ENERGY_CONDITIONS):
            axes.set_yscale("symlog", linthresh=1)
    axes.set_xlim(z[0], z[-1])
    if quantity in _RANGES:
        (least, floor, ceiling), (low, high) = _RANGES[quantity], axes.get_ylim()
        low, high = (max(low, floor), min(high, ceiling)) if low < ceiling and high > floor else (low, high)
        axes.set_ylim(min(low, (low + high) / 2 - least), max(high, (low + high) / 2 + least))


def history_figure(
    results: Overlay,
    bands: Sequence[Mapping[str, Band]],
    quantities: Sequence[str],
    width: str | None = None,
    name: str = "history",
) -> Figure | None:
    """The quantities that any run has. If one lacks H, E replaces it. If one lacks w, w_eff joins it."""
    absolute = all("H" in each for each in bands if each)
    if len(quantities) > 1 and not all("w" in each for each in bands if each):
        quantities = [each for q in quantities for each in (["w", "w_eff"] if q == "w" else [q])]
    shown = [q for q in quantities if q != ("E" if absolute else "H") and any(q in each for each in bands)]
    if not shown:
        return None
    levels = "68% and 95% bands" if sum(map(bool, bands)) < 3 else "68% bands"
    caption = f"Medians with {levels}. The dotted line is {REFERENCE_TITLE}."
    caption += " The expansion accelerates where H/(1+z) falls with z." * (shown[0] in ("H", "E"))
    panels = [partial(draw_history, results, bands, quantity) for quantity in shown]
    return panel_figure(name, caption, panels, results.legend((REFERENCE_TITLE, REFERENCE)), width)


def draw_statefinder(results: Overlay, bands: Sequence[Mapping[str, Band]], x: str, axes: Axes) -> None:
    """The medians of r against those of s or q. A dot with 68% errors is today, and an arrow follows time."""
    for style, each in zip(results.styles, bands, strict=True):
        if not {x, "r"} <= each.keys():
            continue
        across, up = each[x], each["r"]
        # s has a pole where q = ½. The line is broken there.
        path = np.where(abs(across.median) < _RANGES[x][2], across.median, np.nan), up.median
        axes.plot(*path, **style)
        now, middle = (abs(up.z[:-1] - z).argmin() for z in (0, 0.5))
        dy, dx = ([[b.median[now] - b.lower[now]], [b.upper[now] - b.median[now]]] for b in (up, across))
        axes.errorbar(path[0][now], path[1][now], dy, dx, "o", color=style["color"], linewidth=0.7)
        head, tail = np.array(path)[:, middle : middle + 2].T
        if np.hypot(*(head - tail)) > 1e-4:
            arrow = {"arrowstyle": "-|>", "color": style["color"], "shrinkA": 0, "shrinkB": 0}
            axes.annotate("", head, tail, arrowprops=arrow)
    for name, place in _LANDMARKS[x].items():
        axes.plot(place, 1, "*", color="black", markersize=6, zorder=5)
        axes.annotate(name, (place, 1), (0, 7), textcoords="offset points", size=8, ha="center")
    axes.axhline(1, **REFERENCE)
    axes.margins(0.12)
    axes.set(xlabel=_LABELS[x], ylabel=_LABELS["r"])


def statefinder_figure(results: Overlay, bands: Sequence[Mapping[str, Band]], width: str | None) -> Figure:
    caption = "The statefinder planes. Dots with 68% errors mark today, and arrows follow time."
    panels = [partial(draw_statefinder, results, bands, x) for x in _LANDMARKS]
    return panel_figure("statefinder", caption, panels, results.legend(), width, aspect=0.75)
