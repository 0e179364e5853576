import numpy as np

from friedmann.storage import cached_arrays


def test_a_first_run_rounds_as_a_cached_one_does(tmp_path):
    transposed = np.random.default_rng(0).standard_normal((1000, 50)).T
    first, cached = (cached_arrays(tmp_path / "file", lambda: {"x": transposed})["x"] for _ in range(2))
    np.testing.assert_array_equal(first.sum(axis=1), cached.sum(axis=1))
