import csv
import json
import math
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import friedmann as fr
from friedmann.cli.main import run
from friedmann.parameters.labels import Symbol
from friedmann.report.comparison import FailedRun, compare_runs
from friedmann.report.page import Report, Table
from friedmann.report.text.cells import as_text
from friedmann.report.text.latex import latex_tables
from friedmann.storage import load_arrays, save_arrays
from tests.report.examples import folder_of, posterior_of, written

FORMAT_1 = Path(__file__).parents[1] / "fits_format_1"
BOTH = ["chronometers", "desi-dr2"]


@pytest.fixture
def made(tmp_path):
    return lambda name, *arguments, **keywords: folder_of(tmp_path / name, *arguments, **keywords)


def texts(table):
    return [list(map(as_text, row)) for row in (table.header, *table.rows)]


def test_models_on_the_same_data_are_ranked(made):
    first = made("a", "lcdm", BOTH, chi2_min=30.0, log_evidence=-20.0, log_evidence_error=0.03)
    second = made("b", "cpl", BOTH[::-1], chi2_min=25.0, log_evidence=-23.0, log_evidence_error=0.04)
    comparison = fr.compare(first, second, parameters=["w0", "Omega_de"])
    (ranking,) = comparison.rankings
    assert (ranking.run, ranking.reference, ranking.delta_chi2, ranking.delta_aic) == ("b", "a", -5, -1)
    assert ranking.delta_bic == pytest.approx(-5 + 2 * math.log(31 + 13))
    assert (ranking.log_bayes_factor, ranking.log_bayes_factor_error) == pytest.approx((-3, 0.05))
    assert math.erfc(ranking.sigma / math.sqrt(2)) == pytest.approx(math.exp(-5 / 2))
    assert texts(comparison.report.headline[0]) == [
        ["", "w0", "Omega_de", "Δχ²", "significance", "ΔAIC", "ln B"],
        ["ΛCDM", *"––––––"],
        ["w₀wₐCDM", "-0.9000 ± 0.0090", "0.7000 ± 0.0030", "-5.0", "1.7σ", "-1.0", "-3.0"],
    ]
    assert comparison.report.headline[-1].endswith("the evidence for ΛCDM over w₀wₐCDM is moderate.")
    assert "-0.9000 ± 0.0090" in repr(comparison)
    assert not comparison.shifts
    with pytest.raises(fr.InputError, match="Unknown parameter 'w1'"):
        fr.compare(first, second, parameters=["w1"])


def test_gaussian_priors_count_in_the_difference():
    """The model that relieves a prior's pull must get the credit for it."""
    fit = partial(posterior_of, priors={"H0": "73+-1"})
    comparison = fr.compare(
        fit("lcdm", at={"H0": 70}, chi2_min=15.0), fit("wcdm", at={"H0": 72}, chi2_min=16.0)
    )
    assert comparison.rows[1].delta_chi2 == pytest.approx(17 - 24)
    assert comparison.rows[1].sigma == pytest.approx(math.sqrt(7))
    assert [row[1:4] for row in texts(comparison.report.headline[1])][1:] == [
        ["15.00", "9.00", "24.00"],
        ["16.00", "1.00", "17.00"],
    ]


def test_what_a_method_lacks_is_not_made_up():
    (ranking,) = fr.compare(posterior_of(chi2_min=3.0, log_evidence=1.0), posterior_of("cpl")).rankings
    assert {ranking.delta_chi2, ranking.delta_aic, ranking.log_bayes_factor, ranking.sigma} == {None}


def test_one_model_on_different_data_gets_shifts_and_no_rank(made):
    first = made("a", at={"Omega_m": (0.3, 0.03)})
    second = made("b", data="desi-dr2", at={"Omega_m": (0.4, 0.04)}, priors={"Omega_m": "0.1:0.7"})
    comparison = fr.compare(first, second)
    (shift,) = comparison.shifts
    assert shift.independent and not comparison.rankings
    assert (shift.sigmas["Omega_m"], shift.tension.sigma) == pytest.approx((2, 2))
    assert texts(comparison.report.headline[-1])[1][1:] == ["Omega_m", "2.0σ"]
    assert "DESI DR2: The prior on Omega_m is not that" in comparison.report.remarks[-1]


def test_runs_that_share_objects_are_not_called_a_tension():
    first = posterior_of(data="desi-dr1", at={"Omega_m": (0.3, 0.03)})
    (shift,) = fr.compare(first, posterior_of(data="desi-dr2", at={"Omega_m": (0.36, 0.02)})).shifts
    assert (shift.independent, shift.tension, shift.sigmas["Omega_m"]) == (False, None, pytest.approx(2))


