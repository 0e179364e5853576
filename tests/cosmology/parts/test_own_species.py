"""Species that users write: the built-in spectra if they are right, and the cause if they are not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import friedmann as fr
from friedmann.problem.model_check import check_model
from friedmann.theory.spectra import requests
from tests.cosmology.parts.species import with_example


def radiation(*slip, **priors):
    return with_example("lcdm", "species", *slip, **{"N_dr": 0.3, "Gamma": 3e-8} | priors)


def exchange(*slip, **priors):
    return with_example("wcdm", "exchange", *slip, **{"Gamma": 1} | priors)


@pytest.mark.solver
@pytest.mark.parametrize(
    ("ours", "values", "name", "same"),
    [
        (radiation(), {}, "lcdm", {"N_fluid": 0.3, "Gamma_drag": 3e-8}),
        (exchange(), {"w0": -0.98}, "wcdm", {"Gamma_exchange": 1}),
    ],
)
def test_they_give_the_built_in_spectra(ours, values, name, same):
    ours, theirs = fr.spectrum(ours, values), fr.spectrum(name, values | same)
    assert_allclose(ours.d_ell[[0, 2, 4]], theirs.d_ell[[0, 2, 4]], rtol=1e-4)
    assert ours.derived == pytest.approx(theirs.derived, rel=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-aH * theta_c + drag,", "-aH * theta_c - drag,", "momentum.*for theta needs .* for theta_c needs"),
        ("k**2 * delta / 4", "-k**2 * delta / 4", r"momentum.*theta needs 0.25 k\^2 delta in place of -0.25"),
        (
            "-4 / 3 * (theta + h_prime / 2)",
            "-4 / 3 * theta",
            "energy.*delta needs -0.6667 h_prime in place of 0",
        ),
        (" - 3 * rho_c / (4 * rho) * drag", "", "momentum: the terms in theta"),
        (', "delta_p": rho * delta / 3', "", "energy: the terms in delta"),
        ("k**2 * delta / 4", "k**2 * delta / 4 + delta * theta", "theta .* not linear: .* delta × theta"),
        ("k**2 * delta / 4", "k**2 * np.log(1 + delta) / 4", r"theta .* not linear: .* log\(… delta …\)"),
        ("k**2 * delta / 4", "k**2 * delta / 4 + 1e-9", "no perturbation"),
        ("k**2 * delta / 4", "k**2 * delta / (4 + k**2)", "only in whole powers"),
        ("k**2 * delta / 4", "k**2 * delta / 4 if delta > 0 else 0", "cannot branch"),
        ('"theta": k**2 * delta / 4', '"thata": k**2 * delta / 4', "thata.*theta"),
        ("def stress_energy(delta,", "def stress_energy(h_prime, delta,", "cannot take h_prime"),
    ],
)
def test_a_slip_in_the_radiation_is_named(old, new, message):
    with pytest.raises(fr.InputError, match=message):
        requests(radiation(old, new), {})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("- drag / ((1 + w) * rho)", "+ drag / ((1 + w) * rho)", "not conserve momentum"),
        ("2 * aH * theta + ", "", "momentum.*for theta needs"),
        ("-(1 + w) * (theta + h_prime / 2)", "-(1 + w) * theta", "energy.*needs -0.01 h_prime in place of 0"),
        ("drag / rho_c", "drag / rho_c / (1 + theta_c)", "theta_c .* not linear"),
    ],
)
def test_a_slip_in_the_exchange_is_named_before_a_fit(old, new, message, data_folder):
    model = exchange(old, new, Gamma=fr.Uniform(0, 3))
    with pytest.raises(fr.InputError, match=message):
        check_model(fr.define(model, "planck", fixed={"w0": -0.98}))


def test_right_equations_pass_throughout_a_prior(data_folder):
    check_model(fr.define(radiation(N_dr=fr.Uniform(0, 2), Gamma=fr.Uniform(0, 1e-6)), "planck"))
    check_model(fr.define(exchange(Gamma=fr.Uniform(0, 3)) + "N_fluid", "planck", priors={"w0": (-1, -0.5)}))


def test_a_density_with_a_step_and_shear_conserves_in_curved_space():
    """Radiation that gains density, as when it takes a mass's entropy, with a viscous closure."""

    def density(z, Omega_gamma):
        return 0.1 * Omega_gamma * (1 + z) ** 4 * (1.1 + 0.1 * np.tanh(np.log(2e4 / (1 + z)) / 0.3))

    def equations(delta, theta, sigma, h_prime, eta_prime, k, K, aH, w, w_prime):
        c2 = w - w_prime / (3 * aH * (1 + w))
        return {
            "delta": -(1 + w) * (theta + h_prime / 2) - 3 * aH * (c2 - w) * delta,
            "theta": -aH * (1 - 3 * c2) * theta + c2 * k**2 * delta / (1 + w) - (k**2 - 3 * K) * sigma,
            "sigma": -3 * aH * sigma + 2 / 3 * (theta + h_prime / 2 + 3 * eta_prime),
        }

    def stress_energy(delta, theta, sigma, rho, aH, w, w_prime):
        inertia, c2 = (1 + w) * rho, w - w_prime / (3 * aH * (1 + w))
        return {
            "delta_rho": rho * delta,
            "momentum": inertia * theta,
            "delta_p": c2 * rho * delta,
            "shear": inertia * sigma,
        }

    def start(delta_gamma):
        return {"delta": delta_gamma, "theta": 0, "sigma": 0}

    (request,) = requests(
        fr.load_model("lcdm").with_species(equations, stress_energy, start, density=density),
        {"Omega_k": 0.05},
    )
    assert len(request.tables["species_terms"]) > 10


def test_a_pole_between_the_table_s_nodes_is_refused():
    (failure,) = requests(radiation("Gamma / a", "Gamma / (a - 0.6)"), {})
    assert "pole near z = 0.66" in failure.reason


def test_equations_for_a_constant_w_are_refused_where_it_varies():
    with pytest.raises(fr.InputError, match="do not conserve"):
        requests(with_example("cpl", "exchange", Gamma=0), {"w0": -0.9, "wa": 0.2})
