"""The options that name a model, data and priors, shared by several commands."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from cyclopts import Parameter


@Parameter(name="*", group="Model and data")
@dataclass(frozen=True, kw_only=True)
class ProblemOptions:
    model: str | None = None
    "A name from `friedmann models`, or FILE.py:NAME. The default is olcdm."
    e2: Annotated[str | None, Parameter(name="--e2", allow_leading_hyphen=True, metavar="FORMULA")] = None
    "A model as a formula for H²/H0² in z and your parameters."
    data: list[str] | None = None
    "A name from `friedmann data list`, or a file. Repeat it for more. The default is chronometers."
    prior: list[str] | None = None
    "P=LOW:HIGH, P=log:LOW:HIGH or P=MEAN+-SD. Repeat it for more. A prior on Omega_k adds curvature."
    fix: list[str] | None = None
    "P=VALUE. Repeat it for more."

    def given(self) -> dict[str, Any]:
        """The options that were typed, under the names of a run file."""
        return {name: value for name, value in asdict(self).items() if value is not None}
