"""Train a network for the whole prior, and save it with its calibration."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import Field

from friedmann.cosmology.model import Model
from friedmann.datasets.design import Design
from friedmann.errors import InputError
from friedmann.inference.agreement import agreement_check
from friedmann.inference.methods import DEFAULT_NETWORK, METHODS, Method
from friedmann.inference.posterior import Check, Estimate, Posterior
from friedmann.inference.simulation.calibration import ON_SIMULATIONS
from friedmann.inference.simulation.simulator import Simulator
from friedmann.inference.target import Target
from friedmann.jobs.fit import checked, finished, report_of
from friedmann.jobs.running.job import Job, Out, Outcome, guarded
from friedmann.jobs.running.settings import MethodSettings
from friedmann.jobs.running.subject import (
    Experiment,
    Fixed,
    Priors,
    Subject,
    model_setting,
    subject_and_table,
    title,
)
from friedmann.jobs.saved_network import FILE_NAME, Trained, signature
from friedmann.problem.problem import Problem
from friedmann.problem.solve import assess_fit


class TrainSettings(MethodSettings):
    """Everything that `friedmann train` takes."""

    method: list[Any] = Field(default=[DEFAULT_NETWORK], min_length=1)


@guarded()
def train(
    model: str | Model | Problem | Simulator = "olcdm",
    data: Any = None,
    *,
    method: str = DEFAULT_NETWORK,
    priors: Priors = None,
    fixed: Fixed = None,
    seed: int = 0,
    out: Out = None,
    overwrite: bool = False,
    **options: Any,
) -> Trained:
    """A network, "paramann" or "neural", for any data with the redshifts and covariance of `data`.

    `options` are simulations, steps and recipe, as for `fit`. With `out`, also write a run folder that
    holds the network.
    """
    subject, table = subject_and_table(model, data, priors, fixed)
    return TRAIN.call(subject, table | options | {"method": method, "seed": seed}, out, overwrite)


def _train(subject: Subject, settings: TrainSettings) -> Outcome[Trained]:
    (method, options), *others = settings.methods()
    if others or method.train is None:
        networks = " or ".join(name for name, known in METHODS.items() if known.train)
        named = " and ".join(each.name for each, _ in [(method, options), *others])
        raise InputError(f"Train one network, {networks}, not {named}.")
    if isinstance(subject, Experiment):
        design = Design.plain(subject.name, subject.summary()["data"][0]["points"])
        name, built_in, signed = subject.name, False, None
    else:
        priors = subject.datasets[len(subject.data) :]
        design, subject, name = Design.of(subject.data, priors), checked(subject), subject.model.name
        built_in = model_setting(subject.model, [*subject.names, *subject.space.fixed]) == {"model": name}
        signed = signature(subject.model, subject.space)
    method.require(subject.target)
    started = time.perf_counter()
    network, posterior = method.train(subject.target, settings.seed, **options)
    in_distribution, *checks = posterior.checks
    if in_distribution.passed:
        checks += _sharpness(method, subject.target, posterior, settings.seed, options)
    posterior = replace(posterior, checks=(in_distribution, *checks))
    # The other checks are made at these data, and say nothing of the network if they are out of distribution.
    own = tuple(check for check in checks if in_distribution.passed or check.name in ON_SIMULATIONS)
    if isinstance(subject, Experiment):
        posterior = finished(subject, posterior, started)
    else:
        posterior = assess_fit(subject, posterior, settings.seed)
        posterior = replace(posterior, seconds=time.perf_counter() - started)
    trained = Trained(method.name, network, name, built_in, subject.target.space, design, own, signed)
    report = replace(report_of(subject, [posterior], [method]), title=f"A network for {title(subject)}")
    return Outcome(trained, report, {FILE_NAME: trained.save})


def _sharpness(
    method: Method, target: Target, posterior: Posterior, seed: int, options: Mapping[str, Any]
) -> list[Check]:
    """Predictions come from the network alone, so test it against the best answer there is for these data."""
    if target.log_likelihood is None:
        focused = method.run(target, seed, **options).parameters
        source = "a network trained near these data"
        return [agreement_check("matches a local network", posterior.parameters, focused, math.inf, source)]
    if "raw" not in posterior.details:
        return []  # ParamANN makes this check itself, and a flow without weights has already failed.
    raw = {name: Estimate(**posterior.details["raw"][name]) for name in posterior.sampled}
    source = "the reweighted posterior"
    return [agreement_check("matches the likelihood", raw, posterior.parameters, posterior.ess or 1, source)]


TRAIN = Job("network", TrainSettings, _train)
