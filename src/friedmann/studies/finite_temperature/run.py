"""`friedmann reproduce finite-temperature`, from Python."""

import os
from collections.abc import Sequence

import numpy as np

from friedmann.cmb.solver import Solver
from friedmann.errors import InputError, unknown_name
from friedmann.report.folder import open_run, writing
from friedmann.report.page import Report
from friedmann.report.run import write_run
from friedmann.studies.finite_temperature.bayesian import fit_posteriors, with_posteriors
from friedmann.studies.finite_temperature.design import NAMES, SIZES, Size
from friedmann.studies.finite_temperature.distance import Distance
from friedmann.studies.finite_temperature.page import build_report
from friedmann.studies.finite_temperature.scan import read_axes
from friedmann.studies.finite_temperature.stages import Stages
from friedmann.studies.finite_temperature.study import run_study
from friedmann.studies.finite_temperature.target import PLANCK_TARGET, read_target


def reproduce(
    out: str | os.PathLike[str],
    size: str | Size = "quick",
    *,
    target: str | os.PathLike[str] = PLANCK_TARGET,
    scan: Sequence[str] = (),
    seed: int = 0,
    solver: Solver | None = None,
    overwrite: bool = False,
) -> Report:
    """Run the study and write it to the folder `out`. The same call resumes a run that was stopped.

    Args:
        size: "quick", or "paper" for the paper's counts and epochs.
        target: "planck", a spectrum file, or a point for the solver such as "lcdm:H0=68,tau=0.06".
        scan: The axes of the grid that CLASS itself scans, each as "P=LOW:HIGH:COUNT".
        seed: For the networks and the annealing. The spectra do not depend on it.
    """
    if isinstance(size, str):
        if size not in SIZES:
            raise unknown_name("size", size, SIZES)
        size = SIZES[size]
    if seed < 0:
        raise InputError(f"The seed cannot be negative, and is {seed}.")
    axes, wanted = read_axes(scan), read_target(os.fspath(target))
    job = {
        "study": "finite-temperature",
        "size": size.name,
        "target": wanted.spec,
        "scan": scan,
        "seed": seed,
    }
    with open_run(out, job, overwrite) as folder:
        stage = Stages(folder.work)
        distance = Distance(wanted.spectrum(), solver or Solver())
        results = run_study(distance, size, axes, wanted.spec == PLANCK_TARGET, seed, stage)
        posteriors = None
        # Only Planck's own spectrum has a likelihood to go with it.
        if size.posteriors and wanted.spec == PLANCK_TARGET:
            with stage("Planck posteriors"):
                posteriors = fit_posteriors(distance.solver.scheduler, seed)
        report = build_report(results, wanted.description)
        if posteriors is not None:
            report = with_posteriors(report, posteriors)
        with writing(folder.path):
            results.emulator.save(folder.staging / "emulator.safetensors")
            table = np.column_stack([results.solver_scan.points, results.solver_scan.distances])
            np.savetxt(
                folder.staging / "class_scan.txt", table, "%.8g", header=" ".join([*NAMES, "distance"])
            )
        write_run(folder, report)
    return report
