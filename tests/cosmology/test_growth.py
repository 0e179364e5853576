import math

import camb
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.special import hyp2f1

import friedmann as fr
from friedmann.cosmology.growth import growth, growth_amplitude
from friedmann.problem.model_check import check_model
from tests.cosmology.universes import PLANCK, universes

Z = np.array([0, 0.15, 0.5, 1, 2, 4])
LCDM = fr.load_model("lcdm")


def test_the_growth_factor_of_lcdm_is_hypergeometric():
    matter = np.array([[0.05], [0.3], [0.9]])
    factor = hyp2f1(1 / 3, 1, 11 / 6, (1 - 1 / matter) / (1 + Z) ** 3) / (1 + Z)
    assert_allclose(growth(universes("lcdm", Omega_m=matter[:, 0]), Z)[0], factor / factor[:, :1], rtol=2e-5)


@pytest.mark.parametrize(("w0", "wa", "mass"), [(-1, 0, 0.06), (-0.7, -1, 0.06), (-1, 0, 0.2)])
def test_f_sigma8_matches_camb(w0, wa, mass):
    standard = {"H0": 67.4, "ombh2": 0.0224, "omch2": 0.12, "mnu": mass, "nnu": 3.044}
    settings = camb.set_params(**standard, w=w0, wa=wa, dark_energy_model="ppf", redshifts=Z[::-1], kmax=1.2)
    settings.WantCls = False
    peer = camb.get_results(settings)
    ours = growth_amplitude(universes("cpl", **PLANCK | {"m_nu": mass}, w0=w0, wa=wa), Z)
    assert_allclose(peer.get_sigma8_0() * ours[0], peer.get_fsigma8()[::-1], rtol=2e-3)


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (LCDM.with_gravity(lambda z, g: 1 + g / (1 + z) ** 2), {"g": 0.8, "Omega_k": 0.1}),
        (LCDM.with_gravity(lambda z, g: 1 + g * (z < 0.7)), {"g": -0.5}),
        (LCDM.with_gravity(lambda z: 1.2), {}),
        ("sign-switching", {"z_switch": 1.7}),
        ("odgp", {"Omega_k": -0.05}),
        ("fq-exponential", {}),
    ],
)
def test_growth_matches_a_plain_integration(model, values):
    background = universes(model, Omega_m=0.3, **values)

    def slope(n, y):
        z = np.expm1([-n])
        rate, mu = background.e(z)[0, 0], background.model.gravity.law(background, z)[0, 0]
        return [y[1] * np.exp(-2 * n) / rate, 0.45 * mu * y[0] * np.exp(-n) / rate]

    n = -np.log1p(Z[::-1])
    contrast, momentum = solve_ivp(slope, (-11, 0), [1, 0], "DOP853", t_eval=n, rtol=1e-7, atol=1e-14).y[
        :, ::-1
    ]
    factor, rate = growth(background, Z)
    assert_allclose(factor[0], contrast / contrast[0], rtol=2e-4)
    assert_allclose(rate[0], momentum * (1 + Z) ** 2 / background.e(Z)[0] / contrast, rtol=2e-4)


@pytest.mark.parametrize(
    ("model", "values"),
    [
        ("cpl", {"w0": [-0.7, -2.5, -0.4], "wa": [-1, -2, 0.3]}),
        (LCDM.with_gravity(lambda z, g: 1 + g * (z < 0.7)), {"g": [0, -0.5, 1e-3]}),
        (LCDM.with_gravity(lambda z, g: 1 + g * np.exp(-(((z - 1) / 0.005) ** 2))), {"g": [0, 2, 0.01]}),
        ("sign-switching", {"z_switch": [1.0, 1.7, 5.0]}),
        ("hu-sawicki", {"b": [1e-4, 0.1, 0.6]}),
        ("interacting", {"xi": [-0.3, 0, 0.1]}),
    ],
)
def test_growth_at_many_redshifts_is_that_at_a_few_of_them(model, values):
    background, z = universes(model, Omega_m=[0.3] * 3, **values), np.linspace(0, 2.5, 500)
    for many, few in zip(growth(background, z), growth(background, z[::6]), strict=True):
        assert_allclose(many[:, ::6], few, rtol=2e-5)


