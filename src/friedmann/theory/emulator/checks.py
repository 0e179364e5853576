"""An emulated Problem with the evidence for it, and the checks that a posterior of it must pass."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.models.catalogue import finite_temperature
from friedmann.gaussian_process.population import find
from friedmann.gaussian_process.refine import Refined
from friedmann.inference.posterior import Check, Posterior
from friedmann.problem.problem import Problem
from friedmann.theory.emulator.likelihood import SolverLikelihood, carried
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.limits import beyond_limits
from friedmann.theory.solver.request import Failure

_DRAWS = 1000
# The largest share of a posterior that may be lost or untested: it moves ln Z by about as much.
_NEGLIGIBLE = 0.02
_SOURCES = {
    "shipped": "The shipped emulator was used, with no call of CLASS",
    "tested": "The shipped emulator was used, after a test on fresh calls",
    "trained": "The emulator was trained for this fit",
}


@dataclass(frozen=True)
class Emulated:
    """A Problem whose spectra are emulated, so that any sampler can use it, and how it came to be."""

    likelihood: SolverLikelihood
    refined: Refined
    seconds: float

    @cached_property
    def problem(self) -> Problem:
        return self.likelihood.corrected(self.refined.correction)

    @property
    def solver(self) -> Solver:
        return self.likelihood.solver

    @property
    def source(self) -> str:
        if self.refined.correction is not None:
            return "trained"
        return "tested" if len(self.refined.points) else "shipped"

    def annotate(self, posterior: Posterior) -> Posterior:
        """Add the emulator's checks and cost to a posterior of `problem`."""
        trial, correction = self.refined.trial, self.refined.correction
        emulator = {
            "source": self.source,
            "chi2_error": trial.error if np.isfinite(trial.error) else None,
            "shifts": dict(zip(self.problem.names, trial.shifts.tolist(), strict=True)),
            "training_points": 0 if correction is None else len(correction.kriging.nodes),
            "fresh_points": 0 if self.source == "shipped" else trial.solved + trial.solved_in_tails,
            "rounds": self.refined.rounds,
            "cached_calls": self.solver.cached,
            "failed_calls": len(self.solver.failures),
        }
        return replace(
            posterior,
            checks=(*posterior.checks, *self.checks(posterior.draw(_DRAWS))),
            remarks=(*posterior.remarks, *self._stray_best_fit(posterior), *self._prescription()),
            solver_calls=self.solver.calls,
            seconds=posterior.seconds + self.seconds,
            details={**posterior.details, "emulator": emulator},
        )

    @np.errstate(all="ignore")
    def checks(self, samples: Array) -> list[Check]:
        """The verdicts on a posterior with these equally weighted samples."""
        calls = "fresh calls of CLASS at posterior samples"
        if self.source == "shipped":
            calls = "shipped calls of CLASS near the posterior, each left out of the training"
        accuracy = self.refined.trial.checks(self.problem.names, calls)
        return [*accuracy, self._region(samples), self._failures(samples), self._limits(samples)]

    def _covers(self, points: Array) -> bool:
        if self.source == "shipped":
            return bool(self.likelihood.covered(points).mean() >= 1 - _NEGLIGIBLE)
        return self.refined.covers(self.likelihood, points)

    @np.errstate(all="ignore")
    def _stray_best_fit(self, posterior: Posterior) -> list[str]:
        """The optimiser may leave the posterior, for a corner of the prior that holds little of it."""
        if not posterior.best_fit or self._covers(self.problem.space.points(posterior.best_fit)):
            return []
        return [
            "The best fit lies away from where the emulator was tested, so its χ² may be off by more than "
            "the posterior's. `friedmann profile` tests it against CLASS."
        ]

    def _region(self, samples: Array) -> Check:
        """The sampler searches the whole prior afresh, and may find what the training did not."""
        passed = self._covers(samples)
        verdict = (
            ", and the posterior lies where it was tested."
            if passed
            else ". Part of the posterior lies away from where it was tested, and may be false. Fit each "
            "mode under a narrower prior."
        )
        return Check("emulator region", passed, _SOURCES[self.source] + verdict)

    def _failures(self, samples: Array) -> Check:
        """Calls that failed inside the posterior, whether CLASS refused, crashed or ran out of time."""
        name, trial = "the solver covers the posterior", self.refined.trial
        if self.source == "shipped":
            return Check(name, True, "CLASS gave spectra for all the shipped calls, which surround it.")
        lost, asked = len(trial.errors) - trial.solved, len(trial.errors)
        if not lost and self.refined.failed.any():
            heights = self.problem.target.log_posterior
            inside = heights(self.refined.points) >= np.quantile(heights(samples), _NEGLIGIBLE)
            lost, asked = int(np.sum(inside & self.refined.failed)), int(inside.sum())
            # One failure among many calls that succeeded all around it marks no region.
            if lost <= max(1, _NEGLIGIBLE * asked):
                return Check(name, True, f"CLASS gave spectra for {asked - lost} of {asked} calls inside it.")
        if not lost:
            return Check(name, True, f"CLASS gave spectra for all {asked} test calls.")
        return Check(
            name,
            False,
            f"CLASS gave no spectra for {lost} of {asked} calls inside the posterior. The emulator fills "
            f"that part in, unchecked: cut it from the prior. {failure_reasons(self.solver.failures)}",
        )

    def _limits(self, samples: Array) -> Check:
        """Beyond CLASS's limits the likelihood is zero. That matters only where the data allow more."""
        name, centre = "CLASS's limits", samples.mean(axis=0)
        wider = np.vstack([centre + stretch * (samples - centre) for stretch in (1.2, 1.6)])
        wider = wider[np.isfinite(self.problem.space.log_prior(wider))]
        if len(wider) and carried(self.problem.predictions(wider)).all():
            return Check(name, True, "The posterior keeps away from where CLASS has no spectra.")
        unbounded = self.likelihood.corrected(self.refined.correction, bounded=False)
        spread = self.problem.predictions(find(unbounded.target, samples, np.random.default_rng(0)).posterior)
        share, limits = 1 - carried(spread).mean(), beyond_limits(spread)
        shift = -np.log(max(1 - share, 1 / len(spread)))
        detail = (
            f"About {share:.1%} of the posterior would lie beyond them, which lowers ln Z by {shift:.2f}."
        )
        if share <= _NEGLIGIBLE:
            return Check(name, True, detail)
        reason = max(limits, key=lambda each: limits[each].sum())
        advice = f" CLASS, not the data, cuts the posterior. {reason}. Set priors that keep inside."
        return Check(name, False, detail + advice)

    def _prescription(self) -> list[str]:
        model = self.problem.model
        if model.perturbations != "none" or model.is_constant or model is finite_temperature:
            return []
        return [
            "This dark energy has p = −ρ and no perturbations in synchronous gauge. That is a prescription, "
            "not a solution of Einstein's equations: CMB results depend on the gauge."
        ]


def failure_reasons(failures: list[Failure]) -> str:
    """A sentence for each kind of failure. Reasons that differ only in their numbers are one kind."""
    kinds = ["".join(filter(str.isalpha, failure.reason)) for failure in failures]
    return " ".join(
        f"{failures[kinds.index(kind)].reason.rstrip('.')} ({count} of the calls)."
        for kind, count in Counter(kinds).items()
    )
