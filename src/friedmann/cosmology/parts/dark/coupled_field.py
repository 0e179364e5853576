"""A scalar field that sets the mass m(φ) of dark matter (Wetterich 1995; Amendola 2000).

φ is in reduced Planck masses, and β = −d ln m/dφ. Baryons are not coupled.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.dark.coupled_motion import CoupledPotential, Path, SolvedCoupling
from friedmann.cosmology.parts.dark.part import (
    DarkPart,
    dark_matter_at_recombination,
    exchange_outline,
    with_baryons,
)
from friedmann.cosmology.parts.dark.species import DARK_ENERGY, Medium, Species
from friedmann.cosmology.parts.dark_energy import REDSHIFTS, DarkEnergy
from friedmann.cosmology.parts.part import Clustering, Defaults, Fit

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background

_LIGHT = 60.0  # am/H0, a fifth of k = 0.1 h/Mpc


# fmt: off
def equations(
    dphi: Any, dphi_prime: Any, delta_c: Any, theta_c: Any, h_prime: Any, k: Any, aH: Any,
    rho_c: Any, phi_prime: Any, V_phiphi: Any, beta: Any, beta_phi: Any, unit: Any,
) -> dict[str, Any]:
    """`unit` is 8πG a² times today's critical density."""
    return {
        "dphi": dphi_prime,
        "dphi_prime": -2 * aH * dphi_prime - (k**2 + unit * V_phiphi) * dphi - h_prime * phi_prime / 2
            + unit * rho_c * (beta * delta_c + beta_phi * dphi),
        "delta_c": -theta_c - h_prime / 2 - beta * dphi_prime - beta_phi * phi_prime * dphi,
        "theta_c": -(aH - beta * phi_prime) * theta_c - beta * k**2 * dphi,
    }
# fmt: on


def stress_energy(
    dphi: Any, dphi_prime: Any, k: Any, phi_prime: Any, V_phi: Any, unit: Any
) -> dict[str, Any]:
    kinetic, potential = phi_prime * dphi_prime / unit, V_phi * dphi
    momentum = k**2 * phi_prime * dphi / unit
    return {"delta_rho": kinetic + potential, "momentum": momentum, "delta_p": kinetic - potential}


@dataclass(frozen=True)
class CoupledField(DarkPart, DarkEnergy):
    """Its function gives the field together with the dark matter beyond today's density times (1+z)³."""

    function: CoupledPotential

    couples = True
    suffix = "m(φ)"
    citations = ("Amendola2000",)

    def wants(self, fit: Fit) -> Defaults:
        return with_baryons(super().wants(fit), fit)

    def path(self, universes: "Background", z: Array) -> Path:
        solution, rows = universes.solution
        return cast(SolvedCoupling, solution).path(rows, z)

    def outline(self, universes: "Background") -> dict[str, Array]:
        return super().outline(universes) | exchange_outline(universes)

    def exchanged(self, universes: "Background", z: Array) -> Array:
        return self.path(universes, z).exchanged

    def clustering(self, universes: "Background", z: Array) -> Clustering:
        """The field's force has the range 1/m, which galaxies' scales must not exceed."""
        path = self.path(universes, z)
        (_, curvature), (beta, beta_phi) = path.potential_slopes, path.couplings
        light = 3 * abs(curvature - beta_phi * universes.dark_matter(z)) < (_LIGHT * (1 + z)) ** 2
        friction = -beta * path.momentum / universes.e(z)
        return Clustering(friction=friction, force=np.where(light | (abs(beta) < 0.01), 2 * beta**2, np.nan))

    def limits(self, universes: "Background") -> dict[str, Array]:
        return {}  # the field starts frozen

    def species(self, medium: Medium) -> Species:
        path, scale = self.path(medium.universe, REDSHIFTS), medium.given["a"] * medium.hubble
        given = {"phi_prime": scale * path.momentum[0], "unit": 3 * scale**2}
        slopes = (each[0] for each in (*path.potential_slopes, *path.couplings))
        given |= zip(("V_phi", "V_phiphi", "beta", "beta_phi"), slopes, strict=True)
        kinetic, potential = path.momentum[0] ** 2 / 6, path.potential[0]
        rho, p = kinetic + potential, kinetic - potential
        return Species(
            DARK_ENERGY, ("dphi", "dphi_prime"), equations, stress_energy, rho=rho, p=p, given=given
        )

    def emulator_inputs(self, universes: "Background") -> dict[str, Array]:
        return dark_matter_at_recombination(universes)
