"""The head of a report in the terminal: results, checks, remarks and verdict."""

import math
from collections.abc import Iterator

import rich.table
from rich.cells import cell_len, set_cell_size
from rich.console import Console, RenderableType
from rich.segment import Segments
from rich.text import Text

from friedmann.report.page import Report, Table
from friedmann.report.tables import results_table
from friedmann.report.text.cells import as_text


def _text(text: str, style: str = "") -> Text:
    """Users' words carry neither Rich markup nor a terminal's control codes."""
    return Text("".join(character if character.isprintable() else " " for character in text), style)


def _in_parts(table: Table, console: Console) -> Iterator[RenderableType]:
    """A terminal gets the table in parts that fit; a file, whole. Rich has no cell that spans columns."""

    def widths(part: Table) -> list[int]:
        return [max(cell_len(as_text(cell)) for cell in part.column(n)) + 2 for n in range(len(part.header))]

    indent = "  " * any(map(table.is_heading, table.rows))
    for part in table.split(widths(table), console.width if console.is_terminal else math.inf):
        lines, sizes = [], widths(part)
        for row in (part.header, *part.rows):
            if part.is_heading(row):
                lines.append(_text(as_text(row[0]), "bold"))
                continue
            first, *others = (as_text(cell) for cell in row)
            cells = (
                " " * (size - cell_len(text)) + text for text, size in zip(others, sizes[1:], strict=True)
            )
            lines.append(_text(set_cell_size(indent + first, sizes[0]) + "".join(cells)))
        lines.insert(1, Text("─" * sum(sizes)))
        yield Segments(Text("\n").join(lines).render(console, end="\n"))


def _notes(report: Report) -> rich.table.Table:
    view = rich.table.Table.grid(padding=(0, 1))
    view.add_column(no_wrap=True)
    view.add_column(overflow="fold")
    for method, check in report.all_checks:
        mark = Text("ok", "green") if check.passed else Text("FAILED", "bold red")
        name = f"{method}, {check.name}" if method and len(report.posteriors) > 1 else check.name
        view.add_row(mark, _text(f"{name}: ", "bold") + _text(check.detail, "not bold"))
    for reading in report.readings:
        view.add_row(Text("read"), _text(reading))
    for remark in report.all_remarks:
        view.add_row(Text("note", "yellow"), _text(remark))
    return view


def _parts(report: Report, console: Console) -> Iterator[RenderableType]:
    yield _text(report.title, "bold")
    if report.posteriors:
        yield from _in_parts(results_table(report.posteriors, effort=True), console)
    for block in report.headline:
        if isinstance(block, Table):
            yield _text(block.caption)
            yield from _in_parts(block, console)
        elif isinstance(block, str):
            yield _text(block)
    if report.all_checks or report.readings or report.all_remarks:
        yield _notes(report)
    if report.verdict:
        yield Text(report.verdict, "bold green" if report.passed else "bold red")


def as_printed(report: Report, console: Console | None = None) -> str:
    """For this console, or else without colours."""
    console = console or Console(force_terminal=False, force_jupyter=False, width=110)
    with console.capture() as captured:
        for number, part in enumerate(_parts(report, console)):
            console.line(min(number, 1))
            console.print(part, crop=False)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def show(report: Report, console: Console | None = None) -> None:
    """Print to standard output, with a stand-in for any character that its encoding lacks."""
    console = console or Console()
    text = as_printed(report, console) + "\n"
    console.file.write(text.encode(console.encoding, "replace").decode(console.encoding))
