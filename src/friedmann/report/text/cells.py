"""A table's cells as plain text, HTML and LaTeX."""

import csv
import html
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Integral, Real

from friedmann.inference.digits import rounded
from friedmann.inference.estimates import Estimate, Mode
from friedmann.parameters.labels import COMMANDS, Symbol, with_mathematics
from friedmann.report.page import Cell, Interval, Quoted

# Errors that differ by this share of their sum, or 20% of either, are quoted apart.
_SKEWED = 0.1

_LATEX = {
    **{character: f"\\{character}" for character in "#%&_"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: f"{{{character}}}" for character in "[]*"},
    **{character: f"${command}$" for character, command in COMMANDS.items()},
    **{raised: f"$^{{{plain}}}$" for raised, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-", strict=True)},
    "\\": r"$\backslash$",
    "{": r"$\{$",
    "}": r"$\}$",
    "$": r"$\mathdollar$",
    "~": r"\~{}",
    "^": r"\^{}",
    "−": "$-$",
    "–": "--",
    "—": "---",
    "’": "'",
    "‘": "`",
    "µ": r"$\mu$",
    "√": r"$\surd$",
    "…": r"\dots{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327", "`'^~\"vc", strict=True))


def _latex_character(character: str) -> str:
    if character in _LATEX or " " <= character <= "~":
        return _LATEX.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    if parts[0].isascii() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"(U+{ord(character):04X})"


def _with_minus_signs(text: str) -> str:
    return re.sub(r"(?<![\w-])-(?=\.?\d)", "−", text)


def latex_text(text: str) -> str:
    """Text that pdfLaTeX prints as it stands, with no package. It lacks most scripts: they show as codes."""
    signed = _with_minus_signs(unicodedata.normalize("NFC", " ".join(text.split())))
    latex = with_mathematics(signed, lambda words: "".join(map(_latex_character, words)))
    return re.sub(r"(\\[A-Za-z]+)\$\$(?=[\\^])", r"\1", latex)


def _typeset(cell: Cell, symmetric: str, skewed: str, scaled: str, math: str) -> str | None:
    """A measurement in one notation's templates; None for any other cell. Captions give the limits' level."""

    def typeset(value: float, *errors: float, digits: int = 3, relation: str = "") -> str:
        numbers, power = rounded(value, *errors, digits=digits)
        text = numbers[0] if relation else (symmetric, skewed)[len(errors) - 1].format(*numbers)
        if power:
            text = scaled.format(text if relation else f"({text})", power)
        return math.format(relation + text)

    match cell:
        case Interval(value, lower, upper):
            return typeset(value, upper - value, value - lower)
        case Mode(mean, sd, share):
            return f"{typeset(mean, sd)} ({share:.0%})"
        case Estimate(mean, sd, modes=modes):
            return typeset(mean, sd) + f" ({len(modes)} modes)" * bool(modes)
        case Quoted(each) if each.modes:
            return " or ".join(f"{typeset(m.mean, m.sd, digits=2)} ({m.share:.0%})" for m in each.modes)
        case Quoted(each) if each.one_sided is not None:
            return typeset(
                each.one_sided, each.sd, digits=2, relation="< " if each.limit == "upper" else "> "
            )
        case Quoted(each) if each.measured:
            above, below = each.upper - each.median, each.median - each.lower
            if abs(above - below) > _SKEWED * (above + below):
                return typeset(each.median, above, below, digits=2)
            return typeset(each.mean, each.sd, digits=2)
    return "unconstrained" if isinstance(cell, Quoted) else None


def as_text(cell: Cell) -> str:
    if text := _typeset(cell, "{} ± {}", "{} +{} -{}", "{}e{}", "{}"):
        return text
    match cell:
        case None:
            return "–"
        case Symbol():
            return cell.name + cell.in_unit
        case Real() if not isinstance(cell, Integral):
            return f"{cell:z.0f}" if 1e4 <= abs(float(cell)) < 1e7 else f"{cell:z.4g}"
    return str(cell)


def as_html(cell: Cell) -> str:
    if isinstance(cell, Symbol):
        return f'<span class="symbol" title="{html.escape(cell.name)}">{cell.html}</span>'
    text = _typeset(cell, "{} ± {}", '{}<span class="errors">+{}<br>−{}</span>', "{} × 10<sup>{}</sup>", "{}")
    if text is None:
        return html.escape(_with_minus_signs(as_text(cell)))
    return re.sub(r"^[<>]", lambda sign: html.escape(sign[0]), text).replace("-", "−")


def as_latex(cell: Cell) -> str:
    if isinstance(cell, Symbol):
        unit = f" {latex_text(cell.in_unit)}" if cell.unit else ""
        return (f"${cell.latex}$" if cell.latex else latex_text(cell.text)) + unit
    text = _typeset(cell, r"{} \pm {}", "{}^{{+{}}}_{{-{}}}", r"{} \times 10^{{{}}}", "${}$")
    return latex_text(as_text(cell)) if text is None else text.replace("%", r"\%")


def listed(items: Iterable[str]) -> str:
    """Each once, as in "a, b and c"."""
    *others, last = dict.fromkeys(items)
    return f"{', '.join(others)} and {last}" if others else last


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    """Numbers in full. A text that a spreadsheet would run as a formula gets an apostrophe."""
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(
        [re.sub(r"^(?=[=+\-@\t\r])", "'", cell) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    )
    return file.getvalue()
