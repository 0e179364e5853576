"""Mocks of data whose noise depends on the parameters."""

import numpy as np
import pytest

import friedmann as fr
from friedmann.jobs.mocks.noise import mock_noises


def test_a_forecast_for_candles_has_the_widths_of_a_linear_regression():
    bursts = fr.load_dataset("grb-a118")
    truth = {"slope_grb": 1.1, "scatter_grb": 0.4}
    result = fr.forecast("lcdm", bursts, fixed={"Omega_m": 0.3}, fiducial=truth, mocks=1000)
    variances = 0.4**2 + bursts.sigma**2 + (1.1 * bursts.x_sigma) ** 2
    means = np.array([np.ones(118), bursts.x, np.zeros(118)]) / np.sqrt(variances)
    sizes = np.array([np.zeros(118), 2.2 * bursts.x_sigma**2, np.full(118, 0.8)]) / variances
    widths = np.sqrt(np.diag(np.linalg.inv(means @ means.T + sizes @ sizes.T / 2)))
    assert list(result.fisher.values())[:3] == pytest.approx(widths, rel=1e-4)
    assert np.median(result.widths, axis=0)[:3] == pytest.approx(widths, rel=0.05)
    covered = np.abs(result.means - list(result.fiducial.values())) < result.widths
    assert covered.mean(axis=0)[:3] == pytest.approx(0.68, abs=0.04)
    assert result.posterior.passed


@pytest.mark.parametrize(
    ("name", "truth", "other"),
    [
        ("megamasers", [70, 0.3], [78, 0.4]),
        ("hii-galaxies", [70, 0.3, 33.4, 4.85, 0.1], [76, 0.4, 33.5, 4.75, 0.15]),
        ("quasars", [0.3, 26.26, 0.66, 0.23], [0.4, 26.25, 0.67, 0.24]),
    ],
)
def test_the_signal_is_the_rise_of_chi2_on_average(data_folder, name, truth, other):
    problem = fr.define("lcdm", name)
    (noise,), predictions = (
        mock_noises(problem, np.array(truth)),
        problem.predictions(np.array([truth, other])),
    )
    (((mean, moved), (variance, changed)),) = noise.dataset.moments(predictions)
    rise = (((moved - mean) ** 2 + variance) / changed - 1 + np.log(changed / variance)).sum()
    assert (noise.signal(predictions) ** 2).sum(axis=1) == pytest.approx([0, rise], rel=5e-3, abs=1e-9)


def test_significance_has_the_fits_own_gain_and_wilks_distribution():
    data = ["grb-a118", "megamasers", "gw170817", "union3"]
    found = fr.significance("wcdm", data, mocks=200)
    assert found.passed
    assert np.mean(found.mock_delta_chi2) == pytest.approx(-1, abs=0.25)
