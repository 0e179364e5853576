"""Apply patches to CLASS's source, each as if it were the only one.

A patch is a unified diff against the pinned source. Its line numbers are ignored: a hunk goes where its
context and removed lines stand, which must be one place. Patches may share context, but not remove one line.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path


def hunks(patch: Path) -> Iterator[tuple[str, list[str]]]:
    """The file that each hunk changes, and its lines. Text before the first file is a comment."""
    _, *parts = re.split(r"^--- .*\n\+\+\+ b/(\S+).*\n", patch.read_text(encoding="utf-8"), flags=re.M)
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        for hunk in re.split(r"^@@.*\n", body, flags=re.M)[1:]:
            # Editors strip the space of an empty line of context.
            yield name, [line or " " for line in hunk.rstrip("\n").split("\n") if line[:1] in " +-"]


def apply(patches: Iterable[Path], tree: Path) -> None:
    """Patch the files under `tree`. Lines that are added at one place follow the order of the patches."""
    by_file = defaultdict(list)
    for patch in patches:
        for name, hunk in hunks(patch):
            by_file[name].append((patch.name, hunk))
    for name, changes in by_file.items():
        lines = (tree / name).read_text(encoding="utf-8").split("\n")
        text = "".join(f"\n{line.rstrip()}" for line in lines) + "\n"
        added, removed = [""] * (len(lines) + 1), set()
        for source, hunk in changes:
            old = "".join(f"\n{line[1:].rstrip()}" for line in hunk if line[0] != "+") + "\n"
            if (found := text.find(old)) < 0 or found != text.rfind(old):
                raise ValueError(f"{source}: these lines are in {text.count(old)} places of {name}:{old}")
            index = text.count("\n", 0, found)
            for line in hunk:
                if line[0] == "+":
                    added[index] += f"{line[1:]}\n"
                    continue
                if line[0] == "-":
                    if index in removed:
                        raise ValueError(f"{source}: another hunk changes line {index + 1} of {name} too")
                    removed.add(index)
                index += 1
        kept = [f"{line}\n" * (index not in removed) for index, line in enumerate(lines)]
        (tree / name).write_text("".join(map(str.__add__, added, [*kept, ""])), encoding="utf-8")
