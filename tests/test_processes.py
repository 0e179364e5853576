import builtins
import io
import os
import sys
import time

from friedmann.processes import Worker, processors


def test_a_containers_quota_limits_the_processors(monkeypatch):
    quota, exists, opened = "/sys/fs/cgroup/cpu.max", os.path.exists, builtins.open
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota or exists(path))
    monkeypatch.setattr(
        builtins,
        "open",
        lambda p, *a, **k: io.StringIO("300000 100000") if p == quota else opened(p, *a, **k),
    )
    assert processors() == 3


def test_a_worker_that_has_grown_is_not_replaced():
    def grow():
        sys.ballast = b"x" * 350_000_000
        time.sleep(1.1)  # loky looks at the memory once a second

    with Worker() as worker:
        first = worker.submit(os.getpid).result()
        worker.submit(grow).result()
        assert worker.submit(os.getpid).result() == first
