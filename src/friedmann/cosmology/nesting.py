"""Whether one model is a regular special case of another, as Wilks' theorem requires.

Models are judged by what their parts give to the predictions that the data need, and not by their names.
Each function returns the reason why not, or "".
"""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import Background
from friedmann.cosmology.model import Model
from friedmann.cosmology.models.catalogue import lcdm
from friedmann.cosmology.parts.part import EVERYTHING, Prediction
from friedmann.parameters.priors import Gaussian, Prior
from friedmann.parameters.space import ParameterSpace, lattice

# In the logarithms of predictions, and in shares of a prior's range.
_SAME, _INSIDE, _STEP = 1e-5, 1e-3, 1e-5
_STARTS, _ITERATIONS = 8, 25
_TYPICAL_MATTER = 0.3
_NO_CASE = "the baseline is not a special case of it"


def at_edge(priors: Mapping[str, Prior], values: Mapping[str, float]) -> list[str]:
    """The parameters whose values are at an edge of their priors, or beyond it."""
    bounded = {name: p for name, p in priors.items() if name in values and not isinstance(p, Gaussian)}
    with np.errstate(all="ignore"):
        units = {name: prior.to_unit(np.array(values[name])) for name, prior in bounded.items()}
    return [name for name, unit in units.items() if not _INSIDE < unit < 1 - _INSIDE]


def _outline(
    model: Model, values: Mapping[str, float | Array], predictions: Collection[Prediction]
) -> dict[str, Array]:
    columns = np.broadcast_arrays(*map(np.atleast_1d, values.values()))
    universes = Background(model, {name: np.array(c, float) for name, c in zip(values, columns, strict=True)})
    with np.errstate(all="ignore"):
        return universes.outline(predictions)


def _special_point(
    difference: Callable[[Mapping[str, Array]], Array], extra: ParameterSpace
) -> tuple[dict[str, float], Array] | None:
    """Values of `extra` at which the difference vanishes, and its derivatives there, by Gauss-Newton."""
    unit, steps = lattice(_STARTS, extra.dimension), np.eye(extra.dimension + 1, extra.dimension, -1)
    for _ in range(_ITERATIONS):
        signs = np.where(unit > 0.5, -_STEP, _STEP)[:, None]
        points = extra.from_unit((unit[:, None] + signs * steps).reshape(-1, extra.dimension))
        differences = difference(extra.values(points)).reshape(_STARTS, len(steps), -1)
        misses = np.nan_to_num(differences[:, 0], nan=1.0)
        slopes = np.nan_to_num((differences[:, 1:] - differences[:, :1]) / signs.transpose(0, 2, 1))
        best = np.abs(misses).max(axis=1).argmin()
        if np.abs(misses[best]).max() < _SAME / 1000:
            break
        moves = (misses[:, None] @ np.linalg.pinv(slopes, 1e-8))[:, 0]
        unit = np.clip(unit - np.clip(moves, -0.25, 0.25), 0, 1)
    if np.abs(misses[best]).max() > _SAME:
        return None
    return dict(zip(extra.names, points[best * len(steps)].tolist(), strict=True)), slopes[best]


def not_nested(
    model: Model,
    space: ParameterSpace,
    base: Model,
    values: Mapping[str, float],
    free: Sequence[str],
    predictions: Collection[Prediction],
) -> str:
    """Why `base`, at `values` with the parameters `free`, is no regular point of the model in `space`."""
    if "Omega_m" not in free or "Omega_m" in {*space.names, *space.fixed}:
        return _not_a_point(model, space, base, values, free, predictions)
    # The model has Ω_m in another guise. It must hold the baseline at more than one value.
    shared = [name for name in free if name != "Omega_m"]
    nearby = ({**values, "Omega_m": values["Omega_m"] * factor} for factor in (1, 1.05))
    return next(
        filter(None, (_not_a_point(model, space, base, at, shared, predictions) for at in nearby)), ""
    )


