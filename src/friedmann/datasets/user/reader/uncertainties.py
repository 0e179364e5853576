"""The errors of a column of values: which columns hold them, and how those combine."""

import re
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.user.names import ErrorName, error_name, quantity_named
from friedmann.datasets.user.reader.columns import Columns, header_role
from friedmann.errors import InputError
from friedmann.tables.cells import plain_name

# One column, or an upper and a lower one. A value's terms add in quadrature.
Term: TypeAlias = tuple[int, ...]

ASYMMETRIC: dict[str, Callable[..., Array]] = {"mean": np.mean, "max": np.max}
_SYMMETRISE = "asymmetric=mean for their mean, or max for the larger"
# Published total errors are only roughly the quadrature sum of their rounded parts.
_SUM_TOLERANCE = 0.15
_NO_SIGMA = re.compile(
    r"(?<![a-z])(rel(ative|err)?|frac(tional|err)?|i?var(iance)?|weight)(?![a-z])|\^2|[23] ?(σ|sig)|/ ?H",
    re.I,
)
# Comments such as "errors are in percent", "2σ errors" or "column 3: variance".
_SCALE = r"%|per ?cent(age)?|relative|fractional|\b(2|two)[- ]?(sigma|σ)|\b9[05] ?%( ?C\.?L\.?)?"
_OTHER_SCALE = re.compile(
    rf"(err|sigma|σ|uncertaint)[^.;]*\b(in|as|are) (an? )?({_SCALE})"
    rf"|(?<![\d ]) *({_SCALE}) (err|uncertaint)\w*+(?! are (?!given|quoted|listed))"
    r"|^\W*(col\w* *)?\d+\W+(variance|(err|sigma|σ|uncertaint).*[\[(]%)",
    re.I,
)


def error_terms(columns: Columns, value: int) -> list[Term]:
    """The errors of a column. There may be none if the user gives a total covariance."""
    choice, table = columns.options.get("sigma"), columns.table
    if choice == "none":
        return []
    if choice is None or choice == "quadrature":
        terms = _attached(columns, value) or _unnamed(columns, value)
    else:
        parts = [choice] if choice in table.names else choice.split("+")
        terms = _paired(columns, [columns.chosen(part) for part in parts])
        for label in (table.label(term[0]) for term in terms if not table.columns[term[0]].unit):
            if _NO_SIGMA.search(label):
                raise columns.refusal(
                    f"{label} does not seem to be a 1σ error in the value's unit. Convert and rename it. For "
                    "percentages, the name 'sigma [%]' is enough."
                )
        if "asymmetric" in columns.options and [len(term) for term in terms] == [1, 1]:
            terms = [terms[0] + terms[1]]
    used = [columns.z, value, *(column for term in terms for column in term)]
    if len(set(used)) < len(used):
        raise columns.refusal("z, value and sigma must be different columns.")
    if _has_total(columns):
        return terms
    if not terms:
        raise columns.missing("sigma")
    for pair in (term for term in terms if len(term) > 1 and "asymmetric" not in columns.options):
        row = int(np.argmax(np.abs(columns.loosely(pair[0])) != np.abs(columns.loosely(pair[1]))))
        raise InputError(
            f"{table.place(row)}: the error is asymmetric, with {' and '.join(map(table.label, pair))}. "
            f"Add :{_SYMMETRISE}."
        )
    stated = next((note for note in table.notes if _OTHER_SCALE.search(note)), None)
    if stated and choice is None and table.columns[terms[0][0]].unit != "%":
        raise columns.refusal(
            f"it says {stated.strip()[:80]!r}. Errors are needed at 1σ, in the value's unit or under a name "
            f"such as 'sigma [%]'. If they are so, add :sigma={columns.key(terms[0][0])}."
        )
    return terms


def _has_total(columns: Columns) -> bool:
    return "cov" in columns.options or "inv_cov" in columns.options


def _paired(columns: Columns, found: list[int]) -> list[Term]:
    """Join each upper error with the lower one."""
    terms: list[Term] = []
    for column in found:
        if terms and sorted(_side(columns, i) for i in (*terms[-1], column)) == ["+", "-"]:
            terms[-1] += (column,)
        else:
            terms.append((column,))
    return terms


