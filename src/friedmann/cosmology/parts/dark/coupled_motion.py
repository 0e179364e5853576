"""The motion of a field that sets dark matter's mass, with V's height and the number of particles shot for.

With densities in units of today's critical density, p = φ̇/H0 and N = ln a:

    dφ/dN = p/E,   dp/dN = −3p − 3(V′ − βρ_c)/E,   ρ_c ∝ m(φ) a⁻³.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.fluids import Fluids, baryons, has_radiation
from friedmann.cosmology.numerics.bound import Bound
from friedmann.cosmology.numerics.integrator import Paths, integrate
from friedmann.cosmology.numerics.roots import broyden
from friedmann.cosmology.numerics.steps import OfState
from friedmann.errors import InputError
from friedmann.usercode.faults import record, watching
from friedmann.usercode.functions import UserFunction

_ORIGIN = 18.0  # ln(1+z), before which the field has barely moved
_TOLERANCE, _CLOSURE, _FROZEN = 1e-6, 3e-6, 0.01
# The field rolls from matter-radiation equality on, so it needs this radiation even where distances do not.
_RADIATION = 9.1e-5


@dataclass(frozen=True, eq=False)
class CoupledPotential:
    """V and m, each in any unit, and where the field rests at first."""

    shape: UserFunction
    mass: UserFunction
    start: UserFunction

    def __post_init__(self) -> None:
        if changing := {"z", "fluids"} & {*self.shape.arguments, *self.mass.arguments}:
            raise InputError(
                f"V and m are functions of phi and parameters. They cannot take {min(changing)}."
            )

    @property
    def arguments(self) -> tuple[str, ...]:
        names = (name for each in (self.shape, self.mass, self.start) for name in each.arguments)
        return tuple(name for name in dict.fromkeys(["z", "fluids", *names]) if name != "phi")

    def solve(self, values: Values, breaks: Array, fine_grid: bool) -> "SolvedCoupling":
        return SolvedCoupling(self, values, fine_grid)


@dataclass(frozen=True, eq=False)
class Path:
    """Some rows (R,) of a solution at redshifts z. All are of shape (R, M)."""

    solved: "SolvedCoupling"
    rows: Array
    z: Array
    phi: Array
    momentum: Array

    def _of(self, function: UserFunction, shift: Array | float = 0.0) -> Array:
        return self.solved.at(function, self.rows, self.phi + shift)

    def _step(self, function: UserFunction) -> Array:
        return 1e-4 * _scale(self.solved.least_scale[function][self.rows, None], self.phi)

    def _slopes(self, function: UserFunction) -> tuple[Array, Array, Array]:
        step = self._step(function)
        below, here, above = (self._of(function, side * step) for side in (-1, 0, 1))
        return here, (above - below) / (2 * step), (above + below - 2 * here) / step**2

    @cached_property
    def potential(self) -> Array:
        return np.asarray(self.solved.height[self.rows, None] * self._of(self.solved.functions.shape))

    @property
    def exchanged(self) -> Array:
        """Dark matter beyond today's density times (1+z)³."""
        comoving = self.solved.number[self.rows, None] * self._of(self.solved.functions.mass)
        return np.asarray((comoving - self.solved.dark_matter[self.rows, None]) * (1 + self.z) ** 3)

    @property
    def potential_slopes(self) -> list[Array]:
        """V′ and V″."""
        _, *slopes = self._slopes(self.solved.functions.shape)
        return [self.solved.height[self.rows, None] * each for each in slopes]

    @property
    def couplings(self) -> tuple[Array, Array]:
        """β and dβ/dφ, which is zero where it is only rounding."""
        mass, first, second = self._slopes(self.solved.functions.mass)
        change, rounding = (
            (first / mass) ** 2 - second / mass,
            4e-15 / self._step(self.solved.functions.mass) ** 2,
        )
        return -first / mass, np.where(abs(change) < rounding, 0, change)


def _scale(least: Array, phi: Array) -> Array:
    """A range of φ that is safe to difference over."""
    return np.asarray(np.minimum(np.maximum(abs(phi), least), 1))


