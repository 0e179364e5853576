import numpy as np
import pytest

from friedmann.datasets.noise import correlated_noise


@pytest.mark.parametrize("rows", [3, 101, 433])
def test_the_whitening_is_triangular_and_undoes_the_covariance(rows):
    rng = np.random.default_rng(0)
    root = rng.standard_normal((rows, rows + 5)) * 10 ** rng.uniform(-6, 6, (rows, 1))
    whitening = correlated_noise(root @ root.T, "A table").whitening
    assert not np.triu(whitening, 1).any()
    np.testing.assert_allclose(whitening @ root @ root.T @ whitening.T, np.eye(rows), atol=1e-9)
