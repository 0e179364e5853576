"""From text to lines of cells."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

from friedmann.errors import InputError
from friedmann.tables.cells import is_number, tidy
from friedmann.tables.files import MOST_LINES, require_few

SPACE = " "
DELIMITERS = (";", "\t", "|", "&", ",", SPACE)
# A spreadsheet writes a failed formula as #N/A or #DIV/0!, which starts no comment.
COMMENT_MARK = r"#(?!N/A|DIV/0!|[A-ZÄÖÜ]{3,}[!?]|NV\b|#+[,;]\s*\d)#*|%+|//"
_COMMENT = re.compile(rf"\s*({COMMENT_MARK})\s*")
_TRAILING = re.compile(r'\s#\s[^"]*$|(?<=\d) *#[^",;\t|&]{0,300}$')
# A comment, whose quotes mean nothing, or a quoted cell. A quote that stands alone is a ditto mark.
_QUOTED = re.compile(
    rf'^[ \t]*(?:{COMMENT_MARK}).*|[ \t]#[ \t].*|(?<![^\s,;|&])"(?![\s,;|&])(?:[^"]++|"")*+"(?![^\s,;|&])',
    re.M,
)
_FILLED = re.compile(r"[^\W_]|[%…⋮]|\.\.\.")
_LATEX_ROW = re.compile(r"^[^&\n#]*+&.*\\(\\|cr\b)", re.M)
_ROW_END = re.compile(r"\\\\\*?(?:\[[^\]]*\])?|\\tabularnewline|\\cr\b")
_GAP = re.compile(r"[\s,;|&]*(?:(?:\.{2,3}|[…⋮])[\s,;|&]+)+(?:\.{3}|[…⋮])[\s,;|&]*")
_SAMPLE = 200
_LONGEST_LINE = 500_000
_Item = TypeVar("_Item")


@dataclass
class Line:
    """A line of a file. In a workbook `text` and `delimiter` are empty, since it says what the cells are."""

    number: int
    cells: list[str]
    is_comment: bool = False
    text: str = ""
    delimiter: str = ""

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def sample(items: Sequence[_Item]) -> Sequence[_Item]:
    """Enough items, evenly spread, to learn a table's layout from."""
    return items[:: 1 + len(items) // _SAMPLE]


def split(text: str, delimiter: str) -> list[str]:
    """The cells of one line. SPACE stands for any run of white space."""
    if '"' not in text:
        return text.split() if delimiter == SPACE else [cell.strip(" \t'") for cell in text.split(delimiter)]
    text = " ".join(text.split()) if delimiter == SPACE else text
    return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))]


def text_lines(path: Path, text: str) -> list[Line]:
    """Every line that holds a letter or a digit, split at the delimiter that gives the most rows."""
    # Empty lines may lie between the rows.
    require_few(path, text.count("\n"), 10 * MOST_LINES)
    records = _latex_records(text) if _LATEX_ROW.search(text) else _records(text)
    filled = list(islice((record for record in records if _FILLED.search(record[1])), MOST_LINES + 1))
    require_few(path, len(filled), MOST_LINES)
    found = list[Line]()
    for number, line in filled:
        if len(line) > _LONGEST_LINE:
            raise InputError(f"{path}, line {number} is too long: the limit is {_LONGEST_LINE:,} characters.")
        mark = _COMMENT.match(line)
        line = tidy(line[mark.end() :] if mark else _TRAILING.sub("", line) if "#" in line else line)
        if not mark and (".." in line or not line.isascii()) and _GAP.fullmatch(line):
            raise InputError(
                f"{path}, line {number} stands for rows that were left out. Save the whole table."
            )
        if re.search(r"[^\W_]|%", line):
            found.append(Line(number, [], mark is not None, line))
    plain = [line.text for line in found if not line.is_comment]
    try:
        delimiter = max(DELIMITERS, key=lambda delimiter: _count_rows(sample(plain), delimiter))
        squeeze = delimiter == "\t" and _only_lines_up([line for line in plain if "\t" in line])
        for each in found:
            each.cells = [cell for cell in split(each.text, delimiter) if cell or not squeeze]
            each.delimiter = delimiter
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from error
    return found


def _records(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its number. A line break in a quoted cell becomes a space."""
    if '"' in text:
        text = _QUOTED.sub(lambda match: match[0].replace("\n", "\r"), text)
    number = 1
    for line in io.StringIO(text, newline="\n"):
        yield number, line.removesuffix("\n").replace("\r", " ")
        number += 1 + line.count("\r")


def _latex_records(text: str) -> Iterator[tuple[int, str]]:
    """The rows of a tabular, which may share a line or go on after an &. All else counts as comments."""
    text = re.sub(r"(?<=&)[ \t]*\n|\n(?=[ \t]*&)", "\r", text)
    for number, line in _records(text.replace('"', "")):
        if _COMMENT.match(line) or re.match(r"\s*\\(table)?(caption|comments|notetext)", line):
            yield number, "#" * (not _COMMENT.match(line)) + _ROW_END.sub("", line)
        else:
            for row in _ROW_END.split(re.sub(r"(?<![\\\d])(?<!\d )%.*", "", line)):
                yield number, row if "&" in row or re.match(r"\W*(\d|multicolumn)", row) else f"#{row}"


def _count_rows(texts: Sequence[str], delimiter: str) -> int:
    """How many lines this delimiter turns into rows of numbers, none of which run together."""
    count = 0
    for text in texts:
        cells = split(text, delimiter)
        joined = any(len(words := cell.split()) > 1 and all(map(is_number, words)) for cell in cells)
        count += not joined and not {"&", "|", ";"} & {*cells} and count_numbers(cells) > 1
    return count


def count_numbers(cells: list[str]) -> int:
    return sum(1 + ("±" in cell) for cell in cells if is_number(cell))


def _only_lines_up(texts: list[str]) -> bool:
    """Whether repeated tabs align the columns, and mark no empty cells: rows agree only without them."""
    widths = {text.rstrip().count("\t") for text in texts}
    return len(widths) > 1 and len({sum(map(bool, split(text, "\t"))) for text in texts}) == 1
