"""However a user writes (1+z)^p, it gives the same distances, or a refusal."""

import math

import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import cumulative_trapezoid, odeint, quad, solve_ivp
from scipy.optimize import brentq, fsolve

from friedmann.cosmology.functions import dark_energy, expansion
from friedmann.cosmology.kinematics import transition
from friedmann.errors import InputError
from friedmann.usercode.functions import UserFunction
from tests.cosmology.universes import universes

Z = np.array([2.3, 0.1, 0.7, 0.7, 1.4])
P = np.array([-1.2, 0.4, 1.1])
TIGHT = {"rtol": 1e-11, "atol": 1e-12}


def if_on_z(z, p):
    return (1 + z) ** p if z < 1 else math.exp(p * math.log(1 + z))


def if_on_parameter(z, p):
    return (1 + z) ** p if p > 0 else 1 / (1 + z) ** -p


def in_place(z, p):
    z += 1
    p *= 2
    return z ** (p / 2)


def masked(z, p):
    result = np.ones_like(z)
    result[z != 0] = (1 + z[z != 0]) ** p
    return result


def own_grid(z, p):
    grid = np.linspace(-0.8, 6, 200_001)
    return np.exp(np.interp(z, grid, cumulative_trapezoid(p / (1 + grid), grid, initial=0)))


WAYS = {
    "numpy": lambda z, p: np.power(1 + z, p),
    "math": lambda z, p: math.pow(1 + z, p),
    "jax": lambda z, p: jnp.exp(p * jnp.log1p(z)),
    "if on z": if_on_z,
    "if on a parameter": if_on_parameter,
    "in place": in_place,
    "masked": masked,
    "np.max": lambda z, p: np.max([(1 + z) ** p, 0 * z * p]),
    "np.sum": lambda z, p: (1 + z) ** np.sum([p / 2, p / 2]),
    "np.prod": lambda z, p: (1 + z) ** (p - 2) * np.prod([1 + z, 1 + z]),
    "builtin max": lambda z, p: max((1 + z) ** p, 0),
    "loop": lambda z, p: np.array([(1 + one) ** p for one in z]),
    "vectorize": lambda z, p: np.vectorize(if_on_z)(z, p),
    "quad": lambda z, p: np.exp(quad(lambda x: p / (1 + x), 0, z)[0]),
    "brentq": lambda z, p: brentq(lambda y: np.log(y) - p * np.log1p(z), 1e-3, 1e3),
    "fsolve": lambda z, p: np.exp(fsolve(lambda y: y - p * np.log1p(z), 0.1)),
    "odeint": lambda z, p: odeint(lambda y, x: p * y / (1 + x), 1, np.atleast_1d(z), **TIGHT)[:, 0],
    "solve_ivp": lambda z, p: solve_ivp(
        lambda x, y: p * y / (1 + x), (0, z[-1]), [1], "DOP853", t_eval=z, **TIGHT
    ).y[0],
    "solve_ivp to z": lambda z, p: solve_ivp(lambda x, y: p * y / (1 + x), (0, z), [1], "DOP853", **TIGHT).y[
        0, -1
    ],
    "own grid": own_grid,
}


@pytest.mark.filterwarnings("ignore:The iteration is not making good progress")
@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_writing_gives_the_same_distances(way):
    background = universes(dark_energy(WAYS[way]), Omega_m=0.3, p=P)
    expected = universes("wcdm", Omega_m=0.3, w0=P / 3 - 1)
    assert_allclose(background.comoving_distance(Z), expected.comoving_distance(Z), rtol=1e-8)
    assert_allclose(background.e2(Z), expected.e2(Z), rtol=1e-8)
    assert_allclose(background[np.array([1])].e2(Z[:1]), expected.e2(Z)[1:2, :1], rtol=1e-8)


def test_a_solver_that_starts_at_its_first_redshift_starts_today_also_for_the_future():
    def function(z, Omega_m):
        return odeint(lambda y, x: 3 * Omega_m * (1 + x) ** 2, 1, z, **TIGHT)[:, 0]

    matter = np.array([0.3, 0.8, 0.9])
    onset = transition(universes(expansion(function), Omega_m=matter))
    assert_allclose(onset, np.cbrt(2 / matter - 2) - 1, atol=1e-3)


@pytest.mark.parametrize(
    "function",
    [
        lambda z, p: np.exp(cumulative_trapezoid(p / (1 + z), z, initial=0)),
        lambda z, p: np.exp(cumulative_trapezoid(p / (1 + np.atleast_1d(z)), np.atleast_1d(z), initial=0)),
        lambda z, p: np.exp(np.cumsum(p / (1 + z) * np.gradient(z))),
        lambda z, p: np.exp(np.cumsum(p / (1 + z)) * 0.01),
    ],
)
def test_a_running_sum_over_the_redshifts_is_refused(function):
    with pytest.raises(InputError, match="depends on which others"):
        universes(dark_energy(function), Omega_m=0.3, p=P).comoving_distance(Z)


def test_points_that_differ_only_in_their_fluids_are_kept_apart():
    model = expansion(lambda z, fluids: np.array([fluids[i] + 1 - fluids[0] for i in range(len(z))]))
    matter = np.array([0.2, 0.3, 0.4])
    assert_allclose(universes(model, Omega_m=matter).e2(Z), universes("lcdm", Omega_m=matter).e2(Z))


def test_a_fast_way_that_was_right_by_luck_is_dropped():
    function = UserFunction(lambda x: x if np.all(x > 0) else 0 * x)
    assert_allclose(function({"x": np.arange(1.0, 9)}), np.arange(1, 9))
    for _ in range(3):
        assert_allclose(function({"x": np.arange(-3.0, 5)}), np.maximum(np.arange(-3, 5), 0))


def test_a_function_of_arrays_is_called_once_per_batch():
    calls = []
    function = UserFunction(lambda z, p: calls.append(z) or p * z)
    for _ in range(3):
        calls.clear()
        function({"p": np.arange(100.0)}, z=Z)
    assert len(calls) == 1


@pytest.mark.parametrize("root", [math.sqrt, np.sqrt, np.emath.sqrt, lambda x: float(x) ** 0.5])
def test_failed_arithmetic_is_nan_at_that_point(root):
    assert_allclose(UserFunction(lambda x: root(x))({"x": np.array([4.0, -1, 9])}), [2, np.nan, 3])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x + missing, r"NameError.*test_functions.py, line"),  # noqa: F821
        (lambda x: None, "must return a number"),
    ],
)
def test_a_fault_is_reported(function, message):
    with pytest.raises(InputError, match=message):
        UserFunction(function)({"x": P})


def test_rounding_at_a_root_does_not_cost_the_fast_way():
    sizes = []

    def residual(x, y):
        sizes.append(np.size(x))
        return x * (1 + 2e-16 * np.ndim(x)) - y

    x = np.linspace(1e3, 2e3, 100)
    UserFunction(residual)({"x": x, "y": x})
    assert sizes[-1] == 100
