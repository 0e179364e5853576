"""Grids, `--config`, `compare`, `tension` and saved networks notice whatever a user's code reads."""

import importlib
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import friedmann as fr
from friedmann.cli.main import run
from friedmann.datasets.dataset import Metadata
from friedmann.jobs.grid import run as grid_module
from friedmann.jobs.grid.plan import chains
from friedmann.jobs.running import job as job_module
from friedmann.jobs.running.subject import problem_and_table
from friedmann.theory import Requirements
from tests.report.examples import posterior_of

QUICK = {"fixed": {"Omega_m": 0.3}, "ess": 1000}
# The values of such a function at a few points hardly ever show that its bound has moved.
BOUND = """import numpy as np, friedmann as fr
BOUNDS = {"H0": %s}
@fr.likelihood(points=1)
def bound(H0):
    return 0.0 if H0 > BOUNDS["H0"] else -np.inf
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for module in (grid_module, job_module):
        monkeypatch.setattr(module, "write_run", partial(module.write_run, figures=False))


def grid(data, models=("lcdm",), workers=1):
    return fr.grid(models, [data], out="grid", workers=workers, **QUICK)


def test_a_grid_refits_a_file_whose_dictionary_changed():
    for bound, fitted in ((52, 1), (52, 0), (52.01, 1), (64, 1)):
        Path("cut.py").write_text(BOUND % bound)
        found = grid(["cut.py:bound"])
        assert (found.fitted, found.posteriors[0]["H0"].mean) == (
            fitted,
            pytest.approx(45 + bound / 2, abs=1),
        )


def test_a_changed_array_is_other_data_to_a_grid_and_to_compare():
    seen = np.array([70.0, 1.0])
    ladder = fr.likelihood(lambda H0: -0.5 * ((H0 - seen[0]) / seen[1]) ** 2)
    first = grid([ladder]).posteriors[0]
    assert fr.compare(first, fr.fit(bump(0.1), ladder, **QUICK)).rankings[0].delta_chi2 == pytest.approx(
        0, abs=1e-3
    )
    seen[0] = 76
    assert grid([ladder]).posteriors[0]["H0"].mean == pytest.approx(76, abs=0.1)
    with pytest.raises(fr.InputError, match="different data"):
        fr.compare(first, fr.fit(bump(0.1), ladder, **QUICK))


def test_a_dataset_of_ones_own_class_counts_by_its_attributes():
    class Bound:
        facts = Metadata("bound", 1, "never changed", 0.0, None, Requirements(H0=True))
        lowest = 52

        def chi2(self, predictions):
            return np.where(predictions.given["H0"] > self.lowest, 0, np.inf)

        def panels(self, predictions):
            return []

    data = Bound()
    assert [grid([data]).fitted for _ in range(2)] == [1, 0]
    data.lowest = 52.01
    assert grid([data]).fitted == 1
    data.lowest = 64
    assert grid([data]).posteriors[0]["H0"].mean == pytest.approx(77, abs=1)


def test_a_file_that_is_read_during_the_fit_is_never_taken_as_unchanged(capsys):
    name = "bound"
    bound = fr.likelihood(lambda H0: 0.0 if float(Path(f"{name}.txt").read_text()) < H0 else -np.inf)
    for lowest in (52, 64):
        Path("bound.txt").write_text(str(lowest))
        assert grid([bound]).posteriors[0]["H0"].mean == pytest.approx(45 + lowest / 2, abs=1)
    assert "reads with read_text" in " ".join(capsys.readouterr().err.split())


def test_a_function_that_counts_its_calls_stays_the_same_data_in_any_process():
    calls = [0]

    @fr.likelihood
    def ladder(H0):
        calls[0] += 1
        return -0.5 * (H0 - 70) ** 2

    grid([ladder], ["lcdm", bump(0.1)], workers=2)
    found = grid([ladder], ["lcdm", bump(0.1), bump(0.2)])
    assert found.fitted == 1
    assert [row.delta_chi2 for row in found.rows[1:]] == pytest.approx([0, 0], abs=1e-3)
    assert grid([ladder], ["lcdm", bump(0.1), bump(0.2)]).fitted == 0


def test_workers_fit_a_module_as_it_was_imported_and_not_its_file(monkeypatch):
    Path("own_bound.py").write_text(BOUND % 52 + "def helper(H0):\n    return bound.function.function(H0)\n")
    monkeypatch.syspath_prepend(Path.cwd())
    module = importlib.import_module("own_bound")
    module.BOUNDS["H0"] = 64
    found = grid([fr.likelihood(module.helper)], ["lcdm", bump(0.1)], workers=2)
    assert found.posteriors[0]["H0"].mean == pytest.approx(77, abs=1)


def test_a_cell_whose_table_changed_after_the_grid_began_is_not_reused(monkeypatch):
    Path("cut.py").write_text(BOUND % "float(np.loadtxt('bound.txt'))")
    Path("bound.txt").write_text("52")
    with monkeypatch.context() as patch:
        patch.setattr(
            grid_module, "chains", lambda cells: Path("bound.txt").write_text("64") and chains(cells)
        )
        grid(["cut.py:bound"])
    Path("bound.txt").write_text("52")
    assert grid(["cut.py:bound"]).posteriors[0]["H0"].mean == pytest.approx(71, abs=1)


def test_a_repeated_run_says_that_a_table_behind_a_likelihood_changed(capsys):
    Path("cut.py").write_text(BOUND % "float(np.loadtxt('bound.txt'))")
    Path("bound.txt").write_text("52")
    assert (
        run(
            [
                "fit",
                "--model",
                "lcdm",
                "--data",
                "cut.py:bound",
                "--fix",
                "Omega_m=0.3",
                "--ess",
                "1000",
                "--out",
                "first",
            ]
        )
        == 0
    )
    for lowest in (52, 64):
        Path("bound.txt").write_text(str(lowest))
        assert run(["fit", "--config", "first/run.toml", "--out", f"again{lowest}"]) == 0
        assert ("bound has changed" in capsys.readouterr().err) == (lowest == 64)


def bump(height):
    """Far from the redshifts at which a network keeps H(z)."""
    return fr.dark_energy(lambda z: 1 + height * np.exp(-(((z - 0.6) / 0.05) ** 2)))


def test_a_network_refuses_a_model_that_differs_only_between_its_probes():
    trained, measured = fr.train(bump(0.1), simulations=2000), fr.load_dataset("chronometers").measured
    assert fr.predict(trained, measured, model=bump(0.1).labelled(H0="H")).familiar.all()
    with pytest.raises(fr.InputError, match="Train again"):
        fr.predict(trained, measured, model=bump(0.2))


@pytest.mark.parametrize(
    ("model", "ours", "theirs", "reason"),
    [
        ("lcdm", {}, {"priors": {"Omega_k": "-0.3:0.3"}}, "Omega_k is 0 in one and free in the other"),
        ("cpl", {"fixed": {"wa": 0}}, {}, "wa is 0 in one and free in the other"),
        ("cpl", {"fixed": {"wa": 0}}, {"fixed": {"wa": -1}}, "wa is 0 in one and -1 in the other"),
    ],
)
def test_a_parameter_that_is_freed_or_fixed_makes_another_model(model, ours, theirs, reason):
    first = posterior_of(model, "desi-dr2", **ours)
    assert fr.tension(first, posterior_of(model, "union3", **ours)).sigma < 5
    second = posterior_of(model, "union3", **theirs)
    for job in (fr.tension, fr.compare):
        with pytest.raises(fr.InputError, match=reason):
            job(first, second)


def test_a_part_that_a_prior_switches_on_makes_another_model():
    first = posterior_of("lcdm", "gold-2018", priors={"gamma": "0:1.5"})
    with pytest.raises(fr.InputError, match=r"ΛCDM \+ γ and ΛCDM"):
        fr.tension(first, posterior_of("lcdm", "sdss-rsd"))


@pytest.mark.parametrize(("model", "priors"), [("lcdm+Omega_k", {}), ("cpl", {"Omega_k": "-0.1:0.1"})])
def test_a_problem_of_an_extended_model_keeps_its_name_in_the_run_file(model, priors):
    assert problem_and_table(fr.define(model, "union3", priors=priors), None, None, None)[1]["model"] == model


def test_namesakes_with_other_numbers_are_two_models():
    first = posterior_of(bump(0.1), "chronometers")
    for data in ("union3", "planck-distance", "gold-2018"):
        assert fr.tension(first, posterior_of(bump(0.1).deriving(h=lambda Omega_m: Omega_m), data)).sigma < 50
    with pytest.raises(fr.InputError, match="not the same in both"):
        fr.tension(first, posterior_of(bump(0.2), "union3"))
