"""The true minima of the distance, by least squares on the spectrum itself.

The distance is a cone, which a network must learn from thousands of points. The spectrum is nearly linear in
the parameters, so Gauss-Newton steps find the cone's tip with a handful.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import least_squares  # Early, so that the study's thread limit reaches SciPy's BLAS.

from friedmann.arrays import Array
from friedmann.cmb.theory import AUTHORS
from friedmann.cosmology import standard
from friedmann.errors import InputError
from friedmann.studies.finite_temperature.design import FIDUCIAL, FREE, HALF_WIDTHS, STANDARD, TERMS, Point
from friedmann.studies.finite_temperature.distance import Distance
from friedmann.theory.emulator.box import Emulator

_SCALES = {**HALF_WIDTHS, "N_eff": 0.05, "Omega_k": 0.004}
# Leaves the emulator's box above the lowest τ that CLASS accepts.
_LOWEST_TAU = 0.02
# A step that would change the spectrum by less than this (μK²) is lost in the solver's scatter.
_SMALLEST_CHANGE = 1.0

AS_PUBLISHED = "as published"
# The settings, and the parameters that stand for the a⁻⁴ and a⁻² terms.
VARIANTS = {
    "conserved pressure": (replace(AUTHORS, conserved_pressure=True), TERMS),
    "Newtonian gauge": (replace(AUTHORS, gauge="newtonian"), TERMS),
    "N_eff and Omega_k": (AUTHORS, ("N_eff", "Omega_k")),
}


@dataclass(frozen=True)
class Minimum:
    """The best point that CLASS was run at.

    Attributes:
        unspent: The change of spectrum (μK²) that one more Gauss-Newton step would make.
        widths: For each free parameter, the shift that changes the spectrum by the solver's scatter once the
            others are refitted. A value within its width cannot be told from zero.
    """

    point: Point
    distance: float
    unspent: float
    widths: Point

    @property
    def linear_estimate(self) -> float:
        """The distance after that step, if the spectrum were linear and free of scatter."""
        return float(np.sqrt(max(self.distance**2 - self.unspent**2, 0)))


@dataclass(frozen=True)
class Variant:
    """Minima by the number of parameters, under one treatment of the two extra `terms`.

    `responses` is the change of spectrum (μK²) for a unit of each term, before any refitting.
    """

    terms: Sequence[str]
    minima: Mapping[int, Minimum]
    responses: Point


def rounded(point: Point) -> Point:
    """On a fine lattice, so that rounding in the linear algebra does not change what CLASS is asked."""
    return {
        name: round(value, 4 - int(np.floor(np.log10(_SCALES[name])))) + 0.0 for name, value in point.items()
    }


def _gauss_newton(slopes: Mapping[str, Array], free: Sequence[str], residual: Array) -> tuple[Array, Array]:
    """The scaled Jacobian (ℓ, free), and the step in units of the scales."""
    jacobian = np.column_stack([slopes[name] * _SCALES[name] for name in free])
    return jacobian, np.linalg.lstsq(jacobian, -residual)[0]


def _moved(point: Point, free: Sequence[str], step: Array) -> Point:
    moves = {name: point[name] + float(move) * _SCALES[name] for name, move in zip(free, step, strict=True)}
    return rounded({**point, **moves})


def locate(distance: Distance) -> Point:
    """Roughly where ΛCDM fits the target, which says where to train the emulator."""
    point: Point = FIDUCIAL
    for _ in range(10):
        slopes = distance.slopes(point, {name: HALF_WIDTHS[name] / 2 for name in STANDARD}, central=False)
        _, step = _gauss_newton(slopes, STANDARD, distance.residuals([point])[0])
        last, point = point, _moved(point, STANDARD, step / max(1, abs(step).max() / 8))
        point = {**point, "tau": max(point["tau"], _LOWEST_TAU)}
        if all(abs(point[name] - last[name]) < HALF_WIDTHS[name] for name in STANDARD):
            return point
    raise InputError("No ΛCDM spectrum was found near the target. Is it a lensed TT spectrum, as D_ℓ in μK²?")


def smooth_minimum(emulator: Emulator, target: Array, free: Sequence[str]) -> tuple[Point, float]:
    """The emulator's least distance inside its box. It averages over the solver's scatter."""
    centre = {name: (low + high) / 2 for name, (low, high) in emulator.box.items()}

    def residual(step: Array) -> Array:
        moved = {name: centre[name] + move * HALF_WIDTHS[name] for name, move in zip(free, step, strict=True)}
        return np.asarray(emulator.spectra(centre | moved)[0, 0] - target)

    fit = least_squares(lambda x: residual(x - 2), np.full(len(free), 2.0), bounds=(1, 3), diff_step=1e-3)
    return _moved(centre, free, fit.x - 2), float(np.linalg.norm(fit.fun))


def _emulated_slopes(emulator: Emulator, point: Point) -> dict[str, Array]:
    """At the nearest point inside the box."""
    steps = np.array([HALF_WIDTHS[name] for name in emulator.box]) / 10
    low, high = np.array(list(emulator.box.values())).T
    inside = np.clip([point[name] for name in emulator.box], low + steps, high - steps)
    above, below = (
        emulator.spectra(dict(zip(emulator.box, (inside + sign * np.diag(steps)).T, strict=True)))[:, 0]
        for sign in (1, -1)
    )
    return dict(zip(emulator.box, (above - below) / (2 * steps[:, None]), strict=True))


def _descend(
    distance: Distance,
    slopes: Callable[[Point], Mapping[str, Array]],
    starts: Sequence[Point],
    free: Sequence[str],
    calls: int,
    scatter: float,
) -> Minimum:
    """Gauss-Newton on CLASS's residuals from the best of `starts`. A step that fails is halved, twice."""
    residuals = distance.residuals(starts)
    if np.isnan(residuals).all():
        raise InputError(
            f"The study needs the spectrum at {dict(starts[0])}. {distance.solver.failures[-1].reason}."
        )
    best = int(np.nanargmin(np.linalg.norm(residuals, axis=1)))
    point, residual, length = starts[best], residuals[best], 1.0
    for call in range(calls + 1):
        jacobian, step = _gauss_newton(slopes(point), free, residual)
        unspent = float(np.linalg.norm(jacobian @ step))
        if call == calls or length < 1 / 4 or length * unspent < _SMALLEST_CHANGE:
            break
        trial = _moved(point, free, length * step)
        (outcome,) = distance.residuals([trial])
        if np.linalg.norm(outcome) < np.linalg.norm(residual):
            point, residual, length = trial, outcome, 1.0
        else:
            length /= 2
    widths = scatter * np.linalg.norm(np.linalg.pinv(jacobian), axis=1) * [_SCALES[name] for name in free]
    return Minimum(
        point, float(np.linalg.norm(residual)), unspent, dict(zip(free, widths.tolist(), strict=True))
    )


