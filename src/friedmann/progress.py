"""Progress on standard error: bars where they can be drawn, and elsewhere a line now and then."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from importlib.util import find_spec
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

console = Console(stderr=True, markup=False, highlight=False)

SECONDS_BETWEEN_LINES = 30.0

# One clock serves all steps, so that many short ones get lines too.
_clock = dict.fromkeys(("started", "spoke", "active"), -float("inf"))
_lock = threading.Lock()


def _line_if_due(text: str) -> None:
    with _lock:
        now = monotonic()
        # After a long pause, it is new work.
        if now - _clock["active"] > 2 * SECONDS_BETWEEN_LINES:
            _clock.update(started=now, spoke=now)
        _clock["active"] = now
        if now - _clock["spoke"] >= SECONDS_BETWEEN_LINES:
            _clock["spoke"] = now
            console.print(f"[{timedelta(seconds=round(now - _clock['started']))}] {text}")


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show how the block is getting on, and yield a thread-safe function that advances the count."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    # In a notebook, rich draws its bars with ipywidgets.
    live = find_spec("ipywidgets") is not None if console.is_jupyter else console.is_terminal
    with Progress(*columns, TimeElapsedColumn(), console=console, transient=True, disable=not live) as bar:
        task, finished = bar.add_task(description, total=total), threading.Event()

        def write_lines() -> None:
            while not finished.wait(SECONDS_BETWEEN_LINES / 30):
                count = f": {bar.tasks[0].completed:,.0f} of {total:,.0f}" if total else ""
                _line_if_due(description + count)

        if not live:
            threading.Thread(target=write_lines, daemon=True).start()
        try:
            yield lambda amount: bar.advance(task, amount)
        finally:
            finished.set()
