import numpy as np
import pytest
from scipy.integrate import fixed_quad

import friedmann as fr
from friedmann.cosmology.background import Background
from friedmann.cosmology.models.reconstruction import MODES, PIVOT, components, spline_w

Z = np.array([0.0, 0.3, 1.0, 2.5])


def columns(**values):
    return {name: np.array([value], float) for name, value in values.items()}


def test_without_bends_it_is_cpl():
    flat = columns(Omega_m=0.3, w_p=-0.9, w_slope=-0.8, w_rms=0.3, **dict.fromkeys(MODES, 0))
    cpl = columns(Omega_m=0.3, w0=-0.9 - 0.8 * (PIVOT - 1), wa=-0.8)
    assert Background(spline_w, flat).e(Z) == pytest.approx(Background(fr.load_model("cpl"), cpl).e(Z), 1e-12)


def test_the_density_is_the_integral_of_w_and_is_constant_at_early_times():
    modes = dict(zip(MODES, np.random.default_rng(0).standard_normal(len(MODES)), strict=True))
    values = columns(w_p=-0.9, w_slope=-0.8, w_rms=0.3, **modes)

    def slope(a):
        return (0.1 - 0.8 * (PIVOT - a) + 0.3 * components(a) @ list(modes.values())) / a

    expected = [np.exp(3 * fixed_quad(slope, 1 / (1 + z), 1, n=40)[0]) for z in (*Z, 3, 3)]
    z = np.array([*Z, 3, 1000])
    assert spline_w.history.function(values, z=z)[0] == pytest.approx(expected, rel=1e-6)
    assert spline_w.history.function(values, z=z[None])[0] == pytest.approx(expected, rel=1e-6)


def test_the_bends_have_the_covariance_of_twice_integrated_white_noise():
    a = np.linspace(0.25, 1, 601)
    weight = a**4 * (1 - a) / np.sum(a**4 * (1 - a))
    ramps = np.maximum(a[:, None] - a, 0)
    line = np.column_stack([np.ones_like(a), a])
    bends = ramps - line @ np.linalg.solve(
        line.T @ (weight[:, None] * line), line.T @ (weight[:, None] * ramps)
    )
    expected = bends @ bends.T / (weight @ (bends**2).sum(axis=1))
    modes = components(a).T
    scale = np.sqrt(np.outer(weight, weight))
    assert np.linalg.norm(scale * (modes.T @ modes - expected)) < 0.005


def test_its_modes_are_neither_remarked_on_nor_tested_as_measurements():
    held = {"w_rms": 0.05, **dict.fromkeys(MODES[2:], 0.0)}
    posterior = fr.fit("spline-w", ["desi-dr2", "union3"], fixed=held, ess=1000)
    assert posterior.passed
    assert posterior["xi_2"].sd > 0.9
    assert "xi_" not in " ".join([*posterior.remarks, *posterior.details["tension"]])
