"""Square matrices from files: rows of numbers, perhaps labelled, or the size and then the entries."""

import math
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.tables.cells import counts, is_number, tidy, to_number
from friedmann.tables.files import is_archive, is_array, read_bytes, to_arrays, to_text
from friedmann.tables.lines import COMMENT_MARK
from friedmann.tables.table import AMBIGUOUS

# 5,000² entries as numpy.savetxt writes them.
_MOST_BYTES = 650_000_000
_COMMENT = re.compile(rf"(?:{COMMENT_MARK}|```).*")
_SEPARATORS = str.maketrans(dict.fromkeys(',;"[]{}|&\\', " ") | {"−": "-"})
_OTHER_SEPARATOR = re.compile(r'\d"?[;\t \xa0][ "]*-?\d|"-?[\d.]+,[\d.]+"')
_THOUSANDS = re.compile(r"(?<![\d,])[1-9]\d{0,2}(?:,\d{3})+(?![\deE])")
_DECIMAL_COMMA = re.compile(r"(?<![\d,])(?:0|\d{4,}),\d|\d,(?!\d{3}(?![\deE]))\d")
_WHOLE = re.compile(r"(?<![\d,])\d++(?!,\d)")
_MOST_TITLES = 20


@dataclass(frozen=True)
class Matrix:
    """A square matrix. `is_inverse` is what the layout says, and `heading` is the text above it."""

    entries: Array
    is_inverse: bool = False
    labels: list[str] = field(default_factory=list)
    heading: str = ""


def read_numbers(path: Path) -> Array:
    """All the numbers of a file, row after row."""
    content = _content(path, _MOST_BYTES)[0]
    return _numbers(path, content) if isinstance(content, str) else _only_array(path, content).ravel()


