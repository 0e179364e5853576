"""Potentials of scalar fields. The catalogue makes them models."""

import numpy as np

from friedmann.arrays import Array


def quintessence(phi: Array, lambda_phi: Array) -> Array:
    """A thawing scalar field with V ∝ exp(−λ φ/M_Pl)."""
    return np.asarray(np.exp(-lambda_phi * phi))


def axion_ede(phi: Array) -> Array:
    """Early dark energy with V ∝ (1 − cos θ)³, whose share of the density peaks at f_EDE at z_c."""
    # 1 − cos θ would lose its digits as the oscillations die away.
    half = np.square(np.sin(phi / 2))
    return np.asarray(8 * half * half * half)


def axion_start(theta_i: Array) -> Array:
    return theta_i


def axion_peak(f_EDE: Array, log10_z_c: Array) -> tuple[Array, Array]:
    return f_EDE, 10**log10_z_c


def coupled_quintessence(phi: Array, alpha: Array) -> Array:
    """A field with V ∝ φ^(−α), which gives dark matter the mass m ∝ exp(−β φ/M_Pl)."""
    return np.asarray(phi**-alpha)


def exponential_mass(phi: Array, beta: Array) -> Array:
    return np.asarray(np.exp(-beta * phi))
