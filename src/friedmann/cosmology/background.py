"""The expansion rate and distances of a batch of universes."""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.fluids import (
    OMEGA_NU_H2,
    Added,
    Fluids,
    baryons,
    has_radiation,
    massive_neutrino_density,
    massless_density_today,
)
from friedmann.cosmology.numerics.quadrature import Antiderivative, SomeRows, piece_edges
from friedmann.errors import InputError

if TYPE_CHECKING:
    from friedmann.cosmology.model import Model
    from friedmann.cosmology.parts.history import Equation, Explicit, Solution
    from friedmann.cosmology.parts.part import Clustering, Prediction

SPEED_OF_LIGHT = 299792.458  # km/s
_NUCLEOSYNTHESIS = 4.26e8  # 1 + z at 0.1 MeV


@dataclass(eq=False)
class Background:
    """A model at N points. Functions of redshifts (M,) have shape (N, M), and are NaN where H² ≤ 0.

    Attributes:
        given: Parameter values, each of shape (N,). With `omega_cdm` the universe has radiation and
            neutrinos; with `Omega_m` instead it has neither.
        z_max: The highest redshift at which distances will often be asked for. They share one quadrature.
        fine_grid: Integrate adaptively on a fine grid, and compress nothing, even where H(z) looks smooth.
    """

    model: "Model"
    given: Values
    z_max: float = 2.5
    fine_grid: bool = False
    _solution: "tuple[Solution, Array] | None" = field(default=None, init=False, repr=False)
    _quadrature: Antiderivative | SomeRows | None = field(default=None, init=False, repr=False)

    def __len__(self) -> int:
        return len(next(iter(self.given.values())))

    def __getitem__(self, rows: Array) -> Self:
        some = replace(self, given={name: value[rows] for name, value in self.given.items()})
        # A part of the batch shares what the whole has solved.
        if self._solution:
            some._solution = self._solution[0], self._solution[1][rows]
        if self._quadrature:
            some._quadrature = SomeRows(self._quadrature, rows)
        if "added" in self.__dict__:
            some.added = self.added and self.added[rows]
        return some

    def some(self, rows: Array | None) -> Self:
        """These rows, or all."""
        return self if rows is None else self[rows]

    @property
    def has_radiation(self) -> bool:
        return has_radiation(self.given)

    @cached_property
    def added(self) -> Added | None:
        """What the model's parts add to the standard fluids, if anything."""
        if not (parts := self.model.parts_with("addition")):
            return None
        last = max(reversed(parts), key=lambda part: part.role == "dark matter")
        others = tuple(part for part in self.model.parts if part is not last)
        plain = Background(replace(self.model, parts=others), self.given, self.z_max, self.fine_grid)
        if (addition := last.addition(plain)) is None:
            return plain.added
        if addition.densities and not self.model.history.allows_additions:
            raise InputError(
                f"The equations for H(z) of {self.model.name} know only standard matter and radiation, which "
                f"{last.suffix or min(last.parameters)} alters. Start from a density or a w(z)."
            )
        return Added((*(plain.added.additions if plain.added else ()), addition), np.arange(len(self)))

    @cached_property
    def values(self) -> dict[str, Array]:
        """The given values with today's budget: Omega_m, Omega_r, Omega_k and Omega_de."""
        values = dict(self.given)
        zero = np.zeros(len(self))
        values.setdefault("Omega_r", zero)
        if self.has_radiation:
            if "m_nu" not in values:
                values["m_nu"] = values["m_nu_eff"]
            h2 = (values["H0"] / 100) ** 2
            neutrinos = massive_neutrino_density(values, np.zeros(1))[:, 0]
            values["Omega_m"] = (values["omega_b"] + values["omega_cdm"] + neutrinos) / h2
            values["Omega_r"] = massless_density_today(values) / h2
        if "Omega_m" in values:
            rest = 1 - values["Omega_m"] - values["Omega_r"]
            if added := self.added:
                rest -= added.radiation + added(zero[:1])[:, 0]
                values["Omega_r"] = values["Omega_r"] + added.radiation
                values["Omega_m"] = values["Omega_m"] + added(zero[:1], ("cold", "warm"))[:, 0]
            if self.model.history.is_constant and "Omega_Lambda" in values:
                values.setdefault("Omega_k", rest - values["Omega_Lambda"])
            values.setdefault("Omega_de", rest - values.get("Omega_k", zero))
        values.setdefault("Omega_k", zero)
        return values

    @cached_property
    def derived(self) -> dict[str, Array]:
        """What the model's parts derive, as a history of reionisation does `tau`."""
        return {name: column for part in self.model.parts for name, column in part.derived(self).items()}

    def outline(self, predictions: "Collection[Prediction]") -> dict[str, Array]:
        """All that these predictions can feel of the model, as `Part.outline` describes it."""
        blocks = self.model.gravity.growth_outline(self) if "growth" in predictions else {}
        for part in self.model.parts_for(predictions):
            for name, block in part.outline(self).items():
                blocks[name] = blocks.get(name, 0) + block
        return blocks

    @cached_property
    def standard_fluids(self) -> Fluids:
        """Matter that dilutes as a⁻³, all radiation that dilutes as a⁻⁴, and the neutrinos."""
        return Fluids.of(self.values)

    def fluids(self, z: Array) -> Array:
        """Matter, radiation, neutrinos and what parts add, in units of today's critical density."""
        density = self.standard_fluids(z)
        if self.added:
            density += self.added(z)
        return density

    @property
    def baryons(self) -> Array:
        """Ω_b, shape (N,)."""
        return baryons(self.given)

    def cold_matter(self, z: Array) -> Array:
        """ρa³ of baryons and dark matter over today's critical density. Shape (N, 1) if it is constant."""
        extra = self.model.history.exchanged(self, z)
        if self.added:
            extra = extra + self.added(z, ("cold",))
        today = self.standard_fluids.today[0][:, None]
        return np.asarray(today + extra / (1 + z) ** 3 if np.ndim(extra) else today)

    def clustering(self, z: Array) -> "Clustering | None":
        """How dark matter clusters, if not as the baryons do."""
        stated = (part.clustering(self, z) for part in self.model.parts_with("clustering"))
        return next(filter(None, stated), None)

    def dark_matter(self, z: Array) -> Array:
        """ρ_c in units of today's critical density."""
        return np.asarray((self.cold_matter(z) - self.baryons[:, None]) * (1 + z) ** 3)

    @cached_property
    def early_N_eff(self) -> Array:
        """N_eff with all that parts add at nucleosynthesis, which sets the helium. Shape (N,)."""
        if not (added := self.added):
            return self.given["N_eff"]
        others = added(np.array([_NUCLEOSYNTHESIS - 1]), ("warm", "other"))[:, 0] / _NUCLEOSYNTHESIS**4
        extra = (added.radiation + others) * (self.given["H0"] / 100) ** 2
        return np.asarray(self.given["N_eff"] + extra / OMEGA_NU_H2)

    @cached_property
    def breaks(self) -> Array:
        """ln(1+z) of the model's steps and kinks: shape (K,) if all universes share them, else (N, K)."""
        if not (breaks := self.model.history.breaks):
            return np.empty(0)
        z = [self.values[at] if isinstance(at, str) else np.full(len(self), at) for at in breaks]
        table = np.log1p(np.maximum(np.reshape(z, (len(z), len(self))).T, -0.999))
        return np.asarray(table[0] if len(table) and (table == table[0]).all() else table)

    @property
    def solution(self) -> "tuple[Solution, Array]":
        """For a model with an Equation: its solution, and the rows of it that these universes are."""
        if self._solution is None:
            equation = cast("Equation", self.model.history.function)
            with np.errstate(all="ignore"):
                self._solution = (
                    equation.solve(self.values, self.breaks, self.fine_grid),
                    np.arange(len(self)),
                )
        return self._solution

    def history(self, z: Array) -> tuple[Array, Array]:
        """The model's function today, shape (N, 1), and at z: in one call, to share any solver's work."""
        z = np.concatenate([np.zeros((*z.shape[:-1], 1)), z], axis=-1)
        if not len(self):
            history = np.empty((0, z.shape[-1]))
        elif self.model.history.is_solved:
            with np.errstate(all="ignore"):
                solution, rows = self.solution
                history = solution(rows, z)
        else:
            columns = {"fluids": self.fluids(z)} if self.model.history.is_given("fluids") else {}
            history = cast("Explicit", self.model.history.function)(self.values, z=z, **columns)
        return history[:, :1], history[:, 1:]

    def dark_energy(self, z: Array) -> Array:
        """All but fluids and curvature at z, in units of today's critical density. It needs Omega_m."""
        return self.model.history.dark_energy(self, z)

    def e2(self, z: Array) -> Array:
        """H²/H0² as the model gives it, negative or not. Redshifts may also have shape (N, M)."""
        return self.model.history.e2(self, z)

    def e(self, z: Array) -> Array:
        """H/H0."""
        e2 = self.e2(z)
        if e2.size and not 0 < e2.min() <= e2.max() < np.inf:
            e2[~((e2 > 0) & (e2 < np.inf))] = np.nan
        return np.asarray(np.sqrt(e2, out=e2))

    def hubble(self, z: Array) -> Array:
        """H in km/s/Mpc."""
        return np.asarray(self.values["H0"][:, None] * self.e(z))

    def _distance_up_to(self, z_max: float) -> Antiderivative:
        # A copy, for the quadrature to hold: a cycle would keep each batch's arrays until a collection.
        _ = self.values, self.model.history.is_solved and self.solution
        twin = copy(self)

        def integrand(rows: Array | None, log_one_plus_z: Array) -> Array:
            z = np.expm1(log_one_plus_z)
            rate = twin.some(rows).e(z)
            return np.asarray(np.divide(1 + z, rate, out=rate))

        edges = piece_edges(0, np.log1p(z_max), self.breaks)
        return Antiderivative(integrand, edges, 40 if z_max > 0.02 else 8, fine_grid=self.fine_grid)

    @property
    def _distance(self) -> Antiderivative | SomeRows:
        if self._quadrature is None:
            self._quadrature = self._distance_up_to(self.z_max)
        return self._quadrature

    @property
    def physical(self) -> Array:
        """Whether H² is positive and finite from today to `z_max`, shape (N,)."""
        return self._distance.finite

    @property
    def rough(self) -> Array:
        """Whether H(z) has a feature too sharp for the first, quick quadrature up to `z_max`, shape (N,)."""
        return self._distance.rough

    def comoving_distance(self, z: Array) -> Array:
        """χ = ∫₀ᶻ dz′ H0/H in units of c/H0, to about 1e-7."""
        distance = self._distance if z.max() <= self.z_max else self._distance_up_to(float(z.max()))
        return distance(np.log1p(z))

    def transverse_distance(self, z: Array) -> Array:
        """D_M in units of c/H0."""
        return self.curve(self.comoving_distance(z))

    def curve(self, distance: Array) -> Array:
        """Turn χ of shape (N, M), in place, into D_M = sinh(√Ω_k χ)/√Ω_k (Hogg 1999, eq. 16)."""
        curvature = self.values["Omega_k"]
        for rows, sine in ((curvature > 0, np.sinh), (curvature < 0, np.sin)):
            if rows.any():
                root = np.sqrt(np.abs(curvature[rows, None]))
                distance[rows] = sine(root * distance[rows]) / root
        return distance
