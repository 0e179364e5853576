"""A costly function of a few parameters, interpolated over a box, with an estimate of the error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from friedmann.arrays import Array

_MOST_NODES = 3200
_ORDER = np.arange(4)


@dataclass(frozen=True, eq=False)
class Interpolant:
    """Cubics through a grid that is denser at its ends, and logarithmic in a parameter that is positive.

    Attributes:
        box: Shape (2, D). An axis whose ends are equal has one node.
        values, errors: Shape (nodes of each axis..., outputs). Errors follow from fourth differences.
    """

    box: Array
    values: Array
    errors: Array

    @classmethod
    def of(cls, function: Callable[[Array], Array], box: Array, allowed: Array) -> Self | None:
        """Refine axes until each output is within `allowed`, or nodes run out. None if too many axes vary."""
        free = np.flatnonzero(box[0] < box[1]).tolist()
        sizes = np.ones(box.shape[1], dtype=int)
        sizes[free] = next((n for n in (17, 9, 5) if n ** len(free) <= _MOST_NODES / 4), 5)
        found = None
        while sizes.prod() <= _MOST_NODES and (found is None or found.values.shape[:-1] != tuple(sizes)):
            axes = [_nodes(low, high, size) for low, high, size in zip(box[0], box[1], sizes, strict=True)]
            values = function(np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(axes)))
            values = values.reshape(*sizes, -1)
            errors = {axis: _errors(values, axis) for axis in free}
            found = cls(box, values, sum(errors.values(), np.zeros_like(values)))
            shares = {axis: (len(free) * each > allowed).any(axis=-1).mean() for axis, each in errors.items()}
            for axis in sorted(shares, key=shares.__getitem__, reverse=True):
                if shares[axis] > 0.01 and 2 * sizes.prod() <= _MOST_NODES:
                    sizes[axis] = 2 * sizes[axis] - 1
        return found

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """Values and errors (N, outputs) at points (N, D). Outside the box the errors are infinite."""
        inside = ((points >= self.box[0]) & (points <= self.box[1])).all(axis=1)
        rows, weights = np.zeros((len(points), 1), dtype=int), np.ones((len(points), 1))
        nearest = rows[:, 0]
        for x, (low, high), size in zip(points.T, self.box.T, self.values.shape, strict=False):
            if size == 1:
                continue
            x = np.where(inside, x, low)
            share = np.log(x / low) / np.log(high / low) if low > 0 else (x - low) / (high - low)
            place = np.arccos(np.clip(1 - 2 * share, -1, 1)) / np.pi * (size - 1)
            first = np.clip(place.astype(int) - 1, 0, size - 4)
            a, b, c, d = place - first - _ORDER[:, None]
            own = np.column_stack([-b * c * d, 3 * a * c * d, -3 * a * b * d, a * b * c]) / 6
            shape = len(points), 4 * rows.shape[1]
            rows = ((size * rows + first[:, None])[..., None] + _ORDER).reshape(shape)
            weights = (weights[..., None] * own[:, None]).reshape(shape)
            nearest = size * nearest + place.round().astype(int)
        values, errors = (each.reshape(-1, each.shape[-1]) for each in (self.values, self.errors))
        found = (weights[:, None] @ values.take(rows, axis=0))[:, 0]
        return found, np.where(inside[:, None], errors[nearest], np.inf)


def _nodes(low: float, high: float, size: int) -> Array:
    share = (1 - np.cos(np.linspace(0, np.pi, size))) / 2
    return np.asarray(low * (high / low) ** share if low > 0 else low + (high - low) * share)


def _errors(values: Array, axis: int) -> Array:
    """A cubic errs by up to Δ⁴/24. Each node takes the largest of its own and its neighbours'."""
    fourth = abs(np.diff(values, 4, axis=axis)) / 24
    places = np.arange(values.shape[axis]) - 2
    return np.asarray(np.max([fourth.take(places + n, axis=axis, mode="clip") for n in (-1, 0, 1)], axis=0))
