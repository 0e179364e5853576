"""What each number of a BAO or growth table measures."""

import re

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.gaussian import BAO_QUANTITIES
from friedmann.datasets.growth import GROWTH
from friedmann.datasets.user.names import Quantity, is_value, quantity_named
from friedmann.datasets.user.own import QUANTITY_CHOICES, rough_value
from friedmann.datasets.user.reader.columns import Columns
from friedmann.errors import InputError
from friedmann.tables.cells import is_blank, plain_name, to_number

# In Mpc. A fiducial r_d in Mpc/h, near 100, would not go with distances in Mpc.
_FIDUCIAL_RD = 120, 180
_MOST_CODE = 20
_SURELY_LABELS = ("quantity", "observable")
# DESI's first table has one column for the correlation of D_M with D_H, and for D_V where those are lacking.
_SHARED = re.compile(r"ror(dv.*)")
_DIRECTIONS = {"DM": "across", "DA": "across", "theta": "across", "DH": "along", "H*rd": "along"}


def printed(quantity: str) -> str:
    return "fσ8" if quantity == GROWTH else BAO_QUANTITIES.get(quantity, quantity).split(" [")[0]


def labelled(columns: Columns) -> list[int]:
    """The columns of text that name a quantity in some row."""
    table = columns.table
    # In a compilation of H(z), DA is the method of differential ages.
    other = {"DA", "H", "h", "Hz", "H(z)"} if columns.kind == "hubble" else set()
    # An f is as likely a footnote, unless the column is named for its labels.
    other |= set() if columns.kind == "growth" and columns.named("quantity") else {"f", "F"}
    return [i for i in table.textual if any(map(quantity_named, set(table.texts(i)[:1000]) - other))]


def require_no_labels(columns: Columns) -> None:
    """Refuse rows of H(z) or of supernovae that are labelled as something else."""
    table, kind = columns.table, columns.kind
    stated = [i for i in columns.named("quantity") if plain_name(table.names[i]) in _SURELY_LABELS]
    for column in stated or (labelled(columns) if kind == "hubble" else []):
        for row, cell in enumerate(table.texts(column)):
            if not is_value(kind, plain_name(cell)) and (stated or quantity_named(cell)):
                raise InputError(
                    f"{table.place(row)} is labelled {cell[:40]!r}. Give each kind of data a file of its "
                    "own, and for BAO add :kind=bao."
                )


def cells(columns: Columns) -> list[tuple[int, int, Quantity]]:
    """The row, the column and the quantity of each measurement."""
    if len(columns.values) > 1:
        return _side_by_side(columns)
    return [(row, columns.values[0], quantity) for row, quantity in enumerate(_row_quantities(columns))]


def _row_quantities(columns: Columns) -> list[Quantity]:
    """The user, the header and the rows' labels may each say what is measured, and must then agree."""
    table, choice = columns.table, columns.options.get("quantity")
    ours = quantity_named(choice or "")
    heading = quantity_named(table.columns[columns.values[0]].name)
    if ours and heading and ours.name != heading.name:
        raise columns.refusal(
            f"{table.label(columns.values[0])} holds {printed(heading.name)}, not {printed(ours.name)}. "
            "Leave quantity= out."
        )
    common = heading if heading and not (ours and ours.is_scaled) else ours
    if choice is not None and not ours and table.find(choice) is None:
        raise columns.refusal(f"quantity={choice} is no column, and not one of {QUANTITY_CHOICES}.")
    column = columns.chosen(choice) if choice and not ours else _label_column(columns, common)
    if column is None:
        if common is None and columns.kind != "growth":
            raise InputError(
                f"{table.source} does not say what each row measures. Add a column `quantity`, or if all are "
                f"alike :quantity=NAME, with one of {QUANTITY_CHOICES}."
            )
        return [common or Quantity(GROWTH)] * len(table)
    columns.use(column, "the quantity")
    codes, found = _codes(columns), []
    for row, text in enumerate(table.texts(column)):
        code = to_number(text)
        quantity = quantity_named(text) if code is None else codes.get(code)
        if quantity is None and code is not None:
            listed = ",".join(f"{each}=NAME" for each in sorted(set(table.texts(column)))[:8])
            raise InputError(
                f"{table.place(row)}: the quantity is the code {text}, whose meaning differs between tools. "
                f"Add :codes={listed}, with each NAME one of {QUANTITY_CHOICES}."
            )
        if quantity is None:
            raise InputError(
                f"{table.place(row)}: the quantity {text[:40]!r} is not one of {QUANTITY_CHOICES}."
            )
        if common and quantity.name != common.name:
            advice = "Leave quantity= out." if ours else "Call the column of values `value`."
            raise InputError(f"{table.place(row)} is labelled {text!r}, not {printed(common.name)}. {advice}")
        found.append(quantity._replace(is_scaled=True) if common and common.is_scaled else quantity)
    return found


