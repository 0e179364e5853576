"""Marginal densities of weighted samples, right at the prior's edges.

This is GetDist's method in brief: a binned Gaussian kernel estimate, normalised within the prior, with one
multiplicative bias correction (Lewis 2019, arXiv:1910.13970). The kernel is the widest with which half of the
samples predict the others about as well as with any. GetDist itself is three times slower, and halves the
density at a joint cut such as w0 + wa < 0: see benchmarks/figures.py.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array

_CELLS_1D = 200
_CELLS_2D = 72
_WIDTHS = (1.0, 0.7, 0.5, 0.35, 0.25, 0.15, 0.08)
_CLEARLY = 2.0  # standard errors
_TAIL = 5e-4
_SUBCELLS = np.array([-1 / 3, 0, 1 / 3])
_ROUNDING = 1e-11


def _bulk(x: Array, weights: Array, size: float = 0.0) -> tuple[float, float]:
    """The ends of all but the far tails: equal if only the rounding of x, or of `size`, parts them."""
    order = np.argsort(x)
    first, last = x[order[np.searchsorted(np.cumsum(weights[order]) / weights.sum(), [_TAIL, 1 - _TAIL])]]
    return first, last if last - first > _ROUNDING * max(abs(first), size) else first


def window(x: Array, weights: Array, low: float = -np.inf, high: float = np.inf) -> tuple[float, float]:
    """A range that holds all but the far tails, and that stops at the prior's ends."""
    first, last = _bulk(x, weights)
    margin = 0.06 * (last - first) or 1e-6 * abs(first) or 1e-6
    return float(max(first - margin, low)), float(min(last + margin, high))


def _cells(x: Array, ends: tuple[float, float], count: int) -> tuple[Array, Array]:
    """The centres of the cells, and each sample's cell; -1 outside."""
    step = (ends[1] - ends[0]) / count
    index = np.minimum((np.clip(x, *ends) - ends[0]) / step, count - 1).astype(int)
    return ends[0] + step * (np.arange(count) + 0.5), np.where((x >= ends[0]) & (x <= ends[1]), index, -1)


def _estimate(counts: Array, allowed: Array, widths: Array) -> Array:
    kernels = []
    for size, width in zip(counts.shape, np.maximum(widths, 0.6), strict=True):
        cells = np.arange(size)
        kernels.append(np.exp(-0.5 * np.minimum((cells / width) ** 2, 200))[np.abs(cells - cells[:, None])])

    def blur(grid: Array) -> Array:
        return np.asarray(kernels[0] @ grid @ kernels[1] if grid.ndim == 2 else kernels[0] @ grid)

    coverage = blur(allowed) + 1e-30
    first = blur(counts) / coverage + 1e-30 * counts.max()
    density = first * blur(counts / first) / coverage
    return np.asarray(density / np.sum(density * allowed))


def _smooth(cell: Array, weights: Array, allowed: Array, spreads: Array) -> tuple[Array, Array]:
    """The density and the share of the weight in each cell. `spreads` are standard deviations in cells."""
    shares = np.where(cell >= 0, weights / weights.sum(), 0)
    halves = [
        np.bincount(np.maximum(cells, 0), part, allowed.size).reshape(allowed.shape)
        for cells, part in zip(np.array_split(cell, 2), np.array_split(shares, 2), strict=True)
    ]
    widest = 1.3 * spreads * np.sum(shares**2) ** (1 / (8 + allowed.ndim))

    counts, noise = halves[0] + halves[1], np.bincount(np.maximum(cell, 0), shares**2, allowed.size)
    if not all(half.any() for half in halves):
        return _estimate(counts, allowed, widest), counts
    # Each half's estimates at each width, and the integrated squared errors, up to a constant.
    fits = np.array(
        [[_estimate(half, allowed, scale * widest).ravel() for half in halves] for scale in _WIDTHS]
    )
    others = np.array([half.ravel() / half.sum() for half in halves[::-1]])
    misfits = np.mean(np.sum(fits * (fits * allowed.ravel() - 2 * others), axis=2), axis=1)
    # A narrow kernel can win by chance, and then draws the samples' noise. So it must win clearly.
    errors = 2 * np.sqrt(np.mean((fits - fits[misfits.argmin()]) ** 2, axis=1) @ noise)
    scale = _WIDTHS[np.argmax(misfits <= misfits.min() + _CLEARLY * errors)]
    return _estimate(counts, allowed, scale * widest), counts


def _spread(x: Array, weights: Array) -> float:
    return float(np.sqrt(np.average((x - np.average(x, weights=weights)) ** 2, weights=weights)))


def marginal(x: Array, weights: Array, ends: tuple[float, float]) -> tuple[Array, Array]:
    """Positions within `ends`, and the normalised density at each."""
    centres, cell = _cells(x, ends, _CELLS_1D)
    step = (ends[1] - ends[0]) / _CELLS_1D
    density, _ = _smooth(cell, weights, np.ones(_CELLS_1D), np.array([_spread(x, weights) / step]))
    return centres, density / step


@dataclass(frozen=True)
class Surface:
    """A density on a sheared grid, with the levels above which 95% and 68% of the weight lie."""

    x: Array
    y: Array
    density: Array
    levels: tuple[float, float]


def joint(
    x: Array, y: Array, weights: Array, x_ends: tuple[float, float], allows: Callable[[Array, Array], Array]
) -> Surface | None:
    """The density of two parameters, where `allows(x, y)`. The grid follows their correlation.

    Samples that lie on a line, as those of a failed fit may, have none.
    """
    if not np.ptp(_bulk(x, weights)):
        return None
    x_mean, y_mean = (np.average(part, weights=weights) for part in (x, y))
    slope = np.average((x - x_mean) * (y - y_mean), weights=weights) / _spread(x, weights) ** 2
    across = y - slope * x
    if not np.ptp(_bulk(across, weights, np.average(np.abs(slope * x), weights=weights))):
        return None
    x_centres, column = _cells(x, x_ends, _CELLS_2D)
    across_centres, row = _cells(across, window(across, weights), _CELLS_2D)
    steps = np.array([x_centres[1] - x_centres[0], across_centres[1] - across_centres[0]])
    # A cell on a slanting edge of the prior counts with the share of it that lies inside.
    fine = (across_centres[:, None] + steps[1] * _SUBCELLS) + slope * x_centres[:, None, None]
    allowed = allows(np.broadcast_to(x_centres[:, None, None], fine.shape), fine).mean(axis=2)
    cell = np.where((column >= 0) & (row >= 0), column * _CELLS_2D + row, -1)
    # A cell with a sample in it is not wholly outside, however thin the part inside.
    allowed.flat[cell[cell >= 0]] = np.maximum(allowed.flat[cell[cell >= 0]], 1 / len(_SUBCELLS))
    spreads = np.array([_spread(x, weights), _spread(across, weights)]) / steps
    density, shares = _smooth(cell, weights, allowed, spreads)
    order = np.argsort(-density, axis=None)
    inside = np.searchsorted(np.cumsum(shares.ravel()[order]), [0.95, 0.68]).clip(max=density.size - 1)
    outer, inner = density.ravel()[order[inside]]
    # The grid reaches the ends themselves, so that contours meet a prior's edge.
    x_centres[[0, -1]] = x_ends
    grid_x = np.broadcast_to(x_centres[:, None], density.shape)
    return Surface(grid_x, across_centres + slope * grid_x, density, (outer, max(inner, outer * 1.000001)))
