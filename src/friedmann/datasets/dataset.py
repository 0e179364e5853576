"""What a Problem asks of any data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.model import Model
from friedmann.parameters.priors import Prior
from friedmann.theory import Predictions, Requirements


@dataclass(frozen=True)
class Metadata:
    """What is known of a dataset without a model.

    Attributes:
        points: The number of measurements.
        fingerprint: A hash of every number that the likelihood uses.
        log_normalisation: The constant in ln L = log_normalisation − χ²/2.
        degrees_of_freedom: The mean χ² at the truth, or None if χ² has no known distribution.
        requirements: The predictions that the data need.
        parameters: The dataset's own parameters, with their priors.
        objects: Names of the samples measured. Datasets that share one cannot be combined.
        citations: Keys of the package's bibliography.
        remarks: What a reader of any fit to these data should know.
        title: The name as a paper prints it, for legends and captions; `name` serves if it is empty.
        reading: For a user's table: which column became what, in which unit, and how many rows were used.
    """

    name: str
    points: int
    fingerprint: str
    log_normalisation: float
    degrees_of_freedom: int | None
    requirements: Requirements = field(default_factory=Requirements)
    parameters: Mapping[str, Prior] = field(default_factory=dict)
    objects: frozenset[str] = frozenset()
    citations: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    title: str = ""
    reading: str = ""

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {self.points:,} measurement{'s' * (self.points != 1)}>"


@dataclass(frozen=True)
class Panel:
    """Measurements beside one model, to be drawn with their residuals. Labels are Matplotlib text.

    `quantity` names a function of z that reports can draw as a smooth curve and divide by ΛCDM's: "H",
    "DM/rd", "DH/rd", "DV/rd", "DM/DH", "mu" (any magnitude; offsets drop out) or "fsigma8". Without it the
    model is drawn at the data's own x.
    """

    x_label: str
    y_label: str
    x: Array
    measured: Array
    sigma: Array
    predicted: Array
    log_x: bool = False
    quantity: str = ""


@runtime_checkable
class Dataset(Protocol):
    """Data that score themselves against a batch of N universes."""

    @property
    def facts(self) -> Metadata: ...

    def chi2(self, predictions: Predictions) -> Array:
        """Shape (N,); NaN where the model gives no prediction."""

    def panels(self, predictions: Predictions) -> list[Panel]:
        """The data beside the first universe of the batch."""


@runtime_checkable
class Adaptable(Protocol):
    """Data whose form depends on the rest of the fit, as lensing's does on there being primary spectra."""

    def alongside(self, others: Sequence[Dataset]) -> Dataset:
        """The form that is right beside these datasets, whichever form this one has."""


@runtime_checkable
class ModelDependent(Protocol):
    """Data of which a model may describe only a part, as with the non-linear scales of shear."""

    def for_model(self, model: Model) -> Dataset:
        """That part. If there is none, raise InputError."""


@runtime_checkable
class Calibratable(Protocol):
    """Supernovae whose absolute magnitude is integrated out unless the user has a prior on it."""

    def with_absolute_magnitude(self) -> Dataset:
        """The same data with M_B as a parameter. Distance moduli, which have no M_B, raise InputError."""


@runtime_checkable
class Conditional(Protocol):
    """Data that were derived under assumptions, as a compressed likelihood is."""

    def violations(self, predictions: Predictions) -> Mapping[str, Array]:
        """For each assumption, a message that says what to use instead, and which universes break it."""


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

    def simulate(self, predictions: Predictions, rng: np.random.Generator) -> Array:
        """Summaries of noisy mock measurements, shape (N, K)."""
