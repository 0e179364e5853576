"""Each model against a limit, and against its defining equation solved another way."""

import cloudpickle
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad, solve_ivp
from scipy.optimize import brentq
from scipy.special import lambertw

from friedmann.cosmology.kinematics import histories
from friedmann.cosmology.models.catalogue import MODELS
from friedmann.cosmology.sound_horizon import drag_horizon
from friedmann.cosmology.standard import STANDARD
from friedmann.parameters.priors import Prior
from tests.cosmology.universes import PLANCK, universes

Z = np.array([0, 0.1, 0.6, 1.4, 2.4, 9])
MATTER = 0.3 * (1 + Z) ** 3


def e2(name, **values):
    return universes(name, **{"Omega_m": 0.3} | values).e2(Z)[0]


def solve(slope, start, z=Z):
    """In x = ln(1+z)."""
    x = np.log1p(z)
    return solve_ivp(slope, (0, x[-1]), start, t_eval=x, rtol=1e-11, atol=1e-13, method="LSODA").y


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("wcdm", {"w0": -1}),
        ("cpl", {"w0": -1, "wa": 0}),
        ("jbp", {"w0": -1, "wa": 0}),
        ("barboza-alcaniz", {"w0": -1, "wa": 0}),
        ("logarithmic", {"w0": -1, "wa": 0}),
        ("gede", {"Delta": 0}),
        ("sign-switching", {"z_switch": 1e9}),
        ("interacting", {"xi": 0}),
        ("running-vacuum", {"nu": 0}),
        ("cardassian", {"n": 0, "q": 1}),
        ("finite-temperature", {"Omega_Lambda2": 0, "Omega_Lambda3": 0}),
        ("early-dark-energy", {"w0": -1, "Omega_e": 0}),
        ("quintessence", {"lambda_phi": 0}),
        ("ft-power-law", {"b": 0}),
        ("hu-sawicki", {"b": 0}),
        ("binned-w", {"w_1": -1, "w_2": -1, "w_3": -1}),
        ("binned-density", {"X_2": 1, "X_3": 1}),
    ],
)
def test_limit_is_lcdm(name, values):
    assert_allclose(e2(name, **values), MATTER + 0.7, rtol=1e-9)
    if f"o{name}" in MODELS:
        assert_allclose(e2(f"o{name}", **values, Omega_k=0.1), MATTER + 0.1 * (1 + Z) ** 2 + 0.6, rtol=1e-9)
    horizon = drag_horizon(universes(name, **PLANCK, **values))
    assert_allclose(horizon, drag_horizon(universes("lcdm", **PLANCK)), rtol=1e-7)


@pytest.mark.parametrize(
    ("name", "w"),
    [
        ("wcdm", lambda z: -0.8),
        ("cpl", lambda z: -0.8 - 0.7 * z / (1 + z)),
        ("jbp", lambda z: -0.8 - 0.7 * z / (1 + z) ** 2),
        ("barboza-alcaniz", lambda z: -0.8 - 0.7 * z * (1 + z) / (1 + z**2)),
        ("logarithmic", lambda z: -0.8 - 0.7 * np.log(1 + z)),
        ("pede", lambda z: -1 - (1 + np.tanh(np.log10(1 + z))) / (3 * np.log(10))),
    ],
)
def test_density_is_the_integral_of_w(name, w):
    growth = [np.exp(3 * quad(lambda z: (1 + w(z)) / (1 + z), 0, end)[0]) for end in Z]
    assert_allclose(e2(name, w0=-0.8, wa=-0.7), MATTER + 0.7 * np.array(growth), rtol=1e-9)


@pytest.mark.parametrize("delta", [-2, 1, 10])
@pytest.mark.parametrize("matter", [0.01, 0.3, 0.99])
def test_gede_equals_matter_where_it_turns(delta, matter):
    def density(z, turn):
        return (
            (1 - matter)
            * (1 - np.tanh(delta * np.log10((1 + z) / turn)))
            / (1 + np.tanh(delta * np.log10(turn)))
        )

    turn = brentq(lambda s: density(s - 1, s) - matter * s**3, {-2: 0.01, 1: 0.1, 10: 0.4}[delta], 1000)
    assert_allclose(
        e2("gede", Delta=delta, Omega_m=matter), matter * (1 + Z) ** 3 + density(Z, turn), rtol=1e-9
    )


