"""The runs that a comparison is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from friedmann.cosmology.models.loading import built_in
from friedmann.datasets.shear.likelihood import SURVEY_PRIORS
from friedmann.errors import InputError
from friedmann.inference.posterior import Posterior
from friedmann.parameters.priors import gaussian_chi2
from friedmann.report.chains import (
    RunSource,
    load_preferred,
    read_summary,
    with_outside_read,
    with_samples_on_disk,
)
from friedmann.report.figures.overlay import numbered
from friedmann.report.record import Record
from friedmann.usercode.identity import stamps_differ


@dataclass(frozen=True)
class FailedRun:
    """A fit that could not be made. It keeps its row, with no numbers."""

    model: str
    data: Sequence[str]
    reason: str

    @property
    def name(self) -> str:
        return f"{self.model} on {', '.join(self.data)}"

    @property
    def model_title(self) -> str:
        ours = built_in(self.model)
        return (ours.title if ours else "") or self.model


@dataclass(frozen=True, eq=False)
class Run:
    """A posterior with the names of the checks that its run failed, and that run's remarks."""

    name: str
    posterior: Posterior
    failed: Sequence[str]
    remarks: Sequence[str]

    @cached_property
    def record(self) -> Record:
        return Record.of(self.posterior)

    @property
    def data(self) -> list[str]:
        return [data.name for data in self.record.data]

    @property
    def chi2_priors(self) -> float:
        """What Gaussian priors on sampled parameters add to χ² at the best fit."""
        return gaussian_chi2(self.record.prior, self.posterior.best_fit or {})

    @property
    def chi2(self) -> float | None:
        """The χ² that the best fit minimises: that of the data and of Gaussian priors."""
        return None if self.posterior.chi2_min is None else self.posterior.chi2_min + self.chi2_priors


Entry: TypeAlias = Run | FailedRun


def model_difference(first: Posterior, second: Posterior) -> str:
    """Why two fits are not of one model, in words; empty if they are. Priors may differ."""
    ours, theirs = Record.of(first), Record.of(second)
    outside = ours.outside or theirs.outside
    if ours.model != theirs.model and (not outside or (ours.model and theirs.model)):
        return f"they are of {ours.model} and {theirs.model}"
    if outside:
        # Only their parameters can tell. Codes differ in what they fix, as N_eff at 3.044 or 3.046.
        for fit, partner in ((first, second), (second, first)):
            free = {*fit.sampled, *(n for n in fit.parameters if n == "Omega_k" or Record.of(fit).outside)}
            for name in sorted({"w0", "wa", "Omega_k", *fit.fixed} & {*partner.sampled} - free):
                return f"{name} is free in only one"
        return ""
    if ours.description != theirs.description or stamps_differ(ours.stamp, theirs.stamp):
        if ours.title != theirs.title:
            return f"they are of {ours.model_title} and {theirs.model_title}"
        return f"{ours.model} is not the same in both, in its code or in what that reads"
    # The data decide which other parameters a fit has, but one with no Omega_k is flat.
    one, other = ({"Omega_k": 0.0, **p.fixed, **dict.fromkeys(p.sampled)} for p in (first, second))
    for name in (name for name in one if name not in _assumed(first) | _assumed(second)):
        if other.get(name, one[name]) != one[name]:
            roles = ["free" if each[name] is None else f"{each[name]:g}" for each in (one, other)]
            return f"{name} is {roles[0]} in one and {roles[1]} in the other"
    return ""


def _assumed(posterior: Posterior) -> set[str]:
    """What shear surveys fix, or marginalise over, since they cannot measure it. That makes no new model."""
    record = Record.of(posterior)
    if not record.has_shear or "tau" not in posterior.fixed:
        return set()
    return {"tau", "m_nu", "N_massive"} if record.prior.get("m_nu") == SURVEY_PRIORS["m_nu"] else {"tau"}


def _ending(path: Path, depth: int) -> str:
    """The last folders of a path. That of the user's home would give their name away."""
    return "/".join("~" if part == Path.home().name else part for part in path.parts[1:][-depth:])


