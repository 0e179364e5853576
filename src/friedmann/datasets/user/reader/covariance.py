"""A table's covariance from a second file, checked against the table's own errors."""

import contextlib
import re
from pathlib import Path

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.noise import correlated_noise, require_dense_size
from friedmann.datasets.supernovae import rough_modulus
from friedmann.datasets.user.own import Origin, rough_value
from friedmann.datasets.user.reader.columns import Columns
from friedmann.datasets.user.reader.measurements import Measurements
from friedmann.datasets.user.specs import PARTLY_SHOWN, PATH_OPTIONS
from friedmann.errors import InputError
from friedmann.tables.cells import counts, to_number
from friedmann.tables.matrices import Matrix, read_matrix

_MEANINGS = {
    "cov": "the covariance",
    "sys": "a covariance to add",
    "corr": "the correlations",
    "inv_cov": "the inverse covariance",
}
# A total covariance cannot give much smaller errors than the table does, nor vastly larger ones.
_LEAST_RATIO, _MOST_RATIO = 0.9, 10
# Errors beyond any measurement's: in magnitudes, or else as a share of the value.
_VAST_ERRORS = {"supernovae": 3.0, "bao": 0.08, "growth": 2.0}
_SCALE = re.compile(r"10\^\W*\d+|(units of|times|\w+ed by|[×*]|\bx) *1(0+|(\.0*)?e[-+]?\d+)\b|Gyr|mmag", re.I)
_INVERSE = re.compile(
    r"(?<![a-z])(inv(erse)?(cov\w*)?|covinv|icov|cinv|(precision|fisher).matrix|c(ov)?\^\W?-1)(?![a-z])", re.I
)


def covariance(columns: Columns, found: Measurements, origin: Origin, given: Matrix | None) -> Array | None:
    """The total covariance of the measurements that were kept, or None if they are independent.

    `given` is a matrix that the user passed in place of a file.
    """
    option = next((option for option in PATH_OPTIONS if option in columns.options), None)
    if option is None and any(PARTLY_SHOWN in note for note in columns.table.notes):
        raise columns.refusal(
            "it was printed without its covariance. Give that as :cov=FILE, or use the dataset's name, which "
            "takes cuts such as :z_min=0.1."
        )
    factor = to_number(columns.options.get("cov_scale", "1"))
    if factor is None or not factor > 0 or (option is None and "cov_scale" in columns.options):
        raise columns.refusal("cov_scale= takes a positive number, and goes with a matrix such as :cov=FILE.")
    if option is None and not found.correlations:
        return None
    require_dense_size(len(found.kept) if option else len(found.z), origin.matrix)
    if found.sigma is not None:
        # Tables whose errors are all in the covariance often keep a column of zeros.
        origin.require(found.sigma >= 0, found.sigma, "the error", "it cannot be negative")
    own = np.eye(len(found.z))
    for first, second, coefficient in found.correlations:
        own[first, second] = own[second, first] = coefficient
    sigma = np.zeros(len(own)) if found.sigma is None else found.sigma
    own *= np.outer(sigma, sigma)
    if option is None:
        return own
    path = Path(columns.options[option]).expanduser()
    columns.notes.append(f"{_MEANINGS[option]} from {path.name}" + f", times {factor:g}" * (factor != 1))
    matrix = _matrix(path, option, columns, found, given, factor)
    variance = np.diag(matrix)
    is_correlation = np.allclose(variance, 1, rtol=1e-3, atol=0)
    if option == "corr":
        if not is_correlation:
            raise InputError(
                f"{path} has no ones on its diagonal. If it is a covariance, give it as :cov=FILE."
            )
        return np.asarray(matrix * np.outer(sigma, sigma))
    if is_correlation and columns.options.get("sigma") != "none" and not np.allclose(sigma, 1):
        raise InputError(
            f"{path} is a correlation matrix. Give it as :corr=FILE, with a column of errors in the table. "
            "If every variance is really 1, give it as :cov=FILE:sigma=none."
        )
    if option != "sys" and not sigma.any() and columns.options.get("sigma") != "none":
        _require_like_data(path, option, columns, found, matrix)
    matrix = matrix * np.outer(found.factors, found.factors)
    with np.errstate(invalid="ignore"):
        ratios = np.sqrt(np.diag(matrix))[sigma > 0] / sigma[sigma > 0]
    if option == "sys":
        origin.require(~(variance < 0), variance, f"its variance in {path}", "it cannot be negative")
        _require_partial(path, columns, found, ratios)
        return np.asarray(matrix + own)
    if np.all(variance > 0):
        _require_not_inverse(path, option, matrix, sigma, ratios)
        _require_total(path, columns, sigma, ratios, found.is_diagonal)
    return np.asarray(matrix)


def _matrix(
    path: Path, option: str, columns: Columns, found: Measurements, given: Matrix | None, factor: float
) -> Array:
    """An inverse is inverted before the cut, which marginalises over the rows that are left out."""
    size = len(found.kept)
    read = given or read_matrix(path, size)
    if read.entries.shape != (size, size):
        raise InputError(f"{path} has shape {read.entries.shape}, not ({size}, {size}).")
    scale, unit = _SCALE.search(read.heading), columns.table.columns[columns.values[0]].unit
    if scale and "cov_scale" not in columns.options and scale[0] not in unit:
        raise InputError(
            f"{path} states a factor or a unit, {scale[0]!r}. Add :cov_scale=NUMBER for what its numbers "
            "must be multiplied by, or :cov_scale=1 to take them as they are."
        )
    _require_same_order(path, read.labels, columns)
    matrix = read.entries if factor == 1 else read.entries * factor
    if read.is_inverse and option not in ("cov", "inv_cov"):
        raise InputError(
            f"{path} is the inverse of a total covariance, as DES releases it. Give it as :cov=FILE."
        )
    if read.is_inverse or option == "inv_cov":
        correlated_noise(matrix, str(path))
        matrix = np.linalg.inv((matrix + matrix.T) / 2)
    elif _INVERSE.search(f"{path.stem} {read.heading}"):
        raise InputError(
            f"{path} is called an inverse, by its name or heading. Give it as :inv_cov=FILE, or change the "
            "words."
        )
    return np.asarray(matrix if found.kept.all() else matrix[np.ix_(found.kept, found.kept)])


