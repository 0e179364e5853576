"""Dark matter with a constant equation of state, and no sound speed in its rest frame (Hu 1998)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.fluids import Addition
from friedmann.cosmology.parts.dark.part import DarkPart, dark_matter_at_recombination, with_baryons
from friedmann.cosmology.parts.dark.species import Medium, Species
from friedmann.cosmology.parts.part import EVERYTHING, Clustering, Defaults, Fit, Parameter, value
from friedmann.parameters.priors import Uniform

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background


def equations(delta_c: Any, theta_c: Any, h_prime: Any, k: Any, aH: Any, w: Any) -> dict[str, Any]:
    comoving = delta_c + 3 * aH * (1 + w) * theta_c / k**2
    return {"delta_c": -(1 + w) * (theta_c + h_prime / 2) + 3 * aH * w * comoving}


def stress_energy(theta_c: Any, k: Any, aH: Any, rho_c: Any, w: Any) -> dict[str, Any]:
    """Beyond that of dust."""
    return {"momentum": w * rho_c * theta_c, "delta_p": -3 * aH * w * (1 + w) * rho_c * theta_c / k**2}


@dataclass(frozen=True)
class DarkMatterPressure(DarkPart):
    """ρ_c ∝ a^(−3(1+w)), with `omega_cdm` today."""

    role = "dark matter"
    couples = True
    changes = EVERYTHING - {"compressed"}
    parameters = {
        "w_dm": Parameter(
            r"w_\mathrm{dm}", prior=Uniform(-0.01, 0.01), standard=0.0, symbol="w_dm", allowed=(-0.2, 0.2)
        )
    }
    citations = ("Hu1998",)

    def wants(self, fit: Fit) -> Defaults:
        return with_baryons(super().wants(fit), fit)

    def addition(self, plain: "Background") -> Addition:
        today, power = plain.dark_matter(np.zeros(1)), 3 * plain.given["w_dm"][:, None]
        return Addition(cold=lambda rows, z: today[rows] * (1 + z) ** 3 * np.expm1(power[rows] * np.log1p(z)))

    def clustering(self, universes: "Background", z: Array) -> Clustering:
        w = universes.given["w_dm"][:, None]
        return Clustering(compression=1 + w, dilution=-3 * w)

    def species(self, medium: Medium) -> Species:
        w = value(medium.universe, "w_dm")
        return Species("w_dm", (), equations, stress_energy, p=w * medium.given["rho_c"], given={"w": w})

    def emulator_inputs(self, universes: "Background") -> dict[str, Array]:
        return dark_matter_at_recombination(universes)
