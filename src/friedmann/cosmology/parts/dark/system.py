"""The linear equations of all the species of one universe, and the tables in which `species.c` takes them."""

import inspect
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.dark.species import (
    DARK_ENERGY,
    DARK_MATTER,
    EARLIEST,
    METRIC,
    PHOTONS,
    STRESSES,
    Medium,
    Species,
    Statement,
    slope,
)
from friedmann.cosmology.parts.dark.terms import WAVENUMBER, Terms, linear, perturbation
from friedmann.cosmology.parts.dark_energy import LOG_A, REDSHIFTS
from friedmann.cosmology.parts.part import NoSpectra
from friedmann.errors import InputError, unknown_name
from friedmann.usercode.faults import blamed_on
from friedmann.usercode.identity import hold

# In the orders of species.c.
_INPUTS = ("delta_c", *METRIC, *PHOTONS)
_OUTPUTS = (*STRESSES, "matter momentum", "delta_c")
_ROUGHEST = 1e-3  # of the total density
_STIFF = 3e4


class System:
    """Attributes:
    slopes: The whole equation of each variable, dark matter's among them.
    stress: The sums over the species, without dark matter's own ρ_c δ_c and ρ_c θ_c.
    written: The variables whose equations each species gave.
    """

    def __init__(self, medium: Medium, species: Sequence[Species]) -> None:
        self.medium, self.species = medium, species
        self.variables = ["theta_c", *(name for each in species for name in each.variables)]
        for name in {name for name in self.variables if self.variables.count(name) > 1}:
            raise InputError(f"Two species have a variable {name}. Rename one.")
        theta_c, h_prime = perturbation("theta_c"), perturbation("h_prime")
        self._cold = {"delta_c": -theta_c - h_prime / 2, "theta_c": -medium.given["aH"] * theta_c}
        self.slopes: dict[str, Terms] = dict(self._cold)
        self.stress = dict.fromkeys(STRESSES, Terms({}))
        self.start: dict[str, Terms] = {}
        self.written: dict[str, list[str]] = {}
        for each in species:
            self._add(each)

    def _add(self, species: Species) -> None:
        own, state = species.variables, (*species.variables, *DARK_MATTER)
        slopes = self._stated(species, species.equations, (*state, *METRIC), state, "The equation for")
        for name in (name for name in own if name not in slopes):
            raise InputError(f"The variable {name} of {species.name} has no equation.")
        self.written[species.name] = list(slopes)
        for name, terms in slopes.items():
            self.slopes[name] = terms if name in own else terms - self._cold[name] + self.slopes[name]
        for name, terms in self._stated(
            species, species.stress_energy, (*state, "eta"), STRESSES, "The"
        ).items():
            self.stress[name] = self.stress[name] + terms
        self.start |= self._stated(species, species.start, (*PHOTONS, "eta"), own, "The start of")

    def _stated(
        self, species: Species, function: Statement, takes: Collection[str], gives: Collection[str], what: str
    ) -> dict[str, Terms]:
        known = {**self.medium.given, "rho": species.rho, **species.given}
        # Copies, because `rho *= 2` in a user's function must not change ours.
        known = {name: np.copy(each) if np.ndim(each) else each for name, each in known.items()}
        known |= {"k": WAVENUMBER, **{name: perturbation(name) for name in takes}}
        label, declared = getattr(function, "__name__", species.name), inspect.signature(function).parameters
        for name in (
            name for name, each in declared.items() if name not in known and each.default is each.empty
        ):
            raise InputError(f"{label} cannot take {name}. Its perturbations are {', '.join(takes)}.")
        with blamed_on(label), np.errstate(all="ignore"):
            hold(function)
            result = dict(function(**{name: known[name] for name in declared if name in known}))
            for name in (name for name in result if name not in gives):
                raise unknown_name(f"result of {label}:", name, gives)
            return {name: linear(each, f"{what} {name} of {species.name}") for name, each in result.items()}

    def total(self, name: str) -> Array:
        """The species' `rho` or `p`."""
        return sum((getattr(each, name) for each in self.species), np.zeros(len(LOG_A)))

    def tables(self, dark_matter_ratio: Array) -> dict[str, Array]:
        """`dark_matter_ratio` is that of CLASS's cold dark matter to its density today times a⁻³."""
        moving = self.medium.given["rho_c"] * perturbation("theta_c")
        stages = (
            self.stress | {"momentum": self.stress["momentum"] + moving, "matter momentum": moving},
            self._running | {"delta_c": self.slopes["delta_c"] + perturbation("h_prime") / 2},
            self.start,
        )
        inputs, outputs = (*_INPUTS, *self.variables), (*_OUTPUTS, *self.variables)
        terms, columns = [], [LOG_A]
        for stage, expressions in enumerate(stages):
            for name, expression in expressions.items():
                for ((source,), power), coefficient in linear(expression, name).coefficients.items():
                    terms.append((stage, outputs.index(name), inputs.index(source), power))
                    columns.append(_finite(coefficient, f"The term in {source} of {name}"))
        rho, p = _finite(self.total("rho"), "A species' density"), self.total("p")
        self._require_smooth(p)
        radiation = sum((each.rho for each in self.species if each.name != DARK_ENERGY), np.zeros(len(LOG_A)))
        background = [LOG_A, dark_matter_ratio, rho, p, slope(p), radiation]
        return {
            "species_background": np.column_stack(background),
            "species_terms": np.array(terms, dtype=float),
            "species_coefficients": np.column_stack(columns),
        }

    def _require_smooth(self, pressure: Array) -> None:
        share = pressure / self.medium.given["E"] ** 2
        if len(rough := np.flatnonzero(~(abs(np.diff(share, 4)) < 4 * _ROUGHEST))):
            raise NoSpectra(
                f"The dark sector's pressure jumps or oscillates near z = {REDSHIFTS[rough[-1] + 2]:.3g}, "
                "too fast for its tables"
            )

    @property
    def settings(self) -> dict[str, float | str]:
        """CLASS's implicit integrator, where an explicit one would be slower. It needs a finer tolerance."""
        return {"evolver": 1, "tol_perturbations_integration": 1e-5} if self._relaxations() > _STIFF else {}

    @cached_property
    def _running(self) -> dict[str, Terms]:
        """The slopes, which stand still until their species matters."""
        slowed = {name: each.awake * self.slopes[name] for each in self.species for name in each.variables}
        return self.slopes | slowed

    def _relaxations(self) -> float:
        """∫ of the fastest rate of decay dτ, at k = aH. An explicit step can span three."""
        rate, place = self.medium.given["aH"], self.variables.index
        matrix = np.zeros((len(LOG_A), len(self.variables), len(self.variables)))
        for name in self.variables:
            for ((source,), power), coefficient in self._running[name].coefficients.items():
                if source in self.variables:
                    matrix[:, place(name), place(source)] += coefficient * rate ** (power - 1)
        fastest = -np.linalg.eigvals(matrix[REDSHIFTS < EARLIEST]).real.min(axis=1)
        return float(np.trapezoid(fastest, LOG_A[REDSHIFTS < EARLIEST]))


def _finite(curve: Any, what: str) -> Array:
    curve = np.broadcast_to(curve, LOG_A.shape)
    if len(lost := REDSHIFTS[~np.isfinite(curve)]):
        raise NoSpectra(f"{what} must be finite up to z = 1e14, and is not at z = {lost.min():.3g}")
    # Between two nodes a pole shows as a change of sign, towards which both sides grow, and ever faster.
    around = np.lib.stride_tricks.sliding_window_view(curve, 14)
    peaked = (np.diff(abs(around[:, :7])) > 0).all(axis=1) & (np.diff(abs(around[:, 7:])) < 0).all(axis=1)
    peaked &= (abs(around[:, 6:8]) > 1.5 * abs(around[:, [5, 8]])).any(axis=1)
    if len(poles := np.flatnonzero(peaked & (around[:, 6] * around[:, 7] < 0))):
        raise NoSpectra(f"{what} has a pole near z = {REDSHIFTS[poles[-1] + 7]:.3g}, as where w crosses −1")
    return np.asarray(curve)
