"""A run's settings, as typed on the command line or kept in run.toml."""

import tomllib
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from friedmann.cosmology.formula import formula_model
from friedmann.cosmology.model import Model
from friedmann.cosmology.models.loading import split_freed
from friedmann.datasets.catalogue import DEFAULT_DATA
from friedmann.datasets.loading import map_paths
from friedmann.errors import InputError, unknown_name
from friedmann.inference.methods import DEFAULT, DEFAULT_FOR_SIMULATORS, METHODS, Method, find_method
from friedmann.parameters.assignments import parse_assignments, parse_values
from friedmann.problem.define import define
from friedmann.problem.problem import Problem
from friedmann.usercode.loading import split_spec

# Marks what was a Python object, so that no catalogue entry is taken for it.
PYTHON_OBJECT = "python object "
FORMULAS: dict[str, Callable[[str], Model]] = {"e2": formula_model, "w": partial(formula_model, of="w")}
_OF_THE_MACHINE = ("out", "scheduler", "workers")
_OPTIONS = dict.fromkeys(option.name for method in METHODS.values() for option in method.options)


def one_or_more(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


class JobSettings(BaseModel):
    """What every job takes. The keys are the command line's options. Paths are held as absolute ones."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    # The settings that may name Python files, and those that may name tables too.
    code_keys: ClassVar[tuple[str, ...]] = ("model", "simulator", "method")
    data_keys: ClassVar[tuple[str, ...]] = ("data", "survey")
    # A flag for one of these replaces whichever of them the run file has.
    model_keys: ClassVar[tuple[str, ...]] = ("model", *FORMULAS, "simulator")

    prior: dict[str, str] = {}
    fix: dict[str, float] = {}
    seed: int = Field(default=0, ge=0, lt=2**63)
    out: Path | None = None

    @field_validator("data", "survey", "method", mode="before", check_fields=False)
    @classmethod
    def _one_or_more(cls, value: Any) -> Any:
        return one_or_more(value)

    @field_validator("prior", mode="before")
    @classmethod
    def _priors(cls, value: Any) -> Any:
        table = parse_assignments(value, "P=LOW:HIGH")
        return {name: ":".join(map(str, p)) if isinstance(p, list) else p for name, p in table.items()}

    @field_validator("fix", "set", mode="before", check_fields=False)
    @classmethod
    def _numbers(cls, value: Any) -> Any:
        return parse_values(value)

    @classmethod
    def read(cls, flags: Mapping[str, Any], config: Path | None = None) -> Self:
        """The settings of a run file, if any, overridden by the flags that are not None."""
        flags = {name: value for name, value in flags.items() if value is not None}
        try:
            table = {} if config is None else tomllib.loads(config.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the run file {config}: {error}.") from error
        known = cls._known_options(flags.get("method", table.get("method", ())))
        typed = cls._validated(flags, "", Path.cwd(), known)
        if config is None:
            return typed._completed()
        stored = cls._validated(table, f"{config}: ", config.parent, known)
        names = set(typed.model_fields_set)
        if names & set(cls.model_keys):
            names |= set(cls.model_keys) & cls.model_fields.keys()
        changes = {name: getattr(typed, name) for name in names}
        changes["prior"] = {n: p for n, p in stored.prior.items() if n not in typed.fix} | typed.prior
        changes["fix"] = {n: v for n, v in stored.fix.items() if n not in typed.prior} | typed.fix
        changes |= {n: getattr(stored, n) | changes[n] for n in names & {"options", "set"}}
        return stored.model_copy(update=changes)._completed()

    @classmethod
    def _known_options(cls, methods: Any) -> Collection[str] | None:
        """The options that methods may have; None if a user's method may have any."""
        if "options" not in cls.model_fields:
            return ()
        named = one_or_more(methods)
        return _OPTIONS if all(isinstance(m, str) and split_spec(m) is None for m in named) else None

    @classmethod
    def _validated(
        cls, table: Mapping[str, Any], source: str, folder: Path, known: Collection[str] | None
    ) -> Self:
        table = {key.replace("-", "_"): value for key, value in table.items()}
        keys = [key for key in cls.model_fields if key != "options"]
        options = {key: table.pop(key) for key in list(table) if key not in keys}
        for key in options:
            if known is not None and key not in known:
                raise InputError(f"{source}{unknown_name('setting', key, [*keys, *known])}")
        try:
            settings = cls.model_validate(table | ({"options": options} if options else {}))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            cause = first["msg"].removeprefix("Value error, ").rstrip(".")
            raise InputError(f"{source}{place}{': ' if place else ''}{cause}.") from None
        out = {"out": folder / settings.out.expanduser()} if settings.out else {}
        return settings.with_paths(str, folder).model_copy(update=out)

    def _completed(self) -> Self:
        """With the defaults that depend on other settings."""
        return self

    def with_paths(self, change: Callable[[Path], str], folder: Path = Path()) -> Self:
        """With each input file's path changed. `change` is given it as resolved from `folder`."""

        def changed(key: str, spec: Any) -> Any:
            if isinstance(spec, list):
                return [changed(key, item) for item in spec]
            if not isinstance(spec, str) or is_python_object(spec):
                return spec
            if key in self.data_keys:
                return map_paths(spec, change, folder)
            code = split_freed(spec)[0]
            return map_paths(code, change, folder) + spec.removeprefix(code) if split_spec(code) else spec

        keys = [key for key in (*self.code_keys, *self.data_keys) if key in self.model_fields_set]
        return self.model_copy(update={key: changed(key, getattr(self, key)) for key in keys})

    def files(self) -> list[Path]:
        """The input files, each once."""
        found: dict[Path, str] = {}
        self.with_paths(lambda path: found.setdefault(path, str(path)))
        return list(found)

    def table(self) -> dict[str, Any]:
        """What determines the numbers: the content of run.toml."""
        table = {key: value for key, value in self if value is not None and key not in _OF_THE_MACHINE}
        table |= table.pop("options", {})
        return {key: _storable(value) for key, value in table.items()}


class ProblemSettings(JobSettings):
    """One model and its data, by name."""

    model: str | None = None
    e2: str | None = None
    w: str | None = None
    data: list[str] = Field(default=[DEFAULT_DATA], min_length=1)

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if len(given := self._models_given()) > 1:
            raise InputError(f"Give {given[0]} or {given[1]}, not both.")
        return self

    def _models_given(self) -> list[str]:
        return [key for key in self.model_keys if getattr(self, key, None) is not None]

    def _completed(self) -> Self:
        return self if self._models_given() else self.model_copy(update={"model": "olcdm"})

    def chosen_model(self) -> str | Model:
        (key,) = self._models_given()
        text: str = getattr(self, key)
        refuse_python_objects(text)
        return FORMULAS[key](text) if key in FORMULAS else text

    def problem(self) -> Problem:
        refuse_python_objects(*self.data)
        return define(self.chosen_model(), self.data, priors=self.prior, fixed=self.fix)


class MethodChoice(JobSettings):
    """Methods, by name or as objects, and their options. A run file has the options among its other keys."""

    method: list[Any] = Field(default=[DEFAULT], min_length=1)
    options: dict[str, Any] = {}

    def methods(self) -> list[tuple[Method, dict[str, Any]]]:
        """Each method with the options that it takes. An option that none of them takes is refused."""
        refuse_python_objects(*self.method, *self.options.values())
        methods = list({method.name: method for method in map(find_method, self.method)}.values())
        taken = [method.take(self.options) for method in methods]
        if unused := self.options.keys() - set().union(*taken):
            names = " or ".join(method.name for method in methods)
            raise InputError(f"The option {min(unused)} means nothing to the method {names}.")
        return list(zip(methods, taken, strict=True))


class MethodSettings(MethodChoice, ProblemSettings):
    """Methods for a model and its data, or for a user's simulator."""

    simulator: str | None = None


class FitSettings(MethodSettings):
    """Everything that `friedmann fit` takes."""

    scheduler: str | None = None

    def _completed(self) -> Self:
        if self.simulator is None or "method" in self.model_fields_set:
            return super()._completed()
        return self.model_copy(update={"method": [DEFAULT_FOR_SIMULATORS]})


def is_python_object(spec: object) -> bool:
    return isinstance(spec, str) and spec.startswith(PYTHON_OBJECT)


def refuse_python_objects(*specs: object) -> None:
    for spec in specs:
        if is_python_object(spec):
            raise InputError(f"This run used the {spec}. Name its source instead, as FILE.py:NAME.")


def _storable(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item) for item in value]
    if isinstance(value, Method):
        return value.name if value.name in METHODS else PYTHON_OBJECT + value.name
    return value if isinstance(value, str | int | float) else PYTHON_OBJECT + type(value).__name__
