"""Plain sentences such as "w = w0 + wa z/(1+z)², with z < 3" as LaTeX, with their formulas as mathematics.

Only names and signs that are known here enter mathematics. All else stays text.
"""

import re
import unicodedata
from collections.abc import Mapping
from itertools import groupby

from friedmann.parameters.labels import COMMANDS
from friedmann.report.tables import symbol
from friedmann.report.text.cells import latex_text

_UPRIGHT = {"ln", "log", "exp", "sin", "cos", "tan", "sinh", "cosh", "tanh", "sqrt", "CDM"}
_SIGNS = COMMANDS | {"−": "-", "∝": r"\propto", "Ḣ": r"\dot{H}", "′": "{}'", "*": r"\,"}
_SIGNS |= {"log₁₀": r"\log_{10}"}
_NAME = r"Λ_s|log₁₀|σ8|(?:[A-Za-z][A-Za-z0-9]*|[Α-ω])(?:_[A-Za-z0-9Α-ω]+)*"
_TOKEN = re.compile(_NAME + r"|[0-9.]+|[⁰¹²³⁴-⁹⁻]+|[₀-₉]+|.")
_WORDS = re.compile(r"[aAI]|[0-9. ]+")
_POWER = re.compile(r"\^(?:\(((?:[^()^]|\([^()^]*\))+)\)|([-−]?[\d.]*\w+))(?![\w(^])")


def _token(token: str, labels: Mapping[str, str]) -> str:
    """ValueError if it is no mathematics."""
    if latex := symbol(token, labels).latex:
        return f"{{{latex}}}"
    if token in _UPRIGHT:
        return rf"\mathop{{\mathrm{{{token}}}}}\nolimits" if token.islower() else rf"\mathrm{{{token}}}"
    if token in _SIGNS or re.fullmatch(r"[-+=<>/()\[\], ]|[0-9.]+", token):
        return _SIGNS.get(token, token)
    if re.fullmatch("[⁰¹²³⁴-⁹⁻]+|[₀-₉]+", token):
        digits = unicodedata.normalize("NFKC", token).replace("−", "-")
        return f"{{}}{'_' if '₀' <= token[0] <= '₉' else '^'}{{{digits}}}"
    if parts := re.fullmatch(r"([A-Za-z]|[Α-ω])(?:(\d*)|_([^_]+))", token):
        base, script = (
            " ".join(_SIGNS.get(c, c) for c in each or "") for each in (parts[1], parts[2] or parts[3])
        )
        if (base + script).isascii():
            return rf"{{{base}_{{\mathrm{{{script}}}}}}}" if script else base
    raise ValueError(token)


def _mathematics(text: str, labels: Mapping[str, str]) -> str:
    """Empty if it is none."""

    def plain(part: str) -> str:
        return " ".join(_token(token, labels) for token in _TOKEN.findall(part))

    first, *rest = _POWER.split(re.sub(r"\*(?= ?\d)", "×", re.sub(r" ?\*\* ?", "^", text)))
    powers = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    try:
        return plain(first) + "".join(f"{{}}^{{{plain(a or b)}}}{plain(after)}" for a, b, after in powers)
    except ValueError:
        return ""


def typeset(text: str, labels: Mapping[str, str]) -> str:
    """`labels` are the parameters' own."""

    def is_mathematics(word: str) -> bool:
        return bool(_mathematics(re.sub(r"[*^]+|[:;]$", "+", word), labels))

    pieces = []
    for clause in re.split(r"(?<=[.,:;]) ", text):
        for mathematical, words in groupby(clause.split(), is_mathematics):
            body = (run := " ".join(words)).rstrip(".,:;")
            formula = _mathematics(body, labels) if mathematical and not _WORDS.fullmatch(body) else ""
            pieces.append(f"${' '.join(formula.split())}${run[len(body) :]}" if formula else latex_text(run))
    return " ".join(pieces)
