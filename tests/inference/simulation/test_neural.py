from dataclasses import replace

import numpy as np
import pytest

import friedmann as fr
from friedmann.inference.coordinates import Scaled
from friedmann.inference.posterior import Estimate
from friedmann.inference.samplers import exact
from friedmann.inference.simulation import neural
from friedmann.inference.simulation.reweighting import reweight
from friedmann.inference.weights import moments, normalised, pareto_k
from tests.inference.known_simulators import CHRONOMETERS, assert_close, failed, line


def correlations(posterior):
    covariance = np.cov([posterior.samples[name] for name in posterior.sampled], aweights=posterior.weights)
    return covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))


@pytest.fixture(scope="module")
def chronometers():
    return neural.infer(fr.define().target, seed=1)


def test_the_raw_flow_matches_the_exact_posterior(chronometers):
    assert_close({name: Estimate(**e) for name, e in chronometers.details["raw"].items()}, CHRONOMETERS)
    raw = np.corrcoef(chronometers.diagnostics["raw_samples"].T)
    np.testing.assert_allclose(raw, correlations(exact.infer(fr.define().target, 0, 20_000)), atol=0.03)
    assert chronometers.details["efficiency"] > 0.8


def test_reweighting_gives_the_posterior_and_the_evidence(chronometers):
    assert_close(chronometers.parameters, CHRONOMETERS, 0.03, 0.02)
    assert chronometers.log_evidence == pytest.approx(-127.337, abs=0.02)
    assert chronometers.passed


def test_joint_regions_hold_the_truth(chronometers):
    credibility = chronometers.diagnostics["credibility"]
    assert len(credibility) >= 2000
    for level in (0.68, 0.95):
        assert (credibility < level).mean() == pytest.approx(level, abs=0.03)


def test_two_modes():
    problem = fr.define(fr.formula_model("q**2*(1+z)**3 + 1 - q**2"), priors={"q": "-1:1"})
    posterior = neural.infer(problem.target, 0, simulations=60_000)
    assert_close(posterior.parameters, {"q": (0, 0.5639), "H0": (69.24, 4.13)})
    assert posterior.passed


def test_the_thin_tail_of_cpl_inside_its_constraint(data_folder):
    problem = fr.define("cpl", ["desi-dr2", "pantheon+"])
    posterior = neural.infer(problem.target, 0, simulations=80_000)
    reference = {
        "Omega_m": (0.2982, 0.0248),
        "w0": (-0.8882, 0.0597),
        "wa": (-0.158, 0.461),
        "hrd": (99.72, 0.884),
    }
    assert_close(posterior.parameters, reference)
    null = exact.infer(fr.define("lcdm", problem.datasets).target, 0)
    assert posterior.log_evidence - null.log_evidence == pytest.approx(-2.504, abs=0.1)
    assert problem.space.allows(posterior.diagnostics["raw_samples"]).all()
    assert posterior.passed


def test_too_few_steps_fail_the_calibration():
    assert failed(neural.infer(line(), 0, simulations=32_000, steps=10)) >= {"ranks", "coverage"}


def test_a_gross_feature_fails_a_check():
    bump = line().observed + 5 * (np.abs(np.arange(20) - 10) < 2)
    assert "in distribution" in failed(neural.infer(line(observed=bump), 0, simulations=32_000, steps=300))


def test_data_that_overflow_fail_checks_without_a_crash():
    posterior = neural.infer(line(observed=np.full(20, 1e200)), 0, simulations=32_000, steps=100)
    assert failed(posterior) >= {"in distribution", "importance weights"}


def test_a_flow_far_from_the_likelihood_fails_the_weights():
    target = replace(line(), simulate=lambda points, rng: line().simulate(points + 0.5, rng))
    assert "importance weights" in failed(neural.infer(target, 0, simulations=32_000, steps=300))


def test_reweighting_recovers_a_thin_mode_that_the_flow_lacks():
    network, _ = neural.train(line(), 0, simulations=32_000, steps=300)

    def log_likelihood(points):
        thin = line().log_likelihood(30 * (points - [-2, -0.5]) + [1, -0.5]) + 2 * np.log(30)
        return np.logaddexp(line().log_likelihood(points), thin)

    rng, context = np.random.default_rng(0), network.compression(line().observed[None])
    scaled = Scaled(replace(line(), log_likelihood=log_likelihood))
    draws, *_ = reweight(scaled, network.flow, context, rng)
    mean, _ = moments(scaled.to_points(draws.points), normalised(draws.log_weights()))
    np.testing.assert_allclose(mean, [-0.5, -0.5], atol=0.06)


def test_reweighting_under_a_gaussian_prior_gives_the_evidence():
    space = replace(line().space, priors={"a": fr.Gaussian(0, 2), "b": fr.Uniform(-4, 4)})
    target = replace(line(), space=space)
    posterior, sampled = neural.infer(target, 0, simulations=32_000, steps=300), exact.infer(target, 0)
    assert posterior.log_evidence == pytest.approx(sampled.log_evidence, abs=0.03)
    assert posterior.details["efficiency"] > 0.7


@pytest.mark.parametrize(("shape", "floor"), [(0.3, 0), (0.9, 0), (0.9, 100), (-0.5, 0)])
def test_pareto_k_is_arvizs(shape, floor):
    """Hill's estimator, which divides by the threshold, is far too low where the weights have a floor."""
    arviz = pytest.importorskip("arviz")
    weights = floor + np.random.default_rng(0).random(20_000) ** -shape
    assert pareto_k(weights) == pytest.approx(float(arviz.psislw(np.log(weights))[1]), abs=1e-6)
