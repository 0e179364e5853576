from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from friedmann.inference.coordinates import Scaled
from friedmann.inference.prior_limits import prior_limits
from friedmann.inference.samplers import exact
from friedmann.inference.samplers.optimiser import best_fit
from friedmann.inference.samplers.profile import _Curve, profile_likelihood, profile_of_derived
from friedmann.inference.target import Target
from friedmann.parameters.priors import Gaussian, Uniform
from tests.inference.known_posteriors import CASES, space


def profile_of(target, name):
    return profile_likelihood(target, exact.infer(target, 0, ess=1000), name, 0)


def test_the_profile_of_a_gaussian_is_its_marginal():
    known = CASES["correlated"]()
    curve, mean, sd = profile_of(known.target, "x2"), known.mean[2], known.sd[2]
    np.testing.assert_allclose(curve.delta_chi2, ((curve.values - mean) / sd) ** 2, atol=2e-3)
    np.testing.assert_allclose(curve.intervals["68.3%"], [(mean - sd, mean + sd)], atol=1e-3 * sd)
    np.testing.assert_allclose(curve.intervals["95%"], [(mean - 1.96 * sd, mean + 1.96 * sd)], atol=2e-3 * sd)


def test_the_profile_ignores_volume_that_the_marginal_feels():
    target = Target(
        space([Uniform(-5, 5), Uniform(-50, 50)]),
        lambda x: -(x[:, 0] ** 2 + (x[:, 1] / np.exp(x[:, 0])) ** 2) / 2,
    )
    np.testing.assert_allclose(profile_of(target, "x0").intervals["68.3%"], [(-1, 1)], atol=2e-3)


def derived_profile(target, function):
    target = replace(target, derived=lambda x: {"y": function(x)})
    return profile_of_derived(target, exact.infer(target, 0, ess=1000), "y", function, 0)


def test_the_profile_of_a_function_of_gaussians_is_that_of_its_argument():
    target = Target(space([Uniform(-9, 9)] * 3), lambda x: -((x - 1) ** 2 / [0.09, 0.16, 1]).sum(axis=1) / 2)
    curve = derived_profile(target, lambda x: np.exp(x[:, 0] + x[:, 1]))
    assert (curve.best, curve.points.shape[1]) == (pytest.approx(np.exp(2), rel=1e-3), 3)
    np.testing.assert_allclose(np.log(curve.intervals["68.3%"]), [(1.5, 2.5)], atol=2e-3)
    np.testing.assert_allclose(np.log(curve.intervals["95%"]), [(1.02, 2.98)], atol=3e-3)


def test_the_profile_of_a_derived_quantity_is_open_where_the_model_ends():
    target = Target(space([Uniform(-9, 9)] * 2), lambda x: -((x - [1.5, 0]) ** 2).sum(axis=1) / 2)
    curve = derived_profile(target, lambda x: np.hypot(*x.T))
    np.testing.assert_allclose(curve.intervals["68.3%"], [(0.5, 2.5)], atol=2e-3)
    assert curve.intervals["95%"] == [(None, pytest.approx(3.46, abs=3e-3))]


def test_two_modes_give_two_intervals():
    target = Target(space([Uniform(-3, 3)]), lambda x: -0.5 * ((x[:, 0] ** 2 - 1) / 0.19) ** 2)
    high = np.sqrt(1.19)
    np.testing.assert_allclose(
        profile_of(target, "x0").intervals["68.3%"], [(-high, -0.9), (0.9, high)], atol=1e-3
    )


def test_an_interval_that_reaches_the_prior_is_open():
    ((lower, upper),) = profile_of(CASES["prior edge"]().target, "x0").intervals["68.3%"]
    assert lower is None
    assert upper == pytest.approx(np.sqrt(2) - 1, abs=2e-3)


# Feldman & Cousins (1998), Table X: the measured mean, and the ends at 68.27% and 95%.
UNIFIED = [
    (-3.0, 0, 0.04, 0, 0.42),
    (-2.0, 0, 0.07, 0, 0.62),
    (-1.0, 0, 0.27, 0, 1.10),
    (0.0, 0, 1.00, 0, 1.96),
    (0.5, 0.02, 1.50, 0, 2.46),
    (1.0, 0.24, 2.00, 0, 2.96),
    (2.0, 1.00, 3.00, 0.35, 3.96),
    (3.0, 2.00, 4.00, 1.14, 4.96),
]


@pytest.mark.parametrize(("row", "sigma"), list(zip(UNIFIED, [0.05, -2] * 4, strict=True)))
def test_feldman_cousins_intervals_are_the_published_ones(row, sigma):
    """With a correlated nuisance parameter, at a lower and at an upper boundary."""

    def log_likelihood(x):
        return -(((x[:, 0] - 1) / sigma - row[0]) ** 2 + (x[:, 1] - x[:, 0] / sigma) ** 2) / 2

    curve = profile_of(
        Target(space([Uniform(*sorted([1, 1 + 50 * sigma])), Uniform(-99, 99)]), log_likelihood), "x0"
    )
    ends = [sorted((np.array(span) - 1) / sigma) for (span,) in curve.feldman_cousins.values()]
    assert curve.boundary == 1
    np.testing.assert_allclose(np.ravel(ends), row[1:], atol=0.01)


