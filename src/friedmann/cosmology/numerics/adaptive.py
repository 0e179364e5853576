"""Cumulative integrals of functions with steps or kinks at unknown points."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from friedmann.arrays import Array

# Takes row numbers (R,), or None for all, and abscissae (M,) or (R, M); gives those rows' integrand, (R, M).
Integrand: TypeAlias = Callable[[Array | None, Array], Array]

FIRST_PANELS = 32
_TOLERANCE = 2e-8
_DIVERGENT = 1e-2
_MOST_HALVINGS = 24
_MOST_PANELS_PER_ROW = 512
_NODES = np.linspace(0, 1, 5)
_FOURTH_DIFFERENCE = np.array([1.0, -4, 6, -4, 1])
# Values at the panel's nodes to the coefficients of t, t², … t⁵ in the integral from its start.
_INTEGRAL = np.linalg.inv(np.vander(_NODES, increasing=True)).T / np.arange(1, 6)


class Panels:
    """∫ from `low` to any x ≤ `high` for some rows, whose integrands have about the sizes `scale`.

    Each row's five-point panels are halved until a quartic fits them. NaN or a pole makes the row NaN.
    """

    def __init__(
        self, integrand: Integrand, rows: Array, low: float, high: float, scale: Array, panels: int
    ) -> None:
        self._low, self._span = low, high - low
        owner = np.repeat(np.arange(len(rows)), panels)
        start = np.tile(np.arange(panels) / panels, len(rows))
        width = 1 / panels
        leaves = []
        for halving in range(_MOST_HALVINGS + 1):
            values = integrand(rows[owner], low + self._span * (start[:, None] + width * _NODES))
            error = np.abs(values @ _FOURTH_DIFFERENCE) * width / scale[owner]
            split = error > _TOLERANCE
            # Numerical noise in a user's function would otherwise be chased without end.
            crowded = np.bincount(owner[split], minlength=len(rows)) > max(_MOST_PANELS_PER_ROW, panels)
            split &= ~crowded[owner] & (halving < _MOST_HALVINGS)
            done = ~split
            kept = np.where(error[done, None] > _DIVERGENT, np.nan, values[done])
            leaves.append((owner[done], start[done], np.full(done.sum(), width), kept))
            if not split.any():
                break
            width /= 2
            owner = np.repeat(owner[split], 2)
            start = (start[split, None] + [0, width]).ravel()
        self._join(*(np.concatenate(part) for part in zip(*leaves, strict=True)))

    def _join(self, owner: Array, start: Array, widths: Array, values: Array) -> None:
        order = np.argsort(2 * owner + start)
        owner, self._start, self._widths = owner[order], start[order], widths[order]
        self._keys = 2 * owner + self._start
        self._coefficients = (values[order] @ _INTEGRAL) * (self._span * self._widths[:, None])
        areas = self._coefficients.sum(axis=1)
        self._invalid = np.bincount(owner, ~np.isfinite(areas)) > 0
        # Row by row, so that one huge integrand costs the other rows no digits.
        rank = np.arange(len(owner)) - np.searchsorted(owner, owner)
        table = np.zeros((len(self._invalid), rank.max() + 2))
        table[owner, rank + 1] = areas
        self._before = np.cumsum(table, axis=1)[owner, rank]

    def __call__(self, x: Array, indices: Array) -> Array:
        """Shape (R, M) for x of shape (M,) or (R, M), where `indices` (R,) count among this object's rows."""
        share = np.clip((x - self._low) / self._span, 0, 1)
        panel = np.searchsorted(self._keys, 2 * indices[:, None] + share, side="right") - 1
        fraction = (share - self._start[panel]) / self._widths[panel]
        partial = np.zeros(panel.shape)
        for power in self._coefficients.T[::-1]:
            partial += power[panel]
            partial *= fraction
        return np.where(self._invalid[indices, None], np.nan, self._before[panel] + partial)
