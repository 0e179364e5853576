r"""Names and LaTeX labels of parameters, made safe for LaTeX, Matplotlib and HTML.

A label is read with a small grammar of symbols, scripts and fonts, and written out afresh. Anything else,
such as `\input` or a lone `$`, is shown as the text that it is.

No library does this. Mathtext knows 624 symbols, of which 356 stop a pdfLaTeX that has no packages, and it
takes 0.4 s to load. pylatexenc passes `\input{x}` and `^^5cinput`. Neither writes subscripts in HTML.
"""

import html
import re
import unicodedata
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)


def _greek(name: str) -> str:
    case = "SMALL" if name.islower() else "CAPITAL"
    return unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")


# Commands that both plain LaTeX and Matplotlib know, with their characters.
_SYMBOLS = {name: _greek(name) for name in _GREEK.split()} | {
    "varepsilon": "ε",
    "varphi": "φ",
    "vartheta": "ϑ",
    "ell": "ℓ",
    "hbar": "ℏ",
    "partial": "∂",
    "times": "×",
    "cdot": "·",
    "pm": "±",
    "infty": "∞",
    "odot": "⊙",
    "star": "⋆",
    "ast": "∗",
    "sum": "∑",
    "prime": "′",
    "dagger": "†",
    "langle": "⟨",
    "rangle": "⟩",
    "perp": "⊥",
    "parallel": "∥",
    "leq": "≤",
    "geq": "≥",
    "approx": "≈",
    "sim": "∼",
    "equiv": "≡",
    "neq": "≠",
    "rightarrow": "→",
    "ln": "ln",
    "log": "log",
    "exp": "exp",
    "sin": "sin",
    "cos": "cos",
    "min": "min",
    "max": "max",
}
COMMANDS = {character: f"\\{name}" for name, character in _SYMBOLS.items() if len(character) == 1}
_FONTS = dict.fromkeys(("mathrm", "text", "textrm", "rm"), "mathrm") | {
    name: name for name in ("mathcal", "mathbf", "mathit")
}
_ACCENTS = {"bar": "\u0304", "tilde": "\u0303", "hat": "\u0302", "dot": "\u0307", "ddot": "\u0308"}
# A freed parameter in a title, as in ΛCDM + N_eff.
_FREED = r"(?:(?<=\+ )|(?<=\())Σ?[A-Za-zα-ω]_[A-Za-zν]{1,5}(?=[ ,:]|$)"
_SUBSCRIPTED = re.compile(r"((?:(?:(?<![A-Za-z])[a-z])?[₀-₉ₐₑₒₓₕ-ₜ]+)+|\bw(?=CDM)|" + _FREED + ")")
_LONGEST = 200
_DEEPEST = 5

# The same mathematics in LaTeX and in HTML.
_Math = tuple[str, str]


def _atom(tokens: deque[str], depth: int, upright: bool) -> _Math:
    token = tokens.popleft()
    token = COMMANDS.get(token, token)
    command = token[1:] if token[0] == "\\" else None
    if depth > _DEEPEST:
        raise ValueError("nested too deeply")
    if token == "{":
        latex, markup = _sequence(tokens, depth + 1, upright)
        tokens.popleft()
        return f"{{{latex}}}", markup
    if command in _SYMBOLS:
        return f"{token} ", _SYMBOLS[command]
    if command in (",", ";", " "):
        return r"\,", "\u2009"
    if command in _FONTS:
        read = _sequence if command == "rm" else _argument
        latex, markup = read(tokens, depth + 1, True)
        return f"\\{_FONTS[command]}{{{latex}}}", markup
    if command in _ACCENTS or command == "sqrt":
        latex, markup = _argument(tokens, depth + 1, True)
        return f"{token}{{{latex}}}", f"√({markup})" if command == "sqrt" else markup + _ACCENTS[command]
    if command == "frac":
        above, below = _argument(tokens, depth + 1, upright), _argument(tokens, depth + 1, upright)
        return f"\\frac{{{above[0]}}}{{{below[0]}}}", f"({above[1]})/({below[1]})"
    if token == "'":
        return r"{^{\prime}}", "′"
    if re.fullmatch(r"[A-Za-z]", token):
        return token, token if upright else f"<i>{token}</i>"
    if re.fullmatch(r"[0-9+\-*/=().,:|\[\]]", token):
        return token, token.replace("-", "−")
    raise ValueError(f"{token} is no part of a label")


