import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import friedmann as fr
from friedmann.cosmology.formula import formula_of
from friedmann.theory.spectra import requests
from tests.cosmology.universes import universes

Z = np.array([-0.5, 0, 0.3, 1, 2.4, 50, 1e5])


@fr.equation_of_state
def as_w(z, w0, wa):
    return w0 + wa * z / (1 + z)


@fr.dark_energy
def as_density(z, w0, wa):
    return (1 + z) ** (3 * (1 + w0 + wa)) * np.exp(-3 * wa * z / (1 + z))


@pytest.mark.parametrize("model", [as_w, as_density, fr.formula_model("w0 + wa*z/(1+z)", "w")])
@pytest.mark.parametrize("more", ["gold-2018", "planck-distance"])
def test_cpl_has_one_chi2_however_it_is_written(model, more):
    ours, theirs = (fr.define(each, ["desi-dr2", "union3", more]) for each in (model, "cpl"))
    assert ours.names == theirs.names
    centre = {"H0": 66, "omega_b": 0.0224, "omega_cdm": 0.12, "Omega_m": 0.32, "hrd": 99, "sigma8": 0.8}
    centre = ours.space.points(centre | {"w0": -0.7, "wa": -1})
    points = centre * (1 + 0.01 * np.random.default_rng(0).standard_normal((20, centre.size)))
    assert_allclose(ours.chi2(points), theirs.chi2(points), atol=1e-6, rtol=0)


@pytest.mark.parametrize("model", [as_w, as_density, fr.formula_model("w0 + wa*z/(1+z)", "w")])
def test_cpl_gives_class_one_table_however_it_is_written(model):
    values = {"w0": np.array([-0.7, -1.2, -0.9, -0.45]), "wa": np.array([-1, 0.5, 0.3, -1.7])}
    for ours, theirs in zip(requests(model, values), requests(fr.load_model("cpl"), values), strict=True):
        assert ours.settings == theirs.settings
        assert_allclose(*(each.tables["ppf_dark_energy"][:, :3] for each in (ours, theirs)), rtol=1e-6)


def test_a_formula_says_what_it_is_of():
    assert formula_of(fr.formula_model("w0", "w")) == ("w", "w0")
    assert formula_of(as_w) is None


def test_a_deceleration_parameter_gives_the_expansion_rate():
    model = fr.deceleration(lambda z, q0, q1: q0 + q1 * z / (1 + z))
    expected = (1 + Z) ** (2 * (1 - 0.6 + 1.1)) * np.exp(-2 * 1.1 * Z / (1 + Z))
    assert_allclose(universes(model, q0=-0.6, q1=1.1).e2(Z)[0], expected, rtol=1e-10)


def test_a_scalar_w_with_a_step_at_a_parameter():
    model = fr.equation_of_state(lambda z, edge: -1 if z < edge else math.cos(0) - 1.5)
    edges = np.array([[0.4], [1.1], [7]])
    density = universes(model, Omega_m=0.3, edge=edges[:, 0]).dark_energy(Z)
    assert_allclose(density, 0.7 * np.maximum((1 + Z) / (1 + edges), 1) ** 1.5, rtol=1e-6)
