"""Which of a file's lines are the header, the units and the rows.

A line is a row unless it is commented out, stands above the header, or holds no number but a citation's.
So a damaged row is never taken for text: it stays a row, and is refused where its numbers are needed.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from friedmann.errors import InputError
from friedmann.tables.cells import counts, is_blank, is_number, plain_name
from friedmann.tables.headers import RoleOf, find_header, is_header, stated_units
from friedmann.tables.lines import SPACE, Line, count_numbers, sample
from friedmann.tables.table import MEND, Column, DataTable, assemble

_CITATION = re.compile(
    r"\b\d{4}\.\d{4,5}(v\d)?\b|\b(19|20)\d\d(-\d\d-\d\d|[a-z])?\b(?![.,]\d)|\b\d\d?:\d\d(:\d\d)?\b"
    r"|(https?:|doi:|astro-ph/)\S+|\b(table|tab|fig|figure|section|eq|ref|version)\.? *\d+\b"
    r"|[\[(]\d+[\])]|(?<=[a-z])\^?-1\b|\b1 ?-?(σ|sigma)|\bN ?= ?\d+$|\b\d+ (rows|columns)\b",
    re.I,
)
_LOOSE_NUMBER = re.compile(r"(?<![\w^])\d+([.,]\d+)?")


def loose_numbers(text: str) -> list[str]:
    """The numbers in some text that are no part of a word, a date or a citation."""
    return [match[0] for match in _LOOSE_NUMBER.finditer(_CITATION.sub(" ", text))]


def _is_text(line: Line) -> bool:
    first = next(filter(None, line.cells), "")
    return not (is_number(first) or re.match("=[$A-Z]", first)) and not loose_numbers(" ".join(line.cells))


def _is_prose(line: Line, numeric: list[int], may_be_title: bool) -> bool:
    """Words with a count, a date or a page. Only a title may have one where the rows have numbers."""
    # "1." starts an entry in a list of references.
    in_place = any(is_number(cell) and cell[-1] != "." for cell in map(line.cell, numeric))
    if in_place and not may_be_title:
        return False
    text = " ".join(line.cells)
    numbers = loose_numbers(text)
    words = sum(not is_blank(word) for word in re.findall(r"[^\W\d_]{3,}", text))
    is_wordy = words > 0 if may_be_title and len(numbers) == 1 else words > 1 and not in_place
    return is_wordy and all(map(str.isdecimal, numbers))


def arrange(path: Path, lines: list[Line], role_of: RoleOf) -> DataTable:
    """The table in these lines. `role_of` knows the columns' names, and so tells a header from prose."""
    plain = [line for line in lines if not line.is_comment]
    likely = [line for line in sample(plain) if count_numbers(line.cells) > 1 and not _is_text(line)]
    if not likely:
        raise InputError(
            f"{path} holds no rows with at least two numbers. A table is text, LaTeX, .xlsx, .npy, FITS, "
            "VOTable, ECSV, CDS or IPAC."
        )
    numeric = _numeric_columns(likely)
    if not numeric:
        raise InputError(f"{path}: the numbers do not line up in columns. Quote any text that holds spaces.")

    def is_row(line: Line) -> bool:
        return sum(is_number(line.cell(column)) for column in numeric[:3]) >= len(numeric[:2])

    start = next((i for i, x in enumerate(lines) if not x.is_comment and is_row(x) and not _is_text(x)), 0)
    if header := _numbered_header(lines[start], likely):
        start += 1
    else:
        header = find_header(lines[:start], likely, numeric, role_of)
    units, unit, unit_lines = stated_units(lines[:start], header, likely)
    rows: list[Line] = []
    skipped: list[Line] = []
    last = max(index for index, line in enumerate(lines) if not line.is_comment)
    for index, line in enumerate(lines):
        if line.number in unit_lines or (header and line.number == header.number and index < start):
            continue
        is_words = line.is_comment or _is_text(line)
        if start <= index <= last and is_words and is_header(line, numeric, role_of):
            _require_same_header(path, line, header)
        elif not line.is_comment:
            is_above = header is not None and line.number < header.number
            is_prose = is_above or is_words or _is_prose(line, numeric, index < start and not header)
            (skipped if is_prose else rows).append(line)
    if rows and [*filter(None, rows[0].cells)] == [str(len(rows) - 1)]:
        # The number of rows, as Fortran and C programs want it.
        del rows[0]
    names = header.cells if header else []
    if rows and rows[0].delimiter == SPACE and names and role_of(names[0]) in (None, "label"):
        rows = [_with_one_name(row, len(names)) for row in rows]
    names, rows = _stacked(names, rows)
    names, rows = _aligned(path, names, rows, role_of)
    if header and len(names) > len(header.cells):
        units = ["", *units]
    width = max(len(names), *(len(row.cells) for row in rows))
    if width * len(rows) > 10 * sum(len(row.cells) for row in rows):
        raise InputError(f"{path}: the lines differ too much in their number of cells to be one table.")
    names, units = (texts + [""] * width for texts in (names, units))
    columns = [Column(names[i], units[i], [row.cell(i) for row in rows]) for i in range(width)]
    disabled = [x for x in lines if x.is_comment and all(is_number(x.cell(c)) for c in numeric[:3])]
    remarks = _remark(path, skipped, "read as text, not as data") + _remark(path, disabled, "commented out")
    prose = [*skipped, *(x for x in lines if x.is_comment)][:200]
    notes = [(line.text or " ".join(line.cells))[:300] for line in prose]
    row_numbers = [row.number for row in rows]
    return assemble(DataTable(str(path), path.name, columns, row_numbers, "line", unit, remarks, notes))


