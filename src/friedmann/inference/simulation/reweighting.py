"""Correct a flow with the likelihood, by importance sampling (as in Dax et al. 2023).

A flow's tails may be too thin, and it may lack a mode. So a part of the draws comes from the flow widened,
and a part from the default method's proposal. Every draw is weighted against the mixture of the three.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.inference.agreement import WITHIN_A_SAMPLE, Moments, agreement
from friedmann.inference.coordinates import Scaled
from friedmann.inference.posterior import Check
from friedmann.inference.samplers.draws import Draws
from friedmann.inference.samplers.exact import sample
from friedmann.inference.samplers.proposal import Proposal, blend
from friedmann.inference.weights import effective_size, moment_errors, normalised, pareto_k
from friedmann.networks.flow import Flow
from friedmann.progress import progress

_BATCH, _MOST_BATCHES = 32_000, 16
_WIDEN = 2.0
_WANTED_ESS, _SMALLEST_ESS = 15_000, 5000
_FEW = 50
_AIMED_ERROR, _ALLOWED_ERROR = 0.008, 0.025
_SMALLEST_EFFICIENCY = 0.1
_LARGEST_K = 0.7


@dataclass(frozen=True, eq=False)
class _FlowDensity:
    """A flow for one dataset, moved from the prior's unit cube to scaled coordinates."""

    flow: Flow
    context: Array
    bounded: Array
    widen: float

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        unit = self.flow.sample(rng.random((count, len(self.bounded))), self.context, self.widen)[0]
        return np.where(self.bounded, unit, ndtri(unit.clip(1e-15, 1 - 1e-15)))

    def log_density(self, points: Array) -> Array:
        log_slopes = -(points[:, ~self.bounded] ** 2 + np.log(2 * np.pi)).sum(axis=1) / 2
        unit = np.where(self.bounded, points, ndtr(points))
        return np.asarray(self.flow.log_density(unit, self.context, self.widen) + log_slopes)


def reweight(
    scaled: Scaled, flow: Flow, context: Array, rng: np.random.Generator
) -> tuple[Draws, float, list[Check]] | None:
    """The weighted draws, the flow's own efficiency, and checks. None if a few draws get all the weight."""
    own, wide = (_FlowDensity(flow, context, scaled.bounded, widen) for widen in (1, _WIDEN))
    proposal, checks, draws = Proposal({own: 0.8, wide: 0.2}), [], None
    with progress("Reweighting"):
        with suppress(InputError):  # hardly any of the prior has a finite likelihood
            searched, no_missed_mode = sample(scaled, 1000, rng)
            proposal, checks = blend([proposal, searched.proposal], [0.8, 0.2]), [no_missed_mode]
        for batches in range(1, _MOST_BATCHES + 1):
            fresh = Draws.of(scaled, proposal, _BATCH, rng)
            draws = draws.plus(fresh) if draws else fresh
            if not len(draws.points):
                return None
            weights = normalised(draws.log_weights())
            ess, error = effective_size(weights), max(moment_errors(draws.points, weights))
            is_hopeless = ess * _MOST_BATCHES / batches < _SMALLEST_ESS / 10
            if is_hopeless or (ess >= _WANTED_ESS and error < _AIMED_ERROR):
                break
    if draws is None or not ess >= _FEW:
        return None
    # The raw posterior drops the draws that break a constraint, so they do not count against it.
    raw = own.sample(rng, _BATCH)
    raw = raw[scaled.target.space.allows(scaled.to_points(raw)) & np.isfinite(own.log_density(raw))]
    log_ratios = scaled.log_posterior(raw) - own.log_density(raw)
    efficiency = effective_size(normalised(log_ratios)) / len(raw) if np.isfinite(log_ratios).any() else 0.0
    return draws, efficiency, [_weights_check(weights, error, efficiency), _halves_check(draws, rng), *checks]


def _weights_check(weights: Array, error: float, efficiency: float) -> Check:
    ess, k = effective_size(weights), pareto_k(weights)
    is_precise = ess >= _SMALLEST_ESS and error < _ALLOWED_ERROR
    passed = is_precise and efficiency >= _SMALLEST_EFFICIENCY and k < _LARGEST_K
    detail = (
        f"The flow's efficiency is {efficiency:.1%}. The weights give {ess:,.0f} effective samples, "
        f"a Monte Carlo error of {error:.3f}σ and Pareto k = {k:.2f}."
    )
    advice = " The flow is far from the posterior: train it for longer, or use the method 'exact'."
    return Check("importance weights", passed, detail + advice * (not passed))


def _halves_check(draws: Draws, rng: np.random.Generator) -> Check:
    points, log_weights = draws.points, draws.log_weights()
    first, whole = rng.permutation(len(points)) % 2 == 0, Moments.of_draws(points, log_weights)
    halves = (Moments.of_draws(points[half], log_weights[half]) for half in (first, ~first))
    passed, gaps = min(agreement(half, whole, WITHIN_A_SAMPLE) for half in halves)
    return Check("independent halves agree", passed, f"Half of the draws differs from the whole by {gaps}.")
