"""Many initial-value problems at once, each with steps of its own.

SciPy's solvers share their steps among all the equations they are given, so a point's answer would depend on
its batch, and one singular point would stop them all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.numerics.steps import ForRows, at_once, explicit_step, implicit_step

MOST_STEPS = 1500
_SHORTEST_STEP = 1e-10
# A row turns to implicit steps after so many explicit ones at the limit of stability, or so many in all.
_STIFF_STEPS, _EXPLICIT_STEPS = 10, 400


@dataclass(frozen=True, eq=False)
class Paths:
    """The solution of each row from t = 0, as a polynomial for each of its steps.

    Attributes:
        ends: Shape (rows,): where each solution stops.
        exhausted: Shape (rows,): whether it stops for want of steps.
        owners: Shape (steps,): the row of each step, ascending. Every row has one at least.
        terms: Shape (8, variables, steps).
    """

    ends: Array
    exhausted: Array
    owners: Array
    starts: Array
    widths: Array
    terms: Array

    @classmethod
    def of_steps(cls, ends: Array, exhausted: Array, steps: list[tuple[Array, ...]]) -> Self:
        """From groups of owners, starts, widths and terms, in the order of time."""
        owners, *rest = (np.concatenate(part, axis=-1) for part in zip(*steps, strict=True))
        order = np.argsort(owners, kind="stable")
        return cls(ends, exhausted, owners.take(order), *(part.take(order, axis=-1) for part in rest))

    def replaced(self, rows: Array, other: "Paths") -> "Paths":
        """With these rows' solutions taken from `other`, which has only them."""
        if len(rows) == len(self.ends):
            return other
        ends, exhausted, kept = self.ends.copy(), self.exhausted.copy(), ~np.isin(self.owners, rows)
        ends[rows], exhausted[rows] = other.ends, other.exhausted
        old = (self.owners[kept], self.starts[kept], self.widths[kept], self.terms[..., kept])
        return self.of_steps(
            ends, exhausted, [old, (rows[other.owners], other.starts, other.widths, other.terms)]
        )

    @cached_property
    def last_steps(self) -> Array:
        return np.asarray(np.cumsum(np.bincount(self.owners)) - 1)

    def within(self, steps: Array, times: Array) -> Array:
        """The states (variables, ...) at times that lie in these steps."""
        share = (times - self.starts.take(steps)) / self.widths.take(steps)
        states, term = np.empty((self.terms.shape[1], *steps.shape)), np.empty(steps.shape)
        for variable, state in enumerate(states):
            self.terms[7, variable].take(steps, out=state, mode="clip")
            for power in self.terms[6::-1, variable]:
                state *= share
                state += power.take(steps, out=term, mode="clip")
        return states

    def __call__(self, rows: Array, times: Array) -> Array:
        """Shape (variables, R, M) at times (R, M) ≥ 0; NaN beyond where a row's solution ends."""
        span, rows = self.ends.max() + 1, rows[:, None]
        known = times <= self.ends[rows]
        # Of NumPy's searches, only that of interp starts from its last answer.
        keys, wanted = self.owners * span + self.starts, rows * span + np.where(known, times, 0)
        steps = np.interp(wanted, keys, np.arange(len(keys), dtype=float)).astype(int)
        return self.within(steps, np.where(known, times, np.nan))


def integrate(
    slopes: ForRows,
    start: Array,
    allowed: Callable[[Array, Array, Array, Array], Array],
    finished: Callable[[Array, Array, Array, Array], Array],
    longest: Callable[[Array, Array], Array],
    may_be_stiff: bool = True,
    is_stiff: bool = False,
    most_steps: int = MOST_STEPS,
) -> Paths:
    """Solve dy/dt = slope from y(0) = start, of shape (variables, rows), until `finished(rows, t, y, slope)`.

    `allowed(rows, t, y, change)` is the error that a step from y may make, and `longest(rows, t)` its
    greatest length. The steps do not depend on where a row is to finish. A row ends at a singularity.
    """
    count = start.shape[1]
    t, y, active, stiff_steps = np.zeros(count), start.astype(float), np.arange(count), np.zeros(count)
    h, last_ideal = longest(active, t), np.zeros(count)
    steps: list[tuple[Array, ...]] = []
    with np.errstate(all="ignore"):
        rate = at_once(slopes(active, t[None]), y)
        active = active[np.isfinite(rate + y).all(axis=0) & ~finished(active, t, y, rate)]
        for attempt in range(most_steps):
            if not len(active):
                break
            stiff = is_stiff | may_be_stiff & (
                (stiff_steps[active] >= _STIFF_STEPS) | (attempt > _EXPLICIT_STEPS)
            )
            going = []
            for method, rows in ((explicit_step, active[~stiff]), (implicit_step, active[stiff])):
                if not len(rows):
                    continue
                now, state, slope, width = t[rows], y.take(rows, axis=1), rate.take(rows, axis=1), h[rows]
                step = method(
                    slopes, rows, now, state, slope, width, allowed(rows, now, state, width * slope)
                )
                stiff_steps[rows] += step.stiffness > 2
                ideal, passed = width * 0.85 * step.error**-0.125, step.error <= 1
                # Where the ideal step has been shrinking it will go on to (Gustafsson 1994).
                trend = np.where(passed & (step.error > 0.01), np.fmin(ideal / last_ideal[rows], 1), 1)
                last_ideal[rows] = np.where(passed, np.minimum(ideal, 1.5 * width), last_ideal[rows])
                wanted = np.clip(ideal * np.maximum(trend, 0.6), width / 10, 4 * width)
                h[rows] = np.minimum(wanted, longest(rows, now + width * passed))
                good, keep = np.flatnonzero(passed), wanted > _SHORTEST_STEP
                if len(good):
                    moved, state = rows[good], step.state.take(good, axis=1)
                    steps.append((moved, now[good], width[good], step.terms.take(good, axis=2)))
                    t[moved] += width[good]
                    y[:, moved], rate[:, moved] = state, (slope := step.rate.take(good, axis=1))
                    keep[good] &= ~finished(moved, t[moved], state, slope)
                going.append(rows[keep])
            active = np.concatenate(going)
    idle = np.flatnonzero(t == 0)
    constant = np.zeros((8, len(start), len(idle)))
    constant[0] = start[:, idle]
    steps.append((idle, np.zeros(len(idle)), np.ones(len(idle)), constant))
    return Paths.of_steps(t, np.isin(np.arange(count), active), steps)
