"""A comparison's tables: the main one, χ² by dataset, and tensions and shifts. Also as CSV."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields

from friedmann.inference.posterior import Estimate
from friedmann.parameters.labels import Symbol
from friedmann.report.comparison.ranking import Ranking
from friedmann.report.comparison.runs import Entry, FailedRun, Run, data_title, fitted, model_titles, own_runs
from friedmann.report.comparison.tension import Shift
from friedmann.report.page import Cell, Quoted, Table
from friedmann.report.tables import LOG_BAYES, symbols, two_decimals
from friedmann.report.text.cells import as_csv, listed

_DIFFERENCES = (Symbol("Δχ²", r"\Delta\chi^2"), "significance", "ΔAIC", LOG_BAYES)
_MOST_NAMED = 4


@dataclass(frozen=True)
class Row:
    """One model on one combination of data, with every parameter. Differences are a Ranking's.

    `passed` is None for an outside chain.
    """

    model: str
    data: Sequence[str]
    parameters: Mapping[str, Estimate]
    passed: bool | None
    chi2_min: float | None = None
    chi2_priors: float | None = None
    delta_chi2: float | None = None
    sigma: float | None = None
    delta_aic: float | None = None
    delta_bic: float | None = None
    log_bayes_factor: float | None = None
    log_bayes_factor_error: float | None = None
    chi2_by_data: Mapping[str, float] | None = None


def row_of(entry: Entry, ranking: Ranking | None) -> Row:
    if isinstance(entry, FailedRun):
        return Row(entry.model, list(entry.data), {}, False)
    posterior, kept = entry.posterior, {field.name for field in fields(Row)}
    return Row(
        entry.record.model,
        entry.data,
        posterior.parameters,
        None if entry.record.outside else not entry.failed,
        posterior.chi2_min,
        None if posterior.chi2_min is None else entry.chi2_priors,
        chi2_by_data=posterior.chi2_by_data,
        **{name: value for name, value in (asdict(ranking) if ranking else {}).items() if name in kept},
    )


def _rows(
    groups: Sequence[Sequence[Entry]], cells: Callable[[Run], list[Cell]], width: int
) -> list[list[Cell]]:
    """Models under a heading for each combination of data; or, for one model, a row for each combination."""
    rows: list[list[Cell]] = []
    one_model = _one_model(groups)
    for group in groups:
        rows += [[data_title(group)]] * (len(groups) > 1 and not one_model)
        for title, entry in zip(
            [data_title(group)] if one_model else model_titles(group), group, strict=True
        ):
            if isinstance(entry, FailedRun):
                rows.append([f"{title} (not fitted)", *[None] * width])
            else:
                rows.append([title + " (failed)" * bool(entry.failed), *cells(entry)])
    return rows


def _one_model(groups: Sequence[Sequence[Entry]]) -> bool:
    return len(groups) > 1 and len({tuple(model_titles(g)) for g in groups}) == max(map(len, groups)) == 1


def _subject(groups: Sequence[Sequence[Entry]]) -> str:
    if outside := [data_title(group) for group in groups if not own_runs(group)]:
        chains = f"outside chain{'s' * (len(outside) > 1)} {listed(outside)}"
        ours = list(filter(own_runs, groups))
        return f"{_subject(ours)}, beside the {chains}" if ours else f"The {chains}"
    models = listed(title for group in groups for title in model_titles(group))
    if len(groups) == 1:
        return f"{models} on {data_title(groups[0])}"
    names = [data.shown_uncut for group in groups for run in fitted(group) for data in run.record.data]
    return f"{models} on {len(groups)} combinations of {listed(names or map(data_title, groups))}"


def _label(kind: str, groups: Sequence[Sequence[Entry]]) -> str:
    models = dict.fromkeys(run.record.model for group in groups for run in fitted(own_runs(group)))
    return "-".join([kind, *list(models)[:_MOST_NAMED]])


def signed(value: float | None) -> str | None:
    return None if value is None else f"{value:+z.1f}"


def _differences(ranking: Ranking | None) -> list[Cell]:
    if ranking is None:
        return [None] * len(_DIFFERENCES)
    sigma = "n/a" if ranking.no_wilks else None if ranking.sigma is None else f"{ranking.sigma:.1f}σ"
    return [signed(ranking.delta_chi2), sigma, signed(ranking.delta_aic), signed(ranking.log_bayes_factor)]


def main_table(
    groups: Sequence[Sequence[Entry]], names: Sequence[str], rankings: Mapping[str, Ranking]
) -> Table:
    runs = [run for group in groups for run in fitted(group)]
    shown = symbols([run.posterior for run in runs])
    header: list[Cell] = ["", *(shown[name] for name in names), *(_DIFFERENCES if rankings else ())]

    def cells(run: Run) -> list[Cell]:
        estimates = (run.posterior.parameters.get(name) for name in names)
        quoted: list[Cell] = [Quoted(estimate) if estimate else None for estimate in estimates]
        return quoted + (_differences(rankings.get(run.name)) if rankings else [])

    caption = (
        f"{_subject(groups)}. Parameters are means with standard deviations, or medians with 68% intervals "
        "where these are asymmetric. Limits are at 95%."
    )
    if any(each.modes for run in runs for n, each in run.posterior.parameters.items() if n in names):
        caption += " Separate modes are given with their shares of the posterior."
    if rankings:
        first = {model_titles(group)[0] for group in groups if len(group) > 1}
        caption += (
            f" Differences are from {first.pop() if len(first) == 1 else 'the first model'} on the same "
            "data: a negative Δχ² or ΔAIC and a positive ln B favour the other. The significance of Δχ² "
            "follows from Wilks' theorem. Bayes factors depend on the priors."
        )
    rows = _rows(groups, cells, len(header) - 1)
    return Table(caption, header, rows, _label("results", groups))


def _chi2_parts(run: Run) -> dict[str, float]:
    """By the dataset's title. A run of format 1 has the sum alone."""
    parts = dict(
        zip((data.shown_uncut for data in run.record.data), run.posterior.chi2_by_data.values(), strict=False)
    )
    if len(parts) < len(run.posterior.chi2_by_data):
        parts = dict(run.posterior.chi2_by_data)
    elif len(run.data) == 1 and run.posterior.chi2_min is not None:
        parts = {run.record.data[0].shown_uncut: run.posterior.chi2_min}
    return parts | ({"priors": run.chi2_priors} if run.chi2_priors else {})


