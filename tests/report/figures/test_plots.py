"""Histories, residuals and the figures as Python functions."""

import csv
import re

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM, Flatw0waCDM
from matplotlib.figure import Figure as Canvas

import friedmann as fr
from friedmann.datasets.dataset import Metadata, Panel
from tests.report.examples import folder_of, posterior_of

PLANCK = FlatLambdaCDM(67.36, 0.3153)
SHARP = {"H0": (68, 1e-7), "Omega_m": (0.3, 1e-9), "hrd": (101, 1e-7), "w0": (-0.8, 1e-9), "wa": (-0.6, 1e-9)}
TRUTH = Flatw0waCDM(68, 0.3, w0=-0.8, wa=-0.6)


@pytest.fixture
def axes():
    return Canvas().subplots()


@pytest.fixture
def pyplot():
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")


def test_histories_are_those_of_the_model():
    posterior, z = posterior_of("cpl", at=SHARP), np.array([0, 0.2, 1.0, 3.0])
    w, share, e = TRUTH.w(z), TRUTH.Ode(z), TRUTH.efunc(z)
    q = 0.5 + 1.5 * w * share
    r = 1 + 4.5 * share * w * (1 + w) + 1.5 * share * -0.6 / (1 + z)
    expected = {"H": 68 * e, "E": e, "w": w, "rho_de": TRUTH.de_density_scale(z), "Omega_de": share, "q": q}
    expected |= {"r": r, "s": (r - 1) / (3 * q - 1.5)}
    for name, values in expected.items():
        assert fr.history(posterior, name, z).median == pytest.approx(values, rel=2e-3, abs=2e-3), name
    assert fr.history(posterior, "Om", z[1:]).median == pytest.approx((e**2 - 1)[1:] / ((1 + z[1:]) ** 3 - 1))


def test_bands_are_the_posteriors_percentiles_in_python_and_in_the_run(fitted):
    folder, posterior, _ = fitted
    rows = list(csv.DictReader((folder / "history.csv").open()))
    for quantity, estimate in (("H", posterior["H0"]), ("w", posterior["w0"])):
        band, row = fr.history(folder, quantity), next(row for row in rows if row["quantity"] == quantity)
        for part in ("lower95", "lower", "median", "upper", "upper95"):
            assert getattr(band, part)[0] == pytest.approx(getattr(estimate, part), abs=0.15 * estimate.sd)
            assert float(row[part]) == pytest.approx(getattr(band, part)[0], rel=1e-5)


def test_a_users_model_keeps_its_bands_and_needs_its_code_only_beyond_them(tmp_path):
    model = fr.dark_energy(lambda z, a: (1 + z) ** a, a=fr.Uniform(-1, 1))
    folder = folder_of(tmp_path, model, "desi-dr2", at={"a": (0.3, 1e-9)})
    assert fr.history(folder, "w", [0.5, 2]).median == pytest.approx(-0.9, abs=1e-4)
    assert fr.history(folder, "rho_de", [9], model=model).median == pytest.approx(10**0.3)
    for quantity, z, message in (
        ("w", [9], "pass its model"),
        ("H", None, "does not determine H"),
        ("w", [-1], "above −1"),
    ):
        with pytest.raises(fr.InputError, match=message):
            fr.history(folder, quantity, z)


def test_stored_bands_are_not_interpolated_across_a_step(tmp_path):
    model = fr.dark_energy(lambda z, a: np.where(z < 1, 1, a), a=fr.Uniform(0, 3))
    folder = folder_of(tmp_path, model, "desi-dr2", at={"a": (2, 1e-9)})
    assert fr.history(folder, "rho_de", [0, 0.9, 1.1]).median == pytest.approx([1, 1, 2])
    with pytest.raises(fr.InputError, match="too fast there"):
        fr.history(folder, "rho_de", [1.0001])
    assert fr.history(folder, "rho_de", [1.0001], model=model).median == pytest.approx(2)


def test_the_range_covers_a_switch_beyond_the_data():
    (name,) = set(fr.define("sign-switching").names) - {"H0", "Omega_m"}
    band = fr.history(posterior_of("sign-switching", at={name: 2.8}), "rho_de")
    w = fr.history(posterior_of("sign-switching", at={name: (2.8, 0.01)}), "w", np.linspace(2.7, 2.9, 21))
    assert np.array([w.lower95, w.upper95]) == pytest.approx(-1)
    assert band.z[-1] > 3 and band.median[[0, -1]] == pytest.approx([1, -1], abs=0.01)


