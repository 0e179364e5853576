"""From what a user names to a Dataset."""

import inspect
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from friedmann.datasets.catalogue import CATALOGUE, unknown_dataset
from friedmann.datasets.cuts import EACH, cut_dataset, each_left_out
from friedmann.datasets.dataset import Dataset
from friedmann.datasets.user.likelihood import Likelihood, likelihood
from friedmann.datasets.user.specs import PATH_OPTIONS, before_options, split_cuts, split_table_spec
from friedmann.errors import InputError
from friedmann.tables.frames import Frame, is_frame
from friedmann.usercode.loading import load_object, split_spec


def load_dataset(
    spec: str | os.PathLike[str] | Dataset | Frame, **cuts: float | str | Sequence[str] | None
) -> Dataset:
    """A dataset from its name `NAME[:cut=value]...`, a table `FILE[:option=value]...`, a likelihood
    `FILE.py:NAME`, a pandas DataFrame or an Astropy Table.

    Args:
        z_min, z_max: Keep z_min < z ≤ z_max.
        ell_min, ell_max: Keep the bands whose centres lie from ell_min to ell_max.
        only, drop: Tracers, surveys or spectra to keep, or to leave out, such as "LRG2" or ["TE", "EE"].
    """
    for cut, value in cuts.items():
        if not (isinstance(spec, str) and is_name(spec)):
            raise InputError(f"{cut}= cuts data of the catalogue. For a table of yours, use read_data.")
        if value is not None:
            spec += f":{cut}={','.join(value) if isinstance(value, list | tuple) else value}"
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
        if not catalogue_name(spec):
            raise unknown_dataset(before_options(spec)[0])
        name, options = split_cuts(spec)
        whole = CATALOGUE[name].build(CATALOGUE[name].source)
        return cut_dataset(whole, options) if options else whole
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
    starts = before_options(spec)
    is_file = re.search(r"[/\\:]|\.(?!\d$)", starts[0]) or any(os.path.lexists(folder / x) for x in starts)
    return bool(catalogue_name(spec)) or not is_file


def catalogue_name(spec: str) -> str:
    """The catalogue's name in `spec`, without its cuts; empty if it has none."""
    return name if (name := before_options(spec)[0]) in CATALOGUE else ""


def left_out_in_turn(spec: str) -> list[str]:
    """What NAME:drop=each stands for: the whole, and then each cut. Any other spec stands for itself."""
    if not (catalogue_name(spec) and split_cuts(spec)[1].get("drop", "").lower() == EACH):
        return [spec]
    name, options = split_cuts(spec)
    return each_left_out(load_dataset(name), options)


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