def _numeric_columns(rows: Sequence[Line]) -> list[int]:
    """The columns in which most rows hold a number."""
    found = Counter(column for row in rows for column, cell in enumerate(row.cells) if is_number(cell))
    return sorted(column for column, count in found.items() if 2 * count > len(rows))


def _numbered_header(line: Line, likely: list[Line]) -> Line | None:
    """A first line that counts the columns, as pandas writes it for columns without names."""
    indexed = not line.cells[0]
    if len(likely) > 1 and len(line.cells) > 2 - (line.cells[0] == "0") and counts(line.cells[indexed:]):
        return replace(line, cells=["index"] * indexed + [""] * (len(line.cells) - indexed))
    return None


def _with_one_name(row: Line, width: int) -> Line:
    """Join the words of a first column such as "Lya QSO" or "GRB 970228", which white space has split."""
    spare = row.cells[1 : max(len(row.cells) - width + 1, 1)]
    words = [*takewhile(lambda x: not (is_blank(x) or re.search(r"[.,]\d|^\W*\d{1,3}(?!\w)", x)), spare)]
    if not words or is_number(row.cells[0]):
        return row
    return replace(row, cells=[" ".join(row.cells[: len(words) + 1]), *row.cells[len(words) + 1 :]])


def _require_same_header(path: Path, line: Line, header: Line | None) -> None:
    def letters(line: Line) -> str:
        return plain_name("".join(line.cells)) + "%" * "".join(line.cells).count("%")

    if header is None or letters(line) != letters(header):
        raise InputError(
            f"{path}, line {line.number} is a second header, unlike the table's first line. Put all the rows "
            "under one header and in its order, or each table in a file of its own."
        )


def _stacked(names: list[str], rows: list[Line]) -> tuple[list[str], list[Line]]:
    """One table from blocks of the same columns that are printed side by side, each read from the top."""
    # pandas reads a repeated name as z.1.
    keys = [re.sub(r"\.\d$", "", name) for name in names]
    first = next((i for i, key in enumerate(keys) if key), 0)
    period = keys.index(keys[first], first + 1) - first if keys and keys[first] in keys[first + 1 :] else 0
    if sum(map(bool, keys[:period])) < 2 or any(keys[i] != keys[i % period] for i in range(len(keys))):
        return names, rows
    starts = range(0, max((len(row.cells) for row in rows), default=0), period)
    blocks = (replace(row, cells=row.cells[start : start + period]) for start in starts for row in rows)
    return names[:period], [row for row in blocks if not all(map(is_blank, row.cells))]


