import json

import numpy as np
import pytest

from friedmann.inference.posterior import Check, Estimate, Posterior
from friedmann.report.folder import open_run
from friedmann.report.page import Report, Section
from friedmann.report.run import write_run
from friedmann.studies.finite_temperature.bayesian import CONSISTENT, PLAIN, THERMAL, with_posteriors


def posterior(log_evidence, passed=True, **moments):
    return Posterior(
        "exact",
        {name: Estimate.gaussian(*pair) for name, pair in moments.items()},
        {name: (mean - 9 * sd, mean + 9 * sd) for name, (mean, sd) in moments.items()},
        chi2_min=600 - log_evidence,
        log_evidence=log_evidence,
        checks=(Check("emulator error", passed, ""),),
    )


@pytest.mark.parametrize(
    ("log_evidence", "h0", "verdicts"),
    [
        (-2.5, 69.0, ("-2.5 favours ΛCDM", "tension remains")),
        (4.0, 72.0, ("favours the two terms", "below 3σ")),
    ],
)
def test_the_conclusion_follows_the_numbers(log_evidence, h0, verdicts, tmp_path, data_folder):
    posteriors = {
        PLAIN: posterior(0.0, H0=(68.0, 0.3)),
        THERMAL: posterior(
            log_evidence, H0=(h0, 0.5), Omega_Lambda2=(1e-7, 5e-7), Omega_Lambda3=(-0.02, 0.01)
        ),
        CONSISTENT: posterior(-3.0, False, H0=(69.0, 1.0), N_eff=(3.1, 0.2), Omega_k=(0.002, 0.001)),
    }
    report = with_posteriors(Report("Study", sections=[Section("Times", [])]), posteriors)
    assert all(verdict in report.headline[-1] for verdict in (*verdicts, "Omega_Lambda3 is 2.0σ"))
    assert [check.name for check in report.checks if not check.passed] == [f"{CONSISTENT}: emulator error"]
    with open_run(tmp_path / "run", {}, False) as folder:
        write_run(folder, report)
    thermal = json.loads((tmp_path / "run" / "summary.json").read_text())["posteriors"][THERMAL]
    assert thermal["log_bayes_factor"] == log_evidence
    assert thermal["hubble_tension"] == pytest.approx((73.04 - h0) / np.hypot(1.04, 0.5))
