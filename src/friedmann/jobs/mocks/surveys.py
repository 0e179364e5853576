"""What a survey would measure, and how surprising a better fit is, both from mock data."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from friedmann.arrays import Array, blocks
from friedmann.inference.digits import log_p_of_chi2, plus_minus
from friedmann.inference.posterior import Check, Posterior, posterior_from_samples, summary_text
from friedmann.inference.prior_limits import prior_limits
from friedmann.inference.samplers import exact, mocks
from friedmann.inference.target import Target
from friedmann.inference.weights import effective_size, normalised
from friedmann.jobs.mocks.noise import (
    AnyNoise,
    BandNoise,
    MockNoise,
    NoiseFree,
    excess,
    mock_noises,
    response_of,
)
from friedmann.parameters.priors import Gaussian, gaussian_chi2, gaussians
from friedmann.problem.problem import Problem
from friedmann.problem.solve import assess_region
from friedmann.progress import progress
from friedmann.theory.step import emulator_checks, prepare
from friedmann.usercode.faults import watching

# The mocks' posteriors are scattered as widely as each is wide, so one with inflated noise covers them all.
_TEMPERATURE = 3.0
_FORECAST_ESS, _SMALLEST_ESS, _RESOLVED_SHARE = 25_000, 100, 0.95
_SAME_MINIMUM, _DRAWS = 0.1, 3000


@dataclass(frozen=True, eq=False)
class Forecast:
    """The constraints from each of many mock surveys.

    Attributes:
        fiducial: The true value of each sampled and derived parameter, in the order of the columns.
        means, widths: Of each mock's posterior, shape (mocks, parameters).
        fisher: The Fisher matrix's widths, which ignore the ends of flat priors; inf for a free parameter.
        posterior: For the survey without noise, with the forecast's checks.
    """

    fiducial: Mapping[str, float]
    means: Array
    widths: Array
    fisher: Mapping[str, float]
    posterior: Posterior

    def __repr__(self) -> str:
        widths = zip(self.fiducial.items(), np.nanmedian(self.widths, axis=0), strict=True)
        lines = [f"{name} = {plus_minus(true, width)}" for (name, true), width in widths]
        title = f"Forecast: true values and median widths of {len(self.means):,} mocks"
        return summary_text(title, lines, self.posterior.checks)


@dataclass(frozen=True, eq=False)
class Significance:
    """A model's χ² minus a null model's, on the data and on mocks drawn from the null's best fit.

    A negative Δχ² favours the model. `checks` are those of both fits and of the mocks.
    """

    delta_chi2: float
    mock_delta_chi2: Array
    extra_parameters: int
    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def exceeding(self) -> int:
        """The mocks that gain as much. At a prior's edge many gain exactly nothing, and ties count."""
        return int((self.mock_delta_chi2 <= self.delta_chi2 + 1e-3).sum())

    @property
    def p_value(self) -> float:
        """(exceeding + 1) / (mocks + 1), which is never too small (Phipson & Smyth 2010)."""
        return (self.exceeding + 1) / (len(self.mock_delta_chi2) + 1)

    @property
    def wilks_p_value(self) -> float | None:
        extra = self.extra_parameters
        return float(np.exp(log_p_of_chi2(-self.delta_chi2, extra))) if extra > 0 else None

    def __repr__(self) -> str:
        mocks = f"{self.exceeding:,} of {len(self.mock_delta_chi2):,} mocks gain as much"
        return summary_text(f"Δχ² = {self.delta_chi2:.2f}, p = {self.p_value:.2g}: {mocks}", (), self.checks)


def _tempered(problem: Problem, mocked: Sequence[AnyNoise], seed: int, ess: int) -> Posterior:
    """The posterior when the first datasets, those `mocked`, read as at their origin, with inflated noise."""
    response, real = response_of(problem, mocked), problem.datasets[len(mocked) :]

    def log_likelihood(points: Array) -> Array:
        parts = [(response(points[rows]) ** 2).sum(axis=1) for rows in blocks(len(points))]
        chi2 = np.concatenate(parts) / _TEMPERATURE
        return np.asarray(-(chi2 + (replace(problem, datasets=real).chi2(points) if real else 0)) / 2)

    return exact.infer(Target(problem.space, log_likelihood, derived=problem.target.derived), seed, ess)


