"""friedmann reproduce finite-temperature"""

from pathlib import Path
from typing import Literal

from friedmann.cli.outcome import conclude


def finite_temperature(
    *,
    size: Literal["quick", "paper"] = "quick",
    target: str = "planck",
    scan: list[str] | None = None,
    posteriors: bool = False,
    seed: int = 0,
    out: Path | None = None,
    overwrite: bool = False,
    scheduler: str | None = None,
) -> int:
    """Thermal vacuum terms against the CMB: scans, surrogates, ablation, and the true minima.

    A run that was stopped resumes when the same command is given again.

    Parameters
    ----------
    size
        paper has the paper's counts and epochs; quick runs every stage smaller.
    target
        planck for its best-fit spectrum; a file with columns ell and TT (D_ell in μK²); or a point for the
        solver, such as lcdm or finite-temperature:H0=68,Omega_Lambda3=0.01.
    scan
        P=LOW:HIGH:COUNT, an axis of the small grid that CLASS itself scans. Repeat it for more.
    posteriors
        Add the fits to Planck and DESI: the terms' posterior, the Bayes factor and the Hubble tension. The
        paper-size study of Planck's spectrum always has them.
    seed
        The same seed gives the same numbers.
    out
        The run folder. The default is a new one under runs/.
    overwrite
        Replace a finished run in that folder.
    scheduler
        The address of a Dask scheduler, for the calls of CLASS.
    """
    from friedmann.jobs.naming import default_folder
    from friedmann.studies.finite_temperature.run import reproduce
    from friedmann.theory.solver.calls import Solver

    job = {"size": size, "target": target, "scan": scan, "posteriors": posteriors, "seed": seed}
    out = out or default_folder("finite-temperature", job)
    report = reproduce(
        out,
        size,
        target=target,
        scan=scan or (),
        posteriors=posteriors,
        seed=seed,
        solver=Solver(scheduler),
        overwrite=overwrite,
    )
    return conclude(report, out)
