"""Distances that rest on no ladder and no sound horizon: lenses, megamasers and a standard siren."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import SPEED_OF_LIGHT
from friedmann.datasets.dataset import Metadata, Panel
from friedmann.datasets.distances import DISTANCES, Distances, described, lenses
from friedmann.datasets.gaussian import MeasuredParameter, Provenance
from friedmann.datasets.noise import Noise
from friedmann.datasets.published import published_columns, read_published
from friedmann.datasets.surveys.profiles import Chi2Grid
from friedmann.datasets.varying_noise import VaryingNoise
from friedmann.storage import fingerprint
from friedmann.theory import Predictions, Requirements

_PECULIAR_VELOCITY = 250.0  # km/s
# The Gauss-Hermite rule of three points, in standard deviations.
_OFFSETS, _WEIGHTS = np.sqrt(3) * np.array([-1, 0, 1]), np.array([1, 4, 1]) / 6


@dataclass(frozen=True, eq=False, repr=False)
class SkewedDistances(Distances):
    """Shifted log-normals, L = N(ln(D − λ); μ, σ²)/(D − λ), with λ the `floors` (Suyu et al. 2010, eq. 35).

    That is a Gaussian in ln(D − λ) about μ − σ², which is what `measured` holds.
    """

    floors: Array

    @cached_property
    def facts(self) -> Metadata:
        facts, jacobian = super().facts, (self.measured + self.sigma**2 / 2).sum()
        return replace(facts, log_normalisation=facts.log_normalisation - jacobian)

    def predict(self, predictions: Predictions) -> Array:
        excess = self.distances(predictions) - self.floors
        return np.asarray(np.log(np.where(excess > 0, excess, np.nan)))

    def _drawn(self) -> tuple[Array, Array]:
        return self.floors + np.exp(self.measured), np.exp(self.measured) * np.sinh(self.sigma)


def h0licow(source: Provenance) -> SkewedDistances:
    """Wong et al. (2020), arXiv:1907.04869."""
    table = {key: np.array(column) for key, column in published_columns(source.name).items()}
    z, kinds, floors, sigma = (table[key] for key in ("z", "quantity", "floor", "sigma"))
    z_source = np.where(kinds == "Ddt", table["z_source"], np.nan)
    names = [f"ln({name} {-at:+g} Mpc)" for name, at in zip(described(kinds, z_source), floors, strict=True)]
    cited = tuple(dict.fromkeys([*source.citations, *table["cite"].tolist()]))
    source = replace(source, objects=lenses(z, z_source), citations=cited)
    return SkewedDistances(
        source, z, table["mu"] - sigma**2, Noise(sigma), np.array(names), kinds, z_source, floors
    )


class Megamasers(VaryingNoise):
    """D_A in Mpc, of galaxies whose Hubble flow differs from their cz by 250 km/s (Pesce et al. 2020).

    Over that range D_A is nearly linear, so the integral over it leaves a Gaussian of larger variance.
    """

    @cached_property
    def facts(self) -> Metadata:
        # χ² is counted from the normalisation at H0 = 70 km/s/Mpc.
        usual = Noise(np.hypot(self.sigma, _PECULIAR_VELOCITY / 70))
        return Metadata(
            points=len(self.z),
            fingerprint=fingerprint("megamasers", self.z, self.measured, self.sigma),
            log_normalisation=usual.log_normalisation,
            degrees_of_freedom=len(self.z),
            requirements=Requirements(float(self._redshifts.max()), H0=True),
            **asdict(self.source),
        )

    @property
    def _redshifts(self) -> Array:
        return np.asarray(self.z[:, None] + _OFFSETS * _PECULIAR_VELOCITY / SPEED_OF_LIGHT)

    def moments(self, predictions: Predictions) -> Iterator[tuple[Array, Array]]:
        scale = SPEED_OF_LIGHT / predictions.values["H0"][:, None]
        distances = scale * predictions.angular_distance(self._redshifts.ravel())
        distances = distances.reshape(-1, *self._redshifts.shape)
        means = distances @ _WEIGHTS
        yield means, self.sigma**2 + (distances - means[..., None]) ** 2 @ _WEIGHTS

    def panels(self, predictions: Predictions) -> list[Panel]:
        ((means, variances),) = self.moments(predictions)
        label = f"{DISTANCES['DA']} [Mpc]"
        return [Panel("$z$", label, self.z, self.measured, np.sqrt(variances[0]), means[0])]


def megamasers(source: Provenance) -> Megamasers:
    table = published_columns(source.name)
    sigma = np.mean([table["below"], table["above"]], axis=0)
    return Megamasers(source, np.divide(table["velocity"], SPEED_OF_LIGHT), np.array(table["value"]), sigma)


@dataclass(frozen=True, eq=False, repr=False)
class Siren(MeasuredParameter):
    """A table of χ² in H0, from a siren so near that cz = H0 D_L/η. It is Gaussianised, as BAO's are."""

    profile: Chi2Grid
    log_peak: float

    @cached_property
    def facts(self) -> Metadata:
        return replace(super().facts, log_normalisation=self.log_peak)

    @property
    def requirements(self) -> Requirements:
        return Requirements(self.profile.z, H0=True, carriers=("gravitational waves",))

    def _hubble(self, predictions: Predictions) -> Array:
        ratio = predictions.luminosity_ratio(self.z, "gravitational waves")
        return np.asarray(predictions.values["H0"][:, None] / ratio)

    def predict(self, predictions: Predictions) -> Array:
        return self.profile.gaussianised(self._hubble(predictions))

    def panels(self, predictions: Predictions) -> list[Panel]:
        return [self._panel("$H_0$ [km/s/Mpc]", self._hubble(predictions)[0], np.arange(1))]


def gw170817(source: Provenance) -> Siren:
    table, z = read_published(source.name), 3017 / SPEED_OF_LIGHT
    profile = Chi2Grid(z, ("H0",), (np.array(table["H0"]),), np.array(table["chi2"]))
    noise = Noise(np.sqrt(profile.covariance[0]))
    return Siren(source, np.array([z]), profile.best, noise, np.array(["H0"]), profile, table["log_peak"])
