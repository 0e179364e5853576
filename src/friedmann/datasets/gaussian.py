"""Measurements with Gaussian errors: H(z), BAO, and single parameters."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import SPEED_OF_LIGHT, Background
from friedmann.cosmology.sound_horizon import drag_horizon
from friedmann.datasets.dataset import Facts, Need, Panel
from friedmann.datasets.noise import Noise
from friedmann.storage import fingerprint

BAO_QUANTITIES = ("DM", "DH", "DV")


@dataclass(frozen=True)
class Source:
    """Where measurements come from. The fields are those of Facts."""

    name: str
    objects: frozenset[str] = frozenset()
    citations: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class GaussianData(ABC):
    """χ² = rᵀC⁻¹r, with r the measurements minus `predict`. `quantities` says what each row measures."""

    source: Source
    z: Array
    measured: Array
    noise: Noise
    quantities: Array

    @abstractmethod
    def predict(self, background: Background) -> Array:
        """The measurements without noise, shape (N, points)."""

    @property
    @abstractmethod
    def needs(self) -> frozenset[Need]: ...

    @property
    def reach(self) -> float:
        return float(self.z.max())

    @property
    def sigma(self) -> Array:
        return self.noise.sigma

    @cached_property
    def facts(self) -> Facts:
        numbers = self.z, self.measured, self.sigma, self.noise.digest
        return Facts(
            points=len(self.z),
            fingerprint=fingerprint(self.quantities.tolist(), numbers),
            log_normalisation=self.noise.log_normalisation,
            degrees_of_freedom=len(self.z),
            needs=self.needs,
            reach=self.reach,
            **asdict(self.source),
        )

    def chi2(self, background: Background) -> Array:
        whitened = self.noise.whiten(self.measured - self.predict(background))
        return np.asarray(np.einsum("ij,ij->i", whitened, whitened))

    def summarise(self, measurements: Array) -> Array:
        return measurements

    def simulate(self, background: Background, rng: np.random.Generator) -> Array:
        return np.asarray(self.predict(background) + self.noise.draw(len(background), rng))

    def panels(self, background: Background) -> list[Panel]:
        return []

    def row_keys(self) -> list[Hashable]:
        """One key per row, which a copy of that row in another table would share."""
        return list(zip(self.quantities, self.z, self.measured, self.sigma, strict=True))

    def _panel(self, label: str, predicted: Array, rows: Array) -> Panel:
        rows = rows[np.argsort(self.z[rows], kind="stable")]
        return Panel("$z$", label, self.z[rows], self.measured[rows], self.sigma[rows], predicted[rows])


class HubbleRates(GaussianData):
    """H(z) in km/s/Mpc."""

    @property
    def needs(self) -> frozenset[Need]:
        return frozenset({"H0"})

    def predict(self, background: Background) -> Array:
        return background.hubble(self.z)

    def panels(self, background: Background) -> list[Panel]:
        return [self._panel("$H$ [km/s/Mpc]", self.predict(background)[0], np.arange(len(self.z)))]

    def row_keys(self) -> list[Hashable]:
        # Compilations print the same measurement to different digits. Mock data have all of theirs.
        rows = np.column_stack([self.z, self.measured, self.sigma])
        rounded = np.rint(rows * [1000, 1, 1]) / [1000, 1, 1]
        printed = np.isclose(self.measured, self.measured.round(2), rtol=1e-12, atol=0)
        return [tuple(row) for row in np.where(printed[:, None], rounded, rows).tolist()]


def scaled_drag_horizon(background: Background) -> Array:
    """h r_d in Mpc: the free parameter, else the solver's, else from the model's own H(z)."""
    values = background.values
    if "hrd" in values:
        return values["hrd"]
    return np.asarray((values["r_d"] if "r_d" in values else drag_horizon(background)) * values["H0"] / 100)


class AcousticScales(GaussianData):
    """D_M/r_d, D_H/r_d and D_V/r_d, with D_H = c/H and D_V = (z D_M² D_H)^(1/3)."""

    @property
    def needs(self) -> frozenset[Need]:
        return frozenset({"hrd"})

    @cached_property
    def _layout(self) -> tuple[Array, Array, Array, Array]:
        """The distinct redshifts, each row's place among them, and the rows of D_H and of D_V."""
        z, place = np.unique(self.z, return_inverse=True)
        return z, place, np.flatnonzero(self.quantities == "DH"), np.flatnonzero(self.quantities == "DV")

    def predict(self, background: Background) -> Array:
        z, place, radial, isotropic = self._layout
        rate = background.e(z)
        # Beyond the antipode of a closed universe sin χ is negative, but an angle on the sky is not.
        distances = np.abs(background.transverse_distance(z))[:, place]
        distances[:, radial] = 1 / rate[:, place[radial]]
        volume = self.z[isotropic] * distances[:, isotropic] ** 2 / rate[:, place[isotropic]]
        distances[:, isotropic] = np.cbrt(volume)
        return np.asarray(distances * (SPEED_OF_LIGHT / 100 / scaled_drag_horizon(background))[:, None])

    def panels(self, background: Background) -> list[Panel]:
        predicted = self.predict(background)[0]
        rows = {quantity: np.flatnonzero(self.quantities == quantity) for quantity in BAO_QUANTITIES}
        return [
            self._panel(rf"$D_\mathrm{{{quantity[1]}}}/r_\mathrm{{d}}$", predicted, some)
            for quantity, some in rows.items()
            if len(some)
        ]

    def row_keys(self) -> list[Hashable]:
        rounded = self.z.round(2), self.measured.round(2), self.sigma.round(2)
        return list(zip(self.quantities, *rounded, strict=True))


class MeasuredParameter(GaussianData):
    """One number: H0 in km/s/Mpc, or omega_b."""

    @property
    def needs(self) -> frozenset[Need]:
        return frozenset({"H0"} if self.quantities[0] == "H0" else {"early"})

    def predict(self, background: Background) -> Array:
        return background.values[self.quantities[0]][:, None]
