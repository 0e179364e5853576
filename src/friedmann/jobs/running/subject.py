"""What a job works on, a Problem or a user's simulator, and the settings that describe it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from friedmann.cosmology.formula import formula_of
from friedmann.cosmology.model import Model
from friedmann.cosmology.models.loading import built_in
from friedmann.datasets.catalogue import DEFAULT_DATA
from friedmann.datasets.dataset import Adaptable, Calibratable, Dataset
from friedmann.datasets.loading import catalogue_name, load_dataset
from friedmann.errors import InputError
from friedmann.inference.simulation.simulator import Simulator
from friedmann.inference.target import Target
from friedmann.jobs.running.frames import frame_name
from friedmann.jobs.running.settings import (
    FORMULAS,
    PYTHON_OBJECT,
    MethodSettings,
    ProblemSettings,
    refuse_python_objects,
)
from friedmann.problem.define import DataSpec, PriorSpec, as_list, define, read_choices
from friedmann.problem.identities import is_code
from friedmann.problem.problem import Problem
from friedmann.storage import fingerprint
from friedmann.tables.frames import is_frame
from friedmann.tables.matrices import read_numbers
from friedmann.usercode.identity import identity
from friedmann.usercode.loading import load_object, split_spec

Priors: TypeAlias = Mapping[str, PriorSpec] | None
Fixed: TypeAlias = Mapping[str, float] | None


@dataclass(frozen=True, eq=False)
class Experiment:
    """A simulator and the observed numbers: all that a fit needs, and no likelihood."""

    simulator: Simulator
    target: Target

    @classmethod
    def of(cls, simulator: Simulator, data: Any, priors: Priors, fixed: Fixed) -> "Experiment":
        """`data` are numbers, a file of numbers, or FILE.py:NAME of an array."""
        if data is None:
            raise InputError(f"Give the observed data for {simulator.name}: numbers like those it returns.")
        if isinstance(data, str | os.PathLike):
            spec = os.fspath(data)
            data = load_object(spec) if split_spec(spec) else read_numbers(Path(spec).expanduser())
        return cls(simulator, simulator.target(data, read_choices(priors or {}, fixed or {})))

    @property
    def name(self) -> str:
        return self.simulator.name

    def summary(self) -> dict[str, Any]:
        """The entries of summary.json that a Problem would give."""
        space, observed = self.target.space, self.target.observed
        assert observed is not None
        data = {"name": self.name, "points": len(observed), "hash": fingerprint(observed), "objects": []}
        priors = {name: str(prior) for name, prior in space.priors.items()}
        return {"model": self.name, "data": [data], "priors": priors, "fixed": dict(space.fixed)}


Subject: TypeAlias = Problem | Experiment


def title(subject: Subject) -> str:
    if isinstance(subject, Experiment):
        return subject.name
    return f"{subject.model.name} on {', '.join(dataset.facts.name for dataset in subject.data)}"


def code_of(subject: Subject) -> list[object]:
    """All of it that may be the user's code."""
    if isinstance(subject, Experiment):
        return [subject.simulator]
    return [subject.model, *filter(is_code, subject.data)]


def subject_of(settings: ProblemSettings) -> Subject:
    """Load what the settings name. This runs the user's Python files."""
    if not isinstance(settings, MethodSettings) or settings.simulator is None:
        return settings.problem()
    spec = settings.simulator
    refuse_python_objects(spec, *settings.data)
    simulator = load_object(spec)
    if not isinstance(simulator, Simulator):
        raise InputError(f"{spec} is not a simulator. Put @friedmann.simulator(...) above the function.")
    if len(settings.data) > 1 or "data" not in settings.model_fields_set:
        raise InputError(f"Give one --data for {simulator.name}: a file of numbers like those it returns.")
    return Experiment.of(simulator, settings.data[0], settings.prior, settings.fix)


