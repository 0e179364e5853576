from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import friedmann as fr

U = fr.Uniform(0.2, 2)


@pytest.mark.parametrize(
    ("model", "breaks"),
    [
        (fr.equation_of_state(lambda z, a: np.where((z > 0.5) & (z < 1.2), -a, -1), a=U), (0.5, 1.2)),
        (fr.dark_energy(lambda z, a: np.interp(z, [0, 0.8, 2], [0, 1, 0]) * a + 1, a=U), (0.8, 2.0)),
        (fr.dark_energy(lambda z, a, b: 1 + b * (z > a), a=U, b=U), ("a",)),
        (fr.dark_energy(lambda z, a: 1 + (z > a / 2), a=U), ()),
        (fr.dark_energy(lambda z, a: 2 + np.tanh(5 * (z - a)), a=U), ()),
    ],
)
def test_steps_and_kinks_are_found_and_change_no_result(model, breaks):
    problem = fr.define(model, "desi-dr2")
    assert problem.model.history.breaks == breaks
    points, z = problem.space.sample(np.random.default_rng(0), 8), np.linspace(0.1, 2.3, 7)
    adaptive = replace(problem, model=model, fine_grid=True).predictions(points)
    assert_allclose(
        problem.predictions(points).comoving_distance(z), adaptive.comoving_distance(z), rtol=1e-6
    )
