"""Models stated by a logarithmic slope: the equation of state w(z), or the deceleration parameter q(z)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.fluids import Fluids
from friedmann.cosmology.functions import decorator
from friedmann.cosmology.numerics.quadrature import Antiderivative, piece_edges
from friedmann.cosmology.parts.dark_energy import DarkEnergy, Perturbations
from friedmann.cosmology.parts.history import Expansion, Explicit
from friedmann.parameters.priors import Prior
from friedmann.usercode.faults import record

# The ends of eras in |ln(1+z)|, each integrated when it is first asked for. They are short enough for a
# smooth slope to come out right to rounding, so that a model shares its cached spectra with its closed form.
_ERAS = (0.0, 1.25, 3.5, 7.5, 21.5, 35.0, 100.0)
_NODES = (40, 28, 24, 28, 16, 16)


class Integrated:
    """exp(factor ∫ (1 + function) d ln(1+z)): a density from w with the factor 3, or H² from q with 2."""

    def __init__(self, function: Explicit, factor: float) -> None:
        self.function, self.factor, self.arguments = function, factor, function.arguments

    def slope(self, values: Values, z: Array) -> Array:
        columns = (
            {"fluids": Fluids.of(values)(z)} if "fluids" in self.arguments and "fluids" not in values else {}
        )
        return np.asarray(self.factor * (1 + self.function(values, z=z, **columns)))

    def solve(self, values: Values, breaks: Array, fine_grid: bool) -> "_Integral":
        name, count = "w(z)" if self.factor == 3 else "q(z)", len(next(iter(values.values())))
        return _Integral(name, partial(_slope, self, values), count, breaks, fine_grid)


def _slope(equation: Integrated, values: Values, direction: int, rows: Array | None, x: Array) -> Array:
    some = values if rows is None else {name: value[rows] for name, value in values.items()}
    return equation.slope(some, np.expm1(direction * x))


class _Integral:
    def __init__(
        self, name: str, slope: Callable[..., Array], count: int, breaks: Array, fine_grid: bool
    ) -> None:
        self._name, self._slope, self._all = name, slope, np.arange(count)
        self._breaks, self._fine_grid = breaks, fine_grid
        self._eras: dict[tuple[int, int], Antiderivative] = {}

    def _era(self, direction: int, place: int) -> Antiderivative:
        if (direction, place) not in self._eras:
            edges = piece_edges(_ERAS[place], _ERAS[place + 1], direction * self._breaks)
            slope = partial(self._slope, direction)
            era = Antiderivative(slope, edges, _NODES[place], floor=1, fine_grid=self._fine_grid)
            self._eras[direction, place] = era
        return self._eras[direction, place]

    def __call__(self, rows: Array, z: Array) -> Array:
        x, total = np.log1p(z), np.zeros((len(rows), z.shape[-1]))
        some = None if np.array_equal(rows, self._all) else rows
        for direction in (1, -1):
            for place, start in enumerate(_ERAS[:-1]):
                inside = direction * x > start
                if not inside.any():
                    break
                era = self._era(direction, place)
                part = era(direction * x, some)
                if np.isnan(part[:, 0]).any():
                    # An era in which the slope fails spoils no time nearer to today.
                    part = np.where(inside, part, 0)
                    low, high = np.expm1(direction * np.array(_ERAS[place : place + 2]))
                    record(f"{self._name} gives NaN, or has a pole, between z = {low:z.3g} and {high:.3g}")
                total += direction * part
        return np.asarray(np.exp(total, out=total))


def equation_of_state(
    function: Callable[..., Any] | None = None,
    /,
    *,
    perturbations: Perturbations = "ppf",
    **defaults: Prior | float,
) -> Any:
    """Make a Model from the dark energy's w(z, ...). Its density is ρ ∝ exp(3 ∫ (1 + w) dz/(1+z)).

    Each keyword gives a parameter its prior, or a fixed value.
    """
    solver = partial(Integrated, factor=3)
    return decorator(function, partial(DarkEnergy, perturbations=perturbations), defaults, solver=solver)


def deceleration(function: Callable[..., Any] | None = None, /, **defaults: Prior | float) -> Any:
    """Make a Model from the deceleration parameter q(z, ...), so that H/H0 = exp(∫ (1 + q) dz/(1+z))."""
    return decorator(function, Expansion, defaults, solver=partial(Integrated, factor=2))
