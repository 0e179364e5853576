"""The default sampler on a known posterior with the size and the shapes of one of cosmic shear."""

import numpy as np
import pytest

import friedmann as fr
from friedmann.inference.samplers.exact import infer
from friedmann.inference.target import Target
from friedmann.parameters.space import ParameterSpace

FLAT, NORMAL = 8, 17
PRIORS = {f"flat{i}": fr.Uniform(-1, 1) for i in range(FLAT)}
PRIORS |= dict.fromkeys(("A1", "eta1", "A2", "eta2"), fr.Uniform(-5, 5)) | {"S": fr.Uniform(-30, 30)}
PRIORS |= {f"normal{i}": fr.Gaussian(0, 1) for i in range(NORMAL)}
RESPONSE = 0.4 * np.random.default_rng(1).standard_normal((6, NORMAL))


def alignment(A, eta):
    """A funnel: where the amplitude vanishes, its slope is free."""
    return -0.5 * (((A * 0.85**eta - 0.4) / 0.35) ** 2 + ((A * 1.1**eta - 0.5) / 0.6) ** 2)


def ridge(first, second):
    """Curved, and cut by the prior."""
    return -0.5 * ((first + 0.3 - 0.8 * second**2) / 0.2) ** 2


def expected_amplitude(x):
    return (
        x[:, 0] ** 2 + 0.5 * x[:, 2] * x[:, 3] + 0.8 * x[:, 8] - 0.5 * x[:, 10] + 0.2 * x[:, 13:].sum(axis=1)
    )


def log_likelihood(x):
    gaussian = ((x[:, 13:] @ RESPONSE.T - 1) ** 2).sum(axis=1) + (x[:, 12] - expected_amplitude(x)) ** 2
    return ridge(*x[:, :2].T) + alignment(*x[:, 8:10].T) + alignment(*x[:, 10:12].T) - gaussian / 2


def truth(count=400_000):
    """Independent draws and ln Z: by quadrature for the pairs, and in closed form for the rest."""
    rng, log_evidence = np.random.default_rng(0), np.log(np.sqrt(2 * np.pi) / 60)
    x = rng.uniform(-1, 1, (count, len(PRIORS)))
    for column, function, end in ((0, ridge, 1), (8, alignment, 5), (10, alignment, 5)):
        grid = np.reshape(np.meshgrid(*[end * np.linspace(-0.999, 0.999, 1000)] * 2), (2, -1))
        weights = np.exp(function(*grid))
        log_evidence += np.log(weights.mean())
        x[:, column : column + 2] = grid.T[rng.choice(len(weights), count, p=weights / weights.sum())]
    covariance, total = (
        np.linalg.inv(np.eye(NORMAL) + RESPONSE.T @ RESPONSE),
        np.eye(6) + RESPONSE @ RESPONSE.T,
    )
    x[:, 13:] = rng.multivariate_normal(covariance @ RESPONSE.sum(axis=0), covariance, count)
    x[:, 12] = expected_amplitude(x) + rng.standard_normal(count)
    return x, log_evidence - (np.linalg.inv(total).sum() + np.linalg.slogdet(total)[1]) / 2


def test_means_widths_and_evidence():
    posterior = infer(Target(ParameterSpace(PRIORS), log_likelihood=log_likelihood), seed=0)
    draws, log_evidence = truth()
    means, widths = np.array([(posterior[name].mean, posterior[name].sd) for name in PRIORS]).T
    assert len(PRIORS) == 30 and posterior.passed
    assert (means - draws.mean(axis=0)) / widths == pytest.approx(0, abs=0.05)
    assert widths / draws.std(axis=0) == pytest.approx(1, abs=0.04)
    assert posterior.log_evidence == pytest.approx(log_evidence, abs=0.04)
