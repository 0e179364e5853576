"""Each figure as a Python function of Posteriors or run folders.

`runs` is one run, a list of them, or a dictionary of them by the titles for the legend. Given `ax`, a
function draws there in your style; otherwise it opens a pyplot figure of a journal's column.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from friedmann.cosmology.model import Model
from friedmann.cosmology.signatures import named
from friedmann.errors import InputError, unknown_name
from friedmann.report.curves import REFERENCE_TITLE, Band, redshifts
from friedmann.report.figures import corner, histories, residuals
from friedmann.report.figures.inflation import tracks_panel
from friedmann.report.figures.overlay import Overlay, Runs
from friedmann.report.figures.style import REFERENCE, Axes, Legend, journal_style, panel_figure
from friedmann.report.page import Figure
from friedmann.report.record import Record
from friedmann.report.tables import chosen_parameters
from friedmann.report.text.cells import listed
from friedmann.usercode.functions import UserFunction


def _opened(figure: Figure) -> list[Axes]:
    from matplotlib import pyplot

    # Outside the style, which would also undo the choice of backend that this call may make.
    canvas = pyplot.figure(figsize=figure.size)
    with journal_style():
        figure.draw(canvas)
        canvas.draw_without_rendering()
    return canvas.axes


def _on(ax: "Axes | None", panel: Callable[[Axes], object], legend: Legend, aspect: float) -> Axes:
    if ax is None:
        return _opened(panel_figure("", "", [panel], legend, aspect=aspect))[0]
    panel(ax)
    legend.draw(ax, 3.4, columns=1)
    return ax


def plot_corner(runs: Runs, parameters: Sequence[str] = (), width: str | None = None) -> Any:
    """A corner plot, "column" or "page" wide. Returns its axes by row and column, None above the diagonal."""
    results = Overlay.of(runs)
    names = chosen_parameters(results.posteriors, parameters)
    if not any(posterior.sampled for posterior in results.posteriors):
        raise InputError("These fits have no free parameter to draw.")
    panels = _opened(corner.corner_figure(results, names, width=width))
    count = int(np.sqrt(2 * len(panels)))
    grid = np.full((count, count), None, dtype=object)
    grid.T[np.triu_indices(count)] = panels
    return grid


def plot_contours(runs: Runs, x: str = "w0", y: str = "wa", ax: "Axes | None" = None) -> Axes:
    """The regions that hold 68% and 95% of two parameters, with the ΛCDM point where they have one.

    In the plane of n_s and r, an inflaton is drawn as its track from N* = 50 to 60.
    """
    results = Overlay.of(runs)
    if len(chosen_parameters(results.posteriors, (x, y))) < 2:
        raise InputError("Name two different parameters. For one, use plot_corner.")
    if (x, y) == ("n_s", "r"):
        return _on(ax, *tracks_panel(results), 0.85)
    results = results.having(x, y)
    return _on(ax, partial(corner.draw_contours, results, x, y), results.legend(), 0.85)


def _bands(
    results: Overlay,
    quantities: Mapping[str, str | Callable[..., Any]],
    z_min: float,
    z_max: float | None,
    model: Model | Sequence[Model] | None,
) -> list[Mapping[str, Band]]:
    """For each run, `quantities` under their names. Each model serves the runs that fitted it."""
    models = {each.name: each for each in ([model] if isinstance(model, Model) else model or ())}
    if unused := models.keys() - {Record.of(posterior).model for posterior in results.posteriors}:
        raise InputError(f"None of these runs fitted {min(unused)}.")
    bands = histories.shared_bands(results.posteriors, z_max)
    end = z_max or max((each["E"].z[-1] for each in bands if each), default=2.5)
    for number, posterior in enumerate(results.posteriors):
        own = models.get(Record.of(posterior).model)
        if z_min or own or not quantities.keys() <= bands[number].keys():
            z = redshifts(end, z_min)
            bands[number] = {n: histories.history(posterior, each, z, own) for n, each in quantities.items()}
    return bands


def plot_history(
    runs: Runs,
    quantity: str | Callable[..., Any],
    ax: "Axes | None" = None,
    z_max: float | None = None,
    z_min: float = 0.0,
    model: Model | Sequence[Model] | None = None,
) -> Axes:
    """The bands of `history`, with ΛCDM and any measurements. H and E are drawn over 1 + z.

    A negative `z_min` shows the future. That and your own function need `model`, for those not built in.
    """
    results, reference = Overlay.of(runs), [(REFERENCE_TITLE, REFERENCE)] * (not callable(quantity))
    name = f"{named(UserFunction(quantity), 'f')}(z)" if callable(quantity) else quantity
    bands = _bands(results, {name: quantity}, z_min, z_max, model)
    return _on(ax, partial(histories.draw_history, results, bands, name), results.legend(*reference), 0.7)


def plot_statefinder(
    runs: Runs,
    x: str = "s",
    ax: "Axes | None" = None,
    z_max: float | None = None,
    z_min: float = 0.0,
    model: Model | Sequence[Model] | None = None,
) -> Axes:
    """The path of the statefinder r against `x`, which is "s" or "q". The rest is as in `plot_history`."""
    if x not in ("s", "q"):
        raise unknown_name("statefinder plane", x, ("s", "q"))
    results = Overlay.of(runs)
    bands = _bands(results, {x: x, "r": "r"}, z_min, z_max, model)
    return _on(ax, partial(histories.draw_statefinder, results, bands, x), results.legend(), 0.75)


def plot_residuals(runs: Runs, quantity: str, ax: "Axes | None" = None, data: str | None = None) -> Axes:
    """The data and best fits of one quantity. Where several measure it, `data` names a dataset or instrument.

    H, DV/rd, DM/DH, DM/rd, DH/rd, mu and fsigma8 are drawn relative to ΛCDM. Spectra, such as TT, are drawn
    above their residuals, which take the lower third of the axes.
    """
    results = Overlay.of(runs)
    groups = residuals.grouped(results.posteriors)
    if not groups:
        raise InputError("These runs hold no data to draw. Those of earlier releases must be fitted again.")
    if data is not None:
        known = dict.fromkeys(n for group in groups for m in group for n in (m.data.name, m.instrument) if n)
        if data not in known:
            raise unknown_name("dataset", data, known)
        groups = [
            kept
            for group in groups
            if (kept := [each for each in group if data in (each.data.name, each.instrument)])
        ]
    named = [(residuals.quantity_of(group[0].panel), group) for group in groups]
    found = [group for name, group in named if name == quantity]
    if not found:
        raise unknown_name("measured quantity", quantity, dict(named))
    if len(owners := dict.fromkeys(group[0].instrument or group[0].data.name for group in found)) > 1:
        raise InputError(f"{listed(owners)} each measure {quantity}. Choose one with data=.")
    group = max(found, key=lambda group: len(group[0].panel.x))
    if not group[0].panel.quantity:
        return _on(ax, partial(residuals.draw_with_residuals, results, group), results.legend(), 0.8)
    panel = partial(residuals.draw_ratio, results, group)
    return _on(ax, panel, results.legend((REFERENCE_TITLE, REFERENCE)), 0.7)
