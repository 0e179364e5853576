from dataclasses import replace

import numpy as np
import pytest
from astropy import units
from astropy.cosmology import FlatLambdaCDM, w0waCDM
from numpy.testing import assert_allclose
from scipy.integrate import quad

from friedmann.cosmology.fluids import MASSIVE_N_EFF, OMEGA_GAMMA_H2, T_CMB, massive_neutrino_density
from friedmann.cosmology.functions import dark_energy, expansion
from friedmann.cosmology.models.catalogue import cpl
from friedmann.cosmology.standard import STANDARD
from friedmann.parameters.space import ParameterSpace
from tests.cosmology.universes import PLANCK, universes

Z = np.array([0.001, 0.1, 0.7, 1.3, 2.33])


def in_hubble_distances(peer, z):
    return (peer.comoving_transverse_distance(z) / peer.hubble_distance).value


def test_distances_match_astropy_across_the_curved_cpl_prior():
    priors = {name: STANDARD[name].default for name in ("Omega_m", "Omega_k", "w0", "wa")}
    space = ParameterSpace(priors, constraints=cpl.constraints)
    background = universes("cpl", H0=70, **space.values(space.sample(np.random.default_rng(0), 2000)))
    distances, hubble = background.transverse_distance(Z), background.hubble(Z)
    assert background.rough.any()
    for row in {*np.flatnonzero(background.physical)[:40], *np.flatnonzero(background.rough)}:
        v = {name: value[row] for name, value in background.values.items()}
        peer = w0waCDM(70, v["Omega_m"], v["Omega_de"], w0=v["w0"], wa=v["wa"])
        assert_allclose(distances[row], in_hubble_distances(peer, Z), rtol=1e-6)
        assert_allclose(hubble[row], peer.H(Z).value, rtol=1e-10)


def test_flat_cpl_stays_on_the_fast_path():
    priors = {name: STANDARD[name].default for name in ("Omega_m", "w0", "wa")}
    space = ParameterSpace(priors, constraints=cpl.constraints)
    assert universes("cpl", **space.values(space.sample(np.random.default_rng(0), 4000))).rough.mean() < 0.002


@pytest.mark.parametrize("curvature", [-0.1, 0, 0.1])
def test_distances_with_radiation_match_astropy(curvature):
    background = universes("cpl", **PLANCK | {"m_nu": 0}, w0=-0.8, wa=-0.6, Omega_k=curvature)
    v = {name: value[0] for name, value in background.values.items()}
    peer = w0waCDM(v["H0"], v["Omega_m"], v["Omega_de"], w0=-0.8, wa=-0.6, Tcmb0=T_CMB, Neff=3.044)
    z = np.array([0.5, 2, 30, 1090])
    assert_allclose(background.transverse_distance(z)[0], in_hubble_distances(peer, z), rtol=1e-6)


def test_massive_neutrinos_match_astropy_as_far_as_its_fitting_formula_allows():
    background = universes("lcdm", **PLANCK)
    matter = (PLANCK["omega_b"] + PLANCK["omega_cdm"]) / 0.674**2
    peer = FlatLambdaCDM(67.4, matter, Tcmb0=T_CMB, Neff=3.044, m_nu=[0, 0, 0.06] * units.eV)
    assert_allclose(background.transverse_distance(Z)[0], in_hubble_distances(peer, Z), rtol=2e-5)


@pytest.mark.parametrize("z", [0, 10, 100, 1000, 1e6])
def test_massive_neutrino_density_is_the_fermi_dirac_integral(z):
    y = 0.06 / (8.617333e-5 * T_CMB * 0.71611 * (1 + z))
    gain = quad(lambda q: q**2 * np.hypot(q, y) / (np.exp(q) + 1), 0, 80)[0] / (7 * np.pi**4 / 120)
    expected = OMEGA_GAMMA_H2 * 7 / 8 * (4 / 11) ** (4 / 3) * MASSIVE_N_EFF * (1 + z) ** 4 * gain
    values = {"m_nu": np.array([0.06, 0.18, 0]), "N_massive": np.array([1, 3, 3]), "N_eff": 3.044}
    then, today = massive_neutrino_density(values, np.array([z, 0])).T
    assert_allclose(then, [expected, 3 * expected, 0], rtol=1e-6)
    assert_allclose(today, values["m_nu"] / 93.14, rtol=2e-4)


@pytest.mark.parametrize(
    "density",
    [
        lambda z, edge: np.where(z < edge, 1, 0.2),
        lambda z, edge: 1 + 2 * np.maximum(z - edge, 0),
        lambda z, edge: 2 + np.tanh((z - edge) / 0.002),
        lambda z, edge: 1 + np.exp(-(((z - edge) / 0.02) ** 2)),
    ],
    ids=["step", "kink", "steep", "bump"],
)
@pytest.mark.parametrize("fine_grid", [False, True])
def test_sharp_features_match_quad(density, fine_grid):
    edges = np.random.default_rng(1).uniform(0.1, 2.3, 8)
    background = replace(universes(dark_energy(density), Omega_m=0.3, edge=edges), fine_grid=fine_grid)

    def inverse(z, edge):
        return (0.3 * (1 + z) ** 3 + 0.7 * density(z, edge) / density(0, edge)) ** -0.5

    for edge, distances in zip(edges, background.comoving_distance(Z), strict=True):
        breaks = [edge - 0.05, edge, edge + 0.05]
        expected = [quad(inverse, 0, z, (edge,), points=breaks, epsabs=1e-11)[0] for z in Z]
        assert_allclose(distances, expected, rtol=1e-6)


def test_a_bounce_is_unphysical_and_spares_its_neighbours():
    background = universes("olcdm", Omega_m=[0.3, 0.02], Omega_Lambda=[0.7, 1.5])
    assert background.physical.tolist() == [True, False]
    assert np.isfinite(background.transverse_distance(Z)).all(axis=1).tolist() == [True, False]


def test_a_users_own_radiation_closes_the_budget():
    background = universes(dark_energy(Omega_r=0.01)(lambda z: 1), Omega_m=0.3)
    assert_allclose(background.e2(Z)[0], 0.3 * (1 + Z) ** 3 + 0.01 * (1 + Z) ** 4 + 0.69)


def test_einstein_de_sitter_beyond_the_reach():
    background = universes(expansion(lambda z: (1 + z) ** 3), z_max=0.5, H0=70)
    assert_allclose(background.comoving_distance(Z)[0], 2 - 2 / np.sqrt(1 + Z), rtol=1e-10)
