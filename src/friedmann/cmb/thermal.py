"""The expansion rate against the photon temperature."""

from collections.abc import Mapping

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import Background
from friedmann.cosmology.fluids import T_CMB
from friedmann.cosmology.model import Model
from friedmann.theory.solver.settings import DEFAULT, Settings
from friedmann.theory.spectra import complete

_KM_PER_MPC = 3.0856775814913673e19


def hubble_at_temperature(
    model: Model, temperature: Array, values: Mapping[str, float] | None = None, settings: Settings = DEFAULT
) -> Array:
    """H in 1/s where the photons have `temperature` (K), with T = T0 (1 + z).

    For `finite-temperature` with massless neutrinos this is equation 21 of its paper:

        H = 7.204e-19 T^(3/2) √(1.523e-5 T + Ω_Λ1 h² (T0/T)³ + Ω_m h² + Ω_Λ2 h² T/T0 + Ω_Λ3 h² T0/T).
    """
    redshift = np.asarray(temperature, dtype=float) / T_CMB - 1
    rate = Background(model, complete(model, values or {}, settings)).hubble(redshift.ravel())
    return np.asarray(rate.reshape(redshift.shape) / _KM_PER_MPC)
