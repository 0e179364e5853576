"""A function learnt once from a fixed set of expensive values, for any linear combination of its outputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.gaussian_process.kriging import Kriging, kernel

# Beyond this many spreads from the centre the curvature fades, and a plane is left.
_FADING = 7.0
# Slopes that the points do not determine stay small.
_RIDGE = 1e-6
_MARGIN = 0.005  # of the range of an input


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

    def covers(self, points: Array) -> Array:
        """Whether each point is in the range of every input, with a predictive variance below the 90th
        percentile of the training set's."""
        low, high = self.points.min(axis=0), self.points.max(axis=0)
        inside = (abs(points - (low + high) / 2) <= (0.5 + _MARGIN) * (high - low)).all(axis=1)
        return np.asarray(inside & (self._variance_at(points) <= np.quantile(self._variances, 0.9)))

    def draw_errors(self, points: Array, left_out_errors: Array, rng: np.random.Generator) -> Array:
        """Gaussian errors (N, m) like those left out, scaled to each point's predictive variance."""
        weights = rng.standard_normal((len(points), len(self.points))) / np.sqrt(self._variances)
        widths = np.sqrt(self._variance_at(points) / len(self.points))
        return np.asarray(weights * widths[:, None] @ left_out_errors)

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
