"""Finished runs side by side: the tables and figures of a paper's results section."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations

from friedmann.errors import InputError
from friedmann.report.chains import RunSource
from friedmann.report.comparison import notes, tables
from friedmann.report.comparison.cuts import cut_series, cuts_table, shift_figures
from friedmann.report.comparison.ranking import Ranking, rank
from friedmann.report.comparison.runs import (
    Entry,
    FailedRun,
    Run,
    by_data,
    fitted,
    model_difference,
    own_runs,
    read_runs,
    with_cells,
)
from friedmann.report.comparison.selection import CROWDED, contour_figures, legible
from friedmann.report.comparison.tables import Row
from friedmann.report.comparison.tension import Shift, shift
from friedmann.report.figures.corner import corner_figure, shear_figures
from friedmann.report.figures.histories import history_csv, history_figure, shared_bands
from friedmann.report.figures.inflation import tracks_figures
from friedmann.report.figures.overlay import Overlay
from friedmann.report.figures.residuals import residual_figures
from friedmann.report.page import Block, Report, Section, Sentence, Table
from friedmann.report.tables import chosen_parameters, main_parameters
from friedmann.report.text.paragraph import cited_keys, methods_paragraph

_MOST_JUDGED = 3
_MOST_IN_CORNER = 8
_RANKED = "We compare models by Δχ² at their best fits, and by Akaike's criterion", ("akaike1974",)
_WILKS = "For nested models the significance of Δχ² follows from Wilks' theorem", ("Wilks1938",)
_BAYES = "The Bayes factor B is the ratio of evidences under these priors", ("trotta2008",)
_TENSION = "Tensions come from the distribution of parameter differences", ("Raveri2021",)


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found. It prints as its tables, and `write_run` stores its `report`."""

    rows: tuple[Row, ...]
    rankings: tuple[Ranking, ...]
    shifts: tuple[Shift, ...]
    report: Report

    def __repr__(self) -> str:
        from friedmann.report.terminal import as_printed

        return as_printed(self.report)


def _one_model(run: Run, other: Run) -> bool:
    return not model_difference(run.posterior, other.posterior)


def _results(runs: Sequence[Run]) -> Overlay:
    """Runs that only their folders tell apart go by those."""
    results = Overlay.of([run.posterior for run in runs])
    if len({(run.record.model_title, run.record.hashes) for run in runs}) < len(runs):
        return Overlay(results.posteriors, [run.name for run in runs])
    return results


def _figure_sections(runs: Sequence[Run], names: Sequence[str]) -> Iterator[Section]:
    everything = _results(runs)
    results, posteriors = legible(everything, CROWDED), list[Block](contour_figures(everything, "w0", "wa"))
    posteriors += tracks_figures(everything)
    if (count := len(results.posteriors)) < len(runs):
        posteriors.append(f"The figures below show {count} of the runs. friedmann restyle draws any others.")
    if drawn := [name for name in names if any(name in p.parameters for p in results.posteriors)]:
        posteriors.append(corner_figure(results, drawn[:_MOST_IN_CORNER]))
    posteriors += shear_figures(everything)
    if posteriors:
        yield Section("Posteriors", posteriors)
    if residuals := residual_figures(results):
        yield Section("Data and residuals", residuals)
    quantities = ["H", "E", "w", "rho_de", "q", "fsigma8"]
    if history := history_figure(results, shared_bands(results.posteriors), quantities):
        yield Section("Expansion history", [history])


def _paper_files(runs: Sequence[Run], more: Sequence[Sentence]) -> dict[str, str]:
    results = _results(runs)
    files = {"methods.tex": methods_paragraph(results.posteriors, more)}
    if any(bands := shared_bands(results.posteriors, common=False)):
        files["history.csv"] = history_csv(results, bands)
    return files


def compare_runs(
    sources: Sequence[RunSource | FailedRun], parameters: Sequence[str] = (), title: str = ""
) -> Comparison:
    """A row for each source, in order. The first on each combination of data is its baseline."""
    return _compared(read_runs(sources), parameters, title)


