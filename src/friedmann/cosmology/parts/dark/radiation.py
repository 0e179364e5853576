"""Dark radiation that is a perfect fluid, and its drag on dark matter (Buen-Abad et al. 2015)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.fluids import OMEGA_NU_H2, Addition
from friedmann.cosmology.parts.dark.part import DarkPart
from friedmann.cosmology.parts.dark.species import Medium, Species
from friedmann.cosmology.parts.matter import POSITIVE
from friedmann.cosmology.parts.part import EVERYTHING, Parameter, value
from friedmann.errors import InputError
from friedmann.parameters.priors import Prior, Uniform

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

_LEAST = 1e-9  # of N_fluid, so that the drag on it is finite


def equations(
    delta_dr: Any,
    theta_dr: Any,
    theta_c: Any,
    h_prime: Any,
    k: Any,
    a: Any,
    aH: Any,
    rho: Any,
    rho_c: Any,
    Gamma: Any,
) -> dict[str, Any]:
    drag = Gamma / a * (theta_dr - theta_c)
    return {
        "delta_dr": -4 / 3 * (theta_dr + h_prime / 2),
        "theta_dr": k**2 * delta_dr / 4 - 3 * rho_c / (4 * rho) * drag,
        "theta_c": -aH * theta_c + drag,
    }


def stress_energy(delta_dr: Any, theta_dr: Any, rho: Any) -> dict[str, Any]:
    return {"delta_rho": rho * delta_dr, "momentum": 4 / 3 * rho * theta_dr, "delta_p": rho * delta_dr / 3}


def start(delta_gamma: Any, theta_gamma: Any) -> dict[str, Any]:
    return {"delta_dr": delta_gamma, "theta_dr": theta_gamma}


def _today(universes: "Background") -> Array:
    given = universes.given
    return np.asarray(np.maximum(given["N_fluid"], _LEAST) * OMEGA_NU_H2 / (given["H0"] / 100) ** 2)


def _species(medium: Medium) -> Species:
    universe = medium.universe
    rho = _today(universe)[0] / medium.given["a"] ** 4
    given = {"Gamma": value(universe, "Gamma_drag") if universe.model.part(RadiationDrag) else 0.0}
    return Species("N_fluid", ("delta_dr", "theta_dr"), equations, stress_energy, start, rho, rho / 3, given)


@dataclass(frozen=True)
class FluidRadiation(DarkPart):
    """As dense as N_fluid massless neutrinos, and present at nucleosynthesis."""

    changes = frozenset({"horizon", "spectra"})
    matter_power = "nonlinear"
    leaves = EVERYTHING - changes
    parameters = {
        "N_fluid": Parameter(
            r"N_\mathrm{fluid}", prior=Uniform(0, 3), standard=0.0, symbol="N_fluid", allowed=POSITIVE
        )
    }

    def addition(self, plain: "Background") -> Addition | None:
        return Addition(radiation=_today(plain)) if plain.has_radiation and "N_fluid" in plain.given else None

    def species(self, medium: Medium) -> Species:
        return _species(medium)

    def emulator_inputs(self, universes: "Background") -> dict[str, Array]:
        return {"N_eff": universes.early_N_eff}


@dataclass(frozen=True)
class RadiationDrag(DarkPart):
    """On all the dark matter, at the rate Gamma_drag/a² in cosmic time."""

    couples = True
    changes = frozenset({"spectra"})
    leaves = EVERYTHING - {"spectra", "growth", "compressed"}
    parameters = {
        "Gamma_drag": Parameter(
            r"\Gamma_\mathrm{drag}",
            "1/Mpc",
            Uniform(0, 2e-7),
            standard=0.0,
            symbol="Γ_drag",
            allowed=POSITIVE,
        )
    }
    citations = ("BuenAbad2015",)

    def require_valid(self, settings: Mapping[str, Prior | float], model: "Model") -> None:
        if "Gamma_drag" in settings and not (model.part(FluidRadiation) and settings.get("N_fluid")):
            raise InputError("Gamma_drag is the drag of fluid dark radiation, so free or set N_fluid too.")

    def species(self, medium: Medium) -> Species:
        return _species(medium)
