import os
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import friedmann as fr
from friedmann.cosmology.numerics.quadrature import to_coefficients
from friedmann.problem import second_core
from friedmann.processes import Worker
from friedmann.usercode.faults import watching

LAST = 0.123


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(second_core, "has_spare_processor", lambda: True)
    monkeypatch.setattr("friedmann.problem.problem._MANY_PARAMETERS", 0)
    monkeypatch.setattr("friedmann.problem.problem._POINTS_ALONE", 0)


def shared_and_alone(density):
    """ln L at 1,000 points, once the other process has had its chance, and with no such process."""
    problem = fr.define(fr.dark_energy(a=fr.Uniform(-1, 1))(density), "chronometers")
    points = problem.space.sample(np.random.default_rng(0), 1000)
    points[-1, -1] = LAST
    with second_core.second_core():
        alone = problem.target.log_likelihood(points)
        second_core._helper.get().adopted.exception()
        with watching() as faults:
            return problem.target.log_likelihood(points), alone, faults


def test_another_process_takes_half_and_changes_no_number(tmp_path):
    def density(z, a):
        (tmp_path / f"{os.getpid()} {np.size(a)}").touch()
        return (1 + z) ** a

    shared, alone, _ = shared_and_alone(density)
    np.testing.assert_array_equal(shared, alone)
    (helper,) = {int(path.name.split()[0]) for path in tmp_path.glob("* 500")} - {os.getpid()}
    with pytest.raises(ProcessLookupError):
        os.kill(helper, 0)


def test_a_model_that_differs_or_dies_in_another_process_is_evaluated_here(capsys):
    here = os.getpid()

    def differs(z, a):
        return (1 + z) ** (a + (os.getpid() != here))

    def dies(z, a):
        return os._exit(1) if os.getpid() != here and np.size(a) > 100 else (1 + z) ** a

    for density in (differs, dies):
        np.testing.assert_array_equal(*shared_and_alone(density)[:2])
        assert capsys.readouterr().err.count("Sampling on one processor") == 1


def test_a_waiting_worker_helps_with_built_in_models_only_and_never_with_an_earlier_one(monkeypatch):
    own = fr.dark_energy(a=fr.Uniform(-1, 1))(lambda z, a: (1 + z) ** a)
    problems = [fr.define(model, "chronometers") for model in ("wcdm", own, "jbp")]
    with Worker() as worker, second_core.second_core():
        monkeypatch.setattr(second_core, "waiting", [worker])
        for problem in problems * 2:
            points, helper = problem.space.sample(np.random.default_rng(0), 1000), second_core._helper.get()
            with second_core.second_core():
                alone = problem.target.log_likelihood(points)
            assert helper.adopted.exception() is None
            assert (helper.worker is worker) == (problem is not problems[1])
            np.testing.assert_array_equal(problem.target.log_likelihood(points), alone)
            np.testing.assert_allclose(problem.log_likelihood(points), alone)
        assert worker.submit(abs, -1).result() == 1


def test_a_model_that_cannot_be_sent_is_evaluated_here():
    lock = threading.Lock()

    def density(z, a):
        with lock:
            return (1 + z) ** a

    np.testing.assert_array_equal(*shared_and_alone(density)[:2])


def test_a_fault_in_the_other_half_is_reported():
    def density(z, a):
        if np.any(a == LAST):
            raise ArithmeticError("the last point")
        return (1 + z) ** a

    shared, _, faults = shared_and_alone(density)
    assert np.isneginf(shared).sum() == 1
    assert "the last point" in faults[0]


def test_a_users_likelihood_stays_in_one_process():
    problem = fr.define("lcdm", ["chronometers", fr.likelihood(lambda H0: -((H0 - 70) ** 2))])
    assert problem.target.log_likelihood == problem.log_likelihood


def test_cached_matrices_have_the_same_bits_whatever_threads_their_first_caller_had():
    found = []
    for threads in (1, 2):
        to_coefficients.cache_clear()
        with threadpool_limits(threads):
            found.append(to_coefficients(216))
    np.testing.assert_array_equal(*found)
