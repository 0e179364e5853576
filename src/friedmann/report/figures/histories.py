"""Functions of redshift with posterior bands: as arrays, as CSV and as figures."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, fields
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from friedmann.arrays import Array
from friedmann.cosmology.model import Model
from friedmann.errors import InputError, unknown_name
from friedmann.inference.posterior import Posterior
from friedmann.report import curves
from friedmann.report.chains import RunSource, load_preferred
from friedmann.report.curves import HISTORIES, REFERENCE_TITLE, Band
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
    "w_total": r"$w_\mathrm{total}$",
    "rho_de": r"$\rho_\mathrm{de}/\rho_\mathrm{de,0}$",
    "Omega_de": r"$\Omega_\mathrm{de}(z)$",
    "q": "$q$",
    "Om": "$Om$",
    "r": "statefinder $r$",
    "s": "statefinder $s$",
    "fsigma8": r"$f\sigma_8$",
}
# These have poles, such as w where the density changes sign. The least and the greatest range drawn:
_RANGES = {
    "w": (0.05, -4, 2),
    "w_total": (0, -3, 2),
    "q": (0, -3, 3),
    "r": (0.05, -5, 8),
    "s": (0.05, -2, 2),
    "Om": (0.005, -1, 2),
}


def all_bands(posterior: Posterior, z: Array | None = None, model: Model | None = None) -> Mapping[str, Band]:
    """Every history that the fit has: computed if the model is at hand and needed, else those stored."""
    stored, fitted = curves.stored_bands(posterior.curves), model or built_in_model(posterior)
    if posterior.weights is None or (z is None and stored):
        return stored
    if fitted is None:
        return {name: _interpolated(band, z) for name, band in stored.items() if z is not None}
    universes = curves.drawn_universes(fitted, posterior)
    if z is None:
        z = curves.redshifts(curves.covering_redshift(universes[np.arange(200)], 0))
    return curves.stored_bands(curves.history_arrays(universes, z, Record.of(posterior).growth))


def _interpolated(band: Band, z: Array) -> Band:
    return Band(
        z, *(np.interp(np.log1p(z), np.log1p(band.z), row, right=np.nan) for row in astuple(band)[1:])
    )


def history(run: RunSource, quantity: str, z: ArrayLike | None = None, model: Model | None = None) -> Band:
    """The band of H, E, w, w_total, rho_de, Omega_de, q, Om, r, s or fsigma8, from a Posterior or folder.

    By default z covers the data and the model's features. A run keeps its bands over that range only, so
    higher redshifts need `model`, unless it is built in.
    """
    if quantity not in HISTORIES:
        raise unknown_name("history", quantity, HISTORIES)
    posterior = load_preferred(run)
    posterior.require_weights()
    wanted = None if z is None else np.atleast_1d(np.asarray(z, dtype=float))
    if wanted is not None and not (wanted.ndim == 1 and len(wanted) and (wanted >= 0).all()):
        raise InputError("z must be a list of redshifts, none of them negative.")
    name = Record.of(posterior).model
    if model is not None and name and model.name != name:
        raise InputError(f"This run fitted {name}, not {model.name}.")
    if model is None and built_in_model(posterior) is None:
        if "history/z" not in posterior.curves:
            raise InputError("This run holds no histories. Pass the model that it fitted, as model=.")
        if wanted is not None and wanted.max() > (last := posterior.curves["history/z"][-1]):
            raise InputError(
                f"This run holds histories up to z = {last:.3g}. For more, pass its model, as model=."
            )
    bands = all_bands(posterior, wanted, model)
    if quantity not in bands:
        raise InputError(f"This fit does not determine {quantity}. It has {', '.join(bands)}.")
    return bands[quantity]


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
    axes.plot(z, scaled(z, plain[quantity][0]), zorder=4, **REFERENCE)
    measured = {
        data.hash: panel
        for p in results.posteriors
        for data, panel in stored_panels(p)
        if panel.quantity == quantity
    }
    for panel in measured.values():
        error_bars(axes, panel.x, scaled(panel.x, panel.measured), scaled(panel.x, panel.sigma))
    axes.set(xlabel="$z$", ylabel=_LABELS[quantity])
    if z[-1] > 10:
        axes.set_xscale("symlog", linthresh=1, linscale=0.5)
        if quantity in ("H", "E"):
            axes.set_yscale("log")
        elif quantity == "rho_de":
            axes.set_yscale("symlog", linthresh=1)
    axes.set_xlim(0, z[-1])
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
    """The quantities that any run has. If one lacks H, E replaces it. If one lacks w, w_total joins it."""
    absolute = all("H" in each for each in bands if each)
    if len(quantities) > 1 and not all("w" in each for each in bands if each):
        quantities = [each for q in quantities for each in (["w", "w_total"] if q == "w" else [q])]
    shown = [q for q in quantities if q != ("E" if absolute else "H") and any(q in each for each in bands)]
    if not shown:
        return None
    levels = "68% and 95% bands" if sum(map(bool, bands)) < 3 else "68% bands"
    caption = f"Medians with {levels}. The dotted line is {REFERENCE_TITLE}."
    caption += " The expansion accelerates where H/(1+z) falls with z." * (shown[0] in ("H", "E"))
    panels = [partial(draw_history, results, bands, quantity) for quantity in shown]
    return panel_figure(name, caption, panels, results.legend((REFERENCE_TITLE, REFERENCE)), width)
