"""Fit the drag and last-scattering redshifts to CAMB, and print the coefficients for sound_horizon.py.

python scripts/calibrate_recombination.py
"""

import camb
import numpy as np

from friedmann.cosmology.background import Background
from friedmann.cosmology.catalogue import lcdm
from friedmann.cosmology.sound_horizon import recombination_terms
from friedmann.parameters.space import lattice

PIVOT = 1080
# Points near Planck's values count for most; the whole prior keeps the fit sane far from them.
NEAR = {"omega_b": (0.017, 0.028), "omega_cdm": (0.07, 0.2), "N_eff": (1.5, 5.5)}
FAR = {"omega_b": (0.005, 0.1), "omega_cdm": (0.01, 0.99), "N_eff": (1.5, 6.0)}


def redshifts(omega_b, omega_cdm, n_eff):
    settings = camb.set_params(H0=70, ombh2=omega_b, omch2=omega_cdm, nnu=n_eff, mnu=0.06, WantCls=False)
    derived = camb.get_background(settings).get_derived_params()
    return derived["zdrag"], derived["zstar"]


def spread(ranges, count):
    low, high = np.array(list(ranges.values())).T
    return low * (high / low) ** lattice(count, len(ranges))


def main():
    near, far = spread(NEAR, 50), spread(FAR, 70)
    points = np.concatenate([near, far])
    weights = np.concatenate([np.full(len(near), 5), np.ones(len(far))])[:, None]
    fixed = {"H0": np.full(len(points), 70.0), "m_nu": np.full(len(points), 0.06)}
    terms = recombination_terms(Background(lcdm, dict(zip(NEAR, points.T, strict=True)) | fixed))
    targets = np.log((1 + np.array([redshifts(*point) for point in points])) / PIVOT)
    coefficients = np.linalg.lstsq(weights * terms, weights * targets)[0]
    errors = np.abs(terms @ coefficients - targets)
    for name, column, error in zip(("_DRAG", "_LAST_SCATTERING"), coefficients.T, errors.T, strict=True):
        print(f"{name} = np.array({column.round(6).tolist()})")
        print(f"# worst error: {error[: len(near)].max():.1e} near Planck, {error.max():.1e} anywhere")


if __name__ == "__main__":
    main()
