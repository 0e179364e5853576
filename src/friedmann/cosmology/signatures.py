"""What a user's function is called, and which of its arguments are parameters with priors or values."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

from friedmann.errors import InputError
from friedmann.parameters.priors import Prior
from friedmann.usercode.functions import UserFunction


def named(function: UserFunction, otherwise: str) -> str:
    return function.name if function.name.isidentifier() else otherwise


def require_priors(defaults: Mapping[str, Any], owner: str) -> None:
    for name, default in defaults.items():
        if not isinstance(default, Prior | Real):
            raise InputError(f"{name} of {owner} needs a prior, such as Uniform(0, 1), or a number.")


_FIRST_ARGUMENTS = {"z": "the redshift", "k": "the wavenumber in 1/Mpc", "phi": "the field"}


def user_function(
    function: Callable[..., Any], first: str, defaults: Mapping[str, Any]
) -> tuple[UserFunction, dict[str, Any]]:
    """A function of `first` and of parameters, and their priors or values, with those of its signature."""
    user = UserFunction(function)
    if user.arguments[:1] != (first,):
        raise InputError(
            f"The first argument of {user.name} must be {_FIRST_ARGUMENTS[first]}, named {first}."
        )
    require_priors(defaults, user.name)
    fixed = {name: float(value) for name, value in user.defaults.items() if isinstance(value, Real)}
    defaults = {**fixed, **defaults}
    # An argument whose default is no number, such as a table, is the function's own business.
    user.arguments = tuple(a for a in user.arguments if a in defaults or a not in user.defaults)
    return user, dict(defaults)
