"""What every method returns."""

import html
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.errors import InputError, unknown_name
from friedmann.inference import export
from friedmann.inference.digits import percent, with_noise
from friedmann.inference.estimates import Ends, estimates_from_samples
from friedmann.inference.estimates import Estimate as Estimate
from friedmann.inference.target import Target
from friedmann.inference.weights import effective_size, resample
from friedmann.parameters.labels import Symbol
from friedmann.parameters.priors import LogUniform

_NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Check:
    """A named test of a result. `detail` gives the measured figure and, on failure, what to try."""

    name: str
    passed: bool
    detail: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "passed", bool(self.passed))


def _verdicts(checks: Sequence[Check]) -> list[str]:
    failed = [f"FAILED {check.name}: {check.detail}" for check in checks if not check.passed]
    return failed or ["Every check passed."] * bool(checks)


def summary_text(title: str, lines: Sequence[str], checks: Sequence[Check]) -> str:
    """How a result prints in a notebook."""
    return "\n".join([title, *(f"  {line}" for line in lines), *_verdicts(checks)])


@dataclass(frozen=True, repr=False)
class Posterior:
    """The estimates of one method with their checks. What does not apply to the method is None or empty.

    Attributes:
        parameters: Sampled parameters first, then derived ones.
        ranges: Prior bounds of the sampled parameters, None for an open end.
        fixed: The values of the parameters that were not sampled.
        model: The name of the built-in model that was fitted; None for any other.
        samples: One array per name in `parameters`, to be used with `weights`.
        log_posterior: ln prior + ln L at each sample.
        chi2_by_data: Each dataset's χ² at the best fit.
        remarks: What a reader should know that is no failure, such as a prior's edge that is reached.
        left_out: Those of the remarks that only explain a missing derived quantity, by its name.
        fault: The remark, if any, on why the model or a likelihood could not be computed at some points.
        details: A method's own figures, as JSON values.
        diagnostics: A method's own arrays, such as loss curves.
        record: What was fitted to what, as JSON values, so that a stored result can be labelled and compared.
        curves: The arrays behind its figures, so that they can be redrawn without the model or the data.
    """

    method: str
    parameters: Mapping[str, Estimate]
    ranges: Mapping[str, Ends]
    labels: Mapping[str, str] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)
    model: str | None = None
    samples: Values = field(default_factory=dict)
    weights: Array | None = None
    log_posterior: Array | None = None
    best_fit: Mapping[str, float] | None = None
    chi2_min: float | None = None
    chi2_by_data: Mapping[str, float] = field(default_factory=dict)
    log_evidence: float | None = None
    log_evidence_error: float | None = None
    ess: float | None = None
    solver_calls: int | None = None
    seconds: float = 0.0
    checks: tuple[Check, ...] = ()
    remarks: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    diagnostics: Values = field(default_factory=dict)
    record: Mapping[str, Any] = field(default_factory=dict)
    curves: Values = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    fault: str = ""

    @property
    def sampled(self) -> tuple[str, ...]:
        return tuple(self.ranges)

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def __getitem__(self, name: str) -> Estimate:
        if name not in self.parameters:
            raise unknown_name("parameter", name, self.parameters)
        return self.parameters[name]

    def require_weights(self) -> Array:
        """The weights of the samples, or InputError if there are none."""
        if not self.ranges:
            raise InputError("This fit has no free parameter, and so no samples.")
        if self.weights is None:
            raise InputError(f"{self.method} gives means and widths, not samples. Use the default method.")
        return self.weights

    def resampled(self, count: int, seed: int = 0) -> dict[str, Array]:
        """Equally weighted draws of every parameter, derived ones included."""
        rows = resample(self.require_weights(), count, np.random.default_rng(seed))
        return {name: column[rows] for name, column in self.samples.items()}

    def draw(self, count: int, seed: int = 0) -> Array:
        """Equally weighted points of the sampled parameters, shape (count, len(sampled))."""
        draws = self.resampled(count, seed)
        return np.column_stack([draws[name] for name in self.sampled])

    def asides(self, shown: Collection[str] = ()) -> list[str]:
        """The remarks that do not belong under a paper's table of the quantities `shown`."""
        return [self.fault, *(remark for name, remark in self.left_out.items() if name not in shown)]

    def symbol(self, name: str) -> Symbol:
        return Symbol(name, self.labels.get(name, ""))

    def to_pandas(self) -> Any:
        """A DataFrame of the samples, with the columns `weight` and `log_posterior`. Use the weights."""
        return export.to_pandas(self.samples, self.require_weights(), self.log_posterior)

    def to_arviz(self, seed: int = 0) -> Any:
        """One chain for ArviZ, which has no weights: as many equal draws as there are effective samples."""
        count = round(min(effective_size(self.require_weights()), self.ess or np.inf))
        return export.to_arviz(self.resampled(count, seed))

    def to_getdist(self) -> Any:
        """A GetDist MCSamples with weights, labels and prior ranges."""
        labels = {name: self.symbol(name).getdist for name in self.parameters}
        weights = self.require_weights()
        return export.to_getdist(self.samples, weights, self.log_posterior, labels, self.ranges, self.method)

    def _shown(self) -> tuple[str, list[tuple[str, str]], list[str]]:
        """A title, rows and notes."""
        rows = [
            (
                name,
                str(each)
                + f", {each.interval95} (95%)"
                * (self.weights is not None and each.measured and not each.modes),
            )
            for name, each in self.parameters.items()
        ]
        if self.chi2_min is not None:
            rows.append(("χ² min", f"{self.chi2_min:.2f}"))
        if len(self.chi2_by_data) > 1:
            rows += [(f"χ² of {name}", f"{chi2:.2f}") for name, chi2 in self.chi2_by_data.items()]
        if evidence := with_noise(self.log_evidence, self.log_evidence_error):
            rows.append(("ln Z", evidence))
        title = f"Posterior ({self.record.get('method', self.method)})"
        return title, rows, [*_verdicts(self.checks), *self.remarks]

    def __repr__(self) -> str:
        title, rows, notes = self._shown()
        width = max((len(name) for name, _ in rows), default=0)
        return "\n".join([title, *(f"  {name:{width}}  {text}" for name, text in rows), *notes])

    def _repr_html_(self) -> str:
        title, rows, notes = self._shown()
        body = "".join(f"<tr><th>{html.escape(name)}</th><td>{html.escape(t)}</td></tr>" for name, t in rows)
        table = f"<table><caption>{html.escape(title)}</caption><tbody>{body}</tbody></table>"
        paragraphs = "".join(f"<p>{html.escape(note)}</p>" for note in notes)
        # The classes keep Jupyter from reading users' dollars as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{paragraphs}</div>'


