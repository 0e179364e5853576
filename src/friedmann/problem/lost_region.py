"""Points that a fault in a user's code, or a failed solver, left with zero likelihood."""

from collections.abc import Sequence

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.growth import growth
from friedmann.cosmology.models.catalogue import MODELS
from friedmann.cosmology.parts.gravity import Coupling
from friedmann.inference.posterior import Check
from friedmann.problem.problem import Problem
from friedmann.usercode.faults import watching

# Nudged by a third of its width, a posterior whose density at an edge is 5% of its peak loses this share.
# The shorter nudge shows that it touches the edge, and does not end just before it.
_NUDGES, _LOST_SHARES = (0.33, 0.06), (0.002, 0.0)
_PRIOR_DRAWS, _TRACED = 1024, 24


def lost_region(problem: Problem, draws: Array, faults: Sequence[str]) -> tuple[list[Check], list[str]]:
    """A failed check if a fault cuts into the posterior of these draws, else remarks on any of `faults`."""
    offsets = draws - draws.mean(axis=0)
    steps = np.roll(offsets, 1, axis=0) * np.resize([1, -1], (len(draws), 1))
    causes: list[str] = []
    for nudge, most in zip(_NUDGES, _LOST_SHARES, strict=True):
        share, causes = _lost_to_faults(problem, draws + nudge * steps)
        if share <= most:
            return [], _remarks(problem, faults)
    detail = (
        f"{causes[0]}. Those points got zero likelihood, and they cut into the posterior. Mend the code; or, "
        "if they really are impossible, cut them from the prior with `where` or a narrower range."
    )
    return [Check("no error cuts the posterior", False, detail)], []


def _remarks(problem: Problem, faults: Sequence[str]) -> list[str]:
    """First the faults, and then any effect on the evidence, which is all that a paper needs."""
    if not faults:
        return []
    share, _ = _lost_to_faults(problem, problem.space.sample(np.random.default_rng(0), _PRIOR_DRAWS))
    cost = -np.log1p(-min(share, 1 - 1 / _PRIOR_DRAWS))
    if share <= 0.005:
        return [f"{'. '.join(faults)}. That lost under 1% of the prior, and none of the posterior."]
    effect = f"About {share:.0%} of the prior, away from the posterior, got zero likelihood"
    return [f"{'. '.join(faults)}.", f"{effect}, which lowers ln Z by {cost:.2f}."]


def _lost_to_faults(problem: Problem, points: Array) -> tuple[float, list[str]]:
    """The share of the points that faults, rather than physics or the prior, rule out; and some faults."""
    inside = points[np.isfinite(problem.space.log_prior(points))]
    with watching():
        lost = inside[~np.isfinite(problem.chi2(inside))] if len(inside) else inside
    causes = [cause for point in lost[:_TRACED] if (cause := _cause(problem, point))]
    return len(lost) / len(points) * len(causes) / max(len(lost[:_TRACED]), 1), causes


def _cause(problem: Problem, point: Array) -> str:
    with watching() as faults:
        problem.chi2(point[None])
        cause = "" if faults else _undefined(problem, point)
    return f"{cause} for {problem.space.describe(point)}" if cause else "".join(faults[:1])


def _undefined(problem: Problem, point: Array) -> str:
    """NumPy's math errors raise nothing, so look for NaN in each part of the model that the user wrote."""
    model, z, universe = problem.model, problem.redshifts, problem.predictions(point[None])
    e2 = universe.e2(z)[0]
    if not (e2 > 0).all():
        # A universe that ends has H² ≤ 0 before it has no value. A solver records its own faults.
        first = np.argmin(e2 > 0)
        own = not model.history.is_solved and all(model.history != other.history for other in MODELS.values())
        return f"{model.name} gives NaN at z = {z[first]:.3g}" if own and np.isnan(e2[first]) else ""
    own = isinstance(model.gravity, Coupling) and all(
        model.gravity != other.gravity for other in MODELS.values()
    )
    if own and problem.requirements.growth and np.isnan(growth(universe, np.array([problem.z_max]))).any():
        return f"The law of gravity of {model.name} gives NaN, or has a pole,"
    return ""
