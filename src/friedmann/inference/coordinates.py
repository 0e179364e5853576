"""Coordinates in which every prior has unit scale, for samplers and optimisers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.inference.target import Target
from friedmann.parameters.priors import Gaussian


@dataclass(frozen=True)
class Scaled:
    """A Target in which bounded priors are flat on [0, 1] and Gaussian priors are standard normal."""

    target: Target

    @property
    def dimension(self) -> int:
        return self.target.space.dimension

    @cached_property
    def bounded(self) -> Array:
        """Which coordinates run from 0 to 1."""
        return np.array(
            [not isinstance(prior, Gaussian) for prior in self.target.space.priors.values()], bool
        )

    @property
    def bounds(self) -> Array:
        """Shape (2, dimension)."""
        return np.where(self.bounded, [[0], [1]], [[-np.inf], [np.inf]])

    def to_points(self, scaled: Array) -> Array:
        pairs = zip(self.target.space.priors.values(), scaled.T, strict=True)
        return np.column_stack(
            [p.mean + p.sd * u if isinstance(p, Gaussian) else p.from_unit(u) for p, u in pairs]
        )

    def from_points(self, points: Array) -> Array:
        pairs = zip(self.target.space.priors.values(), points.T, strict=True)
        return np.column_stack(
            [(x - p.mean) / p.sd if isinstance(p, Gaussian) else p.to_unit(x) for p, x in pairs]
        )

    def sample_prior(self, rng: np.random.Generator, count: int) -> Array:
        return self.from_points(self.target.space.sample(rng, count))

    def log_prior(self, scaled: Array) -> Array:
        """The normalised prior density of these coordinates, where the constraints hold."""
        log_prior = np.full(len(scaled), -np.log(self.target.space.allowed_share))
        for bounded, u in zip(self.bounded, scaled.T, strict=True):
            if bounded:
                log_prior[~(np.abs(u - 0.5) <= 0.5)] = -np.inf
            else:
                log_prior -= (u * u + np.log(2 * np.pi)) / 2
        return log_prior

    def log_likelihood(self, scaled: Array) -> Array:
        """ln L, and −inf outside the prior or its constraints."""
        return self._log_likelihood(scaled, np.isfinite(self.log_prior(scaled)))

    def _log_likelihood(self, scaled: Array, inside: Array) -> Array:
        log_likelihood = np.full(len(scaled), -np.inf)
        log_likelihood[inside] = self.target.log_densities(self.to_points(scaled[inside]))[1]
        return log_likelihood

    def log_posterior(self, scaled: Array) -> Array:
        log_prior = self.log_prior(scaled)
        return np.asarray(log_prior + self._log_likelihood(scaled, np.isfinite(log_prior)))

    def finite_points(self, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        """`count` prior draws with a finite likelihood, and their ln L."""
        found, log_likelihoods = [], []
        for _ in range(50):
            draws = self.sample_prior(rng, count)
            log_likelihood = self.log_likelihood(draws)
            found.append(draws[np.isfinite(log_likelihood)])
            log_likelihoods.append(log_likelihood[np.isfinite(log_likelihood)])
            if sum(map(len, found)) >= count:
                return np.concatenate(found)[:count], np.concatenate(log_likelihoods)[:count]
        share = sum(map(len, found)) / (50 * count)
        if share * 50 * count > 4 * self.dimension:
            rows = np.arange(count) % sum(map(len, found))
            return np.concatenate(found)[rows], np.concatenate(log_likelihoods)[rows]
        raise InputError(f"The likelihood is finite in only {share:.3%} of the prior. Narrow the priors.")
