"""Which of many results share a figure."""

from dataclasses import replace

from friedmann.cosmology.fluids import has_radiation
from friedmann.report.figures.corner import contour_figure
from friedmann.report.figures.overlay import Overlay
from friedmann.report.figures.style import COLOURS
from friedmann.report.page import Figure
from friedmann.report.record import Record

# More results than this crowd a figure. Beyond the number of colours they cannot be told apart.
CROWDED = 5


def legible(results: Overlay, most: int = len(COLOURS)) -> Overlay:
    """All of them; or, of too many, the models on the last combination of data, or else the last few."""
    hashes = [Record.of(posterior).hashes for posterior in results.posteriors]
    if len(hashes) <= most:
        return results
    last = [number for number, each in enumerate(hashes) if each == hashes[-1]]
    return results.some((last if len(last) > 1 else range(len(hashes)))[-most:])


def contour_figures(results: Overlay, x: str, y: str, width: str | None = None) -> list[Figure]:
    """Every result that has both parameters. Many are split into those with and without early-time data."""
    having = {n: p for n, p in enumerate(results.posteriors) if {x, y} <= p.parameters.keys()}
    sets = [list(having)]
    if len(having) > CROWDED:
        sets = [[n for n, p in having.items() if has_radiation(p.parameters) == early] for early in (1, 0)]
    parts = [
        each[start : start + len(COLOURS)] for each in sets for start in range(0, len(each), len(COLOURS))
    ]
    figures = (contour_figure(results.some(part), x, y, width) for part in parts)
    return [replace(figure, name=figure.name + f"-{n}" * (n > 1)) for n, figure in enumerate(figures, 1)]