def _argument(tokens: deque[str], depth: int, upright: bool) -> _Math:
    braced = tokens[0] == "{"
    latex, markup = _atom(tokens, depth - braced, upright)
    return latex[1:-1] if braced else latex.rstrip(), markup


def _sequence(tokens: deque[str], depth: int, upright: bool) -> _Math:
    latex, markup, scripts = "", "", {"_": "sub", "^": "sup"}
    while tokens and tokens[0] != "}":
        base = _atom(tokens, depth, upright)
        latex, markup, unused = latex + base[0], markup + base[1], dict(scripts)
        while tokens and tokens[0] in unused:
            sign = tokens.popleft()
            tag, script = unused.pop(sign), _argument(tokens, depth + 1, upright)
            latex, markup = f"{latex.rstrip()}{sign}{{{script[0]}}}", f"{markup}<{tag}>{script[1]}</{tag}>"
    if not latex:
        raise ValueError("an empty group")
    return latex.rstrip(), markup


def _read(label: str) -> _Math | None:
    bare = re.sub(r"^\$(.*)\$$", r"\1", label.strip())
    tokens = deque(re.findall(r"\\[A-Za-z]+|\\.|\S", re.sub(r"\\(left|right)(?=[()\[\]|])", "", bare)))
    try:
        math = _sequence(tokens, 0, False) if len(label) <= _LONGEST else None
    except (ValueError, IndexError):
        return None
    return None if tokens else math


def with_mathematics(text: str, escaped: Callable[[str], str]) -> str:
    """Set the subscripts of a title such as w₀wₐCDM as mathematics, since few fonts have those characters."""
    parts = _SUBSCRIPTED.split(text)
    for place, part in enumerate(parts):
        if place % 2 and "_" in part:
            base, script = (
                "".join(f"{COMMANDS[c]} " if c in COMMANDS else c for c in s) for s in part.split("_")
            )
            parts[place] = rf"${base}_{{\mathrm{{{script}}}}}$"
        elif place % 2:
            lowered = re.sub(r"[^a-z]+", lambda run: f"_{{{unicodedata.normalize('NFKC', run[0])}}}", part)
            parts[place] = f"${lowered}$"
        else:
            parts[place] = escaped(part)
    return "".join(parts)


def matplotlib_text(text: str) -> str:
    """Text that Matplotlib draws as it stands, whatever dollars or undecodable bytes it holds."""
    line = re.sub(r"\s", " ", text.encode(errors="replace").decode())
    if "$" in line or "\\" in line:
        return line.replace("$", r"\$")
    return with_mathematics(line, str)


@dataclass(frozen=True)
class Symbol:
    """A quantity's name, with its LaTeX label and its unit if it has them."""

    name: str
    label: str = ""
    unit: str = ""

    @cached_property
    def _math(self) -> _Math | None:
        return _read(self.label or (f"\\{self.name}" if self.name in _GREEK.split() else ""))

    @property
    def latex(self) -> str | None:
        """Mathematics without dollars, or None if `text` must be shown instead."""
        return self._math[0] if self._math else None

    @property
    def text(self) -> str:
        return self.label or self.name

    @property
    def in_unit(self) -> str:
        return f" [{self.unit}]" if self.unit else ""

    @property
    def html(self) -> str:
        return (self._math[1] if self._math else html.escape(self.text)) + html.escape(self.in_unit)

    @property
    def matplotlib(self) -> str:
        return (f"${self.latex}$" if self.latex else matplotlib_text(self.text)) + matplotlib_text(
            self.in_unit
        )

    @property
    def getdist(self) -> str:
        """GetDist treats every label as mathematics, so without one the name is set upright."""
        return self.latex or r"\mathrm{" + re.sub(r"[^A-Za-z0-9]", r"\\_", self.name) + "}"
