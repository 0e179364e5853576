"""The files that a run reads: how it names them, and which of them it keeps in its folder `sources`."""

import ast
import inspect
import itertools
import shutil
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, Self

from friedmann.jobs.running.frames import frame_name, frame_text, reading_options
from friedmann.jobs.running.settings import PYTHON_OBJECT, JobSettings
from friedmann.report.paths import path_from
from friedmann.storage import sha256
from friedmann.tables.frames import is_frame
from friedmann.usercode.identity import identity, outside_values

FOLDER = "sources"
_SMALL_BYTES = 1_000_000


@dataclass(frozen=True)
class Sources:
    """The inputs of a job, as they were when it began.

    Attributes:
        families: Each file that the settings name, followed by the modules that it imports from its folder.
        texts: By file name, the inputs that were given as Python objects.
        specs: By the setting that stands for a DataFrame, the `--data` that reads its text in the same way.
    """

    families: Sequence[Sequence[Path]]
    hashes: Mapping[Path, str]
    texts: Mapping[str, str]
    specs: Mapping[str, str]

    @classmethod
    def of(cls, settings: JobSettings, objects: Sequence[object], frames: Sequence[Any] = ()) -> Self:
        """`objects` are the models, datasets or simulator."""
        families = [_with_imports(path) if path.suffix == ".py" else [path] for path in settings.files()]
        hashes = {path: sha256(path) for family in families for path in family}
        functions = _functions_text([*objects, getattr(settings, "method", ())], hashes.keys())
        texts, specs = {"functions.txt": functions} if functions else {}, {}
        for frame in filter(is_frame, frames):
            name = frame_name(frame)
            texts[name] = frame_text(frame)
            if (options := reading_options(frame)) is not None:
                specs[PYTHON_OBJECT + name] = f"{FOLDER}/{name}{options}"
        return cls(families, hashes, texts, specs)

    def changed(self) -> list[Path]:
        return [path for path, known in self.hashes.items() if not path.is_file() or sha256(path) != known]

    def kept_in(self, out: Path) -> "KeptSources":
        """Code and small tables are copied. So is a table outside the project, whose path is private."""
        out = out.expanduser().resolve()
        relative, copies = dict[Path, str](), dict[Path, str]()
        taken: dict[str, Path | None] = dict.fromkeys(f"{FOLDER}/{name}" for name in self.texts)
        for family in self.families:
            first = family[0]
            # The folder's own copies go when it is overwritten.
            inside = path_from(out, first) is not None and not first.is_relative_to(out / FOLDER)
            if first.suffix == ".py" or not inside or first.stat().st_size <= _SMALL_BYTES:
                for folder in itertools.chain([FOLDER], (f"{FOLDER}/{n}" for n in itertools.count(2))):
                    names = {f"{folder}/{path.relative_to(first.parent).as_posix()}": path for path in family}
                    if all(taken.get(name, path) == path for name, path in names.items()):
                        break
                taken |= names
                copies |= {path: name for name, path in names.items() if path == first or path not in copies}
            relative |= {path: (inside and path_from(out, path)) or copies[path] for path in family}
        return KeptSources(self, relative, copies, {name: path for name, path in taken.items() if path})


@dataclass(frozen=True)
class KeptSources:
    """Sources as one run folder holds them.

    Attributes:
        relative: The path from the run folder to each file, or else to its copy.
        copies: The name of each copied file in the run folder.
        originals: The reverse, which may list a shared module twice.
    """

    sources: Sources
    relative: Mapping[Path, str]
    copies: Mapping[Path, str]
    originals: Mapping[str, Path]

    def table(self, settings: JobSettings) -> dict[str, Any]:
        """The content of run.toml. ./ keeps a file from being taken for its namesake in a catalogue."""
        relative = {path: name if "/" in name else f"./{name}" for path, name in self.relative.items()}

        def filed(spec: Any) -> Any:
            return list(map(filed, spec)) if isinstance(spec, list) else self.sources.specs.get(spec, spec)

        table = settings.with_paths(relative.__getitem__).table()
        return table | {key: filed(table[key]) for key in settings.data_keys if key in table}

    def stage(self, staging: Path) -> dict[str, Any]:
        """Make the copies, and return the entry `inputs` of summary.json."""
        for name, path in self.originals.items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, staging / name)
        for name, text in self.sources.texts.items():
            (staging / FOLDER).mkdir(exist_ok=True)
            (staging / FOLDER / name).write_text(text, encoding="utf-8")
        files = [
            {"path": self.relative[path], "sha256": known, "copy": self.copies.get(path)}
            for path, known in self.sources.hashes.items()
        ]
        return {"files": files}


def _functions_text(objects: object, kept: Collection[Path]) -> str:
    """The user's code in some objects, with the numbers that it uses, unless its file is `kept` whole."""
    parts = []
    for found in identity(objects).code:
        with suppress(OSError, TypeError):  # Python does not have its source
            file = Path(inspect.getfile(found))
            if file.resolve() not in kept and not inspect.ismodule(found):
                used = outside_values(found) if inspect.isfunction(found) else {}
                numbers = "".join(
                    f"{name} = {each}\n" for name, each in used.items() if isinstance(each, Real)
                )
                parts.append(f"# {file.name}\n{numbers}{textwrap.dedent(inspect.getsource(found))}")
    return "\n".join(dict.fromkeys(parts))


def _with_imports(script: Path) -> list[Path]:
    family = [script]
    for path in family:
        family += [found for found in dict.fromkeys(_imports(path, script.parent)) if found not in family]
    return family


def _imports(path: Path, root: Path) -> Iterator[Path]:
    """The files under `root` that a Python file imports."""
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError):
        return
    for node in nodes:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        start, module = root, []
        if isinstance(node, ast.ImportFrom):
            start = path.joinpath(*[".."] * node.level).resolve() if node.level else root
            module = node.module.split(".") if node.module else []
        for alias in node.names:
            place = start
            for part in [*module, *alias.name.split(".")]:
                place /= part
                files = (place.with_name(f"{part}.py"), place / "__init__.py")
                yield from (file for file in files if file.is_file() and file.is_relative_to(root))
