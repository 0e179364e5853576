"""Newton's method on many starting points at once, with derivatives by finite differences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.coordinates import Scaled
from friedmann.inference.samplers.transforms import PROBIT, Warp, log_probit_prior

_PROBE = 0.3  # of the local width
_STEP_LENGTHS = np.array([0.05, 0.3, 1, 3, 10])
_SETTLED = 0.02
_NARROWEST = 1e-14
_DEEPEST = 30


@dataclass(frozen=True)
class LocalGaussians:
    """Points (S, d), their log-posteriors, and matrix roots of the covariances that the curvature implies."""

    points: Array
    log_prob: Array
    roots: Array

    def __getitem__(self, rows: Array) -> "LocalGaussians":
        return LocalGaussians(self.points[rows], self.log_prob[rows], self.roots[rows])

    @classmethod
    def join(cls, parts: Sequence["LocalGaussians"]) -> "LocalGaussians":
        return cls(*map(np.concatenate, zip(*((p.points, p.log_prob, p.roots) for p in parts), strict=True)))

    @property
    def log_volumes(self) -> Array:
        """ln of each Gaussian's mass over its peak density."""
        return np.asarray(np.linalg.slogdet(self.roots)[1] + self.points.shape[1] / 2 * np.log(2 * np.pi))


class NewtonSearches:
    """Searches for the posterior's maxima, in coordinates where every prior is about normal, with no edge.

    `sample`, of the posterior as it is known, sets the first step.

    Attributes:
        points, log_prob: Where each search stands, in those coordinates.
        idle: For how many steps in a row a search has gained next to nothing.
        lowest_in_sample: The least log-posterior in the sample.
    """

    def __init__(self, scaled: Scaled, starts: Array, sample: Array) -> None:
        self._scaled, self._warp = scaled, Warp(PROBIT * scaled.bounded)
        self.points, sample = (self._warp.forward(points)[0] for points in (starts, sample[:100]))
        self.log_prob, usual = np.split(
            self._log_prob_at(np.vstack([self.points, sample])[None])[0], [len(starts)]
        )
        self._top, self.lowest_in_sample = usual.max(), usual.min()
        widths = np.clip(sample.std(axis=0), 1e-12, 0.1)
        self.roots = np.tile(np.diag(widths), (len(starts), 1, 1))
        self.idle = np.zeros(len(starts), dtype=int)
        axes = np.eye(len(widths))
        self._pairs = np.triu_indices(len(widths), 1)
        self._stencil = _PROBE * np.vstack([axes, -axes, axes[self._pairs[0]] + axes[self._pairs[1]]])

    def _log_prob_at(self, trials: Array) -> Array:
        normal = trials.reshape(-1, trials.shape[2])
        log_prob = self._scaled.log_posterior(self._warp.back(normal))
        return np.asarray((log_prob + self._log_slopes(normal).sum(axis=1)).reshape(trials.shape[:2]))

    def _log_slopes(self, normal: Array) -> Array:
        return np.asarray(log_probit_prior(normal) * self._scaled.bounded)

    def standing(self, rows: Array) -> tuple[Array, Array]:
        """Where these searches stand in scaled coordinates, and the log-posterior there."""
        points = self.points[rows]
        return self._warp.back(points), self.log_prob[rows] - self._log_slopes(points).sum(axis=1)

    def gaussians(self, rows: Array, roots: Array) -> LocalGaussians:
        """About where these searches stand, in scaled coordinates."""
        roots = np.exp(self._log_slopes(self.points[rows]))[:, :, None] * roots
        covariances = roots @ roots.transpose(0, 2, 1)
        covariances += (_NARROWEST * covariances + _NARROWEST**2) * np.eye(self._scaled.dimension)
        return LocalGaussians(*self.standing(rows), np.linalg.cholesky(covariances))

    def step(self, rows: Array) -> LocalGaussians:
        """Advance these searches. Returns the points that they leave, where those are high enough to matter.

        Only there is the curvature known. One from lower down would be far too wide for a thin mode.
        """
        rows = rows[np.isfinite(self.log_prob[rows])]
        points, log_prob, roots = self.points[rows], self.log_prob[rows], self.roots[rows]
        # Far below the top the density is tempered, so that differences stand clear of rounding. The prior
        # must be too: it would pull every search to its centre, past any mode on the way.
        temperature = np.maximum(1, (self.log_prob.max(initial=self._top) - log_prob) / 50)[:, None]
        probes = points[:, None] + self._stencil @ roots.transpose(0, 2, 1)
        probed = self._log_prob_at(probes)
        slope, curvature = self._derivatives((log_prob[:, None] - probed) / temperature)
        strengths, axes = np.linalg.eigh(curvature)
        # With curvatures taken as positive, a saddle repels (Dauphin et al. 2014).
        strengths, roots = np.abs(strengths), roots @ axes
        # Neither a step nor a width is longer than the prior's.
        lengths = np.linalg.norm(roots, axis=1) + 1e-100
        along = -np.einsum("sij,si->sj", axes, slope)
        along /= np.maximum(strengths, np.abs(along) * lengths) + 1e-300
        line = points[:, None] + _STEP_LENGTHS[:, None] * np.einsum("sij,sj->si", roots, along)[:, None]
        trials = np.concatenate([points[:, None], line, probes], axis=1)
        reached = np.hstack([log_prob[:, None], self._log_prob_at(line), probed])
        gains = (reached - log_prob[:, None]) / temperature
        best = np.arange(len(rows)), gains.argmax(axis=1)
        widths = np.minimum(np.maximum(strengths, 1 / 16) ** -0.5, 1 / lengths)[:, None]
        high = log_prob > self.lowest_in_sample - _DEEPEST
        left = self.gaussians(rows[high], (roots * widths)[high])
        self.points[rows], self.log_prob[rows] = trials[best], reached[best]
        self.roots[rows] = roots * np.maximum(widths, 1 / 30)
        self.idle[rows] = np.where(gains[best] < _SETTLED, self.idle[rows] + 1, 0)
        return left

    def _derivatives(self, drops: Array) -> tuple[Array, Array]:
        """The gradient and Hessian of the drop in log-posterior, from its values on the stencil."""
        dimension, (first, second) = self.points.shape[1], self._pairs
        forward, backward, across = np.split(np.minimum(drops, 1e100), [dimension, 2 * dimension], axis=1)
        # Where the density ends, it is taken to go on as it came, with enough curvature to shorten the probe.
        ended_forward, ended_backward, bend = forward == 1e100, backward == 1e100, 4 * _PROBE**2
        both = ended_forward & ended_backward
        forward, backward = (
            np.where(both, 10 * bend, np.where(ended_forward, bend - backward, forward)),
            np.where(both, 10 * bend, np.where(ended_backward, bend - forward, backward)),
        )
        known = ~(ended_forward[:, first] | ended_forward[:, second] | (across == 1e100))
        curvature = (forward + backward)[:, :, None] * np.eye(dimension)
        mixed = (across - forward[:, first] - forward[:, second]) * known
        curvature[:, first, second] = curvature[:, second, first] = mixed
        return (forward - backward) / (2 * _PROBE), curvature / _PROBE**2
