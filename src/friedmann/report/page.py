"""What a report is made of. Every string is plain text, and is escaped wherever it is shown."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

from friedmann.inference.estimates import Mode
from friedmann.inference.methods import method_title
from friedmann.inference.posterior import Check, Estimate, Posterior
from friedmann.parameters.labels import Symbol

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from friedmann.problem.problem import Problem


@dataclass(frozen=True)
class Interval:
    """A value with the ends of its interval, shown as value +above −below."""

    value: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Quoted:
    """An Estimate as papers quote it, to two digits of its error.

    That is as its modes, as a limit, as median +above −below if skewed, or else as mean ± sd.
    """

    estimate: Estimate


# An Estimate shows as mean ± sd, a float to four significant digits, and None as a dash.
Cell: TypeAlias = str | int | float | Estimate | Mode | Quoted | Interval | Symbol | None


@dataclass(frozen=True)
class Table:
    """Rows of cells under a header. The first cell of a row names it, and a row of one cell is a heading.

    `label` is its key in LaTeX, after "tab:". The columns `attached` are never parted from those before them.
    """

    caption: str
    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    label: str = ""
    attached: Collection[int] = ()

    def is_heading(self, row: Sequence[Cell]) -> bool:
        return len(row) == 1 < len(self.header)

    def column(self, number: int) -> list[Cell]:
        return [row[number] for row in (self.header, *self.rows) if not self.is_heading(row)]

    def split(self, widths: Sequence[float], limit: float) -> "list[Table]":
        """Parts no wider than `limit`, each with the first column, given the width of every column."""
        parts = [[0]]
        for number in sorted(set(range(1, len(widths))) - set(self.attached)):
            group = [number, *[number + 1] * (number + 1 in self.attached)]
            if len(parts[-1]) > 1 and sum(widths[each] for each in (*parts[-1], *group)) > limit:
                parts.append([0])
            parts[-1] += group

        def cut(row: Sequence[Cell], part: list[int]) -> Sequence[Cell]:
            return row if self.is_heading(row) else [row[number] for number in part]

        return [replace(self, header=cut(self.header, p), rows=[cut(r, p) for r in self.rows]) for p in parts]


@dataclass(frozen=True)
class Figure:
    """A figure for the page and for `<name>.pdf`.

    Attributes:
        draw: Fills an empty Matplotlib figure. The journal style is in force while it runs.
        size: Width and height in inches. A journal's column is 3.4 wide, and its page 7.
        layout: Let Matplotlib fit the margins to the labels. Fixed margins draw twice as fast.
    """

    name: str
    caption: str
    draw: "Callable[[Canvas], object]"
    size: tuple[float, float] = (7.0, 3.0)
    layout: bool = True


# A string is a paragraph.
Block: TypeAlias = str | Table | Figure
# For the methods paragraph: words without their full stop, and the keys of the works that they cite.
Sentence: TypeAlias = tuple[str, Sequence[str]]


@dataclass(frozen=True)
class Section:
    """Paragraphs, tables and figures, in order, under a title."""

    title: str
    content: Sequence[Block]


@dataclass(frozen=True)
class Report:
    """All that a run has to say. `write_run` stores it, and `terminal.show` prints its head.

    Attributes:
        posteriors: Results for the same parameters, each under its own `method`. They bring their table,
            corner plot and chains; with `problem`, also its data with residuals, bands, priors and citations.
        headline: What comes straight after the verdict, such as a study's conclusion and main table.
        checks: Checks that belong to no posterior. They count in the verdict.
        citations: Further keys of the package's bibliography.
        methods: Further sentences of the methods paragraph.
        extra: Further top-level entries of `summary.json`.
        files: Further text files of the run, by name.
        stated_verdict: Takes the place of the count of checks.
    """

    title: str
    posteriors: Sequence[Posterior] = ()
    problem: "Problem | None" = None
    headline: Sequence[Block] = ()
    sections: Sequence[Section] = ()
    checks: Sequence[Check] = ()
    remarks: Sequence[str] = ()
    citations: Sequence[str] = ()
    methods: Sequence[Sentence] = ()
    extra: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    stated_verdict: str = ""

    @property
    def readings(self) -> list[str]:
        """How each of the user's tables was read."""
        facts = [dataset.facts for dataset in self.problem.datasets] if self.problem else []
        return [f.reading if f.name in f.reading else f"{f.name}: {f.reading}" for f in facts if f.reading]

    @property
    def all_checks(self) -> list[tuple[str, Check]]:
        """Every check, after the title of its method or an empty string."""
        owned = [(method_title(p), check) for p in self.posteriors for check in p.checks]
        return [*owned, *(("", check) for check in self.checks)]

    @property
    def all_remarks(self) -> list[str]:
        """The remarks of the report, the problem and the posteriors, each once."""
        remarks = [*self.remarks, *(self.problem.remarks if self.problem else ())]
        return list(dict.fromkeys(remarks + [each for p in self.posteriors for each in p.remarks]))

    @property
    def passed(self) -> bool:
        return all(check.passed for _, check in self.all_checks)

    @property
    def verdict(self) -> str:
        """One sentence; empty if nothing was checked."""
        if self.stated_verdict:
            return self.stated_verdict
        count, failed = len(self.all_checks), sum(not check.passed for _, check in self.all_checks)
        if failed:
            return f"Failed {failed} of {count} check{'s' * (count > 1)}: do not rely on these numbers."
        return {0: "", 1: "Passed its check."}.get(count, f"Passed all {count} checks.")
