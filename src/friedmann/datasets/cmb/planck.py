"""Planck 2018: the plik_lite band powers (ℓ ≥ 30), with Commander and SimAll below (arXiv:1907.12875).

plik_lite is Gaussian in foreground-marginalised bins of C_ℓ. Every part divides the spectra by the square of
one calibration.
"""

from collections.abc import Mapping

import numpy as np

from friedmann.datasets.cmb.likelihood import (
    BandPowers,
    CMBLikelihood,
    IndependentBands,
    trimmed_windows,
)
from friedmann.datasets.cmb.low_ell import commander, simall
from friedmann.datasets.downloads import data_file
from friedmann.datasets.gaussian import Provenance
from friedmann.datasets.noise import correlated_noise
from friedmann.parameters.priors import Gaussian
from friedmann.theory.band_powers import Term

PLIK_LITE = tuple(
    f"planck2018/plik_lite/{name}.dat"
    for name in ("cl_cmb_plik_v22", "blmin", "blmax", "bweight", "c_matrix_plik_v22")
)
CALIBRATION = "A_planck"
CALIBRATION_PRIOR = Gaussian(1.0, 0.0025)
_BINS = {"TT": 215, "TE": 199, "EE": 199}
_FIRST_ELL, _LAST_ELL = 30, 2508


def plik_lite(ell_max: Mapping[str, int], calibration: str) -> IndependentBands:
    """The bins of each spectrum in `ell_max` that end at or below its multipole."""
    table, first, last, weights = (np.loadtxt(data_file(name)) for name in PLIK_LITE[:-1])
    ell = np.arange(2, _LAST_ELL + 1)
    first, last = (ends[: _BINS["TT"], None] + _FIRST_ELL for ends in (first, last))
    on_d_ell = np.pad(weights, (_FIRST_ELL - 2, 0))[: len(ell)] * 2 * np.pi / (ell * (ell + 1))
    binning = np.where((first <= ell) & (ell <= last), on_d_ell, 0)
    spectra = np.repeat(list(_BINS), list(_BINS.values()))
    bands, kept = [], []
    for name, highest in ell_max.items():
        rows = np.flatnonzero(spectra == name)[: np.count_nonzero(last <= highest)]
        centres, measured, errors = table[rows].T
        term = Term(trimmed_windows({name: binning[: len(rows)]}, errors), {calibration: 2})
        to_d_ell = centres * (centres + 1) / (2 * np.pi)
        bands.append(BandPowers("Planck", name, centres, measured, (term,), to_d_ell=to_d_ell))
        kept += rows.tolist()
    # One Fortran record, after its 4-byte length, with the lower triangle filled.
    record = np.fromfile(data_file(PLIK_LITE[-1]), "<f8", len(table) ** 2, offset=4)
    lower = np.tril(record.reshape(len(table), -1)[np.ix_(kept, kept)])
    return IndependentBands.gaussian(
        "plik_lite", tuple(bands), correlated_noise(lower + np.tril(lower, -1).T, "plik_lite")
    )


def planck(source: Provenance, polarisation: bool = True, low_ell: bool = True) -> CMBLikelihood:
    """`polarisation` is that of plik_lite: the low multipoles are both TT and EE."""
    high = plik_lite(dict.fromkeys(_BINS if polarisation else ["TT"], _LAST_ELL), CALIBRATION)
    low = (commander(CALIBRATION), simall(CALIBRATION)) if low_ell else ()
    return CMBLikelihood(source, (high, *low), {CALIBRATION: CALIBRATION_PRIOR})
