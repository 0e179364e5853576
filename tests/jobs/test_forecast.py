import json

import numpy as np
import pytest
from scipy import stats

import friedmann as fr
from friedmann.cli.main import run
from friedmann.inference.samplers.mocks import fisher_widths, jacobian
from friedmann.jobs.forecast import ForecastSettings
from friedmann.jobs.mocks.noise import mock_noises, response_of
from friedmann.jobs.significance import _null

Z = np.linspace(0.1, 2, 20)
E = np.sqrt(0.315 * (1 + Z) ** 3 + 0.685)
FLAT = {"Omega_m": 0.315}


def test_a_linear_forecast_has_the_closed_form_width():
    result = fr.forecast("lcdm", fr.hubble_data(Z, 1, 5), fixed=FLAT, fiducial={"H0": 70}, mocks=1000)
    width = 5 / np.linalg.norm(E)
    assert result.fisher["H0"] == pytest.approx(width, rel=1e-6)
    assert np.median(result.widths[:, 0]) == pytest.approx(width, rel=0.015)
    assert result.means[:, 0].std() == pytest.approx(width, rel=0.08)
    assert result.means[:, 0].mean() == pytest.approx(70, abs=0.12 * width)
    assert result.posterior.passed


def test_real_data_keep_their_values_and_add_their_weight():
    real = fr.hubble_data([0.0], [71.0], [0.5], name="local")
    result = fr.forecast("lcdm", fr.hubble_data(Z, 1, 5), real, fixed=FLAT, fiducial={"H0": 70})
    mock, local = E @ E / 25, 4
    assert result.fisher["H0"] == pytest.approx((mock + local) ** -0.5, rel=1e-6)
    assert result.posterior["H0"].mean == pytest.approx(70 + local / (mock + local), abs=0.01)
    assert result.means[:, 0].std() == pytest.approx(mock**0.5 / (mock + local), rel=0.1)


def test_the_command_writes_the_spread_beside_fisher(tmp_path):
    options = "--model lcdm --redshifts 0.1:2:20 --error 2% --mocks 100 --fix Omega_m=0.315 --out"
    assert run(["forecast", *options.split(), str(tmp_path)]) == 0
    found = json.loads((tmp_path / "summary.json").read_text())["forecast"]["parameters"]["H0"]
    assert found["fisher"] == pytest.approx(0.02 * 67.4 / np.sqrt(20))
    assert found["width"]["value"] == pytest.approx(found["fisher"], rel=0.02)
    assert np.loadtxt(tmp_path / "mocks.csv", delimiter=",", skiprows=1).shape == (100, 2)


def test_percentages_for_bao_and_supernovae():
    def survey(kind):
        flags = {"model": "lcdm", "kind": kind, "redshifts": "0.5,1", "error": "1%,2%"}
        return ForecastSettings.read(flags).problem().datasets[0]

    radial = 2997.92458 / 99.1 / np.sqrt(0.315 * np.array([1.5, 2]) ** 3 + 0.685)
    np.testing.assert_allclose(survey("bao").sigma[1::2], radial * [0.01, 0.02])
    np.testing.assert_allclose(survey("supernovae").sigma, [0.0217, 0.0434], rtol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Describe a survey"),
        ("--redshifts 0.1:2:5", "both --redshifts and --error"),
        ("--redshifts 0.1:2 --error 1", "LOW:HIGH:COUNT"),
        ("--redshifts 0.1,1,2 --error 1,2", "one for each of the 3"),
        ("--redshifts 0.1,1,2 --error 0", "must be positive"),
        ("--redshifts 0.1,1,2 --error 1 --set H0=120", "outside its prior"),
        ("--redshifts 0.1,1,2 --error 1 --set w0=-1", "Unknown sampled parameter"),
        ("--survey chronometers --e2 1+b*z --prior b=0:3", "--set b=VALUE"),
        ("--survey chronometers --model cpl --set wa=1.5", "break a constraint"),
    ],
)
def test_bad_input_gets_one_message(options, message, tmp_path, capsys):
    assert run(["forecast", *options.split(), "--out", str(tmp_path / "run")]) == 2
    assert message in capsys.readouterr().err


def test_significance_follows_wilks_where_he_holds():
    result = fr.significance("wcdm", "desi-dr2")
    assert result.delta_chi2 == pytest.approx(9.041 - 10.271, abs=0.02)
    assert stats.kstest(-result.mock_delta_chi2, stats.chi2(1).cdf).pvalue > 0.001
    assert result.p_value == pytest.approx(result.wilks_p_value, abs=0.035)


