import numpy as np
import pandas as pd
import pytest
from astropy.cosmology import LambdaCDM

import friedmann as fr
from friedmann.jobs.forecast import ForecastSettings

CURVED = LambdaCDM(70, 0.3, 0.6)
Z, SOURCES = np.array([0.3, 0.5, 0.8]), np.array([1.0, 2.0, 1.7])
D_M, D_S = (CURVED.comoving_transverse_distance(z).value for z in (Z, SOURCES))
NEAR, FAR = (np.sqrt(1 + 0.1 * (d / CURVED.hubble_distance.value) ** 2) for d in (D_M, D_S))


def written(tmp_path, columns):
    pd.DataFrame(columns).to_csv(path := tmp_path / "mine.csv", index=False)
    return path


@pytest.mark.parametrize(
    ("kind", "columns"),
    [
        ("luminosity", {"z": Z, "D_L [Gpc]": D_M * (1 + Z) / 1000, "err": 0.01}),
        ("sirens", {"z": Z, "dL": D_M * (1 + Z), "sigma_dL": 10}),
        ("angular", {"z": Z, "D_A": D_M / (1 + Z), "err": 10}),
        ("time-delays", {"z_d": Z, "z_s": SOURCES, "D_dt": D_M * D_S / (D_S * NEAR - D_M * FAR), "err": 10}),
    ],
)
def test_tables_of_distances_in_a_curved_universe(tmp_path, kind, columns):
    problem = fr.define("lcdm", f"{written(tmp_path, columns)}:kind={kind}", fixed={"Omega_k": 0.1})
    assert problem.datasets[0].sigma == pytest.approx(10)
    exact, far = problem.chi2(np.array([[70, 0.3], [70 / 1.01, 0.3]]))
    assert exact < 1e-6
    assert far == pytest.approx(((problem.datasets[0].measured / 1000) ** 2).sum(), rel=1e-4)


def test_a_table_of_the_bursts_scores_as_the_catalogue_s_and_cannot_join_it(tmp_path):
    bursts = fr.load_dataset("grb-a118")
    columns = {"z": bursts.z, "logEp": bursts.x, "e_logEp": bursts.x_sigma, "logF": bursts.measured}
    spec = f"{written(tmp_path, columns | {'e_logF': bursts.sigma})}:kind=candles:x=logEp:x_sigma=e_logEp"
    problem = fr.define("lcdm", spec)
    assert problem.names == ("Omega_m", "intercept", "slope", "scatter")
    assert problem.chi2(np.array([[0.3, 50.1, 1.1, 0.41]])) == pytest.approx(152.61186, abs=1e-4)
    with pytest.raises(fr.InputError, match="cannot be combined"):
        fr.define("lcdm", [spec, bursts])
    with pytest.raises(fr.InputError, match="would share intercept"):
        fr.define("lcdm", [f"{spec}:z_max=2", f"{spec}:z_min=2"])
    assert len(fr.define("lcdm", [f"{spec}:z_max=2:label=near", f"{spec}:z_min=2"]).names) == 7


def test_the_default_priors_hold_a_relation_between_two_fluxes(data_folder):
    z, x, x_sigma, *flux = np.loadtxt(
        data_folder / "candles/quasars/data.txt", skiprows=1, usecols=range(3, 8)
    )[::10].T
    data = fr.candle_data(z, *flux, x=x, x_sigma=x_sigma, x_is_flux=True)
    posterior = fr.fit("lcdm", data, fixed={"Omega_m": 0.3}, ess=1000)
    assert posterior.passed and not any("edge" in remark for remark in posterior.remarks)
    assert abs(posterior["slope"].mean - 0.665) < 3 * posterior["slope"].sd < 0.1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda b: {"x": 10**b.x}, "Give logarithms"),
        (lambda b: {"value": 10**b.measured}, "follows no linear relation"),
        (lambda b: {"x_sigma": 0.25}, "Set deconvolve=True"),
        (lambda b: {"x": 2}, "takes 10 candles or more"),
    ],
)
def test_candles_that_are_refused(change, message):
    b = fr.load_dataset("grb-a118")
    with pytest.raises(fr.InputError, match=message):
        fr.candle_data(
            **{"z": b.z, "value": b.measured, "sigma": b.sigma, "x": b.x, "x_sigma": 0} | change(b)
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"value": D_M / 1000, "kind": "luminosity"}, "that the unit is Mpc"),
        ({"value": D_M, "kind": "time-delays"}, "need z_source"),
        ({"value": D_M, "kind": "time-delays", "z_source": 0.6}, "row 3: z_source is 0.6"),
    ],
)
def test_distances_that_are_refused(options, message):
    with pytest.raises(fr.InputError, match=message):
        fr.distance_data(Z, sigma=0.1, **options)


def test_a_lens_of_h0licow_s_cannot_count_twice():
    lens = fr.distance_data(0.295, 2096, 90, kind="time-delays", z_source=0.654)
    with pytest.raises(fr.InputError, match=r"share the lens at z = 0\.3"):
        fr.define("lcdm", [lens, "h0licow"])


def test_a_forecast_for_sirens():
    flags = {"model": "lcdm", "kind": "sirens", "redshifts": "0.05:1:25", "error": "5%"}
    (survey,) = ForecastSettings.read(flags).problem().datasets
    damped = fr.load_model("lcdm").with_luminosity(
        lambda z, xi: (1 + z) ** xi, xi=fr.Uniform(-1, 1), applies_to="gravitational waves"
    )
    result = fr.forecast(damped, survey, fixed={"Omega_m": 0.315}, fiducial={"xi": 0}, mocks=100)
    assert result.fisher["xi"] == pytest.approx(0.05 / 5 / np.log1p(survey.z).std(), rel=1e-4)
    assert np.median(result.widths[:, 1]) == pytest.approx(result.fisher["xi"], rel=0.03)
