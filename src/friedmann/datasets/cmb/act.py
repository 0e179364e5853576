"""ACT DR6: foreground-marginalised TT, TE and EE to ℓ = 6325 (Louis et al. 2025, arXiv:2503.14452).

ACT is calibrated on Planck, so A_act serves as the calibration of Planck's parts too.
"""

import numpy as np

from friedmann.datasets.cmb.likelihood import BandPowers, CMBLikelihood, IndependentBands
from friedmann.datasets.cmb.low_ell import commander, sroll2
from friedmann.datasets.cmb.planck import plik_lite
from friedmann.datasets.downloads import data_file
from friedmann.datasets.gaussian import Provenance
from friedmann.datasets.noise import correlated_noise
from friedmann.parameters.priors import Gaussian, Prior, Uniform
from friedmann.theory import Windows
from friedmann.theory.band_powers import Term

ACT_LITE = ("act_dr6_lite/ACT_DR6_CMB_only_bdp.txt", "act_dr6_lite/ACT_DR6_CMB_only_cov.txt")
CALIBRATION = "A_act"
_PARAMETERS: dict[str, Prior] = {CALIBRATION: Gaussian(1.0, 0.003), "P_act": Uniform(0.9, 1.1)}
# Each published window is a plain mean of D_ℓ, so these edges replace a file of 10 MB.
_EDGES = 576 + np.cumsum(np.repeat([0, 50, 100, 200, 400], [1, 29, 5, 3, 8]))
_PLANCK_CUTS = {"TT": 1000, "TE": 600, "EE": 600}


def _act_lite() -> IndependentBands:
    """TT/A², TE/(A² P) and EE/(A² P²), with the calibration A and the polarisation efficiency P."""
    measured, covariance = (np.loadtxt(data_file(name)) for name in ACT_LITE)
    noise = correlated_noise(covariance, "ACT DR6")
    ell = np.arange(2, _EDGES[-1])
    binning = ((_EDGES[:-1, None] <= ell) & (ell < _EDGES[1:, None])) / np.diff(_EDGES)[:, None]
    bands = []
    for name, rows in zip(("TT", "TE", "EE"), np.arange(len(measured)).reshape(3, -1), strict=True):
        term = Term(Windows({name: binning}, noise.sigma[rows]), {CALIBRATION: 2, "P_act": name.count("E")})
        bands.append(BandPowers("ACT", name, binning @ ell, measured[rows], (term,)))
    return IndependentBands.gaussian("ACT", tuple(bands), noise)


def act(source: Provenance) -> CMBLikelihood:
    return CMBLikelihood(source, (_act_lite(), sroll2(CALIBRATION)), _PARAMETERS)


def p_act(source: Provenance) -> CMBLikelihood:
    """Planck is cut where ACT takes over, and the covariance that remains between them is neglected."""
    parts = plik_lite(_PLANCK_CUTS, CALIBRATION), _act_lite(), commander(CALIBRATION), sroll2(CALIBRATION)
    return CMBLikelihood(source, parts, _PARAMETERS)
