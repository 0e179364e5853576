"""A profile likelihood beside the posterior, and its report."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.model import Model
from friedmann.errors import InputError, unknown_name
from friedmann.inference.posterior import Posterior
from friedmann.inference.samplers.profile import LEVELS, Profile, profile_likelihood, profile_of_derived
from friedmann.jobs.fit import fit_report
from friedmann.jobs.running.job import Job, Out, Outcome, guarded
from friedmann.jobs.running.settings import FitSettings, ProblemSettings
from friedmann.jobs.running.subject import Fixed, Priors, problem_and_table
from friedmann.parameters.labels import Symbol
from friedmann.problem.define import DataSpec
from friedmann.problem.derived_prior import DerivedPrior
from friedmann.problem.problem import Problem
from friedmann.progress import progress
from friedmann.report.figures.style import Canvas, as_figure
from friedmann.report.page import Section, Table
from friedmann.report.tables import symbol
from friedmann.theory.derived import BUDGET, available, required_quantity
from friedmann.theory.step import confirmed


class ProfileSettings(ProblemSettings):
    """Everything that `friedmann profile` takes."""

    parameter: str = ""


@guarded()
def profile(
    parameter: str,
    model: str | Model | Problem = "olcdm",
    data: DataSpec | Sequence[DataSpec] | None = None,
    *,
    priors: Priors = None,
    fixed: Fixed = None,
    seed: int = 0,
    out: Out = None,
    overwrite: bool = False,
) -> Profile:
    """The profile likelihood of one parameter, sampled or derived. With `out`, also write a run folder."""
    problem, table = problem_and_table(model, data, priors, fixed)
    return PROFILE.call(problem, table | {"parameter": parameter, "seed": seed}, out, overwrite)


def _curve(problem: Problem, posterior: Posterior, name: str, seed: int) -> Profile:
    if name in problem.names:
        return profile_likelihood(problem.target, posterior, name, seed)
    if name not in posterior.parameters:
        reason = posterior.left_out.get(name, f"This fit reports {', '.join(posterior.parameters)}.")
        raise InputError(f"To be profiled, {name} must vary and be defined in all the posterior. {reason}")
    # As for a sampled parameter, its own Gaussian prior is left out.
    data = tuple(d for d in problem.datasets if not (isinstance(d, DerivedPrior) and d.quantity == name))
    target = replace(problem, datasets=data).target
    with np.errstate(all="ignore"):
        return profile_of_derived(
            target, posterior, name, lambda points: required_quantity(problem.predictions(points), name), seed
        )


def _profile(problem: Problem, settings: ProfileSettings) -> Outcome[Profile]:
    name, model, space = settings.parameter, problem.model, problem.space
    if name in space.fixed:
        raise InputError(f"{name} is fixed at {space.fixed[name]:g}. Give it a prior to profile it.")
    derived = available([*space.names, *space.fixed], model, problem.requirements.solver)
    if name not in (known := dict.fromkeys([*space.names, *BUDGET, *derived, *model.derived])):
        raise unknown_name("parameter", name, known)
    # The posterior shows where to look, separate modes included.
    fitted = fit_report(problem, FitSettings(seed=settings.seed))
    (posterior,) = fitted.posteriors
    assert fitted.problem is not None
    problem = replace(fitted.problem, fine_grid="fine_grid" in posterior.details)

    def search(problem: Problem) -> tuple[Profile, Array]:
        with progress(f"Profiling {name}"):
            curve = _curve(problem, posterior, name, settings.seed)
        spans = [span for spans in curve.all_intervals.values() for span in spans]
        ends = [curve.best, *(end for span in spans for end in span if end is not None)]
        return curve, curve.points[np.unique(abs(curve.values[:, None] - np.array(ends)).argmin(axis=0))]

    curve, checks = confirmed(problem, search, "the intervals")
    rows = [
        (level, *("open" if end is None else end for end in ends))
        for level, spans in curve.all_intervals.items()
        for ends in spans
    ]
    table = Table(
        f"Profile likelihood of {name}: best fit {curve.best:.5g} at χ² = {curve.chi2_min:.3f}.",
        ["Confidence", "Lower", "Upper"],
        rows,
    )
    profiled = f"We also profile the likelihood in {name}, minimising χ² over the other parameters"
    remarks, methods = [], [(f"{profiled}, and take intervals from Wilks' theorem", ["Wilks1938"])]
    if curve.feldman_cousins:
        boundary = (
            f"At the physical boundary {name} = {curve.boundary:g} we use Feldman and Cousins' intervals"
        )
        methods.append((boundary, ["FeldmanCousins1998"]))
        remarks.append(
            f"The Feldman-Cousins intervals take {name} = {curve.boundary:g} as a physical boundary."
        )
    elif any("open" in row for row in rows):
        remarks.append(
            "An open end reaches a prior's edge, a constraint, or the end of the model. "
            "Wilks' intervals are only approximate there."
        )
    figure = _figure(curve, symbol(name, posterior.labels))
    finite = np.isfinite(curve.delta_chi2)
    stored = "parameter", "best", "chi2_min", "intervals", "boundary", "feldman_cousins"
    summary = {field: getattr(curve, field) for field in stored}
    summary |= {"values": curve.values[finite].tolist(), "delta_chi2": curve.delta_chi2[finite].tolist()}
    report = replace(
        fitted,
        title=f"Profile of {name}: {fitted.title}",
        headline=[table],
        sections=[Section("Profile likelihood", [figure]), *fitted.sections],
        checks=checks,
        remarks=remarks,
        methods=methods,
        extra={"profile": summary},
    )
    return Outcome(curve, report)


@as_figure(
    "profile", "χ² minimised over the other parameters. Dotted lines bound Wilks' intervals.", (3.4, 2.8)
)
def _figure(curve: Profile, shown: Symbol, canvas: Canvas) -> None:
    axes = canvas.subplots()
    axes.plot(curve.values, curve.delta_chi2, marker=".", markersize=3)
    for level in LEVELS.values():
        axes.axhline(level, color="0.4", linestyle=":", linewidth=0.8)
    axes.set(xlabel=shown.matplotlib, ylabel=r"$\Delta\chi^2$", ylim=(0, 10))


PROFILE = Job("profile", ProfileSettings, _profile)
