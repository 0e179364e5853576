"""Dark matter that scatters on protons, with the cross-section σ (v/c)ⁿ (Dvorkin et al. 2014)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from friedmann.arrays import Array
from friedmann.cosmology.parts.matter import POSITIVE
from friedmann.cosmology.parts.part import EVERYTHING, Call, Parameter, Part, Prediction, value
from friedmann.errors import InputError
from friedmann.parameters.priors import Prior, Uniform

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

_PRIOR = Uniform(0, 1e-24)
_PROTON = 0.938  # GeV
_SPEED = 1e-4  # over c, at recombination


@dataclass(frozen=True)
class BaryonScattering(Part):
    """All the dark matter has the mass `m_dm`, and exchanges momentum and heat with hydrogen."""

    role = "dark matter"
    changes = frozenset({"spectra"})
    leaves = EVERYTHING - {"spectra", "growth", "compressed"}
    parameters = {
        "sigma_dmb": Parameter(
            r"\sigma_\mathrm{dmb}",
            "cm²",
            _PRIOR,
            standard=0.0,
            symbol="σ_dmb",
            allowed=POSITIVE,
            aliases=("cross_idm_b",),
        ),
        "n_dmb": Parameter(r"n_\mathrm{dmb}", standard=0.0),
        "m_dm": Parameter(r"m_\mathrm{dm}", "GeV", standard=1.0, allowed=(1e-3, 1e6)),  # lighter is not cold
    }
    citations = ("Dvorkin2014",)

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        if prediction not in ("growth", "compressed"):
            return ""
        return (
            f"Scattering on baryons damps the perturbations of {model.name} on small scales, which fσ8 and "
            "the CMB's compressed data assume to be standard. Leave those out, and fit the spectra "
            "(--data planck): σ8 and S8 are then derived."
        )

    def require_valid(self, settings: Mapping[str, Prior | float], model: "Model") -> None:
        if isinstance(power := settings.get("n_dmb", 0), Prior) or power not in range(-4, 5):
            raise InputError("n_dmb, the power of the speed, must be fixed to a whole number from -4 to 4.")
        if power and settings.get("sigma_dmb") == _PRIOR:
            raise InputError(
                "The default prior on sigma_dmb is for n_dmb = 0. Give your own, such as "
                f"--prior sigma_dmb=0:1e{-24 + 4 * power:.0f}."
            )

    def outline(self, universes: "Background") -> dict[str, Array]:
        """Roughly the drag at recombination, over that which the CMB can just see."""
        given = universes.given
        drag = given["sigma_dmb"] * _SPEED ** given["n_dmb"] / (given["m_dm"] + _PROTON)
        return {"drag": 1e25 * drag[:, None]}

    def prepare(self, universe: "Background", call: Call) -> None:
        if sigma := value(universe, "sigma_dmb"):
            call.settings |= {"f_idm": 1, "cross_idm_b": sigma, "m_idm": 1e9 * value(universe, "m_dm")}
            call.settings["n_index_idm_b"] = int(value(universe, "n_dmb"))
            # The dark matter's spectrum oscillates where it is damped.
            call.settings["k_per_decade_for_pk"] = max(float(call.settings.get("k_per_decade_for_pk", 0)), 16)
