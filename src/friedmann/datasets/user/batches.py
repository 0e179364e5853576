"""A table of many datasets of one design.

A wide table has one dataset per row. A long one has one measurement per row, with its redshift, and a
column that names its dataset.
"""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.design import Design
from friedmann.datasets.growth import GROWTH
from friedmann.datasets.user.names import KINDS, quantity_named
from friedmann.datasets.user.own import UNITS
from friedmann.datasets.user.reader.columns import Columns, header_role
from friedmann.datasets.user.reader.measurements import measurements
from friedmann.errors import InputError
from friedmann.tables.cells import is_number, to_number
from friedmann.tables.files import MOST_ROWS, read_bytes, to_arrays
from friedmann.tables.reading import read_table
from friedmann.tables.table import DataTable

_LABEL = re.compile(
    r"\W*(id|name|label|index|row|(dataset|mock|reali[sz]ation|sim(ulation)?)\W?_?(id)?)\W*", re.I
)
_NUMBERED = re.compile(r"(\D*?)[\W_]*?(?:z\W*?)?(\d+(?:[.,]\d+)?)\D*", re.I)
_MOST_BYTES = 400_000_000


def read_batch(path: Path, design: Design) -> tuple[list[str], Array, list[str]]:
    """The datasets' names, their measurements in the order of the design, and remarks on the file."""
    if path.suffix.lower() == ".npy":
        array = to_arrays(path, read_bytes(path, _MOST_BYTES)).get("")
        return *from_array(array, design, str(path)), []
    table = read_table(path, _role_of)
    if not table.names and _is_header([column.cells[0] for column in table.columns], design):
        remarks = [*table.remarks, f"In {path.name}, line {table.row_numbers[0]} is read as the header."]
        columns = [replace(each, name=each.cells[0], cells=each.cells[1:]) for each in table.columns]
        table = replace(table, columns=columns, row_numbers=table.row_numbers[1:], remarks=remarks)
    is_long = any(_role_of(name) == "z" and not _NUMBERED.fullmatch(name) for name in table.names)
    return *(_long if is_long else _wide)(table, design), table.remarks


def from_array(array: object, design: Design, source: str) -> tuple[list[str], Array]:
    """Rows of measurements, named by their numbers from 1."""
    try:
        rows = np.atleast_2d(np.asarray(array, dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot read {source} as rows of numbers: {error}.") from error
    if rows.shape[1:] != (design.points,) or not 0 < len(rows) <= 10 * MOST_ROWS:
        raise InputError(
            f"{source} has shape {rows.shape}. The network takes up to {10 * MOST_ROWS:,} rows, each with "
            f"the {design.points:,} measurements of {design.name}."
        )
    if len(bad := np.argwhere(~np.isfinite(rows))):
        raise InputError(f"{source} holds {rows[*bad[0]]} in row {bad[0, 0] + 1}, column {bad[0, 1] + 1}.")
    return [str(row + 1) for row in range(len(rows))], rows


def _role_of(name: str) -> str | None:
    if _LABEL.fullmatch(name):
        return "label"
    roles = (header_role(kind, {}, name) for kind in KINDS)
    # A name that holds a redshift, such as H(0.07), marks a header even in a comment.
    numbered = "z" if _NUMBERED.fullmatch(name) and len(name) < 20 and not is_number(name) else None
    return next(filter(None, roles), numbered)


def _wide(table: DataTable, design: Design) -> tuple[list[str], Array]:
    if not len(table):
        raise InputError(f"{table.source} holds no rows below its header.")
    names = table.names
    headings = [column.name for column in table.columns]
    labels = [
        c for c, name in enumerate(headings) if _LABEL.fullmatch(name) or (names and not c and not name)
    ]
    columns = [column for column in table.numeric if column not in labels]
    if len(columns) != design.points:
        raise InputError(
            f"{table.source} has {len(columns):,} columns of numbers, but the network was trained on the "
            f"{design.points:,} measurements of {design.name}. Give one dataset per row, or name the columns "
            "z, value, sigma and dataset."
        )
    labels += [0] * (0 not in table.numeric)
    datasets = table.texts(labels[0]) if labels else [str(row + 1) for row in range(len(table))]
    order = _column_order([names[column] for column in columns] if names else [], design, table.source)
    units = [UNITS.get(quantity, "") for quantity in design.quantities.tolist()]
    chosen = Columns(table, "hubble", {})
    numbers = [
        chosen.numbers(columns[place], "", unit=unit) for place, unit in zip(order, units, strict=True)
    ]
    return datasets, np.column_stack(numbers)


def _is_header(cells: list[str], design: Design) -> bool:
    """Whether a first row of numbers counts the columns, as pandas does, or gives their redshifts."""
    numbers = np.array([to_number(cell) for cell in cells[-design.points :]], dtype=float)
    if len(numbers) != design.points:
        return False
    named = len(cells) > design.points and (not cells[0] or bool(_LABEL.fullmatch(cells[0])))
    counts = len(numbers) > 2 and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    redshifts = "z" in design.arrays and np.allclose(np.sort(numbers), np.sort(design.arrays["z"]), 0, 0.05)
    return bool(named or counts or redshifts)


def _column_order(names: list[str], design: Design, source: str) -> Array:
    """Names may hold each column's number or redshift. Other columns are taken in the order given."""
    parts = [match for name in names if (match := _NUMBERED.fullmatch(name))]
    if len(parts) != design.points:
        return np.arange(design.points)
    numbers = np.array([to_number(part[2]) for part in parts], dtype=float)
    if numbers.min() in (0, 1) and (np.diff(np.sort(numbers)) == 1).all():
        return np.argsort(numbers)
    if "z" not in design.arrays or (numbers == numbers.round()).all():
        return np.arange(design.points)
    named = [quantity_named(part[1]) for part in parts]
    quantities = [each and ("H" if each[:2] == ("H*rd", True) else each.name) for each in named]
    return design.order(source, numbers, None, None if None in quantities else np.array(quantities))


def _long(table: DataTable, design: Design) -> tuple[list[str], Array]:
    measured = set(design.quantities.tolist())
    kind = "supernovae" if "magnitude" in measured else "hubble" if "H" in measured else "bao"
    # The covariance is the design's, so the table needs no errors.
    found = measurements(Columns(table, "growth" if measured == {GROWTH} else kind, {"cov": ""}))
    z, values, sigma = found.z, found.values, found.sigma
    quantities = found.quantities if kind == "bao" else None
    label = next((column for column, name in enumerate(table.names) if _LABEL.fullmatch(name)), None)
    members: dict[str, list[int]] = {}
    names = [] if label is None else [table.texts(label)[row] for row in found.rows]
    # The rows of a single dataset may each have a label of their own.
    single = not names or (len(names) == design.points and len(set(names)) > 1)
    for row, name in enumerate(["1"] * len(z) if single else names):
        members.setdefault(unicodedata.normalize("NFC", name), []).append(row)
    rows = []
    for name, own in members.items():
        source = table.source if single else f"Dataset {name!r} of {table.source}"
        errors, kinds = (None if column is None else column[own] for column in (sigma, quantities))
        rows.append(values[own][design.order(source, z[own], errors, kinds)])
    return list(members), np.array(rows)
