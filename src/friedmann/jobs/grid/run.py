"""Fit a grid's missing cells, and write its tables and figures."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from friedmann.cosmology.model import Model
from friedmann.errors import InputError, unknown_name
from friedmann.inference.export import data_frame
from friedmann.inference.methods import Method
from friedmann.inference.posterior import Posterior
from friedmann.jobs.grid.cells import FOLDER
from friedmann.jobs.grid.plan import GridCell, Objects, chains, plan, unused_remarks
from friedmann.jobs.grid.settings import GridSettings, model_entry, split_combination
from friedmann.jobs.grid.workers import run_tasks
from friedmann.jobs.running.job import Out, announce, guarded
from friedmann.jobs.running.repeat import EarlierRun
from friedmann.jobs.running.settings import one_or_more
from friedmann.jobs.running.sources import Sources
from friedmann.jobs.running.subject import Fixed, Priors, choice_settings, data_setting, model_setting
from friedmann.problem.define import DataSpec, as_list
from friedmann.problem.identities import is_code
from friedmann.processes import Worker, processors
from friedmann.progress import console, progress
from friedmann.report.chains import load_preferred, read_summary
from friedmann.report.comparison import FailedRun, compare_runs
from friedmann.report.comparison.tables import Row, flat_table
from friedmann.report.folder import open_run, writing
from friedmann.report.page import Report
from friedmann.report.paths import without_paths
from friedmann.report.run import write_run
from friedmann.report.terminal import as_printed
from friedmann.storage import fingerprint, sha256


@dataclass(frozen=True, eq=False)
class Grid:
    """What `grid` found. Printing it shows the table, and `grid["cpl", "desi-dr2,union3"]` is a Posterior.

    Attributes:
        rows: The table, combination by combination.
        posteriors: One for each row; None where the cell could not be fitted.
        fitted: How many cells this call had to fit.
    """

    rows: Sequence[Row]
    posteriors: Sequence[Posterior | None]
    fitted: int
    report: Report

    @property
    def passed(self) -> bool:
        return self.report.passed

    def __getitem__(self, cell: tuple[str, str | Sequence[str]]) -> Posterior:
        model, data = cell
        wanted = model, sorted(split_combination(data) if isinstance(data, str) else data)
        fitted = [(row, p) for row, p in zip(self.rows, self.posteriors, strict=True) if p is not None]
        for row, posterior in fitted:
            if (row.model, sorted(row.data)) == wanted:
                return posterior
        known = [f"{row.model} on {'+'.join(row.data)}" for row, _ in fitted]
        raise unknown_name("fitted cell", f"{model} on {'+'.join(wanted[1])}", known)

    def to_pandas(self) -> Any:
        """A DataFrame of the rows, with the columns of table.csv for every parameter, such as w0_mean."""
        names = list(dict.fromkeys(name for row in self.rows for name in row.parameters))
        header, *rows = flat_table(self.rows, names)
        return data_frame(rows, columns=header)

    def __str__(self) -> str:
        return as_printed(self.report)

    def __repr__(self) -> str:
        """The main table alone: `grid` has just given the remarks."""
        return as_printed(replace(self.report, headline=self.report.headline[:1], remarks=()))


@guarded()
def grid(
    models: str | Model | Sequence[str | Model],
    data: Sequence[DataSpec | Sequence[DataSpec]],
    *,
    parameters: Sequence[str] = (),
    method: str | Method | None = None,
    priors: Priors = None,
    fixed: Fixed = None,
    seed: int = 0,
    workers: int | None = None,
    out: Out = None,
    overwrite: bool = False,
    **options: Any,
) -> Grid:
    """Fit each model to each combination of data, side by side. The first model is the baseline.

    A combination is a list of datasets, or their names with commas. A prior or a fixed value goes to the
    cells that have its parameter. `parameters` are the table's. With `out` the report is written there, and
    a later call fits only the cells that are new or changed. `options` are as for `fit`.
    """
    given = one_or_more(models)
    combinations = [
        split_combination(each) if isinstance(each, str) else as_list(each) for each in as_list(data)
    ]
    table = {
        "model": [model_entry(model_setting(model)) for model in given],
        "data": [[data_setting(spec) for spec in combination] for combination in combinations],
        **choice_settings(priors, fixed),
    }
    table |= {"parameters": parameters, "method": method, "seed": seed, "workers": workers, **options}
    settings = GridSettings.read(table)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch if out is None else out).expanduser().resolve()
        cells = plan(settings, folder, objects := (given, combinations))
        if out is None:
            result = _result(cells, settings, _fit_missing(cells, settings))
        else:
            result = _in_folder(cells, settings, folder, overwrite, objects)
        result = replace(result, posteriors=[load_preferred(c.run) if c.run else None for c in cells])
    announce(result.report, result.report.all_remarks)
    return result


@guarded()
def grid_command(
    flags: Mapping[str, Any], config: Path | None, overwrite: bool, worker: Worker | None
) -> tuple[Report, Path]:
    earlier = EarlierRun.beside(config)
    settings = earlier.prepare(GridSettings.read(flags, config))
    # The default folder stays the same when models or combinations are added.
    start = settings.model[0], settings.data[0], settings.seed
    out = settings.out or Path("runs", f"grid-{fingerprint(start)[:6]}")
    cells = plan(settings, folder := out.expanduser().resolve(), None)
    return _in_folder(cells, settings, folder, overwrite, None, earlier, worker).report, out


def _in_folder(
    cells: Sequence[GridCell],
    settings: GridSettings,
    out: Path,
    overwrite: bool,
    objects: Objects | None,
    earlier: EarlierRun | None = None,
    worker: Worker | None = None,
) -> Grid:
    models, data = (objects[0], [spec for specs in objects[1] for spec in specs]) if objects else ([], [])
    sources = Sources.of(settings, [*models, *filter(is_code, data)], data)
    changes, kept = earlier.changes(sources) if earlier else [], sources.kept_in(out)
    try:
        before = read_summary(out)
    except InputError:
        before = {"grid": None} if (out / FOLDER).is_dir() else {}
    # A grid's own tables are replaced without asking: its cells stay, and give them again.
    with open_run(out, kept.table(settings), overwrite or "grid" in before) as folder:
        with writing(out):
            inputs = kept.stage(folder.staging)
        try:
            result = _result(cells, settings, _fit_missing(cells, settings), changes)
            runs = [cell.run and cell.run.relative_to(out).as_posix() for cell in cells]
            key = fingerprint(folder.job, inputs, runs, [cell.failure for cell in cells], changes)
            known = before.get("grid") == key and not any(cell.task and cell.task.unknown for cell in cells)
            if not known or not all((out / name).is_file() for name in before["files"]):
                if not overwrite:
                    _refuse_edited(out, before, earlier.config if earlier else None, *sources.hashes)
                extra = {**result.report.extra, "inputs": inputs, "grid": key}
                extra["rows"] = [row | {"run": run} for row, run in zip(extra["rows"], runs, strict=True)]
                write_run(folder, without_paths(replace(result.report, extra=extra)), worker=worker)
        except BaseException:
            # A checkpoint tells the next command that the finished cells are ours.
            if (out / FOLDER).is_dir():
                with suppress(OSError):
                    (folder.work / FOLDER).touch()
            raise
    return result


def _refuse_edited(out: Path, before: Mapping[str, Any], *inputs: Path | None) -> None:
    """The cells cannot give back what a user typed into a table. The grid's inputs are meant to change."""
    read = {path.resolve() for path in inputs if path}
    for name, known in before.get("sha256", {}).items():
        if (path := out / name).is_file() and path not in read and sha256(path) != known:
            raise InputError(
                f"{path} was edited after the grid wrote it. Move it, or give --overwrite to replace it. "
                "The cells are kept, so the same command then takes seconds."
            )


