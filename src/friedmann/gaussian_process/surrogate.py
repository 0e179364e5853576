"""A surrogate that is accurate near a cloud of points and tame far from it."""

from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.gaussian_process.kriging import Kriging, principal_axes

_MOST_POINTS = 500
_MOST_AMPLITUDES = 4
_MARGIN = 0.25
_MOST_OUTSIDE = 0.01
_COLLINEAR = 1e-3  # the plane has no slope where the features vary by under this share


def fewest_points(features: int) -> int:
    """How many points a first surrogate of this many features is given."""
    return 3 * features + 2


@dataclass(frozen=True, eq=False)
class LocalEmulator:
    """Kriging inside `box`, which is a little wider than the training points, and a plane beyond it.

    Samplers search the whole prior, where kriging would swing wildly. Both give the outputs' components
    along `axes`, which are far fewer than the outputs.

    Attributes:
        amplitude: A feature that the outputs are proportional to, such as the size of a new effect, if
            there is one. What is learnt is then their ratio to it, which takes far fewer points.
    """

    kriging: Kriging
    slopes: Array
    box: Array
    axes: Array
    amplitude: int | None

    @classmethod
    def fit(cls, features: Array, outputs: Array, cloud: Array) -> "LocalEmulator":
        """Learn `outputs` (n, m) from `features` (n, d), caring most for points among those of `cloud`."""
        dimension = features.shape[1]
        centre, spread = cloud.mean(axis=0), cloud.std(axis=0) + np.finfo(float).tiny
        standard = (features - centre) / spread
        shape = np.atleast_2d(np.cov((cloud - centre) / spread, rowvar=False)) + 1e-4 * np.eye(dimension)
        remoteness = (standard * np.linalg.solve(shape, standard.T).T).sum(axis=1) / dimension
        count = np.clip(np.sum(remoteness < 25), fewest_points(dimension), _MOST_POINTS)
        rows = np.argsort(remoteness, kind="stable")[:count]
        # If the cloud has moved away from every point, the nearest ones still count in full.
        radius = max(3.0, remoteness[rows][: 2 * dimension + 2].max())
        importance = 1 / (1 + (remoteness[rows] / radius) ** 2)
        features, design = features[rows], np.column_stack([standard[rows], np.ones(len(rows))])
        axes = principal_axes(np.vstack([outputs[rows], -outputs[rows]]))
        components = outputs[rows] @ axes.T

        def with_amplitude(amplitude: int | None) -> tuple[float, "LocalEmulator"]:
            sizes = _sizes(features, amplitude)
            ratios, weights = components / sizes[:, None], importance * sizes**2
            root = np.sqrt(weights)[:, None]
            slopes = np.linalg.lstsq(root * design, root * ratios, _COLLINEAR)[0][:-1] / spread[:, None]
            kriging = Kriging.fit(features, ratios, weights, np.max(sizes**2) / sizes**2)
            return weights @ kriging.left_out_errors() ** 2, cls(
                kriging, slopes, box_around(features), axes, amplitude
            )

        near_zero = (abs(cloud).min(axis=0) < 0.1 * abs(cloud).max(axis=0)) & features.all(axis=0)
        fits = map(with_amplitude, [None, *np.flatnonzero(near_zero)[:_MOST_AMPLITUDES].tolist()])
        return min(fits, key=lambda fit: fit[0])[1]

    def __call__(self, features: Array) -> Array:
        return np.asarray(self.components(features) @ self.axes)

    def components(self, features: Array) -> Array:
        inside = np.clip(features, *self.box)
        ratios = self.kriging(inside) + (features - inside) @ self.slopes
        return np.asarray(ratios * _sizes(features, self.amplitude)[:, None])

    def expected_error(self, features: Array) -> float:
        """An estimate of the error's rms norm over these points."""
        errors = self.kriging.expected_error(features) * _sizes(features, self.amplitude)
        return float(np.sqrt(np.mean(errors**2)))

    def least_known(self, candidates: Array, count: int) -> list[int]:
        """The indices of `count` candidates, far from each other, at which the error may be largest."""
        return self.kriging.least_known(candidates, count, _sizes(candidates, self.amplitude) ** 2)


def _sizes(features: Array, amplitude: int | None) -> Array:
    return np.ones(len(features)) if amplitude is None else features[:, amplitude]


def box_around(points: Array) -> Array:
    """Lower and upper ends, a little beyond the points."""
    low, high = points.min(axis=0), points.max(axis=0)
    return np.array([low - _MARGIN * (high - low), high + _MARGIN * (high - low)])


def holds(box: Array, points: Array) -> bool:
    """Whether next to all of the points lie in the box."""
    return bool(np.mean(~((points >= box[0]) & (points <= box[1])).all(axis=1)) <= _MOST_OUTSIDE)
