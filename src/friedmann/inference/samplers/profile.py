"""The profile likelihood of one parameter or derived quantity, with its intervals."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.coordinates import Scaled
from friedmann.inference.posterior import Posterior
from friedmann.inference.samplers.feldman_cousins import critical_delta_chi2
from friedmann.inference.samplers.mixture import matrix_root
from friedmann.inference.samplers.optimiser import maximise
from friedmann.inference.target import Target
from friedmann.parameters.priors import Gaussian

# Δχ² that bounds each confidence level for one parameter (Wilks 1938).
LEVELS = {"68.3%": 1.0, "95%": 3.841459}
_FAR = 9.0
_NOISE = 0.005  # in √Δχ²
# A derived quantity is held to this share of its width, which widens its intervals by 0.02%. A value that
# costs more χ² than this to hold is one that the model cannot reach.
_HELD, _UNREACHED = 0.02, 0.1
_GRID, _CANDIDATES, _SEARCHES = 21, 200, 2

Intervals: TypeAlias = dict[str, list[tuple[float | None, float | None]]]


@dataclass(frozen=True)
class Profile:
    """χ² minimised over all other parameters, within their priors, at each value of one.

    Attributes:
        points: The sampled parameters at which each value has its least χ², one row per value.
        delta_chi2: Above the minimum. Gaussian priors on the other parameters count as data.
        intervals: For each confidence level, the (lower, upper) ranges in which Δχ² is under its bound.
            An end is None where the profile stays under it as far as the prior or the model reaches.
        boundary: The edge of the prior, if one is near enough to matter and the other is not.
        feldman_cousins: The intervals that have the right coverage if that edge is a physical boundary.
    """

    parameter: str
    values: Array
    points: Array
    delta_chi2: Array
    best: float
    chi2_min: float
    intervals: Intervals
    boundary: float | None = None
    feldman_cousins: Intervals = field(default_factory=dict)

    @property
    def all_intervals(self) -> Intervals:
        return self.intervals | {f"{level}, Feldman-Cousins": s for level, s in self.feldman_cousins.items()}

    def __repr__(self) -> str:
        lines = [f"Profile of {self.parameter}: χ² is least, {self.chi2_min:.2f}, at {self.best:.5g}"]
        for level, spans in self.all_intervals.items():
            ranges = (" to ".join("open" if end is None else f"{end:.5g}" for end in ends) for ends in spans)
            lines.append(f"  {level}: {', '.join(ranges)}")
        return "\n".join(lines)


class _Curve:
    """The best point found so far at each value of the parameter, in scaled coordinates."""

    def __init__(self, scaled: Scaled, column: int, samples: Array, rng: np.random.Generator) -> None:
        self.scaled, self.column, self.samples, self.rng = scaled, column, samples, rng
        self.gaussian = isinstance(list(scaled.target.space.priors.values())[column], Gaussian)
        self.points, self.log_prob = np.empty((0, scaled.dimension)), np.empty(0)
        covariance = np.atleast_2d(np.cov(samples.T))
        self.slope = covariance[column] / covariance[column, column]
        spreads, axes = np.linalg.eigh(covariance - np.outer(self.slope, covariance[column]))
        # With no step along the parameter itself, every search keeps its own value of it.
        self.root = axes * np.sqrt(np.abs(spreads)) / 3
        self.root[column] = 0

    @property
    def values(self) -> Array:
        return self.points[:, self.column]

    def physical(self, values: Array) -> Array:
        return self.scaled.to_points(np.outer(values, np.ones(self.scaled.dimension)))[:, self.column]

    @property
    def delta_chi2(self) -> Array:
        return np.asarray(2 * (self.log_prob.max() - self.log_prob))

    def log_prob_fn(self, points: Array) -> Array:
        own_prior = -(points[:, self.column] ** 2) / 2 if self.gaussian else 0
        return np.asarray(self.scaled.log_posterior(points) - own_prior)

    def add(self, values: Array) -> None:
        """Maximise at these values, from nearby samples, known solutions and the prior."""
        starts = []
        for value in values:
            nearest = self.samples[np.argsort(np.abs(self.samples[:, self.column] - value))[:_CANDIDATES]]
            shifted = nearest + np.outer(value - nearest[:, self.column], self.slope)
            candidates = np.vstack([nearest, shifted, self.points, self.scaled.sample_prior(self.rng, 50)])
            candidates[:, self.column] = value
            starts.append(candidates[np.argsort(-self.log_prob_fn(candidates))[:_SEARCHES]])
        maxima = maximise(self.log_prob_fn, np.vstack(starts), self.root, self.scaled.bounds, 1e-5, self.rng)
        points, log_prob = np.vstack([self.points, maxima.points]), np.append(self.log_prob, maxima.log_prob)
        order = np.lexsort((-log_prob, points[:, self.column]))
        kept = order[np.unique(points[order, self.column], return_index=True)[1]]
        self.points, self.log_prob = points[kept], log_prob[kept]

    def crossings(self, level: float | Array) -> tuple[Array, Array]:
        """Where Δχ² passes the level, with √Δχ² taken as linear between neighbours, and which are edges.

        At an edge a constraint or the model ends, and the midpoint stands for it.
        """
        excess = np.sqrt(self.delta_chi2) - np.sqrt(level)
        left = np.flatnonzero((excess[:-1] < 0) != (excess[1:] < 0))
        # Where points crowd round one crossing, the optimiser's noise makes it three.
        for first, second in pairwise(left.tolist()):
            if first in left and np.abs(excess[first + 1 : second + 1]).max() < _NOISE:
                left = np.setdiff1d(left, [first, second])
        rise = excess[left + 1] - excess[left]
        edges = np.isinf(rise)
        share = np.divide(-excess[left], rise, out=np.full(len(left), 0.5), where=~edges)
        return self.values[left] + share * np.diff(self.values)[left], edges

    def intervals(self, level_at: Callable[[float, Array], Array]) -> Intervals:
        """Where Δχ² is under `level_at(Wilks' level, physical values)`, with points added near the ends."""

        def bounds() -> list[Array]:
            return [level_at(level, self.physical(self.values)) for level in LEVELS.values()]

        # An edge may hide a true crossing just before it, so it is bisected for longer.
        for step in range(10):
            crossings, edges = map(np.concatenate, zip(*map(self.crossings, bounds()), strict=True))
            if not len(crossings) or (step >= 3 and not edges.any()):
                break
            self.add(crossings)
        intervals = {}
        for name, bound in zip(LEVELS, bounds(), strict=True):
            (crossings, edges), inside = self.crossings(bound), self.delta_chi2 < bound
            ends = [
                None if edge else float(x) for x, edge in zip(self.physical(crossings), edges, strict=True)
            ]
            ends = [None] * int(inside[0]) + ends + [None] * int(inside[-1])
            intervals[name] = list(zip(ends[::2], ends[1::2], strict=True))
        return intervals


def profile_likelihood(target: Target, posterior: Posterior, parameter: str, seed: int) -> Profile:
    """The profile of a sampled parameter."""
    return _profile(target, posterior.draw(5000, seed), parameter, seed)


def profile_of_derived(
    target: Target, posterior: Posterior, name: str, quantity: Callable[[Array], Array], seed: int
) -> Profile:
    """The profile of a function of the points: that of one more parameter, to which a penalty ties it."""
    estimate, draws = posterior[name], posterior.draw(5000, seed)
    width = _HELD * min(each.sd for each in estimate.modes or [estimate] if each.sd)

    def penalty(points: Array) -> Array:
        return np.asarray(((quantity(points[:, :-1]) - points[:, -1]) / width) ** 2)

    # A profile leaves out its parameter's Gaussian prior, so this one only sets the scale.
    space = replace(
        target.space, priors={**target.space.priors, f"{name} held": Gaussian(estimate.mean, estimate.sd)}
    )
    tied = Target(
        space,
        lambda points: target.log_densities(points[:, :-1])[1] - penalty(points) / 2,
        log_normalisation=target.log_normalisation,
    )
    held = quantity(draws) + width * np.random.default_rng(seed).standard_normal(len(draws))
    found = _profile(tied, np.column_stack([draws, held]), space.names[-1], seed)
    reached = np.isfinite(found.delta_chi2) & (penalty(found.points) < _UNREACHED)

    def closed(end: float | None) -> float | None:
        return end if end is not None and reached[np.abs(found.values - end).argmin()] else None

    return replace(
        found,
        parameter=name,
        values=found.values[reached],
        points=found.points[reached, :-1],
        delta_chi2=found.delta_chi2[reached],
        intervals={
            level: [(closed(a), closed(b)) for a, b in spans] for level, spans in found.intervals.items()
        },
    )


def _profile(target: Target, draws: Array, parameter: str, seed: int) -> Profile:
    """Profile over the range of the posterior's draws, and outward until Δχ² exceeds 9 or the prior ends."""
    scaled, column = Scaled(target), target.space.names.index(parameter)
    samples = scaled.from_points(draws)
    curve = _Curve(scaled, column, samples, np.random.default_rng(seed))
    drawn, (lowest, highest) = samples[:, column], scaled.bounds[:, column]
    curve.add(
        np.append(
            np.linspace(drawn.min(), drawn.max(), _GRID), np.quantile(drawn, np.linspace(0.05, 0.95, 10))
        )
    )
    for _ in range(12):
        steps = np.ptp(curve.values) * np.array([0.1, 0.2, 0.35])
        outward = np.concatenate([curve.values[0] - steps, curve.values[-1] + steps])
        outward = outward[np.repeat(curve.delta_chi2[[0, -1]] < _FAR, 3)]
        outward = np.setdiff1d(np.clip(outward, lowest, highest), curve.values)
        if not len(outward):
            break
        curve.add(outward)
    # Once more from the neighbours' solutions, which may lie in a better valley.
    curve.add(curve.values)
    root = matrix_root(np.atleast_2d(np.cov(samples.T))) / 20
    start = curve.points[[curve.log_prob.argmax()]]
    free = maximise(curve.log_prob_fn, start, root, scaled.bounds, 1e-7, curve.rng)
    curve.add(free.points[:, column])
    intervals = curve.intervals(lambda level, values: np.full(len(values), level))
    boundary, feldman_cousins = _at_boundary(curve, intervals["95%"])
    best = scaled.to_points(curve.points[[curve.log_prob.argmax()]])
    return Profile(
        parameter,
        curve.physical(curve.values),
        scaled.to_points(curve.points),
        curve.delta_chi2,
        float(best[0, column]),
        float(target.chi2(best)[0]),
        intervals,
        boundary,
        feldman_cousins,
    )


