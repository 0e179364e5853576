from dataclasses import replace

import numpy as np

from friedmann.gaussian_process.kriging import principal_axes
from friedmann.gaussian_process.pretrained import Pretrained


def function(points):
    return np.column_stack([30 * points[:, 0] + np.sin(points[:, 1]), points[:, 1] * points[:, 2]])


def test_it_learns_a_function_knows_its_region_and_is_a_plane_far_away():
    rng = np.random.default_rng(0)
    points, fresh = rng.standard_normal((90, 3)), 0.6 * rng.standard_normal((200, 3))
    outputs = function(points) + 1e-3 * rng.standard_normal((90, 2))
    regression = Pretrained.fit(points, outputs)
    weights = regression.coefficients(outputs)
    assert np.std(regression.basis(fresh) @ weights - function(fresh)) < 3e-3
    assert regression.covers(fresh).mean() > 0.99
    assert not regression.covers(fresh + np.array([0, 6, 0])).any()
    far = regression.basis(np.outer([200, 400, 600], [0, 1, 0])) @ weights
    np.testing.assert_allclose(far[0] + far[2], 2 * far[1], rtol=1e-6)
    # Errors drawn as the left-out ones are as large as the true ones.
    drawn = regression.draw_errors(fresh, outputs - regression.left_out(outputs), rng)
    true = regression(fresh, weights) - function(fresh) - 1e-3 * rng.standard_normal(drawn.shape)
    assert 0.7 < drawn.std() / true.std() < 1.4


def test_left_out_is_what_the_other_points_predict():
    points = np.random.default_rng(1).standard_normal((30, 3))
    whole = Pretrained(points, np.full(3, 2.0), np.array([1e-4]))
    others = replace(whole, points=points[1:])
    vars(others)["_moments"] = whole._moments
    predicted = others.basis(points[:1]) @ others.coefficients(function(points[1:]))
    np.testing.assert_allclose(whole.left_out(function(points))[:1], predicted, rtol=1e-7)


def test_thousands_of_outputs_compress_to_the_few_ways_in_which_they_vary():
    rng = np.random.default_rng(2)
    outputs = rng.standard_normal((40, 4)) @ rng.standard_normal((4, 5000))
    assert principal_axes(outputs + 1e-5 * rng.standard_normal(outputs.shape)).shape == (4, 5000)
