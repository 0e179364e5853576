"""A model's spectra, of the CMB and of matter, at given points."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from friedmann.arrays import Array, Values
from friedmann.cosmology.model import Model
from friedmann.cosmology.models.loading import load_model
from friedmann.errors import InputError, unknown_name
from friedmann.theory import power
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.request import Failure, Request, Spectrum
from friedmann.theory.solver.settings import DEFAULT, PowerSettings, Settings
from friedmann.theory.spectra import requests, solve

__all__ = ["AUTHORS", "Settings", "matter_power", "spectra", "spectrum"]

AUTHORS = Settings(nonlinear=False, temperature=2.725, defaults={"m_nu": 0.0}, stock=True)
"""Those of the finite-temperature paper."""


def spectra(
    model: Model | str,
    values: Values | Mapping[str, float],
    settings: Settings = DEFAULT,
    solver: Solver | None = None,
) -> list[Spectrum | Failure]:
    """The spectra at many points, side by side. Parameters that are not given are Planck's best fit."""
    return solve(load_model(model), values, settings, solver)


def spectrum(
    model: Model | str,
    values: Mapping[str, float] | None = None,
    settings: Settings = DEFAULT,
    *,
    ell_max: int | None = None,
) -> Spectrum:
    """The lensed spectra at one point. Parameters that are not given are Planck's best fit."""
    model = load_model(model)
    if many := [name for name, value in (values or {}).items() if np.size(value) != 1]:
        raise InputError(f"Give one value of {many[0]}. For many points, use friedmann.cmb.theory.spectra.")
    (result,) = spectra(
        model, values or {}, settings if ell_max is None else replace(settings, ell_max=ell_max)
    )
    if isinstance(result, Failure):
        raise InputError(f"{model.name} has no spectra at this point. {result.reason.rstrip('.')}.")
    return result


def matter_power(
    model: Model | str,
    values: Mapping[str, float] | None = None,
    *,
    k: ArrayLike,
    z: ArrayLike = 0.0,
    nonlinear: bool = False,
    of: str = "matter",
) -> Array:
    """P(k, z) in Mpc³, of shape (len(z), len(k)), for k in 1/Mpc. Parameters default to Planck's best fit.

    Args:
        values: May hold S8 in place of logA, and log10_T_AGN for baryonic feedback.
        nonlinear: With HMcode 2020. Its correction is that of all matter, whatever `of` is.
        of: "matter"; "cold", which leaves out neutrinos; or "weyl", for k² (Φ + Ψ)/2, in 1/Mpc.
    """
    if of not in power.FIELDS:
        raise unknown_name("spectrum of", of, power.FIELDS)
    model, values = load_model(model), dict(values or {})
    k, z = power.require_range(k, z)
    heating = (values.pop(power.HEATING),) if power.HEATING in values else ()
    if heating and not (nonlinear and power.HEATINGS[0] <= heating[0] <= power.HEATINGS[-1]):
        raise InputError(f"{power.HEATING} acts on the non-linear spectrum, and runs from 7 to 8.3.")
    model = model.switching_on([*values, *model.defaults])
    model.require("nonlinear" if nonlinear else "spectra")
    asked = PowerSettings(tuple(z), max(10.0, 1.1 * k.max()), nonlinear, heating, dense=True)
    settings = Settings(power=asked, cmb=False)
    result = spectrum(model, values, settings)
    (request,) = requests(model, values, settings)
    assert isinstance(request, Request)
    return power.at_wavenumbers(request, result, k, of)
