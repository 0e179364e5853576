"""Whether rows that were read rightly can be measurements at all."""

import re
from collections import Counter

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.growth import GROWTH, GROWTH_RATE
from friedmann.datasets.supernovae import rough_modulus
from friedmann.datasets.user.names import DISTANCE_KINDS, is_value
from friedmann.datasets.user.own import is_placeholder, rough_value
from friedmann.datasets.user.reader.clustering import printed
from friedmann.datasets.user.reader.columns import Columns
from friedmann.datasets.user.reader.measurements import Measurements
from friedmann.errors import InputError
from friedmann.tables.cells import counts, is_blank, plain_name
from friedmann.tables.table import MEND

_SUMMARY = re.compile(
    r"\W*(weighted |grand |sub)?(mean|average|avg|median|total|sum|std|stdev|min|max|count)\W*",
    re.I,
)
# No model of interest is further than this factor from ΛCDM, and every wrong unit or inverse is.
_FURTHEST = 4
# Over a range of this many magnitudes, no scatter hides the slope of the Hubble diagram.
_LEAST_RISE = 3
# How far apparent magnitudes, and distance moduli for any H0, may lie from ΛCDM's modulus.
_MAGNITUDES = -22, 3
# In a longer table of rounded numbers, two rows may be equal by chance.
_FEW_ROWS = 200


def names(columns: Columns, rows: Array) -> list[str]:
    """Each supernova's name, unless the table only counts its rows."""
    table = columns.table
    found = [i for i in columns.named("label") if plain_name(table.names[i]) != "index"]
    if not table.names and 0 not in table.numeric:
        found = [0]
    if not found or counts(table.texts(found[0])):
        return []
    columns.use(found[0], "the name")
    return [table.texts(found[0])[row] for row in rows]


def require_measurements(columns: Columns, found: Measurements) -> None:
    _require_no_summary(columns, found)
    _require_no_parts(columns, found)
    if is_placeholder(found.values) or not (measured := found.z > 0).any():
        return
    if columns.kind in (*DISTANCE_KINDS, "candles"):
        return  # their builders know what they can be
    z = found.z.clip(1e-9, 1e3)
    if columns.kind == "supernovae":
        if 4 * np.ptp(found.values) < np.ptp(rough_modulus(z[measured])) > _LEAST_RISE:
            raise columns.refusal(
                f"{columns.table.label(columns.values[0])} hardly grows with z, so it seems to hold "
                "residuals or absolute magnitudes. Give apparent magnitudes or distance moduli."
            )
        return
    usual = rough_value(found.quantities, z)
    least, most = usual * ~np.isin(found.quantities, (GROWTH, GROWTH_RATE)) / _FURTHEST, usual * _FURTHEST
    if columns.kind == "hubble":
        _require_no_magnitudes(columns, found.values[measured] - rough_modulus(z[measured]))
        # A column that the user names may be on any one scale, as E(z) is. And H may be noisy, or constant.
        scale = np.median(found.values / usual) if "value" in columns.options else 1
        noise = 5 * np.abs(np.median(found.values) if found.sigma is None else found.sigma)
        least, most = scale * 70 / _FURTHEST - noise, scale * most + noise
    # Values below zero have a message of their own.
    for i in np.flatnonzero(measured & (found.values > 0) & ((found.values < least) | (found.values > most))):
        raise InputError(
            f"{columns.table.place(found.rows[i])}: {printed(found.quantities[i])} is {found.values[i]:g} at "
            f"z = {z[i]:g}, where about {float(f'{usual[i]:.2g}'):g} is expected. Check the row, the unit, "
            "and that the column holds this quantity."
        )


def _require_no_magnitudes(columns: Columns, offsets: Array) -> None:
    """Distance moduli would pass for a low H, unless the column's name or unit says that they are H."""
    column = columns.table.columns[columns.values[0]]
    name = plain_name(column.name)
    says_so = column.unit or (is_value("hubble", name) and not is_value("supernovae", name))
    if not says_so and _MAGNITUDES[0] < np.median(offsets) < _MAGNITUDES[1]:
        raise columns.refusal(
            f"{columns.table.label(columns.values[0])} is too low for H in km/s/Mpc, and looks like "
            "magnitudes or BAO distances. Add :kind=supernovae or :kind=bao. If it is H, name it so."
        )


