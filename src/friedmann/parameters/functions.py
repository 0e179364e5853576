"""Call a user's plain function on many points at once, however it was written."""

import inspect
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import Any, TypeAlias

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.errors import InputError

_Way: TypeAlias = Callable[[Values, Values, tuple[int, ...]], Array]
_PROBE_POINTS = 6
_PROBE_COLUMNS = 6


class UserFunction:
    """A function of named parameters and, optionally, of columns such as the redshift.

    There are three ways to call it: on whole arrays, once per point, or once per number. The fastest is
    taken that gives the numbers of the slowest on a probe, so `if`, `math`, SciPy and `np.max` all work.
    Arithmetic that fails at a point gives NaN there.
    """

    def __init__(self, function: Callable[..., Any], arguments: Sequence[str] | None = None) -> None:
        self.function = function
        self.name: str = getattr(function, "__name__", type(function).__name__)
        declared = {} if arguments is not None else inspect.signature(function).parameters
        if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in declared.values()):
            raise InputError(f"{self.name} must name each argument: no *args, **kwargs or /.")
        self.arguments = tuple(declared if arguments is None else arguments)
        self.defaults = {name: p.default for name, p in declared.items() if p.default is not p.empty}
        self.last_failure = ""
        self._trusted: list[_Way] | None = None

    def __call__(self, values: Values, **columns: Array) -> Array:
        """Shape (points,) for values of that shape; (points, M) with columns of shape (M,) or (points, M)."""
        shape = (len(next(iter(values.values()))),)
        if columns:
            shape = np.broadcast_shapes((*shape, 1), *(column.shape for column in columns.values()))  # type: ignore[assignment]
        if 0 in shape:
            return np.empty(shape)
        columns = {name: column for name, column in columns.items() if name in self.arguments}
        values = {name: values[name] for name in self.arguments if name in values and name not in columns}
        # A function written with jax.numpy would otherwise run in single precision.
        precision = sys.modules["jax"].enable_x64() if "jax" in sys.modules else nullcontext()
        with np.errstate(all="ignore"), precision:
            *faster, slowest = self._trusted or self._probe(values, columns, shape)
            for way in faster:
                with suppress(Exception):
                    return way(values, columns, shape)
            try:
                return slowest(values, columns, shape)
            except Exception as error:
                raise InputError(f"{self.name} failed: {describe_exception(error)}") from error

    def _probe(self, values: Values, columns: Values, shape: tuple[int, ...]) -> list[_Way]:
        """The ways that agree with the slowest one that works, fastest first."""
        limits = _PROBE_POINTS, _PROBE_COLUMNS
        picks = [np.linspace(0, n - 1, min(n, k)).astype(int) for n, k in zip(shape, limits, strict=False)]
        values = {name: value[picks[0]] for name, value in values.items()}
        columns = {name: np.broadcast_to(c, shape)[np.ix_(*picks)] for name, c in columns.items()}
        shape = tuple(len(pick) for pick in picks)
        ways: list[_Way] = [self._at_once, self._by_point, self._by_number]
        results = {}
        with warnings.catch_warnings(action="ignore"):
            for way in ways:
                with suppress(Exception):
                    results[way] = way(values, columns, shape)
        informative = {way: result for way, result in results.items() if np.isfinite(result).any()}
        if not informative:
            return ways[1:] if self._by_number in results or not results else list(results)
        reference = list(informative.values())[-1]
        agreeing = [
            way
            for way, result in informative.items()
            if np.allclose(result, reference, rtol=1e-10, atol=0, equal_nan=True)
        ]
        if len(agreeing) == 1 and self._by_point in informative and self._by_number in informative:
            # A numerical solver inside the function answers within its tolerance, not to rounding.
            close = np.allclose(informative[self._by_point], reference, rtol=1e-7, atol=0, equal_nan=True)
            agreeing = [self._by_point, *agreeing] if close else agreeing
        distinct_points = all(len(np.unique(value)) > 1 for value in values.values())
        if min(shape) > 2 and (distinct_points or shape[0] == _PROBE_POINTS):
            self._trusted = agreeing
        return agreeing

    def _at_once(self, values: Values, columns: Values, shape: tuple[int, ...]) -> Array:
        # Copies, because `z += 1` in the user's function must not change ours.
        parameters = {name: (v[:, None] if len(shape) == 2 else v).copy() for name, v in values.items()}
        result = self.function(**parameters, **{name: column.copy() for name, column in columns.items()})
        return np.broadcast_to(_real(result), shape)

    def _by_point(self, values: Values, columns: Values, shape: tuple[int, ...]) -> Array:
        if len(shape) == 1 or not columns:
            return self._by_number(values, columns, shape)
        result = np.empty(shape)
        table = {name: np.broadcast_to(column, shape) for name, column in columns.items()}
        # Neighbouring rows of one point share a call, with redshifts in order as ODE solvers want them.
        changed = np.zeros(shape[0] - 1, dtype=bool)
        for value in values.values():
            changed |= value[1:] != value[:-1]
        for rows in np.split(np.arange(shape[0]), np.flatnonzero(changed) + 1):
            flat = {name: column[rows].ravel() for name, column in table.items()}
            _, kept, back = np.unique(next(iter(flat.values())), return_index=True, return_inverse=True)
            point = {name: value[rows[0]] for name, value in values.items()}
            answer = self._guarded(point | {name: column[kept] for name, column in flat.items()})
            result[rows] = np.broadcast_to(_real(answer), kept.shape)[back].reshape(len(rows), -1)
        return result

    def _by_number(self, values: Values, columns: Values, shape: tuple[int, ...]) -> Array:
        spread = {name: v[:, None] if len(shape) == 2 else v for name, v in values.items()} | dict(columns)
        flat = [np.broadcast_to(array, shape).ravel() for array in spread.values()]
        if not flat:
            return np.broadcast_to(_real(self._guarded({})), shape)
        answers = [self._guarded(dict(zip(spread, row, strict=True))) for row in zip(*flat, strict=True)]
        return _real(answers).reshape(shape)

    def _guarded(self, arguments: dict[str, Any]) -> Any:
        try:
            return self.function(**arguments)
        except (ArithmeticError, ValueError, RuntimeError) as error:
            # This one says that the function needs single numbers, not that the point is bad.
            if "truth value of an array" in str(error):
                raise
            self.last_failure = describe_exception(error)
            return np.nan


def _real(result: Any) -> Array:
    array = np.asarray(result)
    if array.dtype.kind not in "biufc":
        raise TypeError("it must return a number")
    if np.iscomplexobj(array):
        return np.where(array.imag == 0, array.real, np.nan)
    return array.astype(float, copy=False)


def describe_exception(error: BaseException) -> str:
    """An exception from a user's code on one line, with the place in their file."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = ("site-packages", "dist-packages", __file__.rpartition("parameters")[0], "<frozen")
    theirs = [frame for frame in frames if not any(part in frame.filename for part in libraries)]
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"
