"""Which features a response depends on: refit without each in turn (Hatefi et al., appendix B.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.networks.recipe import Recipe
from friedmann.networks.surrogate import SURROGATE_RECIPE, checked_table, held_out_mse, random_split
from friedmann.networks.trainer import member_seeds

FULL, NOISE = "full model", "noise"


@dataclass(frozen=True, eq=False)
class Ablation:
    """Test MSEs, one per fold, by the feature removed. The first key is FULL and the last is NOISE.

    NOISE is a column of random numbers that was added to the table. Removing it loses nothing, so it
    shows how far chance and overfitting move the MSE.
    """

    test_mse: dict[str, Array]

    def mean(self, name: str) -> float:
        return float(self.test_mse[name].mean())

    def interval(self, name: str) -> tuple[float, float]:
        """Student's 95% interval for the mean MSE over folds."""
        return _interval(self.test_mse[name])

    def matters(self, name: str) -> bool:
        """Whether the error without the feature exceeds those of FULL and NOISE, fold by fold, at 95%.

        NOISE alone would flatter an idle feature, because a network that overfits gains by losing the noise.
        """
        return all(_interval(self.test_mse[name] - self.test_mse[other])[0] > 0 for other in (FULL, NOISE))


def _interval(values: Array) -> tuple[float, float]:
    from scipy import stats

    if len(values) < 2:
        raise InputError("One fit gives no interval: give `folds` to the ablation.")
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return float(values.mean() - margin), float(values.mean() + margin)


def ablate(
    inputs: ArrayLike,
    responses: ArrayLike,
    recipe: Recipe = SURROGATE_RECIPE,
    *,
    names: Sequence[str] | None = None,
    folds: int | None = None,
    seed: int = 0,
    checkpoint: Path | None = None,
) -> Ablation:
    """Fit the table with every feature, and without each, on one 80:20 split or on each of `folds` folds.

    The folds are equal: rows left over are always trained on. `names` defaults to x0, x1, ...
    """
    inputs, responses = checked_table(inputs, responses, recipe)
    rows, features = inputs.shape
    labels = [FULL, *(names if names is not None else (f"x{i}" for i in range(features))), NOISE]
    if not len(set(labels)) == len(labels) == features + 2:
        raise InputError(f"Give {features} different names, none of them {FULL!r} or {NOISE!r}.")
    if folds is not None and not 2 <= folds <= rows:
        raise InputError(f"The number of folds must be from 2 to {rows}, not {folds}.")

    random = np.random.default_rng([seed, 3])
    inputs = np.column_stack([inputs, random.normal(size=rows)])
    masks = np.vstack([np.ones(features + 1, bool), ~np.eye(features + 1, dtype=bool)])
    if folds is None:
        training, test = random_split(rows, seed)
    else:
        order, size = random.permutation(rows).astype(np.uint32), rows // folds
        turns = np.array([np.roll(order, -fold * size) for fold in range(folds)])
        test, training = np.hsplit(np.tile(turns, (len(labels), 1)), [size])
        masks = masks.repeat(folds, axis=0)
    seeds = member_seeds(seed, len(masks))
    errors = held_out_mse(inputs, responses, recipe, seeds, training, test, masks, checkpoint)
    return Ablation(dict(zip(labels, errors.reshape(len(labels), -1), strict=True)))
