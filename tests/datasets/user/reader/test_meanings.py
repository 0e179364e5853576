"""Tables that hide, rename or leave out something that changes what their numbers mean."""

from pathlib import Path

import numpy as np
import openpyxl
import pytest
from scipy.special import hyp2f1

import friedmann as fr
from friedmann.cli.main import run
from tests.datasets.user.reader.reading import read, rows_of

GROWTH = ":kind=growth"


def chi2(data, **values):
    problem = fr.define("lcdm", data)
    return problem.datasets[0].chi2(problem.predictions(np.array([[values[x] for x in problem.names]])))[0]


def growth_rate(z, omega_m=0.3):
    """d ln D/d ln a in flat ΛCDM, from D = a ₂F₁(1/3, 1; 11/6; x) with x = −a³ Ω_Λ/Ω_m."""
    x = (1 - 1 / omega_m) / (1 + z) ** 3
    return 1 + 6 / 11 * x * hyp2f1(4 / 3, 2, 17 / 6, x) / hyp2f1(1 / 3, 1, 11 / 6, x)


@pytest.mark.parametrize(
    ("header", "label", "options"),
    [
        ("# zbin f df", "", ""),
        ("z f(z) err", "", ""),
        ("", "", ":quantity=f"),
        ("z value err quantity", "f", ""),
    ],
)
def test_a_table_of_f_is_fitted_as_f(header, label, options):
    rows = "".join(f"{z} {growth_rate(z) + 0.1:.6f} 0.1 {label}\n" for z in (0.1, 0.6, 1.5))
    assert chi2(read(f"{header}\n{rows}", GROWTH + options), Omega_m=0.3, sigma8=0.8) == pytest.approx(
        3, 1e-3
    )


def test_f_alone_has_no_sigma8(tmp_path):
    z = np.array([0.1, 0.6, 1.5])
    posterior = fr.fit("lcdm", fr.growth_data(z, growth_rate(z), 0.01, quantity="f"), out=tmp_path / "run")
    assert posterior.passed and not {"sigma8", "S8"} & posterior.parameters.keys()
    assert posterior["Omega_m"].mean == pytest.approx(0.3, abs=0.001)


def test_f_and_f_sigma8_may_share_a_table():
    data = read(f"z value err type\n0.5 {growth_rate(0.5):.6f} 0.1 f\n0.8 0.3 0.05 fs8\n", GROWTH)
    point = {"Omega_m": 0.3, "sigma8": 0.8}
    assert chi2(data, **point) == pytest.approx(chi2(fr.growth_data([0.8], 0.3, 0.05), **point))
    assert read("z f fs8 e_fs8\n0.5 0.75 0.47 0.05\n", GROWTH).quantities.tolist() == ["fsigma8"]
    assert read("z fs8 err ref\n0.5 0.47 0.05 f\n", GROWTH).quantities.tolist() == ["fsigma8"]


@pytest.mark.parametrize(
    ("text", "options", "last"),
    [
        ("#mock z H sigma_H stat\n0.1 73.7 4.0 3.2\n0.3 81.7 5.0 4.0\n", "", [0.3, 81.7, 5]),
        ("#n z H err note\n1 0.1 73.7 4\n2 0.3 81.7 5\n", "", [0.3, 81.7, 5]),
        ("id z DM e_DM\nQ0 0.4 41.4 0.3\nQ1 0.7 43.02 0.4\n", ":kind=supernovae", [0.7, 43.02, 0.4]),
        ("z m dm\n0.4 22.1 0.3\n0.7 23.7 0.4\n", ":kind=supernovae", [0.7, 23.7, 0.4]),
        ("zbin z H err\n1 0.1 73.7 4\n2 0.3 81.7 5\n", "", [0.3, 81.7, 5]),
    ],
)
def test_names(text, options, last):
    assert rows_of(read(text, options))[-1] == pytest.approx(last)


def test_a_commented_header_of_unknown_names_is_not_dropped():
    with pytest.raises(fr.InputError, match="The columns are: z_c, D, dD"):
        read("# z_c D dD\n0.1 0.9 0.1\n0.5 0.7 0.1\n", GROWTH)


@pytest.mark.parametrize("hidden", ["column", "sheet"])
def test_what_a_workbook_hides_is_not_fitted(hidden):
    book = openpyxl.Workbook()
    for row in [["z", "H", "err", "corrected"], [0.1, 77, 5, 70], [0.5, 99, 7, 90]]:
        book.active.append(row)
    if hidden == "column":
        book.active.column_dimensions.group("B", "C", hidden=True)
    else:
        book.active.sheet_state = "hidden"
        book.create_sheet("notes")
    book.save("t.xlsx")
    with pytest.raises(fr.InputError, match=r"(column B|sheet Sheet) is hidden"):
        fr.read_data("t.xlsx")
    if hidden == "sheet":
        assert fr.read_data("t.xlsx", sheet="Sheet").measured.tolist() == [77, 99]


def test_the_factor_on_a_matrix_is_the_user_s_to_give():
    Path("c.txt").write_text("# already multiplied by 10^-2\n0.04 0.01\n0.01 0.09\n")
    table = "z DV/rd\n0.4 10.5\n0.6 14.6\n"
    with pytest.raises(fr.InputError, match=":cov_scale=1 to take them as they are"):
        read(table, ":kind=bao:cov=c.txt")
    for factor in (1, 4):
        assert read(table, f":kind=bao:cov=c.txt:cov_scale={factor}").sigma ** 2 / factor == pytest.approx(
            [0.04, 0.09]
        )


@pytest.mark.parametrize(
    ("name", "kind"),
    [("desi-dr2", "bao"), ("chronometers", "hubble"), ("union3", "supernovae"), ("gold-2018", "growth")],
)
def test_what_data_show_prints_is_not_fitted_without_its_covariance(name, kind, capsys):
    run(["data", "show", name])
    with pytest.raises(fr.InputError, match="printed without its covariance"):
        read(capsys.readouterr().out, f":kind={kind}")


def test_independent_rows_come_back_from_data_show(capsys):
    shown = read("z H err\n0.1 70 5\n0.5 90 7\n")
    run(["data", "show", "t.txt"])
    assert rows_of(read(capsys.readouterr().out)).tolist() == rows_of(shown).tolist()
