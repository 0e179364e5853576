r"""The methods paragraph of a paper, from what was run, with `\cite` keys of the run's references.bib."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from friedmann.inference.posterior import Posterior
from friedmann.parameters.priors import Gaussian, LogUniform
from friedmann.report.page import Sentence
from friedmann.report.record import DataRecord, Record
from friedmann.report.tables import symbol
from friedmann.report.text.bibliography import entries
from friedmann.report.text.cells import as_latex, latex_text, listed
from friedmann.report.text.formulas import typeset

_CLASS, _HMCODE = _SOLVER = "Blas2011", "Mead2021"
# The kind of a prior, or "cut" or "fixed", and its LaTeX.
_Setting: TypeAlias = tuple[str, str]


def cited_keys(posteriors: Sequence[Posterior]) -> list[str]:
    """The works behind these models, data and methods."""
    keys = ["friedmann"]
    for record in map(Record.of, posteriors):
        keys += [*record.citations, *(key for data in record.data for key in data.citations)]
        keys += [*record.method_citations, *_SOLVER * record.spectra]
    return list(dict.fromkeys(keys))


def _number(value: float) -> str:
    mantissa, _, power = f"{value:g}".partition("e")
    return rf"{mantissa} \times 10^{{{int(power)}}}".removeprefix(r"1 \times ") if power else mantissa


def _name_and_unit(name: str, posterior: Posterior) -> tuple[str, str]:
    shown = symbol(name, posterior.labels)
    unit = f"~{latex_text(shown.unit)}" if shown.unit else ""
    return f"${shown.latex}$" if shown.latex else as_latex(shown.text), unit


def _settings(posterior: Posterior) -> Iterator[_Setting]:
    record = Record.of(posterior)
    for name, prior in record.prior.items():
        shown, unit = _name_and_unit(name, posterior)
        if isinstance(prior, Gaussian):
            yield "Gaussian", rf"{shown}~$= {_number(prior.mean)} \pm {_number(prior.sd)}${unit}"
        else:
            ends = rf"{shown}~$\in [{_number(prior.low)}, {_number(prior.high)}]${unit}"
            yield "log-" * isinstance(prior, LogUniform) + "uniform", ends
    for cut in record.constraints:
        yield "cut", typeset(cut, posterior.labels)
    for name, value in posterior.fixed.items():
        shown, unit = _name_and_unit(name, posterior)
        yield "fixed", f"{shown}~$= {_number(value)}${unit}"


def _priors(settings: Iterable[_Setting], owner: str, where: str) -> Iterator[str]:
    kinds: dict[str, list[str]] = {}
    for kind, text in settings:
        kinds.setdefault(kind, []).append(text)
    cuts, fixed = kinds.pop("cut", None), kinds.pop("fixed", None)
    if kinds:
        yield f"{owner} are {'; '.join(f'{kind} with {listed(each)}' for kind, each in kinds.items())}."
    if cuts:
        yield f"{where} impose {listed(cuts)}, and normalise the prior after the cut."
    if fixed:
        yield f"{where} fix {listed(fixed)}."


def _definition(posterior: Posterior) -> Iterator[str]:
    record = Record.of(posterior)
    text, title = record.description.rstrip("."), latex_text(record.model_title)
    for cut in record.constraints:
        text = text.removesuffix(f", with {cut}")
    own = [text] * (not record.title.startswith("ΛCDM"))
    for text in filter(None, [*own, *(formula.rstrip(".") for formula in record.formulas)]):
        words = typeset(re.sub(r"^(A|An|The) ", lambda article: article[0].lower(), text), posterior.labels)
        link = " is" if text in own and re.match("(a|an|the) ", words) else " is defined as follows:"
        yield f"In {title}, {words}." if re.match(r"\S+ [=∝] ", text) else f"{title}{link} {words}."
    yield from (typeset(each, posterior.labels) for each in record.statements)


def _models(posteriors: Sequence[Posterior]) -> Iterator[str]:
    """The priors that all the models have, and then each one's definition and further priors."""
    fits: dict[str, list[Posterior]] = {}
    for posterior in posteriors:
        fits.setdefault(Record.of(posterior).model_title, []).append(posterior)
    settings = {title: dict.fromkeys(s for p in own for s in _settings(p)) for title, own in fits.items()}
    shared = [s for s in next(iter(settings.values())) if all(s in each for each in settings.values())]
    if len(fits) > 1:
        yield from _priors(shared, "The priors that the models share", "Throughout we")
    for title, own in fits.items():
        yield from dict.fromkeys(sentence for posterior in own for sentence in _definition(posterior))
        if len(fits) == 1:
            yield from _priors(shared, "The priors", "We")
        else:
            shown, further = latex_text(title), (s for s in settings[title] if s not in shared)
            yield from _priors(further, f"The further priors of {shown}", f"For {shown} we")
        priors = [Record.of(posterior).priors for posterior in own]
        varying = [n for each in priors for n in each if any(o.get(n, each[n]) != each[n] for o in priors)]
        if varying:
            names = listed(_name_and_unit(name, own[0])[0] for name in varying)
            yield f"The prior on {names} differs between the fits."
    if len({Record.of(posterior).hashes for posterior in posteriors}) > 1:
        yield "Each fit has only the parameters that its data need."


