"""Candles whose luminosity follows a fitted linear relation: gamma-ray bursts, quasars, HII galaxies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev

from friedmann.arrays import Array, blocks
from friedmann.cosmology.background import SPEED_OF_LIGHT
from friedmann.datasets.dataset import Dataset, Metadata, Panel
from friedmann.datasets.supernovae import hubble_diagram, interpolation, rough_modulus, sharp_rows
from friedmann.datasets.varying_noise import VaryingNoise
from friedmann.errors import InputError
from friedmann.parameters.priors import Prior
from friedmann.storage import fingerprint
from friedmann.theory import Predictions, Requirements

# log₁₀ of 4π (10 pc)² in cm²: log L = log F + 0.4 μ + this.
_AREA = np.log10(4 * np.pi * 3.0856775814913673e19**2)
_USUAL_H0 = 70.0
_FEWEST, _POLYNOMIALS = 10, 12
# So many numbers stay in the processor's cache.
_BLOCK = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class Candles(VaryingNoise):
    """log₁₀ L = a + b x, with L = 4π D_L² F in cgs units, and `measured` = log₁₀ F ± `sigma`.

    The variance about it is s² + σ_F² + b² σ_x², plus that of the distance (D'Agostini 2005). Without
    anchors H0 is degenerate with a, which is then that for H0 = 70 km/s/Mpc, unless the fit has an H0.

    Attributes:
        priors: Of a, b and s, in that order, by their names.
        x_is_flux: Whether `x` is the logarithm of a flux too, which the relation takes as a luminosity.
        anchors: The distance modulus where it is known, and then z is unused; else NaN.
        modulus_sigma: The error of that modulus, or the one that follows from the redshift's.
    """

    x: Array
    x_sigma: Array
    anchors: Array
    modulus_sigma: Array
    priors: Mapping[str, Prior]
    x_is_flux: bool = False

    def __post_init__(self) -> None:
        if self._flow.sum() < _FEWEST or len(np.unique(self.z[self._flow])) < 3 or not np.ptp(self.x):
            raise InputError(
                f"{self.source.name}: fitting a relation and its scatter takes {_FEWEST} candles or more, "
                "at several redshifts and values of x."
            )

    @cached_property
    def _flow(self) -> Array:
        return np.asarray(np.isnan(self.anchors))

    @cached_property
    def facts(self) -> Metadata:
        columns = self.z, self.measured, self.sigma, self.x, self.x_sigma, self.anchors, self.modulus_sigma
        return Metadata(
            points=len(self.z),
            fingerprint=fingerprint("candles", self.x_is_flux, columns),
            log_normalisation=0.0,
            degrees_of_freedom=None,
            requirements=Requirements(float(self.z.max()), H0=not self._flow.all(), carriers=("light",)),
            parameters=self.priors,
            **asdict(self.source),
        )

    @property
    def quantities(self) -> Array:
        """These tell a saved network that a table has other x."""
        return np.array([f"log F at x = {x:.2f}" for x in self.x])

    def alongside(self, others: Sequence[Dataset]) -> Self:
        for other in others:
            if isinstance(other, Candles) and (shared := other.priors.keys() & self.priors.keys()):
                raise InputError(
                    f"{self.source.name} and {other.source.name} would share {min(shared)}. If they follow "
                    "one relation, join their tables. If not, give each a label of its own."
                )
        return self

    def deconvolved(self) -> Self:
        """The same data with the mean and error of each true x, given its population (Kelly 2007).

        Errors that rival the spread of x would flatten the slope, and so bias the distances. The population
        is Gaussian about a cubic in ln z, and about a mean of their own for the anchors.
        """
        log_z, errors = np.log(np.where(self._flow, self.z, 1)), self.x_sigma**2
        trends = np.column_stack([np.vander(log_z, 4) * self._flow[:, None], ~self._flow])
        spread = float(self.x.var())
        for _ in range(8):
            roots = (spread + errors) ** -0.5
            mean = trends @ np.linalg.lstsq(trends * roots[:, None], self.x * roots)[0]
            spread = max(float(self._scatter(self.x - mean, errors, roots**2)), 1e-6) ** 2
        trust = spread / (spread + errors)
        return replace(self, x=mean + trust * (self.x - mean), x_sigma=np.sqrt(trust * errors))

    @cached_property
    def _known(self) -> Array:
        """The part of each distance modulus that no model changes."""
        z = np.where(self._flow, self.z, 1)
        return np.where(self._flow, 5 * np.log10((1 + z) * np.log1p(z)), self.anchors)

    @cached_property
    def _interpolation(self) -> tuple[Array, Array]:
        """The nodes, and the matrix to the moduli from the values there, the anchors' shift, and 1."""
        nodes, weights = interpolation(self.z[self._flow])
        matrix = np.zeros((len(nodes), len(self.z)))
        matrix[:, self._flow] = weights
        return nodes, np.vstack([matrix, ~self._flow, self._known])

    def _smooth(self, predictions: Predictions, z: Array) -> Array:
        """The rest of the modulus, which is smooth down to z = 0."""
        hubble = np.reshape(predictions.values.get("H0", _USUAL_H0), (-1, 1))
        ratio = predictions.luminosity_distance(z, "light") / ((1 + z) * np.log1p(z))
        return np.asarray(5 * np.log10(1e5 * SPEED_OF_LIGHT / hubble * ratio))

    def _moduli(self, predictions: Predictions) -> Iterator[tuple[slice, Array]]:
        nodes, matrix = self._interpolation
        smooth = self._smooth(predictions, nodes)
        # The anchors' moduli are relative to geometric distances at z = 0.
        shift = 5 * np.log10(predictions.luminosity_ratio(np.zeros(1), "light"))
        terms = np.column_stack([smooth, shift, np.ones(len(smooth))])
        sharp = np.isin(np.arange(len(smooth)), sharp_rows(predictions, smooth))
        exact = self._smooth(predictions[sharp.nonzero()[0]], self.z[self._flow]) if sharp.any() else smooth
        among_sharp = np.cumsum(sharp) - 1
        for rows in blocks(max(len(terms), 1), 1 + _BLOCK // len(self.z)):
            moduli = terms[rows] @ matrix
            if (some := sharp[rows]).any():
                moduli[np.ix_(some, self._flow)] = exact[among_sharp[rows][some]] + self._known[self._flow]
            yield rows, moduli

    @cached_property
    def _variances(self) -> Array:
        """The variance is (s², 1, b², g²) times this, where log F falls by g per magnitude of distance."""
        return np.array([np.ones(len(self.z)), self.sigma**2, self.x_sigma**2, self.modulus_sigma**2])

    def moments(self, predictions: Predictions) -> Iterator[tuple[Array, Array]]:
        a, b, s = (predictions.values[name] for name in self.priors)
        fall = 0.4 * (1 - b * self.x_is_flux)
        line, design = np.column_stack([a - 2.5 * _AREA * fall, b]), np.array([np.ones(len(self.z)), self.x])
        sizes = np.column_stack([s, np.ones(len(s)), b, fall]) ** 2
        for rows, means in self._moduli(predictions):
            means *= -fall[rows, None]
            means += line[rows] @ design
            yield means, sizes[rows] @ self._variances

    @cached_property
    def rough_fit(self) -> tuple[float, float, float]:
        """a, b and s in a usual ΛCDM, by reweighted least squares."""
        area = _AREA + 0.4 * np.where(
            self._flow, rough_modulus(np.where(self._flow, self.z, 1)), self.anchors
        )
        x, y, weights = self.x + area * self.x_is_flux, self.measured + area, np.ones(len(self.z))
        for _ in range(8):
            b, a = np.polyfit(x, y, 1, w=np.sqrt(weights))
            s = max(float(self._scatter(y - a - b * x, self._variance(b, 0), weights)), 0.0)
            weights = 1 / self._variance(b, s)
        return float(a), float(b), s

    @property
    def dilution(self) -> float:
        """How far the errors of x flatten the slope, in units of its own error."""
        _, b, s = self.rough_fit
        weights = 1 / self._variance(b, s)
        spread = weights @ (self.x - np.average(self.x, weights=weights)) ** 2
        return float(abs(b) * (weights @ self.x_sigma**2) / np.sqrt(spread))

    def _variance(self, b: float, s: float) -> Array:
        return np.asarray(np.square([s, 1, b, 0.4 * (1 - b * self.x_is_flux)]) @ self._variances)

    @staticmethod
    def _scatter(residuals: Array, errors: Array, weights: Array) -> Array:
        """The signed root of an unbiased estimate of s², which is best if `weights` are 1/variance."""
        shares = weights**2 / (weights @ weights)
        excess = residuals**2 @ shares - errors @ shares
        return np.asarray(np.sign(excess) * np.sqrt(np.abs(excess)))

    @cached_property
    def _trends(self) -> Array:
        """Orthonormal columns whose sums follow the mean in any smooth model."""
        x, flow = np.log1p(self.z), self._flow
        degree = min(_POLYNOMIALS, flow.sum() // 4, len(np.unique(x[flow])) - 2)
        polynomials = chebyshev.chebvander(2 * (x - x[flow].min()) / np.ptp(x[flow]) - 1, degree).T * flow
        rows = [self.x, self._known, *polynomials, *([] if flow.all() else [~flow])]
        return np.asarray(np.linalg.qr(np.transpose(rows)).Q)

    @property
    def shapes(self) -> Array:
        return np.vstack([self._trends.T, self._variances[1:]])

    @cached_property
    def _regression(self) -> tuple[Array, Array, Array]:
        """The errors' variances, the weights, and the matrix from measurements to the trends' sizes."""
        _, b, s = self.rough_fit
        weights = 1 / self._variance(b, s)
        weighted = self._trends.T * weights
        return self._variance(b, 0), weights, np.linalg.solve(weighted @ self._trends, weighted).T

    def summarise(self, measurements: Array) -> Array:
        """A weighted regression on the trends, and the scatter about it. Other weights would not bias it."""
        errors, weights, solver = self._regression
        sizes = measurements @ solver
        return np.column_stack([sizes, self._scatter(measurements - sizes @ self._trends.T, errors, weights)])

    def panels(self, predictions: Predictions) -> list[Panel]:
        """The Hubble diagram that the fitted relation gives."""
        first = predictions[np.arange(1)]
        ((_, moduli),), ((means, variances),) = self._moduli(first), self.moments(first)
        fall = 0.4 * (1 - first.values[list(self.priors)[1]] * self.x_is_flux)
        columns = self.z, moduli[0] + (means[0] - self.measured) / fall, fall**2 / variances[0], moduli[0]
        return [hubble_diagram(r"$\mu$ [mag]", *(column[self._flow] for column in columns))]
