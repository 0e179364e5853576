"""The sound horizon at the drag epoch and at last scattering, from the model's own H(z).

Recombination knows of the cosmology only through the baryon density, the helium fraction and the expansion
rate at the time. So its two redshifts are fitted in those terms, and the fit serves any model.
"""

from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology import quadrature
from friedmann.cosmology.background import SPEED_OF_LIGHT, Background
from friedmann.cosmology.fluids import OMEGA_GAMMA_H2

_PIVOT = 1080.0  # 1 + z
_EARLIEST_ROOT = 1e-3  # √(a / a_pivot) at which the integral starts
_SHORT_RULE = np.polynomial.legendre.leggauss(3)
_TOLERANCE = 1e-6

# ln((1 + z) / _PIVOT) on `recombination_terms`, as scripts/calibrate_recombination.py prints them.
# fmt: off
_DRAG = np.array([
    -0.017388, 0.046893, 0.024692, 0.004176, -0.01239, 0.01031, 0.00032,
    0.000998, -0.001379, 0.00116, -0.005205, 0.002551, 0.000416, -0.000178,
])
_LAST_SCATTERING = np.array([
    0.010424, -0.027974, 0.029207, 0.011705, -0.024486, 0.01236, -0.002162,
    0.006517, -0.006373, 0.002291, -0.005358, -0.001201, 0.0005, -0.000358,
])
# fmt: on


@dataclass(frozen=True)
class LastScattering:
    """z*, where the optical depth is one; the comoving sound horizon r* and distance D_M there, in Mpc."""

    redshift: Array
    horizon: Array
    distance: Array

    @property
    def theta(self) -> Array:
        """100 θ* = 100 r* / D_M."""
        return np.asarray(100 * self.horizon / self.distance)


def recombination_terms(background: Background) -> Array:
    """Shape (N, 14): a cubic in ln ω_b and ln H, with terms in d ln H / d ln(1+z) and in N_eff (helium).

    Each variable is held inside a range a little wider than the calibration's, so the cubic cannot run off.
    """
    later, here, earlier = np.log(background.hubble(_PIVOT * np.exp([-0.15, 0, 0.15]) - 1) / 1.56e6).T
    b = np.clip(np.log(background.values["omega_b"] / 0.0224), -2, 2)
    h = np.clip(here, -1.5, 1.5)
    slope = np.clip((earlier - later) / 0.3 - 1.62, -0.5, 0.5)
    n = np.clip(background.values["N_eff"] - 3.044, -3, 5)
    cubic = [np.ones_like(b), b, h, b * b, b * h, h * h, b * b * b, b * b * h, b * h * h, h * h * h]
    return np.column_stack([*cubic, slope, slope * b, n, n * b])


def _sound_speed(background: Background, stretch: Array) -> Array:
    """c_s/c = 1/√(3 (1 + R)), with R = 3 ρ_b / 4 ρ_γ, at 1 + z = stretch."""
    loading = 0.75 / OMEGA_GAMMA_H2 * background.values["omega_b"][:, None]
    return np.asarray(1 / np.sqrt(3 + 3 * loading / stretch))


def _from_pivot(background: Background, log_ratio: Array) -> tuple[Array, Array]:
    """How far light and sound travel, in c/H0, from 1 + z = _PIVOT exp(log_ratio) until the pivot."""
    nodes, weights = _SHORT_RULE
    stretch = _PIVOT * np.exp(np.nan_to_num(log_ratio)[:, None] * (nodes + 1) / 2)
    light = stretch / background.e(stretch - 1) * log_ratio[:, None] / 2
    return light @ weights, (light * _sound_speed(background, stretch)) @ weights


def _horizon_at_pivot(background: Background) -> Array:
    """∫ c_s da / (a² H) in c/H0, taken in √a, in which it is smooth through matter-radiation equality."""

    def integrand(rows: Array | None, x: Array) -> Array:
        some, root = background if rows is None else background[rows], 1 - x
        stretch = _PIVOT / root**2
        return np.asarray(2 * stretch / root * _sound_speed(some, stretch) / some.e(stretch - 1))

    # Before the earliest time radiation rules, and the integrand is proportional to √a.
    end = 1 - _EARLIEST_ROOT
    remainder = integrand(None, np.array([end]))[:, 0] * _EARLIEST_ROOT / 2
    return np.asarray(quadrature.definite_integral(integrand, end, 32, _TOLERANCE) + remainder)


def _hubble_distance(background: Background) -> Array:
    return SPEED_OF_LIGHT / background.values["H0"]


def drag_redshift(background: Background) -> Array:
    """The redshift at which the baryon drag depth is one, shape (N,)."""
    return np.asarray(_PIVOT * np.exp(recombination_terms(background) @ _DRAG) - 1)


def drag_horizon(background: Background) -> Array:
    """r_d = ∫ c_s dz / H from the drag epoch back, in Mpc, shape (N,). The background must have radiation."""
    _, sound = _from_pivot(background, np.log((1 + drag_redshift(background)) / _PIVOT))
    return np.asarray(_hubble_distance(background) * (_horizon_at_pivot(background) - sound))


def last_scattering(background: Background) -> LastScattering:
    """The last-scattering surface of each universe. The background must have radiation."""
    log_ratio = recombination_terms(background) @ _LAST_SCATTERING
    light, sound = _from_pivot(background, log_ratio)
    to_pivot = quadrature.definite_integral(background.distance_integrand, np.log(_PIVOT), 56, _TOLERANCE)
    distance = background.curve((to_pivot + light)[:, None])[:, 0]
    scale = _hubble_distance(background)
    horizon = scale * (_horizon_at_pivot(background) - sound)
    return LastScattering(_PIVOT * np.exp(log_ratio) - 1, horizon, scale * distance)
