"""A run folder that is whole or plainly unfinished, and that never costs anyone a file.

A run keeps its lock, job, checkpoints and output in the subfolder `.unfinished`. The output moves into place
only when all of it is written, with `summary.json` last. That file lists the others, so we know our own.
"""

import itertools
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from friedmann.errors import InputError
from friedmann.report.paths import path_from
from friedmann.storage import fingerprint, sha256, write_text

SUMMARY = "summary.json"
_STATE = ".unfinished"


def default_folder(title: str, job: Mapping[str, Any]) -> Path:
    """runs/<title>-<hash of the job>, numbered if that run is finished. An unfinished one so resumes."""
    stem = f"{re.sub(r'[^A-Za-z0-9+]+', '-', title)[:60].strip('-')}-{fingerprint(job)[:6]}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(Path("runs", name) for name in names if not Path("runs", name, SUMMARY).exists())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a missing permission into one message."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write the run folder {path}: {error.strerror or error}.") from error


def _files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _listed(record: Path) -> list[str] | None:
    """The files that a record of ours lists; None if it is missing, or another tool's of the same name."""
    try:
        content = json.loads(record.read_bytes())
        ours = isinstance(content["format"], int) and (
            record.name != SUMMARY or ("friedmann" in content["versions"] and "results" in content)
        )
        return [str(name) for name in content["files"]] if ours else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


@dataclass(frozen=True)
class RunFolder:
    """An open run folder. `job` is what `run.toml` will hold."""

    path: Path
    job: Mapping[str, Any]

    @property
    def work(self) -> Path:
        """For checkpoints. It is kept while the run is unfinished, and removed once it is written."""
        return self.path / _STATE / "work"

    @property
    def staging(self) -> Path:
        """Files written here become part of the run."""
        return self.path / _STATE / "staging"

    @property
    def _journal(self) -> Path:
        return self.path / _STATE / "moving.json"

    def publish(self, summary: Mapping[str, Any]) -> None:
        """Replace any earlier run with the staged files and this summary."""
        new = _files(self.staging)
        hashes = {name: sha256(self.staging / name) for name in new}
        text = json.dumps({**summary, "files": new, "sha256": hashes}, indent=1, allow_nan=False)
        write_text(self.staging / SUMMARY, text + "\n")
        old = {*(_listed(self.path / SUMMARY) or ()), *(_listed(self._journal) or ())}
        foreign_summary = [SUMMARY] * (_listed(self.path / SUMMARY) is None)
        for name in [*new, *foreign_summary]:
            if name not in old and os.path.lexists(self.path / name):
                raise InputError(f"{self.path / name} is in the way, and is no part of a run. Move it.")
        # If we are killed among the moves, the next run must still know which files are ours.
        write_text(self._journal, json.dumps({"format": 1, "files": [*old, *new]}))
        (self.path / SUMMARY).unlink(missing_ok=True)
        for name in old.intersection(_files(self.path)):
            (self.path / name).unlink()
            with suppress(OSError):
                for place in Path(name).parents[:-1]:
                    (self.path / place).rmdir()
        for name in [*new, SUMMARY]:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.staging / name).replace(self.path / name)
        shutil.rmtree(self.work)
        self._journal.unlink()

    def _refuse_if_taken(self, overwrite: bool) -> None:
        if _listed(self.path / SUMMARY) is not None:
            if not overwrite:
                raise InputError(f"{self.path} holds a finished run. Choose another folder, or --overwrite.")
        elif not (self.path / _STATE / "job.json").exists():
            others = sorted(path.name for path in self.path.iterdir() if not path.name.startswith("."))
            if others:
                raise InputError(
                    f"{self.path} holds files that are no part of a run, such as {others[0]}. "
                    "Choose a new or empty folder."
                )

    def _begin(self, overwrite: bool) -> None:
        record, job = self.path / _STATE / "job.json", json.dumps(self.job, sort_keys=True)
        if record.exists() and record.read_text(encoding="utf-8") != job:
            if _files(self.work) and not overwrite:
                raise InputError(
                    f"{self.path} holds an unfinished run of another job. Repeat that job's command to "
                    "resume it, choose another folder, or discard it with --overwrite."
                )
            shutil.rmtree(self.work, ignore_errors=True)
        write_text(record, job)
        shutil.rmtree(self.staging, ignore_errors=True)
        self.staging.mkdir()
        self.work.mkdir(exist_ok=True)

    def _tidy(self) -> None:
        """Keep only what a later run can use."""
        shutil.rmtree(self.staging, ignore_errors=True)
        if not _files(self.work) and not self._journal.exists():
            shutil.rmtree(self.path / _STATE, ignore_errors=True)


@contextmanager
def open_run(
    path: str | os.PathLike[str], job: Mapping[str, Any], overwrite: bool = False
) -> Iterator[RunFolder]:
    """Claim a folder for a job, given as JSON values and paths, before any work is done.

    `write_run` finishes it. A path is stored as the way from the folder, or else by its bare name.
    An unfinished run of the same job resumes. A finished run, or another job's checkpoints, is
    refused unless `overwrite`. A run that ends with neither a result nor a checkpoint leaves nothing behind.
    """
    path = Path(path).expanduser().resolve()
    text = json.dumps(job, default=lambda file: path_from(path, Path(file)) or Path(file).name)
    folder = RunFolder(path, json.loads(text))
    state = folder.path / _STATE
    lock = FileLock(state / "lock", timeout=0)
    created: list[Path] = []
    try:
        with writing(folder.path):
            if folder.path.is_dir():
                folder._refuse_if_taken(overwrite)
            elif folder.path.exists():
                raise InputError(f"{folder.path} is a file, not a folder.")
            created = [place for place in (state, *state.parents) if not place.exists()]
            state.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except Timeout:
                raise InputError(f"Another process is writing to {folder.path}.") from None
            # Another process may have finished since the first look.
            folder._refuse_if_taken(overwrite)
            folder._begin(overwrite)
        yield folder
    finally:
        if lock.is_locked:
            folder._tidy()
            lock.release()
        for place in created:
            with suppress(OSError):
                place.rmdir()
