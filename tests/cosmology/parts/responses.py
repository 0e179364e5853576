"""Spectra against the responses of other Boltzmann codes, within the reference's usual tolerances."""

import numpy as np


def assert_response(reference_folder, name, ours, lcdm):
    ell, tt, ee, te, pp = np.loadtxt(reference_folder / f"physics/responses/{name}.tsv", skiprows=2).T
    ours, lcdm = (each.d_ell[:, ell.astype(int) - 2] for each in (ours, lcdm))
    ratios = ours / lcdm
    assert (abs(ratios[[0, 2]] - [tt, ee]) < np.where(ell < 30, 0.01, 0.002)).all()
    assert abs((ours[1] - lcdm[1]) / np.sqrt(lcdm[0] * lcdm[2]) - te)[ell >= 30].max() < 0.002
    assert abs(ratios[4] - pp)[(ell >= 10) & (ell <= 1000)].max() < 0.006
