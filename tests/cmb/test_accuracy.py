"""The spectra against CAMB, against CLASS's own integrals, and against the background."""

import numpy as np
import pytest

import friedmann as fr
from friedmann.cmb.theory import Settings, spectra
from friedmann.cosmology.models.catalogue import lcdm
from friedmann.datasets.cmb.likelihood import GaussianShape
from friedmann.theory import SPECTRUM_NAMES, Predictions
from friedmann.theory.solver.settings import HIGH, STANDARD
from friedmann.theory.spectra import complete

pytestmark = pytest.mark.solver

FIDUCIAL = {
    "H0": 67.32,
    "omega_b": 0.022383,
    "omega_cdm": 0.12011,
    "logA": 3.0448,
    "n_s": 0.96605,
    "tau": 0.0543,
}
EARLY = {"H0": 72, "omega_cdm": 0.13, "f_EDE": 0.12, "log10_z_c": 3.56, "theta_i": 2.83}
TT_EE = [0, 2]


def ours(model=lcdm, settings=STANDARD, **values):
    return fr.spectrum(model, FIDUCIAL | values, settings)


def cambs(adjust=lambda settings: None, **options):
    """Rows as in `Spectrum`, and the derived quantities."""
    import camb

    fiducial = {"H0": 67.32, "ombh2": 0.022383, "omch2": 0.12011, "As": 1e-10 * np.exp(3.0448), "ns": 0.96605}
    fixed = {"tau": 0.0543, "lmax": 3200, "lens_potential_accuracy": 2, "halofit_version": "mead2020"}
    settings = camb.set_params(**fiducial | fixed | options)
    adjust(settings)
    results = camb.get_results(settings)
    last = (fixed | options)["lmax"] - 100
    lensed = results.get_lensed_scalar_cls(last, CMB_unit="muK")[2:, [0, 3, 1, 2]].T
    return np.vstack([lensed, results.get_lens_potential_cls(last)[2:, 0]]), results.get_derived_params()


def whitened(dataset, d_ell):
    """The band powers of a dataset's Gaussian parts, in units of their errors."""
    by_name, values = dict(zip(SPECTRUM_NAMES, d_ell, strict=True)), dict.fromkeys(dataset.parameters, 1.0)
    return np.concatenate(
        [
            part.shape.noise.whitening
            @ np.concatenate([bands.model(lambda w: w.apply(by_name), values) for bands in part.bands])
            for part in dataset.parts
            if isinstance(part.shape, GaussianShape)
        ]
    )


def separation(dataset, first, second):
    """δᵀC⁻¹δ."""
    return np.sum((whitened(dataset, first) - whitened(dataset, second)) ** 2)


def rms(values):
    return np.sqrt(np.mean(values[..., :2507] ** 2, axis=-1))


@pytest.fixture(scope="module")
def data(data_folder):
    planck, lensing = fr.define("lcdm", ["planck", "act-planck-spt-lensing"]).datasets
    return {"planck": planck, "lensing": lensing, "p-act": fr.define("lcdm", ["p-act"]).datasets[0]}


@pytest.fixture(scope="module")
def plain():
    """ΛCDM, ours and CAMB's."""
    return ours().d_ell, cambs()[0]


def test_each_precision_is_as_good_as_its_data_need(data, data_folder):
    precise = np.loadtxt(data_folder / "test_spectra/fiducial_lcdm.txt")[:, 1:].T
    standard, high = ours(), ours(settings=HIGH)
    assert separation(data["p-act"], high.d_ell, precise) < 0.2
    assert separation(data["planck"], standard.d_ell, precise) < 0.2
    for spectrum in (standard, high):
        assert separation(data["lensing"], spectrum.d_ell, precise) < 0.05
        np.testing.assert_allclose(
            spectrum.d_ell[[0, 2, 3, 4]], precise[[0, 2, 3, 4], : len(spectrum.ell)], rtol=0.025
        )
    assert standard.derived["r_drag"] == pytest.approx(147.0593, abs=0.01)
    assert standard.derived["sigma8"] == pytest.approx(0.812, abs=5e-4)


