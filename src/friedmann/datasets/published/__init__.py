"""Small published tables, one TOML file each, with a citation on every row."""

import tomllib
from importlib.resources import files
from typing import Any


def read_published(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__name__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


def published_columns(name: str) -> dict[str, list[Any]]:
    """The table's rows turned into columns. A row without some key has 0 there."""
    rows = read_published(name)["rows"]
    return {key: [row.get(key, 0) for row in rows] for key in {key for row in rows for key in row}}