def _chi2_columns(runs: Sequence[Run]) -> list[str]:
    return sorted(dict.fromkeys(name for run in runs for name in _chi2_parts(run)), key="priors".__eq__)


def chi2_table(groups: Sequence[Sequence[Entry]]) -> Table:
    runs = [run for group in groups for run in fitted(group)]
    columns = _chi2_columns(runs)
    tense = any(run.posterior.details.get("tension") for run in runs)

    def cells(run: Run) -> list[Cell]:
        parts, tensions = _chi2_parts(run), run.posterior.details.get("tension")
        row: list[Cell] = [two_decimals(parts.get(name)) for name in columns]
        row += [two_decimals(run.chi2), sum(d.points for d in run.record.data), len(run.posterior.sampled)]
        return row + [f"{max(tensions.values()):.1f}σ" if tensions else None] * tense

    caption = f"χ² by dataset at the best fits of {_subject(groups)}, with N measurements and k parameters."
    caption += " Gaussian priors count as data." * ("priors" in columns)
    caption += " The tension is the largest of one dataset with the rest." * tense
    caption += " With CMB spectra it is a lower limit." * (tense and any(run.record.spectra for run in runs))
    header: list[Cell] = ["", *columns, "total", Symbol("N", "N"), Symbol("k", "k"), *["tension"] * tense]
    return Table(caption, header, _rows(groups, cells, len(header) - 1), _label("chi2", groups))


def tension_table(shifts: Sequence[Shift], runs: Mapping[str, Run]) -> Table:
    rows: list[list[Cell]] = []
    for shift in shifts:
        if shift.tension:
            first, second = runs[shift.reference].record, runs[shift.run].record
            sides = f"{first.model_title}: {first.data_title} against {second.data_title}"
            rows.append([sides, ", ".join(shift.tension.parameters), f"{shift.tension.sigma:.1f}σ"])
    caption = "Tension between independent data, in all the parameters that both measure."
    return Table(caption, ["", "parameters", "tension"], rows, "tension")


def shift_table(shifts: Sequence[Shift], runs: Mapping[str, Run], names: Sequence[str]) -> Table:
    """Each run against the first of its model."""
    later = {shift.run for shift in shifts}
    names = [name for name in names if any(name in shift.sigmas for shift in shifts)]
    shown, rows = symbols([run.posterior for run in runs.values()]), list[list[Cell]]()
    for reference in dict.fromkeys(shift.reference for shift in shifts if shift.reference not in later):
        rows.append([f"{runs[reference].record.model_title}, from {runs[reference].record.data_title} to"])
        for shift in (shift for shift in shifts if shift.reference == reference):
            outside = runs[shift.run].record.outside or runs[reference].record.outside
            mark = " (independence unknown)" if outside else " (shared data)" * (not shift.independent)
            title = runs[shift.run].record.data_title + mark
            rows.append([title, *(f"{shift.sigmas[n]:+z.1f}σ" if n in shift.sigmas else None for n in names)])
    caption = (
        "Shifts of the means, in units of the two errors added in quadrature. Where data may be shared the "
        "unit is the larger error, and a shift is no tension."
    )
    return Table(caption, ["", *(Symbol(n, shown[n].label) for n in names)], rows, "shifts")


def flat_table(rows: Sequence[Row], names: Sequence[str]) -> list[list[object]]:
    """A header and the rows, with every digit and one number in a cell. `names` are the parameters."""
    parts = [field.name for field in fields(Estimate) if field.name != "modes"]
    scalars = [f.name for f in fields(Row) if f.name not in ("model", "data", "parameters", "chi2_by_data")]
    columns = [*(f"{n}_{part}" for n in names for part in parts), *scalars, *(f"{n}_modes" for n in names)]
    table: list[list[object]] = [["model", "data", *columns]]
    for row in rows:
        estimates = (getattr(row.parameters.get(name), part, None) for name in names for part in parts)
        modes = (max(len(each.modes), 1) if (each := row.parameters.get(name)) else None for name in names)
        table.append([row.model, ",".join(row.data), *estimates, *(getattr(row, n) for n in scalars), *modes])
    return table


def csv_files(entries: Sequence[Entry], rows: Sequence[Row], names: Sequence[str]) -> dict[str, str]:
    """The main table and the χ² table."""
    datasets = list(dict.fromkeys(name for row in rows for name in row.chi2_by_data or ()))
    chi2: list[list[object]] = [["model", "data", *datasets, "priors", "total", "passed"]]
    for entry, row in zip(entries, rows, strict=True):
        parts = map((row.chi2_by_data or {}).get, datasets)
        total = entry.chi2 if isinstance(entry, Run) else None
        chi2.append([row.model, ",".join(row.data), *parts, row.chi2_priors, total, row.passed])
    return {"table.csv": as_csv(flat_table(rows, names)), "chi2.csv": as_csv(chi2)}
