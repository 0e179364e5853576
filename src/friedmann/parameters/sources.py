"""Objects that users keep in their own Python files, named as FILE.py:NAME."""

import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from friedmann.errors import InputError, unknown_name
from friedmann.parameters.functions import describe_exception


def split_spec(spec: str) -> tuple[Path, str] | None:
    """The file and the name in FILE.py:NAME; the name is empty for a bare FILE.py. None for anything else."""
    file, _, name = (spec, "", "") if spec.endswith(".py") else spec.rpartition(":")
    return (Path(file).expanduser(), name) if file.endswith(".py") else None


def load_object(spec: str) -> Any:
    """Run FILE.py and return its NAME. Whatever goes wrong in the file becomes one InputError."""
    parts = split_spec(spec)
    if parts is None or not parts[1]:
        raise InputError(f"Name both the Python file and the object in it, as FILE.py:NAME, not {spec!r}.")
    path, name = parts
    namespace = vars(_run(path))
    if name not in namespace:
        public = [k for k, v in namespace.items() if not k.startswith("_") and not isinstance(v, ModuleType)]
        raise InputError(f"{path}: {unknown_name('name', name, public)}")
    return namespace[name]


def _run(path: Path) -> ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    module = ModuleType(f"friedmann_user_{path.stem}")
    module.__file__ = str(path.resolve())
    folder = str(path.resolve().parent)
    # As for a script, its neighbours can be imported. Dataclasses look the module up while it runs; it is
    # withdrawn afterwards, so that cloudpickle sends its functions to workers by value.
    sys.path.insert(0, folder)
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, module.__file__, "exec"), vars(module))
    except SyntaxError as error:
        place = f"{error.filename or path}, line {error.lineno}"
        raise InputError(f"Cannot load {path}: SyntaxError: {error.msg} ({place})") from error
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load {path}: {describe_exception(error)}") from error
    finally:
        sys.path.remove(folder)
        del sys.modules[module.__name__]
    return module
