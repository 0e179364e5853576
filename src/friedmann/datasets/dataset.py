"""What a Problem asks of any data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import Background
from friedmann.parameters.priors import Prior

# "H0": the absolute scale. "hrd": the sound horizon, free or computed. "early": radiation, omega_b and
# omega_cdm. "spectra": the Boltzmann solver.
Need: TypeAlias = Literal["H0", "hrd", "early", "spectra"]


@dataclass(frozen=True)
class Facts:
    """What is known of a dataset without a model.

    Attributes:
        points: The number of measurements.
        fingerprint: A hash of every number that the likelihood uses.
        log_normalisation: The constant in ln L = log_normalisation − χ²/2.
        degrees_of_freedom: The mean χ² at the truth, or None if χ² has no known distribution.
        reach: The highest late-time redshift that is used.
        parameters: The dataset's own parameters, with their priors.
        objects: Names of the samples measured. Datasets that share one cannot be combined.
        citations: Keys of the package's bibliography.
        remarks: What a reader of any fit to these data should know.
    """

    name: str
    points: int
    fingerprint: str
    log_normalisation: float
    degrees_of_freedom: int | None
    needs: frozenset[Need] = frozenset()
    reach: float = 0.0
    parameters: Mapping[str, Prior] = field(default_factory=dict)
    objects: frozenset[str] = frozenset()
    citations: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Panel:
    """Measurements beside one model, to be drawn with their residuals. Labels are Matplotlib text."""

    x_label: str
    y_label: str
    x: Array
    measured: Array
    sigma: Array
    predicted: Array
    log_x: bool = False


@runtime_checkable
class Dataset(Protocol):
    """Data that score themselves against a batch of N universes."""

    @property
    def facts(self) -> Facts: ...

    def chi2(self, background: Background) -> Array:
        """Shape (N,); NaN where the model gives no prediction."""

    def panels(self, background: Background) -> list[Panel]:
        """The data beside the first universe of the batch."""


@runtime_checkable
class Simulated(Protocol):
    """Data that can also simulate themselves, as the neural methods need.

    Long data are simulated as a shorter summary that loses nothing; for the rest the summary is the data.
    """

    @property
    def measured(self) -> Array:
        """The measurements, shape (points,)."""

    def summarise(self, measurements: Array) -> Array:
        """From (N, points) to (N, K)."""

    def simulate(self, background: Background, rng: np.random.Generator) -> Array:
        """Summaries of noisy mock measurements, shape (N, K)."""
