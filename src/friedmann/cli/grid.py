"""The commands behind a paper's results section: grid and restyle."""

# The defaults are frozen dataclasses.
# ruff: noqa: B008

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from friedmann.cli.options import MethodOptions, PriorOptions, RunOptions, SchedulerOption, formula, perform

Shown = Annotated[
    list[str] | None,
    Parameter(help="Those of the table and the corner plot, with commas. Derived ones are allowed."),
]


@dataclass(frozen=True, kw_only=True)
class _ManyModels:
    model: list[str] | None = None
    "A name from `friedmann models`, or FILE.py:NAME. Repeat it for more. The first is the baseline."
    e2: Annotated[list[str] | None, formula("--e2")] = None
    "A further model, as a formula for H²/H0²."
    w: Annotated[list[str] | None, formula("--w")] = None
    "A further model, as a formula for the dark energy's w(z)."
    data: list[str] | None = None
    "One combination: names or files, with commas. Repeat it for more."


@Parameter(name="*", group="Models and data")
@dataclass(frozen=True, kw_only=True)
class GridOptions(PriorOptions, _ManyModels):
    pass


def grid(
    *,
    options: GridOptions = GridOptions(),
    parameters: Shown = None,
    methods: MethodOptions = MethodOptions(),
    run: RunOptions = RunOptions(),
    workers: Annotated[int | None, Parameter(group="Run")] = None,
    scheduler: SchedulerOption = None,
) -> int:
    """Fit each model to each combination of data, and make the table and figures of a paper.

    For example: `friedmann grid --model lcdm --model cpl --data desi-dr2 --data desi-dr2,union3 --out paper`

    A prior goes to the cells that have its parameter. The same --out keeps the cells that are unchanged.

    Parameters
    ----------
    workers
        How many cells are fitted at once. The default is one for each processor.
    """
    formulas = [f"{key}={text}" for key in ("e2", "w") for text in getattr(options, key) or ()]
    models = replace(options, model=[*(options.model or ()), *formulas] or None, e2=None, w=None)
    others = {"parameters": parameters, "workers": workers, "scheduler": scheduler}
    return perform("grid.run:grid_command", run, models, methods, **others)


def restyle(
    *runs: Path,
    out: Path,
    parameters: Shown = None,
    width: Literal["column", "page"] | None = None,
    z_max: float | None = None,
    format: Literal["pdf", "png", "svg"] = "pdf",
    overwrite: bool = False,
) -> int:
    """Draw the figures and table of finished runs again, with no refit.

    For example: `friedmann restyle paper --parameters w0,wa --width column --out figures`

    Parameters
    ----------
    runs
        Folders of fits, which are overlaid, or of a grid.
    out
        The folder for the new files.
    width
        A journal's column of 3.4 inches, or its page of 7. By default each figure takes what suits it.
    z_max
        Where the histories end.
    format
        Of the figures.
    overwrite
        Replace files of the same names in that folder.
    """
    from friedmann.jobs import restyle as job
    from friedmann.report.comparison.runs import failed_runs

    files = job.restyle(
        *runs,
        out=out,
        parameters=parameters or (),
        width=width,
        z_max=z_max,
        format=format,
        overwrite=overwrite,
    )
    print(*files, sep="\n")
    return 3 if failed_runs(runs) else 0
