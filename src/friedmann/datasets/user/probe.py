"""Learn what a user's likelihood asks of `universe`, by trying it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from friedmann.arrays import Array
from friedmann.datasets.user.asked_spectra import multipoles, power_output, rough_spectrum, typical_universe
from friedmann.errors import InputError
from friedmann.theory import Predictions
from friedmann.theory.emulator.power import PowerOutput
from friedmann.theory.universe import LUMINOSITY, Batch, PowerRequest


@dataclass
class Probe(Batch):
    """A batch that notes what a likelihood asks for, and that runs no solver.

    Attributes:
        used: Any of "H0", "hrd", "growth" and CARRIERS.
        z_max: The highest redshift.
        multipoles: Those of each spectrum.
        outputs: One for each request of P(k, z), with its rough value.
    """

    used: set[str] = field(default_factory=set)
    z_max: float = 0.0
    multipoles: dict[str, set[int]] = field(default_factory=dict)
    outputs: dict[PowerRequest, tuple[PowerOutput, Array]] = field(default_factory=dict)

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

    def power(self, row: int, asked: PowerRequest) -> Array:
        if asked not in self.outputs:
            if row and self.outputs:
                return super().power(row, asked)
            output = power_output(asked)
            self.outputs[asked] = output, np.exp(output.rough(typical_universe())[0])
        return np.asarray(self.outputs[asked][1] * (self.predictions.given["sigma8"][row] / 0.81) ** 2)
