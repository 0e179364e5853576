"""A factor on the power of the CMB's lensing potential (Calabrese et al. 2008)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.part import Call, Parameter, StandardPart, value
from friedmann.parameters.priors import Uniform

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background


@dataclass(frozen=True)
class LensingAmplitude(StandardPart):
    changes = frozenset({"spectra"})
    matter_power = "unchanged"
    parameters = {
        "A_lens": Parameter(
            r"A_\mathrm{L}",
            prior=Uniform(0, 10),
            standard=1.0,
            symbol="A_lens",
            listed=False,
            aliases=("Alens", "A_L"),
        )
    }

    def limits(self, universes: "Background") -> dict[str, Array]:
        return {"A_lens cannot be negative": universes.values.get("A_lens", np.ones(len(universes))) < 0}

    def prepare(self, universe: "Background", call: Call) -> None:
        call.settings["A_L"] = value(universe, "A_lens", 1.0)
