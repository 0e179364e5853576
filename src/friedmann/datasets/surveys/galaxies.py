"""H(z), BAO and growth from galaxies and quasars."""

from dataclasses import replace
from typing import Any

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.downloads import data_file
from friedmann.datasets.gaussian import AcousticScales, HubbleRates, Provenance
from friedmann.datasets.growth import GROWTH, GrowthRates
from friedmann.datasets.noise import correlated_noise
from friedmann.datasets.power_summaries import ShapeFit
from friedmann.datasets.published import published_columns
from friedmann.datasets.surveys.profiles import Chi2Grid, ProfiledClustering

MGS = "bao/sdss_dr16/sdss_MGS_prob.txt"
ELG = "bao/sdss_dr16/sdss_DR16_ELG_BAO_DVtable.txt"
FOREST = tuple(f"bao/sdss_dr16/sdss_DR16_{name}_BAO_DMDHgrid.txt" for name in ("LYAUTO", "LYxQSO"))
DES_Y6 = "bao/des_y6/chi2profile_dvdesy6_cosmoplanck18_covcosmolike.csv"
# D_V/r_d and D_M/r_d of the templates, by which these surveys divide to get α.
_MGS_FIDUCIAL, _DES_FIDUCIAL = 4.29720761315, 20.384795


def _citing(source: Provenance, keys: list[str]) -> Provenance:
    return replace(source, citations=tuple(dict.fromkeys([*source.citations, *keys])))


def chronometers(source: Provenance) -> HubbleRates:
    """C = diag σ² + Σ v vᵀ, with v = H f(z) on the D4000 rows for two systematics f (Moresco et al. 2020)."""
    table, budget = published_columns(source.name), published_columns("chronometer-systematics")
    z, rate = np.array(table["z"]), np.array(table["value"])
    covariance = np.diag(np.square(table["sigma"]))
    for systematic in ("imf", "model"):
        shift = rate * np.interp(z, budget["z"], budget[systematic]) / 100 * table["d4000"]
        covariance += np.outer(shift, shift)
    noise = correlated_noise(covariance, source.name)
    return HubbleRates(_citing(source, table["cite"] + budget["cite"]), z, rate, noise, np.full(len(z), "H"))


def _covariance(table: dict[str, list[Any]]) -> Array:
    """From each row's `sigma`, and its `correlation` with the rows just above."""
    below = np.zeros((len(table["z"]),) * 2)
    for row, correlations in enumerate(table["correlation"][1:], 1):
        below[row, row - np.size(correlations) : row] = correlations
    return np.asarray((np.eye(len(below)) + below + below.T) * np.outer(table["sigma"], table["sigma"]))


def _acoustic_scales(source: Provenance, table: dict[str, list[Any]]) -> AcousticScales:
    z, value, quantities = (np.array(table[key]) for key in ("z", "value", "quantity"))
    noise = correlated_noise(_covariance(table), source.name)
    return AcousticScales(_citing(source, table["cite"]), z, value, noise, quantities)


def desi(source: Provenance) -> AcousticScales:
    return _acoustic_scales(source, published_columns(source.name))


def desi_with_forest(source: Provenance) -> AcousticScales:
    """DR2, whose last rows give way to the Lyα forest's full shape."""
    bao, forest = published_columns("desi-dr2"), published_columns(source.name)
    return _acoustic_scales(source, {key: bao[key][: -len(rows)] + rows for key, rows in forest.items()})


def shapefit(source: Provenance) -> ShapeFit:
    rows = desi(source)
    return ShapeFit(rows.source, rows.z, rows.measured, rows.noise, rows.quantities)


def gold_2018(source: Provenance) -> GrowthRates:
    table = published_columns(source.name)
    z, value, fiducial = (np.array(table[key]) for key in ("z", "value", "fiducial"))
    noise = correlated_noise(_covariance(table), source.name)
    return GrowthRates(_citing(source, table["cite"]), z, value, noise, np.full(len(z), GROWTH), fiducial)


def _profiled(
    source: Provenance, profiles: list[Chi2Grid], table: dict[str, list[Any]]
) -> ProfiledClustering:
    """The Gaussian rows of `table`, if it has any, and then the profiles. All are independent."""
    from scipy.linalg import block_diag

    z = table.get("z", []) + [profile.z for profile in profiles for _ in profile.axes]
    quantities = table.get("quantity", []) + [name for profile in profiles for name in profile.quantities]
    measured = np.concatenate([table.get("value", []), *(profile.best for profile in profiles)])
    blocks = ([_covariance(table)] if table else []) + [profile.covariance for profile in profiles]
    noise = correlated_noise(block_diag(*blocks), source.name)
    return ProfiledClustering(source, np.array(z), measured, noise, np.array(quantities), tuple(profiles))


def _forest() -> list[Chi2Grid]:
    """eBOSS's Lyα auto-correlation and its cross-correlation with quasars, as relative likelihoods."""
    grids = (np.loadtxt(data_file(name)).T.reshape(3, 50, 50) for name in FOREST)
    return [Chi2Grid(2.334, ("DM", "DH"), (d_m[:, 0], d_h[0]), -2 * np.log(p)) for d_m, d_h, p in grids]


def sdss_bao(source: Provenance) -> ProfiledClustering:
    """Alam et al. (2021), arXiv:2007.08991."""
    chi2 = np.loadtxt(data_file(MGS))
    main = Chi2Grid(0.15, ("DV",), (_MGS_FIDUCIAL * np.linspace(0.8005, 1.1985, len(chi2)),), chi2)
    distance, likelihood = np.loadtxt(data_file(ELG)).T
    emission_line = Chi2Grid(0.845, ("DV",), (distance,), -2 * np.log(likelihood))
    return _profiled(source, [main, emission_line, *_forest()], published_columns(source.name))


def sdss_rsd(source: Provenance) -> ProfiledClustering:
    return _profiled(source, _forest(), published_columns(source.name))


def des_y6_bao(source: Provenance) -> ProfiledClustering:
    """The file's χ² is that of the whole angular clustering, so its minimum is taken off."""
    alpha, chi2 = np.loadtxt(data_file(DES_Y6), delimiter=",", skiprows=1).T
    return _profiled(source, [Chi2Grid(0.851, ("DM",), (_DES_FIDUCIAL * alpha,), chi2 - chi2.min(), 1)], {})
