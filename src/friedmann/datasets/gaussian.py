"""Measurements with Gaussian errors: H(z), BAO, and single parameters."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import SPEED_OF_LIGHT
from friedmann.datasets.dataset import Metadata, Panel
from friedmann.datasets.noise import Noise
from friedmann.storage import fingerprint
from friedmann.theory import Predictions, Requirements

# What a BAO row may measure, and how it is printed. Saved networks hold the keys.
BAO_QUANTITIES = {
    "DM": "DM/rd",
    "DH": "DH/rd",
    "DV": "DV/rd",
    "DA": "DA/rd",
    **{name: name for name in ("rd/DM", "rd/DH", "rd/DV", "rd/DA", "DM/DH", "DH/DM")},
    "H*rd": "H rd [km/s]",
    "theta": "θ [degrees]",
}


def rough_distances(z: Array) -> tuple[Array, Array]:
    """D_M and D_H over c/H0 in flat ΛCDM with Ω_m = 0.3, to 1%: enough to tell what numbers can be."""
    nodes, weights = np.polynomial.legendre.leggauss(4)
    x = np.log1p(z)
    inside = np.exp(x * (nodes[:, None] + 1) / 2)
    return x / 2 * (weights @ (inside / np.sqrt(0.3 * inside**3 + 0.7))), (0.3 * (1 + z) ** 3 + 0.7) ** -0.5


def bao_value(quantity: str, z: Array, across: Array, along: Array) -> Array:
    """One of BAO_QUANTITIES, from D_M/r_d (`across`) and D_H/r_d (`along`).

    D_V = (z D_M² D_H)^(1/3), D_A = D_M/(1+z), H r_d = c r_d/D_H in km/s, and θ = r_d/D_M in degrees.
    """
    match quantity:
        case "DM":
            return across
        case "DH":
            return along
        case "DV":
            return np.asarray(np.cbrt(z * across**2 * along))
        case "DA":
            return np.asarray(across / (1 + z))
        case "rd":
            return np.ones_like(across)
        case "H*rd":
            return SPEED_OF_LIGHT / along
        case "theta":
            return np.asarray(np.degrees(1 / across))
    above, below = (bao_value(part, z, across, along) for part in quantity.split("/"))
    return np.asarray(above / below)


@dataclass(frozen=True)
class Provenance:
    """Where measurements come from. The fields are those of Metadata."""

    name: str
    objects: frozenset[str] = frozenset()
    citations: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    title: str = ""
    reading: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class GaussianData(ABC):
    """χ² = rᵀC⁻¹r, with r the measurements minus `predict`. `quantities` says what each row measures."""

    source: Provenance
    z: Array
    measured: Array
    noise: Noise
    quantities: Array

    @abstractmethod
    def predict(self, predictions: Predictions) -> Array:
        """The measurements without noise, shape (N, points)."""

    @property
    @abstractmethod
    def requirements(self) -> Requirements: ...

    def __repr__(self) -> str:
        return repr(self.facts)

    @property
    def sigma(self) -> Array:
        return self.noise.sigma

    @cached_property
    def facts(self) -> Metadata:
        numbers = self.z, self.measured, self.sigma, self.noise.digest
        return Metadata(
            points=len(self.z),
            fingerprint=fingerprint(self.quantities.tolist(), numbers),
            log_normalisation=self.noise.log_normalisation,
            degrees_of_freedom=len(self.z),
            requirements=self.requirements,
            **asdict(self.source),
        )

    def chi2(self, predictions: Predictions) -> Array:
        whitened = self.noise.whiten(self.measured - self.predict(predictions))
        return np.asarray(np.einsum("ij,ij->i", whitened, whitened))

    def summarise(self, measurements: Array) -> Array:
        return measurements

    def simulate(self, predictions: Predictions, rng: np.random.Generator) -> Array:
        return np.asarray(self.predict(predictions) + self.noise.draw(len(predictions), rng))

    def panels(self, predictions: Predictions) -> list[Panel]:
        return []

    def _panel(self, label: str, predicted: Array, rows: Array, quantity: str = "") -> Panel:
        rows = rows[np.argsort(self.z[rows], kind="stable")]
        columns = self.z[rows], self.measured[rows], self.sigma[rows], predicted[rows]
        return Panel("$z$", label, *columns, quantity=quantity)


class HubbleRates(GaussianData):
    """H(z) in km/s/Mpc."""

    @property
    def requirements(self) -> Requirements:
        return Requirements(float(self.z.max()), H0=True)

    def predict(self, predictions: Predictions) -> Array:
        return predictions.hubble(self.z)

    def panels(self, predictions: Predictions) -> list[Panel]:
        return [self._panel("$H$ [km/s/Mpc]", self.predict(predictions)[0], np.arange(len(self.z)), "H")]


class AcousticScales(GaussianData):
    """BAO, each row in the quantity that was measured: see `bao_value`."""

    @property
    def requirements(self) -> Requirements:
        return Requirements(float(self.z.max()), r_d=self._has_scale)

    @cached_property
    def _has_scale(self) -> bool:
        return not set(self._rows) <= {"DM/DH", "DH/DM"}

    @cached_property
    def _rows(self) -> dict[str, Array]:
        return {name: np.flatnonzero(self.quantities == name) for name in np.unique(self.quantities).tolist()}

    @cached_property
    def _redshifts(self) -> tuple[Array, Array]:
        """The distinct redshifts, and each row's place among them."""
        return np.unique(self.z, return_inverse=True)

    def predict(self, predictions: Predictions) -> Array:
        z, place = self._redshifts
        scale = (SPEED_OF_LIGHT / 100 / predictions.hrd)[:, None] if self._has_scale else 1.0
        # Beyond the antipode of a closed universe sin χ is negative, but an angle on the sky is not.
        across, along = scale * np.abs(predictions.transverse_distance(z)), scale / predictions.e(z)
        predicted = np.empty((len(predictions), len(self.z)))
        for name, rows in self._rows.items():
            predicted[:, rows] = bao_value(name, self.z[rows], across[:, place[rows]], along[:, place[rows]])
        return predicted

    def panels(self, predictions: Predictions) -> list[Panel]:
        """D_V/r_d and D_M/D_H where both distances share a redshift, as DESI draws them; else each row."""
        predicted = self.predict(predictions)[0]
        across, along = (self._rows.get(name, np.empty(0, int)) for name in ("DM", "DH"))
        waiting: dict[float, list[int]] = {}
        for row in along[::-1]:
            waiting.setdefault(self.z[row], []).append(row)
        paired = [(row, waiting[self.z[row]].pop()) for row in across if waiting.get(self.z[row])]
        pairs = np.array(paired, int).reshape(-1, 2)
        points = {}
        for name, rows in self._rows.items():
            rows = np.setdiff1d(rows, pairs)
            points[name] = np.array([self.z, self.measured, self.sigma, predicted])[:, rows]
        z = self.z[pairs[:, 0]]
        for name, powers in (("DV", [2 / 3, 1 / 3]), ("DM/DH", [1, -1])):
            value, model = (bao_value(name, z, *column[pairs.T]) for column in (self.measured, predicted))
            sigma = value * self.noise.error_of(pairs, np.array(powers) / self.measured[pairs])
            points[name] = np.hstack([points.get(name, np.empty((4, 0))), [z, value, sigma, model]])
        panels = []
        for name, label in BAO_QUANTITIES.items():
            if name in points and points[name].size:
                z, value, sigma, model = points[name][:, np.argsort(points[name][0])]
                panels.append(Panel("$z$", label, z, value, sigma, model, quantity=label))
        return panels


class MeasuredParameter(GaussianData):
    """One number: H0 in km/s/Mpc, or omega_b."""

    @property
    def requirements(self) -> Requirements:
        return Requirements(H0=True) if self.quantities[0] == "H0" else Requirements(early=True)

    def predict(self, predictions: Predictions) -> Array:
        return predictions.values[self.quantities[0]][:, None]
