"""Objects that users keep in their own Python files, named as FILE.py:NAME."""

import ast
import sys
import traceback
from collections.abc import Mapping
from contextvars import ContextVar
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from friedmann.errors import InputError, unknown_name
from friedmann.usercode.faults import describe_exception

_loading = ContextVar("loading", default=False)
# The modules that users' files have imported from their own folders, by their top-level names.
_neighbours: set[str] = set()


class _JobStarted(BaseException):
    """Ends a file that is being loaded. It is no Exception, so that the file's own handlers let it pass."""


def stop_if_loading() -> None:
    """Jobs call this first: a script that defines a model and then fits it is loaded for the model alone."""
    if _loading.get():
        raise _JobStarted


def split_spec(spec: str) -> tuple[Path, str] | None:
    """The file and the name in FILE.py:NAME; the name is empty for a bare FILE.py. None for anything else."""
    file, _, name = (spec, "", "") if spec.endswith(".py") else spec.rpartition(":")
    return (Path(file).expanduser(), name) if file.endswith(".py") else None


def load_object(spec: str) -> Any:
    """Run FILE.py, as far as any fit of its own, and return its NAME. A fault becomes one InputError."""
    parts = split_spec(spec)
    if parts is None or not parts[1]:
        raise InputError(f"{spec.rstrip(':')}: name a Python file and the object in it, as FILE.py:NAME.")
    path, name = parts
    namespace = vars(_run(path, name))
    if name not in namespace:
        public = [k for k, v in namespace.items() if not k.startswith("_") and not isinstance(v, ModuleType)]
        raise InputError(f"{path}: {unknown_name('name', name, public)}")
    return namespace[name]


def find_object(spec: object, kind: str, known: Mapping[str, object]) -> Any:
    """The entry of `known` with this name, or the object at FILE.py:NAME. Any other object is itself."""
    if not isinstance(spec, str):
        return spec
    if split_spec(spec) is not None:
        return load_object(spec)
    if spec not in known:
        raise unknown_name(kind, spec, known)
    return known[spec]


def _bound_after(source: bytes, line: int) -> set[str]:
    """The names that the statements at the top level go on to define after this line."""
    names = set()
    for statement in ast.parse(source).body:
        if statement.lineno > line and isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names.add(statement.name)
        elif statement.lineno > line:
            nodes = ast.walk(statement)
            names |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return names


def _forget_neighbours() -> None:
    """The next file may have others of the same names, or they may have been edited."""
    for name in [name for name in sys.modules if name.partition(".")[0] in _neighbours]:
        del sys.modules[name]
    _neighbours.clear()


def _is_beside(module: ModuleType, folder: Path) -> bool:
    spec = getattr(module, "__spec__", None)
    paths = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return any(Path(path).parent == folder for path in paths)


def _run(path: Path, name: str) -> ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    loader = SourceFileLoader(f"friedmann_user_{path.stem}", str(path.resolve()))
    module = module_from_spec(ModuleSpec(loader.name, loader))
    module.__file__ = loader.path
    folder = str(path.resolve().parent)
    # As for a script, its neighbours can be imported. Dataclasses look the module up while it runs; it is
    # withdrawn afterwards, so that cloudpickle sends its functions to workers by value.
    _forget_neighbours()
    known = set(sys.modules)
    sys.path.insert(0, folder)
    sys.modules[module.__name__] = module
    token = _loading.set(True)
    try:
        exec(compile(source, loader.path, "exec"), vars(module))
    except _JobStarted as stop:
        line = traceback.extract_tb(stop.__traceback__)[1].lineno or 0
        if name not in vars(module) or _bound_after(source, line) & vars(module).keys():
            raise InputError(
                f"Cannot load {name} from {path}, which starts a fit of its own on line {line} before its "
                'definitions are final. Put the fit under `if __name__ == "__main__":`.'
            ) from None
    except SyntaxError as error:
        place = f"{error.filename or path}, line {error.lineno}"
        raise InputError(f"Cannot load {path}: SyntaxError: {error.msg} ({place})") from error
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load {path}: {describe_exception(error)}") from error
    finally:
        _loading.reset(token)
        _neighbours.update(n for n in sys.modules.keys() - known if _is_beside(sys.modules[n], Path(folder)))
        sys.path.remove(folder)
        sys.modules.pop(module.__name__, None)
    return module
