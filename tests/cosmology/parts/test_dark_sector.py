"""The built-in species: against other codes' spectra, closed forms, and the conservation laws."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

import friedmann as fr
from friedmann.cmb.theory import Settings
from friedmann.cosmology.growth import growth
from friedmann.cosmology.parts.dark.conservation import require_conservation
from friedmann.cosmology.parts.dark.part import system_of
from friedmann.cosmology.parts.dark.species import Medium
from friedmann.problem.model_check import check_model
from friedmann.report.text.paragraph import methods_paragraph
from friedmann.theory import Predictions, SolverOutput
from friedmann.theory.emulator.summaries import summarise
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.settings import PowerSettings
from friedmann.theory.spectra import complete, requests
from tests.cosmology.parts.responses import assert_response

LCDM, WCDM, CPL = map(fr.load_model, ("lcdm", "wcdm", "cpl"))
XI = fr.Uniform(-1, 1)
LINEAR = Settings(nonlinear=False, power=PowerSettings(z=(0.0,), k_max=2))


def with_dark_energy(z, E, rho_de, xi):
    return xi * E * rho_de


def with_dark_matter(z, E, rho_c, xi):
    return xi * E * rho_c


def plancks_mu(z, E2, rho_de):
    return 1 + 0.3 * rho_de / E2


def plancks_Sigma(z, E2, rho_de):
    return plancks_mu(z, E2, rho_de) * (2 + 0.5 * rho_de / E2) / 2


FED = {"xi": -0.2, "H0": 69.2, "omega_cdm": 0.098}
FLUID = {"N_fluid": 0.3, "H0": 69.8, "omega_cdm": 0.126}
RESPONSES = {
    "ide_rho_de": ("interacting-fluid", FED),
    "ide_rho_de_no_delta_H": (
        WCDM.with_interaction(with_dark_energy, delta_H=False, xi=XI),
        FED | {"w0": -0.999},
    ),
    "ide_rho_de_phantom": ("interacting-fluid", {"xi": 0.1, "w0": -1.001, "H0": 66.5, "omega_cdm": 0.13}),
    "ide_rho_c": (
        WCDM.with_interaction(with_dark_matter, delta_H=False, xi=XI),
        {"xi": 0.003, "w0": -1.1, "H0": 69, "omega_cdm": 0.123},
    ),
    "vacuum_rho_de": ("interacting", FED),
    "vacuum_rho_c": (
        LCDM.with_interaction(with_dark_matter, xi=XI),
        {"xi": 0.003, "H0": 66.5, "omega_cdm": 0.123},
    ),
    "coupled_quintessence": (
        "coupled-quintessence",
        {"beta": 0.05, "alpha": 0.2, "H0": 67.5, "omega_cdm": 0.117},
    ),
    "dark_matter_w": ("lcdm", {"w_dm": -0.002, "H0": 65, "omega_cdm": 0.125}),
    "fluid_radiation": ("lcdm", FLUID),
    "fluid_radiation_bbn": ("lcdm", FLUID),
    "radiation_drag": ("lcdm", FLUID | {"Gamma_drag": 3e-8}),
    "radiation_drag_bbn": ("lcdm", FLUID | {"Gamma_drag": 3e-8}),
    "momentum_exchange": ("wcdm", {"Gamma_exchange": 1, "w0": -0.98}),
    "sound_speed": ("wcdm", {"cs2": 1e-4, "w0": -0.8, "H0": 61.8}),
    "decaying_all": ("decaying-dark-matter", {"Gamma_decay": 5}),
    "decaying_part": ("decaying-dark-matter", {"Gamma_decay": 300, "f_decay": 0.012 / 0.1201035}),
    "baryon_scattering_n0": ("lcdm", {"sigma_dmb": 1e-25}),
    "baryon_scattering_n-4": ("lcdm", {"sigma_dmb": 2e-41, "n_dmb": -4, "m_dm": 1e-3}),
    "sterile": ("lcdm", {"N_sterile": 0.2, "m_sterile": 0.4}),
    "sterile_bbn": ("lcdm", {"N_sterile": 0.2, "m_sterile": 0.4}),
    "mu_sigma": ("lcdm", {"mu0": 0.3, "Sigma0": 0.15}),
    "mu_eta": (LCDM.with_gravity(plancks_mu, plancks_Sigma), {}),
    "hu_sawicki": ("hu-sawicki", {"b": 9.953e-4}),  # |f_R0| = 2b Ω_Λ²/(Ω_m + 4Ω_Λ)² = 1e-4
}


def universe(model, **values):
    model = fr.load_model(model).switching_on(values)
    return Predictions(model, complete(model, values))


def late(model, **values):
    return Predictions(
        fr.load_model(model), {n: np.array([v]) for n, v in ({"Omega_m": 0.3} | values).items()}
    )


@cache
def derived_table(folder):
    rows = np.genfromtxt(folder / "physics/derived.tsv", names=True, dtype=None, encoding="utf-8")
    return {row["model"]: row for row in rows}


def power_ratio(ours, lcdm, k):
    tables = (ours.arrays, lcdm.arrays)
    first, second = (CubicSpline(np.log(t["power_k"]), t["power_matter"][0])(np.log(k)) for t in tables)
    return np.exp(first - second)


@pytest.mark.solver
@pytest.mark.parametrize("name", RESPONSES)
def test_the_responses_are_the_references(name, reference_folder):
    (model, values), helium = RESPONSES[name], {} if name.endswith("bbn") else {"Y_He": 0.2454}
    ours, lcdm = fr.spectrum(model, values | helium, LINEAR), fr.spectrum("lcdm", helium, LINEAR)
    assert_response(reference_folder, name, ours, lcdm)
    power = np.genfromtxt(reference_folder / "physics/matter_power_response.tsv", names=True, deletechars="")
    power = power[power["k"] <= 1]
    miss = abs(power_ratio(ours, lcdm, power["k"]) - power[name])
    assert (miss < np.where(power["k"] < 0.01, 0.02, 0.004)).all()
    for quantity, allowed in {"sigma8": 1e-3, "r_drag": 1e-4, "theta_star": 1e-4}.items():
        expected = derived_table(reference_folder)[name][f"{quantity}_ratio"]
        assert ours.derived[quantity] / lcdm.derived[quantity] == pytest.approx(expected, abs=allowed)


@pytest.mark.parametrize(
    "name", [name for name in RESPONSES if name not in ("fluid_radiation", "radiation_drag", "sterile")]
)
def test_the_background_needs_no_solver(name, reference_folder):
    (model, values), row = RESPONSES[name], derived_table(reference_folder)[name]
    ours, lcdm, z = universe(model, **values), universe("lcdm"), np.array([0, 0.5, 1, 2, 5, 50, 1100])
    assert_allclose((ours.hubble(z) / lcdm.hubble(z))[0], list(row)[-7:], atol=1e-4)
    assert_allclose(ours.r_d / lcdm.r_d, row["r_drag_ratio"], atol=1e-4)
    assert_allclose(
        ours.last_scattering.theta / lcdm.last_scattering.theta, row["theta_star_ratio"], atol=1e-4
    )


@pytest.mark.solver
@pytest.mark.parametrize(
    ("model", "values", "uncoupled"),
    [
        ("interacting", {"xi": 0}, "lcdm"),
        ("interacting-fluid", {"xi": 0, "w0": -0.999}, "wcdm"),
        ("coupled-quintessence", {"beta": 0, "alpha": 0}, "lcdm"),
        ("lcdm", {"w_dm": 0}, "lcdm"),
        ("lcdm", {"N_fluid": 0}, "lcdm"),
        # At exactly zero these are left out of the call, so each is just large enough to be in it.
        ("decaying-dark-matter", {"Gamma_decay": 1e-6}, "lcdm"),
        ("lcdm", {"sigma_dmb": 1e-32}, "lcdm"),
        ("lcdm", {"N_sterile": 1e-6, "m_sterile": 1e-6}, "lcdm"),
        ("lcdm", {"mu0": 1e-4, "Sigma0": 1e-5}, "lcdm"),
        ("hu-sawicki", {"b": 1e-9}, "lcdm"),
        ("wcdm", {"cs2": 1, "Gamma_exchange": 0, "w0": -0.95}, "wcdm"),
    ],
)
def test_without_a_coupling_planck_sees_no_difference(model, values, uncoupled, data_folder):
    shared = {"w0": values["w0"], "H0": 67.32 - 30 * (1 + values["w0"])} if "w0" in values else {}
    ours, theirs = fr.spectrum(model, values | shared), fr.spectrum(uncoupled, shared)
    assert planck_chi2(ours) == pytest.approx(planck_chi2(theirs), abs=0.05)


def planck_chi2(spectrum):
    planck, by_name = fr.load_dataset("planck"), {name: each[None] for name, each in spectrum.by_name.items()}
    output = SolverOutput({each: each.apply(by_name) for each in planck.facts.requirements.windows}, {})
    values = complete(LCDM, {}) | {"A_planck": np.ones(1)}
    return planck.chi2(Predictions(LCDM, values, boltzmann=lambda _: output))[0]


@pytest.mark.parametrize(
    ("model", "values"),
    [
        *(
            RESPONSES[name]
            for name in ("ide_rho_de", "ide_rho_c", "vacuum_rho_c", "dark_matter_w", "radiation_drag")
        ),
        ("cpl", {"w0": -0.9, "wa": 0.2, "cs2": 0.3, "Gamma_exchange": 2, "N_fluid": 1, "Omega_k": 0.02}),
        (
            CPL.with_interaction(
                lambda z, E, rho_c, rho_de, xi: xi * E * rho_c * rho_de / (rho_c + rho_de), xi=XI
            ),
            {"w0": -0.9, "wa": 0.2, "xi": -0.1, "cs2": 0.5},
        ),
        (
            fr.potential(
                lambda phi: np.exp(-phi / 2), coupling=lambda phi: np.exp(-0.05 * phi - 0.1 * phi**2)
            ),
            {},
        ),
    ],
)
def test_the_built_in_equations_conserve_energy_and_momentum(model, values):
    system = system_of(Medium(universe(model, **values)))
    require_conservation(system, list(system.written))
    name = next(iter(system.written.values()))[0]
    system.slopes[name] = 1.01 * system.slopes[name]
    with pytest.raises(fr.InputError, match="do not conserve"):
        require_conservation(system, list(system.written))


@pytest.mark.parametrize(
    ("name", "bare", "values"),
    [("interacting", LCDM, {"xi": 0.2}), ("interacting-fluid", WCDM, {"xi": -0.3, "w0": -0.9})],
)
def test_the_solved_transfer_is_the_closed_form(name, bare, values):
    solved, z = bare.with_interaction(with_dark_energy, xi=XI), np.array([-0.5, 0, 0.3, 2, 1100, 1e8])
    ours, theirs = universe(solved, **values, Omega_k=0.02), universe(name, **values, Omega_k=0.02)
    assert_allclose(ours.e2(z), theirs.e2(z), rtol=1e-7)
    assert_allclose(ours.dark_matter(z), theirs.dark_matter(z), rtol=1e-7)
    assert_allclose(growth(ours, z[1:4]), growth(theirs, z[1:4]), rtol=1e-6)


def test_the_coupled_field_ends_where_the_reference_does():
    ours = universe("coupled-quintessence", **RESPONSES["coupled_quintessence"][1])
    path = ours.model.history.path(ours, np.array([1100.0, 0]))
    assert_allclose(path.phi[0], [0.0987, 0.7227], atol=2e-4)
    assert_allclose(path.potential[0, 1] * path.phi[0, 1] ** 0.2, 0.6427, atol=1e-4)


def test_the_vacuum_s_growth_is_that_of_its_equations():
    """δρ a³ of all matter obeys a closed pair of equations, and redshift distortions measure −θ/(aH)."""
    xi, z = -0.2, np.array([2, 1, 0.5, 0])
    ours = late("interacting", xi=xi)

    def slope(log_a, state):
        a = np.exp(log_a)
        matter = 0.3 + 0.7 * xi / (3 - xi) * (a ** (3 - xi) - 1)
        rate = np.sqrt(matter / a**3 + 0.7 * a**-xi)
        return [matter * state[1] / (a * a * rate), 1.5 * state[0] / (a * rate)]

    early = 0.3 - 0.7 * xi / (3 - xi)
    first = [early * 1e-3, np.sqrt(early) * 1e-3**1.5]
    excess, momentum = solve_ivp(slope, np.log([1e-3, 1]), first, t_eval=-np.log1p(z), rtol=1e-10, atol=0).y
    expected = momentum * (1 + z) ** 2 / ours.e(z)[0] / (excess[-1] / 0.3)
    assert_allclose(np.prod(growth(ours, z), axis=0)[0], expected, rtol=2e-5)


@pytest.mark.parametrize(
    "name", ["ide_rho_de", "ide_rho_de_no_delta_H", "ide_rho_de_phantom", "vacuum_rho_de"]
)
def test_the_growth_gives_the_power_of_a_boltzmann_code(name, reference_folder):
    """These share ΛCDM's early universe to 0.3%, so small scales differ only by their growth since."""
    (model, values), z = RESPONSES[name], np.array([60.0])
    ours = universe(model, **values)
    twin = universe("lcdm", omega_cdm=ours.model.history.emulator_inputs(ours)["omega_cdm"][0])
    power = np.genfromtxt(reference_folder / "physics/matter_power_response.tsv", names=True, deletechars="")
    expected = np.sqrt(power[name][(power["k"] > 0.05) & (power["k"] < 0.2)].mean())
    assert (growth(twin, z)[0] / growth(ours, z)[0]).item() == pytest.approx(expected, rel=0.003)


