"""The one way from a job to the solver: `prepare` a problem before its fit, and `verify` the result.

Each leaves alone a problem that needs no solver.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar, cast

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.inference.posterior import Check, Posterior
from friedmann.inference.target import Target
from friedmann.theory.fittable import Fittable

if TYPE_CHECKING:
    from friedmann.theory.emulator.checks import Verifier


_Problem = TypeVar("_Problem", bound=Fittable)
_Result = TypeVar("_Result")
_CANDIDATES = 3000  # more than the check draws, so that the training reaches farther


def prepare(problem: _Problem, scheduler: str | None = None) -> _Problem:
    """The problem, able to give all that it requires. `scheduler` is the address of a Dask cluster."""
    if not problem.requirements.solver:
        if scheduler is not None:
            raise InputError("A scheduler runs CLASS, and these data need no spectra.")
        return problem
    from friedmann.theory.emulator.training import train

    return problem.with_boltzmann(train(problem, scheduler))


def tempered(problem: Fittable) -> Target:
    """A prepared problem's Target, with the tempering that `prepare` has done if it needed no call."""
    if (verifier := _verifier(problem)) is None:
        return problem.target
    proposals = verifier.refined.population.proposals
    return replace(problem.target, tempered=proposals, local=verifier.likelihood.measured)


def extended(problem: _Problem, posterior: Posterior) -> _Problem | None:
    """The problem with an emulator trained further, if this posterior lies beyond its training."""
    if (verifier := _verifier(problem)) is None or not verifier.outgrown(posterior):
        return None
    from friedmann.theory.emulator.training import train_further

    samples = posterior.draw(_CANDIDATES)
    return problem.with_boltzmann(train_further(verifier.likelihood, verifier.training, samples))


def verify(problem: Fittable, posterior: Posterior) -> Posterior:
    """A posterior of a prepared problem, with the emulator's checks and cost, and a best fit that holds."""
    verifier = _verifier(problem)
    return posterior if verifier is None else verifier.annotate(posterior)


def emulator_checks(problem: Fittable) -> list[Check]:
    """The emulator's checks of a prepared problem, for use with a sampler that is not ours."""
    verifier = _verifier(problem)
    return [] if verifier is None else verifier.checks(verifier.refined.population.posterior)


def confirmed(
    problem: _Problem, search: Callable[[_Problem], tuple[_Result, Array]], place: str
) -> tuple[_Result, Sequence[Check]]:
    """The result of a search, which also returns the points that it rests on, named `place`.

    Where χ² at those is not CLASS's, the emulator learns there and the search is repeated.
    """
    verifier = _verifier(problem)
    if verifier is None:
        return search(problem)[0], []
    result, _, check = verifier.confirm(lambda each: search(cast(_Problem, each)), place)
    return result, [check]


def _verifier(problem: Fittable) -> "Verifier | None":
    if problem.boltzmann is None:
        return None
    from friedmann.theory.emulator.checks import Verifier

    return Verifier.of(problem)
