"""Draw finished runs again in another style, with no refit."""

import os
from collections.abc import Sequence
from pathlib import Path

from friedmann.errors import InputError
from friedmann.jobs.grid.settings import listed
from friedmann.jobs.running.job import guarded
from friedmann.progress import console
from friedmann.report.comparison.redraw import redraw
from friedmann.report.comparison.runs import failed_runs
from friedmann.report.folder import SUMMARY, writing
from friedmann.storage import atomic_path


@guarded()
def restyle(
    *runs: str | os.PathLike[str],
    out: str | os.PathLike[str],
    parameters: Sequence[str] = (),
    width: str | None = None,
    z_max: float | None = None,
    format: str = "pdf",
    overwrite: bool = False,
) -> list[Path]:
    """Write the figures and table of runs, overlaid, into the folder `out`. A grid stands for its cells.

    `width` is "column" or "page", `z_max` ends the histories, and `format` is "pdf", "png" or "svg". No
    user's code is run. Returns the files.
    """
    if not runs:
        raise InputError("Name the folder of a finished run or grid.")
    folders = [Path(run).expanduser() for run in runs]
    out = Path(out).expanduser()
    if (out / SUMMARY).exists():
        raise InputError(f"{out} holds a run, whose own figures must stay. Choose another folder.")
    drawn = redraw(folders, listed(parameters), width, z_max, format)
    files = {out / name: content for name, content in drawn.items()}
    if not overwrite and (taken := [path for path in files if os.path.lexists(path)]):
        raise InputError(f"{taken[0]} exists. Choose another --out, or --overwrite.")
    with writing(out):
        for path, content in files.items():
            with atomic_path(path) as partial:
                partial.write_bytes(content)
    for name, reason in failed_runs(folders).items():
        console.print(f"FAILED, {name}: {reason}")
    return list(files)
