"""Many initial-value problems at once, each with steps of its own.

SciPy's solvers share their steps among all the equations they are given, so a point's answer would depend on
its batch, and one singular point would stop them all. This takes SciPy's DOP853 tableau (Hairer, Nørsett and
Wanner 1993) and steps each row on its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from friedmann.arrays import Array

# A function of row numbers (R,), times (R,) and states (variables, R).
OfState: TypeAlias = Callable[[Array, Array, Array], Array]

_TOLERANCE = 5e-10
_FLOOR = 1e-13  # absolute, for variables that start at zero
_FIRST_STEP, _LONGEST_STEP, _SHORTEST_STEP = 0.1, 1.0, 1e-10
_MOST_STEPS = 1000


@dataclass(frozen=True, eq=False)
class Solution:
    """A polynomial for each step of each row.

    Attributes:
        edges: Shape (rows, steps + 1): the times between steps, the last repeated once a row has stopped.
        terms: Shape (8, variables, rows, steps).
    """

    edges: Array
    terms: Array

    def __call__(self, rows: Array, times: Array) -> Array:
        """Shape (variables, R, M) at times (R, M) ≥ 0; NaN beyond where a row's solution ends."""
        edges, rows = self.edges[rows], rows[:, None]
        step = np.zeros(times.shape, dtype=int)
        for edge in edges.T[1:-1]:
            step += times > edge[:, None]
        start = self.edges[rows, step]
        width = self.edges[rows, step + 1] - start
        x = np.where(times <= edges[:, -1:], (times - start) / np.where(width > 0, width, 1), np.nan)
        terms = self.terms.reshape(*self.terms.shape[:2], -1)
        flat = rows * self.terms.shape[-1] + step
        state, factors = np.zeros((terms.shape[1], *times.shape)), (1 - x, x)
        for power in range(7, 0, -1):
            state += terms[power].take(flat, axis=1)
            state *= factors[power % 2]
        return np.asarray(state + terms[0].take(flat, axis=1))


def _mix(weights: Array, stages: Array) -> Array:
    return np.asarray(weights @ stages[: len(weights)].reshape(len(weights), stages[0].size)).reshape(
        stages.shape[1:]
    )


def _attempt(
    slope: OfState, rows: Array, t: Array, y: Array, h: Array, floor: Array
) -> tuple[Array, Array, Array]:
    """One step: the new state, the terms of its polynomial, and its error as a share of the tolerance."""
    from scipy.integrate import DOP853 as tableau

    stages = np.empty((16, *y.shape))
    weights = [*tableau.A, tableau.B, *tableau.A_EXTRA]
    for index, share in enumerate([*tableau.C, 1, *tableau.C_EXTRA]):
        stages[index] = slope(rows, t + share * h, y + h * _mix(weights[index][:index], stages))
    change = h * _mix(tableau.B, stages)
    first = [y, change, h * stages[0] - change, 2 * change - h * (stages[0] + stages[12])]
    terms = np.array([*first, *(h * _mix(row, stages) for row in tableau.D)])
    scale = floor + _TOLERANCE * np.maximum(np.abs(y), np.abs(y + change))
    fifth, third = (np.abs(h * _mix(row, stages) / scale).max(axis=0) for row in (tableau.E5, tableau.E3))
    # DOP853's own estimate trusts smoothness. The second term keeps a jump in the slope from slipping by.
    error = np.maximum(fifth**2 / (np.hypot(fifth, 0.1 * third) + 1e-300), fifth / 100)
    return y + change, terms, np.where(np.isfinite(terms).all(axis=(0, 1)), error, np.inf)


def integrate(slope: OfState, start: Array, finished: OfState) -> Solution:
    """Solve dy/dt = slope from y(0) = start, of shape (variables, rows), until `finished` holds.

    The steps do not depend on where a row is to finish. A row that meets a singularity ends there.
    """
    count = start.shape[1]
    t, y, h = np.zeros(count), start.astype(float), np.full(count, _FIRST_STEP)
    floor = np.where(start == 0, _FLOOR, 1e-300)
    taken, active = np.zeros(count, dtype=int), np.arange(count)
    steps = []
    with np.errstate(all="ignore"):
        active = active[np.isfinite(slope(active, t, y)).all(axis=0)]
        for _ in range(_MOST_STEPS):
            if not len(active):
                break
            state, terms, error = _attempt(
                slope, active, t[active], y[:, active], h[active], floor[:, active]
            )
            good = error <= 1
            rows = active[good]
            t[rows] += h[rows]
            y[:, rows] = state[:, good]
            steps.append((rows, taken[rows], t[rows], terms[:, :, good]))
            taken[rows] += 1
            h[active] = np.minimum(h[active] * np.clip(0.85 * error**-0.125, 0.1, 4), _LONGEST_STEP)
            done = good & finished(active, t[active], y[:, active])
            active = active[~done & (h[active] > _SHORTEST_STEP)]
    edges = np.repeat(t[:, None], max(taken.max(), 1) + 1, axis=1)
    table = np.zeros((8, len(start), count, edges.shape[1] - 1))
    edges[:, 0], table[0, :, :, 0] = 0, start
    for rows, number, end, terms in steps:
        edges[rows, number + 1], table[:, :, rows, number] = end, terms
    return Solution(edges, table)
