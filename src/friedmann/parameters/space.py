"""The sampled parameters of a fit with their joint prior."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.errors import InputError
from friedmann.parameters.priors import Prior
from friedmann.usercode.faults import watching
from friedmann.usercode.functions import UserFunction

_SHARE_POINTS = 2**16
_SMALLEST_SHARE = 2e-3


@dataclass(frozen=True)
class Constraint:
    """A joint cut on the prior: `holds` is true where points are allowed."""

    description: str
    holds: UserFunction


@dataclass(frozen=True)
class ParameterSpace:
    """Independent priors, cut by constraints and normalised after the cut.

    A batch of points is an array of shape (points, dimension), with columns in the order of `names`.
    `labels` are LaTeX without dollars, for any sampled or derived name that has one.
    """

    priors: Mapping[str, Prior]
    fixed: Mapping[str, float] = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.priors)

    @property
    def dimension(self) -> int:
        return len(self.priors)

    @property
    def bounds(self) -> Array:
        """Shape (2, dimension): lower and upper ends, infinite for Gaussian priors."""
        return np.array([(p.low, p.high) for p in self.priors.values()], dtype=float).reshape(-1, 2).T

    def values(self, points: Array) -> dict[str, Array]:
        """Sampled and fixed values by name, each of shape (points,)."""
        fixed = {name: np.full(len(points), float(value)) for name, value in self.fixed.items()}
        return dict(zip(self.names, points.T, strict=True)) | fixed

    def points(self, values: Values | Mapping[str, float]) -> Array:
        """The inverse of `values`."""
        columns = [values[name] for name in self.names]
        return np.column_stack(columns).astype(float) if columns else np.empty((1, 0))

    def describe(self, point: Array) -> str:
        return ", ".join(f"{name} = {value:.4g}" for name, value in zip(self.names, point, strict=True))

    def from_unit(self, unit: Array) -> Array:
        """Map the unit cube, on which the prior is flat before the constraints, to parameters."""
        columns = [p.from_unit(u) for p, u in zip(self.priors.values(), unit.T, strict=True)]
        return np.column_stack(columns) if columns else unit

    def to_unit(self, points: Array) -> Array:
        return np.column_stack([p.to_unit(x) for p, x in zip(self.priors.values(), points.T, strict=True)])

    def allows(self, points: Array) -> Array:
        """Whether each point meets every constraint."""
        allowed = np.ones(len(points), dtype=bool)
        for constraint in self.constraints:
            with watching() as faults:
                holds = constraint.holds(self.values(points))
            if faults:
                raise InputError(
                    f"Cannot evaluate {constraint.description} in all of the prior: {faults[0]}."
                )
            allowed &= holds > 0
        return allowed

    @cached_property
    def allowed_share(self) -> float:
        """The share of the prior that the constraints keep, on a low-discrepancy lattice."""
        if not self.constraints:
            return 1.0
        share = float(self.allows(self.from_unit(lattice(_SHARE_POINTS, self.dimension))).mean())
        if share < _SMALLEST_SHARE:
            cuts = " and ".join(constraint.description for constraint in self.constraints)
            raise InputError(f"Only {share:.2%} of the prior meets {cuts}. Move or narrow the priors.")
        return share

    def log_prior(self, points: Array) -> Array:
        """The normalised log-density, −inf outside the bounds and the constraints."""
        log_density = np.full(len(points), -math.log(self.allowed_share))
        for prior, column in zip(self.priors.values(), points.T, strict=True):
            log_density += prior.log_density(column)
        inside = np.isfinite(log_density)
        inside[inside] = self.allows(points[inside])
        return np.where(inside, log_density, -np.inf)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        """Independent draws from the prior."""
        points = np.empty((0, self.dimension))
        while len(points) < count:
            draws = math.ceil((count - len(points)) / self.allowed_share)
            fresh = self.from_unit(rng.random((min(draws, 2**20), self.dimension)))
            points = np.concatenate([points, fresh[self.allows(fresh)]])
        return points[:count]


def lattice(count: int, dimension: int) -> Array:
    """Evenly spread points of the unit cube: the Kronecker sequence frac(1/2 + n φ⁻ᵏ), φ^(d+1) = φ + 1.

    It serves where Sobol points would cost half a second to import scipy.stats.
    """
    root = np.roots([1, *[0] * (dimension - 1), -1, -1]).real.max()
    return np.asarray((0.5 + np.outer(np.arange(1, count + 1), root ** -np.arange(1.0, dimension + 1))) % 1)
