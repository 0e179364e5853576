import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM

import friedmann as fr
from friedmann.problem.model_check import check_model

LCDM = fr.load_model("lcdm")
X = fr.Uniform(-0.3, 0.3)


def linear(z, x):
    return 1 + x * z


def test_duality_on_desi_and_union3():
    posterior = fr.fit("lcdm+eps_duality", ["desi-dr2", "union3"])
    assert posterior.passed
    assert posterior["eps_duality"].mean == pytest.approx(-0.0480, abs=0.05 * 0.0224)
    assert posterior["eps_duality"].sd == pytest.approx(0.0224, rel=0.03)


def test_astropy_is_not_given_a_wrong_luminosity_distance():
    posterior = fr.fit("lcdm", "union3", fixed={"eps_duality": 0.1}, ess=1000)
    with pytest.raises(fr.InputError, match="Astropy's D_L is always"):
        fr.to_astropy(posterior, H0=70)


@pytest.mark.parametrize(
    ("applies_to", "felt"),
    [
        ("light", {"union3", "grb-a118"}),
        ("light and the CMB", {"union3", "grb-a118"}),
        ("supernovae", {"union3"}),
        ("gravitational waves", {"gw170817"}),
    ],
)
def test_only_the_carriers_feel_it(applies_to, felt):
    data = ["union3", "grb-a118", "gw170817", "desi-dr2", "h0licow", "megamasers", "chronometers"]
    values = {"H0": 72, "Omega_m": 0.3, "hrd": 100, "intercept_grb": 50, "slope_grb": 1, "scatter_grb": 0.4}
    problems = (
        fr.define(model, data, fixed=values)
        for model in (LCDM, LCDM.with_luminosity(linear, x=0.2, applies_to=applies_to))
    )
    before, after = (problem.chi2_by_data(np.empty(0)) for problem in problems)
    assert {name for name in data if before[name] != after[name]} == felt


def test_several_multiply_and_a_likelihood_chooses_its_carrier():
    model = (LCDM + "eps_duality").with_luminosity(linear, x=0.2, applies_to="supernovae")
    model = model.with_luminosity(lambda z, y: 1 + y * z, y=0.5, applies_to="gravitational waves")
    plain = FlatLambdaCDM(70, 0.3).luminosity_distance(1).value
    for carrier, eta in (("light", 2**0.1), ("supernovae", 1.2 * 2**0.1), ("gravitational waves", 1.5)):
        problem = fr.define(model, fr.likelihood(lambda universe, of=carrier: universe.D_L(1, of)))
        point = {"H0": 70, "Omega_m": 0.3, "eps_duality": 0.1}
        assert ("eps_duality" in problem.names) == (carrier != "gravitational waves")
        assert problem.log_likelihood(problem.space.points(point)) == pytest.approx([plain * eta], rel=1e-6)


@pytest.mark.parametrize("applies_to", ["light", "supernovae"])
@pytest.mark.parametrize(
    "eta",
    [lambda z, x: (1 + z) ** x, lambda z, x: 1 + x * (z < 0.005), lambda z, x: 1 + x * (z > 0.3)],
    ids=["smooth", "among the calibrators", "in the Hubble flow"],
)
def test_the_quick_form_and_the_cepheids_against_the_whole_covariance(data_folder, eta, applies_to):
    problem = fr.define(LCDM.with_luminosity(eta, x=X, applies_to=applies_to), "pantheon+sh0es")
    (data,), x = problem.datasets, 0.05
    table = np.genfromtxt(data_folder / "supernovae/pantheon_plus/Pantheon+SH0ES.dat", names=True)
    table = table[(table["zHD"] > 0.01) | (table["IS_CALIBRATOR"] == 1)]
    z, dimming = table["zHD"], 5 * np.log10(eta(table["zHD"], x))
    flow = FlatLambdaCDM(73, 0.33).distmod(z).value + 5 * np.log10((1 + table["zHEL"]) / (1 + z)) + dimming
    # Cepheids are dimmed with all light, relative to those of the anchors.
    hosts = table["CEPH_DIST"] + (dimming if applies_to == "supernovae" else 5 * np.log10(eta(0.0, x)))
    magnitudes = np.where(table["IS_CALIBRATOR"] == 1, hosts, flow) - 19.25
    predictions = problem.predictions(
        problem.space.points({"H0": 73, "Omega_m": 0.33, "M_B": -19.25, "x": x})
    )
    expected = (data.noise.whiten(table["m_b_corr"] - magnitudes) ** 2).sum()
    assert data.chi2(predictions) == pytest.approx([expected], abs=2e-3)
    np.testing.assert_allclose(
        data.expected_summary(predictions), data.summarise(magnitudes[None]), atol=1e-3
    )


@fr.expansion(y=fr.Uniform(-0.4, 0))
def power(z, y):
    """Its D_M is z (1+z)^y."""
    return ((1 + z) ** (1 - y) / (1 + z + y * z)) ** 2


@pytest.mark.parametrize(
    "model",
    [power + "eps_duality", power.with_luminosity(lambda z, x: (1 + z) ** x, x=X, applies_to="supernovae")],
)
def test_an_exact_degeneracy_with_the_expansion_is_refused_until_a_ruler_breaks_it(model):
    with pytest.raises(fr.InputError, match=r"y and \w+ are exactly degenerate"):
        fr.fit(model, "union3")
    check_model(fr.define(model, ["union3", "desi-dr2"]))


@pytest.mark.parametrize(
    ("eta", "applies_to", "data", "message"),
    [
        (lambda z, x: 1 + x, "supernovae", "union3", "x of .* changes nothing"),
        (lambda z, x: x * z, "light", "union3", "is not positive at z = 0 in 100%"),
        (linear, "light and the CMB", "planck-distance", "no CMB spectra, and no other early-time data"),
        (linear, "sirens", "union3", "Unknown applies_to 'sirens'"),
        (lambda z, x: 1 + x * (z > 0.01), "supernovae", ["sh0es", "union3"], r"Use pantheon\+sh0es"),
    ],
)
def test_refusals(eta, applies_to, data, message):
    with pytest.raises(fr.InputError, match=message):
        fr.fit(LCDM.with_luminosity(eta, x=fr.Uniform(0.1, 0.3), applies_to=applies_to), data)


def test_spectra_are_refused_only_if_the_cmb_loses_photons():
    assert not LCDM.with_luminosity(linear, x=X).refusal("spectra")
    assert "loses photons" in LCDM.with_luminosity(linear, x=X, applies_to="light and the CMB").refusal(
        "spectra"
    )
