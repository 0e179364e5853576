"""A posterior on disk: text chains for GetDist, and one file from which `load` restores all of it."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors

from friedmann.arrays import Array
from friedmann.errors import InputError, unknown_name
from friedmann.inference.estimates import estimates_from_samples
from friedmann.inference.export import getdist_names
from friedmann.inference.posterior import Check, Estimate, Posterior
from friedmann.parameters.priors import LogUniform
from friedmann.progress import console
from friedmann.report.folder import SUMMARY
from friedmann.report.json_values import plain
from friedmann.report.outside import chain_root, load_chain
from friedmann.report.record import Record, record_from_summary
from friedmann.report.summary import FORMAT
from friedmann.storage import load_arrays, save_arrays

_ARRAYS = ("weights", "log_posterior")
_COLUMNS = ("samples", "diagnostics", "curves")
_ROWS_AT_ONCE = 10_000

# GetDist's MCSamples serves too.
RunSource: TypeAlias = Posterior | str | os.PathLike[str]


def file_name(name: str) -> str:
    """A name that stays inside its folder on any system."""
    return re.sub(r"[^\w+-]+", "-", name, flags=re.ASCII).strip("-")[:80] or "unnamed"


def _write_getdist(root: Path, posterior: Posterior) -> None:
    assert posterior.weights is not None
    names = getdist_names(posterior.parameters)
    cost = np.zeros(len(posterior.weights)) if posterior.log_posterior is None else -posterior.log_posterior
    table = np.column_stack([posterior.weights, cost, *(posterior.samples[name] for name in names)])
    line = " ".join(["%.9g"] * table.shape[1]) + "\n"
    with root.with_suffix(".txt").open("w", encoding="ascii") as file:
        # Twice as fast as np.savetxt, which formats row by row.
        for start in range(0, len(table), _ROWS_AT_ONCE):
            rows = table[start : start + _ROWS_AT_ONCE]
            file.write(line * len(rows) % tuple(rows.ravel().tolist()))
    described = (
        f"{safe}{'' if name in posterior.ranges else '*'}\t{posterior.symbol(name).getdist}\n"
        for name, safe in names.items()
    )
    root.with_suffix(".paramnames").write_text("".join(described), encoding="utf-8")
    ranges = (
        " ".join([names[name], *("N" if end is None else repr(float(end)) for end in ends)]) + "\n"
        for name, ends in posterior.ranges.items()
    )
    root.with_suffix(".ranges").write_text("".join(ranges), encoding="utf-8")


def write_posterior(folder: Path, posterior: Posterior) -> None:
    root = folder / "chains" / file_name(posterior.method)
    header = {field.name: getattr(posterior, field.name) for field in fields(posterior)}
    arrays = {name: array for name in _ARRAYS if (array := header.pop(name)) is not None}
    for group in _COLUMNS:
        arrays |= {f"{group}/{name}": array for name, array in header[group].items()}
        header[group] = list(header[group])
    save_arrays(root.with_suffix(".safetensors"), arrays, {"format": FORMAT, **plain(header, strict=False)})
    if posterior.weights is not None:
        _write_getdist(root, posterior)


def _require_known_format(content: Any, path: Path) -> None:
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise InputError(f"{path} was not written by friedmann.")
    if content["format"] > FORMAT:
        raise InputError(
            f"{path} has format {content['format']}, and this release reads up to {FORMAT}. Upgrade."
        )


def read_summary(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """The `summary.json` of a finished run."""
    path = Path(folder).expanduser() / SUMMARY
    if not path.is_file():
        raise InputError(f"{folder} is not the folder of a finished run: it has no {SUMMARY}.")
    try:
        summary: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error
    _require_known_format(summary, path)
    return summary


def cells_of(run: Path) -> list[Path]:
    """The runs of a grid, or else the run itself. A cell that has no run is named on standard error."""
    if "grid" not in (summary := read_summary(run)):
        return [run]
    for row in summary["rows"]:
        if not row["run"]:
            console.print(f"Not drawn: {row['model']} on {', '.join(row['data'])}, which was not fitted.")
    return [run / row["run"] for row in summary["rows"] if row["run"]]


def with_outside_read(source: RunSource) -> RunSource:
    """Someone else's chain as a Posterior. Anything of ours stays as it is."""
    if isinstance(source, str | os.PathLike):
        ours = (Path(source).expanduser() / SUMMARY).exists() or chain_root(source) is None
        return source if ours else load_chain(source)
    return source if isinstance(source, Posterior) else load_chain(source)


