import numpy as np

from friedmann.gaussian_process.kriging import Kriging
from friedmann.gaussian_process.surrogate import LocalEmulator


def effect(points):
    size, x, y = points.T
    return 40 * size[:, None] * np.column_stack([np.sin(3 * x + y), np.cos(2 * y) * (1 + size / 5)])


def test_an_effect_that_is_proportional_to_a_feature_is_learnt_from_fewer_points():
    rng = np.random.default_rng(0)
    points, fresh = rng.random((40, 3)), rng.random((500, 3))
    outputs = effect(points) + 1e-3 * rng.standard_normal((40, 2))
    ours, plain = LocalEmulator.fit(points, outputs, fresh), Kriging.fit(points, outputs)
    error, plain_error = (np.linalg.norm(each(fresh) - effect(fresh)) / 500**0.5 for each in (ours, plain))
    assert ours.amplitude == 0
    assert error < plain_error / 2
    assert error / 4 < ours.expected_error(fresh) < 4 * error
    assert LocalEmulator.fit(points, outputs + 30, fresh).amplitude is None


def test_features_that_nearly_repeat_each_other_give_no_wild_slope_outside_the_box():
    rng = np.random.default_rng(0)
    x = 1 + rng.random(40)
    points = np.column_stack([x, x + 1e-6 * rng.standard_normal(40)])
    ours = LocalEmulator.fit(points, np.sin(3 * x)[:, None], points)
    assert abs(ours(np.array([[2.2, 2.4]]))).max() < 3
