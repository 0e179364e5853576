"""The default method: adaptive importance sampling, which a search of another kind must confirm."""

from typing import Any

import numpy as np

from friedmann.inference.agreement import WITHIN_A_SAMPLE, Moments, agreement
from friedmann.inference.coordinates import Scaled
from friedmann.inference.digits import percent
from friedmann.inference.posterior import Check, Posterior, posterior_from_samples
from friedmann.inference.samplers.adaptation import Adaptation
from friedmann.inference.samplers.draws import Draws
from friedmann.inference.target import Target
from friedmann.inference.weights import effective_size, log_mean, moment_errors, normalised
from friedmann.progress import progress

_EFFORTS = (2, 4, 6)
_FEWEST_RETURNS, _MISSED_TAIL = 3, 0.25
_FIRST_REFITS, _MOST_REFITS = 3, 13
_MOST_DRAWS_PER_SAMPLE = 200
# Monte Carlo errors of means and widths, in units of the width. One is worth having if it takes few more
# draws than were asked for, one is worth some refits, one is worth any effort, and the last fails the check.
_AIMED_ERROR, _NEEDED_ERROR, _TOLERATED_ERROR, _ALLOWED_ERROR = 0.008, 0.015, 0.022, 0.025
_MOST_SURPLUS = 2.2


def infer(target: Target, seed: int, ess: int = 5000) -> Posterior:
    """Sample to at least `ess` effective samples, and further where thin tails need it."""
    scaled = Scaled(target)
    with progress("Sampling"):
        draws, no_missed_mode = sample(scaled, ess, np.random.default_rng(seed))
    checks = no_missed_mode, precision_check(draws, ess)
    return posterior_from_draws("exact", scaled, draws, checks=checks, details={"draws": draws.count})


@np.errstate(under="ignore")
def posterior_from_draws(method: str, scaled: Scaled, draws: Draws, **fields: Any) -> Posterior:
    """With the evidence. `fields` are further fields of Posterior."""
    target, weights = scaled.target, normalised(draws.log_weights())
    size, kept = effective_size(weights), weights > 1e-5 / len(weights)
    physical = scaled.to_points(draws.points[kept])
    return posterior_from_samples(
        method,
        target,
        physical,
        weights[kept] / weights[kept].mean(),
        log_posterior=draws.log_likelihood[kept] + target.space.log_prior(physical),
        log_evidence=log_mean(draws.log_weights()),
        log_evidence_error=float(np.sqrt(max(1 / size - 1 / draws.count, 0))),
        ess=size,
        **fields,
    )


@np.errstate(under="ignore")
def sample(scaled: Scaled, ess: int, rng: np.random.Generator) -> tuple[Draws, Check]:
    """Draw, and search for what the draws miss, each time harder, until a search changes nothing.

    The check is the verdict of the last search.
    """
    adaptation = Adaptation(scaled, rng)
    search, pilot = adaptation.search, adaptation.draw(adaptation.batch)
    adaptation.refit(pilot)
    missed = adaptation.look_for_missed(pilot, 1, max(ess, pilot.count))
    draws = _draw_enough(adaptation, ess)
    # Where tempering missed no more than a tail, the second search is light. One simple peak needs none.
    light = missed < _MISSED_TAIL and search.returns >= _FEWEST_RETURNS
    for effort in (int(missed > 0 or search.peaks > 1), *_EFFORTS) if light else _EFFORTS:
        passed, outcome = True, "found nothing that the samples miss"
        if adaptation.look_for_missed(draws, effort, draws.count):
            earlier, draws = draws, _draw_enough(adaptation, ess, draws)
            before, after = (Moments.of_draws(each.points, each.log_weights()) for each in (earlier, draws))
            passed, gaps = agreement(before, after, WITHIN_A_SAMPLE)
            outcome = f"last changed the result by {gaps}"
        if search.returns < _FEWEST_RETURNS:
            passed, outcome = False, f"reached the posterior only {search.returns} times"
        if passed or _lost_in_rounding(draws):
            break
    advice = " There may be more modes: narrow the priors, or choose parameters that the data separate."
    basin = percent(search.smallest_basin)
    reach = f" It would find a mode whose basin holds {basin} of the prior, and may miss a smaller one."
    if local := scaled.target.local:
        reach += f" The starts have {', '.join(local)} as in the posterior."
    detail = f"A search from {search.starts:,} starting points {outcome}." + (reach if passed else advice)
    return draws, Check("no missed mode", passed, detail)


