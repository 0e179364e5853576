import numpy as np
import pytest
from astropy.cosmology import w0waCDM
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.optimize import brentq

from friedmann.cosmology.formula import formula_model
from friedmann.cosmology.kinematics import age, deceleration_today, histories, transition
from tests.cosmology.universes import PLANCK, universes


def test_lcdm_has_its_closed_forms_also_when_acceleration_lies_ahead():
    matter = np.linspace(0.02, 0.95, 200)
    background = universes("lcdm", H0=70, Omega_m=matter)
    assert_allclose(deceleration_today(background), 1.5 * matter - 1, atol=1e-7)
    assert_allclose(transition(background), np.cbrt(2 * (1 - matter) / matter) - 1, atol=3e-4)
    years = 977.79222 / 70 * 2 / 3 / np.sqrt(1 - matter) * np.arcsinh(np.sqrt(1 / matter - 1))
    assert_allclose(age(background), years, rtol=1e-6)


@pytest.mark.parametrize(("w0", "wa"), [(-0.75, -0.9), (-0.4, -2), (-2.5, 1.5), (-0.7, 0.5)])
def test_cpl_matches_astropy(w0, wa):
    background, peer = universes("cpl", H0=70, Omega_m=0.3, w0=w0, wa=wa), w0waCDM(70, 0.3, 0.7, w0=w0, wa=wa)
    onset = brentq(lambda z: peer.Om(z) + peer.Ode(z) * (1 + 3 * peer.w(z)), 0.3, 3)
    assert transition(background)[0] == pytest.approx(onset, abs=3e-4)
    assert age(background)[0] == pytest.approx(peer.age(0).value, rel=2e-6)
    z = np.linspace(0, 3, 7)
    assert_allclose(histories(background, z)["w"][0], peer.w(z), atol=1e-7)


def test_age_with_radiation():
    background = universes("lcdm", **PLANCK | {"m_nu": 0})
    matter, dark = (background.values[name][0] for name in ("Omega_m", "Omega_de"))
    peer = w0waCDM(67.4, matter, dark, Tcmb0=2.7255, Neff=3.044)
    assert age(background)[0] == pytest.approx(peer.age(0).value, rel=2e-6)


def test_a_step_in_the_past_moves_the_age_and_not_the_transition():
    background = universes("sign-switching", H0=70, Omega_m=0.3, z_switch=1.7)
    time = quad(lambda a: (0.3 / a + 0.7 * a**2 * np.sign(a - 1 / 2.7)) ** -0.5, 0, 1, points=[1 / 2.7])[0]
    assert age(background)[0] == pytest.approx(time * 977.79222 / 70, rel=1e-6)
    assert transition(background)[0] == pytest.approx(np.cbrt(1.4 / 0.3) - 1, abs=3e-4)


def test_power_laws_have_no_transition_and_de_sitter_no_age():
    background = universes(formula_model("(1+z)**(2*p)"), H0=97.779222, p=[1.5, 1, 0.6, 0])
    assert np.isnan(transition(background)).all()
    assert_allclose(age(background), [10 / 1.5, 10, 10 / 0.6, np.nan], rtol=1e-5)
