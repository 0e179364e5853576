"""Proposals for importance sampling: mixtures, each in coordinates that suit it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.samplers.mixture import MANY_DIMENSIONS, Mixture, fit_mixture
from friedmann.inference.samplers.transforms import Shear, Warp, fit_shear, fit_warp


class Density(Protocol):
    """A normalised density over scaled coordinates. It is asked for only at points inside the prior."""

    def sample(self, rng: np.random.Generator, count: int) -> Array: ...

    def log_density(self, points: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class _Transformed:
    """A mixture in transformed coordinates."""

    transform: Warp | Shear
    mixture: Mixture

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return self.transform.back(self.mixture.sample(rng, count))

    def log_density(self, points: Array) -> Array:
        transformed, log_slopes = self.transform.forward(points)
        return np.asarray(self.mixture.log_density(transformed) + log_slopes.sum(axis=1))


@dataclass(frozen=True, eq=False)
class Proposal:
    """A sum of densities, with shares that sum to 1."""

    shares: dict[Density, float]

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        """Draws in random order. Some may lie outside the prior."""
        ends = np.floor(np.cumsum(list(self.shares.values())[:-1]) * count + rng.random()).astype(int)
        counts = zip(self.shares, np.diff([0, *ends, count]), strict=True)
        draws = [part.sample(rng, own) for part, own in counts]
        return np.asarray(np.concatenate(draws)[rng.permutation(count)])

    def log_density(self, points: Array) -> Array:
        return log_sum([np.log(share) + part.log_density(points) for part, share in self.shares.items()])


def log_sum(terms: Sequence[Array]) -> Array:
    """ln Σ exp, for finite terms."""
    top = np.max(terms, axis=0)
    return np.asarray(top + np.log(sum(np.exp(np.maximum(term - top, -700)) for term in terms)))


def blend(proposals: Sequence[Proposal], shares: Sequence[float]) -> Proposal:
    """One proposal out of several, with these relative shares."""
    blended: dict[Density, float] = {}
    for proposal, share in zip(proposals, shares, strict=True):
        for part, own in proposal.shares.items():
            blended[part] = blended.get(part, 0) + own * share / sum(shares)
    return Proposal(blended)


def fit_proposal(
    points: Array, weights: Array, bounded: Array, most: int, size: float, rng: np.random.Generator
) -> Proposal:
    """Up to `most` components for points worth `size` effective samples. `bounded` marks the flat priors."""
    weights = weights / weights.sum()
    warp = fit_warp(points, weights, bounded)

    def mixture(transform: Warp | Shear) -> Mixture:
        return fit_mixture(transform.forward(points)[0], weights, most, rng, size)

    if len(bounded) < MANY_DIMENSIONS:
        return Proposal({_Transformed(warp, mixture(warp)): 1.0})
    parts: list[Density] = [
        _Transformed(transform, mixture(transform).thickened())
        for transform in (warp, fit_shear(points, weights, bounded, size))
    ]
    # The two fail in different places, so both are kept unless one is far the better.
    lead = weights @ (parts[1].log_density(points) - parts[0].log_density(points))
    shares = dict(zip(parts, np.round(0.5 + np.clip(lead, -0.5, 0.5) * np.array([-1, 1]), 1), strict=True))
    return Proposal({part: share for part, share in shares.items() if share > 0})
