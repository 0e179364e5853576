"""Posteriors that share a figure, under the shortest names that tell them apart."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from friedmann.errors import InputError
from friedmann.inference.methods import method_title
from friedmann.inference.posterior import Posterior
from friedmann.report.chains import RunSource, expanded, load_preferred
from friedmann.report.figures.style import COLOURS, Legend, Style, line_style
from friedmann.report.record import Record

Runs: TypeAlias = RunSource | Sequence[RunSource] | Mapping[str, RunSource]
_LONGEST_TITLE = 40
# The first models' colours are lent last.
_LENT = (5, 4, 3, 6, 2, 1, 0)


@dataclass(frozen=True)
class Overlay:
    """`heading` is what the posteriors have in common, and `given` whether the titles are the user's.

    `ranks` are their positions in the order of colours, if these results are some of a larger set.
    """

    posteriors: Sequence[Posterior]
    titles: Sequence[str]
    heading: str = ""
    given: bool = True
    ranks: Sequence[int] = ()

    @classmethod
    def of(cls, runs: Runs) -> "Overlay":
        """From Posteriors, run folders or outside chains: one, several, or a dictionary of them by title."""
        sources = runs if isinstance(runs, Collection) and not isinstance(runs, str) else [runs]
        if not sources:
            raise InputError("Name at least one run to draw.")
        if isinstance(sources, Mapping):
            return cls([load_preferred(source) for source in sources.values()], list(map(str, sources)))
        posteriors = [load_preferred(source) for source in expanded(sources)]
        titles, heading = _titles(posteriors)
        return cls(posteriors, numbered(titles), heading, given=False)

    def having(self, *names: str) -> "Overlay":
        """Those that have all of these parameters."""
        kept = [number for number, p in enumerate(self.posteriors) if set(names) <= p.parameters.keys()]
        if not kept:
            raise InputError(f"No run has both {' and '.join(names)}.")
        return self.some(kept)

    def some(self, numbers: Sequence[int]) -> "Overlay":
        """Titles that were given stay. Ours are chosen afresh, since fewer results have more in common."""
        posteriors = [self.posteriors[number] for number in numbers]
        part = (
            Overlay(posteriors, [self.titles[n] for n in numbers]) if self.given else Overlay.of(posteriors)
        )
        ranks = self._ranks()
        return replace(part, ranks=[ranks[n] for n in numbers])

    def _ranks(self) -> Sequence[int]:
        """Of several models, the last run of each comes first: those are the runs that every figure shows."""
        last = {Record.of(posterior).model_title: n for n, posterior in enumerate(self.posteriors)}
        order = list(dict.fromkeys([*(last.values() if len(last) > 1 else ()), *range(len(self.posteriors))]))
        return self.ranks or [order.index(number) for number in range(len(order))]

    @property
    def styles(self) -> list[Style]:
        """A run has one colour in all figures. Where the colours run out, it borrows one."""
        ranks = self._ranks()
        free = [number for number in _LENT if number not in ranks]
        return [line_style(free.pop(0) if rank >= len(COLOURS) and free else rank) for rank in ranks]

    def legend(self, *more: tuple[str, Mapping[str, Any]], alone: bool = True) -> Legend:
        """`alone`: whether a single result is named too. One that failed a check always is."""
        entries = [
            (title + " (failed a check)" * (not posterior.passed), style)
            for title, posterior, style in zip(self.titles, self.posteriors, self.styles, strict=True)
        ]
        shown = alone or len(entries) > 1 or not self.posteriors[0].passed
        return Legend([*entries, *more], self.heading) if shown else Legend(more)


def numbered(titles: Sequence[str]) -> list[str]:
    counts = Counter(titles)
    return [f"{t} ({titles[:n].count(t) + 1})" if counts[t] > 1 else t for n, t in enumerate(titles)]


def _titles(posteriors: Sequence[Posterior]) -> tuple[list[str], str]:
    records = [Record.of(posterior) for posterior in posteriors]
    methods = [method_title(posterior) for posterior in posteriors]
    if not all(record.data for record in records):
        return methods, ""
    models, data = [record.model_title for record in records], [record.data_title for record in records]
    if len(records) == 1:
        return [f"{models[0]}, {data[0]}"], ""
    if len({record.hashes for record in records}) == 1:
        if len(set(models)) == 1 < len(set(methods)):
            return methods, f"{models[0]}, {data[0]}"
        return models, data[0]
    heading = [models[0]] if len(set(models)) == 1 else []
    common = [each for each in records[0].data if all(each.hash in record.hashes for record in records)]
    if common and max(map(len, data)) > _LONGEST_TITLE:
        heading.append(" + ".join(each.shown for each in common))
        hashes = {each.hash for each in common}
        data = [" ".join(f"+ {d.shown}" for d in r.data if d.hash not in hashes) or "alone" for r in records]
    titles = data if len(set(models)) == 1 else [f"{m}, {d}" for m, d in zip(models, data, strict=True)]
    return titles, ", ".join(heading)
