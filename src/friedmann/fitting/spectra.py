"""Fit CMB spectra: train an emulator of CLASS where the Problem's posterior lies."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cmb import theory
from friedmann.cmb.limits import beyond_limits
from friedmann.cmb.request import Failure, Spectrum
from friedmann.cmb.solver import Solver
from friedmann.cosmology.background import Background
from friedmann.cosmology.sound_horizon import LastScattering, last_scattering
from friedmann.datasets.planck import Planck
from friedmann.errors import InputError
from friedmann.fitting.spectra_history import History
from friedmann.inference.posterior import Check, Estimate, Posterior
from friedmann.inference.refine import Refined, refine
from friedmann.inference.target import Target
from friedmann.parameters.space import lattice
from friedmann.problem import Problem
from friedmann.progress import console

# Roughly what Planck measures, as mean and width. It places the first calls and never enters a result.
_GUESS = {
    "theta": (1.0411, 0.0004),
    "omega_b": (0.02236, 0.00016),
    "omega_cdm": (0.1202, 0.0015),
    "n_s": (0.965, 0.005),
    "tau": (0.054, 0.008),
    "log_amplitude": (2.936, 0.007),
}
# What is emulated beside the spectra, in units in which an error of one would matter as much as one of theirs.
_EXTRA_UNITS = np.array([1e-3, 0.05, 2.0])
_LABELS = {"sigma8": r"\sigma_8", "S8": "S_8", "theta_star": r"100\,\theta_*", "z_reio": r"z_\mathrm{re}"}


@dataclass(frozen=True, eq=False)
class SolverLikelihood:
    """A Problem as `refine` sees it.

    Late-time data use the exact background, and the calibration and the amplitude A_s e^(−2τ) are exact
    factors. What is emulated is the compressed spectra over that amplitude, then ln(r_d/r*), ln(σ8/√A_s) and
    z_reio. The acoustic angle stands in for H0 as a coordinate.
    """

    problem: Problem
    solver: Solver

    @cached_property
    def data(self) -> Planck:
        return next(dataset for dataset in self.problem.datasets if isinstance(dataset, Planck))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The sampled parameters that CLASS needs."""
        return tuple(
            name for name in theory.parameter_names(self.problem.model) if name in self.problem.names
        )

    def columns(self, values: Values) -> dict[str, Array]:
        """All that CLASS needs, of the Problem's values."""
        model = self.problem.model
        return theory.complete(
            model, {name: values[name] for name in theory.parameter_names(model) if name in values}
        )

    def features(self, points: Array) -> Array:
        values = self.problem.space.values(points)
        return self._features(values, self._surface(values))

    def evaluate(self, points: Array) -> Array:
        values = self.problem.space.values(points)
        requests = theory.requests(self.problem.model, self.columns(values))
        results = self.solver.solve(requests, f"CLASS, after {self.solver.calls} calls")
        rows = [row for row, result in enumerate(results) if isinstance(result, Spectrum)]
        outputs = np.full((len(points), self.data.facts.points + len(_EXTRA_UNITS)), np.nan)
        if spectra := [result for result in results if isinstance(result, Spectrum)]:
            values = self.problem.space.values(points[rows])
            d_ell = np.array([spectrum.d_ell for spectrum in spectra]) / _amplitude(values)[:, None, None]
            r_d, sigma8, z_reio = np.array(
                [[s.derived[name] for s in spectra] for name in ("r_drag", "sigma8", "z_reio")]
            )
            extra = [np.log(r_d / self._surface(values).horizon), np.log(sigma8) - values["logA"] / 2, z_reio]
            outputs[rows] = np.hstack([self.data.compress(d_ell), np.transpose(extra) / _EXTRA_UNITS])
        return outputs

    def chi2(self, points: Array, outputs: Array) -> Array:
        return self.with_theory(lambda _: outputs).chi2(points)

    def target(self, surrogate: Callable[[Array], Array]) -> Target:
        return self.with_theory(surrogate).target

    def with_theory(self, surrogate: Callable[[Array], Array]) -> Problem:
        """The Problem whose spectra come from a function of the features."""

        def emulated(values: Values) -> Values:
            surface = self._surface(values)
            outputs = surrogate(self._features(values, surface))
            ratio, sigma8, z_reio = (outputs[:, -len(_EXTRA_UNITS) :] * _EXTRA_UNITS).T
            return {
                "compressed_spectra": outputs[:, : -len(_EXTRA_UNITS)],
                "spectra_amplitude": np.where(self.carried(values), _amplitude(values), np.nan),
                "r_d": surface.horizon * np.exp(ratio),
                "sigma8": np.exp(sigma8 + values["logA"] / 2),
                "z_reio": z_reio,
                "theta_star": surface.theta,
            }

        return replace(self.problem, theory=emulated)

    def carried(self, values: Values) -> Array:
        """Whether each point is within CLASS's known limits."""
        return np.asarray(
            ~np.any(list(beyond_limits(Background(self.problem.model, values)).values()), axis=0)
        )

    def guess(self) -> Target:
        """The Problem with a few Gaussians in place of the spectra."""
        others = tuple(dataset for dataset in self.problem.datasets if dataset is not self.data)

        def log_likelihood(points: Array) -> Array:
            values = self.problem.space.values(points)
            with np.errstate(all="ignore"):
                known = {
                    **values,
                    "theta": self._surface(values).theta,
                    "log_amplitude": np.log(_amplitude(values)),
                }
            chi2 = sum(((known[name] - mean) / sd) ** 2 for name, (mean, sd) in _GUESS.items())
            if others:
                chi2 = chi2 + replace(self.problem, datasets=others).chi2(points)
            return np.where(self.carried(values), -chi2 / 2, -np.inf)

        return Target(self.problem.space, log_likelihood)

    def _surface(self, values: Values) -> LastScattering:
        return last_scattering(Background(self.problem.model, values))

    def _features(self, values: Values, surface: LastScattering) -> Array:
        angle = [surface.theta] if set(self.names) - {"logA", "n_s", "tau"} else []
        return np.column_stack([*angle, *(values[name] for name in self.names if name != "H0")])


