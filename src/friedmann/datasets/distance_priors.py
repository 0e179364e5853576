"""The early universe in a few numbers, for models whose H(z) is standard while those numbers are set.

A model is judged by its H(z) alone. Its parameters may count matter in any way that they like.
"""

from collections.abc import Mapping

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import SPEED_OF_LIGHT
from friedmann.cosmology.fluids import massive_neutrino_density, massless_density_today
from friedmann.datasets.gaussian import GaussianData, MeasuredParameter, Provenance
from friedmann.datasets.noise import Noise, correlated_noise
from friedmann.theory import Predictions, Requirements

# TT,TE,EE+lowE. The covariance is that of Chen, Huang & Wang (2019), Table 1. Their l_A = 301.471 lies 3σ
# from π/θ* with Planck's own z* and r*, which are also ours, so the means are from Planck 2018 VI, Table 2.
_THETA, _HORIZON, _OMEGA_M_H2 = 0.0104109, 144.39, 0.1432
_MEANS = {
    "R": 100 * _OMEGA_M_H2**0.5 * _HORIZON / _THETA / SPEED_OF_LIGHT,
    "l_A": np.pi / _THETA,
    "omega_b": 0.02236,
}
_SIGMA = (0.0046, 0.0895, 0.00015)
_CORRELATION = ((1, 0.46, -0.66), (0.46, 1, -0.33), (-0.66, -0.33, 1))

# The chains of Lemos and Lewis (2023), github.com/cmbant/PlanckEarlyLCDM. DESI DR2 (arXiv:2503.14738) takes
# their Ω_m h² = 0.14208, which counts a neutrino of 0.06 eV, for omega_bc. The covariance is over 1e-9.
_EARLY_MEANS = {"theta": 0.010410274, "omega_b": 0.022232, "omega_bc": 0.141434}
_EARLY_COVARIANCE = (
    (0.0066209942, 0.124442058, -1.19287532),
    (0.124442058, 21.3441666, -94.0008323),
    (-1.19287532, -94.0008323, 1488.41714),
)

_REDSHIFT = 1089.95
_NEUTRINOS = {"N_eff": np.array([3.044]), "m_nu": np.array([0.06])}
# While the acoustic peaks form, and from the freezing of the neutrons to the burning of deuterium.
_ACOUSTIC, _NUCLEOSYNTHESIS = np.geomspace(500, 1e5, 16), np.geomspace(2e8, 1.3e9, 3)
# In H². That is ΔN_eff = 0.075, which moves BBN's omega_b by 0.25σ, and is 0.4σ of Planck's own N_eff.
_MOST_DEPARTURE = 0.01


def _standard_radiation(z: Array) -> Array:
    """Ω h² of photons and neutrinos, as these data assumed them."""
    massless = massless_density_today(_NEUTRINOS) * (1 + z) ** 4
    return np.asarray(massless + massive_neutrino_density(_NEUTRINOS, z)[0])


def _density(predictions: Predictions, z: Array) -> Array:
    return np.asarray((predictions.hubble(z) / 100) ** 2)


def matter_at_recombination(predictions: Predictions) -> Array:
    """The ω_b + ω_cdm that gives the model's H at last scattering, beside standard radiation. Shape (N,)."""
    z = np.array([_REDSHIFT])
    return np.asarray((_density(predictions, z) - _standard_radiation(z))[:, 0] / (1 + _REDSHIFT) ** 3)


def _departs(predictions: Predictions, z: Array) -> Array:
    standard = matter_at_recombination(predictions)[:, None] * (1 + z) ** 3 + _standard_radiation(z)
    return np.asarray(~(np.abs(_density(predictions, z) / standard - 1) <= _MOST_DEPARTURE).all(axis=1))


def _alternative(predictions: Predictions) -> str:
    late = "late-time data alone, which leave the sound horizon free"
    if predictions.model.refusal("spectra"):
        return f"Fit {late}; or a model that has CMB spectra, such as axion-ede, with --data planck."
    return f"Fit the spectra in its place (--data planck), or {late}."


class _CompressedSpectra(GaussianData):
    @property
    def requirements(self) -> Requirements:
        return Requirements(early=True, further=frozenset({"compressed"}))

    def violations(self, predictions: Predictions) -> Mapping[str, Array]:
        message = (
            f"It assumes matter and standard radiation before z = {_ACOUSTIC[0]:.0f}, but H² departs from "
            f"that by over {_MOST_DEPARTURE:.0%}, as with early dark energy or a free N_eff. "
            f"{_alternative(predictions)}"
        )
        return {message: _departs(predictions, _ACOUSTIC)}


class DistancePriors(_CompressedSpectra):
    """The shift parameter R = 100 √ω_m D_M(z*)/c, the acoustic scale l_A = π D_M(z*)/r*, and ω_b."""

    def predict(self, predictions: Predictions) -> Array:
        # Planck's ω_m counts its one massive neutrino.
        matter = matter_at_recombination(predictions) + massive_neutrino_density(_NEUTRINOS, np.zeros(1))[0]
        surface = predictions.last_scattering
        shift = 100 * np.sqrt(matter) * surface.distance / SPEED_OF_LIGHT
        return np.column_stack(
            [shift, np.pi * surface.distance / surface.horizon, predictions.values["omega_b"]]
        )


class EarlyTimePrior(_CompressedSpectra):
    """θ*, ω_b and ω_b + ω_cdm, from spectra whose lensing and late Sachs-Wolfe effect were marginalised."""

    def predict(self, predictions: Predictions) -> Array:
        theta = predictions.last_scattering.theta / 100
        return np.column_stack([theta, predictions.values["omega_b"], matter_at_recombination(predictions)])


class Nucleosynthesis(MeasuredParameter):
    """ω_b from the primordial abundances, at the standard expansion rate."""

    @property
    def requirements(self) -> Requirements:
        return Requirements(early=True, further=frozenset({"abundances"}))

    def violations(self, predictions: Predictions) -> Mapping[str, Array]:
        message = (
            "It assumes the standard expansion rate at nucleosynthesis, but H² departs from that by over "
            f"{_MOST_DEPARTURE:.0%}, as with a free N_eff or early dark energy. {_alternative(predictions)}"
        )
        return {message: _departs(predictions, _NUCLEOSYNTHESIS)}


def _rows(means: Mapping[str, float], covariance: Array, name: str) -> tuple[Array, Array, Noise, Array]:
    measured, noise = np.array(list(means.values())), correlated_noise(covariance, name)
    return np.full(len(means), _REDSHIFT), measured, noise, np.array(list(means))


def planck_distance(source: Provenance) -> DistancePriors:
    return DistancePriors(source, *_rows(_MEANS, np.outer(_SIGMA, _SIGMA) * _CORRELATION, source.name))


def planck_early(source: Provenance) -> EarlyTimePrior:
    return EarlyTimePrior(source, *_rows(_EARLY_MEANS, 1e-9 * np.array(_EARLY_COVARIANCE), source.name))


def bbn(source: Provenance) -> Nucleosynthesis:
    """Schöneberg (2024)."""
    noise = Noise(np.array([0.00055]))
    return Nucleosynthesis(source, np.zeros(1), np.array([0.02218]), noise, np.array(["omega_b"]))
