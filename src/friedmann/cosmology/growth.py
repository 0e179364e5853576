"""The linear growth of matter on the scales of galaxy surveys, well inside the horizon."""

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import Background
from friedmann.cosmology.numerics.quadrature import (
    Antiderivative,
    chebyshev_nodes,
    interpolation_matrix,
    piece_edges,
    to_coefficients,
)
from friedmann.errors import InputError

_START, _HEAD_START = 4.6, 2.5  # in ln(1+z)
_GRID = np.linspace(0, 1, 25) ** 1.5
_TOLERANCE = 3e-6
_NODES, _MANY = 28, 100  # redshifts
_FINEST = 64  # parts of a step
_WAVENUMBER = 0.15  # h/Mpc, typical of σ8
TYPICAL_K = np.array([0.1])  # the same in 1/Mpc
# Gauss's rule for the mean over ln k that gives σ8² in Planck's ΛCDM: k in h/Mpc, and weights.
SPHERE_RULE = np.array([[0.0178, 0.0758, 0.2230, 0.6537], [0.0171, 0.3193, 0.6237, 0.0399]])


def hubble_constant(background: Background) -> Array:
    """H0, shape (N, 1). Where the data do not measure it, a law of gravity may depend only on k/H0."""
    return background.values.get("H0", np.full(len(background), 100.0))[:, None]


def _mu(background: Background, z: Array, k: float) -> Array:
    """For k in h/Mpc."""
    return background.model.gravity.law(background, z, k / 100 * hubble_constant(background))


def start_of_growth(furthest: float) -> float:
    """The ln(1+z) from which the growth equation is solved, for data that reach ln(1+z) = furthest."""
    return max(_START, furthest + _HEAD_START)


def _steps(x: Array, parts: int = 4) -> tuple[Array, Array]:
    """ln(1+z) in parts of steps from the start of growth to today, and the whole steps before each x."""
    whole = np.unique([*(start_of_growth(x.max()) * _GRID), *x])[::-1]
    grid = np.interp(np.arange(parts * (len(whole) - 1) + 1) / parts, np.arange(len(whole)), whole)
    return grid, len(whole) - 1 - np.searchsorted(whole[::-1], x)


def _clustering(background: Background, one_plus_z: Array, rate: Array) -> Array:
    """ρa³ of the matter that clusters. Neutrinos stream out of all but the largest scales."""
    values, cold = background.values, background.cold_matter(one_plus_z - 1)
    if not background.has_radiation:
        return cold
    warm = values["Omega_m"][:, None] - background.cold_matter(np.zeros(1))
    mass = np.abs(values["m_nu"]) / values.get("N_massive", 1.0)
    # The free-streaming wavenumber of Lesgourgues and Pastor (2006), in h/Mpc.
    streaming = 0.82 * mass[:, None] * rate / one_plus_z**2
    return np.asarray(cold + warm * (streaming / (streaming + _WAVENUMBER)) ** 2)


def _source(background: Background, e_folds: Array, k: float) -> Array:
    """(3/2) Ω_m μ (1+z) / E."""
    z, one_plus_z = np.expm1(e_folds), np.exp(e_folds)
    rate = background.e(z)
    source = _clustering(background, one_plus_z, rate) * (1.5 * one_plus_z) / rate
    return np.asarray(source * _mu(background, z, k))


def _leapfrog(drifts: Array, kicks: Array, momentum: Array) -> Array:
    """δ and p, shape (2, steps + 1, N), from δ = 1, with the integrals of dδ/p and of dp/δ at half steps."""
    drift, first, second = drifts[2::2] - drifts[:-2:2], kicks[1::2] - kicks[:-1:2], kicks[2::2] - kicks[1::2]
    states = np.empty((2, len(drift) + 1, len(momentum)))
    states[:, 0] = contrast, _ = np.ones(len(momentum)), momentum
    for step in range(len(drift)):
        momentum = momentum + first[step] * contrast
        contrast = states[0, step + 1] = contrast + drift[step] * momentum
        momentum = states[1, step + 1] = momentum + second[step] * contrast
    return states


def _growing_rate(friction: Array, pull: Array) -> Array:
    """While the coefficients are powers of a, f² + (2 + d ln H/d ln a) f = (3/2) Ω_m(a) μ."""
    return np.asarray(np.sqrt(np.maximum(friction**2 / 4 + pull, 0)) - friction / 2)


