"""What a fit takes from CLASS, besides band powers. A new kind is a class in a file of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from friedmann.arrays import Array

if TYPE_CHECKING:
    from friedmann.theory.predictions import Predictions
    from friedmann.theory.solver.request import Spectrum
    from friedmann.theory.solver.settings import Settings


class Output(Protocol):
    """A block of numbers that an emulator learns. List it in `Requirements.outputs`.

    `predictions.output(name)` then gives it. All of a fit's outputs come from the same calls.
    """

    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int:
        """How many numbers are learnt for each universe."""

    def ask(self, settings: "Settings") -> "Settings":
        """The solver's settings, with whatever makes it write this output."""

    def encode(self, results: Sequence["Spectrum"], predictions: "Predictions") -> Array:
        """Shape (N, size): the solver's results less a cheap estimate, in units of the data's errors.

        The smoother this is in the parameters, the fewer calls it takes. It is zero until calls correct it.
        """

    def decode(self, learnt: Array, predictions: "Predictions") -> Array:
        """The inverse of `encode`, with a row for each universe. If it has shape (N,), it is tested alone."""


@dataclass(frozen=True)
class DerivedValue:
    """A number that the solver writes under `name`, learnt as ln[(value + offset) / estimate] / error.

    Attributes:
        error: The relative error that matters about as much as 1σ of the data.
        estimate: What value + offset is nearly proportional to, shape (N,).
    """

    name: str
    error: float
    estimate: Callable[["Predictions"], Array]
    offset: float = 0.0
    size = 1

    def ask(self, settings: "Settings") -> "Settings":
        return settings

    def encode(self, results: Sequence["Spectrum"], predictions: "Predictions") -> Array:
        values = np.array([result.derived[self.name] for result in results])
        return self.log_ratio(values, self.estimate(predictions))

    def log_ratio(self, values: Array, estimates: Array) -> Array:
        return np.asarray(np.log((values + self.offset) / estimates)[:, None] / self.error)

    def decode(self, learnt: Array, predictions: "Predictions") -> Array:
        return np.asarray(np.exp(learnt[:, 0] * self.error) * self.estimate(predictions) - self.offset)
