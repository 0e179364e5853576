import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest

from friedmann.cosmology.functions import dark_energy
from friedmann.cosmology.models.catalogue import cpl, lcdm
from friedmann.cosmology.sound_horizon import drag_horizon
from friedmann.datasets.dataset import Metadata
from friedmann.errors import InputError
from friedmann.inference.weights import effective_size, log_mean, moments, normalised
from friedmann.jobs.fit import emulate
from friedmann.jobs.profile import profile
from friedmann.problem.define import define
from friedmann.problem.model_check import check_model
from friedmann.problem.solve import solve
from friedmann.theory import Requirements
from friedmann.theory.emulator.checks import Verifier
from friedmann.theory.emulator.journal import Journal
from friedmann.theory.emulator.likelihood import SolverLikelihood
from friedmann.theory.solver import calls as solver
from friedmann.theory.solver.request import Failure
from friedmann.theory.step import confirmed, prepare, verify
from tests.theory.emulator.toy_solver import HORIZON_FACTOR, ToySpectra

FIXED = {"omega_b": 0.0224, "n_s": 0.966, "A_planck": 1.0}


@dark_energy
def constant(z):
    """ΛCDM as a user's model, which is never taken on trust."""
    return 1 + 0 * z


@pytest.fixture
def toy(data_folder, tmp_path, monkeypatch):
    toy = ToySpectra(data_folder)
    monkeypatch.setenv("FRIEDMANN_CACHE", str(tmp_path))
    monkeypatch.setattr(solver, "run", toy.run)
    monkeypatch.setattr(solver, "ensure_built", lambda: None)
    monkeypatch.setattr(solver, "processors", lambda: 1)
    return toy


def samples_of(problem):
    return problem.boltzmann.training.refined.population.posterior


def failed(problem, samples=None):
    checks = Verifier.of(problem).checks(samples_of(problem) if samples is None else samples)
    return {check.name: check.detail for check in checks if not check.passed}


def unemulated(toy, problem):
    return problem.with_boltzmann(toy.boltzmann(problem.requirements.windows))


def assert_is_the_solvers_posterior(toy, emulated, points):
    log_weights = unemulated(toy, emulated).log_likelihood(points) - emulated.log_likelihood(points)
    assert effective_size(normalised(log_weights)) > 0.99 * len(points)
    assert log_mean(log_weights) == pytest.approx(0, abs=0.05)
    shifts = (moments(points, normalised(log_weights))[0] - points.mean(axis=0)) / points.std(axis=0)
    assert abs(shifts).max() < 0.05


def test_the_emulated_posterior_is_that_of_the_solver_and_its_calls_serve_other_data(toy):
    problem = define(constant, ["planck", "planck-lensing", "desi-dr2"], fixed=FIXED)
    emulated = prepare(problem)
    posterior = solve(emulated, ess=1000)
    assert posterior.passed
    assert posterior.details["emulator"]["source"] == "trained"
    assert 20 < posterior.solver_calls < 100
    # CLASS's limits take most of the default prior, and none of the posterior.
    assert not any("prior" in remark and "CLASS" in remark for remark in posterior.remarks)
    points = posterior.draw(300)
    assert_is_the_solvers_posterior(toy, emulated, points)
    first = problem.predictions(problem.space.points(posterior.samples)[:50])
    np.testing.assert_allclose(posterior.samples["r_d"][:50], HORIZON_FACTOR * drag_horizon(first), rtol=1e-4)
    np.testing.assert_allclose(posterior.samples["sigma8"][:50], toy(first)[1]["sigma8"], rtol=1e-3)
    np.testing.assert_allclose(posterior.samples["z_reio"][:50], toy(first)[1]["z_reio"], rtol=1e-2)
    assert posterior["theta_star"].mean == pytest.approx(1.0411, abs=6e-4)
    assert "S8" in posterior.parameters
    astray = points + 0.02 * np.equal(problem.names, "omega_cdm")
    assert list(failed(emulated, astray)) == ["emulator region"]

    # Far from the calls the emulator is wrong, and the best fit is sought again once it has learnt there.
    stray = verify(emulated, emulated.with_best_fit(posterior, astray[0]))
    assert stray.passed and stray.solver_calls > posterior.solver_calls + 2
    for each in (posterior, stray):
        assert each.chi2_min == pytest.approx(posterior.chi2_min, abs=0.3)
        true = unemulated(toy, problem).chi2(problem.space.points(each.best_fit))[0]
        assert abs(each.chi2_min - true) == pytest.approx(
            each.details["emulator"]["best_fit_error"], abs=1e-6
        )

    other = prepare(define(constant, ["planck", "desi-dr1"], fixed=FIXED)).boltzmann.training.solver
    assert other.cached >= posterior.solver_calls - 1 > other.calls
    # What the second fit left in the cache does not change the first.
    solver.run = None
    again = pickle.loads(pickle.dumps(emulate(problem)))
    np.testing.assert_array_equal(again.chi2(points), emulated.chi2(points))


