"""A fault in a user's code never becomes a quiet zero likelihood."""

import math
import re
import sys

import numpy as np
import pytest

import friedmann as fr
from friedmann.problem.lost_region import lost_region
from friedmann.problem.model_check import check_model
from friedmann.problem.solve import solve
from friedmann.usercode.faults import watching

CUT = "no error cuts the posterior"


def fit(model, data):
    return solve(fr.define(model, data, fixed={"hrd": 101.5}), ess=1000)


def failures(posterior):
    return {check.name: check.detail for check in posterior.checks if not check.passed}


def likelihood_above(edge, root):
    return fr.likelihood(lambda Omega_m: 0 * root(Omega_m - edge))


def model_above(edge, root):
    return fr.dark_energy(lambda z, Omega_m: 1 + 0 * z * root(Omega_m - edge))


@pytest.mark.parametrize(
    ("root", "cause"), [(math.sqrt, "(?i)ValueError.*test_faults.py, line"), (np.sqrt, "(?i)nan")]
)
def test_an_error_that_cuts_the_posterior_fails_a_check(root, cause):
    for posterior in (
        fit("lcdm", ["desi-dr2", likelihood_above(0.3, root)]),
        fit(model_above(0.3, root), "desi-dr2"),
    ):
        assert list(failures(posterior)) == [CUT]
        assert re.search(cause, failures(posterior)[CUT])
        assert "/" not in failures(posterior)[CUT]


class Own:
    """A dataset as a class, whose χ² is a function of Omega_m."""

    def __init__(self, score, **needs):
        self.score, self.facts = score, fr.Metadata("own", 1, "own", 0.0, None, fr.Requirements(**needs))

    def chi2(self, predictions):
        return self.score(predictions.values["Omega_m"])

    def panels(self, predictions):
        return []


@pytest.mark.parametrize(
    "score",
    [
        lambda matter: 0 * np.sqrt(matter - 0.3),
        lambda matter: 0 * np.ma.sqrt(matter - 0.3),
        lambda matter: np.where(matter < 0.3, -np.inf, 0),
    ],
)
def test_a_dataset_object_without_a_value_in_the_posterior_fails_a_check(score):
    assert re.match("own returned (nan|-inf)", failures(fit("lcdm", ["desi-dr2", Own(score)]))[CUT])


def test_a_dataset_object_may_rule_points_out_and_is_told_of_nan_elsewhere():
    posterior = fit("lcdm", ["desi-dr2", Own(lambda m: np.where(m < 0.3, np.inf, 0 * np.sqrt(0.6 - m)))])
    assert posterior.passed and any("own returned nan" in remark for remark in posterior.remarks)


@pytest.mark.parametrize("needs", [{"early": True, "r_d": True}, {"growth": True, "z_max": 1.0}])
def test_a_dataset_object_is_not_blamed_for_a_prediction_that_the_model_lacks(needs):
    ending = fr.dark_energy(lambda z: np.where(z > 20, np.nan, 1))
    for model, blamed in (ending, False), ("lcdm", True):
        problem = fr.define(model, Own(lambda matter: np.nan * matter, **needs))
        with watching() as faults:
            problem.chi2(problem.space.sample(np.random.default_rng(0), 32))
        assert any("own" in fault for fault in faults) == blamed


def test_a_dataset_object_that_sums_over_universes_is_refused():
    with pytest.raises(fr.InputError, match="one number for each universe"):
        fit("lcdm", ["desi-dr2", Own(lambda matter: np.sum((matter - 0.3) ** 2))])


def nan_below(edge, value):
    return 0 * np.sqrt(value - edge)


def unfinished(z, Omega_m):
    """Λ, but with no value beyond z = 20 if Omega_m < 0.3."""
    return np.where((z > 20) & (Omega_m < 0.3), np.nan, 1)


LCDM = fr.load_model("lcdm")


