"""What every job shares: folders that can be moved and passed on, and guards around the user's code."""

import json
import shutil
import sys
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import friedmann as fr
from friedmann.cli.main import run
from friedmann.jobs.running import job as job_module
from friedmann.jobs.running.settings import FitSettings
from friedmann.jobs.running.sources import Sources
from friedmann.jobs.running.subject import problem_and_table
from friedmann.report.chains import cells_of

MODEL = """import friedmann as fr
import {helper}

@fr.dark_energy(n=fr.Uniform(-2, 2))
def power(z, n):
    return (1 + z) ** ({helper}.SCALE * n)
"""
Z = np.linspace(0.1, 2, 12)
RATES = 70 * np.sqrt(0.3 * (1 + Z) ** 3 + 0.7)
QUICK = ["--fix", "Omega_m=0.3", "--ess", "1000"]


def write_table(path, factor=1.0):
    np.savetxt(path, np.column_stack([Z, factor * RATES, 0 * Z + 4]), header="z H sigma")


def summary(folder):
    return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


def holding(folder, text):
    return [file.name for file in folder.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    """They take most of these runs' time. The original run, which is made first, has them."""
    monkeypatch.setattr(job_module, "write_run", partial(job_module.write_run, figures=False))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = tmp_path_factory.mktemp("ada") / "my project"
    project.mkdir()
    write_table(project / "hz.txt")
    (project / "mine.py").write_text(MODEL.format(helper="my_constants"))
    (project / "my_constants.py").write_text("SCALE = 1\n")
    names = ["--model", f"{project}/mine.py:power", "--data", f"{project}/hz.txt"]
    assert run(["fit", *names, *QUICK, "--out", f"{project}/runs/first"]) == 0
    return project


@pytest.fixture
def copy(original, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "my_constants", raising=False)
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(original, tmp_path / "copy"))


def repeat(project):
    assert run(["fit", "--config", str(project / "runs/first/run.toml"), "--out", "again"]) == 0
    return summary(Path("again"))


def test_a_run_names_no_absolute_path_and_keeps_its_source(original):
    folder = original / "runs" / "first"
    assert holding(folder, original.parent.name) == []
    assert tomllib.loads((folder / "run.toml").read_text())["data"] == ["../../hz.txt"]
    for name in ("mine.py", "my_constants.py"):
        assert (folder / "sources" / name).read_text() == (original / name).read_text()


def test_a_copied_project_fits_its_own_data_and_says_what_changed(copy, capsys):
    write_table(copy / "hz.txt", 1.1)
    (copy / "my_constants.py").write_text("SCALE = 1.25\n")
    again = repeat(copy)
    assert again["results"]["exact"]["best_fit"]["H0"] == pytest.approx(77, abs=0.05)
    said = capsys.readouterr().err
    assert f"runs the Python file {copy / 'mine.py'}" in said
    for text in (said, " ".join(again["remarks"])):
        assert "hz.txt has changed" in text and "my_constants.py has changed" in text
        assert "mine.py has changed" not in text


def test_a_run_whose_model_is_gone_repeats_from_its_own_copy(copy, capsys):
    (copy / "mine.py").unlink()
    (copy / "my_constants.py").unlink()
    again, first = repeat(copy), summary(copy / "runs/first")
    assert again["results"]["exact"]["parameters"] == first["results"]["exact"]["parameters"]
    said = capsys.readouterr().err
    assert "sources/mine.py" in said and "has changed" not in said


@pytest.mark.parametrize("job", ["fit", "grid"])
def test_a_run_folder_repeats_alone_from_its_copies_of_small_tables(tmp_path, monkeypatch, capsys, job):
    (project := tmp_path / "project").mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setattr("friedmann.report.run.fit_sections", lambda report: [])
    monkeypatch.setattr("friedmann.report.comparison.overview._figure_sections", lambda runs, names: [])
    write_table(project / "hz.txt", 1.1)
    np.savetxt("errors.txt", 2 * np.eye(len(Z)))
    flags = ["--model", "lcdm", "--data", "hz.txt:sys=errors.txt", "--fix", "Omega_m=0.3", "--ess", "1000"]
    assert run([job, *flags, "--out", "run"]) == 0
    monkeypatch.chdir(tmp_path)
    shutil.move(project / "run", "sent")
    shutil.rmtree(project)
    assert run([job, "--config", "sent/run.toml", "--out", "again"]) == 0
    assert "has changed" not in capsys.readouterr().err
    first, again = (fr.load(cells_of(Path(folder))[0]) for folder in ("sent", "again"))
    assert again.parameters == first.parameters


