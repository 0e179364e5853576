"""A species whose equations the user writes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.fluids import Addition
from friedmann.cosmology.parts.dark import energy
from friedmann.cosmology.parts.dark.part import DarkPart, system_of
from friedmann.cosmology.parts.dark.species import (
    BACKGROUND,
    DARK_ENERGY,
    DARK_MATTER,
    METRIC,
    PHOTONS,
    Medium,
    Species,
    photons,
    slope,
)
from friedmann.cosmology.parts.dark_energy import REDSHIFTS
from friedmann.cosmology.parts.part import EVERYTHING, Defaults, Fit, NoSpectra, Prediction, value
from friedmann.errors import InputError
from friedmann.usercode.faults import blamed_on
from friedmann.usercode.functions import UserFunction

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

_SUPPLIED = {*BACKGROUND, *DARK_MATTER, *METRIC, *PHOTONS}
_MOST_VARIABLES, _CHECKED = 40, 3


@dataclass(frozen=True)
class OwnSpecies(DarkPart):
    """`Species` describes the functions."""

    variables: tuple[str, ...]
    equations: UserFunction
    stress_energy: UserFunction
    start: UserFunction

    is_checked = True
    leaves = EVERYTHING - {"spectra", "growth", "compressed"}

    @property
    def functions(self) -> tuple[UserFunction, ...]:
        return self.equations, self.stress_energy, self.start

    @property
    def arguments(self) -> tuple[str, ...]:
        names = dict.fromkeys(name for function in self.functions for name in function.arguments)
        return tuple(name for name in names if name not in {*_SUPPLIED, *self.variables})

    def _species(self, name: str, medium: Medium, given: dict[str, Any]) -> Species:
        given |= {each: value(medium.universe, each) for each in self.arguments}
        functions = self.equations.function, self.stress_energy.function, self.start.function
        return Species(name, self.variables, *functions, given["rho"], given.pop("p"), given)

    def check(self, universes: "Background") -> list[str]:
        if universes.given.keys().isdisjoint({"logA", "S8"}):
            return []
        reasons = []
        for row in np.flatnonzero(universes.values["Omega_de"] > 0)[: 8 * _CHECKED]:
            try:
                system_of(Medium(universes[np.array([row])])).tables(np.ones(len(REDSHIFTS)))
                reasons.append("")
            except NoSpectra as error:
                reasons.append(str(error))
            if reasons.count("") == _CHECKED:
                break
        if reasons and all(reasons):
            raise InputError(f"{reasons[0]}. So it is throughout the prior of {universes.model.name}.")
        return []


@dataclass(frozen=True)
class NewSpecies(OwnSpecies):
    """With a density of its own. It trades no energy in the background, so its pressure follows."""

    density: UserFunction

    changes = frozenset({"distances", "horizon", "spectra"})
    suffix = "a species"

    @property
    def role(self) -> str:  # type: ignore[override]
        """A model may have several."""
        return f"the species with {', '.join(self.variables)}"

    @property
    def functions(self) -> tuple[UserFunction, ...]:
        return self.density, *super().functions

    def wants(self, fit: Fit) -> Defaults:
        seen = self.arguments if "spectra" in fit.predictions else self.density.arguments
        return {name: None for name in self.arguments if name in seen}

    def _density(self, universes: "Background") -> Callable[[Array, Array], Array]:
        values = {**universes.values, "Omega_gamma": photons(universes)}
        return lambda rows, z: self.density({name: column[rows] for name, column in values.items()}, z=z)

    def addition(self, plain: "Background") -> Addition:
        return Addition(other=self._density(plain))

    def emulator_inputs(self, universes: "Background") -> dict[str, Array]:
        return {"N_eff": universes.early_N_eff}

    def species(self, medium: Medium) -> Species:
        rho = np.array(self._density(medium.universe)(np.arange(1), REDSHIFTS)[0])
        # A logarithm's slope is exact for a power law.
        p = -rho - (rho * slope(np.log(rho)) if (rho > 0).all() else slope(rho)) / 3
        w = np.divide(p, rho, out=np.zeros(len(rho)), where=rho != 0)
        given = {"rho": rho, "p": p, "w": w, "w_prime": medium.prime(w) * (np.ptp(w) > 1e-9), "aQ": 0.0}
        return self._species(self.role, medium, given)


@dataclass(frozen=True)
class OwnDarkEnergy(OwnSpecies):
    """The perturbations of the model's dark energy, which keeps its background."""

    changes = frozenset({"spectra"})
    suffix = "perturbed dark energy"

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        if not energy.has_smooth_w(model):
            return f"The dark energy of {model.name} cannot take equations: it is a field, or w jumps."
        if fluid := model.part(energy.FluidProperty):
            return f"The equations of the dark energy of {model.name} would ignore {fluid.subject}."
        return super().refusal(prediction, model)

    def species(self, medium: Medium) -> Species:
        given = energy.background(medium, energy.state(medium.universe, REDSHIFTS))
        return self._species(DARK_ENERGY, medium, given | {"p": given["w"] * given["rho"]})


def own_species(
    functions: tuple[Callable[..., Mapping[str, Any]], ...], density: UserFunction | None
) -> OwnSpecies:
    """From the equations, the stress-energy and the start, whose names are the variables."""
    equations, stress_energy, start = map(UserFunction, functions)
    for function in (equations, stress_energy, start):
        function.arguments = tuple(name for name in function.arguments if name not in function.defaults)
    with blamed_on(start.name), np.errstate(all="ignore"):
        variables = tuple(dict(start.function(**dict.fromkeys(start.arguments, np.ones(1)))))
    for name in variables:
        if not (isinstance(name, str) and name.isidentifier()) or name in _SUPPLIED:
            raise InputError(
                f"{start.name} must return the species' own variables by name, and {name!r} is none."
            )
    if len(variables) > _MOST_VARIABLES:
        raise InputError(f"A species may have {_MOST_VARIABLES} variables, and this has {len(variables)}.")
    if density and (taken := (_SUPPLIED - {"z", "Omega_gamma"}).intersection(density.arguments)):
        raise InputError(
            f"A density is a function of z, Omega_gamma and parameters. It cannot take {min(taken)}."
        )
    fields = variables, equations, stress_energy, start
    return NewSpecies(*fields, density) if density else OwnDarkEnergy(*fields)
