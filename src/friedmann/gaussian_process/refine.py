"""Correct an approximation of an expensive function where the posterior lies, until fresh calls agree.

Each round follows the posterior that the corrected approximation gives, tempered so that it is wider than the
true one. While the correction expects to be wrong there, the round adds the calls that teach it most.
Otherwise it is tested on fresh calls, at posterior samples and in the tails. No region is ever cut from the
prior: a surrogate that is wrong at the posterior's edge, and so would wall it in, fails in the tails.
"""

import itertools
from dataclasses import dataclass, replace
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

_FRESH, _FRESH_IN_TAILS = 14, 5
_RMS_UPPER_LIMIT = 1.46  # at 95%, over the rms of that many samples
_MOST_DOUBTFUL = 3
_TRIAL = _FRESH + _FRESH_IN_TAILS
_ROUNDS_BETWEEN_TRIALS = 4
_PATIENCE = 4
# A derived quantity that is all but fixed is held to this share of its value, not to its width.
_NARROWEST = 1e-3

Correction: TypeAlias = LocalEmulator | None


class Approximated(Protocol):
    """A likelihood that rests on an expensive function, of which it has a cheap approximation.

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
class Evaluations:
    """Points that were asked for, and their residuals."""

    points: Array
    residuals: Array

    def __len__(self) -> int:
        return len(self.points)

    @property
    def failed(self) -> Array:
        return np.asarray(~np.isfinite(self.residuals).all(axis=1))

    def plus(self, points: Array, residuals: Array) -> "Evaluations":
        return Evaluations(np.vstack([self.points, points]), np.vstack([self.residuals, residuals]))

    def learn(self, likelihood: Approximated, cloud: Array) -> LocalEmulator:
        """The correction, for use among the points of `cloud`."""
        features, solved = likelihood.features(cloud), ~self.failed
        if solved.sum() < features.shape[1] + 3:
            raise InputError(f"Only {solved.sum()} of the first {len(self)} solver calls succeeded.")
        return LocalEmulator.fit(likelihood.features(self.points[solved]), self.residuals[solved], features)


@dataclass(frozen=True)
class Refined:
    """The last correction, or None if none was needed, and its trial among `population` on unseen calls."""

    correction: LocalEmulator | None
    trial: Trial
    population: Population
    calls: Evaluations
    rounds: int

    def covers(self, likelihood: Approximated, samples: Array) -> bool:
        """Whether these posterior samples lie where the trial did, and are about as well known."""
        features = likelihood.features(samples)
        if self.correction is None:
            return holds(box_around(likelihood.features(self.population.tempered)), features)
        tested = self.correction.expected_error(likelihood.features(self.population.posterior))
        known = max(2 * tested, AIMED_ERROR / 2)
        return holds(self.correction.box, features) and self.correction.expected_error(features) <= known


def refine(
    likelihood: Approximated,
    population: Population,
    journal: Path,
    known: Evaluations,
    test_first: bool = False,
    doubtful: Array | None = None,
    most_calls: int = 800,
) -> Refined:
    """Refine from the posterior of the approximation, `population`. With `test_first`, it may do as it is.

    That test includes some of the points `doubtful`, which random samples might miss. `known` are calls that
    were paid for earlier. Each round's points are kept in the folder `journal` before they are evaluated, so
    the same call asks for the same points again.
    """
    calls, trials = known, list[Trial]()
    sizes = np.linalg.norm(calls.residuals[~calls.failed], axis=1)
    if len(sizes) and 2 * np.median(sizes) > ALLOWED_ERROR:
        test_first = False  # The earlier calls have failed that test already.
    correction, last_trial, last, retrain = None, 0, False, False
    for number in itertools.count():
        if correction is None:
            planner = partial(_first_plan, likelihood, population, len(known), test_first, doubtful)
        else:
            bar, rng = np.inf if last else _bar(number - last_trial, retrain), np.random.default_rng(number)
            planner = partial(_next_plan, likelihood, correction, population, bar, rng)
        plan = cached_arrays(journal / f"round-{number}.safetensors", planner)
        points, population = plan["points"], Population(plan["posterior"], plan["tempered"])
        found = likelihood.evaluate(points)
        calls, tested, passed = calls.plus(points, found), correction, False
        retrain = bool(plan["trial"].all()) and tested is not None
        if plan["trial"].all():
            trials.append(trial := compare(likelihood, tested, population, points, found, _FRESH_IN_TAILS))
            last_trial, passed = number, _good_enough(trials, corrected=tested is not None)
            if last or (passed and tested is None) or (not passed and _hopeless(trials)):
                return Refined(tested, trial, population, calls, number + 1)
        correction = calls.learn(likelihood, population.tempered)
        # The trial's calls teach too, above all in the tails. If they change much, the trial was lucky.
        if passed and tested and _change(likelihood, tested, correction, population.posterior) <= AIMED_ERROR:
            return Refined(correction, trials[-1], population, calls, number + 1)
        # The budget must leave room for the next round and for a trial after it.
        last = len(calls) - len(known) + max(_TRIAL, _batch(correction, population)) + _TRIAL > most_calls
    raise AssertionError("the last round returns")


def extend(likelihood: Approximated, refined: Refined, samples: Array, journal: Path) -> Refined:
    """Go on from a correction to posterior `samples` that it does not cover.

    A full sampler finds thin tails that a population's few hundred points miss.
    """
    correction, population = refined.correction, refined.population
    assert correction is not None
    samples = np.unique(samples, axis=0)
    far = samples[correction.least_known(likelihood.features(samples), _batch(correction, population))]
    wider = Population(population.posterior, np.vstack([population.tempered, far]))
    extended = refine(likelihood, wider, journal, refined.calls.plus(far, likelihood.evaluate(far)))
    return replace(extended, rounds=refined.rounds + extended.rounds)


def compare(
    likelihood: Approximated,
    correction: Correction,
    population: Population,
    points: Array,
    found: Array,
    tails: int,
) -> Trial:
    """The trial in which the true residuals at `points` were `found`. The last `tails` are in the tails."""

    def corrected(at: Array) -> Array | None:
        return None if correction is None else correction(likelihood.features(at))

    solved, inner = np.isfinite(found).all(axis=1), np.arange(len(points)) < len(points) - tails
    emulated, errors = likelihood.chi2(points, corrected(points)), np.full(len(points), np.nan)
    if solved.any():
        errors[solved] = emulated[solved] - likelihood.chi2(points[solved], found[solved])
    derived_errors = {}
    if (rows := solved & inner).any():
        ours = likelihood.derived(points[rows], corrected(points[rows]))
        true, posterior = likelihood.derived(points[rows], found[rows]), population.posterior
        for name, samples in likelihood.derived(posterior, corrected(posterior)).items():
            width = max(samples.std(), _NARROWEST * abs(samples.mean()))
            derived_errors[name] = float(np.sqrt(np.mean((ours[name] - true[name]) ** 2)) / width)
    return Trial(errors[inner], errors[~inner], emulated[~inner] - emulated[inner].min(), derived_errors)


def _good_enough(trials: list[Trial], corrected: bool) -> bool:
    if not corrected:
        # Nothing will be learnt from these calls, so their rms must leave room for its own uncertainty.
        return trials[-1].passed and _RMS_UPPER_LIMIT * trials[-1].error <= ALLOWED_ERROR
    # The solver's own scatter can hold the error between the aim and the limit.
    return trials[-1].score <= 1 or (len(trials) > 1 and trials[-1].passed)


def _hopeless(trials: list[Trial]) -> bool:
    scores = [trial.score for trial in trials]
    stalled = len(scores) > _PATIENCE and min(scores[-_PATIENCE:]) >= 0.9 * min(scores[:-_PATIENCE])
    return stalled or (sum(not trial.conclusive for trial in trials) > 1 and not trials[-1].conclusive)


def _bar(rounds_since_trial: int, retrain: bool) -> float:
    """The expected error in χ² above which a round trains, and does not test."""
    if retrain:
        return -np.inf  # Trials in a row would go on until one was lucky.
    # The estimate is rough, and the calls of a failed trial are not wasted.
    return np.inf if rounds_since_trial > _ROUNDS_BETWEEN_TRIALS else 2 * AIMED_ERROR


def _change(likelihood: Approximated, first: LocalEmulator, second: LocalEmulator, points: Array) -> float:
    """The rms difference in χ²."""
    features = likelihood.features(points)
    one, other = (likelihood.chi2(points, each(features)) for each in (first, second))
    return float(np.sqrt(np.mean((one - other) ** 2)))


def _dimension(features: Array, population: Population) -> int:
    """There may be more features than parameters, but they span no more dimensions."""
    return int(min(features.shape[1], population.tempered.shape[1]))


def _batch(correction: LocalEmulator, population: Population) -> int:
    nodes = correction.kriging.nodes
    return max(2 * _dimension(nodes, population), len(nodes) // 5)


def _plan(population: Population, points: Array, trial: bool) -> dict[str, Array]:
    clouds = {"posterior": population.posterior, "tempered": population.tempered}
    return clouds | {"points": points, "trial": np.array([trial])}


def outermost(features: Array, count: int) -> list[int]:
    """Rows that lie far from the centre and from each other."""
    standard = (features - features.mean(axis=0)) / features.std(axis=0)
    whitened = np.linalg.svd(standard, full_matrices=False)[0]
    distances, chosen = (whitened**2).sum(axis=1), []
    for _ in range(count):
        chosen.append(int(np.argmax(distances)))
        distances = np.minimum(distances, ((whitened - whitened[chosen[-1]]) ** 2).sum(axis=1))
    return chosen


def _first_plan(
    likelihood: Approximated, population: Population, known: int, test: bool, doubtful: Array | None
) -> dict[str, Array]:
    cloud = likelihood.features(population.tempered)
    if test:
        tails = population.tempered[outermost(cloud, _FRESH_IN_TAILS)]
        if doubtful is not None:
            tails = np.vstack([doubtful[:_MOST_DOUBTFUL], tails])[:_FRESH_IN_TAILS]
        return _plan(population, np.vstack([population.posterior[:_FRESH], tails]), True)
    count = max(fewest_points(_dimension(cloud, population)), cloud.shape[1] + 5)
    return _plan(population, population.tempered[: max(count - known, 0)], False)


def _next_plan(
    likelihood: Approximated,
    correction: LocalEmulator,
    population: Population,
    bar: float,
    rng: np.random.Generator,
) -> dict[str, Array]:
    population = find(likelihood.target(correction), population.tempered, rng)
    posterior, tempered = population.posterior, population.tempered
    # An error δ in the outputs changes χ² by 2 r·δ, and the residuals r have unit variance.
    features = likelihood.features(posterior)
    expected = 2 * correction.expected_error(features) if holds(correction.box, features) else np.inf
    if expected > bar:
        rows = correction.least_known(likelihood.features(tempered), _batch(correction, population))
        return _plan(population, tempered[rows], False)
    fresh = posterior[:_FRESH]
    outer = tempered[~np.isin(tempered[:, 0], fresh[:, 0])]
    tails = outer[correction.least_known(likelihood.features(outer), _FRESH_IN_TAILS)]
    return _plan(population, np.vstack([fresh, tails]), True)