def _fit_missing(cells: Sequence[GridCell], settings: GridSettings) -> int:
    """Returns how many there were. A cell that fails is given its reason."""
    ready = [cell for cell in cells if cell.task]
    missing = {cell.task: cell for cell in ready if cell.task and not cell.task.is_done()}
    if kept := len(ready) - len(missing):
        console.print(f"{kept} of {len(cells)} cells are unchanged, and stand as they are.")
    for unknown in {task.unknown[0]: None for task in missing if task.unknown and task.folder.exists()}:
        console.print(f"Cells are fitted again, since {unknown} may have changed.")
    with progress("Fitting cells", len(missing)) as advance:
        for task, reason in run_tasks(chains(list(missing.values())), settings.workers or processors()):
            missing[task].failure = reason
            advance(1)
    if all(cell.failure for cell in cells):
        raise InputError(f"No cell could be fitted. For {cells[0]}: {cells[0].failure}")
    return len(missing)


def _result(
    cells: Sequence[GridCell], settings: GridSettings, fitted: int, remarks: Sequence[str] = ()
) -> Grid:
    runs = [cell.run or FailedRun(cell.model.name, cell.names, cell.failure) for cell in cells]
    models, count = dict.fromkeys(cell.model.name for cell in cells), len(cells) // len(settings.model)
    data = ", ".join(cells[0].names) if count == 1 else f"{count} combinations of data"
    comparison = compare_runs(runs, settings.parameters, f"{', '.join(models)} on {data}")
    report = replace(
        comparison.report, remarks=[*remarks, *unused_remarks(cells), *comparison.report.remarks]
    )
    return Grid(comparison.rows, (), fitted, report)
