"""From a grid's models and data to its cells, before any of them is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypeVar

from friedmann.cosmology.model import Model
from friedmann.cosmology.models.loading import load_model
from friedmann.datasets.dataset import Dataset
from friedmann.datasets.loading import left_out_in_turn, load_dataset
from friedmann.errors import InputError
from friedmann.jobs.grid.cells import FOLDER, Task, cell_identity, cell_problem, folder_name, numbered
from friedmann.jobs.grid.settings import MOST_CELLS, GridSettings, model_flag
from friedmann.jobs.running.repeat import stamps
from friedmann.jobs.running.settings import FitSettings, is_python_object, refuse_python_objects
from friedmann.jobs.running.sources import Sources
from friedmann.jobs.running.subject import code_of
from friedmann.problem.identities import data_identity, is_code
from friedmann.usercode.identity import sent_as_they_are

# The models and the combinations of data, as Python gave them.
Objects: TypeAlias = tuple[Sequence[Any], Sequence[Sequence[Any]]]
Loaded = TypeVar("Loaded", Model, Dataset)


@dataclass(eq=False)
class GridCell:
    """A model on a combination of data. One that cannot be defined has a `failure`, and no task.

    Attributes:
        unused: The refusal of each of the grid's priors and values that this cell has no use for.
    """

    model: Model
    data: Sequence[Dataset]
    task: Task | None = None
    has_spectra: bool = False
    failure: str = ""
    unused: dict[str, InputError] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [dataset.facts.name for dataset in self.data]

    @property
    def run(self) -> Path | None:
        """Its folder, unless it failed."""
        return self.task.folder if self.task and not self.failure else None

    def __str__(self) -> str:
        return f"{self.model.name} on {', '.join(self.names)}"


@dataclass(frozen=True, eq=False)
class _Named(Generic[Loaded]):
    """A model or a dataset: as the run file names it, as another process gets it, and loaded."""

    entry: str
    spec: Any
    loaded: Loaded


def plan(settings: GridSettings, out: Path, objects: Objects | None) -> list[GridCell]:
    """The cells in the table's order.

    A name or a file that cannot be read stops the grid here. So does a prior that no cell has a use for.
    """
    settings.methods()
    given_models, given_data = objects or (settings.model, settings.data)
    models, combinations = _models(settings.model, given_models), _combinations(settings.data, given_data)
    if (count := len(models) * len(combinations)) > MOST_CELLS:
        raise InputError(f"With drop=each this grid has {count:,} cells; the limit is {MOST_CELLS:,}.")
    names = [model.loaded.name for model in models]
    cells = [
        _cell(model, names[: place + 1].count(names[place]), data, settings, out)
        for data in combinations
        for place, model in enumerate(models)
    ]
    for name, refusal in cells[-1].unused.items():
        if all(name in cell.unused for cell in cells):
            raise InputError(f"No cell of the grid has a use for the setting of {name}. {refusal}")
    return cells


def _models(entries: Sequence[str], given: Sequence[Any]) -> list[_Named[Model]]:
    models = []
    for entry, model in zip(entries, given, strict=True):
        # Another process knows a built-in model as such only if it gets the name.
        own = isinstance(model, Model) and is_python_object(entry)
        spec = model if own else FitSettings.read(model_flag(entry)).chosen_model()
        models.append(_Named(entry, spec, load_model(spec)))
    _refuse_repeats("model", [m.spec if is_python_object(m.entry) else m.entry for m in models], entries)
    return models


def _combinations(entries: Sequence[Sequence[str]], given: Sequence[Any]) -> list[list[_Named[Dataset]]]:
    load_once = cache(load_dataset)

    def named(entry: str, spec: Any) -> _Named[Dataset]:
        if is_python_object(entry) and not isinstance(spec, str):
            return _Named(entry, spec, load_dataset(spec))
        refuse_python_objects(entry)
        return _Named(entry, entry, load_once(entry))

    combinations: list[list[_Named[Dataset]]] = []
    for own, specs in zip(entries, given, strict=True):
        # With drop=each the whole comes first, and then each dataset's cuts beside the others whole.
        turns = [left_out_in_turn(entry) for entry in own]
        whole = [named(turn[0], spec) for turn, spec in zip(turns, specs, strict=True)]
        cuts = [(place, entry) for place, turn in enumerate(turns) for entry in turn[1:]]
        if not cuts or [each.entry for each in whole] not in ([x.entry for x in c] for c in combinations):
            combinations.append(whole)
        combinations += [[*whole[:at], named(entry, entry), *whole[at + 1 :]] for at, entry in cuts]
    loaded = [[dataset.loaded for dataset in data] for data in combinations]
    digests = [sorted(data_identity(each).digest for each in data) for data in loaded]
    _refuse_repeats("combination", digests, [", ".join(each.facts.name for each in data) for data in loaded])
    return combinations


def _cell(
    model: _Named[Model], number: int, data: Sequence[_Named[Dataset]], grid: GridSettings, out: Path
) -> GridCell:
    cell = GridCell(numbered(model.loaded, number), [dataset.loaded for dataset in data])
    settings, specs = grid.of_cell(model.entry, [d.entry for d in data]), [d.spec for d in data]
    try:
        problem, settings = cell_problem(cell.model, cell.data, settings, cell.unused)
        cell.has_spectra = problem.requirements.solver
        if cell.has_spectra:
            settings = settings.model_copy(update={"scheduler": grid.scheduler})
        sources, found = Sources.of(settings, code_of(problem), specs), cell_identity(problem, settings)
        folder, sent = out / FOLDER / folder_name(problem, found), [model.spec, *filter(is_code, specs)]
        code = stamps(problem), found.unknown, sent_as_they_are([*sent, settings.method])
        cell.task = Task(model.spec, number, specs, settings, sources, folder, *code)
    except InputError as error:
        cell.failure = str(error)
    return cell


def _refuse_repeats(kind: str, identities: Sequence[object], names: Sequence[str]) -> None:
    for place, each in enumerate(identities):
        if each in identities[:place]:
            raise InputError(f"The {kind} {names[place]} is given twice.")


def unused_remarks(cells: Sequence[GridCell]) -> list[str]:
    """A setting that a model takes with some data and not with others is easily overlooked."""
    skipped: dict[str, dict[str, None]] = {}
    for cell in cells:
        siblings = [other for other in cells if other.model.name == cell.model.name and other.task]
        for name in cell.unused if cell.task else ():
            if any(name not in other.unused for other in siblings):
                skipped.setdefault(name, {})[" + ".join(cell.names)] = None
    return [
        f"The setting of {name} is not applied with {'; '.join(data)}, where {name} is no parameter."
        for name, data in skipped.items()
    ]


def chains(cells: Sequence[GridCell]) -> list[list[Task]]:
    """A model's cells with spectra go one after another, so that each finds the solver calls of the last."""
    turns: dict[object, list[Task]] = {}
    for place, cell in enumerate(sorted(cells, key=lambda cell: not cell.has_spectra)):
        assert cell.task is not None
        turns.setdefault(cell.model.name if cell.has_spectra else place, []).append(cell.task)
    return list(turns.values())
