"""P(k, z) against CAMB, and against what it must obey."""

import numpy as np
import pytest

import friedmann as fr
from friedmann.cli.spectrum import spectrum as spectrum_command
from tests.datasets.shear.points import COSMOLOGIES, predictions_from, solved_power

K = np.geomspace(1e-3, 5, 12)


def ripple(k):
    return 1 + 0.05 * np.sin(30 * np.log(k))


RIPPLED = fr.load_model("lcdm").with_primordial(ripple)


@pytest.mark.solver
@pytest.mark.parametrize(("model", "values"), [("lcdm", {}), ("cpl", {"w0": -0.8, "wa": -0.6})])
@pytest.mark.parametrize("column", ["linear", "hmcode"])
def test_it_is_cambs(reference_folder, model, values, column):
    table = np.genfromtxt(reference_folder / "physics/matter_power.tsv", names=True, dtype=None)
    rows = table[table["model"] == model]
    k, z = np.unique(rows["k"]), np.unique(rows["z"])
    ours = fr.matter_power(model, values, k=k, z=z, nonlinear=column == "hmcode")
    assert ours.ravel() == pytest.approx(rows[column], rel=0.004)


@pytest.mark.solver
def test_weyl_obeys_poisson_and_neutrinos_do_not_cluster_on_small_scales():
    values, z = {"m_nu": 0.3, "N_massive": 3}, np.array([0, 1.0])
    matter, cold, weyl = (
        fr.matter_power("lcdm", values, k=K, z=z, of=of) for of in ("matter", "cold", "weyl")
    )
    omega_cold = 0.1201035 + 0.02237737
    omega_m = omega_cold + 0.3 / 93.14
    assert weyl / matter / (1.5 * omega_m / 2997.92458**2 * (1 + z[:, None])) ** 2 == pytest.approx(
        1, abs=1e-3
    )
    assert (matter / cold)[:, -1] == pytest.approx((omega_cold / omega_m) ** 2, rel=3e-4)


@pytest.mark.solver
def test_s8_sets_the_amplitude():
    k, h = np.geomspace(1e-4, 5, 1500), 0.6732178
    (power,), x = fr.matter_power("lcdm", {"S8": 0.7}, k=k), 8 / h * k
    variance = np.trapezoid(power * (3 * (np.sin(x) - x * np.cos(x)) / x**3) ** 2 * k**3, np.log(k))
    omega_m = (0.1201035 + 0.02237737 + 0.06 / 93.14) / h**2
    assert np.sqrt(variance / (2 * np.pi**2) * omega_m / 0.3) == pytest.approx(0.7, rel=2e-4)


@pytest.mark.solver
def test_a_fast_primordial_oscillation_is_not_averaged_away():
    ratio = fr.matter_power(RIPPLED, k=K) / fr.matter_power("lcdm", k=K)
    assert ratio[0] == pytest.approx(ripple(K), rel=2e-3)


@pytest.mark.solver
def test_the_command_writes_a_column_for_each_redshift(tmp_path):
    spectrum_command(out=tmp_path / "p.txt", of="matter", z=[1.0, 0.0], linear=True)
    k, *columns = np.loadtxt(tmp_path / "p.txt").T
    assert columns == pytest.approx(
        fr.matter_power("lcdm", k=np.geomspace(1e-4, 10, len(k)), z=[1, 0]), rel=1e-6
    )


@pytest.mark.parametrize(
    ("model", "values", "keywords", "words"),
    [
        ("lcdm", {}, {"k": 1e3}, "k from"),
        ("lcdm", {}, {"k": []}, "k from"),
        ("lcdm", {}, {"k": 1, "z": np.nan}, "z from"),
        ("lcdm", {}, {"k": 1, "of": "baryons"}, "cold"),
        ("lcdm", {"log10_T_AGN": 7.8}, {"k": 1}, "non-linear"),
        ("lcdm", {"S8": 0.8, "logA": 3}, {"k": 1}, "S8 and logA"),
        ("lcdm", {"w_dm": 1e-4}, {"k": 1, "nonlinear": True}, "HMcode"),
        ("interacting", {"xi": 0.1}, {"k": 1, "nonlinear": True}, "HMcode"),
    ],
)
def test_refusals(model, values, keywords, words):
    with pytest.raises(fr.InputError, match=words):
        fr.matter_power(model, values, **keywords)


def asking(**keywords):
    @fr.likelihood
    def survey(universe):
        return -0.5 * (np.log(universe.P(K, [0.5, 2], **keywords) / 1e3) ** 2).sum()

    return survey


@pytest.mark.solver
@pytest.mark.parametrize(
    ("model", "keywords"),
    [("lcdm", {"nonlinear": True, "of": "weyl"}), (RIPPLED, {"of": "cold"})],
)
def test_a_likelihood_is_given_the_same_spectrum(model, keywords):
    data, values = asking(**keywords), COSMOLOGIES["fiducial"]
    needs = fr.define(model, data).requirements
    assert needs.solver and not needs.cmb
    universe = predictions_from(solved_power(needs.outputs, values, model), needs.outputs, values, model)
    direct = fr.matter_power(model, values, k=K, z=[0.5, 2], **keywords)
    assert np.exp(universe.output(needs.outputs[0].name)[0]) == pytest.approx(direct.ravel(), rel=2e-3)
    assert data.chi2(universe)[0] == pytest.approx((np.log(direct / 1e3) ** 2).sum(), rel=1e-3)


def test_a_likelihood_is_refused_what_cannot_be_emulated():
    with pytest.raises(fr.InputError, match="HMcode"):
        fr.define(RIPPLED, asking(nonlinear=True))
    with pytest.raises(fr.InputError, match="same k"):
        fr.define("lcdm", fr.likelihood(lambda universe, H0: -universe.P(0.1 * H0 / 100)))
