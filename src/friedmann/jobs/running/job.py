"""The one way from Python arguments, or from a command line, to a job's result and its run folder."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from friedmann.arrays import keep_freed_memory
from friedmann.errors import InputError
from friedmann.jobs.running.repeat import EarlierRun, stamps
from friedmann.jobs.running.settings import ProblemSettings
from friedmann.jobs.running.sources import Sources
from friedmann.jobs.running.subject import Subject, code_of, subject_of, title
from friedmann.problem.second_core import second_core
from friedmann.processes import Worker
from friedmann.progress import console
from friedmann.report.folder import default_folder, open_run, writing
from friedmann.report.page import Report
from friedmann.report.paths import without_paths
from friedmann.report.run import write_run
from friedmann.usercode.faults import describe_exception
from friedmann.usercode.identity import holding
from friedmann.usercode.loading import stop_if_loading

Out: TypeAlias = str | os.PathLike[str] | None
Result = TypeVar("Result")
OwnSettings = TypeVar("OwnSettings", bound=ProblemSettings)


@contextmanager
def guarded() -> Iterator[None]:
    """Around every job. Infinities are ordinary values here, and no exit in a user's code is a success."""
    stop_if_loading()
    keep_freed_memory()
    try:
        with np.errstate(all="ignore"), holding(), second_core():
            yield
    except SystemExit as error:
        raise InputError(f"Your code stopped the job: {describe_exception(error)}") from error


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    """What Python returns, what the run says, and a writer for each further file of the run."""

    result: Result
    report: Report
    files: Mapping[str, Callable[[Path], None]] = field(default_factory=dict)


@dataclass(frozen=True)
class Job(Generic[OwnSettings, Result]):
    """A kind of work on one model. `name` begins the name of its default folder."""

    name: str
    settings: type[OwnSettings]
    work: Callable[[Any, OwnSettings], Outcome[Result]]

    def call(self, subject: Subject, table: Mapping[str, Any], out: Out, overwrite: bool) -> Result:
        """From Python. `table` is as a run file would be, with any DataFrames of the data under "frames"."""
        settings = self.settings.read({**table, "frames": None})
        if out is None:
            outcome = self.work(subject, settings)
        else:
            sources = Sources.of(settings, code_of(subject), table.get("frames", ()))
            outcome = self.write(subject, settings, sources, Path(out), overwrite)
        announce(outcome.report, outcome.report.all_remarks)
        return outcome.result

    @guarded()
    def command(
        self, flags: Mapping[str, Any], config: Path | None, overwrite: bool, worker: Worker | None
    ) -> tuple[Report, Path]:
        """From the command line, where there is always a run folder. `worker` draws its figures."""
        earlier = EarlierRun.beside(config)
        settings = earlier.prepare(self.settings.read(flags, config))
        subject = subject_of(settings)
        sources = Sources.of(settings, code_of(subject))
        changes = earlier.changes(sources, subject)
        out = settings.out or default_folder(f"{self.name} {title(subject)}", settings.table())
        return self.write(subject, settings, sources, out, overwrite, changes, worker=worker).report, out

    def write(
        self,
        subject: Subject,
        settings: OwnSettings,
        sources: Sources,
        out: Path,
        overwrite: bool,
        remarks: Sequence[str] = (),
        **style: Any,
    ) -> Outcome[Result]:
        """Work in a run folder, which is claimed first. `style` is for `write_run`."""
        kept = sources.kept_in(out)
        with open_run(out, kept.table(settings), overwrite) as folder:
            with writing(folder.path):
                inputs = kept.stage(folder.staging) | {"identities": stamps(subject)}
            outcome = self.work(subject, settings)
            report, extra = outcome.report, {**outcome.report.extra, "inputs": inputs}
            report = replace(report, remarks=[*remarks, *report.remarks], extra=extra)
            with writing(folder.path):
                for name, write in outcome.files.items():
                    write(folder.staging / name)
            write_run(folder, without_paths(report), **style)
        return replace(outcome, report=report)


def announce(report: Report, remarks: Sequence[str]) -> None:
    """Python prints no report, but a failed check or a remark must not pass unseen."""
    for method, check in report.all_checks:
        if not check.passed:
            console.print(f"FAILED check{f' of {method}' if method else ''}, {check.name}: {check.detail}")
    for remark in remarks:
        console.print(f"Note: {remark}")
