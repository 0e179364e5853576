"""From what a user names to a Dataset."""

import inspect
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import cast

from friedmann.datasets.catalogue import CATALOGUE, unknown_dataset
from friedmann.datasets.dataset import Dataset
from friedmann.datasets.user.likelihood import Likelihood, likelihood
from friedmann.datasets.user.specs import PATH_OPTIONS, split_table_spec
from friedmann.errors import InputError
from friedmann.tables.frames import Frame, is_frame
from friedmann.usercode.loading import load_object, split_spec


def load_dataset(spec: str | os.PathLike[str] | Dataset | Frame) -> Dataset:
    """A dataset from its name, a table `FILE[:option=value]...`, a likelihood `FILE.py:NAME`, a pandas
    DataFrame or an Astropy Table."""
    if is_frame(spec):
        from friedmann.datasets.user.files import read_data

        return read_data(spec)
    if isinstance(spec, Likelihood):
        return replace(spec)  # to be probed again, since what its function reads may have changed
    if isinstance(spec, Dataset):
        return spec
    if not isinstance(spec, str | os.PathLike):
        raise InputError(
            f"A {type(spec).__name__} is no dataset. Give a name, a file, a DataFrame, an Astropy Table, a "
            "function under @friedmann.likelihood, or the result of read_data or hubble_data."
        )
    if isinstance(spec, str) and is_name(spec):
        if spec not in CATALOGUE:
            raise unknown_dataset(spec)
        return CATALOGUE[spec].build(CATALOGUE[spec].source)
    return _load_file(os.fspath(spec))


def _load_file(spec: str) -> Dataset:
    from friedmann.datasets.user.files import read_data

    if split_spec(spec) is None:
        file, options = split_table_spec(spec)
        return read_data(file, **options)
    loaded = load_object(spec)
    if isinstance(loaded, Dataset):
        return loaded
    if not inspect.isfunction(loaded):
        raise InputError(f"{spec} is a {type(loaded).__name__}, not a likelihood or a dataset.")
    return cast(Dataset, likelihood(loaded))


def is_name(spec: str, folder: Path = Path()) -> bool:
    """Whether `spec` is meant for the catalogue, rightly spelt or not. ./NAME is always a file."""
    return spec in CATALOGUE or not (re.search(r"[/\\:]|\.(?!\d$)", spec) or os.path.lexists(folder / spec))


def map_paths(spec: str, change: Callable[[Path], str], folder: Path = Path()) -> str:
    """`spec` with each of its files made absolute, from `folder`, and passed through `change`."""

    def changed(path: str | Path) -> str:
        return change((folder / Path(path).expanduser()).resolve())

    if is_name(spec, folder):
        return spec
    if source := split_spec(spec):
        return f"{changed(source[0])}:{source[1]}"
    file, options = split_table_spec(spec, folder)
    parts = [changed(file)]
    parts += [f"{key}={changed(value) if key in PATH_OPTIONS else value}" for key, value in options.items()]
    return ":".join(parts)
