"""A CMB likelihood: measured band powers, their windows and calibration, and the shape of their errors."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.dataset import Metadata, Panel
from friedmann.datasets.gaussian import Provenance
from friedmann.datasets.noise import Noise
from friedmann.errors import InputError, unknown_name
from friedmann.parameters.priors import Prior
from friedmann.storage import fingerprint
from friedmann.theory import SPECTRUM_NAMES, Predictions, Requirements, Windows
from friedmann.theory.band_powers import GaussianBands, Term


@dataclass(frozen=True, eq=False)
class BandPowers:
    """One instrument's band powers of one spectrum. Their model is the sum of `terms`, less `offset`.

    Attributes:
        to_d_ell: Takes the band powers to the units of `Windows`, for figures.
    """

    instrument: str
    spectrum: str
    ell: Array
    measured: Array
    terms: tuple[Term, ...]
    offset: Array | float = 0.0
    to_d_ell: Array | float = 1.0

    @property
    def sigma(self) -> Array:
        return self.terms[0].windows.errors

    def model(self, band_powers: Callable[[Windows], Any], values: Mapping[str, Any]) -> Any:
        total = -self.offset
        for term in self.terms:
            total = total + term.calibrated(band_powers(term.windows), values)
        return total

    def panel(self, predicted: Array) -> Panel:
        lensing = self.spectrum == "PP"
        quantity = (
            r"$10^7\,[L(L+1)]^2 C_L^{\phi\phi}/2\pi$"
            if lensing
            else rf"$D_\ell^{{{self.spectrum}}}$ [$\mu$K$^2$]"
        )
        factor = self.to_d_ell * (1e7 if lensing else 1)
        measured, sigma, predicted = (factor * column for column in (self.measured, self.sigma, predicted))
        labels = "$L$" if lensing else r"$\ell$", f"{self.instrument} {quantity}"
        return Panel(*labels, self.ell, measured, sigma, predicted, log_x=lensing or self.ell[0] == 2)


class Shape(Protocol):
    """The likelihood of model band powers (..., bands), as NumPy or JAX arrays."""

    def chi2(self, model: Any) -> Any:
        """Twice the fall of ln L from its peak."""

    @property
    def log_peak(self) -> float:
        """ln L at its peak, in its authors' convention."""

    @property
    def log_normalisation(self) -> float:
        """ln L at its peak, as evidences take it."""

    @property
    def degrees_of_freedom(self) -> int:
        """The mean of `chi2` at the true spectra."""

    @property
    def digest(self) -> str: ...


@dataclass(frozen=True, eq=False)
class GaussianShape:
    """χ² = rᵀC⁻¹r."""

    measured: Array
    noise: Noise
    log_peak = 0.0

    def chi2(self, model: Any) -> Any:
        assert self.noise.whitening is not None
        whitened = (model - self.measured) @ self.noise.whitening.T
        return model.__array_namespace__().vecdot(whitened, whitened)

    @property
    def log_normalisation(self) -> float:
        return self.noise.log_normalisation

    @property
    def degrees_of_freedom(self) -> int:
        return len(self.measured)

    @property
    def digest(self) -> str:
        return fingerprint(self.measured, self.noise.digest)


@dataclass(frozen=True, eq=False)
class IndependentBands:
    """Band powers that are independent of the likelihood's other parts. `shape` takes them joined."""

    name: str
    bands: tuple[BandPowers, ...]
    shape: Shape

    @classmethod
    def gaussian(cls, name: str, bands: tuple[BandPowers, ...], noise: Noise) -> "IndependentBands":
        return cls(name, bands, GaussianShape(np.concatenate([each.measured for each in bands]), noise))

    def chi2(self, band_powers: Callable[[Windows], Any], values: Mapping[str, Any]) -> Any:
        models = [each.model(band_powers, values) for each in self.bands]
        return self.shape.chi2(models[0].__array_namespace__().concat(models, axis=-1))

    def predicted_chi2(self, predictions: Predictions) -> Array:
        if self._gaussian is not None:
            return predictions.gaussian_chi2(self._gaussian)
        return np.asarray(self.chi2(predictions.band_powers, predictions.values))

    @cached_property
    def _gaussian(self) -> GaussianBands | None:
        if not isinstance(self.shape, GaussianShape):
            return None
        measured = np.concatenate([each.measured + each.offset for each in self.bands])
        return GaussianBands(tuple(each.terms for each in self.bands), measured, self.shape.noise.whiten)


