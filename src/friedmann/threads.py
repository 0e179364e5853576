"""The limit on BLAS threads."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """To find them takes milliseconds, and only an import adds one."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are small: more threads gain nothing, and would tie the last digits to the machine.

    SciPy brings a BLAS of its own, which is limited only if it was imported before.
    """
    with _libraries(len(sys.modules)).limit(limits=1, user_api="blas"):
        yield
