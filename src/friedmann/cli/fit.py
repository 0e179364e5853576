"""friedmann fit"""

from pathlib import Path
from typing import Literal

from friedmann.cli.options import ProblemOptions
from friedmann.cli.outcome import conclude


def fit(
    *,
    options: ProblemOptions = ProblemOptions(),  # noqa: B008 (frozen)
    method: list[Literal["exact", "metropolis", "paramann", "neural"]] | None = None,
    seed: int | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    config: Path | None = None,
    ess: int | None = None,
    max_steps: int | None = None,
    recipe: Literal["paper"] | None = None,
    simulator: str | None = None,
    simulations: int | None = None,
    steps: int | None = None,
    scheduler: str | None = None,
) -> int:
    """Fit a model to data, check the result, and write a run folder.

    For example: `friedmann fit --model cpl --data desi-dr2 --data union3`

    Parameters
    ----------
    method
        Repeat it to see methods side by side. The default is exact.
    seed
        The same seed gives the same numbers. The default is 0.
    out
        The run folder. The default is a new one under runs/.
    overwrite
        Replace a finished run in that folder.
    config
        A TOML file of these options, such as a run's own run.toml. Flags override it.
    ess
        Effective samples to reach: by default 5,000 for exact and 20,000 for metropolis.
    max_steps
        The most steps of each metropolis chain. The default is 20,000.
    recipe
        Run paramann and metropolis exactly as the ParamANN paper does.
    simulator
        Your own simulator, as FILE.py:NAME, in place of a model. --data is then a file of its numbers.
    simulations
        How many paramann and neural draw: by default up to a million, or 100,000 of your own simulator.
    steps
        Training steps of the flow.
    scheduler
        The address of a Dask scheduler, for the CLASS calls of a Planck fit.
    """
    from friedmann.jobs.settings import FitSettings

    flags: dict[str, object] = {
        "method": method,
        "seed": seed,
        "out": out,
        "ess": ess,
        "max_steps": max_steps,
    }
    flags |= {"recipe": recipe, "scheduler": scheduler, **options.given()}
    flags |= {"simulator": simulator, "simulations": simulations, "steps": steps}
    settings = FitSettings.read({name: value for name, value in flags.items() if value is not None}, config)

    from friedmann.jobs.fit import run_fit, subject_of, title
    from friedmann.jobs.naming import default_folder

    problem = subject_of(settings)
    out = out or settings.out or default_folder(title(problem), settings.table())
    return conclude(run_fit(problem, settings, out, overwrite), out)
