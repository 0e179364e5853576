"""ShapeFit and the Lyman-α forest's power, against their test values."""

import numpy as np
import pytest

import friedmann as fr
from friedmann.datasets.gaussian import bao_value
from tests.datasets.shear.points import COSMOLOGIES, predictions_from, solved_power

FIDUCIAL = COSMOLOGIES["fiducial"]
SHAPEFIT = {"desi-dr1-shapefit": 23.81304, "desi-dr1-shapefit-bao": 30.28978}


def universe_for(data, values=FIDUCIAL, model="lcdm"):
    outputs = data.requirements.outputs
    return predictions_from(solved_power(outputs, values, model), outputs, values, model)


def cambs_rows(data_folder, data):
    table = np.loadtxt(data_folder / "test_spectra/fiducial_late_time.txt")
    z, across, along, *_, amplitude = table[np.searchsorted(table[:, 0], data.z)].T
    distances = (bao_value(name, z, across / 147.059258, along / 147.059258) for name in ("DV", "DH/DM"))
    return np.choose(np.arange(len(z)) % 3, [*distances, amplitude])


@pytest.mark.parametrize("name", SHAPEFIT)
def test_shapefit_s_rows(data_folder, name):
    data = fr.load_dataset(name)
    residuals = data.noise.whiten(data.measured - cambs_rows(data_folder, data))
    assert residuals @ residuals == pytest.approx(SHAPEFIT[name], abs=1e-4)


@pytest.mark.solver
@pytest.mark.parametrize("name", SHAPEFIT)
def test_shapefit_s_predictions(data_folder, name):
    data = fr.load_dataset(name)
    universe = universe_for(data)
    assert data.predict(universe)[0] == pytest.approx(cambs_rows(data_folder, data), rel=1e-3)
    assert data.chi2(universe)[0] == pytest.approx(SHAPEFIT[name], abs=0.1)
    cut = fr.load_dataset(name, drop="LRG3")
    assert cut.predict(universe)[0] == pytest.approx(data.predict(universe)[0, data.z != 0.919])


@pytest.mark.solver
def test_the_forest_is_lace_s():
    data = fr.load_dataset("desi-lya-power")
    universe = universe_for(data)
    assert data.predict(universe)[0] == pytest.approx([0.354267, -2.29927], abs=8e-4)
    assert data.chi2(universe)[0] == pytest.approx(0.745, abs=0.05)


@pytest.mark.solver
@pytest.mark.parametrize(
    ("values", "refused"),
    [({"cut": 1e3}, False), ({"cut": 1e3, "alpha_s": -0.02, "m_nu": 0.4}, False), ({"cut": 6}, True)],
)
def test_the_forest_does_not_hold_for_a_spectrum_that_is_cut_off(values, refused):
    model = fr.load_model("lcdm").with_primordial(lambda k, cut: 1 / (1 + (k / cut) ** 2))
    data = fr.load_dataset("desi-lya-power")
    (broken,) = data.violations(universe_for(data, FIDUCIAL | values, model)).values()
    assert broken[0] == refused


@pytest.mark.parametrize("name", [*SHAPEFIT, "desi-lya-power"])
@pytest.mark.parametrize("bao", ["desi-dr1", "desi-dr2", "desi-dr2-lya"])
def test_they_overlap_desi_s_bao(name, bao):
    with pytest.raises(fr.InputError, match="count twice"):
        fr.define("lcdm", [name, bao])


@pytest.mark.parametrize("name", SHAPEFIT)
def test_shapefit_is_refused_beside_sdss_s_growth_rates(data_folder, name):
    with pytest.raises(fr.InputError, match="count twice"):
        fr.define("lcdm", [name, "gold-2018"])


def test_a_survey_s_short_name_is_answered_with_its_dataset():
    with pytest.raises(fr.InputError, match="Did you mean 'des-y3-shear'"):
        fr.load_dataset("des-y3")