def _from_mu(background: Background, x: Array, k: float) -> tuple[Array, Array, Array]:
    """dδ/d ln a = p/(a² E) and dp/d ln a = (3/2) Ω_m μ δ/(a E), from the growing mode in the matter era.

    The two coefficients are integrated first, steps and all. Leapfrogs on two grids are then extrapolated.
    """
    grid, nodes = _steps(x)
    start = grid[0]

    def drift(rows: Array | None, x: Array) -> Array:
        return np.asarray(np.exp(2 * x) / background.some(rows).e(np.expm1(x)))

    def kick(rows: Array | None, x: Array) -> Array:
        return _source(background.some(rows), x, k)

    edges = piece_edges(0, start, background.breaks)
    drifts, kicks = (
        np.ascontiguousarray(
            -Antiderivative(of, edges, 40, _TOLERANCE, fine_grid=background.fine_grid)(grid).T
        )
        for of in (drift, kick)
    )
    first, next_ = drift(None, np.array([start, start - 0.01])).T
    friction, pull = np.log(first / next_) / 0.01, first * kick(None, np.array([start]))[:, 0]
    momentum = _growing_rate(friction, pull) / first
    fine, rough = _leapfrog(drifts, kicks, momentum)[:, ::2], _leapfrog(drifts[::2], kicks[::2], momentum)
    contrast, momenta = (4 * fine[:, nodes] / fine[0, -1] - rough[:, nodes] / rough[0, -1]).swapaxes(1, 2) / 3
    return contrast, momenta * drift(None, x) / contrast, (4 * fine[0, -1] - rough[0, -1])[:, None] / 3


