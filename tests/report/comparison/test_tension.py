from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import friedmann as fr
from friedmann.inference.difference import difference_from_zero
from tests.report.examples import folder_of, posterior_of

COUNT = 20_000
ONES = [np.ones(COUNT)] * 2


def gaussian(mean, covariance, seed):
    """Draws with exactly these moments."""
    noise = np.random.default_rng(seed).normal(size=(COUNT, len(mean)))
    noise -= noise.mean(axis=0)
    return (
        mean
        + noise
        @ np.linalg.inv(np.linalg.cholesky(noise.T @ noise / COUNT)).T
        @ np.linalg.cholesky(covariance).T
    )


@pytest.mark.parametrize(("dimension", "distance"), [(1, 0.3), (2, 3), (3, 8), (6, 4)])
def test_gaussians_give_the_closed_form(dimension, distance):
    rng = np.random.default_rng(dimension)
    first, second = (root @ root.T for root in rng.normal(size=(2, dimension, dimension + 2)))
    offset = distance * rng.normal(size=dimension)
    chi2 = offset @ np.linalg.solve(first + second, offset)
    points = gaussian(offset, first, 1), gaussian(0 * offset, second, 2)
    expected = stats.norm.isf(stats.chi2.sf(chi2, dimension) / 2)
    assert difference_from_zero(points, ONES, [None, None]) == pytest.approx((expected, expected), rel=1e-6)


@pytest.mark.parametrize("point", [(0, 1.5), (2.5, 6.25), (1, -0.5)])
def test_a_curved_posterior_gives_the_mass_below_its_density(point):
    """x ~ N(0, 1) and y − x² ~ N(0, 0.5²), against a narrow posterior. Its density is Gaussian in those."""
    x, y = np.random.default_rng(0).normal(size=(2, COUNT))
    points = np.column_stack([x, x**2 + y / 2]), gaussian(np.array(point), 1e-4 * np.eye(2), 1)
    chi2 = point[0] ** 2 + 4 * (point[1] - point[0] ** 2) ** 2
    expected = stats.norm.isf(stats.chi2.sf(chi2, 2) / 2)
    sigma, as_gaussian = difference_from_zero(points, ONES, [None, None])
    assert sigma == pytest.approx(expected, abs=0.3)
    assert abs(as_gaussian - expected) > 1


def test_two_fits_are_compared_in_all_that_both_measure(tmp_path):
    late = folder_of(tmp_path, data="desi-dr2", at={"Omega_m": (0.29, 0.003), "hrd": (102, 0.5)})
    early = posterior_of(data="planck-distance")
    found = fr.tension(late, early)
    assert found.parameters == ("Omega_m", "hrd")
    pairs = [np.array([p.samples["Omega_m"], p.samples["hrd"]]) for p in (fr.load(late), early)]
    offset = pairs[0].mean(axis=1) - pairs[1].mean(axis=1)
    chi2 = offset @ np.linalg.solve(sum(np.cov(pair, ddof=0) for pair in pairs), offset)
    assert found.p_value == pytest.approx(np.exp(-chi2 / 2))
    assert fr.tension(early, late, "hrd").parameters == ("hrd",)
    with pytest.raises(fr.InputError, match="follows from the others"):
        fr.tension(late, early, ["Omega_m", "Omega_Lambda"])
    with pytest.raises(fr.InputError, match="H0"):
        fr.tension(late, early, ["H0"])


def test_fits_that_share_data_are_refused():
    whole = fr.load_dataset("chronometers")
    part = fr.hubble_data(whole.z[:5], whole.measured[:5], whole.sigma[:5], name="mine")
    pairs = [
        ("desi-dr1", "desi-dr2", "they share"),
        (["desi-dr2", "union3"], ["chronometers", "union3"], "both use union3"),
        ("chronometers", part, "they share 5 of their rows"),
    ]
    for first, second, reason in pairs:
        with pytest.raises(fr.InputError, match=f"not independent.*{reason}"):
            fr.tension(posterior_of(data=first), posterior_of(data=second))


def test_a_reprint_or_a_prior_with_the_other_fit_s_numbers_is_refused():
    full = fr.bao_data([0.45, 0.45], [11.7432, 0.4713], [0.2114, 0.0412], quantity=["DM", "fsigma8"])
    with pytest.raises(fr.InputError, match="share 1 of their rows"):
        fr.tension(
            posterior_of(data=full), posterior_of(data=fr.bao_data([0.45], 11.74, 0.21, quantity="DM"))
        )
    with pytest.raises(fr.InputError, match="the result of sh0es"):
        fr.tension(
            posterior_of(priors={"H0": "73.04+-1.04"}, data="chronometers"), posterior_of(data="sh0es")
        )


def test_runs_that_keep_only_digests_of_their_rows_are_still_compared():
    def older(posterior):
        return replace(posterior, curves={"rows/0": posterior.curves["rows/0"][[0, 2]]})

    whole = posterior_of(data="chronometers")
    part, apart = (posterior_of(data=fr.hubble_data([z, 2.4], [69, 230], [12, 8])) for z in (0.09, 0.03))
    for first, reason in (older(whole), "of their rows"), (whole, "fitted again"):
        with pytest.raises(fr.InputError, match=reason):
            fr.tension(first, older(part))
    assert fr.tension(whole, older(apart)).sigma < 5


def test_a_table_that_shares_a_supernova_with_a_release_is_refused(data_folder):
    mine = fr.supernova_data([0.02, 0.5, 0.9], [34.7, 42.3, 43.8], [0.2] * 3)
    release = posterior_of(data="pantheon+")
    assert fr.tension(release, posterior_of(data=mine)).sigma < 0.1
    named = replace(mine, load_names=lambda: ["SN 2009ds", "a", "b"])
    with pytest.raises(fr.InputError, match="share 1 of their supernovae"):
        fr.tension(release, posterior_of(data=named))


def test_a_shared_gaussian_prior_another_model_or_a_failed_fit_gives_no_tension():
    first, second = (
        posterior_of(data=data, priors={"Omega_m": "0.3+-0.01"}) for data in ("chronometers", "sh0es")
    )
    assert fr.tension(first, second).parameters == ("H0",)
    for other, names, message in [
        (second, ["Omega_m"], "same Gaussian prior"),
        (posterior_of("wcdm", "desi-dr2"), [], "in one model"),
        (replace(second, checks=(fr.Check("precision", False, ""),)), [], "failed its check of precision"),
    ]:
        with pytest.raises(fr.InputError, match=message):
            fr.tension(first, other, names)
