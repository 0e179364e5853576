"""A free length of the BAO's ruler, for measurements of H0 that do not rest on the sound horizon."""

from dataclasses import dataclass

import numpy as np

from friedmann.cosmology.parts.part import EVERYTHING, Parameter, Part
from friedmann.parameters.priors import Uniform


@dataclass(frozen=True)
class FreeRuler(Part):
    """BAO see ruler_scale × r_d. The sound horizon itself, and the CMB, are unchanged."""

    changes = frozenset({"ruler"})
    leaves = EVERYTHING
    parameters = {
        "ruler_scale": Parameter(
            r"q_\mathrm{BAO}", prior=Uniform(0.5, 1.5), standard=1.0, symbol="q_BAO", allowed=(0, np.inf)
        )
    }
