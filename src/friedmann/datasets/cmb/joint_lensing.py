"""ACT DR6 lensing, alone or with Planck PR4 and SPT-3G: Gaussian in bins of C_L^κκ = (π/2) PP.

Qu et al. (arXiv:2304.05202, 2504.20038), Madhavacheril et al. (2304.05203) and Ge et al. (2411.06000).
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.cmb.lensing import PLANCK_PR4, Lensing, read_windows, window_files
from friedmann.datasets.cmb.likelihood import BandPowers, IndependentBands, trimmed_windows
from friedmann.datasets.downloads import data_file
from friedmann.datasets.gaussian import Provenance
from friedmann.datasets.noise import correlated_noise
from friedmann.datasets.reduction import reduced
from friedmann.theory.band_powers import Term

_TO_KAPPA = np.pi / 2
_PRIMARY = ("TT", "TE", "EE", "BB")
_LAST_ELL = 3073
# ACT's baseline, 40 ≤ L ≤ 763, among the 18 bins that lead each covariance.
_BASELINE, _ACT_BINS = np.arange(2, 12), 18

# For each set of instruments: the covariance for lensing alone, and that for use with primary spectra.
_COVARIANCES = {
    ("ACT",): ("act_cmbmarg", "act"),
    ("ACT", "Planck"): ("actplanck_cmbmarg", "actplanck"),
    ("ACT", "Planck", "SPT"): (
        "actplanckspt3g_analytic_offdiagonal",
        "actplanckspt3g_analytic_offdiagonal_no_cmbmarg",
    ),
}
_BANDS = {
    "ACT": ("joint_lensing/clkk_bandpowers_act.txt", "joint_lensing/binning_matrix_act.txt"),
    "Planck": ("joint_lensing/clkk_bandpowers_planck.txt", "joint_lensing/binning_matrix_planck.txt"),
    "SPT": ("joint_lensing/muse_likelihood.npz",),
}
_ACT_CORRECTIONS = tuple(
    f"act_dr6_lensing/{name}"
    for name in (
        "fiducial_Cl_kk.txt",
        "fAL.txt",
        "fiducial_correction.txt",
        "norm_corr_fiducial_correction.txt",
        *(f"lens_delta_windows_phicmb/window_{band}.txt" for band in range(len(_BASELINE))),
        *(f"dAL_dC_{name}.fits" for name in _PRIMARY),
    )
)
# PR4's correction terms on the fiducial spectra of ACT's analysis, where the joint corrections vanish.
PR4_AT_ACT_FIDUCIAL = 1e-7 * np.array(
    [
        2.83776261,
        2.60058059,
        2.03433875,
        1.57855807,
        1.26730892,
        1.06926735,
        0.94844743,
        0.85559105,
        0.75374648,
    ]
)


def files(instruments: tuple[str, ...]) -> tuple[str, ...]:
    return (
        *(f"joint_lensing/covmat_{name}.txt" for name in _COVARIANCES[instruments]),
        *(name for instrument in instruments for name in _BANDS[instrument]),
        *_ACT_CORRECTIONS,
        *(window_files(f"{PLANCK_PR4}_lens_delta") if "Planck" in instruments else ()),
    )


def _padded(weights: Array) -> Array:
    return np.pad(weights, ((0, 0), (0, _LAST_ELL)))[:, : _LAST_ELL - 1]


def _measured(instrument: str) -> tuple[Array, Array]:
    """The band powers, and their windows on C^κκ from L = 2."""
    paths = [data_file(name) for name in _BANDS[instrument]]
    if instrument == "SPT":
        with np.load(paths[0]) as stored:
            return stored["d_kk"], _padded(stored["bpwf"][:, 1:])
    rows = _BASELINE if instrument == "ACT" else slice(None)
    return np.loadtxt(paths[0])[rows], _padded(np.loadtxt(paths[1])[rows, 2:])


def _act_corrections() -> dict[str, Array]:
    """The changes of the N1 bias, M_X, and of the normalisation, binned: M_X − 2 W (C^κκ/A_L) ∂A_L/∂D^X."""
    from astropy.io import fits

    paths = [data_file(name) for name in _ACT_CORRECTIONS]
    kappa, normalisation, *offsets = (np.loadtxt(path) for path in paths[:4])
    *bias, on_kappa = np.array([np.loadtxt(path)[:, 1:] for path in paths[4:-4]]).transpose(2, 0, 1)
    ell = np.arange(2, len(kappa) + 2)
    binning = _measured("ACT")[1][:, : len(ell)]
    weights = np.divide(2 * binning * kappa, normalisation, out=np.zeros_like(binning), where=binning != 0)
    corrections = {"PP": _TO_KAPPA * on_kappa, "offset": np.sum(offsets, axis=0)}
    # The bands end at a quarter of the rows, and the rest need not be unpacked.
    end = np.flatnonzero(weights.any(axis=0))[-1] + 1
    for name, path, on_spectrum in zip(_PRIMARY, paths[-4:], bias, strict=True):
        with fits.open(path) as file:
            response = weights[:, :end] @ file[1].section[:end]
        corrections[name] = on_spectrum - response * 2 * np.pi / (ell * (ell + 1))
    return corrections


def _corrections(instrument: str) -> Mapping[str, Array]:
    """Weights on each spectrum, and their `offset`. SPT's estimator needs none."""
    if instrument == "ACT":
        return reduced("act-lensing", _ACT_CORRECTIONS + _BANDS["ACT"], _act_corrections)
    if instrument == "Planck":
        # The joint release's own take 2.8 GB. These are PR4's, which were made for the same band powers.
        weights = zip(("TT", "EE", "TE", "PP"), read_windows(f"{PLANCK_PR4}_lens_delta"), strict=True)
        return {name: _TO_KAPPA * each for name, each in (*weights, ("offset", PR4_AT_ACT_FIDUCIAL))}
    return {}


