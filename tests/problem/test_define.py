import re

import pytest

import friedmann as fr
from friedmann.cosmology.parts.gravity import GravityTest


@pytest.mark.parametrize(
    ("model", "data", "choices", "names"),
    [
        ("olcdm", "chronometers", {}, "H0 Omega_m Omega_Lambda"),
        ("olcdm", "chronometers", {"fixed": {"Omega_k": 0}}, "H0 Omega_m"),
        ("olcdm", "chronometers", {"fixed": {"Omega_Lambda": 0.7}}, "H0 Omega_m"),
        ("lcdm", "chronometers", {"priors": {"Omega_k": (-0.1, 0.1)}}, "H0 Omega_m Omega_k"),
        ("lcdm", "union3", {}, "Omega_m"),
        ("cpl", "desi-dr2", {}, "Omega_m w0 wa hrd"),
        ("owcdm", ["desi-dr2", "chronometers"], {}, "H0 Omega_m Omega_k w0 hrd"),
        ("lcdm", ["desi-dr2", "bbn"], {}, "H0 omega_b omega_cdm"),
        ("olcdm", ["desi-dr2", "bbn"], {"priors": {"N_eff": "2:4"}}, "H0 omega_b omega_cdm N_eff Omega_k"),
    ],
)
def test_only_what_the_data_see_is_sampled(model, data, choices, names):
    assert fr.define(model, data, **choices).names == tuple(names.split())


def test_early_time_data_bring_their_own_defaults():
    space = fr.define("lcdm", ["desi-dr2", "bbn"]).space
    assert space.priors["H0"] == fr.Uniform(40, 100)
    assert space.fixed == {"N_eff": 3.044, "m_nu": 0.06}


def test_a_prior_that_the_data_cannot_see_is_remarked_on():
    problem = fr.define("lcdm", "desi-dr2", priors={"H0": "73+-1"})
    assert "H0" not in problem.names
    assert any("cannot see H0" in remark for remark in problem.remarks)


@pytest.mark.parametrize(
    ("model", "data", "choices", "message"),
    [
        ("lcdm", "chronometers", {"priors": {"Omega_M": (0, 1)}}, "Did you mean 'Omega_m'"),
        ("lcdm", "chronometers", {"priors": {"w0": (-2, 0)}}, "w0 is not"),
        ("lcdm", "chronometers", {"fixed": {"Omega_Lambda": 0.7}}, "Omega_Lambda is derived"),
        ("lcdm", "chronometers", {"priors": {"H0": (80, 60)}}, "H0: The prior range 80:60 is empty"),
        ("lcdm", "chronometers", {"priors": {"H0": 70}}, "no prior"),
        ("lcdm", "chronometers", {"priors": {"H0": (-5, 60)}}, "cannot be negative"),
        ("lcdm", "chronometers", {"priors": {"H0": (60, 80)}, "fixed": {"H0": 70}}, "both"),
        ("lcdm", "chronometers", {"fixed": {"H0": float("nan")}}, "finite"),
        ("olcdm", "chronometers", {"fixed": {"Omega_k": 0, "Omega_Lambda": 0.7}}, "not both"),
        ("lcdm", ["desi-dr2", "bbn"], {"fixed": {"Omega_m": 0.3}}, "Omega_m is derived"),
        ("lcdm", [], {}, "at least one dataset"),
        (fr.formula_model("1 + a*z"), "chronometers", {}, "a needs a prior"),
        (fr.formula_model("1 + a*z"), ["desi-dr2", "bbn"], {"priors": {"a": (0, 1)}}, "no radiation"),
    ],
)
def test_bad_choices_name_their_cause(model, data, choices, message):
    with pytest.raises(fr.InputError, match=re.escape(message)):
        fr.define(model, data, **choices)


