"""Run a method on a Problem, and put its result through the checks that all methods share."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.inference.methods import DEFAULT, Method, find_method
from friedmann.inference.posterior import Check, Posterior, posterior_from_estimates
from friedmann.inference.prior_limits import prior_limits
from friedmann.inference.samplers.optimiser import best_fit
from friedmann.problem.goodness import fit_checks
from friedmann.problem.lost_region import lost_region
from friedmann.problem.model_check import require_valid_data
from friedmann.problem.problem import Problem
from friedmann.problem.separate_fits import SeparateFits
from friedmann.theory.step import extended, tempered, verify
from friedmann.threads import one_blas_thread
from friedmann.usercode.faults import watching

_LARGEST_CHI2_ERROR = 0.005
_DRAWS, _CANDIDATES = 3000, 1000
_MOST_INVALID = 0.02


def solve(problem: Problem, method: str | Method = DEFAULT, seed: int = 0, **options: Any) -> Posterior:
    """The checked posterior of a Problem that `theory.prepare` has made ready."""
    chosen = find_method(method)
    started = time.perf_counter()

    def run(problem: Problem) -> Posterior:
        return chosen.run(tempered(problem), seed, **options)

    with one_blas_thread(), np.errstate(all="ignore"), watching() as faults:
        if problem.names:
            posterior = run(problem)
            if wider := extended(problem, posterior):
                posterior = run(problem := wider)
            if not _resolved(problem, posterior):
                problem = replace(problem, fine_grid=True)
                posterior = run(problem)
            posterior = assess_fit(problem, posterior, seed, faults)
        else:
            posterior = _scored(replace(problem, fine_grid=True), chosen.name, faults)
    details = {**posterior.details, **({"fine_grid": True} if problem.fine_grid else {})}
    return verify(problem, replace(posterior, seconds=time.perf_counter() - started, details=details))


def _resolved(problem: Problem, posterior: Posterior) -> bool:
    """Whether the quick quadrature and compressed data give the fine grid's χ² at posterior samples.

    They do unless H(z) has a feature so narrow that it falls between the quadrature's nodes. An emulator's
    outputs are left as they are, since CLASS has tested those.
    """
    if problem.fine_grid or posterior.weights is None:
        return True
    points = posterior.draw(16)
    quick = problem.predictions(points)
    fine = replace(quick, fine_grid=True, boltzmann=quick.boltzmann and (lambda _: quick.solver_output))
    return bool(np.all(np.abs(problem.score(fine) - problem.score(quick)) < _LARGEST_CHI2_ERROR))


def assess_fit(problem: Problem, posterior: Posterior, seed: int, faults: Sequence[str] = ()) -> Posterior:
    """Add the shared checks and remarks, and for a method with samples the best fit."""
    rng, target = np.random.default_rng(seed), problem.target
    if posterior.weights is None:
        best = best_fit(target, problem.space.sample(rng, _CANDIDATES), rng, searches=8)
        draws = _near(problem, best, posterior, rng)
    else:
        draws = posterior.draw(_DRAWS, seed)
        candidates = draws[:_CANDIDATES].copy()
        if posterior.log_posterior is not None:
            candidates[0] = problem.space.points(posterior.samples)[posterior.log_posterior.argmax()]
        best = best_fit(target, candidates, rng)
        posterior = problem.with_best_fit(posterior, best)
    customary = [name for dataset in problem.datasets for name in dataset.facts.parameters]
    cut, lost = assess_region(problem, draws, faults)
    with watching():
        checks, tensions = fit_checks(SeparateFits(problem, best, draws))
    remarks = [*prior_limits(target, posterior, customary), *lost, *problem.remarks, *posterior.remarks]
    return replace(
        posterior,
        checks=(*posterior.checks, *checks, *cut),
        remarks=tuple(dict.fromkeys(remarks)),
        fault=lost[0] if lost else "",
        details={**posterior.details, **({"tension": tensions} if tensions else {})},
    )


def assess_region(problem: Problem, draws: Array, faults: Sequence[str]) -> tuple[list[Check], list[str]]:
    """Refuse data that do not hold at these posterior draws, and check that no fault cuts into them."""
    require_valid_data(problem, draws[:_CANDIDATES], "the posterior", _MOST_INVALID)
    return lost_region(problem, draws, faults)


def _near(problem: Problem, best: Array, posterior: Posterior, rng: np.random.Generator) -> Array:
    """Points about the best fit, for a method that gives only widths. Its correlations are unknown."""
    widths = np.array([posterior[name].sd for name in problem.names])
    widths = np.where(widths > 0, widths, problem.space.sample(rng, _CANDIDATES).std(axis=0))
    points = best + widths * rng.standard_normal((_DRAWS, len(best)))
    return np.vstack([best, best, points[np.isfinite(problem.target.log_posterior(points))]])


def _scored(problem: Problem, method: str, faults: list[str]) -> Posterior:
    """With no free parameter there is nothing to sample, and the evidence is the likelihood."""
    point = np.empty((1, 0))
    log_evidence = float(problem.target.log_posterior(point)[0])
    if not np.isfinite(log_evidence):
        cause = "".join(f" {fault}." for fault in faults)
        raise InputError(f"{problem.model.name} has zero likelihood at the fixed values.{cause}")
    require_valid_data(problem, point, "its fixed values", 0)
    checks, _ = fit_checks(SeparateFits(problem, point[0], point))
    posterior = posterior_from_estimates(
        method,
        problem.target,
        {},
        log_evidence=log_evidence,
        log_evidence_error=0.0,
        checks=tuple(checks),
        remarks=problem.remarks,
    )
    return problem.with_best_fit(posterior, point[0])
