import numpy as np
from scipy.optimize import approx_fprime

from friedmann.gaussian_process.kriging import Kriging, _loss


def function(points):
    return np.column_stack([np.sin(3 * points[:, 0]) + points[:, 1], points[:, 0] * points[:, 1]])


def test_it_learns_a_smooth_function_through_noise_and_knows_its_error():
    rng = np.random.default_rng(0)
    points, fresh = rng.uniform(-1, 1, (80, 3)), rng.uniform(-1, 1, (500, 3))
    kriging = Kriging.fit(points, function(points) + 1e-3 * rng.standard_normal((80, 2)))
    error = np.sqrt(np.mean(np.sum((kriging(fresh) - function(fresh)) ** 2, axis=1)))
    assert error < 3e-3
    assert 0.4 < np.sqrt(np.mean(kriging.expected_error(fresh) ** 2)) / error < 3
    assert 10 * kriging.lengths[0] < kriging.lengths[1:].min()


def test_the_least_known_points_fill_different_gaps():
    points = np.linspace(-1, 1, 15)[:, None]
    kriging = Kriging.fit(points, np.sin(4 * points))
    assert sorted(kriging.least_known(np.array([[0.1], [2.0], [2.001], [-1.9]]), 2)) == [2, 3]


def test_the_gradient_of_the_loss():
    rng = np.random.default_rng(1)
    points = rng.uniform(-1, 1, (20, 2))
    arguments, logs = (
        (points, function(points), rng.random((20, 1)), 1 + rng.random(20)),
        np.log([0.8, 2, 1e-2]),
    )
    numerical = approx_fprime(logs, lambda at: _loss(at, *arguments)[0], 1e-6)
    np.testing.assert_allclose(_loss(logs, *arguments)[1], numerical, rtol=1e-3)
