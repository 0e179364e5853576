"""A conditional autoregressive flow on the unit cube, evaluated with NumPy.

Coordinate i maps to a uniform number by z_i = F_i(u_i | u_<i, context), the distribution function of a
Gaussian mixture cut to [0, 1], whose weights, means and widths a small network gives. This is the
mixture transformer of Huang et al. (2018) and Ho et al. (2019). The cut keeps every draw inside the cube,
and lets the density stay finite at a face, as it does where a prior limits the posterior.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from friedmann.arrays import Array, blocks

_ROWS_AT_ONCE = 2048
_LOG_ROOT_TWO_PI = 0.9189385332046727


def mixture(xp: Any, layers: Sequence[Any], inputs: Any) -> tuple[Any, Any, Any]:
    """Log-weights, means and log-widths (components, rows) from inputs (features, rows).

    `xp` is NumPy or jax.numpy. The last column of each layer is its bias.
    """
    units = inputs
    for layer in layers[:-1]:
        units = layer[:, :-1] @ units + layer[:, -1:]
        units = units * (1 + xp.tanh(units))  # SiLU, up to scale
    outputs = layers[-1][:, :-1] @ units + layers[-1][:, -1:]
    # A shift and a scale that the components share make the whole mixture easy to move.
    shift, log_scale = outputs[0], xp.clip(outputs[1], -12, 4)
    logits, offsets, log_widths = xp.split(outputs[2:], 3)
    weights = xp.exp(xp.clip(logits, -30, 30))
    log_weights = xp.clip(logits, -30, 30) - xp.log(weights.sum(axis=0))
    return log_weights, shift + xp.exp(log_scale) * offsets, log_scale + xp.clip(log_widths, -6, 4)


@dataclass(frozen=True, eq=False)
class Flow:
    """The networks work on y, with (context, u) = centre + y rootᵀ: what linear regression leaves over.

    Attributes:
        root: The Cholesky factor of the covariance of (context, u) in training.
        layers: For each depth, one matrix per coordinate.
        validation_loss: −ln q of held-out points in y, as (coordinates, looks during training).
    """

    centre: Array
    root: Array
    layers: tuple[Array, ...]
    validation_loss: Array

    @property
    def dimension(self) -> int:
        return len(self.layers[0])

    def sample(self, uniform: Array, context: Array, widen: float = 1.0) -> tuple[Array, Array]:
        """The points for rows of uniform numbers, and ln q there. `widen` scales every component's width."""
        return self._walk(uniform, context, widen, draw=True)

    def log_density(self, points: Array, context: Array, widen: float = 1.0) -> Array:
        """ln q(points | context). `context` has one row, or one for each point."""
        inside = ((points >= 0) & (points <= 1)).all(axis=1)
        return np.where(inside, self._walk(points.clip(0, 1), context, widen, draw=False)[1], -np.inf)

    def to_arrays(self) -> dict[str, Array]:
        """Plain named arrays, for `storage.save_arrays`."""
        layers = {f"layers.{depth}": layer for depth, layer in enumerate(self.layers)}
        return {"centre": self.centre, "root": self.root, "validation_loss": self.validation_loss, **layers}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Flow":
        depths = range(sum(name.startswith("layers.") for name in arrays))
        layers = tuple(arrays[f"layers.{depth}"] for depth in depths)
        return cls(arrays["centre"], arrays["root"], layers, arrays["validation_loss"])

    def _walk(self, given: Array, context: Array, widen: float, draw: bool) -> tuple[Array, Array]:
        known = context.shape[1]
        with np.errstate(all="ignore"):
            white = (context - self.centre[:known]) @ np.linalg.inv(self.root[:known, :known]).T
            # Data this far out are out of distribution anyway, and must not overflow the networks.
            white = np.broadcast_to(np.nan_to_num(white).clip(-100, 100), (len(given), known))
            points, log_density = given.astype(float), np.zeros(len(given))
            for rows in blocks(len(given), _ROWS_AT_ONCE):
                y = np.vstack([white[rows].T, np.zeros_like(points[rows].T)])
                for i in range(self.dimension):
                    row = known + i
                    origin, scale = self.centre[row] + self.root[row] @ y, self.root[row, row]
                    parts = mixture(np, [layer[i] for layer in self.layers], y.astype(np.float32))
                    log_weights, means, log_widths = (part.astype(float) for part in parts)
                    widths = widen * scale * np.exp(log_widths)
                    cut = _CutMixture(np.exp(log_weights), origin + scale * means, widths)
                    if draw:
                        points[rows, i] = cut.draw(points[rows, i])
                    log_density[rows] += cut.log_density(points[rows, i])
                    y[row] = (points[rows, i] - origin) / scale
        return points, log_density


class _CutMixture:
    """Gaussian mixtures on [0, 1], one per column."""

    def __init__(self, weights: Array, means: Array, widths: Array) -> None:
        self.weights, self.means, self.widths = weights, means, widths
        self._measure()
        # Out of distribution, a mixture may lie wholly outside. A flat one then takes its place.
        if (lost := ~(self.masses.sum(axis=0) > 1e-9)).any():
            weights[:, lost], means[:, lost], widths[:, lost] = 1, 0.5, 10
            self._measure()

    def _measure(self) -> None:
        self.below: Array = _normal_tail(self.means / self.widths)
        inside = 1 - self.below - _normal_tail((1 - self.means) / self.widths)
        self.masses: Array = self.weights * np.maximum(inside, 1e-300)

    def log_density(self, x: Array) -> Array:
        densities = self.weights / self.widths * np.exp(-0.5 * ((x - self.means) / self.widths) ** 2)
        return np.asarray(np.log(densities.sum(axis=0) / self.masses.sum(axis=0)) - _LOG_ROOT_TWO_PI)

    def draw(self, uniform: Array) -> Array:
        """One uniform number picks a component and a place in it, so no root has to be found."""
        from scipy.special import ndtri

        ends = self.masses.cumsum(axis=0)
        mass = uniform * ends[-1]
        pick = (ends[:-1] < mass).sum(axis=0), np.arange(len(uniform))
        level = self.below[pick] + (mass - ends[pick] + self.masses[pick]) / self.weights[pick]
        drawn = self.means[pick] + self.widths[pick] * ndtri(level.clip(1e-16, 1 - 1e-16))
        return np.asarray(drawn.clip(0, 1))


def _normal_tail(x: Array) -> Array:
    """P(X > x), skipping the many components that lie far from a face."""
    from scipy.special import ndtr

    tail, near = np.zeros_like(x), x < 7
    tail[near] = ndtr(-x[near])
    return tail