def expanded(sources: Iterable[RunSource]) -> list[RunSource]:
    """With each grid replaced by its runs."""
    sources = map(with_outside_read, sources)
    return [
        run for s in sources for run in ([s] if isinstance(s, Posterior) else cells_of(Path(s).expanduser()))
    ]


def load(folder: str | os.PathLike[str], method: str | None = None) -> Posterior:
    """The Posterior that a run folder holds, whole. With several, the first unless `method` names another."""
    summary = read_summary(folder)
    methods = list(summary.get("results", ()))
    if not methods:
        raise InputError(f"The run in {folder} holds no posterior.")
    if method is not None and method not in methods:
        raise unknown_name(f"method in {folder}:", method, methods)
    path = _arrays_file(folder, method or methods[0])
    arrays, header = load_arrays(path)
    _require_known_format(header, path)
    first_format = header.pop("format") == 1
    header |= {
        group: {name: arrays[f"{group}/{name}"] for name in header.get(group, ())} for group in _COLUMNS
    }
    header |= {name: arrays.get(name) for name in _ARRAYS}
    unknown = dict.fromkeys(("lower95", "upper95", "limit"))
    lacking = {name for each in header["parameters"].values() for name in {*unknown, "modes"} - each.keys()}
    header["parameters"] = {name: Estimate(**unknown | each) for name, each in header["parameters"].items()}
    header["ranges"] = {name: tuple(ends) for name, ends in header["ranges"].items()}
    header["checks"] = tuple(Check(**check) for check in header["checks"])
    header["remarks"] = tuple(header["remarks"])
    posterior = Posterior(**header)
    if first_format:
        posterior = replace(posterior, record=record_from_summary(posterior, summary))
    return _completed(posterior, lacking) if lacking else posterior


@dataclass(frozen=True)
class _StoredSamples(Mapping[str, Array]):
    path: Path
    names: tuple[str, ...]

    def __getitem__(self, name: str) -> Array:
        if name not in self.names:
            raise KeyError(name)
        with safetensors.safe_open(self.path, "numpy") as file:
            return np.asarray(file.get_tensor(f"samples/{name}"))

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


def with_samples_on_disk(posterior: Posterior, folder: str | os.PathLike[str]) -> Posterior:
    """A folder's Posterior whose samples are read when asked for, so that many runs take little memory."""
    stored = _StoredSamples(_arrays_file(folder, posterior.method).absolute(), tuple(posterior.samples))
    return replace(posterior, samples=stored)


def _arrays_file(folder: str | os.PathLike[str], method: str) -> Path:
    return Path(folder).expanduser() / "chains" / f"{file_name(method)}.safetensors"


def _completed(posterior: Posterior, lacking: Collection[str]) -> Posterior:
    """With these fields of each Estimate, which an earlier release did not store."""
    record, found = Record.of(posterior), {}
    if posterior.weights is not None:
        logs = [name for name, prior in record.prior.items() if isinstance(prior, LogUniform)]
        samples = posterior.samples, posterior.weights, posterior.ranges
        found = estimates_from_samples(*samples, logs, bool(record.constraints))
    parameters = {}
    for name, each in posterior.parameters.items():
        whole = found.get(name) or Estimate.gaussian(each.mean, each.sd)
        parameters[name] = replace(each, **{part: getattr(whole, part) for part in lacking})
    return replace(posterior, parameters=parameters)


def load_preferred(source: RunSource) -> Posterior:
    """A Posterior itself, or that of a folder: of several, one that passed, and then one with an evidence."""
    if isinstance(source := with_outside_read(source), Posterior):
        return source
    results = read_summary(source).get("results", {})

    def merit(method: str) -> list[bool]:
        result = results[method]
        return [result["passed"], result["log_evidence"] is not None, result["chi2_min"] is not None]

    return load(source, max(results, key=merit, default=None))