def _aligned(path: Path, names: list[str], rows: list[Line], role_of: RoleOf) -> tuple[list[str], list[Line]]:
    """Refuse a row with a cell too many or too few, whose numbers may stand under the wrong names.

    Rows may differ in length only by free text at their end, which can hold the delimiter or be missing.
    """
    numeric = _numeric_columns([row for row in sample(rows) if count_numbers(row.cells) > 1])
    if not numeric:
        raise InputError(f"{path} holds no rows below its header.")
    if not rows[0].delimiter:
        return names, rows
    usual = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    if names and usual == len(names) + 1 and _has_row_names(names, rows, numeric, role_of):
        names = ["index", *names]
    roles = dict(enumerate(map(role_of, names)))
    measured = [column for column, role in roles.items() if role not in (None, "label")]
    # Where the numbers end, and where the free text may start.
    end = max({*measured} & {*numeric}, default=numeric[0]) + 1
    while end in numeric and roles.get(end) != "label":
        end += 1
    free, spaced = max([end, *(column + 1 for column in measured)]), rows[0].delimiter == SPACE
    ragged = any(len(row.cells) != usual for row in rows)
    width = len(names) if spaced and ragged and names else usual
    # A | may close every row.
    full = width - all(not row.cell(width - 1) for row in rows if len(row.cells) == width)
    cited = any(_CITATION.fullmatch(row.cell(end - 1)) for row in rows)

    def is_astray(cell: str) -> bool:
        """Whether a cell of the free text could have come from the last column of numbers, or go there."""
        return is_number(cell.strip("()")) and (cited or not _CITATION.fullmatch(cell))

    may_slip = any(is_astray(row.cell(end)) for row in rows)
    # A note may be left out, but not a name, which can be a number.
    is_needed = end < len(names) and plain_name(names[end]).endswith(("name", "id"))
    for row in rows:
        size, last = len(row.cells), row.cell(end - 1)
        many = size > width and any(row.cells[full:]) and is_astray(row.cell(end))
        # White space leaves no trace of an empty cell: a word moves under the last number.
        slipped = spaced and end < size and last[:1].isalpha() and not is_blank(last)
        if many or slipped or (size < width and (may_slip or is_needed or not is_number(last))):
            raise InputError(
                f"{path}, line {row.number} has a cell too {'many' if many else 'few'}: "
                f"{row.text.strip()[:60]!r}. {MEND} Quote any text that holds the delimiter."
            )
    if any(names) and (end > len(names) or (usual > len(names) == end and may_slip)):
        raise InputError(
            f"{path}, line {rows[0].number} has {usual} cells, but the header names {len(names)}: "
            f"{', '.join(names)[:200]}. Name every column, and with decimal commas separate the cells by "
            "semicolons."
        )

    def joined(row: Line) -> Line:
        is_free = ragged if spaced else any(row.cells[width:])
        return replace(row, cells=[*row.cells[:free], " ".join(row.cells[free:])]) if is_free else row

    return names, list(map(joined, rows))


def _has_row_names(names: list[str], rows: list[Line], numeric: list[int], role_of: RoleOf) -> bool:
    """Whether the one column without a name is the first, as R and pandas write the rows' labels."""
    labels = [row.cell(0) for row in rows]
    if len(set(labels)) < len(rows) or any(is_number(label) and not label.isdecimal() for label in labels):
        return False
    measured = {i for i, name in enumerate(names) if role_of(name) not in (None, "label", "quantity")}
    if 0 in measured or not measured <= set(numeric):
        return True
    return counts(labels) and {column + 1 for column in measured} <= set(numeric)


def _remark(path: Path, lines: list[Line], what: str) -> list[str]:
    if not lines:
        return []
    numbers = ", ".join(str(line.number) for line in lines[:10]) + ", …" * (len(lines) > 10)
    subject = f"line {numbers} is" if len(lines) == 1 else f"{len(lines)} lines ({numbers}) are"
    return [f"In {path.name}, {subject} {what}."]
