import pytest

import friedmann as fr
from friedmann.theory import Predictions
from friedmann.theory.spectra import complete, requests

COOLED = {"m_nu": 0.3, "N_massive": 3, "N_eff": 2.5}


def test_too_few_neutrinos_are_cooler_and_none_has_a_negative_density():
    model = fr.load_model("lcdm")
    assert requests(model, COOLED)[0].settings["N_ur"] > 0
    theta = Predictions(model, complete(model, COOLED)).last_scattering.theta[0]
    assert theta == pytest.approx(1.06646, rel=2e-4)  # CAMB's


@pytest.mark.solver
@pytest.mark.parametrize(
    ("values", "name", "cambs"), [(COOLED, "theta_star", 1.06646), ({"N_eff": 7}, "r_drag", 130.79)]
)
def test_the_solver_agrees_with_camb_at_both_ends_of_n_eff(values, name, cambs):
    assert fr.spectrum("lcdm", values).derived[name] == pytest.approx(cambs, rel=1e-4)
