"""Trained networks of one shape, evaluated with NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from friedmann.arrays import Array, blocks

# Rows evaluated at once, so that the hidden layers stay in the processor's cache.
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Ensemble:
    """ReLU networks, with the member as the first axis of every array.

    `weights[l]` is (members, fan-in, fan-out) and `biases[l]` is (members, fan-out). The losses are
    (members, epochs): the mean over an epoch's batches, and the validation loss at its end, which is
    NaN where there were no validation rows.
    """

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]
    training_loss: Array
    validation_loss: Array

    def __len__(self) -> int:
        return len(self.weights[0])

    def member(self, index: int) -> Self:
        """One member, as an ensemble of its own."""
        return self.from_arrays({name: array[[index]] for name, array in self.to_arrays().items()})

    def predict(self, inputs: Array) -> Array:
        """Every member's outputs at `inputs` (rows, features), as (members, rows, outputs).

        The arithmetic is float32 for float32 inputs and float64 for float64 ones.
        """
        precision = np.result_type(inputs, np.float32)
        outputs = np.empty((len(self), len(inputs), self.biases[-1].shape[1]), precision)
        for member in range(len(self)):
            for rows in blocks(len(inputs), _ROWS_AT_ONCE):
                outputs[member, rows] = self._activations(member, inputs[rows])[-1]
        return outputs

    def input_gradient(self, member: int, point: Array) -> Array:
        """The exact derivatives of a member's outputs at one point, as (features, outputs)."""
        jacobian: Array = self.weights[-1][member].astype(np.float64)
        hidden = self._activations(member, point)[:-1]
        for weights, units in zip(self.weights[-2::-1], hidden[::-1], strict=True):
            jacobian = (weights[member] * (units > 0)) @ jacobian
        return jacobian

    def _activations(self, member: int, units: Array) -> list[Array]:
        layers = []
        for depth, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True), 1):
            units = units @ weights[member]
            units += biases[member]
            if depth < len(self.weights):
                np.maximum(units, 0, out=units)
            layers.append(units)
        return layers

    def to_arrays(self) -> dict[str, Array]:
        """Plain named arrays, for `storage.save_arrays`."""
        return {
            **{f"weights.{depth}": array for depth, array in enumerate(self.weights)},
            **{f"biases.{depth}": array for depth, array in enumerate(self.biases)},
            "training_loss": self.training_loss,
            "validation_loss": self.validation_loss,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """The inverse of `to_arrays`. Other names in `arrays` are ignored."""
        depths = range(sum(name.startswith("weights.") for name in arrays))
        return cls(
            tuple(arrays[f"weights.{depth}"] for depth in depths),
            tuple(arrays[f"biases.{depth}"] for depth in depths),
            arrays["training_loss"],
            arrays["validation_loss"],
        )
