"""A function learnt once from a fixed set of costly values, for any linear combination of its outputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.gaussian_process.kriging import Kriging, kernel

# Beyond this many spreads from the centre the curvature fades, and a plane is left.
_FADING = 7.0
# Slopes that the points do not determine stay small.
_RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Pretrained:
    """A plane plus a Gaussian process (universal kriging) on the training `points`, shape (n, d).

    It is smooth everywhere, so that its error far from the points can be learnt in turn. `lengths` are in
    units of the points' spread.
    """

    points: Array
    lengths: Array
    noise: Array

    @classmethod
    def fit(cls, points: Array, outputs: Array) -> "Pretrained":
        """Choose the lengths and the noise for outputs (n, m) like these."""
        plain = cls(points, np.ones(points.shape[1]), np.ones(1))
        plane = plain.basis(points)[:, len(points) :]
        curved = outputs - plane @ np.linalg.lstsq(plane, outputs)[0]
        kriging = Kriging.fit(plain._nodes(points), curved)
        # Again, with less weight on the outermost points, whose large errors say little of the interior.
        variances = cls(points, kriging.lengths, kriging.noise)._variances
        kriging = Kriging.fit(plain._nodes(points), curved, 1 / (variances + np.median(variances)))
        return cls(points, kriging.lengths, kriging.noise)

    def __call__(self, points: Array, coefficients: Array) -> Array:
        """The outputs (N, m) at `points`, for the `coefficients` of those at the training points."""
        curved = kernel(self._nodes(points), self._own_nodes) @ coefficients[: len(self.points)]
        return np.asarray(
            curved + self._standard(points) @ coefficients[len(self.points) : -1] + coefficients[-1]
        )

    def basis(self, points: Array) -> Array:
        """Shape (N, n + d + 1). The function is this times `coefficients(outputs)`."""
        bumps = kernel(self._nodes(points), self._own_nodes)
        return np.hstack([bumps, self._standard(points), np.ones((len(points), 1))])

    def coefficients(self, outputs: Array) -> Array:
        padded = np.pad(outputs, ((0, len(self._system) - len(outputs)), (0, 0)))
        return np.linalg.solve(self._system, padded)

    def left_out(self, outputs: Array) -> Array:
        """Each training point's outputs as the other points predict them (Dubrule 1983)."""
        return np.asarray(outputs - self.coefficients(outputs)[: len(outputs)] * self._variances[:, None])

    def nearest(self, points: Array) -> Array:
        """For each point a training point near it, and none twice while others are left."""
        similarity, rows = kernel(self._nodes(points), self._own_nodes), []
        for row in similarity:
            rows.append(np.argmax(row))
            similarity[:, rows[-1]] -= 1
        return np.array(rows)

    def covers(self, points: Array) -> Array:
        """Whether each point is as well surrounded by training points as nine in ten of those are."""
        return np.asarray(self._variance_at(points) <= np.quantile(self._variances, 0.9))

    def errors_near(self, points: Array, left_out_errors: Array) -> Array:
        """The errors at the `nearest` training points, enlarged where a point is less well surrounded."""
        rows = self.nearest(points)
        ratios = np.maximum(self._variance_at(points) / self._variances[rows], 1)
        return np.asarray(left_out_errors[rows] * np.sqrt(ratios)[:, None])

    def _variance_at(self, points: Array) -> Array:
        basis = self.basis(points)
        return np.asarray(1 + self.noise - np.vecdot(np.linalg.solve(self._system, basis.T).T, basis))

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        return self.points.mean(axis=0), self.points.std(axis=0)

    def _standard(self, points: Array) -> Array:
        return np.asarray((points - self._moments[0]) / self._moments[1])

    def _nodes(self, points: Array) -> Array:
        return np.asarray(np.tanh(self._standard(points) / _FADING) * (_FADING / self.lengths))

    @cached_property
    def _own_nodes(self) -> Array:
        return self._nodes(self.points)

    @cached_property
    def _variances(self) -> Array:
        """At each training point, were it left out."""
        return np.asarray(1 / np.diag(np.linalg.inv(self._system))[: len(self.points)])

    @cached_property
    def _system(self) -> Array:
        count, basis = len(self.points), self.basis(self.points)
        ridge = np.append(np.full(self.points.shape[1], -_RIDGE), 0)
        system = np.vstack([basis, np.hstack([basis[:, count:].T, np.diag(ridge)])])
        system[np.diag_indices(count)] += self.noise
        return system
