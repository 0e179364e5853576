"""Spectra from the solver: each part of a model says what CLASS is asked."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.background import Background
from friedmann.cosmology.model import Model
from friedmann.cosmology.parts.part import Call, NoSpectra
from friedmann.errors import InputError
from friedmann.theory.solver import options
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.extrapolation import extrapolation
from friedmann.theory.solver.request import Failure, Request, Spectrum
from friedmann.theory.solver.settings import DEFAULT, Settings


def parameter_names(model: Model) -> tuple[str, ...]:
    """All that the spectra of a model depend on. Omega_m follows from the physical densities.

    Without the CMB, S8 may be given in place of logA.
    """
    parts = model.parts_for({"spectra"})
    names = dict.fromkeys(name for part in parts for name in (*part.parameters, *part.arguments))
    return tuple(name for name in (*names, "S8") if name != "Omega_m")


def complete(
    model: Model, values: Values | Mapping[str, float], settings: Settings = DEFAULT
) -> dict[str, Array]:
    """Every parameter of the spectra as an array (N,), with defaults for those that are not given."""
    by_s8, standard = "S8" in values and not settings.cmb and model.takes_s8, model.standard
    names = [name for name in parameter_names(model) if name != ("logA" if by_s8 else "S8")]
    for name in values:
        if name in ("Omega_m", "Omega_Lambda"):
            raise InputError(f"With CMB spectra {name} is derived: set H0, omega_b, omega_cdm or Omega_k.")
        if by_s8 and name == "logA":
            raise InputError("S8 and logA both set the amplitude. Give one.")
        if name not in names:
            raise model.unknown_parameter(name, names)
    usual = {n: each.standard if each.typical is None else each.typical for n, each in standard.items()}
    own = {name: value for name, value in model.defaults.items() if isinstance(value, int | float)}
    known = {**usual, **settings.defaults, **own, **values}
    if missing := [name for name in names if known.get(name) is None]:
        raise InputError(f"The spectra of {model.name} need a value for {', '.join(missing)}.")
    try:
        columns = np.broadcast_arrays(*(np.atleast_1d(np.asarray(known[name], float)) for name in names))
    except (TypeError, ValueError):
        raise InputError("The values must be numbers, or arrays of numbers that have one length.") from None
    for name, column in zip(names, columns, strict=True):
        if not np.isfinite(column).all():
            raise InputError(f"{name} must be a finite number.")
    return dict(zip(names, columns, strict=True))


def beyond_limits(universes: Background) -> dict[str, Array]:
    """For each reason that is known without CLASS why it would refuse a universe, where it holds."""
    limits, given = {}, universes.given
    for part in universes.model.parts_for({"spectra"}):
        for name, parameter in part.parameters.items():
            low, high = parameter.allowed
            if name in given and (low, high) != (-np.inf, np.inf):
                limits[f"{name} {parameter.rule}"] = (given[name] < low) | (given[name] > high)
        with np.errstate(all="ignore"):
            limits |= part.limits(universes)
    return limits


def requests(
    model: Model, values: Values | Mapping[str, float], settings: Settings = DEFAULT
) -> list[Request | Failure]:
    """A request for each point, or the reason why it has no spectra."""
    model = model.switching_on([*values, *model.defaults])
    model.require("spectra")
    universes = Background(model, complete(model, values, settings))
    # Each point is solved alone: in a batch a field would round otherwise, and miss its cached spectra.
    return [_request(universes[np.array([row])], settings) for row in range(len(universes))]


def _request(universe: Background, settings: Settings) -> Request | Failure:
    parts = universe.model.parts_for({"spectra"})
    for part in parts:
        part.require_valid(
            {name: float(column[0]) for name, column in universe.given.items()}, universe.model
        )
    for reason, holds in beyond_limits(universe).items():
        if holds[0]:
            return Failure(reason, refused=True)
    if pair := next(filter(None, (part.extrapolated_from(universe) for part in parts)), None):
        return extrapolation(*(_request(each, settings) for each in pair))
    ell_max = settings.ell_max if settings.stock else options.computed_range(settings.ell_max)
    call = Call(ell_max, settings.conserved_pressure)
    call.settings |= (options.stock if settings.stock else options.tuned)(ell_max) | {"gauge": settings.gauge}
    if settings.nonlinear:
        call.settings |= {"non_linear": "hmcode", "hmcode_version": "2020"}
    if power := settings.power:
        call.settings |= options.for_power(call.settings, power.k_max, power.dense, settings.cmb)
        asked = {"redshifts": power.z, "heating": power.heating, "nonlinear": (1,) * power.nonlinear}
        call.tables |= {f"power_{name}": np.c_[list(column)] for name, column in asked.items() if column}
    try:
        with np.errstate(all="ignore"):
            # The history first, since the others may ask for H(z).
            for part in sorted(parts, key=lambda part: part is not universe.model.history):
                part.prepare(universe, call)
    except NoSpectra as error:
        return Failure(str(error), refused=True)
    return Request(call.settings, call.tables, settings.temperature, ell_max if settings.cmb else 1)


def solve(
    model: Model,
    values: Values | Mapping[str, float],
    settings: Settings = DEFAULT,
    solver: Solver | None = None,
) -> list[Spectrum | Failure]:
    """The spectra at many points, side by side, with what any inflaton derives."""
    results = (solver or Solver()).solve(requests(model, values, settings))
    model = model.switching_on([*values, *model.defaults])
    universes, derived = Background(model, complete(model, values, settings)), dict[str, Array]()
    for part in model.parts_for({"tensors"}):
        derived |= part.derived(universes)
    for row, each in enumerate(results):
        if isinstance(each, Spectrum):
            own = {name: float(column[row]) for name, column in derived.items()}
            results[row] = replace(each.up_to(settings.ell_max), derived={**each.derived, **own})
    return results
