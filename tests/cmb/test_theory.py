from dataclasses import replace

import numpy as np
import pytest

import friedmann as fr
from friedmann.cmb.theory import AUTHORS, Settings, spectra, spectrum
from friedmann.cmb.thermal import hubble_at_temperature
from friedmann.cosmology.functions import dark_energy, expansion
from friedmann.cosmology.models.catalogue import cpl, finite_temperature, lcdm
from friedmann.cosmology.parts.dark_energy import LOG_A, density_table
from friedmann.errors import InputError
from friedmann.theory import Windows
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.request import Failure
from friedmann.theory.solver.settings import HIGH, STANDARD, settings_for
from friedmann.theory.spectra import complete, requests


@fr.ode({"rho": lambda Omega_de: Omega_de}, dark_energy=lambda rho: rho, perturbations="ppf")
def flat_decay(z, rho, fluids):
    return 0.1 * rho / (fluids + rho) ** 0.5


def rms(values):
    return np.sqrt(np.mean(values**2, axis=-1))


@dark_energy
def emergent(z, delta):
    return 1 - np.tanh(delta * np.log10(1 + z))


@pytest.mark.solver
def test_the_response_to_the_two_terms_is_that_of_the_authors_fork(reference_folder):
    values = {
        "H0": 67.81, "omega_b": 0.0223828, "omega_cdm": 0.1201075, "logA": np.log(21.00549), "n_s": 0.9660499,
        "tau": 0.05430842, "Omega_Lambda2": np.array([0, -2.061e-8, 1.7e-7, 1.6e-7, 2e-6]),
        "Omega_Lambda3": np.array([0, 0.00425, 0.001, -0.015, 0]),
    }  # fmt: skip
    base, *others = spectra(finite_temperature, values, AUTHORS)
    reference = np.loadtxt(reference_folder / "finite_temperature_response.tsv", skiprows=1)[:, 1:].T
    assert rms(np.array([other.tt / base.tt for other in others]) - reference[0::2]).max() < 5e-4
    assert rms(np.array([other.ee / base.ee for other in others]) - reference[1::2]).max() < 8e-4


@pytest.mark.solver
def test_a_density_that_changes_sign_matches_classes_own_fluid_with_a_negative_lambda(coarse):
    a = np.exp(LOG_A)
    density = a ** (-3 * (1 - 1.2 - 0.3)) * np.exp(0.9 * (1 - a)) - 0.3
    assert density.min() < 0 < density.max()
    tabulated = replace(coarse(), tables=density_table(density, "ppf"))
    own = coarse(Omega_fld=1.0, w0_fld=-1.2, wa_fld=-0.3)
    ours, theirs = Solver().solve([tabulated, own])
    # Higher multipoles are interpolated on a grid that rounding can shift, which coarse settings magnify.
    np.testing.assert_allclose(ours.tt[:60], theirs.tt[:60], rtol=2e-5)
    assert ours.derived == pytest.approx(theirs.derived, rel=1e-6, nan_ok=True)


@pytest.mark.parametrize(("kind", "w"), [("conserved", 1 / 3), ("ppf", 1 / 3), ("vacuum", -1)])
def test_the_pressure_of_a_power_law(kind, w):
    density = -1e-7 * np.exp(-4 * LOG_A)
    (table,) = density_table(density, kind).values()
    _, rho, pressure, gradient = table.T
    np.testing.assert_allclose(rho + pressure, (1 + w) * density, rtol=1e-4, atol=1e-12)
    np.testing.assert_allclose(gradient[1:], -4 * w * density[1:], rtol=1e-3)  # a spline is worst at its end
    assert (rho < 0).all()


def test_the_key_follows_what_determines_the_spectrum_and_nothing_else():
    def key(model=cpl, settings=Settings(), **values):  # noqa: B008
        return requests(model, {"w0": -0.8, "wa": -0.6} | values, settings)[0].key()

    assert key() == key(settings=STANDARD)
    assert key(w0=-1, wa=0) == requests(lcdm, {})[0].key()
    keys = [
        key(),
        key(w0=-0.80001),
        *(key(**{n: value * 1.000001 + 1e-9}) for n, value in complete(lcdm, {}).items() if n != "N_massive"),
        key(N_massive=3),
        key(settings=HIGH),
        *(key(cpl.with_primordial(lambda k, tilt: k**tilt), tilt=tilt) for tilt in (0.01, 0.01001)),
    ]
    keys += [
        key(settings=Settings(**option))
        for option in ({"nonlinear": False}, {"gauge": "newtonian"}, {"temperature": 2.7})
    ]
    cut = cpl.with_primordial(lambda k, floor: floor + (1 - floor) * np.exp(-((3e-4 / k) ** 8)))
    keys += [key(cut, floor=floor) for floor in (0, 1e-10)]
    smooth = cpl.having(replace(cpl.history, perturbations="none"))
    keys += [key(smooth), key(smooth, Settings(conserved_pressure=True))]
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize(
    ("density", "reason"),
    [
        (lambda z: 1 + 1e-3 * (1 + z) ** 3.5, "earliest times"),
        (lambda z: np.where(z < 1.7, 1.0, -1.0), "jumps near z = 1.7"),
        (lambda z: np.sqrt(1 - z / 2e3), "finite"),
        (lambda z: 1 - 40 * z * np.exp(-z), "not positive"),
    ],
)
def test_what_class_cannot_carry_is_refused_with_the_reason(density, reason):
    (failure,) = requests(dark_energy(density), {})
    assert isinstance(failure, Failure)
    assert reason in failure.reason


