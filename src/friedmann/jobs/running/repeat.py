"""Repeating a run from its run.toml: what the file will run, and what has changed since."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from friedmann.errors import InputError
from friedmann.jobs.running.settings import JobSettings
from friedmann.jobs.running.sources import Sources
from friedmann.jobs.running.subject import Subject
from friedmann.problem.identities import data_identity, is_code, model_identity
from friedmann.problem.problem import Problem
from friedmann.progress import console
from friedmann.report.chains import read_summary
from friedmann.usercode.identity import stamps_differ

AnySettings = TypeVar("AnySettings", bound=JobSettings)


def stamps(subject: Subject | None) -> dict[str, str]:
    """The identity of a model, and of each dataset that is code, under the words that name it."""
    if not isinstance(subject, Problem):
        return {}
    data = {each.facts.name: data_identity(each).stamp for each in subject.data if is_code(each)}
    model = subject.model
    return {f"The model {model.title or model.name}": model_identity(model).stamp} | data


@dataclass(frozen=True)
class EarlierRun:
    """A run file, with the summary of the run that wrote it. That is empty for a file that a user wrote."""

    config: Path | None
    summary: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def beside(cls, config: Path | None) -> Self:
        if config is not None and config.name == "run.toml":
            with suppress(InputError):
                return cls(config, read_summary(config.parent))
        return cls(config)

    def _files(self) -> Iterator[tuple[Path, Path | None, str]]:
        """Each input of the run, with its copy and its hash."""
        for entry in self.summary.get("inputs", {}).get("files", ()):
            assert self.config is not None
            path, copy = (
                name and (self.config.parent / name).resolve() for name in (entry["path"], entry["copy"])
            )
            yield path, copy, entry["sha256"]

    def prepare(self, settings: AnySettings) -> AnySettings:
        """With the run's own copy in place of a file that is gone. Says which files it is about to use."""
        if self.config is None:
            return settings
        copies = {path: copy for path, copy, _ in self._files() if copy and not path.exists()}
        settings = settings.with_paths(lambda path: str(copies.get(path, path)))
        for path in settings.files():
            verb = "runs the Python file" if path.suffix == ".py" else "reads"
            console.print(f"{self.config} {verb} {path}", soft_wrap=True)
        return settings

    def changes(self, sources: Sources, subject: Subject | None = None) -> list[str]:
        """A remark for each input that is no longer as it was. They are also printed at once."""
        then = {path: known for *paths, known in self._files() for path in paths}
        changed = [path.name for path, now in sources.hashes.items() if then.get(path, now) != now]
        # An edited file explains a change of what it defines.
        if not any(name.endswith(".py") for name in changed):
            before = self.summary.get("inputs", {}).get("identities", {})
            changed += [n for n, now in stamps(subject).items() if stamps_differ(before.get(n, ""), now)]
        if isinstance(subject, Problem):
            changed += self._other_data(subject)
        remarks = [f"{n} has changed since the run that this one repeats." for n in dict.fromkeys(changed)]
        for remark in remarks:
            console.print(remark, soft_wrap=True)
        return remarks

    def _other_data(self, problem: Problem) -> list[str]:
        then = self.summary.get("data", ())
        names, hashes = ({data[key] for data in then} for key in ("name", "hash"))
        facts = (dataset.facts for dataset in problem.data)
        return [each.name for each in facts if each.name in names and each.fingerprint not in hashes]
