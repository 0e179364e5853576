"""What the theory needs of a Problem, in order to be accurate where its posterior lies."""

from typing import Protocol, Self

from friedmann.arrays import Array
from friedmann.cosmology.model import Model
from friedmann.inference.posterior import Posterior
from friedmann.inference.target import Target
from friedmann.parameters.space import ParameterSpace
from friedmann.theory.predictions import Boltzmann, Predictions
from friedmann.theory.requirements import Requirements
from friedmann.usercode.identity import Identity


class Fittable(Protocol):
    @property
    def model(self) -> Model: ...

    @property
    def space(self) -> ParameterSpace: ...

    @property
    def requirements(self) -> Requirements: ...

    @property
    def boltzmann(self) -> Boltzmann | None: ...

    @property
    def target(self) -> Target: ...

    @property
    def identity(self) -> Identity: ...

    def predictions(self, points: Array) -> Predictions: ...

    def score(self, predictions: Predictions) -> Array: ...

    def with_boltzmann(self, boltzmann: Boltzmann) -> Self: ...

    def with_best_fit(self, posterior: Posterior, best: Array) -> Posterior: ...
