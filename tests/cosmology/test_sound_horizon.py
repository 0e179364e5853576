import camb
import numpy as np
import pytest
from scipy.integrate import quad

from friedmann.cosmology.fluids import OMEGA_GAMMA_H2, massless_density_today
from friedmann.cosmology.functions import dark_energy
from friedmann.cosmology.sound_horizon import drag_horizon, drag_redshift, last_scattering
from tests.cosmology.universes import PLANCK, universes


def camb_settings(values, **more):
    names = {"H0": "H0", "omega_b": "ombh2", "omega_cdm": "omch2", "N_eff": "nnu", "m_nu": "mnu"}
    names |= {"Omega_k": "omk", "w0": "w", "wa": "wa", "N_massive": "num_massive_neutrinos"}
    return camb.set_params(**{names[name]: value for name, value in values.items()}, **more)


def assert_matches(background, results, tolerance):
    peer, surface = results.get_derived_params(), last_scattering(background)
    assert drag_horizon(background)[0] == pytest.approx(peer["rdrag"], rel=tolerance)
    assert surface.redshift[0] == pytest.approx(peer["zstar"], rel=2 * tolerance)
    assert surface.horizon[0] == pytest.approx(peer["rstar"], rel=tolerance)
    assert surface.theta[0] == pytest.approx(peer["thetastar"], rel=tolerance)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"omega_b": 0.018},
        {"omega_b": 0.027},
        {"omega_cdm": 0.08},
        {"omega_cdm": 0.18},
        {"N_eff": 2.2},
        {"N_eff": 4.5},
        {"m_nu": 0},
        {"m_nu": 0.6},
        {"m_nu": 0.6, "N_massive": 3},
        {"m_nu": 0.1, "N_massive": 3, "N_eff": 3.5},
        {"Omega_k": -0.05, "H0": 55},
        {"w0": -0.6, "wa": 0.5},
    ],
    ids=str,
)
def test_matches_camb(change):
    values = PLANCK | {"w0": -1, "wa": 0} | change
    assert_matches(universes("cpl", **values), camb.get_background(camb_settings(values)), 2e-4)


@pytest.mark.parametrize("omega_b", [0.005, 0.1])
@pytest.mark.parametrize("omega_cdm", [0.001, 0.99])
def test_stays_sane_in_the_corners_of_the_prior(omega_b, omega_cdm):
    values = PLANCK | {"omega_b": omega_b, "omega_cdm": omega_cdm, "H0": 100}
    results = camb.get_background(camb_settings(values))
    assert_matches(universes("lcdm", **values), results, 3e-3)


@pytest.mark.parametrize("extra", [-5e-6, 5e-6])
def test_a_radiation_like_vacuum_matches_camb_with_that_radiation_and_unchanged_helium(extra):
    values = PLANCK | {"m_nu": 0}
    species = extra * 0.674**2 / (massless_density_today({"N_eff": 1, "m_nu": 0}) - OMEGA_GAMMA_H2)
    settings = camb_settings(values | {"N_eff": 3.044 + species}, YHe=camb_settings(values).YHe)
    background = universes("finite-temperature", **values, Omega_Lambda2=extra, Omega_Lambda3=0)
    assert_matches(background, camb.get_background(settings), 2e-4)


@pytest.mark.parametrize("critical", [1500, 3500])
def test_axion_like_early_dark_energy_matches_camb(critical):
    settings = camb_settings(
        PLANCK, dark_energy_model="AxionEffectiveFluid", w_n=0.5, fde_zc=0.1, zc=critical
    )
    results = camb.get_background(settings)

    @dark_energy
    def axion(z):
        return results.get_dark_energy_rho_w(1 / (1 + z))[0]

    background = universes(axion, **PLANCK)
    assert drag_horizon(background)[0] < 0.98 * drag_horizon(universes("lcdm", **PLANCK))[0]
    assert_matches(background, results, 5e-4)


def test_a_step_before_recombination_is_integrated():
    background = universes(dark_energy(lambda z: np.where((z > 3000) & (z < 8000), 1e10, 1)), **PLANCK)

    def integrand(a):
        loading = 0.75 * PLANCK["omega_b"] / OMEGA_GAMMA_H2 * a
        return 299792.458 / np.sqrt(3 + 3 * loading) / (a**2 * background.hubble(np.array([1 / a - 1]))[0, 0])

    expected = quad(integrand, 0, 1 / (1 + drag_redshift(background)[0]), points=[1 / 8001, 1 / 3001])[0]
    assert drag_horizon(background)[0] == pytest.approx(expected, rel=1e-6)


def test_an_impossible_early_universe_gives_nan_in_its_row_alone():
    background = universes("finite-temperature", **PLANCK, Omega_Lambda2=[0, -1e-3], Omega_Lambda3=0)
    assert np.isnan(drag_horizon(background)).tolist() == [False, True]
    assert np.isnan(last_scattering(background).theta).tolist() == [False, True]