def test_a_posterior_beyond_the_training_is_learnt_and_sampled_again(toy):
    problem = define(constant, "planck-tt", fixed=FIXED)
    trained = prepare(define(constant, problem.datasets, fixed=FIXED, priors={"omega_cdm": "0.1195:0.1205"}))
    outgrown, calls = problem.with_boltzmann(trained.boltzmann), trained.boltzmann.training.solver.calls
    posterior = solve(outgrown, ess=1000)
    points = posterior.draw(1000)
    assert "emulator region" in failed(outgrown, points)
    assert posterior.passed and posterior.solver_calls > calls + 19
    widths = points.std(axis=0)
    expected = samples_of(prepare(problem))
    assert (abs(points.mean(axis=0) - expected.mean(axis=0)) < 0.25 * widths).all()
    np.testing.assert_allclose(widths, expected.std(axis=0), rtol=0.15)


def test_lensing_alone_is_fitted_far_from_the_shipped_calls(toy):
    emulated = prepare(define("lcdm", "planck-lensing", fixed={"omega_b": 0.0222, "n_s": 0.96}))
    samples = samples_of(emulated)
    assert not failed(emulated)
    assert np.ptp(samples[:, emulated.names.index("H0")]) > 50
    assert_is_the_solvers_posterior(toy, emulated, samples)


def test_a_killed_fit_repeats_no_finished_call(toy, monkeypatch):
    asked = []

    def run(request, time_limit):
        asked.append(request.key())
        if len(asked) == 25:
            raise KeyboardInterrupt
        return toy.run(request, time_limit)

    monkeypatch.setattr(solver, "run", run)
    problem = define(constant, "planck-tt", fixed=FIXED)
    with pytest.raises(KeyboardInterrupt):
        prepare(problem)
    finished, before = set(asked[:24]), len(asked)
    assert not failed(prepare(problem))
    assert not finished & set(asked[before:])


@pytest.mark.parametrize("refused", [True, False])
def test_a_posterior_that_the_solver_refuses_or_crashes_in_fails(toy, monkeypatch, refused):
    def run(request, time_limit):
        tau = request.settings["tau_reio"]
        return Failure(f"CLASS: tau = {tau} is too large", refused) if tau > 0.06 else toy.run(request, 0)

    monkeypatch.setattr(solver, "run", run)
    problem = define(constant, "planck-tt", fixed=FIXED | {"omega_cdm": 0.12})
    assert "CLASS: tau = " in failed(prepare(problem))["the solver covers the posterior"]
    with pytest.raises(InputError, match="the solver covers the posterior"):
        emulate(problem)


def test_test_calls_that_time_out_fail_every_check_that_rests_on_them(toy, monkeypatch):
    calls = iter(range(21))

    def run(request, time_limit):
        return Failure("Out of time", False) if next(calls, None) is None else toy.run(request, 0)

    monkeypatch.setattr(solver, "run", run)
    emulated = prepare(define(constant, "planck-tt", fixed=FIXED | {"omega_cdm": 0.12}))
    assert {"emulator error", "emulator in the tails", "the solver covers the posterior"} <= {
        *failed(emulated)
    }


def test_a_posterior_cut_by_the_limits_of_class_fails_and_says_by_how_much(toy):
    # The toy's lensing does not depend on omega_b, so its posterior is its prior, of which 45% is left.
    fixed = {"omega_cdm": 0.12, "n_s": 0.96, "H0": 67.0}
    problem = define("lcdm", "planck-lensing", priors={"omega_b": "0.0189:0.0658"}, fixed=fixed)
    detail = failed(prepare(problem))["CLASS's limits"]
    assert "helium" in detail
    assert float(detail.split("ln Z by ")[1][:4]) == pytest.approx(-np.log(0.45), abs=0.15)


def test_a_journal_is_that_of_one_model_prior_and_data(data_folder):
    def journal(model, data="planck-tt", **options):
        return Journal(SolverLikelihood(define(model, data, **options), None)).folder

    others = journal(cpl, fixed={"m_nu": 0.1}), journal(cpl, priors={"w0": "-2:0"}), journal(cpl, "planck")
    assert journal(cpl) == journal(cpl)
    assert len({journal(cpl), journal(constant), journal(lcdm), *others}) == 6


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (cpl.having(replace(cpl.history, perturbations="unknown")), {}, "modified gravity"),
        (dark_energy(lambda z: 1 + 1e-4 * (1 + z) ** 4), {}, "earliest times"),
        (lcdm, {"priors": {"omega_b": "0.05:0.06"}}, "helium"),
    ],
)
def test_what_has_no_spectra_is_refused_before_any_call(model, options, message, data_folder):
    with pytest.raises(InputError, match=message):
        emulate(define(model, "planck", **options))


