"""A Hubble diagram whose intrinsic scatter is fitted, as for quasars and gamma-ray bursts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from friedmann.arrays import Array, blocks
from friedmann.datasets.dataset import Metadata, Panel
from friedmann.datasets.supernovae import Supernovae
from friedmann.parameters.priors import Uniform
from friedmann.storage import fingerprint
from friedmann.theory import Predictions

# In magnitudes: type Ia supernovae have 0.1, and quasars 1.5.
SCATTER_PRIOR = Uniform(0, 5)
_MOST_NUMBERS = 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class ScatteredCandles:
    """Magnitudes with covariance C + s² I, where s is the parameter `parameter`.

    χ² is −2 ln L up to a constant, and so includes ln det[(C + s² I)/C]. An offset that `candles` integrates
    out is integrated out here too, at each s.
    """

    candles: Supernovae
    parameter: str

    def __repr__(self) -> str:
        return repr(self.facts)

    @cached_property
    def facts(self) -> Metadata:
        facts = self.candles.facts
        return replace(
            facts,
            fingerprint=fingerprint(facts.fingerprint, self.parameter),
            degrees_of_freedom=None,
            parameters={**facts.parameters, self.parameter: SCATTER_PRIOR},
        )

    @cached_property
    def _modes(self) -> tuple[Array, Array | None]:
        """C's eigenvalues and eigenvectors, in whose basis C + s² I is diagonal for every s."""
        whitening = self.candles.noise.whitening
        if whitening is None:
            return self.sigma**2, None
        precisions, vectors = np.linalg.eigh(whitening.T @ whitening)
        return 1 / precisions, vectors

    def chi2(self, predictions: Predictions) -> Array:
        rows, most = np.arange(len(predictions)), 1 + _MOST_NUMBERS // len(self.z)
        if len(rows) <= most:
            return self._chi2(predictions)
        return np.concatenate([self._chi2(predictions[rows[some]]) for some in blocks(len(rows), most)])

    def _chi2(self, predictions: Predictions) -> Array:
        variances, vectors = self._modes
        residuals, level = self.measured - self.candles.predict(predictions), np.ones(len(self.z))
        if vectors is not None:
            residuals, level = residuals @ vectors, level @ vectors
        weights = 1 / (variances + predictions.values[self.parameter][:, None] ** 2)
        chi2 = -np.log(weights * variances).sum(axis=1)
        if "M_B" not in self.facts.parameters:
            total = weights @ level**2
            residuals -= np.outer((weights * residuals) @ level / total, level)
            chi2 += np.log(total / (level**2 / variances).sum())
        return np.asarray(chi2 + (weights * residuals**2).sum(axis=1))

    def panels(self, predictions: Predictions) -> list[Panel]:
        sigma = np.hypot(self.sigma, predictions.values[self.parameter][0])
        return replace(self.candles, form={**self.candles.form, "sigma": sigma}).panels(predictions)

    def with_absolute_magnitude(self) -> "ScatteredCandles":
        return replace(self, candles=self.candles.with_absolute_magnitude())

    @property
    def z(self) -> Array:
        return self.candles.z

    @property
    def measured(self) -> Array:
        return self.candles.measured

    @property
    def sigma(self) -> Array:
        return self.candles.sigma

    @property
    def quantities(self) -> Array:
        return self.candles.quantities

    def load_names(self) -> Sequence[str]:
        return self.candles.load_names()
