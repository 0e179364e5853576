"""A few hundred points that follow a posterior as its surrogate changes, at a fraction of a fit's cost."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.coordinates import Scaled
from friedmann.inference.target import Target
from friedmann.inference.weights import effective_size, normalised, resample

TEMPERED = 0.45  # the power of the likelihood: 1.5 times the posterior's width
COUNT = 400
_MOST_STEPS = 60
_MOST_STAGES = 200
_SPREADING_MOVES = 12


@dataclass(frozen=True)
class Population:
    """Equally weighted points of a posterior, and of that posterior tempered. None is repeated."""

    posterior: Array
    tempered: Array


def find(target: Target, starts: Array, rng: np.random.Generator) -> Population:
    """Anneal from points that are spread more widely than the posterior (Del Moral et al. 2006)."""
    walkers = _Walkers.at(target, starts, rng)
    power = 0.0
    for _ in range(_MOST_STAGES):
        rises = (TEMPERED - power) * 0.7 ** np.arange(120)
        enough = (effective_size(normalised(rise * walkers.heights)) > 0.4 * COUNT for rise in rises)
        rise = next((rise for rise, holds in zip(rises, enough, strict=True) if holds), rises[-1])
        power += rise
        walkers.select(normalised(rise * walkers.heights))
        if rise == rises[0]:
            break
        walkers.move(power, 0.75)
    return walkers.settle()


def follow(target: Target, tempered: Array, rng: np.random.Generator) -> Population:
    """From the tempered points of a similar posterior."""
    return _Walkers.at(target, tempered, rng).settle()


def diffuse(target: Target, points: Array, rng: np.random.Generator) -> Array:
    """Let points of a posterior spread under another that extends it."""
    walkers = _Walkers.at(target, points, rng)
    for _ in range(_SPREADING_MOVES):
        walkers.move(1.0, 0.3)
    return walkers.scaled.to_points(walkers.points)


@dataclass
class _Walkers:
    scaled: Scaled
    rng: np.random.Generator
    points: Array
    heights: Array
    """ln L."""

    @classmethod
    def at(cls, target: Target, points: Array, rng: np.random.Generator) -> "_Walkers":
        scaled = Scaled(target)
        points = scaled.from_points(points)
        heights = scaled.log_likelihood(points)
        finite = np.isfinite(heights)
        if finite.sum() < 10 * scaled.dimension:
            return cls(scaled, rng, *scaled.living_points(rng, len(points)))
        return cls(scaled, rng, points[finite], heights[finite])

    def select(self, weights: Array) -> None:
        rows = resample(weights, COUNT, self.rng)
        self.points, self.heights = self.points[rows], self.heights[rows]

    def settle(self) -> Population:
        """Move until the points and their ln L stop drifting. Those stranded far below the rest go."""
        quiet = 0
        for _ in range(_MOST_STAGES):
            lowest = self.heights.max() - (2 * self.scaled.dimension + 10) / TEMPERED
            self.select(1.0 * (self.heights >= min(lowest, np.median(self.heights))))
            before = np.column_stack([self.points, self.heights])
            self.move(TEMPERED, 0.4)
            change = np.column_stack([self.points, self.heights]) - before
            quiet = quiet + 1 if np.all(abs(change.mean(axis=0)) <= 0.15 * change.std(axis=0)) else 0
            if quiet == 2:
                break
        tempered = self._distinct()
        for rise, power in ((0.22, 0.67), (0.33, 1.0)):
            self.select(normalised(rise * self.heights))
            self.move(power, 0.3)
        return Population(self._distinct(), tempered)

    def move(self, power: float, memory: float) -> None:
        """Metropolis steps on prior × L^power, until no coordinate keeps this correlation with its start.

        Proposals come in turn from a fitted Gaussian and along the differences between points.
        """
        (count, dimension), start = self.points.shape, self.points.copy()
        bend = _bend(self.points)
        flat = self.points - bend(self.points)
        centre, covariance = flat.mean(axis=0), np.atleast_2d(np.cov(flat.T))
        root = 1.1 * np.linalg.cholesky(covariance + np.diag(1e-9 * np.diag(covariance) + 1e-24))
        for step in range(_MOST_STEPS):
            flat = self.points - bend(self.points)
            if step % 2:
                lengths = 1.7 / np.sqrt(dimension) * 10 ** self.rng.uniform(-0.8, 0, (count, 1))
                trials, gain = flat + lengths * (self.rng.permutation(flat) - self.rng.permutation(flat)), 0.0
            else:
                normal = self.rng.standard_normal(flat.shape)
                trials, own = centre + normal @ root.T, np.linalg.solve(root, (flat - centre).T).T
                gain = (normal**2 - own**2).sum(axis=1) / 2
            trials += bend(trials)
            heights = self.scaled.log_likelihood(trials)
            priors = self.scaled.log_prior(trials) - self.scaled.log_prior(self.points)
            taken = gain + priors + power * (heights - self.heights) > -self.rng.exponential(size=count)
            self.points[taken], self.heights[taken] = trials[taken], heights[taken]
            if step % 2 and np.all((self.points - start).var(axis=0) > 2 * (1 - memory) * start.var(axis=0)):
                break

    def _distinct(self) -> Array:
        rows = np.unique(self.points, axis=0, return_index=True)[1]
        return self.scaled.to_points(self.points[self.rng.permutation(rows)])


def _bend(points: Array) -> Callable[[Array], Array]:
    """A shear that flattens a thin, curved sheet of points: one coordinate as a quadratic in the others.

    It keeps volumes, so Metropolis steps in the flattened coordinates need no Jacobian.
    """
    centre, spread = points.mean(axis=0), points.std(axis=0) + 1e-30
    first, second = np.triu_indices(points.shape[1] + 1)

    def terms(at: Array) -> Array:
        linear = np.column_stack([np.ones(len(at)), (at - centre) / spread])
        return np.asarray(linear[:, first] * linear[:, second])

    if len(first) > len(points) / 3:
        return np.zeros_like
    gram = terms(points).T @ terms(points) + 1e-9 * np.eye(len(first))
    fits = []
    for column in range(1, points.shape[1] + 1):
        used, coefficients = (first != column) & (second != column), np.zeros(len(first))
        coefficients[used] = np.linalg.solve(gram[np.ix_(used, used)], gram[used, column])
        fits.append((gram[column, column] - gram[column] @ coefficients, column - 1, coefficients))
    _, column, coefficients = min(fits)
    return lambda at: np.outer(terms(at) @ coefficients, spread * np.eye(len(spread))[column])
