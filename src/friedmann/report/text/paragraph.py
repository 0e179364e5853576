r"""The methods paragraph of a paper, from what was run, with `\cite` keys of the run's references.bib."""

import re
from collections.abc import Iterable, Iterator, Sequence

from friedmann.inference.posterior import Posterior
from friedmann.parameters.priors import Gaussian, LogUniform, Prior
from friedmann.report.record import Record
from friedmann.report.tables import symbol
from friedmann.report.text.bibliography import entries
from friedmann.report.text.cells import as_latex, latex_text, listed

_CLASS, _HMCODE = _SOLVER = "Blas2011", "Mead2021"


def cited_keys(posteriors: Sequence[Posterior]) -> list[str]:
    """The works behind these models, data and methods."""
    keys = ["friedmann"]
    for record in map(Record.of, posteriors):
        keys += [*record.citations, *(key for data in record.data for key in data.citations)]
        keys += [*record.method_citations, *_SOLVER * record.spectra]
    return list(dict.fromkeys(keys))


def _cited(words: str, keys: Iterable[str]) -> str:
    known = ",".join(key for key in keys if key in entries())
    return latex_text(words) + (rf"~\cite{{{known}}}" if known else "")


def _number(value: float) -> str:
    mantissa, _, power = f"{value:g}".partition("e")
    return rf"{mantissa} \times 10^{{{int(power)}}}".removeprefix(r"1 \times ") if power else mantissa


def _name_and_unit(name: str, posterior: Posterior) -> tuple[str, str]:
    shown = symbol(name, posterior.labels)
    unit = f"~{latex_text(shown.unit)}" if shown.unit else ""
    return f"${shown.latex}$" if shown.latex else as_latex(shown.text), unit


def _prior(name: str, prior: Prior, posterior: Posterior) -> str:
    shown, unit = _name_and_unit(name, posterior)
    if isinstance(prior, Gaussian):
        return rf"{shown}~$= {_number(prior.mean)} \pm {_number(prior.sd)}${unit}"
    return rf"{shown}~$\in [{_number(prior.low)}, {_number(prior.high)}]${unit}"


def _cut(description: str, posterior: Posterior) -> str:
    """As mathematics if it is made of parameters, numbers and signs, as "w0 + wa < 0" is."""
    words = [
        word if re.fullmatch(r"[-+<>=]|-?[\d.]+", word) else symbol(word, posterior.labels).latex
        for word in description.split()
    ]
    return f"${' '.join(filter(None, words))}$" if words and all(words) else latex_text(description)


def _priors(posteriors: Sequence[Posterior]) -> Iterator[str]:
    kinds: dict[str, list[str]] = {}
    texts: dict[str, set[str]] = {}
    for posterior in posteriors:
        for name, prior in Record.of(posterior).prior.items():
            kind = {Gaussian: "Gaussian", LogUniform: "log-uniform"}.get(type(prior), "uniform")
            kinds.setdefault(kind, []).append(_prior(name, prior, posterior))
            texts.setdefault(_name_and_unit(name, posterior)[0], set()).add(str(prior))
    if kinds:
        yield f"The priors are {'; '.join(f'{kind} with {listed(each)}' for kind, each in kinds.items())}."
    if varying := [shown for shown, priors in texts.items() if len(priors) > 1]:
        yield f"The prior on {listed(varying)} differs between the fits."
    if cuts := [_cut(cut, posterior) for posterior in posteriors for cut in Record.of(posterior).constraints]:
        yield f"We impose {listed(cuts)}, and normalise the prior after the cut."
    fixed = [
        f"{shown}~$= {_number(value)}${unit}"
        for posterior in posteriors
        for name, value in posterior.fixed.items()
        for shown, unit in [_name_and_unit(name, posterior)]
    ]
    if fixed:
        everywhere = all(posterior.fixed == posteriors[0].fixed for posterior in posteriors)
        yield f"{'We' if everywhere else 'Where they are needed and not varied, we'} fix {listed(fixed)}."


def methods_paragraph(posteriors: Sequence[Posterior], more: Sequence[tuple[str, Sequence[str]]] = ()) -> str:
    """For posteriors that have a record. `more` holds further sentences, each with the keys that it cites."""
    records = [Record.of(posterior) for posterior in posteriors]
    models = listed(_cited(record.model_title, record.citations) for record in records)
    datasets = {data.hash: data for record in records for data in record.data if not data.title}
    datasets |= {data.hash: data for record in records for data in record.data if data.title}
    data = listed(
        _cited(d.shown, [key for key in d.citations if key not in _SOLVER]) for d in datasets.values()
    )
    combined = "combinations of " * (len({record.hashes for record in records}) > 1)
    sentences = [rf"We fit {models} to {combined}{data} with \texttt{{friedmann}}~\cite{{friedmann}}."]
    sentences += dict.fromkeys(latex_text(each) for record in records for each in record.statements)
    if any(record.spectra for record in records):
        solver = f"{_cited('CLASS', [_CLASS])} with {_cited('HMcode', [_HMCODE])}"
        sentences.append(f"CMB spectra come from {solver}, through an emulator tested against it.")
    sentences += _priors(posteriors)
    if fitted := [r for r, posterior in zip(records, posteriors, strict=True) if posterior.sampled]:
        methods = listed(_cited(record.method, record.method_citations) for record in fitted)
        sizes = [posterior.ess for posterior in posteriors if posterior.ess]
        size = (
            f", with at least {int(min(sizes)) // 100 * 100 or int(min(sizes))} effective samples"
            if sizes
            else ""
        )
        evidences = " and evidences" * all(posterior.log_evidence is not None for posterior in posteriors)
        sentences.append(f"Posteriors{evidences} come from {methods}{size}.")
    if not all(estimate.measured for posterior in posteriors for estimate in posterior.parameters.values()):
        sentences.append(r"Where a posterior lies against an edge of its prior, we quote a 95\% limit.")
    sentences += [f"{_cited(words, keys)}." for words, keys in more]
    if not all(posterior.passed for posterior in posteriors):
        sentences.append(r"\textbf{A check failed: do not rely on these results.}")
    head = r"% \input this file into a paper, and give BibTeX references.bib."
    return "\n".join([head, r"{\sloppy", *sentences, r"\par}", ""])
