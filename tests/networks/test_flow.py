import numpy as np
import pytest
from scipy import stats

from friedmann.networks.flow_training import train_flow
from friedmann.parameters.space import lattice

CONTEXT = np.array([[0.05, 0.5]])


def trained(seed, steps):
    """Uniform points seen through noise of 0.1: the posterior is a product of cut normals."""
    rng = np.random.default_rng(0)
    points = rng.random((40_000, 2))
    context = points + 0.1 * rng.standard_normal(points.shape)
    return train_flow(points, context, slice(-4000), slice(-4000, None), steps, seed)


@pytest.fixture(scope="module")
def flow():
    return trained(0, 1200)


def test_it_learns_a_posterior_that_presses_on_a_face(flow):
    points, _ = flow.sample(lattice(20_000, 2), CONTEXT)
    exact = stats.truncnorm(-CONTEXT[0] / 0.1, (1 - CONTEXT[0]) / 0.1, CONTEXT[0], 0.1)
    np.testing.assert_allclose(points.mean(axis=0), exact.mean(), atol=0.006)
    np.testing.assert_allclose(points.std(axis=0), exact.std(), rtol=0.05)


@pytest.mark.parametrize("widen", [1, 2])
def test_the_density_is_normalised_and_is_that_of_the_draws(flow, widen):
    grid = lattice(50_000, 2)
    density = np.exp(flow.log_density(grid, CONTEXT, widen))
    assert density.mean() == pytest.approx(1, abs=0.003)
    points, log_density = flow.sample(grid, CONTEXT, widen)
    np.testing.assert_allclose((points**2).mean(axis=0), density @ grid**2 / len(grid), rtol=0.01)
    np.testing.assert_allclose(log_density, flow.log_density(points, CONTEXT, widen), atol=1e-6)


@pytest.mark.parametrize("far", [-3, 50, 1e300, np.nan])
def test_draws_stay_in_the_cube_whatever_the_context(flow, far):
    points, _ = flow.sample(np.vstack([lattice(500, 2), [0, 0], [1, 1]]), np.full((1, 2), far))
    assert ((points >= 0) & (points <= 1)).all()
    assert (points.std(axis=0) > 0).all()
    assert flow.log_density(np.array([[1.01, 0.5]]), CONTEXT)[0] == -np.inf


def test_the_same_seed_gives_the_same_flow():
    first, again, other = (trained(seed, 100).layers[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
