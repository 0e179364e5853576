"""The χ² of a dataset that the user wrote as a class, held to what the protocol promises."""

from collections.abc import Iterator

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.dataset import Dataset
from friedmann.errors import InputError
from friedmann.theory import Predictions, Requirements
from friedmann.usercode.faults import record
from friedmann.usercode.identity import hold


def is_own(dataset: Dataset) -> bool:
    return not type(dataset).__module__.startswith("friedmann.")


def checked_chi2(dataset: Dataset, predictions: Predictions) -> Array:
    """Shape (N,). A NaN is recorded as a fault, unless the model gave the dataset nothing to score."""
    if not is_own(dataset):
        return dataset.chi2(predictions)
    hold(dataset)
    chi2 = dataset.chi2(predictions)
    if np.shape(chi2) != (len(predictions),):
        raise InputError(
            f"chi2 of {dataset.facts.name} must give one number for each universe, shape "
            f"({len(predictions)},), and not {np.shape(chi2)}. Sum over the measurements alone, with axis=1."
        )
    chi2 = np.ma.filled(chi2, np.nan) if np.ma.isMaskedArray(chi2) else np.asarray(chi2)
    if (lost := ~(chi2 > -np.inf) & predictions.physical).any():
        for part in _required(dataset.facts.requirements, predictions):
            lost &= np.isfinite(part).all(axis=1)
        if lost.any():
            record(f"{dataset.facts.name} returned {chi2[lost][0]} for χ²")
    return chi2


def _required(needs: Requirements, predictions: Predictions) -> Iterator[Array]:
    """The predictions that a physical universe may still lack, each of shape (N, M)."""
    if needs.r_d:
        yield predictions.hrd[:, None]
    if needs.early:
        yield predictions.last_scattering.theta[:, None]
    if needs.growth:
        yield predictions.f_sigma8(np.array([needs.z_max])) if needs.z_max else predictions.sigma8[:, None]
    yield from map(predictions.band_powers, needs.windows)
    yield from (predictions.output(each.name).reshape(len(predictions), -1) for each in needs.outputs)
