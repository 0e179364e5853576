import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from scipy import stats

import friedmann as fr
from friedmann.problem.solve import solve


def test_a_prior_on_the_sound_horizon_turns_bao_into_a_measurement_of_h0():
    problem = fr.define("lcdm", "desi-dr2", priors={"r_d": "147.09+-0.26"})
    assert problem.names == ("H0", "Omega_m", "r_d")
    posterior = solve(problem)
    # DESI DR2 gives h r_d = 101.523 ± 0.736 Mpc.
    assert posterior["H0"].mean == pytest.approx(10152.3 / 147.09, abs=0.02)
    assert posterior["H0"].sd == pytest.approx(69.02 * np.hypot(0.736 / 101.523, 0.26 / 147.09), rel=0.03)
    assert posterior["hrd"].mean == pytest.approx(101.523, abs=0.03)


def test_a_prior_on_the_age_is_a_factor_of_the_likelihood():
    plain, aged = (fr.define("lcdm", "chronometers", priors=priors) for priors in ({}, {"age": "13.5+-0.3"}))
    points = np.array([[70, 0.3], [62, 0.41]])
    ages = [FlatLambdaCDM(*point).age(0).value for point in points]
    np.testing.assert_allclose(aged(points) - plain(points), stats.norm.logpdf(ages, 13.5, 0.3), atol=1e-3)
    assert aged.priors["age"] == fr.Gaussian(13.5, 0.3) and len(aged.data) == 1


@pytest.mark.parametrize(
    ("data", "name", "prior", "names"),
    [
        ("union3", "age", (13.5, 0.1), ("H0", "Omega_m")),
        ("union3", "q0", (-0.45, 0.001), ("Omega_m",)),
        ("union3", "Omega_Lambda", (0.65, 0.001), ("Omega_m",)),
        ("gold-2018", "S8", (0.776, 0.002), ("Omega_m", "sigma8")),
        ("chronometers", "omega_m", (0.143, 0.001), ("H0", "Omega_m")),
        (["desi-dr2", "bbn"], "Omega_m", (0.3, 0.0005), ("H0", "omega_b", "omega_cdm")),
        (["desi-dr2", "bbn"], "r_d", (147.5, 0.05), ("H0", "omega_b", "omega_cdm")),
        (["desi-dr2", "bbn"], "theta_star", (1.0411, 0.0003), ("H0", "omega_b", "omega_cdm")),
    ],
)
def test_a_narrow_prior_on_a_derived_quantity_comes_back(data, name, prior, names):
    model = fr.load_model("lcdm")
    if name == "omega_m":
        model = model.deriving(omega_m=lambda Omega_m, H0: Omega_m * (H0 / 100) ** 2)
    posterior = solve(fr.define(model, data, priors={name: fr.Gaussian(*prior)}), ess=1000)
    assert posterior.sampled == names
    assert posterior[name].mean == pytest.approx(prior[0], abs=0.15 * prior[1])
    assert posterior[name].sd == pytest.approx(prior[1], rel=0.07)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"priors": {"age": "12:14"}}, "only a Gaussian prior"),
        ({"fixed": {"q0": -0.5}}, "only a Gaussian prior"),
        ({"priors": {"z_reio": "7+-1"}}, "Only a fit with CMB spectra"),
    ],
)
def test_other_settings_of_derived_quantities_are_refused(choices, message):
    with pytest.raises(fr.InputError, match=message):
        fr.define("lcdm", "chronometers", **choices)


@pytest.mark.parametrize("data", ["union3", ["desi-dr2", "planck-early"]])
def test_a_prior_on_s8_needs_data_that_predict_it(data):
    with pytest.raises(fr.InputError, match="Nothing in these data predicts σ8"):
        fr.define("lcdm", data, priors={"S8": "0.70+-0.017"})
