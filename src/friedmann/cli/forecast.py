"""friedmann forecast and friedmann significance"""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from friedmann.cli.options import ProblemOptions
from friedmann.cli.outcome import conclude


def forecast(
    *,
    options: ProblemOptions = ProblemOptions(),  # noqa: B008 (frozen)
    redshifts: str | None = None,
    error: str | None = None,
    kind: Literal["hubble", "bao", "supernovae"] | None = None,
    survey: list[str] | None = None,
    values: Annotated[list[str] | None, Parameter(name="--set")] = None,
    mocks: int | None = None,
    seed: int | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    config: Path | None = None,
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
        What it measures. The default is hubble; bao is D_M and D_H at each redshift.
    survey
        A table or dataset whose redshifts and covariance to mock. Repeat it for more.
    values
        A true value, P=VALUE. Repeat it for more. The default is flat ΛCDM near Planck's.
    mocks
        How many. The default is 500.
    seed
        The same seed gives the same numbers. The default is 0.
    out
        The run folder. The default is a new one under runs/.
    overwrite
        Replace a finished run in that folder.
    config
        A TOML file of these options, such as a run's own run.toml. Flags override it.
    """
    from friedmann.jobs.forecast import ForecastSettings, run_forecast
    from friedmann.jobs.naming import default_folder

    flags: dict[str, Any] = {"redshifts": redshifts, "error": error, "kind": kind, "survey": survey}
    flags |= {"set": values, "mocks": mocks, "seed": seed, "out": out, **options.given()}
    settings = ForecastSettings.read(
        {name: value for name, value in flags.items() if value is not None}, config
    )
    problem = settings.problem()
    out = out or settings.out or default_folder(f"forecast {problem.model.name}", settings.table())
    return conclude(run_forecast(problem, settings, out, overwrite)[1], out)


def significance(
    *,
    options: ProblemOptions = ProblemOptions(),  # noqa: B008 (frozen)
    mocks: int | None = None,
    seed: int | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    config: Path | None = None,
) -> int:
    """The significance of a model's Δχ² over flat ΛCDM, from mocks. It holds where Wilks' theorem fails.

    For example: `friedmann significance --model cpl --data desi-dr2 --data union3`

    Parameters
    ----------
    mocks
        How many. The default is 2,000, which resolves about 3σ.
    seed
        The same seed gives the same numbers. The default is 0.
    out
        The run folder. The default is a new one under runs/.
    overwrite
        Replace a finished run in that folder.
    config
        A TOML file of these options, such as a run's own run.toml. Flags override it.
    """
    from friedmann.jobs.fit import title
    from friedmann.jobs.naming import default_folder
    from friedmann.jobs.significance import SignificanceSettings, run_significance

    flags = {"mocks": mocks, "seed": seed, "out": out, **options.given()}
    given = {name: value for name, value in flags.items() if value is not None}
    settings = SignificanceSettings.read(given, config)
    problem = settings.problem()
    out = out or settings.out or default_folder(f"significance {title(problem)}", settings.table())
    return conclude(run_significance(problem, settings, out, overwrite)[1], out)
