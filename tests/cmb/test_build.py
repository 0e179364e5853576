import errno
import fcntl
import io
import re
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import friedmann as fr
from friedmann.cmb.theory import AUTHORS
from friedmann.cosmology.models.catalogue import finite_temperature
from friedmann.cosmology.parts.dark_energy import LOG_A, density_table
from friedmann.errors import InputError
from friedmann.theory.solver import build, patches
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.request import ELL, Request, run
from friedmann.theory.solver.source import PACKAGE
from friedmann.theory.spectra import requests


@pytest.mark.solver
def test_with_both_terms_zero_the_spectra_are_those_of_unpatched_class(tmp_path, monkeypatch):
    built = build.ensure_built()
    with tarfile.open(built.parent / PACKAGE) as archive:
        build.unpack(archive, tmp_path)
    stock = tmp_path / f"classy-{build.VERSION}"
    # CLASS's own main program and thread pool, and its own version of each file that the patch changes.
    patched = {name for patch in build.PATCHES for name, _ in patches.hunks(patch) if name.endswith(".c")}
    sources = [stock / name for name in ("main/class.c", *patched)]
    monkeypatch.setattr(build, "FLAGS", (*build.FLAGS, "-O1"))
    monkeypatch.setattr(build, "CPLUSPLUS_FLAGS", (*build.CPLUSPLUS_FLAGS, "-fexceptions"))
    for source in sources:
        build.compile_file(stock, source, stock / f"{source.stem}.o")
    replaced = {source.stem for source in (*sources, *build.NATIVE.glob("*.c"))}
    shared = [path for path in built.glob("*.o") if path.stem not in replaced]
    monkeypatch.setenv("CC", "c++")
    build.link([*shared, *stock.glob("*.o")], stock / "class")
    (request,) = requests(finite_temperature, {"Omega_Lambda2": 0, "Omega_Lambda3": 0}, AUTHORS)
    lines = [f"{name} = {value}" for name, value in request.settings.items()]
    (stock / "run.ini").write_text("\n".join([*lines, "root = out", "overwrite_root = yes", ""]))
    subprocess.run([stock / "class", "run.ini"], cwd=stock, check=True, capture_output=True)
    expected = np.loadtxt(stock / "out_cl_lensed.dat")[: len(ELL), 1:3].T * 2.725e6**2

    # Zero terms send no table, so send one of zeros too: that takes the patched lines.
    zeros = Request(request.settings, density_table(np.zeros(len(LOG_A)), "vacuum"), request.temperature)
    for spectrum in Solver().solve([request, zeros]):
        np.testing.assert_allclose([spectrum.tt, spectrum.ee], expected, rtol=1e-6)
    assert "classy" not in sys.modules


def test_a_missing_compiler_is_named_with_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("FRIEDMANN_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(InputError, match=r"no-such-compiler.*apt install g\+\+"):
        build.ensure_built()


@pytest.mark.solver
def test_interrupted_and_concurrent_builds_leave_one_whole_build(tmp_path, monkeypatch):
    real = build.ensure_built()
    (tmp_path / "class").mkdir()
    shutil.copy(real.parent / PACKAGE, tmp_path / "class")
    monkeypatch.setenv("FRIEDMANN_CACHE", str(tmp_path))
    monkeypatch.setattr(build, "compile_file", lambda tree, source, target: target.touch())
    links = []

    def link(objects, program):
        program.write_text("half")
        links.append(program)
        if len(links) == 1:
            raise KeyboardInterrupt
        program.write_text("whole")

    monkeypatch.setattr(build, "link", link)
    with pytest.raises(KeyboardInterrupt):
        build.ensure_built()
    (tmp_path / "class" / f".{real.name}-killed").mkdir()
    with ThreadPoolExecutor(3) as pool:
        (folder,) = set(pool.map(lambda _: build.ensure_built(), range(3)))
    assert len(links) == 2
    assert (folder / build.PROGRAM).read_text() == "whole"
    assert "extra_at" in (folder / "source" / "background.c").read_text()
    assert [path for path in (tmp_path / "class").iterdir() if path.is_dir()] == [folder]


def test_the_source_unpacks_without_its_links(tmp_path):
    with tarfile.open(tmp_path / "source.tar", "w") as archive:
        member = tarfile.TarInfo("class/source/one.c")
        member.size = 4
        archive.addfile(member, io.BytesIO(b"int;"))
        link = tarfile.TarInfo("class/link")
        link.type, link.linkname = tarfile.SYMTYPE, "source"
        archive.addfile(link)
    with tarfile.open(tmp_path / "source.tar") as archive:
        build.unpack(archive, tmp_path)
    assert (tmp_path / "class/source/one.c").read_text() == "int;"
    assert [path.name for path in (tmp_path / "class").iterdir()] == ["source"]


@pytest.mark.solver
def test_the_program_needs_no_library_of_the_compilers():
    program = (build.ensure_built() / build.PROGRAM).read_bytes()
    assert b"libc.so" in program or b"libSystem" in program
    assert not re.search(rb"libstdc\+\+|libc\+\+|libgcc_s|libgomp", program)


def test_a_program_that_cannot_load_says_why(tmp_path, monkeypatch):
    (tmp_path / build.PROGRAM).write_text(
        "#!/bin/sh\necho 'libm.so.6: version GLIBC_2.38 not found' >&2\nexit 1\n"
    )
    (tmp_path / build.PROGRAM).chmod(0o755)
    monkeypatch.setattr("friedmann.theory.solver.request.ensure_built", lambda: tmp_path)
    failure = run(Request({}, {}, 2.7255), time_limit=1)
    assert "GLIBC_2.38 not found" in failure.reason
    assert not failure.refused


@pytest.mark.parametrize("program", ["", "#!/bin/sh\necho 'could not open file Alpha_inf.dat' >&2\nexit 3\n"])
def test_a_damaged_build_names_the_folder_to_delete(tmp_path, monkeypatch, program):
    (tmp_path / build.PROGRAM).write_text(program)
    (tmp_path / build.PROGRAM).chmod(0o755)
    monkeypatch.setattr("friedmann.theory.solver.request.ensure_built", lambda: tmp_path)
    with pytest.raises(InputError, match=re.escape(f"Delete {tmp_path} to")):
        run(Request({}, {}, 2.7255), time_limit=1)


@pytest.mark.filterwarnings("ignore:flock not supported")
def test_the_build_runs_on_a_file_system_without_flock(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setenv("FRIEDMANN_CACHE", str(tmp_path))
    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(build, "_compiler", lambda variable: ["cc"])
    monkeypatch.setattr(build, "_build", lambda folder: folder.mkdir())
    assert build.ensure_built().is_dir()


def test_an_edit_of_the_solvers_source_misses_the_cached_spectra(tmp_path, monkeypatch):
    (request,) = requests(fr.load_model("lcdm"), {})
    before, native = request.key(), shutil.copytree(build.NATIVE, tmp_path / "native")
    monkeypatch.setattr(build, "NATIVE", native)
    monkeypatch.setattr("friedmann.theory.solver.request.recipe", build.recipe.__wrapped__)
    assert request.key() == before
    with (native / "lens.c").open("a") as source:
        source.write("#error")
    assert request.key() != before
