"""Tables as LaTeX that needs no package, and that fits a two-column journal page."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from friedmann.parameters.labels import Symbol
from friedmann.report.page import Cell, Table
from friedmann.report.tables import LOG_BAYES, LOG_EVIDENCE, symbol
from friedmann.report.text.cells import as_latex, as_text, latex_text

_HEAD = r"""% \input this file into a paper, or compile it alone. It needs no package.
\expandafter\ifx\csname @nodocument\endcsname\relax\let\friedmannend\relax\else
\documentclass{article}\textwidth=510pt\oddsidemargin=-20pt
\def\friedmannend{\end{document}}\begin{document}\fi
"""
# TeX measures the table, and takes the largest of these sizes at which it fits.
_FIT = r"""\def\size#1#2{\sbox0{\fontsize{#1}{11}\selectfont\setlength{\tabcolsep}{#2pt}\rows}}\size94
\def\smaller#1#2{\ifdim\wd0>\linewidth\size#1#2\fi}\smaller83\smaller82\smaller72\smaller62
\usebox0"""
# In characters: a table for one column, one for the page, the longest cell on a line, and a short heading.
_COLUMN, _PAGE, _LONGEST_CELL, _SHORT_HEADING = 56, 136, 50, 9
_MOST_ROWS, _MOST_STACKED_ROWS = 36, 21
_NOTE_LINE, _MOST_NOTE_LINES = 100, 50  # characters in a line of notes, and such lines on a page

# A name that stands alone, and not in a file's name, an option or mathematics.
_NAME = re.compile(
    r"(?P<math>\$[^$]*\$)|(?<![\w\\./=-])(ln [ZB]|[A-Za-z](?:[A-Za-z0-9]|\\_)*)(?![\w\\=/-]|\.\w)"
)
_EVIDENCES = {"ln Z": LOG_EVIDENCE, "ln B": LOG_BAYES}


def _heading_lines(cell: Cell) -> list[Cell]:
    """A unit, or half of a dataset's title, takes a second line. Else its column would be mostly blank."""
    if isinstance(cell, Symbol) and cell.unit:
        return [replace(cell, unit=""), cell.in_unit.strip()]
    if not isinstance(cell, str) or not _SHORT_HEADING < len(cell) <= _LONGEST_CELL:
        return [cell]
    splits = ([cell[: gap.start()], cell[gap.end() :]] for gap in re.finditer(" ", cell))
    return [*min(splits, key=lambda lines: max(map(len, lines)), default=[cell])]


def _lengths(table: Table, stacked: bool = False) -> list[int]:
    """Of each column with its gap, in characters. They only choose the layout."""
    columns = map(table.column, range(len(table.header)))
    cells = ([*_heading_lines(head), *others] for head, *others in columns)
    # Of two errors one lies above the other, and if `stacked` so does a value above its error.
    above = r"\+[\d.]+ (?=-)" + r"|^-?[\d.]+ (?=± [\d.]+$)" * stacked
    texts = ([re.sub(above, "", as_text(cell)) for cell in column] for column in cells)
    return [min(max(map(len, column)), _LONGEST_CELL) + 2 for column in texts]


def _breakable(latex: str) -> str:
    """Let a long run of characters, such as a file's name, break at its punctuation."""
    return re.sub(r"\S{25,}", lambda run: re.sub(r"(\\_|[/,]|\.(?=\D))", r"\1\\allowbreak{}", run[0]), latex)


def _note(remark: str, tables: Sequence[Table]) -> str:
    """With its parameters as mathematics. A user's name for one that might be a word stays as it is."""
    cells = (cell for table in tables for row in (table.header, *table.rows) for cell in row)
    own = {cell.name: cell for cell in cells if isinstance(cell, Symbol)}

    def typeset(name: re.Match[str]) -> str:
        text = name[0].replace(r"\_", "_")
        shown = own.get(text) or _EVIDENCES.get(text) or symbol(text)
        is_word = text.isalpha() and (text == "age" or not symbol(text).latex)
        return f"${shown.latex}$" if shown.latex and not is_word and not name["math"] else name[0]

    return _breakable(_NAME.sub(typeset, latex_text(remark)))


