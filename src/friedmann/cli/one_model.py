"""The commands that work on one model: fit, profile, forecast, significance and train."""

# The defaults are frozen dataclasses.
# ruff: noqa: B008

from typing import Annotated, Literal

from cyclopts import Parameter

from friedmann.cli.options import (
    MethodOptions,
    NetworkOptions,
    ProblemOptions,
    RunOptions,
    SchedulerOption,
    SimulatorOption,
    perform,
)


def fit(
    *,
    options: ProblemOptions = ProblemOptions(),
    simulator: SimulatorOption = None,
    methods: MethodOptions = MethodOptions(),
    run: RunOptions = RunOptions(),
    scheduler: SchedulerOption = None,
) -> int:
    """Fit a model to data, check the result, and write a run folder.

    For example: `friedmann fit --model cpl --data desi-dr2 --data union3`
    """
    return perform("fit:FIT.command", run, options, methods, simulator=simulator, scheduler=scheduler)


def profile(
    parameter: str | None = None,
    *,
    options: ProblemOptions = ProblemOptions(),
    run: RunOptions = RunOptions(),
) -> int:
    """The profile likelihood of one parameter, with its intervals, beside the posterior.

    For example: `friedmann profile w0 --model wcdm --data desi-dr2`

    Parameters
    ----------
    parameter
        A parameter, sampled or derived.
    """
    return perform("profile:PROFILE.command", run, options, parameter=parameter)


def forecast(
    *,
    options: ProblemOptions = ProblemOptions(),
    redshifts: str | None = None,
    error: str | None = None,
    kind: Literal["hubble", "bao", "supernovae", "growth", "sirens", "luminosity", "angular"] | None = None,
    survey: list[str] | None = None,
    values: Annotated[list[str] | None, Parameter(name="--set")] = None,
    mocks: int | None = None,
    run: RunOptions = RunOptions(),
) -> int:
    """The constraints from mocks of a survey, beside a Fisher estimate. Any --data are added as they are.

    For example: `friedmann forecast --model wcdm --redshifts 0.1:2:20 --error 2%`

    Parameters
    ----------
    redshifts
        Of the planned survey: LOW:HIGH:COUNT, or a list with commas.
    error
        One value or one for each redshift, in the data's unit or with %.
    kind
        What it measures. The default is hubble; bao is D_M and D_H at each redshift, and growth is fσ8.
        The last three are D_L of gravitational waves, D_L of light, and D_A, in Mpc.
    survey
        A table or dataset whose redshifts and covariance to mock. Repeat it for more.
    values
        A true value, P=VALUE. Repeat it for more. The default is flat ΛCDM near Planck's.
    mocks
        How many. The default is 500.
    """
    planned = {"redshifts": redshifts, "error": error, "kind": kind}
    return perform(
        "forecast:FORECAST.command", run, options, **planned, survey=survey, set=values, mocks=mocks
    )


def significance(
    *, options: ProblemOptions = ProblemOptions(), mocks: int | None = None, run: RunOptions = RunOptions()
) -> int:
    """The p-value under ΛCDM of a model's Δχ², from mocks. It holds where Wilks' theorem fails.

    For example: `friedmann significance --model cpl --data desi-dr2 --data union3`

    Parameters
    ----------
    mocks
        How many. The default is 2,000, which resolves about 3σ.
    """
    return perform("significance:SIGNIFICANCE.command", run, options, mocks=mocks)


def train(
    *,
    options: ProblemOptions = ProblemOptions(),
    simulator: SimulatorOption = None,
    methods: NetworkOptions = NetworkOptions(),
    run: RunOptions = RunOptions(),
) -> int:
    """Train a network for any data with these redshifts and errors. Its run folder serves `predict`.

    For example: `friedmann train --model olcdm --data chronometers --out network`
    """
    return perform("train:TRAIN.command", run, options, methods, simulator=simulator)
