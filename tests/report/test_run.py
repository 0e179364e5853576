import json
import re
import subprocess
import sys
import tomllib
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from getdist import loadMCSamples

import friedmann as fr
from friedmann.cli.main import run
from friedmann.inference.posterior import Check, Estimate
from friedmann.parameters.labels import Symbol
from friedmann.report.page import Interval, Report, Section, Table
from friedmann.report.terminal import as_printed
from tests.report.examples import AWKWARD, fit_of, moments, posterior_of, renamed, weighted, written


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed((folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def strict_summary(folder):
    return json.loads((folder / "summary.json").read_text(), parse_constant=pytest.fail)


@pytest.fixture(scope="module")
def simulator_run(tmp_path_factory):
    failed = Check("coverage", False, "Too narrow.")
    posteriors = [weighted(details={"ratio": np.float32("nan")}), replace(moments(), checks=(failed,))]
    report = Report("no problem", posteriors, extra={"minima": {6: np.float64(22.5), 7: np.inf}})
    job = {"seed": 3, "data": ["a"], "prior": {"w 0": "0:1"}}
    return written(tmp_path_factory.mktemp("simulator"), report, job)


def test_the_summary_of_a_fit_records_what_made_it(fitted):
    folder, posterior, problem = fitted
    summary = strict_summary(folder)
    assert (summary["format"], summary["model"], summary["seed"]) == (2, "wcdm", 0)
    assert [(data["name"], data["points"]) for data in summary["data"]] == [
        ("chronometers", 31),
        ("desi-dr2", 13),
    ]
    assert summary["data"][0]["hash"] == problem.datasets[0].facts.fingerprint
    assert summary["priors"]["w0"] == "-3.0:1.0"
    assert summary["versions"]["numpy"] == np.__version__
    result = summary["results"]["exact"]
    assert Estimate(**result["parameters"]["q0"]) == posterior["q0"]
    assert (result["log_evidence"], result["best_fit"]) == (posterior.log_evidence, posterior.best_fit)
    assert {"corner.pdf", "data.pdf", "history.pdf", "chains/exact.txt"} <= set(summary["files"])
    assert all((folder / name).stat().st_size for name in summary["files"])


def test_what_does_not_apply_is_null(simulator_run):
    summary = strict_summary(simulator_run)
    absent = ("chi2_min", "log_evidence", "ess", "solver_calls")
    assert [summary["results"]["paramann"][key] for key in absent] == [None] * 4
    assert summary["results"]["exact"]["details"] == {"ratio": None}
    assert (summary["minima"], summary["data"], summary["passed"]) == ({"6": 22.5, "7": None}, [], False)
    job = tomllib.loads((simulator_run / "run.toml").read_text())
    assert job == {"seed": 3, "data": ["a"], "prior": {"w 0": "0:1"}}


def test_the_page_is_self_contained_and_starts_with_its_verdict(simulator_run):
    page = Page(simulator_run)
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert sources and all(source.startswith("data:") for source in sources)
    assert all((simulator_run / a["href"]).exists() for _, a in page.tags if "href" in a)
    order = ["Failed 1 of 2 checks", "Too narrow.", "70.10 ± 2.10", "Marginal posteriors"]
    assert sorted(order, key=page.text.index) == order
    assert "Failed 1 of 2 checks" in (simulator_run / "table.tex").read_text()


def test_the_table_compiles_alone_and_inside_a_paper(fitted, tmp_path, pdflatex):
    table = tmp_path / "table.tex"
    table.write_text((fitted[0] / "table.tex").read_text())
    assert r"$\Omega_{\mathrm{m}}$ & $0.29" in table.read_text()
    assert table.read_text().count(r"\begin{table") == 1
    pdflatex(table)
    paper = tmp_path / "paper.tex"
    paper.write_text(r"\documentclass{article}\begin{document}\input{table}\typeout{went on}\end{document}")
    assert "went on" in pdflatex(paper)


@pytest.fixture(scope="module")
def awkward_run(tmp_path_factory):
    everything = " ".join(AWKWARD)
    posterior = replace(renamed("a b*", AWKWARD[0]), method="../x $", remarks=tuple(AWKWARD))
    posterior = replace(posterior, labels={**posterior.labels, "tiny": AWKWARD[4]})
    rows = [[text, Symbol(text), Symbol("x", text, text), Interval(1e-7, 0, 3e-7)] for text in AWKWARD]
    report = Report(
        everything,
        [posterior, replace(posterior, method="_" + AWKWARD[1])],
        sections=[Section(everything, [*AWKWARD, Table(everything, AWKWARD[:4], rows)])],
        checks=[Check(everything, False, everything)],
        citations=["a\n@preamble{x}"],
    )
    return written(tmp_path_factory.mktemp("awkward") / "run", report, {"model": everything})


def test_users_words_stay_text_in_the_page_and_in_file_names(awkward_run):
    page = Page(awkward_run)
    assert "script" not in dict(page.tags)
    assert all(text in page.text for text in AWKWARD)
    assert list(awkward_run.parent.iterdir()) == [awkward_run]
    assert all(re.fullmatch(r"(chains/)?[\w-]+\.\w+", name) for name in strict_summary(awkward_run)["files"])
    assert "@preamble" not in (awkward_run / "references.bib").read_text()


def test_users_words_stay_text_in_latex(awkward_run, pdflatex):
    for table in (awkward_run / "table.tex", awkward_run / "appendix.tex"):
        assert r"$\backslash$input" in table.read_text()
        assert r"\input{" not in table.read_text()
        pdflatex(table)


def test_users_words_stay_text_in_getdist(awkward_run):
    names = loadMCSamples(str(awkward_run / "chains" / "x"), no_cache=True).paramNames.names
    assert [(name.name, name.label, name.isDerived) for name in names[:2]] == [
        ("a_b_", r"\mathrm{a\_b\_}", False),
        ("tiny", r"\mathrm{tiny}", False),
    ]


def test_writing_a_report_changes_no_matplotlib_setting(tmp_path):
    script = """
import sys, matplotlib
from friedmann.report.page import Figure, Report
import friedmann as fr
from friedmann.cli.main import run
from friedmann.report.terminal import as_printed
from tests.report.examples import AWKWARD, fit_of, moments, posterior_of, renamed, weighted, written
matplotlib.rcParams.update({"text.usetex": True, "font.size": 31})
before = repr(dict.items(matplotlib.rcParams))
figure = Figure("f", "", lambda canvas: canvas.subplots().set_title("%#&"))
written(sys.argv[1], Report("", headline=[figure]))
assert repr(dict.items(matplotlib.rcParams)) == before and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, cwd=Path(__file__).parents[2])
    assert b"/Type3" not in (tmp_path / "f.pdf").read_bytes()


def test_a_limit_and_its_remark_reach_every_output(tmp_path, capsys):
    command = ["fit", "--model", "wcdm", "--data", "desi-dr2", "--prior", "w0=-0.9:0", "--out", str(tmp_path)]
    assert run(command) == 0
    result, printed = strict_summary(tmp_path)["results"]["exact"]["parameters"], capsys.readouterr().out
    assert (result["w0"]["limit"], result["w0"]["lower95"], result["Omega_m"]["limit"]) == (
        "upper",
        None,
        None,
    )
    limit, interval = (
        f"{-result['w0']['upper95']:.3f}",
        "{lower95:.4f} to {upper95:.4f}".format(**result["Omega_m"]),
    )
    outputs = {
        printed: f"< -{limit}",
        repr(fr.load(tmp_path)): f"< -{limit} (95%)",
        Page(tmp_path).text: f"< −{limit}",
        (tmp_path / "table.tex").read_text(): f"$< -{limit}$",
    }
    for text, expected in outputs.items():
        assert expected in text and "reaches the prior's edge" in " ".join(text.split())
    assert all(interval in text for text in outputs)


def test_a_fit_with_no_free_parameter_has_every_output(tmp_path, revtex):
    milne = fr.fit(
        fr.formula_model("Omega_k*(1+z)**2"), "union3", fixed={"Omega_k": 1}, out=tmp_path / "milne"
    )
    folder = tmp_path / "milne"
    assert "χ² min  39.3" in repr(fr.load(folder)) and "39.3" in Page(folder).text
    assert "Overfull" not in revtex(folder, "methods", "table", "appendix")
    assert (folder / "data.pdf").exists() and not (folder / "corner.pdf").exists()
    comparison = fr.compare(posterior_of(data="union3", chi2_min=24.0), folder)
    assert comparison.rows[1].delta_aic == pytest.approx(milne.chi2_min - 24 - 2)
    assert (written(tmp_path / "both", comparison.report) / "corner.pdf").exists()
    with pytest.raises(fr.InputError, match="no free parameter"):
        milne.to_pandas()


def test_the_reading_of_a_table_is_shown(tmp_path):
    class Read:
        original = fr.load_dataset("chronometers")
        facts = replace(original.facts, name="mine.csv", reading="z from 'redshift'; 31 rows")
        chi2, panels = original.chi2, original.panels

    problem, posterior = fit_of(data=[Read()])
    report = Report("", [posterior], problem)
    folder = written(tmp_path, report, figures=False)
    for text in (as_printed(report), Page(folder).text):
        assert "mine.csv: z from 'redshift'; 31 rows" in text
    assert strict_summary(folder)["data"][0]["reading"] == Read.facts.reading