@pytest.mark.parametrize("prior", [Uniform(-5, 5), Uniform(-1, 3), Gaussian(0, 1)])
def test_feldman_cousins_needs_one_near_edge(prior):
    curve = profile_of(Target(space([prior]), lambda x: -(x[:, 0] ** 2) / 2), "x0")
    assert (curve.boundary, curve.feldman_cousins) == (None, {})


def test_its_own_gaussian_prior_does_not_enter_a_profile():
    np.testing.assert_allclose(
        profile_of(CASES["prior edge"]().target, "x1").intervals["68.3%"], [(2.5, 3.5)], atol=2e-3
    )


@pytest.mark.parametrize(
    ("case", "peak"), [("15 dimensions", np.linspace(-2, 2, 15)), ("prior edge", [0, 2.4, 1])]
)
def test_best_fit(case, peak):
    target, rng = CASES[case]().target, np.random.default_rng(0)
    found = best_fit(target, target.space.sample(rng, 500), rng)
    np.testing.assert_allclose(found, peak, atol=0.01)


@pytest.mark.parametrize("centre", [0.3, -0.02], ids=["inside", "beyond an edge"])
def test_a_smooth_peak_takes_few_batches(centre):
    rng, batches = np.random.default_rng(0), []
    mixing, peak = 50 * (np.eye(8) + np.triu(rng.normal(size=(8, 8)), 1) / 2), np.append(centre, [0.5] * 7)

    def log_likelihood(x):
        batches.append(len(x))
        return -(((x - peak) @ mixing.T) ** 2).sum(axis=1) / 2

    expected = lsq_linear(mixing, mixing @ peak, (0, 1), tol=1e-14).x
    candidates = abs(expected + rng.normal(size=(500, 8)) @ np.linalg.inv(mixing).T)
    found = best_fit(Target(space([Uniform(0, 1)] * 8), log_likelihood), candidates, rng)
    assert len(batches) < 20
    assert np.ptp(log_likelihood(np.array([found, expected]))) < 1e-4


def test_the_scatter_of_a_solver_does_not_prolong_the_search():
    rng, batches = np.random.default_rng(0), []

    def log_likelihood(x):
        batches.append(len(x))
        return -(x**2).sum(axis=1) / 2 + 2e-4 * np.sin(1e9 * x.sum(axis=1)) ** 31

    found = best_fit(Target(space([Uniform(-9, 9)] * 6), log_likelihood), rng.normal(size=(500, 6)), rng)
    assert len(batches) < 40
    assert found @ found < 2e-3


def test_the_best_fit_stays_in_a_thin_mode():
    def log_likelihood(x):
        return np.logaddexp(-((x + 3) ** 2).sum(axis=1) / 2, 8 - (((x - 6) / 0.02) ** 2).sum(axis=1) / 2)

    rng = np.random.default_rng(0)
    candidates = np.vstack([rng.normal(-3, 1, (50, 2)), rng.normal(6, 0.02, (50, 2))])
    found = best_fit(Target(space([Uniform(-10, 10)] * 2), log_likelihood), candidates, rng)
    np.testing.assert_allclose(found, 6, atol=2e-4)


def test_prior_limits_name_only_what_the_prior_limits():
    priors = [Uniform(0, 20), Uniform(-4, 4), Gaussian(0, 0.5), Gaussian(0, 5)]
    target = Target(space(priors), lambda x: -(x**2).sum(axis=1) / 2)
    first, second = prior_limits(target, exact.infer(target, 0, ess=1000))
    assert first.startswith("x0: the posterior reaches the prior's edge at 0.")
    assert second.startswith("x2 is limited more by its Gaussian prior")


def test_an_end_at_an_edge_is_open_and_one_just_before_it_is_found():
    def log_likelihood(x):
        return np.where((x[:, 0] > -1.5) & (x[:, 0] < 1.97), -(x**2).sum(axis=1) / 2, -np.inf)

    intervals = profile_of(Target(space([Uniform(-5, 5)] * 2), log_likelihood), "x0").intervals
    np.testing.assert_allclose(intervals["68.3%"], [(-1, 1)], atol=1e-3)
    assert intervals["95%"] == [(None, pytest.approx(1.96, abs=1e-3))]


def test_an_edge_that_the_posterior_stops_short_of_is_no_limit():
    target = Target(space([Uniform(0, 1)]), lambda x: -((np.maximum(x[:, 0] - 0.95, 0) / 0.003) ** 2))
    (remark,) = prior_limits(target, exact.infer(target, 0, ess=1000))
    assert "the prior's edge at 0." in remark


def test_noise_at_a_crossing_does_not_split_an_interval():
    curve = _Curve(Scaled(Target(space([Uniform(0, 1)]))), 0, np.array([[0.0], [1]]), None)
    curve.points = np.array([[0.5, 0.59999, 0.6, 0.60001, 0.7, 0.8]]).T
    curve.log_prob = -np.array([0, 1.0001, 0.9999, 1.0002, 4, 0.25]) / 2
    np.testing.assert_allclose(curve.crossings(1.0)[0], [0.6, 0.7 + 0.1 / 1.5], atol=1e-4)
