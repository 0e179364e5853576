import numpy as np
import pytest
from scipy.optimize import brentq

import friedmann as fr
from friedmann.cosmology.growth import growth
from friedmann.cosmology.nesting import contains_lcdm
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


def universe(mass, **values):
    model = fr.load_model("lcdm+m_nu_eff")
    return Predictions(model, complete(model, {"m_nu_eff": mass} | values))


def test_an_effective_mass_is_the_real_one_above_zero_and_its_mirror_image_below():
    model, z = fr.load_model("lcdm"), np.array([0, 0.5, 2, 100, 1100, 1e5])
    real = Predictions(model, complete(model, {"m_nu": 0.1, "N_massive": 3}))
    assert requests(model, {"m_nu_eff": 0.1})[0].key() == requests(model, real.given)[0].key()
    for predict, tolerance in (
        (lambda each: each.e2(z), 1e-12),
        (lambda each: each.r_d, 1e-7),
        (lambda each: each.last_scattering.theta, 5e-5),
        (lambda each: growth(each, z[:3]), 1e-4),
    ):
        expected = 2 * np.array(predict(universe(0))) - predict(real)
        np.testing.assert_allclose(predict(universe(-0.1)), expected, rtol=tolerance)


@pytest.mark.solver
def test_below_zero_every_output_of_the_solver_is_extrapolated_at_one_acoustic_angle():
    def point(mass):
        def miss(H0):
            return (universe(mass, H0=H0).last_scattering.theta - universe(-0.1).last_scattering.theta)[0]

        return {"m_nu_eff": mass, "H0": brentq(miss, 60, 70)}

    points = [{"m_nu_eff": -0.1}, point(0), point(0.1)]
    negative, zero, positive = (fr.spectrum("lcdm", each) for each in points)
    np.testing.assert_allclose(negative.d_ell[::2], 2 * zero.d_ell[::2] - positive.d_ell[::2], rtol=2e-4)
    assert negative.derived["sigma8"] == pytest.approx(
        2 * zero.derived["sigma8"] - positive.derived["sigma8"], 1e-5
    )
    k, z = np.geomspace(1e-3, 1, 9), [0, 1]
    negative, zero, positive = (fr.matter_power("lcdm", each, k=k, z=z) for each in points)
    np.testing.assert_allclose(negative, zero**2 / positive, rtol=5e-4)


def test_an_effective_mass_takes_the_place_of_the_real_one():
    problem = fr.define("lcdm", ["desi-dr2", "planck-early"], priors={"m_nu_eff": (-1, 1)})
    assert "m_nu" not in problem.space.fixed and problem.space.fixed["N_massive"] == 3
    medians = {"H0": 68, "omega_b": 0.022, "omega_cdm": 0.12}
    assert not contains_lcdm(problem.model, problem.space, medians, problem.requirements.predictions)
    with pytest.raises(fr.InputError, match="two ways"):
        fr.define("lcdm+m_nu+m_nu_eff", "planck-early")
