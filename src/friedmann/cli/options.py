"""The options that several commands share, and the way from options to a job and its exit status."""

from dataclasses import asdict, dataclass, field, make_dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from friedmann.inference.methods import METHODS, Method

if TYPE_CHECKING:
    from friedmann.report.page import Report


def formula(name: str) -> Parameter:
    return Parameter(name=name, allow_leading_hyphen=True, metavar="FORMULA")


@dataclass(frozen=True, kw_only=True)
class PriorOptions:
    prior: list[str] | None = None
    "P=LOW:HIGH, P=log:LOW:HIGH or P=MEAN+-SD. Repeat it for more. A prior on Omega_k adds curvature."
    fix: list[str] | None = None
    "P=VALUE. Repeat it for more."


@dataclass(frozen=True, kw_only=True)
class _OneModel:
    model: str | None = None
    "A name from `friedmann models`, or FILE.py:NAME. The default is olcdm."
    e2: Annotated[str | None, formula("--e2")] = None
    "A model as a formula for H²/H0² in z and your parameters."
    w: Annotated[str | None, formula("--w")] = None
    "A model as a formula for the dark energy's w, in z and your parameters."
    data: list[str] | None = None
    "A name from `friedmann data list`, or a file. Repeat it for more. The default is chronometers."


@Parameter(name="*", group="Model and data")
@dataclass(frozen=True, kw_only=True)
class ProblemOptions(PriorOptions, _OneModel):
    pass


@Parameter(name="*", group="Run")
@dataclass(frozen=True, kw_only=True)
class RunOptions:
    seed: int | None = None
    "The same seed gives the same numbers. The default is 0."
    out: Path | None = None
    "The run folder. The default is one under runs/."
    overwrite: bool = False
    "Replace a finished run in that folder."
    config: Path | None = None
    "A TOML file of these options, such as a run's own run.toml. Flags override it."


def _method_options(methods: list[Method], advice: str) -> Any:
    """--method, and each option that one of these methods declares."""
    choices = ", ".join(f"{method.name} ({method.title})" for method in methods)
    declared = [("method", list[str], f"{choices}. {advice}")]
    for option in {option.name: option for method in methods for option in method.options}.values():
        words = f" Choose from: {', '.join(option.presets)}." if option.presets else ""
        declared.append((option.name, int if option.limits else str, option.help + words))  # type: ignore[arg-type]
    fields = [
        (name, Annotated[kind | None, Parameter(help=text)], field(default=None))
        for name, kind, text in declared
    ]
    options = make_dataclass("MethodOptions", fields, frozen=True)
    # Cyclopts takes a class from a standard module, where this one would lie, for a single value.
    options.__module__ = __name__
    return Parameter(name="*", group="Method")(options)


if TYPE_CHECKING:
    MethodOptions = object
    NetworkOptions = object
else:
    MethodOptions = _method_options(
        list(METHODS.values()), "Or your own, as FILE.py:NAME. The default is the first. Repeat it for more."
    )
    NetworkOptions = _method_options([m for m in METHODS.values() if m.train], "The default is the first.")

SimulatorOption = Annotated[
    str | None,
    Parameter(
        group="Model and data",
        help="Your own simulator, as FILE.py:NAME, in place of a model. --data is a file of its numbers.",
    ),
]
SchedulerOption = Annotated[
    str | None, Parameter(group="Run", help="The address of a Dask scheduler, for the calls of CLASS.")
]


def perform(name: str, run: RunOptions, *groups: Any, **others: Any) -> int:
    """Run a job's command, given by its name in `jobs`, and print its result. Returns the exit status."""
    from friedmann.report.figures.rendering import figure_worker

    # The options under the names of a run file. Those that were not typed are None.
    flags = {key: value for group in groups for key, value in asdict(group).items()}
    flags |= others | {"seed": run.seed, "out": run.out}
    with figure_worker() as worker:
        # The job is imported only now, while the worker starts.
        command = resolve_name(f"friedmann.jobs.{name}")
        report, out = command(flags, run.config, run.overwrite, worker)
    return conclude(report, out)


def conclude(report: "Report", out: Path | None) -> int:
    """Print the result, and where the rest is. Returns the exit status: 3 if a check failed."""
    from friedmann.report.terminal import show

    show(report)
    if out is not None:
        print(f"Report: {out / 'report.html'}")
    return 0 if report.passed else 3