@pytest.mark.solver
@pytest.mark.parametrize(
    "name", ["ide_rho_de", "ide_rho_c", "vacuum_rho_c", "coupled_quintessence", "dark_matter_w"]
)
def test_the_growth_without_the_solver_is_the_solver_s(name):
    """Each over ΛCDM's, since near the horizon and early on both feel the radiation."""
    (model, values), z = RESPONSES[name], np.array([0, 0.5, 1, 2, 5])
    ours, theirs = [], []
    for each, point in ((model, values), ("lcdm", {})):
        power = fr.matter_power(each, point, k=np.array([0.1]), z=z, of="cold")[:, 0]
        theirs.append(np.sqrt(power / power[0]))
        ours.append(growth(universe(each, **point), z)[0][0])
    assert_allclose(np.divide(*ours), np.divide(*theirs), rtol=1e-3)


@pytest.mark.solver
def test_the_emulator_s_summaries_follow_the_matter_of_recombination():
    """Of this universe's dark matter, 93% is gone today."""
    points = {"xi": 0}, {"xi": -0.79, "H0": 75.41, "omega_cdm": 0.008}
    spectra = [fr.spectrum("interacting", each, LINEAR) for each in points]
    summaries = [summarise(universe("interacting", **each)) for each in points]
    lensing = [s.pp[148] / each.amplitudes["lensing 150"] for s, each in zip(spectra, summaries, strict=True)]
    sigma8 = [
        s.derived["sigma8"] / each.derived["sigma8"] for s, each in zip(spectra, summaries, strict=True)
    ]
    assert_allclose([lensing[1], sigma8[1]], [lensing[0], sigma8[0]], rtol=0.005)