def read_matrix(path: Path, size: int) -> Matrix:
    """The matrix for a table of `size` rows, from text, .npy, .npz or .xlsx."""
    # No way of writing a number takes 100 bytes, so a file that is far too large is not unpacked.
    content, heading = _content(path, min(_MOST_BYTES, 10_000_000 + 100 * size**2))
    if isinstance(content, str):
        content, labels = _unlabelled(content, size)
        return Matrix(_square(path, _numbers(path, content), size), labels=labels, heading=heading)
    if {"nsn", "cov"} <= content.keys() and content["cov"].shape == (size * (size + 1) // 2,):
        # As DES releases it: the upper triangle of the inverse covariance.
        upper = np.zeros((size, size))
        upper[np.triu_indices(size)] = content["cov"]
        return Matrix(upper + np.triu(upper, 1).T, is_inverse=True)
    return Matrix(_square(path, _only_array(path, content).ravel(), size), heading=heading)


def as_matrix(given: Any) -> Matrix:
    """An array, with NaN where it is masked, or a DataFrame with its labels."""
    try:
        if getattr(given, "unit", None) is None:
            labels = list(map(str, given.index)) if hasattr(given, "iloc") else []
            return Matrix(np.asarray(np.ma.asarray(given, dtype=float).filled(np.nan)), labels=labels)
    except (TypeError, ValueError):
        pass
    raise InputError("Give the matrix as a square of plain numbers, in the unit of the table's values.")


def _content(path: Path, most_bytes: int) -> tuple[str | dict[str, Array], str]:
    """The file's arrays, or its text with decimal points and white space between cells; and its heading."""
    data = read_bytes(path, most_bytes)
    if is_array(data) or (is_archive(data) and path.suffix.lower() == ".npz"):
        arrays = to_arrays(path, data)
        return arrays, " ".join(arrays)
    heading: list[str] = []
    if is_archive(data):
        from friedmann.tables.workbooks import workbook_lines

        rows = {line.number: line.cells for line in workbook_lines(path, data) if not line.is_comment}
        text = "\n".join("\t".join(rows.get(row + 1, [])) for row in range(max(rows, default=0)))
    else:
        text = to_text(data)
        if "\\" in text:
            text = "\n".join(tidy(line.replace("\\\\", " ")) for line in text.split("\n"))
        heading = _COMMENT.findall(text[:5000])
        text = _COMMENT.sub("", text) if any(mark in text for mark in "#%/`") else text
    lines = text.split("\n", _MOST_TITLES)
    for index, line in enumerate(lines[:-1]):
        cells = line.translate(_SEPARATORS).split()
        if 2 * sum(map(is_number, cells)) > len(cells):
            break
        # A title, or the columns' names. Were it a damaged row, the count of numbers would show that.
        heading.append(line[:300])
        lines[index] = ""
    text = "\n".join(lines)
    # Where something else separates the cells, a comma between digits is inside a number.
    if "," in text and "[" not in text and _OTHER_SEPARATOR.search(text):
        if "." in text and (comma := re.search(r"(?<![\d.])[\d.]*+(?<=\d),\d[\d.]*", text)):
            raise _refusal(path, comma, AMBIGUOUS)
        if not _DECIMAL_COMMA.search(text) and _WHOLE.search(text) and (comma := _THOUSANDS.search(text)):
            raise _refusal(path, comma, "may have a decimal comma or a thousands separator. Use neither.")
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    return text.translate(_SEPARATORS), "\n".join(heading)


def _unlabelled(text: str, size: int) -> tuple[str, list[str]]:
    """The text without the labels above and beside `size` rows, and the rows' labels."""
    lines = text.split("\n", 2 * size + _MOST_TITLES)
    filled = [index for index, line in enumerate(lines) if line and not line.isspace()]
    if len(filled) not in (size, size + 1) or "\n" in lines[-1].strip():
        return text, []
    top = lines[filled[0]].split()[-size:] if len(filled) > size else []
    labels = []
    for index in filled[-size:]:
        cells = lines[index].split()
        labels.append(" ".join(cells[:-size]))
        lines[index] = " ".join(cells[-size:])
    # Numbers are labels only if they count, or stand both above and beside the rows.
    beside = all(labels) and (counts(labels) or labels == top or not any(map(is_number, labels)))
    above = len(top) == size and (counts(top) or top == labels)
    if (any(labels) and not beside) or not (above or beside):
        return text, []
    if above:
        lines[filled[0]] = ""
    return "\n".join(lines), labels if beside else []


def _numbers(path: Path, text: str) -> Array:
    try:
        # Older NumPy only warns where it stops at text.
        with warnings.catch_warnings(action="error"):
            return np.fromstring(text.strip().replace("D", "E").replace("d", "e"), sep=" ")
    except (ValueError, DeprecationWarning):
        for cell in (cell for cell in re.finditer(r"\S+", text) if to_number(cell[0]) is None):
            raise _refusal(path, cell, "is not a number.") from None
        raise InputError(f"{path} holds text among its numbers.") from None


def _refusal(path: Path, cell: re.Match[str], fault: str) -> InputError:
    line = cell.string.count("\n", 0, cell.start()) + 1
    return InputError(f"{path}, line {line}: {cell[0][:40]!r} {fault}")


def _only_array(path: Path, arrays: dict[str, Array]) -> Array:
    large = [array for array in arrays.values() if np.size(array) > 1] or list(arrays.values())
    if len(large) != 1 or np.asarray(large[0]).dtype.kind not in "fiu":
        raise InputError(f"{path} must hold one array of real numbers.")
    return np.asarray(large[0], dtype=float)


def _square(path: Path, entries: Array, size: int) -> Array:
    side = math.isqrt(entries.size)
    # The size may come first, once or twice.
    if entries.size - side**2 in (1, 2) and (entries[: entries.size - side**2] == side).all():
        entries = entries[-(side**2) :]
    if entries.size != size**2:
        found = f"is {side} × {side}" if entries.size == side**2 else f"holds {entries.size:,} numbers"
        found += ", as half a matrix does" * (2 * entries.size == size**2 + size)
        advice = " A thousands separator splits a number in two: remove any."
        raise InputError(
            f"{path}: the covariance has the wrong size. It {found}, but the table's {size:,} rows need "
            f"{size} × {size}.{advice * (entries.size > max(size, side) ** 2)}"
        )
    matrix = entries.reshape(size, size)
    if entries[0] == size and not np.allclose(matrix[0], matrix[:, 0], rtol=0.01, atol=0):
        raise InputError(f"{path} seems to give its size, {size}, but then holds {size**2 - 1:,} numbers.")
    return matrix
