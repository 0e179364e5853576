"""`friedmann reproduce`: the two papers."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter, validators

from friedmann.cli.options import SchedulerOption, conclude

app = App(name="reproduce", help="Repeat one of the two papers, with its numbers beside ours.")


@Parameter(name="*", group="Run")
@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 0
    "The same seed gives the same numbers."
    out: Path | None = None
    "The run folder. The default is one under runs/."
    overwrite: bool = False
    "Replace a finished run in that folder."

    def folder(self, study: str, **job: object) -> Path:
        from friedmann.report.folder import default_folder

        return self.out or default_folder(study, job | {"seed": self.seed})


@app.command
def paramann(*, size: Literal["quick", "paper"] = "paper", run: StudyOptions = StudyOptions()) -> int:
    """A network ensemble against MCMC on 31 cosmic chronometers, by the paper's own recipe.

    Parameters
    ----------
    size
        With quick, fewer members, epochs and steps.
    """
    from friedmann.studies.paramann import reproduce

    out = run.folder("paramann", size=size)
    return conclude(reproduce(out, size, run.seed, run.overwrite), out)


@app.command
def finite_temperature(
    *,
    size: Literal["quick", "paper"] = "quick",
    target: str = "planck",
    scan: list[str] | None = None,
    posteriors: bool = False,
    run: StudyOptions = StudyOptions(),
    scheduler: SchedulerOption = None,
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
    """
    from friedmann.studies.finite_temperature.run import reproduce
    from friedmann.theory.solver.calls import Solver

    out = run.folder("finite-temperature", size=size, target=target, scan=scan, posteriors=posteriors)
    study = partial(reproduce, out, size, target=target, scan=scan or (), posteriors=posteriors)
    return conclude(study(seed=run.seed, solver=Solver(scheduler), overwrite=run.overwrite), out)
