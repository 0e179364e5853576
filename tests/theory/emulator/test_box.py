from pathlib import Path

import numpy as np
import pytest

from friedmann.cosmology.models.catalogue import lcdm
from friedmann.errors import InputError
from friedmann.storage import save_arrays
from friedmann.theory.emulator.box import Emulator
from friedmann.theory.solver import calls as solver
from friedmann.theory.solver.request import ELL, Failure, Spectrum

BOX = {"H0": (64.0, 71.0), "omega_cdm": (0.115, 0.125), "logA": (3.0, 3.1)}
STORED = Path(__file__).with_name("emulator-format-1.safetensors")


def peaks(h0, omega_cdm, log_a):
    theta = 1.04 * (h0 / 67) ** 0.2 * (omega_cdm / 0.12) ** 0.14
    wave = np.cos(ELL * theta / 50 + np.arange(3)[:, None])
    d_ell = (2 + wave) * np.exp(log_a - 3 - ELL / 800) * np.array([[2000], [80], [20]]) * (0.12 / omega_cdm)
    return Spectrum(d_ell, {"theta_star": theta})


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    def run(request, time_limit):
        h0, omega_cdm, log_a = (request.settings[name] for name in ("H0", "omega_cdm", "ln_A_s_1e10"))
        return Failure("too fast", refused=True) if h0 > 70.9 else peaks(h0, omega_cdm, log_a)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("FRIEDMANN_CACHE", str(tmp_path_factory.mktemp("cache")))
        monkeypatch.setattr(solver, "run", run)
        monkeypatch.setattr(solver, "ensure_built", lambda: None)
        yield


@pytest.fixture(scope="module")
def emulator(toy):
    return Emulator.train(lcdm, BOX, {"tau": 0.06}, calls=60, fresh=20)


def test_the_measured_error_is_the_true_one_and_distances_are_those_of_the_spectra(toy):
    points = np.random.default_rng(5).uniform(*np.array(list(BOX.values())).T, (200, 3))
    values, true = dict(zip(BOX, points.T, strict=True)), np.array([peaks(*point).d_ell for point in points])
    errors = []
    for calls in (16, 60):
        emulator = Emulator.train(lcdm, BOX, calls=calls, fresh=40)
        errors.append(np.sqrt(np.mean(np.sum((emulator.spectra(values) - true)[:, 0] ** 2, axis=1))))
        assert 0.5 < emulator.error / errors[-1] < 2
    assert errors[1] < min(0.5, errors[0] / 5)
    assert emulator.rejected > 0
    target = true[0, 0] + np.sin(ELL)
    np.testing.assert_allclose(
        emulator.distance(values, target), np.linalg.norm(true[:, 0] - target, axis=1), atol=1
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"H0": 71.1}, "H0 = 71.1 is outside"),
        ({"H0": np.nan}, "outside"),
        ({"tau": 0.07}, "outside"),
        ({"w0": -1}, "w0"),
    ],
)
def test_it_refuses_to_extrapolate(emulator, change, message):
    with pytest.raises(InputError, match=message):
        emulator.spectra({"H0": 67, "omega_cdm": 0.12, "logA": 3.05} | change)


def test_saving_and_loading(emulator, tmp_path):
    point = {"H0": 64, "omega_cdm": 0.125, "logA": 3.05}
    emulator.save(tmp_path / "saved")
    loaded = Emulator.load(tmp_path / "saved")
    np.testing.assert_array_equal(loaded.spectra(point), emulator.spectra(point))
    assert (loaded.error, loaded.box, loaded.fixed) == (emulator.error, BOX, {"tau": 0.06})
    assert (loaded.origin["model"], loaded.origin["nonlinear"]) == ("lcdm", True)
    save_arrays(tmp_path / "other", {}, {"emulator": 99})
    with pytest.raises(InputError, match="format"):
        Emulator.load(tmp_path / "other")


def test_a_stored_emulator_keeps_opening():
    predicted = Emulator.load(STORED).spectra({"logA": 3.03})[0]
    np.testing.assert_allclose(predicted, peaks(67, 0.12, 3.03).d_ell, rtol=1e-6)


@pytest.mark.parametrize(("box", "message"), [({}, "at least one"), ({"H0": (60, 70)}, "H0 has both")])
def test_a_box_needs_parameters_that_are_not_fixed(box, message):
    with pytest.raises(InputError, match=message):
        Emulator.train("lcdm", box, {"H0": 67.0})
