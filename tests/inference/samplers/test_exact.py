"""The default sampler on thin modes, ridges and funnels, against quadrature."""

import numpy as np
import pytest

from friedmann.inference.samplers import exact, modes
from friedmann.inference.target import Target
from friedmann.parameters.priors import Gaussian, Uniform
from tests.inference.generated_problems import CURVED_RIDGE, SECOND_MODE, Cosmological, Shaped, generate
from tests.inference.known_posteriors import CASES, Known, assert_matches, gaussian, space


def assert_right(problem, seed):
    posterior = problem.fit(seed)
    np.testing.assert_array_less(problem.answer.errors(posterior), 0.05)
    assert posterior.passed, posterior.checks


def failed(posterior):
    return {check.name for check in posterior.checks if not check.passed}


def test_the_quadrature_gives_the_closed_form_of_a_thin_mode_in_a_wide_prior():
    def term(x, y):
        return np.column_stack([(x - 3) / 2, (y - x) / 0.01]), 0

    answer = Shaped([term], [(-500, 900), (-700, 300)], np.array([[1.0], [1.0]])).answer
    np.testing.assert_allclose(answer.mean, [3, 3, 6], atol=2e-3)
    np.testing.assert_allclose(answer.sd, np.sqrt([4, 4.0001, 17.0001]), rtol=2e-3)
    volume = 1400 * 1000 * 2 * (10 + 900 + 700)
    assert answer.log_evidence == pytest.approx(np.log((2 * np.pi) ** 1.5 * 0.02 / volume), abs=2e-3)


@pytest.mark.parametrize("seed", [1, 5, 7, 9, 15, 19, 35])
def test_generated_problems(seed):
    assert_right(generate(seed)[1], seed)


@pytest.mark.parametrize(("problem", "seed"), [(13, 0), (13, 3), (13, 5), (273, 8)])
def test_a_light_mode_and_a_thin_tail_that_searches_reach_from_far_below(problem, seed):
    assert_right(generate(problem)[1], seed)


@pytest.mark.parametrize("problem", [SECOND_MODE, CURVED_RIDGE], ids=["second mode", "curved ridge"])
def test_formulas_under_wide_priors(problem):
    assert_right(problem, 0)


@pytest.mark.parametrize(("method", "seed"), [("exact", 5), ("exact", 9), ("exact", 15), ("metropolis", 0)])
def test_a_thin_second_mode_with_a_fifteenth_of_the_mass(data_folder, method, seed):
    table = np.loadtxt(data_folder.parent / "cases" / "second_mode.csv", delimiter=",", skiprows=1)
    posterior = Cosmological(SECOND_MODE.formula, SECOND_MODE.bounds, *table.T).fit(seed, method)
    assert (posterior["a"].sd, posterior["b"].sd) == pytest.approx((0.194, 2.252), rel=0.03)
    assert method != "exact" or posterior.log_evidence == pytest.approx(-71.704, abs=0.03)
    assert posterior.passed


def test_it_is_the_search_that_finds_a_thin_mode(monkeypatch):
    monkeypatch.setattr(modes.Search, "missed", lambda *_: None)
    with pytest.raises(AssertionError):
        assert_matches(exact.infer((known := CASES["unequal modes"]()).target, 0), known)


def test_a_likelihood_with_ever_more_modes_fails_the_check(monkeypatch):
    """Each search uncovers a mode as heavy as all before it."""
    centres, search = [0.0], modes.Search.run

    def uncovering(self, *arguments):
        centres.append(10.0 * len(centres))
        search(self, *arguments)

    def log_likelihood(x):
        return np.logaddexp.reduce(centres - 200 * (x - centres) ** 2 - 0.9 * np.array(centres), axis=1)

    monkeypatch.setattr(modes.Search, "run", uncovering)
    target = Target(space([Uniform(-1e4, 1e4)]), log_likelihood)
    assert "no missed mode" in failed(exact.infer(target, 0, ess=1000))


