"""A user's table, and its covariance, as a dataset."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from friedmann.arrays import Array
from friedmann.datasets.candles import Candles
from friedmann.datasets.gaussian import GaussianData, Provenance
from friedmann.datasets.growth import GROWTH, GROWTH_RATE
from friedmann.datasets.scatter import ScatteredCandles
from friedmann.datasets.supernovae import HUBBLE_FLOW, Supernovae
from friedmann.datasets.user.names import DISTANCE_KINDS, KINDS
from friedmann.datasets.user.own import (
    Origin,
    bao_data,
    candle_data,
    distance_data,
    growth_data,
    hubble_data,
    supernova_data,
)
from friedmann.datasets.user.reader import sense
from friedmann.datasets.user.reader.clustering import fiducials, labelled
from friedmann.datasets.user.reader.columns import Columns, header_role, kinds_named
from friedmann.datasets.user.reader.covariance import covariance
from friedmann.datasets.user.reader.measurements import Measurements, measurements
from friedmann.datasets.user.reader.uncertainties import ASYMMETRIC
from friedmann.datasets.user.specs import OPTIONS, PATH_OPTIONS
from friedmann.errors import InputError, unknown_name
from friedmann.tables.frames import Frame, is_frame
from friedmann.tables.matrices import Matrix, as_matrix
from friedmann.tables.reading import read_table
from friedmann.tables.table import DataTable

Choice: TypeAlias = str | float | os.PathLike[str] | Mapping[int, str] | Array | None
TableData: TypeAlias = GaussianData | Supernovae | ScatteredCandles | Candles

_OWNERS = {
    **dict.fromkeys(("codes", "rd_fid", "correlation"), ("bao",)),
    **dict.fromkeys(("z_hel", "scatter"), ("supernovae",)),
    "quantity": ("bao", "growth"),
    "fiducial": ("growth",),
    "z_source": ("time-delays",),
    **dict.fromkeys(("x", "x_sigma", "x_is_flux", "deconvolve", "label"), ("candles",)),
}
_WORDS = {"asymmetric": tuple(ASYMMETRIC), "repeats": ("keep",)}
_WORDS |= dict.fromkeys(_SWITCHES := ("x_is_flux", "deconvolve"), ("True", "False", "true", "false"))


def read_data(path: str | os.PathLike[str] | Frame, kind: str | None = None, **options: Choice) -> TableData:
    """Read a table whole and right, or refuse it. `kind` is "hubble", "bao", "supernovae", "growth",
    "candles", or a kind of `distance_data`.

    `path` is a file, a pandas DataFrame or an Astropy Table. A file holds H(z) unless `kind` says
    otherwise; a DataFrame or Table holds what its columns are named for. `facts.reading` of the result says
    which column became what. An option that takes a column takes its name, or its number counted from 1.

    Args:
        z, value, sigma: Columns. `sigma` may also be "A+B", to add two in quadrature; "quadrature", to add
            the errors of value ± stat ± sys; or "none", to ignore the table's errors.
        asymmetric: "mean" or "max" of an upper and a lower error.
        cov, inv_cov, sys, corr: A file or an array: the total covariance, its inverse, a covariance to add
            to the squares of the table's errors, or the correlations of those errors.
        cov_scale: A factor on that matrix, such as 1e-4.
        z_min, z_max: Keep z_min < z ≤ z_max, in the covariance too.
        repeats: "keep", if equal rows are separate measurements.
        sheet: Which table of a workbook, a FITS file or a VOTable.
        quantity: BAO: the column that says what each row measures, or one quantity for all. Growth: "f".
        codes: BAO: what numeric labels mean, as {3: "DV", 4: "DM"}.
        rd_fid: BAO: the fiducial r_d in Mpc by which values are scaled, or its column.
        correlation: BAO side by side: the column of their correlation, or "none".
        z_hel: Supernovae: the column of heliocentric redshifts, or "none".
        scatter: Supernovae: an intrinsic scatter in magnitudes, or a name under which it is fitted.
        fiducial: Growth: the surveys' fiducial Ω_m, a column of it or of H D_A in km/s, or "none".
        z_source: Time delays: the column of the sources' redshifts.
        x, x_sigma: Candles: columns; the second may be "none". The rest are as for `candle_data`.
    """
    if not (is_frame(path) or isinstance(path, str | os.PathLike)):
        raise InputError(
            f"A {type(path).__name__} is no table. Give a file, a DataFrame or an Astropy Table."
        )
    source: Any = path if is_frame(path) else Path(os.fspath(path)).expanduser()  # type: ignore[arg-type]
    chosen = {option: _as_text(choice) for option, choice in options.items() if choice is not None}
    matrix = None
    for option in PATH_OPTIONS:
        if not isinstance(options.get(option), str | os.PathLike | None):
            matrix, chosen[option] = as_matrix(options[option]), "the matrix"
    where = "The table" if is_frame(path) else source
    _require_known(where, kind, chosen)
    table = read_table(source, partial(header_role, kind or "hubble", chosen), chosen.get("sheet"))
    kind = kind or (_kind_of(table) if is_frame(path) else "hubble")
    for option in chosen.keys() & _OWNERS.keys():
        if kind not in _OWNERS[option]:
            raise InputError(f"{where}: {option}= goes with kind={_OWNERS[option][0]}.")
    return _dataset(Columns(table, kind, chosen), matrix)


def _kind_of(frame: DataTable) -> str:
    kind = next(iter(kinds_named(frame)), "hubble")
    return "bao" if kind == "hubble" and labelled(Columns(frame, kind, {})) else kind


def _as_text(choice: Choice) -> str:
    if isinstance(choice, Mapping):
        return ",".join(f"{code}={name}" for code, name in choice.items())
    return os.fspath(choice) if isinstance(choice, os.PathLike) else str(choice)


def _require_known(where: object, kind: str | None, chosen: Mapping[str, str]) -> None:
    if kind not in (None, *KINDS):
        raise InputError(f"{where}: {unknown_name('kind', str(kind), KINDS)}")
    for option, choice in chosen.items():
        if option not in OPTIONS:
            raise InputError(f"{where}: {unknown_name('option', option, OPTIONS)}")
        if choice not in _WORDS.get(option, [choice]):
            raise InputError(f"{where}: {option}= takes {' or '.join(_WORDS[option])}, not {choice!r}.")
    if len(files := [option for option in PATH_OPTIONS if option in chosen]) > 1:
        raise InputError(f"{where}: give {files[0]}= or {files[1]}=, not both.")


def _dataset(columns: Columns, matrix: Matrix | None) -> TableData:
    table, options, found = columns.table, columns.options, measurements(columns)
    errors = next((options[option] for option in PATH_OPTIONS if option in options), table.source)
    origin = Origin(Provenance(table.name), lambda i: table.place(found.rows[i]), errors)
    sense.require_measurements(columns, found)
    labels = sense.names(columns, found.rows) if columns.kind == "supernovae" else []
    remarks = [*table.remarks, *sense.repeats(columns, found, labels)]
    if columns.assumed:
        roles = ", ".join(f"{role} = {column + 1}" for role, column in columns.assumed.items())
        remarks.append(f"{table.name} has no header. Its columns were read as {roles}.")
    given: dict[str, Any] = {"covariance": covariance(columns, found, origin, matrix)}
    given["sigma"] = found.sigma if given["covariance"] is None else None
    build: Any = hubble_data
    if columns.kind == "supernovae":
        build = partial(supernova_data, names=labels, **_supernova_options(columns, found))
        if nearby := int((found.z < HUBBLE_FLOW).sum()):
            remarks.append(
                f"{table.name} has {nearby} rows at z < {HUBBLE_FLOW}, which most analyses leave out: "
                f":z_min={HUBBLE_FLOW} does so."
            )
    elif columns.kind == "candles":
        if given.pop("covariance") is not None:
            raise columns.refusal("candles take independent errors, and no matrix.")
        switches: Any = {name: options[name].lower() == "true" for name in _SWITCHES if name in options}
        x, x_sigma = (_further(columns, role, found) for role in ("x", "x_sigma"))
        build = partial(candle_data, x=x, x_sigma=x_sigma, label=options.get("label", ""), **switches)
    elif columns.kind in DISTANCE_KINDS:
        sources = _further(columns, "z_source", found) if columns.kind == "time-delays" else None
        build = partial(distance_data, kind=columns.kind, z_source=sources)
    elif set(found.quantities) <= {GROWTH, GROWTH_RATE}:
        fiducial = fiducials(columns, found.rows) if GROWTH in found.quantities else None
        if options.get("fiducial", "none") != "none" and GROWTH not in found.quantities:
            raise columns.refusal("f takes no Alcock-Paczynski correction. Leave fiducial= out.")
        build = partial(growth_data, fiducial=fiducial, quantity=found.quantities.tolist())
    elif "fiducial" in options:
        raise columns.refusal(
            "fσ8 that was fitted together with BAO needs no correction. Leave fiducial= out."
        )
    elif columns.kind != "hubble":
        build = partial(bao_data, quantity=found.quantities.tolist())
    source = Provenance(table.name, remarks=tuple(remarks), reading=columns.reading(_count(columns, found)))
    return build(found.z, found.values, name=replace(origin, source=source), **given)  # type: ignore[no-any-return]


def _further(columns: Columns, role: str, found: Measurements) -> Array:
    """A column that this kind of table must have."""
    if (column := columns.find(role)) is not None:
        return columns.numbers(column, role, found.rows)
    if role == "x_sigma" and role in columns.options:
        return 0 * found.z
    raise columns.refusal(f"no column is recognised as {role}. Add :{role}=NAME, or the column's number.")


def _supernova_options(columns: Columns, found: Measurements) -> dict[str, Any]:
    given: dict[str, Any] = {}
    # Some releases fill the column with zeros.
    if (column := columns.find("z_hel")) is not None and columns.loosely(column).any():
        said = columns.used.get(column)
        given["z_hel"] = columns.numbers(column, "z and z_hel" if said else "z_hel", found.rows)
    if scatter := columns.options.get("scatter"):
        given["scatter"] = scatter
        columns.notes.append(f"the intrinsic scatter {scatter}")
    return given


def _count(columns: Columns, found: Measurements) -> str:
    total, used = len(columns.table), len(set(found.rows.tolist()))
    count = f"{total:,} row{'s' * (total != 1)}"
    cut = [
        f"z {sign} {columns.options[key]}"
        for key, sign in (("z_min", ">"), ("z_max", "≤"))
        if key in columns.options
    ]
    count = f"{used:,} of {count}, with {' and '.join(cut)}" if cut else count
    return count + f", which hold {len(found.z):,} measurements" * (len(found.z) > used)
