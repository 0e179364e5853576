import re

import pytest

import friedmann as fr
from friedmann.cosmology.models.catalogue import MODELS
from friedmann.report.page import Table
from friedmann.report.text.formulas import typeset
from friedmann.report.text.latex import latex_tables
from friedmann.report.text.paragraph import methods_paragraph


def test_each_model_has_its_own_formula_and_priors_and_each_work_is_cited_once():
    cases = [("lcdm", "desi-dr2"), ("cpl", "desi-dr2"), ("cpl", "desi-dr2:drop=LRG2"), ("jbp", "desi-dr2")]
    priors = {"jbp": {"w0": "-2:0"}}
    text = methods_paragraph([fr.fit(m, data, priors=priors.get(m), ess=1000) for m, data in cases])
    keys = [key for cited in re.findall(r"\\cite{(.*?)}", text) for key in cited.split(",")]
    assert len(keys) == len(set(keys)) > 4
    assert "We also use DESI DR2 (no LRG2)." in text
    shared, cpl, jbp = (line for line in text.splitlines() if "priors" in line)
    assert ("Omega" in shared, "w_{0}" in shared) == (True, False)
    assert ("CDM" in cpl, "[-3, 1]" in cpl, "JBP" in jbp, "[-2, 0]" in jbp) == (True,) * 4
    assert "CDM,$w={w_{0}}+{w_{a}}(1-a)$." in text.replace(" ", "")


def test_a_profile_is_mentioned(tmp_path):
    fr.profile("Omega_m", "lcdm", "desi-dr2", out=tmp_path)
    assert r"profile the likelihood in ${\Omega_{\mathrm{m}}}$" in (tmp_path / "methods.tex").read_text()
    assert "Wilks1938" in (tmp_path / "references.bib").read_text()


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("w = -1 + 2*3*z**(1/(1+n))", r"$w=-1+2\times3\,z{}^{1/(1+n)}$"),
        ("A fluid with ρ_de ∝ a⁻³, a guess.", r"Afluidwith${\rho_{\mathrm{de}}}\proptoa{}^{-3}$,aguess."),
        ("z^n^2", r"z\^{}n\^{}2"),
        (r"x \input{y}", r"$x$$\backslash$input$\{$y$\}$"),
    ],
)
def test_formulas_become_mathematics_and_the_rest_stays_text(text, latex):
    assert typeset(text, {}).replace(" ", "") == latex


def test_any_description_compiles(tmp_path, pdflatex):
    lines = [typeset(model.description, model.labels) for model in MODELS.values()]
    lines.append(typeset("x₁ ₁ ₂ ²² z²^3 _ ^ ^^5c Ϊ a_b_c z′′ & 50% $ log₁₀₁ z^(", {}))
    body = "\n\n".join(lines)
    (tmp_path / "all.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    assert "Missing character" not in pdflatex(tmp_path / "all.tex")


def test_the_formulas_of_added_parts_are_given_and_that_of_a_replaced_law_is_not():
    def transfer(z, E, rho_de):
        """Q = H ρ_de/100."""
        return E * rho_de / 100

    def first(z):
        """μ = 2."""
        return 2

    def second(z):
        """A law that is Einstein's."""
        return 1

    lcdm = fr.load_model("lcdm")
    models = lcdm.with_interaction(transfer).called("Leak"), lcdm.with_gravity(first).with_gravity(second)
    text = methods_paragraph([fr.fit(model, "desi-dr2", ess=1000) for model in models]).replace(" ", "")
    assert r"InLeak,$Q=H{\rho_{\mathrm{de}}}/100$." in text
    assert "alawthatisEinstein" in text
    assert "=2$" not in text


def test_a_long_table_leaves_room_on_the_page_for_its_notes(tmp_path, pdflatex):
    table = Table("Many rows.", ["", "value"], [[f"row {n}", "1.0 ± 0.1"] for n in range(34)])
    (tmp_path / "long.tex").write_text(latex_tables([table], remarks=["A remark of some length. " * 6] * 9))
    assert "Float too large" not in pdflatex(tmp_path / "long.tex")