@pytest.mark.parametrize(
    ("priors", "advice"),
    [
        ({"xi": (-1, 1)}, {"xi": "-1:0"}),
        ({"xi": (-0.5, 0.2), "w0": (-1.1, -0.7)}, {"w0": "-1:-0.7"}),
    ],
)
def test_an_unstable_region_is_named_with_a_prior_that_avoids_it(priors, advice, data_folder):
    with pytest.raises(fr.InputError, match="blow up") as error:
        fr.fit("interacting-fluid", "gold-2018", priors=priors)
    offered = dict(word.split("=") for word in str(error.value).split("--prior ")[1:])
    assert advice.items() <= {name: text.strip() for name, text in offered.items()}.items()
    assert fr.fit("interacting-fluid", "gold-2018", priors=priors | offered)["sigma8"].sd < 0.3


@pytest.mark.parametrize(
    ("model", "values", "reason"),
    [
        ("interacting-fluid", {"xi": 0.1}, "blow up"),
        ("interacting-fluid", {"xi": -0.8, "omega_cdm": 0.02, "H0": 75}, "small scales are unstable"),
        ("interacting", {"xi": 0.9}, "must be positive at all times"),
        ("cpl", {"w0": -0.8, "wa": -0.6, "cs2": 0.1}, "does not cross"),
        ("wcdm", {"w0": -1.1, "Gamma_exchange": 1}, "unstable where w < −1"),
    ],
)
def test_no_call_is_made_where_the_equations_fail(model, values, reason):
    assert reason in requests(fr.load_model(model), values)[0].reason


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("lcdm+cs2", "property of a fluid"),
        ("quintessence+cs2", "property of a fluid"),
        ("lcdm+Gamma_drag", "N_fluid too"),
        ("interacting+w_dm", "otherwise cold and alone"),
    ],
)
def test_what_makes_no_sense_is_refused(model, message, data_folder):
    with pytest.raises(fr.InputError, match=message):
        fr.define(model, "planck")


