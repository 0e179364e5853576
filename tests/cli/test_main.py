from friedmann.cli.main import run


def test_ctrl_c_says_how_to_go_on(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "slow.py").write_text("import signal\nsignal.default_int_handler(signal.SIGINT, None)\n")
    assert run(["fit", "--model", "slow.py:model"]) == 130
    assert capsys.readouterr().err == "Interrupted. Run the same command to go on.\n"