@pytest.mark.parametrize(
    ("model", "data", "priors", "cause"),
    [
        (fr.formula_model("Omega_m*((1+z)**3 - 1) + 1 + 0*sqrt(Omega_m - 0.3)"), [], {}, "NaN at z = 0 "),
        (fr.formula_model("-1 + 0*sqrt(Omega_m - 0.3)", "w"), [], {}, "w(z) gives NaN"),
        (fr.deceleration(lambda z, Omega_m: Omega_m + nan_below(0.3, Omega_m)), [], {}, "q(z) gives NaN"),
        (LCDM.with_gravity(lambda z, Omega_m: 1 + nan_below(0.3, Omega_m)), ["gold-2018"], {}, "gravity"),
        (fr.dark_energy(unfinished), ["gold-2018"], {}, "NaN at z = 2"),
        (fr.dark_energy(unfinished), ["bbn"], {}, "NaN at z = 2"),
        (fr.dark_energy(unfinished), [], {"age": "13.7+-1"}, "NaN at z = 2"),
        (LCDM.deriving(x=lambda Omega_m: nan_below(0.3, Omega_m)), [], {"x": "0+-1"}, "x, which has a prior"),
    ],
    ids=["e2", "w", "q", "mu", "early growth", "sound horizon", "age", "derived prior"],
)
def test_nan_in_any_part_of_a_model_cuts_the_posterior_in_the_open(model, data, priors, cause):
    problem = fr.define(model, ["desi-dr2", *data], priors=priors)
    centre = {"Omega_m": 0.3, "hrd": 101.5, "sigma8": 0.8, "H0": 68, "omega_b": 0.022, "omega_cdm": 0.116}
    rng = np.random.default_rng(0)
    draws = np.array([centre[name] for name in problem.names]) * rng.normal(
        1, 0.02, (3000, len(problem.names))
    )
    with np.errstate(all="ignore"):
        (check,), _ = lost_region(problem, draws[np.isfinite(problem(draws))], [])
    assert not check.passed and cause in check.detail


def test_a_universe_without_a_transition_is_no_fault_of_what_derives_from_it():
    problem = fr.define(LCDM.deriving(a_t=lambda z_t: 1 / (1 + z_t)), "union3", priors={"a_t": "0.6+-0.1"})
    with watching() as faults:
        assert problem.chi2(np.array([[0.995]]))[0] == np.inf
    assert not faults


def test_an_error_far_from_the_posterior_is_reported_with_its_cost_in_evidence():
    posterior = fit("lcdm", ["desi-dr2", likelihood_above(0.2, math.sqrt)])
    assert posterior.passed
    assert "ValueError" in posterior.fault
    remark = posterior.remarks[posterior.remarks.index(posterior.fault) + 1]
    assert float(remark.rstrip(".").split()[-1]) == pytest.approx(-np.log(0.79 / 0.98), abs=0.04)


def test_a_cut_that_is_meant_or_physical_is_no_fault():
    meant = fr.likelihood(lambda Omega_m: 0.0 if Omega_m > 0.3 else -np.inf)
    ending = fr.expansion(
        lambda z, Omega_m: np.where((Omega_m < 0.3) & (z > 1), -1, Omega_m * ((1 + z) ** 3 - 1) + 1)
    )
    for posterior in fit("lcdm", ["desi-dr2", meant]), fit(ending, "desi-dr2"):
        assert posterior.passed
        assert posterior.samples["Omega_m"].min() >= 0.3


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (fr.dark_energy(lambda z: 1 + 1e-3 * np.random.default_rng().normal() * z), [], "different numbers"),
        ("lcdm", [fr.likelihood(lambda H0: np.random.default_rng().normal())], "different numbers"),
        ("lcdm", [Own(lambda m: np.random.default_rng().normal(size=len(m)))], "different numbers for"),
        ("lcdm", [Own(lambda m: 0 * m + m[0])], "alone and in a batch"),
        (fr.dark_energy(lambda z: sys.exit(0)), [], "SystemExit"),
        ("lcdm", [fr.likelihood(lambda H0: sys.exit(0))], "SystemExit"),
        (fr.dark_energy(a=fr.Uniform(-1, 1))(lambda z, a: -1 + a * z / (1 + z)), [], "equation_of_state"),
        (fr.dark_energy(lambda z, w0: w0 + 0.1 * z), [], "negative today in 7"),
        (fr.load_model("wcdm").where(lambda w0: math.sqrt(w0 + 2) < 2), [], "Cannot evaluate the constraint"),
        (fr.formula_model("(1+z)**2"), [], "only a parameter named Omega_k"),
    ],
)
def test_what_has_no_posterior_is_refused_before_sampling(model, data, message):
    with pytest.raises(fr.InputError, match=message):
        check_model(fr.define(model, ["desi-dr2", *data]))


def test_the_callers_floating_point_settings_do_not_matter():
    with np.errstate(all="raise"):
        problem = fr.define("cpl", ["desi-dr2", "union3"])
        assert problem([0.3, 5, 0, 100]) == -np.inf
        assert solve(problem, ess=1000).passed