def _cell(cell: Cell, longest: int = _LONGEST_CELL) -> str:
    """A long text is a paragraph, whose width follows the size of the font."""
    if len(as_text(cell)) <= longest:
        return as_latex(cell)
    return rf"\parbox[t]{{{longest // 2}em}}{{\raggedright {_breakable(as_latex(cell))}\strut}}"


def _two_lines(first: str, second: str = "") -> str:
    return rf"\begin{{tabular}}{{@{{}}c@{{}}}}{first}\\[-3pt]{second}\end{{tabular}}" if second else first


def _stacked(latex: str) -> str:
    """With the error under the value."""
    found = re.fullmatch(r"\$(-?[\d.]+) \\pm ([\d.]+)\$", latex)
    return _two_lines(f"${found[1]}$", rf"$\pm {found[2]}$") if found else latex


def _float(table: Table, notes: Sequence[str]) -> Iterator[str]:
    headings = [len(as_text(row[0])) for row in table.rows if table.is_heading(row)]
    length = sum(_lengths(table))
    kind = "table" if max([length, *headings]) <= _COLUMN else "table*"
    yield from (rf"\begin{{{kind}}}[tbp]", rf"\caption{{{_breakable(latex_text(table.caption))}}}")
    if table.label:
        yield rf"\label{{tab:{re.sub(r'[^A-Za-z0-9+-]+', '-', table.label)}}}"
    yield r"\centering\smallskip\renewcommand{\arraystretch}{1.3}\medmuskip=2mu"
    yield from (rf"\def\rows{{\begin{{tabular}}{{l{'c' * (len(table.header) - 1)}}}", r"\hline\hline")
    yield " & ".join(_two_lines(*map(_cell, _heading_lines(head))) for head in table.header) + r" \\"
    for place, row in enumerate(table.rows):
        if place == 0 or table.is_heading(row):
            yield r"\hline"
        if table.is_heading(row):
            yield rf"\multicolumn{{{len(table.header)}}}{{l}}{{\itshape {_cell(row[0], 100)}}} \\"
        else:
            yield " & ".join(map(_stacked if length > _PAGE else str, map(_cell, row))) + r" \\"
    yield from (r"\hline", r"\end{tabular}}", _FIT)
    if notes:
        yield from (r"\par\smallskip\parbox{\linewidth}{\footnotesize\raggedright", *notes, "}")
    yield from (rf"\end{{{kind}}}", "")


def _pages(table: Table, notes: Sequence[str]) -> Iterator[Table]:
    """Parts that are short enough for a page, the first with the notes. They break before any heading."""
    rows, full = list(table.rows), _MOST_ROWS if sum(_lengths(table)) <= _PAGE else _MOST_STACKED_ROWS
    taken = sum(len(note) // _NOTE_LINE + 1 for note in notes) / _MOST_NOTE_LINES
    most = max(int(full * (1 - taken)), full // 4)
    while len(rows) > most:
        end = max((n for n in range(1, most + 1) if table.is_heading(rows[n])), default=most)
        yield replace(table, rows=rows[:end])
        rows, most = rows[end:], full
    yield replace(table, rows=rows)


def latex_tables(tables: Sequence[Table], warning: str = "", remarks: Sequence[str] = ()) -> str:
    """A file of tables. Remarks go under the first, and the warning under each, inside the float."""
    lines, notes = list[str](), [rf"{_note(remark, tables)}\par" for remark in remarks]
    bold = [rf"\textbf{{{latex_text(warning)}}}"] if warning else []
    for table in tables:
        first, *others = table.split(_lengths(table, True), _PAGE)
        parts = [*_pages(first, remarks if notes else ()), *(page for o in others for page in _pages(o, ()))]
        for number, part in enumerate(parts):
            continued = replace(part, caption="The previous table, continued.", label="")
            lines += _float(continued if number else part, [*bold, *notes])
            notes = []
    return "\n".join([_HEAD, *(lines or [*bold, "This run has no table."]), r"\friedmannend", ""])