def test_sign_switching():
    assert_allclose(e2("sign-switching", z_switch=2), MATTER + np.where(Z < 2, 0.7, -0.7))


def test_the_smooth_step_tends_to_the_sharp_one():
    assert_allclose(e2("smooth-sign-switching", z_switch=2, eta=100), e2("sign-switching", z_switch=2))


@pytest.mark.parametrize("matter", [0.01, 0.3, 0.99])
def test_exponential_fq_solves_its_friedmann_equation(matter):
    exponent = 0.5 + lambertw(-matter / (2 * np.sqrt(np.e))).real
    rate = e2("fq-exponential", Omega_m=matter)
    assert_allclose((rate - 2 * exponent) * np.exp(exponent / rate), matter * (1 + Z) ** 3, rtol=1e-9)


def test_hu_sawicki_leaves_its_series_at_second_order_in_b():
    def series(b):
        def e2(matter, vacuum):
            first = (
                6 * vacuum**2 * (2 * matter**2 + matter * vacuum - 4 * vacuum**2) / (matter + 4 * vacuum) ** 3
            )
            return matter + vacuum + b * first

        return e2(MATTER, brentq(lambda vacuum: e2(0.3, vacuum) - 1, 0.5, 1, xtol=1e-14))

    for b in (1e-3, 0.01, 0.05):
        assert np.abs(e2("hu-sawicki", b=b) / series(b) - 1).max() < 0.1 * b**2 + 1e-7
        assert np.abs(series(b) / series(0) - 1).max() > 0.1 * b


@pytest.mark.parametrize(("b", "curvature"), [(1, 0), (0.3, 0.1)])
def test_hu_sawicki_matches_the_trace_equation(b, curvature):
    """3 □F = 2f − RF − 3ρ and R = 6 (Ḣ + 2H² + k/a²), from z = 13, with H² to first order in b."""

    def history(constant):
        def slope(n, y):
            e2, ricci, rise = y
            inverse, weight = 1 / (ricci + b * constant), 2 * b * constant**2
            f, F = ricci - 2 * constant * ricci * inverse, 1 - weight * inverse**2
            change = ricci / 3 - 4 * e2 + 2 * curvature * np.exp(-2 * n)
            force = (0.9 * np.exp(-3 * n) + ricci * F - 2 * f) / (3 * e2) / (2 * weight * inverse**3)
            return [change, rise, force - (3 + change / (2 * e2)) * rise + 3 * inverse * rise**2]

        matter, n = 0.3 * 14**3, -np.log1p(Z[::-1])
        start = [matter + constant / 3 + curvature * 14**2 + 12 * b * (constant / 3) ** 2 / matter]
        start += [3 * matter + 4 * constant, -9 * matter]
        return solve_ivp(slope, (-np.log(14), 0), start, t_eval=n, rtol=1e-9, method="DOP853").y[0, ::-1]

    background = universes("hu-sawicki", Omega_m=0.3, Omega_k=curvature, b=b)
    ours = background.e2(Z)[0]
    solution, rows = background.solution
    assert_allclose(history(3 * solution.unknowns(rows, Z)["Lambda"][0, 0]), ours, rtol=2e-5)


def test_hu_sawickis_table_is_its_equations_solution_from_an_earlier_start(monkeypatch):
    b, matter = np.random.default_rng(0).uniform([0, 0.05], [1, 0.95], (40, 2)).T
    z, early = np.append(Z, [30, 1e4]), {"H0": 70, "omega_b": 0.022, "m_nu": 0.06, "N_eff": 3.044}
    for values in ({"Omega_m": matter}, early | {"omega_cdm": 0.49 * matter - 0.022}):
        flat, curved = (universes("hu-sawicki", b=b**2, Omega_k=each, **values) for each in (0, 1e-12))
        looked_up = flat.e2(z)
        with monkeypatch.context() as patch:
            patch.setattr("friedmann.cosmology.models.hu_sawicki._FAST", 200)
            assert_allclose(looked_up, curved.e2(z), rtol=2e-5)


