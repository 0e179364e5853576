"""Decaying dark matter without the solver. Its responses are tested in test_dark_sector.py."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

import friedmann as fr
from friedmann.cosmology.growth import growth
from tests.cosmology.parts.test_dark_sector import late, universe

Z = np.array([3000, 1100, 30, 2.3, 0.7, 0.03, 0])


@pytest.mark.parametrize(("share", "rate"), [(1, 4), (1, 100), (0.3, 3000), (0.1, 2e6)])
def test_the_densities_obey_their_equations(share, rate):
    ours = universe("cpl", w0=-0.8, wa=-0.5, Omega_k=0.02, f_decay=share, Gamma_decay=rate)
    stable = ours.given["omega_cdm"][0] / (ours.given["H0"][0] / 100) ** 2

    def slopes(x, y):
        decays = rate / ours.hubble(np.expm1([-x]))[0, 0]
        return -decays, decays * np.exp(x + y[0])

    log_left, products = solve_ivp(slopes, (-15, 0), (0, 0), t_eval=-np.log1p(Z), rtol=1e-7, atol=1e-12).y
    cold = share * stable * np.expm1(log_left) * (1 + Z) ** 3
    expected = ours.standard_fluids(Z)[0] + cold + share * stable * products * (1 + Z) ** 4
    assert_allclose(ours.fluids(Z)[0], expected, rtol=3e-5)
    assert ours.e(np.zeros(1))[0, 0] == pytest.approx(1, abs=1e-12)


def test_late_data_give_todays_matter_and_the_same_universe():
    early = universe("lcdm", f_decay=0.5, Gamma_decay=60, m_nu=0)
    values = {name: early.values[name][0] for name in ("Omega_m", "H0", "f_decay", "Gamma_decay")}
    ours = late("decaying-dark-matter", Omega_b=early.baryons[0], **values)
    assert_allclose(ours.values["Omega_m"], values["Omega_m"], rtol=1e-14)
    assert_allclose(ours.e(Z[3:]), early.e(Z[3:]), rtol=6e-4)  # but for radiation
    assert_allclose(growth(ours, Z[3:]), growth(early, Z[3:]), rtol=1e-3)


def test_the_rate_needs_no_measurement_of_H0():
    problem = fr.define("decaying-dark-matter", ["desi-dr2", "union3"])
    assert set(problem.names) == {"Omega_m", "Gamma_decay", "hrd"}


@pytest.mark.parametrize(
    ("model", "choices", "cause"),
    [
        ("lcdm+m_sterile", {}, "N_sterile too"),
        ("lcdm+sigma_dmb", {"fixed": {"n_dmb": -4}}, "sigma_dmb=0:1e-40"),
        ("lcdm+sigma_dmb", {"priors": {"n_dmb": (0, 2)}}, "whole number"),
        ("decaying-dark-matter", {"priors": {"f_decay": (0, 2)}}, "must lie in 0:1"),
    ],
)
def test_settings_that_make_no_sense_are_refused(model, choices, cause, data_folder):
    with pytest.raises(fr.InputError, match=cause):
        fr.define(model, "planck", **choices)
