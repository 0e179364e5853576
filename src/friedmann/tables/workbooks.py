"""From an .xlsx workbook to lines of cells. Numbers that the workbook does not plainly show are refused."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._reader import VALUE_TAG, WorkSheetParser

from friedmann.errors import InputError, unknown_name
from friedmann.tables.cells import is_number, tidy
from friedmann.tables.files import MOST_LINES, require_few
from friedmann.tables.lines import COMMENT_MARK, Line, count_numbers


class _Parser(WorkSheetParser):  # type: ignore[misc]
    """openpyxl's streaming parser, which unlike its read-only sheets tells what is hidden."""

    def parse_cell(self, element: Any) -> Any:
        # A formula that no spreadsheet has computed would be read as an empty cell.
        self.data_only = bool(element.findtext(VALUE_TAG)) or element.get("t") == "str"
        return super().parse_cell(element)


def workbook_lines(path: Path, data: bytes, sheet: str | None = None) -> list[Line]:
    """The lines of the named sheet, or of the only one that holds a table."""
    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True)
            sheets = {page.title: _read(page) for page in book.worksheets if sheet in (None, page.title)}
    except Exception as error:
        raise InputError(f"Cannot read {path} as an .xlsx workbook: {error}.") from error
    if not sheets:
        raise InputError(f"{path}: {unknown_name('sheet', str(sheet), book.sheetnames)}")
    tables = [name for name, (lines, _) in sheets.items() if any(count_numbers(x.cells) > 1 for x in lines)]
    if len(tables) > 1:
        raise InputError(f"{path} has tables on the sheets {', '.join(tables)}. Add :sheet=NAME.")
    lines, withdrawn = sheets[title := next(iter(tables or sheets))]
    require_few(path, len(lines), MOST_LINES)
    if sheet is None and book[title].sheet_state != "visible":
        raise InputError(f"{path}: the sheet {title} is hidden. If it is meant, add :sheet={title}.")
    if withdrawn:
        raise InputError(
            f"{path}, {withdrawn}, so it may not be meant to count. Delete it or show it plainly. A row may "
            "also be commented out with #."
        )
    return lines


def _read(page: Any) -> tuple[list[Line], str]:
    """A sheet's lines, and the first row or column of numbers that is hidden or struck out."""
    parser = _Parser(page._get_source(), page._shared_strings, date_formats=page.parent._date_formats)
    lines, withdrawn, numeric = list[Line](), "", set[int]()
    for number, row in parser.parse():
        filled = [ReadOnlyCell(page, **cell) for cell in row if cell["value"] is not None]
        texts = {cell.column: _text(cell) for cell in filled}
        cells = [texts.get(column + 1, "") for column in range(max(texts, default=0))]
        if len(lines) > MOST_LINES:
            break
        if not any(cells):
            continue
        mark = re.match(rf"(?:{COMMENT_MARK})\s*", cells[0])
        lines.append(Line(number, [cells[0][mark.end() :], *cells[1:]] if mark else cells, mark is not None))
        if not mark and (numbers := {column for column, text in texts.items() if is_number(text)}):
            numeric |= numbers
            if _is_hidden(parser.row_dimensions.get(str(number), {}), "ht"):
                withdrawn = withdrawn or f"row {number} is hidden"
            elif any(cell.font.strike for cell in filled):
                withdrawn = withdrawn or f"row {number} is struck out"
    for style in parser.column_dimensions.values():
        hidden = [x for x in numeric if int(style["min"]) <= x <= int(style["max"])]
        if hidden and _is_hidden(style, "width"):
            withdrawn = withdrawn or f"column {get_column_letter(min(hidden))} is hidden"
    return lines, withdrawn


def _is_hidden(style: dict[str, str], size: str) -> bool:
    return style.get("hidden") in ("1", "true") or float(style.get(size, 1)) == 0


def _text(cell: Any) -> str:
    if isinstance(cell.value, int | float) and "%" in cell.number_format:
        # A format shows hundredths, unless its % is quoted.
        is_quoted = re.search(r'\\%|"[^"]*%[^"]*"', cell.number_format)
        return f"{cell.value * (1 if is_quoted else 100):.15g}%"
    return " ".join(tidy(str(cell.value)).split())
