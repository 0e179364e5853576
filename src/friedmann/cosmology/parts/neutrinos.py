"""Neutrinos: N_eff of them in all, of which N_massive share the mass m_nu equally."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.fluids import MASSIVE_N_EFF, MASSIVE_TEMPERATURE, massive_share
from friedmann.cosmology.parts.matter import POSITIVE
from friedmann.cosmology.parts.part import Call, Defaults, Fit, Parameter, StandardPart, value
from friedmann.cosmology.sound_horizon import last_scattering
from friedmann.errors import InputError
from friedmann.parameters.priors import Gaussian, Prior, Uniform

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

MINIMAL_MASS = 0.06  # eV
_MASS_MARGIN = 0.005  # eV, which costs about 0.05 in χ²
_NEGLIGIBLE_MASS, _NEGLIGIBLE_N_EFF = 1e-4, 1e-6
_FEWEST_SIGMAS = 2.5
_HEAVY, _FLUID_TRIGGER = 0.7, 31  # eV, and CLASS's own kτ


@dataclass(frozen=True)
class Neutrinos(StandardPart):
    role = "neutrinos"
    changes = frozenset({"horizon", "spectra"})
    parameters = {
        "N_eff": Parameter(
            r"N_\mathrm{eff}",
            prior=Uniform(0.05, 10),
            standard=3.044,
            symbol="N_eff",
            allowed=POSITIVE,
            aliases=("nnu", "Neff"),
        ),
        "m_nu": Parameter(
            r"\sum m_\nu",
            "eV",
            Uniform(0, 5),
            standard=MINIMAL_MASS,
            symbol="Σm_ν",
            allowed=POSITIVE,
            aliases=("mnu", "m_ncdm"),
        ),
        "N_massive": Parameter(r"N_\mathrm{massive}", standard=1.0, listed=False),
    }

    def wants(self, fit: Fit) -> Defaults:
        # Published limits on the sum are for three equal masses.
        return super().wants(fit) | ({"N_massive": 3.0} if isinstance(fit.named.get("m_nu"), Prior) else {})

    def require_valid(self, settings: Mapping[str, Prior | float], model: "Model") -> None:
        if isinstance(mass := settings.get("m_nu"), Gaussian) and mass.mean < _FEWEST_SIGMAS * mass.sd:
            raise InputError(
                f"m_nu cannot be negative, but its prior {mass} reaches below zero. Give it a range, as in "
                "--prior m_nu=0:1, and any measurement of it as a likelihood; or use m_nu_eff."
            )
        if settings.get("N_massive", 1) not in (1, 3):
            raise InputError("N_massive, the number of neutrinos that share m_nu, must be fixed to 1 or 3.")

    def limits(self, universes: "Background") -> dict[str, Array]:
        return {"N_eff must be positive": universes.values["N_eff"] <= 0}

    def prepare(self, universe: "Background", call: Call) -> None:
        mass, count = value(universe, "m_nu"), value(universe, "N_massive", 1.0)
        if count == 3:
            # CLASS approximates massless species otherwise, and χ² would jump by 0.4 at the prior's end.
            mass = mass or _NEGLIGIBLE_MASS
        share = float(massive_share(universe.values)[0])
        massless = value(universe, "N_eff") - MASSIVE_N_EFF * share * count * (mass > 0)
        call.settings["N_ur"] = max(massless, _NEGLIGIBLE_N_EFF)
        if mass:
            temperature = MASSIVE_TEMPERATURE * share**0.25
            call.settings |= {"N_ncdm": 1, "deg_ncdm": count, "m_ncdm": mass / count, "T_ncdm": temperature}
        if mass > _HEAVY:
            # CLASS's fluid would lower σ8 by 0.5% at 1.5 eV. It is put off by degrees, to keep χ² continuous.
            call.settings["ncdm_fluid_trigger_tau_over_tau_k"] = _FLUID_TRIGGER * np.exp(
                8 * min(mass - _HEAVY, 1)
            )

    def shipped(self, fixed: Mapping[str, float]) -> bool:
        """The shipped calls have three equal masses, or one of 0.06 eV. None tells what another does."""
        return fixed.get("N_massive") == 3 or abs(fixed.get("m_nu", np.inf) - MINIMAL_MASS) <= _MASS_MARGIN


@dataclass(frozen=True)
class EffectiveMass(Neutrinos):
    """The sum may be negative, with X(m) = X(0) − [X(|m|) − X(0)] there (Elbers et al. 2025).

    X is the neutrinos' density in the background, and each of the solver's outputs at the same θ*.
    """

    parameters = {
        "m_nu_eff": Parameter(
            r"\sum m_{\nu,\mathrm{eff}}", "eV", Uniform(-1, 1), standard=MINIMAL_MASS, symbol="Σm_ν,eff"
        ),
        "N_eff": Neutrinos.parameters["N_eff"],
        "N_massive": replace(Neutrinos.parameters["N_massive"], standard=3.0, listed=True),
    }
    citations = ("Elbers2025",)

    def require_valid(self, settings: Mapping[str, Prior | float], model: "Model") -> None:
        if "m_nu" in model.defaults:
            raise InputError("m_nu and m_nu_eff are two ways to describe the same masses. Set one of them.")
        super().require_valid(settings, model)

    def outline(self, universes: "Background") -> dict[str, Array]:
        return Neutrinos().outline(universes)

    def extrapolated_from(self, universe: "Background") -> "tuple[Background, Background] | None":
        """At one θ*. At one H0 the peaks would shift, and their extrapolation would sharpen them."""
        if (mass := universe.given["m_nu_eff"])[0] >= 0:
            return None
        return _at_the_same_angle(universe, 0 * mass), _at_the_same_angle(universe, -mass)

    def shipped(self, fixed: Mapping[str, float]) -> bool:
        return False


def _at_the_same_angle(universe: "Background", mass: Array) -> "Background":
    """The universe with this mass, and the H0 that keeps θ*, by Newton's method."""
    pair = {name: column.repeat(2) for name, column in {**universe.given, "m_nu_eff": mass}.items()}
    H0, theta = universe.given["H0"], last_scattering(universe).theta
    for _ in range(3):
        here, beside = last_scattering(replace(universe, given=pair | {"H0": H0 * [1, 1.001]})).theta
        H0 = H0 * (1 + 0.001 * (theta - here) / (beside - here))
    return replace(universe, given={**universe.given, "m_nu_eff": mass, "H0": H0})
