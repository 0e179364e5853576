import math
from dataclasses import replace

import camb
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

import friedmann as fr
from friedmann.cosmology.sound_horizon import drag_horizon, last_scattering
from friedmann.problem.model_check import check_model
from tests.cosmology.universes import PLANCK, universes

Z = np.array([1e5, 1100, 20, 2.4, 0.6, 0, -0.4])
AXION = {"f_EDE": 0.1, "log10_z_c": 3.55, "theta_i": 2.8}


@fr.potential(lam=fr.Uniform(0, 1.7))
def exponential(phi, lam):
    return 1e-120 * math.exp(-lam * phi)


def test_an_exponential_potential_is_quintessence():
    theirs = universes("quintessence", Omega_m=0.3, lambda_phi=[0.2, 1.5])
    assert_allclose(
        universes(exponential, Omega_m=0.3, lam=[0.2, 1.5], phi_i=3).e2(Z), theirs.e2(Z), rtol=1e-7
    )


@pytest.mark.parametrize(
    ("model", "values"),
    [
        ("quintessence", {"lambda_phi": 1.4}),
        ("quintessence", {"lambda_phi": 1.2, "Omega_k": -0.15}),
        (fr.potential(lambda phi: phi**-2.0, phi_i=1e-3), {}),
        (fr.potential(lambda phi: 1 + np.cos(phi / 0.5), phi_i=0.4), {"Omega_k": 0.05}),
        (fr.potential(lambda phi: 8 * phi**2, start=0.5, beside_lambda=True), {}),
        (fr.potential(lambda phi: -0.4 * phi, beside_lambda=True), {}),
        ("axion-ede", {**AXION, "theta_i": 1.5}),
    ],
)
def test_the_field_that_is_handed_on_closes_the_budget_when_solved_afresh(model, values):
    """As a Boltzmann code would: from rest at early times, with no shooting."""
    background = universes(model, **PLANCK, **values)
    field, curvature = background.model.history.field(background), values.get("Omega_k", 0)

    def parts(n, phi, momentum):
        nudge = 1e-5 * max(abs(phi), field.start[0], 1e-3 if field.start[0] else 1)
        below, level, above = field.potential(phi + nudge * np.array([-1, 0, 1]))[0]
        rest = background.fluids(np.expm1([-n]))[0, 0] + curvature * np.exp(-2 * n) + field.constant[0]
        return rest + level + momentum**2 / 6, (above - below) / (2 * nudge)

    def slope(n, y):
        e2, force = parts(n, *y)
        return [y[1] / e2**0.5, -3 * y[1] - 3 * force / e2**0.5]

    n = -np.log1p(Z)
    path = solve_ivp(
        slope, (-15, n[-1]), [field.start[0], 0], "DOP853", dense_output=True, rtol=1e-8, atol=1e-10
    )
    expected = [parts(each, *path.sol(each))[0] for each in n]
    assert_allclose(background.e2(Z)[0], expected, rtol=5e-6)
    assert_allclose(background.e2(np.zeros(1)), 1, rtol=1e-12)
    visited = path.sol(np.linspace(-15, 0, 3000))[0]
    assert_allclose(field.span[0], [visited.min(), visited.max()], atol=1e-3 * np.ptp(visited))


@pytest.mark.parametrize("point", [(0.1, 3.55, 2.8), (0.03, 3.2, 1.0), (0.2, 4.1, 3.05)])
def test_axion_ede_matches_camb(point):
    share, log_z, theta = point
    settings = camb.set_params(H0=67.4, ombh2=0.0224, omch2=0.12, mnu=0.06, nnu=3.044)
    settings.DarkEnergy = camb.dark_energy.EarlyQuintessence()
    settings.DarkEnergy.set_params(n=3, theta_i=theta, zc=10**log_z, fde_zc=share, use_zc=True)
    peer = camb.get_background(settings)
    background = universes("axion-ede", **PLANCK, **dict(zip(AXION, point, strict=True)))
    assert_allclose(background.hubble(Z[:-1])[0], peer.hubble_parameter(Z[:-1]), rtol=3e-5)
    assert_allclose(
        background.model.history.field(background).start / theta, peer.Params.DarkEnergy.f, rtol=1e-4
    )
    assert_allclose(drag_horizon(background), peer.get_derived_params()["rdrag"], rtol=1e-4)
    assert_allclose(last_scattering(background).theta, peer.get_derived_params()["thetastar"], rtol=1e-4)


