import cloudpickle
import numpy as np
import pytest
from astropy.cosmology import LambdaCDM
from scipy.integrate import quad
from scipy.stats import multivariate_normal

import friedmann as fr
from friedmann.theory import Predictions


def universes(model, z_max=2.5, **values):
    columns = np.broadcast_arrays(*(np.atleast_1d(value).astype(float) for value in values.values()))
    return Predictions(fr.load_model(model), dict(zip(values, columns, strict=True)), z_max)


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    z = rng.uniform(0.02, 1.8, 60)
    covariance = np.diag(rng.uniform(0.01, 0.04, 60)) + 0.003 * np.exp(-np.abs(z - z[:, None]))
    modulus = LambdaCDM(70, 0.3, 0.7).distmod(z).value + rng.multivariate_normal(0 * z, covariance)
    return z, z + rng.normal(0, 1e-3, 60), modulus, covariance


@pytest.mark.parametrize("omega_k", [0, 0.25, -0.25])
def test_the_likelihood_is_the_gaussian_integrated_over_the_offset(survey, omega_k):
    z, z_hel, modulus, covariance = survey
    data = fr.supernova_data(z, modulus, z_hel=z_hel, covariance=covariance)
    expected = LambdaCDM(70, 0.35, 0.65 - omega_k).distmod(z).value + 5 * np.log10((1 + z_hel) / (1 + z))
    density = multivariate_normal(modulus - expected, covariance).pdf
    integral = quad(lambda offset: density(np.full(60, offset)), -1, 1, epsabs=0)[0]
    chi2 = data.chi2(universes("lcdm", Omega_m=0.35, Omega_k=omega_k))[0]
    assert data.facts.log_normalisation - chi2 / 2 == pytest.approx(np.log(integral), abs=1e-5)


@pytest.mark.parametrize("name", ["pantheon+", "des-dovekie", "pantheon+sh0es"])
def test_compression_keeps_chi2_over_the_whole_prior(data_folder, name):
    data, uniform = fr.load_dataset(name), np.random.default_rng(1).uniform
    ranges = {"Omega_m": (0.01, 0.99), "Omega_k": (-0.3, 0.3), "w0": (-3, 1), "wa": (-3, 2), "H0": (70, 76)}
    background = universes("cpl", M_B=-19.25, **{key: uniform(*ends, 300) for key, ends in ranges.items()})
    assert background.physical.mean() > 0.9
    np.testing.assert_allclose(data.chi2(background), data.full_chi2(background), atol=0.01, rtol=0)


@fr.dark_energy
def stepped(z, place, width, height):
    return 1 + height * (1 + np.tanh((z - place) / width))


def test_compression_keeps_chi2_for_sharp_features(data_folder):
    data, uniform = fr.load_dataset("pantheon+"), np.random.default_rng(2).uniform
    shape = {"place": uniform(0.02, 2.2, 400), "width": 10 ** uniform(-5, 0, 400)}
    background = universes(stepped, Omega_m=0.33, height=-0.5 * 10 ** uniform(-5, 0, 400), **shape)
    assert 0.2 < background.rough.mean() < 0.9
    np.testing.assert_allclose(data.chi2(background), data.full_chi2(background), atol=0.01, rtol=0)


def test_a_step_against_direct_integration(survey):
    z, _, modulus, _ = survey
    rate = lambda x: np.sqrt(0.3 * (1 + x) ** 3 + 0.7 * (0.2 if x > 0.6 else 1))  # noqa: E731
    distance = [quad(lambda x: 1 / rate(x), 0, end, points=[min(0.6, end)])[0] for end in z]
    residual = modulus - 5 * np.log10((1 + z) * distance)
    chi2 = fr.supernova_data(z, modulus, 0.1).chi2(
        universes(stepped, Omega_m=0.3, place=0.6, width=1e-9, height=-0.4)
    )
    assert chi2[0] == pytest.approx(60 * residual.var() / 0.01, abs=1e-3)


def test_light_from_beyond_the_antipode_has_a_magnitude(survey):
    z, _, modulus, _ = survey
    data, background = fr.supernova_data(z, modulus, 0.1), universes("lcdm", Omega_m=0.3, Omega_k=-1.01)
    assert background.transverse_distance(z).min() < 0
    assert np.isfinite(data.chi2(background)[0])
    assert data.chi2(background) == pytest.approx(data.full_chi2(background))


def test_the_summary_is_sufficient_and_simulated_with_unit_noise(survey):
    z, _, modulus, covariance = survey
    data = fr.supernova_data(z, modulus, covariance=covariance)
    background = universes("wcdm", Omega_m=[0.2, 0.3, 0.5], w0=[-0.7, -1, -1.5])
    expected = data.summarise(data.predict(background))
    assert expected.shape[1] < 32
    distances = ((data.summarise(modulus[None] + 7) - expected) ** 2).sum(axis=1)
    np.testing.assert_allclose(np.diff(distances), np.diff(data.full_chi2(background)), atol=1e-4)
    rng = np.random.default_rng(3)
    for noise in (
        data.summarise(data.predict(background)[0] + rng.multivariate_normal(0 * z, covariance, 8000)),
        data.simulate(background[np.zeros(8000, dtype=int)], rng),
    ):
        noise -= expected[0]
        np.testing.assert_allclose(noise.T @ noise / 8000, np.eye(noise.shape[1]), atol=0.06)


def test_independent_errors_need_no_dense_matrix():
    z = np.linspace(0.01, 2, 20_000)
    background = universes("lcdm", Omega_m=0.3)
    data = fr.supernova_data(z, 5 * np.log10((1 + z) * background.transverse_distance(z)[0]), 0.15)
    assert data.noise.whitening is None
    assert data.chi2(background)[0] == pytest.approx(0, abs=1e-6)
    (panel,) = data.panels(background)
    assert len(panel.x) <= 40
    np.testing.assert_allclose(panel.measured, panel.predicted, atol=1e-9)


def test_a_downloaded_sample_can_be_sent_to_a_worker(data_folder):
    data, background = fr.load_dataset("pantheon+"), universes("lcdm", Omega_m=0.3)
    sent = cloudpickle.dumps(data)
    assert len(sent) < 1e6, "the full covariance stays behind"
    assert cloudpickle.loads(sent).full_chi2(background) == pytest.approx(data.chi2(background))


def test_a_prior_on_the_absolute_magnitude_brings_it_and_h0_into_the_fit(survey):
    z, z_hel, modulus, covariance = survey
    data = fr.supernova_data(z, modulus - 19.3, z_hel=z_hel, covariance=covariance)
    problem = fr.define("lcdm", data, priors={"M_B": "-19.25+-0.03"})
    point = {"H0": 72.0, "Omega_m": 0.35, "M_B": -19.27}
    expected = LambdaCDM(72, 0.35, 0.65).distmod(z).value + 5 * np.log10((1 + z_hel) / (1 + z)) - 19.27
    found = problem.log_likelihood(np.array([[point[name] for name in problem.names]]))
    assert found == pytest.approx(multivariate_normal(expected, covariance).logpdf(modulus - 19.3), abs=1e-4)
    with pytest.raises(fr.InputError, match=r"union3 .* has no M_B"):
        fr.define("lcdm", "union3", priors={"M_B": "-19.25+-0.03"})
