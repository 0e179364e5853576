"""What reaches CLASS as a table: dark energy, a field's potential, and the primordial spectrum."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from friedmann.arrays import Array

# From CLASS's first instant, a = 1e-14, to today, in steps that shrink from 0.055 to 0.0034.
LOG_A = -2 * np.sinh(np.linspace(np.arcsinh(7 * np.log(10)), 0, 2048))
# In 1/Mpc: finely where the spectra feel it, and then as far as HMcode's smallest haloes do.
LAST_NEEDED_K = 10.0
LOG_K = np.append(
    np.arange(np.log(3e-6), np.log(LAST_NEEDED_K), 1e-3), np.arange(np.log(1.01 * LAST_NEEDED_K), 14, 0.02)
)


@dataclass(frozen=True, eq=False)
class Component:
    """Dark energy: its density at `LOG_A` in units of today's critical density, negative if need be.

    `ppf` has the pressure that conservation demands and PPF perturbations. `conserved` has that pressure
    and no perturbations. `vacuum` has p = −ρ and no perturbations.
    """

    density: Array
    kind: Literal["ppf", "conserved", "vacuum"]

    def table(self) -> Array:
        """Rows of ln a, ρ, p and dp/dln a, less whatever constant is left to CLASS's Λ."""
        from scipy.interpolate import make_interp_spline

        density = self.density
        spline = make_interp_spline(LOG_A, density, k=5)
        slope = spline(LOG_A, 1)
        if self.kind == "vacuum":
            return np.column_stack([LOG_A, density, -density, -slope])
        if self.kind == "ppf":
            # PPF feels only ρ + p, but CLASS divides by ρ: a constant keeps it away from zero.
            low, high = density.min(), density.max()
            density = density + (1 - low if high >= -low else -1 - high)
        return np.column_stack([LOG_A, density, -density - slope / 3, -slope - spline(LOG_A, 2) / 3])

    def tables(self) -> dict[str, Array]:
        return {"ppf_dark_energy" if self.kind == "ppf" else "smooth_dark_energy": self.table()}


@dataclass(frozen=True, eq=False)
class FieldTable:
    """A canonical scalar field that is at rest at `start` at a = 1e-14. A constant closes the budget.

    The field is in reduced Planck masses. `potential` at `phi` and the field's density `today` are in units
    of today's critical density.
    """

    phi: Array
    potential: Array
    start: float
    today: float

    def table(self) -> Array:
        """Rows of φ, V, V′ and V″."""
        from scipy.interpolate import make_interp_spline

        spline = make_interp_spline(self.phi, self.potential, k=5)
        return np.column_stack([self.phi, self.potential, spline(self.phi, 1), spline(self.phi, 2)])

    def tables(self) -> dict[str, Array]:
        return {"potential": self.table(), "field": np.array([[self.start, self.today]])}


@dataclass(frozen=True, eq=False)
class Primordial:
    """The primordial spectrum over the power law, at `LOG_K`."""

    ratio: Array

    def tables(self) -> dict[str, Array]:
        return {"primordial": np.column_stack([LOG_K, self.ratio])}
