"""From a user's function to a Model: the decorators, and what they share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

from friedmann.cosmology.model import Model
from friedmann.cosmology.parts.dark_energy import DarkEnergy, Perturbations
from friedmann.cosmology.parts.history import SUPPLIED, Equation, Expansion, History
from friedmann.cosmology.signatures import user_function
from friedmann.errors import InputError
from friedmann.parameters.priors import Prior
from friedmann.usercode.functions import UserFunction


@dataclass(frozen=True)
class _Constant:
    value: float

    def __call__(self) -> float:
        return self.value


def number_or_function(value: Any, meaning: str) -> UserFunction:
    """A function of parameters, from what a user gives as `meaning`."""
    if not (isinstance(value, Real) or callable(value)):
        raise InputError(f"{meaning} must be a number, or a function of parameters.")
    return UserFunction(value if callable(value) else _Constant(float(value)))


def model_from_function(
    function: Callable[..., Any],
    part: Callable[..., History],
    defaults: Mapping[str, Any],
    solver: Callable[[UserFunction], Equation] | None = None,
    first: str = "z",
    **fields: Any,
) -> Model:
    """The Model behind a decorator. `solver` makes an Equation of the function; `fields` are Model.of's."""
    user, defaults = user_function(function, first, defaults)
    supplied = tuple(name for name in SUPPLIED if name not in defaults)
    return Model.of(
        fields.pop("name", user.name),
        part(user if solver is None else solver(user), supplied),
        defaults=defaults,
        description=user.formula,
        **fields,
    )


def decorator(
    function: Callable[..., Any] | None, part: Callable[..., History], defaults: Any, **fields: Any
) -> Any:
    """What a decorator returns, used bare or with keywords."""

    def decorate(function: Callable[..., Any]) -> Model:
        return model_from_function(function, part, defaults, **fields)

    return decorate if function is None else decorate(function)


def dark_energy(
    function: Callable[..., Any] | None = None,
    /,
    *,
    perturbations: Perturbations = "ppf",
    **defaults: Prior | float,
) -> Any:
    """Make a Model from the dark-energy density f(z, ...), in any unit. The budget is closed for you:

        H²/H0² = fluids(z) + Ω_k (1+z)² + Ω_de f(z)/f(0),   Ω_de = 1 − fluids(0) − Ω_k.

    Each keyword gives a parameter its prior, or a fixed value.
    """
    return decorator(function, partial(DarkEnergy, perturbations=perturbations), defaults)


def expansion(function: Callable[..., Any] | None = None, /, **defaults: Prior | float) -> Any:
    """Make a Model from H²(z)/H0². Each keyword gives a parameter its prior, or a fixed value."""
    return decorator(function, Expansion, defaults)
