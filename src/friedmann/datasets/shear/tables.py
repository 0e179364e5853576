"""The file of the joint analysis of DES Y3 and KiDS-1000 (arXiv:2305.17173), reduced to matrices."""

from functools import cache

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.downloads import data_file
from friedmann.datasets.reduction import reduced
from friedmann.datasets.shear.planes import DEPTHS, LOG_ELL, spline_basis

FILES = ("cosmic_shear/DES-Y3_xipm_and_KiDS-1000_COSEBIs_2.0_300.0.fits",)
SHIFTS = np.linspace(-0.25, 0.25, 251)
ARCMINUTES = np.geomspace(2.5, 250, 21)  # the edges of DES's bins
_RADIANS = np.pi / 10800
# The factor and the roots of each filter T_n of the COSEBIs from 2′ to 300′, a polynomial in ln(θ/2′).
_FILTERS = (
    (0.47550521, (3.70542691, 4.81986526)),
    (0.52142496, (1.20007215, 3.92012811, 4.84043977)),
    (0.47910531, (0.63092635, 2.33866564, 4.11525259, 4.86242120)),
    (0.40312600, (0.38028279, 1.64607048, 3.03147399, 4.28009383, 4.88377255)),
    (0.32646446, (0.25428020, 1.17662529, 2.39182817, 3.49751031, 4.41736037, 4.90365486)),
)


def _sum_over(ell: Array, kernels: Array) -> Array:
    """Σ_ℓ kernel(ℓ) C_ℓ as a matrix that acts on C_ℓ at LOG_ELL, with ℓ C_ℓ a spline in ln ℓ."""
    return np.asarray((kernels / ell @ spline_basis(LOG_ELL, np.log(ell), 5) * np.exp(LOG_ELL)).T)


def _correlations() -> Array:
    """ξ₊ and then ξ₋, averaged over each bin, with the curved sky's leading terms."""
    from scipy.special import j0, j1

    ell, edges = np.arange(2.0, 1e5), ARCMINUTES[:, None] * _RADIANS
    x = (ell + 0.5) * edges
    first = j1(x)
    integrals = x * first, (x - 24 / x) * first + 8 * j0(x)
    factor = (ell - 1) * (ell + 2) / (ell * (ell + 1) * (ell + 0.5) * np.pi * np.diff(edges**2, axis=0))
    return _sum_over(ell, np.vstack([factor * np.diff(each, axis=0) for each in integrals]))


def _cosebis() -> Array:
    """E_n = Σ (ℓ/2π) C_ℓ ∫ θ T_n(θ) J₀(ℓθ) dθ (Schneider et al. 2010)."""
    from scipy.interpolate import CubicSpline
    from scipy.special import j0, roots_legendre

    nodes, weights = roots_legendre(900)
    theta = (151 + 149 * nodes) * _RADIANS
    filters = [
        factor * np.polyval(np.poly(roots), np.log(theta / _RADIANS / 2)) for factor, roots in _FILTERS
    ]
    ell, some = np.arange(2.0, 3e4), np.arange(0.0, 30_001, 6)
    windows = filters * (theta * weights * 149 * _RADIANS) @ j0(np.outer(theta, some))
    return _sum_over(ell, CubicSpline(some, windows, axis=1)(ell) * ell / (2 * np.pi))


def _sources(z: Array, density: Array) -> Array:
    """The share of a bin's galaxies on each plane but the first, for each of SHIFTS."""
    from scipy.interpolate import CubicSpline

    fine = np.arange(0.001, 6, 0.002)
    spline = CubicSpline(np.append(0, z), np.append(0, density), extrapolate=False)
    shares = np.nan_to_num(spline(fine - SHIFTS[:, None])) @ spline_basis(DEPTHS, 1 - (1 + fine) ** -0.5)
    return np.asarray(shares[:, 1:] / shares.sum(axis=1, keepdims=True))


def _reduce() -> dict[str, Array]:
    from astropy.io import fits

    with fits.open(data_file(FILES[0])) as file:
        arrays = {
            "measured": np.concatenate([file[name].data["VALUE"] for name in ("xip", "xim", "En")]),
            "covariance": file["COVMAT"].data,
        }
        for survey, bins in (("des", 4), ("kids", 5)):
            table = file[f"nz_source_{survey}"].data
            arrays[f"sources {survey}"] = [
                _sources(table["Z_MID"], table[f"BIN{i + 1}"]) for i in range(bins)
            ]
        arrays = {name: np.array(array, float) for name, array in arrays.items()}
    return arrays | {"transform des": _correlations(), "transform kids": _cosebis()}


@cache
def tables() -> dict[str, Array]:
    """`measured` and `covariance` run over DES's ξ₊, its ξ₋, and KiDS's E_n, each by pairs of bins."""
    return reduced("cosmic-shear", FILES, _reduce)
