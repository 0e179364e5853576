"""Forecast a survey from mocks, and write the run folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from pydantic import Field

from friedmann.arrays import Array
from friedmann.cosmology.model import Model
from friedmann.datasets.candles import Candles
from friedmann.datasets.design import simulable
from friedmann.datasets.gaussian import GaussianData
from friedmann.datasets.user.planned import planned_survey
from friedmann.errors import InputError, unknown_name
from friedmann.jobs.fit import checked
from friedmann.jobs.mocks.surveys import Forecast, forecast_surveys
from friedmann.jobs.running.job import Job, Out, Outcome, guarded
from friedmann.jobs.running.settings import ProblemSettings, refuse_python_objects
from friedmann.jobs.running.subject import Fixed, Priors, problem_and_table, title
from friedmann.parameters.priors import Gaussian
from friedmann.problem.define import DataSpec, as_list, define
from friedmann.problem.problem import Problem
from friedmann.report.figures.networks import grid, grid_size
from friedmann.report.figures.style import Canvas
from friedmann.report.page import Cell, Figure, Interval, Report, Section, Table
from friedmann.report.tables import setup_section, symbol

# Flat ΛCDM, close to Planck 2018.
FIDUCIAL = {"H0": 67.4, "Omega_m": 0.315, "Omega_k": 0.0, "w0": -1.0, "wa": 0.0, "hrd": 99.1, "M_B": -19.4}
FIDUCIAL |= {"omega_b": 0.02237, "omega_cdm": 0.1200, "N_eff": 3.044, "m_nu": 0.06}
FIDUCIAL |= {"r_d": 147.05, "sigma8": 0.811, "gamma": 0.55, "mu0": 0.0}


class ForecastSettings(ProblemSettings):
    """Everything that `friedmann forecast` takes. `data` are the real data, by default none."""

    data: list[str] = Field(default=[])
    survey: list[str] = Field(default=[])
    redshifts: str | None = None
    error: str | None = None
    kind: str | None = None
    set: dict[str, float] = Field(default={})
    mocks: int = Field(default=500, ge=20, le=100_000)

    def problem(self) -> Problem:
        """The surveys first, then the real data."""
        base = self.model_copy(update={"data": [*self.survey, *self.data]})
        if (self.redshifts is None) != (self.error is None) or (self.kind and self.redshifts is None):
            raise InputError("A planned survey needs both --redshifts and --error.")
        if self.redshifts is None or self.error is None:
            if not self.survey:
                raise InputError("Describe a survey: by --redshifts and --error, or as a table by --survey.")
            return ProblemSettings.problem(base)

        refuse_python_objects(*base.data)

        def joined(planned: DataSpec) -> Problem:
            return define(self.chosen_model(), [planned, *base.data], priors=self.prior, fixed=self.fix)

        def predict(planned: GaussianData) -> Array:
            problem = joined(planned)
            return np.asarray(
                planned.predict(problem.predictions(fiducial_point(problem, self.set)[None]))[0]
            )

        return joined(planned_survey(self.kind or "hubble", self.redshifts, self.error, predict))


@guarded()
def forecast(
    model: str | Model,
    survey: DataSpec | Sequence[DataSpec],
    data: DataSpec | Sequence[DataSpec] = (),
    *,
    fiducial: Mapping[str, float] | None = None,
    priors: Priors = None,
    fixed: Fixed = None,
    mocks: int = 500,
    seed: int = 0,
    out: Out = None,
    overwrite: bool = False,
) -> Forecast:
    """The constraints from mocks of `survey` at the `fiducial` values, alone or added to real `data`.

    Only the survey's redshifts and covariance matter, not its values. With `out`, also write a run folder.
    """
    surveys = as_list(survey)
    if not surveys:
        raise InputError("Give at least one survey.")
    problem, table = problem_and_table(model, [*surveys, *as_list(data)], priors, fixed)
    table["survey"], table["data"] = table["data"][: len(surveys)], table["data"][len(surveys) :]
    return FORECAST.call(problem, table | {"set": fiducial, "mocks": mocks, "seed": seed}, out, overwrite)


def fiducial_point(problem: Problem, chosen: Mapping[str, float]) -> Array:
    """The user's values, and flat ΛCDM for the standard parameters that are left."""
    for name in chosen:
        if name not in problem.names:
            raise unknown_name("sampled parameter", name, problem.names)
    space = problem.space
    values = {name: prior.mean for name, prior in space.priors.items() if isinstance(prior, Gaussian)}
    for candles in (each for each in problem.datasets if isinstance(each, Candles)):
        values = dict(zip(candles.priors, candles.rough_fit, strict=True)) | values
    off = {name: each.standard for name, each in problem.model.standard.items() if each.standard is not None}
    values = {**off, **FIDUCIAL, **values, **space.fixed, **chosen}
    values.setdefault("Omega_Lambda", 1 - values["Omega_m"])
    for name, prior in space.priors.items():
        if name not in values:
            raise InputError(f"The forecast needs a true value of {name}. Add --set {name}=VALUE.")
        if not prior.low <= values[name] <= prior.high:
            raise InputError(f"The true {name} = {values[name]:g} lies outside its prior {prior}. Use --set.")
    point = space.points(values)
    if not (space.allows(point) & problem.predictions(point).physical)[0]:
        raise InputError("The true values break a constraint of the model, or make H² negative.")
    return np.asarray(point[0])


