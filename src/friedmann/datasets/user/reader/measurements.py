"""From columns to measurements: one a row, or for BAO several side by side."""

import re
from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.user.names import DISTANCE_KINDS, KINDS, Quantity
from friedmann.datasets.user.own import UNITS
from friedmann.datasets.user.reader import clustering
from friedmann.datasets.user.reader.columns import Columns
from friedmann.datasets.user.reader.uncertainties import Term, combined, error_terms
from friedmann.errors import InputError
from friedmann.tables.cells import to_number
from friedmann.tables.units import RATE, conversion, is_unit, usual_spelling

_OTHER_RATE = re.compile(r"\b(in|of|[uU]nits?:)\W+((h|100)\W+km|1/Gyr|Gyr\W*1)")


@dataclass(frozen=True)
class Measurements:
    """In the units of the likelihoods, and in the table's order.

    Attributes:
        kept: Which of all the table's measurements pass the redshift cut. The other arrays hold only those.
        rows: The row of each measurement.
        factors: What the table's values were multiplied by.
        correlations: Pairs of measurements, with their correlation coefficient.
        is_diagonal: Whether the errors are named as the diagonal of a total covariance.
    """

    kept: Array
    rows: Array
    z: Array
    values: Array
    sigma: Array | None
    quantities: Array
    factors: Array
    correlations: list[tuple[int, int, float]]
    is_diagonal: bool


def measurements(columns: Columns) -> Measurements:
    table, redshifts = columns.table, columns.numbers(columns.z, "z")
    if sole := KINDS[columns.kind].quantity:
        clustering.require_no_labels(columns)
        cells = [(row, columns.values[0], Quantity(sole)) for row in range(len(table))]
    else:
        cells = clustering.cells(columns)
    kept = _cut(columns, redshifts[[row for row, *_ in cells]])
    rows, value_columns = np.array([cell[:2] for cell in cells])[kept].T
    quantities = [cell[2] for cell, keep in zip(cells, kept, strict=True) if keep]
    values, sigma, factors = np.full((3, len(rows)), np.nan)
    is_diagonal = is_asymmetric = False
    for column in np.unique(value_columns).tolist():
        terms, here = error_terms(columns, column), np.flatnonzero(value_columns == column)
        is_diagonal |= any("diag" in table.columns[term[0]].name.lower() for term in terms)
        is_asymmetric |= any(len(term) > 1 for term in terms)
        read = _read(columns, column, terms, rows[here], redshifts, [quantities[i] for i in here])
        values[here], sigma[here], factors[here] = read
    if "asymmetric" in columns.options and not is_asymmetric:
        raise columns.refusal("asymmetric= needs an upper and a lower error. Name them with :sigma=A+B.")
    said = [*columns.used.values(), *columns.notes]
    if "rd_fid" in columns.options and not any(words.startswith("r_d,fid") for words in said):
        raise columns.refusal("no value is scaled by a fiducial r_d, so leave rd_fid= out.")
    names = np.array([quantity.name for quantity in quantities])
    pairs = clustering.correlations(columns, rows, redshifts[rows], names) if columns.kind == "bao" else []
    errors = None if np.isnan(sigma).any() else sigma
    return Measurements(kept, rows, redshifts[rows], values, errors, names, factors, pairs, is_diagonal)


def _cut(columns: Columns, z: Array) -> Array:
    low, high = (to_number(columns.options.get(*end)) for end in (("z_min", "-inf"), ("z_max", "inf")))
    if low is None or high is None:
        raise columns.refusal(f"{'z_min' if low is None else 'z_max'} must be a number.")
    kept = (z > low) & (z <= high)
    if not kept.any():
        raise columns.refusal(f"the redshift cut leaves no row: z runs from {z.min():g} to {z.max():g}.")
    return np.asarray(kept)


def _read(
    columns: Columns, column: int, terms: list[Term], rows: Array, z: Array, quantities: list[Quantity]
) -> tuple[Array, Array | float, Array]:
    """Some rows of one column of values: the values, their errors, and the factors that converted them."""
    table, sole = columns.table, KINDS[columns.kind].quantity
    numbers, stated = table.numbers(column, rows), _stated_units(columns, column, rows)
    # Where a row's label and its column state different units, no conversion will take the two.
    stated = [" and ".join(sorted({x.unit, unit} - {""})) for x, unit in zip(quantities, stated, strict=True)]
    scale: Array = np.ones(len(rows))
    if not sole:
        quantities, scale = clustering.unscaled(columns, rows, z[rows], numbers, quantities, stated)
    wanted = ["Mpc" if columns.kind in DISTANCE_KINDS else _unit_of(quantity) for quantity in quantities]

    def factor(source: int) -> Array:
        """An error without a unit of its own has that of the value."""
        own, what = table.columns[source].unit, f"{table.source}: {table.label(source)}"
        pairs = [(own or unit, goal) for unit, goal in zip(stated, wanted, strict=True)]
        known = {pair: conversion(*pair, what) for pair in set(pairs)}
        if not any(stated) and set(known.values()) != {1.0}:
            raise InputError(f"{what} is in {own}, but {table.label(column)} has no unit. Give both theirs.")
        return np.asarray(scale * [known[pair] for pair in pairs])

    factors, names = factor(column), {quantity.name for quantity in quantities}
    role = names.pop().replace("magnitude", "the magnitude") if len(names) == 1 else "the value"
    units = {unit or goal for unit, goal in zip(stated, wanted, strict=True)}
    columns.use(column, clustering.printed(role), units.pop() if len(units) == 1 else "")
    errors = combined(columns, terms, rows, numbers * factors, factor)
    return numbers * factors, np.nan if errors is None else errors, factors


def _unit_of(quantity: Quantity) -> str:
    if quantity.is_scaled:
        return RATE if quantity.name == "H*rd" else "Mpc"
    return UNITS.get(quantity.name, "")


def _stated_units(columns: Columns, column: int, rows: Array) -> list[str]:
    """Each row's unit: from the column, from a column of units, or from a line of its own."""
    table = columns.table
    own, named = table.columns[column].unit, columns.find("unit")
    if (own and table.unit not in ("", own)) or "%" in table.unit:
        raise columns.refusal(
            f"it states the unit {table.unit!r}, but not of which column. Put it in the header."
        )
    unnamed = [i for i in table.textual if i > column and not table.columns[i].name]
    sources = unnamed if named is None else [named]
    if named is None and not is_unit(" ".join(table.texts(i)[0] for i in unnamed)):
        note = next(filter(_OTHER_RATE.search, table.notes), None)
        if note and columns.kind == "hubble" and not (own or table.unit):
            raise columns.refusal(f"it says {note.strip()[:80]!r}. Give H in km/s/Mpc, under 'H [km/s/Mpc]'.")
        return [own or table.unit] * len(rows)
    texts = [" ".join(dict.fromkeys(table.texts(i)[row] for i in sources)) for row in rows]
    spelt = {text: usual_spelling(text) for text in set(texts)}
    columns.use(sources[0], "the unit")
    if own and set(spelt.values()) - {"", own}:
        raise columns.refusal(
            f"{table.label(column)} is in {own}, but {table.label(sources[0])} says otherwise."
        )
    return [spelt[text] or own for text in texts]
