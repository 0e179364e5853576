"""friedmann reproduce paramann"""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from friedmann.cli.outcome import conclude


def paramann(
    *,
    size: Literal["quick", "paper"] = "paper",
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 0,
    out: Path | None = None,
    overwrite: bool = False,
) -> int:
    """A network ensemble against MCMC on 31 cosmic chronometers, by the paper's own recipe.

    Parameters
    ----------
    size
        With quick, fewer members, epochs and steps.
    seed
        The same seed gives the same numbers.
    out
        The run folder. The default is a new one under runs/.
    overwrite
        Replace a finished run in that folder.
    """
    from friedmann.jobs.naming import default_folder
    from friedmann.studies.paramann import reproduce

    out = out or default_folder("paramann", {"size": size, "seed": seed})
    return conclude(reproduce(out, size, seed, overwrite), out)
