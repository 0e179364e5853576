"""Models times combinations of data."""

import gc
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
import weakref
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure

import friedmann as fr
from friedmann.cli.main import run
from friedmann.jobs.grid import cells as cells_module
from friedmann.jobs.grid import run as grid_module
from friedmann.jobs.grid.cells import cell_identity
from friedmann.jobs.grid.plan import chains
from friedmann.jobs.grid.settings import split_combination
from friedmann.jobs.running.settings import FitSettings
from friedmann.report.chains import cells_of
from friedmann.report.comparison.runs import read_runs

Z = np.linspace(0.1, 2, 12)
QUICK = {"fixed": {"Omega_m": 0.3}, "ess": 1000, "workers": 1}
FLAGS = ["--fix", "Omega_m=0.3", "--ess", "1000"]
# Planning a grid calls a model on few points, and only a fit calls it on many.
MODELS = """import os, pathlib, time
import numpy as np
import friedmann as fr

SLOPE = 1.0

@fr.dark_energy(n=fr.Uniform(-2, 2))
def power(z, n):
    return (1 + z) ** (SLOPE * n)

@fr.dark_energy(n=fr.Uniform(-2, 2))
def crashes(z, n):
    if np.size(n) > 100:
        os._exit(1)
    return (1 + z) ** n

@fr.dark_energy(n=fr.Uniform(-2, 2))
def stalls(z, n):
    if np.size(n) > 100 and os.path.exists("stall"):
        pathlib.Path("stalled").write_text(str(os.getpid()))
        time.sleep(300)
    return (1 + z) ** n
"""


def write_table(path, factor=1.0):
    rates = 70 * factor * np.sqrt(0.3 * (1 + Z) ** 3 + 0.7)
    np.savetxt(path, np.column_stack([Z, rates, 0 * Z + 4]), header="z H sigma")


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))


def written(folder):
    return {path.parent.name: path.stat().st_mtime_ns for path in Path(folder).glob("cells/*/summary.json")}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder with models and a table. Figures take most of a small grid's time, so they are left out."""
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(grid_module, "write_run", partial(grid_module.write_run, figures=False))
    Path("mine.py").write_text(MODELS)
    write_table("hz.txt")
    return folder


@pytest.fixture(scope="module")
def desi(tmp_path_factory):
    out = tmp_path_factory.mktemp("desi") / "grid"
    names = "--model lcdm --model cpl --data desi-dr2 --data desi-dr2,union3 --parameters w0,wa"
    assert run(["grid", *names.split(), "--workers", "2", "--out", str(out)]) == 0
    return out


def test_the_rows_are_desis(desi):
    rows = summary(desi)["rows"]
    both = ["desi-dr2", "union3"]
    cells = [("lcdm", both[:1]), ("cpl", both[:1]), ("lcdm", both), ("cpl", both)]
    assert [(row["model"], row["data"]) for row in rows] == cells
    assert [row["delta_chi2"] for row in rows[1::2]] == pytest.approx([-4.7, -10.1], abs=0.2)
    assert [row["sigma"] for row in rows[1::2]] == pytest.approx([1.7, 2.7], abs=0.05)
    assert rows[0]["chi2_min"] == pytest.approx(10.271, abs=0.002)
    assert all(row["passed"] for row in rows)
    assert {"w0-wa.pdf", "table.tex", "table.csv", "methods.tex"} <= set(summary(desi)["files"])


def test_a_cell_is_the_fit_of_its_own(desi):
    row, alone = summary(desi)["rows"][2], fr.fit("lcdm", ["desi-dr2", "union3"])
    assert fr.load(desi / row["run"]).parameters == alone.parameters
    assert row["parameters"]["Omega_m"]["mean"] == alone["Omega_m"].mean


def test_restyling_refits_nothing_and_replaces_no_file_unasked(desi, tmp_path, capsys):
    before, cell = written(desi), desi / summary(desi)["rows"][1]["run"]
    (tmp_path / "table.tex").write_text("mine")
    command = ["restyle", str(cell), "--parameters", "w0,wa", "--width", "column", "--out", str(tmp_path)]
    assert run(command) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["table.tex"]
    assert run([*command, "--overwrite"]) == 0
    assert b"/MediaBox [ 0 0 244.8 " in (tmp_path / "w0-wa.pdf").read_bytes()
    assert run(["restyle", str(cell), "--out", str(desi), "--overwrite"]) == 2
    assert written(desi) == before


def test_a_grid_stands_for_its_cells(desi):
    assert cells_of(desi) == [desi / row["run"] for row in summary(desi)["rows"]]


