import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from friedmann.cosmology.histories.implicit import implicit
from friedmann.cosmology.histories.ode import ode
from friedmann.errors import InputError
from friedmann.parameters.priors import Uniform
from friedmann.usercode.faults import watching
from tests.cosmology.universes import PLANCK, universes

Z = np.array([-0.6, -0.01, 0, 0.05, 0.9, 2.4, 40, 1e4])
MATTER = np.array([0.1, 0.3, 0.6, 0.9])
LCDM = MATTER[:, None] * (1 + Z) ** 3 + 1 - MATTER[:, None]


@implicit
def logarithms(z, E2, fluids, Omega_de):
    return math.log(E2) - math.log(fluids + Omega_de)


@ode({"E2": 1})
def raychaudhuri(z, E2, fluids):
    return 3 * fluids / (1 + z)


@ode({"m": lambda Omega_m: Omega_m, "v": lambda Omega_m: 1 - Omega_m}, expansion=lambda m, v: m + v)
def two_fluids(z, m, v):
    return 3 * m / (1 + z), 0


@ode({"share": lambda Omega_m: Omega_m, "log_e": 0}, expansion=lambda log_e: math.exp(2 * log_e))
def scalar_system(z, share, log_e):
    if z < -1:
        return [0, 0]
    return [3 * share * (1 - share) / (1 + z), 1.5 * share / (1 + z)]


@pytest.mark.parametrize("model", [logarithms, raychaudhuri, two_fluids, scalar_system])
def test_lcdm_written_as_an_equation(model):
    background = universes(model, Omega_m=MATTER)
    assert_allclose(background.e2(Z), LCDM, rtol=2e-8)
    assert_allclose(background.e2(np.tile(Z, (4, 1))), LCDM, rtol=2e-8)


@pytest.mark.parametrize(
    ("name", "own"), [("ft-power-law", "b"), ("holographic", "c"), ("quintessence", "lambda_phi")]
)
def test_a_point_depends_neither_on_its_batch_nor_on_the_other_redshifts(name, own):
    together = universes(name, Omega_m=MATTER, **{own: [0.4, 0.5, 0.6, 0.8]}).e2(Z)
    assert np.isfinite(together).all()
    assert_allclose(universes(name, Omega_m=0.6, **{own: 0.6}).e2(Z[4:5]), together[2:3, 4:5], rtol=1e-14)


def test_the_branch_through_today_is_followed_and_ends_at_its_fold():
    """E2 − γ E2² = source has two roots until the source reaches 1/4γ, and then none."""
    model = implicit(lambda z, E2, gamma: E2 - gamma * E2**2 - (0.3 * (1 + z) ** 3 + 0.7 - gamma))
    z, gamma = np.linspace(0, 4, 200), np.array([[0.01], [0.05], [0.6]])
    with np.errstate(invalid="ignore"):
        root = np.sqrt(1 - 4 * gamma * (0.3 * (1 + z) ** 3 + 0.7 - gamma))
    expected = (1 - np.sign(1 - 2 * gamma) * root) / (2 * gamma)
    assert_allclose(universes(model, gamma=gamma[:, 0]).e2(z), expected, rtol=1e-9)


@pytest.mark.parametrize("depth", [0.02, 0.3, 1])
def test_no_jump_to_a_far_branch_beyond_a_fold(depth):
    model = implicit(lambda z, E2: np.log(E2) + (1 + depth) * np.sin(np.log(E2)) - 3 * np.log1p(z))
    z, top = np.linspace(0, 30, 300), np.arccos(-1 / (1 + depth))
    fold = np.expm1((top + (1 + depth) * np.sin(top)) / 3)
    assert_array_equal(np.isfinite(universes(model, H0=70).e2(z)[0]), z < fold)


def test_an_equation_with_no_root_gives_nan():
    assert np.isnan(universes(implicit(lambda z, E2: E2**2 + 1), H0=70).e2(Z)).all()


def test_a_singular_solution_ends_there_and_spares_its_neighbours():
    background = universes(ode({"E2": 1})(lambda z, E2, k: k * E2**2), k=[0.1, 1])
    z = np.array([0.5, 0.99, 1.01, 3])
    assert_allclose(background.e2(z), [1 / (1 - 0.1 * z), [2, 100, np.nan, np.nan]], rtol=1e-7)


def test_a_jump_in_the_slope_is_resolved():
    model = ode({"rho": 1}, dark_energy=lambda rho: rho)(lambda z, rho, edge: (z > edge) * 2 * rho / (1 + z))
    edges, z = np.random.default_rng(0).uniform(0.1, 2, (200, 1)), np.linspace(0, 2.4, 25)
    density = universes(model, Omega_m=0.3, edge=edges[:, 0]).dark_energy(z)
    assert_allclose(density, 0.7 * np.maximum((1 + z) / (1 + edges), 1) ** 2, rtol=1e-7)