def _amplitude(values: Values) -> Array:
    return np.asarray(np.exp(values["logA"] - 2 * values["tau"]))


@dataclass(frozen=True)
class Emulated:
    """A Problem whose spectra are emulated, so that any sampler can use it, and how it came to be."""

    problem: Problem
    refined: Refined
    solver: Solver
    seconds: float

    def annotate(self, posterior: Posterior) -> Posterior:
        """Add to a posterior of `problem` the emulator's checks and cost, and what CLASS derives."""
        trial = self.refined.trial
        emulator = {
            "chi2_error": trial.error,
            "shifts": dict(zip(self.problem.names, trial.shifts.tolist(), strict=True)),
            "training_points": len(self.refined.surrogate.kriging.nodes),
            "fresh_points": len(trial.errors) + len(trial.tail_errors),
            "rounds": self.refined.rounds,
            "cached_calls": self.solver.cached,
            "failed_calls": len(self.solver.failures),
        }
        posterior = replace(
            posterior,
            checks=(*posterior.checks, *trial.checks(self.problem.names), self._coverage()),
            remarks=(*posterior.remarks, *self._rejections()),
            solver_calls=self.solver.calls,
            seconds=posterior.seconds + self.seconds,
            details={**posterior.details, "emulator": emulator},
        )
        return posterior if posterior.weights is None else self._with_derived(posterior, posterior.weights)

    def _with_derived(self, posterior: Posterior, weights: Array) -> Posterior:
        points = self.problem.space.points(posterior.samples)
        names = ("r_d", "theta_star", "z_reio", "sigma8", "Omega_m", "H0")
        backgrounds = (
            self.problem.background(part) for part in np.array_split(points, len(points) // 1024 + 1)
        )
        columns = np.hstack([[background.values[name] for name in names] for background in backgrounds])
        derived = dict(zip(names, columns, strict=True))
        derived["S8"] = derived["sigma8"] * np.sqrt(derived.pop("Omega_m") / 0.3)
        derived["hrd"] = derived["r_d"] * derived.pop("H0") / 100
        own = {*self.problem.names, *self.problem.model.derived}
        derived = {name: column for name, column in derived.items() if name not in own and np.ptp(column) > 0}
        estimates = {name: Estimate.from_samples(column, weights) for name, column in derived.items()}
        return replace(
            posterior,
            samples={**posterior.samples, **derived},
            parameters={**posterior.parameters, **estimates},
            labels={**_LABELS, **posterior.labels},
        )

    def _coverage(self) -> Check:
        errors = self.refined.trial.errors
        failed = int(np.isnan(errors).sum())
        # The trial's failures are the last ones; a crash or a timeout says nothing of the point.
        count = failed + int(np.isnan(self.refined.trial.tail_errors).sum())
        refused = sum(
            failure.refused for failure in self.solver.failures[len(self.solver.failures) - count :][:failed]
        )
        detail = f"CLASS refused {refused} of {len(errors)} posterior samples."
        advice = " The emulator fills that part of the posterior in, unchecked: cut it from the prior."
        return Check("the solver covers the posterior", not refused, detail + (advice if refused else ""))

    def _rejections(self) -> list[str]:
        space = self.problem.space
        points = space.from_unit(lattice(2**13, space.dimension))
        background = Background(self.problem.model, space.values(points[space.allows(points)]))
        remarks = [
            f"{reason}. That rules out {100 * holds.mean():.2g}% of the prior, where the likelihood is taken as zero."
            for reason, holds in beyond_limits(background).items()
            if holds.any()
        ]
        return remarks + _failure_remarks(self.solver.failures)


def emulate(problem: Problem, scheduler: str | None = None, solver: Solver | None = None) -> Emulated:
    """Train an emulator for a Problem with spectra. `scheduler` is the address of a Dask cluster.

    A fit that was killed asks for the same points again, and finds the finished ones in the cache.
    """
    theory.require_spectra(problem.model)
    started = time.perf_counter()
    likelihood = SolverLikelihood(problem, solver or Solver(scheduler))
    _require_carried(likelihood)
    history = History(problem, likelihood.names, likelihood.columns, likelihood.carried)
    earlier = history.earlier_points()
    known = (likelihood.features(earlier), likelihood.evaluate(earlier)) if len(earlier) else None
    console.print("Training an emulator of CLASS where the posterior lies. A killed fit resumes.")
    try:
        refined = refine(likelihood, likelihood.guess(), history.journal, known)
    except InputError as error:
        raise InputError(" ".join([str(error), *_failure_remarks(likelihood.solver.failures)])) from None
    history.share(refined.points)
    emulated = likelihood.with_theory(refined.surrogate)
    return Emulated(emulated, refined, likelihood.solver, time.perf_counter() - started)


def _require_carried(likelihood: SolverLikelihood) -> None:
    problem = likelihood.problem
    if not likelihood.names:
        raise InputError("Every parameter of the spectra is fixed. Free one, or use `friedmann spectrum`.")
    points = problem.space.from_unit(lattice(2**12, problem.space.dimension))
    values = problem.space.values(points[problem.space.allows(points)])
    if not likelihood.carried(values).any():
        limits = beyond_limits(Background(problem.model, values))
        reason = max(limits, key=lambda name: limits[name].sum())
        raise InputError(f"{problem.model.name} has no spectra anywhere in this prior. {reason}.")


def _failure_remarks(failures: list[Failure]) -> list[str]:
    """One remark for each kind of failure. Reasons that differ only in their numbers are one kind."""
    kinds = ["".join(filter(str.isalpha, failure.reason)) for failure in failures]
    return [
        f"{count} of the solver's calls gave no spectra. {failures[kinds.index(kind)].reason.rstrip('.')}."
        for kind, count in Counter(kinds).items()
    ]
