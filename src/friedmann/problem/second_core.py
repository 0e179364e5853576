"""A slow likelihood on two cores: within a job, a worker takes half of each large batch.

Threads would gain little, since solving a model's equations is mostly Python. The numbers do not depend on
whether the worker helps, or from when: a batch is always halved in the same place.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import TypeAlias

import numpy as np

from friedmann.arrays import Array, keep_freed_memory
from friedmann.processes import Worker, has_spare_processor, succeeded, waiting
from friedmann.threads import one_blas_thread
from friedmann.usercode.faults import record, watching
from friedmann.usercode.identity import identity

_Function: TypeAlias = Callable[[Array], Array]
_LARGE_BATCH, _PROBES = 400, 32

_adopted: list[_Function] = []


def _adopt(function: _Function, probes: Array, expected: Array) -> None:
    """In the worker, where a user's model may lack something that the script had set."""
    keep_freed_memory()
    _adopted[:] = [function]
    if not np.array_equal(_evaluate(probes)[0], expected):
        raise ValueError("the likelihood differs in another process")


def _evaluate(points: Array) -> tuple[Array, list[str]]:
    with one_blas_thread(), watching() as faults:
        return _adopted[0](points), faults


class _Helper:
    """A job's second process, which holds one function at a time."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._failed = stack, not has_spare_processor()
        self._holding: Halved | None = None

    @cached_property
    def _own(self) -> Worker:
        return self._stack.enter_context(Worker())

    def send(self, halved: "Halved", points: Array) -> Future[tuple[Array, list[str]]] | None:
        """Hand over the points, if the worker is ready for them."""
        if self._failed:
            return None
        if self._holding is not halved:
            # A waiting worker goes on to fork, which is unsafe once a user's code has started threads there.
            borrow = waiting and not identity(halved.subject).code
            self._holding, self.worker = halved, waiting[-1] if borrow else self._own
            probes = points[:_PROBES]
            self.adopted = self.worker.submit(_adopt, halved.function, probes, halved.function(probes))
        ready = self.adopted.done() and self.succeeded(self.adopted)
        return self.worker.submit(_evaluate, points) if ready else None

    def succeeded(self, future: Future[None] | Future[tuple[Array, list[str]]]) -> bool:
        self._failed = not succeeded(future, "Sampling")
        return not self._failed


_helper: ContextVar[_Helper | None] = ContextVar("helper", default=None)


@contextmanager
def second_core() -> Iterator[None]:
    """Around a job, and any within it. The worker starts only if there is work for it."""
    with ExitStack() as stack:
        stack.callback(_helper.reset, _helper.set(_helper.get() or _Helper(stack)))
        yield


class Halved:
    """A function of points. `subject` holds any user's code that it runs.

    The first `points_alone` would be done before a worker was ready.
    """

    def __init__(self, function: _Function, subject: object, points_alone: int) -> None:
        self.function, self.subject, self._points_alone = function, subject, points_alone

    @one_blas_thread()
    def __call__(self, points: Array) -> Array:
        if len(points) < _LARGE_BATCH:
            return self.function(points)
        (first, second), helper = np.array_split(points, 2), _helper.get()
        self._points_alone -= len(points)
        sent = helper.send(self, second) if helper and self._points_alone < 0 else None
        own = self.function(first)
        helped = helper and sent and helper.succeeded(sent)
        other, faults = sent.result() if sent and helped else (self.function(second), [])
        for fault in faults:
            record(fault)
        return np.concatenate([own, other])
