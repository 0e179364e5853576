"""Test the shipped emulator where a problem's posterior lies, and correct it if need be."""

import time
from dataclasses import replace

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.gaussian_process.population import Population
from friedmann.gaussian_process.refine import Evaluations, Refined, compare, extend, outermost, refine
from friedmann.parameters.space import lattice
from friedmann.progress import console
from friedmann.storage import fingerprint
from friedmann.theory.emulator.checks import failure_reasons
from friedmann.theory.emulator.emulated import FitEmulator, Training, within_limits
from friedmann.theory.emulator.journal import Journal
from friedmann.theory.emulator.likelihood import SolverLikelihood
from friedmann.theory.fittable import Fittable
from friedmann.theory.solver.calls import Solver
from friedmann.theory.spectra import beyond_limits
from friedmann.threads import one_blas_thread

# The shares of the posterior that must lie among the shipped calls: to make no call, and to test first.
_TRUSTED_SHARE, _PROMISING_SHARE = 0.995, 0.5
_IN_TAILS = 6


@np.errstate(all="ignore")
def train(problem: Fittable, scheduler: str | None = None) -> FitEmulator:
    """The emulator of a problem that needs the solver, with the evidence for it.

    A fit that was killed asks for the same points again, and finds the finished ones in the cache.
    """
    problem.model.require("spectra")
    started = time.perf_counter()
    likelihood = SolverLikelihood(problem, Solver(scheduler))
    _require_some_spectra(likelihood)
    with one_blas_thread():
        refined = _refined(likelihood, likelihood.first_population())
    training = Training(refined, likelihood.solver, time.perf_counter() - started)
    return replace(likelihood.emulator, correction=refined.correction, training=training)


def train_further(likelihood: SolverLikelihood, training: Training, samples: Array) -> FitEmulator:
    """An emulator that has learnt at these posterior samples too. Its time counts as the sampler's."""
    console.print("The posterior reaches beyond the emulator's training. Training it there too.")
    folder = Journal(likelihood).folder / fingerprint(samples)[:24]
    refined = extend(likelihood, training.refined, samples, folder)
    training = replace(training, refined=refined)
    return replace(likelihood.emulator, correction=refined.correction, training=training)


def _refined(likelihood: SolverLikelihood, population: Population) -> Refined:
    covered = likelihood.covered(population.posterior)
    if not likelihood.problem.model.shipped(likelihood.problem.space.fixed):
        doubt = "was not made for this model"
    elif covered.mean() < _TRUSTED_SHARE:
        doubt = f"leaves out {1 - covered.mean():.1%} of this posterior"
    elif (refined := _without_calls(likelihood, population)).trial.passed:
        return refined
    else:
        doubt = "may not be accurate enough for this posterior"
    test_first, journal = covered.mean() > _PROMISING_SHARE, Journal(likelihood)
    task = "Testing it against" if test_first else "Training it on"
    console.print(f"The shipped emulator {doubt}. {task} CLASS. A killed fit resumes.")
    # From the end, since the test's random samples are the first.
    doubtful = population.posterior[~covered][::-1]
    try:
        known = Evaluations(earlier := journal.earlier_points, likelihood.evaluate(earlier))
        refined = refine(likelihood, population, journal.folder, known, test_first, doubtful)
    except InputError as error:
        raise InputError(f"{error} {failure_reasons(likelihood.solver.failures)}".strip()) from None
    journal.share(refined.calls.points)
    return refined


def _without_calls(likelihood: SolverLikelihood, population: Population) -> Refined:
    """A trial in which these data meet the shipped emulator's likely errors, inside its region."""
    bulk, wide = (each[likelihood.covered(each)] for each in (population.posterior, population.tempered))
    points = np.vstack([bulk[:200], wide[outermost(likelihood.features(wide), _IN_TAILS)]])
    trial = compare(likelihood, None, population, points, likelihood.shipped_errors(points), _IN_TAILS)
    no_calls = Evaluations(points[:0], np.empty((0, likelihood.blocks.size)))
    return Refined(None, trial, population, no_calls, rounds=0)


def _require_some_spectra(likelihood: SolverLikelihood) -> None:
    problem = likelihood.problem
    if not likelihood.names:
        raise InputError("Every parameter of the spectra is fixed. Free one, or use `friedmann spectrum`.")
    points = problem.space.from_unit(lattice(2**12, problem.space.dimension))
    universes = problem.predictions(points[problem.space.allows(points)])
    if not within_limits(universes).any():
        limits = beyond_limits(universes)
        reason = max(limits, key=lambda name: limits[name].sum())
        raise InputError(f"{problem.model.name} has no spectra anywhere in this prior. {reason}.")