@pytest.mark.parametrize(
    ("function", "data", "message"),
    [
        (lambda z, tau: 1 + tau * z, "chronometers", "tau needs a prior"),
        (lambda z, omega_cdm: 1 + omega_cdm * z, "chronometers", "only with early-time data"),
        (lambda z, hrd: 1 + z / hrd, ["desi-dr2", "bbn"], "hrd is derived"),
    ],
)
def test_a_models_parameter_is_never_taken_for_its_standard_namesake(function, data, message):
    with pytest.raises(fr.InputError, match=message):
        fr.define(fr.dark_energy(function), data)


def test_a_decay_time_is_not_the_optical_depth(data_folder):
    with pytest.raises(fr.InputError, match="Rename the tau"):
        fr.define(fr.dark_energy(tau=fr.Uniform(0, 1))(lambda z, tau: 1 + tau * z), "planck")


def test_what_early_data_derive_is_never_sampled():
    model, data = fr.dark_energy(Omega_m=fr.Uniform(0.2, 0.4))(lambda z: 1 + z), ["desi-dr2", "bbn"]
    assert any(remark.startswith("Omega_m is no parameter") for remark in fr.define(model, data).remarks)
    with pytest.raises(fr.InputError, match="uses Omega_m"):
        fr.define(model.where(lambda Omega_m: Omega_m < 0.3), data)
    with pytest.raises(fr.InputError, match="hrd is derived"):
        fr.define(model.deriving(half=lambda hrd: hrd / 2), data, priors={"hrd": (90, 110)})


def test_greek_names_are_read_as_python_reads_them():
    assert fr.define(fr.formula_model("1 + ϵ*z"), priors={"ϵ": (0, 2)}).names == ("H0", "ε")


def test_a_sampled_neutrino_mass_is_shared_by_three_and_a_fixed_one_is_not():
    data = ["desi-dr2", "bbn"]
    assert "N_massive" not in fr.define("lcdm", data).space.fixed
    assert fr.define("lcdm", data, priors={"m_nu": "0:1"}).space.fixed["N_massive"] == 3
    assert (
        fr.define("lcdm", data, priors={"m_nu": "0:1"}, fixed={"N_massive": 1}).space.fixed["N_massive"] == 1
    )
    with pytest.raises(fr.InputError, match="1 or 3"):
        fr.define("lcdm", data, fixed={"N_massive": 2})


def test_lensing_takes_its_form_and_its_priors_from_the_rest_of_the_fit(data_folder):
    alone, beside = fr.define("lcdm", "planck-lensing"), fr.define("lcdm", ["planck", "planck-lensing"])
    assert alone.space.fixed["tau"] == 0.055 and "A_planck" not in alone.names
    assert "tau" in beside.names and beside.space.priors["n_s"].low == 0.8
    assert any("TT" in windows.weights for windows in beside.datasets[1].facts.requirements.windows)


@pytest.mark.parametrize(
    ("function", "data"),
    [
        (lambda Omega_m: 0.0, "planck-distance"),
        (lambda S8: 0.0, "gold-2018"),
        (lambda age: 0.0, "chronometers"),
        (lambda q0: 0.0, "union3"),
        (lambda Omega_Lambda: 0.0, "union3"),
    ],
)
def test_a_likelihoods_parameter_never_stands_in_for_a_prediction(function, data):
    (name,) = function.__code__.co_varnames
    with pytest.raises(fr.InputError, match=f"{name} is derived, so it cannot be a parameter"):
        fr.define("lcdm", [fr.likelihood(function, **{name: fr.Uniform(0.1, 0.9)}), data])


def test_a_likelihoods_prior_on_the_sound_horizon_or_curvature_acts_as_the_users():
    for name, own in {"r_d": lambda r_d: 0.0, "Omega_k": lambda Omega_k: 0.0}.items():
        prior = {name: fr.Uniform(0.01, 150)}
        through = fr.define("olcdm", [fr.likelihood(own, **prior), "desi-dr2"])
        assert through.space.priors == fr.define("olcdm", "desi-dr2", priors=prior).space.priors


