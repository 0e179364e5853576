"""Quantities that follow from the parameters, by name: for results, priors and users' likelihoods."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology import kinematics
from friedmann.cosmology.fluids import has_radiation
from friedmann.cosmology.model import Model
from friedmann.errors import InputError
from friedmann.theory.predictions import Predictions
from friedmann.theory.requirements import Requirements
from friedmann.theory.universe import Fitted


@dataclass(frozen=True)
class Derived:
    """How a quantity is computed, and what a fit needs in order to have it."""

    compute: Callable[[Predictions], Array]
    requirements: Requirements
    needs_spectra: bool = False


def _s8(predictions: Predictions) -> Array:
    """S8 = σ8 √(Ω_m/0.3)."""
    return np.asarray(predictions.sigma8 * np.sqrt(predictions.values["Omega_m"] / 0.3))


def _theta_star(predictions: Predictions) -> Array:
    return predictions.output("theta_star") if predictions.boltzmann else predictions.last_scattering.theta


_EARLY, _GROWTH = Requirements(early=True), Requirements(growth=True)
DERIVED = {
    "q0": Derived(kinematics.deceleration_today, Requirements()),
    "w_eff0": Derived(lambda p: (2 * kinematics.deceleration_today(p) - 1) / 3, Requirements()),
    "j0": Derived(lambda p: kinematics.jerk_and_snap_today(p)[0], Requirements()),
    "snap0": Derived(lambda p: kinematics.jerk_and_snap_today(p)[1], Requirements()),
    "z_t": Derived(kinematics.transition, Requirements()),
    "age": Derived(kinematics.age, Requirements(H0=True)),
    "r_d": Derived(lambda p: p.r_d, Requirements(H0=True, r_d=True)),
    "hrd": Derived(lambda p: p.hrd, Requirements(r_d=True)),
    "theta_star": Derived(_theta_star, _EARLY),
    "r_star": Derived(lambda p: p.last_scattering.horizon, _EARLY),
    "z_star": Derived(lambda p: p.last_scattering.redshift, _EARLY),
    "sigma8": Derived(lambda p: p.sigma8, _GROWTH),
    "S8": Derived(_s8, _GROWTH),
    "z_reio": Derived(
        lambda p: p.output("z_reio"), Requirements(early=True, growth=True), needs_spectra=True
    ),
}
# Today's densities, whichever of them are sampled.
BUDGET = ("Omega_m", "Omega_k", "Omega_de", "Omega_Lambda")


def available(given: Collection[str], model: Model, spectra: bool) -> list[str]:
    """The names of DERIVED that a fit with these parameters has, apart from those that the user took."""
    early = has_radiation(given)
    horizon = early or "hrd" in given or "r_d" in given
    amplitude = spectra or "sigma8" in given
    has = {
        "age": "H0" in given,
        "r_d": horizon and "H0" in given,
        "hrd": horizon and "H0" in given,
        "sigma8": amplitude,
        "S8": amplitude and (early or "Omega_m" in given),
        "z_reio": spectra,
    } | dict.fromkeys(("theta_star", "r_star", "z_star"), early and not model.refusal("horizon"))
    names = [name for name in DERIVED if has.get(name, True)]
    # Without spectra, only B modes bring in the primordial amplitude.
    parts = model.parts_for(
        {"spectra"} if spectra else {"distances", "tensors" if "logA" in given else "distances"}
    )
    names += [name for part in parts for name in part.derives]
    return [name for name in names if name not in {*given, *model.derived}]


def ingredients(name: str, model: Model) -> Iterator[str]:
    """The name, and all that a model's own derived quantity of that name takes, directly or not."""
    yield name
    if name in model.derived:
        earlier = list(model.derived)[: list(model.derived).index(name)]
        for argument in model.derived[name].arguments:
            if argument in earlier:
                yield from ingredients(argument, model)
            elif argument not in model.derived:
                yield argument


def quantity(predictions: Predictions, name: str) -> Array | None:
    """A parameter, a density, or a derived quantity of ours or the model's; None if the fit has none.

    The name "universe" gives each point's `Universe`.
    """
    values, model = predictions.values, predictions.model
    if name in model.derived:
        function, earlier = model.derived[name], list(model.derived)[: list(model.derived).index(name)]
        usable = (each for each in function.arguments if each in earlier or each not in model.derived)
        known = {each: column for each in usable if (column := quantity(predictions, each)) is not None}
        if not set(function.arguments) <= {*known, *function.defaults}:
            return None
        return function({**values, **known})
    if name in values:
        return values[name]
    if name == "universe":
        return Fitted(predictions).universes()
    if name == "Omega_Lambda":
        return values.get("Omega_de")
    if name in available(predictions.given, model, predictions.boltzmann is not None):
        return DERIVED[name].compute(predictions) if name in DERIVED else predictions.derived[name]
    return None


def required_quantity(predictions: Predictions, name: str) -> Array:
    column = quantity(predictions, name)
    if column is None:
        raise InputError(f"This fit of {predictions.model.name} has no {name}, as parameter or derived.")
    return column
