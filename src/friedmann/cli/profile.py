"""friedmann profile"""

from pathlib import Path

from friedmann.cli.options import ProblemOptions
from friedmann.cli.outcome import conclude


def profile(
    parameter: str | None = None,
    *,
    options: ProblemOptions = ProblemOptions(),  # noqa: B008 (frozen)
    seed: int | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    config: Path | None = None,
) -> int:
    """The profile likelihood of one parameter, with its intervals, beside the posterior.

    For example: `friedmann profile w0 --model wcdm --data desi-dr2`

    Parameters
    ----------
    parameter
        A sampled parameter.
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
    from friedmann.jobs.profile import run_profile
    from friedmann.jobs.settings import ProfileSettings

    flags = {"parameter": parameter, "seed": seed, "out": out, **options.given()}
    settings = ProfileSettings.read(
        {name: value for name, value in flags.items() if value is not None}, config
    )
    problem = settings.problem()
    out = out or settings.out or default_folder(f"profile {title(problem)}", settings.table())
    return conclude(run_profile(problem, settings, out, overwrite)[1], out)