def test_a_search_that_never_reaches_the_posterior_is_no_evidence(monkeypatch):
    search = modes.Search.run

    def lost(self, *arguments):
        search(self, *arguments)
        self.returns = 0

    monkeypatch.setattr(modes.Search, "run", lost)
    assert failed(exact.infer(gaussian(1, 0).target, 0, ess=1000)) == {"no missed mode"}


def test_too_few_draws_fail_the_precision(monkeypatch):
    monkeypatch.setattr(exact, "_MOST_DRAWS_PER_SAMPLE", 0.5)
    monkeypatch.setattr(exact, "_MOST_REFITS", 1)
    assert failed(exact.infer(gaussian(1, 0).target, 0)) == {"precision"}


@pytest.mark.parametrize(("ess", "most"), [(1000, 3000), (5000, 13_000), (50_000, 60_000)])
def test_sampling_stops_near_the_size_that_was_asked_for(ess, most):
    posterior = exact.infer(gaussian(4, 0.9).target, 0, ess=ess)
    assert ess <= posterior.ess < most
    assert len(posterior.weights) < 3 * posterior.ess


def test_a_sum_of_many_flat_parameters():
    """Twelve parameters fill their priors, and the data fix only their sum."""
    width, spread = 0.05, np.sqrt(0.05**2 + 1)
    target = Target(space([Uniform(-0.5, 0.5)] * 12), lambda x: -((x.sum(axis=1) / width) ** 2) / 2)
    grid = np.linspace(-0.5, 0.5, 201)
    # The sum of the other eleven is normal but for its kurtosis, −1.2/11.
    others = grid / np.sqrt(11 / 12 + width**2)
    density = np.exp(-(others**2) / 2) * (1 - 1.2 / 11 / 24 * (others**4 - 6 * others**2 + 3))
    sd = np.sqrt(np.trapezoid(density * grid**2) / np.trapezoid(density))
    log_evidence = np.log(width / spread * (1 - 1.2 / 12 / 8))
    assert_matches(exact.infer(target, 0), Known(target, np.zeros(12), np.full(12, sd), log_evidence))


def test_a_hyperparameter_that_scales_seven_others():
    """Data d = s ξ + noise, with unit normal ξ. Given s all is Gaussian, which leaves one integral."""
    data, noise = np.array([1.2, -0.4, 0.8, 0.1, -0.9, 0.3, 0.5]), np.geomspace(0.2, 2, 7)

    def log_likelihood(x):
        return -(((x[:, :1] * x[:, 1:] - data) / noise) ** 2).sum(axis=1) / 2

    s = np.linspace(0.1, 3, 4001)[:, None]
    total = s**2 + noise**2
    mass = np.exp(-(data**2 / total).sum(axis=1) / 2) * (noise / np.sqrt(total)).prod(axis=1)
    means, variances = np.hstack([s, s * data / total]), np.hstack([0 * s, noise**2 / total])
    mean = mass @ means / mass.sum()
    sd = np.sqrt(mass @ ((means - mean) ** 2 + variances) / mass.sum())
    target = Target(space([Uniform(0.1, 3), *[Gaussian(0, 1)] * 7]), log_likelihood)
    assert_matches(exact.infer(target, 0), Known(target, mean, sd, np.log(mass.mean())))


def test_a_narrow_mode_towards_the_edge_of_the_prior_is_seldom_missed():
    def log_likelihood(x):
        narrow = -(((x - [6, 0, 0, 0]) / 0.1) ** 2).sum(axis=1) / 2 + np.log(0.25e4)
        return np.logaddexp(-(x**2).sum(axis=1) / 2, narrow)

    target = Target(space([Uniform(-10, 10)] * 4), log_likelihood)
    means = np.array([exact.infer(target, seed, ess=2000)["x0"].mean for seed in range(100, 130)])
    assert np.sum(abs(means - 1.2) > 0.1) <= 1