def methods_paragraph(posteriors: Sequence[Posterior], more: Sequence[Sentence] = ()) -> str:
    """For posteriors that have a record. Each work is cited where it is first mentioned."""
    outside = [Record.of(posterior).data_title for posterior in posteriors if Record.of(posterior).outside]
    posteriors = [posterior for posterior in posteriors if not Record.of(posterior).outside]
    uncited = set(entries())

    def cite(keys: Iterable[str]) -> str:
        fresh = [key for key in dict.fromkeys(keys) if key in uncited]
        uncited.difference_update(fresh)
        return rf"~\cite{{{','.join(fresh)}}}" if fresh else ""

    sentences = list(_fits(posteriors, cite)) if posteriors else []
    labels = {name: label for posterior in posteriors for name, label in posterior.labels.items()}
    sentences += [f"{typeset(words, labels)}{cite(keys)}." for words, keys in more]
    if outside:
        sentences.append(f"The results for {latex_text(listed(outside))} come from others' chains.")
    if not all(posterior.passed for posterior in posteriors):
        sentences.append(r"\textbf{A check failed: do not rely on these results.}")
    head = r"% \input this file into a paper, and give BibTeX references.bib."
    return "\n".join([head, r"{\sloppy", *sentences, r"\par}", ""])


def _fits(posteriors: Sequence[Posterior], cite: Callable[[Iterable[str]], str]) -> Iterator[str]:
    def cited(works: Iterable[Sentence]) -> str:
        return listed(latex_text(words) + cite(keys) for words, keys in dict(works).items())

    records = [Record.of(posterior) for posterior in posteriors]
    forms: dict[str, dict[str, DataRecord]] = {}
    for data in sorted(
        (data for record in records for data in record.data), key=lambda data: bool(data.title)
    ):
        forms.setdefault(data.uncut or data.hash, {})[data.hash] = data
    several = [data for each in forms.values() if len(each) > 1 for data in each.values()]
    models = cited((record.model_title, record.citations) for record in records)
    datasets = cited(
        (data.shown_uncut if data in several else data.shown, [k for k in data.citations if k not in _SOLVER])
        for each in forms.values()
        for data in each.values()
    )
    combined = "combinations of " * (len({record.hashes for record in records}) > 1)
    yield rf"We fit {models} to {combined}{datasets} with \texttt{{friedmann}}{cite(['friedmann'])}."
    if cuts := [latex_text(data.shown) for data in several if data.shown != data.shown_uncut]:
        yield f"We also use {listed(cuts)}."
    yield from _models(posteriors)
    if any(record.spectra for record in records):
        solver = f"CLASS{cite([_CLASS])} with HMcode{cite([_HMCODE])}"
        yield f"Spectra come from {solver}, through an emulator tested against it."
    if fitted := [r for r, posterior in zip(records, posteriors, strict=True) if posterior.sampled]:
        methods = cited((record.method, record.method_citations) for record in fitted)
        least = int(min((posterior.ess for posterior in posteriors if posterior.ess), default=0))
        size = f", with at least {least // 100 * 100 or least} effective samples" * bool(least)
        evidences = " and evidences" * all(posterior.log_evidence is not None for posterior in posteriors)
        yield f"Posteriors{evidences} come from {methods}{size}."
    if not all(estimate.measured for posterior in posteriors for estimate in posterior.parameters.values()):
        yield r"Where a posterior lies against an edge of its prior, we quote a 95\% limit."