def _label_column(columns: Columns, common: Quantity | None) -> int | None:
    table, named = columns.table, columns.named("quantity")
    found = labelled(columns)
    if not found and columns.kind == "bao":
        # A column called type may name the tracer instead.
        found = [i for i in named if not common or i in table.numeric or _holds_formulae(columns, i)]
        if "codes" in columns.options or not table.names:
            after = columns.free()[not {"sigma", "cov", "inv_cov", "codes"} & columns.options.keys() :]
            found = found or [column for column in after if _holds_codes(columns, column)][-1:]
        if common and "codes" not in columns.options:
            for column in [i for i in found if i in table.numeric and len(set(table.texts(i))) == 1]:
                columns.use(column, "one code")
                found.remove(column)
    if len(found) > 1:
        raise columns.refusal(
            f"the quantity could be {' or '.join(map(table.label, found))}. Add :quantity=NAME for that "
            "column."
        )
    if not found and "codes" in columns.options:
        raise columns.refusal("no column of codes was found. Name it with :quantity=NAME, or its number.")
    return found[0] if found else None


def _holds_formulae(columns: Columns, column: int) -> bool:
    is_sure = plain_name(columns.table.names[column]) in _SURELY_LABELS
    return is_sure or any("(z)" in cell or "/r" in cell for cell in columns.table.texts(column))


def _holds_codes(columns: Columns, column: int) -> bool:
    numbers = set(columns.loosely(column).tolist())
    return numbers <= set(range(_MOST_CODE)) and max(numbers) > ("codes" not in columns.options)


def _codes(columns: Columns) -> dict[float, Quantity]:
    codes = {}
    for entry in filter(None, re.split(r"[,;+](?= *\d)", columns.options.get("codes", ""))):
        text, _, name = entry.partition("=")
        code, quantity = to_number(text.strip()), quantity_named(name)
        if code is None or quantity is None or code in codes:
            raise columns.refusal(
                f"cannot read the code {entry!r}. Write codes=3=DV,4=DM with names from {QUANTITY_CHOICES}."
            )
        codes[code] = quantity
    return codes


def _side_by_side(columns: Columns) -> list[tuple[int, int, Quantity]]:
    table, options, heads, shared = columns.table, columns.options, {}, set()
    for column in columns.values:
        if match := _SHARED.fullmatch(plain_name(table.names[column])):
            shared.add(column)
        heads[column] = quantity_named(match[1] if match else table.names[column])
    quantities = {column: quantity for column, quantity in heads.items() if quantity}
    if len({quantity.name for quantity in quantities.values()}) < len(heads) or labelled(columns):
        columns.find("value", columns.values)
    for key in ("codes", "quantity", "sigma"):
        if options.get(key, "quadrature") != "quadrature":
            raise columns.refusal(f"it has several quantities side by side, so {key}= needs :value=NAME too.")
    found, direction = [], {i: _DIRECTIONS.get(q.name.removeprefix("rd/")) for i, q in quantities.items()}
    for row in range(len(table)):
        filled = [column for column in quantities if not is_blank(table.texts(column)[row])]
        across, along = map([direction[column] for column in filled].count, ("across", "along"))
        if across == along == 1:
            # D_V and D_M/D_H follow from the two distances, and would count them twice.
            filled = [column for column in filled if direction[column] or quantities[column].name == GROWTH]
        distances = [column for column in filled if quantities[column].name != GROWTH]
        twice = max(across, along) > 1 or (len(filled) > 1 and shared & {*filled})
        if not filled or len(distances) > 2 or twice:
            held = " and ".join(map(table.label, filled)) + ", but a redshift has two independent distances"
            raise InputError(f"{table.place(row)} holds {held if filled else 'no value'}. Mend the row.")
        found += [(row, column, quantities[column]) for column in filled]
    return found


