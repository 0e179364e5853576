"""Models whose H(z) follows from a system of ODEs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.background import Background
from friedmann.cosmology.fluids import Fluids, has_radiation
from friedmann.cosmology.functions import decorator, number_or_function
from friedmann.cosmology.model import Model
from friedmann.cosmology.numerics.bound import Bound
from friedmann.cosmology.numerics.integrator import MOST_STEPS, Paths, integrate
from friedmann.cosmology.numerics.roots import broyden
from friedmann.cosmology.numerics.steps import OfState
from friedmann.cosmology.parts.dark_energy import DarkEnergy, Perturbations
from friedmann.cosmology.parts.history import Expansion
from friedmann.errors import InputError
from friedmann.parameters.priors import Prior
from friedmann.usercode.faults import record
from friedmann.usercode.functions import UserFunction

Kind: TypeAlias = Literal["dark energy", "expansion"]
Given: TypeAlias = float | Callable[..., Any]

_TOLERANCE, _FORWARD_TOLERANCE = 2e-9, 1e-8
_FLOOR = 1e-13  # absolute, for variables that start at zero
_EARLIEST = 21.0  # ln(1+z)
# A logarithm that changes faster than this belongs to a variable that is about to cross zero, or is stiff.
_STEEPEST = 40.0
_HARMLESS = 1e-3  # of the critical density


@dataclass(frozen=True, eq=False)
class System:
    """A function of variables that obey ODEs in z.

    Attributes:
        starts: Each variable at `origin`, the redshift from which the equations are solved. None is today.
        constant: The name and first guess of a number that is adjusted until H(0) = H0, if there is one.
    """

    slopes: UserFunction
    starts: Mapping[str, UserFunction]
    result: UserFunction
    kind: Kind
    origin: UserFunction | None = None
    constant: tuple[str, UserFunction] | None = None
    tolerance: float = _TOLERANCE

    def __post_init__(self) -> None:
        self.slopes.outputs = len(self.starts)

    @property
    def arguments(self) -> tuple[str, ...]:
        functions = [self.slopes, self.result, *self.starts.values(), *filter(None, [self.origin])]
        unknowns = set(self.starts)
        if self.constant:
            functions, unknowns = [*functions, self.constant[1]], {*unknowns, self.constant[0]}
        names = (name for function in functions for name in function.arguments if name not in unknowns)
        return tuple(dict.fromkeys(["z", *names]))

    def solve(self, values: Values, breaks: Array, fine_grid: bool) -> "_Solved":
        return _Solved(self, values, fine_grid)


@dataclass(frozen=True)
class SolvedDarkEnergy(DarkEnergy):
    """Dark energy whose equations may write H² themselves."""

    function: System

    @property
    def is_flat(self) -> bool:
        return "fluids" in self.function.slopes.arguments and "Omega_k" not in self.function.arguments

    def check(self, universes: Background) -> list[str]:
        """A density is scaled to close the budget, which is wrong if its equations added it to the matter."""
        origin, takes = self.function.origin, set(self.function.slopes.arguments)
        if origin:
            adds_matter = bool(takes & {"fluids", "Omega_m"})
        else:
            adds_matter = "fluids" in takes and not takes & {"Omega_de", "Omega_m"}
        miss = np.abs(universes.history(np.zeros(1))[0][:, 0] - universes.values["Omega_de"])
        # Writing 1 − Omega_m for Omega_de leaves out today's radiation, which is harmless.
        if adds_matter and np.median(miss) > _HARMLESS:
            remedy = "Name a constant to adjust with closed_by=" if origin else "Start it from Omega_de"
            raise InputError(
                f"The equations of {universes.model.name} take the matter's density, so the dark energy must "
                f"be in the same unit, but it is not Omega_de today. {remedy}."
            )
        return []


class _Solved:
    def __init__(self, system: System, values: Values, fine_grid: bool) -> None:
        count = len(next(iter(values.values())))
        self._system, self._values, self._all = system, dict(values), np.arange(count)
        self._slopes, self._origin = Bound(system.slopes, self._values), np.zeros(count)
        # For the past (1) and the future (−1): the ln(1+z) that was asked for, and the solution.
        self._known: dict[int, tuple[float, Paths]] = {}
        # Each variable's value today where its logarithm was integrated into the past, and else zero.
        self._scales, self._fine_grid = np.zeros((len(system.starts), count)), fine_grid
        if system.constant:
            self._close(*system.constant)
        elif system.origin:
            self._set_origin(self._all)

    def _at(self, function: UserFunction, rows: Array, e_folds: Array, **others: Array) -> Array:
        return Bound(function, self._values).at(rows, e_folds, **others)

    def _set_origin(self, rows: Array) -> None:
        if self._system.origin:
            z = self._at(self._system.origin, rows, np.zeros(len(rows)))
            self._origin[rows] = np.log1p(np.maximum(z, -0.999))

    def _close(self, name: str, first_guess: UserFunction) -> None:
        """Shoot on the constant. H²/H0² today is taken to rise with it about one for one."""
        guess = self._at(first_guess, self._all, np.zeros(len(self._all)))
        constant = self._values[name] = guess.copy()
        wanted = self._values["Omega_de"] if self._system.kind == "dark energy" else np.ones(len(guess))

        def miss(rows: Array, trial: Array) -> Array:
            constant[rows], today = trial[0], np.zeros(len(rows))
            self._set_origin(rows)
            paths = self._integrate(rows, -1, 0.0)
            self._known[-1] = 0.0, self._known[-1][1].replaced(rows, paths) if self._known else paths
            state = paths(np.arange(len(rows)), np.maximum(self._origin[rows], 0)[:, None])[..., 0]
            state = np.where(self._origin[rows] < 0, self._starts(rows, today), state)
            variables = dict(zip(self._system.starts, state, strict=True))
            return np.asarray(self._at(self._system.result, rows, today, **variables) - wanted[rows])[None]

        longest = np.maximum(np.abs(guess), 1) / 2
        constant[:] = broyden(
            miss, guess[None], np.ones((1, len(guess))), 10 * self._system.tolerance, longest
        )[0]
        if (lost := np.isnan(constant)).any():
            self._origin[lost] = np.nan
        if (lost & self._slopes.has_budget(self._all)).any():
            record(f"No value of {name} was found for which the ODE {self._slopes.name} gives H(0) = H0")

    def _starts(self, rows: Array, e_folds: Array) -> Array:
        return np.array([self._at(start, rows, e_folds) for start in self._system.starts.values()])

    def _integrate(self, rows: Array, direction: int, end: float, logs: Sequence[int] = ()) -> Paths:
        """From the origin to ln(1+z) = end. The variables numbered in `logs` are held as ln(value/start)."""
        function, origin, names = self._slopes, self._origin[rows], tuple(self._system.starts)
        start = self._starts(rows, origin)
        floor, is_log = np.where(start == 0, _FLOOR, 1e-300), np.isin(range(len(names)), logs)[:, None]
        taken = [(place, name) for place, name in enumerate(names) if name in self._system.slopes.arguments]

        def slopes(some: Array, times: Array) -> OfState:
            x = origin[some] + direction * times
            inputs, columns = function.parameters(rows[some]), function.supplied(rows[some], x)
            factor, first = direction * np.exp(x), start[:, some]

            def slope(stage: int, state: Array) -> list[Array]:
                variables = list(state)
                for place in logs:
                    variables[place] = first[place] * np.exp(state[place])
                for name, column in columns.items():
                    inputs[name] = column[stage]
                for place, name in taken:
                    inputs[name] = variables[place]
                rates = [part * factor[stage] for part in function(inputs)]
                for place in logs:
                    rates[place] /= variables[place]
                return rates

            return slope

        def allowed(some: Array, t: Array, state: Array, change: Array) -> Array:
            size = np.where(is_log, 1, np.maximum(np.abs(state), np.abs(state + change)))
            # In the far past dark energy is a small part of H², and needs fewer digits.
            slack = (
                np.exp(np.minimum(t * t / 3, 7)) if direction > 0 and self._system.kind != "expansion" else 1
            )
            return np.asarray(floor[:, some] + self._system.tolerance * slack * size)

        def finished(some: Array, t: Array, state: Array, rate: Array) -> Array:
            steep = (is_log & (np.abs(rate) > _STEEPEST)).any(axis=0)
            return np.asarray((t >= direction * (end - origin[some])) | steep)

        def longest(some: Array, t: Array) -> Array:
            """Short where the data are, so that a feature of the equations falls on a stage."""
            step = np.minimum(0.4 + 0.6 * np.abs(origin[some] + direction * t), 4)
            return np.asarray(step / 16 if self._fine_grid else step)

        return integrate(slopes, np.where(is_log, 0, start), allowed, finished, longest)

    def _into_the_past(self, end: float) -> Paths:
        """Densities grow as powers of 1+z, so their logarithms take far longer steps."""
        start = self._starts(self._all, self._origin)
        logs = np.flatnonzero((start != 0).all(axis=1)).tolist()
        paths = self._integrate(self._all, 1, end, logs)
        self._scales[:] = 0
        self._scales[logs] = start[logs]
        if logs and len(rows := np.flatnonzero((paths.ends < end) & np.isfinite(start).all(axis=0))):
            paths, self._scales[:, rows] = paths.replaced(rows, self._integrate(rows, 1, end)), 0
        return paths

    def _paths(self, direction: int, end: float) -> Paths:
        if direction not in self._known or direction * (end - self._known[direction][0]) > 0:
            # Whoever has radiation will ask about the sound horizon next.
            early = direction > 0 and has_radiation(self._values)
            end = max(end, _EARLIEST) if early else end * 1.001 if direction > 0 else end
            paths = self._into_the_past(end) if direction > 0 else self._integrate(self._all, -1, end)
            self._known[direction] = end, paths
        return self._known[direction][1]

    def _variables(self, rows: Array, x: Array) -> Array:
        """Shape (variables, R, M)."""
        ahead = x - self._origin[rows, None]
        if self._system.origin is None:
            paths = self._paths(1, float(x.max(initial=0)))
            state = paths(rows, np.maximum(ahead, 0))
            for variable, scale in zip(state, self._scales[:, rows, None], strict=True):
                if scale.any():
                    np.multiply(
                        scale, np.exp(variable), out=variable, where=True if scale.all() else scale != 0
                    )
            if (ahead < 0).any():
                state = np.where(
                    ahead < 0, self._paths(-1, float(x.min()))(rows, np.maximum(-ahead, 0)), state
                )
        else:
            paths = self._paths(-1, float(x.min(initial=0)))
            state = paths(rows, np.maximum(-ahead, 0))
            if (before := ahead >= 0).any():
                owners = rows[np.nonzero(before)[0]]
                state[:, before] = self._starts(owners, np.broadcast_to(x, ahead.shape)[before])
        lost = (np.isnan(state[0]) & (x >= 0)).any(axis=1) & np.isfinite(self._origin[rows])
        if (lost := lost & self._slopes.has_budget(rows)).any():
            stiff = paths.exhausted[rows[lost]].any()
            why = f"needs more than {MOST_STEPS:,} steps" if stiff else "meets a singularity or has no value"
            record(f"The ODE {self._slopes.name} {why} before it reaches the data")
        return state

    def unknowns(self, rows: Array, z: Array) -> dict[str, Array]:
        """By name: each variable, of shape (R, M), and any constant that closed the budget, (R, 1)."""
        variables = dict(zip(self._system.starts, self._variables(rows, np.log1p(z)), strict=True))
        constant = self._system.constant
        return variables | ({constant[0]: self._values[constant[0]][rows, None]} if constant else {})

    def __call__(self, rows: Array, z: Array) -> Array:
        state, result = self._variables(rows, np.log1p(z)), self._system.result
        values = {name: self._values[name][rows] for name in result.arguments if name in self._values}
        columns = {"z": z, **dict(zip(self._system.starts, state, strict=True))}
        if "fluids" in result.arguments and "fluids" not in values:
            columns["fluids"] = Fluids.of(self._values)[rows](z)
        return np.where(np.isfinite(state.sum(axis=0)), result(values or {"z": rows}, **columns), np.nan)


def ode(
    starts: Mapping[str, Given],
    /,
    *,
    expansion: Callable[..., Any] | None = None,
    dark_energy: Callable[..., Any] | None = None,
    from_z: Given | None = None,
    closed_by: Mapping[str, Given] | None = None,
    perturbations: Perturbations = "unknown",
    **defaults: Prior | float,
) -> Callable[[Callable[..., Any]], Model]:
    """Make a Model from a function that returns d/dz of each variable, in the order of `starts`.

    Args:
        starts: Each variable's value today, or at `from_z`: a number, or a function of parameters.
        expansion: H²/H0² as a function of z, variables and parameters. By default, the variable E2.
        dark_energy: The dark-energy density as such a function, in place of `expansion`.
        from_z: Solve forward in time from this redshift. At earlier times the variables are `starts`, whose
            functions may take `z` and `fluids`.
        closed_by: With `from_z`: the name and first guess of a constant, which any of the functions may take.
            It is adjusted until H(0) = H0, so `dark_energy` must be in units of today's critical density.
    """
    if not (isinstance(starts, Mapping) and starts):
        raise InputError('ode needs each variable\'s value today, as in @ode({"E2": 1}).')
    functions = {name: number_or_function(value, f"The value of {name}") for name, value in starts.items()}
    if expansion and dark_energy:
        raise InputError("Give ode either expansion or dark_energy, not both.")
    if not (expansion or dark_energy or "E2" in starts):
        raise InputError(
            "ode needs a variable named E2, for H²/H0², or an expansion or dark_energy function."
        )
    if closed_by is not None and not (
        from_z is not None and isinstance(closed_by, Mapping) and len(closed_by) == 1
    ):
        raise InputError('closed_by needs from_z, and one constant with its first guess: {"Lambda": 0.7}.')
    origin = None if from_z is None else number_or_function(from_z, "from_z")
    guesses = {
        name: number_or_function(guess, f"The guess of {name}") for name, guess in (closed_by or {}).items()
    }
    for name, function in {**functions, **guesses, **({"from_z": origin} if origin else {})}.items():
        if set(function.arguments) & set(starts):
            raise InputError(f"The first value of {name} may depend on parameters, but not on variables.")
    kind: Kind = "dark energy" if dark_energy else "expansion"
    result = UserFunction(expansion or dark_energy or (lambda E2: E2))
    solver = partial(
        System,
        starts=functions,
        result=result,
        kind=kind,
        origin=origin,
        constant=next(iter(guesses.items()), None),
        tolerance=_FORWARD_TOLERANCE if origin else _TOLERANCE,
    )
    part = partial(SolvedDarkEnergy, perturbations=perturbations) if dark_energy else Expansion
    return decorator(None, part, defaults, solver=solver)  # type: ignore[no-any-return]