def _names(sources: Sequence[RunSource]) -> list[str]:
    """Folders go by their names, with their parents' if need be, and Posteriors by their models."""
    paths = {s: Path(s).expanduser().resolve() for s in sources if not isinstance(s, Posterior)}
    if len(set(paths.values())) < sum(not isinstance(source, Posterior) for source in sources):
        raise InputError("A run folder is named twice. Name each once.")
    for depth in (1, 2):
        names = {source: _ending(path, depth) for source, path in paths.items()}
        if len(set(names.values())) == len(names):
            break
    return numbered([_name(Record.of(s)) if isinstance(s, Posterior) else names[s] for s in sources])


def _name(record: Record) -> str:
    return record.data_title if record.outside else record.model or "run"


def _read(name: str, source: RunSource) -> Run:
    posterior = load_preferred(source)
    if not posterior.record:
        what = "A Posterior" if isinstance(source, Posterior) else source
        raise InputError(f"{what} holds no fit of a model to named data, so it cannot be compared.")
    if isinstance(source, Posterior):
        return Run(name, posterior, [c.name for c in posterior.checks if not c.passed], posterior.remarks)
    summary = read_summary(source)
    return Run(name, with_samples_on_disk(posterior, source), _failed_checks(summary), summary["remarks"])


def _failed_checks(summary: Mapping[str, Any]) -> list[str]:
    checks = [*summary["checks"], *(c for result in summary["results"].values() for c in result["checks"])]
    return list(dict.fromkeys(check["name"] for check in checks if not check["passed"]))


def with_cells(sources: Sequence[RunSource]) -> list[RunSource | FailedRun]:
    """With each grid replaced by its cells. One that was not fitted keeps its place, and its reason."""
    cells: list[RunSource | FailedRun] = []
    for source in map(with_outside_read, sources):
        if isinstance(source, Posterior) or "grid" not in (summary := read_summary(source)):
            cells.append(source)
            continue
        reasons = {check["name"]: check["detail"] for check in summary["checks"]}
        for row in summary["rows"]:
            failed = FailedRun(row["model"], row["data"], "The grid could not fit it.")
            failed = replace(failed, reason=reasons.get(failed.name, failed.reason))
            cells.append(Path(source).expanduser() / row["run"] if row["run"] else failed)
    return cells


def failed_runs(folders: Sequence[Path]) -> dict[str, str]:
    """Why each run or cell that failed a check, or was not fitted, did so."""
    failed = {}
    for cell in with_cells(folders):
        if isinstance(cell, FailedRun):
            failed[cell.name] = cell.reason
        elif not isinstance(cell, Posterior) and (names := _failed_checks(summary := read_summary(cell))):
            failed[summary["title"]] = f"This run failed: {', '.join(names)}."
    return failed


def read_runs(sources: Sequence[RunSource | FailedRun]) -> list[Entry]:
    names = iter(_names([source for source in sources if not isinstance(source, FailedRun)]))
    return [source if isinstance(source, FailedRun) else _read(next(names), source) for source in sources]


def fitted(entries: Sequence[Entry]) -> list[Run]:
    return [entry for entry in entries if isinstance(entry, Run)]


def own_runs(entries: Sequence[Entry]) -> list[Entry]:
    """Without other people's chains, which have no χ² and no verdict."""
    return [entry for entry in entries if not (isinstance(entry, Run) and entry.record.outside)]


def by_data(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Entries on the same numbers, in order. One that failed has no hashes, and goes by its data's names."""
    hashes = {tuple(sorted(run.data)): run.record.hashes for run in fitted(entries)}
    groups: dict[tuple[str, ...], list[Entry]] = {}
    for entry in entries:
        names = tuple(sorted(entry.data))
        key = entry.record.hashes if isinstance(entry, Run) else hashes.get(names, names)
        groups.setdefault(key, []).append(entry)
    return list(groups.values())


def data_title(group: Sequence[Entry]) -> str:
    return next((run.record.data_title for run in fitted(group)), " + ".join(group[0].data))


def model_titles(group: Sequence[Entry]) -> list[str]:
    """Two fits of one model to the same data, as with two priors, also bear their runs' names."""
    titles = [(entry.record if isinstance(entry, Run) else entry).model_title for entry in group]
    return [
        f"{title} ({entry.name})" if titles.count(title) > 1 and isinstance(entry, Run) else title
        for title, entry in zip(titles, group, strict=True)
    ]
