"""Functions of redshift that reports draw: histories with posterior bands, and what datasets measure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from friedmann.arrays import Array, Values, blocks
from friedmann.cosmology import kinematics
from friedmann.cosmology.background import SPEED_OF_LIGHT
from friedmann.cosmology.model import Model
from friedmann.cosmology.models.catalogue import MODELS
from friedmann.cosmology.signatures import user_function
from friedmann.datasets.gaussian import BAO_QUANTITIES, bao_value
from friedmann.errors import InputError
from friedmann.inference.posterior import Posterior
from friedmann.theory import Predictions
from friedmann.theory.derived import required_quantity

ENERGY_CONDITIONS = ("NEC", "WEC", "SEC", "DEC")
_EXPANSION = ("H", "E", "w", "w_eff", "rho_de", "Omega_de", "q", "jerk", "snap", "Om", "r", "s")
HISTORIES = (*_EXPANSION, *ENERGY_CONDITIONS, "fsigma8")
OBSERVABLES = ("H", "mu", "fsigma8", *BAO_QUANTITIES.values())
REFERENCE_TITLE = "Planck 2018 ΛCDM"
# Planck 2018 VI, table 2: TT, TE, EE, lowE and lensing.
_PLANCK = {"H0": 67.36, "Omega_m": 0.3153, "r_d": 147.09, "sigma8": 0.8111}
_PLANCK_EARLY = {"H0": 67.36, "omega_b": 0.02237, "omega_cdm": 0.12, "m_nu": 0.06, "N_eff": 3.044}
_QUANTILES = (0.025, 0.16, 0.5, 0.84, 0.975)
_DRAWS, _REDSHIFTS = 2000, 80


@dataclass(frozen=True)
class Band:
    """The posterior of a function of z: its 2.5th, 16th, 50th, 84th and 97.5th percentiles at each z.

    They are NaN where most of the posterior leaves the function undefined.
    """

    z: Array
    lower95: Array
    lower: Array
    median: Array
    upper: Array
    upper95: Array

    def __repr__(self) -> str:
        return f"<Band: percentiles at {len(self.z):,} redshifts from {self.z.min():g} to {self.z.max():g}>"


def histories(universes: Predictions, z: Array, growth: bool = False) -> dict[str, Array]:
    """Those of HISTORIES that these universes have, each of shape (N, len(z))."""
    found = kinematics.histories(universes, z)
    if growth and ("sigma8" in universes.values or universes.boltzmann):
        with np.errstate(all="ignore"):
            found["fsigma8"] = np.where(z < 0, np.nan, universes.f_sigma8(np.maximum(z, 0)))
    return found


@np.errstate(all="ignore")
def own_history(universes: Predictions, function: Callable[..., Any], z: Array) -> Array:
    """A user's function of z, and by name of `universe`, parameters and derived quantities."""
    user, _ = user_function(function, "z", {})
    names = [name for name in user.arguments[1:] if name not in user.defaults or name in universes.values]
    return user({**universes.values, **{name: required_quantity(universes, name) for name in names}}, z=z)


def observable(universes: Predictions, quantity: str, z: Array) -> Array:
    """One of OBSERVABLES at redshifts above zero, shape (N, len(z)). "mu" has an arbitrary zero point."""
    if quantity == "H":
        return universes.hubble(z)
    if quantity == "fsigma8":
        return universes.f_sigma8(z)
    if quantity == "mu":
        return np.asarray(5 * np.log10(universes.luminosity_distance(z, "supernovae")))
    across, along = np.abs(universes.transverse_distance(z)), 1 / universes.e(z)
    name = next(name for name, label in BAO_QUANTITIES.items() if label == quantity)
    scale = SPEED_OF_LIGHT / 100 / universes.hrd[:, None] if "rd" in quantity or name == "theta" else 1.0
    return bao_value(name, z, scale * across, scale * along)


