"""Adaptive importance sampling of prior × L^β, with β rising to 1.

A mixture is refitted to its own weighted draws (Cornuet et al. 2012). This follows mass, so it finds
whatever is wide or connected.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.coordinates import Scaled
from friedmann.inference.samplers.draws import Draws
from friedmann.inference.samplers.mixture import points_per_component
from friedmann.inference.samplers.proposal import Proposal, blend, fit_proposal
from friedmann.inference.weights import effective_size, normalised, resample

REMEMBERED = 4  # proposals whose draws serve the next fit
_MOST_TEMPERATURES, _MOST_REFITS = 200, 12
_COMPONENTS = 8
_MOST_FITTED = 16_000


class Tempering:
    """The proposal of each temperature so far, and the `draws` of the latest few.

    `starts`, in scaled coordinates, take the place of the prior's draws in the first fit. They save
    temperatures, and do not bias the result. Only a `wide` tempering takes care to keep light modes. That of
    a Target which is `tempered` already goes on from there.
    """

    draws: Draws
    _log_weights: Callable[[float], Array]

    def __init__(
        self, scaled: Scaled, rng: np.random.Generator, starts: Array | None = None, wide: bool = True
    ) -> None:
        self.scaled, self.rng = scaled, rng
        # The effective size that a fit needs.
        self.size = points_per_component(scaled.dimension) + (250 if wide else 30)
        self.batch, self.beta = 5 * self.size, 0.0
        self.proposals = list(scaled.target.tempered)
        self.by_beta: dict[float, Proposal] = {}
        if self.proposals:
            self.draws = Draws.of(scaled, blend(self.proposals[-2:], [1, 2]), 2 * self.batch, rng)
            self.beta, self._points, self._log_weights = 1.0, self.draws.points, self.draws.log_weights
            return
        points = np.empty((0, scaled.dimension)) if starts is None else starts
        log_likelihood = scaled.log_likelihood(points)
        if (finite := np.isfinite(log_likelihood)).sum() >= 10 * scaled.dimension:
            points, log_likelihood = points[finite], log_likelihood[finite]
        else:
            points, log_likelihood = scaled.finite_points(rng, 2 * self.batch)
        self._points, self._log_weights = points, partial(np.multiply, log_likelihood)

    def run(self, beta: float = 1.0) -> None:
        """Raise the power of the likelihood to `beta`."""
        while self.beta < beta and len(self.proposals) < _MOST_TEMPERATURES:
            self._step(beta)

    def sample(self, beta: float, count: int) -> Array:
        """About `count` distinct, equally weighted points of prior × L^beta, in scaled coordinates."""
        self.run(beta)
        for _ in range(_MOST_REFITS):
            if effective_size(normalised(self._log_weights(beta))) > 3 * count:
                break
            self._step(beta)
            self.batch = min(int(1.2 * self.batch), 40 * self.size)
        weights = normalised(self._log_weights(beta))
        # No point may be drawn twice, so none may hold more than one draw's share.
        for _ in range(10):
            weights = np.minimum(weights / weights.sum(), 1 / count)
        return np.asarray(self._points[self.rng.permutation(np.unique(resample(weights, count, self.rng)))])

    def _step(self, highest: float) -> None:
        size = _robust_size(self._log_weights(self.beta))
        if size < 1.5 * self.size and self.proposals:
            self.batch = min(int(1.4 * self.batch), 40 * self.size)
        self.beta = _next_beta(self._log_weights, self.beta, highest, min(self.size, 0.7 * size))
        proposal = self.fit(self._points, normalised(self._log_weights(self.beta)), _COMPONENTS)
        fresh = Draws.of(self.scaled, proposal, self.batch, self.rng)
        self.draws = self.draws.plus(fresh, REMEMBERED) if self.proposals else fresh
        self.proposals.append(proposal)
        self.by_beta[self.beta] = proposal
        self._points, self._log_weights = self.draws.points, self.draws.log_weights

    def fit(self, points: Array, weights: Array, most: int) -> Proposal:
        """A proposal of up to `most` components for weighted points."""
        # A few huge weights mark a region to grow into, not one to collapse onto.
        needed = points_per_component(self.scaled.dimension)
        clipped = _clipped(weights, 10 + needed // 8)
        size = effective_size(clipped)
        weights = np.minimum(weights, max(clipped.max(), clipped.sum() / (60 + needed)))
        count = min(3 * size, 2000 + 3 * most * needed, _MOST_FITTED)
        rows, repeats = np.unique(resample(weights, int(count), self.rng), return_counts=True)
        size = min(size, count)
        return fit_proposal(points[rows], repeats.astype(float), self.scaled.bounded, most, size, self.rng)


def _clipped(weights: Array, rank: int) -> Array:
    """No weight above the one of this rank, unless that has underflowed."""
    rank = min(rank, len(weights))
    return np.asarray(np.minimum(weights, np.partition(weights, -rank)[-rank] + 1e-100))


def _robust_size(log_weights: Array) -> float:
    return effective_size(_clipped(normalised(log_weights), 5))


def _next_beta(log_weights: Callable[[float], Array], beta: float, highest: float, size: float) -> float:
    """The highest β that leaves this effective size, by bisection in the logarithm of its rise."""
    if beta >= highest or _robust_size(log_weights(highest)) >= size:
        return highest
    low, high = (np.log(beta) - 5 if beta else -700.0), np.log(highest - beta)
    while high - low > 0.05:
        middle = (low + high) / 2
        low, high = (
            (middle, high) if _robust_size(log_weights(beta + np.exp(middle))) >= size else (low, middle)
        )
    return min(float(beta + np.exp(low)), highest)
