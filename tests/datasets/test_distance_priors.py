"""Data that depend on H(z) alone cannot tell apart two models that share it."""

from dataclasses import replace
from functools import cache

import camb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import friedmann as fr
from friedmann.cosmology.models.catalogue import MODELS
from friedmann.cosmology.standard import STANDARD
from friedmann.datasets.dataset import Conditional
from friedmann.parameters.priors import Prior
from friedmann.theory import Predictions
from tests.cosmology.universes import PLANCK, universes

EARLY = ("bbn", "planck-distance", "planck-early")
LATE = ("chronometers", "desi-dr2", "union3", "sh0es")
dataset = cache(fr.load_dataset)
USERS = [
    fr.equation_of_state(lambda z, a: -1 + a * np.sin(z / (1 + z)), a=fr.Uniform(-1, 1)),
    fr.dark_energy(lambda z, a: 1 + a * ((1 + z) ** 3 - 1), a=fr.Uniform(-0.05, 0.1)),
    fr.expansion(
        lambda z, fluids, Omega_de, a: fluids * (1 + a) + Omega_de * (1 + a) - a, a=fr.Uniform(0, 0.01)
    ),
    fr.potential(lambda phi, a: 1 + a * phi, a=fr.Uniform(0, 1)),
]


def predictions(model, **values):
    background = universes(model, **values)
    return Predictions(background.model, background.given)


def refused(data, universe):
    return isinstance(data, Conditional) and any(
        broken.any() for broken in data.violations(universe).values()
    )


def assert_alike(one, other, names):
    for data in map(dataset, names):
        assert refused(data, one) == refused(data, other)
        if not refused(data, one):
            assert_allclose(data.chi2(one), data.chi2(other), rtol=1e-4, atol=1e-3, err_msg=data.facts.name)


@pytest.mark.parametrize(
    "model", [*(m for m in MODELS.values() if not m.refusal("horizon")), *USERS], ids=lambda m: m.name
)
@settings(max_examples=3)
@given(st.floats(0.3, 0.7), st.floats(0.05, 0.3), st.floats(0, 0.5))
def test_one_expansion_history_has_one_chi2_however_its_budget_is_named(model, place, matter, mass):
    """Each model against a twin that has other dark matter and neutrinos, and calls the rest dark energy."""
    choices = {
        name: model.defaults.get(name, STANDARD.get(name) and STANDARD[name].default)
        for name in model.parameters
    }
    own = {
        name: each.from_unit(np.array([place])) for name, each in choices.items() if isinstance(each, Prior)
    }
    own |= {"Omega_k": 0.02 if isinstance(model.defaults.get("Omega_k"), Prior) else 0.0}
    original = predictions(model, **PLANCK | own)
    if not original.physical.all():
        return

    def e2(z, fluids):
        return np.reshape(original.e2(np.ravel(z)), np.shape(z))

    twin = {"omega_cdm": matter, "m_nu": mass, "Omega_k": own["Omega_k"]}
    assert_alike(original, predictions(fr.expansion(e2), **PLANCK | twin), EARLY + LATE)


@given(st.floats(-0.3, 0.3), st.floats(0.1, 0.14))
@settings(max_examples=10)
def test_the_interacting_vacuum_is_wcdm(xi, omega_cdm):
    vacuum = predictions("interacting", **PLANCK | {"omega_cdm": omega_cdm}, xi=xi)
    exchanged = vacuum.values["Omega_de"][0] * xi / (3 - xi) * 0.674**2
    fluid = predictions("wcdm", **PLANCK | {"omega_cdm": omega_cdm - exchanged}, w0=xi / 3 - 1)
    assert not refused(dataset("planck-distance"), vacuum)
    assert_alike(vacuum, fluid, EARLY + LATE)


def test_the_summaries_are_cambs():
    peer = camb.get_background(camb.set_params(H0=67.4, ombh2=0.0224, omch2=0.12, mnu=0.06, nnu=3.044))
    derived, universe = peer.get_derived_params(), predictions("lcdm", **PLANCK)
    theta = derived["thetastar"] / 100
    shift = peer.Params.omegam**0.5 * 67.4 * derived["DAstar"] * 1000 / 299792.458
    assert_allclose(dataset("planck-early").predict(universe)[0], [theta, 0.0224, 0.1424], rtol=2e-5)
    assert_allclose(
        dataset("planck-distance").predict(universe)[0], [shift, np.pi / theta, 0.0224], rtol=2e-5
    )


def test_no_false_detections():
    data = ["desi-dr2", "planck-distance"]
    xi = fr.fit("interacting", data)["xi"]
    assert (xi.mean, xi.sd) == pytest.approx((-0.09, 0.12), abs=0.012)
    assert fr.fit("running-vacuum", data)["nu"].mean < 0
    mass = fr.fit("lcdm", data, priors={"m_nu": (0, 3)})["m_nu"]
    assert mass.limit == "upper"
    assert mass.upper95 < 0.13


def test_the_early_time_prior_reproduces_its_source_s_chains():
    posterior = fr.fit("lcdm", "planck-early")
    chains = {"omega_cdm": (0.11920, 0.001303), "H0": (67.489, 0.585), "r_d": (147.460, 0.279)}
    for name, (mean, sd) in chains.items():
        assert (posterior[name].mean, posterior[name].sd) == pytest.approx((mean, sd), abs=0.05 * sd)


def test_desis_result_with_desis_mean_of_the_early_time_prior():
    ours = dataset("planck-early")
    posterior = fr.fit("cpl", ["desi-dr2", replace(ours, measured=np.append(ours.measured[:2], 0.14208))])
    for name, mean, sd in (("w0", -0.43, 0.22), ("wa", -1.72, 0.64)):
        assert (posterior[name].mean, posterior[name].sd) == pytest.approx((mean, sd), abs=0.1 * sd)


@pytest.mark.parametrize(
    ("model", "summary", "settings"),
    [
        ("early-dark-energy", "planck-distance", {}),
        ("lcdm", "planck-early", {"priors": {"N_eff": (2, 5)}}),
        ("lcdm", "bbn", {"priors": {"N_eff": (2, 5)}}),
        ("lcdm", "planck-distance", {"fixed": {"N_eff": 3.5}}),
    ],
)
def test_where_a_summary_does_not_hold_the_fit_is_refused(model, summary, settings):
    advice = r"--data planck\)" if model == "lcdm" else "axion-ede"
    with pytest.raises(fr.InputError, match=f"{summary} does not hold.*{advice}"):
        fr.fit(model, ["desi-dr2", summary], **settings)


def test_an_early_field_spoils_the_cmbs_summaries_but_not_nucleosynthesis():
    universe = predictions("axion-ede", **PLANCK, f_EDE=0.05, log10_z_c=3.5, theta_i=2)
    assert [refused(dataset(name), universe) for name in EARLY] == [False, True, True]
