"""Where to start optimising, so that some search lies in the basin of every mode.

Candidates are cheap and searches are not. So many are drawn, from several sources, and only the best in each
neighbourhood is kept.
"""

from collections.abc import Iterator

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.coordinates import Scaled
from friedmann.inference.samplers.newton import LocalGaussians
from friedmann.inference.samplers.proposal import Proposal

GROUP = 1000  # candidates that are compared with each other
_SHELLS = ((3, 10), (10, 30), (30, 100))  # in σ
_SHELL_POINTS, _MOST_KEPT = 4000, 200
# Parameters whose priors span fewer σ than this are probed all over, with this many points for each, at most.
_LOOSE, _POINTS_PER_AXIS, _MOST_POINTS = 30, 150, 20_000


def candidates(
    scaled: Scaled, sample: Array, tempered: Proposal, rng: np.random.Generator
) -> Iterator[Array]:
    """Groups of candidates: from the prior, about the posterior `sample`, and from every temperature."""
    yield scaled.sample_prior(rng, GROUP)
    for _ in range(4):
        yield _around(scaled, sample, rng)
    yield tempered.sample(rng, GROUP)
    yield _swapped(scaled, sample[:100], rng)


def _around(scaled: Scaled, sample: Array, rng: np.random.Generator) -> Array:
    """Posterior samples with some parameters moved, negated or drawn anew, on every scale up to the prior's.

    A prior far wider than the posterior has almost no draws where a formula's terms are of similar size, and
    that is where its other modes lie.
    """
    shape, extent = sample.shape, np.where(scaled.bounded, 1, 5)
    lengths = extent * np.minimum(sample.std(axis=0) / extent, 0.1) ** rng.random(shape)
    anywhere = scaled.sample_prior(rng, len(sample))
    small = scaled.to_points(anywhere) * 1e-3 ** rng.random(shape)
    with np.errstate(invalid="ignore", divide="ignore"):
        negated, small = scaled.from_points(-scaled.to_points(sample)), scaled.from_points(small)
    options = [sample + rng.choice([-1, 1], shape) * lengths, small, negated, anywhere]
    chosen = np.choose(rng.choice(4, shape, p=[0.6, 0.2, 0.1, 0.1]), options)
    allowed = ~scaled.bounded | (np.abs(chosen - 0.5) < 0.5)
    return np.where(allowed & (rng.random(shape) < np.clip(3 / shape[1], 0.2, 0.8)), chosen, sample)


def _swapped(scaled: Scaled, sample: Array, rng: np.random.Generator) -> Array:
    """Posterior samples with two parameters exchanged, as terms of one form allow."""
    points, rows = scaled.to_points(sample), np.arange(len(sample))
    first, second = rng.integers(scaled.dimension, size=(2, len(sample)))
    points[rows, first], points[rows, second] = points[rows, second], points[rows, first]
    with np.errstate(invalid="ignore", divide="ignore"):
        return scaled.from_points(points[first != second])


def probes(
    scaled: Scaled, peaks: LocalGaussians, sample: Array, effort: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Groups of points in shells about the known peaks, and all over the priors that are hardly wider.

    In the last group the other parameters stay at a peak, so that their misfit hides nothing.
    """
    chances = np.exp((peaks.log_volumes - peaks.log_volumes.max()) / scaled.dimension)
    chances /= chances.sum()
    for inner, outer in _SHELLS * effort:
        offsets = rng.standard_normal((_SHELL_POINTS, scaled.dimension))
        offsets *= inner * (outer / inner) ** rng.random((_SHELL_POINTS, 1)) / np.sqrt(2)
        parts = np.split(offsets, np.cumsum(rng.multinomial(_SHELL_POINTS, chances))[:-1])
        yield np.vstack([c + p @ r.T for c, r, p in zip(peaks.points, peaks.roots, parts, strict=True)])
    if (loose := scaled.bounded & (_LOOSE * sample.std(axis=0) > 1)).any():
        points = rng.choice(peaks.points, min(_POINTS_PER_AXIS ** int(loose.sum()), _MOST_POINTS), p=chances)
        yield np.where(loose, rng.random(points.shape), points)


def above_gaussians(
    peaks: LocalGaussians, tops: Array, points: Array, log_prob: Array
) -> tuple[Array, Array]:
    """The points that lie furthest above the Gaussians of the peaks, whose heights are `tops`, and by what
    ratio of depths.

    The density alone would not show them: near a second mode it may be low because another parameter is off.
    """
    points, log_prob = points[np.isfinite(log_prob)], log_prob[np.isfinite(log_prob)]
    whitened = (points - peaks.points[:, None]) @ np.linalg.inv(peaks.roots).transpose(0, 2, 1)
    expected = (tops[:, None] - (whitened**2).sum(axis=2) / 2).max(axis=0)
    excess = (10 + tops.max() - expected) / (10 + np.maximum(tops.max() - log_prob, 0))
    best = np.argsort(-excess)[:_MOST_KEPT]
    return points[best], excess[best]


def most_isolated(points: Array, log_prob: Array) -> Array:
    """Rows of finite `log_prob`, those furthest from any higher point first: each leads to its own maximum.

    This is nearest-better clustering (Preuss 2010), in ranks, so that every scale counts alike.
    """
    order = np.argsort(-log_prob)[: np.isfinite(log_prob).sum()]
    ranks = points[order].argsort(axis=0).argsort(axis=0).astype(np.float32)
    norms, gaps = (ranks**2).sum(axis=1), np.empty(len(order))
    later = np.triu(np.full((128, 128), np.inf, dtype=np.float32))
    for start in range(0, len(order), 128):
        end = min(start + 128, len(order))
        squares = norms[:end] - 2 * ranks[start:end] @ ranks[:end].T
        squares[:, start:] += later[: end - start, : end - start]
        gaps[start:end] = squares.min(axis=1) + norms[start:end]
    return np.asarray(order[np.argsort(-gaps)])
