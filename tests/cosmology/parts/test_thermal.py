"""Helium, the constants and reionisation, against CLASS's and CAMB's own."""

import numpy as np
import pytest

import friedmann as fr
from friedmann.cmb.theory import Settings, spectra
from friedmann.theory import Predictions
from friedmann.theory.spectra import complete
from tests.cosmology.parts.responses import assert_response

LCDM = fr.load_model("lcdm")
LINEAR = Settings(nonlinear=False)
HEAVIER = {"m_e": 1.02, "H0": 71.5, "omega_b": 0.02282, "omega_cdm": 0.1225}
# The values of each reference, and its ratios to ΛCDM of r_d, θ* and σ8.
REFERENCES = {
    "electron_mass": (HEAVIER, [0.980440, 0.999512, 1.024514]),
    "fine_structure": ({"alpha_em": 1.005}, [0.993766, 0.993134, 1.000782]),
}


def universe(model=LCDM, **values):
    model = model.switching_on(values)
    return Predictions(model, complete(model, values))


def scales(**values):
    at = universe(**values)
    return np.array([at.r_d[0], at.last_scattering.theta[0]])


def usual_step(z, middle):
    return (1 + np.tanh(((1 + middle) ** 1.5 - (1 + z) ** 1.5) / (0.75 * np.sqrt(1 + middle)))) / 2


@pytest.mark.parametrize("name", REFERENCES)
def test_the_sound_horizon_feels_the_constants_with_no_solver(name):
    values, ratios = REFERENCES[name]
    assert scales(**values) / scales() == pytest.approx(ratios[:2], abs=1e-4)


@pytest.mark.parametrize("helium", [0.12, 0.33])
def test_the_sound_horizon_feels_helium_as_in_camb(helium):
    import camb

    settings = camb.set_params(H0=67.32178, ombh2=0.02237737, omch2=0.1201035, YHe=helium)
    theirs = camb.get_background(settings).get_derived_params()
    assert scales(Y_He=helium) == pytest.approx([theirs["rdrag"], theirs["thetastar"]], rel=2e-4)


def test_the_optical_depth_of_the_usual_step_is_the_usual_one():
    at = universe(LCDM.with_reionisation(usual_step), middle=7.68059)
    assert at.derived["tau"][0] == pytest.approx(0.05430, abs=1e-4)


def test_tau_is_derived_and_takes_a_gaussian_prior(data_folder):
    model = LCDM.with_reionisation(usual_step, middle=fr.Uniform(5, 12))
    problem = fr.define(model, "planck", priors={"tau": "0.054+-0.007"})
    assert "middle" in problem.names and "tau" not in problem.names
    assert problem.priors["tau"] == fr.Gaussian(0.054, 0.007)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (LCDM.with_reionisation(lambda z: 1.0 * (z < 8)), "jumps near z = 7.9"),
        (LCDM.with_reionisation(lambda z: 1.08 * usual_step(z, 8)), "must lie in 0:1"),
        (LCDM.with_reionisation(lambda z: 1 / (1 + z / 8)), "below 0.001 at z = 48"),
        (LCDM.with_constants(m_e=lambda z: 1 + 0.02 * (z > 1100)), "jump near z = 1"),
        (LCDM.with_constants(alpha_em=lambda z: z / 137), "in 0.9:1.1"),
    ],
)
def test_a_history_that_class_would_get_wrong_is_refused(model, reason):
    with pytest.raises(fr.InputError, match=reason):
        fr.spectrum(model)


def test_a_users_own_m_e_keeps_its_meaning():
    own = fr.dark_energy(lambda z, m_e: (1 + z) ** m_e, m_e=fr.Uniform(-3, 3))
    assert "m_e" in fr.define(own, ["desi-dr2", "planck-early"]).names
    scored = fr.likelihood(lambda m_e: -(m_e**2))
    problem = fr.define("lcdm", ["desi-dr2", "planck-early", scored], priors={"m_e": (-3, 3)})
    assert "m_e" in problem.names and problem.model.title == "ΛCDM"
    with pytest.raises(fr.InputError, match="has its own m_e"):
        own + "m_e"


@pytest.mark.solver
@pytest.mark.parametrize("name", REFERENCES)
def test_the_responses_are_the_references(name, reference_folder):
    values, ratios = REFERENCES[name]
    base, ours = (fr.spectrum("lcdm", each | {"Y_He": 0.2454}, LINEAR) for each in ({}, values))
    assert_response(reference_folder, name, ours, base)
    found = [ours.derived[each] / base.derived[each] for each in ("r_drag", "theta_star", "sigma8")]
    assert (abs(np.subtract(found, ratios)) < [1e-4, 1e-4, 1e-3]).all()


@pytest.mark.solver
def test_functions_of_z_give_the_spectra_of_the_parameters():
    model = LCDM.with_constants(m_e=lambda z: 1 + 0.02 * (z > 50)).with_reionisation(usual_step)
    usual = fr.spectrum("lcdm", {"m_e": 1.02}, LINEAR)
    (ours,) = spectra(model, {"middle": usual.derived["z_reio"]}, LINEAR)
    np.testing.assert_allclose([ours.tt, ours.ee], [usual.tt, usual.ee], rtol=1e-3)
    assert ours.derived == pytest.approx(usual.derived, rel=2e-4)


@pytest.mark.solver
def test_a_long_reionisation_is_cambs():
    import camb

    model = LCDM.with_reionisation(lambda z: (1 + np.tanh((10**1.5 - (1 + z) ** 1.5) / (4.5 * 10**0.5))) / 2)
    ours = fr.spectrum(model, settings=LINEAR)
    settings = camb.set_params(H0=67.32178, ombh2=0.02237737, omch2=0.1201035, ns=0.9658923, lmax=300)
    settings.InitPower.As = 1e-10 * np.exp(3.044726)
    settings.Reion.set_zrei(9)
    settings.Reion.delta_redshift = 3
    results = camb.get_results(settings)
    theirs = results.get_lensed_scalar_cls(60, CMB_unit="muK")[2:, 1]
    np.testing.assert_allclose(ours.ee[:59], theirs, rtol=0.02)
    settings.Reion.set_tau(universe(model).derived["tau"][0])
    assert settings.get_zre() == pytest.approx(9, abs=0.03)
