"""Weighted samples in the types of pandas, ArviZ and GetDist. A Posterior's `to_*` methods call these."""

import re
from collections.abc import Collection, Container, Mapping
from importlib import import_module
from typing import Any

import numpy as np

from friedmann.arrays import Array, Values


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise ImportError(f"This conversion needs {name}: pip install {name}") from error


def _unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def data_frame(data: Any, **keywords: Any) -> Any:
    return _library("pandas").DataFrame(data, **keywords)


def to_pandas(samples: Values, weights: Array, log_posterior: Array | None) -> Any:
    columns = dict(samples)
    for name, column in (("weight", weights), ("log_posterior", log_posterior)):
        if column is not None:
            columns[_unused(name, columns)] = column
    return data_frame(columns)


def to_arviz(equally_weighted: Values) -> Any:
    draws: dict[str, Array] = {}
    for name, column in equally_weighted.items():
        draws[_unused(name, {"chain", "draw", *draws})] = column[None]
    arviz = _library("arviz")
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(posterior=draws)
    return arviz.from_dict({"posterior": draws})


def getdist_names(names: Collection[str]) -> dict[str, str]:
    """Each parameter's name in GetDist, where spaces, stars and the like have a meaning."""
    safe_names: dict[str, str] = {}
    for name in names:
        safe = re.sub(r"\W", "_", name) or "_"
        safe_names[name] = name if safe == name else _unused(safe, {*names, *safe_names.values()})
    return safe_names


def to_getdist(
    samples: Values,
    weights: Array,
    log_posterior: Array | None,
    labels: Mapping[str, str],
    ranges: Mapping[str, tuple[float | None, float | None]],
    title: str,
) -> Any:
    """The columns that `labels` names. Those without a range are derived."""
    from getdist import MCSamples

    names = getdist_names(labels)
    return MCSamples(
        samples=np.column_stack([samples[name] for name in names]),
        weights=weights,
        loglikes=None if log_posterior is None else -log_posterior,
        names=[safe if name in ranges else f"{safe}*" for name, safe in names.items()],
        labels=list(labels.values()),
        ranges={names[name]: ends for name, ends in ranges.items()},
        label=title,
        ignore_rows=0,
    )
