import numpy as np
import pytest
from scipy import stats

from friedmann.inference.coordinates import Scaled
from friedmann.inference.samplers.draws import Draws
from friedmann.inference.samplers.mixture import Mixture
from friedmann.inference.samplers.proposal import fit_proposal
from friedmann.inference.samplers.transforms import fit_shear, fit_warp
from friedmann.inference.weights import effective_size, log_mean, moments, normalised
from tests.inference.known_posteriors import gaussian

BOUNDED = np.array([True] * 4 + [False] * 2)


@pytest.fixture
def bent():
    rng = np.random.default_rng(0)
    points = np.hstack([rng.random((4000, 4)), rng.standard_normal((4000, 2))])
    points[:, 0] = 0.2 + 0.5 * points[:, 1] * points[:, 2] + 0.01 * rng.standard_normal(4000)
    return points, np.full(4000, 1 / 4000)


def test_a_chart_is_undone_by_its_inverse_and_reports_its_jacobian(bent):
    for transform in (fit_warp(*bent, BOUNDED), fit_shear(*bent, BOUNDED, 4000)):
        transformed, log_slopes = transform.forward(bent[0])
        np.testing.assert_allclose(transform.back(transformed), bent[0], atol=1e-9)
        jacobian = (transform.forward(bent[0][0] + 1e-7 * np.eye(6))[0] - transformed[0]) / 1e-7
        assert np.linalg.slogdet(jacobian)[1] == pytest.approx(log_slopes[0].sum(), abs=1e-4)


def test_a_shear_straightens_a_product(bent):
    assert fit_shear(*bent, BOUNDED, 4000).forward(bent[0])[0][:, 0].std() == pytest.approx(0.01, rel=0.05)


@pytest.mark.parametrize("distance", [1, 1e8])
def test_the_density_holds_in_many_dimensions_however_thin_the_components(distance):
    mixture = Mixture(np.full(2, 0.5), np.outer([-distance, distance], np.ones(8)), np.array([np.eye(8)] * 2))
    points = mixture.sample(np.random.default_rng(0), 1000)
    parts = [stats.multivariate_t(centre, df=22).logpdf(points) for centre in mixture.centres]
    np.testing.assert_allclose(mixture.log_density(points), np.logaddexp(*parts) - np.log(2), atol=1e-4)


def test_thinning_keeps_the_result_and_few_of_the_draws():
    known, rng = gaussian(2, 0.5), np.random.default_rng(0)
    scaled = Scaled(known.target)
    wide = scaled.from_points(known.mean + 5 * known.sd * rng.uniform(-1.7, 1.7, (500, 2)))
    proposal = fit_proposal(wide, np.ones(500), scaled.bounded, 1, 500, rng)
    draws = Draws.of(scaled, proposal, 5000, rng).extended(scaled, 200_000, rng)
    weights = normalised(draws.log_weights())
    mean, sd = moments(scaled.to_points(draws.points), weights)
    assert len(weights) < 3 * effective_size(weights) < draws.count / 4
    np.testing.assert_allclose([(mean - known.mean) / known.sd, sd / known.sd - 1], 0, atol=0.03)
    assert log_mean(draws.log_weights()) == pytest.approx(known.log_evidence, abs=0.03)