def test_a_dark_energy_ode_takes_radiation_and_priors():
    @ode({"rho": 1}, dark_energy=lambda rho: rho, perturbations="ppf", w=Uniform(-2, 0))
    def fluid(z, rho, w):
        return 3 * (1 + w) * rho / (1 + z)

    assert (fluid.parameters, fluid.defaults, fluid.refusal("horizon")) == (("w",), {"w": Uniform(-2, 0)}, "")
    z = np.geomspace(0.1, 1e14, 20)
    expected = universes("wcdm", **PLANCK, w0=-1.4).dark_energy(z)
    assert_allclose(universes(fluid, **PLANCK, w=-1.4).dark_energy(z), expected, rtol=1e-7)


def test_a_variable_may_change_sign():
    model = ode({"rho": 1}, dark_energy=lambda rho: rho)(lambda z, rho, k: -k)
    k, z = np.array([[0.1], [0.9], [2]]), np.linspace(0, 2.4, 9)
    assert_allclose(universes(model, Omega_m=0.3, k=k[:, 0]).dark_energy(z), 0.7 * (1 - k * z), atol=1e-8)


def test_a_stiff_equation_is_solved():
    """The density is pulled towards 1 + z at the rate k."""
    model = ode({"rho": 1}, dark_energy=lambda rho: rho)(lambda z, rho, k: 1 - k * (rho - 1 - z))
    z = np.array([0.3, 2.4])
    with watching() as faults:
        assert_allclose(
            universes(model, Omega_m=0.3, k=[10, 1e4, 1e8]).dark_energy(z), [0.7 + 0.7 * z] * 3, 1e-7
        )
    assert not faults


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ode({"E2": 1})(lambda z, E2: E2**2), "singularity"),
        (ode({"E2": 1})(lambda z, E2: np.sqrt(1 - z)), "has no value"),
        (ode({"E2": 1, "v": 0})(lambda z, E2, v: (v, 1e8 * (1.1 - E2))), "more than 1,500 steps"),
        (implicit(lambda z, E2: (E2 - 2) ** 2 - 1 + z), "cannot be followed"),
    ],
)
def test_a_solver_that_fails_before_the_data_says_so(model, message):
    with watching() as faults:
        assert np.isnan(universes(model, H0=70).e2(np.array([2.0]))).all()
    assert len(faults) == 1
    assert message in faults[0]


def test_a_singular_future_is_no_fault():
    with watching() as faults:
        assert np.isnan(universes(ode({"E2": 1})(lambda z, E2: -3 * E2**2), H0=70).e2(np.array([-0.5]))).all()
    assert not faults


def test_an_ode_from_the_past_is_closed_by_its_constant():
    """A vacuum that is constant until z = 3, and then decays as a^k."""

    @ode({"rho": lambda early: early}, dark_energy=lambda rho: rho, from_z=3, closed_by={"early": 0.7})
    def decaying(z, rho, k):
        return k * rho / (1 + z)

    k = np.array([[0], [0.4], [-1]])
    background = universes(decaying, Omega_m=0.3, k=k[:, 0])
    assert decaying.parameters == ("k",)
    assert_allclose(background.history(Z)[1], 0.7 * np.minimum(1 + Z, 4) ** k, rtol=2e-7)


def test_before_its_start_an_ode_follows_its_starting_functions():
    @ode({"E2": lambda fluids, Lambda: fluids + Lambda}, from_z=5, closed_by={"Lambda": 0.5})
    def raychaudhuri(z, E2, fluids):
        return 3 * fluids / (1 + z)

    assert_allclose(universes(raychaudhuri, Omega_m=MATTER).e2(Z), LCDM, rtol=1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: implicit(lambda z, H: H), "named E2"),
        (lambda: ode(lambda z, E2: E2), "value today"),
        (lambda: ode({"x": 1}), "named E2"),
        (lambda: ode({"E2": 1}, closed_by={"c": 1}), "needs from_z"),
        (lambda: ode({"E2": "one"}), "must be a number"),
        (lambda: ode({"E2": 1, "x": lambda E2: E2}), "not on variables"),
        (lambda: universes(ode({"E2": 1, "x": 0})(lambda z, E2: E2), H0=70).e2(Z), "return 2 numbers"),
        (lambda: universes(ode({"E2": 1})(lambda z, E2: (E2, E2)), H0=70).e2(Z), "one number"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
