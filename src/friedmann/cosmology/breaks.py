"""Find the steps and kinks of a user's function once, so that every integral can be split at them.

Adaptive quadrature would find them anyway, but anew at each point. A break that is missed costs only time.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.background import Background
from friedmann.cosmology.histories.integrated import Integrated
from friedmann.cosmology.model import Model
from friedmann.errors import InputError
from friedmann.usercode.faults import watching

DRAWS = 4
_GRID = np.linspace(0, 1, 600)
_EARLIEST = 9.0  # ln(1+z)
_ZOOM = np.linspace(0, 1, 17)
_MOST_BREAKS = 40


def _outliers(curve: Array) -> list[int]:
    """The middles of the fourth differences that dwarf those a few nodes away on both sides."""
    jolts = np.abs(np.diff(curve, 4))
    padded = np.pad(jolts, 7, constant_values=0)
    around = np.lib.stride_tricks.sliding_window_view(padded, 15)
    beside, near = around[:, [0, 1, 2, 12, 13, 14]].max(axis=1), around[:, 4:11]
    sharp = (jolts > 30 * beside + 1e-11 * np.abs(curve[2:-2])) & (near.argmax(axis=1) == 3)
    return list(np.flatnonzero(sharp)[:_MOST_BREAKS] + 2)


def _located(function: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """Close in on the largest second difference between each pair of ends."""
    for _ in range(9):
        nodes = low[:, None] + (high - low)[:, None] * _ZOOM
        middle = np.abs(np.diff(function(nodes.ravel()).reshape(nodes.shape), 2)).argmax(axis=1) + 1
        low, high = (
            nodes[np.arange(len(nodes)), np.clip(middle + side, 0, len(_ZOOM) - 1)] for side in (-1, 1)
        )
    return np.asarray((low + high) / 2)


def _breaks_of(background: Background) -> Array:
    """ln(1+z) of the breaks of one universe."""
    history = background.model.history.function

    def function(x: Array) -> Array:
        if isinstance(history, Integrated):
            return np.asarray(history.slope(background.values, np.expm1(x))[0])
        return np.asarray(background.history(np.expm1(x))[1][0])

    x = np.sinh(_GRID * np.arcsinh(4 * _EARLIEST)) / 4
    jumps = np.array(_outliers(function(x)), dtype=int)
    return _located(function, x[jumps - 2], x[jumps + 2]) if len(jumps) else np.empty(0)


def with_breaks(model: Model, draws: Values) -> Model:
    """The model with the breaks that lie at one redshift, or at one parameter's value, in all these draws."""
    history = model.history
    if (
        history.breaks
        or history.is_constant
        or (history.is_solved and not isinstance(history.function, Integrated))
    ):
        return model
    breaks: list[float | str] = []
    # Whatever is wrong with the function, the model check will say it better.
    with suppress(InputError), watching(), np.errstate(all="ignore"):
        universes = Background(model, draws)
        if not len(first := _breaks_of(universes[np.arange(1)])):
            return model
        found = [first, *(_breaks_of(universes[np.array([row])]) for row in range(1, len(universes)))]

        def everywhere(x: Array) -> bool:
            return all((np.abs(own - at) < 1e-7).any() for own, at in zip(found, x, strict=True))

        breaks += [name for name in model.parameters if everywhere(np.log1p(universes.values[name]))]
        breaks = [name for name in breaks if np.ptp(universes.values[str(name)])]
        breaks += [float(f"{np.expm1(x):.7g}") for x in first if everywhere(np.full(len(found), x))]
    return model.having(replace(history, breaks=tuple(breaks))) if breaks else model