def reference(z_max: float) -> Predictions:
    """The ΛCDM that figures compare with. It has radiation only where the range calls for it."""
    values = _PLANCK if z_max < 30 else {**_PLANCK_EARLY, "N_massive": 1.0, "sigma8": _PLANCK["sigma8"]}
    return Predictions(MODELS["lcdm"], {name: np.array([value]) for name, value in values.items()}, z_max)


def drawn_universes(model: Model, posterior: Posterior, count: int = _DRAWS) -> Predictions:
    """The model at equally weighted draws. A σ8 that the solver gave is kept, so that growth needs none."""
    draws = posterior.resampled(count) if posterior.sampled else {}
    given = {name: column for name, column in draws.items() if name in (*posterior.sampled, "sigma8")}
    fixed = {name: np.full(count if draws else 1, float(value)) for name, value in posterior.fixed.items()}
    return Predictions(model, fixed | given)


def redshifts(z_max: float, z_min: float = 0.0) -> Array:
    """Evenly in ln(1+z)."""
    if not -1 < z_min < z_max < np.inf:
        raise InputError(f"Redshifts must have −1 < z_min < z_max, and {z_min:g} to {z_max:g} do not.")
    count = _REDSHIFTS * (1 + (z_max > 10))
    return np.asarray(np.expm1(np.linspace(np.log1p(z_min), np.log1p(z_max), count)))


def covering_redshift(universes: Predictions, z_data: float) -> float:
    """A redshift beyond the data, and beyond the last peak, dip or switch of dark energy's share."""
    z_max = 1.05 * z_data if z_data > 0.1 else 2.5
    if "Omega_m" not in universes.values:
        return z_max
    z = np.expm1(np.arange(0, np.log(1e5 if universes.has_radiation else 10), 0.04))
    with np.errstate(all="ignore"):
        share = universes.dark_energy(z) / universes.e2(z)
        slope = np.diff(share)
        turns = (
            (slope[:, 1:] * slope[:, :-1] < 0)
            & (np.abs(share[:, 1:-1]) > 0.005)
            & (np.abs(share[:, 1:-1]) < 1)
        )
    last = np.where(turns, z[1:-1], 0).max(axis=1)
    if np.median(last) == 0:
        return z_max
    feature = float(np.quantile(last, 0.95))
    return max(z_max, min(10 * feature, 1e5) if feature > 10 else 1.25 * feature)


def percentiles(values: Array) -> Array:
    """The rows of a Band after z, from draws of shape (N, len(z)). NumPy's nanquantile is far slower."""
    ordered = values.T.copy()
    finite = np.isfinite(ordered)
    ordered[~finite], counts = np.inf, np.count_nonzero(finite, axis=1)
    ordered.sort()
    ranks = (np.array(_QUANTILES)[:, None] * counts).astype(int)
    return np.where(counts > len(values) / 2, ordered[np.arange(len(counts)), ranks], np.nan)


def history_arrays(universes: Predictions, z: Array, growth: bool) -> dict[str, Array]:
    """Entries of `Posterior.curves`. Only the draws of a few redshifts are held at a time."""
    parts = [
        {name: percentiles(draws) for name, draws in histories(universes, z[some], growth).items()}
        for some in blocks(len(z), 2 * _REDSHIFTS)
    ]
    bands = {f"history/{name}": np.hstack([part[name] for part in parts]) for name in parts[0]}
    return {"history/z": z, **bands}


def stored_bands(curves: Values) -> Mapping[str, Band]:
    held = {name: curves[f"history/{name}"] for name in HISTORIES if f"history/{name}" in curves}
    if "q" in held and "w_eff" not in held:
        # A run of 0.2.0, where the w of a model without dark energy is the whole universe's.
        held["w_eff"] = (2 * held["q"] - 1) / 3
        held = {name: held[name] for name in HISTORIES if name in held and (name != "w" or "rho_de" in held)}
    return {name: Band(curves["history/z"], *rows) for name, rows in held.items()}
