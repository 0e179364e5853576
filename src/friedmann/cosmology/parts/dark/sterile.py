"""A sterile neutrino with the neutrinos' temperature and ΔN times their number (Dodelson and Widrow 1994)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.fluids import MASSIVE_TEMPERATURE, Addition, relic_density
from friedmann.cosmology.parts.matter import POSITIVE
from friedmann.cosmology.parts.part import EVERYTHING, Call, Fit, Parameter, Part, Prediction, value
from friedmann.errors import InputError
from friedmann.parameters.priors import Prior, Uniform
from friedmann.parameters.space import Constraint
from friedmann.usercode.functions import UserFunction

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

_TEMPERATURE = (4 / 11) ** (1 / 3)
# CLASS approximates massless species otherwise, and χ² would jump at the prior's end.
_LIGHTEST, _HEAVIEST = 1e-4, 1e3  # eV


def _mass(given: Mapping[str, Array]) -> Array:
    return np.asarray(given["m_sterile"] / np.maximum(given["N_sterile"], 1e-12))


@dataclass(frozen=True)
class SterileNeutrino(Part):
    """`N_sterile` is ΔN_eff. `m_sterile` is Planck's effective mass, m ΔN, so that ω = m_sterile/94.07 eV."""

    changes = frozenset({"horizon", "spectra"})
    leaves = EVERYTHING - {"growth", "compressed", *changes}
    parameters = {
        "N_sterile": Parameter(
            r"\Delta N_\mathrm{s}", prior=Uniform(0, 2), standard=0.0, symbol="N_sterile", allowed=POSITIVE
        ),
        "m_sterile": Parameter(
            r"m_\mathrm{s}^\mathrm{eff}",
            "eV",
            Uniform(0, 3),
            standard=0.0,
            symbol="m_sterile",
            allowed=POSITIVE,
            aliases=("meffsterile",),
        ),
    }
    citations = ("Dodelson1994",)

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        if prediction not in ("growth", "compressed"):
            return ""
        return (
            f"The sterile neutrino of {model.name} streams out of small scales, which fσ8 and the CMB's "
            "compressed data do not allow for. Leave those out, and fit the spectra (--data planck): σ8 and "
            "S8 are then derived."
        )

    def cuts(self, fit: Fit) -> tuple[Constraint, ...]:
        """Planck's, beyond which it would be a second cold dark matter."""
        thermal = UserFunction(lambda m_sterile, N_sterile: m_sterile <= 10 * N_sterile**0.75)
        return (Constraint("a thermal mass below 10 eV", thermal),)

    def require_valid(self, settings: Mapping[str, Prior | float], model: "Model") -> None:
        if settings.get("m_sterile") and not settings.get("N_sterile"):
            raise InputError("m_sterile is the mass times N_sterile, so free or set N_sterile too.")

    def addition(self, plain: "Background") -> Addition | None:
        if not plain.has_radiation:
            return None
        count, mass = plain.given["N_sterile"] / (plain.given["H0"] / 100) ** 2, _mass(plain.given)
        return Addition(
            warm=lambda rows, z: count[rows, None] * relic_density(mass[rows, None], _TEMPERATURE, z)
        )

    def limits(self, universes: "Background") -> dict[str, Array]:
        heavy = _mass(universes.given) > _HEAVIEST
        return {"The sterile neutrino's mass, m_sterile/N_sterile, must be below 1 keV": heavy}

    def prepare(self, universe: "Background", call: Call) -> None:
        if not (count := value(universe, "N_sterile")):
            return
        mass = max(float(_mass(universe.given)[0]), _LIGHTEST)
        for name, own in {"deg_ncdm": count, "m_ncdm": mass, "T_ncdm": _TEMPERATURE}.items():
            call.settings[name] = f"{call.settings[name]},{own}" if name in call.settings else own
        call.settings["N_ncdm"] = int(call.settings.get("N_ncdm", 0)) + 1

    def emulator_inputs(self, universes: "Background") -> dict[str, Array]:
        values = universes.values
        mass = values["m_sterile"] * (_TEMPERATURE / MASSIVE_TEMPERATURE) ** 3
        return {"N_eff": values["N_eff"] + values["N_sterile"], "m_nu": values["m_nu"] + mass}
