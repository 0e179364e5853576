"""One cell of a grid: its settings, the folder that its inputs name, and its fit."""

import gc
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from friedmann.cosmology.model import Model
from friedmann.cosmology.models.loading import load_model
from friedmann.datasets.dataset import Dataset
from friedmann.errors import InputError, UnusedSetting
from friedmann.jobs.fit import FIT
from friedmann.jobs.running.job import guarded
from friedmann.jobs.running.settings import FitSettings
from friedmann.jobs.running.sources import Sources
from friedmann.problem.define import DataSpec, define
from friedmann.problem.problem import Problem
from friedmann.report.chains import load, read_summary
from friedmann.usercode.faults import describe_exception
from friedmann.usercode.identity import Identity, holding, identity

FOLDER = "cells"


@dataclass(frozen=True, eq=False)
class Task:
    """All that another process needs to fit a cell. What a file or a catalogue holds goes by its name.

    Attributes:
        number: Which of the grid's models of this name it is, counted from 1.
        stamps: Of its code when the grid began. A fit that found others is not reused.
        unknown: What its code reads that the folder's name cannot cover. It is then always fitted again.
        held: The user's Python objects in it, with the digests by which the grid's other cells know them.
    """

    model: str | Model
    number: int
    data: Sequence[DataSpec]
    settings: FitSettings
    sources: Sources
    folder: Path
    stamps: Mapping[str, str]
    unknown: Sequence[str]
    held: Sequence[tuple[object, str]]

    def run(self) -> str:
        """Fit into the folder. Returns why that failed, or nothing."""
        try:
            self._fit()
        except Exception as error:
            return str(error) if isinstance(error, InputError) else describe_exception(error)
        finally:
            # A Problem refers to itself, so its covariances would otherwise pile up from cell to cell.
            gc.collect()
        return ""

    def _fit(self) -> None:
        with holding(self.held), guarded():
            model, settings = numbered(load_model(self.model), self.number), self.settings
            problem = define(model, self.data, priors=settings.prior, fixed=settings.fix)
            if changed := self.sources.changed():
                raise InputError(f"{changed[0].name} changed while the grid ran. Run the grid again.")
            FIT.write(problem, settings, self.sources, self.folder, overwrite=True, figures=False)

    def is_done(self) -> bool:
        try:
            load(self.folder)
        except InputError:
            return False
        return not self.unknown and read_summary(self.folder)["inputs"].get("identities") == self.stamps


def numbered(model: Model, number: int) -> Model:
    """Rows are told apart by their models' names."""
    if number == 1:
        return model
    return replace(model, name=f"{model.name}-{number}", title=model.title and f"{model.title} ({number})")


def cell_problem(
    model: Model, data: Sequence[Dataset], settings: FitSettings, unused: dict[str, InputError]
) -> tuple[Problem, FitSettings]:
    """With those of the grid's priors and values that this cell has. `unused` gains the others."""
    while True:
        prior, fix = (
            {n: v for n, v in table.items() if n not in unused} for table in (settings.prior, settings.fix)
        )
        try:
            problem = define(model, data, priors=prior, fixed=fix)  # type: ignore[arg-type]
        except UnusedSetting as error:
            if error.name not in {*prior, *fix}:
                raise
            unused[error.name] = error
        else:
            return problem, settings.model_copy(update={"prior": prior, "fix": fix})


def cell_identity(problem: Problem, settings: FitSettings) -> Identity:
    """Of everything that decides a cell's result. Another model may be added to its file."""
    words = problem.remarks, [(each.facts.name, each.facts.title) for each in problem.datasets]
    return identity((version("friedmann"), problem.identity, words, settings.methods(), settings.seed))


def folder_name(problem: Problem, found: Identity) -> str:
    """MODEL_DATA_DATA-HASH."""
    words = "_".join([problem.model.name, *(dataset.facts.name for dataset in problem.data)])
    return f"{re.sub(r'[^A-Za-z0-9+._]+', '-', words)[:100].strip('-.')}-{found.digest[:10]}"
