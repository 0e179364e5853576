"""The shipped emulator against fresh calls of CLASS, and its posteriors against CAMB's."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

import friedmann as fr
from friedmann.cosmology.models.catalogue import cpl, lcdm
from friedmann.theory import SolverOutput
from friedmann.theory.emulator import shipped
from friedmann.theory.emulator.blocks import Blocks
from friedmann.theory.emulator.likelihood import SolverLikelihood
from friedmann.theory.emulator.summaries import summarise
from friedmann.theory.solver import calls as solver
from friedmann.theory.spectra import requests
from friedmann.theory.step import emulator_checks, prepare
from scripts import make_shipped_emulator as script

DESI = ["planck", "act-planck-lensing", "desi-dr2"]
# Means and widths from a second-order expansion of CAMB 2.0.5, with the same likelihoods.
PLANCK = {
    "omega_b": (0.02236, 0.00015),
    "omega_cdm": (0.12016, 0.00138),
    "tau": (0.0541, 0.0080),
    "n_s": (0.9649, 0.0043),
    "H0": (67.26, 0.61),
    "sigma8": (0.8119, 0.0076),
}
P_ACT = {"omega_cdm": (0.11938, 0.00122), "n_s": (0.9707, 0.0037), "sigma8": (0.8148, 0.0062)}
CPL = {"w0": (-0.753, 0.057), "wa": (-0.848, 0.226), "H0": (66.85, 0.56)}


@pytest.fixture
def no_solver(data_folder, monkeypatch):
    monkeypatch.setattr(solver.Solver, "solve", None)


def test_the_file_is_small_and_as_new_as_the_summaries():
    assert shipped.PATH.stat().st_size < 10e6
    stored = shipped.load().standard.summaries
    for number in range(6):
        now = summarise(script.universe("wide", number))
        for kind in stored.KINDS:
            known = {name: column[number] for name, column in getattr(stored, kind).items()}
            found = {name: column[0] for name, column in getattr(now, kind).items()}
            assert found == pytest.approx(known, rel=3e-6, abs=1e-6)


@pytest.mark.solver
def test_the_file_is_as_new_as_the_solver(data_folder):
    """If this fails, run scripts/make_shipped_emulator.py."""
    library = shipped.load()
    for calls, data, row in ((library.standard, script.DATA, -30), (library.high, ["p-act"], 0)):
        universe, blocks = script.universe("narrow", 0), Blocks.of(fr.define("lcdm", data).requirements)
        fresh = blocks.encode(
            solver.Solver().solve(requests(universe.model, universe.given, blocks.settings)), universe
        )
        assert np.linalg.norm(fresh[0] - calls.encode(blocks)[row]) < 0.02


@pytest.mark.parametrize(
    ("model", "data", "reference", "shift", "width"),
    [
        ("lcdm", ["planck"], PLANCK, 0.2, 0.05),
        ("lcdm", ["p-act"], P_ACT, 0.35, 0.07),
        ("cpl", [*DESI, "des-y5"], CPL, 0.15, 0.07),
    ],
)
def test_posteriors_are_those_of_camb_with_no_call(no_solver, model, data, reference, shift, width):
    posterior = fr.fit(model, data)
    assert posterior.passed
    assert (posterior.solver_calls, posterior.details["emulator"]["source"]) == (0, "shipped")
    assert any("shipped emulator was used, with no call" in check.detail for check in posterior.checks)
    assert not any("of the prior" in remark for remark in posterior.remarks)
    for name, (mean, sd) in reference.items():
        assert posterior[name].mean == pytest.approx(mean, abs=shift * sd), name
        assert posterior[name].sd == pytest.approx(sd, rel=width), name


@pytest.mark.parametrize(
    ("data", "freed"),
    [(["planck"], name) for name in ("A_lens", "alpha_s", "Omega_k", "m_nu")] + [(DESI, "m_nu")],
)
def test_the_standard_extensions_need_no_call(no_solver, data, freed):
    assert all(check.passed for check in emulator_checks(prepare(fr.define(f"lcdm+{freed}", data))))


@pytest.mark.parametrize("data", [["planck", "planck-lensing"], ["p-act"]])
def test_chi2_in_few_dimensions_is_that_of_all_the_bands(data_folder, data):
    likelihood = SolverLikelihood(fr.define("lcdm", data, priors={"H0": "65:70"}), None)
    points = likelihood.starts(np.random.default_rng(0))[:50]
    problem = likelihood.problem.with_boltzmann(likelihood.emulator)

    def multiplied_out(predictions):
        output = likelihood.emulator(predictions)
        return SolverOutput(output.band_powers, output.named)

    np.testing.assert_allclose(
        problem.chi2(points), problem.with_boltzmann(multiplied_out).chi2(points), rtol=1e-10
    )


@pytest.mark.solver
def test_a_users_likelihood_is_given_spectra_and_sigma8(data_folder):
    camb = np.loadtxt(data_folder / "test_spectra/fiducial_lcdm.txt")
    ell, seen = np.array([100, 500, 1000]), []

    @fr.likelihood
    def mine(universe, sigma8):
        seen.append(universe.D_ell("BB", ell) / camb[ell - 2, 4])
        return -0.5 * ((sigma8 - 0.80) / 0.002) ** 2

    emulated = prepare(fr.define("lcdm", ["planck-tt", mine]))
    points = emulated.boltzmann.training.refined.population.posterior
    assert all(check.passed for check in emulator_checks(emulated))
    assert emulated.predictions(points).sigma8.mean() == pytest.approx(0.801, abs=0.001)
    emulated(
        {
            "H0": 67.32,
            "omega_b": 0.022383,
            "omega_cdm": 0.12011,
            "logA": 3.0448,
            "n_s": 0.96605,
            "tau": 0.0543,
            "A_planck": 1,
        }
    )
    np.testing.assert_allclose(seen[-1], 1, atol=0.01)


@pytest.mark.parametrize(
    ("model", "fixed"),
    [
        (fr.dark_energy(lambda z: 1 + 0 * z), {}),
        (cpl.having(replace(cpl.history, perturbations="none", tested=False)), {"w0": -0.9, "wa": 0}),
        (lcdm.with_primordial(lambda k: 1 + 0.01 * np.sin(3 * np.log(k))), {}),
        (lcdm, {"N_eff": 5.5}),
        (lcdm, {"m_nu": 0.0}),
        (lcdm, {"m_nu": 0.1}),
        (cpl, {"w0": -0.95, "wa": 0.85}),
    ],
)
def test_other_models_and_regions_are_not_taken_on_trust(data_folder, tmp_path, monkeypatch, model, fixed):
    monkeypatch.setenv("FRIEDMANN_CACHE", str(tmp_path))
    monkeypatch.setattr(solver.Solver, "solve", Mock(side_effect=ConnectionAbortedError))
    with pytest.raises(ConnectionAbortedError):
        prepare(fr.define(model, "planck-tt", fixed=fixed | {"omega_b": 0.0224, "tau": 0.055}))


@pytest.mark.parametrize(
    "fixed", [{"H0": 73}, {"A_lens": 0.75}, {"A_lens": 0.85}, {"n_s": 1}, {"alpha_s": -0.036}, {"N_eff": 3.9}]
)
def test_a_parameter_fixed_far_from_the_data_calls_the_solver(data_folder, tmp_path, monkeypatch, fixed):
    # Tension magnifies the shipped emulator's error in χ², to between 0.2 and 0.7 for these.
    monkeypatch.setenv("FRIEDMANN_CACHE", str(tmp_path))
    monkeypatch.setattr(solver.Solver, "solve", Mock(side_effect=ConnectionAbortedError))
    with pytest.raises(ConnectionAbortedError):
        prepare(fr.define("lcdm", "planck", fixed=fixed))


def test_shipped_calls_are_no_evidence_for_tails_beyond_them(no_solver, monkeypatch):
    tried, errors = [], SolverLikelihood.shipped_errors
    monkeypatch.setattr(SolverLikelihood, "shipped_errors", lambda *both: tried.append(both) or errors(*both))
    emulated = prepare(fr.define("lcdm", "planck", priors={"m_nu": "0:5"}))
    ((likelihood, points),) = tried
    assert likelihood.covered(points).all()
    assert not likelihood.covered(emulated.boltzmann.training.refined.population.tempered).all()


@pytest.mark.parametrize(
    ("options", "tested"),
    [
        ({"priors": {"m_nu": "0:5"}}, True),
        ({"fixed": {"m_nu": 0.0587}}, True),
        ({"fixed": {"m_nu": 0.1, "N_massive": 3}}, True),
        ({"priors": {"m_nu": "0:0.1"}, "fixed": {"N_massive": 1}}, False),
    ],
)
def test_the_calls_vouch_for_three_equal_masses_or_the_usual_one(data_folder, options, tested):
    problem = fr.define("lcdm", "planck-tt", **options)
    assert problem.model.shipped(problem.space.fixed) == tested


@fr.dark_energy(delta=fr.Uniform(0, 1))
def emergent(z, delta):
    return 1 - np.tanh(delta * np.log10(1 + z))


@pytest.mark.solver
@pytest.mark.parametrize(
    ("model", "data", "priors"),
    [
        ("cpl", ["p-act", "act-planck-spt-lensing", "desi-dr2"], {}),
        ("lcdm", ["planck"], {"Omega_k": "-0.3:0.3"}),
        ("lcdm", ["planck", "planck-lensing"], {"m_nu": "0:5"}),
        ("lcdm", ["planck"], {"N_eff": "2:4"}),
        (emergent, DESI, {}),
    ],
)
def test_fresh_calls_agree_at_posterior_samples(data_folder, model, data, priors):
    likelihood = SolverLikelihood(fr.define(model, data, priors=priors), solver.Solver())
    points = likelihood.first_population().posterior[:4]
    errors = likelihood.chi2(points, None) - likelihood.chi2(points, residuals := likelihood.evaluate(points))
    assert np.sqrt(np.mean(errors**2)) < 0.25
    ours, true = (likelihood.derived(points, each) for each in (None, residuals))
    for name, tolerance in {"r_drag": 5e-5, "sigma8": 2e-3, "z_reio": 3e-3}.items():
        np.testing.assert_allclose(ours[name], true[name], rtol=tolerance, err_msg=name)


@pytest.mark.solver
def test_chi2_is_that_of_class_at_the_best_fit_of_a_fit_in_tension(data_folder):
    """The shipped emulator alone is off by over 0.5 here."""
    problem = fr.define("lcdm", "planck", fixed={"A_lens": 0.75, "A_planck": 1})
    posterior, (planck,) = fr.fit(problem, ess=1000), problem.datasets
    spectrum = fr.spectrum("lcdm", posterior.best_fit | {"A_lens": 0.75})
    peak = sum(part.shape.log_peak for part in planck.parts)
    error = abs(posterior.chi2_min - 2 * (peak - planck.log_likelihood(spectrum.d_ell)))
    assert error < 0.25
    assert posterior.details["emulator"]["best_fit_error"] == pytest.approx(error, abs=1e-3)
    assert all(check.passed for check in posterior.checks if check.name.startswith("emulator"))
