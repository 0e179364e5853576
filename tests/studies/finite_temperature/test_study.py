import json
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from friedmann.cmb.theory import AUTHORS
from friedmann.studies.finite_temperature.conclusion import checks, conclusion, nonzero_terms
from friedmann.studies.finite_temperature.design import (
    FIDUCIAL,
    FREE,
    HALF_WIDTHS,
    NAMES,
    SIZES,
    TERMS,
    box_around,
)
from friedmann.studies.finite_temperature.distance import Distance
from friedmann.studies.finite_temperature.minima import AS_PUBLISHED, locate, true_minima
from friedmann.studies.finite_temperature.published import POPULATIONS
from friedmann.studies.finite_temperature.run import reproduce
from friedmann.studies.finite_temperature.stages import Stages
from friedmann.studies.finite_temperature.study import run_study
from friedmann.studies.finite_temperature.target import read_target
from friedmann.theory.solver import calls as solver
from tests.studies.finite_temperature.toy import SCATTER, TINY, use_toy

LCDM = "lcdm:H0=67.9,tau=0.056"
SCAN = ["H0=67.9:69.9:3"]


@pytest.fixture(scope="module")
def toy_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def toy(monkeypatch, toy_cache):
    use_toy(monkeypatch, toy_cache)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, toy_cache):
    out = tmp_path_factory.mktemp("run")
    with pytest.MonkeyPatch.context() as patch:
        use_toy(patch, toy_cache)
        reproduce(out, TINY, target=LCDM, scan=SCAN)
    return out


def read_summary(folder):
    return json.loads((folder / "summary.json").read_bytes())


def distance_to(spec):
    return Distance(read_target(spec).spectrum(), solver.Solver())


def test_lcdm_target_gives_no_evidence_for_the_terms(folder):
    summary = read_summary(folder)
    assert summary["passed"]
    assert 2 * SCATTER > summary["minima"]["6"] >= summary["minima"]["7"] >= summary["minima"]["8"]
    assert summary["nonzero_terms"] == []
    assert "no evidence" in summary["conclusion"][0]
    assert "10 times as strongly" in summary["conclusion"][3]
    assert summary["populations"]["8"]["size"] == np.prod(TINY.grids[8])


def test_report_has_every_figure_and_owns_up_to_its_size_and_to_a_crash(folder):
    figures = {"minima", "distances", "losses", "replicates", "annealing", "ablation", "curvature"}
    assert {path.stem for path in folder.glob("*.pdf")} >= figures
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "This is the tiny study" in page
    assert "gave no spectrum: 1" in page
    assert "depend on the gauge" in page
    assert "--posteriors adds" in page


def test_solver_scan_and_optima_hold_the_solvers_own_distances(folder, toy):
    distance, rows = distance_to(LCDM), np.loadtxt(folder / "class_scan.txt")
    np.testing.assert_allclose(rows[:, 2], [67.9, 68.9, 69.9])
    again = distance([dict(zip(NAMES, row, strict=False)) for row in rows])
    np.testing.assert_allclose(rows[:, -1], again, atol=2 * SCATTER)
    optima = read_summary(folder)["optima"].values()
    assert [each["actual"] for each in optima] == list(distance([each["point"] for each in optima]))


def test_real_terms_are_found_and_change_the_conclusion(toy, tmp_path):
    # Omega_Lambda3 lies outside the emulator's box.
    distance = distance_to("Omega_Lambda2=-6e-8,Omega_Lambda3=0.015")
    results = run_study(distance, replace(TINY, least_squares_calls=3), {}, False, 0, Stages(tmp_path))
    assert [results.minima[8].point[term] for term in TERMS] == pytest.approx([-6e-8, 0.015], rel=0.05)
    assert nonzero_terms(results.variants[AS_PUBLISHED]) == list(TERMS)
    assert "prefers them" in conclusion(results)[0]
    assert all(check.passed for check in checks(results))

    unfinished = {AS_PUBLISHED: true_minima(distance, results.emulator, calls=0)}
    assert [check.passed for check in checks(replace(results, variants=unfinished))] == [True, False]
    coarse = replace(results.emulator, errors=10 * results.emulator.errors)
    assert [check.passed for check in checks(replace(results, emulator=coarse))] == [False, True]


