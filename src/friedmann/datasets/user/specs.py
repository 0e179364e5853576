"""How a user's table is named in one string: FILE[:option=value]..."""

import os
import re
from pathlib import Path

from friedmann.errors import InputError, unknown_name

PATH_OPTIONS = ("cov", "inv_cov", "sys", "corr")
OPTIONS = (
    *("kind", "z", "value", "sigma", "asymmetric", *PATH_OPTIONS, "z_min", "z_max", "repeats", "sheet"),
    *("quantity", "codes", "rd_fid", "correlation", "z_hel", "scatter", "fiducial", "cov_scale"),
    *("z_source", "x", "x_sigma", "x_is_flux", "deconvolve", "label"),
)
CUTS = ("z_min", "z_max", "ell_min", "ell_max", "only", "drop")
# `data show` says this above a table that is not the whole likelihood.
PARTLY_SHOWN = "The covariance and any corrections are not shown"
_OPTION_START = re.compile(r":(?=[A-Za-z_]+=)")


def split_table_spec(spec: str, folder: Path = Path()) -> tuple[str, dict[str, str]]:
    """The file and its options. Only a colon before `word=` starts an option, so C:\\ is safe, and even
    that belongs to the name if a file in `folder` is so named."""
    parts, names = _OPTION_START.split(spec), before_options(spec)
    existing = [index for index, name in enumerate(names) if os.path.isfile(folder / name)]  # noqa: PTH113
    last = max(existing, default=0)
    return names[last], _options(names[last], parts[last + 1 :], OPTIONS)


def split_cuts(spec: str) -> tuple[str, dict[str, str]]:
    """The name and the cuts of NAME[:cut=value]..."""
    name, *parts = _OPTION_START.split(spec)
    return name, _options(name, parts, CUTS)


def before_options(spec: str) -> list[str]:
    """What stands before each colon that could start the options, and then all of `spec`."""
    return [spec[: match.start()] for match in _OPTION_START.finditer(spec)] + [spec]


def _options(name: str, parts: list[str], known: tuple[str, ...]) -> dict[str, str]:
    options: dict[str, str] = {}
    for part in parts:
        option, _, value = part.partition("=")
        if option not in known:
            raise InputError(f"{name}: {unknown_name('option', option, known)}")
        if option in options or not value:
            raise InputError(f"{name}: give {option}= once, with a value.")
        options[option] = value
    return options