def _at_boundary(
    curve: _Curve, wilks: list[tuple[float | None, float | None]]
) -> tuple[float | None, Intervals]:
    """The one edge of the prior within twice the reach of Wilks' 95% interval, and the intervals for it.

    Δχ² is the profile's own. A parabola through it gives only the σ in which distances are counted.
    """
    values, fitted = curve.physical(curve.values), curve.delta_chi2 < _FAR
    best, edges = values[curve.log_prob.argmax()], curve.scaled.target.space.bounds[:, curve.column]
    reach = max((abs(end - best) for end in wilks[0] if end is not None), default=np.inf)
    near = np.abs(edges - best) < 2 * reach
    # A constraint, or the end of the model, is a boundary that this does not know.
    if len(wilks) > 1 or near.sum() != 1 or np.isinf(curve.delta_chi2).any():
        return None, {}
    boundary = float(edges[near][0])
    curvature = np.polyfit((values[fitted] - best) / reach, curve.delta_chi2[fitted], 2)[0]
    inverse_sigma = np.sqrt(max(curvature, 0)) / reach

    def level_at(level: float, values: Array) -> Array:
        return np.array([critical_delta_chi2(abs(x - boundary) * inverse_sigma, level) for x in values])

    return boundary, {
        name: [
            (boundary if a is None and near[0] else a, boundary if b is None and near[1] else b)
            for a, b in spans
        ]
        for name, spans in curve.intervals(level_at).items()
    }
