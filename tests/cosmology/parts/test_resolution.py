"""A step or a deep cut in any table of CLASS's comes out right, or is refused."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

import friedmann as fr
from friedmann.errors import InputError
from friedmann.theory.solver.calls import Solver
from friedmann.theory.spectra import requests

lcdm = fr.load_model("lcdm")


def step(where, before, after):
    return lcdm.with_primordial(lambda k: np.where(k < where, before, after))


def cliff(width):
    return fr.potential(lambda phi: np.exp(-phi) * (1 - 0.1 * np.tanh((phi - 0.1) / width)))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (step(0.01, 0.0, 1.0), "abruptly near k = 0.00"),
        (lcdm.with_reionisation(lambda z: 0.97 * expit(32 - 4 * z) + 0.03 * (z < 20)), "jumps near z = 20"),
        (step(0.6, 1.0, 0.01), "abruptly near k = 0.6"),
        (fr.dark_energy(lambda z: 1 + 1e6 * (z > 1500)), "jumps near z = 1.5e"),
        (fr.potential(lambda phi: np.exp(-phi) * (1 - 0.2 * (phi > 0.1))), "jumps .* at phi = 0.1,"),
    ],
)
def test_a_jump_is_refused_before_any_call(model, message, monkeypatch):
    monkeypatch.setattr("friedmann.theory.solver.calls.ensure_built", lambda: pytest.fail("CLASS was asked"))
    with pytest.raises(InputError, match=message):
        fr.spectrum(model)


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (lcdm.with_primordial(lambda k: np.exp(-((k / 0.6) ** 4))), {}),
        (lcdm.with_primordial(lambda k: 1 + 0.5 * np.sin(30 * np.log(k))), {}),
        (fr.load_model("smooth-sign-switching"), {"z_switch": 3, "eta": 20}),
        (lcdm.with_reionisation(lambda z: np.clip(8 - z, 0, 1)), {}),
        (fr.binned_w([0, 0.3, 1]), {"w_1": -2.5, "w_2": 0}),
    ],
)
def test_what_is_steep_but_continuous_is_carried(model, values):
    assert requests(model, values)[0].tables


def test_a_fit_takes_a_spectrum_that_is_cut_to_zero(data_folder):
    model = lcdm.with_primordial(lambda k, k_c: 1.0 * (k > k_c), k_c=fr.Uniform(2e-5, 5e-4))
    assert "k_c" in fr.define(model, ["planck"]).names


@pytest.mark.solver
def test_a_cut_at_the_horizon_changes_the_lowest_multipoles_alone_and_smoothly():
    plain = fr.spectrum(lcdm).d_ell
    zero, shallow = (fr.spectrum(step(3e-4, floor, 1.0)).d_ell for floor in (0.0, 1e-3))
    np.testing.assert_allclose(zero[[0, 2, 4], 100:], plain[[0, 2, 4], 100:], rtol=2e-4)
    assert zero[4, 0] / plain[4, 0] == pytest.approx(0.97, abs=0.005)
    # The spectra are linear in the primordial one.
    np.testing.assert_allclose(shallow[0, :30], zero[0, :30] + 1e-3 * (plain - zero)[0, :30], rtol=1e-4)
    # These cuts lie between two of the solver's wavenumbers.
    near, far = (fr.spectrum(step(k_c, 0.0, 1.0)).tt[2] - zero[0, 2] for k_c in (3.03e-4, 3.06e-4))
    assert near / far == pytest.approx(0.5, abs=0.1)


@pytest.mark.solver
def test_a_sharp_change_of_sign_is_integrated_as_a_far_finer_call_does():
    (request,) = requests(fr.load_model("smooth-sign-switching"), {"z_switch": 1.7, "eta": 40})
    finer = {"tol_perturbations_integration": 3e-7, "background_Nloga": 100_000}
    ours, exact = Solver().solve([request, replace(request, settings=request.settings | finer)])
    assert ours.derived["sigma8"] == pytest.approx(exact.derived["sigma8"], rel=1e-4)
    np.testing.assert_allclose(ours.d_ell[[0, 2, 4]], exact.d_ell[[0, 2, 4]], rtol=1e-3)


@pytest.mark.solver
def test_a_tracker_may_start_beside_its_pole():
    tracker = fr.spectrum(fr.potential(phi_i=1e-8)(lambda phi: 1 / phi))
    assert tracker.derived["theta_star"] == pytest.approx(1.07418, abs=2e-5)


@pytest.mark.solver
def test_a_cliff_in_a_potential_is_followed_or_refused():
    wide, narrow = (fr.spectrum(cliff(width)).tt for width in (1e-2, 3e-3))
    np.testing.assert_allclose(narrow, wide, rtol=0.005)
    with pytest.raises(InputError, match=r"step or a kink of its potential, near phi = 0\.(1|09)"):
        fr.spectrum(cliff(1e-4))
