"""Planck at 2 ≤ ℓ ≤ 29, where the likelihood is far from Gaussian: Commander TT, and SimAll or SRoll2 EE.

Each is zero outside its table. Here it falls there as a steep Gaussian, which leads an optimiser back.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.cmb.likelihood import BandPowers, IndependentBands, Shape
from friedmann.datasets.downloads import data_file
from friedmann.storage import fingerprint
from friedmann.theory import Windows
from friedmann.theory.band_powers import Term

COMMANDER = "planck2018/commander/commander.npz"
SIMALL = "planck2018/simall/probEE"
SROLL2 = "planck2018/sroll2/sroll2_prob_table.txt"

_ELL = np.arange(2, 30)
_ROWS = np.arange(len(_ELL))
# The width of the fall beyond a table's end, as a share of that end.
_EDGE = 0.01
_EE_STEP, _EE_ROWS = 1e-4, 3000
_FITS_HEADER = 2880
# In μK²: about D_ℓ^TT on the Sachs-Wolfe plateau, which sets the cosmic variance.
_PLATEAU = 1000.0


def _cell(position: Any, count: int) -> Any:
    """The index below a position in a table's row of `count` cells. NaN gets any index, and stays NaN."""
    xp = position.__array_namespace__()
    return xp.clip(xp.nan_to_num(position), 0, count - 1).astype(xp.int32)


@dataclass(frozen=True, eq=False)
class Commander:
    """ln L = Σ ln x′_ℓ(D_ℓ) − ½ rᵀC⁻¹r − offset, with r = x(D) − μ (Planck 2018 V, arXiv:1907.12875).

    The offset puts ln L near zero at its peak, so that Planck's −2 ln L is already a χ².

    Attributes:
        splines: Shape (28, 3, knots): D_ℓ at even steps of ln D_ℓ, the Gaussianised x there, and x″.
    """

    splines: Array
    mu: Array
    covariance: Array
    offset: float
    log_peak = log_normalisation = 0.0
    degrees_of_freedom = len(_ELL)

    @property
    def digest(self) -> str:
        return fingerprint(self.splines, self.mu, self.covariance, self.offset)

    @cached_property
    def _precision(self) -> Array:
        return np.linalg.inv(self.covariance)

    @cached_property
    def _range(self) -> Array:
        """From two knots inside the part where x is not clipped at ±5."""
        return np.array([knots[np.abs(x) < 5][[2, -3]] for knots, x, _ in self.splines]).T

    @cached_property
    def _cubics(self) -> Array:
        """Each interval's first knot, then the coefficients of x in powers of the distance from it."""
        knots, x, second = self.splines.transpose(1, 0, 2)
        width = np.diff(knots)
        slope = np.diff(x) / width - width * (2 * second[:, :-1] + second[:, 1:]) / 6
        rows = knots[:, :-1], x[:, :-1], slope, second[:, :-1] / 2, np.diff(second) / (6 * width)
        return np.array(rows).reshape(len(rows), -1)

    def gaussianised(self, d_ell: Any) -> tuple[Any, Any]:
        """x and dx/dD, for D_ℓ inside the table."""
        xp, knots = d_ell.__array_namespace__(), self.splines[:, 0]
        count = knots.shape[1] - 1
        cell = _cell(xp.log(d_ell / knots[:, 0]) / np.log(knots[:, 1] / knots[:, 0]), count)
        start, x, slope, square, cube = xp.take(self._cubics, cell + count * _ROWS, axis=1)
        t = d_ell - start
        return x + t * (slope + t * (square + t * cube)), slope + t * (2 * square + 3 * t * cube)

    def chi2(self, model: Any) -> Any:
        xp = model.__array_namespace__()
        inside = xp.clip(model, *self._range)
        x, slope = self.gaussianised(inside)
        residuals = x - self.mu
        terms = residuals @ self._precision * residuals - 2 * xp.log(slope)
        return (terms + ((model / inside - 1) / _EDGE) ** 2).sum(axis=-1) + 2 * self.offset


@dataclass(frozen=True, eq=False)
class TabulatedShape:
    """ln L = Σ_ℓ table_ℓ(D_ℓ^EE). Planck's steps of 10⁻⁴ μK² are joined by lines, to give a gradient.

    Attributes:
        table: Shape (28, steps).
    """

    table: Array
    # Most D_ℓ lie within the noise of zero, and a peak cannot lie below zero. Such a multipole adds between
    # a half and one to the mean χ², and the 28 add this many for spectra near Planck's best fit.
    degrees_of_freedom = 23

    @cached_property
    def log_peak(self) -> float:
        return float(self.table.max(axis=1).sum())

    @property
    def log_normalisation(self) -> float:
        return self.log_peak

    @property
    def digest(self) -> str:
        return fingerprint(self.table)

    def chi2(self, model: Any) -> Any:
        xp, end = model.__array_namespace__(), _EE_STEP * _EE_ROWS
        inside = xp.clip(model, 0, end)
        position = inside / _EE_STEP - 0.5
        cell = _cell(position, _EE_ROWS - 1)
        below, above = (xp.take(self.table.ravel(), cell + _EE_ROWS * _ROWS + step) for step in (0, 1))
        log_likelihood = below + (position - cell) * (above - below)
        return (((model - inside) / (_EDGE * end)) ** 2 - 2 * log_likelihood).sum(axis=-1) + 2 * self.log_peak


def _part(
    name: str, spectrum: str, shape: Shape, peak: Array, errors: Array, calibration: str
) -> IndependentBands:
    term = Term(Windows({spectrum: np.eye(len(_ELL))}, errors), {calibration: 2})
    return IndependentBands(name, (BandPowers(name, spectrum, _ELL, peak, (term,)),), shape)


def commander(calibration: str) -> IndependentBands:
    with np.load(data_file(COMMANDER)) as stored:
        shape = Commander(stored["cl2x"], stored["mu"], stored["cov"], float(stored["offset"]))
    knots, x, _ = shape.splines.transpose(1, 0, 2)
    peak = knots[_ROWS, (np.exp(-(x[:, 1:] ** 2) / 2) * np.diff(x) / np.diff(knots)).argmax(axis=1)]
    errors = 1 / shape.gaussianised(np.full(len(_ELL), _PLATEAU))[1]
    return _part("Commander", "TT", shape, peak, errors, calibration)


def _tabulated(name: str, table: Array, calibration: str) -> IndependentBands:
    peak = table.argmax(axis=1)
    low, high = np.array([np.flatnonzero(row > row.max() - 0.5)[[0, -1]] for row in table]).T
    # The smaller of the two errors, unless zero cuts off the lower one.
    errors = np.where(low > 0, np.minimum(peak - low, high - peak), high - peak)
    return _part(name, "EE", TabulatedShape(table), (peak + 0.5) * _EE_STEP, errors * _EE_STEP, calibration)


def simall(calibration: str) -> IndependentBands:
    """Planck 2018 V. The file is one FITS vector."""
    table = np.fromfile(data_file(SIMALL), ">f8", len(_ELL) * _EE_ROWS, offset=_FITS_HEADER)
    return _tabulated("SimAll", table.astype(float).reshape(len(_ELL), _EE_ROWS), calibration)


def sroll2(calibration: str) -> IndependentBands:
    """Pagano et al. (2020), arXiv:1908.09856."""
    return _tabulated("SRoll2", np.ascontiguousarray(np.loadtxt(data_file(SROLL2)).T), calibration)
