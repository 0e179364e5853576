"""The trainer in JAX and Optax, for GPUs: every member takes the same step at once."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from friedmann.networks.job import State, TrainingJob, lay_out
from friedmann.networks.recipe import BETA1, BETA2, EPSILON
from friedmann.networks.shuffle import encipher, grid


def shuffled(count: int, seed: jax.Array, epoch: jax.Array) -> jax.Array:
    """The permutation of range(count) for one member and epoch."""

    def walk(cells: jax.Array) -> Any:
        return encipher(cells, seed, epoch, *grid(count))

    return jax.lax.while_loop(
        lambda cells: (cells >= count).any(),
        lambda cells: jnp.where(cells >= count, walk(cells), cells),
        jnp.asarray(walk(jnp.arange(count, dtype=jnp.uint32))),
    )


def jax_trainer(job: TrainingJob) -> Callable[[State, range], None]:
    """A function that takes every member through some epochs."""
    recipe, layers = job.recipe, lay_out(job.widths)
    count = job.training_rows.shape[1]
    steps = recipe.steps_per_epoch(count)
    adam = optax.scale_by_adam(BETA1, BETA2, EPSILON)

    def row_losses(parameters: Any, units: jax.Array, targets: jax.Array) -> jax.Array:
        for layer in layers:
            matrix = layer.matrix(parameters)
            units = jnp.matmul(units, matrix[:-1], precision="highest") + matrix[-1]
            units = units if layer is layers[-1] else jax.nn.relu(units)
        if recipe.loss == "mse":
            return ((units - targets) ** 2).mean(axis=1)
        mean, log_variance = jnp.split(units, 2, axis=1)
        return (jnp.exp(-log_variance) * (mean - targets) ** 2 + log_variance).mean(axis=1) / 2

    def member_epoch(values: jax.Array, member: Any, table: Any, epoch: jax.Array, rates: jax.Array) -> Any:
        (seed, training, validation, mask), (inputs, targets) = member, table

        def batch_loss(parameters: jax.Array, rows: jax.Array, real: jax.Array) -> jax.Array:
            return row_losses(parameters, inputs[rows] * mask, targets[rows]).mean(where=real)

        def step(carry: Any, batch: Any) -> Any:
            (parameters, moments), (rows, real, rate) = carry, batch
            loss, gradient = jax.value_and_grad(batch_loss)(parameters, rows, real)
            direction, moments = adam.update(gradient, moments)
            return (parameters - rate * direction, moments), loss * real.sum()

        indices = jnp.arange(steps * recipe.batch_size).reshape(steps, -1)
        batches = training[shuffled(count, seed, epoch)][jnp.minimum(indices, count - 1)]
        start = values[0], optax.ScaleByAdamState(epoch.astype(jnp.int32) * steps, values[1], values[2])
        (parameters, moments), losses = jax.lax.scan(step, start, (batches, indices < count, rates))
        held_out = row_losses(parameters, inputs[validation], targets[validation]).mean()
        return jnp.stack([parameters, moments.mu, moments.nu]), jnp.stack([losses.sum() / count, held_out])

    arrays = job.seeds, job.training_rows, job.validation_rows, job.input_masks
    axes = tuple(None if len(array) == 1 < len(job.seeds) else 0 for array in arrays)
    members = jax.device_put(tuple(a[0] if axis is None else a for a, axis in zip(arrays, axes, strict=True)))
    table = jax.device_put((job.inputs, job.targets))
    all_members = jax.jit(jax.vmap(member_epoch, in_axes=(0, axes, None, None, None)))

    def train_epochs(state: State, epochs: range) -> None:
        values, losses = jnp.asarray(state.adam), []
        for epoch in epochs:
            rates = recipe.learning_rates(range(epoch, epoch + 1), count).astype(np.float32)
            values, loss = all_members(values, members, table, jnp.uint32(epoch), jnp.asarray(rates))
            losses.append(loss)
        state.losses[:, epochs.start : epochs.stop] = np.stack(losses, axis=1)
        state.adam[:] = values

    return train_epochs
