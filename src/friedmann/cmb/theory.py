"""A model's CMB spectra at given points."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from friedmann.arrays import Values
from friedmann.cosmology.model import Model
from friedmann.cosmology.models.loading import load_model
from friedmann.errors import InputError
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.request import Failure, Spectrum
from friedmann.theory.solver.settings import DEFAULT, Settings
from friedmann.theory.spectra import solve

__all__ = ["AUTHORS", "Settings", "spectra", "spectrum"]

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
