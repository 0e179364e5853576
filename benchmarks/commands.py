"""Whole processes, timed from the start of Python to the finished report."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Run:
    status: int
    seconds: float
    processor_seconds: float
    megabytes: float
    output: str


class Commands:
    """The installed version, or that in the folder `source`, with a cache of its own that starts empty."""

    def __init__(self, scratch, source=None, data=("desi-dr2", "pantheon+")):
        self.scratch = scratch
        Path(scratch).mkdir(exist_ok=True)
        self.environment = os.environ | {"PYTHONPYCACHEPREFIX": scratch, "PYTHONDONTWRITEBYTECODE": ""}
        if source:
            self.environment["PYTHONPATH"] = source
        # An installed package has its bytecode, and a checkout may not. A fit to `data` compiles it.
        self.empty_cache()
        self.fit("--model", "lcdm", *(word for name in data for word in ("--data", name)))
        self.empty_cache()

    def empty_cache(self):
        self.environment["FRIEDMANN_CACHE"] = tempfile.mkdtemp(dir=self.scratch)

    def python(self, *arguments, limit=None):
        """A process that takes over `limit` seconds is killed."""
        started = time.perf_counter()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen([sys.executable, *arguments], env=self.environment, **pipes) as child:
            timer = threading.Timer(limit, child.kill)
            timer.daemon = True
            timer.start()
            output = child.stdout.read()
            timer.cancel()
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
        return Run(os.waitstatus_to_exitcode(status), *seconds, usage.ru_maxrss / 1024, output)

    def fit(self, *arguments):
        run = self.python("-m", "friedmann", "fit", *arguments, "--out", tempfile.mkdtemp(dir=self.scratch))
        assert run.status in (0, 3), run.output
        return run