def forecast_surveys(problem: Problem, surveys: int, truth: Array, count: int, seed: int) -> Forecast:
    """Draw `count` mocks of the first `surveys` datasets at `truth`, and fit each with the others."""
    started = time.perf_counter()
    space, noises = problem.space, mock_noises(problem, truth)
    response, everything = response_of(problem, noises[:surveys]), response_of(problem, noises)
    with watching() as faults:
        wide = _tempered(problem, noises[:surveys], seed, _FORECAST_ESS)
    assert wide.weights is not None
    points, names = space.points(wide.samples), list(wide.parameters)
    _, signal = mocks.principal(response, points, response(truth[None])[0])
    log_weights = np.log(wide.weights) - (1 - 1 / _TEMPERATURE) * (signal**2).sum(axis=1) / 2
    noise = np.random.default_rng(seed).standard_normal((count, signal.shape[1]))
    columns = np.column_stack([wide.samples[name] for name in names])
    means, widths, sizes = mocks.mock_moments(signal, log_weights, columns, noise)

    resolved = float((sizes >= _SMALLEST_ESS).mean())
    detail = f"{resolved:.1%} of the mocks have {_SMALLEST_ESS} effective samples or more."
    passed = resolved >= _RESOLVED_SHARE
    check = Check("mocks resolved", passed, detail + " Fix some parameters." * (not passed))
    weights = normalised(log_weights)
    kept = weights > 1e-5 / len(weights)
    posterior = posterior_from_samples(
        "forecast",
        Target(space, derived=problem.target.derived, declared=problem.target.declared),
        points[kept],
        weights[kept] / weights[kept].mean(),
        ess=effective_size(weights),
        seconds=time.perf_counter() - started,
        checks=(*wide.checks, check),
    )
    cut, lost = assess_region(problem, posterior.draw(_DRAWS, seed), faults)
    remarks = (*prior_limits(problem.target, posterior), *lost, *problem.remarks, *posterior.remarks)
    posterior = replace(posterior, checks=(*posterior.checks, *cut), remarks=remarks)

    def quantities(at: Array) -> Array:
        values = {**problem.target.derived(at), **space.values(at)}
        return np.column_stack([values[name] for name in names])

    scales = np.array([posterior[name].sd for name in space.names])
    slopes, gradients = (mocks.jacobian(f, truth, 1e-3 * scales) for f in (everything, quantities))
    fisher = mocks.fisher_widths(space, slopes, gradients, scales)
    fiducial = dict(zip(names, quantities(truth[None])[0].tolist(), strict=True))
    return Forecast(fiducial, means, widths, dict(zip(names, fisher.tolist(), strict=True)), posterior)


def _least_chi2(
    problem: Problem, noises: Sequence[AnyNoise], cloud: Array, data: Array, centres: Mapping[str, Array]
) -> Array:
    """For each row of data, with the Gaussian priors. `centres` moves some of those, in their widths."""
    priors, of_data = gaussians(problem.space.priors), response_of(problem, noises)

    def response(points: Array) -> Array:
        values = problem.space.values(points)
        return np.column_stack([of_data(points), *((values[n] - p.mean) / p.sd for n, p in priors.items())])

    readings = np.column_stack([data, *(centres.get(name, np.zeros(len(data))) for name in priors)])
    return mocks.least_chi2(problem.space, response, cloud, readings)


def _recentred(problem: Problem, truth: Mapping[str, float]) -> Problem:
    """With Gaussian priors that read the true values, as data without noise do."""
    priors = problem.space.priors
    moved = {name: Gaussian(truth[name], p.sd) for name, p in gaussians(priors).items() if name in truth}
    return replace(problem, space=replace(problem.space, priors={**priors, **moved}))


def _least_on_data(problem: Problem, fit: Posterior, cloud: Array, noises: Sequence[AnyNoise]) -> float:
    """Up to a constant. What the mocks' variables leave out of χ² is taken at the full fit's best point."""
    best = problem.space.points(fit.best_fit or {})
    noises = [
        BandNoise(each.dataset, problem, best[0]) if isinstance(each, BandNoise) else each for each in noises
    ]
    observed = np.concatenate([noise.observed for noise in noises])
    (least,) = _least_chi2(problem, noises, cloud, observed[None], {})
    inexact = (noise for noise in noises if not isinstance(noise, MockNoise))
    return float(least + sum(excess(noise, problem.predictions(best)) for noise in inexact))


def mock_significance(
    problems: tuple[Problem, Problem], fits: tuple[Posterior, Posterior], count: int, seed: int
) -> Significance:
    """A parametric bootstrap. Each pair holds the null model and its rival, prepared on the same data."""
    truth = fits[0].best_fit
    assert truth is not None
    noises = mock_noises(problems[0], problems[0].space.points(truth)[0])
    null, rival = (_recentred(problem, truth) for problem in problems)
    rng, minima = np.random.default_rng(seed), []
    # The rival fits the mocks away from its posterior on the data, so any emulator is tested there afresh.
    ready = prepare(replace(rival, datasets=tuple(map(NoiseFree, noises)), boltzmann=None))
    checks = [replace(check, name=f"mocks, {check.name}") for check in emulator_checks(ready)]
    on_mocks = null, replace(rival, boltzmann=ready.boltzmann)
    clouds = [
        np.concatenate([_tempered(problem, noises, seed, 5000).draw(9000), fit.draw(1000)])
        for problem, fit in zip(on_mocks, fits, strict=True)
    ]

    with progress("Fitting mocks", count) as advance:
        for rows in blocks(count, 2048):
            data = rng.standard_normal((rows.stop - rows.start, sum(len(each.observed) for each in noises)))
            centres = {name: rng.standard_normal(len(data)) for name in gaussians(null.space.priors)}
            null_chi2, rival_chi2 = (
                _least_chi2(problem, noises, cloud, data, centres)
                for problem, cloud in zip(on_mocks, clouds, strict=True)
            )
            minima.append(rival_chi2 - null_chi2)
            advance(len(data))
    # The data go through the same search as the mocks, which keeps the p-value fair whatever it misses.
    found = [_least_on_data(*each, noises) for each in zip(problems, fits, clouds, strict=True)]
    full = [
        (fit.chi2_min or 0) + gaussian_chi2(problem.space.priors, fit.best_fit or {})
        for problem, fit in zip(problems, fits, strict=True)
    ]
    delta, fitted = found[1] - found[0], full[1] - full[0]
    detail = f"On the data, the mocks' search gives Δχ² = {delta:z.3f}, and the two full fits {fitted:z.3f}."
    allowed = _SAME_MINIMUM + 6 * max(noise.error for noise in noises) * (abs(fitted) + 1) ** 0.5
    checks.append(Check("minima found", abs(delta - fitted) < allowed, detail))
    return Significance(delta, np.concatenate(minima), len(rival.names) - len(null.names), tuple(checks))
