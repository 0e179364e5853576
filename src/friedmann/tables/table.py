"""A table: named columns of cells, with their units and the line of each row."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.tables.cells import is_blank, is_number, plain_name, to_number
from friedmann.tables.files import require_few
from friedmann.tables.lines import sample
from friedmann.tables.units import split_unit, usual_spelling

MEND = "Mend the row, or comment it out with #."
AMBIGUOUS = (
    "is ambiguous, because the file has both decimal points and commas. Use one of them, and no thousands "
    "separator."
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_PREPRINT = re.compile(r"\d{4}\.\d{4,5}")


@dataclass(frozen=True)
class Column:
    """Cells as text.

    Attributes:
        error_of: For the part after a ±, the column of the values.
        side: "+" or "-" for the two columns of an asymmetric ±.
    """

    name: str
    unit: str
    cells: list[str]
    error_of: int | None = None
    side: str = ""


@dataclass(frozen=True)
class DataTable:
    """Columns of equal length.

    Attributes:
        source: The file, for messages.
        name: The file without its folder, for reports.
        row_numbers: The number of each row's line, or of the row itself, as `row_word` says.
        unit: A unit that the table states without saying of which columns.
        remarks: The lines that were not taken as data.
        notes: The comments and titles.
    """

    source: str
    name: str
    columns: list[Column]
    row_numbers: list[int]
    row_word: str = "row"
    unit: str = ""
    remarks: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def names(self) -> list[str]:
        """The header, or nothing if the table has none."""
        names = [column.name for column in self.columns]
        return names if set(names) - {"", "index"} else []

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that hold more numbers than text."""
        found = []
        for index, column in enumerate(self.columns):
            filled = list(filter(None, column.cells))
            some = [cell for cell in sample(filled) if not is_blank(cell)]
            if some and 2 * sum(map(is_number, some)) >= len(some):
                found.append(index)
        return found

    @cached_property
    def textual(self) -> list[int]:
        return sorted(set(range(len(self.columns))) - set(self.numeric))

    def label(self, index: int) -> str:
        column = self.columns[index]
        if column.error_of is not None:
            alike = [(x.error_of, x.side) == (column.error_of, column.side) for x in self.columns]
            order = ("first ", "second ", "further ")[min(sum(alike[:index]), 2)] * (sum(alike) > 1)
            return f"the {order}{column.side or '±'} part of {self.label(column.error_of)}"
        return repr(column.name) if column.name else f"column {index + 1}"

    def place(self, row: int) -> str:
        return f"{self.source}, {self.row_word} {self.row_numbers[row]}"

    def texts(self, index: int) -> list[str]:
        return self.columns[index].cells

    def find(self, choice: str) -> int | None:
        """The one column of this name, else with this number from 1."""
        for same in (str, plain_name, lambda name: plain_name(split_unit(name)[0])):
            matches = [i for i, name in enumerate(self.names) if same(name) and same(name) == same(choice)]
            if len(matches) == 1:
                return matches[0]
        is_place = re.fullmatch(r"[0-9]{1,6}", choice) and 1 <= int(choice) <= len(self.columns)
        return int(choice) - 1 if is_place else None

    def numbers(self, index: int, rows: Array | None = None) -> Array:
        """A column, or some of its rows, each of which must hold a finite number. No unit is converted."""
        wanted = range(len(self)) if rows is None else rows.tolist()
        cells = list(map(self.texts(index).__getitem__, wanted))
        numbers = np.array([to_number(cell) for cell in cells], dtype=float)
        if not np.isfinite(numbers).all():
            i = int(np.argmin(np.isfinite(numbers)))
            fault = f"holds {cells[i][:40]!r}, which is not a finite number" if cells[i] else "is empty"
            fault = "holds NaN" if cells[i].lower() == "nan" else fault
            advice = MEND if self.row_word == "line" else "Mend the row, or leave it out."
            raise InputError(f"{self.place(wanted[i])}: {self.label(index)} {fault}. {advice}")
        if commas := [i for i, cell in enumerate(cells) if "," in cell]:
            grouped = all(_THOUSANDS.fullmatch(cells[i]) for i in commas)
            if self._has_points if grouped else any("." in cell for cell in cells):
                raise InputError(f"{self.place(wanted[commas[0]])}: {cells[commas[0]]!r} {AMBIGUOUS}")
        return numbers

    @cached_property
    def _has_points(self) -> bool:
        cells = (cell for index in self.numeric for cell in self.texts(index))
        return any("." in cell and not _PREPRINT.fullmatch(cell) for cell in cells)


def assemble(table: DataTable) -> DataTable:
    """Take the units out of the names, and give each error of `value ± error` a column of its own."""
    require_few(table.source, len(table))
    columns: list[Column] = []
    for column in table.columns:
        (name, unit), *after = map(split_unit, re.split(r"(?<=.)±", column.name))
        shared = [unit for _, unit in after if unit != "%"]
        stated = dict.fromkeys(filter(None, map(usual_spelling, [unit, *shared, column.unit])))
        parts = [replace(column, name=name, unit=" ".join(stated))]
        if any("±" in cell and is_number(cell) for cell in column.cells):
            parts = _split_errors(parts[0], len(columns), [unit == "%" for _, unit in after])
        if not name and columns and set(columns[-1].cells) == {"±"}:
            parts[0] = replace(parts[0], name="±")
        columns += map(_without_signs, parts)
    return replace(table, columns=columns, unit=usual_spelling(table.unit))


def _split_errors(column: Column, index: int, percent: list[bool]) -> list[Column]:
    cells = [cell.split("±") if is_number(cell) else [cell] for cell in column.cells]
    columns = [replace(column, cells=[parts[0] for parts in cells])]
    for term in range(1, max(map(len, cells))):
        # A row may lack a second error, such as a systematic one, but not the first.
        errors = [parts[term] if term < len(parts) else "0" * (len(parts) > 1) for parts in cells]
        sides = {"+": 0, "-": -1} if any("∓" in error for error in errors) else {"": 0}
        unit = "%" if any(percent[term - 1 : term]) else column.unit
        for side, end in sides.items():
            columns.append(Column("", unit, [error.split("∓", 1)[end] for error in errors], index, side))
    return columns


def _without_signs(column: Column) -> Column:
    for sign in "%°":
        if any(column.cells) and all(cell.endswith(sign) or not cell for cell in column.cells):
            cells = [cell.removesuffix(sign).strip() for cell in column.cells]
            return replace(column, unit=usual_spelling(sign), cells=cells)
    return column
