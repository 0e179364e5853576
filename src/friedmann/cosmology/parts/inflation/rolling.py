"""The inflaton's exact motion. With N = ln a, u = dφ/dN and ε = u²/2:

du/dN = −(3 − ε)(u + V′/V),   dln H/dN = −ε.
"""

from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.numerics.integrator import Paths, integrate
from friedmann.cosmology.numerics.steps import OfState
from friedmann.usercode.functions import UserFunction

FEWEST_EFOLDS, MOST_EFOLDS = 20.0, 80.0
# The longest waves leave the horizon ten e-folds before the pivot, and start well inside it.
LEAD = 15.0
# Why a potential gives no spectra, by the number of the fault.
FAULTS = (
    "",
    "The potential is negative or zero at phi_start",
    "The potential is not finite along the field's path",
    "The field never inflates: the potential is too steep at phi_start",
    "Inflation never stops: for 10,000 e-folds ε stays below 1, and the field reaches no phi_end. Give "
    "phi_end, or a potential that falls to zero",
    f"Inflation is too brief: it must last N_star + {LEAD:.0f} e-folds. Move phi_start up the potential",
    "The potential has a jump, a feature that the field crosses in under 0.02 e-folds, or thousands of "
    "ripples: smooth it",
    "The potential is too flat for double precision, with r < 1e-8",
    "The reheating temperature is above that of instant reheating",
    f"N_star is outside {FEWEST_EFOLDS:.0f}:{MOST_EFOLDS:.0f}",
)
NEGATIVE, NOT_FINITE, STEEP, ENDLESS, BRIEF, SHARP, FLAT, HOT, OUTSIDE = range(1, len(FAULTS))

_FOLLOWED, _FOREVER = MOST_EFOLDS + LEAD + 10, 1e4  # e-folds, as are the next two
_WATCHED, _CAREFUL = np.arange(FEWEST_EFOLDS - 7, MOST_EFOLDS + LEAD, 0.04), 0.5
_MOST_STEPS = 8000  # a resonance takes two or three for each period
_DISTANCES = np.append(0, np.geomspace(1e-6, 1e4, 1000))
_SHIFTS, _DERIVATIVE = np.arange(-2.0, 3), np.array([1, -8, 0, 8, -1]) / 12
_TOLERANCE, _ROUNDING = 1e-9, 1e-13


@dataclass(frozen=True, eq=False)
class Rolling:
    """For each row: φ, u and ln H as functions of N, the N at the end, and any fault."""

    paths: Paths
    ends: Array
    faults: Array


