"""A model and datasets joined into a Target."""

import pickle
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.growth import start_of_growth
from friedmann.cosmology.model import Model
from friedmann.cosmology.models.catalogue import MODELS
from friedmann.cosmology.parts.dark_energy import DarkEnergy
from friedmann.datasets.dataset import Dataset, Simulated
from friedmann.datasets.user.likelihood import Likelihood
from friedmann.errors import InputError
from friedmann.inference.posterior import Posterior
from friedmann.inference.target import Target
from friedmann.parameters.priors import Prior
from friedmann.parameters.space import ParameterSpace
from friedmann.problem.derived_prior import DerivedPrior
from friedmann.problem.identities import data_identity, is_code
from friedmann.problem.own_datasets import checked_chi2
from friedmann.problem.second_core import Halved
from friedmann.theory import Boltzmann, Predictions, Requirements
from friedmann.theory.derived import DERIVED, available, ingredients, quantity, required_quantity
from friedmann.usercode.identity import Identity, identity

# Batches this small keep every array in the processor's cache, and memory flat in the number of points.
_BATCH = 2048
_BATCH_NUMBERS = 3_500_000
_MANY_PARAMETERS, _MANY_MEASUREMENTS, _POINTS_ALONE = 16, 2500, 4000
# Results list these only if the model derives them under a name of its own.
_UNLISTED = ("r_star", "z_star")
# Nor these for ΛCDM, where they only restate Ω_m.
_COSMOGRAPHY = ("w_eff0", "j0", "snap0")


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """A model, data and priors. Build one with `friedmann.define`.

    Calling it on one vector of the parameters `names` gives the log-posterior, as emcee expects.

    Attributes:
        boltzmann: Gives what needs CLASS, once `theory.prepare` has made an emulator of it.
        fine_grid: Use the slow quadrature and uncompressed data even where H(z) looks smooth.
    """

    model: Model
    datasets: tuple[Dataset, ...]
    space: ParameterSpace
    remarks: tuple[str, ...] = ()
    boltzmann: Boltzmann | None = None
    fine_grid: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return self.space.names

    @property
    def data(self) -> tuple[Dataset, ...]:
        """The datasets as `define` takes them: without the priors on derived quantities."""
        return tuple(dataset for dataset in self.datasets if not isinstance(dataset, DerivedPrior))

    @property
    def priors(self) -> dict[str, Prior]:
        """The priors as `define` takes them: those on derived quantities too."""
        derived = {d.quantity: d.prior for d in self.datasets if isinstance(d, DerivedPrior)}
        return {**self.space.priors, **derived}

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={each}" for name, each in {**self.priors, **self.space.fixed}.items())
        return f"<Problem: {self.model.name} on {', '.join(d.facts.name for d in self.data)}; {settings}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A decorator rebinds the name of a user's function, so plain pickle could not find it again."""
        import cloudpickle

        model = self.model.name if MODELS.get(self.model.name) is self.model else self.model
        parts = model, self.datasets, self.space, self.remarks, self.boltzmann, self.fine_grid
        return _unpickled, (cloudpickle.dumps(parts),)

    @property
    def identity(self) -> Identity:
        """Of all that the posterior rests on."""
        return identity((self.model, self.space, [data_identity(each) for each in self.datasets]))

    def with_boltzmann(self, boltzmann: Boltzmann) -> "Problem":
        return replace(self, boltzmann=boltzmann)

    def needs_solver(self, dataset: Dataset) -> bool:
        """Whether the χ² of one of the datasets rests on CLASS, as that of fσ8 does beside spectra."""
        needs = dataset.facts.requirements
        return needs.solver or (needs.growth and self.requirements.solver)

    @cached_property
    def requirements(self) -> Requirements:
        return Requirements.union(dataset.facts.requirements for dataset in self.datasets)

    @property
    def z_max(self) -> float:
        """The highest late-time redshift of the data."""
        return max(0.01, self.requirements.z_max)

    @cached_property
    def redshifts(self) -> Array:
        """From today to as far back as the data look. The age and growth are integrals over the past."""
        late = np.linspace(0, np.log1p(self.z_max), 48)
        needs = (dataset.facts.requirements for dataset in self.datasets)
        if self.requirements.early:
            earliest = np.log(1e9)
        elif any("age" in ingredients(name, self.model) for name in self._scored_quantities):
            earliest = np.log(1e6)
        elif not self.model.gravity.gives_rate and any(each.growth and each.z_max for each in needs):
            earliest = start_of_growth(late[-1])
        else:
            return np.asarray(np.expm1(late))
        return np.asarray(np.expm1(np.concatenate([late, np.linspace(late[-1], earliest, 41)[1:]])))

    @property
    def _scored_quantities(self) -> Iterator[str]:
        """The names that priors on derived quantities and users' likelihoods take."""
        for dataset in self.datasets:
            if isinstance(dataset, DerivedPrior):
                yield dataset.quantity
            elif isinstance(dataset, Likelihood):
                yield from dataset.function.arguments

    def predictions(self, points: Array) -> Predictions:
        """The universes at points of shape (N, len(names))."""
        return Predictions(self.model, self.space.values(points), self.z_max, self.fine_grid, self.boltzmann)

    def _batches(self, points: Array) -> Iterator[Array]:
        longest = max(dataset.facts.points for dataset in self.datasets)
        # A solver takes as many steps as its slowest point, and each has its overhead.
        most = _BATCH // 32 if self.fine_grid else 2 * _BATCH if self.model.history.is_solved else _BATCH
        size = max(1, min(most, _BATCH_NUMBERS // max(longest, 1)))
        return (points[start : start + size] for start in range(0, max(len(points), 1), size))

    def _rows(self, function: Callable[[Predictions], Array], points: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.concatenate([function(self.predictions(batch)) for batch in self._batches(points)])

    def _columns(self, function: Callable[[Predictions], Values], points: Array) -> dict[str, Array]:
        plain = replace(self, fine_grid=False)
        with np.errstate(all="ignore"):
            parts = [function(plain.predictions(batch)) for batch in plain._batches(points)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def chi2(self, points: Array) -> Array:
        """The χ² of all the data at points of shape (N, len(names)); inf where the model is not physical."""
        return self._rows(self.score, points)

    def score(self, predictions: Predictions) -> Array:
        """`chi2` of a batch of universes."""
        chi2 = sum(checked_chi2(dataset, predictions) for dataset in self.datasets)
        return np.where(predictions.physical & np.isfinite(chi2), chi2, np.inf)

    def with_best_fit(self, posterior: Posterior, best: Array) -> Posterior:
        parts, values = self.chi2_by_data(best), dict(zip(self.names, best.tolist(), strict=True))
        return replace(posterior, best_fit=values, chi2_min=sum(parts.values()), chi2_by_data=parts)

    def chi2_by_data(self, point: Array) -> dict[str, float]:
        """Each dataset's χ² at one point, by name. Namesakes are numbered."""
        predictions, parts = self.predictions(point[None]), dict[str, float]()
        for place, dataset in enumerate(self.datasets, 1):
            name = dataset.facts.name
            with np.errstate(all="ignore"):
                parts[f"{name} ({place})" if name in parts else name] = float(dataset.chi2(predictions)[0])
        return parts

    def log_likelihood(self, points: Array) -> Array:
        return self._log_normalisation - self.chi2(points) / 2

    @np.errstate(all="ignore")
    def __call__(self, point: Array | Mapping[str, float]) -> float | Array:
        """ln prior + ln L at a vector or a dictionary, or at each row of a matrix."""
        points = self.space.points(point)[0] if isinstance(point, Mapping) else np.asarray(point, dtype=float)
        if points.shape[-1:] != (len(self.names),):
            raise InputError(f"A point of this problem holds {', '.join(self.names)}, in that order.")
        log_posterior = self.target.log_posterior(np.atleast_2d(points))
        return float(log_posterior[0]) if points.ndim == 1 else log_posterior

    @cached_property
    def _log_normalisation(self) -> float:
        return sum(dataset.facts.log_normalisation for dataset in self.datasets)

    @cached_property
    def _simulated(self) -> list[Simulated]:
        return [dataset for dataset in self.datasets if isinstance(dataset, Simulated)]

    def simulate(self, points: Array, rng: np.random.Generator) -> Array:
        """One mock observation per point: the datasets' summaries side by side."""

        def mock(background: Predictions) -> Array:
            summaries = np.hstack([dataset.simulate(background, rng) for dataset in self._simulated])
            return np.where(background.physical[:, None], summaries, np.nan)

        return self._rows(mock, points)

    def _budget(self, predictions: Predictions) -> list[str]:
        """The derived quantities that are cheap and defined everywhere."""
        given, names = predictions.given, ["Omega_m"] if predictions.has_radiation else []
        if self.model.history.is_constant and "Omega_Lambda" in given:
            names.append("Omega_k")
        elif isinstance(self.model.history, DarkEnergy):
            names.append("Omega_Lambda" if self.model.history.is_constant else "Omega_de")
        if not predictions.has_radiation:
            names += [name for name in available(given, self.model, False) if name in ("r_d", "hrd", "S8")]
        return [name for name in names if name not in {*given, *self.model.derived}]

    def _derived(self, predictions: Predictions) -> dict[str, Array]:
        budget = self._budget(predictions)
        slow = {"universe", *DERIVED, *(name for part in self.model.parts for name in part.derives)}
        slow -= {*budget, *predictions.given, *self.model.derived}
        own = [name for name in self.model.derived if not slow & set(ingredients(name, self.model))]
        columns = {name: quantity(predictions, name) for name in [*budget, *own]}
        return {name: column for name, column in columns.items() if column is not None}

    def _further(self, predictions: Predictions) -> dict[str, Array]:
        names = available(predictions.given, self.model, self.boltzmann is not None)
        unlisted = _UNLISTED + _COSMOGRAPHY * self.model.history.is_constant
        further = {name: required_quantity(predictions, name) for name in names if name not in unlisted}
        for name, function in self.model.derived.items():
            if (column := quantity(predictions, name)) is None:
                known = [*predictions.given, *self._budget(predictions), *further]
                raise InputError(
                    f"The derived quantity {name} takes {', '.join(function.arguments)}, but this fit has "
                    f"{', '.join(dict.fromkeys(known))}. Fix what is missing, or derive it earlier."
                )
            further[name] = column
        return further

    def _shared_log_likelihood(self) -> Callable[[Array], Array]:
        """On two cores if it is slow. A user's likelihood may run another program, and is never shared."""
        solver, longest = self.requirements.solver, max(dataset.facts.points for dataset in self.datasets)
        large = len(self.names) >= _MANY_PARAMETERS or longest >= _MANY_MEASUREMENTS
        if not (solver or large or self.model.history.is_solved) or any(map(is_code, self.data)):
            return self.log_likelihood
        return Halved(self.log_likelihood, (self.model, self.space), _POINTS_ALONE)

    @cached_property
    def target(self) -> Target:
        """What the methods see."""
        # Networks simulate the whole prior, and an emulator holds near one posterior.
        simulates = len(self._simulated) == len(self.datasets) and not self.requirements.solver
        summaries = (dataset.summarise(dataset.measured[None])[0] for dataset in self._simulated)
        return Target(
            self.space,
            log_likelihood=self._shared_log_likelihood(),
            simulate=self.simulate if simulates else None,
            observed=np.concatenate(list(summaries)) if simulates else None,
            derived=lambda points: self._columns(self._derived, points),
            further_derived=lambda points: self._columns(self._further, points),
            declared=tuple(self.model.derived),
            latent=self.model.latent,
            log_normalisation=self._log_normalisation,
        )


def _unpickled(parts: bytes) -> Problem:
    model, *others = pickle.loads(parts)
    return Problem(MODELS[model] if isinstance(model, str) else model, *others)
