"""Choices of physics and range that are not parameters."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from friedmann.cosmology.fluids import T_CMB
from friedmann.errors import InputError
from friedmann.theory.requirements import Windows
from friedmann.theory.solver import options
from friedmann.theory.solver.options import RANGES, computed_range


@dataclass(frozen=True)
class PowerSettings:
    """What a call gives of P(k, z).

    Attributes:
        k_max: In 1/Mpc. Beyond it the linear spectrum is extrapolated.
        heating: The values of log10 T_AGN at which the `nonlinear` spectrum is given with feedback too.
        dense: Take more wavenumbers, as single values need and integrals do not.
    """

    z: tuple[float, ...]
    k_max: float = 10.0
    nonlinear: bool = False
    heating: tuple[float, ...] = ()
    dense: bool = False


@dataclass(frozen=True)
class Settings:
    """Choices of physics that are not parameters.

    Attributes:
        nonlinear: Correct the lensing potential with HMcode 2020.
        conserved_pressure: Give dark energy without perturbations the pressure that conservation demands,
            in place of p = −ρ. With PPF perturbations it always has that pressure.
        temperature: The temperature (K) that turns the spectra into μK². The physics keeps 2.7255 K.
        defaults: Values for parameters that are not given, where they differ from Planck's.
        ell_max: The last multipole. The precision follows from it.
        stock: Leave all to CLASS at its default precision, which is slower and less smooth.
        power: What to give of P(k, z), if anything.
        cmb: Whether to compute the CMB's spectra.
    """

    nonlinear: bool = True
    gauge: Literal["synchronous", "newtonian"] = "synchronous"
    conserved_pressure: bool = False
    temperature: float = T_CMB
    defaults: Mapping[str, float] = field(default_factory=dict)
    ell_max: int = 2508
    stock: bool = False
    power: PowerSettings | None = None
    cmb: bool = True

    def __post_init__(self) -> None:
        if not (isinstance(self.ell_max, int | np.integer) and 2 <= self.ell_max <= options.MOST_ELL):
            raise InputError(f"The spectra can end at ℓ = 2 to {options.MOST_ELL}, not at {self.ell_max}.")


DEFAULT = Settings()
STANDARD, HIGH = (Settings(ell_max=end) for end in RANGES)


def settings_for(windows: Iterable[Windows]) -> Settings:
    """`STANDARD` for Planck and CMB lensing, `HIGH` for ACT's spectra, and more if windows reach further."""
    return Settings(ell_max=computed_range(max((each.ell_max for each in windows), default=2)))
