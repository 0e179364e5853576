"""The one answer to "is this the same model, or the same data?": a hash of all that an object can read.

Objects are taken apart as cloudpickle would send them to another process. The parts are hashed one by one,
since a pickle's own bytes depend on paths, line numbers, the order of sets and which strings are shared.
"""

import dis
import hashlib
import os
import pickle
import re
import sys
from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property, lru_cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from friedmann.storage import fingerprint, sha256
from friedmann.usercode.faults import is_library

# Code that uses one of these names can read what no object holds.
_READS_OUTSIDE = re.compile(
    r"open\w*|load\w*|read(_\w+|lines?)?|genfromtxt|fromfile|memmap|File|getdata|i?glob|listdir|iterdir|exists"
    r"|environ|getenv|check_output|Popen|subprocess|CDLL|eval|exec|globals|import_module|__import__"
)
# Their results do not change between releases. Any other library counts with its version.
_SETTLED = {"friedmann", "numpy", "scipy", "astropy", "pandas", "jax", *sys.stdlib_module_names}
_WRAPPERS = re.compile(r"functools\._lru_cache|numpy\.vectorize|jax|numba")
_CODE = ("argcount", "kwonlyargcount", "code", "consts", "names", "varnames", "freevars", "exceptiontable")


@dataclass(frozen=True)
class Identity:
    """Equal digests mean equal objects, in any process and folder, unless something is `unknown`.

    Attributes:
        unknown: What the digest cannot cover, in words. A stored result must then not be reused.
        code: The user's functions, classes and modules that were met.
    """

    digest: str
    unknown: tuple[str, ...] = ()
    code: tuple[Any, ...] = ()

    @property
    def stamp(self) -> str:
        """The digest as files keep it, after the releases that it holds for."""
        return f"{version('friedmann')} {sys.implementation.cache_tag} {self.digest[:32]}"


def stamps_differ(first: str, second: str) -> bool:
    """Whether two stamps show different objects. Those of different releases, or a lost one, show nothing."""
    return first != second and first.split()[:-1] == second.split()[:-1]


def identity(thing: Any, ignoring: Collection[str] = (), our_code: bool = False) -> Identity:
    """Of a model, a dataset, a function, another Identity, or any tuple of them.

    The user's code counts with its globals, closures, helpers and modules, and libraries count by name. So
    does this package, unless `our_code`. Fields of its dataclasses that are named in `ignoring` do not count.
    """
    return _Walk(ignoring, our_code, outermost=not our_code).identity(thing)


# A function may keep a counter or a cache of its own. So for the length of a job it is what it was when the
# job first called it, and the state in which a job leaves it has the identity with which it began.
_held: ContextVar[ChainMap[int, tuple[Any, Identity]] | None] = ContextVar("held", default=None)
_origins: dict[str, str] = {}


def hold(thing: Any) -> None:
    """Call this before calling a user's function or dataset."""
    if (held := _held.get()) is not None and id(thing) not in held:
        held[id(thing)] = thing, _of_callable(thing)


@contextmanager
def holding(known: Iterable[tuple[Any, str]] = ()) -> Iterator[None]:
    """Around a job. `known` is what `sent_as_they_are` gave in the process that sent it."""
    outer = _held.get()
    own = {id(thing): (thing, replace(_of_callable(thing), digest=digest)) for thing, digest in known}
    token = _held.set(ChainMap(own, *(outer.maps if outer is not None else ())))
    try:
        yield
    finally:
        _held.reset(token)
        for thing, before in own.values():
            if (after := _Walk().identity(thing).digest) != before.digest:
                _origins[after] = before.digest


def sent_as_they_are(thing: Any) -> list[tuple[Any, str]]:
    """Prepare an object for another process. Returns the user's functions and datasets in it, with digests.

    The user's modules will travel as they are in memory, and not as their files are by now.
    """
    from cloudpickle import register_pickle_by_value

    found = (walk := _Walk(outermost=True)).identity(thing)
    for each in () if found.unknown else found.code:
        name = each.__name__ if isinstance(each, ModuleType) else each.__module__
        if name in sys.modules and _is_users(name):
            register_pickle_by_value(sys.modules[name])
    return walk.callables


def _of_callable(thing: Any) -> Identity:
    if (held := _held.get()) and id(thing) in held:
        return held[id(thing)][1]
    found = _Walk().identity(thing)
    return replace(found, digest=_origins.get(found.digest, found.digest))


