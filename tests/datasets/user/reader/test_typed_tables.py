"""Tables as people paste or type them: with footnote marks, and words that change the meaning."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from astropy.table import Table

import friedmann as fr
from tests.datasets.user.reader.reading import covariance_of, read, rows_of

SN, BAO = ":kind=supernovae", ":kind=bao"
ROWS = [[0.07, 69, 19.6], [0.4, 95.5, 17]]
HZ = "z,H,err\n0.07,69,19.6\n0.4,95.5,17\n"
TEX = "z & H & err \\\\\n0.07 & 69 & 19.6 \\\\\n0.4 & 95.5 & 17 \\\\\n"
COVARIANCE = [[384.16, 3.5], [3.5, 289]]


@pytest.mark.parametrize(
    "text",
    [
        "z H(z) σH(z) ref\n0.07* 69 19.6 Zhang (2014)\n0.4† 95.5 17 Simon et al. (2005)\n",
        "z\tH(z)\n0.07\t69 ± 19.6ᵃ\n0.4\t95.5 ± 17²\n",
        "$z_i$ & $H(z_i)^a$ & $\\sigma_i^{\\rm b}$ \\cr\n"
        "\\num{0.07} & 69 & 19.6$^{1}$ \\cr\n.4 & 95.5 & 17$^{a,b}$",
        "| **z** | **H** | **σ** |\n|--|--|--|\n| 0.07 | 69 | 19.6 |\n| **0.4** | **95.5** | **17** |\n",
        "z,H,error\n0.07,69,±19.6\n0.4,95.5,± 17\n",
        "z H error\n0.07 69 ±19.6\n0.4 95.5 ±17\n",
        "z,H,,\n0.07,69,±,19.6\n0.4,95.5,±,17\n",
        "Reference z H error\nZhang et al. 2014 0.07 69 19.6\nSimon 0.4 95.5 17\n",
        "z H err s\n0.07 69 19.6 0\n0.4 95.5 17 1\n",
        "z,H[z],err [stat]\n0.07,69,19.6 #new\n0.4,95.5,17\n",
        "z,H_obs,sigma_obs\n0.07,69,19.6\n0.4,95.5,17\n",
        TEX.replace("H", "H [\\kmsmpc]"),
        HZ + "N = 2\n",
        HZ + "a Zhang et al., RAA 14, 1221 (2014)\n",
        HZ.replace(",", " ") + "References: 1. Zhang et al. (2014); 2. Simon et al. (2005).\n",
        "      z     H   err\n0  0.07  69.0  19.6\n1  0.40  95.5  17.0\n\n[2 rows x 3 columns]\n",
    ],
)
def test_ordinary_tables(text):
    assert rows_of(read(text)).tolist() == ROWS


@pytest.mark.parametrize(
    ("text", "options", "last"),
    [
        ("z,H,% error\n0.4,95,10\n", "", [0.4, 95, 9.5]),
        ("z,H,error % (1σ)\n0.4,95,10\n", "", [0.4, 95, 9.5]),
        ("z,H\n0.8,113+29−11\n", ":asymmetric=mean", [0.8, 113, 20]),
        (
            "z & H \\\\\n.7 & $99\\pm33$ \\\\\n"
            ".8 & $113\\pm15 (\\mathrm{stat.})^{+29}_{-11} (\\mathrm{sys.})$ \\\\",
            ":asymmetric=mean:sigma=quadrature",
            [0.8, 113, 25],
        ),
        ("z,E,err\n0.07,0.99,0.02\n1.5,2.3,0.2\n", ":value=E", [1.5, 2.3, 0.2]),
        ("z,H,age,err\n0.4,95,9.1,17\n", ":sigma=err", [0.4, 95, 17]),
        ("GRB z μ σμ\nGRB 970228 0.7 43.2 0.9\nGRB 050904A 6.3 49 0.8\n", SN, [6.3, 49, 0.8]),
        ("z,quantity,value,error\n0.45,theta [arcmin],288,12\n", BAO, [0.45, 4.8, 0.2]),
        ("z & $\\theta$ \\\\\n0.45 & $4.8^\\circ \\pm 0.2^\\circ$ \\\\", BAO, [0.45, 4.8, 0.2]),
        ("z,c/(H r_d),err\n2.36,9,0.3\n", BAO, [2.36, 9, 0.3]),
    ],
)
def test_what_a_table_states_is_honoured(text, options, last):
    assert rows_of(read(text, options))[-1] == pytest.approx(last)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (TEX + "\\new{0.9} & \\new{117} & \\new{23} \\\\", "", "line 4"),
        (TEX + "0.9 & 117 & $10^{1}$ \\\\", "", "line 4"),
        (TEX + "0.9 & $117$ & $23$ (?) \\\\", "", "line 4"),
        (TEX + "\\vdots & \\vdots & \\vdots \\\\", "", "line 4 stands for rows"),
        (
            "     z   H  err\n0  0.1  69  19\n..  ...  ...  ...\n99 0.4  95  17\n",
            "",
            "line 3 stands for rows",
        ),
        ("\\caption{Errors are 95\\% limits.}\n" + TEX, "", "it says 'Errors are 95%"),
        ("# 1 z\n# 2 H\n# 3 err [%]\n0.4 95 10\n", "", "it says '3 err"),
        ("# Column 3: variance of H\n0.4 95 64\n", "", "it says 'Column 3"),
        ("z,H,σ²\n0.4,95,64\n", "", "recognised as the error"),
        ("z,H,sigma2\n0.4,95,64\n", "", "may be a variance"),
        ("z,H,age,err\n0.4,95,9.1,0.3\n", "", "may be the error of 'age'"),
        ("z H err\n0.38 81.5 1.9 (2.6)\n", "", "has 4 cells"),
        ("0.07 69 49.4 88.6\n0.4 95.5 78.5 112.5\n", ":sigma=3+4:asymmetric=mean", "limits and not errors"),
        ("z,H,err,z_BAO,H_BAO,err_BAO\n0.07,69,19.6,0.38,81.5,1.9\n", "", "side by side"),
        ("z,h(z),err\n0.07,0.69,0.2\n0.4,0.95,0.17\n", "", "line 2: H is 0.69"),
        (HZ + "# D_V/r_d\n0.3,7.9,0.1\n", "", "line 5: H is 7.9"),
        ("z M_B err\n0.05 -19.3 0.1\n0.5 -19.2 0.1\n", SN, "absolute magnitudes"),
        ("z mb dmb stretch\n0.5 23 0.1 1.2\n0.6 23.5 0.1 0.9\n", SN, "not to be standardised"),
        ("z,quantity,value,error\n0.38,DM [Mpc/h],1030,22\n", BAO + ":rd_fid=147.8", "h is not known"),
        (".5 13.6 .2 DM\n.5 21 .6 DH\n.5 12.6 .1 DV\n", BAO, "only two are independent"),
        ("z value err type r\n.5 13.6 .2 DM -.4\n.5 21 .6 DH .4\n", BAO, "need one correlation"),
    ],
)
def test_refusals(text, options, message):
    with pytest.raises(fr.InputError, match=f"t.txt.*{message}"):
        read(text, options)


def test_a_correlation_joins_two_rows_at_one_redshift():
    text = "z,quantity,value,err,corr\n.5,DM,13.6,.2,-.4\n.3,DV,7.9,.1,\n.5,DH,21,.5,\n"
    expected = [[0.04, 0, -0.04], [0, 0.01, 0], [-0.04, 0, 0.25]]
    np.testing.assert_allclose(covariance_of(read(text, BAO)), expected, atol=1e-12)


@pytest.mark.parametrize(("form", "error"), [("0.0%", 0.1), ('0.0"%"', 10), ("0.0\\%", 10)])
def test_a_percentage_is_what_the_spreadsheet_shows(form, error):
    book = openpyxl.Workbook()
    book.active.append(["z", "H", "err"])
    book.active.append([0.4, 95, error])
    book.active["C2"].number_format = form
    book.save("t.xlsx")
    assert fr.read_data("t.xlsx").sigma == pytest.approx([9.5])


@pytest.mark.parametrize(
    "text",
    [
        "\\begin{pmatrix}\n384.16 & 3.5 \\\\\n3.5 & 2.89\\times10^{2}\n\\end{pmatrix}\n",
        "{{384.16, 3.5}, {3.5, 289}}",
        '"384,16","3,5"\n"3,5","289"\n',
        "z,0.07,0.4\n0.07,384.16,3.5\n0.4,3.5,289\n",
    ],
)
def test_ordinary_matrices(text):
    Path("c.txt").write_text(text)
    np.testing.assert_allclose(covariance_of(read(HZ, ":cov=c.txt")), COVARIANCE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("C^{-1} =\n384 3\n3 289\n", ":inv_cov="),
        ("# multiplied by 1000\n384 3\n3 289\n", "states a factor"),
        ("# in (1/Gyr)^2\n384 3\n3 289\n", "or a unit"),
        ("384,2;3\n3;1.289,5\n", "line 1: '384,2' is ambiguous"),
    ],
)
def test_misleading_matrices(text, message):
    Path("c.txt").write_text(text)
    with pytest.raises(fr.InputError, match=message):
        read(HZ, ":cov=c.txt")


def test_an_inverse_is_told_by_the_errors_or_by_its_key():
    covariance = np.array([[0.25, -0.1], [-0.1, 0.36]])
    Path("t.txt").write_text("0.5 13.6 0.5 DM\n0.5 21 0.6 DH\n")
    with pytest.raises(fr.InputError, match=":inv_cov=FILE"):
        fr.read_data("t.txt", "bao", cov=np.linalg.inv(covariance))
    with pytest.raises(fr.InputError, match=":cov=FILE"):
        fr.read_data("t.txt", "bao", inv_cov=covariance)
    np.savez("c.npz", inv_cov=np.linalg.inv(covariance))
    with pytest.raises(fr.InputError, match=":inv_cov=FILE"):
        fr.read_data("t.txt", "bao", cov="c.npz", sigma="none")


def test_an_inverse_is_told_by_errors_that_no_bao_have():
    Path("t.csv").write_text("z,value,quantity\n1.3,27.6,DM\n1.3,14.2,DH\n1.5,30.5,DM\n1.5,12.8,DH\n")
    np.savetxt("c.txt", np.diag(np.array([0.32, 0.22, 0.76, 0.52]) ** -2))
    with pytest.raises(fr.InputError, match=":inv_cov=FILE"):
        fr.load_dataset("t.csv:kind=bao:cov=c.txt")
    assert fr.load_dataset("t.csv:kind=bao:inv_cov=c.txt").sigma[0] == pytest.approx(0.32)


def test_frames_keep_their_labels_and_descriptions():
    frame = pd.DataFrame(ROWS, columns=["z", "H", "err"])
    assert rows_of(fr.read_data(frame.set_index("z", drop=False))).tolist() == ROWS
    with pytest.raises(fr.InputError, match="another order"):
        fr.read_data(frame[["z", "H"]], cov=pd.DataFrame(COVARIANCE, [0.4, 0.07], [0.4, 0.07]))
    with pytest.raises(fr.InputError, match="a square of plain numbers"):
        fr.read_data(frame, cov=[[1, 2], [3]])
    table = Table.from_pandas(frame)
    table["err"].description = "relative error of H"
    with pytest.raises(fr.InputError, match="it says 'relative error"):
        fr.read_data(table)