@dataclass(frozen=True)
class Inflaton:
    """V(φ), where the field starts, and where inflation ends if ε has not reached 1 by then."""

    potential: UserFunction
    start: UserFunction | float
    end: UserFunction | float | None

    @property
    def arguments(self) -> tuple[str, ...]:
        places = (each.arguments for each in (self.start, self.end) if isinstance(each, UserFunction))
        return tuple(dict.fromkeys(sum(places, self.potential.arguments[1:])))

    def height(self, values: Values, rows: Array, phi: Array) -> Array:
        """V at φ of shape (R, M), for these rows of `values`."""
        return self.potential({"": rows} | {name: each[rows] for name, each in values.items()}, phi=phi)

    def places(self, values: Values, count: int) -> tuple[Array, Array]:
        """The start and the end, which is NaN if none is given."""
        start, end = (
            each({"": np.empty(count), **values}) if callable(each) else np.full(count, each, dtype=float)
            for each in (self.start, self.end)
        )
        return start, end

    @np.errstate(all="ignore")
    def roll(self, values: Values, count: int, longest: float = 6.0) -> Rolling:
        """From the attractor to the end of inflation. Only the last hundred e-folds or so are followed."""
        everyone, (start, end) = np.arange(count), self.places(values, count)
        height = self.height(values, everyone, start[:, None])[:, 0]
        faults = np.select([height <= 0, ~np.isfinite(height)], [NEGATIVE, NOT_FINITE])
        start, way, endless = self._late_start(values, start, end, height)
        faults = np.where(faults == 0, ENDLESS * endless, faults)

        def log_slope(rows: Array, phi: Array, u: Array) -> Array:
            # The field's motion in a hundredth of an e-fold, unless rounding would swamp that.
            step = np.minimum(np.maximum(0.01 * abs(u), 1e-9 / abs(u)), 3e-4)
            near = self.height(values, rows, phi[:, None] + step[:, None] * _SHIFTS)
            return np.asarray((near / near[:, 2:3] - 1) @ _DERIVATIVE / step)

        def slopes(rows: Array, times: Array) -> OfState:
            def slope(stage: int, state: Array) -> list[Array]:
                phi, u, _ = state
                epsilon = u * u / 2
                return [u, (epsilon - 3) * (u + log_slope(rows, phi, u)), -epsilon]

            return slope

        def past_end(rows: Array, state: Array) -> Array:
            return np.asarray(np.fmax(state[1] ** 2 / 2 - 1, ((state[0].T - end[rows]) * way[rows]).T))

        def allowed(rows: Array, t: Array, state: Array, change: Array) -> Array:
            u = abs(state[1]) + 1e-7
            # Once the modes have frozen, little depends on the field but when it arrives.
            share = _TOLERANCE * (1 + 1e4 * u**4) + 1e-14 / np.maximum(0.01 * u * u, 1e-9)
            return np.array([share * u, share * u, share * u * u])

        speed = np.clip(-log_slope(everyone, start, np.full(count, 0.01)), -1, 1)
        paths = integrate(
            slopes,
            np.where(faults, np.nan, [start, speed, np.zeros(count)]),
            allowed,
            lambda rows, t, state, _: (past_end(rows, state) >= 0) | (t > _FOREVER),
            lambda rows, t: np.maximum(longest, 0.2 * (t - 1.5 * _FOLLOWED)),
            is_stiff=True,
            most_steps=_MOST_STEPS,
        )
        times = np.linspace(paths.starts[paths.last_steps], paths.ends, 257, axis=1)
        excess = past_end(everyone, paths(everyone, times))
        last = np.maximum((excess >= 0).argmax(axis=1), 1)
        before, after = excess[everyone, last - 1], excess[everyone, last]
        ends = times[everyone, last] - (times[:, 1] - times[:, 0]) * after / (after - before)
        stalled = (paths.ends > _FOREVER) | (paths.exhausted & (paths.ends > _FOLLOWED))
        # H² (3 − ε) ∝ V tells whether the steps have passed over a feature.
        phi, u, log_h = paths(everyone, np.maximum(ends[:, None] - _WATCHED, 0))
        energy = 2 * log_h + np.log((3 - u * u / 2) / (self.height(values, everyone, phi) / height[:, None]))
        missed = (abs(np.diff(energy)) > 1e-3 * u[:, 1:] ** 2 + _ROUNDING).any(axis=1)
        found = [faults > 0, stalled, paths.exhausted, ~(after >= 0), ~(ends > 1), missed]
        faults = np.select(found, [faults, ENDLESS, SHARP, NOT_FINITE, STEEP, SHARP])
        if longest > _CAREFUL and (missed & ~paths.exhausted & (faults == SHARP)).any():
            return self.roll(values, count, _CAREFUL)
        return Rolling(paths, ends, faults)

    def _late_start(self, values: Values, start: Array, end: Array, height: Array) -> tuple[Array, ...]:
        """A point on the way down with enough e-folds left, the way, and whether the slope goes on for ever.

        A plateau may hold 1e30 e-folds. Slow roll at the greatest speed so far counts too few of those
        that remain, so no step or inflection point is skipped.
        """
        rows = np.arange(len(start))
        sides = (self.height(values, rows, start[:, None] + way * _DISTANCES) for way in (-1, 1))
        left, right = (_first(side / height[:, None] < 1 - _ROUNDING) for side in sides)
        way = np.where(np.isnan(end), np.where(left <= right, -1, 1), np.sign(end - start))
        reach = np.fmin(_DISTANCES, abs(end - start)[:, None])
        endless = None
        for _ in range(3):
            log_v = np.log(self.height(values, rows, start[:, None] + way[:, None] * reach) / height[:, None])
            drops, widths = -np.diff(log_v), np.diff(reach)
            going = (drops > -_ROUNDING) & (drops < 1.5 * widths)
            stop = _first(~going)
            if endless is None:
                endless = np.isnan(end) & (going.all(axis=1) | (log_v[rows, stop] < -200))
            efolds = widths / np.maximum.accumulate(np.maximum(drops / widths, 1e-12), axis=1)
            efolds[np.arange(efolds.shape[1]) >= stop[:, None]] = 0
            skipped = np.maximum(_first(np.cumsum(efolds[:, ::-1], axis=1)[:, ::-1] < _FOLLOWED) - 1, 0)
            furthest = reach[rows, np.minimum(stop + 1, efolds.shape[1])]
            reach = np.linspace(reach[rows, skipped], furthest, 200, axis=1)
        return start + way * reach[:, 0], way, np.asarray(endless)


def _first(holds: Array) -> Array:
    """The first column of each row in which it holds, or else the number of columns."""
    return np.asarray(np.where(holds.any(axis=1), holds.argmax(axis=1), holds.shape[1]))
