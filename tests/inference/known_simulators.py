"""Simulators whose posteriors are known in closed form."""

import numpy as np

from friedmann.inference.target import Target
from friedmann.parameters.priors import Uniform
from friedmann.parameters.space import ParameterSpace

X = np.linspace(0, 1, 20)
DESIGN = np.vstack([np.ones_like(X), X])
LINE_COVARIANCE = np.linalg.inv(DESIGN @ DESIGN.T)
LINE_MEAN = np.array([1.0, -0.5])


def line(half_width=4.0, observed=LINE_MEAN @ DESIGN, **space):
    """A straight line through 20 points with unit noise. The posterior is Gaussian about LINE_MEAN."""
    prior = Uniform(-half_width, half_width)

    def log_likelihood(points):
        return -((points @ DESIGN - observed) ** 2).sum(axis=1) / 2

    return Target(
        ParameterSpace({"a": prior, "b": prior}, **space),
        log_likelihood,
        lambda points, rng: points @ DESIGN + rng.standard_normal((len(points), len(X))),
        observed,
        derived=lambda points: {"end": points.sum(axis=1)},
    )


def line_log_evidence(half_width=4.0):
    return np.log(2 * np.pi * np.sqrt(np.linalg.det(LINE_COVARIANCE)) / (2 * half_width) ** 2)


def failed(posterior):
    return {check.name for check in posterior.checks if not check.passed}


def assert_close(estimates, reference, shift=0.05, stretch=0.05):
    """`reference` holds a mean and a width by name."""
    for name, (mean, sd) in reference.items():
        assert abs(estimates[name].mean - mean) < shift * sd, name
        assert abs(estimates[name].sd / sd - 1) < stretch, name


LINE = {
    "a": (1.0, np.sqrt(LINE_COVARIANCE[0, 0])),
    "b": (-0.5, np.sqrt(LINE_COVARIANCE[1, 1])),
    "end": (0.5, np.sqrt(LINE_COVARIANCE.sum())),
}
# The default problem, by quadrature.
CHRONOMETERS = {
    "H0": (68.219, 3.952),
    "Omega_m": (0.3042, 0.1112),
    "Omega_k": (0.0763, 0.2464),
    "Omega_Lambda": (0.6195, 0.1643),
}
