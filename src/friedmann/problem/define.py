"""Join a model, data and the user's priors into a Problem."""

import math
import os
import unicodedata
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TypeAlias

import numpy as np

from friedmann.cosmology.breaks import DRAWS, with_breaks
from friedmann.cosmology.gravity import extended
from friedmann.cosmology.growth import require_growth
from friedmann.cosmology.model import Model
from friedmann.cosmology.models.loading import load_model
from friedmann.datasets.catalogue import DEFAULT_DATA
from friedmann.datasets.dataset import Adaptable, Calibratable, Dataset
from friedmann.datasets.loading import load_dataset
from friedmann.datasets.overlap import require_compatible
from friedmann.datasets.user.likelihood import Likelihood
from friedmann.errors import InputError, UnusedSetting
from friedmann.parameters.priors import Gaussian, Prior, Uniform, parse_prior
from friedmann.problem.derived_prior import derived_prior
from friedmann.problem.parameters import Choices, derived_choices, parameter_space, requirements_of
from friedmann.problem.problem import Problem
from friedmann.tables.frames import Frame
from friedmann.theory.derived import DERIVED

DataSpec: TypeAlias = str | os.PathLike[str] | Dataset | Frame
PriorSpec: TypeAlias = Prior | str | tuple[float, float]


@np.errstate(all="ignore")
def define(
    model: str | Model = "olcdm",
    data: DataSpec | Sequence[DataSpec] = DEFAULT_DATA,
    *,
    priors: Mapping[str, PriorSpec] | None = None,
    fixed: Mapping[str, float] | None = None,
) -> Problem:
    """Join a model and data into a Problem.

    `priors` and `fixed` replace the defaults by name. A prior on Omega_k makes a flat model curved.
    Parameters that the data cannot see are not sampled. A derived quantity may have a Gaussian prior.
    """
    model = load_model(model)
    datasets = tuple(load_dataset(spec) for spec in as_list(data))
    if not datasets:
        raise InputError("Name at least one dataset.")
    chosen = read_choices(priors or {}, fixed or {})
    require_compatible(datasets, chosen)
    datasets = _adapted(datasets, chosen)
    derived = derived_choices(model, datasets, chosen)
    datasets += tuple(_prior_as_data(name, chosen.pop(name), model, datasets) for name in derived)
    model = _suited(model, datasets, chosen)
    space, remarks = parameter_space(model, datasets, chosen)
    model = with_breaks(model, space.values(space.sample(np.random.default_rng(0), DRAWS)))
    remarks += [*model.remarks, *(remark for dataset in datasets for remark in dataset.facts.remarks)]
    return Problem(model, datasets, space, tuple(dict.fromkeys(remarks)))


def _suited(model: Model, datasets: Sequence[Dataset], chosen: Choices) -> Model:
    """The model with any test of gravity that the priors switch on, unless it cannot predict these data."""
    needs = requirements_of(datasets)
    if needs.early and not model.has_fluids:
        raise InputError(
            f"The model {model.name} gives all of H², with no radiation or baryons, so it cannot be fitted "
            "to early-time data. Write it as a dark-energy density, or with the argument `fluids`."
        )
    if needs.growth or needs.windows:
        own = {name for dataset in datasets for name in dataset.facts.parameters}
        tested = extended(model, chosen.keys() - own)
        _refuse_two_meanings(model, datasets, set(tested.growth_parameters) - set(model.growth_parameters))
        model = tested
    if needs.windows and model.modifies_gravity:
        raise InputError(
            "CMB spectra and lensing are computed in general relativity, so they would not feel the "
            f"modified gravity of {model.name}. Use planck-early or planck-distance in their place."
        )
    if needs.growth and not needs.windows:
        require_growth(model)
    return model


def _refuse_two_meanings(model: Model, datasets: Sequence[Dataset], tests: set[str]) -> None:
    """A prior that switches on a test of gravity may have been meant for a namesake in the user's code."""
    functions = [(d.facts.name, d.function) for d in datasets if isinstance(d, Likelihood)]
    functions += [(f"the derived quantity {name}", function) for name, function in model.derived.items()]
    functions += [(constraint.description, constraint.holds) for constraint in model.constraints]
    for owner, function in functions:
        for name in tests.intersection(function.arguments) - model.defaults.keys():
            raise InputError(
                f"Setting {name} switches on a test of gravity, but {owner} takes {name} too. If that is "
                f"another quantity, rename it. If the test is meant, declare {name} in the model: "
                f"@friedmann.dark_energy({name}=friedmann.Uniform(LOW, HIGH))."
            )


def _adapted(datasets: Sequence[Dataset], chosen: Choices) -> tuple[Dataset, ...]:
    """Each dataset in the form that its companions and the priors call for."""
    adapted = []
    for dataset in datasets:
        others = [other for other in datasets if other is not dataset]
        form = dataset.alongside(others) if isinstance(dataset, Adaptable) else dataset
        calibrated = "M_B" in chosen and "M_B" not in form.facts.parameters
        adapted.append(
            form.with_absolute_magnitude() if calibrated and isinstance(form, Calibratable) else form
        )
    return tuple(adapted)


def _prior_as_data(name: str, choice: Prior | float, model: Model, datasets: Sequence[Dataset]) -> Dataset:
    if not isinstance(choice, Gaussian):
        raise UnusedSetting(
            f"In this fit {name} is derived, so it takes only a Gaussian prior: --prior {name}=MEAN+-SD. "
            "For a range or a fixed value, set the parameters that it follows from.",
            name,
        )
    if name in DERIVED and DERIVED[name].needs_spectra and not requirements_of(datasets).windows:
        raise UnusedSetting(f"Only a fit with CMB spectra has {name}.", name)
    return derived_prior(name, choice, model)


def as_list(data: DataSpec | Sequence[DataSpec]) -> list[DataSpec]:
    return list(data) if isinstance(data, Sequence) and not isinstance(data, str) else [data]


def read_choices(priors: Mapping[str, PriorSpec], fixed: Mapping[str, float]) -> dict[str, Prior | float]:
    """The user's priors and fixed values, checked, in one table."""
    chosen: dict[str, Prior | float] = {}
    for name, prior in priors.items():
        try:
            match prior:
                case str():
                    chosen[name] = parse_prior(prior)
                case (Real() as low, Real() as high):
                    chosen[name] = Uniform(float(low), float(high))
                case _ if isinstance(prior, Prior):
                    chosen[name] = prior
                case _:
                    raise InputError(f"{prior!r} is no prior: give Uniform, LogUniform or Gaussian.")
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    for name, value in fixed.items():
        if name in chosen:
            raise InputError(f"{name} has both a prior and a fixed value. Give one.")
        if not (isinstance(value, Real) and math.isfinite(value)):
            raise InputError(f"{name} must be fixed to a finite number, not {value!r}.")
        chosen[name] = float(value)
    # Python reads the ϵ of a function or formula as ε.
    return {unicodedata.normalize("NFKC", name): choice for name, choice in chosen.items()}
