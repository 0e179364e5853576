import subprocess
import sys
import threading
import time
from dataclasses import replace
from subprocess import PIPE

import numpy as np
import psutil
import pytest

from friedmann.errors import InputError
from friedmann.theory.solver.build import PROGRAM
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.request import Failure, Spectrum

pytestmark = [pytest.mark.solver, pytest.mark.usefixtures("empty_cache")]


def running_solver(parent):
    """The first CLASS process that descends from `parent`."""
    for _ in range(6000):
        for child in parent.children(recursive=True):
            try:
                if child.name() == PROGRAM and child.status() != psutil.STATUS_ZOMBIE:
                    return child
            except psutil.NoSuchProcess:
                continue
        time.sleep(0.02)
    pytest.fail("no solver started")


def test_a_refusal_costs_one_point_and_nothing_is_computed_twice(coarse, empty_cache):
    asked = [coarse(), coarse(tau_reio=5.0), coarse(), Failure("known beforehand", refused=True)]
    first, second = Solver(), Solver()
    results = first.solve(asked)
    assert [type(result) for result in results] == [Spectrum, Failure, Spectrum, Failure]
    assert "reionization" in results[1].reason
    assert (first.calls, first.cached, len(first.failures)) == (2, 0, 2)
    again = second.solve(asked)
    assert (second.calls, second.cached) == (0, 2)
    np.testing.assert_array_equal(again[0].d_ell, results[0].d_ell)
    assert again[1] == results[1]

    largest = max(empty_cache.glob("spectra/*/*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:-100])
    np.testing.assert_array_equal(second.solve(asked)[0].d_ell, results[0].d_ell)
    assert second.calls == 1


def test_a_setting_that_class_ignores_is_a_failure(coarse):
    assert "H_zero" in Solver().solve([coarse(H_zero=70)])[0].reason


def test_a_table_that_no_hook_reads_is_a_failure(coarse):
    assert "table misspelt" in Solver().solve([replace(coarse(), tables={"misspelt": np.eye(3)})])[0].reason


def test_a_crash_costs_one_point_and_is_tried_again_later(coarse):
    killer = threading.Thread(target=lambda: running_solver(psutil.Process()).kill())
    killer.start()
    solver = Solver()
    solver.solve([coarse(66.0), coarse(68.0)])
    killer.join()
    assert [(failure.refused, "crashed" in failure.reason) for failure in solver.failures] == [(False, True)]
    assert all(isinstance(result, Spectrum) for result in solver.solve([coarse(66.0), coarse(68.0)]))
    assert solver.calls == 3


def test_a_call_stops_at_its_time_limit(coarse):
    (result,) = Solver(time_limit=1).solve([coarse(k_step_sub=0.005)])
    assert result == Failure("CLASS ran past its limit of 1 processor seconds", refused=False)


def test_workers_of_a_plain_script_end_when_it_is_killed(coarse, tmp_path):
    slow = coarse(k_step_sub=0.001).settings
    script = tmp_path / "plain.py"
    script.write_text(
        "from friedmann.theory.solver.request import Request\n"
        "from friedmann.theory.solver.calls import Solver\n"
        f"Solver().solve([Request({slow!r}, {{}}, 2.7255)])\n"
    )
    with subprocess.Popen([sys.executable, script]) as parent:
        worker = running_solver(psutil.Process(parent.pid))
        parent.kill()
    spent = 0.0
    try:
        while worker.status() != psutil.STATUS_ZOMBIE and spent < 3:
            spent = worker.cpu_times().user
            time.sleep(0.05)
        worker.kill()
    except psutil.NoSuchProcess:
        pass
    assert spent < 3


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_result(coarse, empty_cache):
    from distributed import LocalCluster

    asked = [coarse(h0) for h0 in (66.0, 67.0, 68.0)]
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    killed = []

    def kill_a_busy_worker():
        killed.append(running_solver(psutil.Process()).parent())
        killed[0].kill()

    with LocalCluster(**options) as cluster:
        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        remote = Solver(cluster.scheduler_address).solve(asked)
        killer.join()
    assert killed
    for path in empty_cache.glob("spectra/*/*"):
        path.unlink()
    for there, here in zip(remote, Solver().solve(asked), strict=True):
        np.testing.assert_array_equal(there.d_ell, here.d_ell)


def test_a_scheduler_without_friedmann_is_named(coarse):
    script = (
        "import sys; sys.modules['friedmann'] = None\n"
        "from distributed import LocalCluster\n"
        "cluster = LocalCluster(n_workers=0, host='127.0.0.1', dashboard_address='127.0.0.1:0')\n"
        "print(cluster.scheduler_address, flush=True); sys.stdin.read()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=PIPE, stdout=PIPE, text=True) as scheduler:
        address = scheduler.stdout.readline().strip()
        with pytest.raises(InputError, match="Install it for the scheduler"):
            Solver(address).solve([coarse()])


def test_an_address_that_is_none_is_named(coarse):
    with pytest.raises(InputError, match="No Dask scheduler"):
        Solver("nonsense://here").solve([coarse()])


def test_a_scheduler_that_goes_away_is_named(coarse, capsys):
    from distributed import LocalCluster

    cluster = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")

    def close_once_asked():
        while not cluster.scheduler.tasks:
            time.sleep(0.02)
        cluster.close()

    closer = threading.Thread(target=close_once_asked, daemon=True)
    closer.start()
    with pytest.raises(InputError, match="was lost"):
        Solver(cluster.scheduler_address).solve([coarse()])
    closer.join()
    assert "Waiting for workers" in capsys.readouterr().err
