"""A report's figures as PDF files beside the page, and as SVG inside it.

Importing Matplotlib and drawing take as long as a late-time fit. So a command starts a worker, which imports
it during the fit.
"""

import gc
import importlib
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from friedmann.processes import Worker, has_spare_processor, map_in_forks, succeeded, waiting

if TYPE_CHECKING:
    from friedmann.report.page import Figure

_MOST_FORKS = 4


def _images(figure: "Figure") -> tuple[bytes, bytes]:
    from friedmann.report.figures.style import render

    files = {"pdf": io.BytesIO(), "svg": io.BytesIO()}
    render(figure, files)
    return files["pdf"].getvalue(), files["svg"].getvalue()


def _load_matplotlib() -> None:
    """Draw once, which loads the backends, the fonts and the grammar of mathematics."""
    gc.disable()
    from friedmann.arrays import keep_freed_memory
    from friedmann.report.figures.style import Legend, panel_figure

    keep_freed_memory()
    for module in ("contourpy", "friedmann.report.figures.fit"):
        importlib.import_module(module)
    label = r"$w_0\,\Omega_\mathrm{m}$"
    _images(panel_figure("", "", [lambda axes: axes.set_xlabel(label)], Legend([("ΛCDM", {})])))
    gc.freeze()
    gc.set_threshold(200_000)
    gc.enable()


@contextmanager
def figure_worker() -> Iterator[Worker | None]:
    """Around a job that ends in a report. None if there is no import to hide, or no processor to do it."""
    if "matplotlib" in sys.modules or not has_spare_processor():
        yield None
        return
    with Worker() as worker:
        worker.submit(_load_matplotlib)
        waiting.append(worker)
        try:
            yield worker
        finally:
            waiting.remove(worker)


def begin_rendering(
    figures: Sequence["Figure"], worker: Worker | None
) -> Callable[[], list[tuple[bytes, bytes]]]:
    """Returns a function that waits for each figure's PDF and SVG."""
    sent = worker and worker.submit(map_in_forks, _images, figures, _MOST_FORKS)
    return lambda: sent.result() if sent and succeeded(sent, "Drawing") else list(map(_images, figures))
