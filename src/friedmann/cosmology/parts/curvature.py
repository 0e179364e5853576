"""The curvature of space."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from friedmann.cosmology.parts.part import (
    EVERYTHING,
    Call,
    Defaults,
    Fit,
    NoSpectra,
    Parameter,
    StandardPart,
    value,
)
from friedmann.errors import InputError
from friedmann.parameters.priors import Prior, Uniform

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model


@dataclass(frozen=True)
class Curvature(StandardPart):
    changes = EVERYTHING
    parameters = {
        "Omega_k": Parameter(
            r"\Omega_k",
            prior=Uniform(-0.3, 0.3),
            standard=0.0,
            symbol="Ωₖ",
            held=False,
            aliases=("omk", "omegak"),
        )
    }

    def wants(self, fit: Fit) -> Defaults:
        """The parameter that opens the budget, if any: Omega_k, or for a constant Λ its density."""
        history, defaults, free = fit.model.history, fit.model.defaults, self.parameters["Omega_k"].prior
        if not history.has_budget:
            return {"Omega_k": free} if fit.named.get("Omega_k") == 0 else {}
        by_lambda = history.is_constant and not fit.early
        if by_lambda and "Omega_Lambda" in fit.chosen:
            if "Omega_k" in fit.chosen:
                raise InputError(
                    "Omega_m + Omega_k + Omega_Lambda = 1, so set Omega_k or Omega_Lambda, not both."
                )
            if "Omega_Lambda" in defaults:
                return {"Omega_Lambda": None}
        if "Omega_k" in fit.named:
            return {"Omega_k": free}
        if history.is_constant and "Omega_Lambda" in defaults:
            return {"Omega_Lambda": None} if by_lambda else {"Omega_k": free}
        return {}

    def require_valid(self, settings: Mapping[str, Prior | float], model: "Model") -> None:
        if settings.get("Omega_k", 0) != 0 and model.history.is_flat:
            raise InputError(
                f"The equations of {model.name} do not take Omega_k, so they hold in flat space only. Leave "
                "Omega_k at 0; or, in a model of your own, add that argument and its term in H²."
            )

    def prepare(self, universe: "Background", call: Call) -> None:
        call.settings["Omega_k"] = curvature = value(universe, "Omega_k")
        if curvature < 0 and np.sqrt(-curvature) * universe.comoving_distance(np.array([1e5]))[0, 0] >= np.pi:
            raise NoSpectra(
                "Last scattering lies at or beyond the antipode of this closed universe, where CLASS has no "
                "spectra. Raise Omega_k or omega_cdm"
            )
