import numpy as np
import pytest
from scipy import stats

import friedmann as fr
from friedmann.problem.solve import solve

Z = np.linspace(0.1, 2, 5)
RATE = 70 * np.sqrt(0.3 * (1 + Z) ** 3 + 0.7)


def checks(posterior):
    return {check.name: check for check in posterior.checks}


def failed(posterior):
    return [check.name for check in posterior.checks if not check.passed]


def fit(*arguments, **choices):
    return solve(fr.define(*arguments, **choices), ess=1000)


def test_a_bad_fit_to_one_dataset_is_not_hidden_by_a_too_good_fit_to_another():
    z = np.linspace(0.1, 2, 400)
    noiseless = fr.hubble_data(z, 70 * np.sqrt(0.3 * (1 + z) ** 3 + 0.7), np.ones(400), name="many")
    scattered = fr.hubble_data(Z, RATE + np.array([15, -15, 15, -15, 15]), np.full(5, 5), name="few")
    posterior = fit("lcdm", [noiseless, scattered])
    assert failed(posterior) == ["goodness of fit"]
    assert "few alone" in checks(posterior)["goodness of fit"].detail


@pytest.mark.parametrize(("gap", "verdict"), [(2.0, []), (5.0, ["datasets agree"])])
@pytest.mark.parametrize("form", ["dataset", "likelihood", "prior"])
def test_tension_in_one_parameter_is_the_gap_over_its_error_in_any_form(form, gap, verdict):
    data, ours = fr.hubble_data(Z, RATE, 0.02 * RATE), 70 * 0.02 / np.sqrt(5)
    other = 70 + gap * np.hypot(ours, 1.0)
    second = {
        "dataset": [fr.hubble_data([1e-9], [other], [1.0], name="local")],
        "likelihood": [fr.likelihood(lambda H0: -((H0 - other) ** 2) / 2)],
        "prior": [],
    }[form]
    priors = {} if second else {"H0": fr.Gaussian(other, 1)}
    posterior = fit("lcdm", [data, *second], priors=priors, fixed={"Omega_m": 0.3})
    assert list(posterior.details["tension"].values()) == pytest.approx([gap], abs=0.02)
    assert failed(posterior) == verdict


def test_two_shared_parameters_are_two_degrees_of_freedom():
    def gaussian(rate, matter):
        return fr.likelihood(lambda H0, Omega_m: -((H0 - rate) ** 2 + ((Omega_m - matter) / 0.01) ** 2) / 2)

    posterior = fit("lcdm", [gaussian(68, 0.3), gaussian(71, 0.33)])
    assert list(posterior.details["tension"].values()) == pytest.approx(
        [stats.norm.isf(stats.chi2.sf(9, 2) / 2)], abs=0.02
    )
    assert len(posterior.chi2_by_data) == 2
    assert sum(posterior.chi2_by_data.values()) == pytest.approx(9, abs=0.01)


@pytest.mark.parametrize(
    "data",
    [
        ["desi-dr2", fr.likelihood(lambda Omega_m: -((max(Omega_m - 0.2, 0) / 0.005) ** 2) / 2)],
        [fr.hubble_data([0.1], [90], [1]), fr.hubble_data([0.5], [78], [1])],
    ],
    ids=["one-sided limit", "valleys that cross outside the prior"],
)
def test_data_that_contradict_each_other_fail_though_their_curvatures_share_nothing(data):
    assert failed(fit("lcdm", data)) == ["datasets agree"]


def test_data_that_share_no_parameter_get_no_verdict_on_agreement():
    assert "datasets agree" not in checks(fit("lcdm", ["union3", "sh0es"]))


@pytest.mark.parametrize("ladder", ["pantheon+sh0es", "sh0es"])
def test_the_hubble_tension_fails_the_agreement_and_not_the_goodness(ladder, data_folder):
    posterior = fit("lcdm", ["desi-dr2", "planck-distance", ladder])
    assert failed(posterior) == ["datasets agree"]
    assert 4 < posterior.details["tension"][f"{ladder} and the rest"] < 6


def test_a_tension_with_emulated_spectra_is_given_as_a_lower_limit(data_folder):
    """The fit to the CMB alone is held near the joint one, where the emulator is right."""
    emulated = solve(fr.emulate(fr.define("lcdm", ["planck", "desi-dr2"])), ess=500)
    assert "tension is at least" in checks(emulated)["datasets agree"].detail
    assert "at least" not in checks(fit("lcdm", ["planck-early", "desi-dr2"]))["datasets agree"].detail


def test_parameters_that_their_priors_hold_cost_no_degree_of_freedom():
    data = fr.hubble_data(Z, RATE + np.array([8, -8, 8, -8, 8]), np.full(5, 5))
    priors = {"H0": "70+-0.01", "Omega_m": "0.3+-0.0001", "w0": "-1+-0.001", "wa": "-0.001:0.001"}
    posterior = fit("cpl", data, priors=priors)
    assert posterior.passed
    assert "for 5 degrees" in checks(posterior)["goodness of fit"].detail
    assert "for 3 degrees" in checks(fit("lcdm", data))["goodness of fit"].detail


@pytest.mark.parametrize("others", [[], ["desi-dr2"]])
@pytest.mark.parametrize(
    ("power", "factor", "passed"), [(1, 1, True), (1, 1.7, True), (1, 10, False), (2, 1, False)]
)
def test_errors_that_are_plainly_too_large_fail(power, factor, passed, others):
    z = np.linspace(0.1, 2, 31)
    rate, sigma = 70 * np.sqrt(0.3 * (1 + z) ** 3 + 0.7), np.full(31, 5.0)
    rate += sigma * np.random.default_rng(0).standard_normal(31)
    posterior = fit("lcdm", [fr.hubble_data(z, rate, factor * sigma**power), *others])
    assert failed(posterior) == ["goodness of fit"] * (not passed)


def test_a_model_with_no_free_parameter_is_scored():
    milne = fr.formula_model("Omega_k*(1+z)**2")
    posterior = solve(problem := fr.define(milne, "union3", fixed={"Omega_k": 1}))
    assert posterior.chi2_min == pytest.approx(39.3, abs=0.05)
    assert posterior.log_evidence == pytest.approx(problem.log_likelihood(np.empty((1, 0)))[0])
    assert "for 21 degrees" in checks(posterior)["goodness of fit"].detail
    matter = solve(fr.define(fr.formula_model("(1+z)**3"), "union3"))
    assert failed(matter) == ["goodness of fit"]


@pytest.mark.solver
def test_a_tension_that_lies_beyond_the_joint_posterior_is_found_and_confirmed_by_class(data_folder):
    """Planck's spectra alone prefer Omega_k = −0.044 to zero by Δχ² = 11, forty of this prior's σ away."""
    posterior = fr.fit("lcdm", "planck", priors={"Omega_k": "0.008+-0.001"}, ess=1000)
    assert failed(posterior) == ["datasets agree"]
    assert checks(posterior)["emulator at the separate fits"].passed
    assert 3.3 < max(posterior.details["tension"].values()) < 4.6
