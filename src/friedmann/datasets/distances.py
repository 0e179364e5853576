"""Distances in Mpc: of candles and sirens, of rulers, and from the time delays of strong lenses."""

from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import SPEED_OF_LIGHT
from friedmann.cosmology.parts.part import Carrier
from friedmann.datasets.dataset import Panel
from friedmann.datasets.gaussian import GaussianData
from friedmann.theory import Predictions, Requirements

# What a row may measure, and how it is printed.
DISTANCES = {
    "DL": r"$D_\mathrm{L}$",
    "DL_GW": r"$D_\mathrm{L}^\mathrm{GW}$",
    "DA": r"$D_\mathrm{A}$",
    "Ddt": r"$D_{\Delta t}$",
}
_CARRIERS: dict[str, Carrier] = {"DL": "light", "DL_GW": "gravitational waves"}


@dataclass(frozen=True, eq=False, repr=False)
class Distances(GaussianData):
    """Rows of DISTANCES, by `kinds`. For a lens at z, D_Δt = (1 + z) D_A(z) D_A(z_s)/D_A(z, z_s)."""

    kinds: Array
    z_source: Array

    @property
    def requirements(self) -> Requirements:
        carriers = tuple(carrier for kind, carrier in _CARRIERS.items() if kind in self.kinds)
        return Requirements(float(np.fmax(self.z, self.z_source).max()), H0=True, carriers=carriers)

    def _rows(self) -> dict[str, Array]:
        return {kind: rows for kind in DISTANCES if len(rows := np.flatnonzero(self.kinds == kind))}

    def distances(self, predictions: Predictions) -> Array:
        """In Mpc, shape (N, points)."""
        found, angular = np.empty((len(predictions), len(self.z))), predictions.angular_distance
        for kind, rows in self._rows().items():
            z, source = self.z[rows], self.z_source[rows]
            part = predictions.luminosity_distance(z, _CARRIERS[kind]) if kind in _CARRIERS else angular(z)
            found[:, rows] = part * (1 + z) * angular(source) / angular(z, source) if kind == "Ddt" else part
        found *= SPEED_OF_LIGHT / predictions.values["H0"][:, None]
        return found

    def predict(self, predictions: Predictions) -> Array:
        return self.distances(predictions)

    def _drawn(self) -> tuple[Array, Array]:
        """The measurements and their errors, in Mpc."""
        return self.measured, self.sigma

    def panels(self, predictions: Predictions) -> list[Panel]:
        columns = np.array([self.z, *self._drawn(), self.distances(predictions)[0]])
        in_order = {kind: rows[np.argsort(self.z[rows])] for kind, rows in self._rows().items()}
        return [
            Panel("$z$", f"{DISTANCES[kind]} [Mpc]", *columns[:, rows]) for kind, rows in in_order.items()
        ]


def described(kinds: Array, z_source: Array) -> list[str]:
    """The rows' quantities, by which two tables are told apart."""
    return [
        f"{kind} to z = {z:g}" if kind == "Ddt" else kind for kind, z in zip(kinds, z_source, strict=True)
    ]


def lenses(z: Array, z_source: Array) -> frozenset[str]:
    """A lens is known by its two redshifts."""
    pairs = np.c_[z, z_source][np.isfinite(z_source)].round(2)
    return frozenset(f"the lens at z = {lens:g} of a source at {source:g}" for lens, source in pairs)
