"""Tables that go into a paper with no editing."""

import math
import re
from dataclasses import replace

import pytest

import friedmann as fr
from tests.report.examples import posterior_of, written

SIX = ["Omega_m", "H0", "w0", "wa", "omega_b", "r_d"]


@pytest.mark.parametrize("title", ["", "WWW MMM WIDE CAPITALS"])
def test_six_parameters_and_the_differences_are_one_table_that_fits_the_page(title, tmp_path, revtex):
    own = fr.equation_of_state(w0=fr.Uniform(-3, 1))(lambda z, w0: w0 + 0 * z)
    runs = [
        posterior_of(model, ["desi-dr2", "planck-distance", sample], chi2_min=chi2, log_evidence=-chi2)
        for sample in ("union3", "union3.1")
        for model, chi2 in (
            ("lcdm", 61.3),
            (replace(own, title=title) if title else "wcdm", 50.1),
            ("cpl", 41.0),
        )
    ]
    folder = written(tmp_path, fr.compare(*runs, parameters=SIX).report, figures=False)
    first = (folder / "table.tex").read_text().split(r"\end{table*}")[0]
    header = first.split("\\hline\\hline\n")[1].splitlines()[0]
    assert header.count("&") == 10 and "AIC" in header and r"\ln \,B" in header
    assert not re.search("Overfull|too large", revtex(folder, "table"))


def test_a_footnote_has_the_cost_of_a_fault_and_not_its_diagnosis(tmp_path):
    own = fr.likelihood(lambda Omega_m: 0 * math.sqrt(Omega_m - 0.2))
    posterior = fr.fit("lcdm", ["desi-dr2", own], ess=1000, out=tmp_path / "fit")
    assert any("ValueError" in remark for remark in posterior.remarks)
    compared = fr.compare(tmp_path / "fit", posterior_of("lcdm", "union3"))
    for folder in (tmp_path / "fit", written(tmp_path / "both", compared.report, figures=False)):
        table = (folder / "table.tex").read_text()
        assert "got zero likelihood" in table and "ValueError" not in table
