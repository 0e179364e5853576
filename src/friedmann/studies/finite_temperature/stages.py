"""The time that each stage takes, summed over the runs that it took to finish."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from friedmann.progress import console
from friedmann.storage import write_text


def _clocks() -> dict[str, float]:
    """Processor time includes that of CLASS, which runs in child processes."""
    return {"wall": time.perf_counter(), "processor": sum(os.times()[:4])}


class Stages:
    """`seconds[stage]` has the keys wall and processor. An interrupted stage records nothing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = path = folder / "seconds.json"
        self.seconds: dict[str, dict[str, float]] = json.loads(path.read_bytes()) if path.exists() else {}

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        console.print(f"{name} ...")
        start = _clocks()
        yield
        before = self.seconds.get(name, {})
        self.seconds[name] = {key: before.get(key, 0) + now - start[key] for key, now in _clocks().items()}
        write_text(self._path, json.dumps(self.seconds))