def outside_values(function: FunctionType) -> dict[str, Any]:
    """What a function takes from its module and from the functions around it."""
    known = function.__globals__
    # A class body loads by name, and first of all that of its module.
    uses = (use for use in _uses(function.__code__) if use != ("LOAD_NAME", "__name__"))
    names = (name for instruction, name in uses if "GLOBAL" in instruction or instruction == "LOAD_NAME")
    return {name: known[name] for name in names if name in known} | _enclosed(function)


@lru_cache(maxsize=1024)
def _uses(code: CodeType) -> list[tuple[str, str]]:
    """Each name in this code and the code inside it, after the instruction that uses it."""
    own = [(each.opname, each.argval) for each in dis.get_instructions(code) if each.opcode in dis.hasname]
    return own + [use for inner in code.co_consts if isinstance(inner, CodeType) for use in _uses(inner)]


def _enclosed(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            found[name] = cell.cell_contents
    return found


def _is_ours(module: str | None) -> bool:
    return str(module).partition(".")[0] == "friedmann"


def _is_users(module: str | None) -> bool:
    """A file that was loaded as FILE.py:NAME is not among the imported modules."""
    if module == "__main__" or module not in sys.modules:
        return not _is_ours(module) and str(module).partition(".")[0] not in _SETTLED
    known = vars(sys.modules[module])
    place = known.get("__file__") or next(iter(known.get("__path__", ())), None)
    return not is_library(place) if place else known.get("__spec__") is None and "." not in module


def _is_cached(kind: type, name: str) -> bool:
    """Whether an attribute only spares work, as Astropy's units remember how they decompose."""
    private = name.startswith("_") and name.endswith("_cache") and not _is_users(kind.__module__)
    return private or isinstance(getattr(kind, name, None), cached_property)


def _library_name(module: str | None, name: str) -> list[Any]:
    package = str(module).partition(".")[0]
    release = "" if package in _SETTLED else getattr(sys.modules.get(package), "__version__", "")
    return [module, name, str(release)]


class _Walk:
    """One pass over an object. The `outermost` pass leaves each function or dataset to a pass of its own."""

    def __init__(self, ignoring: Collection[str] = (), our_code: bool = False, outermost: bool = False):
        self.ignoring, self.our_code, self.outermost = ignoring, our_code, outermost
        # Each object is kept beside its digest, so that no other takes its id.
        self.seen: dict[int, tuple[Any, str]] = {}
        self.unknown: list[str] = []
        self.code: list[Any] = []
        self.callables: list[tuple[Any, str]] = []
        self.texts: set[str] = set()
        self.folders = {Path()}

    def identity(self, thing: Any) -> Identity:
        digest = self.digest(thing)
        if self.unknown and not self.our_code:
            paths = {folder / os.path.expanduser(text) for folder in self.folders for text in self.texts}  # noqa: PTH111
            with suppress(OSError):
                digest = fingerprint(digest, sorted({sha256(p) for p in paths if os.path.isfile(p)}))  # noqa: PTH113
        return Identity(digest, tuple(dict.fromkeys(self.unknown)), tuple(self.code))

    def digest(self, thing: Any) -> str:
        if isinstance(thing, str | PurePath) and not self.outermost:
            self.texts.add(str(thing))
        if thing is None or type(thing) in (bool, int, float, complex, str):
            return repr(thing)
        if id(thing) not in self.seen:
            # This stands for the object wherever it refers back to itself.
            self.seen[id(thing)] = thing, f"again {type(thing).__name__}"
            try:
                digest = hashlib.sha256("\0".join(self._parts(thing)).encode(errors="replace")).hexdigest()
            except Exception:
                digest = type(thing).__name__
                self.unknown.append(f"an object of the type {digest}")
            self.seen[id(thing)] = thing, digest
        return self.seen[id(thing)][1]

    def _is_open(self, module: str | None) -> bool:
        return _is_ours(module) if self.our_code else _is_users(module)

    def _parts(self, thing: Any) -> list[str]:
        kind = type(thing)
        apart = not _is_ours(kind.__module__) and (callable(thing) or _is_users(kind.__module__))
        if kind is Identity or (self.outermost and apart):
            found = thing if kind is Identity else _of_callable(thing)
            self.unknown += found.unknown
            self.code += found.code
            self.callables += [(thing, found.digest)] if found.code else []
            return [found.digest]
        if kind in (tuple, list, dict, set, frozenset):
            items = map(self.digest, thing.items() if kind is dict else thing)
            if isinstance(thing, set | frozenset):
                # The order of a walk shows only in what refers back to itself.
                return ["set", *sorted(items)]
            return [kind.__name__, *items]
        if kind is bytes:
            return [hashlib.sha256(thing).hexdigest()]
        if kind is np.ndarray and not thing.dtype.hasobject:
            return [str(thing.dtype), str(thing.shape), fingerprint(thing)]
        return [self.digest(part) for part in self._contents(thing)]

    def _contents(self, thing: Any) -> Iterable[Any]:
        from cloudpickle import Pickler

        kind = type(thing)
        if isinstance(thing, FunctionType):
            return self._of_function(thing)
        if isinstance(thing, CodeType):
            return [getattr(thing, f"co_{part}") for part in _CODE]
        if isinstance(thing, type | ModuleType):
            return self._of_namespace(thing)
        if isinstance(thing, cached_property):
            return [thing.func]
        if _is_ours(kind.__module__) and (is_dataclass(thing) or hasattr(kind, "scratch")):
            names = [field.name for field in fields(thing)] if is_dataclass(thing) else vars(thing)
            left_out = {*self.ignoring, *getattr(kind, "scratch", ())}
            return [kind, {name: getattr(thing, name) for name in names if name not in left_out}]
        # The state of a cache or a compiler around a function is what it has computed so far.
        if _WRAPPERS.match(f"{kind.__module__}.{kind.__name__}") and hasattr(thing, "__wrapped__"):
            return [kind, thing.__wrapped__]
        if kind.__module__ == "rich.console":  # it only prints
            return [kind]
        # Every distribution of scipy.stats holds NumPy's global generator, which no two processes share.
        if kind is np.random.RandomState and thing is np.random.mtrand._rand:
            return []
        reducer = Pickler.dispatch_table.get(kind)
        reduced = reducer(thing) if reducer else thing.__reduce_ex__(4)
        if isinstance(reduced, str):
            pickle.dumps(thing)  # fails unless the name leads to it
            module = getattr(thing, "__module__", None)
            if module and _is_users(module):
                self.unknown.append(f"the compiled function {reduced}")
            return _library_name(module, reduced)
        maker, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
        if isinstance(state, dict):
            state = {name: each for name, each in state.items() if not _is_cached(kind, str(name))}
        return [maker, arguments, state, list(items or ()), list(pairs or ())]

    def _of_function(self, function: FunctionType) -> list[Any]:
        module, code = function.__globals__.get("__name__"), function.__code__
        own = [code, function.__defaults__, function.__kwdefaults__, vars(function)]
        if not self._is_open(module):
            name = _library_name(module, code.co_qualname)
            return [*name, *own, _enclosed(function)] if "<" in code.co_qualname else name
        self.code.append(function)
        self.folders.add(Path(function.__globals__.get("__file__") or "").parent)
        if not self.our_code:
            self.unknown += [f"what {code.co_name} reads with {name}" for name in _reads_outside(code)]
        return [*own, outside_values(function)]

    def _of_namespace(self, space: type | ModuleType) -> list[Any]:
        module = space.__module__ if isinstance(space, type) else space.__name__
        if not self._is_open(module):
            return _library_name(module, getattr(space, "__qualname__", ""))
        self.code.append(space)
        if isinstance(space, ModuleType) and not str(vars(space).get("__file__") or ".py").endswith(".py"):
            self.unknown.append(f"the compiled module {module}")
        members = {
            name: member
            for name, member in sorted(vars(space).items())
            if (callable(member) or not name.startswith("__")) and name != "_abc_impl"
        }
        return [getattr(space, "__bases__", ()), members]


def _reads_outside(code: CodeType) -> Iterator[str]:
    """The names with which code reaches files, the environment, or a module of the user's that it imports."""
    for use, name in _uses(code):
        if _READS_OUTSIDE.fullmatch(name):
            yield name
        elif use == "IMPORT_NAME":
            with suppress(ImportError, ValueError):
                spec = find_spec(name.partition(".")[0])
                if spec and spec.has_location and not is_library(str(spec.origin)):
                    yield f"import {name}"
