"""The tables of a fit."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import repeat, zip_longest

from friedmann.cosmology.standard import DECLARED, STANDARD
from friedmann.errors import unknown_name
from friedmann.inference.digits import bound, with_noise
from friedmann.inference.estimates import Mode
from friedmann.inference.methods import method_title
from friedmann.inference.posterior import Estimate, Posterior
from friedmann.parameters.labels import Symbol
from friedmann.parameters.priors import Gaussian, LogUniform, Prior
from friedmann.problem.problem import Problem
from friedmann.report.page import Cell, Interval, Quoted, Section, Table
from friedmann.report.record import Record

CHI2_MIN = Symbol("χ² min", r"\chi^2_\mathrm{min}")
LOG_EVIDENCE, LOG_BAYES = Symbol("ln Z", r"\ln\,Z"), Symbol("ln B", r"\ln\,B")
_BASE = ("H0", "Omega_m", "hrd", "r_d", "omega_b", "omega_cdm", "logA", "n_s", "tau", "sigma8", "M_B")


def symbol(name: str, labels: Mapping[str, str] | None = None) -> Symbol:
    """A parameter with its own label or else the standard one, and with its standard unit."""
    standard = DECLARED.get(name)
    label = (labels or {}).get(name) or (STANDARD[name].label if name in STANDARD else "")
    # A model that labels a standard name anew may mean something else by it.
    return Symbol(name, label, standard.unit if standard and label == standard.label else "")


def symbols(posteriors: Collection[Posterior]) -> dict[str, Symbol]:
    """Every parameter of the posteriors, sampled ones first."""
    labels = {name: label for posterior in posteriors for name, label in posterior.labels.items()}
    # A column that a user's namesake shares with an optional part's parameter has the symbol of neither.
    for name in DECLARED.keys() - STANDARD.keys():
        if any(name in p.parameters and p.labels.get(name) != labels.get(name) for p in posteriors):
            del labels[name]
    names = [name for p in posteriors for name in p.sampled] + [n for p in posteriors for n in p.parameters]
    return {name: symbol(name, labels) for name in names if any(name in p.parameters for p in posteriors)}


def main_parameters(posteriors: Collection[Posterior]) -> list[str]:
    """What a paper's table leads with: Ω_m, the distance scale, the models' own parameters, and S8."""
    known = symbols(posteriors)
    own = [n for p in posteriors for n in p.sampled if n not in {*_BASE, *Record.of(p).calibrations}]
    own += ["n_s", "r"] * any("track" in p.curves for p in posteriors)
    amplitude = any("sigma8" in p.sampled for p in posteriors) or all(
        "S8" in p.parameters for p in posteriors
    )
    names = ["Omega_m", "H0" if "H0" in known else "hrd", *own, *["S8"] * amplitude]
    return [name for name in dict.fromkeys(names) if name in known]


def chosen_parameters(posteriors: Collection[Posterior], names: Sequence[str]) -> list[str]:
    """The user's choice, once each. A name that none of the posteriors has is refused."""
    known, names = symbols(posteriors), [names] if isinstance(names, str) else names
    for name in names:
        if name not in known:
            raise unknown_name("parameter", name, known)
    return list(dict.fromkeys(names))


