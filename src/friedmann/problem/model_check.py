"""Check a model against its priors and data, before any time is spent on sampling."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import Background
from friedmann.cosmology.parts.dark_energy import DarkEnergy
from friedmann.datasets.dataset import Conditional
from friedmann.errors import InputError
from friedmann.problem.curvature import require_declared_curvature
from friedmann.problem.identifiability import check_identifiable
from friedmann.problem.own_datasets import checked_chi2, is_own
from friedmann.problem.problem import Problem
from friedmann.theory import Predictions, SolverOutput
from friedmann.usercode.faults import watching
from friedmann.usercode.functions import require_repeatable

_DRAWS, _DRAWS_IF_FEW_SURVIVE = 512, 4096
_COMPARED = 6
_LEAST_SHARE = 0.01
_WHOLE_PRIOR = 0.999
_NOTABLE_EVIDENCE = 0.05
# In H²(0)/H0². The second lets radiation be left out of the budget, which moves H0 by under 0.01 km/s/Mpc.
_ROUNDING, _HARMLESS = 1e-6, 2e-4


def check_model(problem: Problem) -> tuple[str, ...]:
    """Raise InputError if the model is invalid for these priors and data; otherwise return remarks on it."""
    problem = replace(problem, boltzmann=None, fine_grid=False)
    # Whether a model is refused must not depend on the seed of the fit.
    rng, z = np.random.default_rng(0), problem.redshifts
    with np.errstate(all="ignore"), watching() as faults:
        for count in (_DRAWS, _DRAWS_IF_FEW_SURVIVE):
            points = problem.space.sample(rng, count)
            background = problem.predictions(points)
            _require_density_today(background, faults)
            e2 = background.e2(z)
            physical = ((e2 > 0) & (e2 < np.inf)).all(axis=1)
            if physical.mean() > 5 * _LEAST_SHARE:
                break
        remarks = [*_normalisation(problem, points, e2[:, 0]), *_lost_prior(background, z, e2, faults)]
        points, needs = points[physical], problem.requirements
        universes = problem.predictions(points[:_DRAWS])
        for part in problem.model.parts_for(needs.predictions):
            remarks += part.check(universes)
        _require_pointwise_data(problem, points[:_COMPARED])
        require_declared_curvature(problem, points[0])
        require_valid_data(problem, points[:_DRAWS], "the prior", _WHOLE_PRIOR)
        # A fault in a derived quantity should not wait for the end of the fit.
        replace(problem, boltzmann=_no_spectra if needs.solver else None).target.further_derived(points[:8])
        return (*remarks, *(check_identifiable(problem, points, z) if problem.names else ()))


def require_valid_data(problem: Problem, points: Array, among: str, most: float) -> None:
    """Refuse data whose assumptions fail at more than the share `most` of these points."""
    predictions = problem.predictions(points)
    for dataset in (each for each in problem.datasets if isinstance(each, Conditional)):
        for message, broken in dataset.violations(predictions).items():
            if (share := broken.mean()) > most:
                raise InputError(
                    f"{dataset.facts.name} does not hold for {problem.model.name} in {share:.0%} of {among}. "
                    f"{message}"
                )


def _require_pointwise_data(problem: Problem, points: Array) -> None:
    """Refuse a user's dataset whose χ² at a point is random, or depends on the rest of the batch."""
    for dataset in problem.datasets:
        if is_own(dataset) and not problem.needs_solver(dataset):
            first, again, *alone = (
                checked_chi2(dataset, problem.predictions(some))
                for some in (points, points, *points[:, None])
            )
            require_repeatable(dataset.facts.name, first, again)
            if not np.allclose(first, np.concatenate(alone), rtol=1e-3, atol=1e-3, equal_nan=True):
                raise InputError(
                    f"chi2 of {dataset.facts.name} gives one universe different numbers alone and in a "
                    "batch. Each row of a prediction is a universe: do not index, sum or average across rows."
                )


