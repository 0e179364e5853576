"""A slow likelihood on two cores: a worker takes half of each large batch.

Threads would gain little, since solving a model's equations is mostly Python. The numbers do not depend on
whether the worker helps, or from when: a batch is always halved in the same place.
"""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np

from friedmann.arrays import Array, keep_freed_memory
from friedmann.inference.target import Target
from friedmann.problem.identities import is_code
from friedmann.problem.problem import Problem
from friedmann.processes import Worker, has_spare_processor, succeeded, waiting
from friedmann.threads import one_blas_thread
from friedmann.usercode.faults import record, watching
from friedmann.usercode.identity import identity

_LARGE_BATCH, _PROBES = 1000, 32
# A fit that needs fewer points would end before its worker had started. One with spectra needs more.
_POINTS_ALONE = 30_000
_MANY_PARAMETERS, _MANY_MEASUREMENTS = 16, 5000

_adopted: list[Problem] = []


def _adopt(problem: Problem, probes: Array, expected: Array) -> None:
    """In the worker, where a user's model may lack something that the script had set."""
    keep_freed_memory()
    _adopted[:] = [problem]
    if not np.array_equal(_evaluate(probes)[0], expected):
        raise ValueError("the likelihood differs in another process")


def _evaluate(points: Array) -> tuple[Array, list[str]]:
    with one_blas_thread(), watching() as faults:
        return _adopted[0].log_likelihood(points), faults


def _is_shared(problem: Problem) -> bool:
    """A user's likelihood may run another program."""
    long = max(dataset.facts.points for dataset in problem.datasets) >= _MANY_MEASUREMENTS
    slow = problem.model.history.is_solved or len(problem.names) >= _MANY_PARAMETERS or long
    return (slow or problem.requirements.solver) and not any(map(is_code, problem.data))


class _Halved:
    def __init__(self, problem: Problem, stack: ExitStack) -> None:
        self._problem, self._stack, self._points = problem, stack, 0
        self._worker: Worker | None = None
        self._adopted: Future[None] = Future()
        self._alone = not has_spare_processor()
        self._points_alone = 0 if problem.requirements.solver else _POINTS_ALONE

    def __call__(self, points: Array) -> Array:
        here = self._problem.log_likelihood
        if len(points) < _LARGE_BATCH:
            return here(points)
        first, second = np.array_split(points, 2)
        self._points += len(points)
        if not self._alone and self._worker is None and self._points > self._points_alone:
            # A waiting worker goes on to fork, which is unsafe once a user's code has started threads there.
            borrow, probes = (
                waiting and not identity((self._problem.model, self._problem.space)).code,
                first[:_PROBES],
            )
            self._worker = waiting[-1] if borrow else self._stack.enter_context(Worker())
            self._adopted = self._worker.submit(_adopt, self._problem, probes, here(probes))
        ready = self._adopted.done() and self._succeeded(self._adopted)
        sent = self._worker.submit(_evaluate, second) if self._worker and ready else None
        own = here(first)
        other, faults = sent.result() if sent and self._succeeded(sent) else (here(second), [])
        for fault in faults:
            record(fault)
        return np.concatenate([own, other])

    def _succeeded(self, future: Future[None] | Future[tuple[Array, list[str]]]) -> bool:
        self._alone = self._alone or not succeeded(future, "Sampling")
        return not self._alone


@contextmanager
def target_on_two_cores(problem: Problem) -> Iterator[Target]:
    """The problem's Target, for use within the block."""
    with ExitStack() as stack:
        shared = _is_shared(problem)
        yield replace(problem.target, log_likelihood=_Halved(problem, stack)) if shared else problem.target