class SolvedCoupling:
    """The field's density with the exchanged dark matter, for a batch whose budget is closed."""

    def __init__(self, functions: CoupledPotential, values: Values, fine_grid: bool) -> None:
        self.functions, self._values, self._fluids = functions, values, Fluids.of(values)
        self._all = rows = np.arange(len(budget := values["Omega_de"]))
        self._bound = {each: Bound(each, values) for each in (functions.shape, functions.mass)}
        self.start = Bound(functions.start, values).at(rows, np.zeros(len(rows)))
        self.least_scale = {each: self._least_scale(each) for each in self._bound}
        self.dark_matter = self._fluids.today[0] - baryons(values)
        self._radiation = 0.0 if has_radiation(values) else _RADIATION
        self._longest, self._future = 0.1 if fine_grid else 1.5, 0.0
        (self.height, self.number), self._first = np.ones((2, len(rows))), np.zeros((2, len(rows)))
        self._paths: Paths | None = None

        def miss(some: Array, logs: Array) -> Array:
            self.height[some], self.number[some] = np.exp(logs)
            self._solve(some)
            today = self.path(some, np.zeros(1))
            field = (today.potential + today.momentum**2 / 6)[:, 0] / budget[some]
            return np.log([field, 1 + today.exchanged[:, 0] / self.dark_matter[some]])

        # A field that is the dark energy has rolled down by about this much.
        near = self.at(functions.shape, rows, self.start[:, None] + np.array([0, 0.7]))
        level = np.where((near[:, 1] > 0) & (near[:, 1] < near[:, 0]), near[:, 1], near[:, 0])
        mass = self.at(functions.mass, rows, self.start[:, None])[:, 0]
        guess = np.log([budget / level, self.dark_matter / mass])
        lost = np.isnan(broyden(miss, guess, np.ones(guess.shape), _CLOSURE, 2.0)[0])
        self.height[lost] = np.nan
        if (lost & (budget > 0) & (self.dark_matter > 0)).any():
            record(f"No height of {functions.shape.name} closes the budget with a field that starts frozen")

    def _least_scale(self, function: UserFunction) -> Array:
        """Steps must shrink near φ = 0 if the function ends there. Otherwise that would lose digits."""
        with watching():
            around = self.at(function, self._all, np.array([-1e-3, 0, 1e-3]))
        return np.where(
            ((around > 0) & (around < np.inf)).all(axis=1) | (self.start == 0), 1, abs(self.start)
        )

    def at(self, function: UserFunction, rows: Array, phi: Array) -> Array:
        values = {name: self._values[name][rows] for name in function.arguments if name in self._values}
        return function(values or {"phi": rows}, phi=phi)

    def _slopes(self, rows: Array, x: Array) -> OfState:
        one_plus_z, both = np.exp(x), np.tile(rows, 2)
        rest = self._fluids[rows].at(one_plus_z) + self._values["Omega_k"][rows] * one_plus_z**2
        rest += (self._radiation * (one_plus_z - 1) - self.dark_matter[rows]) * one_plus_z**3
        height, particles = self.height[rows] / 2, self.number[rows] * one_plus_z**3 / 2
        shape, mass = (self._bound[each] for each in (self.functions.shape, self.functions.mass))
        least = np.array(
            [self.least_scale[each][rows] for each in (self.functions.shape, self.functions.mass)]
        )
        # V and m, each just below and above φ.
        nudges, near, found = np.empty((3, 2, 2, len(rows)))
        of_shape, of_mass = (
            bound.parameters(both) | {"phi": phi.reshape(-1)}
            for bound, phi in zip((shape, mass), near, strict=True)
        )
        pull, flat = np.empty((2, len(rows))), found.reshape(2, -1)

        def slope(stage: int, state: Array) -> tuple[Array, Array]:
            phi, momentum = state[0], state[1]
            if stage <= 1:
                nudges[:, 1] = 1e-5 * _scale(least, phi)
                nudges[:, 0], pull[:] = -nudges[:, 1], 3 / nudges[:, 1]
            np.add(phi, nudges, out=near)
            flat[0], flat[1] = shape(of_shape)[0], mass(of_mass)[0]
            found[0] *= height
            found[1] *= particles[stage]
            rate = np.sqrt(np.add.reduce(found, (0, 1)) + rest[stage] + momentum * momentum / 6)
            forces = (found[:, 0] - found[:, 1]) * pull
            return momentum / rate, (forces[0] + forces[1]) / rate - 3 * momentum

        return slope

    def _solve(self, rows: Array) -> None:
        """In the radiation era the coupling's force gives p = force/2 and Δφ = p/E."""
        at_rest = np.array([self.start[rows], 0 * rows])
        slope = self._slopes(rows, np.full((1, len(rows)), _ORIGIN))
        at_rest[1] = slope(0, at_rest)[1] / 2
        moved = slope(0, at_rest)[0]
        self._first[:, rows] = np.where(abs(moved) < _FROZEN, [self.start[rows] + moved, at_rest[1]], np.nan)
        least, matter = self.least_scale[self.functions.shape][rows], self._fluids.today[0, rows]

        def allowed(some: Array, t: Array, state: Array, change: Array) -> Array:
            error, one_plus_z = (
                _TOLERANCE * np.maximum(_scale(least[some], state[0]), 0.1),
                np.exp(_ORIGIN - t),
            )
            return np.array(
                [error, error * np.sqrt((matter[some] + _RADIATION * one_plus_z) * one_plus_z**3 + 1)]
            )

        paths = integrate(
            lambda some, t: self._slopes(rows[some], _ORIGIN - t),
            self._first[:, rows],
            allowed,
            lambda some, t, state, rate: t >= _ORIGIN + self._future,
            lambda some, t: np.full(len(some), self._longest),
            may_be_stiff=False,
        )
        self._paths = self._paths.replaced(rows, paths) if self._paths else paths

    def path(self, rows: Array, z: Array) -> Path:
        t = np.broadcast_to(_ORIGIN - np.log1p(z), (len(rows), z.shape[-1]))
        with np.errstate(all="ignore"):
            if t.max(initial=0) > _ORIGIN + self._future:
                self._future = float(t.max()) - _ORIGIN + 1e-9
                self._solve(self._all)
            assert self._paths
            phi, momentum = self._paths(rows, np.maximum(t, 0))
            before, start = np.exp(np.minimum(t, 0)), self.start[rows, None]
            return Path(self, rows, z, start + (phi - start) * before, momentum / before)

    def __call__(self, rows: Array, z: Array) -> Array:
        path = self.path(rows, z)
        return np.asarray(path.potential + path.momentum**2 / 6 + path.exchanged)
