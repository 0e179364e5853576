"""From spectra to what an emulator learns, and back to the band powers of any windows.

Each spectrum is written D_ℓ = R_ℓ Σ_j a_j s_j(ℓ), where the amplitudes a_j are the exact ones of `Summaries`
and the shapes s_j are fixed. R_ℓ then varies little. What is learnt is the windows applied to R_ℓ s_j(ℓ), for
each j that a band feels, in units of the band's error; a band power is their sum, weighted by the a_j.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.theory.emulator.summaries import LENSING, summarise
from friedmann.theory.predictions import Predictions
from friedmann.theory.requirements import Windows
from friedmann.theory.solver.request import Spectrum
from friedmann.theory.solver.settings import Settings, settings_for


def _shapes(spectrum: str, count: int) -> dict[str, Array]:
    """s_j(ℓ) for `count` multipoles from ℓ = 2, by the name of the amplitude."""
    ell = np.arange(2, count + 2)
    if spectrum == "PP":
        nodes, hats = np.log(list(LENSING.values())), zip(LENSING, np.eye(len(LENSING)), strict=True)
        return {name: np.interp(np.log(ell), nodes, hat) for name, hat in hats}
    bump = (spectrum == "EE") * (ell < 30) / (1 + (ell / 15) ** 4)
    return {"primary": 1 - bump, "reionisation": bump}


@dataclass(frozen=True, eq=False)
class Bands:
    """The `Output` for one set of windows."""

    windows: Windows
    name = "band powers"

    @cached_property
    def felt(self) -> dict[str, Array]:
        """For each amplitude, the bands that feel it."""
        strengths: dict[str, Array] = {}
        for spectrum, weights in self.windows.weights.items():
            for name, shape in _shapes(spectrum, weights.shape[1]).items():
                strengths[name] = strengths.get(name, 0) + abs(weights) @ shape
        return {name: np.flatnonzero(each) for name, each in strengths.items() if each.any()}

    @property
    def size(self) -> int:
        return sum(map(len, self.felt.values()))

    def ask(self, settings: Settings) -> Settings:
        return replace(settings, ell_max=max(settings.ell_max, settings_for([self.windows]).ell_max))

    def encode(self, results: Sequence[Spectrum], predictions: Predictions) -> Array:
        spectra = {name: np.array([each.by_name[name] for each in results]) for name in self.windows.weights}
        return self.ratios(spectra, summarise(predictions).amplitudes)

    def ratios(self, spectra: Mapping[str, Array], amplitudes: Values) -> Array:
        """What is learnt of D_ℓ of shape (N, multipoles). Spectra are zero past their end."""
        banded = {name: np.zeros((len(amplitudes[name]), len(self.windows))) for name in self.felt}
        for spectrum, weights in self.windows.weights.items():
            count = min(weights.shape[1], spectra[spectrum].shape[1])
            shapes = _shapes(spectrum, count)
            scale = np.column_stack([amplitudes[name] for name in shapes]) @ np.array([*shapes.values()])
            ratio = spectra[spectrum][:, :count] / scale
            for name in shapes.keys() & banded.keys():
                banded[name] += ratio @ (weights[:, :count] * shapes[name]).T
        return np.hstack([(banded[name] / self.windows.errors)[:, rows] for name, rows in self.felt.items()])

    def per_amplitude(self, learnt: Array) -> Iterator[tuple[str, Array]]:
        """Each amplitude's name, and the band powers (N, bands) for one unit of it."""
        start = 0
        for name, rows in self.felt.items():
            powers = np.zeros((len(learnt), len(self.windows)))
            powers[:, rows] = learnt[:, start : start + len(rows)] * self.windows.errors[rows]
            start += len(rows)
            yield name, powers

    def decode(self, learnt: Array, predictions: Predictions) -> Array:
        amplitudes = summarise(predictions).amplitudes
        return np.asarray(sum(amplitudes[name][:, None] * each for name, each in self.per_amplitude(learnt)))