def test_box_follows_a_distant_target(toy):
    box = box_around(locate(distance_to("lcdm:H0=78,omega_cdm=0.11")))
    assert box["H0"] == pytest.approx((76.8, 78.8))
    assert box["omega_cdm"] == pytest.approx((0.108, 0.112))


KILLED = """
import itertools, os, signal, sys
from friedmann.theory.solver import calls as solver
from friedmann.networks import trainer
from friedmann.studies.finite_temperature.run import reproduce
from tests.studies.finite_temperature.toy import TINY, toy_solver

out, victim, last, target, *scan = sys.argv[1:]
module, calls = {"solver": solver, "trainer": trainer}[victim], itertools.count()
save = module.save_arrays

def save_or_die(*arguments):
    if next(calls) == int(last):
        os.kill(os.getpid(), signal.SIGKILL)
    save(*arguments)

module.save_arrays, solver.run, solver.ensure_built = save_or_die, toy_solver, lambda: None
trainer.CHECKPOINT_SECONDS, trainer._WORK_PER_BLOCK = 0, 1e7
reproduce(out, TINY, target=target, scan=scan)
"""


def test_killed_study_resumes_to_the_result_of_an_unbroken_one(folder, tmp_path, monkeypatch, pytestconfig):
    use_toy(monkeypatch, tmp_path / "cache")
    for victim, last in [("solver", 30), ("trainer", 13)]:
        command = [sys.executable, "-c", KILLED, tmp_path / "run", victim, str(last), LCDM, *SCAN]
        assert subprocess.run(command, cwd=pytestconfig.rootpath).returncode == -signal.SIGKILL
    reproduce(tmp_path / "run", TINY, target=LCDM, scan=SCAN)
    resumed, unbroken = read_summary(tmp_path / "run"), read_summary(folder)
    assert resumed["solver"]["calls"] < unbroken["solver"]["calls"] - TINY.emulator_calls
    effort = {"solver": None, "seconds": None, "sha256": None}  # the report states the effort too
    assert resumed | effort == unbroken | effort


@pytest.mark.parametrize("count", [7, 8])
def test_paper_grids_have_the_papers_sizes(count):
    assert np.prod(SIZES["paper"].grids[count]) == pytest.approx(POPULATIONS[count][0], rel=0.005)


@pytest.mark.solver
def test_on_the_real_solver_lcdm_beats_the_papers_best_fit_and_the_terms_add_nothing(data_folder):
    distance = distance_to("planck")
    near_minimum = {
        "H0": 67.9078,
        "omega_b": 0.02238395,
        "omega_cdm": 0.1198934,
        "logA": 3.036855,
        "n_s": 0.9658119,
        "tau": 0.050498,
    }
    point = FIDUCIAL | near_minimum
    slopes = distance.slopes(point, {name: HALF_WIDTHS[name] / 2 for name in FREE[8]}, central=False)
    (residual,) = distance.residuals([point])
    least = {
        count: np.sqrt(
            np.linalg.lstsq(np.column_stack([slopes[n] * HALF_WIDTHS[n] for n in free]), residual)[1][0]
        )
        for count, free in FREE.items()
    }
    assert least == pytest.approx({6: 21.1, 7: 20.3, 8: 20.3}, abs=1)

    newtonian = replace(distance, settings=replace(AUTHORS, gauge="newtonian"))
    response = newtonian.slopes(point, {"Omega_Lambda2": HALF_WIDTHS["Omega_Lambda2"] / 2}, central=False)
    assert np.linalg.norm(response["Omega_Lambda2"]) > 4 * np.linalg.norm(slopes["Omega_Lambda2"])
    term, curvature = distance.residuals([{**point, name: 0.001} for name in ("Omega_Lambda3", "Omega_k")])
    assert np.linalg.norm(term - curvature) > 100
