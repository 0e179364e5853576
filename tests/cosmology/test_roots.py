import numpy as np
from numpy.testing import assert_allclose

from friedmann.cosmology.numerics.roots import broyden


def test_a_row_with_no_root_is_given_up_without_holding_the_others_back():
    wanted, calls = np.array([0.5, 0.9, 3.0]), []

    def miss(rows, x):
        calls.append(rows)
        return np.tanh(x) - wanted[rows]

    (roots,) = broyden(miss, np.zeros((1, 3)), np.ones((1, 3)), 1e-9, 2.0)
    assert_allclose(roots, [*np.arctanh(wanted[:2]), np.nan], rtol=1e-7)
    assert sum(2 in rows for rows in calls) < 7


def test_a_root_beyond_a_long_plateau_is_found():
    (root,) = broyden(lambda _, x: np.expm1(x - 7), np.zeros((1, 1)), np.ones((1, 1)), 1e-9, 1.0)
    assert_allclose(root, 7)