@dataclass(frozen=True, eq=False, repr=False)
class CMBLikelihood:
    """The product of independent parts. The first of `parameters`, if any, is the overall calibration."""

    source: Provenance
    parts: tuple[IndependentBands, ...]
    parameters: Mapping[str, Prior]

    def __repr__(self) -> str:
        return repr(self.facts)

    @cached_property
    def bands(self) -> tuple[BandPowers, ...]:
        return tuple(each for part in self.parts for each in part.bands)

    @property
    def ell(self) -> Array:
        return np.concatenate([each.ell for each in self.bands])

    @property
    def measured(self) -> Array:
        return np.concatenate([each.measured for each in self.bands])

    @property
    def sigma(self) -> Array:
        return np.concatenate([each.sigma for each in self.bands])

    @property
    def quantities(self) -> Array:
        return np.concatenate([[f"{each.instrument} {each.spectrum}"] * len(each.ell) for each in self.bands])

    @cached_property
    def facts(self) -> Metadata:
        shapes = [part.shape for part in self.parts]
        return Metadata(
            **asdict(self.source),
            points=len(self.ell),
            fingerprint=fingerprint([shape.digest for shape in shapes], list(self.parameters)),
            log_normalisation=sum(shape.log_normalisation for shape in shapes),
            degrees_of_freedom=sum(shape.degrees_of_freedom for shape in shapes),
            requirements=Requirements(windows=tuple(t.windows for each in self.bands for t in each.terms)),
            parameters=self.parameters,
        )

    def chi2(self, predictions: Predictions) -> Array:
        return np.asarray(sum(part.predicted_chi2(predictions) for part in self.parts))

    def panels(self, predictions: Predictions) -> list[Panel]:
        return [each.panel(each.model(predictions.band_powers, predictions.values)[0]) for each in self.bands]

    def log_likelihood(self, d_ell: Any, calibration: Any = 1.0, **others: Any) -> Any:
        """ln L of spectra of your own, as its authors give it: Gaussians lack their −½ ln det(2πC).

        Args:
            d_ell: A NumPy or JAX array (..., spectra, multipoles) from ℓ = 2, with the rows TT, TE, EE and,
                for lensing, BB and PP, in the units of `Windows`.
            calibration: The overall calibration.
            others: Further calibrations by name, such as P_act. They default to 1.
        """
        return sum(self.log_likelihoods(d_ell, calibration, **others).values())

    def log_likelihoods(self, d_ell: Any, calibration: Any = 1.0, **others: Any) -> dict[str, Any]:
        """`log_likelihood` part by part, such as plik_lite, Commander and SimAll."""
        if not hasattr(d_ell, "__array_namespace__"):
            raise InputError("The spectra must be a NumPy or JAX array, such as the d_ell of a Spectrum.")
        needed = self.facts.requirements.windows
        rows = 1 + max(SPECTRUM_NAMES.index(name) for windows in needed for name in windows.weights)
        ell_max = max(windows.ell_max for windows in needed)
        if d_ell.ndim < 2 or d_ell.shape[-2] < rows or d_ell.shape[-1] < ell_max - 1:
            raise InputError(
                f"{self.source.name} needs the rows {', '.join(SPECTRUM_NAMES[:rows])} for ℓ = 2 to "
                f"{ell_max}, which an array of shape {d_ell.shape} does not hold."
            )
        if unknown := others.keys() - self.parameters.keys():
            raise unknown_name("calibration", min(unknown), self.parameters)
        given = {name: 1.0 if place else calibration for place, name in enumerate(self.parameters)} | others
        values = {name: d_ell.__array_namespace__().asarray(value) for name, value in given.items()}
        spectra = {name: d_ell[..., row, :] for row, name in enumerate(SPECTRUM_NAMES[:rows])}
        return {
            part.name: part.shape.log_peak - part.chi2(lambda windows: windows.apply(spectra), values) / 2
            for part in self.parts
        }


def trimmed_windows(weights: Mapping[str, Array], errors: Array) -> Windows:
    """Windows that end where their weights do, since the solver's range follows from them."""
    ends = {name: np.flatnonzero(each.any(axis=0))[-1] + 1 for name, each in weights.items()}
    return Windows({name: np.ascontiguousarray(weights[name][:, :end]) for name, end in ends.items()}, errors)
