"""Learn what a user's likelihood asks of `universe`, by trying it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from friedmann.arrays import Array
from friedmann.datasets.user.asked_spectra import multipoles, rough_spectrum
from friedmann.errors import InputError
from friedmann.theory import Predictions
from friedmann.theory.universe import LUMINOSITY, Batch


@dataclass
class Probe(Batch):
    """A batch that notes what a likelihood asks for, and that runs no solver.

    Attributes:
        used: Any of "H0", "hrd", "growth" and CARRIERS.
        z_max: The highest redshift.
        multipoles: Those of each spectrum.
    """

    used: set[str] = field(default_factory=set)
    z_max: float = 0.0
    multipoles: dict[str, set[int]] = field(default_factory=dict)

    def at(self, function: Callable[[Predictions, Array], Array], row: int, z: ArrayLike) -> Any:
        self.z_max = max(self.z_max, float(np.max(z)))
        self.used.update(carrier for carrier, its in LUMINOSITY.items() if its is function)
        return super().at(function, row, z)

    def _refuse(self, fault: str) -> None:
        raise InputError(f"{fault}.")

    def scale(self, name: str, row: int) -> Any:
        self.used.add(name)
        return super().scale(name, row)

    def growth(self, row: int, z: ArrayLike) -> Any:
        self.used.add("growth")
        return super().growth(row, z)

    def spectrum(self, name: str, row: int, ell: Array) -> Any:
        asked = multipoles(name, ell)
        self.multipoles.setdefault(name, set()).update(asked.ravel().tolist())
        return (rough_spectrum(name, asked) * self.predictions.given["sigma8"][row] / 0.81)[()]
