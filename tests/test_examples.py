"""The example scripts run as they are written, and print the right numbers."""

import re
import runpy
from pathlib import Path

import pytest

# A line for each example: words that it prints, and the number that follows them with its tolerance.
EXPECTED = {
    # From quadratures and ODE solutions that share no code with the package but its data.
    "deceleration": {"q0": (-0.367, 0.006), "q1": (0.779, 0.025), "χ² min": (22.56, 0.015)},
    "drift": {"drift": (-0.240, 0.006)},
    "emergent": {"delta =": (-1.10, 0.025), "ln B =": (1.84, 0.04)},
    "equation_of_state": {"w0": (-0.7905, 0.004), "χ² min": (29.97, 0.015)},
    "from_the_past": {"Omega_m": (0.3022, 0.0005), "rate": (0.313, 0.014)},
    "potential": {"χ² min": (30.20, 0.015)},
    # From other Boltzmann codes: CLASS's own dark radiation, Class_DMDE, and CLASS with a coupled field.
    "suppression": {"Neutrinos leave": (0.8355, 0.004), "Baryons leave": (0.9372, 0.002)},  # CAMB
    "coupled_field": {"r_drag =": (146.84, 0.03), "sigma8 =": (0.8303, 0.001)},
    "decay": {"theta_star =": (1.03532, 1e-4), "sigma8 =": (0.7894, 0.001)},
    "fifth_force": {"sigma8 =": (1.0172, 0.001)},  # MGCAMB
    "exchange": {"theta_star =": (1.04298, 1e-4), "sigma8 =": (0.7449, 0.001)},
    "species": {"r_drag =": (144.10, 0.03), "sigma8 =": (0.8098, 0.001)},
    # The package's own results, which guard against a change.
    "axion": {"r_drag =": (144.29, 0.03), "sigma8 =": (0.775, 0.001)},
    "bins": {"w_1": (-0.852, 0.003), "w_2": (-1.134, 0.006), "χ² min": (30.61, 0.03)},
    "feature": {"changes TT by up to": (2.8, 0.11)},
    "inflaton": {"n_s =": (0.96015, 2e-5)},
    "interaction": {"sigma8 =": (0.8562, 0.001)},
    "gravity": {"sigma8": (0.811, 0.003), "χ² min": (36.24, 0.015)},
}
# The simulator's own tests check this one.
ELSEWHERE = {"selection"}


def case(path):
    needs_solver = "needs the Boltzmann solver" in path.read_text(encoding="utf-8")
    return pytest.param(path, id=path.stem, marks=[pytest.mark.solver] * needs_solver)


PATHS = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("path", [case(path) for path in PATHS if path.stem not in ELSEWHERE])
def test_an_example_prints_the_right_numbers(path, tmp_path, monkeypatch, capsys):
    assert EXPECTED.get(path.stem), "a new example needs its line in EXPECTED"
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path), run_name="__main__")
    printed = capsys.readouterr()
    for words, (value, tolerance) in EXPECTED[path.stem].items():
        number = re.search(rf"(?<!\w){re.escape(words)} +([-+]?\d+\.?\d*(e[-+]?\d+)?)", printed.out)
        assert number and float(number[1]) == pytest.approx(value, abs=tolerance), (words, printed.out)
    assert "nan" not in printed.out.split()
    assert "FAILED" not in printed.out + printed.err
