"""The look of every figure. Nothing here uses pyplot or selects a backend."""

import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from friedmann.errors import unknown_name
from friedmann.parameters.labels import matplotlib_text
from friedmann.report.page import Figure

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

# Matplotlib is imported only where a figure is drawn.
Axes: TypeAlias = "matplotlib.axes.Axes"
Canvas: TypeAlias = "matplotlib.figure.Figure"
Style: TypeAlias = dict[str, Any]
# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# For print in grey, overlaid results also differ in their dashes.
DASHES = ("-", "--", "-.", ":")
GREY = "#555555"
REFERENCE: dict[str, Any] = {"color": GREY, "linestyle": (0, (1, 1.5)), "linewidth": 0.9}
# In inches, as in Physical Review, MNRAS and A&A.
WIDTHS = {"column": 3.4, "page": 7.0}
_LEFT, _BOTTOM, _EDGE, _TALLEST, _HANDLE = 0.62, 0.42, 0.08, 8.0, 0.45
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}

_JOURNAL: dict[str, Any] = {
    "font.family": "STIXGeneral",
    "font.size": 10,
    "mathtext.fontset": "stix",
    "axes.linewidth": 0.6,
    "axes.titlesize": 10,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.limits": (-4, 5),
    "lines.linewidth": 1.2,
    "lines.markersize": 3,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.title_fontsize": 8,
    "legend.labelspacing": 0.25,
    "legend.handletextpad": 0.3,
    "legend.columnspacing": 1.2,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "savefig.dpi": 200,
    # Journals refuse Type 3 fonts. With that type for PostScript, a PDF too would embed each font twice.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.hashsalt": "friedmann",
}


def line_style(number: int) -> Style:
    """The colour and dashes of the result with this number."""
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": DASHES[number % len(DASHES)]}


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white."""
    return "#" + bytes(round(255 - strength * (255 - part)) for part in bytes.fromhex(colour[1:])).hex()


def inches(width: str | None, default: float) -> float:
    if width is not None and width not in WIDTHS:
        raise unknown_name("width", width, WIDTHS)
    return default if width is None else WIDTHS[width]


def place(canvas: Canvas, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes at a position in inches."""
    across, up = canvas.get_size_inches()
    axes = canvas.add_axes((left / across, bottom / up, width / across, height / up))
    # With its height given, Matplotlib does not measure every label to place a title.
    axes.set_title("", y=1.0)
    return axes


def framed(canvas: Canvas, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes with their labels inside a box in inches. Fitting margins to labels would draw all once more."""
    width, height = width - _LEFT - _EDGE, height - _BOTTOM - _EDGE
    axes = place(canvas, left + _LEFT, bottom + _BOTTOM, width, height)
    axes.yaxis.set_label_coords(-0.43 / width, 0.5)
    axes.xaxis.set_label_coords(0.5, -0.21 / height)
    axes.locator_params(nbins=5, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3)
    return axes


@dataclass(frozen=True)
class Legend:
    """Lines' styles by their names, which are plain text."""

    entries: Sequence[tuple[str, Mapping[str, Any]]] = ()
    title: str = ""

    def draw(self, owner: "Canvas | Axes", width: float, columns: int = 0, **options: Any) -> float:
        """Within a width in inches, in as many columns as fit. Returns its height in inches."""
        from matplotlib.lines import Line2D
        from matplotlib.text import Text

        if not self.entries:
            return 0.0
        canvas, styles = owner.figure, dict(self.entries)

        def wrapped(text: str, letters: int = 200) -> tuple[str, float]:
            lines = textwrap.wrap(text, letters, max_lines=3)
            # A leading space keeps Matplotlib from dropping a name that starts with an underscore.
            shown = "\n".join(f" {matplotlib_text(line)}" for line in lines)
            wide = Text(text=shown, size=8, figure=canvas).get_window_extent().width / canvas.dpi + _HANDLE
            return (shown, wide) if wide <= width else wrapped(text, int(0.9 * max(map(len, lines))))

        names, widths = zip(*map(wrapped, styles), strict=True)
        columns = columns or min(len(names), int(width / max(widths)))
        handles = [Line2D([], [], **style) for style in styles.values()]
        legend = owner.legend(handles, names, title=wrapped(self.title)[0] or None, ncols=columns, **options)
        return float(legend.get_window_extent().height / canvas.dpi)

    def draw_above(self, canvas: Canvas) -> None:
        """Make an empty figure taller, with the legend in the new space."""
        width, height = canvas.get_size_inches()
        canvas.set_size_inches(width, height + self.draw(canvas, width, loc="upper center", borderaxespad=0))


def panel_figure(
    name: str,
    caption: str,
    panels: Sequence[Callable[[Axes], object]],
    legend: Legend,
    width: str | None = None,
    aspect: float = 0.66,
    lowest: float = 1.9,
) -> Figure:
    """Panels in one column or across the page, under one legend.

    `aspect` is a panel's height over its width, and `lowest` its least height in inches.
    """
    across = inches(width, WIDTHS["column" if len(panels) == 1 else "page"])
    columns = 1 if across < WIDTHS["page"] else min(len(panels), 2 if len(panels) in (2, 4) else 3)
    rows, wide = -(-len(panels) // columns), across / columns
    high = min(max(aspect * wide, lowest), _TALLEST / rows)

    def draw(canvas: Canvas) -> None:
        legend.draw_above(canvas)
        for number, panel in enumerate(panels):
            row, column = divmod(number, columns)
            panel(framed(canvas, column * wide, (rows - 1 - row) * high, wide, high))

    return Figure(name, caption, draw, (across, rows * high), layout=False)


def as_figure(
    name: str, caption: str, size: tuple[float, float] = (7.0, 3.0)
) -> Callable[[Callable[..., None]], Callable[..., Figure]]:
    """Make `draw(*arguments, canvas)` a function of its arguments that returns a Figure."""
    return lambda draw: lambda *arguments: Figure(name, caption, partial(draw, *arguments), size)


@contextmanager
def journal_style() -> Iterator[None]:
    """The user's Matplotlib settings are left as they were."""
    import matplotlib.style
    from cycler import cycler

    style = {**_JOURNAL, "axes.prop_cycle": cycler(color=COLOURS)}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def render(figure: Figure, files: Mapping[str, Path | IO[bytes]]) -> None:
    """Write the figure to a file for each format, such as "pdf"."""
    import matplotlib.figure

    with journal_style():
        canvas = matplotlib.figure.Figure(figure.size, layout="constrained" if figure.layout else None)
        figure.draw(canvas)
        for kind, file in files.items():
            canvas.savefig(file, format=kind, metadata=_UNDATED.get(kind))
            canvas.set_layout_engine(None)