def _draw_enough(adaptation: Adaptation, ess: int, earlier: Draws | None = None) -> Draws:
    """Refit the proposal while that costs less than drawing from it would, and then draw.

    The draws that trained a proposal fit it too well, and would bias the result, so only later ones count,
    and `earlier` ones that were enough but for a region that they missed.
    """
    kept, already = (earlier.batches, earlier.count) if earlier else ((), 0)

    def begun() -> Draws:
        return Draws(*kept, *adaptation.draw(max(adaptation.batch, already // 4)).batches)

    adaptation.refit(adaptation.draw(adaptation.batch))
    for refits in range(_MOST_REFITS):
        error = _NEEDED_ERROR * np.sqrt(max(5000 / ess, 1)) if refits < _FIRST_REFITS and not kept else np.inf
        affordable = already + max(4 * ess + 20_000, 10 * adaptation.batch)
        draws = _top_up(adaptation, begun(), ess, error, affordable)
        if draws.count >= _draws_wanted(draws, ess, error) or _lost_in_rounding(draws):
            return draws
        adaptation.grow()
        adaptation.refit(Draws(*draws.batches[len(kept) :]))
    return _top_up(adaptation, begun(), ess, np.inf, np.inf)


def _top_up(adaptation: Adaptation, draws: Draws, ess: int, error: float, affordable: float) -> Draws:
    """Draw until there are enough, or until it is clear that enough would be more than is affordable."""
    most = _MOST_DRAWS_PER_SAMPLE * max(ess, 2000)
    while draws.count < min(wanted := _draws_wanted(draws, ess, error), most) and wanted < affordable:
        more = np.clip(1.05 * min(wanted, most) - draws.count, 0.1 * draws.count, 4 * draws.count)
        draws = draws.extended(adaptation.scaled, int(more), adaptation.rng)
    return draws


def _draws_wanted(draws: Draws, ess: int, error: float) -> float:
    """How many draws like these would give `ess` effective samples, and this Monte Carlo error at most."""
    if not len(draws.points):
        return np.inf
    weights = normalised(draws.log_weights())
    for_size = draws.count * ess / effective_size(weights)
    variance = draws.count * max(moment_errors(draws.points, weights)) ** 2
    needed = variance / min(error, _TOLERATED_ERROR) ** 2
    return float(max(for_size, needed, min(variance / _AIMED_ERROR**2, _MOST_SURPLUS * for_size, 6 * ess)))


def _lost_in_rounding(draws: Draws) -> bool:
    """Whether ln L is so vast, as in wrong units, that rounding hides its changes and effort is wasted."""
    return bool(len(draws.points) and np.spacing(abs(draws.log_likelihood.max())) > 1e-3)


@np.errstate(under="ignore")
def precision_check(draws: Draws, ess: int) -> Check:
    weights = normalised(draws.log_weights())
    size, (mean_error, width_error) = effective_size(weights), moment_errors(draws.points, weights)
    passed = size >= ess and max(mean_error, width_error) < _ALLOWED_ERROR
    detail = f"{size:,.0f} effective samples; "
    detail += f"Monte Carlo errors {mean_error:.3f}σ in means and {width_error:.1%} in widths."
    advice = " Narrow the priors, choose parameters that the data separate, or use the method 'metropolis'."
    return Check("precision", passed, detail + advice * (not passed))
