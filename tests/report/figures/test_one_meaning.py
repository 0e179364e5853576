"""An axis, a colour and an error bar mean one thing, in every figure."""

import base64
import csv
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure as Canvas

import friedmann as fr
from friedmann.report.figures.corner import contour_figure
from friedmann.report.figures.overlay import Overlay
from friedmann.report.figures.style import journal_style
from friedmann.report.page import Figure
from tests.report.examples import posterior_of

KINEMATIC = fr.deceleration(q0=fr.Uniform(-2, 1))(lambda z, q0: q0 + 0 * z)


def drawn(report, *names):
    """The report's figures of these names, as Matplotlib's."""
    blocks = {b.name: b for section in report.sections for b in section.content if isinstance(b, Figure)}
    canvases = [Canvas(blocks[name].size) for name in names]
    with journal_style():
        for name, canvas in zip(names, canvases, strict=True):
            blocks[name].draw(canvas)
    return canvases


def test_the_total_w_is_never_mixed_with_the_dark_energys():
    runs = [posterior_of(model, "union3", at={"q0": -0.25}, chi2_min=1.0) for model in ("lcdm", KINEMATIC)]
    report = fr.compare(*runs).report
    (axes,) = (axes for axes in drawn(report, "history")[0].axes if "eff" in axes.get_ylabel())
    assert [line.get_ydata()[0] for line in axes.lines[:2]] == pytest.approx([-0.7, -0.5], abs=0.002)
    rows = [row for row in csv.DictReader(io.StringIO(report.files["history.csv"])) if row["z"] == "0.0"]
    for quantity, today in (("w", [-1]), ("w_eff", [-0.7, -0.5])):
        medians = [float(row["median"]) for row in rows if row["quantity"] == quantity]
        assert medians == pytest.approx(today, abs=0.002)


def test_a_stored_run_that_called_the_total_w_keeps_it_under_its_own_name():
    posterior = posterior_of(KINEMATIC, "union3", at={"q0": -0.25})
    curves = {name.replace("w_eff", "w"): rows for name, rows in posterior.curves.items()}
    assert fr.history(replace(posterior, curves=curves), "w_eff").median == pytest.approx(-0.5, abs=0.002)
    with pytest.raises(fr.InputError, match=r"does not determine w\. It has E, w_eff"):
        fr.history(replace(posterior, curves=curves), "w")


def test_a_good_fit_to_union3_scatters_about_its_curve_by_its_error_bars():
    problem = fr.define("wcdm", "union3")
    best = problem.predictions(problem.space.points({"Omega_m": 0.298, "w0": -0.866}).reshape(1, -1))
    (panel,) = problem.datasets[0].panels(best)
    pulls = (panel.measured - panel.predicted) / panel.sigma
    assert 7 <= np.sum(pulls < 0) <= 15
    assert 0.7 < np.sqrt(np.mean(pulls**2)) < 1.3
    assert panel.sigma.min() > 0.012


def test_a_long_legend_of_wide_letters_stays_within_its_figure():
    runs = {"W" * 20 + " M" * 20: posterior_of("cpl"), "i": posterior_of("cpl")}
    canvas = Canvas((figure := contour_figure(Overlay.of(runs), "w0", "wa")).size)
    with journal_style():
        figure.draw(canvas)
        legend = canvas.legends[0].get_window_extent()
    assert legend.x0 >= 0 and legend.x1 <= canvas.bbox.x1
    assert canvas.axes[0].bbox.y1 <= legend.y0 and legend.y1 <= canvas.bbox.y1 + 1e-6


@pytest.mark.parametrize("combinations", [1, 3])
def test_a_model_keeps_its_colour_through_all_figures(combinations):
    data = ["desi-dr2", "union3", ["desi-dr2", "union3"]][-combinations:]
    runs = [posterior_of(model, each, chi2_min=1.0) for each in data for model in ("lcdm", "wcdm", "cpl")]
    canvases = drawn(fr.compare(*runs).report, "w0-wa", "corner", "data", "history")
    plane, *others = ([line.get_color() for line in canvas.legends[0].get_lines()] for canvas in canvases)
    lcdm, wcdm, cpl = others[0]
    assert all(colours[:3] == [lcdm, wcdm, cpl] for colours in others)
    assert plane[-1] == cpl and len({lcdm, wcdm, *plane}) == 2 + combinations
    assert canvases[0].axes[0].patches[-1].get_edgecolor() == to_rgba(cpl)


def test_the_axis_of_a_profile_has_its_unit(tmp_path):
    fr.profile("H0", "lcdm", "chronometers", out=tmp_path)
    images = re.findall(r"base64,([^\"]+)", (tmp_path / "report.html").read_text())
    (profile,) = (svg for svg in map(base64.b64decode, images) if rb"\Delta\chi^2" in svg)
    assert b"[km/s/Mpc]" in profile
