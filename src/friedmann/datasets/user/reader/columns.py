"""Which column holds what: by the user's word, by its name, or by its place. Never one of two that could."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.user.names import KINDS, error_name, is_value, usual_role
from friedmann.errors import InputError
from friedmann.tables.cells import plain_name, to_number
from friedmann.tables.layout import loose_numbers
from friedmann.tables.table import DataTable
from friedmann.tables.units import conversion

_MEANINGS = {"z": "the redshift", "value": "the measured value", "sigma": "the error"}
_NEEDED = {"z": "the redshift itself", "sigma": "the 1σ error"}
_SIDE_BY_SIDE = (
    "it seems to be two tables side by side. Give it a header that names every column, and the two halves "
    "alike, such as z & H & ref & z & H & ref."
)
_HIGHEST_UNNAMED_Z = 10


def header_role(kind: str, options: Mapping[str, str], name: str) -> str | None:
    """What tells a header from prose: the names of the redshift, the value and the error."""
    for role in _MEANINGS:
        if name and name in (options.get(role), *options.get(role, "").split("+")):
            return role
    usual = usual_role(kind, name)
    if usual is None and name != "f" and any(is_value(other, plain_name(name)) for other in KINDS):
        return "value"
    return "label" if usual in ("unit", "note") else usual


@dataclass(eq=False)
class Columns:
    """A table, and the options that it is read with.

    Attributes:
        used: For each column that has been taken, the words that say as what.
        notes: What else went into the measurements.
        assumed: The roles that were given to columns by their order alone.
    """

    table: DataTable
    kind: str
    options: Mapping[str, str]
    used: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    assumed: dict[str, int] = field(default_factory=dict)

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.table.source}: {cause}")

    def key(self, column: int) -> str:
        """How an option names this column."""
        name = self.table.columns[column].name
        return name if re.fullmatch(r"\w+", name) and self.table.find(name) == column else str(column + 1)

    def chosen(self, choice: str) -> int:
        column = self.table.find(choice)
        if column is None:
            names = ", ".join(filter(None, self.table.names))[:300]
            header = f"Its header has: {names}." if names else "It has no header."
            raise InputError(
                f"{self.table.source} has no single column {choice!r}. {header} Numbers count from 1."
            )
        return column

    @cached_property
    def claimed(self) -> set[int | None]:
        """The columns that the user names."""
        roles = "z", "value", "sigma", "fiducial", "correlation", "z_source", "x", "x_sigma"
        choices = filter(None, map(self.options.get, roles))
        return {self.table.find(part) for choice in choices for part in (choice, *choice.split("+"))}

    def named(self, role: str) -> list[int]:
        """The columns whose names say that they have this role, unless the user gave them another."""
        names = enumerate(self.table.names)
        return [i for i, name in names if usual_role(self.kind, name) == role and i not in self.claimed]

    def find(self, role: str, found: list[int] | None = None) -> int | None:
        """The one column with this role: the user's, or the only one among `found` or with such a name."""
        if role in self.options:
            return None if self.options[role] == "none" else self.chosen(self.options[role])
        found = self.named(role) if found is None else found
        if len(found) > 1:
            raise self.refusal(
                f"{_MEANINGS.get(role, role)} is ambiguous: it could be "
                f"{' or '.join(map(self.table.label, found[:6]))}. Add :{role}=NAME, or the column's number."
            )
        return found[0] if found else None

    def use(self, column: int, role: str, unit: str = "") -> None:
        unit = self.table.columns[column].unit or unit
        self.used[column] = f"{role} from {self.table.label(column)}" + f" in {unit}" * bool(unit)

    def numbers(self, column: int, role: str, rows: Array | None = None, unit: str = "") -> Array:
        """A column in `unit`, which is noted as used."""
        self.use(column, role, unit)
        what = f"{self.table.source}: {self.table.label(column)}"
        return self.table.numbers(column, rows) * conversion(self.table.columns[column].unit, unit, what)

    @cached_property
    def z(self) -> int:
        found = self.named("z")
        if len({self.table.names[i] for i in found}) < len(found) and "z" not in self.options:
            raise self.refusal(_SIDE_BY_SIDE)
        # Beside the effective redshift a paper prints the bin's range.
        found = [column for column in found if column in self.table.numeric] or found
        # The Hubble-diagram redshift is the CMB-frame one with peculiar velocities removed.
        best = "zhd" if self.kind == "supernovae" else "zeff"
        column = self.find("z", self._among(found, best) or self._among(found, "(?!zbin|zm).*") or found)
        if column is not None:
            return column
        column = self.by_place("z")
        z = self.table.numbers(column)
        is_count = len(z) > 2 and np.array_equal(z, round(z[0]) + np.arange(len(z)))
        if z.max() > _HIGHEST_UNNAMED_Z or is_count:
            raise self.ambiguous("the first does not look like redshifts")
        return column

    @cached_property
    def values(self) -> list[int]:
        """The column of values. BAO may have several, side by side."""
        z, found = self.z, self.named("value")
        found = [column for column in found if column in self.table.numeric] or found
        if self.kind == "bao" and len(found) > 1 and "value" not in self.options:
            return found
        if self.kind == "supernovae":
            # Beside a magnitude dm is its error, and by itself a distance modulus.
            found = self._standardised(found) or self._among(self.table.numeric, "dm")
        column = self.find("value", self._among(found, "fz?s.*") or found)
        if column == z:
            raise self.refusal("z, value and sigma must be different columns.")
        if column is None:
            column = self.by_place("value")
        if "value" not in self.options and (self._has_second_block(column) or self._has_namesakes(column)):
            raise self.refusal(f"{_SIDE_BY_SIDE} Or add :value={self.key(column)} to leave the rest out.")
        return [column]

    def _among(self, found: list[int], pattern: str) -> list[int]:
        return [i for i in found if re.fullmatch(pattern, plain_name(self.table.columns[i].name))]

    def _standardised(self, found: list[int]) -> list[int]:
        """Beside a stretch that varies, mB is the light curve's peak before any correction."""
        stretches = self._among(self.table.numeric, "x1|stretch|s")
        if "value" in self.options or not any(len(set(self.table.texts(i))) > 1 for i in stretches):
            return found
        corrected = self._among(found, "(?!mb?$).*")
        if found and not corrected:
            raise self.refusal(
                f"{self.table.label(found[0])} stands beside a stretch, so it seems not to be "
                f"standardised. Give m_B + α x1 − β c, or add :value={self.key(found[0])} if that is what it "
                "holds."
            )
        return corrected

    def free(self) -> list[int]:
        """The columns of numbers that have no role yet."""
        taken = {*self.claimed, *self.assumed.values(), *self.used}
        return [i for i in self._measured if i not in taken and self.table.columns[i].error_of is None]

    @property
    def _measured(self) -> list[int]:
        return [i for i in self.table.numeric if self.table.columns[i].name != "index"]

    def by_place(self, role: str) -> int:
        """Without a header the order is z, value, sigma."""
        if self.table.names or not self.free():
            raise self.missing(role)
        self.assumed[role] = self.free()[0]
        return self.assumed[role]

    def loosely(self, column: int) -> Array:
        """A column with NaN wherever it holds no number."""
        return np.array([to_number(cell) for cell in self.table.texts(column)], dtype=float)

    def _has_second_block(self, value: int) -> bool:
        """Papers print a long table as blocks side by side, of which only the first would be read."""
        table = self.table
        after = range(value + 1, len(table.columns))
        unnamed = [i for i in after if not table.columns[i].name and table.columns[i].error_of is None]
        if any(column.error_of in unnamed for column in table.columns):
            return True
        # Past the first run of numbers, two more in a row that are no citation: a redshift and a value.
        gap = next((i for i in after if i not in table.numeric), len(table.columns))
        rest = [i for i in after if i in unnamed or i not in table.numeric]
        for row in range(min(len(table), 2)):
            first = to_number(table.texts(value)[row]) or np.inf
            cells = [table.texts(i)[row] for i in rest if i >= gap or i > value + 1]
            later = [to_number(number) or 0.0 for number in loose_numbers("  ".join(cells))]
            if not any(0 < z < 10 and 0.6 < x / first < 5 for z, x in pairwise(later)):
                return False
        return self.kind in ("hubble", "supernovae") or gap < table.numeric[-1]

    def _has_namesakes(self, value: int) -> bool:
        """Whether a redshift and a value come again with one ending, as z_BAO and H_BAO beside z and H."""
        names = [plain_name(column.name) for column in self.table.columns]
        for i in range(value + 1, len(names) - 1) if names[value] and names[self.z] else ():
            ending = names[i].removeprefix(names[self.z])
            if names[i] != ending and names[i + 1] == names[value] + ending:
                is_copy = self.table.texts(i) == self.table.texts(self.z)
                return not (is_copy or error_name(self.kind, names[i + 1]))
        return False

    def ambiguous(self, doubt: str, advice: str = "") -> InputError:
        first = ", ".join(f"{i + 1}: {self.table.texts(i)[0][:12]}" for i in self.table.numeric[:8])
        advice = advice or "With one measurement a row, add a header, or the columns as :z=N:value=N:sigma=N."
        return InputError(
            f"{self.table.source} has no header, and its columns are ambiguous: {doubt}. They start with "
            f"{first}. {advice}"
        )

    def missing(self, role: str) -> InputError:
        names = ", ".join(filter(None, self.table.names))[:300] or f"{len(self.table.numeric)} without names"
        needed = _NEEDED.get(role, KINDS[self.kind].needed)
        advice = f"If one holds {needed}, add :{role}=NAME or the column's number"
        if role == "sigma":
            advice += ". Or give a covariance with :cov=FILE"
        elif role == "value" and (kinds := kinds_named(self.table)) and self.kind not in kinds:
            advice = f"They suggest :kind={kinds[0]}. {advice}"
        return self.refusal(
            f"no column is recognised as {_MEANINGS[role]} ({role}). The columns are: {names}. {advice}."
        )

    def reading(self, rows: str) -> str:
        """Which column became what, in which unit, and which did not."""
        unused = [self.table.label(i) for i in self._measured if i not in self.used]
        listed = ", ".join(unused[:6]) + f" and {len(unused) - 6} more" * (len(unused) > 6)
        used = ", ".join(words for words, _ in groupby([*self.used.values(), *self.notes]))
        return f"{self.table.name}: {rows}; {used}." + f" Not used: {listed}." * bool(unused)


def kinds_named(table: DataTable) -> list[str]:
    """The kinds of data whose values the header names, the narrower first."""
    kinds = ("hubble", "supernovae", "growth", "time-delays", "bao", "luminosity")
    return [kind for kind in kinds if any(is_value(kind, plain_name(name)) for name in table.names)]