def test_two_priors_under_one_name_are_refused_until_the_user_chooses():
    stretch = fr.likelihood(lambda alpha: 0.0, alpha=fr.Uniform(0.1, 0.2))
    other = fr.likelihood(lambda alpha: -alpha, alpha=fr.Uniform(0.1, 0.3))
    for model, data in ("chaplygin", [stretch]), ("lcdm", [stretch, other]):
        with pytest.raises(fr.InputError, match="If they are two quantities, rename one"):
            fr.define(model, data)
        assert fr.define(model, data, priors={"alpha": "0:1"}).space.priors["alpha"] == fr.Uniform(0, 1)


@fr.ode({"rho": lambda Omega_de: Omega_de}, dark_energy=lambda rho: rho)
def flat_decay(z, rho, fluids):
    return 0.1 * rho / (fluids + rho) ** 0.5


@pytest.mark.parametrize(
    "model",
    [
        "ft-power-law",
        "fq-exponential",
        fr.expansion(lambda z, fluids, Omega_m: fluids + 1 - Omega_m),
        flat_decay,
    ],
)
def test_equations_for_flat_space_are_never_given_curved_distances(model):
    fr.define(model, "desi-dr2", fixed={"Omega_k": 0})
    with pytest.raises(fr.InputError, match="hold in flat space only"):
        fr.define(model, "desi-dr2", priors={"Omega_k": (-0.1, 0.1)})


def test_a_models_radiation_is_not_listed_where_early_data_replace_it():
    model = fr.dark_energy(lambda z, Omega_r: 1 + Omega_r * z, Omega_r=5e-5)
    assert fr.define(model, "desi-dr2").space.fixed == {"Omega_r": 5e-5}
    early = fr.define(model, "planck-distance")
    assert "Omega_r" not in early.space.fixed and "Omega_r is no parameter" in early.remarks[0]


@pytest.mark.parametrize("name", ["gamma", "mu0"])
def test_a_namesake_in_the_users_code_never_switches_on_a_test_of_gravity(name):
    function = {"gamma": lambda gamma: 1 + gamma, "mu0": lambda mu0: 1 + mu0}[name]
    prior, lcdm = {name: fr.Uniform(0, 1)}, fr.load_model("lcdm")
    own = fr.likelihood(function)
    for model, data in (lcdm, [own]), (lcdm.deriving(x=function), []), (lcdm.where(function), []):
        for setting in {"priors": prior}, {"fixed": {name: 0.5}}:
            with pytest.raises(fr.InputError, match=f"takes {name} too"):
                fr.define(model, ["gold-2018", *data], **setting)
    declared = fr.likelihood(function, **prior)
    assert not fr.define(lcdm, ["gold-2018", declared], priors=prior).model.part(GravityTest)
    meant = fr.dark_energy(lambda z: 1 + 0 * z, **prior)
    assert fr.define(meant, ["gold-2018", own], priors=prior).model.part(GravityTest)


def test_a_datasets_parameter_is_not_merged_with_a_namesake_of_the_models():
    facts = fr.Metadata("own", 1, "own", 0.0, None, parameters={"n": fr.Gaussian(1, 0.01)})
    own = type("Own", (), {"facts": facts, "chi2": print, "panels": print})()
    candles = fr.supernova_data([0.1, 0.5], [38.3, 42.3], 0.1, scatter="n")
    model = fr.dark_energy(lambda z, n: (1 + z) ** n, n=fr.Uniform(-2, 2))
    for dataset in own, candles:
        with pytest.raises(fr.InputError, match="rename one"):
            fr.define(model, ["desi-dr2", dataset])


def test_a_gaussian_prior_that_reaches_negative_neutrino_masses_is_refused():
    fr.define("lcdm", ["desi-dr2", "bbn"], priors={"m_nu": "0.06+-0.02"})
    with pytest.raises(fr.InputError, match="m_nu cannot be negative"):
        fr.define("lcdm", ["desi-dr2", "bbn"], priors={"m_nu": "0+-0.1"})
