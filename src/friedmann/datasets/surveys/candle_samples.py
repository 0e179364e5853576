"""The published samples of candles beyond supernovae. Each relation is in its paper's convention."""

from dataclasses import replace

import numpy as np

from friedmann.datasets.candles import Candles
from friedmann.datasets.downloads import data_file
from friedmann.datasets.gaussian import Provenance
from friedmann.datasets.published import read_published
from friedmann.parameters.priors import Prior, Uniform

HII_GALAXIES, QUASARS = "candles/hii_galaxies/Union2020v16.dat", "candles/quasars/data.txt"
# Broader lines come from rotation, and not from the turbulence of one region.
_BROADEST_LINE = 1.83
# The authors' own fit has χ² = 785 for 213 degrees of freedom.
_HII_ERROR_FACTOR = 1.92
_QUASAR_PIVOT = 30


def _priors(label: str, intercept: Uniform, slope: Uniform) -> dict[str, Prior]:
    return {f"intercept_{label}": intercept, f"slope_{label}": slope, f"scatter_{label}": Uniform(0, 1)}


def gamma_ray_bursts(source: Provenance) -> Candles:
    """Amati's relation: log E_iso/erg = a + b log E_p/keV, with E_iso = 4π D_L² S/(1 + z)."""
    rows = read_published(source.name)["bursts"].values()
    z, peak, peak_sigma, fluence, fluence_sigma = np.array(list(rows)).T
    flux = np.log10(1e-5 * fluence / (1 + z)), fluence_sigma / fluence / np.log(10)
    x = np.log10(peak), peak_sigma / peak / np.log(10)
    return Candles(source, z, *flux, *x, np.nan * z, 0 * z, _priors("grb", Uniform(47, 53), Uniform(0, 2.5)))


def quasars(source: Provenance) -> Candles:
    """log L_X = a + b (log L_UV − 30), in erg/s/Hz."""
    z, uv, uv_sigma, *flux = np.loadtxt(data_file(QUASARS), skiprows=1, usecols=range(3, 8)).T
    priors = _priors("qso", Uniform(25, 28), Uniform(0.3, 0.95))
    return Candles(source, z, flux[0], flux[1], uv - _QUASAR_PIVOT, uv_sigma, np.nan * z, 0 * z, priors, True)


def published_hii_galaxies(source: Provenance) -> Candles:
    """log L(Hβ)/(erg/s) = a + b log σ/(km/s). Giant HII regions hold a distance modulus in place of z."""
    table = np.loadtxt(data_file(HII_GALAXIES))
    _, x, flux, z, x_sigma, sigma, z_sigma, sample = table[table[:, 1] - table[:, 4] <= _BROADEST_LINE].T
    flow, priors = sample > 0, _priors("hii", Uniform(31, 37), Uniform(2.5, 7))
    moduli = np.where(flow, np.nan, z), np.where(flow, 5 / np.log(10) * z_sigma / z, z_sigma)
    return Candles(source, z * flow, flux, sigma, x, x_sigma, *moduli, priors)


def hii_galaxies(source: Provenance) -> Candles:
    """With errors as large as the scatter shows them to be. Those of σ then rival its spread."""
    published = published_hii_galaxies(source)
    sigma, x_sigma = _HII_ERROR_FACTOR * published.sigma, _HII_ERROR_FACTOR * published.x_sigma
    return replace(published, sigma=sigma, x_sigma=x_sigma).deconvolved()
