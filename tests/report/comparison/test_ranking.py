"""Where Wilks' theorem holds."""

import numpy as np
import pytest
from scipy import stats

import friedmann as fr
from friedmann.cosmology.models.catalogue import MODELS
from friedmann.inference.digits import sigmas_of_chi2
from tests.report.examples import posterior_of

STRONGER = MODELS["lcdm"].with_gravity(lambda z, g: 1 + g / (1 + z), g=fr.Uniform(-1, 1))
RENAMED = fr.formula_model("m*(1+z)**3 + (1 - m)*(1+z)**n")


def ranked(model, baseline="lcdm", data="desi-dr2", **choices):
    base = posterior_of(baseline, data, chi2_min=14.0, count=20)
    return fr.compare(base, posterior_of(model, data, chi2_min=10.0, count=20, **choices))


@pytest.mark.parametrize(
    ("model", "baseline", "choices", "extra"),
    [
        ("wcdm", "lcdm", {}, 1),
        ("olcdm", "lcdm", {}, 1),
        ("ocpl", "lcdm", {}, 3),
        ("chaplygin", "lcdm", {}, 1),
        (STRONGER, "lcdm", {"data": "gold-2018"}, 1),
        ("cardassian", "lcdm", {}, 2),
        (RENAMED, "lcdm", {"priors": {"m": "0.1:0.6", "n": "-1:1"}, "at": {"m": 0.3}}, 1),
        ("cpl", "wcdm", {}, 1),
        ("cpl+m_nu", "lcdm", {"data": ["desi-dr2", "planck-distance"]}, 3),
        ("lcdm", "lcdm", {"data": "gold-2018", "priors": {"mu0": "-1:1"}}, 1),
        ("cpl", "lcdm", {"fixed": {"w0": -1}}, 1),
        ("lcdm", "lcdm", {"priors": {"Omega_k": "-0.2:0.2"}}, 1),
        ("wcdm", "lcdm", {"data": ["desi-dr2", "planck-distance"]}, 1),
        (fr.dark_energy(lambda z, a: 1 + a * z, a=fr.Uniform(-0.3, 0.5)), "lcdm", {}, 1),
    ],
)
def test_a_regular_special_case_has_wilks_significance(model, baseline, choices, extra):
    (ranking,) = ranked(model, baseline, **choices).rankings
    assert ranking.sigma == pytest.approx(stats.norm.isf(stats.chi2.sf(4, extra) / 2)), ranking.no_wilks


@pytest.mark.parametrize(
    ("model", "choices", "reason"),
    [
        ("sign-switching", {}, "not a special case"),
        ("early-dark-energy", {}, "edge of its prior on Omega_e"),
        (STRONGER, {"data": "gold-2018", "priors": {"g": "0.2:1"}}, "not a special case"),
        (MODELS["wcdm"].with_gravity(lambda z: 1.2), {"data": "gold-2018"}, "not a special case"),
        ("pede", {}, "no more parameters"),
        ("wcdm", {"priors": {"w0": "-1:0"}}, "edge of its prior on w0"),
        ("wcdm", {"priors": {"w0": "-0.95:0"}}, "not a special case"),
        ("wcdm", {"priors": {"w0": "-1+-0.1"}}, "Gaussian prior"),
        ("cpl", {"fixed": {"wa": -0.5}}, "not a special case"),
        (fr.dark_energy(lambda z, a: 1 + a * z, a=fr.Uniform(0, 1)), {}, "edge of its prior on a"),
        (
            fr.dark_energy(
                lambda z, a, k: 1 + a * np.sin(k * z), a=fr.Uniform(-0.5, 0.5), k=fr.Uniform(1, 3)
            ),
            {},
            "does not determine a, k",
        ),
        (fr.dark_energy(lambda z, a: 1 + a * z, a=fr.Uniform(-1, 1)).where(lambda a: a >= 0), {}, "a cut"),
    ],
)
def test_elsewhere_the_table_says_why_there_is_none(model, choices, reason):
    comparison = ranked(model, **choices)
    assert (comparison.rows[1].sigma, comparison.rows[1].delta_chi2 < 0) == (None, True)
    assert any("Wilks" in remark and reason in remark for remark in comparison.report.remarks)
    assert "n/a" in comparison.report.headline[0].rows[1]


def test_a_baseline_that_its_own_prior_holds_gives_no_significance():
    held = posterior_of("lcdm", "desi-dr2", {"Omega_m": 0.325}, {"Omega_m": "0.325:0.5"}, chi2_min=20.0)
    (ranking,) = fr.compare(held, posterior_of("wcdm", "desi-dr2", chi2_min=10.0)).rankings
    assert ranking.sigma is None and "priors on Omega_m differ" in ranking.no_wilks


def test_significance_does_not_underflow():
    assert [sigmas_of_chi2(x, 1) for x in (-1, 9, 3600)] == pytest.approx([0, 3, 60], abs=1e-4)
