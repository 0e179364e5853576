"""drop=each in a grid."""

import json

import pytest

import friedmann as fr
from friedmann.cli.main import run
from friedmann.jobs.grid.settings import split_combination

DATA = "desi-dr2:z_min=1:drop=each,union3"


def test_each_tracer_is_left_out_once_and_gets_its_row_and_its_point(tmp_path):
    out = tmp_path / "grid"
    grid = fr.grid("lcdm", [DATA], parameters=["Omega_m"], workers=1, out=out)
    drops = ["", ":drop=ELG2", ":drop=QSO", ":drop=Lya"]
    assert [row.data for row in grid.rows] == [[f"desi-dr2:z_min=1{drop}", "union3"] for drop in drops]
    assert grid.fitted == 4 and grid.passed
    alone = fr.fit("lcdm", [fr.load_dataset("desi-dr2", z_min=1, z_max=2), "union3"])["Omega_m"]
    first, last = (grid.rows[row].parameters["Omega_m"] for row in (0, -1))
    assert (last.mean, last.sd) == pytest.approx((alone.mean, alone.sd), abs=0.05 * alone.sd)
    table = next(x for x in grid.report.headline if getattr(x, "label", "").startswith("cuts"))
    assert table.rows[-1][::2] == [
        "DESI DR2 (z > 1, no Lya)",
        f"{abs(last.mean - first.mean) / first.sd:.1f}σ",
    ]
    assert "shifts.pdf" in json.loads((out / "summary.json").read_text())["files"]
    again = fr.grid("lcdm", ["desi-dr2:z_min=1,union3", DATA], parameters=["Omega_m"], workers=1, out=out)
    assert (again.fitted, len(again.rows)) == (0, 4)


def test_commas_separate_datasets_and_tracers():
    specs = ["desi-dr2:drop=LRG1,LRG2", "des-y5:z_min=0.1", "planck:only=TT,lowE", "bbn"]
    assert split_combination(",".join(specs)) == specs


def test_a_run_with_a_cut_repeats_and_is_other_data(tmp_path):
    cut = fr.fit("lcdm", fr.load_dataset("desi-dr2", drop="LRG2"), out=tmp_path / "cut")
    assert run(["fit", "--config", str(tmp_path / "cut/run.toml"), "--out", str(tmp_path / "again")]) == 0
    assert fr.load(tmp_path / "again")["Omega_m"] == cut["Omega_m"]
    with pytest.raises(fr.InputError, match="different data"):
        fr.compare(cut, fr.fit("wcdm", "desi-dr2:drop=QSO"))