def test_significance_counts_and_mocks_a_gaussian_prior_as_data():
    """The prior is 3σ from the data. Left where it is, it would favour wCDM in every mock."""
    priors = {"Omega_m": "0.33+-0.005"}
    result = fr.significance("wcdm", "desi-dr2", priors=priors, mocks=500)
    (ranking,) = fr.compare(*(fr.fit(name, "desi-dr2", priors=priors) for name in ("lcdm", "wcdm"))).rankings
    assert result.delta_chi2 == pytest.approx(ranking.delta_chi2, abs=0.02)
    assert stats.kstest(-result.mock_delta_chi2, stats.chi2(1).cdf).pvalue > 0.001
    assert next(check for check in result.checks if check.name == "minima found").passed


def test_significance_is_half_of_wilks_at_a_prior_edge(tmp_path):
    """Chernoff (1954): half the mocks gain nothing."""
    assert (
        run(
            [
                "significance",
                "--model",
                "wcdm",
                "--data",
                "desi-dr2",
                "--prior",
                "w0=-1:0",
                "--out",
                str(tmp_path),
            ]
        )
        == 0
    )
    found = json.loads((tmp_path / "summary.json").read_text())["significance"]
    assert found["p_value"] == pytest.approx(found["wilks_p_value"] / 2, abs=0.025)


def test_significance_fails_with_its_null_fit(tmp_path):
    """Data that only the model fits: mocks of ΛCDM's best fit then stand for nothing."""
    rates = 70 * np.sqrt(0.315 * (1 + Z) ** 3 + 0.685 * (1 + Z) ** 1.5)
    result = fr.significance("wcdm", fr.hubble_data(Z, rates, 1), fixed=FLAT, mocks=20, out=tmp_path)
    assert [check.name for check in result.checks if not check.passed] == ["ΛCDM, goodness of fit"]
    assert not json.loads((tmp_path / "summary.json").read_text())["passed"]
    assert "p-value under ΛCDM" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_mock_band_powers_carry_what_planck_measures(data_folder):
    problem = fr.emulate(fr.define("lcdm", "planck"))
    # Planck 2018 VI, table 2: TT, TE, EE and lowE.
    published = {"H0": (67.27, 0.60), "omega_b": (0.02236, 0.00015), "omega_cdm": (0.1202, 0.0014)}
    published |= {"logA": (3.045, 0.016), "n_s": (0.9649, 0.0044), "tau": (0.0544, 0.0076)}
    origin, widths = np.array([(published | {"A_planck": (1, 0.0025)})[name] for name in problem.names]).T
    (noise,) = mock_noises(problem, origin)
    response = response_of(problem, [noise])
    slopes = jacobian(response, origin, widths / 10)
    assert fisher_widths(problem.space, slopes, np.eye(7), widths) == pytest.approx(widths, rel=0.15)
    # The data, in the mocks' variables, score the posterior as the true likelihood does.
    covariance = np.linalg.inv(
        slopes @ slopes.T + np.diag((np.array(problem.names) == "A_planck") / widths**2)
    )
    points = np.random.default_rng(0).multivariate_normal(origin, covariance, 200)
    errors = problem.chi2(points) - ((noise.observed - response(points)) ** 2).sum(axis=1)
    assert np.median(abs(errors - np.median(errors))) < 0.15


def test_the_null_of_an_extension_of_lcdm_is_lcdm_on_the_same_band_powers(data_folder):
    problem = fr.define("lcdm+m_nu", ["planck", "planck-lensing"])
    null = _null(problem)
    assert set(problem.names) - set(null.names) == {"m_nu"}
    assert null.requirements.windows == problem.requirements.windows
    assert "m_nu" in _null(fr.define("cpl+m_nu", "planck")).names
    with pytest.raises(fr.InputError, match="planck cannot be simulated"):
        fr.forecast("lcdm", "planck")


def test_an_error_in_the_model_does_not_sharpen_a_forecast_unseen():
    @fr.dark_energy(n=fr.Uniform(-2, 2))
    def fragile(z, n):
        return (1 + z) ** np.sqrt(n) ** 2

    result = fr.forecast(
        fragile, fr.hubble_data(Z, 1, 5), fixed=FLAT | {"H0": 70}, fiducial={"n": 0.05}, mocks=20
    )
    assert [check.name for check in result.posterior.checks if not check.passed] == [
        "no error cuts the posterior"
    ]


@pytest.mark.parametrize(
    ("priors", "fixed"),
    [
        ({"theta_star": "1.041+-0.0003", "omega_b": "0.0222+-0.0005"}, {"N_massive": 3}),
        ({"r_d": "147+-0.3", "H0": "73+-1"}, {}),
        ({"age": "13.5+-0.3", "H0": "73+-1"}, {}),
    ],
)
def test_the_null_shares_the_priors_of_parameters_that_other_priors_bring(priors, fixed):
    problem = fr.define("cpl", "desi-dr2", priors=priors, fixed=fixed)
    null = _null(problem)
    assert null.priors == {name: p for name, p in problem.priors.items() if name not in ("w0", "wa")}
    assert null.space.fixed == problem.space.fixed