def test_an_interaction_needs_a_w_of_its_own():
    for name in ("quintessence", "dgp", "holographic", "interacting"):
        with pytest.raises(fr.InputError, match="w\\(z\\) of its own"):
            fr.load_model(name).with_interaction(with_dark_energy, xi=XI)


@pytest.mark.solver
def test_a_stiff_fluid_gets_the_implicit_integrator_and_the_same_spectra():
    """The friction is 2Q/(Hρ(1 + w))."""
    (implicit,) = requests(fr.load_model("interacting-fluid"), FED | {"w0": -0.99995})
    (mild,) = requests(fr.load_model("interacting-fluid"), FED)
    assert implicit.settings["evolver"] == 1 and "evolver" not in mild.settings
    ours, theirs = Solver().solve([implicit, replace(implicit, settings=mild.settings)])
    assert_allclose(ours.d_ell[[0, 2, 4]], theirs.d_ell[[0, 2, 4]], rtol=1e-3)


def test_the_methods_paragraph_states_the_form_of_delta_q(data_folder):
    model = fr.equation_of_state(lambda z: -0.99).with_interaction(with_dark_energy, delta_H=False, xi=-0.1)
    paragraph = methods_paragraph([fr.fit(model, "gold-2018", fixed={"Omega_m": 0.3})])
    assert "leaves out the perturbation of $H$" in paragraph
    assert "Gavela2010" in paragraph


