from dataclasses import replace

import numpy as np
import pytest

from friedmann.errors import InputError
from friedmann.networks.ablation import FULL, NOISE, Ablation, ablate
from friedmann.networks.optimise import anneal, minimise_bfgs
from friedmann.networks.surrogate import SURROGATE_RECIPE, fit_surrogate, replicate

RECIPE = replace(SURROGATE_RECIPE, epochs=150, learning_rate=3e-3, cosine_decay=True)
# Columns of very different sizes, as cosmological parameters are.
UNITS, OFFSETS = np.array([1e-9, 1.0, 1e8]), np.array([2e-9, 0.0, -5e8])
CUBE = np.random.default_rng(0).uniform(-1, 1, (4000, 3))
INPUTS = CUBE * UNITS + OFFSETS
LOWEST = np.array([0.3, -0.4, 0.1])
OPTIMISERS = pytest.mark.parametrize("optimise", [minimise_bfgs, lambda fit: anneal(fit, steps=6000)])


def cone(cube):
    return 20 + 100 * np.linalg.norm(cube - LOWEST, axis=-1)


@pytest.fixture(scope="module")
def surrogate():
    return fit_surrogate(INPUTS, cone(CUBE), RECIPE)


def test_surrogate_predicts_fresh_points_as_well_as_it_says(surrogate):
    fresh = np.random.default_rng(1).uniform(-1, 1, (2000, 3))
    mse = np.mean((surrogate.predict(fresh * UNITS + OFFSETS) - cone(fresh)) ** 2)
    assert mse < 0.003 * cone(fresh).var()
    assert surrogate.test_mse[-1] == pytest.approx(mse, rel=0.3)
    assert surrogate.training_mse[0] > 100 * surrogate.training_mse[-1]


def test_gradient_equals_finite_differences(surrogate):
    steps = np.diag(1e-6 * UNITS)
    for point in INPUTS[:10]:
        differences = (surrogate.predict(point + steps) - surrogate.predict(point - steps)) / 2e-6
        np.testing.assert_allclose(surrogate.gradient(point) * UNITS, differences, atol=1e-5)


@OPTIMISERS
def test_optimisers_find_the_tip_of_a_cone(surrogate, optimise):
    optimum = optimise(surrogate)
    np.testing.assert_allclose((optimum.point - OFFSETS) / UNITS, LOWEST, atol=0.08)
    near = optimum.point + UNITS * np.random.default_rng(2).normal(0, 0.05, (5000, 3))
    assert optimum.value <= surrogate.predict(near).min()
    assert optimum.value == pytest.approx(optimum.trace.min())
    assert not optimum.on_edge


def test_bfgs_says_that_it_stopped_at_a_kink(surrogate):
    assert "ReLU kink" in minimise_bfgs(surrogate).reason


def test_annealing_climbs_only_while_hot_and_follows_its_seed(surrogate):
    hot, again, other = (anneal(surrogate, steps=300, seed=seed).trace for seed in (0, 0, 1))
    assert (np.diff(hot) > 0).mean() > 0.3
    assert (np.diff(anneal(surrogate, temperature=1e-12, steps=300).trace) < 0).all()
    assert list(hot) == list(again) != list(other)


@OPTIMISERS
def test_optimisers_stay_in_a_slanted_slab_and_leave_a_constant_alone(optimise):
    along, across = CUBE[:, 0], 0.05 * CUBE[:, 1]
    inputs = np.column_stack([along + across, along - across, np.full(len(CUBE), 0.1)])
    # The response falls towards the empty corner (-1, 1) of the bounding box.
    optimum = optimise(fit_surrogate(inputs, 20 * across + along**2, RECIPE))
    assert optimum.on_edge
    assert (optimum.point[0] - optimum.point[1]) / 2 == pytest.approx(-0.05, abs=0.002)
    assert optimum.value == pytest.approx(-1, abs=0.05)
    assert optimum.point[2] == 0.1


def test_replicates_reach_the_noise_in_the_response():
    noisy = cone(CUBE) + np.random.default_rng(3).normal(0, 10, len(CUBE))
    replicates = replicate(INPUTS, noisy, replace(RECIPE, epochs=40), count=20)
    assert len(set(replicates.test_mse)) == 20
    assert 90 < replicates.interval[0] < replicates.median < replicates.interval[1] < 130


@pytest.mark.parametrize("folds", [None, 7])
def test_ablation_loses_the_variance_that_a_feature_carries(folds):
    responses = 6 * CUBE[:, 0] + 3 * CUBE[:, 1] + np.random.default_rng(4).normal(size=len(CUBE))
    result = ablate(INPUTS, responses, replace(RECIPE, epochs=20), names=["a", "b", "idle"], folds=folds)
    expected = {FULL: 1, "a": 1 + 6**2 / 3, "b": 1 + 3**2 / 3, "idle": 1, NOISE: 1}
    assert {name: result.mean(name) for name in result.test_mse} == pytest.approx(expected, rel=0.12)
    if folds:
        assert [result.matters(name) for name in ("a", "b", "idle")] == [True, True, False]
        assert result.interval("a")[0] < 13 < result.interval("a")[1]
    else:
        with pytest.raises(InputError, match="folds"):
            result.interval("a")


def test_idle_feature_does_not_matter_just_because_the_noise_is_overfitted():
    folds = np.array([5.0, 6.0, 7.0])
    assert not Ablation({FULL: folds, "idle": folds[::-1], NOISE: folds - 4}).matters("idle")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_surrogate(INPUTS, CUBE), "responses"),
        (lambda: fit_surrogate(INPUTS[:3], [1, 2, 3]), "at least 5 rows"),
        (lambda: fit_surrogate([["a"]], [1]), "numbers"),
        (lambda: fit_surrogate(INPUTS[:5], [1, 2, np.nan, 4, 5]), "Row 2"),
        (lambda: replicate(INPUTS, cone(CUBE), count=0), "replicates"),
        (lambda: ablate(INPUTS, cone(CUBE), names=["a", "b", NOISE]), "different names"),
        (lambda: ablate(INPUTS, cone(CUBE), folds=1), "folds"),
    ],
)
def test_bad_table_names_its_fault(call, message):
    with pytest.raises(InputError, match=message):
        call()
