"""Cumulative integrals of many functions at once: spectral where they are smooth, adaptive where not."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.polynomial import chebyshev

from friedmann.arrays import Array

# Takes row numbers (R,), or None for all, and abscissae (M,) or (R, M); gives those rows' integrand, (R, M).
Integrand: TypeAlias = Callable[[Array | None, Array], Array]

SPECTRAL_NODES = 40
_SPECTRAL_TOLERANCE = 3e-8
_FIRST_PANELS = 32
_PANEL_TOLERANCE = 2e-8
_MOST_HALVINGS = 24
_MOST_PANELS_PER_ROW = 512
_PANEL_NODES = np.linspace(0, 1, 5)
_FOURTH_DIFFERENCE = np.array([1.0, -4, 6, -4, 1])
# Values at the panel's nodes to the coefficients of t, t², … t⁵ in the integral from its start.
_PANEL_INTEGRAL = np.linalg.inv(np.vander(_PANEL_NODES, increasing=True)).T / np.arange(1, 6)


def chebyshev_nodes(count: int) -> Array:
    """Chebyshev-Lobatto nodes on [0, 1], ascending."""
    return np.asarray((1 + chebyshev.chebpts2(count)) / 2)


@lru_cache
def _to_coefficients(count: int) -> Array:
    return np.linalg.inv(chebyshev.chebvander(2 * chebyshev_nodes(count) - 1, count - 1)).T


def interpolation_matrix(count: int, positions: Array) -> Array:
    """Shape (count, len(positions)): from values at `chebyshev_nodes(count)` to positions in [0, 1]."""
    return np.asarray(_to_coefficients(count) @ chebyshev.chebvander(2 * positions - 1, count - 1).T)


@lru_cache(maxsize=64)
def _integration_matrix(count: int, positions: bytes) -> Array:
    integrals = chebyshev.chebint(_to_coefficients(count).T, lbnd=-1, scl=0.5)
    return np.asarray(chebyshev.chebvander(2 * np.frombuffer(positions) - 1, count) @ integrals).T


def spectral_integral(at_nodes: Array, positions: Array) -> Array:
    """∫ from 0 to each position in [0, 1], from values at `chebyshev_nodes`."""
    return np.asarray(at_nodes @ _integration_matrix(at_nodes.shape[1], positions.astype(float).tobytes()))


def is_rough(at_nodes: Array, tolerance: float = _SPECTRAL_TOLERANCE) -> Array:
    """Whether a row's Chebyshev series has failed to converge. Rows with NaN are not rough, but invalid."""
    tail = np.abs(at_nodes @ _to_coefficients(at_nodes.shape[1])[:, -4:]).max(axis=1)
    return np.asarray(tail > tolerance * np.abs(at_nodes[:, 0]))


def definite_integral(integrand: Integrand, end: float, count: int, tolerance: float) -> Array:
    """∫ from 0 to `end` of every row: on `count` nodes, or adaptively where the series is not converged."""
    at_nodes = integrand(None, end * chebyshev_nodes(count))
    total = end * spectral_integral(at_nodes, np.ones(1))[:, 0]
    rows = np.flatnonzero(is_rough(at_nodes, tolerance))
    if len(rows):
        scale = np.abs(at_nodes).max(axis=1)
        scaled = antiderivative(lambda r, x: integrand(r, x) / scale[r, None], rows, end)
        total[rows] = scale[rows] * scaled(np.array([end]))[:, 0]
    return np.asarray(total)


def antiderivative(
    integrand: Integrand, rows: Array, end: float, panels: int = _FIRST_PANELS
) -> Callable[[Array], Array]:
    """∫ from 0 to each x ≤ end, shape (rows, x), for integrands of order one that may have steps or kinks.

    Each row's five-point panels are halved until a quartic fits them. NaN anywhere makes the row NaN.
    """
    owner = np.repeat(np.arange(len(rows)), panels)
    start = np.tile(np.arange(panels) / panels, len(rows))
    width = 1 / panels
    leaves = []
    for halving in range(_MOST_HALVINGS + 1):
        values = integrand(rows[owner], end * (start[:, None] + width * _PANEL_NODES))
        split = np.abs(values @ _FOURTH_DIFFERENCE) * width > _PANEL_TOLERANCE
        # Numerical noise in a user's function would otherwise be chased without end.
        crowded = np.bincount(owner[split], minlength=len(rows)) > max(_MOST_PANELS_PER_ROW, panels)
        split &= ~crowded[owner] & (halving < _MOST_HALVINGS)
        done = ~split
        leaves.append((owner[done], start[done], np.full(done.sum(), width), values[done]))
        if not split.any():
            break
        width /= 2
        owner = np.repeat(owner[split], 2)
        start = (start[split, None] + [0, width]).ravel()
    owner, start, widths, values = (np.concatenate(part) for part in zip(*leaves, strict=True))
    return _joined(owner, start, widths, values * end, end)


def _joined(owner: Array, start: Array, widths: Array, values: Array, end: float) -> Callable[[Array], Array]:
    keys = 2 * owner + start
    order = np.argsort(keys)
    owner, start, widths, keys = owner[order], start[order], widths[order], keys[order]
    coefficients = (values[order] @ _PANEL_INTEGRAL) * widths[:, None]
    areas = coefficients.sum(axis=1)
    invalid = np.bincount(owner, ~np.isfinite(areas)) > 0
    # Row by row, so that one huge integrand costs the other rows no digits.
    rank = np.arange(len(owner)) - np.searchsorted(owner, owner)
    table = np.zeros((len(invalid), rank.max() + 2))
    table[owner, rank + 1] = areas
    before = np.cumsum(table, axis=1)[owner, rank]

    def integral(x: Array) -> Array:
        panel = np.searchsorted(keys, 2 * np.arange(len(invalid))[:, None] + x / end, side="right") - 1
        fraction = (x / end - start[panel]) / widths[panel]
        partial = np.zeros(panel.shape)
        for power in coefficients.T[::-1]:
            partial += power[panel]
            partial *= fraction
        return np.where(invalid[:, None], np.nan, before[panel] + partial)

    return integral