@pytest.mark.parametrize(
    ("model", "values", "options"),
    [
        (
            "cpl",
            {"H0": 66.85, "w0": -0.75, "wa": -0.85, "alpha_s": -0.01},
            {"w": -0.75, "wa": -0.85, "dark_energy_model": "ppf", "nrun": -0.01},
        ),
        ("lcdm", {"H0": 65.2, "m_nu": 0.3, "N_massive": 3}, {"mnu": 0.3, "num_massive_neutrinos": 3}),
        ("lcdm", {"H0": 54, "Omega_k": -0.044, "A_lens": 1.2}, {"omk": -0.044, "Alens": 1.2}),
    ],
)
def test_extensions_change_the_spectra_as_in_camb_and_agree_with_the_background(
    model, values, options, data, plain
):
    spectrum, (expected, derived) = ours(model, **values), cambs(H0=values["H0"], **options)
    assert separation(data["planck"], spectrum.d_ell - plain[0], expected - plain[1]) < 0.06
    assert separation(data["lensing"], spectrum.d_ell - plain[0], expected - plain[1]) < 0.05
    np.testing.assert_allclose(spectrum.d_ell[TT_EE, :30], expected[TT_EE, :30], rtol=0.012)
    model = fr.load_model(model)
    background = Predictions(model, complete(model, FIDUCIAL | values))
    assert spectrum.derived["theta_star"] == pytest.approx(derived["thetastar"], rel=3e-5)
    assert spectrum.derived["theta_star"] == pytest.approx(background.last_scattering.theta[0], rel=5e-5)
    assert spectrum.derived["r_drag"] == pytest.approx(background.r_d[0], rel=2e-4)


def test_open_space_is_that_of_a_precise_camb():
    """At its default precision CAMB itself is off by 0.2% around the first peak."""
    precise = {"lmax": 500, "AccuracyBoost": 2, "lens_potential_accuracy": 0}
    expected = cambs(H0=80, omk=0.025, **precise)[0][0, 28:399] / cambs(**precise)[0][0, 28:399]
    np.testing.assert_allclose((ours(H0=80, Omega_k=0.025).tt / ours().tt)[28:399], expected, rtol=4e-4)


def test_three_massive_neutrinos_allow_a_low_n_eff():
    nearly_massless, massless = (ours(N_eff=2.6, m_nu=mass, N_massive=3).d_ell for mass in (1e-4, 0))
    assert rms(nearly_massless[TT_EE] / massless[TT_EE] - 1).max() < 0.002


def test_heavy_neutrinos_are_cambs():
    derived = fr.spectrum(lcdm, {"m_nu": 1.5, "N_massive": 3}).derived
    assert derived["theta_star"] == pytest.approx(1.07547, rel=1e-4)
    assert derived["r_drag"] == pytest.approx(145.943, rel=1e-4)
    assert derived["sigma8"] == pytest.approx(0.588, rel=0.001)


def test_the_far_damping_tail_is_that_of_a_camb_that_lenses_far_enough():
    """CAMB 2.0.5 at ACT's precision and a `lens_output_margin` of 5000. With ACT's 2050, EE is 2.7% lower."""
    expected = [
        [0.304275, 0.243215],
        [3.53569e-3, 2.72658e-3],
        [2.76914e-3, 2.25593e-3],
        [2.31732e-10, 1.91086e-10],
    ]
    ours_there = ours(settings=Settings(ell_max=9000)).d_ell[[0, 2, 3, 4]][:, [7998, 8998]]
    np.testing.assert_allclose(ours_there, expected, rtol=0.005)


def test_closed_space_is_smooth_in_the_parameters(data):
    x = np.linspace(-1, 1, 5)
    line = spectra(lcdm, FIDUCIAL | {"Omega_k": -0.044 + 0.003 * x, "H0": 54 + 0.62 * x}, STANDARD)
    bands = np.array([whitened(data["planck"], spectrum.d_ell) for spectrum in line])
    scatter_in_chi2 = 2 * np.sqrt(np.linalg.lstsq(np.vander(x, 3), bands)[1].sum() / 2)
    assert scatter_in_chi2 < 0.05


