"""One marginal posterior in a few numbers: its moments, its 95% interval or limit, and its modes."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, TypeAlias

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.inference.digits import bound, plus_minus
from friedmann.inference.weights import effective_size, resample

Ends: TypeAlias = tuple[float | None, float | None]
_Quantiles: TypeAlias = Callable[[Array], Array]
_Coordinate: TypeAlias = Callable[[float | Array], Array]

_GAUSSIAN_84TH, _GAUSSIAN_975TH = 0.994458, 1.959964
# The mass next to an end, and the mass after that, from which the density at the end is extrapolated.
_OUTERMOST, _NEXT = 0.03, 0.06
# GetDist gives no 95% limit if the density at both ends is above this share of the peak: exp(−1.96²/2).
_OF_PEAK = 0.1465
# A density that doubles from the outermost mass to the next starts at zero.
_STEEP = 0.5
# A plateau that runs into the end counts, however far below the peak.
_PLATEAU = 0.8
# The prior's own 95% limit excludes 5% of its range. One that excludes hardly more says nothing of the data.
_LEAST_EXCLUDED = 0.1
# With fewer effective samples, the last sample says nothing of where the posterior ends.
_FEWEST = 1000
_MONOTONIC = 0.995
# Modes are separate if the density between them is this much below the typical one of each. Two equal
# Gaussians are then 4.3σ apart.
_VALLEY = 0.25
_SAMPLES_PER_SLICE, _MOST_SLICES = 40, 400


@dataclass(frozen=True)
class Mode:
    """One of several separate modes, with its share of the posterior."""

    mean: float
    sd: float
    share: float

    def __str__(self) -> str:
        return f"{plus_minus(self.mean, self.sd)} ({self.share:.0%})"


@dataclass(frozen=True)
class Estimate:
    """One marginal posterior.

    Attributes:
        lower, upper: The 16th and 84th percentiles.
        lower95, upper95: The central 95% interval. Where the posterior lies against one end of its prior,
            that side is None and the other holds the one-sided 95% limit. Against both, both are None.
        limit: Which side holds a one-sided limit, if either does.
        modes: In rising order, if the posterior has separate ones. The mean may then lie in none of them.
    """

    mean: float
    sd: float
    median: float
    lower: float
    upper: float
    lower95: float | None
    upper95: float | None
    limit: Literal["upper", "lower"] | None
    modes: tuple[Mode, ...] = ()

    def __post_init__(self) -> None:
        modes = (Mode(**mode) if isinstance(mode, Mapping) else mode for mode in self.modes)  # from JSON
        object.__setattr__(self, "modes", tuple(modes))

    @property
    def measured(self) -> bool:
        """Whether the data bound it on both sides."""
        return self.lower95 is not None and self.upper95 is not None

    @property
    def one_sided(self) -> float | None:
        """The 95% limit, if it has one."""
        return None if self.limit is None else self.upper95 if self.limit == "upper" else self.lower95

    @property
    def interval95(self) -> str:
        """Such as "0.28 to 0.32", "< 0.079" or "unconstrained"."""
        ends = [bound(end, self.sd) for end in (self.lower95, self.upper95) if end is not None]
        return {"upper": "< ", "lower": "> ", None: ""}[self.limit] + " to ".join(ends) or "unconstrained"

    def __str__(self) -> str:
        moments = plus_minus(self.mean, self.sd)
        if self.modes:
            return f"{moments}, in separate modes: {' or '.join(map(str, self.modes))}"
        return moments if self.measured else f"{moments}, {self.interval95}" + " (95%)" * bool(self.limit)

    @classmethod
    def gaussian(cls, mean: float, sd: float) -> "Estimate":
        mean, sd = float(mean), float(sd)
        one, two = _GAUSSIAN_84TH * sd, _GAUSSIAN_975TH * sd
        return cls(mean, sd, mean, mean - one, mean + one, mean - two, mean + two, None)


def _moments(samples: Array, weights: Array) -> tuple[float, float]:
    mean = np.average(samples, weights=weights)
    return float(mean), float(np.sqrt(np.average((samples - mean) ** 2, weights=weights)))


def _quantiles(samples: Array, weights: Array) -> _Quantiles:
    order = np.flatnonzero(weights > 0)
    order = order[np.argsort(samples[order])]
    ordered, cumulative = samples[order], np.cumsum(weights[order])
    return lambda shares: np.asarray(ordered[np.searchsorted(cumulative, shares * cumulative[-1])])


def _estimate(
    samples: Array, weights: Array, quantiles: _Quantiles, against: tuple[bool, bool], flat: _Coordinate
) -> Estimate:
    tail = 0.05 if any(against) else 0.025
    median, lower, upper, first, last = quantiles(np.array([0.5, 0.16, 0.84, tail, 1 - tail])).tolist()
    interval = None if against[0] else first, None if against[1] else last
    limit: Any = None if against[0] == against[1] else "upper" if against[0] else "lower"
    modes = _modes(samples, weights, quantiles, flat)
    return Estimate(*_moments(samples, weights), median, lower, upper, *interval, limit, modes)


def _against(quantiles: _Quantiles, ends: Ends, flat: _Coordinate) -> tuple[bool, bool]:
    """Which ends the posterior lies against, by GetDist's rule, in the coordinate where the prior is flat.

    It lies against both if it is dense at both. Otherwise it lies against one that the shortest 95% interval
    touches: one where it is denser than at that interval's other end.
    """

    def density(start: float | Array, mass: float) -> Array:
        low, high = flat(quantiles(np.array([start, start + mass])))
        return np.asarray(mass / (high - low + 1e-300))

    peak = density(np.arange(16) * 0.053, 0.2).max()
    shares, touches, dense = np.array([_OUTERMOST, _OUTERMOST + _NEXT]), [False, False], [False, False]
    for side, (end, inward) in enumerate(zip(ends, (shares, 1 - shares), strict=True)):
        if end is not None:
            spacings = np.abs(np.diff(flat(np.append(end, quantiles(inward))))) + 1e-300
            outermost, following = np.divide((_OUTERMOST, _NEXT), spacings)
            at_end = outermost - (following - outermost) / 3
            dense[side] = at_end > _OF_PEAK * peak
            shortest = at_end > density(0.03 if side else 0.93, 0.04) and outermost > _STEEP * following
            touches[side] = bool(shortest or outermost > _PLATEAU * following)
    low, high = ends
    if any(touches) and low is not None and high is not None:
        limit, far = (quantiles(np.array([0.95])), high) if touches[0] else (quantiles(np.array([0.05])), low)
        if abs((flat(far) - flat(limit)[0]) / (flat(high) - flat(low))) < _LEAST_EXCLUDED:
            return True, True
    return (True, True) if all(dense) else (touches[0], touches[1])


def _valleys(edges: Array, flat: _Coordinate) -> list[float]:
    """Where separate modes meet. `edges` bound slices of equal mass, so a wide slice has a low density."""
    widths = np.diff(flat(edges))
    narrower = np.maximum(np.minimum.accumulate(widths), np.minimum.accumulate(widths[::-1])[::-1])
    dips = np.flatnonzero(_VALLEY * widths[2:-2] > narrower[2:-2]) + 2
    for row in sorted(dips, key=lambda row: -widths[row]):
        if _VALLEY * widths[row] > max(np.median(widths[:row]), np.median(widths[row + 1 :])):
            middle = float(edges[row] + edges[row + 1]) / 2
            return [*_valleys(edges[: row + 1], flat), middle, *_valleys(edges[row + 1 :], flat)]
    return []


def _modes(samples: Array, weights: Array, quantiles: _Quantiles, flat: _Coordinate) -> tuple[Mode, ...]:
    slices = int(np.clip(effective_size(weights) / _SAMPLES_PER_SLICE, 1, _MOST_SLICES))
    if not (valleys := _valleys(quantiles((np.arange(slices + 1) + 0.25) / (slices + 0.5)), flat)):
        return ()
    parts = (np.searchsorted(valleys, samples) == part for part in range(len(valleys) + 1))
    return tuple(
        Mode(*_moments(samples[rows], weights[rows]), float(weights[rows].sum() / weights.sum()))
        for rows in parts
    )


def _sharp_ends(quantiles: _Quantiles) -> Ends:
    """The last sample on each side where the density stops short, rather than tailing off."""
    shares, ends = np.array([0, _OUTERMOST / 5, _OUTERMOST, _OUTERMOST + _NEXT]), []
    for marks in (quantiles(shares), quantiles(1 - shares)):
        last, outermost, further = np.abs(marks[1:] - marks[0]) / shares[1:]
        # A small second mode has a gap behind it.
        ends.append(float(marks[0]) if last < 1.7 * outermost and further < 5 * outermost else None)
    return ends[0], ends[1]


def estimates_from_samples(
    samples: Values,
    weights: Array,
    ranges: Mapping[str, Ends],
    logarithmic: Collection[str] = (),
    constrained: bool = False,
) -> dict[str, Estimate]:
    """An Estimate of each column. Those without a range are derived. `constrained`: the prior has joint cuts.

    A cut, or another parameter's edge, shows as a sharp end of the samples. Whether there is a limit must not
    depend on the coordinate, so a monotonic function of a sampled parameter is bounded where that one is.
    """
    quantiles = {name: _quantiles(column, weights) for name, column in samples.items()}
    flat: dict[str, Any] = {name: np.log if name in logarithmic else np.asarray for name in samples}
    against = {
        name: _against(quantiles[name], ranges.get(name, (None, None)), flat[name]) for name in samples
    }
    if constrained or any(map(any, against.values())):
        if effective_size(weights) >= _FEWEST:
            for name, (below, above) in against.items():
                cut = _against(quantiles[name], _sharp_ends(quantiles[name]), flat[name])
                against[name] = below or cut[0], above or cut[1]
        rows = resample(weights, 1000, np.random.default_rng(0))
        ranks = {name: column[rows].argsort().argsort() for name, column in samples.items()}
        for name, parent in product(samples.keys() - ranges.keys(), ranges):
            correlation = np.corrcoef(ranks[name], ranks[parent])[0, 1]
            if abs(correlation) > _MONOTONIC:
                against[name] = against[parent] if correlation > 0 else against[parent][::-1]
    return {n: _estimate(column, weights, quantiles[n], against[n], flat[n]) for n, column in samples.items()}
