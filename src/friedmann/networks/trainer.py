"""The one trainer for many small networks at once."""

import importlib.metadata
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.networks.ensemble import Ensemble
from friedmann.networks.job import State, TrainingJob, lay_out, parameter_count
from friedmann.networks.recipe import Recipe
from friedmann.progress import progress
from friedmann.storage import fingerprint, load_arrays, save_arrays

Backend: TypeAlias = Literal["kernel", "jax"]

CHECKPOINT_FORMAT = 1
CHECKPOINT_SECONDS = 15.0
# Rows times parameters for one member between two looks at Ctrl-C and the clock: about 20 ms.
_WORK_PER_BLOCK = 4e8


def member_seeds(seed: int | Sequence[int], members: int) -> Array:
    """Unrelated seeds for the members. A longer list starts with the shorter one."""
    return np.random.SeedSequence(seed).generate_state(members)


def train(
    inputs: Array,
    targets: Array,
    recipe: Recipe,
    seeds: Sequence[int] | Array,
    *,
    training_rows: Array | None = None,
    validation_rows: Array | None = None,
    input_masks: Array | None = None,
    checkpoint: Path | None = None,
    backend: Backend | None = None,
    description: str = "Training networks",
) -> Ensemble:
    """Train one network per seed, in float32, from `inputs` (rows, features) to `targets` (rows, targets).

    Standardise both first. A member's seed sets its Glorot-uniform weights and the order of its rows in
    every epoch. Nothing else links the members, so each equals the same member trained alone.

    `training_rows` and `validation_rows` are row numbers, and `input_masks` is false for the features that
    a member must not see. Each is one array for all members, or has a row per member. By default a member
    trains on every row that it does not validate on.

    `checkpoint` is a file that keeps the progress: the same call resumes from it, and gives the result of
    an unbroken run. `backend` defaults to JAX where JAX has a GPU, and else to the processor's kernel.
    """
    job = _checked_job(inputs, targets, recipe, seeds, training_rows, validation_rows, input_masks)
    state, done = _initial_state(job), 0
    if checkpoint is not None:
        identity = fingerprint(CHECKPOINT_FORMAT, {**vars(job), "recipe": asdict(recipe)})
        done = _resume(checkpoint, identity, state)
    if done == recipe.epochs:
        return _ensemble(job, state)

    train_epochs = _device(backend or default_backend(), job)
    block = max(1, int(_WORK_PER_BLOCK / (job.training_rows.shape[1] * max(state.adam.shape[2], 500))))
    saved_at = time.monotonic()
    with progress(description, recipe.epochs) as advance:
        advance(done)
        for first in range(done, recipe.epochs, block):
            epochs = range(first, min(first + block, recipe.epochs))
            train_epochs(state, epochs)
            if not np.isfinite(state.adam).all():
                raise InputError("Training diverged. Standardise the data, or lower the learning rate.")
            advance(len(epochs))
            due = epochs.stop == recipe.epochs or time.monotonic() - saved_at >= CHECKPOINT_SECONDS
            if checkpoint is not None and due:
                save_arrays(checkpoint, vars(state), {"job": identity, "epochs": epochs.stop})
                saved_at = time.monotonic()
    return _ensemble(job, state)


def default_backend() -> Backend:
    """JAX reaches accelerators through plugins. Without one there is no need to import it."""
    if not importlib.metadata.entry_points(group="jax_plugins"):
        return "kernel"
    import jax

    return "kernel" if jax.default_backend() == "cpu" else "jax"


def _device(backend: Backend, job: TrainingJob) -> Callable[[State, range], None]:
    if backend == "jax":
        from friedmann.networks.accelerator import jax_trainer

        return jax_trainer(job)
    from friedmann.networks.kernel.driver import kernel_trainer

    return kernel_trainer(job)


