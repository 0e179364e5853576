"""Posteriors with known answers, made without a sampler."""

from dataclasses import replace

import numpy as np

import friedmann as fr
from friedmann.cosmology.models.loading import catalogue_name
from friedmann.inference.posterior import Check, Estimate, posterior_from_estimates, posterior_from_samples
from friedmann.inference.target import Target
from friedmann.parameters.priors import Gaussian, Uniform
from friedmann.parameters.space import ParameterSpace
from friedmann.report.folder import open_run
from friedmann.report.page import Report
from friedmann.report.record import with_record
from friedmann.report.run import write_run

AWKWARD = [
    r"\input{/etc/hostname}",
    "<script>alert(1)</script>",
    "$",
    "50% & #1 ~ ^^5cinput _ { [x]",
    r"a $\nocommand$ b",
    "../../up",
    "=1+1",
    "Gérard χ² 宇宙",
    "[bold]x\x1b[2J",
]

TARGET = Target(
    ParameterSpace({"H0": Uniform(50, 90), "tiny": Gaussian(0, 1e-6)}, {"m": 2.0}, labels={"H0": "H_0"}),
    derived=lambda points: {"h": points[:, 0] / 100},
)


def weighted(method="exact", count=4000, **fields):
    """H0 = 70 ± 2 and tiny = (1 ± 3)e-7, as weights on draws with other means."""
    unit = np.random.default_rng(0).normal(size=(count, 2)) * 1.5 + 0.5
    weights = np.exp((-0.5 * unit**2 + 0.5 * ((unit - 0.5) / 1.5) ** 2).sum(axis=1))
    defaults = {
        "log_posterior": -0.5 * (unit**2).sum(axis=1),
        "best_fit": {"H0": 70.0, "tiny": 1e-7},
        "chi2_min": 14.5,
        "log_evidence": -12.0,
        "log_evidence_error": 0.03,
        "checks": (Check("agreement", True, "Two runs agree."),),
    }
    points = unit * [2, 3e-7] + [70, 1e-7]
    return posterior_from_samples(method, TARGET, points, weights, **defaults | fields)


def moments():
    estimates = {"H0": Estimate.gaussian(70.1, 2.1), "tiny": Estimate.gaussian(1e-7, 3e-7)}
    return posterior_from_estimates("paramann", TARGET, estimates)


def renamed(name, label):
    """`weighted` with H0 under another name and label."""
    posterior = weighted(count=300)
    fields = {
        field: {name if key == "H0" else key: value for key, value in getattr(posterior, field).items()}
        for field in ("parameters", "ranges", "samples", "best_fit")
    }
    return replace(posterior, **fields, labels={name: label})


TYPICAL = {
    "H0": 68,
    "Omega_m": 0.3,
    "hrd": 101,
    "w0": -0.9,
    "wa": -0.4,
    "omega_b": 0.0223,
    "omega_cdm": 0.119,
}


def fit_of(model="lcdm", data="chronometers", at=None, priors=None, fixed=None, count=400, **fields):
    """A Problem and a Gaussian posterior of it with no fit. `at` holds means, or means with widths."""
    problem = fr.define(model, data, priors=priors, fixed=fixed)
    middle = dict(
        zip(problem.names, problem.space.from_unit(np.full((1, len(problem.names)), 0.6))[0], strict=True)
    )
    chosen = [(at or {}).get(name, TYPICAL.get(name, middle[name])) for name in problem.names]
    mean, sd = np.array([c if isinstance(c, tuple) else (c, 0.01 * abs(c) + 1e-9) for c in chosen]).T
    noise = np.random.default_rng(0).normal(size=(count, len(mean)))
    points = mean + sd * (noise - noise.mean(axis=0)) / noise.std(axis=0)
    defaults = {
        "best_fit": dict(zip(problem.names, mean.tolist(), strict=True)),
        "model": catalogue_name(problem.model),
    }
    posterior = posterior_from_samples("exact", problem.target, points, np.ones(count), **defaults | fields)
    return problem, with_record(problem, posterior)


def posterior_of(*arguments, **keywords):
    return fit_of(*arguments, **keywords)[1]


def folder_of(path, *arguments, **keywords):
    problem, posterior = fit_of(*arguments, **keywords)
    return written(path, Report(path.name, [posterior], problem), figures=False)


def written(path, report, job=None, overwrite=False, figures=True):
    with open_run(path, job or {"seed": 3}, overwrite) as folder:
        write_run(folder, report, figures)
    return path