def test_finite_temperature():
    expected = MATTER + 1e-3 * (1 + Z) ** 4 + 0.05 * (1 + Z) ** 2 + 0.649
    assert_allclose(e2("finite-temperature", Omega_Lambda2=1e-3, Omega_Lambda3=0.05), expected)


def test_early_dark_energy_keeps_its_share_and_shrinks_the_horizon_by_the_root_of_the_rest():
    background, z = universes("early-dark-energy", **PLANCK, w0=-0.9, Omega_e=0.04), np.array([1e3, 1e7])
    assert_allclose(background.dark_energy(z) / background.e2(z), 0.04, rtol=1e-5)
    assert histories(background, np.zeros(1))["w"][0, 0] == pytest.approx(-0.9, abs=1e-3)
    ratio = drag_horizon(background) / drag_horizon(universes("lcdm", **PLANCK))
    assert ratio[0] == pytest.approx(np.sqrt(0.96), rel=1e-3)


def test_early_dark_energy_keeps_its_share_in_curved_space():
    background = universes("early-dark-energy", **PLANCK, w0=-0.9, Omega_e=0.04, Omega_k=0.1)
    z = np.array([1e7])
    assert_allclose(background.dark_energy(z) / background.e2(z), 0.04, rtol=1e-5)


@pytest.mark.parametrize("c", [0.5, 1, 1.6])
def test_holographic_obeys_lis_equation_for_its_share(c):
    (share,) = solve(lambda x, s: -s * (1 - s) * (1 + 2 * np.sqrt(s) / c), [0.7])
    assert_allclose(e2("holographic", c=c), MATTER / (1 - share), rtol=1e-8)


@pytest.mark.parametrize("curvature", [-0.1, 0.1])
def test_curved_holographic_has_huang_and_lis_equation_of_state(curvature):
    def slope(x, rho):
        bend = curvature * np.exp(2 * x)
        return 2 * rho * (1 - np.sqrt((rho / 0.8**2 + bend) / (0.3 * np.exp(3 * x) + bend + rho)))

    background = universes("oholographic", Omega_m=0.3, Omega_k=curvature, c=0.8)
    assert_allclose(background.dark_energy(Z), solve(slope, [0.7 - curvature]), rtol=1e-8)


def test_the_holographic_horizon_may_pass_the_equator_of_a_closed_universe():
    background = universes("oholographic", Omega_m=0.3, Omega_k=-0.25, c=1.5)
    angle = np.arcsin(0.5 * 1.5 / np.sqrt(0.95)) + 0.5 * background.comoving_distance(Z)[0]
    assert angle[-1] > np.pi / 2
    assert_allclose(background.dark_energy(Z)[0], (0.5 * 1.5 * (1 + Z) / np.sin(angle)) ** 2, rtol=1e-7)


def test_ricci_density_follows_the_ricci_scalar():
    def slope(x, e2):
        curvature = 0.1 * np.exp(2 * x)
        return 2 * (2 * e2 - curvature - (e2 - 0.3 * np.exp(3 * x) - curvature) / 0.45)

    assert_allclose(e2("oricci", alpha=0.45, Omega_k=0.1), solve(slope, [1])[0], rtol=1e-8)


def test_interacting_vacuum_conserves_the_total_energy():
    matter, vacuum = solve(lambda x, y: [3 * y[0] - 0.2 * y[1], 0.2 * y[1]], [0.3, 0.7])
    assert_allclose(e2("interacting", xi=0.2), matter + vacuum, rtol=1e-8)


def test_running_vacuum_with_radiation_and_curvature():
    background = universes("orunning-vacuum", **PLANCK | {"m_nu": 0}, nu=0.02, Omega_k=0.05)
    v, z = {name: value[0] for name, value in background.values.items()}, np.array([0, 1, 30, 3000])

    def slope(x, y):
        total = 3 * y[0] + 4 * v["Omega_r"] * np.exp(4 * x) + 2 * 0.05 * np.exp(2 * x)
        return [3 * y[0] - 0.02 * total, total]

    assert_allclose(background.e2(z)[0], solve(slope, [v["Omega_m"], 1], z)[1], rtol=1e-8)


