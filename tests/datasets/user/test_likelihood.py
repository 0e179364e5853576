from dataclasses import replace

import numpy as np
import pytest
from astropy.cosmology import LambdaCDM

import friedmann as fr
from friedmann.theory import SolverOutput


def test_a_function_scores_as_the_built_in_dataset_does():
    desi = fr.load_dataset("desi-dr2")

    @fr.likelihood(points=13)
    def bao(universe):
        d_m, d_h = universe.D_M(desi.z), universe.D_H(desi.z)
        d_v = np.cbrt(desi.z * d_m**2 * d_h)
        predicted = np.select([desi.quantities == "DM", desi.quantities == "DH"], [d_m, d_h], d_v)
        return -0.5 * np.sum(desi.noise.whiten(predicted / universe.r_d - desi.measured) ** 2)

    ours, theirs = fr.define("wcdm", desi), fr.define("wcdm", bao)
    assert theirs.names == ours.names, "H0 cancels, so it is not sampled"
    points = np.random.default_rng(0).normal([0.3, -1, 100], [0.02, 0.1, 2], (50, 3))
    np.testing.assert_allclose(theirs.chi2(points), ours.chi2(points), rtol=1e-9)
    early = np.array([[68, 0.022, 0.12], [70, 0.023, 0.11]])
    np.testing.assert_allclose(*(fr.define("lcdm", [data, "bbn"]).chi2(early) for data in (bao, desi)))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("H", "H"),
        ("D_C", "comoving_distance"),
        ("D_M", "comoving_transverse_distance"),
        ("D_A", "angular_diameter_distance"),
        ("D_L", "luminosity_distance"),
    ],
)
def test_the_universe_agrees_with_astropy_at_a_redshift_that_is_a_parameter(ours, theirs):
    data = fr.likelihood(z=fr.Uniform(0.1, 3))(lambda universe, z: getattr(universe, ours)(z))
    problem = fr.define("lcdm", data, priors={"Omega_k": (-0.3, 0.3)})
    assert problem.names == ("H0", "Omega_m", "Omega_k", "z")
    points = np.array([[70, 0.3, 0.1, 0.5], [60, 0.4, -0.2, 3], [80, 0.2, 0, 0.5]])
    expected = [getattr(LambdaCDM(h, m, 1 - m - k), theirs)(z).value for h, m, k, z in points]
    np.testing.assert_allclose(problem.log_likelihood(points), expected, rtol=1e-6)


def test_the_distance_from_a_lens_to_its_source_is_hogg_s_equation_19():
    data = fr.likelihood(z=fr.Uniform(0.1, 1))(lambda universe, z: universe.D_A(z, [1.2, 4]) @ [1, 2])
    problem = fr.define("lcdm", data, priors={"Omega_k": (-0.3, 0.3)})
    points = np.array([[70, 0.3, 0.1, 0.5], [60, 0.4, -0.2, 0.9], [80, 0.2, 0, 0.3]])
    distances = []
    for h, m, k, z in points:
        cosmology = LambdaCDM(h, m, 1 - m - k)
        lens, sources = (cosmology.comoving_transverse_distance(at).value for at in (z, [1.2, 4]))
        near, far = (np.sqrt(1 + k * (d / cosmology.hubble_distance.value) ** 2) for d in (lens, sources))
        distances.append((sources * near - lens * far) / [2.2, 5])
    np.testing.assert_allclose(problem.log_likelihood(points), np.dot(distances, [1, 2]), rtol=1e-6)


def test_a_redshift_that_is_a_parameter_is_not_interpolated_across_a_step():
    @fr.dark_energy
    def stepped(z):
        return np.where(z < 0.4, 1.0, 0.5)

    data = fr.likelihood(at=fr.Uniform(0, 1))(lambda universe, at: universe.E(at) ** 2)
    z = np.linspace(0, 1, 40)
    found = fr.define(stepped, data, fixed={"Omega_m": 0.3}).log_likelihood(z[:, None])
    np.testing.assert_allclose(found, 0.3 * (1 + z) ** 3 + np.where(z < 0.4, 0.7, 0.35), rtol=1e-7)


def test_a_redshift_below_zero_in_a_tail_of_the_prior_has_no_likelihood():
    data = fr.likelihood(at=fr.Gaussian(0.5, 0.1))(lambda universe, at: universe.E(at))
    chi2 = fr.define("lcdm", data, fixed={"Omega_m": 0.3}).chi2(np.array([[-0.1], [0.5], [-0.2]]))
    assert np.isfinite(chi2).tolist() == [False, True, False]


