"""The few numbers through which a universe with late-time dark energy reaches the CMB.

At fixed θ*, ω_b and ω_cdm, dark energy that is negligible at recombination changes the spectra only through
lensing and the late Sachs-Wolfe effect. Both follow from H(z) and the growth equation. The formulas here are
rough, since an emulator learns CLASS as a function of them; but they respond to any history as CLASS does.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.background import SPEED_OF_LIGHT
from friedmann.cosmology.models.catalogue import lcdm
from friedmann.cosmology.parts.dark.part import dark_matter_at_recombination
from friedmann.cosmology.parts.part import Clustering
from friedmann.cosmology.parts.primordial import sigma8_from_s8
from friedmann.theory.predictions import Predictions
from friedmann.theory.spectra import complete

LENSING = {f"lensing {multipole}": multipole for multipole in (10, 40, 150, 500, 1500)}
_LOG_A, _TAU, SIGMA8 = 3.045, 0.0543, 0.812  # Planck's best fit
_NEUTRINO_PER_PHOTON = 0.2271  # (7/8) (4/11)^(4/3)
_PER_DEPTH = 26.0  # gives z_reio = 7.7 at Planck's best fit
_PIVOT = 0.05  # 1/Mpc
# Steps in √a, which is nearly conformal time, from last scattering to today.
_ROOTS = np.linspace(1090**-0.5, 1, 33)
_SCALE_FACTORS = ((_ROOTS[1:] + _ROOTS[:-1]) / 2) ** 2
_REDSHIFTS = np.append(1 / _SCALE_FACTORS - 1, 1089)
# Overlapping bins in ln z, from when the damping tail enters the horizon until after recombination.
_EARLY_REDSHIFTS = np.geomspace(400, 52000, 58)
_EARLY_BINS = np.exp(-0.5 * (np.log(_EARLY_REDSHIFTS[:, None] / np.geomspace(500, 40000, 18)) / 0.13) ** 2)
_SCALES = np.array([[1e-3], [0.04], [0.12]])  # 1/Mpc
_SPHERE = np.geomspace(0.15, 4, 10)  # k R, for σ8
_SPHERE_WEIGHTS = (3 * (np.sin(_SPHERE) - _SPHERE * np.cos(_SPHERE)) / _SPHERE) ** 2


@dataclass(frozen=True)
class Summaries:
    """Those of N universes, by name. Each has shape (N,).

    Attributes:
        features: The shipped emulator's inputs: θ*, the early universe, and the late-time summaries.
        amplitudes: A_s e^(−2τ), the reionisation bump A_s τ², and the power at each multipole of `LENSING`.
            Each is one for Planck's best fit.
        derived: What r_drag, θ*, σ8 and 1 + z_reio are nearly proportional to.
        early_share: Dark energy over matter at last scattering.
        linear: k³ P(k, z) / 2π² of matter over σ8², roughly, at k of shape (N, Z, K) and z of shape (Z,).
        r: Tensors over scalars.
    """

    features: Values
    amplitudes: Values
    derived: Values
    early_share: Array
    linear: Callable[[Array, Array], Array] | None = None
    r: Array | float = 0.0
    KINDS = ("features", "amplitudes", "derived")

    @property
    def inputs(self) -> Array:
        """The features in the order of their names, shape (N, F)."""
        return np.array([self.features[name] for name in sorted(self.features)]).T


@lru_cache(maxsize=1)  # each block of outputs asks for the same batch
def summarise(predictions: Predictions) -> Summaries:
    offered = inputs_of_parts(predictions)
    equivalent, surface = predictions.values | offered, predictions.last_scattering
    # Only recombination feels equivalent densities. What comes later goes with the true ones.
    values = equivalent | {name: predictions.values[name] for name in ("omega_b", "omega_cdm")}
    # The transfer function, and how non-linear the lensing is, go with the matter that there was at first.
    lost = np.diff(predictions.cold_matter(np.array([0, _REDSHIFTS[-1]])) * np.ones(2))[:, 0]
    if lost.any():
        values["omega_cdm"] = dark_matter_at_recombination(predictions)["omega_cdm"]
    structure, early_share, linear = _structure(predictions, values)
    structure = {name: each / _best_fit_structure()[name] for name, each in structure.items()}
    if "S8" in predictions.given:
        values["logA"] = _LOG_A + np.log((sigma8_from_s8(predictions) / SIGMA8) ** 2 / structure["variance"])
    a_s, tau = np.exp(values["logA"] - _LOG_A), values["tau"]
    a_lens = values.get("A_lens", np.ones_like(tau))
    lensing = {name: a_s * a_lens * structure[name] for name in LENSING}
    omega_m, sigma8 = values["omega_b"] + values["omega_cdm"], np.sqrt(a_s * structure["variance"])
    shapes = ("lensing 10", "lensing 40", "lensing 500")
    features = {
        "theta_star": surface.theta,
        "log omega_b": np.log(equivalent["omega_b"]),
        "log omega_m": np.log(equivalent["omega_b"] + equivalent["omega_cdm"]),
        "log radiation": np.log1p(_NEUTRINO_PER_PHOTON * values["N_eff"]),
        "m_nu": values["m_nu"],
        "squared masses": values["m_nu"] ** 2 / values.get("N_massive", 1.0),  # which recombination feels
        "n_s": values["n_s"],
        "alpha_s": values.get("alpha_s", np.zeros_like(tau)),
        "tau": tau,
        "omega_k": values["Omega_k"] * (values["H0"] / 100) ** 2,
        "lensing": lensing["lensing 150"],
        "log A_lens": np.log(np.maximum(a_lens, 0.01)),
        **{f"log {name}": np.log(structure[name] / structure["lensing 150"]) for name in shapes},
        "Sachs-Wolfe": structure["Sachs-Wolfe"],
        "decay": structure["decay"],
        # These two tell how non-linear the lensing is.
        "sigma8": sigma8 / (1 + lost / values["Omega_m"]),
        "H0": values["H0"],
    }
    amplitudes = {"primary": a_s * np.exp(-2 * (tau - _TAU)), "reionisation": a_s * (tau / _TAU) ** 2}
    z_reio = _reionised(tau * np.sqrt(omega_m) / values["omega_b"], values)
    derived = {"r_drag": surface.horizon, "theta_star": surface.theta, "sigma8": sigma8, "z_reio": z_reio}
    return Summaries(features, amplitudes | lensing, derived, early_share, linear, offered.get("r", 0.0))


def _reionised(depth: Array, values: Values) -> Array:
    """1 + z of sudden reionisation in ΛCDM, for depth = τ √ω_m/ω_b, to first order in the curvature."""
    matter, curvature = values["Omega_m"], values["Omega_k"]
    flat = np.cbrt(np.maximum((_PER_DEPTH * depth + matter**-0.5) ** 2 + 1 - 1 / matter, 1))
    return np.asarray(flat * np.exp(np.tanh(curvature / matter) * (1 - flat**-0.5) / flat))


def inputs_of_parts(predictions: Predictions) -> dict[str, Array]:
    parts = predictions.model.parts_for({"spectra"})
    return {name: column for part in parts for name, column in part.emulator_inputs(predictions).items()}


def early_history(predictions: Predictions) -> tuple[Array, Array]:
    """Dark energy's mean share of the density about recombination (N,), and its shape in time (N, bins).

    The spectra answer to this history nearly linearly, and to the parameters behind it in a far rougher way.
    """
    exchanged = predictions.model.history.exchanged(predictions, _EARLY_REDSHIFTS)
    density = predictions.dark_energy(_EARLY_REDSHIFTS) - exchanged
    shares = (
        density / (density + predictions.fluids(_EARLY_REDSHIFTS)) @ (_EARLY_BINS / _EARLY_BINS.sum(axis=0))
    )
    return shares.mean(axis=1), shares / (abs(shares).mean(axis=1, keepdims=True) + 1e-9)


@cache
def _best_fit_structure() -> Values:
    best = Predictions(lcdm, complete(lcdm, {}))
    return _structure(best, best.values)[0]


def _structure(predictions: Predictions, columns: Values) -> tuple[Values, Array, Callable[..., Array]]:
    """Per unit A_s and up to constants: the lensing powers, two Sachs-Wolfe terms, and σ8².

    Then `early_share` and `linear` of Summaries.
    """
    values = {name: column[:, None] for name, column in columns.items()}
    h = values["H0"] / 100
    matter, dark_energy, response = _matter_and_the_rest(predictions)
    # In Fortran's order, which results inherit, NumPy's loops run over the universes and so are long.
    dark_energy = np.asfortranarray(dark_energy)
    a = np.asfortranarray(np.broadcast_to(_SCALE_FACTORS, dark_energy[:, :-1].shape))
    # H² over the part of it that is matter's.
    excess = 1 + dark_energy[:, :-1] + values["Omega_k"] / matter * a
    radiation = 2.47e-5 * (1 + _NEUTRINO_PER_PHOTON * values["N_eff"])
    steps = 2 * np.diff(_ROOTS) / np.sqrt(matter * excess + radiation / h**2 / a)
    radial = np.cumsum(steps[:, ::-1], axis=1)[:, ::-1]
    # Every other root serves as a node of the integrals along the line of sight.
    source, radial, steps = radial[:, :1], radial[:, 1::2], steps[:, ::2] + steps[:, 1::2]
    near, far = predictions.curve(np.copy(radial)), predictions.curve(source - radial)
    widest, potential, clustering = _potentials(predictions, np.sqrt(excess), response)
    power = _power(values, radiation)

    # Limber's [L(L+1)]² C_L ∝ ∫ dχ D(χ*−χ)² / (D(χ*)² D(χ)) Δ²_Φ(k = L / D(χ), z).
    per_multipole = 100 * h / SPEED_OF_LIGHT / near
    kernel = (far * potential[:, 1::2] / predictions.curve(source.copy())) ** 2 * steps / near
    lensing = {name: (kernel * power(L * per_multipole)).sum(axis=1) for name, L in LENSING.items()}

    # The late Sachs-Wolfe power at ℓ = 3 is a quadratic form in the potential's decay. Its kernel,
    # ∫ dln k j₃(kχ) j₃(kχ′), is about (χ′/χ)³ for χ′ < χ. The correlation with last scattering is like it.
    decay, cubes = -np.diff(widest[:, ::2]), (radial / source) ** 3
    sachs_wolfe = (decay * (2 * cubes * np.cumsum(decay / cubes, axis=1) - decay)).sum(axis=1)

    sphere = power(np.outer(_SPHERE / 8, h).T) @ _SPHERE_WEIGHTS

    def linear(k: Array, z: Array) -> Array:
        weights = np.array([np.interp((1 + z) ** -0.5, _ROOTS, row) for row in np.eye(len(_ROOTS))])
        growth = clustering @ weights / clustering[:, -1:] / (1 + z)
        scale = growth**2 * (8 / h) ** 4 / (sphere[:, None] * np.log(_SPHERE[1] / _SPHERE[0]))
        return np.asarray(
            power(k.reshape(len(k), -1)).reshape(k.shape) * np.square(k * k) * scale[:, :, None]
        )

    variance = sphere * (clustering[:, -1:] / values["Omega_m"])[:, 0] ** 2
    others = {"Sachs-Wolfe": sachs_wolfe, "decay": (decay * cubes).sum(axis=1), "variance": variance}
    return lensing | others, dark_energy[:, -1], linear


def _matter_and_the_rest(predictions: Predictions) -> tuple[Array, Array, tuple[Array, ...]]:
    """Matter's ρa³ at last scattering, all else but radiation over it, and `_potential`'s boost and leak."""
    today, cold = predictions.values["Omega_m"][:, None], predictions.cold_matter(_REDSHIFTS)
    rest = predictions.dark_energy(_REDSHIFTS) / (1 + _REDSHIFTS) ** 3
    if predictions.added:
        rest += predictions.added(_REDSHIFTS, ("other",)) / (1 + _REDSHIFTS) ** 3
    if cold.shape[1] == 1:
        return today, rest / today, ()
    at_roots = predictions.cold_matter(_ROOTS**-2 - 1)
    matter = today + cold - at_roots[:, -1:]
    early, later = matter[:, -1:], matter[:, :-1]
    rest += (
        matter - early - predictions.model.history.exchanged(predictions, _REDSHIFTS) / (1 + _REDSHIFTS) ** 3
    )
    own = predictions.clustering(_REDSHIFTS[:-1]) or Clustering()
    dark = cold[:, :-1] - predictions.baryons[:, None]
    leak = (own.dilution * dark - np.diff(at_roots) / np.diff(np.log(_ROOTS**2))) / later
    return early, rest / early, (((later + (own.compression - 1) * dark) / early).T, leak.T)


def _potentials(predictions: Predictions, rate: Array, response: tuple[Array, ...]) -> list[Array]:
    """The Weyl potential on the scales of the Sachs-Wolfe effect and of lensing, and `_potential` on σ8's."""
    gravity, weyl, grown = predictions.model.gravity, [], np.empty(0)
    for k in _SCALES if gravity.depends_on_scale else _SCALES[:1]:
        grown = _potential(rate, *response, mu=gravity.law(predictions, _REDSHIFTS[:-1], k).T)
        weyl.append(grown * gravity.lensing(predictions, _ROOTS**-2 - 1, k))
    return [weyl[0], weyl[len(weyl) // 2], grown]


def _potential(rate: Array, boost: Array | float = 1.0, leak: Array | float = 0.0, *, mu: Array) -> Array:
    """g ∝ δρ a² at `_ROOTS`, where `rate` is H over that of matter alone, between them.

    In ln a, g′ = boost q/rate − (1 + leak) g and q′ = 3 (μ g/rate − q)/2, by the trapezoidal rule. Conserved
    matter has no boost or leak.
    """
    half = np.diff(np.log(_ROOTS))[:, None]
    coupling, loss = half / rate.T, half * (1 + leak)
    cross = 1.5 * mu * boost * coupling**2
    determinant = (1 + loss) * (1 + 1.5 * half) - cross
    keep_g = ((1 - loss) * (1 + 1.5 * half) + cross) / determinant
    keep_q = ((1 + loss) * (1 - 1.5 * half) + cross) / determinant
    exchange = 2 * coupling / determinant
    inflow, pull = boost * exchange, 1.5 * mu * exchange
    history, q = [np.ones(len(rate))], np.ones(len(rate))
    for step in range(len(half)):
        history.append(keep_g[step] * history[-1] + inflow[step] * q)
        q = keep_q[step] * q + pull[step] * history[-2]
    return np.array(history).T


def _power(values: dict[str, Array], radiation: Array) -> Callable[[Array], Array]:
    """Δ²_Φ / A_s in the matter era, of k in 1/Mpc: Eisenstein & Hu (1998), eqs. 26 to 31, with neutrinos."""
    omega_m = values["omega_b"] + values["omega_cdm"]
    baryons = values["omega_b"] / omega_m
    alpha = 1 - 0.328 * np.log(431 * omega_m) * baryons + 0.38 * np.log(22.3 * omega_m) * baryons**2
    horizon = 0.43 * 44.5 * np.log(9.83 / omega_m) / np.sqrt(1 + 10 * values["omega_b"] ** 0.75)
    equality, streaming = np.sqrt(radiation / 4.1e-5) / omega_m, 7 * values["m_nu"] / 93.14 / omega_m
    tilt, running = values["n_s"] - 1, values.get("alpha_s", 0.0) / 2

    def power(k: Array) -> Array:
        drag: Array = np.square(np.square(horizon * k))
        q = k * equality * (1 + drag) / (1 + alpha * drag)
        logarithm, log_k = np.log(2 * math.e + 1.8 * q), np.log(k / _PIVOT)
        transfer = logarithm / (logarithm + (14.2 + 731 / (1 + 62.5 * q)) * q * q)
        return np.asarray(np.exp((tilt + running * log_k) * log_k - streaming * k / (k + 0.01)) * transfer**2)

    return power
