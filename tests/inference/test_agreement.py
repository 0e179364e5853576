from dataclasses import replace

import pytest

import friedmann as fr
from friedmann.cli.main import run
from friedmann.inference.agreement import cross_checked
from friedmann.inference.posterior import Check
from friedmann.inference.samplers import exact
from tests.inference.known_posteriors import gaussian

HALF = """
import numpy as np, friedmann as fr

def upper_half(target, seed):
    posterior = fr.fit("lcdm", "desi-dr2", ess=1000)
    points = posterior.draw(4000)
    points = points[points[:, 0] > np.median(points[:, 0])]
    return fr.posterior_from_samples("half", target, points, np.ones(len(points)))

half = fr.Method("half", upper_half)
"""


def test_methods_that_disagree_fail_and_so_do_their_stored_results(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(HALF)
    methods = ["--method", "exact", "--method", f"{tmp_path}/mine.py:half"]
    assert run(["fit", "--model", "lcdm", "--data", "desi-dr2", *methods, "--out", f"{tmp_path}/run"]) == 3
    assert "methods agree" in capsys.readouterr().out
    assert [fr.load(tmp_path / "run", method).passed for method in ("exact", "half")] == [False, False]


@pytest.mark.parametrize(("shift", "passed"), [(0, True), (0.4, False)])
def test_evidences_must_agree_too_but_not_with_a_method_that_failed(shift, passed):
    first, second = (exact.infer(gaussian(2, 0.5).target, seed, ess=1000) for seed in (0, 1))
    second = replace(second, method="other", log_evidence=second.log_evidence + shift)
    verdicts = [cross_checked(each, [first, second]).checks[-1] for each in (first, second)]
    assert [(check.name, check.passed) for check in verdicts] == [("methods agree", passed)] * 2
    assert cross_checked(first, [first, replace(second, checks=(Check("own", False, ""),))]) is first
