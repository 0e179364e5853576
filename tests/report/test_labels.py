"""Labels as the report's three typesetters see them."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure as Canvas

from friedmann.cosmology.models.catalogue import MODELS
from friedmann.cosmology.standard import STANDARD
from friedmann.parameters.labels import COMMANDS, Symbol, matplotlib_text
from friedmann.report.text.cells import as_latex
from tests.report.examples import AWKWARD


@pytest.mark.parametrize(
    ("label", "latex", "html"),
    [
        (r"\Omega_\mathrm{m}", r"\Omega_{\mathrm{m}}", "Ω<sub>m</sub>"),
        (r"$\Omega_{\rm de}h^2$", r"\Omega_{\mathrm{de}}h^{2}", "Ω<sub>de</sub><i>h</i><sup>2</sup>"),
        ("αb", r"\alpha b", "α<i>b</i>"),
        (
            r"\log_{10}\left(z_\text{c}\right)",
            r"\log_{10}(z_{\mathrm{c}})",
            "log<sub>10</sub>(<i>z</i><sub>c</sub>)",
        ),
    ],
)
def test_labels_are_read_as_people_type_them(label, latex, html):
    assert (Symbol("x", label).latex, Symbol("x", label).html) == (latex, html)


@pytest.mark.parametrize(
    "label", [r"\input{x}", "^^5cinput", "$", "a_b_c", "{a", "a}", "a%", "{" * 999, "x^"]
)
def test_anything_else_is_text(label):
    assert Symbol("x", label).latex is None


def test_every_built_in_label_is_mathematics():
    labels = [standard.label for standard in STANDARD.values()]
    labels += [label for model in MODELS.values() for label in model.labels.values()]
    assert [label for label in labels if Symbol("x", label).latex is None] == []


def test_no_label_stops_matplotlib_or_latex(tmp_path, pdflatex):
    pieces = r"a 1 _ ^ { } ' $ \ \, \rm \mathcal \bar \sqrt \frac \log \Omega [ ] - * | é".split()  # noqa: SIM905
    symbols = [Symbol("x", label) for label in (*AWKWARD, "".join(COMMANDS), *COMMANDS.values())]

    @settings(max_examples=600)
    @given(st.lists(st.sampled_from(pieces), min_size=1, max_size=5))
    def collect(parts):
        symbols.append(Symbol("x", " ".join(parts)))

    collect()
    assert sum(symbol.latex is not None for symbol in symbols) > 120
    canvas = Canvas()
    for symbol in symbols:
        assert not re.search("<(?!/?(i|sub|sup)>)", symbol.html)
        if symbol.text.isascii():
            canvas.text(0, 0, symbol.matplotlib)
    canvas.draw_without_rendering()
    body = "\n\n".join(map(as_latex, symbols))
    (tmp_path / "labels.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    )
    pdflatex(tmp_path / "labels.tex")


def test_a_file_name_that_is_not_utf8_can_be_drawn():
    canvas = Canvas()
    text = canvas.text(0, 0, matplotlib_text("caf\udce9.csv"))
    canvas.draw_without_rendering()
    assert text.get_text() == "caf?.csv"


def test_a_freed_parameter_is_mathematics_before_the_names_of_the_data():
    assert "_ν" not in matplotlib_text("ΛCDM + Σm_ν, KiDS-1000")