def _compared(entries: Sequence[Entry], parameters: Sequence[str], title: str = "") -> Comparison:
    runs, groups = fitted(entries), by_data(entries)
    posteriors, by_name = [run.posterior for run in runs], {run.name: run for run in runs}
    names = (chosen_parameters(posteriors, parameters) or main_parameters(posteriors)) if runs else []
    rankings = {
        run.name: rank(run, first)
        for first, *others in groups
        if isinstance(first, Run)
        for run in fitted(own_runs(others))
    }
    pairs = (pair for pair in combinations(runs, 2) if _one_model(*pair))
    shifts = [shift(run, first) for first, run in pairs if run.record.hashes != first.record.hashes]
    rows = [tables.row_of(e, rankings.get(e.name) if isinstance(e, Run) else None) for e in entries]
    headline: list[Block] = [tables.main_table(groups, names, rankings)]
    if ours := list(filter(own_runs, groups)):
        headline.append(tables.chi2_table(ours))
    series = cut_series(runs)
    headline += [cuts_table(each, names, rankings, number) for number, each in enumerate(series, 1)]
    if tense := any(each.tension for each in shifts):
        headline.append(tables.tension_table(shifts, by_name))
    if 0 < len(rankings) <= _MOST_JUDGED:
        headline.append(" ".join(notes.judgements(groups, rankings)))
    # Many cuts would crowd the figures, and have one of their own.
    cut = [run for each in series for run in list(each.values())[1:] if len(runs) > CROWDED]
    sections = list(_figure_sections([run for run in runs if run not in cut], names)) if runs else []
    if (shifted := tables.shift_table(shifts, by_name, names)).header[1:]:
        sections.append(Section("Shifts", [*shift_figures(series, names), shifted]))
    listing = [[run.name, run.record.model, ", ".join(run.data), run.record.method] for run in runs]
    sections.append(Section("Runs", [Table("The runs.", ["", "model", "data", "method"], listing)]))
    used = {
        _RANKED: any(each.delta_chi2 is not None for each in rankings.values()),
        _WILKS: any(each.sigma is not None for each in rankings.values()),
        _BAYES: any(each.log_bayes_factor is not None for each in rankings.values()),
        _TENSION: tense,
    }
    more, checks = [sentence for sentence, true in used.items() if true], list(notes.failures(entries))
    report = Report(
        title or f"Comparison of {', '.join(by_name) if len(runs) <= CROWDED else f'{len(runs)} runs'}",
        headline=headline,
        sections=sections,
        checks=checks,
        remarks=notes.remarks(entries, rankings, shifts, names),
        citations=cited_keys(posteriors),
        methods=more,
        extra={"rows": list(map(asdict, rows)), "rankings": list(rankings.values()), "shifts": shifts},
        files=tables.csv_files(entries, rows, names) | (_paper_files(runs, more) if runs else {}),
        stated_verdict=notes.verdict(own := len(own_runs(entries)), len(checks), len(entries) - own),
    )
    return Comparison(tuple(rows), tuple(rankings.values()), tuple(shifts), report)


def _require_partners(entries: Sequence[Entry]) -> None:
    """A run's partner may be a cell that was not fitted, or an outside chain."""
    runs, missing = fitted(entries), [entry for entry in entries if isinstance(entry, FailedRun)]
    for run in runs if len(runs) > 1 and own_runs(entries) == list(entries) else ():
        if any(sorted(cell.data) == sorted(run.data) or cell.model == run.record.model for cell in missing):
            continue
        others = [other for other in runs if other is not run]
        if not any(run.record.hashes == other.record.hashes or _one_model(run, other) for other in others):
            ours, theirs = ", ".join(run.data), ", ".join(others[0].data)
            cause = (
                f"both are named {ours}, but their numbers differ, or their code"
                if ours == theirs
                else f"{ours} against {theirs}"
            )
            models = model_difference(run.posterior, others[0].posterior)
            raise InputError(
                f"Cannot rank {run.name} and {others[0].name}: they fit different data ({cause}), and "
                f"{models}. Fit both models to the same data, or one model to both to see its shifts."
            )


def compare(*runs: RunSource, parameters: Sequence[str] = ()) -> Comparison:
    """The main table of run folders, grids, Posteriors or outside chains, with `parameters` as its columns.

    Only runs on the same data, told by their hashes, are ranked, against the first of them. Runs of one model
    on different data get shifts and tensions. A run with neither kind of partner is refused.
    """
    entries = read_runs(with_cells(runs))
    if len(entries) < 2:
        raise InputError("Name two or more different run folders to compare.")
    _require_partners(entries)
    return _compared(entries, parameters)
