"""What cosmic shear needs of a universe, on planes of fixed redshift. No survey enters here.

Limber's integral takes P(k, z) at k = (ℓ + ½)/D_M(z). Its logarithm is emulated as a spline in ℓ and z. That
is fitted by least squares, so that the acoustic wiggles which it cannot follow cancel in the integral.
"""

from dataclasses import dataclass
from functools import cache, lru_cache, partial

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import SPEED_OF_LIGHT
from friedmann.theory import Predictions
from friedmann.theory.emulator.power import Power, PowerOutput, poisson, rough_power
from friedmann.theory.power import HEATING, HEATINGS, REDSHIFTS

# The planes are even in 1 − √a, which is nearly the distance. The first, at z = 0, lenses nothing.
DEPTHS = np.linspace(0, 1 - (1 + REDSHIFTS[-1]) ** -0.5, 49)
Z = (1 - DEPTHS[1:]) ** -2 - 1
LOG_ELL = np.linspace(0, np.log(1e5), 28)
_STEPS = 2 * DEPTHS[1] * (1 + Z) ** 1.5
_FINE_LOG_ELL = np.linspace(0, LOG_ELL[-1], 109)
_NODES = np.array([0, 1, 3, 6, 10, 15, 21, 28, 37, 47])  # the planes that are the spline's nodes
_GROWTH_K = 0.03  # h/Mpc


def spline_basis(nodes: Array, x: Array, degree: int = 3) -> Array:
    """Shape (len(x), len(nodes)): the spline that is one at each node, and zero at the others."""
    from scipy.interpolate import make_interp_spline

    return np.asarray(make_interp_spline(nodes, np.eye(len(nodes)), degree)(x))


def _importance(x: Array, centre: float, width: float) -> Array:
    """Roughly the share of the signal at each x."""
    bump = np.exp(-0.5 * (np.log(x / centre) / width) ** 2) + 1e-4
    return np.asarray(bump / bump.sum())


@cache
def _to_planes() -> Array:
    place = np.log(DEPTHS[1:]) + 3 * DEPTHS[1:]
    return spline_basis(place[_NODES], place)


def _wavenumbers(predictions: Predictions, log_ell: Array, z: Array) -> Array:
    distance = abs(predictions.transverse_distance(z)) * (SPEED_OF_LIGHT / predictions.values["H0"][:, None])
    return np.asarray((np.exp(log_ell) + 0.5) / distance[:, :, None])


def _growth_wavenumbers(predictions: Predictions, z: Array) -> Array:
    return np.tile(_GROWTH_K * predictions.values["H0"][:, None, None] / 100, (1, len(z), 1))


def _measure(nonlinear: bool, power: Power, predictions: Predictions) -> Array:
    """Σ and ln D at the nodes in z, and then ln P at all nodes, for each of HEATINGS if it is non-linear.

    Σ is the Weyl potential over that of Poisson's equation for conserved matter. Any change of it with scale
    goes into P.
    """
    z = np.append(0, Z)
    k, large = _wavenumbers(predictions, _FINE_LOG_ELL, Z), _growth_wavenumbers(predictions, z)
    growth, weyl = power("matter", large, z)[:, :, 0] / 2, power("weyl", large, z)[:, 1:]
    linear = power("matter", k, Z) + np.log((power("weyl", k, Z) / weyl) ** 2)
    spectra = [linear + power(f"feedback_{i}", k, Z) for i in range(len(HEATINGS))] if nonlinear else [linear]
    weights = np.sqrt(_importance(Z, 0.35, 0.9))
    in_z = np.linalg.pinv(_to_planes() * weights[:, None]) * weights
    in_ell = np.linalg.pinv(spline_basis(LOG_ELL, _FINE_LOG_ELL, 5))
    fitted = ((in_z @ each @ in_ell.T).reshape(len(k), -1) for each in spectra)
    return np.hstack(
        [(weyl[:, :, 0] / poisson(predictions, Z))[:, _NODES], growth[:, 1 + _NODES] - growth[:, :1], *fitted]
    )


def _estimate(nonlinear: bool, predictions: Predictions) -> Array:
    z = np.append(0, Z[_NODES])
    growth = rough_power(predictions, _growth_wavenumbers(predictions, z), z)[:, :, 0] / 2
    spectrum = rough_power(predictions, _wavenumbers(predictions, LOG_ELL, z[1:]), z[1:], nonlinear)
    sigma = predictions.model.gravity.lensing(predictions, z[1:]) + np.zeros((len(growth), len(_NODES)))
    spectra = [spectrum.reshape(len(growth), -1)] * (len(HEATINGS) if nonlinear else 1)
    return np.hstack([sigma, growth[:, 1:] - growth[:, :1], *spectra])


@cache
def shear_output(nonlinear: bool) -> PowerOutput:
    """Its errors are those of today's surveys, which see linear scales at lower ℓ and with less signal."""
    signal, multipole, copies = (45, 400, len(HEATINGS)) if nonlinear else (20, 80, 1)
    by_z = _importance(Z[_NODES], 0.35, 0.6)
    shares = np.outer(by_z, _importance(np.exp(LOG_ELL), multipole, 1.2)).ravel() / copies
    errors = 1 / (signal * np.sqrt(np.concatenate([4 * by_z, 0.01 * by_z, *[shares] * copies])))
    name = "shear" if nonlinear else "linear shear"
    return PowerOutput(name, partial(_measure, nonlinear), errors, nonlinear, partial(_estimate, nonlinear))


@dataclass(frozen=True, eq=False)
class Planes:
    """Each has shape (N, 1, len(Z)), and lengths are in units of c/H0.

    Attributes:
        cotangent: (dD_M/dχ)/D_M. The lensing efficiency D_ls/(D_l D_s) is the lens's less the source's.
        lensing: (3/2) Ω_m (1 + z) Σ D_M².
        power: P Δχ/D_M², of shape (N, len(Z), len(LOG_ELL)).
    """

    distance: Array
    thickness: Array
    cotangent: Array
    lensing: Array
    growth: Array
    power: Array


@lru_cache(maxsize=1)  # each survey asks for the same batch
def planes_of(predictions: Predictions, nonlinear: bool) -> Planes:
    values, radial = predictions.values, predictions.comoving_distance(Z)
    distance, thickness = predictions.curve(radial.copy()), _STEPS / predictions.e(Z)
    curvature = values["Omega_k"][:, None]
    cosine = np.copysign(np.sqrt(abs(1 + curvature * distance**2)), np.pi**2 / 4 + curvature * radial**2)
    output = predictions.output(shear_output(nonlinear).name)
    sigma, log_growth, spectra = np.split(output, [len(_NODES), 2 * len(_NODES)], axis=1)
    if nonlinear:
        heating = np.where(abs(values[HEATING] - 7.65) <= 0.6501, values[HEATING], np.nan)
        weights = np.vander(heating - 7.65, 4) @ np.linalg.inv(np.vander(np.subtract(HEATINGS, 7.65)))
        spectra = weights[:, None] @ spectra.reshape(len(output), len(HEATINGS), -1)
    power = _to_planes() @ spectra.reshape(len(output), len(_NODES), -1)
    np.exp(power, out=power)
    power *= (thickness / distance**2 * (values["H0"][:, None] / SPEED_OF_LIGHT) ** 3)[:, :, None]
    lensing = 1.5 * values["Omega_m"][:, None] * (1 + Z) * (sigma @ _to_planes().T) * distance**2
    columns = distance, thickness, cosine / distance, lensing, np.exp(log_growth @ _to_planes().T)
    return Planes(*(column[:, None] for column in columns), power)  # type: ignore[call-arg]
