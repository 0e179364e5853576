"""What stands for CLASS in a fit: the shipped emulator, plus any correction learnt for that fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.gaussian_process.refine import Refined
from friedmann.gaussian_process.surrogate import LocalEmulator
from friedmann.theory.emulator import shipped
from friedmann.theory.emulator.blocks import Basis, Blocks
from friedmann.theory.emulator.summaries import early_history, inputs_of_parts, summarise
from friedmann.theory.predictions import Predictions, SolverOutput
from friedmann.theory.solver.calls import Solver
from friedmann.theory.spectra import beyond_limits

_EARLY_SHARE = 1e-3
_ROUNDING = 1e-6  # a quadrature's relative error


def within_limits(predictions: Predictions) -> Array:
    """Whether each universe is within CLASS's known limits."""
    return np.asarray(~np.any(list(beyond_limits(predictions).values()), axis=0))


@dataclass(frozen=True)
class Inputs:
    """Those of a correction: the sampled parameters that CLASS needs, and what the model's parts offer.

    Attributes:
        acoustic: Take the acoustic angle in place of H0. Primary spectra are smoother in it.
        early: Take the history of early dark energy too.
    """

    names: tuple[str, ...]
    acoustic: bool
    early: bool

    @classmethod
    def choose(cls, sampled: tuple[str, ...], draws: Predictions, primary: bool) -> "Inputs":
        """Only what varies over these draws of the prior: a correction would learn a constant's rounding."""
        offered = [name for name, column in inputs_of_parts(draws).items() if _varies(column)]
        share, shape = early_history(draws)
        early = share > _EARLY_SHARE
        return cls(
            tuple(dict.fromkeys([*sampled, *offered])),
            primary and _varies(draws.last_scattering.theta),
            bool(early.mean() > 0.75 and shape[early].std(axis=0).max() > 0.1),
        )

    def __call__(self, predictions: Predictions) -> Array:
        values = {**predictions.given, **inputs_of_parts(predictions)}
        columns = {name: values[name] for name in self.names}
        if self.acoustic:
            columns["H0"] = predictions.last_scattering.theta
        history = [early_history(predictions)[1]] if self.early else []
        return np.column_stack([*columns.values(), *history])


def _varies(column: Array) -> bool:
    finite = column[np.isfinite(column)]
    return len(finite) < 2 or bool(np.ptp(finite) > _ROUNDING * abs(finite).max())


@dataclass(frozen=True)
class Training:
    """How a fit's emulator was made and tested, and what that cost."""

    refined: Refined
    solver: Solver
    seconds: float


@dataclass(frozen=True, eq=False)
class FitEmulator:
    """A `Boltzmann`. If it is `bounded`, it gives no spectra beyond CLASS's limits."""

    blocks: Blocks
    approximation: shipped.Approximation
    inputs: Inputs
    correction: LocalEmulator | None = None
    bounded: bool = True
    training: Training | None = None

    def __call__(self, predictions: Predictions) -> SolverOutput:
        components = self.approximation.components(summarise(predictions))
        if self.correction is not None:
            components = np.hstack([components, self.correction.components(self.inputs(predictions))])
        if self.bounded:
            components[~within_limits(predictions)] = np.nan
        return self._basis.decode(components, predictions)

    @cached_property
    def _basis(self) -> Basis:
        learnt = [] if self.correction is None else [self.correction.axes]
        return Basis(self.blocks, np.vstack([self.approximation.axes, *learnt]))

    def plus(self, residuals: Array, predictions: Predictions) -> SolverOutput:
        """The shipped emulator's outputs, with a row of `residuals` added for each universe."""
        rows = self.shipped_rows(predictions) + residuals
        components = np.eye(len(rows))
        components[~np.isfinite(rows).all(axis=1)] = np.nan
        return Basis(self.blocks, np.where(np.isfinite(rows), rows, 0)).decode(components, predictions)

    def shipped_rows(self, predictions: Predictions) -> Array:
        return np.asarray(self.approximation.components(summarise(predictions)) @ self.approximation.axes)
