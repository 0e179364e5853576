"""CMB lensing, whose form depends on the other data, and Planck's band powers of it.

A reconstruction of the lensing potential is normalised with fiducial spectra. Beside data on the primary
spectra, linear corrections follow the model's own. Without them, the covariance holds their uncertainty.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.cmb import act, planck
from friedmann.datasets.cmb.likelihood import (
    BandPowers,
    CMBLikelihood,
    IndependentBands,
    trimmed_windows,
)
from friedmann.datasets.dataset import Dataset
from friedmann.datasets.downloads import data_file
from friedmann.datasets.gaussian import Provenance
from friedmann.datasets.noise import correlated_noise
from friedmann.theory.band_powers import Term

PLANCK_2018 = "planck2018/lensing/smicadx12_Dec5_ftl_mv2_ndclpp_p_teb_consext8"
PLANCK_PR4 = "planck_pr4_lensing/pp_consext8_npipe_smicaed_TiPi_jTP_pre30T_kfilt_rdn0cov_PS1"
_BANDS, _LAST_ELL = 9, 2500
# Reconstructions use the acoustic peaks, of which data that end below this multipole say little.
_PRIMARY_ELL = 500


@dataclass(frozen=True, eq=False, repr=False)
class Lensing(CMBLikelihood):
    """Lensing band powers. As loaded, they are marginalised over the primary spectra.

    Attributes:
        form: Gives the band powers with (True) or without corrections, and with this calibration of them.
        calibrated: Whether the corrections take the calibration of the primary spectra.
    """

    form: Callable[[bool, str], IndependentBands]
    calibrated: bool = False

    def alongside(self, others: Sequence[Dataset]) -> "Lensing":
        """The form that suits a fit with these other data."""
        primary = [other for other in others if other is not self and _measures_primary_spectra(other)]
        parameters = {}
        if primary and self.calibrated:
            theirs = {name: prior for other in primary for name, prior in other.facts.parameters.items()}
            name = next((n for n in (planck.CALIBRATION, act.CALIBRATION) if n in theirs), planck.CALIBRATION)
            parameters[name] = theirs.get(name, planck.CALIBRATION_PRIOR)
        part = self.form(bool(primary), next(iter(parameters), ""))
        return Lensing(self.source, (part,), parameters, self.form, self.calibrated)


def _measures_primary_spectra(dataset: Dataset) -> bool:
    return not isinstance(dataset, Lensing) and any(
        name in ("TT", "TE", "EE") and weights[:, _PRIMARY_ELL:].any()
        for windows in dataset.facts.requirements.windows
        for name, weights in windows.weights.items()
    )


def window_files(stem: str) -> tuple[str, ...]:
    return tuple(f"{stem}_window/window{band + 1}.dat" for band in range(_BANDS))


def _files(stem: str, corrected: bool) -> tuple[str, ...]:
    form = stem if corrected else f"{stem}_CMBmarged"
    tables = f"{stem}_bandpowers.dat", f"{form}_cov.dat", f"{form}_lensing_fiducial_correction.dat"
    return (*tables, *window_files(stem), *window_files(f"{form}_lens_delta"))


def planck_files(stem: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_files(stem, False) + _files(stem, True)))


def read_windows(stem: str) -> Array:
    """Shape (columns, bands, multipoles), from ℓ = 2. A multipole that a file omits has no weight."""
    tables = [np.loadtxt(data_file(name)) for name in window_files(stem)]
    weights = np.zeros((tables[0].shape[1] - 1, _BANDS, _LAST_ELL + 1))
    for band, table in enumerate(tables):
        weights[:, band, table[:, 0].astype(int)] = table[:, 1:].T
    return weights[..., 2:]


def _planck_part(stem: str, corrected: bool, calibration: str) -> IndependentBands:
    """model = (W + M^PP) PP + (M^TT TT + M^EE EE + M^TE TE)/y² − f (Planck 2018 VIII, arXiv:1807.06210)."""
    table, covariance, fiducial = (np.loadtxt(data_file(name)) for name in _files(stem, corrected)[:3])
    noise = correlated_noise(covariance, "Planck lensing")
    *primary, potential = read_windows(f"{stem}_lens_delta" if corrected else f"{stem}_CMBmarged_lens_delta")
    terms = [Term(trimmed_windows({"PP": read_windows(stem)[0] + potential}, noise.sigma))]
    if corrected:
        weights = dict(zip(("TT", "EE", "TE"), primary, strict=True))
        terms.append(Term(trimmed_windows(weights, noise.sigma), {calibration: 2}))
    bands = BandPowers("Planck", "PP", table[:, 3], table[:, 4], tuple(terms), fiducial[:, 1])
    return IndependentBands.gaussian("lensing", (bands,), noise)


def planck_lensing(source: Provenance, stem: str) -> Lensing:
    form = partial(_planck_part, stem)
    return Lensing(source, (form(False, ""),), {}, form, calibrated=True)