def test_data_are_told_apart_by_their_numbers_not_their_names():
    def data(error, name):
        return fr.hubble_data([0.1, 0.5, 1.0], [72.0, 90.0, 120.0], np.full(3, error), name=name)

    first = posterior_of(data=data(5.0, "mine"))
    assert fr.compare(first, posterior_of("cpl", data(5.0, "copy"))).rankings
    with pytest.raises(fr.InputError, match="their numbers differ"):
        fr.compare(first, posterior_of("cpl", data(6.0, "mine")))


def test_two_formulas_are_two_models():
    first, second = (fr.formula_model(f"Omega_m*(1+z)**{power} + 1 - Omega_m") for power in (3, 2))
    with pytest.raises(fr.InputError, match="different data"):
        fr.compare(posterior_of(first), posterior_of(second, "desi-dr2"))


def test_the_command_refuses_different_models_on_different_data(made, capsys):
    first, second = str(made("a")), str(made("b", "cpl", "desi-dr2"))
    assert run(["compare", first, second]) == 2
    assert "different data (chronometers against desi-dr2)" in capsys.readouterr().err
    assert run(["compare", first]) == run(["compare", first, first]) == 2


def test_the_command_says_when_a_run_failed(made, capsys):
    runs = made("x/run"), made("y/run", "wcdm", checks=(fr.Check("convergence", False, ""),))
    assert run(["compare", *map(str, runs), "--parameters", "w0,H0"]) == 3
    printed = capsys.readouterr().out
    assert "FAILED y/run: This run failed: convergence." in printed
    assert re.search(r"wCDM \(failed\) +-0.9000 ± 0.0090 +68.00 ± 0.68", printed)


def test_the_command_writes_a_report_but_never_over_a_run(made, fitted, tmp_path):
    folder, posterior, _ = fitted
    other, out = made("a", data=BOTH, chi2_min=posterior.chi2_min + 1), tmp_path / "out"
    command = ["compare", str(other), str(folder), "--overwrite", "--out"]
    assert run([*command, str(other)]) == 2
    assert run([*command, str(out)]) == 0
    summary = json.loads((out / "summary.json").read_text())
    assert summary["rankings"][0]["delta_aic"] == pytest.approx(1)
    assert {"corner.pdf", "data.pdf", "history.pdf", "history.csv"} <= set(summary["files"])
    row = summary["rows"][1]
    assert (row["model"], row["data"], row["passed"], row["sigma"]) == ("wcdm", BOTH, True, pytest.approx(1))
    main, chi2 = ([*csv.DictReader((out / name).open())][1] for name in ("table.csv", "chi2.csv"))
    assert float(main["w0_upper95"]) == row["parameters"]["w0"]["upper95"] == posterior["w0"].upper95
    assert float(chi2["desi-dr2"]) == posterior.chi2_by_data["desi-dr2"]


def test_remarks_reach_the_table_once_after_the_runs_that_they_hold_for(made, tmp_path):
    missing = "z_t is left out: it is undefined."
    runs = [
        made(
            f"{model}-{data}",
            model,
            data,
            chi2_min=5.0,
            remarks=("Everywhere.", *remarks),
            left_out={"z_t": missing},
        )
        for data in BOTH
        for model, remarks in (("lcdm", ()), ("olcdm", ("Curved.", missing)))
    ]
    report = fr.compare(*runs).report
    assert report.remarks[:2] == ["Everywhere.", "ΛCDM + Ωₖ: Curved."]
    assert any("The prior on Omega_m is not the baseline's" in remark for remark in report.remarks)
    table = (written(tmp_path / "out", report, figures=False) / "table.tex").read_text()
    assert table.count("Curved.") == 1 and "left out" not in table


def test_a_failed_baseline_is_not_replaced_by_another():
    fits = [posterior_of(model, chi2_min=1.0) for model in ("wcdm", "cpl")]
    comparison = compare_runs([FailedRun("lcdm", ["chronometers"], "It broke."), *fits])
    assert [(row.passed, row.delta_chi2) for row in comparison.rows] == [(False, None), *[(True, None)] * 2]
    assert "ΛCDM (not fitted)" in repr(comparison) and not comparison.report.passed
    assert "It broke." in repr(compare_runs([FailedRun("mine", ["a.csv"], "It broke.")]))


