"""The worker that draws a command's figures."""

import subprocess
import sys

import pytest

START = """
import os, threading, time
from friedmann import processes
from friedmann.report.figures.rendering import begin_rendering, figure_worker
from friedmann.report.page import Figure
processes.processors = lambda: 2
"""


def test_the_worker_draws_the_same_bytes_and_what_cannot_reach_it_is_drawn_here():
    script = """
drawn_here, lock = [], threading.Lock()
plain = [Figure(n, "", lambda c, n=n: c.text(0, 0, f"$w_{n}$") and drawn_here.append(n)) for n in "0a"]
locked = Figure("locked", "", lambda canvas: lock and drawn_here.append("locked"))
with figure_worker() as worker:
    images = begin_rendering(plain, worker)()
    assert drawn_here == []
    assert images == begin_rendering([*plain, locked], worker)()[:2]
assert drawn_here == ["0", "a", "locked"]
"""
    done = subprocess.run([sys.executable, "-c", START + script], capture_output=True, text=True, timeout=100)
    said = "Drawing on one processor, since a second process failed (PicklingError).\n"
    assert (done.returncode, done.stderr) == (0, said)


KILLED_WHILE_DRAWING = """
command = os.getpid()
slow = [Figure(name, "", lambda canvas: (os.kill(command, 9), time.sleep(600))) for name in "ab"]
with figure_worker() as worker:
    begin_rendering(slow, worker)()
"""


@pytest.mark.parametrize(
    "script",
    ["with figure_worker():\n    os.kill(os.getpid(), 9)", KILLED_WHILE_DRAWING],
    ids=["idle", "drawing"],
)
def test_workers_end_when_the_command_is_killed(script):
    """They hold its output open, so that reading it would never end."""
    done = subprocess.run([sys.executable, "-c", START + script], capture_output=True, timeout=60)
    assert done.returncode == -9
