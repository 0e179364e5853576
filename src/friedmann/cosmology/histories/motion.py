"""The motion of a canonical scalar field that starts frozen, for a potential of a given height and width.

With densities in units of today's critical density, the field φ = width × θ in reduced Planck masses,
V = height × shape(θ), p = φ̇/H0 and N = ln a:

    dφ/dN = p/E,   dp/dN = −3p − 3V′(φ)/E,   E² = fluids + Ω_k a⁻² + Λ + V + p²/6.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.fluids import Fluids
from friedmann.cosmology.numerics.bound import Bound
from friedmann.cosmology.numerics.integrator import Paths, integrate
from friedmann.cosmology.numerics.steps import OfState
from friedmann.usercode.functions import UserFunction

# Whether rows (R,) have come far enough, at ln(1+z) (R,) with these states (2, R).
Finished: TypeAlias = Callable[[Array, Array, Array], Array]

_LATEST_START, EARLIEST_START = np.log(5), np.log(1e13)  # in ln(1+z)
_NUDGE = 1e-5
# Over the last e-fold, with weights that average oscillations away.
_BEFORE = np.linspace(0, 1, 42)[1:-1]
_LINE = np.polynomial.polynomial.polyfit(_BEFORE, np.eye(len(_BEFORE)), 1, w=np.sin(np.pi * _BEFORE))


@dataclass(frozen=True, eq=False)
class Shot:
    """What shooting alters: the potential's height and width, and the Λ beside it. Each has shape (N,)."""

    height: Array
    width: Array
    constant: Array


@dataclass(frozen=True)
class Precision:
    """The error of a step, and about how far the field has moved when its integration starts, as shares."""

    step: float
    frozen: float