def _bands(instrument: str, measured: Array, binning: Array, errors: Array, corrected: bool) -> BandPowers:
    corrections = _corrections(instrument) if corrected else {}
    potential = _TO_KAPPA * binning + (_padded(corrections["PP"]) if corrections else 0)
    primary = {name: corrections[name] for name in _PRIMARY if name in corrections}
    terms = tuple(
        Term(trimmed_windows(weights, errors)) for weights in ({"PP": potential}, primary) if weights
    )
    centres = binning @ np.arange(2, _LAST_ELL + 1)
    return BandPowers(
        instrument, "PP", centres, measured, terms, corrections.get("offset", 0.0), 1 / _TO_KAPPA
    )


def _part(instruments: tuple[str, ...], corrected: bool, calibration: str) -> IndependentBands:
    """As in the authors' code, the corrections take the spectra without a calibration."""
    covariance = np.loadtxt(data_file(files(instruments)[corrected]))
    kept = np.append(_BASELINE, np.arange(_ACT_BINS, len(covariance)))
    # The inverse of a covariance from simulations is biased (Hartlap et al. 2007).
    simulations = 400 if "Planck" in instruments else 792
    hartlap = (simulations - len(kept) - 2) / (simulations - 1)
    noise = correlated_noise(covariance[np.ix_(kept, kept)] / hartlap, "CMB lensing")
    bands, errors = [], noise.sigma
    for instrument in instruments:
        measured, binning = _measured(instrument)
        own, errors = np.split(errors, [len(measured)])
        bands.append(_bands(instrument, measured, binning, own, corrected))
    return IndependentBands.gaussian("lensing", tuple(bands), noise)


def joint_lensing(source: Provenance, instruments: tuple[str, ...]) -> Lensing:
    form = partial(_part, instruments)
    return Lensing(source, (form(False, ""),), {}, form)
