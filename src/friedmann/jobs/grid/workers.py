"""Cells side by side, each in a process whose death costs only that cell."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from pickle import PicklingError

from friedmann.jobs.grid.cells import Task
from friedmann.processes import Worker


def run_tasks(chains: Sequence[Sequence[Task]], workers: int) -> Iterator[tuple[Task, str]]:
    """Each task as it ends, with the reason if it failed. The tasks of one chain run in their order."""
    if min(workers, len(chains)) <= 1:
        yield from ((task, task.run()) for chain in chains for task in chain)
        return
    waiting, idle = deque(chains), list[Worker]()
    running: dict[Future[str], tuple[Worker, Sequence[Task]]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                # The longest first, so that no worker is left with a whole chain at the end.
                waiting.remove(chain := max(waiting, key=len))
                process = idle.pop() if idle else Worker()
                running[process.submit(chain[0].run)] = process, chain
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                process, (task, *rest) = running.pop(future)
                waiting.extendleft([rest] if rest else [])
                if future.exception() is None:
                    idle.append(process)
                else:
                    process.stop()
                yield task, _reason(future)
    finally:
        for process in idle:
            process.stop(kill=False)
        for process, _ in running.values():
            process.stop()


def _reason(future: Future[str]) -> str:
    try:
        return future.result()
    except PicklingError:
        return "Its model or data cannot be sent to another process. Use workers=1."
    except BrokenExecutor:
        return "The process that fitted it died. If memory ran out, lower --workers."
