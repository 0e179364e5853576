"""The background of any interaction Q(z, E, ρ_c, ρ_de), solved from today's densities."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.fluids import Density, Fluids, baryons, has_radiation
from friedmann.cosmology.numerics.bound import Bound
from friedmann.cosmology.numerics.integrator import Paths, integrate
from friedmann.cosmology.numerics.steps import OfState
from friedmann.cosmology.parts.dark_energy import DarkEnergy
from friedmann.cosmology.parts.history import Equation, Explicit
from friedmann.usercode.faults import record
from friedmann.usercode.functions import UserFunction

RATE_TAKES = ("E", "rho_c", "rho_de")
_TOLERANCE = 2e-9
_EARLIEST = 21.0  # ln(1+z)


@dataclass(frozen=True, eq=False)
class Transfer:
    """The density of the dark energy, with the dark matter beyond today's density times (1+z)³."""

    bare: DarkEnergy
    rate: UserFunction

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(["fluids", *self.bare.function.arguments, *self.rate.arguments]))

    def solve(self, values: Values, breaks: Array, fine_grid: bool) -> "SolvedTransfer":
        if self.bare.is_solved:
            bare: Density = cast(Equation, self.bare.function).solve(values, breaks, fine_grid)
        else:
            function = cast(Explicit, self.bare.function)

            def bare(rows: Array, z: Array) -> Array:
                return function({name: column[rows] for name, column in values.items()}, z=z)

        return SolvedTransfer(bare, self.rate, values, fine_grid)


class SolvedTransfer:
    """The variables are ρ_de over its density without the transfer, and the change of ρ_c a³."""

    def __init__(self, bare: Density, rate: UserFunction, values: Values, fine_grid: bool) -> None:
        self._all = np.arange(len(values["Omega_de"]))
        self._bare, self._scale = bare, values["Omega_de"] / bare(self._all, np.zeros(1))[:, 0]
        self._rate, self._values, self._fluids = Bound(rate, values), values, Fluids.of(values)
        self._takes, self._longest = set(rate.arguments), 1 / 16 if fine_grid else 1.0
        self._dark_matter = self._fluids.today[0] - baryons(values)
        # For the past (1) and the future (−1): how many e-folds are known, and the solution.
        self._known: dict[int, tuple[float, Paths]] = {}

    def _slopes(self, rows: Array, x: Array, direction: int) -> OfState:
        z, volume, inputs = np.expm1(x), np.exp(-3 * x), self._rate.parameters(rows)
        bare = self._scale[rows] * self._bare(rows, np.ascontiguousarray(z.T)).T
        rest = self._fluids[rows].at(1 + z) + self._values["Omega_k"][rows] * (1 + z) ** 2
        today = self._dark_matter[rows]

        def slope(stage: int, state: Array) -> tuple[Array, Array]:
            rho_de, change = state[0] * bare[stage], state[1] / volume[stage]
            rate = np.sqrt(rest[stage] + rho_de + change)
            columns = {"z": z[stage], "E": rate, "rho_c": today / volume[stage] + change, "rho_de": rho_de}
            flow = (
                self._rate(inputs | {n: c for n, c in columns.items() if n in self._takes})[0]
                * direction
                / rate
            )
            return flow / bare[stage], -flow * volume[stage]

        return slope

    def _paths(self, direction: int, end: float) -> Paths:
        if direction in self._known and end <= self._known[direction][0]:
            return self._known[direction][1]
        # Whoever has radiation will ask about the sound horizon next.
        end = max(end, _EARLIEST) if direction > 0 and has_radiation(self._values) else end * 1.001

        def allowed(rows: Array, t: Array, state: Array, change: Array) -> Array:
            size = np.maximum(abs(state), abs(state + change))
            size[1] += self._fluids.today[0, rows]
            # In the far past dark energy is a small part of H², and needs fewer digits.
            size[0] *= np.exp(np.minimum(t, 4))
            return np.asarray(_TOLERANCE * size)

        paths = integrate(
            lambda rows, t: self._slopes(rows, direction * t, direction),
            np.array([np.ones(len(self._all)), np.zeros(len(self._all))]),
            allowed,
            lambda rows, t, state, rate: t >= end,
            lambda rows, t: self._longest * np.minimum(0.4 + 0.6 * t, 4),
        )
        self._known[direction] = end, paths
        return paths

    def parts(self, rows: Array, z: Array) -> tuple[Array, Array]:
        """The dark energy's density, and the dark matter's beyond today's times (1+z)³."""
        x = np.broadcast_to(np.log1p(z), (len(rows), z.shape[-1]))
        with np.errstate(all="ignore"):
            state = self._paths(1, float(x.max(initial=0)))(rows, np.maximum(x, 0))
            if (x < 0).any():
                state = np.where(x < 0, self._paths(-1, -float(x.min()))(rows, np.maximum(-x, 0)), state)
            if (np.isnan(state[0]).any(axis=1) & self._rate.has_budget(rows)).any():
                record(f"With the transfer {self._rate.name}, H² reaches zero or Q has no value")
            return state[0] * self._scale[rows, None] * self._bare(rows, z), state[1] * (1 + z) ** 3

    def __call__(self, rows: Array, z: Array) -> Array:
        return np.asarray(np.add(*self.parts(rows, z)))
