import math

import numpy as np
import pytest
from astropy.cosmology import w0waCDM
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import friedmann as fr
from friedmann.cosmology.kinematics import histories
from friedmann.theory import Predictions
from friedmann.theory.derived import quantity
from tests.cosmology.universes import universes

Z = np.array([-0.8, -0.3, 0, 0.5, 1, 4])


def closed_form(z, Omega_m, Omega_k=0.0, w0=-1.0, wa=0.0):
    """From ȧ² = G(a) and its derivatives, and from each fluid's own pressure."""
    a, n = 1 / (1 + z), 1 + 3 * (w0 + wa)
    dark, slope = (1 - Omega_m - Omega_k) * a**-n * np.exp(-3 * wa * (1 - a)), 3 * wa - n / a
    g = Omega_m / a + Omega_k + dark
    g1 = -Omega_m / a**2 + dark * slope
    g2 = 2 * Omega_m / a**3 + dark * (slope**2 + n / a**2)
    g3 = -6 * Omega_m / a**4 + dark * (slope**3 + 3 * slope * n / a**2 - 2 * n / a**3)
    w, q, jerk = w0 + wa * (1 - a), -a * g1 / (2 * g), a**2 * g2 / (2 * g)
    rho, p = Omega_m / a**3 + dark / a**2, w * dark / a**2
    found = {"w": w, "q": q, "jerk": jerk, "r": jerk, "s": (jerk - 1) / (3 * (q - 0.5))}
    found |= {"snap": a**3 * (g3 * g / 2 + g2 * g1 / 4) / g**2, "w_eff": (p * a**2 - Omega_k / 3) / g}
    return found | {"NEC": rho + p, "WEC": rho, "SEC": rho + 3 * p, "DEC": rho - abs(p)}


@pytest.mark.parametrize(
    ("model", "values"),
    [
        ("lcdm", {"Omega_m": 0.3}),
        ("cpl", {"Omega_m": 0.32, "w0": -0.75, "wa": -0.9}),
        ("ocpl", {"Omega_m": 0.25, "Omega_k": -0.1, "w0": -1.2, "wa": 0.6}),
    ],
)
def test_histories_and_todays_values_equal_their_closed_forms(model, values):
    background = universes(model, **values)
    found, exact = histories(background, Z), closed_form(Z, **values)
    for name, curve in exact.items():
        assert_allclose(found[name][0], curve, rtol=1e-4, atol=1e-5, err_msg=name)
    today = Predictions(background.model, background.given)
    for name, history in {"w_eff0": "w_eff", "j0": "jerk", "snap0": "snap"}.items():
        assert quantity(today, name)[0] == pytest.approx(exact[history][2], abs=1e-5)


def test_a_step_has_no_derivatives():
    found = histories(universes("sign-switching", Omega_m=0.3, z_switch=2), np.array([1.9, 1.99, 2.01]))
    assert_allclose(found["jerk"][0], [1, np.nan, 1], atol=1e-6)
    assert np.isnan([found[name][0, 1] for name in ("q", "snap", "NEC")]).all()


def test_a_thawing_field_has_scherrer_and_sens_w0_and_wa():
    """arXiv:0712.3450, eq. 23, for a nearly flat potential."""

    def one_plus_w(a):
        root = (1 + (1 / 0.7 - 1) / a**3) ** -0.5
        return 0.1**2 / 3 * (1 / root - (1 / root**2 - 1) * np.arctanh(root)) ** 2

    background = universes("quintessence", Omega_m=0.3, lambda_phi=0.1)
    field = Predictions(background.model, background.given)
    assert 1 + quantity(field, "w0")[0] == pytest.approx(one_plus_w(1), rel=0.005)
    assert quantity(field, "wa")[0] == pytest.approx(
        (one_plus_w(0.999) - one_plus_w(1.001)) / 0.002, rel=0.01
    )


@pytest.fixture(scope="module")
def own():
    @fr.equation_of_state(w0=fr.Uniform(-1.5, -0.5))
    def constant(z, w0):
        return w0

    model = constant.deriving(
        distance=lambda universe: universe.D_L(1), onset=lambda universe, z_t: universe.q(z_t) + z_t
    )
    return model, fr.fit(model, ["chronometers", "desi-dr2"], ess=1000)


def test_derived_quantities_take_the_universe(own):
    samples = own[1].samples
    for row in (0, 77):
        H0, matter, w0 = (samples[name][row] for name in ("H0", "Omega_m", "w0"))
        distance = w0waCDM(H0, matter, 1 - matter, w0=w0).luminosity_distance(1).value
        assert samples["distance"][row] == pytest.approx(distance, rel=1e-6)
    assert_allclose(samples["onset"], samples["z_t"], atol=1e-3)
    exact = closed_form(0, samples["Omega_m"], w0=samples["w0"])
    assert_allclose([samples["j0"], samples["snap0"]], [exact["jerk"], exact["snap"]], atol=1e-5)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda universe: universe.H(1), "does not determine H0"),
        (lambda universe: universe.f_sigma8(1), "Add growth data"),
        (lambda universe: universe.E(1090), "needs radiation"),
    ],
)
def test_a_derived_quantity_cannot_ask_for_what_the_fit_lacks(function, message):
    with pytest.raises(fr.InputError, match=message):
        fr.fit(fr.load_model("lcdm").deriving(mine=function), "desi-dr2")


def test_the_future_and_a_users_history_need_the_model_and_follow_it(own):
    model, posterior = own
    draws = posterior.resampled(2000)
    exact = closed_form(Z[:, None], draws["Omega_m"], w0=draws["w0"])
    for history, name in [
        ("SEC", "SEC"),
        (lambda z, universe: 2 * (1 + universe.q(z)) * universe.E(z) ** 2 / 3, "NEC"),
        (
            lambda z, universe, Omega_m, w0: w0 * (1 - Omega_m * math.pow(1 + z, 3) / universe.E(z) ** 2),
            "w_eff",
        ),
    ]:
        band = fr.history(posterior, history, Z, model)
        assert_allclose(band.upper, np.sort(exact[name])[:, 1680], rtol=1e-5, atol=1e-7)
        with pytest.raises(fr.InputError, match="model="):
            fr.history(posterior, history, Z)
    distance = fr.history(posterior, lambda z, universe: universe.D_L(z), Z, model).median
    assert np.isnan(distance[:2]).all()
    assert distance[4] == pytest.approx(np.median(draws["distance"]), rel=1e-4)


def test_the_figures_reach_into_the_future(own, fitted):
    model, posterior = own
    left, right = Figure().subplots(1, 2)
    fr.plot_history([fitted[1], posterior], "w_eff", left, z_min=-0.9, model=model)
    for line in left.lines[:2]:
        assert line.get_xydata()[0] == pytest.approx([-0.9, posterior["w0"].median], abs=0.02)
    s, r = fr.plot_statefinder(posterior, ax=right, z_min=-0.9, model=model).lines[0].get_xydata().T
    # A constant w keeps s = 1 + w, and r ends at 1 + 9w(1 + w)/2.
    w = posterior["w0"].median
    assert_allclose(s, 1 + w, atol=0.01)
    assert r[0] == pytest.approx(1 + 4.5 * w * (1 + w), abs=0.04)


def test_a_models_own_j0_keeps_its_meaning_with_early_data():
    model = fr.dark_energy(j0=fr.Uniform(-1, 1))(lambda z, j0: (1 + z) ** j0)
    assert "j0" in fr.define(model, ["desi-dr2", "bbn"]).names
