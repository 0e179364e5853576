"""Join a model, data and the user's priors into a Problem."""

import math
import os
import unicodedata
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TypeAlias

import numpy as np

from friedmann.cosmology.breaks import DRAWS, with_breaks
from friedmann.cosmology.model import Model
from friedmann.cosmology.models.loading import load_model
from friedmann.cosmology.parts.gravity import GravityTest
from friedmann.cosmology.parts.part import EVERYTHING
from friedmann.cosmology.parts.registry import OPTIONAL, SWITCHES
from friedmann.datasets.catalogue import DEFAULT_DATA
from friedmann.datasets.dataset import Adaptable, Calibratable, Dataset, ModelDependent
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
    model = _switched_on(model, datasets, chosen)
    datasets = tuple(each.for_model(model) if isinstance(each, ModelDependent) else each for each in datasets)
    model.require(*sorted(requirements_of(datasets).predictions))
    space, remarks = parameter_space(model, datasets, chosen)
    model = model.titled({**space.priors, **space.fixed}).within(space)
    model = with_breaks(model, space.values(space.sample(np.random.default_rng(0), DRAWS)))
    remarks += [*model.remarks, *(remark for dataset in datasets for remark in dataset.facts.remarks)]
    return Problem(model, datasets, space, tuple(dict.fromkeys(remarks)))


def _switched_on(model: Model, datasets: Sequence[Dataset], chosen: Choices) -> Model:
    """The model with the optional parts whose parameters are set, and that these data can see.

    A name that a dataset declares, or that the user's own functions take, keeps its own meaning.
    """
    functions = [(d.facts.name, d.function) for d in datasets if isinstance(d, Likelihood)]
    functions += [(f"the derived quantity {name}", function) for name, function in model.derived.items()]
    functions += [(constraint.description, constraint.holds) for constraint in model.constraints]
    declared = {name for dataset in datasets for name in dataset.facts.parameters}
    asked = requirements_of(datasets).predictions
    for name in sorted(SWITCHES.keys() & {*chosen, *model.defaults} - {*model.arguments_for(EVERYTHING)}):
        part = SWITCHES[name]
        owner = next((owner for owner, function in functions if name in function.arguments), "")
        if isinstance(part, GravityTest) and asked & {"growth", "spectra"}:
            if owner and name not in {*declared, *model.defaults}:
                raise InputError(
                    f"Setting {name} switches on a test of gravity, but {owner} takes {name} too. If that is "
                    f"another quantity, rename it. If the test is meant, declare {name} in the model: "
                    f"@friedmann.dark_energy({name}=friedmann.Uniform(LOW, HIGH))."
                )
            owner = ""
        if (
            not owner
            and (name in model.defaults or name not in declared)
            and asked - (part.leaves - part.changes)
        ):
            model = model.switching_on([name])
    for name in sorted(declared & {n for part in model.parts if part in OPTIONAL for n in part.parameters}):
        if name not in model.defaults:
            raise InputError(
                f"{name} is a parameter of both {model.name} and a dataset. Rename the dataset's."
            )
    return model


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
    needs, prior = requirements_of(datasets), derived_prior(name, choice, model)
    if name in DERIVED and DERIVED[name].needs_spectra and not needs.solver:
        raise UnusedSetting(f"Only a fit with CMB spectra has {name}.", name)
    if prior.needs.growth and not (needs.sigma8 or needs.solver):
        raise UnusedSetting(
            f"Nothing in these data predicts σ8, so the prior on {name} would only come back as the result. "
            "Add CMB spectra (--data planck) or growth rates (--data gold-2018).",
            name,
        )
    return prior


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
