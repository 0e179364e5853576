from dataclasses import replace

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM

import friedmann as fr
from friedmann.datasets.catalogue import CATALOGUE
from friedmann.datasets.surveys.candle_samples import published_hii_galaxies


def log_area(z, H0=70, Omega_m=0.3):
    return np.log10(4 * np.pi * FlatLambdaCDM(H0, Omega_m).luminosity_distance(z).to_value("cm") ** 2)


@pytest.mark.parametrize(
    ("name", "relation", "expected"),
    [("grb-a118", [50.1, 1.1, 0.41], 152.61186), ("quasars", [26.3, 0.65, 0.23], -10.65287)],
)
def test_minus_two_ln_l_in_a_usual_universe(data_folder, name, relation, expected):
    found = fr.define("lcdm", name).log_likelihood(np.array([[0.3, *relation]]))
    assert -2 * found == pytest.approx([expected], abs=2e-4)


def test_the_hii_galaxies_as_published_give_their_authors_chi2(data_folder):
    data = published_hii_galaxies(CATALOGUE["hii-galaxies"].source)
    # The authors round the constant of the distance modulus from 100.19478 to 100.195.
    point = np.array([[70, 0.3, 33.25 - 0.00022 / 2.5, 5.02, 0]])
    ((means, variances),) = data.moments(fr.define("lcdm", data).predictions(point))
    assert ((data.measured - means) ** 2 / variances).sum() == pytest.approx(789.7563, abs=0.005)


def test_the_hii_galaxies_agree_with_their_authors_but_with_larger_errors(data_folder):
    posterior = fr.fit("lcdm", "hii-galaxies", priors={"H0": (40, 140)})
    for name, value, error in (("H0", 71.8, 4.0), ("Omega_m", 0.31, 0.05), ("slope_hii", 5.04, 0.12)):
        assert abs(posterior[name].mean - value) < 1.2 * posterior[name].sd
        assert 1.3 < posterior[name].sd / error < 2.5


def test_the_bursts_give_the_published_relation_and_limit():
    posterior = fr.fit("lcdm", "grb-a118", priors={"Omega_m": (0, 1)})
    assert posterior.passed
    # From a grid, with Astropy's distances and the intercept integrated in closed form.
    assert np.quantile(posterior.resampled(20_000)["Omega_m"], 0.05) == pytest.approx(0.255, abs=0.01)
    slope = posterior["slope_grb"]
    assert (slope.mean, slope.sd) == pytest.approx((1.114, 0.084), abs=0.006)


def test_the_intercept_follows_the_fit_s_own_h0():
    alone = fr.define("lcdm", "grb-a118").chi2(np.array([[0.3, 50.1, 1.1, 0.4]]))
    point = np.array([60, 0.3, 50.1 + 2 * np.log10(70 / 60), 1.1, 0.4])
    assert fr.define("lcdm", ["grb-a118", "sh0es"]).chi2_by_data(point)["grb-a118"] == pytest.approx(alone[0])


def test_a_check_says_that_the_quasars_disagree(data_folder):
    posterior = fr.fit("lcdm", ["quasars", "desi-dr2"], ess=1000)
    assert [check.name for check in posterior.checks if not check.passed] == ["datasets agree"]


def test_distances_with_a_kink_are_not_interpolated(data_folder):
    @fr.dark_energy(height=fr.Uniform(0, 5))
    def stepped(z, height):
        return 1 + height * (z > 0.5)

    problem = fr.define(stepped, "hii-galaxies")
    points = np.array([[70, 0.3, height, 33.5, 4.8, 0.1] for height in (0, 4, 0, 2)]).repeat(60, axis=0)
    (data,), predictions = problem.datasets, problem.predictions(points)
    flow = data.z > 0
    distances = predictions.luminosity_distance(data.z[flow], "light") * 299792.458 / 70 * 3.0856775815e24
    means = np.vstack([means for means, _ in data.moments(predictions)])[:, flow]
    np.testing.assert_allclose(
        means, 33.5 + 4.8 * data.x[flow] - np.log10(4 * np.pi * distances**2), atol=1e-6
    )


def test_simulations_are_summaries_of_mock_data(data_folder):
    problem, truth = fr.define("lcdm", "quasars"), np.array([[0.3, 26.26, 0.66, 0.2]])
    (data,), area = problem.datasets, log_area(problem.datasets[0].z)
    spread = np.sqrt(0.2**2 + data.sigma**2 + (0.66 * data.x_sigma) ** 2)
    mocks = 26.26 + 0.66 * (data.x + area) - area + spread * np.random.default_rng(0).normal(size=(30, 2421))
    summaries = problem.simulate(truth.repeat(30, axis=0), np.random.default_rng(0))
    np.testing.assert_allclose(summaries, data.summarise(mocks), atol=1e-5)
    assert summaries[:, -1].mean() == pytest.approx(0.2, abs=0.003)


def slope_pulls(candles, mocks, deconvolve):
    """Of mocks whose x is measured with an error, by the peak and curvature of the likelihood."""
    rng, area, pulls = np.random.default_rng(1), log_area(candles.z), []
    for _ in range(mocks):
        x = rng.normal(2.5 + 0.2 * np.log(candles.z), 0.4)
        flux = 50 + 1.1 * x - area + rng.normal(0, np.hypot(0.2, candles.sigma))
        mock = replace(candles, measured=flux, x=rng.normal(x, candles.x_sigma))
        mock = mock.deconvolved() if deconvolve else mock
        _, b, s = mock.rough_fit
        weights = 1 / (s**2 + mock.sigma**2 + (b * mock.x_sigma) ** 2)
        pulls.append((b - 1.1) * np.sqrt(weights @ (mock.x - np.average(mock.x, weights=weights)) ** 2))
    return np.array(pulls)


def test_deconvolution_keeps_large_errors_in_x_from_flattening_the_slope():
    bursts = fr.load_dataset("grb-a118")
    bursts = replace(bursts, x_sigma=np.linspace(0.1, 0.3, 118))
    assert slope_pulls(bursts, 30, deconvolve=False).mean() < -2
    pulls = slope_pulls(bursts, 150, deconvolve=True)
    assert abs(pulls.mean()) < 0.25 and 0.85 < pulls.std() < 1.25


def test_the_intervals_cover_the_truth_as_often_as_they_say():
    bursts, rng, count = fr.load_dataset("grb-a118"), np.random.default_rng(0), 200
    truth = np.array([0.5, 50.1, 1.1, 0.41])
    problem = fr.define("lcdm", bursts)
    root = np.linalg.cholesky(4 * np.cov(fr.fit("lcdm", bursts, ess=1000).draw(2000).T))
    normals = rng.normal(size=(6000, 4))
    inside = np.isfinite(problem.space.log_prior(points := truth + normals @ root.T))
    points, log_proposal = points[inside], -(normals[inside] ** 2).sum(axis=1) / 2
    predictions = problem.predictions(points)
    mean = 50.1 + 1.1 * bursts.x - log_area(bursts.z, Omega_m=0.5)
    spread = np.sqrt(0.41**2 + bursts.sigma**2 + (1.1 * bursts.x_sigma) ** 2)
    ranks = []
    for _ in range(count):
        log_weights = -replace(bursts, measured=rng.normal(mean, spread)).chi2(predictions) / 2 - log_proposal
        ranks.append(np.average(points < truth, axis=0, weights=np.exp(log_weights - log_weights.max())))
    covered = (np.abs(np.array(ranks) - 0.5) < 0.34).mean(axis=0)
    assert covered[1:] == pytest.approx(0.68, abs=3 * np.sqrt(0.68 * 0.32 / count))
