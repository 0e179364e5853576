"""The checks that a result must pass if its spectra were emulated."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from friedmann.arrays import Array
from friedmann.gaussian_process.population import find
from friedmann.gaussian_process.refine import Refined
from friedmann.gaussian_process.trial import ALLOWED_ERROR
from friedmann.inference.posterior import Check, Posterior
from friedmann.inference.samplers.optimiser import best_fit
from friedmann.theory.emulator.emulated import FitEmulator, Training, within_limits
from friedmann.theory.emulator.likelihood import SolverLikelihood
from friedmann.theory.fittable import Fittable
from friedmann.theory.solver.request import Failure
from friedmann.theory.spectra import beyond_limits
from friedmann.threads import one_blas_thread

_Result = TypeVar("_Result")
_DRAWS, _LIKELY_ERRORS = 1000, 100
_MOST_SEARCHES = 5
# The largest share of a posterior that may be lost or untested: it moves ln Z by about as much.
_NEGLIGIBLE = 0.02
_SOURCES = {
    "shipped": "The shipped emulator was used, with no call of CLASS for the posterior",
    "tested": "The shipped emulator was used, after a test on fresh calls",
    "trained": "The emulator was trained for this fit",
}


@dataclass(frozen=True)
class Verifier:
    """A prepared problem, and the training of its emulator."""

    likelihood: SolverLikelihood
    training: Training

    @classmethod
    def of(cls, problem: Fittable) -> "Verifier | None":
        if not isinstance(problem.boltzmann, FitEmulator) or not (training := problem.boltzmann.training):
            return None
        return cls(SolverLikelihood(problem, training.solver), training)

    @property
    def refined(self) -> Refined:
        return self.training.refined

    @property
    def source(self) -> str:
        if self.refined.correction is not None:
            return "trained"
        return "tested" if len(self.refined.calls) else "shipped"

    def outgrown(self, posterior: Posterior) -> bool:
        """Whether a correction that passed its test has met a posterior that it does not cover."""
        sound = self.source == "trained" and self.refined.trial.passed
        return sound and not self._region(posterior.draw(_DRAWS)).passed

    def annotate(self, posterior: Posterior) -> Posterior:
        """Add the emulator's checks and cost, and search for the best fit again if CLASS disputes it."""
        problem, samples = self.likelihood.problem, posterior.draw(_DRAWS)
        assert posterior.best_fit is not None
        first = problem.space.points(posterior.best_fit)

        def search(improved: Fittable) -> tuple[Posterior, Array]:
            if improved is problem:
                return posterior, first
            best = best_fit(improved.target, np.vstack([first, samples]), np.random.default_rng(0))
            return improved.with_best_fit(posterior, best), best[None]

        confirmed, error, check = self.confirm(search, "the best fit")
        trial, correction, solver = self.refined.trial, self.refined.correction, self.training.solver
        emulator = {
            "source": self.source,
            "chi2_error": trial.error if np.isfinite(trial.error) else None,
            "best_fit_error": error if np.isfinite(error) else None,
            "training_points": 0 if correction is None else len(correction.kriging.nodes),
            "fresh_points": 0 if self.source == "shipped" else trial.solved + trial.solved_in_tails,
            "rounds": self.refined.rounds,
            "cached_calls": solver.cached,
            "failed_calls": len(solver.failures),
        }
        return replace(
            confirmed,
            checks=(*posterior.checks, check, *self.checks(samples)),
            solver_calls=solver.calls,
            seconds=posterior.seconds + self.training.seconds,
            details={**posterior.details, "emulator": emulator},
        )

    @np.errstate(all="ignore")
    def confirm(
        self, search: Callable[[Fittable], tuple[_Result, Array]], place: str
    ) -> tuple[_Result, float, Check]:
        """A search's result, the largest error in χ² at the points that it rests on, and the verdict.

        While CLASS disagrees at one, the emulator learns from calls around it and the search is repeated.
        """
        likelihood, name = self.likelihood, f"emulator at {place}"
        problem, calls = likelihood.problem, self.refined.calls
        result, points = search(problem)
        if self.source == "shipped" and (error := self._bound(points)) <= ALLOWED_ERROR:
            return result, error, Check(name, True, f"χ² is off by under {error:.2f}, by the shipped calls.")
        for searches in range(1, _MOST_SEARCHES + 1):
            residuals = likelihood.evaluate(points)
            errors = abs(likelihood.chi2(points, residuals) - problem.score(problem.predictions(points)))
            if failed := np.sum(~np.isfinite(errors)):
                detail = f"{failed} of {len(points)} calls failed, so the error is unknown. "
                return result, np.inf, Check(name, False, detail + self._reasons)
            if (error := errors.max()) <= ALLOWED_ERROR or searches == _MOST_SEARCHES:
                break
            with one_blas_thread():
                around = self._around(points[errors > ALLOWED_ERROR], np.random.default_rng(searches))
                nearby = around[: likelihood.features(points).shape[1] + 3]
                calls = calls.plus(points, residuals).plus(nearby, likelihood.evaluate(nearby))
                correction = calls.learn(likelihood, np.vstack([self.refined.population.tempered, around]))
                problem = problem.with_boltzmann(replace(likelihood.emulator, correction=correction))
                result, points = search(problem)
        detail = f"χ² differs from that of a fresh call of CLASS by {error:.2f} (at most {ALLOWED_ERROR})."
        advice = " Narrow the priors to where the posterior lies."
        passed = error <= ALLOWED_ERROR
        return result, float(error), Check(name, passed, detail + advice * (not passed))

    def _bound(self, points: Array) -> float:
        """On the shipped emulator's error in χ² at any of these points."""
        if not self.likelihood.covered(points).all():
            return np.inf
        repeated = np.repeat(points, _LIKELY_ERRORS, axis=0)
        shifted = self.likelihood.chi2(repeated, self.likelihood.shipped_errors(repeated))
        errors = shifted.reshape(len(points), -1) - self.likelihood.chi2(points, None)[:, None]
        return float(np.sqrt(np.mean(errors**2, axis=1)).max())

    def _around(self, centres: Array, rng: np.random.Generator) -> Array:
        """Possible points about each centre in turn, spread half as widely as the posterior."""
        posterior = self.refined.population.posterior
        points = np.resize(centres, posterior.shape) + (rng.permutation(posterior) - posterior) / np.sqrt(8)
        return np.asarray(points[np.isfinite(self.likelihood.problem.target.log_posterior(points))])

    @np.errstate(all="ignore")
    def checks(self, samples: Array) -> list[Check]:
        """The verdicts on a posterior with these equally weighted samples."""
        evidence = f"on {self.refined.trial.solved} fresh calls of CLASS at posterior samples"
        if self.source == "shipped":
            evidence = "or less, by the errors of the shipped calls when each is left out"
        accuracy = self.refined.trial.checks(evidence)
        return [*accuracy, self._region(samples), self._failures(samples), self._limits(samples)]

    @property
    def _reasons(self) -> str:
        return failure_reasons(self.training.solver.failures)

    def _region(self, samples: Array) -> Check:
        """The sampler searches the whole prior, and may find what the training did not."""
        if self.source == "shipped":
            passed = bool(self.likelihood.covered(samples).mean() >= 1 - _NEGLIGIBLE)
        else:
            passed = self.refined.covers(self.likelihood, samples)
        verdict = (
            ", and the posterior lies where it was tested."
            if passed
            else ". Part of the posterior lies away from where it was tested, and may be false. Fit each "
            "mode under a narrower prior."
        )
        return Check("emulator region", passed, _SOURCES[self.source] + verdict)

    def _failures(self, samples: Array) -> Check:
        """Calls that failed inside the posterior, whether CLASS refused, crashed or ran out of time."""
        name, trial, calls = "the solver covers the posterior", self.refined.trial, self.refined.calls
        if self.source == "shipped":
            return Check(name, True, "CLASS gave spectra for all the shipped calls, which surround it.")
        lost, asked = len(trial.errors) - trial.solved, len(trial.errors)
        if not lost and calls.failed.any():
            log_posterior = self.likelihood.problem.target.log_posterior
            inside = log_posterior(calls.points) >= np.quantile(log_posterior(samples), _NEGLIGIBLE)
            lost, asked = int(np.sum(inside & calls.failed)), int(inside.sum())
            # One failure among many calls that succeeded all around it marks no region.
            if lost <= max(1, _NEGLIGIBLE * asked):
                return Check(name, True, f"CLASS gave spectra for {asked - lost} of {asked} calls inside it.")
        if not lost:
            return Check(name, True, f"CLASS gave spectra for all {asked} test calls.")
        return Check(
            name,
            False,
            f"CLASS gave no spectra for {lost} of {asked} calls inside the posterior. The emulator fills "
            f"that part in, unchecked: cut it from the prior. {self._reasons}",
        )

    def _limits(self, samples: Array) -> Check:
        """Beyond CLASS's limits the likelihood is zero. That matters only where the data allow more."""
        name, centre, problem = "CLASS's limits", samples.mean(axis=0), self.likelihood.problem
        wider = np.vstack([centre + factor * (samples - centre) for factor in (1.2, 1.6)])
        wider = wider[np.isfinite(problem.space.log_prior(wider))]
        if len(wider) and within_limits(problem.predictions(wider)).all():
            return Check(name, True, "The posterior keeps away from where CLASS has no spectra.")
        unbounded = self.likelihood.target(self.refined.correction, bounded=False)
        spread = problem.predictions(find(unbounded, samples, np.random.default_rng(0)).posterior)
        share, limits = 1 - within_limits(spread).mean(), beyond_limits(spread)
        shift = -np.log(max(1 - share, 1 / len(spread)))
        detail = (
            f"About {share:.1%} of the posterior would lie beyond them, which lowers ln Z by {shift:z.2f}."
        )
        if share <= _NEGLIGIBLE:
            return Check(name, True, detail)
        reason = max(limits, key=lambda each: limits[each].sum())
        advice = f" CLASS, not the data, cuts the posterior. {reason}. Set priors that keep inside."
        return Check(name, False, detail + advice)


def failure_reasons(failures: list[Failure]) -> str:
    """A sentence for each kind of failure. Reasons that differ only in their numbers are one kind."""
    kinds = ["".join(filter(str.isalpha, failure.reason)) for failure in failures]
    return " ".join(
        f"{failures[kinds.index(kind)].reason.rstrip('.')} ({count} of the calls)."
        for kind, count in Counter(kinds).items()
    )