def _two_fluids(background: Background, x: Array, k: float, parts: int = 4) -> tuple[Array, ...]:
    """The factors on what `_from_mu` gives, where dark matter has a `Clustering` of its own.

    Baryons and dark matter are followed by Runge-Kutta, with it and without, so that errors cancel.
    Where the coupling jumps, the steps are cut finer.
    """
    grid, nodes = _steps(x, parts)
    z, one_plus_z = np.expm1(grid), np.exp(grid)
    if (own := background.clustering(z)) is None:
        return tuple(np.ones((3, 1, 1)))
    rate = background.e(z)
    matter, drift = _clustering(background, one_plus_z, rate), one_plus_z**2 / rate
    dark = (background.cold_matter(z) - background.baryons[:, None]) / matter
    pull = 1.5 * matter * one_plus_z / rate
    gravity = pull * _mu(background, z, k)
    shared = drift, gravity, dark
    coupled = *shared, own.compression * drift, own.dilution, own.force * pull * dark, own.friction
    both = np.array([np.broadcast_arrays(*columns) for columns in (coupled, (*shared, drift, 0, 0, 0))])
    table = np.ascontiguousarray(both.transpose(3, 1, 0, 2))

    def slope(node: int, state: Array) -> Array:
        (drift, gravity, dark, compression, dilution, force, friction), (b, c, p_b, p_c) = table[node], state
        kick = gravity * (b + dark * (c - b))
        felt = kick + force * c - friction * p_c
        return np.array([drift * p_b, compression * p_c - dilution * c, kick, felt])

    first, ones = drift[:, 0], np.ones((2, len(drift)))
    momentum = _growing_rate(np.log(first / drift[:, 1]) / (grid[0] - grid[1]), first * gravity[:, 0]) / first
    states = [np.array([ones, ones, momentum * ones, momentum * ones])]
    for node in range(0, len(grid) - 1, 2):
        step, state = grid[node] - grid[node + 2], states[-1]
        k1 = slope(node, state)
        k2 = slope(node + 1, state + step / 2 * k1)
        k3 = slope(node + 1, state + step / 2 * k2)
        states.append(state + step / 6 * (k1 + 2 * (k2 + k3) + slope(node + 2, state + step * k3)))
    nodes = np.append(parts * nodes, len(grid) - 1)
    (b, c, p_b, p_c), dark = np.array(states)[nodes // 2].transpose(1, 2, 3, 0), dark[:, nodes]
    contrast, momenta = np.divide(*(b + dark * (c - b))), np.divide(*(p_b + dark * (p_c - p_b)))
    factors = contrast[:, :-1] / contrast[:, -1:], (momenta / contrast)[:, :-1], contrast[:, -1:]
    change = abs(np.diff(own.compression + own.dilution + own.friction + 0 * rate))
    jumps = (change[:, 1:-1] > 1e-3 + 4 * (change[:, :-2] + change[:, 2:])).any(axis=1)
    if parts < _FINEST and jumps.any():
        for factor, finer in zip(factors, _two_fluids(background[jumps], x, k, _FINEST), strict=True):
            factor[jumps] = finer
    return factors


def _one_scale(background: Background, x: Array, k: float) -> tuple[Array, ...]:
    """D(z)/D(0), f, and D(0) over its value at the start, for k in h/Mpc."""
    found = _from_mu(background, x, k)
    if not background.model.parts_with("clustering"):
        return found
    return tuple(map(np.multiply, found, _two_fluids(background, x, k)))


def _of_spheres(background: Background, x: Array) -> tuple[Array, Array]:
    """σ8(z)/σ8(0) and d ln σ8/d ln a, where each scale grows at a rate of its own."""
    wavenumbers, weights = SPHERE_RULE
    scales = [_one_scale(background, x, k) for k in wavenumbers]
    factors, rates, totals = map(np.array, zip(*scales, strict=True))
    today = weights[:, None, None] * totals**2
    variances = today * factors**2
    variance = variances.sum(axis=0)
    return np.sqrt(variance / today.sum(axis=0)), (variances * rates).sum(axis=0) / variance


def _from_rate(background: Background, x: Array) -> tuple[Array, Array]:
    def rate(rows: Array | None, x: Array) -> Array:
        return background.model.gravity.law(background.some(rows), np.expm1(x))

    edges = piece_edges(0, max(x.max(), 0.01), background.breaks)
    integral = Antiderivative(rate, edges, 32, _TOLERANCE, fine_grid=background.fine_grid)
    return np.exp(-integral(x)), rate(None, x)


def _solved(background: Background, x: Array) -> tuple[Array, ...]:
    if background.model.gravity.gives_rate:
        return _from_rate(background, x)
    if background.model.gravity.depends_on_scale:
        return _of_spheres(background, x)
    return _one_scale(background, x, _WAVENUMBER)[:2]


def _interpolated(background: Background, x: Array) -> tuple[Array, ...]:
    """Solving takes a step for each x. Where D and f are smooth, a few nodes serve any number."""
    at_nodes = _solved(background, x.max() * chebyshev_nodes(_NODES))
    matrix, tail = interpolation_matrix(_NODES, x / x.max()), to_coefficients(_NODES)[:, -4:]
    found = tuple(each @ matrix for each in at_nodes)
    errors = np.max([abs(each @ tail).max(axis=1) / abs(each).min(axis=1) for each in at_nodes], axis=0)
    if len(rough := np.flatnonzero(errors > _TOLERANCE)):
        for each, exact in zip(found, _solved(background[rough], x), strict=True):
            each[rough] = exact
    return found


def growth_amplitude(background: Background, z: Array) -> Array:
    """fσ8(z)/σ8(0). As in CAMB, σ8 is of all matter, while the velocities are of the matter that clusters."""
    factor, rate = growth(background, z)
    if not background.has_radiation:
        return np.asarray(factor * rate)
    share = _clustering(background, np.ones(1), np.ones(1)) / background.values["Omega_m"][:, None]
    return np.asarray(factor * rate / share)


def growth(background: Background, z: Array) -> tuple[Array, Array]:
    """D(z)/D(0) and f = d ln D/d ln a, each of shape (N, M), at redshifts (M,) that are not negative.

    D is the growing solution of δ̈ + 2Hδ̇ = 4πG μ ρ_m δ. Dark energy does not cluster. Where dark matter is
    not conserved, f is the matter's velocity −θ/(aH) over δ, since that is what redshift distortions measure.
    Where μ depends on k, D is σ8.
    """
    background.model.require("growth")
    if (z < 0).any():
        raise InputError("Growth is computed up to today: a redshift cannot be negative.")
    many = len(z) > _MANY and z.any() and not background.fine_grid
    with np.errstate(all="ignore"):
        factor, rate = (_interpolated if many else _solved)(background, np.log1p(z))
    return factor, rate
