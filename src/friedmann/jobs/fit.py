"""Fit a model to data, and write the run folder."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from friedmann.cosmology.catalogue import MODELS
from friedmann.cosmology.model import Model
from friedmann.errors import InputError
from friedmann.fitting.define import DataSpec, PriorSpec, as_list, define, read_choices
from friedmann.fitting.methods import METHODS, options_of, solve
from friedmann.fitting.model_check import check_model
from friedmann.inference.posterior import Posterior
from friedmann.jobs.settings import PYTHON_OBJECT, FitSettings
from friedmann.problem import Problem
from friedmann.report.diagnostics import method_sections
from friedmann.report.folder import open_run
from friedmann.report.page import Report
from friedmann.report.run import write_run


def fit(
    model: str | Model | Problem = "olcdm",
    data: DataSpec | Sequence[DataSpec] | None = None,
    *,
    method: str = "exact",
    priors: Mapping[str, PriorSpec] | None = None,
    fixed: Mapping[str, float] | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Posterior:
    """The checked posterior of a model on data, or of a Problem. With `out`, also write a run folder.

    `options` are those of the command line: ess, max_steps, recipe and scheduler. A failed check raises no
    exception: it is in `posterior.checks`, and is announced on standard error.
    """
    problem, table = problem_and_table(model, data, priors, fixed)
    settings = FitSettings.read(table | options | {"method": method, "seed": seed})
    if out is None:
        report = fit_report(problem, settings)
    else:
        report = run_fit(problem, settings, Path(out), overwrite)
    announce_failures(report)
    return report.posteriors[0]


def problem_and_table(
    model: str | Model | Problem,
    data: DataSpec | Sequence[DataSpec] | None,
    priors: Mapping[str, PriorSpec] | None,
    fixed: Mapping[str, float] | None,
) -> tuple[Problem, dict[str, Any]]:
    """A Problem from Python arguments, with the settings that describe it in a run file."""
    if isinstance(model, Problem):
        if data is not None or priors or fixed:
            raise InputError("A Problem already holds its data and priors: give them to `define`.")
        problem, model, data = model, model.model, model.datasets
        priors, fixed = problem.space.priors, problem.space.fixed
    else:
        data = "chronometers" if data is None else data
        problem = define(model, data, priors=priors, fixed=fixed)
    chosen = read_choices(priors or {}, fixed or {})
    if isinstance(model, Model):
        model = model.name if MODELS.get(model.name) is model else PYTHON_OBJECT + model.name
    return problem, {
        "model": os.fspath(model),
        "data": [
            os.fspath(spec) if isinstance(spec, str | os.PathLike) else PYTHON_OBJECT + spec.facts.name
            for spec in as_list(data)
        ],
        "prior": {name: str(prior) for name, prior in chosen.items() if not isinstance(prior, float)},
        "fix": {name: value for name, value in chosen.items() if isinstance(value, float)},
    }


def announce_failures(report: Report) -> None:
    """In Python nothing is printed unless a check failed, and then it must not pass unseen."""
    from friedmann.progress import console

    for method, check in report.all_checks:
        if not check.passed:
            console.print(f"FAILED check{f' of {method}' if method else ''}, {check.name}: {check.detail}")


def run_fit(problem: Problem, settings: FitSettings, out: Path, overwrite: bool) -> Report:
    """Fit into a run folder, which is claimed before any work is done."""
    with open_run(out, settings.table(), overwrite) as folder:
        report = fit_report(problem, settings)
        write_run(folder, report)
    return report


def fit_report(problem: Problem, settings: FitSettings) -> Report:
    """Check the model, run each method, and say what they found."""
    options = {method: options_of(method, settings.options()) for method in settings.method}
    for option in settings.options():
        if not any(option in taken for taken in options.values()):
            raise InputError(f"The option {option} means nothing to the method {' or '.join(options)}.")
    if settings.scheduler is not None and "spectra" not in problem.needs:
        raise InputError("A scheduler runs CLASS, and these data need no spectra.")
    problem = replace(problem, remarks=(*problem.remarks, *check_model(problem, settings.seed)))
    emulation = None
    if "spectra" in problem.needs:
        from friedmann.fitting.spectra import emulate

        if options.keys() & {"paramann", "neural"}:
            raise InputError("The Planck spectra have no simulator here. Use the method exact or metropolis.")
        emulation = emulate(problem, settings.scheduler)
        problem = emulation.problem
    posteriors = [solve(problem, method, settings.seed, **taken) for method, taken in options.items()]
    if emulation is not None:
        posteriors = [emulation.annotate(posterior) for posterior in posteriors]
    built_in = MODELS.get(problem.model.name)
    if built_in is not None and built_in.history is problem.model.history:
        posteriors = [replace(posterior, model=built_in.name) for posterior in posteriors]
    return Report(
        title(problem),
        posteriors,
        problem,
        sections=[section for posterior in posteriors for section in method_sections(posterior)],
        citations=[key for method in options for key in METHODS[method]],
    )


def title(problem: Problem) -> str:
    return f"{problem.model.name} on {', '.join(dataset.facts.name for dataset in problem.datasets)}"