def _ranges(target: Target) -> tuple[dict[str, Ends], list[str]]:
    """The ends of each prior, and the names whose priors are flat in the logarithm."""
    priors = target.space.priors
    ranges: dict[str, Ends] = {
        name: (float(prior.low), float(prior.high)) if np.isfinite(prior.low) else (None, None)
        for name, prior in priors.items()
    }
    return ranges, [name for name, prior in priors.items() if isinstance(prior, LogUniform)]


def posterior_from_estimates(
    method: str, target: Target, parameters: Mapping[str, Estimate], **fields: Any
) -> Posterior:
    """A Posterior with the target's ranges and labels. `fields` are further fields of Posterior."""
    fields["remarks"] = (*fields.get("remarks", ()), *fields.get("left_out", {}).values())
    fixed = dict(target.space.fixed)
    labels = {name: label for name, label in target.space.labels.items() if name in {*parameters, *fixed}}
    return Posterior(method, parameters, _ranges(target)[0], labels, fixed, **fields)


def varying(
    target: Target, derived: Values, weights: Array | None, among: str
) -> tuple[dict[str, Array], dict[str, str]]:
    """The derived quantities that vary and are defined at every point `among`, and remarks on the others."""
    kept = {}
    reasons = {
        name: "it uses `universe`, q0, z_t, the age or r_d, which only a fit with samples works out"
        for name in target.declared
        if name not in derived
    }
    for name, column in derived.items():
        if (undefined := ~np.isfinite(column)).any():
            reasons[name] = f"it is undefined in {percent(np.average(undefined, weights=weights))} of {among}"
        elif np.ptp(column) > 1e-7 * np.abs(column).max():
            kept[name] = column
        elif name in target.declared:
            reasons[name] = f"it is {column[0]:.7g} throughout {among}"
    return kept, {name: f"{name} is left out: {reason}." for name, reason in reasons.items()}


def posterior_from_samples(
    method: str, target: Target, points: Array, weights: Array, **fields: Any
) -> Posterior:
    """Summarise weighted points, with every derived quantity that varies and is defined at all of them.

    Points of next to no weight are dropped where they would cost a quantity its place.
    """
    derived = {**target.derived(points), **target.further_derived(points)}
    kept = np.ones(len(points), dtype=bool)
    for column in derived.values():
        if np.average(~np.isfinite(column), weights=weights) < _NEGLIGIBLE:
            kept &= np.isfinite(column)
    points, weights = points[kept], weights[kept]
    if fields.get("log_posterior") is not None:
        fields["log_posterior"] = fields["log_posterior"][kept]
    samples = dict(zip(target.space.names, np.ascontiguousarray(points.T), strict=True))
    derived, left_out = varying(
        target, {n: whole[kept] for n, whole in derived.items()}, weights, "the posterior"
    )
    samples |= {name: column for name, column in derived.items() if name not in samples}
    parameters = estimates_from_samples(samples, weights, *_ranges(target), bool(target.space.constraints))
    return posterior_from_estimates(
        method, target, parameters, samples=samples, weights=weights, **{"left_out": left_out} | fields
    )