def test_a_large_table_in_the_project_is_not_copied(tmp_path):
    write_table(table := tmp_path / "hz.txt")
    table.write_text(("#" * 999 + "\n") * 1001 + table.read_text())
    kept = Sources.of(FitSettings.read({"data": [str(table)]}), []).kept_in(tmp_path / "run")
    assert (kept.copies, kept.relative) == ({}, {table: "../hz.txt"})


def test_a_run_of_format_1_repeats_and_notices_new_data(copy, capsys):
    folder = copy / "runs/first"
    old = {key: value for key, value in summary(folder).items() if key != "inputs"} | {"format": 1}
    (folder / "summary.json").write_text(json.dumps(old))
    text = f'model = "lcdm"\ndata = ["{copy}/hz.txt"]\nseed = 0\nmethod = ["exact"]\n[prior]\n[fix]\n'
    (folder / "run.toml").write_text(text)
    write_table(copy / "hz.txt", 1.1)
    repeat(copy)
    assert "hz.txt has changed" in capsys.readouterr().err


def test_a_table_from_outside_the_project_is_kept_with_the_run(tmp_path, monkeypatch):
    home = tmp_path / "home" / "ada"
    home.mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))
    write_table(home / "hz.txt")
    out = tmp_path / "scratch" / "run"
    fr.fit("lcdm", home / "hz.txt", fixed={"Omega_m": 0.3}, ess=1000, out=out)
    assert holding(out, "/ada") == []
    assert run(["fit", "--config", str(out / "run.toml"), "--out", str(out), "--overwrite"]) == 0
    assert (out / "sources/hz.txt").read_bytes() == (home / "hz.txt").read_bytes()


def test_a_model_from_python_leaves_its_source_and_no_path_from_its_exception(tmp_path):
    def slope(n):
        if n > 1.9:
            raise ValueError(f"no table for this n in '{tmp_path}/tables.txt'")
        return n

    @fr.dark_energy(n=fr.Uniform(-2, 2))
    def tabulated(z, n):
        return (1 + z) ** slope(n)

    fr.fit(
        tabulated,
        fr.hubble_data(Z[-1:], RATES[-1:], 4),
        fixed={"Omega_m": 0.3, "H0": 70},
        ess=1000,
        out=tmp_path / "run",
    )
    assert holding(tmp_path / "run", "tables.txt")
    assert holding(tmp_path / "run", tmp_path.name) == []
    kept = (tmp_path / "run/sources/functions.txt").read_text()
    assert "def tabulated(z, n):" in kept and "def slope(n):" in kept


def test_remarks_reach_the_user_of_python(capsys):
    posterior = fr.fit("lcdm", "union3", priors={"H0": "60:80"}, ess=1000)
    said = " ".join(capsys.readouterr().err.split())
    assert "cannot see H0" in said
    assert all(remark in said for remark in posterior.remarks)


JOBS = {
    "fit": lambda model: fr.fit(model, ess=1000).passed,
    "profile": lambda model: fr.profile("H0", model, fixed={"Omega_m": 0.3}).intervals,
    "forecast": lambda model: fr.forecast(model, "chronometers", fixed={"Omega_m": 0.3}, mocks=20).fisher,
    "significance": lambda model: fr.significance(model, fixed={"Omega_m": 0.3}, mocks=20).passed,
    "train": lambda model: fr.predict(fr.train(model, simulations=2000), data="chronometers").familiar.all(),
}


@pytest.mark.parametrize("job", JOBS)
def test_the_callers_floating_point_errors_break_no_job(job):
    with np.errstate(all="raise"):
        assert JOBS[job]("lcdm")
        assert set(np.geterr().values()) == {"raise"}


@pytest.mark.parametrize("job", JOBS)
def test_an_exit_in_a_model_is_an_error(job):
    with pytest.raises(fr.InputError, match="SystemExit"):
        JOBS[job](fr.dark_energy(lambda z: sys.exit(0)))


