"""The likelihood of a Problem with CMB spectra, split into what is exact and what needs CLASS."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cmb import theory
from friedmann.cosmology.background import Background
from friedmann.gaussian_process.population import Population, find
from friedmann.gaussian_process.refine import Correction
from friedmann.inference.target import Target
from friedmann.problem.problem import Problem
from friedmann.theory import SPECTRUM_NAMES, Predictions, SolverOutput
from friedmann.theory.emulator import shipped
from friedmann.theory.emulator.bands import Bands, Factorised
from friedmann.theory.emulator.summaries import early_history, summarise
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.limits import beyond_limits
from friedmann.theory.solver.request import Failure, Request, Spectrum
from friedmann.theory.solver.settings import Settings, settings_for
from friedmann.threads import one_blas_thread

# Where the search for a posterior of primary spectra starts, as mean and width. It never enters a result.
_START = {
    "omega_b": (0.0224, 0.001),
    "omega_cdm": (0.12, 0.01),
    "n_s": (0.965, 0.03),
    "tau": (0.06, 0.02),
    "logA": (3.05, 0.06),
}
_STARTS = 2000
_EARLY_SHARE = 1e-3
# The acoustic angle is constant if it varies by no more than its quadrature's error.
_ANGLE_ERROR = 1e-6


def carried(background: Background) -> Array:
    """Whether each universe is within CLASS's known limits."""
    return np.asarray(~np.any(list(beyond_limits(background).values()), axis=0))


def results(spectra: list[Spectrum]) -> tuple[dict[str, Array], Array]:
    """The spectra by name and the derived quantities, as `Bands.outputs` takes them."""
    by_name = dict(zip(SPECTRUM_NAMES, np.stack([each.d_ell for each in spectra], axis=1), strict=True))
    return by_name, np.array([[s.derived[name] for name in ("r_drag", "sigma8", "z_reio")] for s in spectra])


def _moves_the_peaks(draws: Predictions) -> bool:
    """Whether the acoustic angle varies over the prior. If not, a correction would learn its rounding."""
    theta = draws.last_scattering.theta
    theta = theta[np.isfinite(theta)]
    return len(theta) < 2 or bool(np.ptp(theta) > _ANGLE_ERROR)


def _is_early(draws: Predictions) -> bool:
    """Whether the prior is mostly of early dark energy, with a history that the parameters shape."""
    share, shape = early_history(draws)
    early = share > _EARLY_SHARE
    return bool(early.mean() > 0.75 and shape[early].std(axis=0).max() > 0.1)


@dataclass(frozen=True, eq=False)
class BandEmulator:
    """What stands for CLASS in a Problem: the shipped emulator, plus any correction learnt for this fit.

    Attributes:
        names: The sampled parameters that CLASS needs.
        acoustic: Whether the acoustic angle is among the correction's inputs, in place of H0.
        early: Whether the history of early dark energy is among the correction's inputs.
        bounded: Give no spectra beyond CLASS's limits.
    """

    bands: Bands
    approximation: shipped.Approximation
    names: tuple[str, ...]
    acoustic: bool
    early: bool
    correction: Correction = None
    bounded: bool = True

    def __call__(self, predictions: Predictions) -> SolverOutput:
        summaries = summarise(predictions)
        components = self.approximation.components(summaries)
        if self.bounded:
            components[~carried(predictions)] = np.nan
        if self.correction is None:
            return self._factorised.restore(components, summaries)
        outputs = components @ self.approximation.axes
        outputs += self.correction(self.features(predictions))
        return self.bands.restore(outputs, summaries)

    @cached_property
    def _factorised(self) -> Factorised:
        return Factorised(self.bands, self.approximation.axes)

    def features(self, predictions: Predictions) -> Array:
        """The correction's inputs. Primary spectra are smoother in the acoustic angle than in H0."""
        columns = {name: predictions.given[name] for name in self.names}
        if self.acoustic:
            columns["H0"] = predictions.last_scattering.theta
        history = [early_history(predictions)[1]] if self.early else []
        return np.column_stack([*columns.values(), *history])


