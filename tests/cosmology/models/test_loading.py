import subprocess
import sys

import cloudpickle
import numpy as np
import pytest

from friedmann.cosmology.functions import dark_energy, expansion
from friedmann.cosmology.models.catalogue import MODELS
from friedmann.cosmology.models.loading import load_model
from friedmann.errors import InputError
from friedmann.parameters.priors import Uniform
from tests.cosmology.universes import universes

SOURCE = """\
from __future__ import annotations
from dataclasses import dataclass
from friedmann.cosmology.functions import dark_energy

@dataclass
class Power:
    index: float

def growth(z):
    return (1 + z) ** Power(2).index

@dark_energy
def mine(z):
    return growth(z)

if __name__ == "__main__":
    raise SystemExit
"""


def test_names_and_models():
    assert load_model("cpl") is load_model(MODELS["cpl"]) is MODELS["cpl"]
    with pytest.raises(InputError, match="Did you mean 'wcdm'"):
        load_model("wcdn")
    with pytest.raises(InputError, match="is not a model"):
        load_model(lambda z: 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_model_from_a_file_works_in_a_process_without_that_file(tmp_path, encoding):
    path = tmp_path / "my model.py"
    path.write_text(SOURCE, encoding=encoding)
    model = load_model(f"{path}:mine")
    assert universes(model, Omega_m=0.5).e2(np.ones(1)) == 6
    path.unlink()
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)(1))"
    sent = cloudpickle.dumps(model.history.function.function)
    assert (
        subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True).stdout.strip() == b"4"
    )


def test_a_file_can_import_its_neighbour(tmp_path):
    (tmp_path / "neighbouring_models.py").write_text(SOURCE)
    (tmp_path / "model.py").write_text("from neighbouring_models import mine")
    assert load_model(f"{tmp_path}/model.py:mine").name == "mine"
    assert str(tmp_path) not in sys.path


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        (None, ":mine", "Cannot read .*model.py"),
        (SOURCE, "", "FILE.py:NAME"),
        (SOURCE, ":mien", "Did you mean 'mine'"),
        (SOURCE, ":growth", "is not a model"),
        ("\ndef f(:", ":f", r"SyntaxError.*model.py, line 2"),
        ("\n\n1 / 0", ":f", r"ZeroDivisionError.*model.py, line 3"),
        ("import json\njson.loads('x')", ":f", r"model.py, line 2"),
        ("raise SystemExit(0)", ":f", "SystemExit"),
        (SOURCE.replace("mine(z)", "mine(a)"), ":mine", r"named z.*model.py, line 12"),
    ],
)
def test_faults_in_the_file_become_one_message(tmp_path, source, name, message):
    if source is not None:
        (tmp_path / "model.py").write_text(source)
    with pytest.raises(InputError, match=message):
        load_model(f"{tmp_path}/model.py{name}")


def test_decorators_read_the_signature():
    @dark_energy(a=Uniform(0, 1), d=3)
    def mine(z, a, Omega_de, b=2, table=(1, 2), d=None):
        """One line.

        More."""
        return 1 + z * b * table[1] * d

    assert (mine.parameters, mine.description) == (("a", "b", "d"), "One line.")
    assert mine.defaults == {"a": Uniform(0, 1), "b": 2, "d": 3}
    assert universes(mine, Omega_m=0, a=0, d=3).e2(np.ones(1)) == 13


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: expansion(a=(0, 1))(lambda z, a: a), "needs a prior"),
        (lambda: expansion(lambda z, *rest: 1), "name each argument"),
        (lambda: dark_energy(Uniform(0, 1)), "Priors go by name"),
        (lambda: dark_energy(perturbations="fluid")(lambda z: 1), "perturbations must be"),
    ],
)
def test_mistakes_in_a_decorator_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_script_is_loaded_without_its_own_fit(tmp_path):
    path = tmp_path / "script.py"
    fit = f"import friedmann as fr\nposterior = fr.fit({f'{path}:mine'!r}, out={str(tmp_path / 'run')!r})\n"
    path.write_text(SOURCE + fit + "mean = posterior['H0'].mean\n")
    assert load_model(f"{path}:mine").name == "mine"
    assert list(tmp_path.iterdir()) == [path]
    for text in (fit + SOURCE.partition("\n")[2], SOURCE + fit + "def growth(z): return 1"):
        path.write_text(text)
        with pytest.raises(InputError, match="starts a fit of its own"):
            load_model(f"{path}:mine")
