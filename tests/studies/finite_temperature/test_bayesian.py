import json

import numpy as np
import pytest

from friedmann.inference.posterior import Check, Estimate, Posterior
from friedmann.report.folder import open_run
from friedmann.report.page import Report, Section
from friedmann.report.run import write_run
from friedmann.studies.finite_temperature import run
from friedmann.studies.finite_temperature.bayesian import CONSISTENT, PLAIN, THERMAL, with_posteriors
from tests.studies.finite_temperature.toy import TINY, use_toy


def posterior(log_evidence, passed=True, **moments):
    return Posterior(
        "exact",
        {name: Estimate.gaussian(*pair) for name, pair in moments.items()},
        {name: (mean - 9 * sd, mean + 9 * sd) for name, (mean, sd) in moments.items()},
        chi2_min=600 - log_evidence,
        log_evidence=log_evidence,
        checks=(Check("emulator error", passed, ""),),
    )


def three_fits(log_evidence, h0):
    terms = {"Omega_Lambda2": (1e-7, 5e-7), "Omega_Lambda3": (-0.02, 0.01)}
    return {
        PLAIN: posterior(0.0, H0=(68.0, 0.3)),
        THERMAL: posterior(log_evidence, H0=(h0, 0.5), **terms),
        CONSISTENT: posterior(-3.0, False, H0=(69.0, 1.0), N_eff=(3.1, 0.2), Omega_k=(0.002, 0.001)),
    }


@pytest.mark.parametrize(
    ("log_evidence", "h0", "verdicts"),
    [
        (-2.5, 69.0, ("-2.5 favours ΛCDM", "tension remains")),
        (4.0, 72.0, ("favours the two terms", "below 3σ")),
    ],
)
def test_the_conclusion_follows_the_numbers(log_evidence, h0, verdicts, tmp_path, data_folder):
    report = with_posteriors(Report("Study", sections=[Section("Times", [])]), three_fits(log_evidence, h0))
    assert all(verdict in report.headline[-1] for verdict in (*verdicts, "Omega_Lambda3 is 2.0σ"))
    assert [check.name for check in report.checks if not check.passed] == [f"{CONSISTENT}: emulator error"]
    with open_run(tmp_path / "run", {}, False) as folder:
        write_run(folder, report)
    thermal = json.loads((tmp_path / "run" / "summary.json").read_text())["posteriors"][THERMAL]
    assert thermal["log_bayes_factor"] == log_evidence
    assert thermal["hubble_tension"] == pytest.approx((73.04 - h0) / np.hypot(1.04, 0.5))


def test_the_fits_join_the_study_on_request(monkeypatch, tmp_path, data_folder):
    use_toy(monkeypatch, tmp_path / "cache")
    monkeypatch.setattr(run, "fit_posteriors", lambda scheduler, seed: three_fits(-2.5, 69.0))
    report = run.reproduce(tmp_path / "run", TINY, target="lcdm", posteriors=True)
    assert report.extra["posteriors"][THERMAL]["log_bayes_factor"] == -2.5
    assert "Planck posteriors" in report.extra["seconds"]