def true_minima(distance: Distance, emulator: Emulator, calls: int) -> Variant:
    """Start at the emulator's minima and finish with CLASS, which is not held to the emulator's box."""
    minima, slopes_at = dict[int, Minimum](), partial(_emulated_slopes, emulator)
    for count, free in FREE.items():
        starts = [*(m.point for m in minima.values()), smooth_minimum(emulator, distance.target, free)[0]]
        minima[count] = _descend(distance, slopes_at, starts, free, calls, emulator.error)
    slopes = slopes_at(minima[6].point)
    return Variant(TERMS, minima, {name: float(np.linalg.norm(slopes[name])) for name in TERMS})


def variant_minima(name: str, distance: Distance, emulator: Emulator, start: Point, calls: int) -> Variant:
    """The same under one of VARIANTS. Only the slopes of the two terms need new spectra."""
    settings, terms = VARIANTS[name]
    distance = replace(distance, settings=settings)
    start = {**{term: standard.STANDARD[term].standard or 0.0 for term in terms}, **start}
    extra = distance.slopes(start, {term: _SCALES[term] / 2 for term in terms}, central=True)
    minima: dict[int, Minimum] = {}

    def slopes(point: Point) -> dict[str, Array]:
        return _emulated_slopes(emulator, point) | extra

    for count in FREE:
        free = (*terms, *STANDARD)[-count:]
        minima[count] = _descend(distance, slopes, [start], free, calls, emulator.error)
        start = minima[count].point
    return Variant(terms, minima, {term: float(np.linalg.norm(extra[term])) for term in terms})
