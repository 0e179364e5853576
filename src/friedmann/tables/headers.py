"""The names and units that the lines above a table give its columns."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

from friedmann.tables.cells import is_blank, is_number
from friedmann.tables.lines import DELIMITERS, SPACE, Line, split
from friedmann.tables.units import is_unit, split_unit, usual_spelling

# What a column of some name would hold, or None. "label" is for columns that hold no measurement.
RoleOf: TypeAlias = Callable[[str], str | None]

_NEAREST_LINES = 200
_LEAD_IN = re.compile(r"^\s*\w+\s*:\s")
_BRACKET = re.compile(r"\[[^\[\]]*\]|\((?:[^()]|\([^()]*\))*\)")
_WORD = re.compile(rf'"[^"]*"|(?:{_BRACKET.pattern}|\S)+')
_WIDE_GAP = re.compile(r"\s\s+")
_NUMERIC = re.compile(r"^\W*\d|^\w?\.\d|[<>] *\d")
_GOES_ON = re.compile(r"[\[(].*[\])]|%|in|.*\b(km|Mpc|Gyr)\b.*|s\^?-1", re.I)


def _words(text: str, attach: bool) -> list[str]:
    """Split at white space outside brackets. With `attach`, a unit stays with the name before it."""
    words: list[str] = []
    for word in _WORD.findall(text.replace(" or ", "_or_") if attach else text):
        if attach and words and _GOES_ON.fullmatch(word):
            words[-1] += f" {word}"
        else:
            words.append(word.strip('"'))
    return words


def _readings(line: Line, likely: list[Line], role_of: RoleOf) -> Iterator[list[str]]:
    """Each split of a line into names. A header often has another delimiter than its rows."""
    filled = sorted({column for row in likely for column, cell in enumerate(row.cells) if cell})
    readings = [] if line.delimiter == SPACE else [line.cells]
    for text in dict.fromkeys([line.text, _LEAD_IN.sub("", line.text)] if line.text else []):
        readings += [split(text, delimiter) for delimiter in DELIMITERS[:-1] if delimiter in text]
        if not (line.delimiter == "&" and "&" in text):
            readings += [_words(text, attach=True), _words(text, attach=False), _WIDE_GAP.split(text.strip())]
    for names in readings:
        names = names[: max((i + 1 for i, name in enumerate(names) if name), default=0)]
        if line.text and len(names) == len(filled) < filled[-1] + 1 and all(names):
            by_column = dict(zip(filled, names, strict=True))
            names = [by_column.get(column, "") for column in range(filled[-1] + 1)]
        yield names
        # A tag such as "#mock" may stand before the names.
        if len(names) > 2 and filled[0] == 0 and not role_of(names[0]) and _roles(names[-1:], role_of):
            yield from [names[1:]] * (len(names) == len(filled) + 1 and is_number(likely[0].cells[0]))


def _roles(names: list[str], role_of: RoleOf) -> list[str]:
    parts = (split_unit(part)[0] for name in names for part in name.split("±"))
    return [role for part in parts if (role := role_of(part)) not in (None, "label")]


def find_header(above: list[Line], likely: list[Line], numeric: list[int], role_of: RoleOf) -> Line | None:
    """The line that names most of the columns that are sought, with the names as its cells."""
    widths = {max(i + 1 for i, cell in enumerate(row.cells) if cell) for row in likely}
    candidates = []
    for line in above[-_NEAREST_LINES:]:
        for names in _readings(line, likely, role_of):
            roles = _roles(names, role_of)
            fits = len(names) in widths and not any(map(_NUMERIC.search, names))
            if line.is_comment:
                # Prose may mention the redshift and the error too, but in more words than there are columns.
                short = len(numeric[:3]) <= len(names) <= max(widths) + 1
                accepted = short and (len(set(roles)) > 1 or (fits and ("z" in roles or names[0][:1] == "z")))
            else:
                accepted = len(set(roles)) > 1 or (fits and not _are_units(names))
            units = (name for name in names[1:] if is_unit(name) and name != "s")
            if accepted and all(role_of(split_unit(name)[0]) for name in units):
                rank = len(set(roles)) > 1, fits, len(set(roles)), not line.is_comment, line.number
                candidates.append((rank, replace(line, cells=names)))
    return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def is_header(line: Line, numeric: list[int], role_of: RoleOf) -> bool:
    """Whether a line among the rows names the columns again."""
    cells = _words(line.text, attach=True) if line.delimiter == SPACE else line.cells
    names = [cell for cell in cells if cell]
    roles = _roles(names, role_of)
    return len(set(roles)) > 1 and 2 * len(roles) > len(names[: len(numeric) + 1]) >= len(numeric[:3])


def _are_units(cells: list[str]) -> bool:
    stated = [cell for cell in cells if usual_spelling(cell) and not is_blank(cell)]
    return bool(stated) and all(map(is_unit, stated))


def stated_units(
    above: list[Line], header: Line | None, likely: list[Line]
) -> tuple[list[str], str, set[int]]:
    """Units on lines of their own: for each column; for the table, if they do not line up; and the lines."""
    width = len(header.cells if header else likely[0].cells)
    units, numbers = [""] * width, set()
    loose: dict[str, None] = {}
    for line in above[-_NEAREST_LINES:]:
        if header and line.number == header.number and line.text == header.text:
            continue
        text = _LEAD_IN.sub("", line.text)
        cells = line.cells
        if line.delimiter == SPACE or (len(cells) == 1 and line.text):
            plain, wide = _words(text, attach=False), _WIDE_GAP.split(text.strip())
            cells = wide if len(wide) == width != len(plain) and _are_units(wide) else plain
        below = header is not None and line.number >= header.number and not line.is_comment
        stated = {i: cell for i, cell in enumerate(cells) if is_unit(cell) and not is_number(cell)}
        if not stated or not (below or _are_units(cells)) or any(map(is_number, cells)):
            continue
        numbers.add(line.number)
        if len(cells) == width or (line.delimiter != SPACE and len(cells) > 1) or not line.delimiter:
            units = [f"{unit} {stated.get(i, '')}".strip() for i, unit in enumerate(units)]
        else:
            # A unit such as km s^-1 Mpc^-1 may stand there once for each column that has it.
            words = " ".join(stated.values())
            loose[re.sub(r"^(.+?)( \1)+$", r"\1", words)] = None
    return units, " ".join(loose), numbers
