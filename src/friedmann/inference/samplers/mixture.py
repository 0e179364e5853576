"""Mixtures of Student's t distributions, fitted to weighted points."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from friedmann.arrays import Array, blocks
from friedmann.inference.weights import effective_size, moments

# Blocks of this many numbers stay in the processor's cache.
_NUMBERS_AT_ONCE = 100_000
MANY_DIMENSIONS = 6
_EM_STEPS = 8
_POINTS_PER_NUMBER = 4


@dataclass(frozen=True, eq=False)
class Mixture:
    """Components with shares (K,), centres (K, d) and matrix roots (K, d, d) of their scale."""

    shares: Array
    centres: Array
    roots: Array

    @property
    def _power(self) -> int:
        # Heavy tails keep weights bounded, but waste more draws the more dimensions there are.
        return int(3 + 3 * self.centres.shape[1] // 2)

    @property
    def _freedom(self) -> int:
        """ν, chosen so that the density's power (ν + d)/2 is whole, and needs no logarithm."""
        return int(2 * self._power - self.centres.shape[1])

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        """Draws in random order, with each component's share met as nearly as possible."""
        ends = np.floor(np.cumsum(self.shares) / self.shares.sum() * count + rng.random()).astype(int)
        scales = np.sqrt(self._freedom / rng.chisquare(self._freedom, (count, 1)))
        draws = rng.standard_normal((count, self.centres.shape[1])) * scales
        for part, centre, root in zip(np.split(draws, ends[:-1]), self.centres, self.roots, strict=True):
            part[:] = centre + part @ root.T
        return np.asarray(draws[rng.permutation(count)])

    def thickened(self) -> "Mixture":
        """With each component up to a quarter wider along its thin axes.

        Among many parameters a posterior escapes a component where that is thin, by bending away. Widening
        every axis would waste most draws.
        """
        axes, lengths, _ = np.linalg.svd(self.roots)
        lengths *= 1.25 ** np.maximum(1 - 2 * lengths / lengths[:, :1], 0)
        return Mixture(self.shares, self.centres, axes * lengths[:, None])

    @cached_property
    def _whitening(self) -> tuple[Array, Array]:
        """Rows (d K, d + 1) that whiten an offset from the middle, a 1 appended, and ln of the peaks."""
        inverses, offsets = np.linalg.inv(self.roots), (self.centres - self._middle)[:, :, None]
        rows = np.concatenate([inverses, -inverses @ offsets], axis=2).transpose(1, 0, 2) / math.sqrt(
            self._freedom
        )
        # Single precision is twice as fast. It serves where it places a point to 1e-4 of a component's width.
        largest = (
            np.abs(inverses) @ (np.abs(offsets) + 3 * np.linalg.norm(self.roots, axis=2, keepdims=True))
        ).max()
        single = len(rows) >= MANY_DIMENSIONS and largest < 1e3 and np.abs(rows).max() < 1e9
        log_peaks = np.log(self.shares) - np.linalg.slogdet(self.roots)[1]
        return rows.reshape(-1, rows.shape[2]).astype(np.float32 if single else float), log_peaks

    @cached_property
    def _middle(self) -> Array:
        return np.asarray(self.shares @ self.centres)

    def _terms(self, points: Array) -> Array:
        """Each component's density over the highest peak, shape (K, N)."""
        (rows, log_peaks), dimension = self._whitening, points.shape[1]
        offsets = np.ones((dimension + 1, len(points)), rows.dtype)
        offsets[:-1] = (points - self._middle).T
        whitened = (rows @ offsets).reshape(dimension, -1)
        base = np.einsum("in,in->n", whitened, whitened).reshape(len(log_peaks), -1).astype(float)
        base += 1
        with np.errstate(under="ignore"):
            np.divide(np.exp((log_peaks - log_peaks.max()) / self._power)[:, None], base, out=base)
            terms = base.copy()
            for bit in f"{self._power:b}"[1:]:
                terms *= terms
                if bit == "1":
                    terms *= base
        return np.asarray(terms)

    def _blocks(self, count: int) -> list[slice]:
        return list(blocks(count, max(128, _NUMBERS_AT_ONCE // self.centres.size)))

    def log_density(self, points: Array) -> Array:
        log_norm = math.lgamma(self._power) - math.lgamma(self._freedom / 2) + self._whitening[1].max()
        log_norm -= self.centres.shape[1] / 2 * math.log(self._freedom * math.pi)
        sums = np.empty(len(points))
        for rows in self._blocks(len(points)):
            sums[rows] = self._terms(points[rows]).sum(axis=0)
        return np.asarray(np.log(sums + 1e-300) + log_norm)

    def membership(self, points: Array) -> Array:
        """The probability (K, N) that each point came from each component."""
        terms = np.hstack([self._terms(points[rows]) for rows in self._blocks(len(points))]) + 1e-100
        return np.asarray(terms / terms.sum(axis=0))


def points_per_component(dimension: int) -> int:
    """The effective samples that determine a component's share, centre and shape well enough."""
    return _POINTS_PER_NUMBER * (dimension + 1) * (dimension + 2) // 2


def fit_mixture(
    points: Array, weights: Array, most: int, rng: np.random.Generator, size: float | None = None
) -> Mixture:
    """Up to `most` components, as many as `size` effective samples determine, by expectation-maximisation."""
    dimension = points.shape[1]
    weights, size = weights / weights.sum(), size or effective_size(weights)
    count = int(np.clip(size / points_per_component(dimension), 1, most))
    offsets = points - (centre := weights @ points)
    root = matrix_root(offsets.T * weights @ offsets)
    whitened = offsets @ np.linalg.inv(root).T
    powers = monomials(whitened.T)
    if dimension < MANY_DIMENSIONS:
        membership, steps = _clusters(whitened, weights, count, rng), _EM_STEPS
    else:
        membership, steps = _slices(offsets, powers, weights, count, size), _EM_STEPS // 2
    mixture = _components(membership, powers, weights)
    for _ in range(steps if len(membership) > 1 else 0):
        mixture = _components(mixture.membership(whitened), powers, weights)
    return Mixture(mixture.shares, centre + mixture.centres @ root.T, root @ mixture.roots)


def _clusters(points: Array, weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Which points (K, N) are nearest to each seed.

    Seeds are spread as in k-means++ (Arthur & Vassilvitskii 2007), so that a small, far mode gets its own.
    """
    distances = np.empty((count, len(points)))
    nearest, chances = np.full(len(points), np.inf), weights
    for index, chance in enumerate(rng.random(count)):
        cumulative = np.cumsum(chances)
        offsets = points - points[np.searchsorted(cumulative, chance * cumulative[-1])]
        distances[index] = np.einsum("ni,ni->n", offsets, offsets)
        nearest = np.minimum(nearest, distances[index])
        chances = weights * (nearest + 1e-12)
    return np.asarray(distances == nearest)


def _slices(points: Array, powers: Array, weights: Array, count: int, size: float) -> Array:
    """Which points (K, N) lie in each of up to `count` groups, made by cutting along one parameter at a time.

    In many dimensions distances are mostly noise, and clusters miss the one parameter that sets the widths of
    the others. So each cut is the one that most shrinks the Gaussians' volumes.
    """
    needed = points_per_component(points.shape[1]) / size  # the share that determines a component
    # Single precision is enough to choose a cut, and halves the time.
    terms = np.ascontiguousarray((powers * weights).T, dtype=np.float32) if count > 1 else powers.T

    def best_cut(rows: Array) -> tuple[float, list[Array]]:
        own, mass = points[rows], weights[rows]
        mean, sd = moments(own, mass / mass.sum())
        above = np.hstack([own > mean + shift * sd for shift in (-1.5, 0, 1.5)] + [own[:, :1] > -np.inf]).T
        sums = (above.astype(np.float32) @ terms[rows]).astype(float)
        upper, whole = sums[:-1], sums[-1:]
        cuts = np.flatnonzero(np.minimum(upper[:, 0], whole[0, 0] - upper[:, 0]) > needed / 4)
        if not len(cuts):
            return 0, []
        gains = _log_volumes(whole) - _log_volumes(upper[cuts]) - _log_volumes(whole - upper[cuts])
        side = above[cuts[gains.argmax()]]
        # Noise alone gains about half a nat per effective sample for each number that is fitted.
        return gains.max() - needed / _POINTS_PER_NUMBER, [rows[side], rows[~side]]

    groups, cuts = [np.arange(len(points))], list[tuple[float, list[Array]]]()
    while len(groups) < count:
        cuts += map(best_cut, groups[len(cuts) :])
        best = int(np.argmax([gain for gain, _ in cuts]))
        if not cuts[best][0] > 0:
            break
        del groups[best]
        groups += cuts.pop(best)[1]
    return np.array([np.bincount(rows, minlength=len(points)) for rows in groups])


def _log_volumes(sums: Array) -> Array:
    """Each group's share times ln of its Gaussian's volume."""
    shares, _, scatter = _scatter(sums)
    return np.asarray(shares * np.linalg.slogdet(scatter + 1e-6 * np.eye(scatter.shape[1]))[1] / 2)


def monomials(columns: Array) -> Array:
    """From the rows x, y, ...: the rows 1; x, x²; y, xy, y²; and so on."""
    factors = np.vstack([np.ones(columns.shape[1]), np.ascontiguousarray(columns)])
    products = np.empty((len(factors) * (len(factors) + 1) // 2, columns.shape[1]))
    for index, factor in enumerate(factors):
        start = index * (index + 1) // 2
        np.multiply(factors[: index + 1], factor, out=products[start : start + index + 1])
    return products


def matrix_root(covariance: Array) -> Array:
    """The Cholesky factor, of a covariance that rounding may have left singular."""
    return np.linalg.cholesky(covariance + np.diag(1e-12 * np.diag(covariance) + 1e-28))


def _scatter(sums: Array) -> tuple[Array, Array, Array]:
    """Shares, centres and covariances, from each group's weighted sums of monomials."""
    side = math.isqrt(2 * sums.shape[1])
    means, (rows, columns) = np.empty((len(sums), side, side)), np.tril_indices(side)
    means[:, rows, columns] = means[:, columns, rows] = sums / sums[:, :1]
    return sums[:, 0], means[:, 0, 1:], means[:, 1:, 1:] - means[:, 1:, :1] * means[:, :1, 1:]


def _components(membership: Array, powers: Array, weights: Array) -> Mixture:
    weighted = membership * weights
    sums = weighted @ powers.T
    alive = sums[:, 0] > 1e-6
    shares, centres, scatter = _scatter(sums[alive])
    dimension, sizes = centres.shape[1], shares**2 / (weighted @ weights)[alive]
    # A component with few points borrows the typical shape, which keeps it from collapsing onto them. The
    # loan must fade fast: along a curved ridge the typical shape is far thicker than any true one.
    borrowed = np.exp(-np.minimum(np.maximum(sizes - 1, 0) / (dimension + 1), 50))
    rounding = 1e-13 * (1 + np.trace(scatter, axis1=1, axis2=2) + (centres**2).sum(axis=1))
    scatter += np.multiply.outer(borrowed, np.tensordot(shares, scatter, 1))
    scatter += np.multiply.outer(rounding + rounding @ shares, np.eye(dimension))
    return Mixture(shares / shares.sum(), centres, np.linalg.cholesky(scatter))
