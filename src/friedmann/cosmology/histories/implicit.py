"""Models whose H² is the root of an equation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.functions import decorator
from friedmann.cosmology.numerics.bound import Bound
from friedmann.cosmology.parts.history import Expansion
from friedmann.errors import InputError
from friedmann.parameters.priors import Prior
from friedmann.usercode.faults import record
from friedmann.usercode.functions import UserFunction

# The ladder of |ln(1+z)| along which a root is followed: rungs 0.08 apart today, 0.3 at recombination.
_LADDER = 2 * np.sinh(np.arange(100) * 0.04)
_NUDGE = 1e-6
# Newton's last step, which leaves an error of about its square.
_ROOT_TOLERANCE = 3e-7
_MOST_ITERATIONS = 30
_MOST_HALVINGS = 6


class Implicit:
    """The root E2 of a residual, on the branch that passes through E2 = 1 today. NaN where that ends."""

    def __init__(self, residual: UserFunction) -> None:
        if "E2" not in residual.arguments:
            raise InputError(f"{residual.name} must take the unknown H²/H0² as an argument named E2.")
        self.residual = residual
        self.arguments = tuple(name for name in residual.arguments if name != "E2")

    def solve(self, values: Values, breaks: Array, fine_grid: bool) -> "_Branch":
        return _Branch(Bound(self.residual, values))


class _Branch:
    def __init__(self, residual: Bound) -> None:
        self._residual, self._all = residual, np.arange(residual.count)
        zero = np.zeros(residual.count)
        root, slope = self._newton(self._all, zero, zero, zero)
        today = np.array([zero, root, zero + 1, np.sign(slope)])
        self._ladders = {1: [today], -1: [today]}

    def _newton(self, rows: Array, x: Array, guess: Array, side: Array) -> tuple[Array, Array]:
        """ln E2 at ln(1+z) = x, and the residual's slope. A slope against `side` is another branch's."""
        residual = self._residual
        inputs = residual.parameters(rows) | residual.supplied(rows, x)
        root, slopes = np.full(len(rows), np.nan), np.full(len(rows), np.nan)
        active = np.arange(len(rows))
        for _ in range(_MOST_ITERATIONS):
            here = np.broadcast_to(residual(inputs | {"E2": np.exp(guess)})[0], guess.shape)
            slope = (residual(inputs | {"E2": np.exp(guess + _NUDGE)})[0] - here) / _NUDGE
            step = np.where(slope * side >= 0, -here / slope, np.nan)
            guess = guess + np.clip(step, -0.3, 0.3)
            done, going = np.abs(step) <= _ROOT_TOLERANCE, np.abs(step) > _ROOT_TOLERANCE
            root[active[done]], slopes[active[done]] = guess[done], slope[done]
            if not going.any():
                break
            if not going.all():
                active, guess, side = active[going], guess[going], side[going]
                inputs = {name: column[going] for name, column in inputs.items()}
        return root, slopes

    def _follow(self, rows: Array, start: Array, end: Array, halvings: int = _MOST_HALVINGS) -> Array:
        """Carry states from `start`, with rows x, ln E2, its rate and the branch's side, to x = end.

        Where Newton's method fails, or lands far from the prediction, the step is repeated in two halves.
        """
        x, log_e2, rate, side = start
        guess = log_e2 + rate * (end - x)
        root, _ = self._newton(rows, end, guess, side)
        rate = np.where(np.abs(end - x) > 1e-6, (root - log_e2) / (end - x), rate)
        state = np.array([end, root, rate, side])
        again = np.flatnonzero(np.isfinite(log_e2) & ~(np.abs(root - guess) < 0.1))
        if halvings and len(again):
            middle = self._follow(rows[again], start[:, again], (x + end)[again] / 2, halvings - 1)
            state[:, again] = self._follow(rows[again], middle, end[again], halvings - 1)
        return state

    def _rungs(self, direction: int, top: int) -> Array:
        """The states on the rungs up to `top`, shape (rungs, 4, points)."""
        ladder = self._ladders[direction]
        for rung in _LADDER[len(ladder) : top + 1]:
            ladder.append(self._follow(self._all, ladder[-1], np.full(len(self._all), direction * rung)))
        return np.array(ladder[: top + 1])

    def __call__(self, rows: Array, z: Array) -> Array:
        x = np.broadcast_to(np.log1p(z), (len(rows), z.shape[-1]))
        log_e2 = np.full(x.shape, np.nan)
        for direction, wanted in ((1, x >= 0), (-1, x < 0)):
            if wanted.any():
                rung = np.searchsorted(_LADDER, direction * x[wanted], side="right") - 1
                owner = rows[np.nonzero(wanted)[0]]
                start = self._rungs(direction, rung.max())[rung, :, owner].T
                log_e2[wanted] = self._follow(owner, start, x[wanted])[1]
        if (np.isnan(log_e2) & (x >= 0))[self._residual.has_budget(rows)].any():
            record(f"The root of {self._residual.name} cannot be followed from E2 = 1 today to the data")
        return np.asarray(np.exp(log_e2))


def implicit(function: Callable[..., Any] | None = None, /, **defaults: Prior | float) -> Any:
    """Make a Model from an equation F(z, E2, ...) = 0 for E2 = H²/H0². The function returns F.

    Of several roots, the one is taken that is reached continuously from E2 = 1 today.
    """
    return decorator(function, Expansion, defaults, solver=Implicit)
