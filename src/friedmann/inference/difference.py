"""How far zero lies in the tail of the difference between two independent posteriors.

Each posterior becomes a mixture of as many Gaussians as the Bayesian information criterion asks for. Their
difference is then a mixture too, whose tail can be integrated far beyond the last sample.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.digits import sigmas_of_chi2, sigmas_of_log_p
from friedmann.inference.weights import effective_size, log_mean, resample

_MOST_COMPONENTS, _MOST_POINTS, _EM_STEPS = 8, 4000, 40
_TAIL_DRAWS = 30_000
# The least variance, in a direction of the summed correlation matrix, that is no identity among parameters.
_DEGENERATE = 1e-5


class _Gaussians(NamedTuple):
    shares: Array
    means: Array
    covariances: Array

    def log_terms(self, points: Array) -> Array:
        """ln of each component's share times its density, up to a constant; shape (K, N)."""
        roots = np.linalg.cholesky(self.covariances)
        whitened = np.linalg.inv(roots) @ (points.T - self.means[:, :, None])
        log_peaks = np.log(self.shares) - np.linalg.slogdet(roots)[1]
        return np.asarray(log_peaks[:, None] - np.einsum("kin,kin->kn", whitened, whitened) / 2)

    def log_density(self, points: Array) -> Array:
        terms = self.log_terms(points)
        return np.asarray(terms.max(axis=0) + np.log(np.exp(terms - terms.max(axis=0)).sum(axis=0)))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        rows, noise = resample(self.shares, count, rng), rng.standard_normal((count, self.means.shape[1], 1))
        return np.asarray(self.means[rows] + (np.linalg.cholesky(self.covariances)[rows] @ noise)[..., 0])


def _moments(points: Array, weights: Array) -> _Gaussians:
    """A component for each row of weights."""
    sums = weights.sum(axis=1)
    means = weights @ points / sums[:, None]
    offsets = points.T - means[:, :, None]
    covariances = offsets * weights[:, None] @ offsets.transpose(0, 2, 1) / sums[:, None, None]
    return _Gaussians(sums / sums.sum(), means, covariances)


def _refined(points: Array, mixture: _Gaussians) -> _Gaussians:
    """Split the widest component along its longest axis, and refit all by expectation-maximisation."""
    variances, axes = np.linalg.eigh(mixture.covariances)
    widest = int(np.argmax(mixture.shares * variances[:, -1]))
    shares, means, covariances = (np.concatenate([part, part[[widest]]]) for part in mixture)
    shares[[widest, -1]] /= 2
    means[[widest, -1]] += np.outer([0.7, -0.7], np.sqrt(variances[widest, -1]) * axes[widest, :, -1])
    mixture, floor = _Gaussians(shares, means, covariances), 1e-5 * np.eye(points.shape[1])
    for _ in range(_EM_STEPS):
        terms = mixture.log_terms(points)
        membership = np.exp(terms - terms.max(axis=0)) + 1e-12
        mixture = _moments(points, membership / membership.sum(axis=0))
        mixture = mixture._replace(covariances=mixture.covariances + floor)
    return mixture


def _fitted(points: Array, weights: Array, size: float | None, rng: np.random.Generator) -> _Gaussians:
    whole, dimension = _moments(points, weights[None]), points.shape[1]
    # Repeated draws would pass for structure, so there are half as many as are effective.
    count = int(min(_MOST_POINTS, effective_size(weights) / 2, (size or np.inf) / 2)) + 1
    root = np.linalg.cholesky(whole.covariances[0] + 1e-12 * np.eye(dimension))
    draws = np.linalg.solve(root, (points[resample(weights, count, rng)] - whole.means[0]).T).T
    cost = (dimension + 1) * (dimension + 2) / 4 * np.log(count)
    mixture = _Gaussians(np.ones(1), np.zeros((1, dimension)), np.eye(dimension)[None])
    while len(mixture.shares) < _MOST_COMPONENTS:
        richer = _refined(draws, mixture)
        if richer.log_density(draws).sum() - mixture.log_density(draws).sum() < cost:
            break
        mixture = richer
    return _Gaussians(
        mixture.shares, whole.means + mixture.means @ root.T, root @ mixture.covariances @ root.T
    )


def _log_tail(difference: _Gaussians, rng: np.random.Generator) -> float:
    """ln of the mass at a lower density than zero's, by importance sampling from a widened copy."""
    dimension = difference.means.shape[1]
    level = difference.log_density(np.zeros((1, dimension)))[0]
    depth = 2 * (difference.log_density(difference.means).max() - level)
    wider = difference._replace(covariances=difference.covariances * (1 + max(depth, 0) / dimension))
    points = wider.sample(_TAIL_DRAWS, rng)
    density = difference.log_density(points)
    return min(0.0, log_mean(np.where(density < level, density - wider.log_density(points), -np.inf)))


def difference_from_zero(
    points: Sequence[Array], weights: Sequence[Array], sizes: Sequence[float | None]
) -> tuple[float, float] | None:
    """The significance in σ, and that for Gaussians, of two sets of weighted points of shape (N, d).

    `sizes` are their effective samples, if fewer than the weights suggest. None if the columns are dependent.
    """
    first, second = (_moments(each, weight[None]) for each, weight in zip(points, weights, strict=True))
    covariance = first.covariances[0] + second.covariances[0]
    scale, dimension = np.sqrt(np.diag(covariance)), len(covariance)
    if not scale.all() or np.linalg.eigvalsh(covariance / np.outer(scale, scale))[0] < _DEGENERATE:
        return None
    offset = (first.means[0] - second.means[0]) / scale
    gaussian = sigmas_of_chi2(
        offset @ np.linalg.solve(covariance / np.outer(scale, scale), offset), dimension
    )
    rng = np.random.default_rng(0)
    with np.errstate(under="ignore"):
        a, b = (_fitted(x / scale, w, size, rng) for x, w, size in zip(points, weights, sizes, strict=True))
        if len(a.shares) == len(b.shares) == 1:
            return gaussian, gaussian
        difference = _Gaussians(
            np.outer(a.shares, b.shares).ravel(),
            (a.means[:, None] - b.means).reshape(-1, dimension),
            (a.covariances[:, None] + b.covariances).reshape(-1, dimension, dimension),
        )
        return sigmas_of_log_p(_log_tail(difference, rng)), gaussian
