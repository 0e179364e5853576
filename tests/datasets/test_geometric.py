import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from scipy.stats import norm

import friedmann as fr
from friedmann.datasets.published import published_columns


def log_likelihood(name, H0):
    return fr.define("lcdm", name, fixed={"Omega_m": 0.3}).log_likelihood(np.reshape(H0, (-1, 1)))


@pytest.mark.parametrize(
    ("name", "expected", "tolerance"),
    [("h0licow", -48.45488, 1e-5), ("megamasers", -20.78879, 2e-3), ("gw170817", -7.06808, 5e-4)],
)
def test_the_likelihood_at_h0_70(name, expected, tolerance):
    assert log_likelihood(name, 70.0) == pytest.approx([expected], abs=tolerance)


def test_the_lenses_give_h0licow_s_hubble_constant():
    posterior = fr.fit("lcdm", "h0licow", priors={"Omega_m": (0.05, 0.5)})
    assert posterior.passed
    assert (posterior["H0"].mean, posterior["H0"].sd) == pytest.approx((73.6, 1.65), abs=0.06)


def test_a_distance_below_a_lens_s_floor_is_impossible():
    assert np.isfinite(log_likelihood("h0licow", [78.0, 90.0])).tolist() == [True, False]


@pytest.mark.parametrize("H0", [64.0, 74.0, 84.0])
def test_the_masers_are_the_integral_over_peculiar_velocities(H0):
    table, u = published_columns("megamasers"), np.arange(1.0, 12_000)
    distance = FlatLambdaCDM(H0, 0.3).angular_diameter_distance(u / 299792.458).value
    integrals = [
        norm.pdf(u, velocity, 250) @ norm.pdf(distance, value, (below + above) / 2)
        for velocity, value, below, above in zip(
            *map(table.get, ("velocity", "value", "below", "above")), strict=True
        )
    ]
    assert log_likelihood("megamasers", H0) == pytest.approx([np.log(integrals).sum()], abs=5e-3)


@pytest.mark.parametrize("ladder", ["sh0es", "cchp"])
def test_the_masers_overlap_the_ladders(ladder):
    with pytest.raises(fr.InputError, match="NGC 4258"):
        fr.define("lcdm", ["megamasers", ladder])


def test_the_siren_follows_the_mean_over_its_distance_samples(data_folder):
    H0, expected = np.loadtxt(data_folder / "sirens/gw170817_h0.txt").T
    np.testing.assert_allclose(log_likelihood("gw170817", H0), expected, atol=0.025)