@pytest.mark.parametrize(
    ("model", "values", "message"),
    [
        (expansion(lambda z, fluids: fluids + 0.7), {}, "modified gravity"),
        (cpl.having(replace(cpl.history, perturbations="unknown")), {}, "perturbations"),
        (lcdm, {"w0": -0.9}, "Unknown parameter 'w0'"),
        (lcdm, {"Omega_m": 0.3}, "derived"),
        (lcdm, {"omega_b": 0.2}, "helium"),
        (lcdm, {"m_nu": -0.1}, "negative"),
        (emergent, {}, "a value for delta"),
        ("sign-switching", {}, "smooth-sign-switching"),
        (lcdm, {"N_massive": 2}, "1 or 3"),
        (dark_energy(lambda z, tau: np.exp(-tau * z / (1 + z))), {"tau": 0.5}, "Rename the tau"),
        (flat_decay, {"Omega_k": 0.02}, "flat space only"),
        (lcdm, {"H0": [60, 70]}, "one value of H0"),
        (lcdm, {"H0": "high"}, "must be numbers"),
        (lcdm, {"A_lens": -1}, "A_lens"),
        (lcdm, {"Omega_k": -0.321, "omega_cdm": 0.0311}, "antipode"),
        (lcdm.with_gravity(lambda z: 1.1 + 0 * z), {}, "law of gravity"),
        (lcdm.with_primordial(lambda k: 1 - k), {}, "negative at k = 1/Mpc"),
        (lcdm.with_primordial(lambda k: np.sqrt(k - 1e-4)), {}, "not finite at k"),
        (lcdm.with_primordial(lambda k: 1 + 0.3 * np.sin(3e4 * k)), {}, "features narrower"),
        (fr.potential(lambda phi: np.exp(-4 * phi)), {}, "runs away"),
        (fr.potential(lambda phi: 1 + phi**2, peak=lambda: (0.1, 3000.0)), {}, "never thaws"),
    ],
)
def test_bad_input_is_named_before_any_call(model, values, message, monkeypatch):
    monkeypatch.setattr("friedmann.theory.solver.calls.ensure_built", lambda: pytest.fail("CLASS was asked"))
    with pytest.raises(InputError, match=message):
        spectrum(model, values)


def test_three_masses_reach_zero_without_a_change_of_method():
    zero, small = requests(lcdm, {"m_nu": np.array([0, 1e-4]), "N_massive": 3})
    assert zero.settings == small.settings
    assert "N_ncdm" not in requests(lcdm, {"m_nu": 0})[0].settings


def test_the_expansion_rate_against_temperature_is_equation_21():
    t, h2, second, third = np.geomspace(2.8, 1e6, 30), 0.49, 4e-6, -0.05
    values = {"H0": 70, "omega_b": 0.022, "omega_cdm": 0.12, "Omega_Lambda2": second, "Omega_Lambda3": third}
    first = 1 - 0.142 / h2 - second - third
    inside = 1.523e-5 * t + 0.142 + h2 * (first * (2.725 / t) ** 3 + second * t / 2.725 + third * 2.725 / t)
    rate = hubble_at_temperature(finite_temperature, t, values, AUTHORS)
    # The paper's radiation term is that of three neutrinos, not 3.044: 0.3% in H.
    np.testing.assert_allclose(rate, 7.204e-19 * t**1.5 * np.sqrt(inside), rtol=4e-3)


def test_the_range_follows_from_the_windows():
    def reaching(*ends):
        return settings_for(Windows({"TT": np.ones((1, end - 1))}, np.ones(1)) for end in ends)

    assert reaching(29, 2508) == reaching(3100) == STANDARD
    assert reaching(2508, 6325) == HIGH
    assert reaching(9000).ell_max == 9000
    with pytest.raises(InputError, match="2 to 10000"):
        reaching(10**5)


def test_a_field_has_one_key_alone_or_in_a_batch():
    model = fr.load_model("axion-ede")
    values = {
        "f_EDE": np.array([0.02, 0.1]),
        "log10_z_c": np.array([3.9, 3.5]),
        "theta_i": np.array([1.0, 2.8]),
    }
    together = [request.key() for request in requests(model, values)]
    (alone,) = requests(model, {name: column[1] for name, column in values.items()})
    assert together[0] != together[1] == alone.key()


def test_a_steep_potential_gets_a_table_with_its_true_derivatives():
    (request,) = requests(fr.potential(lambda phi: 1 / phi, start=1e-3), {})
    phi, potential, slope, bend = request.tables["potential"].T
    assert phi[0] < 1e-3 < 0.3 < phi[-1]
    np.testing.assert_allclose(slope, -potential / phi, rtol=1e-5)
    np.testing.assert_allclose(bend, 2 * potential / phi**2, rtol=1e-3)


def test_finer_features_get_finer_multipoles():
    wavy = lcdm.with_primordial(lambda k, frequency: 1 + 0.05 * np.sin(frequency * k))
    asked = requests(wavy, {"frequency": np.array([100, 900, 4000])})
    assert [request.settings.get("l_linstep", 40) for request in asked] == [40, 20, 4]


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"m_nu": -0.1}, "m_nu cannot be negative"),
        ({"N_fluid": -1}, "N_fluid cannot be negative"),
        ({"Gamma_decay": 1, "f_decay": 2}, "f_decay must lie in 0:1"),
        ({"Y_He": 0.9}, "Y_He must lie in 0.05:0.45"),
    ],
)
def test_a_value_outside_its_allowed_range_never_reaches_the_solver(values, reason):
    (failure,) = requests(lcdm, values)
    assert failure.refused and failure.reason == reason
