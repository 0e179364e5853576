"""A model from a typed formula for H²/H0² or w(z). A formula is arithmetic on floats and can run no code."""

import ast
import keyword
import re
import warnings
from collections.abc import Callable
from functools import reduce
from typing import Any, Literal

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
_BRANCHES = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp)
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


def _names(node: ast.expr, level: int = 0) -> list[str]:
    """The variables under a node, from left to right. Anything but arithmetic is refused."""
    if level > MOST_LEVELS:
        raise _too_deep()
    parts = list(ast.iter_child_nodes(node))
    match node:
        case ast.Name(name) if name not in FUNCTIONS:
            return [] if name in _CONSTANTS else [name]
        case ast.Name(name):
            raise InputError(f"In a formula {name} is a function: write {name}(...), or choose another name.")
        case ast.Constant(int() | float() as number) if abs(number) < 1e308:
            return []
        case ast.Call(ast.Name(name), arguments, []):
            if name not in FUNCTIONS:
                raise InputError(
                    f"{unknown_name('function', name, FUNCTIONS)} For a product write {name}*(...)."
                )
            if len(arguments) != FUNCTIONS[name][1]:
                raise InputError(f"In a formula {name} takes {FUNCTIONS[name][1]} argument(s).")
            parts = list(arguments)
        case ast.Call(ast.BinOp() | ast.Constant()):
            raise InputError("The formula has a product without its *: write 2*(1+z), not 2(1+z).")
        case _ if not isinstance(node, _BRANCHES) or any(
            not isinstance(part, ast.expr) and type(part) not in _OPERATORS for part in parts
        ):
            raise InputError(
                "A formula may hold only finite numbers, names, + - * / ** ( ), comparisons, if-else and "
                f"mathematical functions. This one has something else at character {node.col_offset + 1}."
            )
    return [name for part in parts if isinstance(part, ast.expr) for name in _names(part, level + 1)]


class Formula:
    """A checked expression in `z` and named parameters, evaluated on arrays."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._tree = _parse(text)
        self.arguments = tuple(dict.fromkeys(["z", *_names(self._tree)]))

    def __call__(self, values: Values, **columns: Array) -> Array:
        from simpleeval import SimpleEval

        z = columns["z"]
        names = {name: values[name][:, None] for name in self.arguments[1:]} | {"z": z} | _CONSTANTS
        evaluator = SimpleEval(_OPERATORS, {name: entry[0] for name, entry in FUNCTIONS.items()}, names)

        def value(node: ast.expr) -> Any:
            return evaluator.eval(self.text, previously_parsed=node)

        def compare(node: ast.Compare) -> Any:
            terms = [value(term) for term in (node.left, *node.comparators)]
            tests = zip(node.ops, terms, terms[1:], strict=False)
            return reduce(np.multiply, (_OPERATORS[type(test)](left, right) for test, left, right in tests))

        # Conditions hold element by element. Numbers are floats, so 9**9**9 overflows at once.
        evaluator.nodes |= {
            ast.Constant: lambda node: float(node.value),
            ast.IfExp: lambda node: np.where(value(node.test), value(node.body), value(node.orelse)),
            ast.BoolOp: lambda node: reduce(_OPERATORS[type(node.op)], map(value, node.values)),
            ast.Compare: compare,
        }
        shape = np.broadcast_shapes((len(next(iter(values.values()))), 1), z.shape)
        with np.errstate(all="ignore"):
            return np.broadcast_to(value(self._tree), shape)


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
