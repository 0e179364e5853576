"""N*, the e-folds from when the pivot crosses the horizon to the end of inflation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.fluids import T_CMB
from friedmann.cosmology.parts.inflation.rolling import FEWEST_EFOLDS, MOST_EFOLDS
from friedmann.cosmology.parts.part import EVERYTHING, Parameter, Part, StandardPart
from friedmann.cosmology.parts.primordial import PIVOT, Running
from friedmann.errors import InputError
from friedmann.parameters.priors import Uniform

if TYPE_CHECKING:
    from friedmann.cosmology.model import Model

_PLANCK_MASS, _KELVIN, _PER_MPC = 2.435323e18, 8.617333e-14, 6.394932e-39  # GeV
_SPECIES, _SPECIES_TODAY = 106.75, 43 / 11
_N_STAR = Parameter("N_*", prior=Uniform(50, 60), typical=55.0, allowed=(FEWEST_EFOLDS, MOST_EFOLDS))


@dataclass(frozen=True)
class FreeEfolds(StandardPart):
    """N* as a parameter. It moves along the spectrum, and so takes the place of a running."""

    role = Running.role
    changes = frozenset({"spectra", "tensors"})
    parameters = {"N_star": _N_STAR}


@dataclass(frozen=True)
class Reheating(Part):
    """After inflation ρ falls as a^(−3(1+w_reh)), down to radiation at T_reh. Then entropy is conserved."""

    role = Running.role
    changes = frozenset({"spectra", "tensors"})
    leaves = EVERYTHING
    parameters = {
        "log10_T_reh": Parameter(
            r"\log_{10}(T_\mathrm{reh}/\mathrm{GeV})", prior=Uniform(-2, 16), symbol="T_reh"
        ),
        "w_reh": Parameter(
            r"w_\mathrm{reh}", prior=Uniform(-1 / 3, 1), standard=0.0, symbol="w_reh", allowed=(-0.34, 1)
        ),
    }
    derives = {"N_star": _N_STAR}

    def require_room(self, model: "Model") -> None:
        if not (model.part(FreeEfolds) or model.part(Reheating)):
            raise InputError(f"Reheating needs an inflaton, which {model.name} lacks. Try starobinsky.")


def after_reheating(values: Values, log_h: Array, log_rho_end: Array) -> tuple[Array, Array]:
    """N* and the e-folds of reheating, from H* and ρ_end for P_R = 1 (Liddle and Leach 2003):

    N_reh = ln(ρ_end/ρ_reh)/[3(1 + w)],   N* = ln(H*/k) − N_reh + ln[(g_s/g)^(1/3) T_0/T_reh].
    """
    log_a_s = values["logA"] - np.log(1e10)
    log_t = np.log(10) * values["log10_T_reh"] - np.log(_PLANCK_MASS)
    log_rho = np.log(np.pi**2 / 30 * _SPECIES) + 4 * log_t
    reheating = (log_rho_end + log_a_s - log_rho) / (3 * (1 + values["w_reh"]))
    today = np.log(np.cbrt(_SPECIES_TODAY / _SPECIES) * T_CMB * _KELVIN / (PIVOT * _PER_MPC))
    return log_h + log_a_s / 2 - reheating - log_t + today, reheating