def test_a_users_early_field_peaks_where_it_was_asked_to_and_is_the_catalogues():
    @fr.potential(peak=lambda f_EDE, log10_z_c: (f_EDE, 10**log10_z_c), phi_i=2.8)
    def axion(phi):
        return (1 - np.cos(phi)) ** 3

    ours, z = universes(axion, **PLANCK, **AXION), 10**3.55 * np.exp(np.linspace(-3, 3, 601))
    assert_allclose(ours.e2(Z), universes("axion-ede", **PLANCK, **AXION).e2(Z), rtol=1e-7)
    share = (ours.model.history.field(ours).density(z) / ours.e2(z))[0]
    assert (share.argmax(), share.max()) == (300, pytest.approx(0.1, rel=3e-5))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (fr.potential(lambda phi: 1.0), "never thaws"),
        (fr.potential(lambda phi, f: 1 + np.cos(phi / f), f=fr.Uniform(0.3, 2)), "never thaws"),
        (fr.potential(lambda phi: phi**2, peak=lambda: (0.1, 3000)), "never thaws"),
        (fr.potential(lambda phi, k: np.exp(-k * phi), k=fr.Uniform(25, 30)), "runs away"),
        (fr.potential(lambda phi, k: np.exp(-k * phi), k=fr.Uniform(5, 7)), "runs away"),
        (fr.potential(lambda phi: -np.exp(9 * phi), beside_lambda=True), "runs away"),
        (fr.potential(lambda phi: phi**2, phi_i=0.01), "oscillates"),
        (fr.potential(lambda phi: phi**-2.0), "not finite at the start"),
        (fr.potential(lambda phi: phi - 1), "V ≤ 0"),
        (fr.potential(lambda phi: 1e70 * phi**2, phi_i=1, beside_lambda=True), "does not start frozen"),
    ],
)
def test_a_field_that_is_no_dark_energy_is_refused_with_the_cause(model, message):
    with pytest.raises(fr.InputError, match=message):
        check_model(fr.define(model, "chronometers"))


def test_quintessence_may_be_held_at_its_limit():
    assert check_model(fr.define("quintessence", "chronometers", fixed={"lambda_phi": 0})) == ()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fr.potential(lambda x: x), "named phi"),
        (lambda: fr.potential(lambda phi, z: phi), "cannot take z"),
        (lambda: fr.potential(start=fr.Uniform(0, 1)), "phi_i"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(fr.InputError, match=message):
        make()


@pytest.mark.parametrize("point", [(0.02, 4.25, 3.0), (0.2, 4.3, 2.0), (0.05, 3.9, 2.9)])
def test_an_early_field_that_has_faded_goes_on_as_if_it_were_followed(point):
    quick = universes("axion-ede", **PLANCK, **dict(zip(AXION, point, strict=True)))
    followed = replace(quick, fine_grid=True)
    assert quick.solution[0]._motion.faded.all()
    assert_allclose(last_scattering(quick).theta, last_scattering(followed).theta, rtol=2e-6)
    assert_allclose(quick.e2(Z), followed.e2(Z), rtol=3e-5)
    handed_on, expected = (each.model.history.field(each).density(np.zeros(1)) for each in (quick, followed))
    assert_allclose(handed_on, expected, rtol=0.05)


@pytest.mark.parametrize("shape", [lambda phi: phi**4 + 1e-3 * phi**2, lambda phi: phi**6 + 1e-6 * phi**2])
def test_an_early_field_whose_potential_changes_its_power_is_followed_to_the_end(shape):
    quick = universes(fr.potential(shape, peak=lambda: (0.09, 1500), phi_i=2.44), **PLANCK)
    assert_allclose(quick.e2(Z[:-1]), replace(quick, fine_grid=True).e2(Z[:-1]), rtol=3e-5)


def test_a_lone_field_is_not_probed_at_every_step_and_still_may_mix_its_arrays():
    calls = []

    def plain(phi):
        calls.append(np.ndim(phi))
        return np.exp(-phi)

    def mixing(phi):
        return np.exp(-np.max([phi, 0 * phi - 1]))

    first, second = (universes(fr.potential(each), Omega_m=0.3).e2(Z) for each in (plain, mixing))
    assert calls.count(0) < len(calls) / 2
    assert_allclose(first, second, rtol=1e-9)
