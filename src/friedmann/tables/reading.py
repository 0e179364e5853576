"""The one way in: any file or frame to a Table."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from friedmann.errors import InputError
from friedmann.tables.files import MOST_LINES, is_archive, is_array, read_bytes, require_few, to_text
from friedmann.tables.frames import Frame, from_frame
from friedmann.tables.headers import RoleOf
from friedmann.tables.layout import arrange
from friedmann.tables.lines import text_lines
from friedmann.tables.table import DataTable

# Formats that Astropy reads, by what their first pages hold.
_SIGNATURES = {
    "ascii.ecsv": r"\A# %ECSV",
    "votable": r"<VOTABLE",
    "ascii.mrt": r"^Byte-by-byte Description",
    "ascii.ipac": r"\A(\\.*\n)*(\|.*\|\s*?\n)+ [^|\n]*$",
    "ascii.rdb": r"\A(#.*\n)*.*\n(\d*[NS]\t)+\d*[NS]$",
}
_HEAD = 50_000
_MOST_COLUMNS = 1000


def read_table(source: Path | Frame, role_of: RoleOf, sheet: str | None = None) -> DataTable:
    """Read a table whole, or refuse it.

    Args:
        role_of: What a column of some name would hold, or None. It tells a header from prose.
        sheet: Which table of a workbook, a FITS file or a VOTable.
    """
    if not isinstance(source, Path):
        return from_frame(source, "the table", "table")
    data = read_bytes(source)
    if is_archive(data):
        from friedmann.tables.workbooks import workbook_lines

        return arrange(source, workbook_lines(source, data, sheet), role_of)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{source} is in Excel's old format. Save it as .xlsx or CSV.")
    form = "fits" if data.startswith(b"SIMPLE  =") else "npy" if is_array(data) else None
    text = "" if form else to_text(data)
    signed = (name for name, sign in _SIGNATURES.items() if re.search(sign, text[:_HEAD], re.M))
    form = form or next(signed, None)
    if sheet is not None and form not in ("fits", "votable"):
        raise InputError(f"{source} is no .xlsx workbook, so it has no sheet {sheet!r}.")
    if form is None:
        return arrange(source, text_lines(source, text), role_of)
    require_few(source, text.count("<TR") if form == "votable" else text.count("\n"), MOST_LINES)
    try:
        with warnings.catch_warnings(action="ignore"):
            tables = _astropy_tables(data, text, form)
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {source} as {form.removeprefix('ascii.').upper()}: {cause}") from error
    chosen = [table for name, table in tables.items() if sheet in (None, name)]
    if len(chosen) != 1:
        advice = f"the tables {', '.join(tables)}. Add :sheet=NAME for one of them" if tables else "no table"
        raise InputError(f"{source} holds {advice}.")
    return from_frame(chosen[0], str(source), source.name)


def _ascii_table(lines: list[str], form: str) -> Any:
    from astropy.io import ascii

    reader = ascii.get_reader(ascii.core.FORMAT_CLASSES[form.removeprefix("ascii.")], fill_values=[("", "0")])
    table = reader.read(lines)
    # Astropy cuts a line at the bytes that the header states, and ignores whatever has slipped past them.
    fields = reader.header.cols if form in ("ascii.mrt", "ascii.ipac") else []
    gaps = [*map(slice, [0, *(field.end for field in fields)], [*(field.start for field in fields), None])]
    needed = [
        x.start for x in fields if form == "ascii.mrt" and x.raw_type[0] != "A" and not hasattr(x, "null")
    ]
    for row, line in enumerate(reader.data.data_lines if fields else [], 1):
        if 0 < len(line.rstrip()) <= max(needed, default=0) or any(line[gap].strip(" |") for gap in gaps):
            raise ValueError(f"row {row} does not keep to the header's columns. Mend the row.")
    return table


def _astropy_tables(data: bytes, text: str, form: str) -> dict[str, Any]:
    from astropy import table

    if form == "npy":
        array = np.load(io.BytesIO(data), allow_pickle=False)
        if not array.dtype.names and not (array.ndim == 2 and array.shape[1] < _MOST_COLUMNS):
            raise ValueError(f"it has shape {array.shape}, and not rows of a few columns")
        return {"1": table.Table(array)}
    if form == "fits":
        from astropy.io import fits

        parts = [part for part in fits.HDUList.fromstring(data) if hasattr(part, "columns")]
        tables = [table.Table.read(part) for part in parts]
    elif form == "votable":
        from astropy.io import votable

        if re.search(r"<(\w+:)?STREAM[^>]*href", text):
            raise ValueError("its rows are in another file, which is not fetched")
        parts = list(votable.parse(io.BytesIO(data)).iter_tables())
        tables = [part.to_table(use_names_over_ids=True) for part in parts]
    else:
        return {"1": _ascii_table(text.rstrip("\n").split("\n"), form)}
    names = [part.name for part in parts]
    unique = all(names) and len(set(names)) == len(names)
    return dict(zip(names if unique else map(str, range(1, len(names) + 1)), tables, strict=True))
