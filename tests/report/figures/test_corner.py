import numpy as np
import pytest
from matplotlib.figure import Figure as Canvas
from scipy import stats

import friedmann as fr
from friedmann.inference.posterior import Estimate, posterior_from_estimates, posterior_from_samples
from friedmann.inference.target import Target
from friedmann.parameters.space import ParameterSpace
from friedmann.report.figures import densities
from friedmann.report.figures.corner import corner_figure

COUNT = 40_000
ONES = np.ones(COUNT)


def drawn(figure):
    canvas = Canvas(figure.size)
    figure.draw(canvas)
    return canvas.axes


def normal(*shape):
    return np.random.default_rng(1).normal(size=(*shape, COUNT))


def test_a_marginal_is_right_at_a_prior_edge():
    samples = np.abs(normal())
    x, density = densities.marginal(samples, ONES, densities.window(samples, ONES, low=0))
    assert x[0] < 0.02
    assert density == pytest.approx(stats.halfnorm.pdf(x), abs=0.02)


def test_a_marginal_uses_the_weights_and_resolves_narrow_modes():
    left = np.arange(COUNT) % 2 == 0
    samples, weights = 0.1 * normal() + np.where(left, -2, 2), np.where(left, 3.0, 1.0)
    x, density = densities.marginal(samples, weights, densities.window(samples, weights))
    assert density == pytest.approx(
        0.75 * stats.norm.pdf(x, -2, 0.1) + 0.25 * stats.norm.pdf(x, 2, 0.1), abs=0.1
    )


@pytest.mark.parametrize(
    ("correlation", "allows"),
    [(0.9999, lambda x, y: x < np.inf), (0.6, lambda x, y: y > 0), (0.0, lambda x, y: x + y < 0)],
    ids=["thin", "against an edge", "against a joint cut"],
)
def test_contours_follow_the_true_ellipses(correlation, allows):
    """A cut through a Gaussian's centre leaves its 68% and 95% regions at χ² = 2.28 and 5.99."""
    x, noise = normal(2)
    y = correlation * x + np.sqrt(1 - correlation**2) * noise
    x, y = np.where(allows(x, y), [x, y], [-x, -y])
    surface = densities.joint(x, y, ONES, densities.window(x, ONES), allows)
    chi2 = surface.x**2 + (surface.y - correlation * surface.x) ** 2 / (1 - correlation**2)
    allowed = allows(surface.x, surface.y)
    for level, expected in zip(surface.levels, (5.99, 2.28), strict=True):
        assert np.sqrt(chi2[allowed & (surface.density > level)].max()) < 1.05 * np.sqrt(expected)
        assert np.sqrt(chi2[allowed & (surface.density < level)].min()) > 0.95 * np.sqrt(expected)


def test_the_corner_plot_draws_decades_on_a_log_scale_and_names_powers_of_ten():
    space = ParameterSpace({"a": fr.LogUniform(1e-6, 1), "Omega_Lambda2": fr.Gaussian(0, 1e-7)})
    points = space.sample(np.random.default_rng(0), COUNT)
    posterior = posterior_from_samples("exact", Target(space), points, ONES)
    marginal, joint, last = drawn(corner_figure({"exact": posterior}, space=space))
    assert joint.get_xlim() == pytest.approx((-6, 0))
    assert marginal.lines[0].get_ydata().min() > 0.9
    assert "log" in joint.get_xlabel()
    assert "10^{-7}" in last.get_xlabel()
    assert [
        float(label.get_text().replace("−", "-")) * 1e-7 for label in last.get_xticklabels()
    ] == pytest.approx(last.get_xticks())


def test_a_collapsed_posterior_still_draws():
    space = ParameterSpace({"a": fr.Uniform(0, 1), "b": fr.Uniform(0, 1)})
    for points in (np.full((50, 2), 0.5), np.array([[0.0, 1.0]])):
        posterior = posterior_from_samples("stuck", Target(space), points, np.ones(len(points)))
        assert len(drawn(corner_figure({"stuck": posterior}))) == 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "points",
    [
        lambda u: (0 * u + 0.01, u),
        lambda u: (u, 0 * u - 3),
        lambda u: (u, -3 + 1e-15 * (u > 0.5)),
        lambda u: (u, 2 * u - 1),
        lambda u: (0 * u + 1, 0 * u - 3),
    ],
)
def test_samples_on_a_face_or_a_line_are_drawn_as_dots(points):
    space = ParameterSpace({"x": fr.Uniform(0.01, 1), "y": fr.Uniform(-3, 2)})
    u = np.random.default_rng(0).uniform(0.1, 0.9, 200)
    posterior = posterior_from_samples("failed", Target(space), np.column_stack(points(u)), u)
    (dots,) = drawn(corner_figure({"failed": posterior}, space=space))[1].lines
    assert sorted(dots.get_xdata()) == sorted(points(u)[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mean", [-3, 0, 1e30])
def test_an_estimate_without_width_is_drawn(mean):
    target = Target(ParameterSpace({"x": fr.Uniform(-3, 2)}))
    posterior = posterior_from_estimates("failed", target, {"x": Estimate.gaussian(mean, 1e-300)})
    (axes,) = drawn(corner_figure({"failed": posterior}))
    assert axes.lines[0].get_ydata().max() == 1


def test_a_gaussian_is_drawn_without_wiggles_whatever_the_seed():
    for seed in range(40):
        samples = 1.2 * np.random.default_rng(seed).normal(size=8000)
        weights = stats.norm.pdf(samples) / stats.norm.pdf(samples, 0, 1.2)
        _, density = densities.marginal(samples, weights, densities.window(samples, weights))
        curvature = np.diff(density, 2)[density[1:-1] > 0.1 * density.max()]
        assert np.count_nonzero(np.diff(np.sign(curvature))) == 2, seed