def test_runs_of_format_1_are_compared_with_new_ones(made, tmp_path):
    new = made("wcdm", "wcdm", "desi-dr2", chi2_min=9.041)
    comparison = fr.compare(FORMAT_1 / "lcdm", FORMAT_1 / "cpl", new)
    # DESI DR2 (arXiv:2503.14738) gives −4.7 and 1.7σ.
    assert (comparison.rows[1].delta_chi2, comparison.rows[1].sigma) == pytest.approx((-4.7, 1.7), abs=0.06)
    assert comparison.rows[1].parameters["wa"].limit == "upper"
    assert comparison.rows[2].delta_chi2 == pytest.approx(9.041 - 10.271, abs=0.01)
    assert (written(tmp_path / "out", comparison.report) / "w0-wa.pdf").exists()


def test_a_results_section_fits_two_columns_of_revtex(tmp_path, revtex):
    long = fr.hubble_data(
        [0.1, 0.5], [72.0, 90.0], [5.0, 5.0], name="a_rather_long_name_of_a_file_2026_v3.csv"
    )
    combinations = [
        ["desi-dr2"],
        ["desi-dr2", "union3", "chronometers", "sh0es"],
        ["desi-dr2", "planck-distance", long],
    ]
    remarks = (
        "wa: the posterior reaches the prior's edge at -3. A lower edge of -2.1 would change ln Z by -0.3.",
    )
    fits = [
        posterior_of(model, data, chi2_min=1411.3, log_evidence=827.4, remarks=remarks * (model == "cpl"))
        for data in combinations
        for model in ("lcdm", "wcdm", "cpl", "ocpl", "sign-switching")
    ]
    report = fr.compare(*fits).report
    assert [block.name for block in report.sections[0].content[:2]] == ["w0-wa", "w0-wa-2"]
    folder = written(tmp_path, report, figures=False)
    log = revtex(folder, "methods", "table", "appendix")
    assert not re.search("Overfull|undefined|too large|multiply", log), log
    assert r"\label{tab:results-lcdm-wcdm-cpl-ocpl}" in (folder / "table.tex").read_text()
    paragraph = (folder / "methods.tex").read_text()
    assert r"DESI DR2~\cite{DESI2025II" in paragraph and "${w_{0}} + {w_{a}} < 0$" in paragraph
    notes = (folder / "table.tex").read_text()
    assert r"$w_{a}$: the posterior" in notes and r"change $\ln \,Z$ by" in notes
    assert "Wilks" in paragraph and "CLASS" not in paragraph and "Tensions" not in paragraph


def test_a_remark_names_the_dataset_that_brings_it_and_not_each_combination():
    fits = [
        posterior_of(model, data, chi2_min=1.0, remarks=("Mind.",) * (model == "wcdm" and "bbn" in data))
        for data in (["desi-dr2"], ["desi-dr2", "bbn"], ["desi-dr2", "bbn", "union3"])
        for model in ("lcdm", "wcdm")
    ]
    assert f"wCDM with {fr.load_dataset('bbn').facts.title}: Mind." in fr.compare(*fits).report.remarks


def test_a_users_words_in_a_remark_are_not_taken_for_parameters():
    table = Table("", ["", Symbol("a", r"\alpha"), Symbol("z_s", "z_s")], [["", 1, 2]])
    latex = latex_tables([table], remarks=["H0.csv has a z_s of $H0$, as --fix H0=70 has; see H0."])
    assert r"H0.csv has a $z_{s}$ of $\mathdollar$" in latex and "H0=70 has; see $H_{0}$." in latex


def test_runs_of_one_name_far_apart_are_listed_without_their_paths(made, tmp_path):
    comparison = fr.compare(made("alice/paper/x/run", "lcdm"), made("scratch/y/run", "wcdm"))
    assert (comparison.rankings[0].reference, comparison.rankings[0].run) == ("x/run", "y/run")


@pytest.mark.parametrize("stored", [True, False], ids=["this release", "a run that stored no modes"])
def test_separate_modes_stay_apart_in_a_comparison(tmp_path, stored):
    model = fr.formula_model("q**2*(1+z)**3 + 1 - q**2")
    fitted = fr.fit(model, "desi-dr2", priors={"q": "-1:1"}, ess=1000)
    path = written(
        tmp_path / "run",
        Report("", [fitted], fr.define(model, "desi-dr2", priors={"q": "-1:1"})),
        figures=False,
    )
    if not stored:
        arrays, header = load_arrays(file := path / "chains" / "exact.safetensors")
        for estimate in header["parameters"].values():
            del estimate["modes"]
        save_arrays(file, arrays, header)
    report = fr.compare(path, fr.fit("lcdm", "desi-dr2", ess=1000), parameters=["q"]).report
    folder = written(tmp_path / "both", report, figures=False)
    assert re.search(r"\$-0\.54.*%\) or \$0\.54", (folder / "table.tex").read_text())
    assert {row["q_modes"] for row in csv.DictReader(report.files["table.csv"].splitlines())} == {"2", ""}
