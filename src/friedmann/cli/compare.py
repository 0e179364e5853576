"""`friedmann compare`."""

from pathlib import Path

from friedmann.cli.outcome import conclude
from friedmann.errors import InputError


def compare(*runs: Path, out: Path | None = None, overwrite: bool = False) -> int:
    """Rank models fitted to the same data, and show how one model shifts between data.

    Parameters
    ----------
    runs
        Folders written by `friedmann fit`. Differences are taken from the first.
    out
        A folder for a report with overlaid contours.
    overwrite
        Replace the run that OUT holds.
    """
    from friedmann.report import comparison
    from friedmann.report.folder import open_run
    from friedmann.report.run import write_run
    from friedmann.report.terminal import show

    report = comparison.compare(*runs).report
    if out is None:
        show(report)
        return 0 if report.passed else 3
    paths = [run.expanduser().resolve() for run in runs]
    if out.expanduser().resolve() in paths:
        raise InputError(f"{out} is one of the runs to compare. Choose another folder for --out.")
    with open_run(out, {"compare": paths}, overwrite) as folder:
        write_run(folder, report)
    return conclude(report, out)
