"""BICEP/Keck's B modes, as a likelihood of r at 0.05/Mpc with the foregrounds marginalised."""

from collections.abc import Mapping

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.inflation.part import Inflation
from friedmann.cosmology.parts.tensors import Tensors
from friedmann.datasets.gaussian import GaussianData, Provenance
from friedmann.datasets.noise import Noise
from friedmann.theory import Predictions, Requirements

# ln(r + SHIFT) is Gaussian. The skewness is that of the chain of Balkenhol et al. (arXiv:2512.10613), and the
# peak and width give the published r = 0.014 +0.010 −0.011 and r < 0.036 (arXiv:2110.00483).
_SHIFT, _PEAK, _WIDTH = 0.1059, 0.0136, 0.0115
_MOST_TILT, _MOST_EXCESS = 0.1, 0.1


class TensorRatio(GaussianData):
    @property
    def requirements(self) -> Requirements:
        return Requirements(further=frozenset({"tensors"}))

    def predict(self, predictions: Predictions) -> Array:
        if inflation := predictions.model.part(Inflation):
            r = np.exp(inflation.state(predictions)["ln r"])
        else:
            r = predictions.values["r"] if predictions.model.part(Tensors) else np.zeros(len(predictions))
        return np.asarray(_PEAK + (_PEAK + _SHIFT) * np.log((r + _SHIFT) / (_PEAK + _SHIFT)))[:, None]

    def violations(self, predictions: Predictions) -> Mapping[str, Array]:
        if not (inflation := predictions.model.part(Inflation)):
            return {}
        state = inflation.state(predictions)
        message = (
            f"It assumes a power law of tensors with a small tilt, but here |n_t| > {_MOST_TILT}, or the "
            f"power at k = 0.007/Mpc departs from that law by over {_MOST_EXCESS:.0%}. Leave it out."
        )
        return {message: (abs(state["n_t"]) > _MOST_TILT) | (abs(state["tensor_excess"]) > _MOST_EXCESS)}


def bk18(source: Provenance) -> TensorRatio:
    return TensorRatio(source, np.zeros(1), np.array([_PEAK]), Noise(np.array([_WIDTH])), np.array(["r"]))
