import json

from friedmann.cli.main import run
from friedmann.datasets.catalogue import CATALOGUE


def test_list_names_every_dataset(capsys):
    assert run(["data", "list"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[1:]] == list(CATALOGUE)


def test_show_prints_json_alone_and_remarks_apart(tmp_path, capsys):
    file = tmp_path / "[red]hz.txt"
    file.write_text("0.1 69 12\n0.4 95 17\n")
    assert run(["data", "show", str(file), "--json"]) == 0
    printed = capsys.readouterr()
    shown = json.loads(printed.out)
    assert (shown["z"], shown["value"], shown["sigma"]) == ([0.1, 0.4], [69, 95], [12, 17])
    assert "[red]hz.txt has no header" in printed.err


def test_show_prints_a_table(capsys):
    assert run(["data", "show", "desi-dr2"]) == 0
    assert capsys.readouterr().out.splitlines()[3].split() == ["0.295", "7.941676", "0.07609196", "DV"]


def test_get_checks_the_files(data_folder, tmp_path, monkeypatch, capsys):
    assert run(["data", "get", "des-dovekie", "union3"]) == 0
    assert "covtot_inv_000.npz" in capsys.readouterr().out
    monkeypatch.setenv("FRIEDMANN_DATA", str(tmp_path))
    assert run(["data", "get", "des-dovekie"]) == 2
    assert "DES-Dovekie_HD.csv is missing" in capsys.readouterr().err
