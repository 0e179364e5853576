"""Many searches for a maximum at once, each a batch of likelihood calls per step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.coordinates import Scaled
from friedmann.inference.target import Target

_MOST_GENERATIONS = 600


@dataclass(frozen=True)
class Maxima:
    """Each search's best point (S, d), and the value there (S,)."""

    points: Array
    log_prob: Array


def maximise(
    log_prob_fn: Callable[[Array], Array],
    starts: Array,
    root: Array,
    tolerance: float,
    rng: np.random.Generator,
) -> Maxima:
    """Optimise from each start until the better trials differ by less than `tolerance`.

    This is the rank-μ evolution strategy (Hansen 2016, arXiv:1604.00772). It uses no gradient, so
    steps and regions of −inf do not stop it. SciPy has no optimiser that advances many searches in one batch.
    """
    searches, dimension = starts.shape
    population = 16 + 4 * dimension + dimension**2 // 2
    selected = population // 4
    ranks = np.log(selected + 0.5) - np.log(np.arange(1, selected + 1))
    ranks /= ranks.sum()
    rate = min(0.5, 0.8 / (ranks @ ranks) / (dimension + 2))
    centres, roots = starts.copy(), root * np.ones((searches, 1, 1))
    best, log_prob = starts.copy(), log_prob_fn(starts)
    drift = np.zeros_like(starts)
    active = np.arange(searches)
    for _ in range(_MOST_GENERATIONS):
        steps = rng.standard_normal((len(active), population, dimension))
        trials = centres[active, None] + steps @ roots[active].transpose(0, 2, 1)
        values = log_prob_fn(trials.reshape(-1, dimension)).reshape(len(active), population)
        rows, order = np.arange(len(active))[:, None], np.argsort(-values, axis=1)[:, :selected]
        steps, trials, values = steps[rows, order], trials[rows, order], values[rows, order]
        improved = values[:, 0] > log_prob[active]
        best[active[improved]], log_prob[active[improved]] = trials[improved, 0], values[improved, 0]
        # Steps that keep one direction are too short, and steps that cancel are too long.
        drift[active] = 0.6 * drift[active] + 0.8 * (ranks @ steps) / np.sqrt(ranks @ ranks)
        growth = np.exp(0.15 * np.minimum((drift[active] ** 2).mean(axis=1) - 1, 3))
        shape = (1 - rate) * np.eye(dimension) + rate * (steps.transpose(0, 2, 1) * ranks) @ steps
        spreads, axes = np.linalg.eigh(shape)
        change = (axes * np.sqrt(spreads)[:, None]) @ axes.transpose(0, 2, 1)
        blocked = ~np.isfinite(values[:, -1])
        roots[active] = roots[active] @ change * np.where(blocked, 0.5, growth)[:, None, None]
        centres[active] = np.where(blocked[:, None], best[active], ranks @ trials)
        with np.errstate(invalid="ignore"):
            settled = ~blocked & (log_prob[active] - values[:, -1] < tolerance)
        active = active[~settled & (np.abs(roots[active]).max(axis=(1, 2)) > 1e-13)]
        if not len(active):
            break
    return Maxima(best, log_prob)


def best_fit(target: Target, candidates: Array, rng: np.random.Generator, searches: int = 4) -> Array:
    """The maximum of the likelihood times any Gaussian priors, inside the bounds and constraints.

    The searches start from the best of `candidates`, whose spread sets the first step.
    """
    scaled = Scaled(target)
    points = scaled.from_points(candidates)
    covariance = np.atleast_2d(np.cov(points.T))
    root = np.linalg.cholesky(covariance + np.diag(1e-9 * np.diag(covariance) + 1e-24))
    starts = points[np.argsort(-scaled.log_posterior(points))[:searches]]
    # One more search takes short steps, since long ones lead out of a thin mode.
    steps = np.append(np.full(len(starts), 1 / 4), 1 / 400)[:, None, None]
    maxima = maximise(scaled.log_posterior, np.vstack([starts, starts[0]]), steps * root, 1e-5, rng)
    return scaled.to_points(maxima.points)[maxima.log_prob.argmax()]  # type: ignore[no-any-return]
