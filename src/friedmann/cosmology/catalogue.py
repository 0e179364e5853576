"""The built-in models."""

from dataclasses import replace

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.model import Model, model_from_function
from friedmann.cosmology.standard import STANDARD
from friedmann.parameters.priors import Uniform


def _lcdm(z: Array) -> Array:
    """A cosmological constant."""
    return np.ones_like(z)


def _wcdm(z: Array, w0: Array) -> Array:
    """Dark energy with a constant equation of state w0."""
    return np.asarray(np.exp(3 * (1 + w0) * np.log1p(z)))


def _cpl(z: Array, w0: Array, wa: Array) -> Array:
    """w = w0 + wa (1 − a), with w0 + wa < 0."""
    return np.asarray(np.exp(3 * (1 + w0 + wa) * np.log1p(z) - wa * (3 * z / (1 + z))))


def _finite_temperature(z: Array, Omega_de: Array, Omega_Lambda2: Array, Omega_Lambda3: Array) -> Array:
    """A vacuum density Ω_Λ1 + Ω_Λ2 a⁻⁴ + Ω_Λ3 a⁻²."""
    return Omega_de + Omega_Lambda2 * ((1 + z) ** 4 - 1) + Omega_Lambda3 * ((1 + z) ** 2 - 1)


lcdm = model_from_function(_lcdm, "dark energy", {}, name="lcdm", perturbations="none", is_constant=True)
olcdm = replace(
    lcdm,
    name="olcdm",
    description="A cosmological constant with curvature, and the priors of the ParamANN paper.",
    defaults={"Omega_m": Uniform(0.1, 0.7), "Omega_Lambda": Uniform(0.3, 0.9)},
)
wcdm = model_from_function(_wcdm, "dark energy", {}, name="wcdm", perturbations="ppf")
cpl = model_from_function(_cpl, "dark energy", {}, name="cpl", perturbations="ppf").where(
    lambda w0, wa: w0 + wa < 0, "w0 + wa < 0"
)
finite_temperature = model_from_function(
    _finite_temperature,
    "dark energy",
    {},
    name="finite-temperature",
    perturbations="none",
    remarks=(
        "The vacuum terms have p = −ρ and no perturbations in synchronous gauge, as their authors chose. "
        "That is a prescription, not a solution of Einstein's equations: CMB results depend on the gauge.",
    ),
)


def curved(model: Model) -> Model:
    """The same model with Omega_k free."""
    prior = STANDARD["Omega_k"].default
    assert prior is not None
    return replace(model, name=f"o{model.name}", defaults={**model.defaults, "Omega_k": prior})


MODELS = {m.name: m for m in (lcdm, olcdm, wcdm, curved(wcdm), cpl, curved(cpl), finite_temperature)}
