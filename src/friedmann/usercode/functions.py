"""Call a user's plain function on many points at once, however it was written."""

import inspect
import sys
import warnings
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any, TypeAlias

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.errors import InputError
from friedmann.usercode.faults import blamed_on, record_exception, watching
from friedmann.usercode.identity import hold

_CallStyle: TypeAlias = Callable[["UserFunction", Values, Values, tuple[int, ...]], Array]
_PROBE_SHAPE = (5, 7)
# A numerical solver inside a function answers within its tolerance, not to rounding.
_ROUNDING, _SOLVER_TOLERANCE = 1e-10, 1e-6
# A solver that starts from its last answer differs by less, and an adaptive quadrature would chase more.
_REPEATABLE = 1e-8


class UserFunction:
    """A function of named parameters and, optionally, of columns such as the redshift.

    It can be called in three styles: on whole arrays, once per point, or once per number. The fastest is
    taken that gives the numbers of the slowest on a probe, so `if`, `math`, SciPy and `np.max` all work.
    The probe is repeated on calls 1, 2, 4, 8, … Arithmetic that fails at a point gives NaN there,
    and its exception is recorded.

    Attributes:
        outputs: How many numbers it returns at a point. Several make a last axis, and allow no columns.
    """

    # What the calls have shown so far is no part of its identity.
    scratch = ("_trusted", "_refuted", "_calls", "_wraps_numbers")

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise InputError(f"Expected a function, not {function!r}. Priors go by name: w0=Uniform(-2, 0).")
        self.function = function
        self.name: str = getattr(function, "__name__", type(function).__name__)
        declared = inspect.signature(function).parameters
        if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in declared.values()):
            raise InputError(f"{self.name} must name each argument: no *args, **kwargs or /.")
        self.arguments = tuple(declared)
        self.defaults = {name: p.default for name, p in declared.items() if p.default is not p.empty}
        self.outputs = 1
        self._trusted: list[_CallStyle] = []
        self._refuted: set[_CallStyle] = set()
        self._calls = 0
        self._wraps_numbers = False

    @property
    def formula(self) -> str:
        """The first line of its docstring, if that is its own and not a wrapper's."""
        function = inspect.unwrap(self.function)
        return (inspect.getdoc(function) or "").partition("\n")[0] if inspect.isroutine(function) else ""

    @property
    def takes_arrays(self) -> bool:
        """Whether the probes have shown that it may be called on whole arrays."""
        return self._trusted[:1] == [UserFunction._at_once]

    def __call__(self, values: Values, **columns: Array) -> Array:
        """Shape (points,) for values of that shape; (points, M) with columns of shape (M,) or (points, M)."""
        shape: tuple[int, ...] = (len(next(iter(values.values()))),)
        if columns:
            shape = np.broadcast_shapes((*shape, 1), *(column.shape for column in columns.values()))
        if 0 in shape:
            return np.empty(self._shaped(shape))
        columns = {name: columns[name] for name in self.arguments if name in columns}
        values = {name: values[name] for name in self.arguments if name in values and name not in columns}
        # A function written with jax.numpy would otherwise run in single precision.
        precision = getattr(sys.modules.get("jax"), "enable_x64", nullcontext)
        with np.errstate(all="ignore"), precision(), blamed_on(self.name):
            hold(self.function)
            self._calls += 1
            due = not self._trusted or self._calls.bit_count() == 1
            *faster, slowest = self._probe(values, columns, shape) if due else self._trusted
            for style in faster:
                with suppress(Exception):
                    return style(self, values, columns, shape)
            return slowest(self, values, columns, shape)

    def _probe(self, values: Values, columns: Values, shape: tuple[int, ...]) -> list[_CallStyle]:
        """The styles that agree with the slowest one that works, fastest first."""
        picks = [
            np.linspace(0, n - 1, min(n, k)).astype(int) for n, k in zip(shape, _PROBE_SHAPE, strict=False)
        ]
        values = {name: value[picks[0]] for name, value in values.items()}
        # A column that all points share stays one, for the function to see what it will see in earnest.
        columns = {
            name: c[picks[1]] if c.shape == shape[1:] else np.broadcast_to(c, shape)[np.ix_(*picks)]
            for name, c in columns.items()
        }
        shape = tuple(len(pick) for pick in picks)
        at_once, by_point, by_number = UserFunction._at_once, UserFunction._by_point, UserFunction._by_number
        results: dict[_CallStyle, Array] = {}
        style: _CallStyle
        # An exception here may only show that the function cannot be called in this style.
        with warnings.catch_warnings(action="ignore"), watching():
            for style in (at_once, by_point, by_number) if columns else (at_once, by_number):
                with suppress(Exception):
                    results[style] = style(self, values, columns, shape)
            informative = {style: result for style, result in results.items() if np.isfinite(result).any()}
            if not informative:
                return self._trusted or [next(reversed(results), by_number)]
            fastest = next(iter(informative))
            require_repeatable(self.name, informative[fastest], fastest(self, values, columns, shape))
            if by_point in informative and (by_number not in informative or self._wraps_numbers):
                self._require_pointwise(values, columns, informative[by_point])
                if not _agree(informative[by_point], informative.get(by_number, np.nan), _SOLVER_TOLERANCE):
                    informative.pop(by_number, None)
            *others, (slowest, reference) = informative.items()
            for style, result in others:
                tolerance = _SOLVER_TOLERANCE if style is by_point else _ROUNDING
                if not _agree(result, reference, tolerance):
                    # Where terms cancel, as in a residual at its root, rounding is all that is left.
                    with suppress(Exception):
                        slack = np.abs(style(self, _nudged(values), _nudged(columns), shape) - result)
                        if _agree(result, reference, tolerance, np.where(np.isfinite(slack), slack, 0)):
                            continue
                    self._refuted.add(style)
        agreeing = [*(style for style, _ in others if style not in self._refuted), slowest]
        # One point, or one redshift, cannot show whether the function mixes them up.
        if min(shape) > 2:
            self._trusted = agreeing
        return agreeing

    def _require_pointwise(self, values: Values, columns: Values, result: Array) -> None:
        """Refuse a function of arrays whose value at one redshift depends on the others that it is given."""
        z = np.broadcast_to(columns.get("z", 0), result.shape)[0]
        kept = np.unique([0, z.argmin(), len(z) // 2, z.argmax()])
        if len(np.unique(z[kept])) < 3:
            return
        fewer = {name: column[..., kept] for name, column in columns.items()}
        try:
            again = self._by_point(values, fewer, (len(result), len(kept)))
        except Exception:
            again = np.full(1, np.nan)
        if not _agree(again, result[:, kept], _SOLVER_TOLERANCE):
            raise InputError(
                f"The value of {self.name} at one redshift depends on which others are asked for, as when "
                "cumulative_trapezoid, cumsum or gradient runs over z, or a solver's tolerance is loose. "
                "Integrate with scipy.integrate.quad, on a fine grid of your own, or with @friedmann.ode."
            )

    def _shaped(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape if self.outputs == 1 else (*shape, self.outputs)

    def _parts(self, result: Any) -> list[Any]:
        """The function's outputs, one by one."""
        if self.outputs == 1:
            return [result]
        if not hasattr(result, "__len__") or len(result) != self.outputs:
            raise TypeError(f"it must return {self.outputs} numbers, one for each variable")
        return list(result)

    def _at_once(self, values: Values, columns: Values, shape: tuple[int, ...]) -> Array:
        # Copies, because `z += 1` in the user's function must not change ours.
        parameters = {name: (v[:, None] if len(shape) == 2 else v).copy() for name, v in values.items()}
        result = self.function(**parameters, **{name: column.copy() for name, column in columns.items()})
        parts = [_real(part) for part in self._parts(result)]
        parts = [part if part.shape == shape else np.broadcast_to(part, shape) for part in parts]
        return parts[0] if self.outputs == 1 else np.stack(parts, axis=-1)

    def _by_point(self, values: Values, columns: Values, shape: tuple[int, ...]) -> Array:
        if not columns:
            return self._by_number(values, columns, shape)
        result = np.empty(shape)
        table = {name: np.broadcast_to(column, shape) for name, column in columns.items()}
        # Neighbouring rows of one point share a call, unless another column tells them apart.
        firsts = runs(values, shape[0])[0] if list(columns) == ["z"] else np.arange(shape[0])
        for rows in np.split(np.arange(shape[0]), firsts[1:]):
            flat = {name: column[rows].ravel() for name, column in table.items()}
            # Redshifts run away from today, as ODE solvers want them.
            z, kept, back = np.unique(
                flat.get("z", np.arange(shape[1])), return_index=True, return_inverse=True
            )
            point = {name: value[rows[0]] for name, value in values.items()}
            answer, index = np.empty(len(z)), np.arange(len(z))
            future, past = index[z <= 0][::-1], index[z >= 0]
            for part in [past] if z[0] >= 0 else [future] if z[-1] <= 0 else [future, past]:
                answer[part] = _real(self._guarded(point | {name: c[kept[part]] for name, c in flat.items()}))
            result[rows] = answer[back].reshape(len(rows), -1)
        return result

    def _by_number(self, values: Values, columns: Values, shape: tuple[int, ...]) -> Array:
        spread = {name: v[:, None] if len(shape) == 2 else v for name, v in values.items()} | dict(columns)
        flat = [np.broadcast_to(array, shape).ravel() for array in spread.values()]
        calls = [dict(zip(spread, row, strict=True)) for row in zip(*flat, strict=True)] if flat else [{}]
        answers = [part for arguments in calls for part in self._parts(self._guarded(arguments))]
        if not all(isinstance(answer, float) for answer in answers):
            arrays = [_real(answer) for answer in answers]
            self._wraps_numbers |= any(array.ndim for array in arrays)
            if any(array.size != 1 for array in arrays):
                raise TypeError("it must return one number for one redshift and one value of each parameter")
            answers = [array.item() for array in arrays]
        table = np.array(answers).reshape(self._shaped(shape if flat else ()))
        return np.broadcast_to(table, self._shaped(shape))

    def _guarded(self, arguments: dict[str, Any]) -> Any:
        try:
            return self.function(**arguments)
        except InputError:
            raise
        except (ArithmeticError, ValueError, RuntimeError) as error:
            # This one says that the function needs single numbers, not that the point is bad.
            if "truth value of an array" in str(error):
                raise
            record_exception(self.name, error)
            return np.nan if self.outputs == 1 else [np.nan] * self.outputs


def require_repeatable(name: str, first: Array, second: Array) -> None:
    """Refuse a function that gave these two answers to one question."""
    if not _agree(first, second, _REPEATABLE):
        raise InputError(
            f"{name} gives different numbers for the same arguments, so it has no posterior. Draw random "
            "numbers once, outside the function; or, for a random experiment, use @friedmann.simulator."
        )


def _nudged(inputs: Values) -> Values:
    return {name: x * (1 - 1e-11 * np.sqrt(2 + place)) for place, (name, x) in enumerate(inputs.items())}


def _agree(one: Array, other: Any, tolerance: float, slack: Any = 0) -> bool:
    """Whether they match to this share of their size, or to rounding where terms of order one cancel."""
    floor = 1e-14 * min(1.0, np.abs(one[np.isfinite(one)]).max(initial=0))
    return bool(np.isclose(one, other, rtol=tolerance, atol=floor + slack, equal_nan=True).all())


def _real(result: Any) -> Array:
    array = np.asarray(result)
    if array.dtype.kind not in "biufc":
        raise TypeError("it must return a number")
    if array.dtype.kind == "c":
        return np.where(array.imag == 0, array.real, np.nan)
    return array.astype(float, copy=False)


def runs(values: Values, count: int) -> tuple[Array, Array]:
    """The first row of each run of equal points, and the run that each row belongs to."""
    starts = np.arange(count) == 0
    for value in values.values():
        starts[1:] |= value[1:] != value[:-1]
    return np.flatnonzero(starts), np.cumsum(starts) - 1