@pytest.mark.parametrize("randomness", ["rng", "key"])
def test_an_exit_in_a_simulator_is_no_success(tmp_path, randomness, capsys):
    code = "import sys, friedmann as fr\n@fr.simulator(a=fr.Uniform(0, 1))\n"
    (tmp_path / "sim.py").write_text(f"{code}def leave(a, {randomness}):\n    sys.exit(0)\nseen = [0.5]\n")
    assert run(["fit", "--simulator", f"{tmp_path}/sim.py:leave", "--data", f"{tmp_path}/sim.py:seen"]) == 2
    assert "sim.py, line 4" in capsys.readouterr().err


def frame_of(kind):
    import pandas as pd
    from astropy.table import Table

    if kind == "pandas":
        return pd.DataFrame({"z": Z, "H": RATES, "sigma": 4}).set_index("z")
    if kind == "supernovae":
        return pd.DataFrame({"z": Z, "mu": 5 * np.log10(Z * (1 + Z / 2)) + 43.2, "mu_err": 0.15})
    units = {"H": "1/Gyr", "sigma": "1/Gyr"}
    return Table(
        {"z": Z, "H": RATES / 977.8, "sigma": 0 * Z + 0.004}, units=units, meta={"file": "/home/ada/x"}
    )


@pytest.mark.parametrize("kind", ["pandas", "astropy", "supernovae"])
def test_a_table_from_python_is_kept_so_that_its_run_repeats(tmp_path, kind):
    first = fr.fit("lcdm", frame_of(kind), ess=1000, out=tmp_path / "first")
    assert holding(tmp_path / "first", "/ada") == []
    assert run(["fit", "--config", str(tmp_path / "first/run.toml"), "--out", str(tmp_path / "again")]) == 0
    assert fr.load(tmp_path / "again").parameters == first.parameters


def test_w_as_a_formula_is_cpl_and_survives_the_run_file(tmp_path):
    model, priors = fr.formula_model("w0 + wa*z/(1+z)", "w"), {"w0": "-3:1"}
    fr.fit(model, "desi-dr2", priors=priors, fixed={"wa": 0}, ess=1000, out=tmp_path / "first")
    assert tomllib.loads((tmp_path / "first/run.toml").read_text())["w"] == "w0 + wa*z/(1+z)"
    command = ["fit", "--config", str(tmp_path / "first/run.toml"), "--out", str(tmp_path / "again")]
    assert run([*command, "--w", "-1 + 1 + w0 + 0*wa"]) == 0
    for folder in ("first", "again"):
        assert fr.load(tmp_path / folder).chi2_min == pytest.approx(9.041, abs=0.002)
    assert run([*command, "--w", "-1", "--e2", "1"]) == 2


def test_a_problem_with_a_test_of_gravity_keeps_its_models_name_and_no_other_addition_does():
    def setting(model, **choices):
        return problem_and_table(fr.define(model, "gold-2018", **choices), None, None, None)[1]["model"]

    assert setting("lcdm", priors={"gamma": "0:1.5"}) == "lcdm"
    assert setting(fr.formula_model("-1", "w").with_gravity(lambda z: 1.1)).startswith("python object")


def test_a_model_with_no_free_parameter_is_scored(tmp_path, capsys):
    milne = ["--e2", "Omega_k*(1+z)**2", "--fix", "Omega_k=1"]
    assert run(["fit", *milne, "--data", "union3", "--out", str(tmp_path)]) == 0
    assert summary(tmp_path)["results"]["exact"]["chi2_min"] == pytest.approx(39.3, abs=0.05)
    assert "39.3" in capsys.readouterr().out


@pytest.mark.parametrize("as_problem", [False, True])
def test_a_prior_on_a_derived_quantity_survives_the_run_file(tmp_path, as_problem):
    arguments = {"model": "lcdm", "data": "desi-dr2", "priors": {"r_d": "147.09+-0.26"}}
    first = fr.fit(**{"model": fr.define(**arguments)} if as_problem else arguments, out=tmp_path / "first")
    assert first["H0"].mean == pytest.approx(100 * 101.523 / 147.09, abs=0.03)
    assert run(["fit", "--config", str(tmp_path / "first/run.toml"), "--out", str(tmp_path / "again")]) == 0
    assert fr.load(tmp_path / "again")["H0"] == first["H0"]
