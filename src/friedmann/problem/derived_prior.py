"""A Gaussian prior on a quantity that is derived, not sampled."""

from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.model import Model
from friedmann.cosmology.parts.part import EVERYTHING
from friedmann.datasets.gaussian import GaussianData, Provenance
from friedmann.datasets.noise import Noise
from friedmann.parameters.priors import Gaussian
from friedmann.theory import Predictions, Requirements
from friedmann.theory.derived import DERIVED, ingredients, quantity, required_quantity
from friedmann.usercode.faults import record


@dataclass(frozen=True, eq=False, repr=False)
class DerivedPrior(GaussianData):
    """It multiplies the likelihood, as a measurement of that quantity would, and so has a χ² of its own."""

    needs: Requirements

    @property
    def requirements(self) -> Requirements:
        return self.needs

    @property
    def quantity(self) -> str:
        return str(self.quantities[0])

    @property
    def prior(self) -> Gaussian:
        return Gaussian(float(self.measured[0]), float(self.sigma[0]))

    def predict(self, predictions: Predictions) -> Array:
        column, model = required_quantity(predictions, self.quantity), predictions.model
        if self.quantity in model.derived and (lost := np.isnan(column) & predictions.physical).any():
            # A universe may have no z_t, or lie beyond the emulator: no fault of a function that takes them.
            for name in (DERIVED.keys() - model.derived.keys()).intersection(
                ingredients(self.quantity, model)
            ):
                if (part := quantity(predictions, name)) is not None:
                    lost &= np.isfinite(part)
            if lost.any():
                record(f"{self.quantity}, which has a prior, is NaN in some universes")
        return column[:, None]


def derived_prior(name: str, prior: Gaussian, model: Model) -> DerivedPrior:
    used = set(ingredients(name, model)) - {*model.derived, *model.arguments_for(EVERYTHING)}
    parts = [Requirements(H0="H0" in used), *(DERIVED[each].requirements for each in used & DERIVED.keys())]
    return DerivedPrior(
        Provenance(f"{name} prior"),
        np.zeros(1),
        np.array([prior.mean]),
        Noise(np.array([prior.sd])),
        np.array([name]),
        Requirements.union(parts),
    )
