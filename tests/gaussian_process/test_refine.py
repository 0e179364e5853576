from dataclasses import dataclass, field

import numpy as np
import pytest

from friedmann.errors import InputError
from friedmann.gaussian_process.population import find
from friedmann.gaussian_process.refine import Evaluations, refine
from friedmann.gaussian_process.trial import ALLOWED_ERROR, Trial
from friedmann.inference.target import Target
from friedmann.inference.weights import log_mean, moments, normalised
from friedmann.parameters.priors import Uniform
from friedmann.parameters.space import ParameterSpace, lattice

SPACE = ParameterSpace({"x": Uniform(-20, 20), "y": Uniform(-20, 20)})


def banana(points):
    x, y = points.T
    return np.column_stack([x / 2, 2 * (y - 4 * np.cos(x / 3)), np.sin(y) / 2])


def misplaced(points):
    """Too narrow, and in the wrong place by many of its own widths."""
    return np.column_stack([(points - [1, 3]) / 0.3, np.zeros(len(points))])


@dataclass
class Banana:
    approximation: object = misplaced
    noise: float = 0.0
    fails_after: float = np.inf
    times_out_after: float = np.inf
    asked: list = field(default_factory=list)

    def features(self, points):
        return points

    def exact(self, points):
        return banana(points) - self.approximation(points)

    def evaluate(self, points):
        if len(self.asked) > self.fails_after:
            raise KeyboardInterrupt
        late = len(self.asked) + np.arange(len(points))[:, None] >= self.times_out_after
        self.asked += points.tolist()
        return np.where(late, np.nan, self.exact(points) + self.noise * np.sin(1e6 * points[:, [0, 1, 0]]))

    def outputs(self, points, residuals):
        return self.approximation(points) + (0 if residuals is None else residuals)

    def chi2(self, points, residuals):
        return (self.outputs(points, residuals) ** 2).sum(axis=1)

    def derived(self, points, residuals):
        return {"first": self.outputs(points, residuals)[:, 0]}

    def target(self, correction):
        return Target(SPACE, lambda points: -self.chi2(points, correction and correction(points)) / 2)

    def refine(self, journal, known=(), **options):
        rng = np.random.default_rng(0)
        population, known = find(self.target(None), SPACE.sample(rng, 2000), rng), np.reshape(known, (-1, 2))
        return refine(self, population, journal, Evaluations(known, self.evaluate(known)), **options)


def test_the_posterior_outgrows_a_wrong_guess_and_a_killed_run_asks_for_the_same_points(tmp_path):
    killed, costly = Banana(fails_after=15), Banana()
    with pytest.raises(KeyboardInterrupt):
        killed.refine(tmp_path)
    refined = costly.refine(tmp_path)
    assert costly.asked[: len(killed.asked)] == killed.asked
    assert len(costly.asked) == len(np.unique(costly.asked, axis=0)) < 150
    assert all(check.passed for check in refined.trial.checks(""))
    grid = SPACE.from_unit(lattice(100_000, 2))
    ours, true = (costly.target(each).log_likelihood(grid) for each in (refined.correction, costly.exact))
    (mean, sd), (true_mean, true_sd) = moments(grid, normalised(ours)), moments(grid, normalised(true))
    error = 2 * np.sqrt(normalised(true) @ (ours - true) ** 2)
    assert error < ALLOWED_ERROR
    # What that error in χ² can do at most, by the Cauchy-Schwarz inequality.
    assert abs((mean - true_mean) / true_sd).max() < error / 2
    np.testing.assert_allclose(sd, true_sd, rtol=error / 2)
    assert log_mean(ours) == pytest.approx(log_mean(true), abs=error / 2)
    assert refined.covers(costly, refined.population.posterior)
    assert not refined.covers(costly, refined.population.posterior + np.array([0, 9]))


