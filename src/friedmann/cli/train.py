"""friedmann train"""

from pathlib import Path
from typing import Any, Literal

from friedmann.cli.options import ProblemOptions
from friedmann.cli.outcome import conclude


def train(
    *,
    options: ProblemOptions = ProblemOptions(),  # noqa: B008 (frozen)
    simulator: str | None = None,
    method: Literal["paramann", "neural"] | None = None,
    seed: int | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    config: Path | None = None,
    simulations: int | None = None,
    steps: int | None = None,
    recipe: Literal["paper"] | None = None,
) -> int:
    """Train a network for any data with these redshifts and errors, and save it for `predict`.

    For example: `friedmann train --model olcdm --data chronometers --out network`

    Parameters
    ----------
    simulator
        Your own simulator, as FILE.py:NAME, in place of a model. --data is then a file of its numbers.
    method
        The default is paramann; neural is the flow.
    seed
        The same seed gives the same network. The default is 0.
    out
        The run folder, which will hold network.safetensors. The default is a new one under runs/.
    overwrite
        Replace a finished run in that folder.
    config
        A TOML file of these options, such as a run's own run.toml. Flags override it.
    simulations
        How many to learn from.
    steps
        Training steps of the flow.
    recipe
        Train paramann exactly as the ParamANN paper does.
    """
    from friedmann.jobs.fit import subject_of, title
    from friedmann.jobs.naming import default_folder
    from friedmann.jobs.settings import FitSettings
    from friedmann.jobs.train import run_train

    flags: dict[str, Any] = {
        "simulator": simulator,
        "method": method or (None if config else "paramann"),
        "seed": seed,
    }
    flags |= {"out": out, "simulations": simulations, "steps": steps, "recipe": recipe, **options.given()}
    settings = FitSettings.read({name: value for name, value in flags.items() if value is not None}, config)
    subject = subject_of(settings)
    out = out or settings.out or default_folder(f"network {title(subject)}", settings.table())
    status = conclude(run_train(subject, settings, out, overwrite)[1], out)
    print(f"Network: {out / 'network.safetensors'}")
    return status