@pytest.mark.parametrize("z_start", [0.83, 1.0, 1.37])
def test_growth_follows_a_transfer_that_starts_suddenly(z_start):
    ours = late(LCDM.with_interaction(lambda z, E, rho_de: -0.5 * E * rho_de * (z < z_start)))
    z = np.array([2, 0.5, 0])

    def slope(log_a, state):
        z = np.expm1([-log_a])
        matter, rate = ours.cold_matter(z).item(), ours.e(z).item() * np.exp(log_a)
        return [matter * state[1] / (np.exp(log_a) * rate), 1.5 * state[0] / rate]

    early = ours.cold_matter(np.array([999.0])).item()
    first = [early * 1e-3, np.sqrt(early) * 1e-3**1.5]
    excess = solve_ivp(slope, np.log([1e-3, 1]), first, t_eval=-np.log1p(z), rtol=1e-8, atol=0).y[0]
    contrast = excess / ours.cold_matter(z)[0]
    assert_allclose(growth(ours, z)[0][0], contrast / contrast[-1], rtol=2e-4)


def test_a_law_of_gravity_follows_the_dark_energy_s_own_density():
    """With Q = ξHρ_de it goes as (1+z)^ξ. The apparent one holds matter, and would keep μ from 1 for ever."""
    z, values = np.array([0, 1, 50.0]), {"xi": -0.1, "mu0": 1, "Omega_m": 0.3, "Omega_b": 0.049}
    model = fr.load_model("interacting")
    for each in (model + "mu0", model.with_gravity(lambda z, E2, rho_de: 1 + rho_de / E2 / 0.7)):
        universe = Predictions(each, {name: np.array([float(value)]) for name, value in values.items()})
        assert_allclose(each.gravity.law(universe, z), 1 + (1 + z) ** -0.1 / universe.e2(z), rtol=1e-9)


@pytest.mark.parametrize(
    ("Q", "advice"),
    [
        (lambda z, H, rho_c, xi: xi * H * rho_c, "E = H/H0"),
        (lambda z, H0, E, rho_c, xi: xi * H0 * E * rho_c, "write E alone"),
        (lambda z, E, fluids, xi: xi * E * fluids, "cannot take `fluids`"),
    ],
)
def test_slips_in_a_transfer_are_named(Q, advice):
    with pytest.raises(fr.InputError, match=advice):
        fr.fit(fr.load_model("lcdm").with_interaction(Q, xi=fr.Uniform(-0.01, 0.01)), "chronometers")


def test_a_rate_in_the_units_of_h0_is_no_slip():
    def decay(z, H0, rho_c, rate):
        return -rate / H0 * rho_c

    model = fr.load_model("lcdm").with_interaction(decay, rate=fr.Uniform(0, 9))
    assert check_model(fr.define(model, "chronometers")) == ()


def test_rounding_in_a_constant_coupling_is_not_taken_for_a_pole():
    values = {"alpha": 0.3, "beta": 0.05, "H0": 67.5, "omega_b": 0.0223, "omega_cdm": 0.12}
    medium = Medium(Predictions(model := fr.load_model("coupled-quintessence"), complete(model, values)))
    assert not model.history.species(medium).given["beta_phi"].any()
    assert "species_terms" in requests(model, values)[0].tables
