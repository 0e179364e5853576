"""Laws of gravity. Their responses are tested with the dark sector's, and their growth in test_growth.py."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

import friedmann as fr
from friedmann.cosmology.growth import growth
from friedmann.cosmology.nesting import contains_lcdm
from friedmann.cosmology.parts.gravity import HALO_MODEL
from friedmann.problem.model_check import check_model
from friedmann.theory.spectra import requests
from tests.cosmology.parts.responses import assert_response
from tests.cosmology.parts.test_dark_sector import LINEAR, late, power_ratio, universe

LCDM = fr.load_model("lcdm")
HELIUM = {"Y_He": 0.2454}


def compton(z, k, H0, B0=0.01):
    ratio = B0 / 2 * (k * 299792.458 / H0) ** 2 / (1 + z) ** 4
    return (1 + 4 * ratio / 3) / (1 + ratio)


F_OF_R = LCDM.with_gravity(compton, lambda z: 1)


def contrast(background, mu, z=(0,)):
    """δ and dδ/dln a, from δ = 1 at z = 147."""

    def slopes(x, y):
        z = np.expm1(-x + np.array([0, -1e-4, 1e-4]))
        e2 = background.e2(z)[0]
        matter = background.cold_matter(z)[0, 0] * np.exp(-3 * x) / e2[0]
        return y[1], 1.5 * matter * mu(z[0]) * y[0] - (2 + np.log(e2[1] / e2[2]) / 4e-4) * y[1]

    return solve_ivp(slopes, (-5, 0), (1, 1), t_eval=-np.log1p(z), rtol=1e-7, atol=1e-9).y


@pytest.mark.solver
def test_a_compton_wavelength_gives_mgcambs_spectra_and_the_growth_equations_power(reference_folder):
    ours, lcdm = fr.spectrum(F_OF_R, HELIUM, LINEAR), fr.spectrum("lcdm", HELIUM, LINEAR)
    assert_response(reference_folder, "f_r_b0", ours, lcdm)
    assert ours.derived["sigma8"] / lcdm.derived["sigma8"] == pytest.approx(1.252794, abs=1e-3)
    # From k = 0.014 to 0.04 MGCAMB lies up to 0.8% above the growth equation, though far inside the horizon.
    power = np.genfromtxt(reference_folder / "physics/matter_power_response.tsv", names=True)
    power = power[(power["k"] < 0.014) | ((power["k"] > 0.04) & (power["k"] <= 1))]
    assert_allclose(power_ratio(ours, lcdm, power["k"]), power["f_r_b0"], atol=0.004)
    background, wavenumbers = universe("lcdm"), np.array([0.016, 0.025, 0.035])
    grown = np.array(
        [contrast(background, lambda z, k=k: compton(z, k, 67.32178))[0, 0] for k in wavenumbers]
    )
    expected = (grown / contrast(background, lambda z: 1)[0, 0]) ** 2
    assert_allclose(power_ratio(ours, lcdm, wavenumbers), expected, rtol=1e-3)


@pytest.mark.solver
def test_beside_curvature_and_dark_energy_the_power_follows_the_growth_equation():
    values = {"w0": -0.7, "wa": -0.9, "Omega_k": 0.05}
    background = universe("cpl", mu0=0.5, **values)
    modified, plain = (
        fr.spectrum("cpl", values | each, LINEAR) for each in ({"mu0": 0.5, "Sigma0": 0.4}, {})
    )
    grown = contrast(background, lambda z: background.model.gravity.law(background, np.array([z]))[0, 0])
    expected = (grown[0, 0] / contrast(background, lambda z: 1)[0, 0]) ** 2
    assert_allclose(power_ratio(modified, plain, np.array([0.03, 0.1, 0.5])), expected, rtol=1e-3)


@pytest.mark.solver
def test_a_field_and_a_ppf_fluid_of_one_density_answer_alike():
    field, law = universe("quintessence", lambda_phi=1.2), {"mu0": 0.4, "Sigma0": 0.3}
    x = np.linspace(0, 8, 400)
    density = CubicSpline(x, field.dark_energy(np.expm1(x))[0])
    fluid = fr.dark_energy(lambda z: density(np.minimum(np.log1p(z), 8)))
    first, second = (
        fr.spectrum(model, values | law, LINEAR).d_ell[::4] / fr.spectrum(model, values, LINEAR).d_ell[::4]
        for model, values in (("quintessence", {"lambda_phi": 1.2}), (fluid, {}))
    )
    assert abs(first - 1)[0, :10].max() > 0.1
    assert_allclose(first, second, rtol=0.01)


def test_growth_that_depends_on_scale_is_that_of_sigma8(reference_folder):
    rows = np.genfromtxt(reference_folder / "physics/matter_power.tsv", names=True, dtype=None)
    rows = rows[(rows["model"] == "lcdm") & (rows["z"] == 0) & (rows["k"] > 3e-3) & (rows["k"] < 1.5)][::2]
    y, z = rows["k"] * 8 / 0.6732, np.array([1.5, 0.5, 0])
    weights = rows["k"] ** 3 * rows["linear"] * ((np.sin(y) - y * np.cos(y)) / y**3) ** 2
    background = late(F_OF_R, H0=67.32, B0=1e-3)
    grown = [contrast(background, lambda z, k=k: compton(z, k, 67.32, 1e-3), z) for k in rows["k"]]
    delta, slope = np.transpose(grown, (1, 0, 2))
    variance = weights @ delta**2
    factor, rate = growth(background, z)
    assert_allclose(factor[0], np.sqrt(variance / variance[-1]), rtol=1e-3)
    assert_allclose(rate[0], weights @ (delta * slope) / variance, rtol=1e-3)


def test_hu_sawicki_has_the_published_law():
    z, k, (matter, vacuum), f_R0 = np.array([0, 0.5, 2]), np.array([0.1]), (0.3, 0.7), 1e-5
    today = matter + 4 * vacuum
    background = late("hu-sawicki", b=f_R0 * today**2 / (2 * vacuum**2), H0=70, Omega_k=0)
    mass = (70 / 299792.458) ** 2 * today / (2 * f_R0) * ((matter * (1 + z) ** 3 + 4 * vacuum) / today) ** 3
    gravity = background.model.gravity
    assert_allclose(gravity.law(background, z, k)[0], 1 + k**2 / (k**2 + mass / (1 + z) ** 2) / 3, rtol=1e-4)
    assert_allclose(gravity.lensing(background, z[:1], k) - 1, f_R0, rtol=1e-3)
    assert fr.define("hu-sawicki", "gold-2018").names == ("Omega_m", "b", "sigma8")


def test_each_function_brings_its_parameters_to_the_data_that_feel_it(data_folder):
    wide = fr.Uniform(-1, 1)
    model = LCDM.with_gravity(
        lambda z, g: 1 + g / (1 + z) ** 2, lambda z, s: 1 + s / (1 + z) ** 2, g=wide, s=wide
    )
    assert fr.define(model, "gold-2018").names == ("Omega_m", "g", "sigma8")
    assert {"g", "s"} <= set((problem := fr.define(model, "planck")).names)
    assert HALO_MODEL in check_model(problem)
    assert "H0" in fr.define(LCDM.with_gravity(lambda z, k: 1 + k / (1 + z)), "gold-2018").names


def test_a_parameter_named_k_or_Sigma_keeps_its_meaning():
    wide = fr.Uniform(0, 1)
    model = LCDM.with_gravity(lambda z, k, Sigma: 1 + k / (1 + z) ** Sigma, k=wide, Sigma=wide)
    assert fr.define(model, "gold-2018").names == ("Omega_m", "k", "Sigma", "sigma8")


@pytest.mark.parametrize(
    ("freed", "cut"), [("mu0", "mu0 < 1"), ("Sigma0", "Sigma0 > -0.5"), ("Sigma0+mu0", "mu0 < 2 Sigma0 + 1")]
)
def test_with_spectra_the_standard_test_has_desis_cut_and_contains_lcdm(freed, cut, data_folder):
    problem = fr.define(f"lcdm+{freed}", "planck")
    assert [each.description for each in problem.space.constraints] == [cut]
    medians = {name: column[0] for name, column in universe("lcdm").given.items()} | {"A_planck": 1}
    assert not contains_lcdm(problem.model, problem.space, medians, problem.requirements.predictions)
    assert not fr.define("lcdm+mu0", "gold-2018").space.constraints


@pytest.mark.parametrize(
    ("mu", "Sigma", "cause"),
    [
        (lambda z: 1 + 1.2 / (1 + z) ** 3, lambda z: 1, "below 2Σ"),
        (lambda z: 1.1, lambda z: 1, "before z = 1000"),
        (lambda z: 1, lambda z: 1 + 0.2 * (z < 1), "near z = (1|0.9)"),
        (lambda z, k: 1 + 0.2 * (k > 0.1) / (1 + z) ** 2, lambda z: 1, "near k = 0.(1|08|09)"),
    ],
)
def test_a_law_that_cannot_be_solved_is_refused_with_the_cause(mu, Sigma, cause):
    with pytest.raises(fr.InputError, match=cause):
        fr.spectrum(LCDM.with_gravity(mu, Sigma))


@pytest.mark.parametrize(
    ("model", "values", "cause"),
    [
        ("lcdm", {"mu0": 0.1, "w_dm": 1e-3}, "standard dark matter"),
        ("decaying-dark-matter", {"Sigma0": 0.1, "Gamma_decay": 1}, "standard dark matter"),
        ("finite-temperature", {"Sigma0": 0.1}, "conserves energy"),
        ("hu-sawicki", {"Sigma0": 0.1, "b": 0.1}, "another law"),
    ],
)
def test_what_was_not_tested_beside_a_law_is_refused(model, values, cause):
    with pytest.raises(fr.InputError, match=cause):
        requests(fr.load_model(model), values)
