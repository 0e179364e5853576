"""Dark energy that is constant within bins of redshift: in its w, or in its density."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.model import Model
from friedmann.cosmology.parts.dark_energy import DarkEnergy
from friedmann.cosmology.parts.gravity import GeneralRelativity
from friedmann.errors import InputError
from friedmann.parameters.priors import Prior, Uniform

EDGES = (0.0, 0.7, 1.4, 2.1)
MOST_BINS = 30
W_PRIOR, DENSITY_PRIOR = Uniform(-3, 1), Uniform(-2, 4)


@dataclass(frozen=True)
class Binned:
    """The density over today's. Beyond the last edge it stays as it is there; the future is the first bin."""

    edges: tuple[float, ...]
    of: Literal["w", "X"]

    @property
    def arguments(self) -> tuple[str, ...]:
        first = 1 if self.of == "w" else 2
        return ("z", *(f"{self.of}_{place}" for place in range(first, len(self.edges))))

    def __call__(self, values: Values, **columns: Array) -> Array:
        z, levels = columns["z"], np.column_stack([values[name] for name in self.arguments[1:]])
        if self.of == "X":
            levels = np.column_stack([np.ones(len(levels)), levels])
            place = np.searchsorted(self.edges[1:-1], z, side="right")
            return np.asarray(levels[:, place] if z.ndim == 1 else np.take_along_axis(levels, place, axis=1))
        edges = np.log1p(self.edges)
        lengths = np.clip(np.log1p(z)[..., None], [-np.inf, *edges[1:-1]], edges[1:]) - edges[:-1]
        slopes = 3 * (1 + levels)
        return np.asarray(
            np.exp(slopes @ lengths.T if z.ndim == 1 else np.einsum("nk,nmk->nm", slopes, lengths))
        )


def _binned(name: str, history: Binned, prior: Prior, description: str, title: str) -> Model:
    edges, listed = history.edges, ",".join(f"{edge:.12g}" for edge in history.edges)
    if not isinstance(prior, Prior):
        raise InputError(f"The prior of {name} must be Uniform, LogUniform or Gaussian, not {prior!r}.")
    # A step in the density would be an infinite pressure.
    of_w = history.of == "w"
    return Model.of(
        name if edges == EDGES else f"{name}:{listed}",
        DarkEnergy(
            history, breaks=edges[1:] if of_w else edges[1:-1], perturbations="ppf" if of_w else "unknown"
        ),
        GeneralRelativity(),
        defaults=dict.fromkeys(history.arguments[1:], prior),
        description=f"{description} between the redshifts {listed.replace(',', ', ')}.",
        labels={each: f"{history.of}_{{{each[2:]}}}" for each in history.arguments[1:]},
        title=f"{title} in {len(edges) - 1} bin{'s' * (len(edges) > 2)}",
    )


def _checked(edges: Sequence[float], fewest: int) -> tuple[float, ...]:
    try:
        numbers = np.array(edges, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise InputError(
            f"The edges of the bins must be redshifts, such as 0,0.5,1,2, not {edges!r}."
        ) from None
    if numbers.ndim > 1 or not numbers.size:
        raise InputError("The edges of the bins must be one list of redshifts, such as 0,0.5,1,2.")
    numbers = numbers if numbers[0] == 0 else np.append(0, numbers)
    if not (np.isfinite(numbers).all() and (np.diff(numbers) > 0).all()):
        raise InputError("The edges of the bins must be finite, and rise from z = 0.")
    if not fewest < len(numbers) <= MOST_BINS + 1:
        raise InputError(
            f"These edges make {len(numbers) - 1} bin(s); there must be {fewest} to {MOST_BINS}."
        )
    return tuple(numbers.tolist())


def binned_w(edges: Sequence[float] = EDGES, prior: Prior = W_PRIOR) -> Model:
    """Dark energy with w = w_1, w_2, … between these redshifts, and w = −1 beyond the last."""
    return _binned("binned-w", Binned(_checked(edges, 1), "w"), prior, "Constant w", "w(z)")


def binned_density(edges: Sequence[float] = EDGES, prior: Prior = DENSITY_PRIOR) -> Model:
    """Dark energy with X_2, X_3, … times today's density in the later bins. The last has no end."""
    return _binned("binned-density", Binned(_checked(edges, 2), "X"), prior, "Constant density", "Density")