def test_dark_energy_without_perturbations_has_a_remark_if_there_are_spectra(data_folder):
    model = cpl.having(replace(cpl.history, perturbations="none"))
    for data, remarked in (("planck-tt", True), ("desi-dr2", False)):
        assert any("prescription" in remark for remark in check_model(define(model, data))) == remarked


def test_a_model_is_no_problem():
    with pytest.raises(InputError, match="takes a Problem"):
        emulate("lcdm")


def test_a_profile_is_checked_against_the_solver(toy, monkeypatch):
    problem = define(constant, "planck-tt", fixed=FIXED | {"omega_cdm": 0.12, "tau": 0.055})
    curve = profile("H0", problem)
    best = curve.points[[curve.delta_chi2.argmin()]]
    assert curve.chi2_min == pytest.approx(unemulated(toy, problem).chi2(best)[0], abs=0.25)

    emulated = prepare(problem)
    inside = samples_of(emulated)[-5:]
    assert confirmed(emulated, lambda _: (None, inside), "the ends")[1][0].passed
    # The emulator cannot learn points that move further out each time.
    factors = iter(1 + 0.03 * 2.0 ** np.arange(5))
    assert not confirmed(emulated, lambda _: (None, inside * [next(factors), 1]), "the ends")[1][0].passed
    monkeypatch.setattr(solver, "run", lambda *_: Failure("Out of time", refused=False))
    (check,) = confirmed(emulated, lambda _: (None, np.vstack([inside, inside[:1] * 1.00001])), "the ends")[1]
    assert not check.passed
    assert "1 of 6 calls failed" in check.detail


@dataclass(frozen=True)
class Peaks:
    """A kind of output that the package does not know: an array that the toy writes."""

    name, size, typical = "peaks", 3, np.array([5730.0, 2590, 2540])

    def ask(self, settings):
        return settings

    def encode(self, results, predictions):
        return np.log([each.arrays["peaks"] for each in results] / self._estimate(predictions)) / 0.005

    def decode(self, learnt, predictions):
        return np.exp(0.005 * learnt) * self._estimate(predictions)

    def _estimate(self, predictions):
        return np.outer(np.exp(predictions.values["logA"] - 3.045), self.typical)


class MeasuredPeaks:
    facts = Metadata("peaks", 3, "peaks", 0.0, 3, Requirements(outputs=(Peaks(),)))

    def chi2(self, predictions):
        return (((predictions.output("peaks") / Peaks.typical - 1) / 0.005) ** 2).sum(axis=1)

    def panels(self, predictions):
        return []


@pytest.mark.parametrize("others", [[], ["planck-tt"]])
def test_a_new_kind_of_output_is_emulated_with_or_without_band_powers(toy, others):
    fixed = {"omega_b": 0.0224, "n_s": 0.966, "H0": 67.3, "tau": 0.055}
    priors = {"omega_cdm": "0.11:0.13", "logA": "2.9:3.2"}
    emulated = emulate(define("lcdm", [MeasuredPeaks(), *others], priors=priors, fixed=fixed))
    universes = emulated.predictions(samples_of(emulated))
    np.testing.assert_allclose(universes.output("peaks"), toy(universes)[0][:, 0, [218, 535, 808]], rtol=5e-4)


@dark_energy
def early(z, size, z_peak):
    return 1 + size * (1 + z) ** 3 / (1 + np.log((1 + z) / z_peak) ** 2) / (1 + (z / 1e5) ** 2)


def test_the_history_of_early_dark_energy_is_an_input_of_the_correction(data_folder):
    def features(model, **options):
        likelihood = SolverLikelihood(define(model, "planck-tt", **options), None)
        return likelihood.features(likelihood.starts(np.random.default_rng(0))[:4]).shape[1]

    assert features(early, priors={"size": "0:0.1", "z_peak": "1000:8000"}) == 8 + 18
    assert features(cpl) == 8


def test_an_acoustic_angle_that_never_moves_is_no_input_of_the_correction(data_folder):
    wavy = lcdm.with_primordial(lambda k, size: 1 + size * np.sin(3 * np.log(k)))
    held = {"H0": 67.3, "omega_b": 0.0224, "omega_cdm": 0.12}
    likelihood = SolverLikelihood(define(wavy, "planck-tt", priors={"size": "0:0.1"}, fixed=held), None)
    features = likelihood.features(likelihood.starts(np.random.default_rng(0))[:20])
    assert features.std(axis=0).min() > 1e-3
