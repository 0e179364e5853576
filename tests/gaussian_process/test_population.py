import numpy as np

from friedmann.gaussian_process.population import TEMPERED, find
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
