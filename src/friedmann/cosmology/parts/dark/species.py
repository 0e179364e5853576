"""What a species states, and the background in which it does so.

Equations are in Ma and Bertschinger's (1995) synchronous gauge. A prime is d/dτ, rates and k are in 1/Mpc,
and densities are in units of today's critical density.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.fluids import OMEGA_GAMMA_H2
from friedmann.cosmology.parts.dark_energy import LOG_A, REDSHIFTS

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background

# A function of named arguments, which returns an expression for each name.
Statement: TypeAlias = Callable[..., Mapping[str, Any]]

DARK_ENERGY = "the dark energy"
DARK_MATTER = ("delta_c", "theta_c")
METRIC = ("h_prime", "eta", "eta_prime", "theta_total")
PHOTONS = ("delta_gamma", "theta_gamma")
STRESSES = ("delta_rho", "momentum", "delta_p", "shear")
BACKGROUND = ("k", "K", "a", "z", "E", "aH", "rho", "w", "w_prime", "rho_c", "aQ", "Omega_gamma")
EARLIEST = 2e7  # the redshift at which CLASS starts its smallest scales
HUBBLE_DISTANCE = 2997.92458  # Mpc/h
_STEP = 1e-4  # in ln a


def nothing() -> dict[str, Any]:
    return {}


@dataclass(frozen=True, eq=False)
class Species:
    """One species of one universe.

    Attributes:
        equations: The slope of each of its variables, and of `delta_c` or `theta_c` if it alters them.
        stress_energy: Its δρ, (ρ + p)θ, δp and (ρ + p)σ, by the names of STRESSES.
        start: Its variables at the start of the adiabatic mode.
        rho, p: At the times of LOG_A.
        given: What its functions may take beyond the perturbations and the Medium's.
        awake: A factor on its slopes, which spares the integrator a stiff era in which nothing feels it.
    """

    name: str
    variables: tuple[str, ...]
    equations: Statement
    stress_energy: Statement = nothing
    start: Statement = nothing
    rho: Array | float = 0.0
    p: Array | float = 0.0
    given: Mapping[str, Any] = field(default_factory=dict)
    awake: Array | float = 1.0


@dataclass(frozen=True, eq=False)
class Medium:
    """The background of one universe at the times of LOG_A."""

    universe: "Background"

    @cached_property
    def given(self) -> dict[str, Any]:
        """What every species may take."""
        values, a, rate = self.universe.values, np.exp(LOG_A), self.universe.e(REDSHIFTS)[0]
        return {
            "K": -values["Omega_k"][0] * self.hubble**2,
            "a": a,
            "z": REDSHIFTS,
            "E": rate,
            "aH": a * rate * self.hubble,
            "rho_c": self.universe.dark_matter(REDSHIFTS)[0],
            "Omega_gamma": photons(self.universe)[0],
        }

    @property
    def hubble(self) -> float:
        """H0 in 1/Mpc."""
        return float(self.universe.values["H0"][0] / 100 / HUBBLE_DISTANCE)

    def prime(self, curve: Array | float) -> Array:
        """d/dτ."""
        return np.asarray(slope(curve) * self.given["aH"])


def photons(universes: "Background") -> Array:
    """Ω_γ, shape (N,). Without early-time data there are none."""
    given = universes.given
    return OMEGA_GAMMA_H2 / (given["H0"] / 100) ** 2 if universes.has_radiation else np.zeros(len(universes))


def slope(curve: Array | float) -> Array:
    """d/dln a at the times of LOG_A."""
    from scipy.interpolate import make_interp_spline

    curve = np.broadcast_to(curve, LOG_A.shape)
    return np.asarray(make_interp_spline(LOG_A, curve - curve[-1], k=7, check_finite=False)(LOG_A, 1))


def equation_of_state(density: Callable[[Array], Array], z: Array) -> Array:
    """The w (N, M) with which a conserved density dilutes, by a difference that looks only into the past."""
    earlier = np.expm1(np.log1p(z) + _STEP * np.arange(3)[:, None])
    here, before, first = np.split(density(earlier.ravel()), 3, axis=1)
    return np.asarray((4 * np.log(before / here) - np.log(first / here)) / (6 * _STEP) - 1)
