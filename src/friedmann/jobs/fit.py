"""Fit a model to data, or a user's simulator to observed numbers."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from friedmann.cosmology.model import Model
from friedmann.cosmology.models.loading import catalogue_name
from friedmann.errors import InputError
from friedmann.inference.agreement import cross_checked
from friedmann.inference.methods import Method
from friedmann.inference.posterior import Posterior
from friedmann.inference.prior_limits import prior_limits
from friedmann.inference.simulation.lost_region import error_checks
from friedmann.inference.simulation.simulator import Simulator
from friedmann.jobs.running.job import Job, Out, Outcome, guarded
from friedmann.jobs.running.settings import FitSettings
from friedmann.jobs.running.subject import Experiment, Fixed, Priors, Subject, subject_and_table, title
from friedmann.problem.define import DataSpec
from friedmann.problem.model_check import check_model
from friedmann.problem.problem import Problem
from friedmann.problem.solve import solve
from friedmann.report.figures.diagnostics import method_sections
from friedmann.report.figures.networks import raw_table
from friedmann.report.page import Report
from friedmann.report.record import with_record
from friedmann.theory.step import emulator_checks, prepare


@guarded()
def fit(
    model: str | Model | Problem | Simulator = "olcdm",
    data: DataSpec | Sequence[DataSpec] | ArrayLike | None = None,
    *,
    method: str | Method | None = None,
    priors: Priors = None,
    fixed: Fixed = None,
    seed: int = 0,
    out: Out = None,
    overwrite: bool = False,
    **options: Any,
) -> Posterior:
    """The checked posterior of a model on data, or of a Problem. With `out`, also write a run folder.

    The method defaults to "exact", or to "neural" for a simulator, whose `data` are the observed numbers.
    `options` are the method's, such as ess, and scheduler. A failed check raises no exception: it is in
    `posterior.checks`, and is announced on standard error, as the remarks are.
    """
    subject, table = subject_and_table(model, data, priors, fixed)
    return FIT.call(subject, table | options | {"seed": seed, "method": method}, out, overwrite)


def emulate(problem: Problem, scheduler: str | None = None) -> Problem:
    """A Problem with CMB data, made ready to be called, as other samplers need.

    Its spectra come from an emulator that was tested where the posterior lies, and is rough far from there.
    `scheduler` is the address of a Dask cluster. An emulator that fails a check raises InputError.
    """
    if not isinstance(problem, Problem):
        raise InputError("emulate takes a Problem: friedmann.emulate(friedmann.define(model, data)).")
    problem = prepare(problem, scheduler)
    if failed := [f"Failed check, {c.name}: {c.detail}" for c in emulator_checks(problem) if not c.passed]:
        raise InputError(" ".join(failed))
    return problem


def checked(problem: Problem) -> Problem:
    """The Problem with the remarks from a check of its model. A model that cannot be fitted is refused."""
    return replace(problem, remarks=(*problem.remarks, *check_model(problem)))


def fit_report(subject: Subject, settings: FitSettings) -> Report:
    """Check the model, run each method, and say what they found."""
    chosen, seed = settings.methods(), settings.seed
    methods = [method for method, _ in chosen]
    for method in methods:
        method.require(subject.target)
    if isinstance(subject, Experiment):
        if settings.scheduler is not None:
            raise InputError("A scheduler runs CLASS, and a simulator needs no spectra.")
        posteriors = []
        for method, options in chosen:
            started = time.perf_counter()
            posteriors.append(finished(subject, method.run(subject.target, seed, **options), started))
        return report_of(subject, posteriors, methods)
    problem = prepare(checked(subject), settings.scheduler)
    posteriors = [solve(problem, method, seed, **options) for method, options in chosen]
    posteriors = [replace(posterior, model=catalogue_name(problem.model)) for posterior in posteriors]
    return report_of(problem, [with_record(problem, posterior) for posterior in posteriors], methods)


def finished(experiment: Experiment, posterior: Posterior, started: float) -> Posterior:
    """A simulator's posterior with its time, checks and remarks, as `solve` gives a Problem's."""
    checks = (*posterior.checks, *error_checks(experiment.target, posterior))
    remarks = (*prior_limits(experiment.target, posterior), *posterior.remarks)
    return replace(posterior, checks=checks, remarks=remarks, seconds=time.perf_counter() - started)


def report_of(subject: Subject, posteriors: Sequence[Posterior], methods: Sequence[Method]) -> Report:
    report = Report(
        title(subject),
        [cross_checked(each, posteriors) for each in posteriors],
        headline=[table for posterior in posteriors for table in raw_table(posterior)],
        sections=[section for posterior in posteriors for section in method_sections(posterior)],
        citations=[key for method in methods for key in method.citations],
    )
    if isinstance(subject, Experiment):
        return replace(report, title=f"The simulator {subject.name}", extra=subject.summary())
    return replace(report, problem=subject)


def _fit(subject: Subject, settings: FitSettings) -> Outcome[Posterior]:
    report = fit_report(subject, settings)
    return Outcome(report.posteriors[0], report)


FIT = Job("", FitSettings, _fit)
