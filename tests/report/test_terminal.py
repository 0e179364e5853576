import io
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console
from scipy.stats import norm

from friedmann.inference.posterior import Check, Estimate, posterior_from_estimates, posterior_from_samples
from friedmann.inference.target import Target
from friedmann.parameters.priors import Uniform
from friedmann.parameters.space import ParameterSpace
from friedmann.report.page import Interval, Quoted, Report
from friedmann.report.terminal import show
from friedmann.report.text.cells import as_html, as_latex, as_text
from tests.report.examples import AWKWARD, moments, weighted


def shown(report, encoding="utf-8", **console):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    show(report, Console(file=stream, width=80, **console))
    stream.seek(0)
    return stream.read()


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (Estimate.gaussian(68.4567, 3.14), "68.46 ± 3.14"),
        (Estimate.gaussian(0.022371, 0.000148), "0.022371 ± 0.000148"),
        (Estimate.gaussian(1.234e-8, 3.46e-7), "(0.12 ± 3.46)e-7"),
        (Estimate.gaussian(-0.0001, 0.09996), "0.000 ± 0.100"),
        (Estimate.gaussian(123456, 7890), "(1.2346 ± 0.0789)e5"),
        (Estimate.gaussian(1.5, 0), "1.5 ± 0"),
        (Estimate.gaussian(float("nan"), 1), "nan ± 1"),
        (Interval(0.3, 0.2, 0.325), "0.3000 +0.0250 -0.1000"),
        (14115.3, "14115"),
        (120000, "120000"),
    ],
)
def test_numbers_keep_the_digits_that_their_errors_support(cell, text):
    assert as_text(cell) == text


def test_powers_of_ten_and_signs_are_typeset():
    cell = Estimate.gaussian(-1.2e-7, 3.4e-7)
    assert as_latex(cell) == r"$(-1.20 \pm 3.40) \times 10^{-7}$"
    assert as_html(cell) == "(−1.20 ± 3.40) × 10<sup>−7</sup>"
    assert as_latex("desi-dr2: -4.9") == "desi-dr2: $-$4.9"


def test_three_methods_fit_in_80_columns():
    failed = (Check("convergence", False, "Run longer. " * 12),)
    posteriors = [weighted(), weighted("metropolis", checks=failed), moments()]
    lines = shown(Report("title", posteriors), force_terminal=True, color_system=None).splitlines()
    assert max(map(len, lines)) <= 80
    assert "".join(line for line in lines if line.startswith("tiny")).count(")e-7") == 3
    assert not any(line.strip().startswith("95%") for line in lines)
    assert any(line.startswith("ln Z") and "-12.00 ± 0.03" in line for line in lines)
    assert any(line.startswith("FAILED Metropolis, convergence") for line in lines)
    assert lines[-1] == "Failed 1 of 2 checks: do not rely on these numbers."


def test_a_fits_table_has_means_and_widths_with_limits_beside_them_only_from_samples():
    space = ParameterSpace({"x": Uniform(0, 9), "y": Uniform(0, 1), "z": Uniform(-9, 9)})
    normal = norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    points = np.column_stack([np.abs(normal), norm.cdf(normal), normal])
    sampled = posterior_from_samples("metropolis", Target(space), points, np.ones(20_000))
    widths = {name: Estimate.gaussian(each.mean, each.sd) for name, each in sampled.parameters.items()}
    learnt = posterior_from_estimates("paramann", Target(space), widths)
    lines = [" ".join(line.split()) for line in shown(Report("title", [learnt, sampled])).splitlines()]
    assert lines[2] == "ParamANN Metropolis 95% interval"
    assert lines[4:7] == [
        "x 0.798 ± 0.603 0.798 ± 0.603 < 1.96",
        "y 0.500 ± 0.289 0.500 ± 0.289 unconstrained",
        "z 0.00 ± 1.00 0.00 ± 1.00 -2.0 to 2.0",
    ]
    assert [learnt[name].limit for name in "xyz"] == [None] * 3


def test_separate_modes_are_never_one_value():
    normal = np.random.default_rng(0).standard_normal((20_000, 1))
    points = (normal - normal.mean()) / normal.std() * 0.25 + np.resize([-1, 1], (20_000, 1))
    target = Target(ParameterSpace({"x": Uniform(-3, 3)}))
    posterior = posterior_from_samples("exact", target, points, np.ones(20_000))
    assert as_text(Quoted(posterior["x"])) == "-1.00 ± 0.25 (50%) or 1.00 ± 0.25 (50%)"
    assert as_latex(Quoted(posterior["x"])).startswith(r"$-1.00 \pm 0.25$ (50\%) or $1.00")
    text = shown(Report("title", [posterior]))
    assert "± 1.03 (2 modes)" in text and text.count("(50%)") == 2


def test_users_words_carry_no_markup_and_any_encoding_will_do():
    report = Report("χ²", [replace(moments(), remarks=tuple(AWKWARD))])
    text = shown(report, "ascii")
    assert "[bold]x" in text
    assert "\x1b" not in text
