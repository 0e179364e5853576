"""Calibrated band powers, and a Gaussian χ² of them that an emulator may evaluate in fewer dimensions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.theory.requirements import Windows


@dataclass(frozen=True, eq=False)
class Term:
    """The band powers of `windows`, divided by each parameter of `calibration` to its power."""

    windows: Windows
    calibration: Mapping[str, int] = field(default_factory=dict)

    def calibrated(self, band_powers: Any, values: Mapping[str, Any]) -> Any:
        gain: Any = np.ones(())
        for name, power in self.calibration.items():
            gain = gain / values[name] ** power
        return band_powers * gain[..., None]


@dataclass(frozen=True, eq=False)
class GaussianBands:
    """χ² = |whiten(model − measured)|². The model lays the sums of each group of `terms` end to end."""

    terms: tuple[tuple[Term, ...], ...]
    measured: Array
    whiten: Callable[[Array], Array]

    def chi2(self, band_powers: Mapping[Windows, Array], values: Values) -> Array:
        groups = [sum(t.calibrated(band_powers[t.windows], values) for t in terms) for terms in self.terms]
        whitened = self.whiten(np.hstack(groups) - self.measured)
        return np.asarray(np.vecdot(whitened, whitened))
