"""Many searches for a maximum at once, each a batch of likelihood calls per step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.coordinates import Scaled
from friedmann.inference.samplers.mixture import monomials
from friedmann.inference.target import Target

_MOST_GENERATIONS = 600
# A quadratic serves if it leaves under this share of the trials' spread, until it has led nowhere so often.
_MISFIT, _PATIENCE = 0.1, 4
_LONGEST_JUMP = 10  # in steps


@dataclass(frozen=True)
class Maxima:
    """Each search's best point (S, d), and the value there (S,)."""

    points: Array
    log_prob: Array


@dataclass(frozen=True)
class _Fold:
    """Bends each coordinate into a parabola near its bounds, so that a maximum on one is a smooth peak."""

    bounds: Array
    margin: Array

    def inside(self, free: Array) -> Array:
        (low, high), margin = self.bounds, self.margin
        below, above = np.maximum(low + margin - free, 0), np.maximum(free - high + margin, 0)
        return np.asarray(np.clip(free + (below**2 - above**2) / (4 * margin + 1e-300), low, high))

    def free(self, inside: Array) -> Array:
        (low, high), root = self.bounds, np.sqrt(self.margin)
        below, above = (np.maximum(root - np.sqrt(abs(inside - end)), 0) for end in (low, high))
        return np.asarray(inside - below**2 + above**2)


@dataclass(frozen=True)
class _Quadratics:
    """For each search, the least-squares quadratic through its trials, in units of its steps.

    Attributes:
        curvatures, axes, slopes: The Hessian's principal values, taken as positive, and the slope along each.
        gain: How far its peak lies above the centre. Infinite where it has none.
    """

    fits: Array
    curvatures: Array
    axes: Array
    slopes: Array
    gain: Array

    @classmethod
    def through(cls, steps: Array, values: Array, tolerance: float) -> "_Quadratics":
        finite, powers = np.isfinite(values.sum(axis=1)), monomials(steps.T)
        rises = np.clip(np.where(finite[:, None], values, 0), -1e100, 1e100)
        rises = rises - rises[:, :1]
        coefficients = np.linalg.solve(powers @ powers.T, powers @ rises.T).T
        misfit = np.sqrt(((rises - coefficients @ powers) ** 2).sum(axis=1) / (len(steps) - len(powers)))
        form = np.zeros((len(values), steps.shape[1] + 1, steps.shape[1] + 1))
        form[:, *np.tril_indices(steps.shape[1] + 1)] = coefficients
        form += form.mT
        bends, axes = np.linalg.eigh(form[:, 1:, 1:])
        slopes, curvatures = np.einsum("sij,si->sj", axes, form[:, 1:, 0]), abs(bends) + 1e-100
        gain = np.where(bends[:, -1] < tolerance, (slopes**2 / curvatures).sum(axis=1) / 2, np.inf)
        return cls(finite & (misfit < _MISFIT * rises.std(axis=1)), curvatures, axes, slopes, gain)

    def next_steps(self, tolerance: float) -> tuple[Array, Array]:
        """The jump towards each peak (S, d), and the change (S, d, d) that makes steps suit what is left."""
        along = self.slopes / np.maximum(self.curvatures, abs(self.slopes) / _LONGEST_JUMP)
        drop = np.maximum((self.slopes * along).sum(axis=1, keepdims=True) / 100, tolerance)
        scales = np.clip(np.sqrt(drop / self.curvatures), 0.03, 2)
        return np.einsum("sij,sj->si", self.axes, along), self.axes * scales[:, None] @ self.axes.mT


def maximise(
    log_prob_fn: Callable[[Array], Array],
    starts: Array,
    root: Array,
    bounds: Array,
    tolerance: float,
    rng: np.random.Generator,
) -> Maxima:
    """Optimise from each start, within `bounds` (2, d), until less than `tolerance` is left to gain.

    This is the rank-μ evolution strategy (Hansen 2016, arXiv:1604.00772). It uses no gradient, so steps and
    regions of −inf do not stop it. Where a quadratic fits its trials, it jumps to the peak (Hansen 2019).
    SciPy has no optimiser that advances many searches in one batch.
    """
    searches, dimension = starts.shape
    population = 16 + 4 * dimension + dimension**2 // 2
    selected = population // 4
    ranks = np.log(selected + 0.5) - np.log(np.arange(1, selected + 1))
    ranks /= ranks.sum()
    rate = min(0.5, 0.8 / (ranks @ ranks) / (dimension + 2))
    roots = root * np.ones((searches, 1, 1))
    fold = _Fold(
        bounds, np.minimum(2 * np.linalg.norm(roots, axis=2).max(axis=0), np.ptp(bounds, axis=0) / 4)
    )
    centres, best, log_prob = fold.free(starts), starts.copy(), np.full(searches, -np.inf)
    drift, fruitless, stale = np.zeros_like(starts), np.zeros(searches), np.zeros(searches)
    active = np.arange(searches)
    for _ in range(_MOST_GENERATIONS):
        steps = np.vstack([np.zeros(dimension), rng.standard_normal((population - 1, dimension))])
        trials = fold.inside(centres[active, None] + steps @ roots[active].mT)
        values = log_prob_fn(trials.reshape(-1, dimension)).reshape(len(active), population)
        rows, order = np.arange(len(active)), np.argsort(-values, axis=1)[:, :selected]
        top, last = values[rows, order[:, 0]], values[rows, order[:, -1]]
        improved = top > log_prob[active]
        stale[active] = (stale[active] + 1) * (top <= log_prob[active] + tolerance)
        best[active[improved]], log_prob[active[improved]] = (
            trials[rows, order[:, 0]][improved],
            top[improved],
        )
        move = ranks @ steps[order]
        # Steps that keep one direction are too short, and steps that cancel are too long.
        drift[active] = 0.6 * drift[active] + 0.8 * move / np.sqrt(ranks @ ranks)
        growth = np.exp(0.15 * np.minimum((drift[active] ** 2).mean(axis=1) - 1, 3))
        spreads, axes = np.linalg.eigh(
            (1 - rate) * np.eye(dimension) + rate * (steps[order].mT * ranks) @ steps[order]
        )
        blocked, quadratics = ~np.isfinite(last), _Quadratics.through(steps, values, tolerance)
        change = (axes * np.sqrt(spreads)[:, None]) @ axes.mT * np.where(blocked, 0.5, growth)[:, None, None]
        trusted = quadratics.fits & (fruitless[active] < _PATIENCE)
        fruitless[active] = np.where(trusted, (fruitless[active] + 1) * ~improved, fruitless[active])
        move[trusted], change[trusted] = (each[trusted] for each in quadratics.next_steps(tolerance))
        drift[active[trusted]] = 0
        centres[active] += np.einsum("sij,sj->si", roots[active], move)
        roots[active] = roots[active] @ change
        astray = active[blocked | (trusted & (fruitless[active] == _PATIENCE))]
        centres[astray] = fold.free(best[astray])
        with np.errstate(invalid="ignore"):
            at_peak = quadratics.gain + log_prob[active] - values[:, 0] < tolerance
            # A solver's own scatter may exceed the tolerance, so less is asked the longer nothing is gained.
            flat = ~blocked & (top - last < tolerance * (1 + stale[active] ** 2 / 4))
            settled = np.where(trusted, at_peak | (flat & (stale[active] > _PATIENCE)), flat)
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
    starts = np.vstack([starts, starts[0]])
    maxima = maximise(scaled.log_posterior, starts, steps * root, scaled.bounds, 1e-5, rng)
    return scaled.to_points(maxima.points)[maxima.log_prob.argmax()]  # type: ignore[no-any-return]
