"""Faults in users' code. One that loses a single point is recorded, so that the fit can report it."""

import os
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from friedmann.errors import InputError

_MOST_KEPT = 3
_OURS = f"{Path(__file__).parents[1]}{os.sep}"
_LIBRARIES = ("site-packages", "dist-packages", "<frozen", _OURS, sysconfig.get_path("stdlib"))
_recorded: ContextVar[list[str] | None] = ContextVar("recorded", default=None)


@contextmanager
def watching() -> Iterator[list[str]]:
    """Yield a list that gains the first few faults of the block. An outer block does not see them."""
    faults: list[str] = []
    token = _recorded.set(faults)
    try:
        yield faults
    finally:
        _recorded.reset(token)


def record(message: str) -> None:
    """Say why some point got no value, in a sentence without its full stop."""
    faults = _recorded.get()
    if faults is not None and len(faults) < _MOST_KEPT and message not in faults:
        faults.append(message)


def record_exception(name: str, error: Exception) -> None:
    # Describing an exception is slow, so the first stands for all.
    if _recorded.get() == []:
        record(f"{name} raised {describe_exception(error)}")


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Turn whatever stops the user's function `name`, even sys.exit, into an InputError."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{name} failed: {describe_exception(error)}") from error


def is_library(file: str) -> bool:
    """Whether a source file is installed, as this package is, and so not the user's."""
    return any(part in file for part in _LIBRARIES)


def describe_exception(error: BaseException) -> str:
    """An exception from a user's code on one line, with the place in their file.

    The file goes by its bare name, since reports are shared and a folder may name its owner.
    """
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not is_library(frame.filename)]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return f"{kind}{' '.join(str(error).split())}{place}"