def test_chaplygin_gas_obeys_its_equation_of_state():
    (gas,) = solve(lambda x, rho: 3 * (rho - 0.75 * rho**-0.3), [1])
    background = universes("chaplygin", A_gas=0.75, alpha=0.3)
    assert_allclose(background.e2(Z)[0], 0.049 * (1 + Z) ** 3 + 0.951 * gas, rtol=1e-8)


def test_dgp_solves_the_brane_equation_and_is_ft_with_b_one_half():
    bulk = e2("odgp", Omega_k=0.1) - 0.1 * (1 + Z) ** 2
    assert_allclose((bulk - MATTER) / np.sqrt(bulk), 0.6 / np.sqrt(0.9))
    assert_allclose(e2("dgp"), e2("ft-power-law", b=0.5), rtol=1e-10)


@pytest.mark.parametrize("b", [-1, 0.3, 0.9])
@pytest.mark.parametrize("matter", [0.01, 0.3])
def test_ft_power_law_matches_brentq(b, matter):
    roots = [brentq(lambda y, z=z: y - matter * (1 + z) ** 3 - (1 - matter) * y**b, 0.9, 1e5) for z in Z]
    assert_allclose(e2("ft-power-law", b=b, Omega_m=matter), roots, rtol=1e-10)


def test_cardassian_has_its_published_form_and_contains_wcdm():
    expected = MATTER * (1 + (0.3**-2 - 1) * (1 + Z) ** (3 * 2 * (0.2 - 1))) ** 0.5
    assert_allclose(e2("cardassian", n=0.2, q=2), expected)
    assert_allclose(e2("cardassian", n=0.2, q=1), e2("wcdm", w0=-0.8))


@pytest.mark.parametrize(("steepness", "matter"), [(0.5, 0.3), (1.7, 0.3), (1.5, 0.02), (1, 0.98)])
def test_quintessence_matches_shooting_on_the_klein_gordon_equation(steepness, matter):
    def history(height):
        def total(n, y):
            return (matter * np.exp(-3 * n) + height * np.exp(-steepness * y[0])) / (1 - y[1] ** 2 / 6)

        def slope(n, y):
            e2, potential = total(n, y), height * np.exp(-steepness * y[0])
            friction = 3 - y[1] ** 2 / 2 - 1.5 * matter * np.exp(-3 * n) / e2
            return [y[1], 3 * steepness * potential / e2 - friction * y[1]]

        n = -np.log1p(Z[::-1])
        return total(
            n, solve_ivp(slope, (-12, 0), [0, 0], t_eval=n, rtol=1e-11, atol=1e-13, method="LSODA").y
        )

    height = np.exp(brentq(lambda log: history(np.exp(log))[-1] - 1, -5, 12, xtol=1e-11))
    assert_allclose(
        e2("quintessence", lambda_phi=steepness, Omega_m=matter), history(height)[::-1], rtol=1e-7
    )


@pytest.mark.parametrize("name", MODELS)
def test_every_model_is_described_labelled_and_can_be_sent_to_a_worker(name):
    model = MODELS[name]
    assert model.description
    assert set(model.parameters) <= {*STANDARD, *model.labels}
    settings = {
        p: model.defaults[p] if p in model.defaults else STANDARD[p].default for p in model.parameters
    }
    values = {p: s.from_unit(np.full(3, 0.45)) if isinstance(s, Prior) else s for p, s in settings.items()}
    values |= {"Omega_m": [0.25, 0.3, 0.35]}
    before = universes(model, **values).e2(Z)
    assert_allclose(before[:, 0], 1)
    assert_allclose(universes(cloudpickle.loads(cloudpickle.dumps(model)), **values).e2(Z), before)


def test_every_model_that_comes_from_a_paper_cites_it():
    textbook = {"lcdm", "olcdm", "wcdm", "owcdm", "binned-w", "binned-density"}
    assert {name for name, model in MODELS.items() if not model.citations} == textbook
    assert MODELS["running-vacuum"].citations == ("Sola2018",)