def test_branches_defaults_and_parameters_by_name():
    @fr.likelihood
    def cut(Omega_m, Omega_Lambda, width=0.1):
        if Omega_m > 0.5:
            return -np.inf
        return -0.5 * ((Omega_Lambda - 0.7) / width) ** 2

    problem = fr.define("lcdm", cut)
    assert problem.log_likelihood(np.array([[0.4], [0.6]])) == pytest.approx([-0.5, -np.inf])


def test_a_file_gives_a_likelihood_and_its_numbers_enter_the_fingerprint(tmp_path):
    file, loaded = tmp_path / "mine.py", []
    for mean in (70, 70, 71):
        file.write_text(f"def siren(H0):\n    return -0.5 * ((H0 - {mean}) / 2) ** 2\n")
        loaded.append(fr.load_dataset(f"{file}:siren").facts)
    assert loaded[0].requirements.H0 and not loaded[0].requirements.r_d
    assert loaded[0].fingerprint == loaded[1].fingerprint != loaded[2].fingerprint


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda universe: universe.H([0.1, 0.2]), "must return ln L as one number"),
        (lambda universe: None, "must return ln L as one number"),
        (lambda universe: universe.hubble(1), r"failed: AttributeError.*test_likelihood.py, line"),
        (lambda gamma: gamma, "takes gamma, which is no parameter"),
        (lambda universe: universe.E(-1), "cannot be negative"),
    ],
)
def test_mistakes_are_named(function, message):
    with pytest.raises(fr.InputError, match=message):
        fr.define("lcdm", [fr.likelihood(function), "union3"]).chi2(np.array([[0.3]]))


def test_asking_for_early_times_brings_radiation():
    problem = fr.define("lcdm", fr.likelihood(lambda universe: universe.D_M(1089.92)), fixed={"N_eff": 3.046})
    # Planck's best fit has D_M(z*) = 13869.89 Mpc.
    point = np.array([[67.32178, 0.02237737, 0.1201035]])
    assert problem.log_likelihood(point) == pytest.approx([13869.89], rel=3e-5)


def test_a_parameter_may_take_its_prior_from_the_fit():
    @fr.likelihood
    def offset(Omega_m, shift, M_B=0):
        return -((Omega_m - shift + M_B) ** 2) / 2

    problem = fr.define("lcdm", offset, priors={"shift": (0, 1)}, fixed={"M_B": 2})
    assert problem.names == ("Omega_m", "shift")
    assert problem.chi2(np.array([[0.3, 0.8]])) == pytest.approx(1.5**2)


def test_a_likelihood_is_given_the_last_scattering_surface():
    point = np.array([[67.32178, 0.02237737, 0.1201035]])
    # Planck's best fit.
    for data, expected in (
        (lambda theta_star: theta_star, 1.041085),
        (lambda r_star: r_star, 144.394),
        (lambda z_star: z_star, 1089.914),
    ):
        problem = fr.define("lcdm", fr.likelihood(data), fixed={"N_eff": 3.046})
        assert problem.log_likelihood(point) == pytest.approx([expected], rel=2e-4)


def test_a_likelihood_is_given_the_spectra_and_the_solvers_sigma8():
    @fr.likelihood
    def mine(universe, S8):
        return (
            S8
            + universe.D_ell("TT", [220, 3]) @ [1, 10]
            + 100 * universe.D_ell("BB", 80)
            + universe.D_ell("TT", 5)
        )

    def solver(predictions):
        ell = np.arange(2.0, 300) + np.zeros((len(predictions), 1))
        bands = {w: w.apply({"TT": ell, "BB": -ell}) for w in problem.requirements.windows}
        return SolverOutput(bands, {"sigma8": np.full(len(predictions), 0.8)})

    problem = fr.define("lcdm", mine)
    assert "logA" in problem.names and "sigma8" not in problem.names
    point = np.array([[70, 0.022, 0.12, 3, 0.96, 0.05]])
    s8 = 0.8 * np.sqrt((0.142 + 0.06 / 93.14) / 0.49 / 0.3)
    assert replace(problem, boltzmann=solver).log_likelihood(point) == pytest.approx(
        [s8 + 255 - 8000], abs=1e-4
    )


def test_sigma8_is_sampled_without_spectra_and_cannot_be_with_them(data_folder):
    assert fr.define("lcdm", fr.likelihood(lambda sigma8: -sigma8)).names == ("Omega_m", "sigma8")
    own = fr.likelihood(sigma8=fr.Uniform(0.5, 1))(lambda sigma8: -sigma8)
    with pytest.raises(fr.InputError, match=r"sigma8 is derived.*Drop its prior"):
        fr.define("lcdm", ["planck", own])