def _not_a_point(
    model: Model,
    space: ParameterSpace,
    base: Model,
    values: Mapping[str, float],
    free: Sequence[str],
    predictions: Collection[Prediction],
) -> str:
    extra = {name: prior for name, prior in space.priors.items() if name not in free}
    if not extra or not set(free) <= set(space.names):
        return _NO_CASE
    if gaussian := [name for name, prior in extra.items() if isinstance(prior, Gaussian)]:
        return f"{gaussian[0]} has a Gaussian prior"
    # A sampled m_nu is shared by three neutrinos and a fixed one is not, which no data can tell at 0.06 eV.
    values = {**values, **{name: value for name, value in space.fixed.items() if name == "N_massive"}}
    if differing := [name for name, value in space.fixed.items() if values.get(name, value) != value]:
        return f"the baseline has another {differing[0]}"
    # The baseline may have fixed what the model frees, and a part knows where it is switched off.
    off = {n: each.standard for n, each in model.standard.items() if each.standard is not None}
    known = off | {n: value for n, value in values.items() if model is base or n not in model.parameters}
    special = {name: known[name] for name in extra if name in known}
    held = {**space.fixed, **{name: values[name] for name in free}, **special}
    wanted = _outline(base, values, predictions)

    def difference(others: Mapping[str, Array]) -> Array:
        found = _outline(model, {**held, **others}, predictions)
        blocks = [np.subtract(found.get(name, 0), wanted.get(name, 0)) for name in {**found, **wanted}]
        rows = max(len(block) for block in blocks)
        return np.hstack([np.broadcast_to(block, (rows, block.shape[1])) for block in blocks])

    unknown = ParameterSpace({name: prior for name, prior in extra.items() if name not in special})
    found: tuple[dict[str, float], Array] | None
    if not unknown.dimension:
        found = ({}, np.ones((1, 1))) if np.abs(difference({})).max() < _SAME else None
    else:
        found = _special_point(difference, unknown)
    if found is None:
        return _NO_CASE
    special |= found[0]
    if edges := at_edge(extra, special):
        return f"the baseline lies at the edge of its prior on {edges[0]}"
    strengths = np.linalg.svd(found[1], compute_uv=False)
    if len(strengths) < unknown.dimension or strengths.min() < 1e-3:
        return f"the baseline does not determine {', '.join(unknown.names)}"
    centre = space.to_unit(space.points({**held, **special}))
    nearby = centre + _INSIDE * np.vstack([np.eye(space.dimension), -np.eye(space.dimension)])
    if not space.allows(space.from_unit(nearby.clip(1e-9, 1 - 1e-9))).all():
        return "the baseline lies at a cut of its prior"
    return ""


def extensions(model: Model) -> set[str]:
    """The parameters of a model that flat ΛCDM fixes or lacks."""
    shared = {name for part in lcdm.parts for name, each in part.parameters.items() if each.standard is None}
    declared = (name for part in model.parts for name in part.parameters)
    return {*declared, *model.arguments_for(EVERYTHING), *model.defaults, "Omega_Lambda"} - shared


def contains_lcdm(
    model: Model, space: ParameterSpace, medians: Mapping[str, float], predictions: Collection[Prediction]
) -> str:
    """`not_nested` for flat ΛCDM, with the standard parameters that it has on the same data."""
    own, standard = extensions(model), lcdm.standard
    free = [name for name in space.names if name not in own]
    fixes = {n: each.standard for n, each in standard.items() if each.standard is not None}
    values = {name: fixes[name] for name in space.names if name in fixes}
    values |= {
        n: value for n, value in space.fixed.items() if n not in own or n in fixes.keys() - {"Omega_k"}
    }
    values |= {name: medians[name] for name in free}
    if "m_nu_eff" in space.names:
        values["m_nu"] = fixes["m_nu"]
    if "spectra" in predictions and not {"tau", "n_s"} <= values.keys():
        return _NO_CASE
    if not values.keys() & {"Omega_m", "omega_cdm"}:
        values["Omega_m"], free = _TYPICAL_MATTER, [*free, "Omega_m"]
    return not_nested(model, space, lcdm, values, free, predictions)