class Motion:
    """The fields of a batch. `solve` integrates some of them anew, with the numbers that `trial` then has.

    Attributes:
        scale: The range of θ over which the shape changes by about itself, at the start.
        tolerance: The error that a step may make, as a share.
        origin: The ln(1+z) at which each integration starts.
    """

    def __init__(
        self, shape: UserFunction, values: Values, start: Array, precision: Precision, fine_grid: bool
    ) -> None:
        count = len(start)
        self.start, self.fluids, self.curvature = start, Fluids.of(values), values["Omega_k"]
        self._shape, self._bound, self._precision = shape, Bound(shape, values), precision
        self.tolerance = np.full(count, precision.step)
        self._longest = 0.1 if fine_grid else 1.0
        self.trial = Shot(np.ones(count), np.ones(count), np.zeros(count))
        self.origin, self.all = np.zeros(count), np.arange(count)
        self._tail = np.full((2, count), np.nan)
        self._power, self._first = np.ones(count), np.zeros((2, count))
        self.scale = np.where(start == 0, 1, np.minimum(1, np.abs(start)))
        for _ in range(2):
            step = 1e-4 * self.scale
            below, self.level, above = self.shape(self.all, start[:, None] + step[:, None] * [-1, 0, 1]).T
            self.slope, self.bend = (above - below) / (2 * step), (above + below - 2 * self.level) / step**2
            rate = np.maximum(np.abs(self.slope / self.level), np.sqrt(np.abs(self.bend / self.level)))
            self.scale = np.where(np.isfinite(rate), 1 / np.maximum(rate, 1), 1)
        self.paths: Paths

    def shape(self, rows: Array, theta: Array) -> Array:
        """The user's function at θ of shape (R, M)."""
        return self._shape(self._bound.parameters(rows) or {"phi": rows}, phi=theta)

    def rest(self, rows: Array, x: Array) -> Array:
        """E² without the field, at ln(1+z) of shape (..., R)."""
        one_plus_z = np.exp(x)
        rest = self.fluids[rows].at(one_plus_z)
        rest += self.trial.constant[rows]
        return np.asarray(rest + self.curvature[rows] * one_plus_z**2 if self.curvature.any() else rest)

    def density(self, rows: Array, state: Array) -> Array:
        """V + p²/6 for states (2, R)."""
        potential = self._bound(self._bound.parameters(rows) | {"phi": state[0]})[0]
        return np.asarray(self.trial.height[rows] * potential + state[1] ** 2 / 6)

    def _slopes(self, rows: Array, x: Array) -> OfState:
        count, rest, bound = len(rows), self.rest(rows, x), self._bound
        inputs = bound.parameters(np.tile(rows, 2))
        height, width, start, scale = (
            a[rows] for a in (self.trial.height, self.trial.width, self.start, self.scale)
        )
        half, pair, nudges = height / 2, np.empty((2, count)), np.empty((2, count))
        pull, both, inputs["phi"] = np.empty(count), np.empty(2 * count), pair.reshape(-1)
        below, above = both[:count], both[count:]

        def slope(stage: int, state: Array) -> tuple[Array, Array]:
            theta, momentum = state[0], state[1]
            if stage <= 1:
                nudge = _NUDGE * np.maximum(scale, np.minimum(np.abs(theta - start), 1))
                nudges[:], pull[:] = (-nudge, nudge), 3 * half / nudge
            np.add(theta, nudges, out=pair)
            both[:] = bound(inputs)[0]
            rate = (below + above) * half
            rate += rest[stage]
            rate += momentum * momentum / 6
            np.sqrt(rate, out=rate)
            rate *= width
            force = (below - above) * pull
            force /= rate
            force -= 3 * momentum
            return momentum / rate, force

        return slope

    def _begin(self, rows: Array) -> None:
        """While E² ∝ a⁻ⁿ and the field has hardly moved, p = −3V′/(E (3 + n/2)) and Δφ = p/(nE)."""
        height, width = self.trial.height[rows], self.trial.width[rows]
        level, slope, bend = (height * each[rows] for each in (self.level, self.slope, self.bend))
        mass = np.maximum(slope**2 / np.maximum(np.abs(level), 0.1), np.abs(bend)) / (4.5 * width**2)
        e2 = np.maximum(np.abs(level), mass) / self._precision.frozen
        today = self.fluids[rows].today
        x = np.log(e2 / today[0]) / 3
        if len(today) > 1:
            x = np.fmin(x, np.log(e2 / today[1:].sum(axis=0)) / 4)
        x = self.origin[rows] = np.maximum(x, _LATEST_START)
        here, earlier = self.rest(rows, x + np.array([[0], [0.3]])) + level
        power = self._power[rows] = np.log(earlier / here) / 0.3
        momentum = -3 * slope / (width * np.sqrt(here) * (3 + power / 2))
        first = np.array([self.start[rows] + momentum / (power * width * np.sqrt(here)), momentum])
        self._first[:, rows] = np.where(x < EARLIEST_START, first, np.nan)

    def solve(self, rows: Array, finished: Finished) -> Paths:
        """Integrate these rows, and return their paths, in which time runs in e-folds from `origin`."""
        self._begin(rows)
        self._tail[:, rows] = np.nan
        origin, start, scale, width = (
            a[rows] for a in (self.origin, self.start, self.scale, self.trial.width)
        )
        matter, radiation = self.fluids.today[0, rows], self.fluids.today[1:, rows].sum(axis=0)

        def allowed(some: Array, t: Array, state: Array, change: Array) -> Array:
            # An error in p moves the field by about that error over E.
            one_plus_z = np.exp(origin[some] - t)
            error = self.tolerance[rows[some]] * np.maximum(
                scale[some], np.minimum(np.abs(state[0] - start[some]), 1)
            )
            rate = np.sqrt((matter[some] + radiation[some] * one_plus_z) * one_plus_z**3 + state[1] ** 2 / 6)
            return np.array([error, error * width[some] * rate])

        paths = integrate(
            lambda some, t: self._slopes(rows[some], origin[some] - t),
            self._first[:, rows],
            allowed,
            lambda some, t, state, _: finished(rows[some], origin[some] - t, state),
            lambda some, t: self._longest * np.clip(t / 3, 0.65, 2),
            may_be_stiff=False,
        )
        self.paths = paths if len(rows) == len(self.all) else self.paths.replaced(rows, paths)
        return paths

    def go_on_as_power_law(self, rows: Array) -> None:
        """Continue the densities of these oscillating fields beyond where their paths end."""
        x = (self.origin - self.paths.ends)[rows, None] + _BEFORE
        self._tail[:, rows] = _LINE @ np.log(self.history(rows, x)).T

    @property
    def faded(self) -> Array:
        """Whether each field goes on as a power law."""
        return np.asarray(np.isfinite(self._tail[0]))

    def history(self, rows: Array, x: Array) -> Array:
        """The field's density at ln(1+z) of shape (R, M)."""
        t, height = self.origin[rows, None] - x, self.trial.height[rows, None]
        late = (t > 0).any(axis=0)
        density = np.empty(t.shape)
        theta, momentum = self.paths(rows, np.maximum(t[:, late], 0))
        density[:, late] = height * self.shape(rows, theta) + momentum**2 / 6
        if (early := ~(t > 0)).any():
            power, first = self._power[rows, None], self._first[1, rows, None]
            series = height * self.level[rows, None] - first**2 / power * np.exp(power * t)
            np.copyto(density, series, where=early)
        if self.faded[rows].any():
            (level, fall), beyond = self._tail[:, rows, None], t - self.paths.ends[rows, None]
            np.copyto(density, np.exp(level - fall * beyond), where=beyond > 0)
        return density

    def span(self, rows: Array, x: Array) -> Array:
        """Shape (R, 2): the lowest and highest θ until ln(1+z) = x, of shape (R,)."""
        paths = self.paths
        steps = np.flatnonzero(np.isin(paths.owners, rows))
        end = np.zeros(len(self.all))
        end[rows] = self.origin[rows] - x
        steps = steps[paths.starts[steps] <= end[paths.owners[steps]]]
        times = paths.starts[steps, None] + paths.widths[steps, None] * np.linspace(0, 1, 33)
        owners = paths.owners[steps]
        theta = paths.within(
            np.broadcast_to(steps[:, None], times.shape), np.minimum(times, end[owners, None])
        )[0]
        low, high = self.start.copy(), self.start.copy()
        np.minimum.at(low, owners, theta.min(axis=1))
        np.maximum.at(high, owners, theta.max(axis=1))
        return np.column_stack([low[rows], high[rows]])
