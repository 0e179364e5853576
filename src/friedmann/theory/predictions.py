"""What the theory gives to datasets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.background import Background
from friedmann.cosmology.growth import growth_amplitude
from friedmann.cosmology.parts.luminosity import Luminosity
from friedmann.cosmology.parts.part import Carrier
from friedmann.cosmology.parts.primordial import sigma8_from_s8
from friedmann.cosmology.parts.ruler import FreeRuler
from friedmann.cosmology.sound_horizon import LastScattering, drag_horizon, last_scattering
from friedmann.errors import InputError
from friedmann.theory.band_powers import GaussianBands
from friedmann.theory.requirements import Windows


@dataclass(frozen=True)
class SolverOutput:
    """What CLASS, or its emulator, gives for N universes. Rows are NaN where there are no spectra.

    Attributes:
        band_powers: Shape (N, bands) for each of a fit's windows, before any calibration.
        named: `r_drag` (Mpc), `theta_star`, `sigma8` and `z_reio`, each (N,), and the fit's other outputs.
    """

    band_powers: Mapping[Windows, Array]
    named: Values

    def chi2(self, bands: GaussianBands, values: Values) -> Array:
        return bands.chi2(self.band_powers, values)


Boltzmann: TypeAlias = Callable[["Predictions"], SolverOutput]


@dataclass(eq=False)
class Predictions(Background):
    """All that datasets may ask of a model at N points. Each prediction is computed once, when asked for.

    `values` holds parameters and today's budget, and never a prediction.
    """

    boltzmann: Boltzmann | None = field(default=None, repr=False)

    @cached_property
    def solver_output(self) -> SolverOutput:
        if self.boltzmann is None:
            raise InputError(
                "These data need an emulator of CLASS. `fit` trains one; for a Problem that can be called, "
                "use `friedmann.emulate(problem)`."
            )
        return self.boltzmann(self)

    def band_powers(self, windows: Windows) -> Array:
        """Shape (N, bands), for windows that are among the dataset's requirements."""
        return self.solver_output.band_powers[windows]

    def gaussian_chi2(self, bands: GaussianBands) -> Array:
        """Shape (N,). It is quicker than forming the band powers."""
        return self.solver_output.chi2(bands, self.values)

    def output(self, name: str) -> Array:
        """One of the solver's, with a row for each universe."""
        return self.solver_output.named[name]

    def angular_distance(self, z: Array, z_source: Array | None = None) -> Array:
        """D_A in units of c/H0: to z, or from z on to `z_source` (Hogg 1999, eqs. 18 and 19)."""
        if z_source is None:
            return np.asarray(np.abs(self.transverse_distance(z)) / (1 + z))
        between = self.comoving_distance(z_source) - self.comoving_distance(z)
        return np.asarray(np.abs(self.curve(between)) / (1 + z_source))

    def luminosity_ratio(self, z: Array, carrier: Carrier) -> Array:
        """η = D_L/((1+z)² D_A) for "supernovae", for any other "light", or for "gravitational waves"."""
        ratio = np.broadcast_to(1.0, (len(self), z.shape[-1]))
        for part in self.model.parts:
            if isinstance(part, Luminosity) and carrier in part.changes:
                ratio = ratio * part.ratio(self, z)
        return ratio

    def luminosity_distance(self, z: Array, carrier: Carrier) -> Array:
        """D_L in units of c/H0, as this carrier measures it."""
        # Beyond the antipode of a closed universe sin χ is negative, and the flux goes with its square.
        distance = np.abs(self.transverse_distance(z))
        distance *= 1 + z
        distance *= self.luminosity_ratio(z, carrier)
        return np.asarray(distance)

    @cached_property
    def last_scattering(self) -> LastScattering:
        """z*, r* and θ*, from the model's own H(z)."""
        return last_scattering(self)

    @cached_property
    def r_d(self) -> Array:
        """The sound horizon at the drag epoch in Mpc: sampled, else the solver's, else from H(z)."""
        if "r_d" in self.given:
            return self.given["r_d"]
        if "hrd" in self.given:
            return np.asarray(100 * self.given["hrd"] / self.given["H0"])
        return drag_horizon(self) if self.boltzmann is None else self.output("r_drag")

    @cached_property
    def hrd(self) -> Array:
        """h r_d in Mpc, which BAO measure without H0. With a free ruler it is theirs."""
        product = self.given["hrd"] if "hrd" in self.given else self.r_d * self.given["H0"] / 100
        return np.asarray(
            product * self.given.get("ruler_scale", 1) if self.model.part(FreeRuler) else product
        )

    @cached_property
    def sigma8(self) -> Array:
        """The rms linear fluctuation of matter in spheres of 8 Mpc/h today: sampled, else the solver's."""
        if "S8" in self.given and self.boltzmann:
            return sigma8_from_s8(self)
        return self.given["sigma8"] if "sigma8" in self.given else self.output("sigma8")

    def f_sigma8(self, z: Array) -> Array:
        """fσ8 = σ8 (dD/d ln a)/D(0), for linear growth well inside the horizon; shape (N, M)."""
        return np.asarray(self.sigma8[:, None] * growth_amplitude(self, z))
