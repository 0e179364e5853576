"""Quantities that follow from H(z) alone.

Some look beyond the data. A model that fails there loses that quantity, and no likelihood: it is no fault.
"""

import math
from collections.abc import Callable

import numpy as np

from friedmann.arrays import Array, blocks
from friedmann.cosmology.background import Background
from friedmann.cosmology.numerics.quadrature import Antiderivative, piece_edges
from friedmann.usercode.faults import watching

_HUBBLE_TIME = 977.79222  # Gyr, for 1 km/s/Mpc
_STEP = 1e-4
_BLOCK = 8000  # universes times redshifts
_SPACING = 0.05
_PAST = _SPACING * np.arange(38)
_FUTURE = _SPACING * np.arange(2, -26, -1)
_EARLIEST_ROOT = 1e-3  # √a at which the age's integral starts
# Newton's series for the first three derivatives, in the first five forward differences.
_WIDE_STEP, _CONVERGED = 2e-3, 0.01
_DIFFERENCES = np.array([[(-1) ** (n + k) * math.comb(n, k) for k in range(6)] for n in range(1, 6)], float)
_NEWTON = np.array([[1, -1 / 2, 1 / 3, -1 / 4, 1 / 5], [0, 1, -1, 11 / 12, -5 / 6], [0, 0, 1, -3 / 2, 7 / 4]])


def deceleration_today(background: Background) -> Array:
    """q0 = d ln H / d ln(1+z) − 1, by a second-order difference that asks for no negative redshift."""
    log_e = np.log(background.e(np.expm1(_STEP * np.arange(3))))
    return np.asarray(log_e @ np.array([-1.5, 2, -0.5]) / _STEP - 1)


def _log_speed(background: Background, e_folds: Array) -> Array:
    return np.asarray(np.log(background.e(np.expm1(e_folds))) - e_folds)


def _onset(background: Background, grid: Array) -> Array:
    """The first ln(1+z) along the grid at which ȧ has a minimum, by a parabola on a finer grid about it."""
    slope = np.diff(_log_speed(background, grid), axis=1)
    turning = (slope[:, :-1] < -1e-12) & (slope[:, 1:] >= 0)
    fine = grid[turning.argmax(axis=1) + 1, None] + _SPACING * np.linspace(-1, 1, 9)
    speed, rows = _log_speed(background, fine), np.arange(len(fine))
    lowest = speed[:, 1:-1].argmin(axis=1) + 1
    before, after = (speed[rows, lowest + side] - speed[rows, lowest] for side in (-1, 1))
    found = turning.any(axis=1)
    shift = (before - after) / np.where(found, 2 * (before + after), 1)
    return np.where(found, fine[rows, lowest] + _SPACING / 4 * shift, np.nan)


@watching()
def transition(background: Background) -> Array:
    """The redshift at which deceleration last turned into acceleration, or else at which it next will.

    NaN if that is not within 5 > z > −0.7.
    """
    onset = _onset(background, _PAST)
    later = np.flatnonzero(np.isnan(onset))
    if len(later):
        onset[later] = _onset(background[later], _FUTURE)
    return np.asarray(np.expm1(onset))


@watching()
def age(background: Background) -> Array:
    """t0 = ∫₀¹ da / (a H) in Gyr, taken in √a. NaN where the past holds no big bang."""

    def integrand(rows: Array | None, x: Array) -> Array:
        some, root = background.some(rows), 1 - x
        e2 = some.e2(root**-2 - 1)
        # A density that has overflowed adds no time.
        return np.asarray(2 / (root * np.sqrt(np.where(e2 > 0, e2, np.nan))))

    # Before the earliest time the integrand goes on as a power of √a.
    later, first = integrand(None, 1 - _EARLIEST_ROOT * np.array([2, 1])).T
    power = np.log2((later + 1e-300) / (first + 1e-300))
    remainder = np.where(power > -0.9, first * _EARLIEST_ROOT / np.maximum(power + 1, 0.1), np.nan)
    edges = piece_edges(0, 1 - _EARLIEST_ROOT, -np.expm1(-background.breaks / 2))
    total = Antiderivative(integrand, edges, 32, 1e-5).total + remainder
    return np.asarray(total * _HUBBLE_TIME / background.values["H0"])


def derivatives(function: Callable[[Array], Array], z: Array, step: float = _WIDE_STEP) -> Array:
    """A function of z and its first three derivatives in ln(1+z), shape (4, N, len(z)).

    The differences look to the past only, since a model need not have a future. A derivative is NaN where
    its series has not converged, as at a step.
    """
    stencil = z[:, None] + (1 + z[:, None]) * np.expm1(step * np.arange(6))
    values = function(stencil.ravel()).reshape(-1, 6).T
    differences, series = _DIFFERENCES @ values, _NEWTON / step ** np.arange(1, 4)[:, None]
    found = series @ differences
    found[abs(series[:, -1:] * differences[-1]) > _CONVERGED * (1 + abs(found))] = np.nan
    return np.vstack([values[0], found]).reshape(4, -1, len(z))


def _cosmography(background: Background, z: Array) -> tuple[Array, Array, Array, Array]:
    """E, q = −ä/(aH²), the jerk (d³a/dt³)/(aH³) and the snap (d⁴a/dt⁴)/(aH⁴) (Visser 2004)."""
    log_e, first, second, third = derivatives(lambda z: np.log(background.e(z)), z)
    q = first - 1
    jerk = q * (2 * q + 1) + second
    return np.exp(log_e), q, jerk, -jerk * (2 + 3 * q) - (4 * q + 1) * second - third


@watching()
def jerk_and_snap_today(background: Background) -> Array:
    return np.array(_cosmography(background, np.zeros(1))[2:])[..., 0]


@np.errstate(all="ignore")
def histories(background: Background, z: Array) -> dict[str, Array]:
    """What these universes have of the functions of z in docs/figures.md, each of shape (N, len(z)).

    The statefinders r and s, and Om, are those of Sahni et al. (2003, 2008). The energy conditions hold where
    they are not negative. They take the total ρ and p that Einstein's equations would need for this H(z).
    """
    # In blocks that stay in the processor's cache, and that share whatever the whole has solved.
    _ = background.values, background.model.history.is_solved and background.solution
    every, size = np.arange(len(background)), 1 + _BLOCK // len(z)
    parts = [_histories(background[every[rows]], z) for rows in blocks(len(every), size)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _histories(background: Background, z: Array) -> dict[str, Array]:
    (e, q, jerk, snap), values = _cosmography(background, z), background.values
    w_eff, curvature = (2 * q - 1) / 3, values["Omega_k"][:, None] * (1 + z) ** 2
    rho, p = e**2 - curvature, w_eff * e**2 + curvature / 3
    found = {"H": values["H0"][:, None] * e} if "H0" in values else {}
    found |= {"E": e, "w_eff": w_eff, "q": q, "jerk": jerk, "snap": snap}
    found |= {"Om": np.where(z == 0, 1 + w_eff, (e**2 - 1) / ((1 + z) ** 3 - 1))}
    found |= {"r": jerk, "s": (jerk - 1) / (3 * q - 1.5)}
    found |= {"NEC": rho + p, "WEC": rho, "SEC": rho + 3 * p, "DEC": rho - abs(p)}
    if "Omega_m" in values:
        density, slope = derivatives(background.dark_energy, z, _WIDE_STEP / 4)[:2]
        found["w"] = slope / (3 * density) - 1
        found["rho_de"] = density / background.dark_energy(np.zeros(1))
        found["Omega_de"] = density / e**2
    return found
