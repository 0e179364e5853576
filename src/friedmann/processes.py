"""Work in other processes: a grid's cells, half of a slow likelihood, and a command's figures.

A worker leaves the terminal and Ctrl-C to the process that started it, and ends with it even after kill -9.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from typing import Any, TypeVar

import loky

from friedmann.progress import console

Result = TypeVar("Result")


def processors() -> int:
    """How many this process may use, given its affinity and any container's quota."""
    return int(loky.cpu_count())


def has_spare_processor() -> bool:
    """In a grid's worker, or in a user's own pool, all are taken."""
    return multiprocessing.parent_process() is None and processors() > 1


class Worker:
    """One process, which starts with its first task. Leaving a `with` block stops it."""

    def __init__(self) -> None:
        # Unlike the standard pools, loky's neither forks JAX's threads nor runs the user's script again.
        # Before NumPy is loaded there are no such threads, and a fork starts sooner.
        fresh = sys.platform == "linux" and "numpy" not in sys.modules and threading.active_count() == 1
        context = multiprocessing.get_context("fork") if fresh else None
        self._executor = loky.ProcessPoolExecutor(
            1, context=context, initializer=_serve, initargs=[os.getpid()]
        )

    def submit(self, function: Callable[..., Result], *arguments: Any) -> futures.Future[Result]:
        """Whatever goes wrong, even the death of the process, is the future's exception."""
        future = futures.Future[Result]()
        try:
            future = self._executor.submit(function, *arguments)
        except futures.BrokenExecutor as error:
            future.set_exception(error)
        return future

    def stop(self, kill: bool = True) -> None:
        self._executor.shutdown(kill_workers=kill)

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


# Workers that have started, and that wait for their own work. Until then others may give them tasks.
waiting: list[Worker] = []


def succeeded(future: futures.Future[Any], work: str) -> bool:
    """Wait for work that this process could do as well, and say so if it must."""
    if error := future.exception():
        console.print(f"{work} on one processor, since a second process failed ({type(error).__name__}).")
    return error is None


def map_in_forks(function: Callable[[Any], Result], items: Sequence[Any], most: int) -> list[Result]:
    """For a Worker to share out a task: its forks need no imports. Only on Linux are they safe."""
    if sys.platform != "linux" or not items:
        return list(map(function, items))
    context, cores = multiprocessing.get_context("fork"), min(processors(), most)
    # More forks would slow the first item, which may be the longest. But one item left over idles the cores.
    count = len(items) if len(items) <= cores + 1 else cores
    with futures.ProcessPoolExecutor(count, context, _serve, (os.getpid(),)) as forks:
        return list(forks.map(function, [loky.wrap_non_picklable_objects(item, False) for item in items]))


def _serve(parent: int) -> None:
    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    # loky would replace a worker that has grown, and lose what it holds.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    console.quiet = True
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=follow, daemon=True).start()
