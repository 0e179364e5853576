"""Catch curvature that is written into H(z) under another name, where the distances would not see it."""

from dataclasses import replace

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.history import Expansion
from friedmann.datasets.gaussian import HubbleRates, MeasuredParameter
from friedmann.errors import InputError
from friedmann.problem.problem import Problem

_STEP = 1e-3
_ONE_PLUS_Z = np.geomspace(1, 3.5, 128)
# Shares of a curve that no combination of slopes reproduces.
_ROUNDING, _EXACT, _UNLIKE = 1e-12, 1e-6, 1e-3


def _slopes(problem: Problem, point: Array) -> Array:
    """How H²/H0² changes with each parameter that is not zero, shape (parameters, redshifts)."""
    background = problem.predictions(point[None])
    names = [name for name, value in background.given.items() if value[0]]
    factors = dict(zip(names, 1 + _STEP * np.eye(len(names), len(names) + 1, 1), strict=True))
    given = {
        name: value * factors.get(name, np.ones(len(names) + 1)) for name, value in background.given.items()
    }
    e2 = replace(background, given=given).e2(_ONE_PLUS_Z - 1)
    return np.asarray(e2[1:] - e2[0])


def _miss(slopes: Array, curve: Array) -> float:
    weights = np.linalg.lstsq(slopes.T, curve, rcond=1e-10)[0]
    return float(np.linalg.norm(weights @ slopes - curve) / np.linalg.norm(curve))


def require_declared_curvature(problem: Problem, point: Array) -> None:
    """Refuse a model without Omega_k whose parameters trade a (1+z)² term against matter or a constant.

    One that can do the same with a term in 1 + z is just flexible, as a polynomial is.
    """
    model, space = problem.model, problem.space
    if not isinstance(model.history, Expansion) or "Omega_k" in {*space.names, *space.fixed}:
        return
    if all(isinstance(dataset, HubbleRates | MeasuredParameter) for dataset in problem.data):
        return
    if _has_literal_term(problem, point) or _trades_a_term(problem, point):
        raise InputError(
            f"The model {model.name} has a term in (1+z)², but only a parameter named Omega_k curves the "
            "distances. If the term is curvature, write it as Omega_k*(1+z)**2. If space is flat, say so "
            "with --fix Omega_k=0."
        )


def _has_literal_term(problem: Problem, point: Array) -> bool:
    """Whether H² is exactly Λ, curvature, matter and radiation, with some curvature: Milne's, say."""
    e2 = problem.predictions(point[None]).e2(_ONE_PLUS_Z - 1)[0]
    powers = _ONE_PLUS_Z ** np.array([[0], [3], [4], [2]])
    return bool(np.isfinite(e2).all() and _miss(powers, e2) < _ROUNDING and _miss(powers[:-1], e2) > _EXACT)


def _trades_a_term(problem: Problem, point: Array) -> bool:
    slopes = _slopes(problem, point)
    defined = np.isfinite(slopes).all(axis=0)
    slopes, x = slopes[:, defined], _ONE_PLUS_Z[defined]
    if len(x) <= 2 * len(slopes) or _miss(slopes, x - 1) < _UNLIKE:
        return False
    return min(_miss(slopes, x**2 - x**3), _miss(slopes, x**2 - 1)) < _EXACT