def _checked_job(
    inputs: Array,
    targets: Array,
    recipe: Recipe,
    seeds: Sequence[int] | Array,
    training_rows: Array | None,
    validation_rows: Array | None,
    input_masks: Array | None,
) -> TrainingJob:
    """The kernel checks no bounds, so everything that it will index is checked here."""
    inputs, targets = np.asarray(inputs, np.float32), np.asarray(targets, np.float32)
    seeds = np.asarray(seeds)
    if not (inputs.ndim == targets.ndim == 2 and len(inputs) == len(targets) and inputs.size * targets.size):
        raise InputError(
            f"Inputs and targets must be tables of equal length, not {inputs.shape} and {targets.shape}."
        )
    if not (np.isfinite(inputs).all() and np.isfinite(targets).all()):
        raise InputError("The inputs or targets hold values that are not finite.")
    if seeds.ndim != 1 or seeds.dtype.kind not in "iu" or not ((seeds >= 0) & (seeds < 2**32)).all():
        raise InputError("Give one seed per member, each an integer from 0 to 2**32 - 1.")

    def for_members(name: str, array: Array) -> Array:
        array = np.atleast_2d(array)
        if array.ndim != 2 or len(array) not in (1, len(seeds)):
            raise InputError(f"{name} must have one row, or one for each of the {len(seeds)} members.")
        return array

    def row_numbers(name: str, rows: Array) -> Array:
        rows = for_members(name, rows)
        if rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= len(inputs)):
            raise InputError(f"{name} must be row numbers from 0 to {len(inputs) - 1}.")
        return np.ascontiguousarray(rows, np.uint32)

    validation = row_numbers("validation_rows", np.empty(0) if validation_rows is None else validation_rows)
    if training_rows is None:
        training_rows = np.array([np.delete(np.arange(len(inputs)), rows) for rows in validation])
    training = row_numbers("training_rows", training_rows)
    if not training.size:
        raise InputError("No rows are left to train on.")
    masks = for_members("input_masks", np.ones(inputs.shape[1]) if input_masks is None else input_masks)
    if masks.shape[1] != inputs.shape[1]:
        raise InputError(f"input_masks must have one column for each of the {inputs.shape[1]} features.")
    return TrainingJob(
        recipe, inputs, targets, seeds.astype(np.uint32), training, validation, masks.astype(bool)
    )


def _initial_state(job: TrainingJob) -> State:
    adam = np.zeros((len(job.seeds), 3, parameter_count(job.widths)), np.float32)
    layers = lay_out(job.widths)
    for parameters, seed, mask in zip(adam[:, 0], job.seeds, job.per_member(job.input_masks), strict=True):
        random = np.random.default_rng(seed)
        for layer in layers:
            limit = np.sqrt(6 / (layer.fan_in + layer.fan_out))
            layer.matrix(parameters)[:-1] = random.uniform(-limit, limit, (layer.fan_in, layer.fan_out))
        # These weights get no gradient and stay zero, so prediction needs no mask.
        layers[0].matrix(parameters)[:-1][~mask] = 0
    return State(adam, np.full((len(job.seeds), job.recipe.epochs, 2), np.nan, np.float32))


def _resume(checkpoint: Path, identity: str, state: State) -> int:
    """Fill `state` and return the epochs done: none if the file is absent, damaged or another job's."""
    with suppress(InputError):
        arrays, header = load_arrays(checkpoint)
        if header.get("job") == identity:
            state.adam[:], state.losses[:] = arrays["adam"], arrays["losses"]
            return int(header["epochs"])
    return 0


def _ensemble(job: TrainingJob, state: State) -> Ensemble:
    matrices = [layer.matrix(state.adam[:, 0]) for layer in lay_out(job.widths)]
    return Ensemble(
        tuple(matrix[:, :-1].copy() for matrix in matrices),
        tuple(matrix[:, -1].copy() for matrix in matrices),
        state.losses[..., 0].copy(),
        state.losses[..., 1].copy(),
    )
