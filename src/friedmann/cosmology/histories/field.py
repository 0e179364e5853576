"""Models stated by the potential of a scalar field, whose budget is closed by V's scale or by Λ."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.functions import decorator, number_or_function
from friedmann.cosmology.histories.motion import EARLIEST_START, Motion, Precision
from friedmann.cosmology.numerics.bound import Bound
from friedmann.cosmology.numerics.integrator import MOST_STEPS, Paths
from friedmann.cosmology.numerics.roots import broyden, crossing
from friedmann.cosmology.parts.dark.coupled_field import CoupledField
from friedmann.cosmology.parts.dark.coupled_motion import CoupledPotential
from friedmann.cosmology.parts.dark.interaction import APPARENT
from friedmann.cosmology.parts.field import ScalarField
from friedmann.cosmology.signatures import user_function
from friedmann.errors import InputError
from friedmann.parameters.priors import Prior
from friedmann.usercode.faults import record, watching
from friedmann.usercode.functions import UserFunction

# An early field is only a part of all there is. Dark energy thaws among matter, where the series is best.
_DARK_ENERGY, _BESIDE_LAMBDA, _EARLY = Precision(3e-8, 5e-4), Precision(3e-8, 3e-5), Precision(3e-6, 2e-4)
# What shooting may leave in the density, and in the peak's place and height.
_CLOSURE, _PEAK = 1e-6, 1e-5
_LONGEST_WAIT = 30.0  # e-folds
_MOST_TURNS = 12
# After this ln(1+z), below this share of the density and with so many turns, a power law may stand in.
_RECOMBINED, _FADED, _TURNS_AVERAGED = 6.5, 2e-3, 8
_AMPLITUDES = np.outer([1, -1], np.logspace(-1, -5, 5))  # as shares of the first
_LITTLE_MATTER = 0.2
_MOVES = np.geomspace(1e-3, 30, 200)  # of the field from its start, in reduced Planck masses


@dataclass(frozen=True)
class Field:
    """The field of N universes in reduced Planck masses. Densities are over today's critical density.

    Attributes:
        start: Shape (N,): where it rests at early times.
        span: Shape (N, 2): its lowest and highest value up to today.
        constant: Shape (N,): the density of Λ beside it.
        potential: V of shape (N, M), for φ of shape (M,) or (N, M).
        density: The field's own density, for z of those shapes.
    """

    start: Array
    span: Array
    constant: Array
    potential: Callable[[Array], Array]
    density: Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Potential:
    """The dark energy of a field and any Λ beside it. `potential` describes the attributes."""

    shape: UserFunction
    start: UserFunction
    beside_lambda: bool
    peak: UserFunction | None

    def __post_init__(self) -> None:
        if changing := {"z", "fluids"} & set(self.shape.arguments):
            raise InputError(
                f"A potential is a function of phi and parameters. It cannot take {min(changing)}."
            )

    @property
    def arguments(self) -> tuple[str, ...]:
        functions = (*filter(None, [self.peak]), self.shape, self.start)
        return tuple(dict.fromkeys(["z", *(a for f in functions for a in f.arguments if a != "phi")]))

    def solve(self, values: Values, breaks: Array, fine_grid: bool) -> "SolvedField":
        return SolvedField(self, values, fine_grid)

    def outline(self, values: Values) -> list[Array]:
        """All that the field's motion depends on, as blocks of shape (N, M) that are exact to rounding.

        That is V on both sides of the start, without the factor or the constant that the budget replaces.
        """
        rows = np.arange(len(values["Omega_de"]))
        start = Bound(self.start, values).at(rows, np.zeros(len(rows)))
        motion = Motion(self.shape, values, start, _DARK_ENERGY, False)
        shape = motion.shape(rows, start[:, None] + np.concatenate([-_MOVES, _MOVES]))
        level = motion.level[:, None]
        shape = shape - level if self.beside_lambda and not self.peak else shape / level
        outline = np.nan_to_num(np.arcsinh(shape), posinf=0, neginf=0)
        return [outline, *(self.peak(values).T[:, :, None] if self.peak else ())]


def _slow_roll(steepness: Array, share: Array) -> Array:
    """About ln(V at the start/ρ today), from 1 + w = (λF)²/3 (Scherrer and Sen 2008), with a correction."""
    root, square = np.sqrt(np.minimum(share, 0.999)), np.minimum(steepness**2, 3)
    thawed = (1 / root - (1 / root**2 - 1) * np.arctanh(root)) ** 2
    return np.asarray(
        square * (2 / 3 * (np.arctanh(root) / root - 1) - thawed / 6) / (1 - 0.21 * square * thawed)
    )


def _shoot(
    miss: Callable[[Array, Array], Array], guess: Array, first: Array, sensitivity: Array, longest: float
) -> Array:
    """Improve the guesses whose `first` miss matters. Returns which of them found no root."""
    failed = np.zeros(len(guess), dtype=bool)
    if len(rows := np.flatnonzero(np.abs(first) * sensitivity > _CLOSURE)):
        start, slope, limit = (
            (guess - first)[None, rows],
            np.ones((1, len(rows))),
            _CLOSURE / sensitivity[rows],
        )
        failed[rows] = np.isnan(broyden(lambda some, x: miss(rows[some], x), start, slope, limit, longest)[0])
    return failed


class SolvedField:
    """The dark-energy density of a batch, with the budget closed."""

    def __init__(self, potential: Potential, values: Values, fine_grid: bool) -> None:
        self._budget, self._name, self._fine_grid = values["Omega_de"], potential.shape.name, fine_grid
        self._all = rows = np.arange(len(self._budget))
        start = Bound(potential.start, values).at(rows, np.zeros(len(rows)))
        precision = _EARLY if potential.peak else _BESIDE_LAMBDA if potential.beside_lambda else _DARK_ENERGY
        self._motion = motion = Motion(potential.shape, values, start, precision, fine_grid)
        # The ln(1+z) of each solution that counts as today, and how far beyond that it is known.
        self._today, self._future = np.zeros(len(rows)), 0.0
        self._factor, self._constant = np.ones(len(rows)), np.zeros(len(rows))
        self._note(
            ~np.isfinite(motion.level + motion.slope), "has a potential that is not finite at the start"
        )
        self.first_slope, self._fades = motion.slope / motion.level, np.zeros(len(rows), dtype=bool)
        if potential.peak:
            self._fades = self._has_sextic_floor() & (not fine_grid)
            self._place_peak(potential.peak(values).T)
        if potential.beside_lambda:
            self._close_by_constant()
        else:
            self._close_by_height()

    def _note(self, lost: Array, what: str) -> None:
        if lost.any():
            record(f"The field of {self._name} {what}")

    def _note_failures(self, lost: Array) -> None:
        motion = self._motion
        lost = lost & np.isfinite(motion.level + motion.slope + motion.trial.height)
        rolling_early, exhausted = motion.origin >= EARLIEST_START, motion.paths.exhausted
        self._note(lost & rolling_early, "does not start frozen: it already rolls at z = 1e13")
        self._note(lost & exhausted, f"oscillates too fast to be followed in {MOST_STEPS:,} steps")
        self._note(
            lost & ~rolling_early & ~exhausted, "runs away, to where V is not finite or the expansion stops"
        )

    def _has_sextic_floor(self) -> Array:
        """Whether V ∝ φ⁶ all the way down. Then the density falls as one power, faster than radiation."""
        with watching():
            shape = self._motion.shape(self._all, self._motion.start[:, None] * _AMPLITUDES.ravel())
        powers = -np.diff(np.log10(shape.reshape(-1, *_AMPLITUDES.shape)))
        return np.asarray((abs(powers - 6) < 0.1).all(axis=(1, 2)))

    def _follow(self, rows: Array) -> None:
        """Until today, or until an early field that oscillates fast no longer matters."""
        motion = self._motion
        (turns, sign), faded = np.zeros((2, len(self._all))), np.zeros(len(self._all), dtype=bool)

        def finished(rows: Array, x: Array, state: Array) -> Array:
            turns[rows] += state[1] * sign[rows] < 0
            sign[rows] = state[1]
            late = self._fades[rows] & (turns[rows] > _TURNS_AVERAGED) & (x < _RECOMBINED) & (x > 2)
            if late.any():
                some = rows[late]
                faded[some] = motion.density(some, state[:, late]) < _FADED * motion.rest(some, x[late])
            return np.asarray(faded[rows] | ~(x > self._today[rows] - self._future))

        motion.solve(rows, finished)
        if faded.any():
            motion.go_on_as_power_law(np.flatnonzero(faded))

    def _at_today(self, rows: Array, before: float = 0.0) -> Array:
        return np.asarray(self._motion.history(rows, self._today[rows, None] + before)[:, 0])

    def _root(self, function: Callable[[Array, Array, Array], Array], rows: Array, paths: Paths) -> Array:
        """The ln(1+z) in each last step at which function(rows, ln(1+z), state) rises through zero."""
        steps, origin = paths.last_steps, self._motion.origin[rows]
        t = crossing(
            lambda t: function(rows, origin - t, paths.within(steps, t)), paths.starts[steps], paths.ends
        )
        return np.asarray(origin - t)

    def _close_by_constant(self) -> None:
        constant = self._motion.trial.constant

        def miss(rows: Array, trial: Array) -> Array:
            constant[rows] = trial[0]
            self._follow(rows)
            return np.asarray(trial + self._at_today(rows) - self._budget[rows])

        first = miss(self._all, self._budget[None])[0]
        self._note_failures(np.isnan(first))
        # Λ matters to the field only as far as the field still changes when Λ begins to count.
        sensitivity = np.minimum(np.abs(self._at_today(self._all, 1.0) - self._at_today(self._all)), 1)
        failed = _shoot(miss, self._budget, first, sensitivity, np.inf)
        self._note(failed, "has no Λ beside it that gives H(0) = H0")
        self._factor[failed] = np.nan
        self._constant = self._budget - self._at_today(self._all)

    def _close_by_height(self) -> None:
        """Among matter alone, a higher potential gives the same history at an earlier time.

        So the field is followed until it has today's share, and that moment is called today. Only radiation
        and curvature spoil this, and only where they do is the field solved again with a better height.
        """
        motion, height = self._motion, self._motion.trial.height
        fluids_today = motion.fluids.at(np.ones(len(height)))
        # With next to no matter the shooting is slow, and the universe is far from all early-time data.
        lenient = len(motion.fluids.today) > 1 and not self._fine_grid
        slack = np.maximum((_LITTLE_MATTER / fluids_today) ** (5 * lenient), 1)
        motion.tolerance *= np.minimum(slack, 300)
        turns, sign = np.zeros(len(height)), np.zeros(len(height))

        def excess(rows: Array, x: Array, state: Array) -> Array:
            ratio = motion.density(rows, state) / motion.fluids[rows].at(np.exp(x))
            return np.asarray(np.log(ratio * fluids_today[rows] / self._budget[rows]))

        def finished(rows: Array, x: Array, state: Array) -> Array:
            turns[rows] += state[1] * sign[rows] < 0
            sign[rows] = state[1]
            return np.asarray(
                ~(excess(rows, x, state) < 0) | (x < -_LONGEST_WAIT) | (turns[rows] > _MOST_TURNS)
            )

        def miss(rows: Array, log_height: Array) -> Array:
            height[rows], turns[rows], sign[rows] = np.exp(log_height[0]), 0, 0
            self._today[rows] = self._root(excess, rows, motion.solve(rows, finished))
            fluids_then = motion.fluids[rows].at(np.exp(self._today[rows]))
            return np.asarray(np.log(fluids_then / fluids_today[rows]))[None]

        self._note(motion.level <= 0, "starts where V ≤ 0, so no height of V closes the budget")
        guess = np.log(self._budget / motion.level) + _slow_roll(motion.slope / motion.level, self._budget)
        first = miss(self._all, guess[None])[0]
        lost = np.isnan(first) & (self._budget > 0) & (motion.level > 0)
        oscillates, waited = turns > _MOST_TURNS, motion.origin - motion.paths.ends < -_LONGEST_WAIT
        self._note(lost & oscillates, "oscillates before it has the density Omega_de; try beside_lambda=True")
        self._note(lost & waited, "runs away down too steep a potential, and never has the density Omega_de")
        self._note_failures(lost & ~oscillates & ~waited)
        failed = _shoot(miss, guess, first, self._sensitivity() / slack, 5.0)
        self._note(failed, "has no height of V that gives H(0) = H0")
        self._today[failed] = np.nan
        self._factor = self._budget / self._at_today(self._all)

    def _sensitivity(self) -> Array:
        """About the error in ln ρ per error in ln(height): its fall, weighted by all that is not matter."""
        motion = self._motion
        if len(motion.fluids.today) == 1 and not motion.curvature.any():
            return np.zeros(len(self._all))
        x = self._today[:, None] + (motion.origin - self._today)[:, None] * np.array([0, 0.12, 0.3, 0.6, 1])
        falls = np.abs(np.diff(np.log(motion.history(self._all, x))))
        one_plus_z, today = np.exp((x[:, 1:] + x[:, :-1]) / 2), motion.fluids.today[..., None]
        others = today[1:].sum(axis=0) * one_plus_z + np.abs(motion.curvature[:, None]) / one_plus_z
        return np.asarray((falls * others / (others + today[0])).sum(axis=1) / 6)

    def _place_peak(self, peak: Array) -> None:
        """Shoot on the mass, which sets when the field's share peaks, and the width, which sets how high."""
        motion, trial, (share, redshift) = self._motion, self._motion.trial, peak
        trial.constant[:] = self._budget
        wanted = np.array([np.log1p(redshift), np.log(share / (1 - share))])

        def decline(rows: Array, x: Array, state: Array) -> Array:
            """−d ln(field/rest)/dN."""
            later, earlier = motion.rest(rows, x + np.array([[-1e-3], [1e-3]]))
            return np.asarray(state[1] ** 2 / motion.density(rows, state) - np.log(earlier / later) / 2e-3)

        def finished(rows: Array, x: Array, state: Array) -> Array:
            return np.asarray((decline(rows, x, state) > 0) | (x < 0))

        def miss(rows: Array, logs: Array) -> Array:
            trial.height[rows], trial.width[rows] = np.exp(logs.sum(axis=0)), np.exp(logs[1] / 2)
            x = self._root(decline, rows, motion.solve(rows, finished))
            ratio = motion.history(rows, x[:, None])[:, 0] / motion.rest(rows, x)
            return np.asarray([x, np.log(ratio)] - wanted[:, rows])

        height = 1.6 * share / (1 - share) * motion.rest(self._all, wanted[0]) / motion.level
        # A field thaws when its mass is about 3H, and later the nearer it starts to a hilltop.
        rolling = np.abs(motion.slope) / motion.scale
        delay = 1 + np.log1p(np.abs(motion.bend) / rolling) ** 2 / 2
        mass = 3 * delay * motion.rest(self._all, wanted[0]) / np.maximum(rolling, np.abs(motion.bend))
        guess, slope = np.log([mass, height / mass]), np.outer([0.29, 1], np.ones(len(mass)))
        found = np.isfinite(broyden(miss, guess, slope, _PEAK, 3.0)[0])
        possible = np.isfinite(wanted.sum(axis=0) + motion.level + motion.slope)
        self._note(possible & (motion.slope == 0), "never thaws: V′ is zero where it starts")
        self._note(possible & ~found & (motion.slope != 0), "has no height and width that give that peak")
        trial.height[~found] = np.nan

    def _density(self, rows: Array, z: Array) -> Array:
        x = np.log1p(z)
        with np.errstate(all="ignore"):
            if x.min(initial=0) < -self._future:
                self._future = -float(x.min())
                self._follow(self._all)
            return np.asarray(
                self._factor[rows, None] * self._motion.history(rows, self._today[rows, None] + x)
            )

    def __call__(self, rows: Array, z: Array) -> Array:
        return np.asarray(self._density(rows, z) + self._constant[rows, None])

    def field(self, rows: Array) -> Field:
        motion = self._motion
        if len(faded := rows[motion.faded[rows]]):  # CLASS needs the field's own density today
            self._fades[faded] = False
            self._follow(np.unique(faded))
            self._constant = self._budget - self._at_today(self._all)
            self._note_failures(np.isin(self._all, faded) & np.isnan(self._constant))
        width, height = motion.trial.width[rows, None], (self._factor * motion.trial.height)[rows, None]
        return Field(
            start=width[:, 0] * motion.start[rows],
            span=width * motion.span(rows, self._today[rows]),
            constant=self._constant[rows],
            potential=lambda phi: height * motion.shape(rows, phi / width),
            density=partial(self._density, rows),
        )


