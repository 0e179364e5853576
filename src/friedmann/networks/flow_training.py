"""Train a flow by maximum likelihood, with JAX on a GPU if there is one.

The log-density is a sum of one term per coordinate, so their networks train apart, each in a thread.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.networks.flow import Flow, mixture
from friedmann.processes import processors
from friedmann.progress import progress

_HIDDEN, _COMPONENTS = (48, 48), 8
_BATCH, _LEARNING_RATE, _WARM_UP = 512, 6e-3, 100
# Weight decay is this over the number of rows, up to 1: like a prior, it matters when the rows are few.
_DECAY_ROWS = 10_000
_STEPS_PER_LOOK = 100
# An earlier state replaces the last only if it is better by more than the noise of validation.
_OVERFITTED = 0.003
_OPTIMISER = optax.chain(optax.clip_by_global_norm(2.0), optax.scale_by_adam(b2=0.99))


def default_steps(rows: int) -> int:
    """About 20 passes over the data, within limits."""
    return int(np.clip(20 * rows // _BATCH, 1500, 20_000))


def train_flow(
    points: Array, context: Array, training: slice, validation: slice, steps: int, seed: int
) -> Flow:
    """Learn q(points | context) for points of the unit cube."""
    if steps < 1:
        raise InputError(f"steps must be at least 1, not {steps}.")
    joint, known = np.hstack([context, points]), context.shape[1]
    centre, covariance = joint[training].mean(axis=0), np.cov(joint[training], rowvar=False)
    root = np.linalg.cholesky(covariance + np.diag(1e-10 * np.diag(covariance) + 1e-30))
    white = (joint - centre) @ np.linalg.inv(root).T
    stop = threading.Event()

    def train_coordinate(i: int, rng: np.random.Generator) -> tuple[list[Array], Array]:
        row = known + i
        faces = white[:, [row]] + (np.array([0, 1]) - points[:, [i]]) / root[row, row]
        inputs = white * (np.arange(white.shape[1]) < row)
        table = np.column_stack([inputs, white[:, row], faces]).astype(np.float32)
        with jax.enable_x64(False):
            return _train(table[training], table[validation], steps, rng, advance, stop)

    dimension = points.shape[1]
    with (
        progress("Training the flow", steps * dimension) as advance,
        # One thread more than cores, so that an odd coordinate does not run alone at the end.
        ThreadPoolExecutor(min(dimension, processors() + 1)) as pool,
    ):
        try:
            streams = np.random.default_rng(seed).spawn(dimension)
            layers, losses = zip(*pool.map(train_coordinate, range(dimension), streams), strict=True)
        finally:
            stop.set()
    return Flow(centre, root, tuple(np.stack(depth) for depth in zip(*layers, strict=True)), np.stack(losses))


def _train(
    training: Array,
    validation: Array,
    steps: int,
    rng: np.random.Generator,
    advance: Callable[[float], None],
    stop: threading.Event,
) -> tuple[list[Array], Array]:
    layers = _initial_layers(training.shape[1] - 3, rng)
    state = layers, _OPTIMISER.init(layers)
    looks = -(-steps // _STEPS_PER_LOOK)
    done = np.arange(looks * _STEPS_PER_LOOK)
    rates = _LEARNING_RATE * np.minimum((done + 1) / _WARM_UP, (1 + np.cos(np.pi * done / steps)) / 2)
    rates = np.where(done < steps, rates, 0).astype(np.float32).reshape(looks, -1)
    order, losses, history = np.empty(0, int), [], []
    for look_rates in rates:
        if stop.is_set():
            break
        while len(order) < _STEPS_PER_LOOK * _BATCH:
            order = np.concatenate([order, rng.permutation(len(training))])
        rows, order = np.split(order, [_STEPS_PER_LOOK * _BATCH])
        batches = training.take(rows, axis=0).reshape(_STEPS_PER_LOOK, _BATCH, -1)
        state, loss = _steps(state, batches, look_rates, min(_DECAY_ROWS / len(training), 1.0), validation)
        losses.append(float(loss))
        history.append(state[0])
        advance(int(np.count_nonzero(look_rates)))
    if not np.isfinite(losses).any():
        raise InputError("The flow's training diverged. Check the simulations for extreme values.")
    best = -1 if losses[-1] < np.nanmin(losses) + _OVERFITTED else int(np.nanargmin(losses))
    return [np.asarray(layer) for layer in history[best]], np.array(losses)


def _initial_layers(features: int, rng: np.random.Generator) -> list[Array]:
    layers = [
        np.column_stack([rng.normal(0, 0.7 / fan_in**0.5, (fan_out, fan_in)), rng.normal(0, 0.3, fan_out)])
        for fan_in, fan_out in pairwise((features, *_HIDDEN))
    ]
    last = np.zeros((2 + 3 * _COMPONENTS, _HIDDEN[-1] + 1))
    # The components start spread out, so that each mode has some nearby.
    last[2 + _COMPONENTS :, -1] = [*np.linspace(-2, 2, _COMPONENTS), *[-0.7] * _COMPONENTS]
    return [layer.astype(np.float32) for layer in (*layers, last)]


def _loss(layers: Any, table: jax.Array) -> jax.Array:
    """Each row holds the inputs, the coordinate, and the two faces of the cube."""
    columns = table.T
    log_weights, means, log_widths = mixture(jnp, layers, columns[:-3])
    value, low, high = (columns[-3:, None] - means) * jnp.exp(-log_widths)
    inside = jnp.exp(log_weights) * (jax.lax.erf(high / 2**0.5) - jax.lax.erf(low / 2**0.5)) / 2
    log_density = jax.nn.logsumexp(log_weights - log_widths - value**2 / 2, axis=0)
    # The small constant penalises moving all the mass outside, where float32 cannot normalise it.
    return jnp.mean(jnp.log(inside.sum(axis=0) + 1e-4) - log_density + jnp.log(2 * jnp.pi) / 2)


@jax.jit
def _steps(
    state: Any, batches: jax.Array, rates: jax.Array, decay: float, validation: jax.Array
) -> tuple[Any, jax.Array]:
    def step(state: Any, batch: Any) -> tuple[Any, None]:
        (layers, moments), (table, rate) = state, batch
        directions, moments = _OPTIMISER.update(jax.grad(_loss)(layers, table), moments)
        layers = [w - rate * (d + decay * w) for w, d in zip(layers, directions, strict=True)]
        return (layers, moments), None

    state = jax.lax.scan(step, state, (batches, rates))[0]
    return state, _loss(state[0], validation)
