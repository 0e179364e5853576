"""How a user's table is named in one string: FILE[:option=value]..."""

import os
import re
from pathlib import Path

from friedmann.errors import InputError, unknown_name

PATH_OPTIONS = ("cov", "inv_cov", "sys", "corr")
OPTIONS = (
    *("kind", "z", "value", "sigma", "asymmetric", *PATH_OPTIONS, "z_min", "z_max", "repeats", "sheet"),
    *("quantity", "codes", "rd_fid", "correlation", "z_hel", "scatter", "fiducial", "cov_scale"),
)
# `data show` says this above a table that is not the whole likelihood.
PARTLY_SHOWN = "The covariance and any corrections are not shown"
_OPTION_START = re.compile(r":(?=[A-Za-z_]+=)")


def split_table_spec(spec: str, folder: Path = Path()) -> tuple[str, dict[str, str]]:
    """The file and its options. Only a colon before `word=` starts an option, so C:\\ is safe, and even
    that belongs to the name if a file in `folder` is so named."""
    parts = _OPTION_START.split(spec)
    names = [":".join(parts[: count + 1]) for count in range(len(parts))]
    existing = [index for index, name in enumerate(names) if os.path.isfile(folder / name)]  # noqa: PTH113
    last = max(existing, default=0)
    options: dict[str, str] = {}
    for part in parts[last + 1 :]:
        option, _, value = part.partition("=")
        if option not in OPTIONS:
            raise InputError(f"{names[last]}: {unknown_name('option', option, OPTIONS)}")
        if option in options or not value:
            raise InputError(f"{names[last]}: give {option}= once, with a value.")
        options[option] = value
    return names[last], options