def test_only_new_or_changed_cells_are_fitted(project):
    def fitted(*models, **changes):
        return fr.grid(models, ["hz.txt", "chronometers"], out="grid", **QUICK | changes).fitted

    assert fitted("lcdm") == 2
    before = written("grid")
    assert fitted("lcdm", "mine.py:power") == 2
    assert written("grid").items() > before.items()
    Path("mine.py").write_text(MODELS + "\n@fr.dark_energy\ndef another(z):\n    return 1 + z\n")
    assert fitted("lcdm", "mine.py:power", parameters=["H0"]) == 0
    Path("mine.py").write_text(MODELS.replace("SLOPE = 1.0", "SLOPE = 1.25"))
    assert fitted("lcdm", "mine.py:power") == 2
    assert fitted("lcdm", "mine.py:power", priors={"n": "-1:1"}) == 2
    write_table("hz.txt", 1.1)
    assert fitted("lcdm") == 1
    assert summary("grid")["rows"][0]["parameters"]["H0"]["mean"] == pytest.approx(77, abs=0.1)
    (Path("grid", summary("grid")["rows"][0]["run"]) / "chains/exact.safetensors").write_text("damaged")
    assert fitted("lcdm") == 1


def test_a_change_in_what_a_model_reads_is_noticed(project):
    slope = SimpleNamespace(value=0.0)
    model = fr.dark_energy(lambda z: (1 + z) ** slope.value)
    first = fr.grid(model, ["hz.txt"], out="grid", **QUICK)
    slope.value = 0.5
    second = fr.grid(model, ["hz.txt"], out="grid", **QUICK)
    assert (first.rows[0].chi2_min < 1e-6 < second.rows[0].chi2_min, second.fitted) == (True, 1)


def test_a_run_file_in_a_moved_project_finds_its_cells(project, tmp_path):
    text = 'model = ["lcdm", "mine.py:power", "e2 = (1+z)**n"]\ndata = ["hz.txt, union3"]\ness = 1000\n'
    Path("paper.toml").write_text(text + 'workers = 1\nout = "grid"\n[fix]\nH0 = 70\n[prior]\nn = "0:3"')
    assert run(["grid", "--config", "paper.toml"]) in (0, 3)
    moved = Path(shutil.copytree(project, tmp_path / "moved"))
    before = written(moved / "grid")
    for config in (["paper.toml"], ["grid/run.toml", "--out", str(moved / "grid")]):
        assert run(["grid", "--config", str(moved / config[0]), *config[1:]]) in (0, 3)
    assert len(before) == 3 and written(moved / "grid") == before
    assert [row["model"] for row in summary(moved / "grid")["rows"]] == ["lcdm", "power", "formula"]
    files = [file for file in (moved / "grid").rglob("*") if file.is_file()]
    assert not [file for file in files if tmp_path.name.encode() in file.read_bytes()]


def test_a_cell_that_fails_is_marked_and_the_rest_stand(project, capsys):
    models = ["--model", "lcdm", "--model", "mine.py:crashes", "--e2", "(1+z)**a", "--model", "wcdm"]
    assert run(["grid", *models, "--data", "hz.txt", *FLAGS, "--workers", "2", "--out", "grid"]) == 3
    rows = {row["model"]: row for row in summary("grid")["rows"]}
    assert [row["passed"] for row in rows.values()] == [True, False, True, False]
    assert (rows["crashes"]["chi2_min"], rows["wcdm"]["delta_chi2"]) == (None, pytest.approx(0, abs=1e-4))
    said = " ".join(capsys.readouterr().out.split())
    assert "process that fitted it died" in said and "a needs a prior" in said


def test_a_cell_that_was_not_fitted_stays_in_a_comparison_and_a_restyled_table(project, capsys):
    unset = fr.formula_model("(1+z)**a")
    made = fr.grid([unset, "lcdm", "wcdm"], ["hz.txt"], out="grid", **QUICK)
    again = fr.compare("grid")
    assert [(row.model, row.delta_chi2) for row in again.rows] == [(row.model, None) for row in made.rows]
    assert not again.report.passed and "a needs a prior" in again.report.checks[0].detail
    capsys.readouterr()
    assert run(["restyle", "grid", "--out", "figures", "--parameters", "H0", "--format", "svg"]) == 3
    assert "not fitted" in Path("figures/table.tex").read_text(encoding="utf-8")
    assert "a needs a prior" in " ".join("".join(capsys.readouterr()).split())
    fr.plot_history("grid", "H", ax=Figure().add_subplot())
    assert "Not drawn: formula on hz.txt" in capsys.readouterr().err
    fr.grid(["lcdm", unset], ["hz.txt"], out="grid", **QUICK)
    assert run(["compare", "grid"]) == 3