def test_the_integrals_and_the_lensing_are_those_of_class():
    own, stock = (ours(settings=Settings(nonlinear=False, stock=stock), m_nu=0) for stock in (False, True))
    assert rms(own.d_ell[TT_EE] / stock.d_ell[TT_EE] - 1).max() < 0.002
    np.testing.assert_allclose(own.pp[8:], stock.pp[8:], rtol=0.003)


def test_a_users_dark_energy_changes_the_spectra_as_it_does_in_camb(plain):
    def tabulate(settings):
        a = np.geomspace(1e-8, 1, 1000)
        settings.DarkEnergy.set_w_a_table(a, -1 - (1 + np.tanh(-np.log10(a))) / (3 * np.log(10)))

    change = (ours(fr.dark_energy(lambda z: 1 - np.tanh(np.log10(1 + z)))).d_ell / plain[0])[TT_EE]
    expected = (cambs(tabulate, dark_energy_model="ppf")[0] / plain[1])[TT_EE]
    assert rms(expected - 1).min() > 0.02
    assert rms(change - expected).max() < 0.002
    # Perturbations of the dark energy show at the lowest multipoles alone.
    assert abs(change - expected)[0, :10].max() < 0.005


def test_early_dark_energy_is_cambs_and_a_user_can_write_it(plain):
    spectrum = ours("axion-ede", **EARLY)
    field = {
        "dark_energy_model": "EarlyQuintessence",
        "n": 3,
        "zc": 10**3.56,
        "fde_zc": 0.12,
        "theta_i": 2.83,
    }
    expected, derived = cambs(H0=72, omch2=0.13, **field)
    assert rms((spectrum.d_ell / plain[0] / (expected / plain[1]))[[0, 2, 4]] - 1).max() < 0.003
    assert spectrum.derived["r_drag"] == pytest.approx(derived["rdrag"], rel=5e-4)

    @fr.potential(start=lambda theta_i: theta_i, peak=lambda f_EDE, log10_z_c: (f_EDE, 10**log10_z_c))
    def mine(phi):
        return np.sin(phi / 2) ** 6

    np.testing.assert_allclose(ours(mine, **EARLY).d_ell[TT_EE], spectrum.d_ell[TT_EE], rtol=1e-4)


def test_a_thawing_field_is_cambs_fluid_with_the_speed_of_light(plain):
    model, log_a = fr.potential(lambda phi: np.exp(-1.2 * phi)), np.linspace(-7, 0, 1000)
    density = Predictions(model, complete(model, FIDUCIAL)).dark_energy(np.expm1(-log_a))[0]
    w = np.maximum(-1 - np.gradient(np.log(density), log_a, edge_order=2) / 3, -1 + 1e-7)
    expected = cambs(lambda settings: settings.DarkEnergy.set_w_a_table(np.exp(log_a), w))[0] / plain[1]
    change = ours(model).d_ell / plain[0]
    assert rms((change / expected)[[0, 2, 4]] - 1).max() < 0.002
    np.testing.assert_allclose(change[0, :30], expected[0, :30], rtol=0.002)


def test_a_running_written_by_hand_is_alpha_s():
    by_hand = lcdm.with_primordial(lambda k, running: np.exp(running / 2 * np.log(k / 0.05) ** 2))
    rows = [0, 2, 3, 4]
    np.testing.assert_allclose(
        ours(by_hand, running=-0.02).d_ell[rows], ours(alpha_s=-0.02).d_ell[rows], rtol=1e-4
    )


def test_a_sinusoidal_feature_changes_the_spectra_as_in_camb(plain):
    def ratio(k):
        return 1 + 0.05 * np.sin(30 * np.log(k / 0.05))

    def tabulate(settings):
        k = np.geomspace(1e-6, 100, 10_000)
        power = settings.scalar_power(k) * ratio(k)
        settings.set_initial_power_table(k, power, effective_ns_for_nonlinear=0.96605)

    change = (ours(lcdm.with_primordial(ratio)).d_ell / plain[0])[TT_EE]
    expected = (cambs(tabulate, lSampleBoost=6)[0] / plain[1])[TT_EE]
    assert rms(expected - 1).min() > 0.005
    assert rms(change - expected).max() < 0.002
