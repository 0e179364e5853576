"""Dark energy given by its density, beside standard matter and radiation:

H²/H0² = fluids(z) + Ω_k (1+z)² + Ω_de f(z)/f(0),   Ω_de = 1 − fluids(0) − Ω_k.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias, get_args

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.history import History, unknown_perturbations
from friedmann.cosmology.parts.part import Call, NoSpectra, Prediction
from friedmann.cosmology.parts.resolution import resolve
from friedmann.errors import InputError

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

Perturbations: TypeAlias = Literal["ppf", "none", "unknown"]

# From CLASS's first instant, a = 1e-14, to today, in steps that shrink from 0.055 to 0.0034.
LOG_A = -2 * np.sinh(np.linspace(np.arcsinh(7 * np.log(10)), 0, 2048))
REDSHIFTS = np.expm1(-LOG_A)
# How far dark energy without perturbations may take the first instant from pure radiation.
_EARLY_SHARE = 0.5
PRESCRIPTION = (
    "This dark energy has p = −ρ and no perturbations in synchronous gauge. That is a prescription, not a "
    "solution of Einstein's equations: CMB results depend on the gauge."
)
# Of the total density: the error of a spline through every other row, beyond which the density jumps.
_MOST_MISFIT = 5e-3
_HARMLESS_MISFIT = 1e-4  # of that


@dataclass(frozen=True)
class DarkEnergy(History):
    """The function is the density, in any unit.

    Attributes:
        perturbations: In CMB spectra. With "none" it has p = −ρ, unless the call asks for the pressure that
            conservation demands. With "unknown", spectra are refused.
        tested: Whether the shipped emulator was made for this history.
    """

    perturbations: Perturbations = "unknown"
    tested: bool = False

    matter_power: ClassVar[Literal["linear", "nonlinear", "unchanged"]] = "nonlinear"

    def __post_init__(self) -> None:
        if self.perturbations not in get_args(Perturbations):
            raise InputError(f"perturbations must be 'ppf', 'none' or 'unknown', not {self.perturbations!r}.")

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        if prediction != "spectra" or self.perturbations != "unknown":
            return ""
        if self.breaks:
            return (
                f"{model.name} has no CMB spectra: a step in the density would be an infinite pressure. "
                "Smooth the step, as smooth-sign-switching does, or put it in w, as binned-w does."
            )
        return unknown_perturbations(model)

    def check(self, universes: "Background") -> list[str]:
        spectra = universes.model.names_of_spectra & universes.given.keys()
        return [PRESCRIPTION] if spectra and self.perturbations == "none" and not self.is_constant else []

    def dark_energy(self, universes: "Background", z: Array) -> Array:
        today, history = universes.history(z)
        # A history that is already the density, as when it is built on Omega_de, may be zero today.
        budget = universes.values["Omega_de"][:, None]
        with np.errstate(all="ignore"):
            scale = np.where(today == budget, 1, np.where(np.isfinite(today), budget / today, np.nan))
            return np.asarray(history * scale)

    def e2(self, universes: "Background", z: Array) -> Array:
        e2, curvature = universes.fluids(z), universes.values["Omega_k"]
        e2 += self.dark_energy(universes, z)
        if curvature.any():
            e2 += curvature[:, None] * (1 + z) ** 2
        return e2

    def limits(self, universes: "Background") -> dict[str, Array]:
        first, second = self.dark_energy(universes, REDSHIFTS[:2]).T
        if self.perturbations == "ppf":
            dilution = np.log(abs(first / second)) / (LOG_A[1] - LOG_A[0])
            early = (abs(first) > 1) & (dilution > 3 - 1e-6)
            why = "(w ≥ 0 as a → 0), which PPF perturbations cannot carry"
        else:
            early = abs(first) > _EARLY_SHARE * (universes.fluids(REDSHIFTS[:1])[:, 0] + first)
            why = "(it rivals radiation as a → 0)"
        return {
            "The dark-energy density must be finite up to z = 1e14 (if an exponential overflows, use tanh)": (
                ~np.isfinite(first)
            ),
            f"The dark energy matters at the earliest times {why}": early,
        }

    def prepare(self, universe: "Background", call: Call) -> None:
        density = _finite_density(universe)
        if np.ptp(density) <= 1e-12:
            return
        if (sharpness := min(_misfit(universe) / _HARMLESS_MISFIT, 100)) > 1:
            # CLASS's integrator would stride over a short burst of pressure.
            tolerance = float(call.settings.get("tol_perturbations_integration", 1e-5))
            call.settings |= {
                "tol_perturbations_integration": tolerance / sharpness,
                "background_Nloga": 40_000,
            }
        if self.perturbations == "ppf":
            call.tables |= density_table(density, "ppf")
        else:
            call.tables |= density_table(density, "conserved" if call.conserved_pressure else "vacuum")
            call.settings["tol_initial_Omega_r"] = _EARLY_SHARE

    def shipped(self, fixed: Mapping[str, float]) -> bool:
        return self.tested


@dataclass(frozen=True)
class CosmologicalConstant(DarkEnergy):
    """Its density is Omega_Lambda."""

    is_constant = True

    def dark_energy(self, universes: "Background", z: Array) -> Array:
        return np.repeat(universes.values["Omega_de"][:, None], z.shape[-1], axis=1)

    def limits(self, universes: "Background") -> dict[str, Array]:
        return {}


def density_table(density: Array, kind: Literal["ppf", "conserved", "vacuum"]) -> dict[str, Array]:
    """Rows of ln a, ρ, p and dp/dln a, less whatever constant is left to CLASS's Λ. A vacuum has p = −ρ."""
    from scipy.interpolate import make_interp_spline

    spline = make_interp_spline(LOG_A, density, k=5)
    slope = spline(LOG_A, 1)
    if kind == "ppf":
        # PPF feels only ρ + p, but CLASS divides by ρ: a constant keeps it away from zero.
        low, high = density.min(), density.max()
        density = density + (1 - low if high >= -low else -1 - high)
    pressure = (
        (-density, -slope) if kind == "vacuum" else (-density - slope / 3, -slope - spline(LOG_A, 2) / 3)
    )
    name = "ppf_dark_energy" if kind == "ppf" else "smooth_dark_energy"
    return {name: np.column_stack([LOG_A, density, *pressure])}


def _finite_density(universe: "Background") -> Array:
    density = universe.dark_energy(REDSHIFTS)[0]
    if not np.isfinite(density).all():
        first = REDSHIFTS[~np.isfinite(density)].min()
        raise NoSpectra(
            f"The dark-energy density must be finite up to z = 1e14, and is not at z = {first:.2g}"
        )
    if not np.isfinite(universe.e(REDSHIFTS)).all():
        raise NoSpectra("H² is not positive at all times")
    return np.asarray(density)


def _misfit(universe: "Background") -> float:
    def density(log_a: Array) -> Array:
        return np.asarray(universe.dark_energy(np.expm1(-log_a))[0])

    def allowed(log_a: Array, rho: Array) -> Array:
        # However small it is beside the rest, PPF divides by it, so its spline must not ring through zero.
        total = universe.fluids(np.expm1(-log_a))[0] + abs(rho)
        return np.asarray(np.minimum(_MOST_MISFIT * total, 1 + abs(rho)))

    def refusal(log_a: float) -> str:
        return (
            f"The dark-energy density jumps near z = {np.expm1(-log_a):.2g}, so it has no pressure: smooth it"
        )

    return resolve(density, LOG_A[1::2], allowed, refusal).misfit
