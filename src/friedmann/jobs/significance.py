"""The p-value under ΛCDM of a model's Δχ², from mocks, and its report."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from friedmann.cosmology.model import Model
from friedmann.datasets.cmb.likelihood import CMBLikelihood
from friedmann.datasets.design import simulable
from friedmann.errors import InputError
from friedmann.inference.digits import sigmas_of_log_p
from friedmann.jobs.fit import fit_report
from friedmann.jobs.mocks.surveys import Significance, mock_significance
from friedmann.jobs.running.job import Job, Out, Outcome, guarded
from friedmann.jobs.running.settings import FitSettings, ProblemSettings
from friedmann.jobs.running.subject import Fixed, Priors, problem_and_table
from friedmann.problem.define import DataSpec, define
from friedmann.problem.problem import Problem
from friedmann.problem.solve import solve
from friedmann.report.figures.style import Canvas, as_figure
from friedmann.report.page import Cell, Section, Table
from friedmann.theory.step import prepare

_CAPTION = "The share of ΛCDM mocks that fall below each Δχ². A dotted line marks the data."


class SignificanceSettings(ProblemSettings):
    """Everything that `friedmann significance` takes."""

    mocks: int = Field(default=2000, ge=20, le=1_000_000)


@guarded()
def significance(
    model: str | Model | Problem,
    data: DataSpec | Sequence[DataSpec] | None = None,
    *,
    priors: Priors = None,
    fixed: Fixed = None,
    mocks: int = 2000,
    seed: int = 0,
    out: Out = None,
    overwrite: bool = False,
) -> Significance:
    """The model's χ² minus that of flat ΛCDM, against the same on mocks drawn from the ΛCDM best fit.

    Unlike Wilks' theorem, this holds where ΛCDM lies at the edge of the model's prior, leaves one of its
    parameters undefined, or is not a case of the model at all. With `out`, also write a run folder.
    """
    problem, table = problem_and_table(model, data, priors, fixed)
    return SIGNIFICANCE.call(problem, table | {"mocks": mocks, "seed": seed}, out, overwrite)


def _null(problem: Problem) -> Problem:
    """Flat ΛCDM, with the model's own priors and fixed values for the parameters that the two share."""
    priors, fixed = problem.priors, problem.space.fixed
    on_derived = priors.keys() - problem.names
    if own := on_derived & problem.model.derived.keys():
        raise InputError(f"ΛCDM has no {min(own)}, so the two fits cannot share its prior. Leave it out.")

    def lcdm(names: set[str]) -> Problem:
        return define(
            "lcdm",
            problem.data,
            priors={name: prior for name, prior in priors.items() if name in names},
            fixed={name: value for name, value in fixed.items() if name in names},
        )

    # These settings bring parameters of their own, as a prior on the age brings H0.
    first = {*on_derived, "r_d"}
    plain = lcdm(first).space
    null = lcdm({*first, *plain.names, *plain.fixed, "N_massive"} - {"Omega_k"})
    if problem.model.history.is_constant and set(null.names) == set(problem.names):
        # The model is ΛCDM with standard parameters freed, as lcdm+m_nu is. Those are what is tested.
        null = lcdm({*first, *plain.names, *fixed} - {"Omega_k"})
    if not (null.names and problem.names):
        raise InputError("Mocks are fitted, so both the model and ΛCDM need a free parameter. Free one.")
    # An emulator knows band powers by their windows, which lensing makes afresh for each Problem.
    return replace(null, datasets=(*problem.data, *null.datasets[len(problem.data) :]))


def sigmas(p_value: float) -> float:
    """The two-sided Gaussian equivalent."""
    return sigmas_of_log_p(math.log(max(p_value, 1e-300)))


def _significance(problem: Problem, settings: SignificanceSettings) -> Outcome[Significance]:
    simulable([each for each in problem.datasets if not isinstance(each, CMBLikelihood)])
    null, fitted = _null(problem), fit_report(problem, FitSettings(seed=settings.seed))
    assert fitted.problem is not None
    null = prepare(null)
    fits = solve(null, seed=settings.seed), fitted.posteriors[0]
    result = mock_significance((null, fitted.problem), fits, settings.mocks, settings.seed)
    # The mocks are drawn from the null's best fit, so the p-value stands or falls with that fit too.
    checks = [*(replace(check, name=f"ΛCDM, {check.name}") for check in fits[0].checks), *result.checks]
    result = replace(result, checks=(*fits[1].checks, *checks))
    p_value, wilks, count = result.p_value, result.wilks_p_value, settings.mocks
    below, above = ("", "") if result.exceeding else ("< ", "> ")
    error = f" ± {np.sqrt(p_value * (1 - p_value) / count):.1g}" if result.exceeding else ""
    source = f"{result.exceeding:,} of {count:,} mocks"
    rows: list[list[Cell]] = [[source, f"{below}{p_value:.3g}{error}", f"{above}{sigmas(p_value):.2f}σ"]]
    if wilks is not None:
        rows.append([f"Wilks, {result.extra_parameters} more", f"{wilks:.3g}", f"{sigmas(wilks):.2f}σ"])
    caption = (
        f"Δχ² = {result.delta_chi2:z.2f} against flat ΛCDM with free {', '.join(null.names)}, and its "
        "p-value under ΛCDM."
    )
    summary = {"delta_chi2": result.delta_chi2, "p_value": p_value, "sigma": sigmas(p_value)}
    summary |= {"mocks": count, "exceeding": result.exceeding}
    report = replace(
        fitted,
        title=f"Significance of {fitted.title}",
        headline=[Table(caption, ["", "p", "significance"], rows)],
        sections=[Section("Mocks of ΛCDM", [_figure(result)]), *fitted.sections],
        checks=checks,
        methods=[(f"The p-value of Δχ² comes from fits to {count} mocks of flat ΛCDM at its best fit", ())],
        remarks=["So few mocks reach the data's Δχ² that p is rough. Raise --mocks."]
        * (result.exceeding < 10),
        extra={"significance": {**summary, "wilks_p_value": wilks, "null_parameters": null.names}},
    )
    return Outcome(result, report)


@as_figure("significance", _CAPTION, (3.4, 2.8))
def _figure(result: Significance, canvas: Canvas) -> None:
    from scipy.special import chdtrc

    deltas, axes = np.sort(result.mock_delta_chi2), canvas.subplots()
    axes.step(deltas, np.arange(1, len(deltas) + 1) / len(deltas), where="post", label="mocks")
    if result.extra_parameters > 0:
        span = np.linspace(min(deltas[0], result.delta_chi2, -1), 0, 200)
        axes.plot(span, chdtrc(result.extra_parameters, -span), linestyle="--", label="Wilks")
    axes.axvline(result.delta_chi2, color="0.3", linestyle=":", linewidth=0.8)
    axes.set(xlabel=r"$\Delta\chi^2$", ylabel="share below", yscale="log", ylim=(0.5 / len(deltas), 1.3))
    axes.legend()


SIGNIFICANCE = Job("significance", SignificanceSettings, _significance)