def subject_and_table(
    model: str | Model | Problem | Simulator, data: Any, priors: Priors, fixed: Fixed
) -> tuple[Subject, dict[str, Any]]:
    """As `problem_and_table`, for a simulator too."""
    if not isinstance(model, Simulator):
        return problem_and_table(model, data, priors, fixed)
    experiment = Experiment.of(model, data, priors, fixed)
    summary = experiment.summary()
    named = isinstance(data, str | os.PathLike)
    return experiment, {
        "simulator": PYTHON_OBJECT + model.name,
        "data": [data_setting(data) if named else PYTHON_OBJECT + summary["data"][0]["hash"][:12]],
        "prior": summary["priors"],
        "fix": summary["fixed"],
    }


def problem_and_table(
    model: str | Model | Problem, data: DataSpec | Sequence[DataSpec] | None, priors: Priors, fixed: Fixed
) -> tuple[Problem, dict[str, Any]]:
    """A Problem from Python arguments, with the settings that describe it, and any tables among its data."""
    specs: Sequence[DataSpec]
    if isinstance(model, Problem):
        if data is not None or priors or fixed:
            raise InputError("A Problem already holds its data and priors: give them to `define`.")
        problem = model
        model, specs = problem.model, problem.data
        priors, fixed = problem.priors, problem.space.fixed
    else:
        specs = as_list(DEFAULT_DATA if data is None else data)
        problem = define(model, specs, priors=priors, fixed=fixed)
    return problem, {
        **model_setting(model, [*(priors or ()), *(fixed or ())]),
        "data": [data_setting(spec, problem.datasets) for spec in specs],
        **choice_settings(priors, fixed),
        "frames": list(filter(is_frame, specs)),
    }


def choice_settings(priors: Priors, fixed: Fixed) -> dict[str, Any]:
    chosen = read_choices(priors or {}, fixed or {})
    return {
        "prior": {name: str(prior) for name, prior in chosen.items() if not isinstance(prior, float)},
        "fix": {name: value for name, value in chosen.items() if isinstance(value, float)},
    }


def model_setting(model: str | Model, chosen: Iterable[str] = ()) -> dict[str, str]:
    """A run file holds a name or a formula's text, but nothing that was added to the model in Python.

    `chosen` are the parameters that were set, which may have switched on parts.
    """
    if not isinstance(model, Model):
        return {"model": os.fspath(model)}
    key, text = formula_of(model) or ("model", model.name)
    plain = FORMULAS[key](text) if key in FORMULAS else built_in(text)
    with suppress(InputError):
        if plain and (
            _digest(model) == _digest(plain) or _digest(model) == _digest(plain.switching_on(chosen))
        ):
            return {key: text}
    return {"model": PYTHON_OBJECT + model.name}


def _digest(model: Model) -> str:
    return identity(model, ignoring=("breaks", "labels", "title")).digest


def data_setting(spec: DataSpec, companions: Sequence[Dataset] = ()) -> str:
    if isinstance(spec, os.PathLike):
        return str(Path(spec).expanduser().absolute())
    if isinstance(spec, str):
        return spec
    if is_frame(spec):
        return PYTHON_OBJECT + frame_name(spec)
    dataset = load_dataset(spec)
    return PYTHON_OBJECT * (not _is_from_catalogue(dataset, companions)) + dataset.facts.name


def _is_from_catalogue(dataset: Dataset, companions: Sequence[Dataset]) -> bool:
    facts = dataset.facts
    # A user's own table cites nothing, so no download is started for a namesake.
    if not catalogue_name(facts.name) or not facts.citations:
        return False
    entry = load_dataset(facts.name)
    if isinstance(entry, Adaptable) and entry.facts.fingerprint != facts.fingerprint:
        entry = entry.alongside([other for other in companions if other is not dataset])
    if isinstance(entry, Calibratable) and facts.parameters.keys() - entry.facts.parameters.keys() == {"M_B"}:
        entry = entry.with_absolute_magnitude()
    return entry.facts.fingerprint == facts.fingerprint
