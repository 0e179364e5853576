"""Sums of terms c(a) kⁿ x, where x is a perturbation.

An equation that is called with these in place of numbers returns its own coefficients, exactly. Whatever is
not linear in it survives as a term with other factors, and can be named.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from friedmann.errors import InputError

# The perturbations in a term, and its power of k.
Key: TypeAlias = tuple[tuple[str, ...], int]


@dataclass(frozen=True, eq=False)
class Terms(NDArrayOperatorsMixin):
    """Each coefficient is a number, or an array over time."""

    coefficients: Mapping[Key, Any]

    @classmethod
    def of(cls, thing: Any) -> "Terms":
        return thing if isinstance(thing, Terms) else cls({((), 0): np.asarray(thing, dtype=float)})

    @property
    def names(self) -> list[str]:
        """The perturbations that it depends on; or k, if there is none."""
        return sorted({name for factors, _ in self.coefficients for name in factors}) or ["k"]

    def __bool__(self) -> bool:
        raise InputError(
            f"An equation cannot branch on {self.names[0]}: it must be linear, with powers of k."
        )

    def __array_function__(self, function: Any, types: Any, inputs: Any, keywords: Any) -> "Terms":
        if function is np.where and not isinstance(inputs[0], Terms):
            return _sum(
                Terms.of(each) * side for each, side in zip(inputs[1:], (inputs[0], ~inputs[0]), strict=True)
            )
        return _opaque(function.__name__, [self])

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> "Terms":
        first, last = Terms.of(inputs[0]), Terms.of(inputs[-1])
        match ufunc.__name__:
            case "add":
                return _sum([first, last])
            case "subtract":
                return _sum([first, -last])
            case "negative" | "positive":
                return Terms({key: ufunc(each) for key, each in first.coefficients.items()})
            case "multiply" | "square":
                return _product(first, last)
            case "divide":
                return _product(first, _reciprocal(last))
            case "power" if isinstance(inputs[1], int | float) and inputs[1] in range(-8, 9):
                factor = first if inputs[1] > 0 else _reciprocal(first)
                return reduce(_product, [factor] * abs(int(inputs[1])), Terms.of(1))
        return _opaque(ufunc.__name__, inputs)


WAVENUMBER = Terms({((), 1): 1.0})


def perturbation(name: str) -> Terms:
    return Terms({((name,), 0): 1.0})


def _sum(parts: Iterable[Terms]) -> Terms:
    total: dict[Key, Any] = {}
    for part in parts:
        for key, each in part.coefficients.items():
            total[key] = total.get(key, 0) + each
    return Terms(total)


def _product(left: Terms, right: Terms) -> Terms:
    return _sum(
        Terms({(tuple(sorted(ours + theirs)), n + m): one * other})
        for (ours, n), one in left.coefficients.items()
        for (theirs, m), other in right.coefficients.items()
    )


def _reciprocal(terms: Terms) -> Terms:
    ((factors, power), coefficient), *others = terms.coefficients.items()
    return _opaque("1/", [terms]) if factors or others else Terms({((), -power): 1 / coefficient})


def _opaque(operation: str, inputs: Iterable[Any]) -> Terms:
    names = [name for each in inputs if isinstance(each, Terms) for name in each.names]
    return perturbation(f"{operation}(… {', '.join(names)} …)")


def linear(expression: Any, what: str) -> Terms:
    """The expression without its vanishing terms. Each must be one perturbation times a power of k."""
    kept = {key: each for key, each in Terms.of(expression).coefficients.items() if np.any(each)}
    for factors, _ in kept:
        if not factors:
            raise InputError(f"{what} is not linear: it has a term with no perturbation in it.")
        if in_k := [name for name in factors if name.endswith("(… k …)")]:
            raise InputError(
                f"{what} has a factor {in_k[0]}, but k may appear only in whole powers. If the factor stands "
                "for a field that was solved for, give that field an equation of its own."
            )
        if len(factors) > 1 or not factors[0].isidentifier():
            raise InputError(f"{what} is not linear: it has a term in {' × '.join(factors)}.")
    return Terms(kept)
