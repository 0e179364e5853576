"""Fetch, patch and compile CLASS into the cache, once per kind of machine.

The product is a small program of its own, so a `classy` that the user has installed is never touched.
"""

import functools
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock

from friedmann.errors import InputError
from friedmann.processes import processors
from friedmann.progress import console, progress
from friedmann.storage import cache_folder, fingerprint
from friedmann.theory.solver import patches
from friedmann.theory.solver.source import SHA256, VERSION, source_package

NATIVE = Path(__file__).with_name("native")
PATCHES = sorted(NATIVE.glob("patches/*.patch"))
PROGRAM = "solver"
# None of these changes a result, so the spectra are those of a stock build, on any processor.
FLAGS = ("-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-pthread", "-DHYREC", "-w")
CPLUSPLUS_FLAGS = ("-x", "c++", "-std=c++11", "-fpermissive", "-fno-exceptions")
_EXTERNAL = tuple(
    f"external/{name}" for name in ("HMcode", "Halofit", "HyRec2020", "RecfastCLASS", "heating")
)
_CPLUSPLUS = {
    "arrays",
    "harmonic",
    "hmcode",
    "hyperspherical",
    "lensing",
    "perturbations",
    "primordial",
    "transfer",
}


@functools.cache
def recipe() -> str:
    """A fingerprint of everything that goes into the program."""
    files = (*PATCHES, *sorted(NATIVE.glob("*.[ch]")))
    return fingerprint(SHA256, FLAGS, [file.read_text(encoding="utf-8") for file in files])


def ensure_built() -> Path:
    """The folder that holds the program and CLASS's data tables, built first if it is missing."""
    # The nodes of a cluster share one cache but not always one operating system.
    machine = "-".join([sys.platform, platform.machine(), "".join(platform.libc_ver())])
    folder = (cache_folder("class") / f"{VERSION}-{recipe()[:12]}-{machine}").absolute()
    if (folder / PROGRAM).exists():
        return folder
    _compiler("CC"), _compiler("CXX")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder.parent / f"{folder.name}.lock"):
            if not (folder / PROGRAM).exists():
                _build(folder)
    except OSError as error:
        raise InputError(
            f"Cannot build CLASS in {folder.parent}: {error}. FRIEDMANN_CACHE can name another folder."
        ) from error
    return folder


def compile_file(tree: Path, source: Path, target: Path) -> None:
    """Compile one file of the CLASS source tree `tree` into the object file `target`."""
    compiler = [*_compiler("CXX"), *CPLUSPLUS_FLAGS] if source.stem in _CPLUSPLUS else _compiler("CC")
    includes = [f"-I{folder}" for folder in ("include", *_EXTERNAL)]
    _run([*compiler, *FLAGS, *includes, "-c", str(source), "-o", str(target)], "compile CLASS", tree)


def link(objects: Sequence[Path], program: Path) -> None:
    """Link object files into an executable. As C, so that it needs no C++ library, which may move."""
    _run([*_compiler("CC"), "-pthread", *map(str, objects), "-o", str(program), "-lm"], "link CLASS")


def unpack(archive: tarfile.TarFile, folder: Path) -> None:
    """Write out the files of the pinned archive. `extractall` has a safe filter only from Python 3.11.4."""
    for member in archive:
        if member.isfile() and (content := archive.extractfile(member)):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(content.read())


def _build(folder: Path) -> None:
    console.print(
        f"Building CLASS {VERSION} (LGPL-3.0-or-later; cite arXiv:1104.2933). It takes a minute, once."
    )
    # The lock is ours, so these are the remains of builds that were killed.
    for remains in [folder, *folder.parent.glob(f".{folder.name}-*")]:
        shutil.rmtree(remains, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
        with tarfile.open(source_package(folder.parent)) as archive:
            unpack(archive, Path(scratch))
        tree = Path(scratch) / f"classy-{VERSION}"
        patches.apply(PATCHES, tree)
        for file in NATIVE.glob("*.[ch]"):
            shutil.copyfile(file, tree / ("include" if file.suffix == ".h" else "source") / file.name)
        found = [file for part in ("source", "tools", *_EXTERNAL) for file in (tree / part).glob("*.c")]
        # Largest first, to keep every processor busy. hyrec.c is a program of its own.
        sources = sorted(
            (file for file in found if file.stem != "hyrec"), key=lambda file: -file.stat().st_size
        )
        objects = [tree / f"{source.stem}.o" for source in sources]
        with progress("Compiling CLASS", len(sources)) as advance, ThreadPoolExecutor(processors()) as pool:
            for _ in pool.map(functools.partial(compile_file, tree), sources, objects):
                advance(1)
        link(objects, tree / PROGRAM)
        tree.rename(folder)


def _compiler(variable: str) -> list[str]:
    command = shlex.split(os.environ.get(variable, "")) or [{"CC": "cc", "CXX": "c++"}[variable]]
    if shutil.which(command[0]) is None:
        raise InputError(
            f"CMB spectra need a C and a C++ compiler to build CLASS, and {command[0]!r} was not found. "
            "Install g++ (Debian, Ubuntu: `apt install g++`; Fedora: `dnf install gcc-c++`; macOS: "
            "`xcode-select --install`; Windows: use WSL), or name your compilers in CC and CXX."
        )
    return command


def _run(command: Sequence[str], purpose: str, folder: Path | None = None) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InputError(f"Could not {purpose}:\n" + "\n".join(done.stderr.strip().splitlines()[-6:]))
