"""Fits to many mock datasets at once, for Gaussian data whose noise does not depend on the parameters.

A `Response` gives the noise-free data in units of the noise, so a mock is one response plus unit normals,
and the χ² of many points against many mocks is one matrix product.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from friedmann.arrays import Array, blocks
from friedmann.inference.coordinates import Scaled
from friedmann.inference.target import Target
from friedmann.parameters.priors import Gaussian
from friedmann.parameters.space import ParameterSpace
from friedmann.progress import progress

Response: TypeAlias = Callable[[Array], Array]

_MOCKS_AT_ONCE = 64
_NEGLIGIBLE = 1e-3  # of the noise
_STARTS, _MOST_STEPS, _SETTLED = 3, 60, 1e-4


def principal(response: Response, points: Array, origin: Array) -> tuple[Array, Array]:
    """Orthonormal axes (K, k) along which the response differs from `origin`, and it along them (N, k)."""
    some = response(points[:: 1 + len(points) // 2000]) - origin
    _, strengths, axes = np.linalg.svd(some, full_matrices=False)
    axes = axes[: max(1, (strengths > _NEGLIGIBLE * np.sqrt(len(some))).sum())].T
    return axes, np.concatenate([(response(points[rows]) - origin) @ axes for rows in blocks(len(points))])


def mock_moments(
    signal: Array, log_weights: Array, columns: Array, noise: Array
) -> tuple[Array, Array, Array]:
    """Means and widths of `columns`, and effective sizes, for each row of `noise`, by importance sampling.

    `signal` is each point's response less the truth's, and `log_weights` are for the mock without noise.
    """
    centre = np.median(columns, axis=0)
    powers = np.hstack([columns - centre, (columns - centre) ** 2])
    sums, sizes = np.empty((len(noise), powers.shape[1])), np.empty(len(noise))
    with progress("Fitting mocks", len(noise)) as advance:
        for rows in blocks(len(noise), _MOCKS_AT_ONCE):
            weights = noise[rows] @ signal.T + log_weights
            weights = np.exp(weights - weights.max(axis=1, keepdims=True))
            weights /= weights.sum(axis=1, keepdims=True)
            sums[rows], sizes[rows] = weights @ powers, 1 / np.einsum("ij,ij->i", weights, weights)
            advance(len(weights))
    mean, square = np.split(sums, 2, axis=1)
    return centre + mean, np.sqrt(np.maximum(square - mean**2, 0)), sizes


def jacobian(function: Response, point: Array, steps: Array) -> Array:
    """Central differences, shape (dimension, outputs)."""
    return np.asarray(
        (function(point + np.diag(steps)) - function(point - np.diag(steps))) / (2 * steps[:, None])
    )


def fisher_widths(space: ParameterSpace, slopes: Array, gradients: Array, scales: Array) -> Array:
    """√(gᵀF⁻¹g) for each column g of `gradients`, with F = JJᵀ plus any Gaussian priors.

    It is infinite for a quantity that the data leave free to first order. `scales` are rough widths.
    """
    priors = [prior.sd**-2 if isinstance(prior, Gaussian) else 0 for prior in space.priors.values()]
    fisher = (slopes @ slopes.T + np.diag(priors)) * np.outer(scales, scales)
    if not np.isfinite(fisher).all():
        return np.full(gradients.shape[1], np.nan)
    curvatures, axes = np.linalg.eigh(fisher)
    parts = (axes.T @ (gradients * scales[:, None])) ** 2
    seen = curvatures > 1e-9 * max(curvatures.max(), 1)
    free = parts[~seen].sum(axis=0) > 1e-6 * parts.sum(axis=0)
    return np.where(free, np.inf, np.sqrt((1 / curvatures[seen]) @ parts[seen]))


def least_chi2(space: ParameterSpace, response: Response, cloud: Array, mocks: Array) -> Array:
    """The χ² at the best fit to each mock, inside the priors. Gaussian ones must be part of the response.

    Each search starts from the best point in a part of `cloud`, which must reach every place where a mock
    may fit best. That finds the right valley where a parameter is unidentified, and Levenberg-Marquardt
    steps then find its floor.
    """
    scaled, origin = Scaled(Target(space)), mocks.mean(axis=0)
    axes, signal = principal(response, cloud, origin)
    starts = scaled.from_points(cloud)
    own = (signal**2).sum(axis=1) / 2
    chi2 = np.empty(len(mocks))
    for rows in blocks(len(mocks), 4 * _MOCKS_AT_ONCE):
        costs = own - (mocks[rows] - origin) @ axes @ signal.T
        first = [starts[part::_STARTS][costs[:, part::_STARTS].argmin(axis=1)] for part in range(_STARTS)]
        data = np.tile(mocks[rows], (_STARTS, 1))
        residuals = _descend(scaled, response, np.concatenate(first), data, starts.std(axis=0))
        chi2[rows] = (residuals**2).sum(axis=1).reshape(_STARTS, -1).min(axis=0)
    return chi2


def _descend(scaled: Scaled, response: Response, points: Array, data: Array, scales: Array) -> Array:
    """The residuals at each search's end."""
    space = scaled.target.space
    bounded = np.isfinite(space.bounds[0])
    low, high = np.where(bounded, 0, -np.inf), np.where(bounded, 1, np.inf)

    def residuals_at(trial: Array, rows: Array) -> Array:
        return np.asarray(response(scaled.to_points(trial)) - data[rows])

    active = np.arange(len(points))
    residuals, damping = residuals_at(points, active), np.full(len(points), 1e-2)
    for _ in range(_MOST_STEPS):
        here, now = points[active], residuals[active]
        nudges = 1e-4 * scales * np.where(here > 0.5, -1, 1)
        slopes = np.stack(
            [
                (residuals_at(here + nudges * axis, active) - now) * (scale / (nudges @ axis))[:, None]
                for axis, scale in zip(np.eye(len(scales)), scales, strict=True)
            ],
            axis=1,
        )
        slopes = np.nan_to_num(slopes, posinf=0, neginf=0)
        downhill = -np.einsum("nik,nk->ni", slopes, now)
        # A parameter that presses on its bound stays there, and the others move without it.
        free = ~(((here <= low) & (downhill < 0)) | ((here >= high) & (downhill > 0)))
        slopes *= free[..., None]
        normal = slopes @ slopes.transpose(0, 2, 1) + damping[active, None, None] * np.eye(len(scales))
        step = np.linalg.solve(normal, (downhill * free)[..., None])[..., 0]
        trial = np.clip(here + scales * step, low, high)
        after = residuals_at(trial, active)
        gain = (now**2).sum(axis=1) - (after**2).sum(axis=1)
        better = (gain > 0) & space.allows(scaled.to_points(trial))
        points[active[better]], residuals[active[better]] = trial[better], after[better]
        damping[active] = np.maximum(damping[active] * np.where(better, 0.3, 8), 1e-6)
        active = active[(step * downhill).sum(axis=1) > _SETTLED]
        if not len(active):
            break
    return residuals