def results_table(posteriors: Sequence[Posterior], effort: bool = False) -> Table:
    """Each method's means and widths and, if it has samples, its 95% intervals or limits.

    With `effort`, the rows of `effort_table` follow.
    """
    sampled, rows = [p.weights is not None for p in posteriors], list[list[Cell]]()

    def add(name: Cell, cells: Iterable[Cell], intervals: Iterable[Cell] = repeat("")) -> None:
        columns = zip(cells, intervals, sampled, strict=False)
        rows.append([name, *(each for *pair, both in columns for each in pair[: 1 + both])])

    add("", map(method_title, posteriors), repeat("95% interval"))
    for name, shown in symbols(posteriors).items():
        estimates = [posterior.parameters.get(name) for posterior in posteriors]
        add(shown, estimates, map(_at_95, estimates))
        for number, modes in enumerate(zip_longest(*(each.modes if each else () for each in estimates)), 1):
            add(f"  mode {number}", modes)
    add(CHI2_MIN, (two_decimals(p.chi2_min) for p in posteriors))
    record = Record.of(posteriors[0])
    titles = {data.name: data.shown for data in record.data}
    for name in dict.fromkeys(n for p in posteriors for n in p.chi2_by_data if len(p.chi2_by_data) > 1):
        add(f"χ² of {titles.get(name, name)}", (two_decimals(p.chi2_by_data.get(name)) for p in posteriors))
    add(LOG_EVIDENCE, (with_noise(p.log_evidence, p.log_evidence_error) for p in posteriors))
    for title, *cells in effort_table(posteriors).rows if effort else ():
        add(title, cells)
    caption = "Posterior means and standard deviations" if posteriors[0].sampled else "The fit"
    caption += f" of {record.model_title} on {record.data_title}." if record.data else "."
    if any(isinstance(cell, Quoted) for row in rows for cell in row):
        caption += " A posterior that lies against an edge of its prior has a one-sided 95% limit."
    if any(isinstance(cell, Mode) for row in rows for cell in row):
        caption += " Separate modes are given with their shares of the posterior."
    label = "-".join([record.model or "results", *(data.name for data in record.data)])
    attached = [number for number, title in enumerate(rows[0]) if title == "95% interval"]
    return Table(caption, rows[0], [row for row in rows[1:] if any(row[1:])], label, attached)


def _at_95(estimate: Estimate | None) -> Cell:
    return estimate and (Quoted(replace(estimate, modes=())) if estimate.limit else estimate.interval95)


def two_decimals(value: float | None) -> str | None:
    return None if value is None else f"{value:z.2f}"


def effort_table(posteriors: Sequence[Posterior]) -> Table:
    rows: list[list[Cell]] = [
        ["effective samples", *(None if p.ess is None else f"{p.ess:,.0f}" for p in posteriors)],
        ["solver calls", *(p.solver_calls or None for p in posteriors)],
        ["seconds", *(f"{p.seconds:.1f}" for p in posteriors)],
    ]
    rows = [row for row in rows if any(row[1:])]
    return Table("What each method took.", ["", *map(method_title, posteriors)], rows)


def _intervals(estimate: Estimate) -> list[Cell]:
    if estimate.modes:
        return [Quoted(estimate), None]
    if estimate.lower95 is None or estimate.upper95 is None:
        return [None, Quoted(estimate)]
    ends = (estimate.lower, estimate.upper), (estimate.lower95, estimate.upper95)
    return [Interval(estimate.median, *pair) for pair in ends]


def intervals_table(posteriors: Sequence[Posterior]) -> Table:
    """Medians and central intervals, which differ from mean ± sd where a posterior is skewed."""
    rows: list[list[Cell]] = []
    for posterior in posteriors:
        rows += [[method_title(posterior)]] * (len(posteriors) > 1)
        for name, shown in symbols([posterior]).items():
            best = None
            if posterior.best_fit and name in posterior.best_fit:
                best = bound(posterior.best_fit[name], posterior[name].sd, digits=3)
            rows.append([shown, *_intervals(posterior[name]), best])
    caption = "Medians with central 68% and 95% intervals, or one-sided 95% limits."
    return Table(caption, ["", "68%", "95%", "best fit"], rows)


def prior_text(prior: Prior) -> str:
    if isinstance(prior, Gaussian):
        return f"Gaussian, {prior.mean:g} ± {prior.sd:g}"
    return f"{'log-' * isinstance(prior, LogUniform)}uniform, {prior.low:g} to {prior.high:g}"


def setup_section(problem: Problem) -> Section:
    """The model, its priors and the data."""
    space, model = problem.space, problem.model
    priors = {name: prior_text(prior) for name, prior in space.priors.items()}
    priors |= {name: f"fixed at {value:g}" for name, value in space.fixed.items()}
    cuts = " and ".join(constraint.description for constraint in space.constraints)
    caption = f"Priors, normalised after the cut to {cuts}." if cuts else "Priors."
    facts = [dataset.facts for dataset in problem.datasets]
    return Section(
        "Model and data",
        [
            f"{model.name}: {model.description}" if model.description else model.name,
            Table(caption, ["", "prior"], [[symbol(n, space.labels), text] for n, text in priors.items()]),
            Table("Data.", ["", "points", "hash"], [[f.name, f.points, f.fingerprint[:12]] for f in facts]),
        ],
    )
