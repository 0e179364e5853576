import numpy as np
import pytest

from friedmann.cli.main import run
from friedmann.errors import InputError
from friedmann.studies.finite_temperature.target import read_target
from friedmann.theory.solver.request import ELL

TT = np.round(1000 + 4700 * np.exp(-(((ELL - 220) / 100) ** 2)), 3)


def rows(template, ell=ELL, tt=TT):
    return "".join(template.format(*row) for row in zip(ell, tt, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "# ell TT TE EE\n" + rows("{} {} 1.0 2.0\n"),
        "0 0\n1 0\n" + rows("{}\t{}\n") + "2509 70\n",
        "\ufeffell,EE,TT\r\n" + rows("{},1.0,{}\r\n"),
        rows("{} {}\n", ELL[::-1], TT[::-1]),
    ],
    ids=["friedmann spectrum", "more multipoles", "spreadsheet", "descending"],
)
def test_target_files_read_alike(tmp_path, text):
    (tmp_path / "tt.txt").write_bytes(text.encode())
    np.testing.assert_array_equal(read_target(str(tmp_path / "tt.txt")).spectrum(), TT)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (rows("{} {}\n", ELL[:-8], TT[:-8]), "lacks ℓ = 2501"),
        (rows("{} {}\n") + "2 1000\n", "twice"),
        (rows("{} {}\n", tt=TT / 2.7255e6**2), "μK²"),
        (rows("{} {}\n", tt=TT * 2 * np.pi / ELL / (ELL + 1)), "ℓ = 220"),
        (rows("{} {}\n", tt=np.where(ELL == 30, np.nan, TT)), "line 29"),
    ],
    ids=["short", "repeated", "dimensionless", "C_ell", "NaN"],
)
def test_wrong_target_file_is_refused(tmp_path, text, message):
    (tmp_path / "tt.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_target(str(tmp_path / "tt.txt"))


def test_planck_target_is_the_tt_column(data_folder):
    (path,) = (data_folder / "planck2018" / "spectra").glob("*minimum-theory*")
    np.testing.assert_array_equal(read_target("planck").spectrum(), np.loadtxt(path)[:, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "absent.txt"], "not a file"),
        (["--target", "lcdm:h0=68"], "'h0'"),
        (["--target", "H0=68,H0=69"], "H0 is given twice"),
        (["--scan", "H0=67:68:2", "--scan", "H0=66:68:2"], "H0 is given twice"),
        (["--target", "H0=many"], "not a finite number"),
        (["--scan", "H0=67:68"], "LOW:HIGH:COUNT"),
        (["--scan", "H0=68:67:3"], "lower end first"),
        (["--scan", "w0=0:1:3"], "'w0'"),
        (["--scan", "H0=67:68:999", "--scan", "tau=0.05:0.06:999"], "998,001 calls"),
        (["--seed=-1"], "--seed"),
    ],
)
def test_bad_option_exits_with_2_before_any_work(options, message, tmp_path, capsys):
    assert run(["reproduce", "finite-temperature", "--out", str(tmp_path / "run"), *options]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
