"""H0 from the distance ladder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.dataset import Dataset
from friedmann.datasets.gaussian import MeasuredParameter, Provenance
from friedmann.datasets.noise import Noise
from friedmann.datasets.supernovae import Supernovae
from friedmann.theory import Predictions, Requirements

# The ends and the middle of the ladder's last rung (Riess et al. 2022, arXiv:2112.04510).
_RUNG = np.linspace(0.023, 0.15, 3)
_TO_TODAY = np.linalg.inv(np.vander(_RUNG))[-1]


class DistanceLadder(MeasuredParameter):
    """H0 in km/s/Mpc, extrapolated smoothly from supernovae at 0.023 < z < 0.15."""

    @property
    def requirements(self) -> Requirements:
        return Requirements(float(_RUNG[-1]), H0=True, carriers=("supernovae",))

    def violations(self, predictions: Predictions) -> Mapping[str, Array]:
        """A parabola through the model's H(z) on the last rung must reach its H0 within the error."""
        message = (
            "It extrapolates H0 smoothly from 0.023 < z < 0.15, but this model's H(z) changes abruptly "
            "below z = 0.15. Use pantheon+sh0es, which fits the supernovae themselves."
        )
        unlike = (
            "It takes the supernovae beside its Cepheids to be like those at 0.023 < z < 0.15, but in this "
            "model they dim abruptly in between. Use pantheon+sh0es, which fits the supernovae themselves."
        )
        error = self.sigma[0] / self.measured[0]
        ratio = predictions.luminosity_ratio(np.append(0.0, _RUNG), "supernovae")
        return {
            message: np.abs(predictions.e(_RUNG) @ _TO_TODAY - 1) > error,
            unlike: np.abs(ratio[:, 1:] @ _TO_TODAY / ratio[:, 0] - 1) > error / 5,
        }

    def alongside(self, others: Sequence[Dataset]) -> "DistanceLadder":
        remarks = tuple(
            f"{self.source.name} is taken as independent of {other.facts.name}, although both rest on nearby "
            "supernovae. pantheon+sh0es has their covariance."
            for other in others
            if isinstance(other, Supernovae) and (other.z < _RUNG[-1]).any()
        )
        return replace(self, source=replace(self.source, remarks=remarks))


def distance_ladder(source: Provenance, value: float, sigma: float) -> DistanceLadder:
    return DistanceLadder(source, np.zeros(1), np.array([value]), Noise(np.array([sigma])), np.array(["H0"]))
