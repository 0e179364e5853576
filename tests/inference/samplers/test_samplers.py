import re
from dataclasses import replace

import numpy as np
import pytest

from friedmann.errors import InputError
from friedmann.inference.samplers import exact, metropolis
from friedmann.inference.samplers.mixture import Mixture
from friedmann.inference.target import Target
from friedmann.parameters.priors import Gaussian, Uniform
from tests.inference.known_posteriors import CASES, Known, assert_matches, space


def failed(posterior):
    return {check.name for check in posterior.checks if not check.passed}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("sampler", [exact, metropolis], ids=["exact", "metropolis"])
def test_known_posteriors(sampler, case):
    known = CASES[case]()
    assert_matches(sampler.infer(known.target, seed=3), known)


@pytest.mark.parametrize("sampler", [exact, metropolis], ids=["exact", "metropolis"])
def test_a_sampler_that_misjudges_its_proposal_fails_the_same_test(sampler, monkeypatch):
    honest = Mixture.log_density
    monkeypatch.setattr(Mixture, "log_density", lambda self, points: 0.7 * honest(self, points))
    known = CASES["correlated"]()
    with pytest.raises(AssertionError, match=r"means|widths|evidence"):
        assert_matches(sampler.infer(known.target, seed=3), known)


@pytest.mark.parametrize("seed", range(4))
def test_exact_finds_a_mode_whose_basin_is_a_three_hundredth_of_the_prior(seed):
    known = CASES["unequal modes"]()
    assert_matches(exact.infer(known.target, seed), known)


def test_exact_follows_data_far_from_a_gaussian_prior():
    target = Target(space([Gaussian(0, 1)]), lambda x: -0.5 * ((x[:, 0] - 12) / 0.1) ** 2)
    posterior = exact.infer(target, 0)
    assert posterior["x0"].mean == pytest.approx(12 / 1.01, abs=0.005)
    assert posterior.log_evidence == pytest.approx(np.log(0.1 / np.sqrt(1.01)) - 72 / 1.01, abs=0.03)


def test_unphysical_parts_of_the_prior_count_against_the_evidence():
    target = Target(space([Uniform(0, 1)] * 2), lambda x: np.where(x[:, 0] < 0.1, 0, np.nan))
    assert exact.infer(target, 0).log_evidence == pytest.approx(np.log(0.1), abs=0.03)


@pytest.mark.parametrize("sampler", [exact, metropolis], ids=["exact", "metropolis"])
def test_a_likelihood_that_is_nowhere_finite_is_refused(sampler):
    with pytest.raises(InputError, match="finite in only"):
        sampler.infer(Target(space([Uniform(0, 1)]), lambda x: np.full(len(x), np.nan)), 0)


def test_short_chains_fail():
    assert "chains converged" in failed(metropolis.infer(CASES["banana"]().target, 0, max_steps=60))


def test_chains_stuck_in_separate_modes_fail():
    recipe = metropolis.FixedRecipe(dict.fromkeys(["x0", "x1"], 0.1), burn_in=300, thinning=5, samples=200)
    target = Target(space([Uniform(-2, 2)] * 2), lambda x: -50 * ((np.abs(x) - 1) ** 2).sum(axis=1))
    assert "chains converged" in failed(metropolis.infer(target, 0, recipe=recipe))


def small_basin(centres, widths, shares):
    """Beside two parameters that are measured tightly."""
    centres, widths, shares = map(np.array, (centres, widths, shares))

    def log_likelihood(x):
        squares = ((x[:, None, 2:] - centres) ** 2).sum(axis=2) / widths**2
        modes = np.log(shares / widths ** centres.shape[1]) - squares / 2
        return np.logaddexp(*modes.T) - ((x[:, :2] / 0.05) ** 2).sum(axis=1) / 2

    mean, dimension = shares @ centres, 2 + centres.shape[1]
    sd = np.sqrt(shares @ (widths[:, None] ** 2 + (centres - mean) ** 2))
    log_evidence = dimension * np.log(np.sqrt(2 * np.pi) / 20) + 2 * np.log(0.05)
    target = Target(space([Uniform(-10, 10)] * dimension), log_likelihood)
    return Known(target, np.append([0, 0], mean), np.append([0.05, 0.05], sd), log_evidence)


@pytest.mark.parametrize(("sampler", "seed"), [(exact, 0), (exact, 1), (exact, 2), (metropolis, 0)])
@pytest.mark.parametrize(
    "modes",
    [([[-3, 0], [6, 6]], [1, 0.02], [0.5, 0.5]), ([[-2] * 6, [3, 4, -3, 2, 5, 1]], [1, 0.3], [0.6, 0.4])],
    ids=["two loose parameters", "six"],
)
def test_a_mode_whose_basin_is_a_three_thousandth_of_the_prior(modes, sampler, seed):
    known = small_basin(*modes)
    assert_matches(sampler.infer(known.target, seed), known)


def test_chains_that_agree_in_missing_a_mode_fail():
    def log_likelihood(x):
        return np.logaddexp(
            -((x[:, 0] / 30) ** 2) / 2 - np.log(30), -(((x[:, 0] - 99) / 1e-3) ** 2) / 2 + np.log(1e3)
        )

    def thin_in_a_wide_funnel(x):
        return np.logaddexp(log_likelihood(x), -8 - np.log(np.abs(x[:, 0] - 99) + 1e-3))

    recipe = metropolis.FixedRecipe({"x0": 60}, burn_in=50, thinning=2, samples=1000)
    posterior = metropolis.infer(Target(space([Uniform(-100, 100)]), thin_in_a_wide_funnel), 0, recipe=recipe)
    assert failed(posterior) - {"precision"} == {"no missed mode"}


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_a_basin_as_small_as_it_claims(seed):
    """The second mode is a spike in a pit, so that no probe near it stands out."""

    def log_likelihood(x):
        pit = -30 - 3 * np.log(((x - [0.9, *[0.5] * 2]) ** 2).sum(axis=1) + 1e-6)
        return np.where(x[:, 0] > 0.88, pit, -(((x - 0.3) / 0.02) ** 2).sum(axis=1) / 2)

    posterior = exact.infer(Target(space([Uniform(0, 1)] * 3), log_likelihood), seed, ess=1000)
    assert posterior["x0"].modes
    assert 0 < float(re.search(r"basin holds ([\d.]+)%", posterior.checks[0].detail)[1]) < 12


@pytest.mark.parametrize("sampler", [exact, metropolis], ids=["exact", "metropolis"])
def test_seed_fixes_the_numbers_and_samples_carry_their_log_posterior(sampler):
    target = replace(CASES["prior edge"]().target, derived=lambda x: {"sum": x.sum(axis=1)})
    first, again, other = (sampler.infer(target, seed, ess=1000) for seed in (1, 1, 2))
    assert first.parameters == again.parameters != other.parameters
    points = target.space.points(first.samples)
    np.testing.assert_allclose(first.log_posterior, target.log_posterior(points), atol=1e-9)
    np.testing.assert_allclose(first.samples["sum"], points.sum(axis=1))