def test_an_approximation_is_kept_as_it_is_only_if_it_passes_its_test(tmp_path):
    good, poor = (Banana(lambda points, off=off: banana(points) + off) for off in (0.01, 0.3))
    kept, corrected = (
        each.refine(tmp_path / name, test_first=True) for name, each in (("good", good), ("poor", poor))
    )
    assert (kept.correction, len(good.asked), kept.trial.passed) == (None, 19, True)
    assert kept.covers(good, kept.population.posterior)
    assert not kept.covers(good, kept.population.posterior + np.array([0, 9]))
    assert corrected.trial.passed
    np.testing.assert_allclose(corrected.correction(corrected.population.posterior), -0.3)


def test_an_error_in_a_small_part_of_the_posterior_is_found_where_it_is_suspected(tmp_path):
    def approximation(points):
        return banana(points) + 2.0 * (abs(points[:, :1] - 0.5) < 0.01)

    doubtful = np.array([[0.5, 3.9]])
    assert Banana(approximation).refine(tmp_path / "blind", test_first=True).correction is None
    warned = Banana(approximation).refine(tmp_path, test_first=True, doubtful=doubtful, most_calls=60)
    assert warned.correction is not None


def test_an_earlier_point_that_fails_now_is_left_out(tmp_path):
    class Holed(Banana):
        def exact(self, points):
            return np.where(points[:, :1] == 0.5, np.nan, super().exact(points))

    assert Holed().refine(tmp_path, known=np.array([[0.5, 3.9], [0.7, 3.8]])).trial.passed


def test_a_function_too_noisy_to_learn_fails_its_check_within_the_budget(tmp_path):
    costly = Banana(noise=0.7)
    refined = costly.refine(tmp_path, most_calls=90)
    assert len(costly.asked) <= 90
    assert not refined.trial.checks("")[0].passed


def test_a_function_that_always_fails_is_an_error(tmp_path):
    with pytest.raises(InputError, match="Only 0 of the first 8"):
        Banana(noise=np.nan).refine(tmp_path)


def test_calls_that_time_out_vouch_for_nothing_and_end_the_training(tmp_path):
    costly = Banana(banana, times_out_after=9)
    refined = costly.refine(tmp_path)
    assert len(costly.asked) < 80
    assert [check.passed for check in refined.trial.checks("")] == [False, False]


@pytest.mark.parametrize(
    ("solved", "in_tails", "passed"), [(1, 0, [0, 0]), (15, 3, [1, 0]), (11, 5, [0, 1]), (12, 4, [1, 1])]
)
def test_a_check_needs_enough_calls_that_succeeded(solved, in_tails, passed):
    errors, tails = (np.where(np.arange(n) < k, 0.01, np.nan) for n, k in ((15, solved), (5, in_tails)))
    trial = Trial(errors, tails, np.full(5, 10.0))
    assert [check.passed for check in trial.checks("")] == passed
    assert trial.passed == (trial.score <= 1) == all(passed)


def test_a_wall_fails_in_the_tails():
    trial = Trial(np.full(14, 0.2), np.array([0.1, 0.1, 0.1, 6.0]), np.full(4, 20.0))
    assert [check.passed for check in trial.checks("")] == [True, False]


def test_an_error_just_under_its_limit_on_a_few_calls_is_corrected(tmp_path):
    class Offset(Banana):
        def chi2(self, points, residuals):
            return super().chi2(points, None) + (0 if residuals is None else residuals[:, 0])

        def exact(self, points):
            return np.full((len(points), 3), [0.19, 0, 0])

    assert Offset(banana).refine(tmp_path, test_first=True).correction is not None


@pytest.mark.parametrize("error", [0.2, np.nan])
def test_a_wrong_derived_quantity_fails_although_chi2_is_right(error):
    trial = Trial(np.zeros(15), np.zeros(5), np.ones(5), {"sigma8": error})
    assert not (trial.passed or trial.score <= 1 or trial.checks("")[0].passed)
