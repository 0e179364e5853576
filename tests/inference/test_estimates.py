import numpy as np
import pytest
from scipy import stats

import friedmann as fr
from friedmann.inference.digits import percent
from friedmann.inference.posterior import posterior_from_samples
from friedmann.inference.prior_limits import prior_limits
from friedmann.inference.target import Target
from friedmann.parameters.space import ParameterSpace

COUNT = 20_000


def posterior(prior, distribution, derived=None, **fields):
    space = ParameterSpace({"x": prior})
    target = Target(
        space, derived=lambda points: {name: f(points[:, 0]) for name, f in (derived or {}).items()}
    )
    points = distribution.rvs(size=(COUNT, 1), random_state=0)
    return target, posterior_from_samples("exact", target, points, np.ones(COUNT), **fields)


def cut(mean, sd, low=0, high=5):
    return stats.truncnorm((low - mean) / sd, (high - mean) / sd, mean, sd)


@pytest.mark.parametrize("peak", [-0.1, 0, 0.04, 0.06])
def test_a_posterior_against_an_edge_is_a_one_sided_limit(peak):
    truth = cut(peak, 0.04)
    _, found = posterior(fr.Uniform(0, 5), truth, {"minus": np.negative})
    assert (found["x"].limit, found["x"].lower95) == ("upper", None)
    assert found["x"].upper95 == pytest.approx(truth.ppf(0.95), rel=0.02)
    assert (found["minus"].limit, found["minus"].lower95) == (
        "lower",
        pytest.approx(-found["x"].upper95, 0.01),
    )


@pytest.mark.parametrize("truth", [cut(0.1, 0.04), cut(2, 0.1), stats.lognorm(0.4, scale=0.1)])
def test_a_posterior_clear_of_its_edges_has_a_central_interval(truth):
    estimate = posterior(fr.Uniform(0, 5), truth)[1]["x"]
    assert estimate.limit is None
    assert (estimate.lower95, estimate.upper95) == pytest.approx(truth.interval(0.95), abs=0.08 * truth.std())


@pytest.mark.parametrize(
    ("prior", "truth"),
    [(fr.Uniform(0, 5), stats.uniform(0, 5)), (fr.LogUniform(1e-4, 1), stats.loguniform(1e-4, 1))],
)
def test_a_posterior_that_is_its_prior_is_no_measurement(prior, truth):
    estimate = posterior(prior, truth)[1]["x"]
    assert (estimate.lower95, estimate.upper95, estimate.limit, estimate.interval95) == (
        *[None] * 3,
        "unconstrained",
    )


def test_an_edge_is_remarked_only_when_reached_and_with_its_effect_on_the_evidence():
    assert not prior_limits(*posterior(fr.Uniform(0, 5), cut(0.2, 0.04), log_evidence=0.0))
    (remark,) = prior_limits(*posterior(fr.Uniform(0, 5), cut(0, 0.04), log_evidence=0.0))
    change = np.log(cut(0, 0.04).sf(0.02) * 5 / 4.98)
    assert (
        remark == f"x: the posterior reaches the prior's edge at 0. "
        f"A lower edge of 0.02 would change ln Z by {change:.1f}."
    )


def test_a_posterior_prints_in_a_few_lines_with_its_limits():
    found = posterior(fr.Uniform(0, 5), cut(0, 0.04), remarks=("Mind this.",))[1]
    assert repr(found).splitlines() == [
        "Posterior (exact)",
        "  x  0.0317 ± 0.0242, < 0.078 (95%)",
        "Mind this.",
    ]


def test_shares_print_as_people_write_them():
    assert [percent(share) for share in (1, 0.9996, 0.73, 3.1e-4)] == ["100%", "over 99%", "73%", "0.031%"]


def test_a_gaussian_prior_that_does_the_measuring_is_remarked_unless_it_is_a_calibration():
    fit = posterior(fr.Gaussian(1, 0.0025), stats.norm(1, 0.0024))
    assert prior_limits(*fit) == ("x is limited more by its Gaussian prior than by the data.",)
    assert prior_limits(*fit, customary=["x"]) == ()


@pytest.mark.parametrize(
    ("below", "above"),
    [
        (1.5, 7),
        (1.85, 7),
        (7, 1.4),
        (0, 1.7),
        (0, 2.3),
        (1, 1.7),
        (1.7, 1.7),
        (1.55, 2.1),
        (1, 2.4),
        (2.2, 2.2),
    ],
)
def test_limits_are_getdists_for_edges_this_many_sigma_from_the_peak(below, above):
    found = posterior(fr.Uniform(-below, above), stats.truncnorm(-below, above))[1]
    theirs = found.to_getdist().getMargeStats().parWithName("x").limits[1]
    ours = found["x"].measured, found["x"].limit == "upper", found["x"].limit == "lower"
    assert ours == (theirs.twotail, theirs.onetail_upper, theirs.onetail_lower)


def mixture(*modes):
    return stats.Mixture(
        [stats.Normal(mu=mean, sigma=sd) for mean, sd, _ in modes], weights=[m[2] for m in modes]
    )


@pytest.mark.parametrize(
    "modes",
    [
        [(-0.96, 0.2, 0.5), (0.96, 0.2, 0.5)],
        [(-3.0, 1.0, 0.5), (6.0, 0.02, 0.5)],
        [(-8.0, 0.1, 0.02), (1.0, 0.5, 0.68), (7.0, 0.6, 0.3)],
    ],
)
def test_separate_modes_are_given_apart(modes):
    points = mixture(*modes).sample((COUNT, 1), rng=np.random.default_rng(0))
    target = Target(ParameterSpace({"x": fr.Uniform(-10, 10)}))
    found = posterior_from_samples("exact", target, points, np.ones(COUNT))["x"]
    np.testing.assert_allclose([(m.mean, m.sd, m.share) for m in found.modes], modes, rtol=0.1)
    assert str(found).count("±") == 1 + len(modes)


@pytest.mark.parametrize(
    "truth",
    [stats.uniform(), stats.arcsine(), stats.lognorm(2), stats.cauchy(), stats.dgamma(1.2), stats.expon()],
)
def test_spikes_tails_and_dips_are_no_modes(truth):
    assert posterior(fr.Gaussian(0, 1e6), truth)[1]["x"].modes == ()


def test_a_low_plateau_that_runs_into_an_edge_gives_a_limit():
    shelf = stats.rv_histogram(([1, 1, 1, 1, 1, 1, 25, 6, 1, 0.1], np.linspace(0, 5, 11)))()
    assert posterior(fr.Uniform(0, 5), shelf)[1]["x"].limit == "upper"


def test_a_limit_that_the_prior_alone_would_give_is_no_limit():
    _, found = posterior(fr.Uniform(0, 1), stats.trapezoid(0, 0.92))
    assert (found["x"].limit, found["x"].upper95, found["x"].interval95) == (None, None, "unconstrained")
