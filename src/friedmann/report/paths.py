"""Paths as a run folder may hold them. Runs are shared, and an absolute path names its owner."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from friedmann.inference.posterior import Check, Posterior
from friedmann.problem.problem import Problem
from friedmann.report.page import Report

_Fields = TypeVar("_Fields", Posterior, Problem, Report)
_ROOT = re.compile(r"""(?:^|(?<=[\s'"(\[=]))(?:/|[A-Za-z]:\\+)(?=\w)""")


def path_from(folder: Path, path: Path) -> str | None:
    """The way from a run folder to a file of the same project; None for a file that lies elsewhere.

    The way leaves the project if it passes through the root, above the home folder, or by the user's name.
    """
    path, home = path.expanduser().resolve(), Path.home().resolve()
    shared = next((place for place in (folder, *folder.parents) if path.is_relative_to(place)), None)
    if shared is None or shared == shared.parent or shared in home.parents:
        return None
    if home.name in path.relative_to(shared).parts:
        return None
    return Path(os.path.relpath(path, folder)).as_posix()


def bare(text: str) -> str:
    """The text with each absolute path cut to what follows the folders that exist on this machine."""
    for root in reversed(list(_ROOT.finditer(text))):
        start = end = root.start()
        for slash in re.finditer(r"[/\\]+", text[root.end() :]):
            if not os.path.isdir(text[start : root.end() + slash.start()]):  # noqa: PTH112 (takes any text)
                break
            end = root.end() + slash.end()
        if end > start:
            text = text[:start] + re.sub(
                rf"^{re.escape(Path.home().name or '~')}\b(?![.\w-]\w)", "~", text[end:]
            )
    return text


def _cut(value: Any) -> Any:
    match value:
        case str():
            return bare(value)
        case Check():
            return replace(value, detail=bare(value.detail))
        case Posterior():
            return _cut_fields(value, "checks", "remarks", "fault", "details")
        case Mapping():
            return {key: _cut(item) for key, item in value.items()}
    return type(value)(map(_cut, value)) if type(value) in (list, tuple) else value


def _cut_fields(value: _Fields, *names: str) -> _Fields:
    return replace(value, **{name: _cut(getattr(value, name)) for name in names})


def without_paths(report: Report) -> Report:
    """The report with no absolute path in its words, which may quote a user's exception."""
    report = _cut_fields(report, "title", "posteriors", "headline", "checks", "remarks", "extra")
    return (
        report if report.problem is None else replace(report, problem=_cut_fields(report.problem, "remarks"))
    )