def _require_no_summary(columns: Columns, found: Measurements) -> None:
    table = columns.table
    for column in table.textual:
        cells = table.texts(column)
        sums = [row for row in np.unique(found.rows).tolist() if _SUMMARY.fullmatch(cells[row][:30])]
        # A word that most rows have says something else of them.
        if sums and sum(cell == cells[sums[0]] for cell in cells) < max(2, len(cells) / 4) and len(cells) > 2:
            raise InputError(
                f"{table.place(sums[0])} is labelled {cells[sums[0]]!r}, so it sums others up. {MEND}"
            )
    rows = np.column_stack([found.z, found.values, found.z if found.sigma is None else found.sigma])
    if len(rows) > 4 and np.ptp(found.z) > 0 and not is_placeholder(found.values):
        for word, summary in (("mean", rows[:-1].mean(axis=0)), ("sum", rows[:-1].sum(axis=0))):
            # In a long table a row may come near the mean by chance.
            if np.allclose(rows[-1], summary, rtol=1e-3 if len(rows) < _FEW_ROWS else 1e-6, atol=0):
                raise InputError(f"{table.place(found.rows[-1])} is the {word} of the rows above it. {MEND}")


def _require_no_parts(columns: Columns, found: Measurements) -> None:
    """DESI prints the tracers LRG3 and ELG1 beside LRG3+ELG1, which is made of them."""
    table = columns.table
    for column in table.textual if columns.kind == "bao" else ():
        rows = {table.texts(column)[row].replace(" ", ""): row for row in found.rows.tolist()}
        for label in rows:
            parts = [rows.get(part) for part in label.split("+")]
            if len(parts) > 1 and None not in parts and len(set(rows.values())) == len(set(found.rows)):
                raise InputError(
                    f"{table.place(rows[label])}, {label}, combines two other rows, which would count twice. "
                    f"Comment out {table.row_word}s "
                    f"{' and '.join(str(table.row_numbers[i or 0]) for i in parts)} with #."
                )


def repeats(columns: Columns, found: Measurements, labels: list[str]) -> list[str]:
    """Refuse rows that were entered twice. What may be chance gets a remark."""
    table = columns.table
    if {"cov", "inv_cov", "corr", "repeats"} & columns.options.keys() or is_placeholder(found.values):
        return []
    seen: dict[tuple[float, float, str], int] = {}
    keys = zip(found.z.tolist(), found.values.tolist(), found.quantities.tolist(), strict=True)
    first = np.array([seen.setdefault(key, i) for i, key in enumerate(keys)])
    again = np.flatnonzero(first != np.arange(len(first)))
    assert found.sigma is not None
    same = again[found.sigma[again] == found.sigma[first[again]]]
    in_run = np.isin(same + 1, same) & (first[(same + 1) % len(first)] == first[same] + 1)
    alike = [labels[i] == labels[first[i]] for i in same] if labels else len(first) <= _FEW_ROWS
    if len(twice := same[in_run | np.array(alike, dtype=bool)]):
        raise InputError(
            f"{table.place(found.rows[twice[0]])} repeats {table.row_word} "
            f"{table.row_numbers[found.rows[first[twice[0]]]]}, and would count twice. Remove the repeated "
            "rows, or add :repeats=keep if they are separate measurements."
        )
    distances = {(z, name) for z, _, name in seen if name not in (GROWTH, GROWTH_RATE)}
    for z, count in Counter(z for z, _ in distances).items():
        if count > 2:
            raise InputError(
                f"{table.place(found.rows[found.z == z][-1])}: of {count} distances at z = {z:g}, only two "
                "are independent. Keep two, or add :repeats=keep if they are from separate surveys."
            )
    remarks = []
    if len(again):
        remarks.append(
            f"In {table.name}, the redshift and value of an earlier row come again in {len(again)} of the "
            f"rows, first on {table.row_word} {table.row_numbers[found.rows[again[0]]]}. Each counts as "
            "a measurement."
        )
    filled = [label for label in labels if not is_blank(label)]
    if (extra := len(filled) - len(set(filled))) and "sys" not in columns.options:
        remarks.append(f"In {table.name}, {extra} rows repeat a name. Their errors are taken as independent.")
    return remarks
