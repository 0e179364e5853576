"""The emulator that comes with the package: calls of CLASS, from which any windows can be learnt.

Its inputs are the physical `Summaries`, so it serves every late-time model. The calls have the solver's
standard range, and some are repeated to ACT's multipoles. `scripts/make_shipped_emulator.py` makes the file.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.gaussian_process.kriging import principal_axes
from friedmann.gaussian_process.pretrained import Pretrained
from friedmann.storage import load_arrays
from friedmann.theory.emulator.blocks import DERIVED, Blocks
from friedmann.theory.emulator.summaries import Summaries
from friedmann.theory.requirements import SPECTRUM_NAMES

PATH = Path(__file__).with_name("shipped.safetensors")
# Dark energy over matter at last scattering: the most among the calls.
MOST_EARLY_SHARE = 1e-4
# The spectra beyond this multipole, in this many principal components, tell how they go on.
_TAIL_START, _TAIL_COMPONENTS = 2000, 8
_STENCIL = 6


@dataclass(frozen=True, eq=False)
class Calls:
    """Calls of CLASS at one precision. `spectra` has shape (n, 5, len(ell))."""

    summaries: Summaries
    derived: Values
    ell: Array
    spectra: Array

    @classmethod
    def stored(cls, arrays: Values, tier: str) -> "Calls":
        own = _under(arrays, f"{tier}.")
        features, amplitudes, derived = (_under(own, f"summaries.{kind}.") for kind in Summaries.KINDS)
        summaries = Summaries(features, amplitudes, derived, own["summaries.early_share"])
        return cls(summaries, _under(own, "derived."), own["ell"], own["spectra"])

    def encode(self, blocks: Blocks) -> Array:
        """As `Blocks.encode` does, with zeros for the outputs that these calls lack."""
        ends: dict[str, int] = {}
        for name, weights in (pair for bands in blocks.bands for pair in bands.windows.weights.items()):
            ends[name] = min(max(ends.get(name, 0), weights.shape[1] + 1), self.ell[-1])
        spectra = {name: self._interpolated(name, end) for name, end in ends.items()}
        known = np.hstack(
            [bands.ratios(spectra, self.summaries.amplitudes) for bands in blocks.bands]
            + [each.log_ratio(self.derived[each.name], self.summaries.derived[each.name]) for each in DERIVED]
        )
        return np.pad(known, ((0, 0), (0, blocks.size - known.shape[1])))

    def _interpolated(self, name: str, end: int) -> Array:
        """D_ℓ from ℓ = 2, by Lagrange's polynomials. To import SciPy's splines would take longer."""
        ell, own = np.arange(2, end + 1), np.eye(_STENCIL, dtype=bool)
        first = np.clip(np.searchsorted(self.ell, ell) - _STENCIL // 2, 0, len(self.ell) - _STENCIL)
        columns = first[:, None] + np.arange(_STENCIL)
        nodes = self.ell[columns][:, None]
        weights = np.where(own, 1, (ell[:, None, None] - nodes) / (nodes.mT - nodes + own)).prod(axis=2)
        known = self.spectra[:, SPECTRUM_NAMES.index(name)].T.astype(float, order="C")
        found = np.empty((len(ell), known.shape[1]))
        for start in np.unique(first):
            rows = slice(*np.searchsorted(first, [start, start + 1]))
            found[rows] = weights[rows] @ known[start : start + _STENCIL]
        return found.T

    def tails(self) -> Array:
        """For each call, a one and the principal components of its lensed damping tail."""
        tt, te, ee, bb = self.spectra[:, :4, self.ell > _TAIL_START].swapaxes(0, 1)
        scales = np.hstack([tt, np.sqrt(tt * ee), ee, bb]).mean(axis=0)
        shapes = np.hstack([tt, te, ee, bb]) / np.outer(self.summaries.amplitudes["primary"], scales)
        components = np.linalg.svd(shapes - shapes.mean(axis=0), full_matrices=False)[0]
        return np.column_stack([np.ones(len(shapes)), components[:, :_TAIL_COMPONENTS]])


@dataclass(frozen=True, eq=False)
class Library:
    """The shipped file. The universes of `high` are the last of `standard`.

    `tensors` is what r = 1 adds to each D_ℓ of Planck's best fit.
    """

    standard: Calls
    high: Calls
    tensors: Array
    regression: Pretrained
    fingerprint: str

    def encode(self, blocks: Blocks) -> tuple[Array, Array]:
        """The row of every standard call at the precision that `blocks` need, and samples of their errors.

        What the high precision adds is linear in the tail of the standard spectra.
        """
        rows = self.standard.encode(blocks)
        if blocks.settings.ell_max <= self.standard.ell[-1]:
            return rows, np.zeros((1, blocks.size))
        tails, repeated = self.standard.tails(), slice(-len(self.high.spectra), None)
        added, spread = self.high.encode(blocks) - rows[repeated], tails @ np.linalg.pinv(tails[repeated])
        left_out = (added - spread[repeated] @ added) / (1 - np.diag(spread[repeated]))[:, None]
        return rows + spread @ added, left_out

    def tensor_row(self, blocks: Blocks) -> Array:
        """Tensors are small, and so one shape serves every universe."""
        spectra = dict(zip(SPECTRUM_NAMES, self.tensors[:, None], strict=True))
        ones = dict.fromkeys(self.standard.summaries.amplitudes, np.ones(1))
        row = np.hstack([np.empty(0), *(bands.ratios(spectra, ones)[0] for bands in blocks.bands)])
        return np.pad(row, (0, blocks.size - len(row)))


def _under(arrays: Values, prefix: str) -> dict[str, Array]:
    return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}


@cache
def load() -> Library:
    arrays, header = load_arrays(PATH)
    standard = Calls.stored(arrays, "standard")
    regression = Pretrained(standard.summaries.inputs, **_under(arrays, "regression."))
    return Library(
        standard, Calls.stored(arrays, "high"), arrays["tensors"], regression, header["fingerprint"]
    )


@dataclass(frozen=True, eq=False)
class Approximation:
    """The shipped emulator of a fit's `Blocks`.

    Attributes:
        coefficients: Those of the regression, for the components of a row along `axes`.
        left_out_errors: The row of each call, less the one that the other calls predict.
        frozen: Keep to the mean of the calls. Without primary spectra the posterior is far wider than their
            region, and only the exact amplitudes carry that far.
        complete: Whether the calls hold all of the blocks.
    """

    regression: Pretrained
    coefficients: Array
    axes: Array
    left_out_errors: Array
    frozen: bool
    complete: bool

    @classmethod
    def learn(cls, blocks: Blocks, library: Library) -> "Approximation":
        (rows, errors), regression = library.encode(blocks), library.regression
        mean, axes = rows.mean(axis=0), principal_axes(rows)
        components = (rows - mean) @ axes.T
        return cls(
            regression,
            regression.coefficients(components),
            np.vstack([mean, library.tensor_row(blocks), axes]),
            np.resize(errors, rows.shape) + rows - mean - regression.left_out(components) @ axes,
            frozen=not blocks.primary,
            complete=blocks.outputs == DERIVED and blocks.settings.ell_max <= library.high.ell[-1],
        )

    def components(self, summaries: Summaries) -> Array:
        """Those of each universe's row along `axes`. The first two are the calls' mean, and tensors."""
        components = np.zeros((len(summaries.early_share), len(self.axes)))
        components[:, 0], components[:, 1] = 1, summaries.r
        if not self.frozen:
            components[:, 2:] = self.regression(summaries.inputs, self.coefficients)
        return components

    def covers(self, summaries: Summaries) -> Array:
        """Whether each universe lies among the calls."""
        late = abs(summaries.early_share) <= MOST_EARLY_SHARE
        return np.asarray(self.regression.covers(summaries.inputs) & late & self.complete & (not self.frozen))

    def likely_errors(self, summaries: Summaries) -> Array:
        """For each universe, a random error of its row, as the calls that were left out have them."""
        return self.regression.draw_errors(summaries.inputs, self.left_out_errors, np.random.default_rng(0))
