"""The identity of everything that a function can read."""

import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import cloudpickle
import numpy as np
import pytest

import friedmann as fr
from friedmann.cosmology.models.catalogue import MODELS
from friedmann.usercode.identity import holding, identity, sent_as_they_are, stamps_differ
from friedmann.usercode.loading import load_object

# Each way to hold the number X, and to read it.
WAYS = {
    "global": ("A = X", "A"),
    "dict": ("A = {'a': [X]}", "A['a'][0]"),
    "array": ("A = np.arange(2000.); A[1000] = X", "A[1000]"),
    "set": ("A = {'u', 'v', 'w', X}", "len(A)"),
    "attribute": ("import types; A = types.SimpleNamespace(a=X)", "A.a"),
    "closure": ("A = (lambda a: lambda: a)(X)", "A()"),
    "default": ("def A(a=X): return a", "A()"),
    "comprehension": ("A = X", "sum([A for _ in range(2)])"),
    "recursion": ("def A(n): return A(n - 1) if n else X", "A(2)"),
    "class": ("class A:\n    a = X\n    @property\n    def b(self): return self.a", "A().b"),
    "instance": ("import dataclasses\n@dataclasses.dataclass\nclass B:\n    a: float\nA = B(X)", "A.a"),
    "slots": ("class B:\n    __slots__ = ('a',)\nA = B(); A.a = X", "A.a"),
    "cache": ("import functools\n@functools.cache\ndef A(): return X", "A()"),
    "partial": ("import functools; A = functools.partial(np.add, X)", "A(1)"),
    "vectorize": ("A = np.vectorize(lambda z: X)", "A(z)"),
    "spline": ("from scipy.interpolate import CubicSpline; A = CubicSpline([0, 1, 9], [1, X, 1])", "A(z)"),
    "interp1d": ("from scipy.interpolate import interp1d; A = interp1d([0, 9], [1, X])", "A(z)"),
    "norm": ("from scipy.stats import norm", "norm.pdf(X)"),
    "frozen": ("from scipy.stats import norm; A = norm(X, 1)", "A.pdf(z)"),
    "gaussian": ("from scipy import stats; A = stats.multivariate_normal([X, 1]).logpdf", "A([z, z])"),
    "units": ("from astropy import units; A = X * units.km / units.s", "A.value"),
    "special": ("from scipy.special import erf; from math import exp", "erf(exp(X))"),
    "jit": ("import jax; A = jax.jit(lambda: X)", "A()"),
    "frame": ("import pandas; A = pandas.DataFrame({'a': [X]})", "A.a[0]"),
    "astropy": ("from astropy.cosmology import FlatLambdaCDM; A = FlatLambdaCDM(70, X)", "A.efunc(z)"),
    "model": ("A = fr.dark_energy(lambda z: X)", "A.name.count('a')"),
    "module": ("import helper", "helper.VALUE"),
    "helper": ("from helper import value", "value()"),
    "table": ("A = np.loadtxt('table.txt')", "A"),
}
OUTSIDE = {
    "file": ("", "np.loadtxt('table.txt')"),
    "path": ("import pathlib; A = pathlib.Path('table.txt')", "float(A.read_text())"),
}


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(way, x, name="mine.py", before=""):
        holder, reader = (code.replace("X", str(x)) for code in (WAYS | OUTSIDE)[way])
        Path("helper.py").write_text(f"VALUE = {x}\ndef value(): return VALUE\n")
        Path("table.txt").write_text(f"{x}\n")
        text = f"{before}import numpy as np, friedmann as fr\n{holder}\n"
        Path(name).write_text(f"{text}@fr.dark_energy\ndef model(z):\n    return 1 + z * {reader}\n")
        return f"{name}:model"

    return write


@pytest.mark.parametrize("way", WAYS | OUTSIDE)
def test_it_follows_what_a_function_reads_and_nothing_else(written, way):
    first = identity(load_object(written(way, 0.25)))
    moved = identity(load_object(written(way, 0.25, "other.py", "# A comment\nUNUSED = 3\n\n")))
    assert moved.digest == first.digest != identity(load_object(written(way, 0.26))).digest
    assert bool(first.unknown) == (way in OUTSIDE)


def test_it_follows_what_a_class_inside_a_function_reads():
    def digest(number, module):
        namespace = {"A": number, "__name__": module}
        exec("def f():\n    class C:\n        a = A\n    return C.a", namespace)
        return identity(namespace["f"]).digest

    assert digest(1, "mine") == digest(1, "other") != digest(2, "mine")


def test_it_is_the_same_in_every_process(written):
    specs = [*MODELS, *(written(way, 0.25, f"by_{way}.py") for way in WAYS)]
    here = [identity(fr.load_model(spec)) for spec in specs]
    assert len({each.digest for each in here}) == len(specs)
    assert not any(each.unknown for each in here)
    code = "import sys, friedmann as fr\nfrom friedmann.usercode.identity import identity\n"
    code += "print(*(identity(fr.load_model(spec)).digest for spec in sys.argv[1:]))"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    there = subprocess.check_output([sys.executable, "-c", code, *specs], env=environment, text=True)
    assert dict(zip(specs, there.split(), strict=True)) == {
        spec: each.digest for spec, each in zip(specs, here, strict=True)
    }


@pytest.mark.parametrize("name", ["cpl", "quintessence", "hu-sawicki"])
def test_using_a_model_does_not_change_it(name):
    before = identity(model := fr.load_model(name)).digest
    problem = fr.define(model, "chronometers")
    problem.chi2(problem.space.sample(np.random.default_rng(0), 8))
    assert identity(model).digest == before


def test_what_a_library_remembers_is_no_change():
    from astropy import units

    rate = 70 * units.km / units.s / units.Mpc
    before = identity(function := lambda: rate.si).digest
    function()
    assert identity(function).digest == before


def test_what_cannot_be_seen_is_said_to_be_unknown(written):
    lock = threading.Lock()
    written("module", 1)
    sys.path.insert(0, str(Path.cwd()))
    sys.modules.pop("helper", None)

    def imports(z):
        import helper

        return helper.VALUE

    try:
        for function in (lambda z: lock, lambda z: os.environ["X"], lambda z: np.load(f"{z}.npy"), imports):
            assert identity(fr.dark_energy(function)).unknown
    finally:
        sys.path.pop(0)


def test_a_functions_own_cache_is_no_change_but_the_users_edit_is():
    memo, known = {}, {"slope": 1.0}
    model = fr.dark_energy(lambda z: memo.setdefault(len(memo), 1) * (1 + z) ** known["slope"])
    before = identity(model).digest
    with holding():
        fr.define(model, "chronometers").chi2(np.array([[70, 0.3]]))
        assert memo and identity(model).digest == before
        sent, digests = pickle.loads(cloudpickle.dumps((model, sent_as_they_are(model))))
    assert identity(model).digest == before
    with holding(digests):
        assert identity(sent).digest == before
    known["slope"] = 2.0
    assert identity(model).digest != before


def test_only_stamps_of_one_release_can_differ():
    first, second = identity(1).stamp, identity(2).stamp
    assert stamps_differ(first, second)
    assert not any(stamps_differ(first, other) for other in (first, "", f"0.1 {second.split(' ', 1)[1]}"))
