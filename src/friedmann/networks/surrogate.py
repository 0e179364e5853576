"""A network that stands in for a response known only as a table (Hatefi et al., appendix B.1)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.networks.ensemble import Ensemble
from friedmann.networks.recipe import Recipe
from friedmann.networks.trainer import member_seeds, train

SURROGATE_RECIPE = Recipe(hidden=(16, 16, 16, 16), epochs=1000, learning_rate=1e-3)
TEST_FRACTION = 0.2


@dataclass(frozen=True, eq=False)
class Scaling:
    """The mean and standard deviation of each column. A constant column is only shifted."""

    mean: Array
    sd: Array

    @classmethod
    def of(cls, columns: Array) -> Self:
        constant = np.ptp(columns, axis=0) == 0
        return cls(np.where(constant, columns[0], columns.mean(0)), np.where(constant, 1, columns.std(0)))

    def standardise(self, values: Array) -> Array:
        return np.asarray((values - self.mean) / self.sd)

    def restore(self, values: Array) -> Array:
        return np.asarray(values * self.sd + self.mean)


@dataclass(frozen=True, eq=False)
class Surrogate:
    """A fitted response, in the table's own units. `inputs` are the rows that it was trained on."""

    network: Ensemble
    inputs: Array
    input_scaling: Scaling
    response_scaling: Scaling

    def predict(self, points: ArrayLike) -> Array:
        """The response at one point (features,), or at many (rows, features)."""
        points = np.asarray(points, float)
        if points.shape[-1:] != self.inputs.shape[1:]:
            raise InputError(f"A point has {self.inputs.shape[1]} features, but the shape is {points.shape}.")
        rows = self.input_scaling.standardise(points.reshape(-1, points.shape[-1]))
        return self.response_scaling.restore(self.network.predict(rows)).reshape(points.shape[:-1])

    def gradient(self, point: ArrayLike) -> Array:
        """The exact gradient of `predict` at one point, by the chain rule."""
        slopes = self.network.input_gradient(0, self.input_scaling.standardise(np.asarray(point, float)))
        return np.asarray(slopes[:, 0] * self.response_scaling.sd / self.input_scaling.sd)

    @property
    def training_mse(self) -> Array:
        """One value per epoch."""
        return np.asarray(self.network.training_loss[0] * self.response_scaling.sd**2)

    @property
    def test_mse(self) -> Array:
        """One value per epoch."""
        return np.asarray(self.network.validation_loss[0] * self.response_scaling.sd**2)


@dataclass(frozen=True, eq=False)
class Replicates:
    """The test MSE of each of many independent fits."""

    test_mse: Array

    @property
    def median(self) -> float:
        return float(np.median(self.test_mse))

    @property
    def interval(self) -> tuple[float, float]:
        """The 2.5th and 97.5th percentiles."""
        low, high = np.percentile(self.test_mse, [2.5, 97.5])
        return float(low), float(high)


def fit_surrogate(
    inputs: ArrayLike,
    responses: ArrayLike,
    recipe: Recipe = SURROGATE_RECIPE,
    *,
    seed: int = 0,
    checkpoint: Path | None = None,
) -> Surrogate:
    """Fit `responses` (rows,) from `inputs` (rows, features), with a random fifth kept for testing."""
    inputs, responses = checked_table(inputs, responses, recipe)
    training, test = random_split(len(inputs), seed)
    input_scaling, response_scaling = Scaling.of(inputs[training]), Scaling.of(responses[training])
    network = train(
        input_scaling.standardise(inputs),
        response_scaling.standardise(responses)[:, None],
        recipe,
        member_seeds(seed, 1),
        training_rows=training,
        validation_rows=test,
        checkpoint=checkpoint,
        description="Fitting the surrogate",
    )
    return Surrogate(network, inputs[training], input_scaling, response_scaling)


def replicate(
    inputs: ArrayLike,
    responses: ArrayLike,
    recipe: Recipe = SURROGATE_RECIPE,
    *,
    count: int = 500,
    seed: int = 0,
    checkpoint: Path | None = None,
) -> Replicates:
    """Repeat the fit `count` times, each with its own split, initial weights and batches."""
    inputs, responses = checked_table(inputs, responses, recipe)
    if count < 1:
        raise InputError(f"The number of replicates must be positive, not {count}.")
    splits = [random_split(len(inputs), int(each)) for each in member_seeds([seed, 1], count)]
    training, test = (np.array(rows) for rows in zip(*splits, strict=True))
    seeds = member_seeds(seed, count)
    return Replicates(held_out_mse(inputs, responses, recipe, seeds, training, test, None, checkpoint))


def held_out_mse(
    inputs: Array,
    responses: Array,
    recipe: Recipe,
    seeds: Array,
    training_rows: Array,
    test_rows: Array,
    input_masks: Array | None,
    checkpoint: Path | None,
) -> Array:
    """Train one network per seed, and return the MSE of each on its test rows, in the response's units."""
    scaling = Scaling.of(responses)
    inputs, responses = Scaling.of(inputs).standardise(inputs), scaling.standardise(responses)
    ensemble = train(
        inputs,
        responses[:, None],
        recipe,
        seeds,
        training_rows=training_rows,
        input_masks=input_masks,
        checkpoint=checkpoint,
        description=f"Fitting {len(seeds)} networks",
    )
    errors = [
        np.mean((ensemble.member(member).predict(inputs[rows]).ravel() - responses[rows]) ** 2)
        for member, rows in enumerate(np.broadcast_to(test_rows, (len(seeds), test_rows.shape[-1])))
    ]
    return np.asarray(np.array(errors) * scaling.sd**2)


def random_split(rows: int, seed: int) -> tuple[Array, Array]:
    """Row numbers for training and for testing."""
    order = np.random.default_rng([seed, 2]).permutation(rows).astype(np.uint32)
    tested = round(TEST_FRACTION * rows)
    return order[tested:], order[:tested]


def checked_table(inputs: ArrayLike, responses: ArrayLike, recipe: Recipe) -> tuple[Array, Array]:
    try:
        inputs, responses = np.asarray(inputs, float), np.asarray(responses, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Inputs and responses must be tables of numbers: {error}.") from error
    if inputs.ndim != 2 or responses.shape not in (inputs.shape[:1], (len(inputs), 1)):
        raise InputError(
            f"Give inputs (rows, features) and responses (rows,), not {inputs.shape} and {responses.shape}."
        )
    if len(inputs) < 5:
        raise InputError(f"A surrogate needs at least 5 rows, and the table has {len(inputs)}.")
    bad = np.flatnonzero(~np.isfinite(np.column_stack([inputs, responses])).all(axis=1))
    if bad.size:
        raise InputError(f"Row {bad[0]} of the table holds a value that is not finite.")
    if recipe.loss != "mse":
        raise InputError(f"A surrogate is fitted with the loss 'mse', not {recipe.loss!r}.")
    return inputs, responses.ravel()
