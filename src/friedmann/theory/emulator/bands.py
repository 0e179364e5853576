"""From spectra to what an emulator learns, and back to the band powers of any windows.

Each spectrum is written D_ℓ = R_ℓ Σ_j a_j s_j(ℓ), where the amplitudes a_j are the exact ones of `Summaries`
and the shapes s_j are fixed. R_ℓ then varies little. The outputs are the windows applied to R_ℓ s_j(ℓ), for
each j that a band feels, in units of the band's error; a band power is their sum, weighted by the a_j.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.theory import Basis, SolverOutput, Windows
from friedmann.theory.emulator.summaries import LENSING_MULTIPOLES, Summaries

DERIVED = ("r_d", "sigma8", "z_reio")
# ln r_d, ln σ8 and ln(1 + z_reio) are learnt in these units, in which one matters about as much as 1σ.
_DERIVED_UNITS = np.array([1e-3, 1e-2, 0.1])
_DERIVED_OFFSETS = np.array([0.0, 0.0, 1.0])
_AMPLITUDES = 2 + len(LENSING_MULTIPOLES)


def _shapes(spectrum: str, count: int) -> Array:
    """s_j(ℓ) for `count` multipoles from ℓ = 2, shape (amplitudes, count)."""
    ell, shapes = np.arange(2, count + 2), np.zeros((_AMPLITUDES, count))
    if spectrum == "PP":
        for row, node in zip(shapes[2:], np.eye(len(LENSING_MULTIPOLES)), strict=True):
            row[:] = np.interp(np.log(ell), np.log(LENSING_MULTIPOLES), node)
    else:
        if spectrum == "EE":
            shapes[1] = (ell < 30) / (1 + (ell / 15) ** 4)  # reionisation's share of the power
        shapes[0] = 1 - shapes[1]
    return shapes


@dataclass(frozen=True, eq=False)
class Bands:
    """The outputs for a fit's windows: a block for each windows and amplitude, then three for `DERIVED`."""

    windows: tuple[Windows, ...]

    @cached_property
    def blocks(self) -> list[tuple[Windows, int, Array]]:
        """Each block's windows, its amplitude, and the bands that feel that amplitude."""
        blocks = []
        for windows in self.windows:
            felt = sum(_shapes(name, w.shape[1]) @ abs(w).T for name, w in windows.weights.items())
            blocks += [
                (windows, j, np.flatnonzero(row)) for j, row in enumerate(np.asarray(felt)) if row.any()
            ]
        return blocks

    @property
    def size(self) -> int:
        return sum(len(bands) for _, _, bands in self.blocks) + len(DERIVED)

    @property
    def ell_max(self) -> int:
        return max(windows.ell_max for windows in self.windows)

    @property
    def primary(self) -> bool:
        """Whether any band measures TT, TE, EE or BB."""
        return any(amplitude < 2 for _, amplitude, _ in self.blocks)

    def outputs(self, spectra: Mapping[str, Array], derived: Array, summaries: Summaries) -> Array:
        """Shape (N, size), from D_ℓ (N, multipoles) and `DERIVED` (N, 3). Spectra are zero past their end."""
        columns = []
        for windows, amplitude, bands in self.blocks:
            block = np.zeros((len(derived), len(bands)))
            for name, weights in windows.weights.items():
                shapes = _shapes(name, min(weights.shape[1], spectra[name].shape[1]))
                used = np.flatnonzero(shapes[amplitude])
                ratio = spectra[name][:, used] / (summaries.amplitudes @ shapes[:, used])
                block += (ratio * shapes[amplitude, used]) @ weights[np.ix_(bands, used)].T
            columns.append(block / windows.errors[bands])
        return np.hstack(
            [*columns, np.log((derived + _DERIVED_OFFSETS) / summaries.derived) / _DERIVED_UNITS]
        )

    def restore(self, outputs: Array, summaries: Summaries) -> SolverOutput:
        """The inverse of `outputs`, as far as the windows see."""
        powers: dict[Windows, Array] = {}
        start = 0
        for windows, amplitude, bands in self.blocks:
            block = outputs[:, start : start + len(bands)] * windows.errors[bands]
            block *= summaries.amplitudes[:, amplitude, None]
            start += len(bands)
            if windows not in powers and len(bands) == len(windows):
                powers[windows] = block
            else:
                powers.setdefault(windows, np.zeros((len(outputs), len(windows))))[:, bands] += block
        for windows in self.windows:
            if windows not in powers:
                powers[windows] = np.zeros((len(outputs), len(windows)))
        derived = np.exp(outputs[:, start:] * _DERIVED_UNITS) * summaries.derived - _DERIVED_OFFSETS
        return SolverOutput(powers, dict(zip(DERIVED, derived.T, strict=True)))


class Factorised:
    """`Bands.restore` for outputs along a few `axes`. Windows with many more bands are not multiplied out."""

    def __init__(self, bands: Bands, axes: Array) -> None:
        owners = [windows for windows, _, _ in bands.blocks]
        self._bases: dict[Windows, tuple[int, Basis]] = {}
        start, kept = 0, []
        for windows, amplitude, felt in bands.blocks:
            block, start = axes[:, start : start + len(felt)], start + len(felt)
            if owners.count(windows) == 1 and len(felt) == len(windows) > len(axes):
                self._bases[windows] = amplitude, Basis(block * windows.errors)
            else:
                kept.append(block)
        self._others = Bands(tuple(windows for windows in bands.windows if windows not in self._bases))
        self._axes = np.hstack([*kept, axes[:, start:]])

    def restore(self, components: Array, summaries: Summaries) -> SolverOutput:
        factors = {
            windows: (components * summaries.amplitudes[:, amplitude, None], basis)
            for windows, (amplitude, basis) in self._bases.items()
        }
        return replace(self._others.restore(components @ self._axes, summaries), factors=factors)