def _side(columns: Columns, column: int) -> str:
    name, names = columns.table.columns[column].name, columns.table.names
    # The CDS calls the upper error E_x, and the lower e_x.
    if name[:2] in ("E_", "e_") and name[0].swapcase() + name[1:] in names:
        return "+" if name[0] == "E" else "-"
    value = names[columns.values[0]] if names else ""
    return columns.table.columns[column].side or (error_name(columns.kind, name, value) or ErrorName("")).side


def _belongs(columns: Columns, column: int, subject: str, value: int) -> bool:
    """Whether an error is that of this value, and not of another column."""
    table, kind = columns.table, columns.kind
    others = [i for i in table.numeric if header_role(kind, {}, table.names[i]) == "value" and i != value]
    if not subject:
        return not others or value < column < min((i for i in others if i > value), default=column + 1)
    if subject == plain_name(table.names[value]):
        return True
    if kind == "bao" and (ours := quantity_named(table.names[value])) and (theirs := quantity_named(subject)):
        return ours.name == theirs.name
    return all(subject != plain_name(table.names[i]) for i in others) and _belongs(columns, column, "", value)


def _attached(columns: Columns, value: int) -> list[Term]:
    """The errors that a ± or a name gives to the value."""
    table = columns.table
    signed = [i for i, column in enumerate(table.columns) if column.error_of == value]
    parts: dict[str, list[int]] = {"total": [], "": [], "stat": [], "sys": []}
    for column, name in enumerate(table.names):
        # Where 69 ± 12 stands under two names, the second names no column.
        if column in columns.claimed or column == value or (signed and column not in table.numeric):
            continue
        if said := error_name(columns.kind, name, table.names[value]):
            parts[said.part] += [column] * _belongs(columns, column, said.subject, value)
        elif re.search("sys|intrinsic|sig(ma)?int", plain_name(name)) and column in table.numeric:
            parts["sys"].append(column)
    if signed and not table.names:
        parts["sys"] = [column for column in columns.free() if not _is_label(columns, column, value)]
    if "sigma" in columns.options and not (parts["total"] or (parts[""] and parts["stat"])):
        return _paired(columns, signed + parts[""] + parts["stat"] + parts["sys"])
    terms = _paired(columns, parts["total"] or signed + parts[""] or parts["stat"])
    if signed and len(terms) > 1 and not parts[""]:
        if _has_total(columns):
            return terms[:1]
        row = int(np.argmax(columns.loosely(terms[1][0]) != 0))
        raise InputError(
            f"{table.place(row)}: {table.label(value)} has {len(terms)} errors, as a statistical and a "
            "systematic one. Add :sigma=quadrature to add them in quadrature."
        )
    is_single = [len(term) for term in terms] == [1]
    if len(terms) > 1 or (is_single and _side(columns, terms[0][0]) in ("+", "-")):
        could = " or ".join(table.label(term[0]) for term in terms[:6])
        raise columns.refusal(
            f"the error is ambiguous: it could be {could}. Add :sigma=NAME for the total error, :sigma=A+B "
            f"to add two in quadrature, or for an upper and a lower one :sigma=A+B:{_SYMMETRISE}."
        )
    if not terms or parts["total"] or _has_total(columns):
        return terms
    if is_single and not signed:
        _require_own(columns, terms[0][0], value)
    if parts["sys"]:
        error, shares = terms[0][0], parts["stat"] + parts["sys"]
        if error in shares or not (parts["stat"] and _is_sum(columns, error, shares)):
            first, second = "+".join(map(columns.key, terms[0])), "+".join(map(columns.key, parts["sys"]))
            raise columns.refusal(
                f"the error is ambiguous beside {table.label(parts['sys'][0])}. Add :sigma={first}+{second} "
                f"to add them in quadrature, or :sigma={first} if that or a :sys= matrix includes it."
            )
    return terms


def _require_own(columns: Columns, error: int, value: int) -> None:
    """A bare "err" after another measurement may be the error of that, and "sigma2" may be a variance."""
    table, before = columns.table, error - 1
    said = error_name(columns.kind, table.names[error], table.names[value])
    is_unknown = before in columns.free() and not header_role(columns.kind, {}, table.names[before])
    if said == ErrorName("") and is_unknown and (columns.loosely(before) % 1 > 0).any():
        doubt = f"the error of {table.label(before)}"
    elif table.names[error].endswith("2") and len(columns.values) == 1:
        doubt = "a variance"
    else:
        return
    raise columns.refusal(
        f"{table.label(error)} may be {doubt}. If it is the 1σ error of {table.label(value)}, add "
        f":sigma={columns.key(error)}."
    )


