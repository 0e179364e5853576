"""Cosmic shear against CosmoSIS, and what is refused."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import simpson

import friedmann as fr
from friedmann.datasets.shear.planes import LOG_ELL, shear_output
from friedmann.datasets.shear.tables import tables
from tests.datasets.shear.points import COSMOLOGIES, NUISANCES, predictions_from, solved_power, stored_power

pytestmark = pytest.mark.usefixtures("data_folder")
SURVEYS = ("des-y3-shear", "kids-1000-shear")
OUTPUTS = (shear_output(True), shear_output(False))


def stored_at(data_folder, point):
    values = COSMOLOGIES[point]
    stored = np.load(data_folder / f"cosmic_shear/test_{point}.npz")
    return stored, stored_power(stored, values["omega_b"] + values["omega_cdm"] + values["m_nu"] / 93.14)


def distance_from_cosmosis(stored, power, point):
    """δᵀC⁻¹δ of both surveys."""
    predictions = predictions_from(power, OUTPUTS[:1], COSMOLOGIES[point] | NUISANCES[point])
    surveys = zip(map(fr.load_dataset, SURVEYS), (0, 400), strict=True)
    errors = (d.noise.whiten(d.predict(predictions) - stored["theory"][d.rows + at]) for d, at in surveys)
    return sum((each**2).sum() for each in errors)


@pytest.mark.parametrize(
    ("point", "chi2"), [("example", (303.546, 95.276)), ("fiducial", (293.631, 108.922))]
)
def test_the_projection_of_stored_spectra_is_cosmosis(data_folder, point, chi2):
    stored, power = stored_at(data_folder, point)
    assert distance_from_cosmosis(stored, power, point) < 0.05
    for data, at, expected in zip(map(fr.load_dataset, SURVEYS), (0, 400), chi2, strict=True):
        residuals = data.noise.whiten(data.measured - stored["theory"][data.rows + at])
        assert residuals @ residuals == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("name", ["des-y3-shear:only=xim", "kids-1000-shear:drop=E1"])
def test_a_cut_keeps_the_predictions_of_its_rows(data_folder, name):
    values = COSMOLOGIES["fiducial"] | NUISANCES["fiducial"]
    universe = predictions_from(stored_at(data_folder, "fiducial")[1], OUTPUTS, values)
    cut, whole = fr.load_dataset(name), fr.load_dataset(name.partition(":")[0])
    assert (cut.predict(universe) == whole.predict(universe)[:, np.isin(whole.rows, cut.rows)]).all()
    assert len(cut.rows) == (60 if "kids" in name else 89)


@pytest.mark.solver
@pytest.mark.parametrize("point", COSMOLOGIES)
def test_so_is_that_of_our_own_spectra(data_folder, point):
    power = solved_power(OUTPUTS, COSMOLOGIES[point])
    assert distance_from_cosmosis(stored_at(data_folder, point)[0], power, point) < 0.2


@pytest.mark.parametrize("curvature", [-0.2, 0.2])
def test_curved_space_and_sigma_against_a_plain_quadrature(data_folder, curvature):
    """With strong alignments and large shifts. Σ is 1.3, and multiplies the lensing kernel alone."""
    from astropy.io import fits

    (_, flat), data = stored_at(data_folder, "fiducial"), fr.load_dataset("des-y3-shear")
    shifts = np.array([0.05, -0.05, 0.03, -0.04])
    values = (
        COSMOLOGIES["fiducial"] | NUISANCES["example"] | {"Omega_k": curvature, "A_des": 2, "eta_des": -1}
    )
    values |= {f"dz_des{i}": shift for i, shift in enumerate(shifts, 1)}
    universe = predictions_from(
        lambda name, *at: flat(name, *at) * (1.3 if name == "weyl" else 1), OUTPUTS, values
    )

    z, hubble, omega_m = np.arange(0.005, 3.06, 0.01), 2997.92458 / 0.6732, universe.values["Omega_m"][0]
    table = fits.getdata(next(data_folder.glob("cosmic_shear/*.fits")), "nz_source_des")
    n = np.array(
        [np.interp(z - dz, table["Z_MID"], table[f"BIN{i}"], 0, 0) for i, dz in enumerate(shifts, 1)]
    )
    n /= 0.01 * n.sum(axis=1, keepdims=True)
    distance, rate = universe.transverse_distance(z)[0], universe.e(z)[0]
    radial = universe.comoving_distance(z)[0]
    between = universe.curve(np.maximum(radial - radial[:, None], 0).reshape(1, -1)).reshape(len(z), -1)
    growth = np.exp(flat("matter", np.ones((1, len(z), 1)), z)[0, :, 0] / 2)
    kernels = 1.3 * 1.5 * omega_m * (1 + z) * distance * (0.01 * n / distance @ between.T)
    kernels -= 0.013873 * 2 * omega_m * (1.62 / (1 + z)) * n * rate / growth
    k = (np.exp(LOG_ELL) + 0.5) / (hubble * distance[None, :, None])
    power = (
        np.exp(flat("matter", k, z) + flat("feedback", k, z))[0] / (hubble**3 * rate * distance**2)[:, None]
    )
    spectra = [
        simpson((kernels[i] * kernels[j])[:, None] * power, x=z, axis=0)
        for i in range(4)
        for j in range(i, 4)
    ]
    expected = np.hstack(
        [np.ravel(spectra @ half) for half in np.split(tables()["transform des"], 2, axis=1)]
    )
    assert (data.noise.whiten(data.predict(universe) - expected[data.rows]) ** 2).sum() < 0.05


@pytest.mark.solver
def test_the_linear_scales_follow_from_the_rule_of_des():
    """Drop the point that lowers δᵀC⁻¹δ between the two spectra most, until that is under one."""
    values, data = COSMOLOGIES["fiducial"], fr.load_dataset("des-y3-shear")
    universe = predictions_from(solved_power(OUTPUTS, values), OUTPUTS, values | NUISANCES["fiducial"])
    rows, difference = (
        data.rows,
        (data.predict(universe) - replace(data, nonlinear=False).predict(universe))[0],
    )
    while True:
        precision = np.linalg.inv(tables()["covariance"][np.ix_(rows, rows)])
        chi2 = difference @ precision @ difference
        assert len(rows) < 273 or chi2 == pytest.approx(169, abs=2)
        if chi2 < 1:
            break
        worst = np.argmax((precision @ difference) ** 2 / np.diag(precision))
        rows, difference = np.delete(rows, worst), np.delete(difference, worst)
    assert rows.tolist() == fr.load_dataset("des-y3-shear-linear").rows.tolist()


@pytest.mark.parametrize("model", ["interacting", "lcdm+w_dm", "lcdm+mu0+Sigma0", "lcdm+Sigma0"])
def test_without_hmcode_des_is_cut_and_kids_is_refused(model):
    problem, whole = fr.define(model, "des-y3-shear"), fr.load_dataset("des-y3-shear").facts
    (facts,) = (data.facts for data in problem.datasets)
    assert facts.fingerprint == fr.load_dataset("des-y3-shear-linear").facts.fingerprint != whole.fingerprint
    assert "log10_T_AGN" not in problem.names and any("linear scales" in text for text in problem.remarks)
    with pytest.raises(fr.InputError, match="no linear scales"):
        fr.define(model, "kids-1000-shear")


def test_the_priors_are_the_surveys_without_the_cmb_and_planck_s_with_it():
    alone, both = fr.define("lcdm", SURVEYS), fr.define("cpl", [*SURVEYS, "planck"])
    assert len(alone.names) == 24 and "logA" not in alone.names and not alone.requirements.cmb
    assert alone.priors["S8"] == fr.Uniform(0.1, 1.3) and alone.space.fixed["N_massive"] == 3
    assert "S8" not in both.names and both.space.fixed["m_nu"] == 0.06 and both.requirements.cmb
    assert "S8" not in fr.define("lcdm", SURVEYS, priors={"logA": (2, 4)}).names
    assert fr.define("lcdm", SURVEYS, priors={"S8": "0.8+-0.1"}).space.priors["S8"] == fr.Gaussian(0.8, 0.1)


@pytest.mark.parametrize(
    ("model", "data", "keywords", "words"),
    [
        ("lcdm+A_lens", "des-y3-shear", {}, "only the CMB"),
        ("lcdm+gamma", "des-y3-shear", {}, "law of gravity"),
        ("lcdm", ["des-y3-shear", "des-y3-shear-linear"], {}, "count twice"),
        ("lcdm", "des-y3-shear", {"priors": {"log10_T_AGN": (7, 9)}}, "must lie in"),
        ("lcdm", "des-y3-shear", {"fixed": {"dz_des1": 0.3}}, "must lie in"),
        ("lcdm", "des-y3-shear:z_min=0.1", {}, "cannot be cut"),
        ("interacting", "des-y3-shear:drop=xip", {}, "Leave out the cut"),
    ],
)
def test_refusals(model, data, keywords, words):
    with pytest.raises(fr.InputError, match=words):
        fr.define(model, data, **keywords)


def test_networks_do_not_simulate_from_an_emulator_that_holds_near_one_posterior():
    with pytest.raises(fr.InputError, match="exact"):
        fr.fit("lcdm", "kids-1000-shear", method="neural")
    with pytest.raises(fr.InputError, match="exact"):
        fr.train("lcdm", "desi-dr1-shapefit")
    with pytest.raises(fr.InputError, match="need CLASS"):
        fr.forecast("lcdm", "chronometers", data="kids-1000-shear")
