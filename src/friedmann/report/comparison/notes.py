"""What a comparison says in words: its verdict, and the remarks that change what its numbers mean."""

from collections.abc import Iterator, Mapping, Sequence

from friedmann.cosmology.nesting import at_edge
from friedmann.inference.posterior import Check
from friedmann.report.comparison.ranking import Ranking, differing_priors
from friedmann.report.comparison.runs import Entry, FailedRun, Run, data_title, fitted, model_titles
from friedmann.report.comparison.tension import Shift
from friedmann.report.text.cells import listed

# The Jeffreys scale of Trotta (2008), by the least |ln B|.
_STRENGTHS = ((5.0, "strong"), (2.5, "moderate"), (1.0, "weak"))


def _judgement(bayes: float | None, run: str, baseline: str) -> str:
    if bayes is None:
        return f"a Bayes factor of {run} and {baseline} needs a method that gives evidences."
    better, worse = (run, baseline) if bayes > 0 else (baseline, run)
    for least, strength in _STRENGTHS:
        if abs(bayes) >= least:
            return f"the evidence for {better} over {worse} is {strength}."
    return f"the evidence does not decide between {baseline} and {run}."


def judgements(groups: Sequence[Sequence[Entry]], rankings: Mapping[str, Ranking]) -> Iterator[str]:
    for group in groups:
        titles = model_titles(group)
        for title, entry in zip(titles, group, strict=True):
            if isinstance(entry, Run) and entry.name in rankings:
                bayes = rankings[entry.name].log_bayes_factor
                yield f"On {data_title(group)}, {_judgement(bayes, title, titles[0])}"


def failures(entries: Sequence[Entry]) -> Iterator[Check]:
    for entry in entries:
        if isinstance(entry, FailedRun):
            yield Check(entry.name, False, entry.reason)
        elif entry.failed:
            yield Check(entry.name, False, f"This run failed: {', '.join(entry.failed)}.")


def verdict(count: int, failed: int, outside: int = 0) -> str:
    """`count` is that of our own runs."""
    if outside:
        return f"{verdict(count, failed) if count else ''} Outside chains are not checked.".strip()
    if not failed:
        return f"All {count} runs passed their checks." if count > 1 else "The run passed its checks."
    return f"{failed} of {count} runs failed: do not rely on the marked rows, nor on differences from them."


def _of_ranking(run: Run, baseline: Run, ranking: Ranking) -> Iterator[str]:
    if ranking.no_wilks:
        yield (
            f"Wilks' theorem gives no significance, since {ranking.no_wilks}. "
            "Against ΛCDM, friedmann significance gives one from mocks."
        )
    if differing := differing_priors(run, baseline):
        yield f"The prior on {listed(differing)} is not the baseline's, which changes ln B."
    if edges := at_edge(run.record.prior, run.posterior.best_fit or {}):
        yield f"The best fit is at an edge of the prior on {listed(edges)}, so χ² may fall further beyond it."


def _of_shift(run: Run, reference: Run) -> Iterator[str]:
    if differing := differing_priors(run, reference):
        yield f"The prior on {listed(differing)} is not that of the fit to {reference.record.data_title}."


def _who(some: Sequence[Run], runs: Sequence[Run]) -> str:
    """The shortest true name of some of the runs."""
    models, data = ({getattr(run.record, key): None for run in some} for key in ("model_title", "data_title"))
    if len(some) == len(runs):
        return ""
    if len(some) == sum(run.record.model_title in models for run in runs):
        return f"{listed(models)}: "
    of_models = [run for run in runs if run.record.model_title in models]
    for shared in some[0].record.data if len(data) > 1 else ():
        for among, start in ((runs, "With"), (of_models, f"{listed(models)} with")):
            if list(some) == [run for run in among if shared.hash in run.record.hashes]:
                return f"{start} {shared.shown}: "
    if len(some) == sum(run.record.data_title in data for run in runs):
        return f"On {' and on '.join(data)}: "
    if len(some) == sum(run.record.model_title in models and run.record.data_title in data for run in runs):
        return f"{listed(models)} on {' and on '.join(data)}: "
    titles = [f"{run.record.model_title} on {run.record.data_title}" for run in runs]
    shown = {run: t if titles.count(t) == 1 else run.name for t, run in zip(titles, runs, strict=True)}
    return f"{'; '.join(shown[run] for run in some)}: "


def remarks(
    entries: Sequence[Entry], rankings: Mapping[str, Ranking], shifts: Sequence[Shift], names: Sequence[str]
) -> list[str]:
    """Each remark once, after the runs that it holds for. `names` are the parameters in the table."""
    runs, owners = {run.name: run for run in fitted(entries)}, dict[str, list[Run]]()
    for run in runs.values():
        own = [text for text in run.remarks if text not in run.posterior.asides(names)]
        if ranking := rankings.get(run.name):
            own += _of_ranking(run, runs[ranking.reference], ranking)
        if shift := next((shift for shift in shifts if shift.run == run.name and shift.independent), None):
            own += _of_shift(run, runs[shift.reference])
        for text in dict.fromkeys(own):
            owners.setdefault(text, []).append(run)
    return [_who(some, list(runs.values())) + text for text, some in owners.items()]