def _is_sum(columns: Columns, total: int, parts: list[int]) -> bool:
    summed = np.hypot.reduce([columns.loosely(part) for part in parts])
    return len(parts) > 1 and np.allclose(summed, columns.loosely(total), rtol=_SUM_TOLERANCE, atol=0)


def _unnamed(columns: Columns, value: int) -> list[Term]:
    """Without a header the error is the next column, if any further ones are labels or parts of it."""
    if columns.table.names or not columns.free():
        return []
    error = columns.by_place("sigma")
    rivals = [column for column in columns.free() if not _is_label(columns, column, error)]
    if len(rivals) == 1 and "asymmetric" in columns.options:
        return [(error, rivals[0])]
    if np.nanmedian(columns.loosely(error) - np.abs(columns.loosely(value))) >= 0:
        raise columns.ambiguous("the errors would exceed the values")
    if rivals and not _is_sum(columns, error, rivals):
        both = f":sigma={error + 1}+{rivals[0] + 1}"
        advice = f"For an upper and a lower error, add {both}:{_SYMMETRISE}."
        if not any(np.nanmax(columns.loosely(column)) < 0 for column in (error, rivals[0])):
            advice = f"Add :sigma=N for the total error, or {both} to add two in quadrature. {advice}"
        if columns.kind == "growth":
            advice = (
                f"If {rivals[0] + 1} is the fiducial Ω_m or H D_A, add :fiducial={rivals[0] + 1}. {advice}"
            )
        raise columns.ambiguous("more than one could be the error", advice)
    return [(error,)]


def _is_label(columns: Columns, column: int, error: int) -> bool:
    """Years, flags, and numbers that follow a word, as in "Stern et al. 2010"."""
    numbers = columns.loosely(column)
    numbers = numbers[np.isfinite(numbers)]
    if not set(range(error, column)) <= set(columns.table.numeric):
        return True
    is_preprint = np.all((numbers > 700) & (numbers < 4000)) and columns.kind != "growth"
    is_year_or_flag = np.all(numbers % 1 == 0) and (np.all(numbers > 1900) or np.all(abs(numbers) <= 1))
    return bool(is_preprint or is_year_or_flag)


def combined(
    columns: Columns, terms: list[Term], rows: Array, values: Array, factor: Callable[[int], Array]
) -> Array | None:
    """The total error of some rows, in the unit of `values`, to which `factor` converts a column."""
    table, errors, said = columns.table, [], []
    average = columns.options.get("asymmetric", "mean")

    def converted(column: int) -> Array:
        if table.columns[column].unit != "%":
            return np.asarray(table.numbers(column, rows) * factor(column))
        if columns.kind == "supernovae":
            raise InputError(
                f"{table.source}: {table.label(column)} is in %, which may be of the distance or of the "
                "flux. Give it in magnitudes: 1% of the distance is 0.0217."
            )
        # The values of candles are log₁₀ of the flux.
        whole = 1 / np.log(10) if columns.kind == "candles" else np.abs(values)
        return np.asarray(table.numbers(column, rows) * whole / 100)

    read = {column: converted(column) for term in terms for column in term}
    low, high = np.sort([*read.values()], axis=0) if len(read) == 2 else (values, values)
    if np.all((low > 0) & (low < values) & (values < high)):
        raise columns.refusal(
            f"{' and '.join(map(table.label, read))} lie on either side of the value, so they are limits "
            "and not errors. Give their distances from the value."
        )
    for term in terms:
        sides = [read[column] for column in term]
        errors.append(sides[0] if len(term) == 1 else ASYMMETRIC[average](np.abs(sides), axis=0))
        unit = table.columns[term[0]].unit
        unit = "" if unit == table.columns[columns.values[0]].unit else unit
        labels = " and ".join(map(table.label, term)) + f" in {unit}" * bool(unit)
        said.append(f"the {average} of {labels}" if len(term) > 1 else labels)
    role = "an error to check against" if _has_total(columns) else "its error"
    words = f"{role} from {' and '.join(said)}" + " in quadrature" * (len(terms) > 1)
    columns.used |= {column: words for term in terms for column in term}
    if not errors:
        return None
    # A negative part must stay negative, to be refused.
    lowest = np.min(errors, axis=0)
    return np.asarray(np.where(lowest < 0, lowest, np.hypot.reduce(errors)))
