"""A prior that avoids a region, from draws that are marked as inside or outside it."""

from collections.abc import Iterator, Mapping
from itertools import permutations

import numpy as np

from friedmann.arrays import Array


def _roundest(low: float, high: float) -> float:
    """The number between these two with the fewest digits."""
    if low <= 0 <= high:
        return 0.0
    return next(
        each for digits in range(1, 18) if low <= (each := float(f"{(low + high) / 2:.{digits}g}")) <= high
    )


def _ends(column: Array) -> tuple[float, float]:
    """About those of the prior, and inside it or on its round ends."""
    low, high, gap = column.min(), column.max(), 8 * np.ptp(column) / len(column)
    return _roundest(low - gap, low), _roundest(high, high + gap)


def _cuts(column: Array, bad: Array, good: Array) -> Iterator[tuple[Array, float, float]]:
    """The draws that stay below, and above, all the bad ones, with their range."""
    low, high = _ends(column)
    margin = (high - low) / 20  # the region may reach beyond its draws
    if (kept := good & (column < column[bad].min())).any():
        yield kept, low, _roundest(column[kept].max() - margin, column[bad].min())
    if (kept := good & (column > column[bad].max())).any():
        yield kept, _roundest(column[bad].max(), column[kept].min() + margin), high


def avoiding(bad: Array, draws: Mapping[str, Array]) -> str:
    """A sentence with the ranges of one or two parameters that keep most draws, and no bad one."""
    free = {name: column for name, column in draws.items() if np.ptp(column)}
    boxes = [(kept.sum(), {name: ends}) for name in free for kept, *ends in _cuts(free[name], bad, ~bad)]
    for first, second in permutations(free, 2):
        # A region such as ξ(1 + w) > 0 has its corner at round values.
        for edge in (0.0, -1.0):
            low, high = _ends(free[first])
            for side, span in ((free[first] < edge, [low, edge]), (free[first] > edge, [edge, high])):
                if (side & bad).any() and not side.all():
                    cuts = _cuts(free[second], side & bad, side & ~bad)
                    boxes += [(kept.sum(), {first: span, second: ends}) for kept, *ends in cuts]
    count, box = max(boxes, key=lambda each: each[0], default=(0, {}))
    if count < 0.05 * len(bad):
        return "Change the sign of Q or of 1 + w, or cut the prior with model.where."
    return " ".join(
        ["This prior avoids it:", *(f"--prior {n}={low:g}:{high:g}" for n, (low, high) in box.items())]
    )