def _no_spectra(predictions: Predictions) -> SolverOutput:
    return SolverOutput({}, defaultdict(lambda: np.full(len(predictions), np.nan)))


def _because(faults: list[str]) -> str:
    return f" {faults[0]}." if faults else ""


def _require_density_today(background: Background, faults: list[str]) -> None:
    if not isinstance(background.model.history, DarkEnergy):
        return
    today, history = background.history(np.linspace(0, background.z_max, 5)[1:])
    if not np.isfinite(today).any():
        where = " at z = 0" if np.isfinite(history).any() else ""
        raise InputError(
            f"The dark-energy density of {background.model.name} is not finite{where} anywhere in the "
            f"prior.{_because(faults)}"
        )
    if not np.nan_to_num(today).any() and background.values["Omega_de"].any():
        raise InputError(
            f"The dark-energy density of {background.model.name} is zero today, so it cannot be scaled to "
            "close the budget. Return the whole density, with its constant part."
        )
    # Scaling by a negative number would turn the function upside down.
    if (negative := (today[:, 0] < -_ROUNDING) & (background.values["Omega_de"] > 0)).any():
        raise InputError(
            f"The dark-energy density of {background.model.name} is negative today in {negative.mean():.0%} "
            f"of the prior, as low as {np.nanmin(today):.3g}. If the function is w(z), put "
            "@friedmann.equation_of_state above it. If it is a density, keep it positive today: narrow the "
            "priors, or return f(z)/f(0)."
        )


def _normalisation(problem: Problem, points: Array, today: Array) -> list[str]:
    miss = np.abs(np.where(np.isfinite(today), today, 1) - 1)
    worst = miss.argmax()
    if miss[worst] <= _ROUNDING:
        return []
    finding = (
        f"H(0) ≠ H0 in the model {problem.model.name}: H²/H0² at z = 0 is {today[worst]:.6g} for "
        + problem.space.describe(points[worst])
    )
    if miss[worst] < _HARMLESS:
        return [f"{finding}. H0 is off by up to {miss[worst] / 2:.1e} of itself."]
    raise InputError(
        f"{finding}, and must be 1. Give H²/H0², not H or H², and close the budget: write one density as "
        "1 minus the others."
    )


def _lost_prior(background: Background, z: Array, e2: Array, faults: list[str]) -> list[str]:
    bad = ~((e2 > 0) & (e2 < np.inf))
    lost = np.flatnonzero(bad.any(axis=1))
    if not len(lost):
        return []
    first = bad[lost].argmax(axis=1)
    finite = np.isfinite(e2[lost, first])
    fault = "negative" if finite.all() else "negative or not finite" if finite.any() else "not finite"
    share = len(lost) / len(e2)
    lowest, typical = z[first.min()], z[np.sort(first)[len(first) // 2]]
    where = f"z = {typical:.3g}" + (f" (for some draws from z = {lowest:.3g})" if lowest < typical else "")
    amount = f"about {share:.0%}" if share < 0.99 else f"{share:.1%}"
    name = background.model.title or background.model.name
    finding = f"H² of the model {name} is {fault} at {where} in {amount} of the prior"
    if share > 1 - _LEAST_SHARE:
        raise InputError(f"{finding}.{_because(faults)} Mend the model, or move the priors.")
    # Wide priors on H0 and omega_cdm hold Ω_m > 1. The data rule that out for ΛCDM too, so losing it costs a
    # model nothing in ln B.
    overfull = background.values["Omega_m"][lost] > 1 if background.has_radiation else np.zeros(len(lost))
    notable = -np.log1p(-(len(lost) - overfull.sum()) / len(e2)) >= _NOTABLE_EVIDENCE
    # A fault is reported after sampling, with its distance from the posterior.
    if not notable or (faults and not finite.any()):
        return []
    cost = -np.log1p(-share)
    return [f"{finding}. That part has zero likelihood, which lowers ln Z by {cost:.2f}."]
