"""Targets with known moments and evidence, and the one test that every sampler must pass."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from friedmann.inference.target import Target
from friedmann.parameters.priors import Gaussian, LogUniform, Uniform
from friedmann.parameters.space import ParameterSpace


@dataclass
class Known:
    target: Target
    mean: np.ndarray
    sd: np.ndarray
    log_evidence: float


def space(priors):
    return ParameterSpace({f"x{index}": prior for index, prior in enumerate(priors)})


def gaussian(dimension, correlation):
    sd = np.geomspace(0.05, 0.8, dimension)
    steps = np.abs(np.subtract.outer(np.arange(dimension), np.arange(dimension)))
    mean = np.linspace(-2, 2, dimension)
    density = stats.multivariate_normal(mean, correlation**steps * np.outer(sd, sd))
    target = Target(space([Uniform(-10, 10)] * dimension), lambda x: np.atleast_1d(density.logpdf(x)))
    return Known(target, mean, sd, -dimension * np.log(20))


def banana():
    def log_likelihood(x):
        return stats.norm.logpdf(x[:, 0]) + stats.norm.logpdf(x[:, 1], x[:, 0] ** 2, 0.2)

    target = Target(space([Uniform(-6, 6), Uniform(-5, 45)]), log_likelihood)
    return Known(target, np.array([0, 1]), np.sqrt([1, 2.04]), -np.log(12 * 50))


def unequal_modes():
    shares, widths = np.array([0.8, 0.2]), np.array([0.5, 0.08])
    centres = np.array([[-4.0, -3, 0], [5, 4, 2]])

    def log_likelihood(x):
        parts = stats.norm.logpdf(x[:, None], centres, widths[:, None]).sum(axis=2) + np.log(shares)
        return np.logaddexp(*parts.T)

    mean = shares @ centres
    sd = np.sqrt(shares @ (widths[:, None] ** 2 + (centres - mean) ** 2))
    return Known(Target(space([Uniform(-10, 10)] * 3), log_likelihood), mean, sd, -3 * np.log(20))


def prior_edge():
    """A peak beyond a flat prior's end, beside a Gaussian and a log-uniform prior."""

    def log_likelihood(x):
        return stats.norm.logpdf(x[:, 0], -1) + stats.norm.logpdf(x[:, 1], 3, 0.5) + np.log(x[:, 2]) - x[:, 2]

    cut, exponential = stats.truncnorm(1, 21, loc=-1), stats.truncexpon(99.99, loc=0.01)
    log_evidence = (
        np.log(stats.norm.sf(1) / 20) + stats.norm.logpdf(3, 0, np.sqrt(1.25)) - 0.01 - np.log(np.log(1e4))
    )
    target = Target(space([Uniform(0, 20), Gaussian(0, 1), LogUniform(0.01, 100)]), log_likelihood)
    mean, sd = [cut.mean(), 2.4, exponential.mean()], [cut.std(), np.sqrt(0.2), exponential.std()]
    return Known(target, np.array(mean), np.array(sd), log_evidence)


CASES = {
    "correlated": lambda: gaussian(4, 0.98),
    "banana": banana,
    "unequal modes": unequal_modes,
    "prior edge": prior_edge,
    "15 dimensions": lambda: gaussian(15, 0.7),
}


def assert_matches(posterior, known):
    estimates = [posterior[name] for name in known.target.space.names]
    shifts = (np.array([estimate.mean for estimate in estimates]) - known.mean) / known.sd
    np.testing.assert_allclose(shifts, 0, atol=0.05, err_msg="means")
    np.testing.assert_allclose([estimate.sd for estimate in estimates], known.sd, rtol=0.05, err_msg="widths")
    if posterior.log_evidence is not None:
        np.testing.assert_allclose(posterior.log_evidence, known.log_evidence, atol=0.1, err_msg="evidence")
    assert posterior.passed, posterior.checks