def _forecast(problem: Problem, settings: ForecastSettings) -> Outcome[Forecast]:
    if not problem.names:
        raise InputError("Every parameter is fixed, so there is nothing to forecast.")
    simulable(problem.datasets)
    if problem.requirements.solver:
        raise InputError("A forecast cannot include data that need CLASS, as P(k) does. Leave those out.")
    truth, problem = fiducial_point(problem, settings.set), checked(problem)
    surveys = len(settings.survey) + (settings.redshifts is not None)
    result = forecast_surveys(problem, surveys, truth, settings.mocks, settings.seed)
    lower, median, upper = np.quantile(result.widths, [0.16, 0.5, 0.84], axis=0).tolist()
    scatter, rows, summary = result.means.std(axis=0).tolist(), list[list[Cell]](), {}
    for i, (name, value) in enumerate(result.fiducial.items()):
        fisher = result.fisher[name] if np.isfinite(result.fisher[name]) else None
        width = Interval(median[i], lower[i], upper[i])
        rows.append([symbol(name, problem.space.labels), value, width, scatter[i], fisher])
        summary[name] = {"fiducial": value, "width": width, "scatter": scatter[i], "fisher": fisher}
    caption = (
        f"{settings.mocks:,} mock surveys: the median width with its 16th and 84th percentiles, the scatter "
        "of their means, and the Fisher width, which ignores the ends of flat priors. The posterior that is "
        "shown is that of the survey without noise."
    )
    remarks = []
    posterior = result.posterior
    pulled = [n for n in problem.names if abs(posterior[n].mean - result.fiducial[n]) > 2 * posterior[n].sd]
    if settings.data and pulled:
        remarks.append(f"The real data pull {', '.join(pulled)} over 2σ from the true values of the mocks.")
    figure = Figure(
        "widths",
        "The posterior widths of the mock surveys. A dashed line marks the Fisher width.",
        lambda canvas: _draw(canvas, result),
        grid_size(len(rows)),
    )
    described = (problem.model.citations, *(dataset.facts.citations for dataset in problem.datasets))
    report = Report(
        f"Forecast for {title(problem)}",
        [result.posterior],
        headline=[Table(caption, ["", "true", "width", "scatter", "Fisher"], rows)],
        sections=[Section("Mock surveys", [figure]), setup_section(problem)],
        remarks=remarks,
        citations=[key for keys in described for key in keys],
        extra={"model": problem.model.name, "forecast": {"mocks": settings.mocks, "parameters": summary}},
    )
    return Outcome(result, report, {"mocks.csv": lambda path: _write_mocks(path, result)})


def _write_mocks(path: Path, result: Forecast) -> None:
    header = ",".join(name + suffix for suffix in ("", "_sd") for name in result.fiducial)
    table = np.hstack([result.means, result.widths])
    np.savetxt(path, table, "%.8g", ",", header=header, comments="", encoding="utf-8")


def _draw(canvas: Canvas, result: Forecast) -> None:
    panels = grid(canvas, len(result.fisher))
    for axes, name, widths in zip(panels, result.fisher, result.widths.T, strict=True):
        axes.stairs(*np.histogram(widths, 20))
        if np.isfinite(result.fisher[name]):
            axes.axvline(result.fisher[name], color="0.3", linestyle="--", linewidth=0.8)
        axes.set(xlabel=f"width of {symbol(name, result.posterior.labels).matplotlib}", yticks=[])
        axes.locator_params("x", nbins=3)


FORECAST = Job("forecast", ForecastSettings, _forecast)
