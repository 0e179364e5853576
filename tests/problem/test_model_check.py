import math

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

from friedmann.cosmology.formula import formula_model
from friedmann.cosmology.functions import dark_energy
from friedmann.cosmology.histories.field import potential
from friedmann.cosmology.histories.ode import ode
from friedmann.cosmology.models.catalogue import MODELS
from friedmann.datasets.user.likelihood import likelihood
from friedmann.errors import InputError
from friedmann.parameters.priors import Uniform
from friedmann.problem.define import define
from friedmann.problem.model_check import check_model

UNIT = Uniform(0, 1)
LCDM = "Omega_m*(1+z)**3 + 1 - Omega_m"


def check(model, data="chronometers", fixed=None, **priors):
    if isinstance(model, str) and model not in MODELS:
        model = formula_model(model)
    return check_model(define(model, data, priors=priors, fixed=fixed))


@pytest.mark.parametrize("name", MODELS)
def test_no_false_alarm_in_the_catalogue(name):
    early = [["desi-dr2", "bbn"]] if not MODELS[name].refusal("horizon") else []
    late = [] if name in ("axion-ede", "hu-sawicki") else ["chronometers", "desi-dr2", "union3"]
    for data in [*late, *early]:
        assert all("of the prior" in remark for remark in check(name, data))


def test_an_ordinary_model_earns_no_remark():
    assert check("cpl", ["desi-dr2", "union3"]) == ()
    assert check("q**2*(1+z)**3 + 1 - q**2", q="-1:1") == ()


def test_h0_must_be_the_rate_today():
    with pytest.raises(InputError, match=r"H\(0\) ≠ H0.*is 1\.\d+ for H0 = "):
        check("Omega_m*(1+z)**3 + 0.7")
    (remark,) = check(f"{LCDM} + 9e-5*(1+z)**4")
    assert "4.5e-05" in remark
    with pytest.raises(InputError, match=r"H\(0\) ≠ H0.*is 1\.0009 for"):
        check(f"{LCDM} + 9e-4")  # 0.03 km/s/Mpc, a tenth of the error from DESI and the CMB


def test_negative_h2_is_a_remark_with_its_redshift_and_share():
    """1 + b z turns negative before the last chronometer, at 1.965, for b < −0.509."""
    (remark,) = check("1 + b*z", b="-1:1")
    assert "is negative at z = 1.3" in remark or "is negative at z = 1.4" in remark
    assert int(remark.split("about ")[1].split("%")[0]) == pytest.approx(24.6, abs=4)


def test_losing_nearly_all_of_the_prior_is_an_error():
    with pytest.raises(InputError, match=r"negative at z = 0\.\d+.* 100.0% of the prior"):
        check("1 + b*z", b="-3:-1")
    with pytest.raises(InputError, match=r"not finite at z = 1(\.0\d)? in"):
        check(f"{LCDM} + 0*sqrt(1 - z)")


def test_the_early_universe_is_checked_only_for_early_data():
    assert check("finite-temperature", "desi-dr2", Omega_Lambda2="-2e-4:0", Omega_m="0.2:0.4") == ()
    (remark,) = check("finite-temperature", ["desi-dr2", "bbn"], Omega_Lambda2="-2e-4:0")
    assert "negative" in remark


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda z, a: a * z, "zero today"),
        (lambda z, a: np.sin(a * z) / z, "not finite at z = 0"),
        (lambda z, a: math.log(-1 - a - z), r"raised ValueError.*test_model_check.py, line"),
        (lambda z, a: math.sqrt(0.1 * a - z), r"of the prior. <lambda> raised ValueError"),
        (lambda z, a: np.exp(cumulative_trapezoid(a / (1 + z), z, initial=0)), "depends on which others"),
        (lambda z, a: 1 + z, "a of <lambda> changes nothing: use it"),
        (lambda z, a: a * (1 + z), "A factor on the whole"),
        (lambda z, a: np.where(z > 5, a, 1), "nothing that these data measure"),
    ],
)
def test_invalid_densities(function, message):
    with pytest.raises(InputError, match=message):
        check(dark_energy(a=UNIT)(function))


def test_an_equation_that_always_raises_says_why():
    with pytest.raises(InputError, match="raised ValueError"):
        check(ode({"E2": 1}, a=UNIT)(lambda z, E2, a: math.log(-a)))


def test_a_faulty_derived_quantity_is_found_before_sampling():
    with pytest.raises(InputError, match="Omega_x"):
        check(MODELS["lcdm"].deriving(x=lambda Omega_x: Omega_x))


def test_a_parameter_may_act_in_a_corner_of_the_prior():
    model = dark_energy(a=UNIT, b=UNIT)(lambda z, a, b: 1 + np.where(a > 0.97, b * z, 0))
    assert check(model) == ()