def test_the_laws_of_gravity_have_their_published_forms():
    dgp = universes("dgp", Omega_m=0.3)
    share = 0.3 * (1 + Z) ** 3 / dgp.e2(Z)
    assert_allclose(dgp.model.gravity.law(dgp, Z), (2 + 4 * share**2) / (3 + 3 * share**2))
    assert np.log(growth(dgp, Z)[1])[0, -1] / np.log(share[0, -1]) == pytest.approx(11 / 16, abs=0.005)
    # For f(T) and f(Q) the Friedmann equation is fluids = 2E² f′ − f, with f a function of E², and μ = 1/f′.
    for name, values in (("ft-power-law", {"b": 0.2}), ("fq-exponential", {})):
        background, z = universes(name, Omega_m=0.3, **values), np.linspace(0.5, 0.502, 3)
        e2, slope = background.e2(z)[0], 1 / background.model.gravity.law(background, z)[0]
        expected = slope[1] + 2 * e2[1] * np.gradient(slope, e2)[1]
        assert np.gradient(background.fluids(z)[0], e2)[1] == pytest.approx(expected, rel=1e-4)


NARROW = {"Omega_m": fr.Gaussian(0.3, 0.01)}


@pytest.mark.parametrize(
    ("priors", "expected"),
    [
        ({}, {"Omega_m": (0.2648, 0.0446), "sigma8": (0.7971, 0.0468), "S8": (0.7435, 0.0398)}),
        ({"gamma": (0, 1.5), **NARROW}, {"gamma": (0.6538, 0.0993), "sigma8": (0.8160, 0.0559)}),
        ({"mu0": (-1, 3), **NARROW}, {"mu0": (-0.252, 0.321), "sigma8": (0.8095, 0.0586)}),
    ],
)
def test_the_growth_posteriors_match_those_from_a_grid(priors, expected):
    posterior = fr.fit("lcdm", "gold-2018", priors=priors)
    assert all(check.passed for check in posterior.checks)
    assert posterior.chi2_min == pytest.approx(12.24, abs=0.01)
    for name, (mean, sd) in expected.items():
        assert posterior[name].mean == pytest.approx(mean, abs=0.05 * sd)
        assert posterior[name].sd == pytest.approx(sd, rel=0.05)


def test_a_law_of_gravity_brings_its_parameters_only_to_growth_data():
    model = LCDM.with_gravity(lambda z, g: 1 + g / (1 + z) ** 2, g=fr.Uniform(-1, 3))
    assert fr.define(model, "gold-2018").names == ("Omega_m", "g", "sigma8")
    blind = fr.define(model, "union3")
    assert blind.names == ("Omega_m",)
    assert "no effect" in blind.remarks[0]


@pytest.mark.parametrize(
    ("model", "data", "priors", "message"),
    [
        *((name, "gold-2018", {}, "does not follow") for name in ("running-vacuum", "chaplygin")),
        (fr.formula_model("Omega_m*(1+z)**3 + 1 - Omega_m"), "gold-2018", {}, "with_gravity"),
        (fr.deceleration(lambda z: -0.5).with_gravity(lambda z: 1), "gold-2018", {}, "no parameter Omega_m"),
        ("lcdm", "gold-2018", {"gamma": (0, 1), "mu0": (0, 1)}, "two ways"),
        (LCDM.with_gravity(lambda z, g: 1, g=fr.Uniform(0, 1)), "gold-2018", {}, "g .* changes nothing"),
        (LCDM.with_gravity(lambda z: math.log(1 - z)), "gold-2018", {}, "not finite.*ValueError"),
        ("dgp", "gold-2018", {"mu0": (0, 1)}, "of its own"),
        ("lcdm", "union3", {"gamma": (0, 1)}, "only the growth"),
        (LCDM.with_gravity(lambda z: np.sqrt(3 - z)), "gold-2018", {}, r"μ\(z\) .* not finite at z = 3"),
        (LCDM.with_gravity(lambda z: 1 / (z - 0.777)), "gold-2018", {}, r"μ\(z\) .* pole"),
    ],
)
def test_growth_that_is_not_known_is_refused(model, data, priors, message):
    with pytest.raises(fr.InputError, match=message):
        check_model(fr.define(model, data, priors=priors))


@pytest.mark.parametrize("data", ["planck", "planck-lensing"])
def test_modified_gravity_is_refused_with_spectra_that_would_not_feel_it(data, data_folder):
    with pytest.raises(fr.InputError, match="how light is bent"):
        fr.define("lcdm", [data, "gold-2018"], priors={"gamma": (0, 1)})
    with pytest.raises(fr.InputError, match="how light is bent"):
        fr.define(LCDM.with_gravity(lambda z: 1.1), data)


def test_beside_spectra_sigma8_is_not_sampled(data_folder):
    problem = fr.define("lcdm", ["planck", "gold-2018"])
    assert "sigma8" not in problem.names
    assert not [remark for remark in check_model(problem) if "of the prior" not in remark]
