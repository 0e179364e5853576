"""Redshift-space distortions: fσ8, alone or with the BAO of the same galaxies."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import SPEED_OF_LIGHT
from friedmann.cosmology.growth import growth
from friedmann.datasets.dataset import Metadata, Panel
from friedmann.datasets.gaussian import AcousticScales, GaussianData
from friedmann.datasets.noise import Noise
from friedmann.storage import fingerprint
from friedmann.theory import Predictions, Requirements

GROWTH, GROWTH_RATE = "fsigma8", "f"


def fiducial_product(z: Array, omega_m: Array | float) -> Array:
    """H D_A in km/s, in the flat ΛCDM that a survey assumed to turn redshifts and angles into distances."""
    nodes, weights = np.polynomial.legendre.leggauss(32)
    inside = z * (nodes[:, None] + 1) / 2
    distance = z / 2 * (weights @ (omega_m * (1 + inside) ** 3 + 1 - omega_m) ** -0.5)
    return np.asarray(SPEED_OF_LIGHT * np.sqrt(omega_m * (1 + z) ** 3 + 1 - omega_m) * distance / (1 + z))


@dataclass(frozen=True, eq=False, repr=False)
class GrowthRates(GaussianData):
    """fσ8/q, with the Alcock-Paczynski factor q = H D_A/(H D_A)_fiducial (Sagredo et al., arXiv:1806.10822).

    A row may instead measure f = d ln D/d ln a.

    Attributes:
        fiducial: Each row's (H D_A)_fiducial in km/s. Where it is None, NaN or zero, q is 1.
    """

    fiducial: Array | None = None

    @property
    def requirements(self) -> Requirements:
        return Requirements(float(self.z.max()), growth=True, rate_only=GROWTH not in self.quantities)

    @cached_property
    def facts(self) -> Metadata:
        facts = super().facts
        # The last bits of a computed fiducial differ between machines.
        rounded = None if self.fiducial is None else np.nan_to_num(self.fiducial).round(1)
        return replace(facts, fingerprint=fingerprint(facts.fingerprint, rounded))

    def _distortion(self, predictions: Predictions) -> Array:
        q = np.ones((len(predictions), len(self.z)))
        if self.fiducial is not None and (rows := self.fiducial > 0).any():
            z, place = np.unique(self.z[rows], return_inverse=True)
            product = SPEED_OF_LIGHT * predictions.e(z) * np.abs(predictions.transverse_distance(z)) / (1 + z)
            q[:, rows] = product[:, place] / self.fiducial[rows]
        return q

    def predict(self, predictions: Predictions) -> Array:
        is_rate = self.quantities == GROWTH_RATE
        rate = growth(predictions, self.z)[1] if is_rate.any() else np.nan
        product = np.nan if is_rate.all() else predictions.f_sigma8(self.z) / self._distortion(predictions)
        return np.where(is_rate, rate, product)

    def panels(self, predictions: Predictions) -> list[Panel]:
        """The measurements are moved to the model's geometry, so that they compare with its own fσ8(z)."""
        q = self._distortion(predictions)[0]
        moved = replace(self, measured=q * self.measured, noise=Noise(q * self.sigma))
        predicted = q * self.predict(predictions)[0]
        return [
            moved._panel(label, predicted, np.flatnonzero(self.quantities == name), curve)
            for name, label, curve in ((GROWTH, r"$f\sigma_8$", GROWTH), (GROWTH_RATE, "$f$", ""))
            if name in self.quantities
        ]


class Clustering(GaussianData):
    """BAO, and any fσ8 that was fitted with them. The joint fit leaves no distortion to correct."""

    @cached_property
    def _kinds(self) -> list[tuple[Array, GaussianData]]:
        growth = self.quantities == GROWTH
        kinds: list[tuple[Array, GaussianData]] = []
        for rows, kind in ((~growth, AcousticScales), (growth, GrowthRates)):
            if rows.any():
                columns = self.z[rows], self.measured[rows], self.noise.marginal(rows), self.quantities[rows]
                kinds.append((rows, kind(self.source, *columns)))
        return kinds

    @property
    def requirements(self) -> Requirements:
        return Requirements.union(kind.requirements for _, kind in self._kinds)

    def predict(self, predictions: Predictions) -> Array:
        predicted = np.empty((len(predictions), len(self.z)))
        for rows, kind in self._kinds:
            predicted[:, rows] = kind.predict(predictions)
        return predicted

    def panels(self, predictions: Predictions) -> list[Panel]:
        return [panel for _, kind in self._kinds for panel in kind.panels(predictions)]
