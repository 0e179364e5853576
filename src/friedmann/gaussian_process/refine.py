"""Correct an approximation of a costly function where the posterior lies, until fresh calls agree with it.

Each round follows the posterior that the corrected approximation gives, tempered so that it is wider than the
true one. While the correction expects to be wrong there, the round adds the calls that teach it most.
Otherwise it is tested on fresh calls, at posterior samples and in the tails. No region is ever cut from the
prior: a surrogate that is wrong at the posterior's edge, and so would wall it in, fails in the tails.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.errors import InputError
from friedmann.gaussian_process.population import Population, find
from friedmann.gaussian_process.surrogate import LocalEmulator, box_around, fewest_points, holds
from friedmann.gaussian_process.trial import AIMED_ERROR, ALLOWED_ERROR, Trial
from friedmann.inference.target import Target
from friedmann.storage import cached_arrays
from friedmann.threads import one_blas_thread

_FRESH, _FRESH_IN_TAILS = 15, 5
_MOST_DOUBTFUL = 3
_TRIAL = _FRESH + _FRESH_IN_TAILS
_ROUNDS_BETWEEN_TRIALS = 4
_PATIENCE = 4
# A derived quantity that is all but fixed is held to this share of its value, not to its width.
_NARROWEST = 1e-3

Correction: TypeAlias = Callable[[Array], Array] | None


class Costly(Protocol):
    """A likelihood that rests on a costly function, of which it has a cheap approximation.

    Points are those of the Target, shape (N, dimension). Residuals are the function less its approximation,
    shape (N, m), in units of the data's errors; None stands for zeros.
    """

    def features(self, points: Array) -> Array:
        """Cheap coordinates in which the residuals are smooth, shape (N, d)."""

    def evaluate(self, points: Array) -> Array:
        """The residuals. A row is NaN where a call failed."""

    def chi2(self, points: Array, residuals: Array | None) -> Array:
        """χ² at a few points."""

    def derived(self, points: Array, residuals: Array | None) -> Values:
        """Results of the function that are reported, whether or not χ² depends on them."""

    def target(self, correction: Correction) -> Target:
        """The Target in which a function of the features stands for the residuals."""


@dataclass(frozen=True)
class Refined:
    """The last correction, and its trial on calls that it had not yet seen.

    Attributes:
        correction: None if the approximation needed none.
        population: Where the trial took place.
        points: All that were asked for.
        failed: Whether the call at each of them failed.
    """

    correction: LocalEmulator | None
    trial: Trial
    population: Population
    points: Array
    failed: Array
    rounds: int

    def covers(self, costly: Costly, samples: Array) -> bool:
        """Whether these posterior samples lie where the trial did, and are about as well known."""
        features = costly.features(samples)
        if self.correction is None:
            return holds(box_around(costly.features(self.population.tempered)), features)
        known = max(
            2 * self.correction.expected_error(costly.features(self.population.posterior)), AIMED_ERROR / 2
        )
        return holds(self.correction.box, features) and self.correction.expected_error(features) <= known


def refine(
    costly: Costly,
    population: Population,
    journal: Path,
    known: Array | None = None,
    test_first: bool = False,
    doubtful: Array | None = None,
    most_calls: int = 800,
) -> Refined:
    """Refine from the posterior of the approximation, `population`. With `test_first`, it may do as it is.

    That test includes some of the points `doubtful`, which random samples might miss. `known` are points that
    were paid for earlier. Each round's points are kept in the folder `journal` before they are evaluated, so
    the same call asks for the same points again.
    """
    asked, failed = np.empty((0, population.tempered.shape[1])), np.empty(0, dtype=bool)
    trials: list[Trial] = []
    correction, last_trial, last, retrain = None, 0, False, False
    with one_blas_thread():
        earlier = asked if known is None else known
        parts = []
        if len(earlier):
            # The cache may have lost them since, and then they can fail as any call does.
            found = costly.evaluate(earlier)
            solved = np.isfinite(found).all(axis=1)
            parts.append((costly.features(earlier)[solved], found[solved]))
            if solved.any() and 2 * np.median(np.linalg.norm(found[solved], axis=1)) > ALLOWED_ERROR:
                test_first = False  # The earlier calls have failed that test already.
        for number in itertools.count():
            rng = np.random.default_rng(number)
            if correction is None:
                planner = partial(_first_plan, costly, population, len(earlier), test_first, doubtful)
            else:
                bar = np.inf if last else _bar(number - last_trial, retrain)
                planner = partial(_next_plan, costly, correction, population, bar, rng)
            plan = cached_arrays(journal / f"round-{number}.safetensors", planner)
            points, population = plan["points"], Population(plan["posterior"], plan["tempered"])
            if len(points):
                found = costly.evaluate(points)
                solved = np.isfinite(found).all(axis=1)
                parts.append((costly.features(points)[solved], found[solved]))
                asked, failed = np.vstack([asked, points]), np.append(failed, ~solved)
            passed, retrain = False, bool(plan["trial"].all()) and correction is not None
            if plan["trial"].all():
                trials.append(compare(costly, correction, population, points, found, _FRESH_IN_TAILS))
                last_trial, finished = number, _finished(trials)
                passed = finished and trials[-1].passed and correction is not None
                if last or (finished and not passed):
                    return Refined(correction, trials[-1], population, asked, failed, number + 1)
            features, residuals = map(np.vstack, zip(*parts, strict=True))
            if len(features) < features.shape[1] + 3:
                calls = len(earlier) + len(asked)
                raise InputError(f"Only {len(features)} of the first {calls} solver calls succeeded.")
            tested = correction
            correction = LocalEmulator.fit(features, residuals, costly.features(population.tempered))
            # The trial's calls teach too, above all in the tails. If they change much, the trial was lucky.
            if passed and _difference(costly, tested, correction, population.posterior) <= AIMED_ERROR:
                return Refined(correction, trials[-1], population, asked, failed, number + 1)
            # The budget must leave room for the next round and for a trial after it.
            last = len(asked) + max(_TRIAL, _batch(correction, population)) + _TRIAL > most_calls
    raise AssertionError("the last round returns")


def compare(
    costly: Costly, correction: Correction, population: Population, points: Array, found: Array, tails: int
) -> Trial:
    """The trial in which the true residuals at `points` were `found`. The last `tails` are in the tails."""

    def corrected(at: Array) -> Array | None:
        return None if correction is None else correction(costly.features(at))

    solved, inner = np.isfinite(found).all(axis=1), np.arange(len(points)) < len(points) - tails
    emulated, errors = costly.chi2(points, corrected(points)), np.full(len(points), np.nan)
    if solved.any():
        errors[solved] = emulated[solved] - costly.chi2(points[solved], found[solved])
    derived_errors = {}
    if (rows := solved & inner).any():
        ours, true = (costly.derived(points[rows], each) for each in (corrected(points[rows]), found[rows]))
        for name, samples in costly.derived(population.posterior, corrected(population.posterior)).items():
            width = max(samples.std(), _NARROWEST * abs(samples.mean()))
            derived_errors[name] = float(np.sqrt(np.mean((ours[name] - true[name]) ** 2)) / width)
    standard, depths = points[inner] / population.posterior.std(axis=0), emulated - emulated[inner].min()
    return Trial(standard, errors[inner], errors[~inner], depths[~inner], derived_errors)


def _finished(trials: list[Trial]) -> bool:
    scores = [trial.score for trial in trials]
    stalled = len(scores) > _PATIENCE and min(scores[-_PATIENCE:]) >= 0.9 * min(scores[:-_PATIENCE])
    failing = sum(not trial.conclusive for trial in trials) > 1 and not trials[-1].conclusive
    # The solver's own scatter can hold the error between the aim and the limit.
    return scores[-1] <= 1 or (len(trials) > 1 and trials[-1].passed) or stalled or failing


def _bar(rounds_since_trial: int, retrain: bool) -> float:
    """The expected error in χ² above which a round trains, and does not test."""
    if retrain:
        return -np.inf  # Trials in a row would go on until one was lucky.
    # The estimate is rough, and the calls of a failed trial are not wasted.
    return np.inf if rounds_since_trial > _ROUNDS_BETWEEN_TRIALS else 2 * AIMED_ERROR


def _difference(costly: Costly, first: Correction, second: Correction, points: Array) -> float:
    """The rms difference in χ²."""
    features = costly.features(points)
    one, other = (costly.chi2(points, None if each is None else each(features)) for each in (first, second))
    return float(np.sqrt(np.mean((one - other) ** 2)))


def _dimension(features: Array, population: Population) -> int:
    """There may be more features than parameters, but they span no more dimensions."""
    return int(min(features.shape[1], population.tempered.shape[1]))


def _batch(correction: LocalEmulator, population: Population) -> int:
    nodes = correction.kriging.nodes
    return max(2 * _dimension(nodes, population), len(nodes) // 5)


def _plan(population: Population, points: Array, trial: bool) -> dict[str, Array]:
    return {**vars(population), "points": points, "trial": np.array([trial])}


def outermost(features: Array, count: int) -> list[int]:
    """Rows that lie far from the centre and from each other."""
    whitened = np.linalg.svd((features - features.mean(axis=0)) / features.std(axis=0), full_matrices=False)[
        0
    ]
    distances, chosen = (whitened**2).sum(axis=1), []
    for _ in range(count):
        chosen.append(int(np.argmax(distances)))
        distances = np.minimum(distances, ((whitened - whitened[chosen[-1]]) ** 2).sum(axis=1))
    return chosen


def _first_plan(
    costly: Costly, population: Population, known: int, test: bool, doubtful: Array | None
) -> dict[str, Array]:
    cloud = costly.features(population.tempered)
    if test:
        tails = population.tempered[outermost(cloud, _FRESH_IN_TAILS)]
        if doubtful is not None:
            tails = np.vstack([doubtful[:_MOST_DOUBTFUL], tails])[:_FRESH_IN_TAILS]
        return _plan(population, np.vstack([population.posterior[:_FRESH], tails]), True)
    count = max(fewest_points(_dimension(cloud, population)), cloud.shape[1] + 5)
    return _plan(population, population.tempered[: max(count - known, 0)], False)


def _next_plan(
    costly: Costly, correction: LocalEmulator, population: Population, bar: float, rng: np.random.Generator
) -> dict[str, Array]:
    population = find(costly.target(correction), population.tempered, rng)
    posterior, tempered = population.posterior, population.tempered
    # An error δ in the outputs changes χ² by 2 r·δ, and the residuals r have unit variance.
    features = costly.features(posterior)
    expected = 2 * correction.expected_error(features) if holds(correction.box, features) else np.inf
    if expected > bar:
        rows = correction.most_informative(costly.features(tempered), _batch(correction, population))
        return _plan(population, tempered[rows], False)
    fresh = posterior[:_FRESH]
    outer = tempered[~np.isin(tempered[:, 0], fresh[:, 0])]
    tails = outer[correction.most_informative(costly.features(outer), _FRESH_IN_TAILS)]
    return _plan(population, np.vstack([fresh, tails]), True)
