from dataclasses import replace

import numpy as np
import pytest

from friedmann.gaussian_process.population import TEMPERED, find
from friedmann.inference.samplers.exact import infer
from friedmann.inference.target import Target
from friedmann.parameters.priors import Uniform
from friedmann.parameters.space import ParameterSpace

SPACE = ParameterSpace({name: Uniform(-20, 20) for name in "abcdefg"})


def whitened(points, shift=0.0):
    """A sheet a hundred times thinner than it is curved."""
    sheet = (points[:, 0] - points[:, 1] ** 2 / 2 - points[:, 2] * points[:, 3] / 3) / 0.01
    return np.column_stack([sheet, points[:, 1:] - shift])


def target(shift):
    return Target(SPACE, lambda points: -(whitened(points, shift) ** 2).sum(axis=1) / 2)


def test_a_population_finds_a_thin_curved_sheet_and_follows_it():
    rng = np.random.default_rng(0)
    found = find(target(0.0), SPACE.sample(rng, 2000), rng)
    for shift, population in ((0.0, found), (1.5, find(target(1.5), found.tempered, rng))):
        for points, power in ((population.posterior, 1), (population.tempered, TEMPERED)):
            normal = whitened(points, shift) * np.sqrt(power)
            assert len(np.unique(points, axis=0)) == len(points) > 350
            np.testing.assert_allclose(normal.mean(axis=0), 0, atol=0.2)
            np.testing.assert_allclose(normal.std(axis=0), 1, atol=0.15)


@pytest.mark.parametrize("shift", [0.0, 2.0])
def test_a_fit_goes_on_from_a_wide_search_without_bias(shift):
    """Of two modes, one has 5% of the mass. With a shift the search was of other data, as for a mock."""
    space, rng = ParameterSpace({name: Uniform(-20, 20) for name in "abc"}), np.random.default_rng(0)

    def two_modes(centre):
        def log_likelihood(points):
            heavy, light = (-(((points - at) / 0.5) ** 2).sum(axis=1) / 2 for at in (centre / 2, 12))
            return np.logaddexp(heavy + np.log(0.95), light + np.log(0.05))

        return Target(space, log_likelihood)

    proposals = find(two_modes(0.0), space.sample(rng, 2000), rng, wide=True).proposals
    posterior = infer(replace(two_modes(shift), tempered=proposals), 0)
    assert len(proposals) > 2 and posterior.passed
    assert posterior.log_evidence == pytest.approx(3 * np.log(0.5 * np.sqrt(2 * np.pi) / 40), abs=0.03)
    assert np.average(posterior.samples["a"] > 6, weights=posterior.weights) == pytest.approx(0.05, abs=0.01)