@dataclass(frozen=True, eq=False)
class SolverLikelihood:
    """A Problem as `refine` sees it. Calibrations, the likelihoods' shapes and late-time data stay exact."""

    problem: Problem
    solver: Solver

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The sampled parameters that CLASS needs."""
        return tuple(
            name for name in theory.parameter_names(self.problem.model) if name in self.problem.names
        )

    @cached_property
    def settings(self) -> Settings:
        return settings_for(self.problem.requirements.windows)

    @cached_property
    def bands(self) -> Bands:
        return Bands(self.problem.requirements.windows)

    @cached_property
    def emulator(self) -> BandEmulator:
        """With no correction."""
        if isinstance(self.problem.boltzmann, BandEmulator):
            return replace(self.problem.boltzmann, correction=None)
        approximation = shipped.Approximation.learn(self.bands, shipped.load())
        with np.errstate(all="ignore"):
            draws = self.problem.predictions(self.starts(np.random.default_rng(0))[:64])
            acoustic = self.bands.primary and _moves_the_peaks(draws)
            return BandEmulator(self.bands, approximation, self.names, acoustic, _is_early(draws))

    def requests(self, points: Array) -> list[Request | Failure]:
        values, model = self.problem.space.values(points), self.problem.model
        needed = {name: values[name] for name in theory.parameter_names(model) if name in values}
        return theory.requests(model, needed, self.settings)

    def features(self, points: Array) -> Array:
        return self.emulator.features(self.problem.predictions(points))

    def evaluate(self, points: Array) -> Array:
        answers = self.solver.solve(self.requests(points), f"CLASS, after {self.solver.calls} calls")
        rows = [row for row, answer in enumerate(answers) if isinstance(answer, Spectrum)]
        residuals = np.full((len(points), self.bands.size), np.nan)
        if spectra := [answer for answer in answers if isinstance(answer, Spectrum)]:
            summaries = summarise(self.problem.predictions(points[rows]))
            outputs = self.bands.outputs(*results(spectra), summaries)
            residuals[rows] = outputs - self.emulator.approximation(summaries)
        return residuals

    def covered(self, points: Array) -> Array:
        """Whether each point lies among the shipped calls, as far as its summaries tell."""
        predictions = self.problem.predictions(points)
        within = self.bands.ell_max <= shipped.load().high.ell[-1]
        return np.asarray(self.emulator.approximation.covers(summarise(predictions)) & within)

    def shipped_errors(self, points: Array) -> Array:
        """The residuals of shipped calls near the points, each left out of the emulator that predicts it."""
        return self.emulator.approximation.errors_near(summarise(self.problem.predictions(points)))

    def chi2(self, points: Array, residuals: Array | None) -> Array:
        return self._shifted(points, residuals).chi2(points)

    def derived(self, points: Array, residuals: Array | None) -> Values:
        return self._shifted(points, residuals).predictions(points).solver_output.derived

    def target(self, correction: Correction) -> Target:
        return self.corrected(correction).target

    def corrected(self, correction: Correction, bounded: bool = True) -> Problem:
        """The Problem whose spectra are the shipped emulator's plus a function of the features."""
        return replace(self.problem, boltzmann=replace(self.emulator, correction=correction, bounded=bounded))

    def _shifted(self, points: Array, residuals: Array | None) -> Problem:
        """The Problem with these residuals at these points, however it splits them into batches."""
        if residuals is None:
            return self.corrected(None)
        known = self.features(points)
        return self.corrected(lambda at: residuals[abs(at[:, None] - known).sum(axis=2).argmin(axis=1)])

    def first_population(self) -> Population:
        """The posterior as the shipped emulator alone has it."""
        rng = np.random.default_rng(0)
        with np.errstate(all="ignore"), one_blas_thread():
            return find(self.target(None), self.starts(rng), rng)

    def starts(self, rng: np.random.Generator) -> Array:
        """Draws of the prior, with what any primary spectra measure moved near its known value."""
        space = self.problem.space
        points = space.sample(rng, _STARTS)
        for column, name in enumerate(space.names):
            if name in _START and self.bands.primary:
                moved = points.copy()
                moved[:, column] = rng.normal(*_START[name], _STARTS)
                points = np.where(np.isfinite(space.log_prior(moved))[:, None], moved, points)
        return points
