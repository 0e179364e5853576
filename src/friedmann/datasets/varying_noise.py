"""Independent Gaussian errors whose size depends on the parameters, as a fitted scatter does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.dataset import Metadata, Panel
from friedmann.datasets.gaussian import Provenance
from friedmann.theory import Predictions


@dataclass(frozen=True, eq=False, repr=False)
class VaryingNoise(ABC):
    """−2 ln L = Σ (measured − mean)²/variance + ln(2π variance). `sigma` are the errors as published."""

    source: Provenance
    z: Array
    measured: Array
    sigma: Array

    @property
    @abstractmethod
    def facts(self) -> Metadata: ...

    @abstractmethod
    def moments(self, predictions: Predictions) -> Iterator[tuple[Array, Array]]:
        """New arrays of the means and variances, shape (R, points), for each block of universes in turn."""

    @abstractmethod
    def panels(self, predictions: Predictions) -> list[Panel]: ...

    @property
    def shapes(self) -> Array:
        """Rows, shape (K, points), whose sums follow any change in the means or the variances."""
        return np.eye(len(self.z))

    def __repr__(self) -> str:
        return repr(self.facts)

    def chi2(self, predictions: Predictions) -> Array:
        parts = []
        for residuals, variances in self.moments(predictions):
            residuals -= self.measured
            squares = np.vecdot(residuals, residuals / variances)
            parts.append(squares + np.log(variances, out=variances).sum(axis=1))
        constant = len(self.z) * np.log(2 * np.pi) + 2 * self.facts.log_normalisation
        return np.asarray(np.concatenate(parts) + constant)

    def summarise(self, measurements: Array) -> Array:
        return measurements

    def simulate(self, predictions: Predictions, rng: np.random.Generator) -> Array:
        mocks = (m + np.sqrt(v) * rng.standard_normal(m.shape) for m, v in self.moments(predictions))
        return np.concatenate([self.summarise(block) for block in mocks])
