"""Flat Hu-Sawicki universes from one table, with no shooting.

In units of Λ the solution depends only on b, on u = ρ_m/ρ_Λ, and linearly on the radiation ρ_r/u^(4/3).
"""

from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.histories.ode import System

# Even in √b and in 1/(1 + √u), about whose zeros the solution is symmetric. Each ends beyond what is used.
_ROOT_B, _TIME = np.linspace(0, 1.15, 70), np.linspace(0, 0.97, 400)
_LEAST_U, _RADIATION = 0.003, 1e-3
_STANDARD = {"y": 1.0, "curvature": 4.0}


@dataclass(frozen=True, eq=False)
class Tabulated(System):
    """The equations, which are solved afresh only for curvature, for b above 1, or in the far future."""

    @classmethod
    def of(cls, system: System, tolerance: float) -> "Tabulated":
        same = cls(*(getattr(system, each.name) for each in fields(system)))
        return replace(same, tolerance=tolerance)

    def solve(self, values: Values, breaks: Array, fine_grid: bool) -> Any:
        b, matter, vacuum = values["b"], values["Omega_m"], values["Omega_de"]
        if values["Omega_k"].any() or not ((b >= 0) & (b <= 1) & (matter > vacuum / 180)).all():
            return super().solve(values, breaks, fine_grid)
        return _LookedUp(self, values, fine_grid)


@cache
def _splines(system: System) -> dict[str, Array]:
    """The coefficients of each variable's departure from ΛCDM's over b, and of its slope in the radiation."""
    from scipy.ndimage import spline_filter

    b, u = np.maximum(_ROOT_B**2, 1e-7), (1 / np.maximum(_TIME, 1e-6) - 1) ** 2
    values = {"Lambda": 1.0, "Omega_de": 1.0, "Omega_m": u[-1], "Omega_k": 0.0}
    columns = {name: np.full(2 * len(b), each) for name, each in values.items()}
    columns |= {"b": np.tile(b, 2), "Omega_r": np.repeat([0, _RADIATION * u[-1] ** (4 / 3)], len(b))}
    exact = System.solve(replace(system, constant=None, tolerance=3e-8), columns, np.empty(0), False)
    solved, splines = exact.unknowns(np.arange(2 * len(b)), np.cbrt(u / u[-1]) - 1), {}
    for name, standard in _STANDARD.items():
        dark, lit = np.split(solved[name], 2)
        splines[name] = np.array(
            [spline_filter(each / b[:, None]) for each in (dark - standard, (lit - dark) / _RADIATION)]
        )
    return splines


class _LookedUp:
    def __init__(self, system: System, values: Values, fine_grid: bool) -> None:
        self._system, self._values, self._fine_grid = system, values, fine_grid
        self._b, matter, vacuum, radiation = (
            values[n][:, None] for n in ("b", "Omega_m", "Omega_de", "Omega_r")
        )
        self._Lambda = vacuum = np.where(vacuum > 0, vacuum, np.nan)
        for _ in range(9):  # each gains a factor of six or more
            self._today = matter / self._Lambda
            self._radiation = radiation / self._Lambda / self._today ** (4 / 3)
            self._Lambda = vacuum / self._over_Lambda("y", slice(None), self._today)

    def _over_Lambda(self, name: str, rows: Array | slice, u: Array) -> Array:
        from scipy.ndimage import map_coordinates

        b, radiation, (dark, slope) = self._b[rows], self._radiation[rows], _splines(self._system)[name]
        indices = np.broadcast_arrays(
            np.sqrt(b) / _ROOT_B[1], np.nan_to_num(1 / (_TIME[1] * (1 + np.sqrt(u))))
        )
        departure = map_coordinates(dark, indices, mode="mirror", prefilter=False)
        if (radiation > 0).any():
            departure += radiation * map_coordinates(slope, indices, mode="mirror", prefilter=False)
        return np.asarray(_STANDARD[name] + b * departure)

    @cached_property
    def _exact(self) -> Any:
        return System.solve(self._system, self._values, np.empty(0), self._fine_grid)

    def unknowns(self, rows: Array, z: Array, names: tuple[str, ...] = tuple(_STANDARD)) -> dict[str, Array]:
        u, Lambda = self._today[rows] * (1 + z) ** 3, self._Lambda[rows]
        if (u < _LEAST_U).any():
            return dict(self._exact.unknowns(rows, z))
        return {name: Lambda * self._over_Lambda(name, rows, u) for name in names} | {"Lambda": Lambda}

    def __call__(self, rows: Array, z: Array) -> Array:
        return self.unknowns(rows, z, ("y",))["y"]
