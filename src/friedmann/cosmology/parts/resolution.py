"""Whether a table can follow a function. CLASS joins rows by cubic splines, which ring at a step."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.part import NoSpectra

_MOST_ROWS = 20_000


class Resolved(NamedTuple):
    """A function at nodes. `misfit`, from 0 to 1, is the spline's worst error over what was allowed."""

    nodes: Array
    values: Array
    misfit: float


def resolve(
    function: Callable[[Array], Array],
    nodes: Array,
    allowed: Callable[[Array, Array], Array] | float,
    refusal: Callable[[float], str],
    finest: Callable[[Array], Array] | float = np.inf,
) -> Resolved:
    """Halve the steps between `nodes` until a spline meets the function at their middles.

    `function` may give several rows of values.
    `allowed(x, value)` is the error that does no harm. `finest(x)` is the shortest step that CLASS can use;
    by default none is halved. If those do not serve, raise NoSpectra with `refusal(x)` at the worst place.
    """
    from scipy.interpolate import CubicSpline

    while True:
        middles = (nodes[1:] + nodes[:-1]) / 2
        values, between = function(nodes), function(middles)
        if len(
            lost := np.append(nodes[_worst(~np.isfinite(values))], middles[_worst(~np.isfinite(between))])
        ):
            raise NoSpectra(refusal(lost[0]))
        error = abs(CubicSpline(nodes, values, axis=-1)(middles) - between)
        misfit = _worst(error / (allowed(middles, between) if callable(allowed) else allowed))
        if misfit.max() <= 1:
            return Resolved(nodes, values, float(misfit.max()))
        halved = (misfit > 1) & (np.diff(nodes) > 2 * (finest(middles) if callable(finest) else finest))
        if not halved.any() or len(nodes) > _MOST_ROWS:
            raise NoSpectra(refusal(middles[misfit.argmax()]))
        nodes = np.union1d(nodes, middles[halved])


def _worst(rows: Array) -> Array:
    return np.asarray(np.atleast_2d(rows).max(axis=0))
