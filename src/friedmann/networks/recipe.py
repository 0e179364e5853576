"""What to train: the layers, the loss and Adam's schedule."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError, unknown_name

Loss: TypeAlias = Literal["mse", "heteroscedastic"]

# Keras's defaults for Adam (Kingma & Ba 2015).
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-7


@dataclass(frozen=True)
class Recipe:
    """A multilayer perceptron with ReLU `hidden` layers and a linear output, trained with Adam.

    "mse" is the mean of (y − ŷ)² over rows and targets. "heteroscedastic" is the mean of
    [exp(−s) (y − ŷ)² + s] / 2 (Kendall & Gal 2017), and doubles the outputs: first the means ŷ, then
    the log variances s. `cosine_decay` takes the learning rate to zero along half a cosine.
    """

    hidden: tuple[int, ...]
    epochs: int
    batch_size: int = 128
    learning_rate: float = 1e-3
    loss: Loss = "mse"
    cosine_decay: bool = False

    def __post_init__(self) -> None:
        if self.loss not in get_args(Loss):
            raise unknown_name("loss", self.loss, get_args(Loss))
        counts = (*self.hidden, self.epochs, self.batch_size)
        if not all(isinstance(count, int | np.integer) and count > 0 for count in counts):
            raise InputError(f"Layer widths, epochs and batch size must be positive integers: {self}.")
        if not 0 < self.learning_rate < np.inf:
            raise InputError(f"The learning rate must be positive, not {self.learning_rate}.")

    def widths(self, inputs: int, targets: int) -> tuple[int, ...]:
        """The number of units in every layer, from the inputs to the outputs."""
        outputs = 2 * targets if self.loss == "heteroscedastic" else targets
        return (inputs, *map(int, self.hidden), outputs)

    def steps_per_epoch(self, rows: int) -> int:
        """The last batch of an epoch may be short."""
        return -(-rows // self.batch_size)

    def learning_rates(self, epochs: range, rows: int) -> Array:
        """The rate at every step of `epochs`."""
        per_epoch = self.steps_per_epoch(rows)
        done = np.arange(epochs.start * per_epoch, epochs.stop * per_epoch) / (self.epochs * per_epoch)
        shape = (1 + np.cos(np.pi * done)) / 2 if self.cosine_decay else np.ones_like(done)
        return self.learning_rate * shape
