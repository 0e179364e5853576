"""Quantities that follow from H(z) alone."""

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import Background

_HUBBLE_TIME = 977.79222  # Gyr, for 1 km/s/Mpc
_STEP = 1e-4
_PAST = np.linspace(0, np.log(6), 37)
_FUTURE = np.linspace(np.log(0.3), 0.1, 27)
_AGE_RULE = np.polynomial.legendre.leggauss(32)


def deceleration_today(background: Background) -> Array:
    """q0 = d ln H / d ln(1+z) − 1, by a second-order difference that asks for no negative redshift."""
    log_e = np.log(background.e(np.expm1(_STEP * np.arange(3))))
    return np.asarray(log_e @ np.array([-1.5, 2, -0.5]) / _STEP - 1)


def _onset(background: Background, grid: Array) -> Array:
    """The highest ln(1+z) on the grid at which ȧ has a minimum, by a parabola through three points."""
    log_speed = np.log(background.e(np.expm1(grid))) - grid
    slope = np.diff(log_speed, axis=1)
    turning = (slope[:, :-1] <= 0) & (slope[:, 1:] > 0)
    found = turning.shape[1] - 1 - turning[:, ::-1].argmax(axis=1)
    rows, step = np.arange(len(slope)), grid[1] - grid[0]
    before, after = slope[rows, found], slope[rows, found + 1]
    return np.where(turning.any(axis=1), grid[found] + step * (0.5 + before / (before - after)), np.nan)


def transition(background: Background) -> Array:
    """The redshift at which deceleration first turns into acceleration; NaN if not within 5 > z > −0.7."""
    onset = _onset(background, _PAST)
    later = np.flatnonzero(np.isnan(onset))
    if len(later):
        onset[later] = _onset(background[later], _FUTURE)
    return np.asarray(np.expm1(onset))


def age(background: Background) -> Array:
    """t0 = ∫₀¹ da / (a H) in Gyr, by Gauss-Legendre in √a. NaN where the past holds no big bang."""
    nodes, weights = _AGE_RULE
    root_a = (nodes + 1) / 2
    integrand = 1 / (root_a * background.e(root_a[::-1] ** -2 - 1)[:, ::-1])
    converges = integrand[:, 0] <= 2 * integrand[:, 1]
    return np.where(converges, integrand @ weights * _HUBBLE_TIME / background.values["H0"], np.nan)


def equation_of_state(background: Background, z: Array) -> Array:
    """w = d ln ρ / (3 d ln(1+z)) − 1 of dark energy, or of everything if the model has no Omega_m."""
    density = background.dark_energy if "Omega_m" in background.values else background.e2
    here, beyond = density(z), density((1 + z) * np.exp(_STEP) - 1)
    with np.errstate(all="ignore"):
        return np.asarray(np.log(beyond / here) / (3 * _STEP) - 1)
