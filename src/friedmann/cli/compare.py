"""`friedmann compare`."""

from pathlib import Path

from friedmann.cli.options import conclude
from friedmann.errors import InputError


def compare(*runs: Path, parameters: str = "", out: Path | None = None, overwrite: bool = False) -> int:
    """Put finished runs into one table: parameters, Δχ² with its significance, ln B and tensions.

    Parameters
    ----------
    runs
        Folders written by `friedmann fit` or `grid`, or the roots of GetDist or Cobaya chains.
        On each combination of data, the first is the baseline.
    parameters
        The table's columns, with commas: Omega_m,H0,w0. Derived ones are allowed.
    out
        A folder for the report, with its tables and figures for a paper.
    overwrite
        Replace the run that OUT holds.
    """
    from friedmann.report import comparison
    from friedmann.report.folder import open_run
    from friedmann.report.run import write_run

    report = comparison.compare(*runs, parameters=parameters.replace(",", " ").split()).report
    if out is None:
        return conclude(report, None)
    paths = [run.expanduser().resolve() for run in runs]
    if out.expanduser().resolve() in paths:
        raise InputError(f"{out} is one of the runs to compare. Choose another folder for --out.")
    with open_run(out, {"compare": paths}, overwrite) as folder:
        write_run(folder, report)
    return conclude(report, out)