def test_after_kill_9_the_same_command_gives_the_same_table(project):
    command = ["grid", "--model", "lcdm", "--model", "mine.py:stalls", "--data", "hz.txt", *FLAGS]
    Path("stall").touch()
    killed = subprocess.Popen(
        [sys.executable, "-m", "friedmann", *command, "--workers", "2", "--out", "grid"]
    )

    def wait_until(condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    try:
        wait_until(lambda: Path("stalled").exists() and written("grid"))
    finally:
        killed.send_signal(signal.SIGKILL)
        killed.wait()
    state = ["ps", "-o", "stat=", "-p", Path("stalled").read_text()]
    wait_until(lambda: subprocess.run(state, capture_output=True).stdout.strip()[:1] in (b"", b"Z"))
    os.remove("stall")  # noqa: PTH107
    before = written("grid")
    for out in ("grid", "whole"):
        assert run([*command, "--workers", "1", "--out", out]) == 0
    assert written("grid").items() > before.items()
    assert Path("grid/table.csv").read_text() == Path("whole/table.csv").read_text()


def test_an_interrupted_grid_goes_on_even_with_another_model(project):
    @fr.dark_energy(n=fr.Uniform(-2, 2))
    def interrupts(z, n):
        if np.size(n) > 100:
            raise KeyboardInterrupt
        return (1 + z) ** n

    with pytest.raises(KeyboardInterrupt):
        fr.grid(["lcdm", interrupts], ["hz.txt"], out="grid", **QUICK)
    assert fr.grid(["lcdm", "wcdm"], ["hz.txt"], out="grid", **QUICK).fitted == 1


def test_python_objects_and_namesakes_go_to_other_processes(project):
    own = fr.hubble_data(Z, 70 * np.sqrt(0.3 * (1 + Z) ** 3 + 0.7), 4, name="own")
    models = [fr.dark_energy(lambda z, power=power: (1 + z) ** power) for power in (0, 1)]
    grid = fr.grid(models, [own], **QUICK | {"workers": 2})
    assert [row.model for row in grid.rows] == ["<lambda>", "<lambda>-2"]
    assert (
        grid["<lambda>-2", "own"].parameters
        == fr.fit(models[1], own, fixed={"Omega_m": 0.3}, ess=1000).parameters
    )
    assert "Δχ²" in str(grid) and sorted(os.listdir()) == ["hz.txt", "mine.py"]  # noqa: PTH208


def test_a_setting_that_some_data_leave_unused_is_remarked_on(project, capsys):
    grid = fr.grid("lcdm", ["desi-dr2", "desi-dr2,bbn"], **QUICK)
    assert [posterior.fixed.get("Omega_m") for posterior in grid.posteriors] == [0.3, None]
    assert "Omega_m is not applied with desi-dr2 + bbn" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--model lcdm", "needs a --model and a --data"),
        ("--model lcdm --data ,", "needs a --model and a --data"),
        ("--model lcdm --model clp --data union3", "'cpl'"),
        ("--model lcdm --data union3,absent.csv", "absent.csv"),
        ("--model lcdm --model lcdm --data union3", "twice"),
        ("--model lcdm --data union3,desi-dr2 --data desi-dr2,union3", "twice"),
        ("--model lcdm --model wcdm --data union3 --prior w_0=-2:0", "w_0"),
        ("--model lcdm --data union3 --prior Omega_m=1:0", "empty"),
        ("--model lcdm --data union3 --steps 9", "means nothing"),
        ("--e2 (1+z)**a --data union3", "a needs a prior"),
        ("--model lcdm --data union3 --out .", "no part of a run"),
    ],
)
def test_bad_input_stops_the_grid_before_any_fit(project, capsys, arguments, cause):
    assert run(["grid", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
    assert sorted(path.name for path in project.iterdir()) == ["hz.txt", "mine.py"]


def test_another_kind_of_run_is_not_replaced_unasked(desi, project):
    shutil.copytree(desi / summary(desi)["rows"][0]["run"], "fit")
    with pytest.raises(fr.InputError, match="finished run"):
        fr.grid("lcdm", ["hz.txt"], out="fit", **QUICK)


def test_commas_in_files_and_options_part_nothing(project):
    Path("a, b.txt").touch()
    bao = "hz.txt:kind=bao:codes=3=DV,4=DM"
    assert split_combination(f"union3, a, b.txt,{bao},bbn,") == ["union3", "a, b.txt", bao, "bbn"]


def test_a_models_cells_with_spectra_run_in_turn_to_share_solver_calls():
    cells = [
        SimpleNamespace(model=SimpleNamespace(name=model), task=f"{model}{data}", has_spectra=data > 0)
        for data in range(3)
        for model in "ab"
    ]
    assert chains(cells) == [["a1", "a2"], ["b1", "b2"], ["a0"], ["b0"]]


def reading(part, known):
    """A model of which one part takes a number from a dictionary, as it might from a file."""
    lcdm = fr.load_model("lcdm")
    return {
        "derived": lambda: lcdm.deriving(scaled=lambda sigma8: known["x"] * sigma8),
        "cut": lambda: lcdm.where(lambda H0: 40 + known["x"] < H0, "H0 > a"),
        "bump": lambda: fr.dark_energy(lambda z: 1 + known["x"] * np.exp(-(((z - 0.6) / 0.05) ** 2))),
        "feature": lambda: lcdm.with_primordial(lambda k: 1 + known["x"] * (np.abs(k - 0.033) < 0.003)),
    }[part]()


@pytest.mark.parametrize("part", ["derived", "cut", "bump", "feature"])
def test_every_part_of_a_model_counts_even_where_only_class_would_see_it(data_folder, part):
    known, settings = {"x": 0.1}, FitSettings.read({})

    def name():
        problem = fr.define(reading(part, known), "planck")
        return cell_identity(problem, settings).digest

    first = name()
    assert name() == first
    known["x"] = 0.2
    assert name() != first


def test_a_changed_covariance_or_helper_is_refitted_and_no_path_is_kept(project):
    Path("shape.py").write_text("POWER = 0\n")
    Path("own.py").write_text(
        "import shape, friedmann as fr\nm = fr.dark_energy(lambda z: (1 + z)**shape.POWER)"
    )
    np.savetxt("cov.txt", 2 * np.eye(len(Z)))

    def chi2():
        data = [[f"{project}/hz.txt:sys={project}/cov.txt"]]
        return fr.grid(f"{project}/own.py:m", data, out=project / "grid", **QUICK).rows[0].chi2_min

    assert chi2() < 1e-6
    Path("shape.py").write_text("POWER = 0.5\n")
    other = chi2()
    np.savetxt("cov.txt", 8 * np.eye(len(Z)))
    assert other > 0.1 and chi2() == pytest.approx(other * 18 / 24, rel=1e-4)
    files = [file for file in Path("grid").rglob("*") if file.is_file()]
    assert not [file for file in files if project.parent.name.encode() in file.read_bytes()]


def noting(problems, work, problem, settings):
    problems.add(problem)
    assert problem.target
    return work(problem, settings)


def test_a_grid_keeps_no_cells_problem_and_a_comparison_no_samples(project, monkeypatch):
    problems, job = weakref.WeakSet(), cells_module.FIT
    monkeypatch.setattr(cells_module, "FIT", replace(job, work=partial(noting, problems, job.work)))
    gc.disable()  # as good as the command line's rare collections
    try:
        made = fr.grid(["lcdm", "wcdm"], ["hz.txt"], out="grid", **QUICK)
        assert made.fitted == 2 and not problems
    finally:
        gc.enable()
    samples = read_runs(cells_of(Path("grid")))[1].posterior.samples
    assert np.array_equal(samples["w0"], made.posteriors[1].samples["w0"])
    assert len(pickle.dumps(samples)) < 1000


def test_an_edited_table_is_not_replaced_unasked(project):
    fr.grid("lcdm", ["hz.txt"], out="grid", **QUICK)
    Path("grid/table.tex").write_text("my caption")
    with pytest.raises(fr.InputError, match=r"table\.tex was edited"):
        fr.grid(["lcdm", "wcdm"], ["hz.txt"], out="grid", **QUICK)
    assert Path("grid/table.tex").read_text() == "my caption"
    assert fr.grid(["lcdm", "wcdm"], ["hz.txt"], out="grid", overwrite=True, **QUICK).fitted == 0
    assert "wCDM" in Path("grid/report.html").read_text(encoding="utf-8")


def test_models_in_two_folders_have_each_their_own_helper(project):
    for name, power in (("a", 0), ("b", 1)):
        Path(name).mkdir()
        Path(name, "common.py").write_text(f"POWER = {power}")
        Path(name, "m.py").write_text(
            "import common, friedmann\nm = friedmann.dark_energy(lambda z: (1 + z)**common.POWER)"
        )
    first, second = fr.grid(["a/m.py:m", "b/m.py:m"], ["hz.txt"], **QUICK).rows
    assert first.chi2_min < 1e-6 and second.chi2_min > 1
