"""Primordial gravitational waves: P_t(k) = r A_s (k/k_p)^n_t, with n_t = −r/8 as in slow roll."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.part import EVERYTHING, Call, Parameter, Part, value
from friedmann.cosmology.parts.primordial import PowerLaw
from friedmann.errors import InputError
from friedmann.parameters.priors import Uniform

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

LAST_MULTIPOLE = 1000
# With CLASS's own hierarchies of photons, the reionisation bump is 3% off.
_PRECISION = {
    "l_max_tensors": LAST_MULTIPOLE,
    "l_max_g_ten": 10,
    "l_max_pol_g_ten": 10,
    "l_max_ur_ten": 12,
    "transfer_neglect_delta_k_T_t2": 0.1,
    "transfer_neglect_delta_k_T_e": 0.1,
}


@dataclass(frozen=True)
class Tensors(Part):
    changes = frozenset({"spectra", "tensors"})
    leaves = EVERYTHING
    matter_power = "unchanged"
    parameters = {"r": Parameter("r", prior=Uniform(0, 1), standard=0.0, symbol="r", allowed=(0, np.inf))}

    def require_room(self, model: "Model") -> None:
        if not model.part(PowerLaw):
            raise InputError(f"In {model.name} the inflaton gives r, so it cannot be set too.")

    def limits(self, universes: "Background") -> dict[str, Array]:
        return {"r cannot be negative": universes.values["r"] < 0}

    def emulator_inputs(self, universes: "Background") -> dict[str, Array]:
        return {"r": universes.values["r"]}

    def prepare(self, universe: "Background", call: Call) -> None:
        r = value(universe, "r")
        add_tensors(call, r, -r / 8)


def add_tensors(call: Call, r: float, tilt: float, shape: Array | None = None) -> None:
    """`shape` has rows of ln k and the ratio to the power law. Only the CMB feels tensors."""
    if r and "tCl" in str(call.settings["output"]):
        call.settings |= {"modes": "s,t", "r": r, "n_t": tilt, "alpha_t": 0, **_PRECISION}
        call.tables |= {} if shape is None else {"primordial_tensors": shape}
