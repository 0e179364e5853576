"""The tracer, survey or paper behind each row of the catalogue's late-time data, as `drop` names them."""

from collections.abc import Sequence

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.published import published_columns
from friedmann.datasets.surveys.supernova_samples import DES_Y5, DOVEKIE, PANTHEON, PANTHEON_SH0ES

# Each tracer by its effective redshift.
_DESI = {0.3: "BGS", 0.51: "LRG1", 0.71: "LRG2", 0.93: "LRG3+ELG1", 1.32: "ELG2", 1.49: "QSO", 2.33: "Lya"}
_SDSS = {0.15: "MGS", 0.38: "BOSS", 0.51: "BOSS", 0.7: "LRG", 0.85: "ELG", 1.48: "QSO", 2.33: "Lya"}
_BY_REDSHIFT = dict.fromkeys(("desi-dr1", "desi-dr2", "desi-dr2-lya"), _DESI)
_BY_REDSHIFT |= dict.fromkeys(("sdss-bao", "sdss-rsd"), _SDSS)
_BY_REDSHIFT |= dict.fromkeys(("desi-dr1-shapefit", "desi-dr1-shapefit-bao"), _DESI | {0.93: "LRG3"})
_BY_COLUMN = {"chronometers": "cite", "chronometers-2023": "cite", "h0licow": "lens", "megamasers": "galaxy"}
_RELEASES = {
    "pantheon+": PANTHEON,
    "pantheon+sh0es": PANTHEON_SH0ES,
    "des-y5": DES_Y5,
    "des-dovekie": DOVEKIE,
}
# IDSURVEY, as the Pantheon+ release explains it. The samples of one instrument or group go together.
_SURVEYS = {
    1: "SDSS",
    4: "SNLS",
    5: "CSP",
    10: "DES",
    15: "PS1",
    18: "CNIa0.02",
    50: "JRK07",
    56: "SOUSA",
    **dict.fromkeys((51, 57), "LOSS"),
    **dict.fromkeys(range(61, 67), "CfA"),
    **dict.fromkeys((100, 101, 106), "HST"),
    150: "Foundation",
}


def tracers(name: str, z: Array) -> Sequence[str]:
    """One for each of the redshifts of the dataset `name`; none if its rows have no names."""
    if known := _BY_REDSHIFT.get(name):
        return [known[min(known, key=lambda centre: abs(centre - each))] for each in z]
    if name in _RELEASES:
        return [_SURVEYS[code] for code in _RELEASES[name].rows().surveys.astype(np.int64).tolist()]
    return published_columns(name)[_BY_COLUMN[name]] if name in _BY_COLUMN else ()