def potential(
    function: Callable[..., Any] | None = None,
    /,
    *,
    start: float | Callable[..., Any] | None = None,
    beside_lambda: bool = False,
    peak: Callable[..., Any] | None = None,
    coupling: Callable[..., Any] | Prior | float | None = None,
    **defaults: Prior | float,
) -> Any:
    """Make a Model from the potential V(phi, ...) of a canonical field that is frozen at early times.

    `phi` is in reduced Planck masses. By default the field is the dark energy: V is in any unit, and is
    scaled until H(0) = H0. Each other keyword gives a parameter its prior, or a fixed value.

    Args:
        start: Where the field rests: a number or a function of parameters. By default it is the parameter
            `phi_i`, which is 0 unless it is set.
        beside_lambda: V is in units of today's critical density, and Λ closes the budget.
        peak: For early dark energy beside Λ: a function of parameters that returns the field's largest share
            of the density, and the redshift of that peak. The units of V and `phi` are chosen to give them.
        coupling: Dark matter's mass m(phi, ...) in any unit, for a field that is the dark energy.
    """
    if isinstance(start, Prior):
        raise InputError("To sample where the field starts, give the prior to phi_i in place of start.")
    if start is None:
        start, defaults = _phi_i, {"phi_i": 0.0, **defaults}
    resting, labels = number_or_function(start, "The field's start"), {"phi_i": r"\phi_\mathrm{i}"}
    if callable(coupling):
        if beside_lambda or peak:
            raise InputError("A field with a coupling is the dark energy: leave out beside_lambda and peak.")
        mass, defaults = user_function(coupling, "phi", defaults)
        coupled = partial(CoupledPotential, mass=mass, start=resting)
        fields = {"labels": labels, "remarks": (APPARENT,), "citations": CoupledField.citations}
        return decorator(
            function,
            partial(CoupledField, perturbations="ppf"),
            defaults,
            solver=coupled,
            first="phi",
            **fields,
        )
    if coupling is not None:  # a parameter of that name
        defaults["coupling"] = coupling
    maximum = None if peak is None else UserFunction(peak)
    if maximum:
        maximum.outputs = 2
    solver = partial(Potential, start=resting, beside_lambda=beside_lambda or bool(maximum), peak=maximum)
    part = partial(ScalarField, perturbations="ppf")
    return decorator(function, part, defaults, solver=solver, first="phi", labels=labels)


def _phi_i(phi_i: Array) -> Array:
    return phi_i
