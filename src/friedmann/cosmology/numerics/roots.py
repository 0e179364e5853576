"""Roots of many small systems at once."""

from collections.abc import Callable

import numpy as np

from friedmann.arrays import Array

_MOST_ITERATIONS = 25
# A row has no root if so many steps in a row change its miss ever less, and by under this share or this much.
_MOST_STALLED, _STALLED = 2, 0.02


def broyden(
    miss: Callable[[Array, Array], Array],
    guess: Array,
    slope: Array,
    tolerance: Array | float,
    longest: Array | float,
) -> Array:
    """The x, of shape (unknowns, N), at which `miss(rows, x)` is within tolerance of zero, or else NaN.

    `slope` (unknowns, N) is about the diagonal of the Jacobian. No step is longer than `longest`. A row's
    last call of `miss` is at its root.
    """
    size, count = guess.shape
    x, last_x, last_miss = guess.T.copy(), np.full((count, size), np.nan), np.full((count, size), np.nan)
    inverse = np.eye(size) / slope.T[:, None]
    tolerance, longest = np.broadcast_to(tolerance, count), np.broadcast_to(longest, count)
    rows, found, (stalled, last_change) = np.arange(count), np.zeros(count, dtype=bool), np.zeros((2, count))
    for _ in range(_MOST_ITERATIONS):
        here = miss(rows, x[rows].T).T
        found[rows] = np.abs(here).max(axis=1) <= tolerance[rows]
        lost = ~np.isfinite(here).all(axis=1)
        retreating = rows[lost & np.isfinite(last_x[rows, 0])]
        x[retreating] = (x[retreating] + last_x[retreating]) / 2
        least = _STALLED * np.minimum(np.abs(here).max(axis=1), 1)
        change = np.abs(here - last_miss[rows]).max(axis=1)
        stalled[rows] = (stalled[rows] + 1) * ((change < least) & (change <= last_change[rows]))
        last_change[rows] = change
        going = ~lost & ~found[rows] & (stalled[rows] < _MOST_STALLED)
        here, rows = here[going], rows[going]
        moved = x[rows] - last_x[rows]
        expected = np.einsum("rij,rj->ri", inverse[rows], here - last_miss[rows])
        update = np.einsum("ri,rk,rkj->rij", moved - expected, moved, inverse[rows])
        update /= (moved * expected).sum(axis=1)[:, None, None]
        inverse[rows] += np.where(np.isfinite(update), update, 0)
        step = -np.einsum("rij,rj->ri", inverse[rows], here)
        last_x[rows], last_miss[rows] = x[rows], here
        x[rows] += step * np.minimum(1, longest[rows] / np.abs(step).max(axis=1))[:, None]
        rows = np.union1d(rows, retreating)
        if not len(rows):
            break
    return np.where(found, x.T, np.nan)


def crossing(function: Callable[[Array], Array], low: Array, high: Array, iterations: int = 9) -> Array:
    """Where a smooth function rises through zero between two ends, by the Pegasus method; else NaN."""
    at_low, at_high = function(low), function(high)
    bracketed = (at_low <= 0) & (at_high >= 0)
    for _ in range(iterations):
        middle = np.where(at_high == at_low, high, high - at_high * (high - low) / (at_high - at_low))
        here = function(middle)
        across = here * at_high < 0
        at_low = np.where(across, at_high, at_low * np.nan_to_num(at_high / (at_high + here), nan=1))
        low, high, at_high = np.where(across, high, low), middle, here
    return np.where(bracketed, high, np.nan)
