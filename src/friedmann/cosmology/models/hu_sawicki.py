"""Hu-Sawicki gravity with n = 1: f(R) = R − 2ΛR/(R + bΛ), in the form of Basilakos et al. (2013).

With R and Λ in units of H0², F = df/dR, and S = E² − Ω_k (1+z)² = fluids + y, the equations are

    R = 12 S + 3 dS/dN,   3FS = 3 fluids + (FR − f)/2 − 3E² dF/dN.

The curvature oscillates about its slow solution, ever faster into the past, so they cannot be solved backward
from today. They start where those oscillations are fast, from the slow solution to first order in b.
"""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import SPEED_OF_LIGHT, Background
from friedmann.cosmology.growth import TYPICAL_K, hubble_constant
from friedmann.cosmology.parts.gravity import CompleteGravity

# The oscillations' frequency over H at the start. The first order is right to its inverse fourth power.
_FAST = 60.0
# Errors go into the oscillations, which die away.
TOLERANCE = 3e-7


def origin(Omega_m: Array, Omega_de: Array, b: Array) -> Array:
    """The redshift at which ω²/H² ≈ R²/(4bΛ²) is _FAST²."""
    return np.asarray(np.cbrt(2 * _FAST * np.sqrt(b) * Omega_de / Omega_m) - 1)


def _departures(ricci: Array, Lambda: Array, b: Array) -> tuple[Array, Array, Array]:
    """(FR − f)/6, F − 1 and dF/dR, for Λ = 3 `Lambda`."""
    inverse = 1 / (ricci + 3 * b * Lambda)
    excess = -18 * b * (Lambda * inverse) ** 2
    return Lambda * (ricci * inverse) ** 2, excess, -2 * excess * inverse


def slow_density(z: Array, fluids: Array, Omega_m: Array, Omega_k: Array, Lambda: Array, b: Array) -> Array:
    """y on the ΛCDM background."""
    matter, total = Omega_m * (1 + z) ** 3, fluids + Lambda
    vacuum, excess, slope = _departures(3 * matter + 12 * Lambda, Lambda, b)
    return np.asarray(vacuum - excess * total + 9 * matter * slope * (total + Omega_k * (1 + z) ** 2))


def slow_curvature(z: Array, fluids: Array, Omega_m: Array, Omega_k: Array, Lambda: Array, b: Array) -> Array:
    """R/3 less the matter, which is 4y + dy/dN."""
    step = 1e-3
    later, earlier = (
        slow_density((1 + z) * factor - 1, fluids * factor**3, Omega_m, Omega_k, Lambda, b)
        for factor in (np.exp(-step), np.exp(step))
    )
    return np.asarray(2 * (later + earlier) + (later - earlier) / (2 * step))


def hu_sawicki(
    z: Array,
    y: Array,
    curvature: Array,
    fluids: Array,
    Omega_m: Array,
    Omega_k: Array,
    Lambda: Array,
    b: Array,
) -> tuple[Array, Array]:
    """Hu-Sawicki f(R) = R − 2ΛR/(R + bΛ), solved exactly."""
    one_plus_z = 1 + z
    square = one_plus_z * one_plus_z
    matter, total = Omega_m * square * one_plus_z, fluids + y
    vacuum, excess, slope = _departures(3 * (matter + curvature), Lambda, b)
    rise = (vacuum - y - excess * total) / (3 * slope * (total + Omega_k * square)) + 3 * matter
    return (4 * y - curvature) / one_plus_z, -rise / one_plus_z


def first_guess(Omega_m: Array, Omega_de: Array, b: Array) -> Array:
    """Λ/3 from the first order in b, which is damped where it is large."""
    shift = slow_density(0 * b, Omega_m, Omega_m, 0 * b, Omega_de, b) / Omega_de
    return np.asarray(Omega_de / np.clip(shift, 0.5, 2))


@dataclass(frozen=True)
class QuasiStatic(CompleteGravity):
    """μ = [1 + k²/(3 (k² + a²m²))]/F and Σ = 1/F, with m² = F/(3 dF/dR) (Tsujikawa 2007).

    R is that of the solved background. The law holds inside the horizon, and is applied at all k.
    """

    citations = ("Tsujikawa2007",)

    @property
    def depends_on_scale(self) -> bool:
        return True

    def law(self, universes: Background, z: Array, k: Array = TYPICAL_K) -> Array:
        F, slope = self._derivatives(universes, z)
        ratio = 3 * slope / F * (k * (1 + z) * SPEED_OF_LIGHT / hubble_constant(universes)) ** 2
        return np.asarray((1 + ratio / (3 + 3 * ratio)) / F)

    def lensing(self, universes: Background, z: Array, k: Array = TYPICAL_K) -> Array:
        return 1 / self._derivatives(universes, z)[0]

    def _derivatives(self, universes: Background, z: Array) -> tuple[Array, Array]:
        (solution, rows), values = universes.solution, universes.values
        solved = cast(Any, solution).unknowns(rows, z)
        ricci = 3 * (values["Omega_m"][:, None] * (1 + z) ** 3 + solved["curvature"])
        _, excess, slope = _departures(ricci, solved["Lambda"], values["b"][:, None])
        return 1 + excess, slope
