"""Surveys' summaries of the linear matter power spectrum: ShapeFit, and the Lyman-α forest's power."""

from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.growth import growth
from friedmann.datasets.dataset import Panel
from friedmann.datasets.gaussian import AcousticScales, GaussianData, Provenance
from friedmann.datasets.noise import correlated_noise
from friedmann.theory import Predictions, Requirements
from friedmann.theory.emulator.power import Power, PowerOutput

_TRACERS = np.array([0.295, 0.51, 0.706, 0.919, 1.317, 1.491])
_RADIUS = 8 / 99.0792  # in units of r_d: 8 Mpc/h in DESI's fiducial cosmology
# σ(R) is learnt at these multiples of the sound horizon at last scattering, which is known beforehand.
_RADII = _RADIUS * np.array([0.99, 1.05])
_KR = np.geomspace(0.03, 15, 64)
_TOP_HAT = (3 * (np.sin(_KR) - _KR * np.cos(_KR))) ** 2 / _KR**3 * np.log(_KR[1] / _KR[0]) / (2 * np.pi**2)

_FOREST_Z, _FOREST_K = np.array([3.0]), 0.009  # s/km
_AROUND = np.log(2) * np.linspace(-1, 1, 100)
_PARABOLA = np.linalg.pinv(np.vander(_AROUND, 3, increasing=True))[:2]
# At four times the pivot, ΛCDM's ln P lies this far from the tangent, and a cut-off lower by more than this.
_USUAL_BEND, _MOST_DEFICIT = -0.17, 0.1


def _log_sigmas(power: Power, predictions: Predictions) -> Array:
    """ln σ of cold matter for each tracer, at one of _RADII and then at the other."""
    sigmas = []
    for radius in np.outer(_RADII, predictions.last_scattering.horizon)[:, :, None]:
        k = np.repeat((_KR / radius)[:, None], len(_TRACERS), axis=1)
        sigmas.append(np.log(np.exp(power("cold", k, _TRACERS)) @ _TOP_HAT / radius**3) / 2)
    return np.hstack(sigmas)


_SIGMAS = PowerOutput("sigma_s8", _log_sigmas, np.full(2 * len(_TRACERS), 0.1))


class ShapeFit(GaussianData):
    """D_V/r_d, D_H/D_M and fσ_s8, where σ_s8 is that of cold matter in spheres that scale with r_d."""

    @cached_property
    def _distances(self) -> AcousticScales:
        rows = self.quantities != "fsigma_s8"
        columns = self.z[rows], self.measured[rows], self.noise.marginal(rows), self.quantities[rows]
        return AcousticScales(self.source, *columns)

    @property
    def requirements(self) -> Requirements:
        return Requirements(float(self.z.max()), r_d=True, growth=True, outputs=(_SIGMAS,))

    def predict(self, predictions: Predictions) -> Array:
        ruler = predictions.hrd / predictions.values["H0"] * 100 / predictions.last_scattering.horizon
        share = np.log(_RADIUS * ruler[:, None] / _RADII[0]) / np.log(_RADII[1] / _RADII[0])
        inner, outer = np.split(predictions.output(_SIGMAS.name), 2, axis=1)
        amplitudes = growth(predictions, _TRACERS)[1] * np.exp(inner + share * (outer - inner))
        predicted = amplitudes[:, np.searchsorted(_TRACERS, self.z)]
        predicted[:, self.quantities != "fsigma_s8"] = self._distances.predict(predictions)
        return np.asarray(predicted)

    def panels(self, predictions: Predictions) -> list[Panel]:
        rows = np.flatnonzero(self.quantities == "fsigma_s8")
        amplitudes = self._panel(r"$f\sigma_{s8}$", self.predict(predictions)[0], rows)
        return [*self._distances.panels(predictions), amplitudes]


def _forest(power: Power, predictions: Predictions) -> Array:
    """ln Δ² and the slope, from a parabola about the pivot, and how far ln P then falls below its tangent."""
    pivot, further = _FOREST_K * predictions.hubble(_FOREST_Z) / (1 + _FOREST_Z), np.log(4)
    log_power = power("cold", (pivot * np.exp([*_AROUND, further]))[:, None], _FOREST_Z)[:, 0]
    height, slope = _PARABOLA @ log_power[:, :-1].T
    bend = log_power[:, -1] - height - slope * further
    return np.column_stack([height + np.log(pivot[:, 0] ** 3 / (2 * np.pi**2)), slope, bend])


_FOREST = PowerOutput("forest", _forest, np.array([0.08, 0.019, 0.3]), dense=True)


class ForestPower(GaussianData):
    """Δ² = k³ P/2π² and d ln P/d ln k of cold matter, at z = 3 and k = 0.009 s/km."""

    @property
    def requirements(self) -> Requirements:
        return Requirements(float(_FOREST_Z[0]), outputs=(_FOREST,))

    def predict(self, predictions: Predictions) -> Array:
        log_amplitude, slope, _ = predictions.output(_FOREST.name).T
        return np.column_stack([np.exp(log_amplitude), slope])

    def violations(self, predictions: Predictions) -> dict[str, Array]:
        if predictions.boltzmann is None:
            return {}
        return {
            "Its amplitude and slope describe a smooth spectrum, but this one is cut off, or has a feature, "
            "between k = 0.4 and 3/Mpc. Leave these data out.": (
                abs(predictions.output(_FOREST.name)[:, 2] - _USUAL_BEND) > _MOST_DEFICIT
            )
        }


def desi_forest(source: Provenance) -> ForestPower:
    """Chaves-Montero et al. (2026), arXiv:2601.21432."""
    sigma, correlation = np.array([0.032, 0.019]), -0.1738
    noise = correlated_noise(
        np.array([[1, correlation], [correlation, 1]]) * np.outer(sigma, sigma), source.name
    )
    return ForestPower(
        source, _FOREST_Z.repeat(2), np.array([0.379, -2.309]), noise, np.array(["Delta2", "n"])
    )