@pytest.mark.parametrize(
    ("model", "data", "priors", "names"),
    [
        ("finite-temperature", "chronometers", {"Omega_k": "-0.3:0.3"}, "Omega_k and Omega_Lambda3"),
        ("1 + a*b*z + c*z**2", "union3", {"a": "0:1", "b": "log:1e-4:1", "c": "0:1"}, "a and b"),
        ("(a + b)*(1+z)**3 + 1 - a - b", "desi-dr2", {"a": "0:0.5", "b": "0:0.5"}, "a and b"),
        ("1 + z*H0*a/70", "chronometers", {"a": "0:1"}, None),
        ("1 + z*H0*a/70", "union3", {"a": "0:1"}, "H0 and a"),
        ("finite-temperature", "desi-dr2", {"Omega_k": "-0.3:0.3"}, None),
        ("finite-temperature", "chronometers", {"Omega_k": "0+-0.01"}, None),
        (
            "1 + a*z + b*z**2 + c*z**3 + d*z**4 + f*z**5 + g*z**6",
            "union3",
            dict.fromkeys("abcdfg", UNIT),
            None,
        ),
    ],
)
def test_exact_degeneracies_are_named_and_near_ones_pass(model, data, priors, names):
    if names is None:
        assert all("of the prior" in remark for remark in check(model, data, **priors))
        return
    with pytest.raises(InputError, match=f"^{names} are exactly degenerate"):
        check(model, data, **priors)


def test_spectra_see_early_parameters_without_a_solver(data_folder):
    (remark,) = check("finite-temperature", "planck", N_eff="2:4", Omega_k="-0.01:0.01", omega_cdm="0.1:0.14")
    assert "depend on the gauge" in remark
    with pytest.raises(InputError, match="changes nothing"):
        check(dark_energy(a=UNIT)(lambda z, a: 1), "planck")
    with pytest.raises(InputError, match=r"^a and b are exactly"):
        check(dark_energy(a=UNIT, b=UNIT)(lambda z, a, b: (1 + z) ** (a - b)), "planck")


def test_too_few_measurements_are_a_remark():
    assert "3 measurement(s) cannot separate H0 and Omega_k" in check("olcdm", "planck-distance")[-1]


def test_a_users_likelihood_can_break_a_degeneracy_and_give_a_parameter_its_use():
    measurement = likelihood(lambda Omega_k: -0.5 * (Omega_k / 0.01) ** 2)
    check("finite-temperature", ["chronometers", measurement], Omega_k="-0.3:0.3")
    check(dark_energy(a=UNIT)(lambda z, a: 1), ["chronometers", likelihood(lambda a: -(a**2))])


def test_growth_data_look_back_to_the_matter_era():
    bouncing = dark_energy(lambda z, a: 1 + a * z**5, a=Uniform(-1e-3, 1e-3))
    assert not check_model(define(bouncing, "desi-dr2"))
    (remark,) = check_model(define(bouncing, "gold-2018"))
    assert "is negative at z = " in remark and "lowers ln Z" in remark


def test_an_ode_that_adds_its_density_to_the_matter_is_never_rescaled():
    def decay(z, rho, fluids):
        return 0.5 * rho / np.sqrt(fluids + rho)

    def check(start, **options):
        model = ode({"rho": start}, dark_energy=lambda rho: rho, **options)(decay)
        return check_model(define(model, "desi-dr2"))

    assert not check(lambda Omega_m: 1 - Omega_m)
    assert not check(lambda early: early, from_z=2, closed_by={"early": 0.7})
    with pytest.raises(InputError, match="Start it from Omega_de"):
        check(1)
    with pytest.raises(InputError, match="closed_by"):
        check(0.7, from_z=2)


@pytest.mark.parametrize("name", ["V0", "phi_i"])
def test_a_parameter_that_only_scales_a_potential_is_refused(name):
    model = potential(lambda phi, V0: V0 * np.exp(-phi), **{"V0": 1, name: Uniform(0.1, 0.5)})
    with pytest.raises(InputError, match=f"{name} of .* only scales V"):
        check_model(define(model, "desi-dr2"))


def test_the_corner_of_the_prior_that_lcdm_loses_too_is_not_remarked():
    """With Ω_m > 1 the dark energy is negative, and with w > 0 it then makes H² so."""
    problem = define("wcdm", ["desi-dr2", "bbn"])
    universes = problem.predictions(problem.space.sample(np.random.default_rng(0), 500))
    assert np.mean(universes.e2(np.array([1e3]))[:, 0] < 0) > 0.05
    assert check_model(problem) == ()
