"""Many calls of CLASS: cached, side by side, on this machine or on a Dask cluster."""

import importlib.util
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from friedmann.errors import InputError
from friedmann.processes import processors
from friedmann.progress import console, progress
from friedmann.storage import cache_folder, load_arrays, save_arrays
from friedmann.theory.solver.build import ensure_built, recipe
from friedmann.theory.solver.extrapolation import Extrapolation, extrapolate
from friedmann.theory.solver.request import Failure, Request, Spectrum, run


@dataclass
class Solver:
    """Turns requests into spectra, and keeps count.

    Each call is a process of its own, so a crash costs one point. `scheduler` is the address of a Dask
    cluster; without one the calls run here, one per processor. `time_limit` is in processor seconds.
    """

    scheduler: str | None = None
    time_limit: int = 120
    calls: int = field(default=0, init=False)
    """Calls that ran."""
    cached: int = field(default=0, init=False)
    """Calls that the cache answered."""
    failures: list[Failure] = field(default_factory=list, init=False)

    def solve(
        self, requests: Sequence[Request | Failure], description: str = "CLASS"
    ) -> list[Spectrum | Failure]:
        """A result for each request, in order. Each is cached the moment it is finished."""
        keys = [request.key() if isinstance(request, Request) else request for request in requests]
        wanted = {
            key: request for key, request in zip(keys, requests, strict=True) if isinstance(request, Request)
        }
        known = {key: result for key in wanted if (result := _load(str(key))) is not None}
        self.cached += len(known)
        missing = {key: request for key, request in wanted.items() if key not in known}
        if missing:
            with self._executor() as executor, progress(description, len(missing)) as advance:
                futures = {
                    executor.submit(_call, recipe(), request, self.time_limit): key
                    for key, request in missing.items()
                }
                try:
                    for future in as_completed(futures):
                        key = futures[future]
                        known[key] = self._outcome(future)
                        _store(str(key), known[key])
                        self.calls += 1 + isinstance(missing[key], Extrapolation)
                        advance(1)
                finally:
                    for future in futures:
                        future.cancel()
        results = [key if isinstance(key, Failure) else known[key] for key in keys]
        self.failures += [result for result in results if isinstance(result, Failure)]
        return results

    @contextmanager
    def _executor(self) -> Iterator[Executor]:
        if self.scheduler is None:
            ensure_built()
            with ThreadPoolExecutor(processors()) as pool:
                yield pool
            return
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError("A scheduler needs Dask: `pip install distributed`.") from error
        try:
            client = Client(self.scheduler, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {self.scheduler!r}: {error}") from error
        with client:
            # The scheduler unpickles the calls too. A lambda travels whole, and needs no friedmann to run.
            lacks = lambda: importlib.util.find_spec("friedmann") is None  # noqa: E731
            if client.run_on_scheduler(lacks) or any(client.run(lacks).values()):
                raise InputError(
                    f"friedmann is not installed on all of the Dask cluster at {self.scheduler}. Install it "
                    "for the scheduler as well as for the workers, and start them again."
                )
            if not client.nthreads():
                console.print(f"Waiting for workers to join {self.scheduler}.")
            yield client.get_executor(pure=False)

    def _outcome(self, future: Future[Spectrum | Failure]) -> Spectrum | Failure:
        if self.scheduler is not None:
            from distributed import KilledWorker

            if future.cancelled() or isinstance(future.exception(), CancelledError):
                raise InputError(f"The scheduler at {self.scheduler} was lost. The same command resumes.")
            if isinstance(future.exception(), KilledWorker):
                return Failure("Every Dask worker that took this call died", refused=False)
        return future.result()


def _call(expected_recipe: str, request: Request, time_limit: int) -> Spectrum | Failure:
    if recipe() != expected_recipe:
        raise InputError(
            "A worker has a version of friedmann with another solver. Install the same everywhere."
        )
    return (
        extrapolate(request, time_limit) if isinstance(request, Extrapolation) else run(request, time_limit)
    )


def cached_result(request: Request | Failure) -> Spectrum | Failure | None:
    """The answer to a request, if it is already known."""
    return request if isinstance(request, Failure) else _load(request.key())


def _path(key: str) -> Path:
    return cache_folder("spectra") / key[:2] / f"{key}.safetensors"


def _load(key: str) -> Spectrum | Failure | None:
    try:
        arrays, header = load_arrays(_path(key))
    except InputError:
        return None
    if not arrays:
        return Failure(header["reason"], refused=True)
    return Spectrum(arrays.pop("d_ell"), header, arrays)


def _store(key: str, result: Spectrum | Failure) -> None:
    with suppress(OSError):  # a full or read-only cache costs only time
        if isinstance(result, Spectrum):
            save_arrays(_path(key), {"d_ell": result.d_ell, **result.arrays}, result.derived)
        elif result.refused:
            save_arrays(_path(key), {}, {"reason": result.reason})
