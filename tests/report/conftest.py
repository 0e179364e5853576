import shutil
import subprocess

import pytest

import friedmann as fr


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    """A real run of wCDM on chronometers and BAO: its folder, posterior and problem."""
    folder, problem = tmp_path_factory.mktemp("fitted"), fr.define("wcdm", ["chronometers", "desi-dr2"])
    return folder, fr.fit(problem, out=folder), problem


@pytest.fixture
def pdflatex():
    """Compiles a file, and returns the log."""
    if shutil.which("pdflatex") is None:
        pytest.skip("no pdflatex")

    def compile_file(path):
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", path.name]
        done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout
        assert path.with_suffix(".pdf").exists()
        return done.stdout

    return compile_file
