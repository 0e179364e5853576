"""Functions of P(k, z) as outputs. What is learnt is their difference from those of a rough spectrum."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import SPEED_OF_LIGHT
from friedmann.theory.power import HEATINGS, REDSHIFTS, SolvedPower
from friedmann.theory.predictions import Predictions
from friedmann.theory.solver.settings import PowerSettings, Settings

if TYPE_CHECKING:
    from friedmann.theory.solver.request import Spectrum

# A matrix of native/power.c by its name, at k of shape (N, Z, K) in 1/Mpc and z of shape (Z,).
Power: TypeAlias = Callable[[str, Array, Array], Array]


def rough_power(predictions: Predictions, k: Array, z: Array, nonlinear: bool = False) -> Array:
    """ln P of matter, to about 15% near ΛCDM. The non-linear factor is a fit to HMcode there."""
    # Every fit imports the catalogue of data, and few need the solver.
    from friedmann.theory.emulator.summaries import SIGMA8, summarise

    summaries = summarise(predictions)
    assert summaries.linear is not None
    variance = summaries.linear(k, z) * (SIGMA8 * summaries.derived["sigma8"][:, None, None]) ** 2
    if nonlinear:
        halo = k * variance
        variance *= 1 + 27 * k * halo / (1 + 5 * k + halo * (1.8 + 0.28 * k))
    return np.asarray(np.log(variance * (2 * np.pi**2) / (k * k * k)))


def poisson(predictions: Predictions, z: Array) -> Array:
    """k² (Φ + Ψ)/2 over the contrast of conserved matter in general relativity, in 1/Mpc²; shape (N, Z)."""
    return np.outer(
        -1.5 * predictions.values["Omega_m"] * (predictions.values["H0"] / SPEED_OF_LIGHT) ** 2, 1 + z
    )


def rough_matrix(predictions: Predictions, name: str, k: Array, z: Array) -> Array:
    """A `Power`, given the predictions."""
    if name == "weyl":
        return np.asarray(
            (poisson(predictions, z) * predictions.model.gravity.lensing(predictions, z))[:, :, None]
        )
    if name == "primordial":
        return np.zeros(k.shape)
    linear = rough_power(predictions, k, z)
    return rough_power(predictions, k, z, nonlinear=True) - linear if name == "boost" else linear


@dataclass(frozen=True, eq=False)
class PowerOutput:
    """Numbers that are nearly linear in ln P(k, z), for z up to 6.

    Attributes:
        measure: Gives them, with shape (N, size).
        errors: For each, the error that matters about as much as 1σ of the data.
        nonlinear: Whether `measure` takes HMcode's spectra, with feedback at each of HEATINGS.
        estimate: A cheap stand-in for `measure`. By default that is given the rough spectrum.
        dense: That of PowerSettings.
    """

    name: str
    measure: Callable[[Power, Predictions], Array]
    errors: Array
    nonlinear: bool = False
    estimate: Callable[[Predictions], Array] | None = None
    dense: bool = False
    needs_cmb = False

    @property
    def size(self) -> int:
        return len(self.errors)

    def ask(self, settings: Settings) -> Settings:
        power = settings.power or PowerSettings(REDSHIFTS)
        if self.nonlinear:
            power = replace(power, nonlinear=True, heating=HEATINGS)
        return replace(settings, power=replace(power, dense=power.dense or self.dense))

    def rough(self, predictions: Predictions) -> Array:
        if self.estimate:
            return self.estimate(predictions)
        return self.measure(partial(rough_matrix, predictions), predictions)

    def encode(self, results: Sequence["Spectrum"], predictions: Predictions) -> Array:
        return np.asarray(
            (self.measure(SolvedPower(results), predictions) - self.rough(predictions)) / self.errors
        )

    def decode(self, learnt: Array, predictions: Predictions) -> Array:
        return np.asarray(learnt * self.errors + self.rough(predictions))
