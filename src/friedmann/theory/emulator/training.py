"""Fit CMB spectra: test the shipped emulator where a Problem's posterior lies, and correct it if need be."""

import time

import numpy as np

from friedmann.arrays import Array
from friedmann.cmb import theory
from friedmann.errors import InputError
from friedmann.gaussian_process.population import Population
from friedmann.gaussian_process.refine import Refined, compare, outermost, refine
from friedmann.gaussian_process.trial import ALLOWED_ERROR
from friedmann.inference.posterior import Check
from friedmann.parameters.space import lattice
from friedmann.problem.problem import Problem
from friedmann.progress import console
from friedmann.theory.emulator import shipped
from friedmann.theory.emulator.checks import Emulated, failure_reasons
from friedmann.theory.emulator.journal import Journal
from friedmann.theory.emulator.likelihood import BandEmulator, SolverLikelihood, carried
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.limits import beyond_limits
from friedmann.threads import one_blas_thread

# The shares of the posterior that must lie among the shipped calls: to make no call, and to test first.
_TRUSTED_SHARE, _PROMISING_SHARE = 0.995, 0.5
_LEFT_OUT, _LEFT_OUT_IN_TAILS = 24, 6
# Near the region's edge the calls that are left out understate the error, so they get half of its limit.
_TRUSTED_ERROR = ALLOWED_ERROR / 2


def emulate(problem: Problem, scheduler: str | None = None) -> Problem:
    """A Problem with CMB data, made ready to be called, as other samplers need.

    Its spectra come from an emulator that was tested where the posterior lies, and is rough far from there.
    `scheduler` is the address of a Dask cluster. An emulator that fails a check raises InputError.
    """
    if not isinstance(problem, Problem):
        raise InputError("emulate takes a Problem: friedmann.emulate(friedmann.define(model, data)).")
    if not problem.requirements.windows:
        return problem
    emulated = train_emulator(problem, scheduler)
    checks = emulated.checks(emulated.refined.population.posterior)
    if failed := [f"Failed check, {check.name}: {check.detail}" for check in checks if not check.passed]:
        raise InputError(" ".join(failed))
    return emulated.problem


@np.errstate(all="ignore")
def train_emulator(problem: Problem, scheduler: str | None = None) -> Emulated:
    """The emulator of a Problem with spectra, with the evidence for it.

    A fit that was killed asks for the same points again, and finds the finished ones in the cache.
    """
    theory.require_spectra(problem.model)
    started = time.perf_counter()
    likelihood = SolverLikelihood(problem, Solver(scheduler))
    _require_carried(likelihood)
    with one_blas_thread():
        population = likelihood.first_population()
        covered = likelihood.covered(population.posterior).mean()
        if not shipped.was_tested_on(problem):
            doubt = "was not made for this model, or for these neutrino masses"
        elif covered < _TRUSTED_SHARE:
            doubt = f"does not cover {1 - covered:.1%} of this posterior"
        else:
            refined = _on_shipped_calls(likelihood, population)
            if refined.trial.score <= 1 and refined.trial.error <= _TRUSTED_ERROR:
                return Emulated(likelihood, refined, time.perf_counter() - started)
            doubt = "may not be accurate enough for this posterior"
        console.print(f"The shipped emulator {doubt}.")
        refined = _on_fresh_calls(likelihood, population, covered > _PROMISING_SHARE)
    return Emulated(likelihood, refined, time.perf_counter() - started)


def _on_shipped_calls(likelihood: SolverLikelihood, population: Population) -> Refined:
    """A trial without CLASS: the errors at shipped calls, each left out in turn, are put to these data.

    They say nothing of points beyond their region, so the trial keeps inside it.
    """
    bulk, wide = (each[likelihood.covered(each)] for each in (population.posterior, population.tempered))
    tails = wide[outermost(likelihood.features(wide), _LEFT_OUT_IN_TAILS)]
    points = np.vstack([bulk[:_LEFT_OUT], tails])
    trial = compare(likelihood, None, population, points, likelihood.shipped_errors(points), len(tails))
    return Refined(None, trial, population, points[:0], np.empty(0, dtype=bool), rounds=0)


def _on_fresh_calls(likelihood: SolverLikelihood, population: Population, test_first: bool) -> Refined:
    journal = Journal(likelihood)
    task = "Testing the emulator against" if test_first else "Training the emulator on"
    console.print(f"{task} CLASS. A killed fit resumes.")
    # From the end, since the test's random samples are the first.
    doubtful = population.posterior[~likelihood.covered(population.posterior)][::-1]
    try:
        refined = refine(
            likelihood, population, journal.folder, journal.earlier_points(), test_first, doubtful
        )
    except InputError as error:
        raise InputError(f"{error} {failure_reasons(likelihood.solver.failures)}".strip()) from None
    journal.share(refined.points)
    return refined


@np.errstate(all="ignore")
def check_interval_ends(problem: Problem, points: Array) -> Check:
    """Test the emulator at a profile's best fit and interval ends, which may lie outside the posterior."""
    likelihood, name = SolverLikelihood(problem, Solver()), "emulator at the intervals"
    if not len(points):
        return Check(name, False, "The profile has no best fit to test.")
    sources = {"calls of CLASS": (likelihood.evaluate, 2 * ALLOWED_ERROR)}
    uncorrected = isinstance(problem.boltzmann, BandEmulator) and problem.boltzmann.correction is None
    if uncorrected and shipped.was_tested_on(problem) and likelihood.covered(points).all():
        sources = {"shipped calls of CLASS": (likelihood.shipped_errors, 2 * _TRUSTED_ERROR), **sources}
    for calls, (source, limit) in sources.items():
        residuals = source(points)
        if failed := np.sum(~np.isfinite(residuals).all(axis=1)):
            reasons = failure_reasons(likelihood.solver.failures)
            return Check(
                name, False, f"{failed} of {len(points)} calls failed, so the error is unknown. {reasons}"
            )
        error = np.abs(likelihood.chi2(points, residuals) - problem.chi2(points)).max()
        detail = f"χ² is off by at most {error:.2f} on {len(points)} {calls}, at the best fit and the ends."
        if error <= limit:
            return Check(name, True, detail)
    return Check(name, False, detail + " Use the posterior instead.")


def _require_carried(likelihood: SolverLikelihood) -> None:
    problem = likelihood.problem
    if not likelihood.names:
        raise InputError("Every parameter of the spectra is fixed. Free one, or use `friedmann spectrum`.")
    points = problem.space.from_unit(lattice(2**12, problem.space.dimension))
    universes = problem.predictions(points[problem.space.allows(points)])
    if not carried(universes).any():
        limits = beyond_limits(universes)
        reason = max(limits, key=lambda name: limits[name].sum())
        raise InputError(f"{problem.model.name} has no spectra anywhere in this prior. {reason}.")
