"""Dark-energy densities that papers use, each up to a constant factor. The catalogue makes them models."""

import numpy as np

from friedmann.arrays import Array


def lcdm(z: Array) -> Array:
    """A cosmological constant."""
    return np.ones_like(z)


def wcdm(z: Array, w0: Array) -> Array:
    """Dark energy with a constant equation of state w0."""
    return np.asarray(np.exp(3 * (1 + w0) * np.log1p(z)))


def cpl(z: Array, w0: Array, wa: Array) -> Array:
    """w = w0 + wa (1 − a), with w0 + wa < 0."""
    return np.asarray(np.exp(3 * (1 + w0 + wa) * np.log1p(z) - wa * (3 * z / (1 + z))))


def finite_temperature(z: Array, Omega_de: Array, Omega_Lambda2: Array, Omega_Lambda3: Array) -> Array:
    """A vacuum density Ω_Λ1 + Ω_Λ2 a⁻⁴ + Ω_Λ3 a⁻²."""
    return np.asarray(Omega_de + Omega_Lambda2 * ((1 + z) ** 4 - 1) + Omega_Lambda3 * ((1 + z) ** 2 - 1))


def jbp(z: Array, w0: Array, wa: Array) -> Array:
    """Jassal-Bagla-Padmanabhan: w = w0 + wa z/(1+z)²."""
    return np.asarray(np.exp(3 * (1 + w0) * np.log1p(z) + wa * (1.5 * (z / (1 + z)) ** 2)))


def barboza_alcaniz(z: Array, w0: Array, wa: Array) -> Array:
    """w = w0 + wa z(1+z)/(1+z²), with w0 + wa < 0."""
    return np.asarray(np.exp(3 * (1 + w0) * np.log1p(z) + wa * (1.5 * np.log1p(z**2))))


def logarithmic(z: Array, w0: Array, wa: Array) -> Array:
    """w = w0 + wa ln(1+z)."""
    return np.asarray(np.exp(3 * (1 + w0) * np.log1p(z) + wa * (1.5 * np.log1p(z) ** 2)))


def pede(z: Array) -> Array:
    """Phenomenological emergent dark energy: ρ ∝ 1 − tanh log₁₀(1+z)."""
    return np.asarray(2 / (1 + (1 + z) ** (2 / np.log(10))))


def gede(z: Array, Omega_m: Array, Omega_de: Array, Delta: Array) -> Array:
    """Generalised emergent dark energy: ρ ∝ 1 − tanh(Δ log₁₀[(1+z)/(1+z_e)]), equal to matter at z_e."""
    rate, log_ratio = 2 * Delta / np.log(10), np.log(Omega_de / Omega_m)
    # Newton's method on a monotonic, convex function of ln(1 + z_e), which cannot fail to converge.
    equality = log_ratio / 3
    for _ in range(8):
        fading = np.exp(-rate * equality)
        miss = log_ratio + np.log((1 + fading) / 2) - 3 * equality
        equality = equality + miss / (3 + rate * fading / (1 + fading))
    return np.asarray(2 / (1 + np.exp(rate * (np.log1p(z) - equality))))


def sign_switching(z: Array, z_switch: Array) -> Array:
    """Λ_sCDM: a cosmological constant that was negative before z_switch."""
    return np.where(z < z_switch, 1.0, -1.0)


def smooth_sign_switching(z: Array, z_switch: Array, eta: Array) -> Array:
    """Λ_sCDM with a smooth step, ρ ∝ tanh[η (z_switch − z)]."""
    return np.asarray(np.tanh(eta * (z_switch - z)))


def early_dark_energy(
    z: Array, fluids: Array, Omega_de: Array, Omega_k: Array, w0: Array, Omega_e: Array
) -> Array:
    """Doran-Robbers: dark energy that keeps the share Omega_e of the density at early times."""
    late = (1 + z) ** (3 * w0)
    early = Omega_e * (1 - late)
    today = Omega_de / (1 - Omega_k)
    share = (today - early) * late / (today * late + 1 - today) + early
    return np.asarray(fluids * share / (1 - share))


def holographic(z: Array, horizon: Array, Omega_k: Array, c: Array) -> Array:
    """c²/L², where L = a S(χ) is the radius of the event horizon, at the comoving distance χ = horizon."""
    if np.count_nonzero(Omega_k):
        angle = np.sqrt(np.abs(Omega_k)) * horizon + 1e-30
        horizon = horizon * np.where(Omega_k < 0, np.sin(angle), np.sinh(angle)) / angle
    return np.asarray((c * (1 + z) / horizon) ** 2)


def holographic_horizon_today(Omega_de: Array, Omega_k: Array, c: Array) -> Array:
    radius = c / np.sqrt(Omega_de)
    sine = np.sqrt(np.abs(Omega_k)) * radius + 1e-30
    return np.asarray(radius * np.where(Omega_k < 0, np.arcsin(sine), np.arcsinh(sine)) / sine)


def holographic_horizon_slope(z: Array, horizon: Array, fluids: Array, Omega_k: Array, c: Array) -> Array:
    """Holographic dark energy, ρ ∝ c²/L² with L the future event horizon."""
    return np.asarray(1 / np.sqrt(fluids + Omega_k * (1 + z) ** 2 + holographic(z, horizon, Omega_k, c)))


def ricci(z: Array, Omega_m: Array, Omega_de: Array, alpha: Array) -> Array:
    """Ricci dark energy, ρ ∝ α (Ḣ + 2H² + k/a²)."""
    tracking = alpha / (2 - alpha) * Omega_m
    return np.asarray(tracking * (1 + z) ** 3 + (Omega_de - tracking) * np.exp((4 - 2 / alpha) * np.log1p(z)))


def interacting(z: Array, xi: Array) -> Array:
    """A vacuum that gives energy to dark matter at the rate Q = ξ H ρ_de.

    This is the vacuum's density, plus what dark matter has beyond today's density times (1+z)³.
    """
    return np.asarray((3 * np.exp(xi * np.log1p(z)) - xi * (1 + z) ** 3) / (3 - xi))


def interacting_fluid(z: Array, xi: Array, w0: Array) -> Array:
    """A fluid of constant w that gives energy to dark matter at the rate Q = ξ H ρ_de.

    This is the fluid's density, plus what dark matter has beyond today's density times (1+z)³.
    """
    power = 3 * w0 + xi + 1e-300
    return np.asarray((1 + z) ** 3 * (1 + np.expm1(power * np.log1p(z)) * (1 - xi / power)))