def correlations(columns: Columns, rows: Array, z: Array, names: Array) -> list[tuple[int, int, float]]:
    """The correlation of two measurements that share a row or, with one measurement a row, a redshift."""
    table, is_wide = columns.table, len(columns.values) > 1
    named = columns.named("correlation")
    named += [i for i in columns.values if _SHARED.fullmatch(plain_name(table.names[i] if is_wide else ""))]
    choice = columns.options.get("correlation")
    if {"cov", "inv_cov", "corr"} & columns.options.keys() or choice == "none":
        return []
    groups: dict[float, list[int]] = {}
    for index, key in enumerate((rows if is_wide else z).tolist() if is_wide or named or choice else []):
        groups.setdefault(key, []).append(index)
    found = []
    for group in (group for group in groups.values() if len(set(names[group])) > 1):
        place, held = table.place(rows[group[0]]), " and ".join(map(printed, names[group]))
        if len(group) > 2:
            raise InputError(f"{place}: {held} share a redshift. Give their covariance as :cov=FILE.")
        # Where a table also has D_V with D_M/D_H, it has a correlation for each pair.
        fitting = [i for i in named if ("v" in plain_name(table.names[i])) == ("DV" in names[group])]
        if (column := columns.find("correlation", fitting or named)) is None:
            raise InputError(
                f"{place} holds {held}, but not their correlation. Add :correlation=NAME for its column, "
                ":cov=FILE, or :correlation=none."
            )
        filled = [row for row in rows[group] if not is_blank(table.texts(column)[row])]
        coefficient, *others = set(table.numbers(column, np.array(filled or rows[group])).tolist())
        if others or not abs(coefficient) < 1:
            raise InputError(f"{place}: {held} need one correlation, between −1 and 1.")
        if column in columns.values:
            columns.notes.append(f"the correlation from {table.label(column)}")
        else:
            columns.use(column, "the correlation")
        found.append((group[0], group[1], coefficient))
    if choice and not found:
        raise columns.refusal(
            "correlation= needs two quantities at one redshift. Give a matrix as :corr=FILE."
        )
    return found


def unscaled(
    columns: Columns, rows: Array, z: Array, values: Array, quantities: list[Quantity], units: list[str]
) -> tuple[list[Quantity], Array]:
    """Which values are scaled by a fiducial r_d, and the factors that undo it.

    Some releases label them as if they were not. Their size then tells, since the two differ 150-fold.
    """
    names = np.array([quantity.name for quantity in quantities])
    is_rate, ratio = names == "H*rd", values / rough_value(names, np.clip(z, 1e-3, 1e3))
    scaled = np.array([quantity.is_scaled for quantity in quantities])
    scaled |= np.isin(names, ("DM", "DH", "DV", "DA")) & ((ratio > 40) | np.char.endswith(units, "pc"))
    scaled |= is_rate & (ratio > 1 / 500) & (ratio < 1 / 40)
    factors = np.ones(len(rows))
    if scaled.any():
        fiducial = _fiducial_rd(columns, rows[scaled])
        factors[scaled] = np.where(is_rate[scaled], fiducial, 1 / fiducial)
    return [Quantity(*pair) for pair in zip(names.tolist(), scaled.tolist(), strict=True)], factors


def _fiducial_rd(columns: Columns, rows: Array) -> Array:
    table, given = columns.table, to_number(columns.options.get("rd_fid", ""))
    if given is not None and given > len(table.columns):
        columns.notes.append(f"r_d,fid = {given:g} Mpc")
        fiducial = np.full(len(rows), given)
    elif (column := columns.find("rd_fid")) is not None:
        fiducial = columns.numbers(column, "r_d,fid", rows, "Mpc")
    else:
        raise InputError(
            f"{table.place(rows[0])}: the value is not a distance over r_d. If it is a distance times "
            "r_d,fid/r_d, or H r_d/r_d,fid, add :rd_fid=NUMBER with the paper's fiducial r_d in Mpc."
        )
    if len(wrong := np.flatnonzero((fiducial < _FIDUCIAL_RD[0]) | (fiducial > _FIDUCIAL_RD[1]))):
        raise InputError(
            f"{table.place(rows[wrong[0]])}: the fiducial r_d is {fiducial[wrong[0]]:g}, but in Mpc it is "
            "near 148."
        )
    return fiducial


def fiducials(columns: Columns, rows: Array) -> Array | float | None:
    """The Ω_m, or the H D_A in km/s, that the survey of each fσ8 assumed. An empty cell gives NaN."""
    table, given = columns.table, to_number(columns.options.get("fiducial", ""))
    if given is not None and 0 < given < 1:
        columns.notes.append(f"the fiducial Ω_m = {given:g}")
        return given
    if (column := columns.find("fiducial")) is None:
        if "fiducial" not in columns.options and any("fid" in name.lower() for name in table.names):
            raise columns.refusal("add :fiducial=NAME for the column of the fiducial Ω_m, or :fiducial=none.")
        columns.notes.append("no Alcock-Paczynski correction")
        return None
    if column not in table.numeric:
        raise columns.refusal(
            f"{table.label(column)} must hold one number a row, the fiducial Ω_m. Add :fiducial=none to go "
            "without the Alcock-Paczynski correction."
        )
    filled = np.array([not is_blank(table.texts(column)[row]) for row in rows])
    is_product = (columns.loosely(column) > 1).any()
    role, unit = ("the fiducial H D_A", "km/s") if is_product else ("the fiducial Ω_m", "")
    numbers = np.full(len(rows), np.nan)
    numbers[filled] = columns.numbers(column, role, rows[filled], unit)
    return numbers
