"""`friedmann reproduce finite-temperature`, from Python."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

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
from friedmann.theory.solver.calls import Solver
from friedmann.threads import one_blas_thread


def reproduce(
    out: str | os.PathLike[str],
    size: str | Size = "quick",
    *,
    target: str | os.PathLike[str] = PLANCK_TARGET,
    scan: Sequence[str] = (),
    posteriors: bool = False,
    seed: int = 0,
    solver: Solver | None = None,
    overwrite: bool = False,
) -> Report:
    """Run the study and write it to the folder `out`. The same call resumes a run that was stopped.

    Args:
        size: "quick", or "paper" for the paper's counts and epochs.
        target: "planck", a spectrum file, or a point for the solver such as "lcdm:H0=68,tau=0.06".
        scan: The axes of the grid that CLASS itself scans, each as "P=LOW:HIGH:COUNT".
        posteriors: Add the fits to Planck and DESI, which take longer than all of the quick study. The
            paper-size study of Planck's spectrum always has them.
        seed: For the networks and the annealing. The spectra do not depend on it.
    """
    if isinstance(size, str):
        if size not in SIZES:
            raise unknown_name("size", size, SIZES)
        size = SIZES[size]
    if seed < 0:
        raise InputError(f"The seed cannot be negative, and is {seed}.")
    axes, wanted = read_axes(scan), read_target(os.fspath(target))
    is_planck = wanted.spec == PLANCK_TARGET
    posteriors = posteriors or (is_planck and size.name == "paper")
    job = {
        "study": "finite-temperature",
        "size": size.name,
        "target": wanted.spec,
        "scan": scan,
        "posteriors": posteriors,
        "seed": seed,
    }
    # Training magnifies rounding, which with more threads would depend on the number of processors.
    with open_run(out, job, overwrite) as folder, one_blas_thread():
        stage = Stages(folder.work)
        distance = Distance(wanted.spectrum(), solver or Solver())
        results = run_study(distance, size, axes, is_planck, seed, stage)
        if posteriors:
            with stage("Planck posteriors"):
                fits = fit_posteriors(distance.solver.scheduler, seed)
            report = with_posteriors(build_report(results, wanted.description), fits)
        else:
            report = build_report(results, wanted.description)
            hint = "--posteriors adds the terms' posterior from Planck and DESI, and their Bayes factor."
            report = replace(report, remarks=[*report.remarks, hint])
        with writing(folder.path):
            results.emulator.save(folder.staging / "emulator.safetensors")
            table = np.column_stack([results.solver_scan.points, results.solver_scan.distances])
            np.savetxt(
                folder.staging / "class_scan.txt", table, "%.8g", header=" ".join([*NAMES, "distance"])
            )
        write_run(folder, report)
    return report
