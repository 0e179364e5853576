"""P(k, z) from what `native/power.c` writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from friedmann.arrays import Array
from friedmann.errors import InputError

if TYPE_CHECKING:
    from friedmann.theory.solver.request import Request, Spectrum

FIELDS = ("matter", "cold", "weyl")
HEATING = "log10_T_AGN"
# A fit's calls have feedback at these values of it, and P(k) at these redshifts.
HEATINGS = (7.0, 7.45, 7.9, 8.3)
REDSHIFTS = tuple(np.linspace(1, 7**-0.5, 13) ** -2 - 1)
_FIRST_K, _LAST_K, _LAST_Z = 1e-4, 50.0, 200.0


def require_range(
    k: ArrayLike, z: ArrayLike, last_k: float = _LAST_K, last_z: float = _LAST_Z
) -> tuple[Array, Array]:
    """Wavenumbers and redshifts as flat arrays."""
    try:
        k, z = (np.asarray(each, float).ravel() for each in (k, z))
    except (TypeError, ValueError):
        raise InputError("k and z must be numbers, or arrays of them.") from None
    if not (
        k.size and z.size and ((k >= _FIRST_K) & (k <= last_k)).all() and ((z >= 0) & (z <= last_z)).all()
    ):
        raise InputError(
            f"P(k, z) needs k from {_FIRST_K:g} to {last_k:g} in 1/Mpc, and z from 0 to {last_z:g}."
        )
    return k, z


def at_wavenumbers(request: "Request", result: "Spectrum", k: Array, field: str) -> Array:
    """P of shape (Z, K) at the request's own redshifts, with any non-linear correction that it asked for."""
    from scipy.interpolate import CubicSpline

    arrays = result.arrays
    if k.min() < arrays["power_k"][0]:
        raise InputError(f"The spectrum of this universe begins at k = {arrays['power_k'][0]:.3g}/Mpc.")

    def spline(table: Array) -> Array:
        return np.asarray(CubicSpline(np.log(arrays["power_k"]), table, axis=1)(np.log(k)))

    boost = arrays.get("power_feedback_0", arrays.get("power_boost", 0.0))
    if np.isnan(boost).any():
        early = request.tables["power_redshifts"][np.isnan(boost).any(axis=1)].min()
        raise InputError(f"HMcode finds no non-linear scale at z = {early:g}. Ask for the linear spectrum.")
    linear = arrays["power_cold" if field == "cold" else "power_matter"]
    power = np.exp(spline(linear - arrays["power_primordial"] + boost))
    # CLASS's wavenumbers are too few for a sharp primordial feature.
    if "primordial" in request.tables:
        power *= np.interp(np.log(k), *request.tables["primordial"].T)
    return np.asarray(power * spline(arrays["power_weyl"]) ** 2 if field == "weyl" else power)


@dataclass(frozen=True)
class SolvedPower:
    """The calls of a fit, one for each of N universes."""

    results: Sequence["Spectrum"]

    def __call__(self, name: str, k: Array, z: Array) -> Array:
        """The matrix power_NAME, at k of shape (N, Z, K) and z of shape (Z,). It goes on as a power law."""
        from scipy.interpolate import RectBivariateSpline

        rows = []
        for result, log_k in zip(self.results, np.log(k), strict=True):
            known, table = np.log(result.arrays["power_k"]), np.nan_to_num(result.arrays[f"power_{name}"])
            spline = RectBivariateSpline(
                np.log1p(REDSHIFTS), known, np.resize(table, (len(REDSHIFTS), len(known)))
            )
            time, inside = np.log1p(z)[:, None], np.clip(log_k, known[0], known[-1])
            slope = 0 if name == "weyl" else spline.ev(time, inside, dy=1)
            rows.append(spline.ev(time, inside) + slope * (log_k - inside))
        return np.array(rows)
