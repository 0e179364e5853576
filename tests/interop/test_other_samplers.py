"""A Problem in the hands of emcee and Cobaya."""

import cobaya
import emcee
import numpy as np
import pytest

import friedmann as fr
from friedmann.inference.estimates import estimates_from_samples


@pytest.fixture(scope="module")
def problem():
    return fr.define("lcdm", "chronometers")


@pytest.fixture(scope="module")
def posterior(problem):
    return fr.fit(problem)


def assert_matches(points, weights, posterior):
    for name, column in zip(posterior.sampled, points.T, strict=True):
        found, expected = estimates_from_samples({name: column}, weights, {})[name], posterior[name]
        assert (found.mean, found.sd) == pytest.approx((expected.mean, expected.sd), abs=0.2 * expected.sd)


def test_emcee_samples_a_problem(problem, posterior):
    sampler = emcee.EnsembleSampler(64, 2, problem, vectorize=True)
    start = problem.space.sample(np.random.default_rng(0), 64)
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(0).get_state()), 600)
    points = sampler.get_chain(discard=200, flat=True)
    assert_matches(points, np.ones(len(points)), posterior)
    one_by_one = emcee.EnsembleSampler(64, 2, problem, parameter_names=list(problem.names))
    assert one_by_one.compute_log_prob(start)[0] == pytest.approx(problem(start))


def test_cobaya_samples_a_problem(problem, posterior):
    options = {"seed": 0, "max_samples": 1500, "Rminus1_stop": 0, "burn_in": 50, "learn_proposal": False}
    covariance = {"covmat": np.cov(posterior.draw(500).T), "covmat_params": list(problem.names)}
    _, sampler = cobaya.run(fr.to_cobaya(problem) | {"sampler": {"mcmc": options | covariance}})
    chain = sampler.products()["sample"].data
    assert_matches(chain[list(problem.names)].to_numpy(), chain["weight"].to_numpy(), posterior)


def test_cobaya_sees_every_kind_of_prior_and_the_cuts():
    problem = fr.define("cpl", "chronometers", priors={"H0": "70+-3", "Omega_m": "log:0.1:0.9"})
    model = cobaya.get_model(fr.to_cobaya(problem))
    point = {"H0": 68.0, "Omega_m": 0.3, "w0": -0.9, "wa": 0.2}
    assert model.logpost(point) == pytest.approx(problem(point))
    assert model.logpost(point | {"wa": 1.0}) == -np.inf
