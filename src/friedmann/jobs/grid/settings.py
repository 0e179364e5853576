"""A grid's settings, as typed on the command line or kept in a run file."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator

from friedmann.datasets.loading import catalogue_name
from friedmann.errors import InputError
from friedmann.jobs.running.settings import FORMULAS, FitSettings, MethodChoice, one_or_more

MOST_CELLS = 1000


class GridSettings(MethodChoice):
    """Everything that `friedmann grid` takes. A formula stands among the models as e2=... or w=..."""

    model: Annotated[list[str], BeforeValidator(one_or_more)] = Field(default=[])
    data: list[str | list[str]] = Field(default=[])
    parameters: list[str] = Field(default=[])
    workers: int | None = Field(default=None, ge=1, le=1024)
    scheduler: str | None = None

    @field_validator("parameters", mode="before")
    @classmethod
    def _names(cls, value: Any) -> Any:
        return listed(value)

    def with_paths(self, change: Callable[[Path], str], folder: Path = Path()) -> Self:
        data = [split_combination(each, folder) if isinstance(each, str) else each for each in self.data]
        return MethodChoice.with_paths(self.model_copy(update={"data": data} if data else {}), change, folder)

    def _completed(self) -> Self:
        if not (self.model and self.data and all(self.data)):
            raise InputError(
                "A grid needs a --model and a --data, as in --model lcdm --model cpl --data desi-dr2,union3."
            )
        if (cells := len(self.model) * len(self.data)) > MOST_CELLS:
            raise InputError(f"This grid has {cells:,} cells; the limit is {MOST_CELLS:,}.")
        return self

    def of_cell(self, model: str, data: Sequence[str]) -> FitSettings:
        shared = {"prior": self.prior, "fix": self.fix, "seed": self.seed, "method": self.method}
        return FitSettings.read({**model_flag(model), "data": list(data), **shared, **self.options})


def model_flag(entry: str) -> dict[str, str]:
    """One of a grid's models, as the setting of a single fit."""
    key, equals, text = (part.strip() for part in entry.partition("="))
    return {key: text} if equals and key in FORMULAS else {"model": entry}


def model_entry(flag: Mapping[str, str]) -> str:
    ((key, text),) = flag.items()
    return text if key == "model" else f"{key}={text}"


def listed(names: Any) -> list[str]:
    """Names that were given one by one, or with commas."""
    return [name for item in one_or_more(names) for name in re.split(r"[,\s]+", str(item)) if name]


def split_combination(text: str, folder: Path = Path()) -> list[str]:
    """The datasets in A,B,C. A comma stays inside the name of a file, and inside the value of an option."""

    def names_a_file(spec: str) -> bool:
        ends = [len(spec), *(colon.start() for colon in re.finditer(":", spec))]
        return any(os.path.isfile(folder / os.path.expanduser(spec[:end])) for end in ends)  # noqa: PTH111, PTH113

    pieces, specs = text.split(","), list[str]()
    while pieces:
        starts = (",".join(pieces[:count]).strip() for count in range(1, len(pieces) + 1))
        count = next((count for count, start in enumerate(starts, 1) if names_a_file(start)), 1)
        spec, pieces = ",".join(pieces[:count]).strip(), pieces[count:]
        if specs and re.search(r":\w+=", specs[-1]) and not (names_a_file(spec) or catalogue_name(spec)):
            specs[-1] += f",{spec}"
        elif spec:
            specs.append(spec)
    return specs
