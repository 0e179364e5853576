"""A user's own simulator, for data that have no likelihood."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from friedmann.arrays import Array, Values, blocks
from friedmann.errors import InputError, unknown_name
from friedmann.inference.target import Target
from friedmann.parameters.priors import Prior
from friedmann.parameters.space import ParameterSpace
from friedmann.usercode.faults import describe_exception

_JAX_BATCH = 256


@dataclass(frozen=True, eq=False)
class Simulator:
    """A function that makes one mock dataset, with a prior or a value for each parameter."""

    function: Callable[..., Any]
    defaults: Mapping[str, Prior | float]
    labels: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__name__", "simulator"))

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def labelled(self, **labels: str) -> "Simulator":
        """Give parameters LaTeX labels, without dollars."""
        return replace(self, labels={**self.labels, **labels})

    def target(self, observed: ArrayLike, changes: Mapping[str, Prior | float] | None = None) -> Target:
        """What the neural methods see. `changes` replace priors and fixed values by name."""
        for name in changes or {}:
            if name not in self.defaults:
                raise unknown_name("parameter", name, self.defaults)
        try:
            data = np.asarray(observed, dtype=float).ravel()
        except (TypeError, ValueError) as error:
            raise InputError(f"The data for {self.name} must be an array of numbers.") from error
        if not data.size or not np.isfinite(data).all():
            raise InputError(f"The data for {self.name} must be one or more finite numbers.")
        given = {**self.defaults, **(changes or {})}
        priors = {name: value for name, value in given.items() if isinstance(value, Prior)}
        fixed = {name: float(value) for name, value in given.items() if not isinstance(value, Prior)}
        space = ParameterSpace(priors, fixed, labels=self.labels)
        return Target(space, simulate=BatchedSimulator(self, space, len(data)), observed=data)


def simulator(**defaults: Prior | float) -> Callable[[Callable[..., Any]], Simulator]:
    """Make a Simulator from a function that returns one mock dataset, as an array of fixed length.

    Each keyword gives a parameter its prior, or a fixed value. The function takes the parameters by name,
    and its randomness from `rng`, a NumPy Generator, or from `key`, a JAX key. With `key` it is compiled
    and run on many draws at once.
    """

    def decorate(function: Callable[..., Any]) -> Simulator:
        made, declared = Simulator(function, defaults), inspect.signature(function).parameters
        if ("rng" in declared) == ("key" in declared):
            raise InputError(f"{made.name} must take either `rng` (NumPy) or `key` (JAX) for its randomness.")
        names = [name for name in declared if name not in ("rng", "key")]
        for name in defaults:
            if name not in names:
                raise unknown_name(f"argument of {made.name}", name, names)
        for name in names:
            is_needed = name in defaults or declared[name].default is inspect.Parameter.empty
            if is_needed and not isinstance(defaults.get(name), Prior | Real):
                raise InputError(f"{name} of {made.name} needs a prior, such as Uniform(0, 1), or a number.")
        return made

    return decorate


class BatchedSimulator:
    """A simulator on batches of points. A draw that raises gives NaN, and the error is kept."""

    def __init__(self, simulator: Simulator, space: ParameterSpace, length: int) -> None:
        self.simulator, self.space, self.length = simulator, space, length
        self.last_error: Exception | None = None
        self._compiled: Callable[..., Any] | None = None

    def __call__(self, points: Array, rng: np.random.Generator) -> Array:
        uses_jax = "key" in inspect.signature(self.simulator.function).parameters
        with np.errstate(all="ignore"):
            return (self._with_jax if uses_jax else self._with_numpy)(points, rng)

    def _with_numpy(self, points: Array, rng: np.random.Generator) -> Array:
        rows = np.full((len(points), self.length), np.nan)
        for row, point in zip(rows, points, strict=True):
            values = dict(zip(self.space.names, point, strict=True))
            try:
                mock = self.simulator(**values, **self.space.fixed, rng=rng)
                row[:] = self._checked(np.asarray(mock, dtype=float).ravel())
            except InputError:
                raise
            except SystemExit as error:
                raise InputError(f"{self.simulator.name} failed: {describe_exception(error)}") from error
            except Exception as error:
                self.last_error = error
        return rows

    def _with_jax(self, points: Array, rng: np.random.Generator) -> Array:
        import jax

        def one(values: Values, key: jax.Array) -> jax.Array:
            return jax.numpy.asarray(self.simulator(**values, **self.space.fixed, key=key)).ravel()

        self._compiled = self._compiled or jax.jit(jax.vmap(one))
        rows = []
        with jax.enable_x64():
            for some in blocks(len(points), _JAX_BATCH):
                # Batches of one size are compiled once.
                batch = np.resize(points[some], (_JAX_BATCH, points.shape[1]))
                keys = jax.random.split(jax.random.key(rng.integers(2**32)), _JAX_BATCH)
                try:
                    rows.append(self._compiled(dict(zip(self.space.names, batch.T, strict=True)), keys))
                except (Exception, SystemExit) as error:
                    cause = describe_exception(error)
                    raise InputError(f"JAX cannot compile {self.simulator.name}: {cause}") from error
            return self._checked(np.concatenate(rows, dtype=float)[: len(points)])

    def _checked(self, mock: Array) -> Array:
        if mock.shape[-1] != self.length and not (mock.size == 1 and np.isnan(mock).all()):
            raise InputError(
                f"{self.simulator.name} returned {mock.shape[-1]:,} numbers, but the data have "
                f"{self.length:,}. Every mock must have the data's length: bin a catalogue that varies."
            )
        return mock
