"""The sound horizon at the drag epoch and at last scattering, from the model's own H(z).

Recombination knows of the cosmology only through the baryon density, the helium fraction and the expansion
rate at the time. So its two redshifts are fitted in those terms, and the fit serves any model.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import SPEED_OF_LIGHT, Background
from friedmann.cosmology.fluids import OMEGA_GAMMA_H2
from friedmann.cosmology.numerics.quadrature import Antiderivative, piece_edges

_PIVOT = 1080.0  # 1 + z
_NEAR = 0.15  # in ln(1+z)
_EARLIEST_ROOT = 1e-3  # √(a / a_pivot) at which the integral starts
_SHORT_RULE = np.polynomial.legendre.leggauss(2)
_TOLERANCE = 3e-6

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


def _sound_speed(omega_b: Array, one_plus_z: Array) -> Array:
    """c_s/c = 1/√(3 (1 + R)), with R = 3 ρ_b / 4 ρ_γ."""
    return np.asarray(1 / np.sqrt(3 + omega_b * (2.25 / OMEGA_GAMMA_H2 / one_plus_z)))


def _horizon_at_pivot(background: Background) -> Array:
    """∫ c_s da / (a² H) in c/H0, taken in √a, in which it is smooth through matter-radiation equality."""

    def integrand(rows: Array | None, root: Array) -> Array:
        some, one_plus_z = background.some(rows), _PIVOT / root**2
        speed = _sound_speed(some.values["omega_b"][:, None], one_plus_z)
        return np.asarray(speed / some.e(one_plus_z - 1) * (2 * one_plus_z / root))

    edges = piece_edges(_EARLIEST_ROOT, 1, np.sqrt(_PIVOT) * np.exp(-background.breaks / 2))
    integral = Antiderivative(integrand, edges, 22, _TOLERANCE, fine_grid=background.fine_grid)
    # Before the earliest time radiation rules, and the integrand is proportional to √a.
    return np.asarray(integral.total + integral.first * _EARLIEST_ROOT / 2)


def _distance_to_pivot(background: Background) -> Array:
    """χ in c/H0. Beyond the late-time data it is taken in a^¼, which suits dark energy and radiation."""

    def integrand(rows: Array | None, root: Array) -> Array:
        one_plus_z = 1 / np.square(root * root)
        return np.asarray(4 * one_plus_z / root / background.some(rows).e(one_plus_z - 1))

    late = min(background.z_max, 100.0)
    edges = piece_edges(_PIVOT**-0.25, (1 + late) ** -0.25, np.exp(-background.breaks / 4))
    rest = Antiderivative(
        integrand, edges, 20 if late > 2 else 32, _TOLERANCE, fine_grid=background.fine_grid
    )
    return np.asarray(background.comoving_distance(np.array([late]))[:, 0] + rest.total)


class _Recombination:
    """What the drag epoch and last scattering share: H around the pivot, and the sound horizon there."""

    def __init__(self, background: Background) -> None:
        values = background.values
        self.omega_b, self.hubble_distance = values["omega_b"], SPEED_OF_LIGHT / values["H0"]
        later, here, earlier = np.log(background.e(_PIVOT * np.exp([-_NEAR, 0, _NEAR]) - 1)).T
        self.log_rate = here, (earlier - later) / (2 * _NEAR), (earlier + later - 2 * here) / (2 * _NEAR**2)
        self.horizon = _horizon_at_pivot(background)
        shifts = (part.recombination(background) for part in background.model.parts)
        energy, *others = sum((each for each in shifts if each is not None), np.zeros((3, 1)))
        drag, last_scattering = energy + np.array(others)
        # With atomic energies E times today's, recombination is nearly the standard one for ω_b/E and H/E²,
        # at E times the temperature (Sekiguchi and Takahashi 2021).
        rate = here + energy * (self.log_rate[1] - 2 + energy * self.log_rate[2])
        # Each variable is held in a range a little wider than the calibration's, so the cubic cannot run off.
        b = np.clip(np.log(self.omega_b / 0.0224) - energy, -2, 2)
        h = np.clip(rate + np.log(values["H0"] / 1.56e6), -1.5, 1.5)
        slope, n = np.clip(self.log_rate[1] - 1.62, -0.5, 0.5), np.clip(background.early_N_eff - 3.044, -3, 5)
        cubic = [np.ones_like(b), b, h, b * b, b * h, h * h, b * b * b, b * b * h, b * h * h, h * h * h]
        self.terms = np.array([*cubic, slope, slope * b, n, n * b]).T
        self.drag = self.terms @ _DRAG + drag
        self.last_scattering = self.terms @ _LAST_SCATTERING + last_scattering

    def from_pivot(self, log_ratio: Array) -> tuple[Array, Array]:
        """How far light and sound travel, in c/H0, from 1 + z = _PIVOT exp(log_ratio) until the pivot."""
        (nodes, weights), (level, slope, bend) = _SHORT_RULE, self.log_rate
        x = log_ratio * (nodes[:, None] + 1) / 2
        light = np.exp(x - level - x * (slope + x * bend)) * (_PIVOT / 2 * log_ratio)
        return weights @ light, weights @ (light * _sound_speed(self.omega_b, _PIVOT * np.exp(x)))


_known: WeakKeyDictionary[Background, _Recombination] = WeakKeyDictionary()


def _recombination(background: Background) -> _Recombination:
    if background not in _known:
        _known[background] = _Recombination(background)
    return _known[background]


def recombination_terms(background: Background) -> Array:
    """Shape (N, 14): a cubic in ln ω_b and ln H, with terms in d ln H / d ln(1+z) and in N_eff (helium)."""
    return _recombination(background).terms


def drag_redshift(background: Background) -> Array:
    """The redshift at which the baryon drag depth is one, shape (N,)."""
    return np.asarray(_PIVOT * np.exp(_recombination(background).drag) - 1)


def drag_horizon(background: Background) -> Array:
    """r_d = ∫ c_s dz / H from the drag epoch back, in Mpc, shape (N,). The background must have radiation."""
    epoch = _recombination(background)
    return np.asarray(epoch.hubble_distance * (epoch.horizon - epoch.from_pivot(epoch.drag)[1]))


def last_scattering(background: Background) -> LastScattering:
    """The last-scattering surface of each universe. The background must have radiation."""
    epoch = _recombination(background)
    log_ratio = epoch.last_scattering
    light, sound = epoch.from_pivot(log_ratio)
    distance = background.curve((_distance_to_pivot(background) + light)[:, None])[:, 0]
    scale = epoch.hubble_distance
    return LastScattering(_PIVOT * np.exp(log_ratio) - 1, scale * (epoch.horizon - sound), scale * distance)
