"""All that a fit emulates, as one row of numbers for each universe, and the way back to named outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial, reduce
from itertools import accumulate

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.errors import InputError
from friedmann.theory.band_powers import GaussianBands, Term
from friedmann.theory.emulator.bands import Bands
from friedmann.theory.emulator.summaries import summarise
from friedmann.theory.outputs import DerivedValue, Output
from friedmann.theory.predictions import Predictions, SolverOutput
from friedmann.theory.requirements import Requirements, Windows
from friedmann.theory.solver.request import Spectrum
from friedmann.theory.solver.settings import STANDARD, Settings


def _estimate(name: str, predictions: Predictions) -> Array:
    return summarise(predictions).derived[name]


# Every fit has these, and so do the shipped calls.
DERIVED = tuple(
    DerivedValue(name, error, partial(_estimate, name), offset)
    for name, error, offset in (
        ("r_drag", 1e-3, 0.0),
        ("theta_star", 3e-4, 0.0),
        ("sigma8", 1e-2, 0.0),
        ("z_reio", 0.1, 1.0),
    )
)


@dataclass(frozen=True, eq=False)
class Blocks:
    """The columns of a row: each of `bands` in turn, and then each of `outputs`, which begin with DERIVED."""

    bands: tuple[Bands, ...]
    outputs: tuple[Output, ...]
    cmb: bool = True

    @classmethod
    def of(cls, needs: Requirements) -> "Blocks":
        outputs = (*DERIVED, *needs.outputs)
        if len({output.name for output in outputs}) < len(outputs):
            raise InputError(f"Two outputs share a name: {', '.join(output.name for output in outputs)}.")
        return cls(tuple(map(Bands, needs.windows)), outputs, needs.cmb)

    @property
    def _all(self) -> tuple[Bands | Output, ...]:
        return (*self.bands, *self.outputs)

    @property
    def size(self) -> int:
        return sum(block.size for block in self._all)

    @cached_property
    def settings(self) -> Settings:
        return reduce(lambda settings, block: block.ask(settings), self._all, replace(STANDARD, cmb=self.cmb))

    @property
    def primary(self) -> bool:
        """Whether any band measures TT, TE, EE or BB."""
        return any("primary" in bands.felt for bands in self.bands)

    def encode(self, results: Sequence[Spectrum], predictions: Predictions) -> Array:
        return np.hstack([block.encode(results, predictions) for block in self._all])

    def split(self, rows: Array) -> list[Array]:
        return np.split(rows, list(accumulate(block.size for block in self._all))[:-1], axis=1)


class Basis:
    """A few rows, `axes`, of which that of any universe is a linear combination."""

    def __init__(self, blocks: Blocks, axes: Array) -> None:
        columns = iter(blocks.split(axes))
        self.bands = {bands.windows: dict(bands.per_amplitude(next(columns))) for bands in blocks.bands}
        self.outputs = [(output, np.ascontiguousarray(next(columns))) for output in blocks.outputs]

    def decode(self, components: Array, predictions: Predictions) -> SolverOutput:
        named = {each.name: each.decode(components @ axes, predictions) for each, axes in self.outputs}
        return _Expansion(_BandPowers(self, components, summarise(predictions).amplitudes), named)


class _BandPowers(dict[Windows, Array]):
    """Each is multiplied out when it is first asked for."""

    def __init__(self, basis: Basis, components: Array, amplitudes: Values) -> None:
        self.basis, self.components, self.amplitudes = basis, components, amplitudes

    def __missing__(self, windows: Windows) -> Array:
        powers = self[windows] = np.zeros((len(self.components), len(windows)))
        for name, axes in self.basis.bands[windows].items():
            powers += self.components @ axes * self.amplitudes[name][:, None]
        return powers


@dataclass(frozen=True)
class _Expansion(SolverOutput):
    band_powers: _BandPowers

    def chi2(self, bands: GaussianBands, values: Values) -> Array:
        """Where the model spans fewer dimensions than there are bands, χ² is taken in those."""
        powers = self.band_powers
        if (reduced := _reduced(powers.basis, bands)) is None:
            return super().chi2(bands, values)
        factors, triangle = reduced
        gains = (term.calibrated(powers.amplitudes[name][:, None], values) for term, name in factors)
        whitened = np.hstack([powers.components * gain for gain in gains]) @ triangle[:-1] - triangle[-1]
        return np.asarray(np.vecdot(whitened, whitened))


@lru_cache(maxsize=16)
def _reduced(basis: Basis, bands: GaussianBands) -> tuple[list[tuple[Term, str]], Array] | None:
    """Each distinct calibration and amplitude. Then their axes and the data, whitened and rotated by QR."""
    factors, axes, start = {}, dict[object, Array](), 0
    for terms in bands.terms:
        end = start + len(terms[0].windows)
        for term in terms:
            for name, own in basis.bands[term.windows].items():
                key = frozenset(term.calibration.items()), name
                factors[key] = term, name
                axes.setdefault(key, np.zeros((len(own), len(bands.measured))))[:, start:end] += own
        start = end
    if not 0 < sum(map(len, axes.values())) < len(bands.measured) / 2:
        return None
    whitened = bands.whiten(np.vstack([*axes.values(), bands.measured]))
    return list(factors.values()), np.asarray(np.linalg.qr(whitened.T, mode="r")).T
