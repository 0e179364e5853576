"""The likelihood of a problem with spectra, split into what is exact and what needs CLASS."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.gaussian_process.population import Population, find
from friedmann.gaussian_process.surrogate import LocalEmulator
from friedmann.inference.target import Target
from friedmann.theory.emulator import shipped
from friedmann.theory.emulator.blocks import Blocks
from friedmann.theory.emulator.emulated import FitEmulator, Inputs
from friedmann.theory.emulator.summaries import summarise
from friedmann.theory.fittable import Fittable
from friedmann.theory.predictions import Predictions
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.request import Failure, Request, Spectrum
from friedmann.theory.spectra import parameter_names, requests

# Where the search for a posterior of primary spectra starts, as mean and width. It never enters a result.
_START = {
    "omega_b": (0.0224, 0.001),
    "omega_cdm": (0.12, 0.01),
    "n_s": (0.965, 0.03),
    "tau": (0.06, 0.02),
    "logA": (3.05, 0.06),
}
_STARTS = 2000
# The true error in χ² is up to this many times the rms that the calls left out of the training predict.
_SAFETY = 3.0


@dataclass(frozen=True, eq=False)
class SolverLikelihood:
    """A problem as `refine` sees it. Calibrations, the likelihoods' shapes and late-time data stay exact."""

    problem: Fittable
    solver: Solver

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The sampled parameters that CLASS needs."""
        sampled = self.problem.space.names
        return tuple(name for name in parameter_names(self.problem.model) if name in sampled)

    @property
    def measured(self) -> tuple[str, ...]:
        """Those that any primary spectra measure, whatever the model."""
        return tuple(name for name in self.names if name in _START and self.blocks.primary)

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks.of(self.problem.requirements)

    @cached_property
    def emulator(self) -> FitEmulator:
        """With no correction."""
        if isinstance(self.problem.boltzmann, FitEmulator):
            return replace(self.problem.boltzmann, correction=None, training=None)
        with np.errstate(all="ignore"):
            draws = self.problem.predictions(self.starts(np.random.default_rng(0))[:64])
            inputs = Inputs.choose(self.names, draws, self.blocks.primary)
        return FitEmulator(self.blocks, shipped.Approximation.learn(self.blocks, shipped.load()), inputs)

    def requests(self, points: Array) -> list[Request | Failure]:
        values, model = self.problem.space.values(points), self.problem.model
        needed = {name: values[name] for name in parameter_names(model) if name in values}
        return requests(model, needed, self.blocks.settings)

    def features(self, points: Array) -> Array:
        return self.emulator.inputs(self.problem.predictions(points))

    def evaluate(self, points: Array) -> Array:
        answers = self.solver.solve(self.requests(points), f"CLASS, after {self.solver.calls} calls")
        solved = {row: answer for row, answer in enumerate(answers) if isinstance(answer, Spectrum)}
        residuals = np.full((len(points), self.blocks.size), np.nan)
        if solved:
            predictions = self.problem.predictions(points[list(solved)])
            rows = self.blocks.encode(list(solved.values()), predictions)
            residuals[list(solved)] = rows - self.emulator.shipped_rows(predictions)
        return residuals

    def covered(self, points: Array) -> Array:
        """Whether each point lies among the shipped calls, as far as its summaries tell."""
        return self.emulator.approximation.covers(summarise(self.problem.predictions(points)))

    def shipped_errors(self, points: Array) -> Array:
        """Random residuals at covered points, whose rms effect on χ² bounds the shipped emulator's error."""
        summaries = summarise(self.problem.predictions(points))
        return _SAFETY * self.emulator.approximation.likely_errors(summaries)

    def chi2(self, points: Array, residuals: Array | None) -> Array:
        return self.problem.score(self._predictions(points, residuals))

    def derived(self, points: Array, residuals: Array | None) -> Values:
        outputs = self._predictions(points, residuals).solver_output.named
        return {name: values for name, values in outputs.items() if values.ndim == 1}

    def target(self, correction: LocalEmulator | None, bounded: bool = True) -> Target:
        emulator = replace(self.emulator, correction=correction, bounded=bounded)
        return self.problem.with_boltzmann(emulator).target

    def _predictions(self, points: Array, residuals: Array | None) -> Predictions:
        boltzmann = self.emulator if residuals is None else partial(self.emulator.plus, residuals)
        return self.problem.with_boltzmann(boltzmann).predictions(points)

    def first_population(self) -> Population:
        """The posterior as the shipped emulator alone has it. Where that may do, a fit goes on from here."""
        rng, problem = np.random.default_rng(0), self.problem
        wide = self.emulator.approximation.complete and problem.model.shipped(problem.space.fixed)
        return find(self.target(None), self.starts(rng), rng, wide and self.blocks.primary)

    def starts(self, rng: np.random.Generator) -> Array:
        """Draws of the prior, with what any primary spectra measure moved near its known value."""
        space = self.problem.space
        points = space.sample(rng, _STARTS)
        for column, name in enumerate(space.names):
            if name in self.measured:
                moved = points.copy()
                moved[:, column] = rng.normal(*_START[name], _STARTS)
                points = np.where(np.isfinite(space.log_prior(moved))[:, None], moved, points)
        return points
