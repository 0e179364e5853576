"""What a notebook shows of each result."""

from pathlib import Path

import numpy as np
import pytest

import friedmann as fr
from friedmann.jobs.mocks.surveys import Forecast, Significance
from friedmann.jobs.saved_network import Trained
from tests.report.examples import posterior_of, weighted

STORED = Path(__file__).parent / "networks"
FAILED = (fr.Check("mocks", False, "Too few."),)
RESULTS = {
    "H0 = 70.00 ± 2.00": lambda: Forecast({"H0": 70}, *np.full((2, 500, 1), 2.0), {"H0": 2}, weighted()),
    "p = 0.1: 9 of 99 mocks gain as much\nFAILED mocks": lambda: Significance(
        -90, -np.arange(99.0), 2, FAILED
    ),
    "0 of 3 datasets are in": lambda: fr.predict(STORED / "paramann.safetensors", np.ones((3, 10))),
    "at 0.29746\n  68.3%: 0.28": lambda: fr.profile("Omega_m", "lcdm", "desi-dr2"),
    "Emulator of": lambda: fr.Emulator.load(next(STORED.parents[1].rglob("emulator-format-1.safetensors"))),
    "2 redshifts from 0 to 1": lambda: fr.history(posterior_of(), "H", z=[0, 1]),
    "trained for": lambda: Trained.load(STORED / "paramann.safetensors"),
    "0.0σ in Omega_m": lambda: fr.tension(posterior_of(data="union3"), posterior_of(data="desi-dr2")),
}


@pytest.mark.parametrize("words", RESULTS)
def test_a_result_prints_in_a_few_lines(words):
    text = repr(RESULTS[words]())
    assert words in text and len(text) < 600


def test_a_grid_prints_its_table_and_gives_its_rows_to_pandas():
    models = ["lcdm", "wcdm", fr.formula_model("(1+z)**a")]
    grid = fr.grid(models, ["desi-dr2"], parameters=["w0"], ess=1000, workers=1)
    assert "wCDM" in repr(grid) and "FAILED" in repr(grid) and len(repr(grid)) < len(str(grid))
    frame = grid.to_pandas().set_index("model")
    assert frame["passed"].tolist() == [True, True, False]
    assert frame.loc["wcdm", "Omega_m_sd"] == grid["wcdm", "desi-dr2"]["Omega_m"].sd
    assert frame["chi2_min"].tolist() == pytest.approx([10.271, 9.041, np.nan], abs=0.002, nan_ok=True)
    assert frame["w0_mean"].isna().tolist() == [True, False, True]