def _require_same_order(path: Path, labels: list[str], columns: Columns) -> None:
    def comparable(cells: list[str]) -> list[str]:
        return [cell if (number := to_number(cell)) is None else f"{number:.5g}" for cell in cells]

    if labels and not counts(labels):
        theirs = comparable(labels)
        ours = [comparable(column.cells) for column in columns.table.columns]
        if theirs not in ours and sorted(theirs) in map(sorted, ours):
            raise InputError(
                f"{path} labels its rows in another order than {columns.table.name} has. Sort both alike."
            )


def _require_not_inverse(path: Path, option: str, matrix: Array, sigma: Array, ratios: Array) -> None:
    """Refuse a matrix that does not have the table's errors, while its inverse does."""
    if len(ratios) < len(sigma) or not abs(np.log(np.median(ratios))) > 0.3:
        return
    with contextlib.suppress(np.linalg.LinAlgError):
        if np.allclose(np.diag(np.linalg.inv(matrix)), sigma**2, rtol=0.3, atol=0):
            right = "cov" if option == "inv_cov" else "inv_cov"
            raise InputError(
                f"{path} has the table's errors only as {_MEANINGS[right]}. Give it as :{right}=FILE."
            )


def _require_like_data(path: Path, option: str, columns: Columns, found: Measurements, matrix: Array) -> None:
    """Without errors in the table, only the values and their scatter can tell a matrix from its inverse."""
    z, is_candle = found.z.clip(1e-9, 1e3), columns.kind == "supernovae"
    if not (np.isfinite(matrix).all() and np.isfinite(found.values).all() and (np.diag(matrix) > 0).all()):
        return
    usual = (rough_modulus(z) if is_candle else rough_value(found.quantities, z)) / found.factors
    errors, scale = np.sqrt(np.diag(matrix)), np.ones(len(z)) if is_candle else usual
    is_vast = np.mean(errors / scale) > _VAST_ERRORS.get(columns.kind, np.inf) and np.median(errors) > 1
    # Residuals from a smooth curve, weighted as if the matrix were the inverse.
    curves = (scale * errors)[:, None] * np.vander(np.log1p(z), 3)
    residuals = (found.values / found.factors - usual) * errors
    residuals = (residuals - curves @ np.linalg.lstsq(curves, residuals, rcond=None)[0]) / errors
    freedom, misfits = len(z) - 3, False
    if freedom > 5 and freedom / 3 < residuals @ matrix @ residuals < 3 * freedom:
        most = np.inf if "scatter" in columns.options else 20 * freedom
        with contextlib.suppress(np.linalg.LinAlgError):
            misfits = not freedom / 5 - 1 < residuals @ np.linalg.solve(matrix, residuals) < most
    if is_vast or misfits:
        right = "cov" if option == "inv_cov" else "inv_cov"
        raise InputError(
            f"{path} gives errors of about {np.median(errors):.2g}, which do not suit the values in "
            f"{columns.table.name}. If it is {_MEANINGS[right]}, give it as :{right}=FILE. If it is right, "
            "add :sigma=none."
        )


def _require_partial(path: Path, columns: Columns, found: Measurements, ratios: Array) -> None:
    repeats = len(ratios) and ratios.min() > 0.97 and np.median(ratios) < 1.25
    if (found.is_diagonal or repeats) and "sigma" not in columns.options:
        raise InputError(
            f"{path} seems to hold the errors of {columns.table.name} already, which would count twice. Give "
            "it as :cov=FILE, or name the errors with :sigma=NAME if it is to be added to them."
        )


def _require_total(path: Path, columns: Columns, errors: Array, ratios: Array, is_diagonal: bool) -> None:
    name, sigma = columns.table.name, errors[errors > 0]
    if len(columns.values) > 1 and (len(ratios) < len(errors) or not np.allclose(ratios, 1, atol=0.15)):
        raise InputError(
            f"{path} must follow {name} row by row and from left to right, and its diagonal must match "
            "errors in the table, which show that it does. Or write one measurement a row."
        )
    if not len(ratios):
        return
    # Pantheon+ prints errors for plotting, which are up to twice those of its covariance.
    if np.median(ratios) < _LEAST_RATIO * (0.5 if is_diagonal else 1):
        raise InputError(
            f"{path} gives smaller errors than {name} does, so it may not be the total covariance. Give "
            "systematics as :sys=FILE, or an inverse as :inv_cov=FILE. If it is the total, add :sigma=none."
        )
    if np.median(ratios) > _MOST_RATIO:
        raise InputError(
            f"{path} gives errors {np.median(ratios):.0f} times those of {name}. If it is the inverse, give "
            "it as :inv_cov=FILE. If it is right, add :sigma=none."
        )
    if np.allclose(np.sort(ratios * sigma), np.sort(sigma), 0.01, 0) and np.abs(ratios - 1).max() > 0.05:
        raise InputError(f"{path} has the errors of {name}, but in another order. Sort both alike.")
