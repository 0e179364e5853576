"""All that a method sees of a problem."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.errors import InputError
from friedmann.parameters.space import ParameterSpace

if TYPE_CHECKING:
    from friedmann.inference.samplers.proposal import Proposal


def _nothing(points: Array) -> Values:
    return {}


@dataclass(frozen=True)
class Target:
    """A prior with a likelihood, a simulator or both. Every function takes points of shape (N, dimension).

    Attributes:
        log_likelihood: Normalised ln L, shape (N,); −inf where the model is not physical.
        simulate: Noisy data like `observed`, shape (N, len(observed)); NaN where the model is not physical.
        derived: Quantities that are cheap and defined at every point, which networks learn too.
        further_derived: Quantities worked out only at posterior samples; NaN where undefined.
        declared: The derived quantities that the user asked for. None of them is left out without a remark.
        latent: Parameters that are meant to be limited by their Gaussian priors.
        log_normalisation: The constant in ln L = log_normalisation − χ²/2.
        local: Parameters in which the likelihood is known only near the posterior, as an emulator's is.
        tempered: If this posterior has been tempered to before, a proposal for each temperature.
    """

    space: ParameterSpace
    log_likelihood: Callable[[Array], Array] | None = None
    simulate: Callable[[Array, np.random.Generator], Array] | None = None
    observed: Array | None = None
    derived: Callable[[Array], Values] = _nothing
    further_derived: Callable[[Array], Values] = _nothing
    declared: tuple[str, ...] = ()
    log_normalisation: float = 0.0
    latent: tuple[str, ...] = ()
    local: tuple[str, ...] = ()
    tempered: "tuple[Proposal, ...]" = ()

    def log_densities(self, points: Array) -> tuple[Array, Array]:
        """ln prior and ln L. The likelihood is never called outside the prior, and is −inf there."""
        if self.log_likelihood is None:
            raise InputError("This method needs a likelihood. For a simulator, use the method 'neural'.")
        log_prior = self.space.log_prior(points)
        inside = np.isfinite(log_prior)
        log_likelihood = np.full(len(points), -np.inf)
        if inside.any():
            log_likelihood[inside] = self.log_likelihood(points[inside])
        return log_prior, np.where(np.isfinite(log_likelihood), log_likelihood, -np.inf)

    def log_posterior(self, points: Array) -> Array:
        """ln prior + ln L, which integrates to the evidence."""
        log_prior, log_likelihood = self.log_densities(points)
        return np.asarray(log_prior + log_likelihood)

    def chi2(self, points: Array) -> Array:
        return -2 * (self.log_densities(points)[1] - self.log_normalisation)