def test_residuals_are_smooth_ratios_to_lcdm(axes):
    posterior = posterior_of("cpl", ["desi-dr2", "chronometers"], at=SHARP)
    z, ratio = fr.plot_residuals(posterior, "DM/DH", axes).lines[0].get_data()

    def alcock_paczynski(cosmology):
        return (cosmology.comoving_distance(z) * cosmology.H(z)).value

    assert len(z) > 100
    assert ratio == pytest.approx(alcock_paczynski(TRUTH) / alcock_paczynski(PLANCK), rel=1e-5)
    points = fr.plot_residuals(posterior, "DV/rd", Canvas().subplots()).lines[2]
    assert len(points.get_xdata()) == 7
    data, drawn = fr.load_dataset("chronometers"), fr.plot_residuals(posterior, "H", Canvas().subplots())
    assert sorted(drawn.lines[2].get_ydata()) == pytest.approx(sorted(data.measured / PLANCK.H(data.z).value))


def test_a_supernova_that_says_nothing_does_not_set_the_scale(axes):
    z = np.geomspace(0.02, 1, 12)
    data = fr.supernova_data(z, TRUTH.distmod(z).value + 3 * (z == 1), np.where(z == 1, 150, 0.05))
    assert np.ptp(fr.plot_residuals(posterior_of("cpl", data, at=SHARP), "mu", axes).get_ylim()) < 0.5


class Spectrum:
    facts = Metadata("bands", 3, "abc", 0.0, 3, fr.Requirements(H0=True))

    def chi2(self, predictions):
        return np.zeros(len(predictions))

    def panels(self, predictions):
        columns = np.array([[100, 200, 300], [5, 9, 4], [1, 2, 0.5], [6, 8, 4]], dtype=float)
        return [Panel(r"$\ell$", name + r" $D_\ell^{TE}$", *columns) for name in ("Planck", "ACT")]


def test_a_spectrum_is_drawn_above_its_residuals_in_sigma(axes):
    posterior = posterior_of(data=[Spectrum(), "chronometers"])
    with pytest.raises(fr.InputError, match="Planck and ACT each measure TE"):
        fr.plot_residuals(posterior, "TE", axes)
    assert fr.plot_residuals(posterior, "TE", axes, data="ACT").texts[0].get_text() == " ACT"
    assert axes.figure.axes[1].lines[1].get_ydata() == pytest.approx([-1, 0.5, 0])


def test_the_w0_wa_panel_marks_lcdm_and_names_the_data(axes):
    runs = [posterior_of("cpl", data) for data in ("desi-dr2", ["desi-dr2", "union3"])]
    fr.plot_contours([posterior_of(), *runs], ax=axes)
    assert [-1, 0] in [line.get_xydata()[0].tolist() for line in axes.lines]
    assert axes.get_xlim()[0] < -1 and axes.get_ylim()[1] > 0
    assert axes.get_legend().get_texts()[1].get_text() == " DESI DR2 + Union3"


def test_a_corner_plot_takes_derived_parameters_and_a_journals_width(pyplot):
    posterior = posterior_of("wcdm", ["desi-dr2", "planck-distance"])
    grid = fr.plot_corner(posterior, ["q0", "w0"], width="column")
    assert (grid[1, 0].get_xlabel(), grid[1, 0].get_ylabel(), grid[0, 1]) == ("$q_{0}$", "$w_{0}$", None)
    assert grid[0, 0].figure.get_figwidth() == 3.4
    assert r"$\Omega_{\mathrm{m}}$" in [each.get_xlabel() for each in fr.plot_corner(posterior)[-1]]
    assert len(fr.plot_history({"mine": posterior}, "q").collections) == 2


def test_runs_are_redrawn_with_no_model_and_never_over_themselves(tmp_path):
    model = fr.dark_energy(lambda z, a: (1 + z) ** a, a=fr.Uniform(-1, 1))
    runs = [folder_of(tmp_path / "a", "lcdm", "desi-dr2"), folder_of(tmp_path / "b", model, "desi-dr2")]
    paths = fr.restyle(*runs, out=tmp_path / "out", parameters=["Omega_m", "a"], width="column", format="svg")
    assert {"corner.svg", "Omega_m-a.svg", "history-w.svg", "data.svg", "table.tex"} <= {
        p.name for p in paths
    }
    assert re.search(r'<svg [^>]*width="244.8pt"', (tmp_path / "out" / "data.svg").read_text())
