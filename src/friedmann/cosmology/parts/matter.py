"""Today's expansion rate and matter, and the two scales that are free until early physics sets them."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from friedmann.arrays import Array
from friedmann.cosmology.parts.part import EVERYTHING, Call, Defaults, Fit, Parameter, StandardPart, value
from friedmann.parameters.priors import Uniform

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background

POSITIVE = (0.0, math.inf)
_PHYSICAL = ("H0", "omega_b", "omega_cdm")
_EARLY_H0 = Uniform(40, 100)
_LEAST_H0 = 2  # below this it is h


@dataclass(frozen=True)
class Matter(StandardPart):
    """Omega_m for late-time data, and the physical densities for early ones.

    Typical values, here and in the other parts, are the best fit to Planck 2018 TT,TE,EE+lowE.
    """

    changes = EVERYTHING
    parameters = {
        "H0": Parameter("H_0", "km/s/Mpc", Uniform(50, 90), typical=67.32178, allowed=POSITIVE),
        "Omega_m": Parameter(r"\Omega_\mathrm{m}", prior=Uniform(0.01, 0.99), aliases=("omegam",)),
        "omega_b": Parameter(
            r"\omega_\mathrm{b}",
            prior=Uniform(0.005, 0.1),
            typical=0.02237737,
            allowed=POSITIVE,
            aliases=("ombh2", "omegabh2"),
        ),
        "omega_cdm": Parameter(
            r"\omega_\mathrm{cdm}",
            prior=Uniform(0.001, 0.99),
            typical=0.1201035,
            aliases=("omch2", "omegach2"),
        ),
    }

    def wants(self, fit: Fit) -> Defaults:
        if fit.early:
            return {name: _EARLY_H0 if name == "H0" else self.parameters[name].prior for name in _PHYSICAL}
        taken = fit.model.arguments_for(fit.predictions)
        needed = {
            "H0": fit.H0 or _by_r_d(fit) or "H0" in taken,
            "Omega_m": fit.model.history.has_budget or "Omega_m" in taken,
        }
        return {name: self.parameters[name].prior for name in needed if needed[name]}

    def outline(self, universes: "Background") -> dict[str, Array]:
        # Late-time data feel matter only through H(z) and the growth.
        return {name: universes.values[name][:, None] for name in _PHYSICAL if universes.has_radiation}

    def limits(self, universes: "Background") -> dict[str, Array]:
        values = universes.values
        return {
            f"H0 is in km/s/Mpc, and must be at least {_LEAST_H0}": values["H0"] < _LEAST_H0,
            "omega_cdm must be positive": values["omega_cdm"] <= 0,
        }

    def prepare(self, universe: "Background", call: Call) -> None:
        call.settings |= {name: value(universe, name) for name in _PHYSICAL}


def _by_r_d(fit: Fit) -> bool:
    """BAO measure H0 r_d, so a prior on r_d takes the place of that on the product, and gives H0."""
    has_product = "hrd" in {*fit.chosen, *fit.model.parameters}
    return fit.r_d and "r_d" in fit.chosen and not has_product and "H0" not in fit.model.derived


@dataclass(frozen=True)
class Scales(StandardPart):
    """The sound horizon, unless early-time data give it, and σ8, unless the solver does."""

    changes = frozenset({"distances", "growth"})
    parameters = {
        "hrd": Parameter(r"h r_\mathrm{d}", "Mpc", Uniform(10, 1000), allowed=POSITIVE),
        "r_d": Parameter(r"r_\mathrm{d}", "Mpc", allowed=POSITIVE, aliases=("rdrag", "r_drag", "rs_drag")),
        "sigma8": Parameter(r"\sigma_8", prior=Uniform(0.3, 1.5)),
    }

    def wants(self, fit: Fit) -> Defaults:
        horizon = ["r_d" if _by_r_d(fit) else "hrd"] if fit.r_d and not fit.early else []
        amplitude = ["sigma8"] if fit.sigma8 and "spectra" not in fit.predictions else []
        return {name: self.parameters[name].prior for name in (*horizon, *amplitude)}

    def outline(self, universes: "Background") -> dict[str, Array]:
        return {}
