import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

import friedmann as fr
from tests.cosmology.universes import universes

Z = np.array([-0.3, 0.2, 0.5, 0.9, 1.9, 30])


def test_binned_w_is_the_integral_of_its_steps_and_constant_beyond():
    def slope(z):
        return 3 * (1 + np.select([z < 0.4, z < 1, z < 2], [-0.8, -1.4, 0.2], -1)) / (1 + z)

    expected = [0.7 * np.exp(quad(slope, 0, end, points=[0.4, 1, 2], limit=200)[0]) for end in Z]
    background = universes("binned-w:0,0.4,1,2", Omega_m=0.3, w_1=-0.8, w_2=-1.4, w_3=0.2)
    assert_allclose(background.dark_energy(Z)[0], expected)
    assert_allclose(background.dark_energy(Z[None])[0], expected)


def test_distances_across_bins_of_density():
    def inverse_rate(z):
        return (0.3 * (1 + z) ** 3 + 0.7 * np.select([z < 0.4, z < 1], [1, 1.5], -0.5)) ** -0.5

    expected = [quad(inverse_rate, 0, end, points=[0.4, 1])[0] for end in Z[1:]]
    background = universes(fr.binned_density([0.4, 1, 2]), Omega_m=0.3, X_2=1.5, X_3=-0.5)
    assert_allclose(background.comoving_distance(Z[1:])[0], expected, rtol=1e-7)


def test_the_name_of_a_binned_model_loads_it():
    model = fr.binned_w(np.linspace(0, 2.4, 9))
    assert fr.load_model(model.name).parameters == tuple(f"w_{place}" for place in range(1, 9))
    assert_allclose(fr.load_model(model.name).history.breaks, model.history.breaks)


@pytest.mark.parametrize(
    "edges", ["", "0", "1,0.5", "0,1,1", "0,1,inf", "-1,1", "a,b", ",".join(map(str, range(33)))]
)
def test_bad_edges_are_refused(edges):
    with pytest.raises(fr.InputError, match="edges"):
        fr.load_model(f"binned-w:{edges}")
