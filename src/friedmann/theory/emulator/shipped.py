"""The emulator that comes with the package: calls of CLASS, from which any windows can be learnt.

Its inputs are the physical `Summaries`, so it serves every late-time model. The calls have the solver's
standard range, and some are repeated to ACT's multipoles. `scripts/make_shipped_emulator.py` makes the file.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from friedmann.arrays import Array
from friedmann.cmb.theory import PLANCK
from friedmann.cosmology.models.catalogue import MODELS
from friedmann.gaussian_process.kriging import principal_axes
from friedmann.gaussian_process.pretrained import Pretrained
from friedmann.problem.problem import Problem
from friedmann.storage import load_arrays
from friedmann.theory import SPECTRUM_NAMES
from friedmann.theory.emulator.bands import Bands
from friedmann.theory.emulator.summaries import Summaries

PATH = Path(__file__).with_name("shipped.safetensors")
# Dark energy over matter at last scattering: the most among the calls.
MOST_EARLY_SHARE = 1e-4
_TESTED_MODELS = ("lcdm", "wcdm", "cpl")
_MASS_MARGIN = 0.005  # eV, which costs about 0.05 in χ²
# The spectra beyond this multipole, in this many principal components, tell how they go on.
_TAIL_START, _TAIL_COMPONENTS = 2000, 8


@dataclass(frozen=True, eq=False)
class Calls:
    """Calls of CLASS at one precision. `spectra` has shape (n, 5, len(ell)); splines join the multipoles."""

    summaries: Summaries
    ell: Array
    spectra: Array
    derived: Array

    def outputs(self, bands: Bands) -> Array:
        from scipy.interpolate import CubicSpline

        ends: dict[str, int] = {}
        for name, weights in (pair for windows in bands.windows for pair in windows.weights.items()):
            ends[name] = min(max(ends.get(name, 0), weights.shape[1] + 1), self.ell[-1])
        splines = {n: CubicSpline(self.ell, self.spectra[:, SPECTRUM_NAMES.index(n)], axis=1) for n in ends}
        spectra = {name: splines[name](np.arange(2, end + 1)) for name, end in ends.items()}
        return bands.outputs(spectra, self.derived, self.summaries)

    def tails(self) -> Array:
        """For each call, a one and the principal components of its lensed damping tail."""
        tt, te, ee, bb = self.spectra[:, :4, self.ell > _TAIL_START].swapaxes(0, 1)
        scales = np.hstack([tt, np.sqrt(tt * ee), ee, bb]).mean(axis=0) * self.summaries.amplitudes[:, :1]
        shapes = np.hstack([tt, te, ee, bb]) / scales
        components = np.linalg.svd(shapes - shapes.mean(axis=0), full_matrices=False)[0]
        return np.column_stack([np.ones(len(shapes)), components[:, :_TAIL_COMPONENTS]])


@dataclass(frozen=True, eq=False)
class Library:
    """The shipped file. The universes of `high` are the last of `standard`."""

    standard: Calls
    high: Calls
    regression: Pretrained
    fingerprint: str

    def outputs(self, bands: Bands) -> tuple[Array, Array]:
        """The outputs of every standard call at the precision that `bands` need, and samples of their errors.

        What the high precision adds is linear in the tail of the standard spectra.
        """
        outputs = self.standard.outputs(bands)
        if bands.ell_max <= self.standard.ell[-1]:
            return outputs, np.zeros((1, bands.size))
        tails, repeated = self.standard.tails(), slice(-len(self.high.spectra), None)
        added, spread = self.high.outputs(bands) - outputs[repeated], tails @ np.linalg.pinv(tails[repeated])
        left_out = (added - spread[repeated] @ added) / (1 - np.diag(spread[repeated]))[:, None]
        return outputs + spread @ added, left_out


@cache
def load() -> Library:
    arrays, header = load_arrays(PATH)

    def part(prefix: str) -> dict[str, Array]:
        return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}

    standard, high = (
        Calls(Summaries(**part(f"summaries.{tier}.")), **part(f"{tier}.")) for tier in ("standard", "high")
    )
    regression = Pretrained(standard.summaries.features, **part("regression."))
    return Library(standard, high, regression, header["fingerprint"])


def was_tested_on(problem: Problem) -> bool:
    """Whether the model and its neutrinos are among those that the calls were made for.

    Those have three equal masses, or one of 0.06 eV. Any other single mass seems to lie among them, but no
    call tells what it does, and so no error at a call that was left out does either.
    """
    model, fixed = problem.model, problem.space.fixed
    built_in = model.primordial is None and any(
        model.history is MODELS[name].history and model.perturbations == MODELS[name].perturbations
        for name in _TESTED_MODELS
    )
    usual_mass = abs(fixed.get("m_nu", np.inf) - PLANCK["m_nu"]) <= _MASS_MARGIN
    return built_in and (fixed.get("N_massive") == 3 or usual_mass)


@dataclass(frozen=True, eq=False)
class Approximation:
    """The shipped emulator of a fit's `Bands`.

    Attributes:
        coefficients: Those of the regression, for the components of the outputs along `axes`.
        left_out_errors: The outputs of each call, less those that the other calls predict.
        frozen: Keep to the mean of the calls. Without primary spectra the posterior is far wider than their
            region, and only the exact amplitudes carry that far.
    """

    regression: Pretrained
    coefficients: Array
    axes: Array
    left_out_errors: Array
    frozen: bool

    @classmethod
    def learn(cls, bands: Bands, library: Library) -> "Approximation":
        (outputs, errors), regression = library.outputs(bands), library.regression
        mean, axes = outputs.mean(axis=0), principal_axes(outputs)
        components = (outputs - mean) @ axes.T
        errors = np.resize(errors, outputs.shape) + outputs - mean - regression.left_out(components) @ axes
        return cls(
            regression,
            regression.coefficients(components),
            np.vstack([mean, axes]),
            errors,
            not bands.primary,
        )

    def __call__(self, summaries: Summaries) -> Array:
        return np.asarray(self.components(summaries) @ self.axes)

    def components(self, summaries: Summaries) -> Array:
        """Those of the outputs along `axes`. The first axis is the mean of the calls."""
        components = np.zeros((len(summaries.features), len(self.axes)))
        components[:, 0] = 1
        if not self.frozen:
            components[:, 1:] = self.regression(summaries.features, self.coefficients)
        return components

    def covers(self, summaries: Summaries) -> Array:
        """Whether each universe lies among the calls."""
        late = abs(summaries.early_share) <= MOST_EARLY_SHARE
        return np.asarray(self.regression.covers(summaries.features) & late & (not self.frozen))

    def errors_near(self, summaries: Summaries) -> Array:
        """For each universe, `left_out_errors` at a different call near it, scaled to its own remoteness."""
        return self.regression.errors_near(summaries.features, self.left_out_errors)
