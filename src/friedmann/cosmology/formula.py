"""A model from a typed formula for H²/H0² or w(z). A formula is arithmetic on floats and can run no code."""

import ast
import keyword
import re
import warnings
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any, Literal, TypeAlias

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.histories.integrated import Integrated
from friedmann.cosmology.model import Model
from friedmann.cosmology.parts.dark_energy import DarkEnergy
from friedmann.cosmology.parts.history import Expansion
from friedmann.errors import InputError, unknown_name

MOST_CHARACTERS = 2000
MOST_LEVELS = 150

_UNARY = "sqrt cbrt exp expm1 log log10 log2 log1p abs sign sin cos tan sinh cosh tanh"
_INVERSES = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
# Each function with the number of its arguments.
FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    **{name: (getattr(np, name), 1) for name in _UNARY.split()},
    **{prefix + name: (getattr(np, f"arc{name}"), 1) for name in _INVERSES for prefix in ("arc", "a")},
    **{name: (getattr(np, name), 2) for name in ("power", "minimum", "maximum", "heaviside")},
    "ln": (np.log, 1),
    "pow": (np.power, 2),
    "min": (np.minimum, 2),
    "max": (np.maximum, 2),
    "where": (np.where, 3),
}
_CONSTANTS = {"pi": np.pi, "π": np.pi, "e": np.e}


def _as_number(test: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy would add two booleans as a logical or."""
    return lambda *operands: 1.0 * test(*operands)


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: _as_number(np.logical_not),
    ast.And: _as_number(np.logical_and),
    ast.Or: _as_number(np.logical_or),
    ast.Lt: _as_number(np.less),
    ast.LtE: _as_number(np.less_equal),
    ast.Gt: _as_number(np.greater),
    ast.GtE: _as_number(np.greater_equal),
    ast.Eq: _as_number(np.equal),
    ast.NotEq: _as_number(np.not_equal),
}
# A number, a variable, or a function with its operands.
Term: TypeAlias = "float | str | tuple[Callable[..., Any], list[Term]]"
_PASTED = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "^": "**", "≤": "<=", "≥": ">="})
_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")


def _as_python(text: str) -> str:
    """Powers and signs as a paper prints them, and functions as a script names them."""
    text = re.sub("⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda power: f"**{power[0].translate(_SUPERSCRIPTS)} ", text)
    return re.sub(r"\b(np|numpy|math)\.", "", " ".join(text.translate(_PASTED).split()))


def _parse(text: str) -> ast.expr:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"The formula has {len(text):,} characters; the limit is {MOST_CHARACTERS:,}.")
    source = _as_python(text)
    if "#" in source:
        raise InputError("A formula cannot hold '#'.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode="eval").body
    except (RecursionError, MemoryError) as error:
        raise _too_deep() from error
    except (SyntaxError, ValueError) as error:
        reserved = set(re.findall(r"\w+", source)) & set(keyword.kwlist) - {"if", "else", "and", "or", "not"}
        hint = "Write only the right-hand side, with * for every product, as in Om*(1+z)**3 + 1 - Om."
        hint = f"{min(reserved)!r} is a reserved word: choose another name." if reserved else hint
        raise InputError(f"Cannot read the formula {text!r}: {error.args[0]}. {hint}") from error


def _too_deep() -> InputError:
    return InputError(f"The formula nests or chains more than {MOST_LEVELS} operations, which is the limit.")


def _term(node: ast.expr, names: list[str], level: int = 0) -> Term:
    """A node as arithmetic; anything else is refused. `names` gains its variables, from left to right."""
    if level > MOST_LEVELS:
        raise _too_deep()

    def applied(function: Callable[..., Any], *operands: ast.expr) -> Term:
        return function, [_term(operand, names, level + 1) for operand in operands]

    match node:
        case ast.Name(name) if name in FUNCTIONS:
            raise InputError(f"In a formula {name} is a function: write {name}(...), or choose another name.")
        case ast.Name(name):
            names += [name] * (name not in _CONSTANTS)
            return _CONSTANTS.get(name, name)
        # Numbers are floats, so 9**9**9 overflows at once.
        case ast.Constant(int() | float() as number) if abs(number) < 1e308:
            return float(number)
        case ast.Call(ast.Name(name), _, []) if name not in FUNCTIONS:
            raise InputError(f"{unknown_name('function', name, FUNCTIONS)} For a product write {name}*(...).")
        case ast.Call(ast.Name(name), arguments, []):
            if len(arguments) != FUNCTIONS[name][1]:
                raise InputError(f"In a formula {name} takes {FUNCTIONS[name][1]} argument(s).")
            return applied(FUNCTIONS[name][0], *arguments)
        case ast.Call(ast.BinOp() | ast.Constant()):
            raise InputError("The formula has a product without its *: write 2*(1+z), not 2(1+z).")
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return applied(_OPERATORS[type(sign)], operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return applied(_OPERATORS[type(sign)], left, right)
        # Conditions hold element by element.
        case ast.BoolOp(sign, operands):
            return applied(lambda *terms: reduce(_OPERATORS[type(sign)], terms), *operands)
        case ast.Compare(left, signs, others) if all(type(sign) in _OPERATORS for sign in signs):
            return applied(partial(_compared, [_OPERATORS[type(sign)] for sign in signs]), left, *others)
        case ast.IfExp(test, body, otherwise):
            return applied(np.where, test, body, otherwise)
    raise InputError(
        "A formula may hold only finite numbers, names, + - * / ** ( ), comparisons, if-else and "
        f"mathematical functions. This one has something else at character {node.col_offset + 1}."
    )


def _compared(tests: list[Callable[..., Any]], *terms: Any) -> Any:
    return reduce(np.multiply, (test(*terms[i : i + 2]) for i, test in enumerate(tests)))


def _value(term: Term, known: Mapping[str, Array]) -> Any:
    if isinstance(term, tuple):
        return term[0](*(_value(operand, known) for operand in term[1]))
    return known[term] if isinstance(term, str) else term


class Formula:
    """A checked expression in `z` and named parameters, evaluated on arrays."""

    def __init__(self, text: str) -> None:
        self.text, names = text, ["z"]
        self._term = _term(_parse(text), names)
        self.arguments = tuple(dict.fromkeys(names))

    def __call__(self, values: Values, **columns: Array) -> Array:
        known = {name: values[name][:, None] for name in self.arguments[1:]} | {"z": columns["z"]}
        shape = np.broadcast_shapes((len(next(iter(values.values()))), 1), columns["z"].shape)
        with np.errstate(all="ignore"):
            return np.broadcast_to(_value(self._term, known), shape)


def formula_model(text: str, of: Literal["e2", "w"] = "e2") -> Model:
    """The model with H²/H0² = text, or with dark energy whose w = text. Every name but z is a parameter."""
    if of == "e2":
        return Model.of("formula", Expansion(Formula(text), ("z",)), description=f"H²/H0² = {text}")
    if of != "w":
        raise InputError(f"A formula is of 'e2' or of 'w', not of {of!r}.")
    history = DarkEnergy(Integrated(Formula(text), 3), ("z",), perturbations="ppf")
    return Model.of("w-formula", history, description=f"w = {text}")


def formula_of(model: Model) -> tuple[str, str] | None:
    """What a typed formula gives, "e2" or "w", and its text. None for any other model."""
    history = model.history.function
    of, function = ("w", history.function) if isinstance(history, Integrated) else ("e2", history)
    return (of, function.text) if isinstance(function, Formula) else None
