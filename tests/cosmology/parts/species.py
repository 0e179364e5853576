"""The examples of users' own species, as they stand or with a slip."""

from pathlib import Path

import numpy as np

import friedmann as fr


def with_example(model, name, old="", new="", **priors):
    source = (Path(__file__).parents[3] / f"examples/{name}.py").read_text(encoding="utf-8")
    assert not old or source.count(old) == 1
    exec(source.replace(old, new), names := {"np": np, "__name__": name})
    functions = (names[each] for each in ("equations", "stress_energy", "start"))
    return fr.load_model(model).with_species(*functions, density=names.get("density"), **priors)
