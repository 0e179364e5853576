"""A run against the baseline on the same data: Δχ² with its significance, ΔAIC, ΔBIC and ln B."""

import math
from dataclasses import dataclass

from friedmann.cosmology.fluids import has_radiation
from friedmann.cosmology.nesting import at_edge, extensions, not_nested
from friedmann.cosmology.parts.part import IMPLIED, Prediction
from friedmann.cosmology.parts.registry import SWITCHES
from friedmann.inference.digits import sigmas_of_chi2
from friedmann.parameters.space import ParameterSpace
from friedmann.report.comparison.runs import Run
from friedmann.report.record import built_in_model


@dataclass(frozen=True)
class Ranking:
    """A run minus the first run on the same data. A positive `log_bayes_factor` favours this run.

    χ² is taken at the best fit, and includes Gaussian priors. With k sampled parameters and N data points,
    AIC = χ² + 2k and BIC = χ² + k ln N. What a run's method does not give is None.

    Attributes:
        sigma: The significance of Δχ² by Wilks' theorem, two-sided; None where that does not hold.
        no_wilks: Why it does not.
    """

    run: str
    reference: str
    delta_chi2: float | None
    delta_aic: float | None
    delta_bic: float | None
    log_bayes_factor: float | None
    log_bayes_factor_error: float | None
    sigma: float | None
    no_wilks: str


def _difference(value: float | None, reference: float | None) -> float | None:
    return None if value is None or reference is None else value - reference


def differing_priors(run: Run, other: Run) -> list[str]:
    return [
        name for name, prior in other.record.priors.items() if run.record.priors.get(name, prior) != prior
    ]


def _why_no_wilks(run: Run, baseline: Run) -> str:
    ours, theirs = run.posterior, baseline.posterior
    if len(ours.sampled) <= len(theirs.sampled):
        return "it has no more parameters than the baseline"
    for name in differing_priors(run, baseline):
        if "+-" in run.record.priors[name] + baseline.record.priors[name]:
            return f"the Gaussian prior on {name} differs"
    model, base = built_in_model(ours), built_in_model(theirs)
    if base is None:
        return "the baseline is no built-in model, so that their nesting cannot be tested"
    best = theirs.best_fit or {name: theirs[name].median for name in theirs.sampled}
    for name in differing_priors(run, baseline):
        for each in (baseline, run):
            if at_edge({name: each.record.prior[name]}, each.posterior.best_fit or best):
                return f"the priors on {name} differ, and one holds its best fit"
    if model is not None:
        space = ParameterSpace(run.record.prior, ours.fixed, model.constraints)
        values = {**theirs.fixed, **best}
        asked: dict[Prediction, bool] = {
            "distances": True,
            "horizon": has_radiation(values),
            "growth": run.record.growth,
            "spectra": run.record.spectra,
        }
        # Of the optional parts, those whose parameters the fits have are the ones that their data can see.
        seen = SWITCHES.keys() & {*values, *space.names, *space.fixed}
        asked |= {each: True for name in seen for each in SWITCHES[name].changes & IMPLIED.keys()}
        return not_nested(model, space, base, values, theirs.sampled, [name for name in asked if asked[name]])
    # A user's model is code, so it was tested against plain ΛCDM when it was fitted.
    if run.record.not_nested is None:
        return "the run is too old to say whether the baseline is a special case of it"
    plain = base.history.is_constant and not extensions(base) & set(theirs.sampled)
    if not plain or any(
        ours.fixed.get(name) != value for name, value in theirs.fixed.items() if name not in ours.sampled
    ):
        return "its nesting is tested only against flat ΛCDM with the same fixed values"
    return run.record.not_nested


def rank(run: Run, baseline: Run) -> Ranking:
    ours, theirs = run.posterior, baseline.posterior
    chi2, extra = _difference(run.chi2, baseline.chi2), len(ours.sampled) - len(theirs.sampled)
    bayes = _difference(ours.log_evidence, theirs.log_evidence)
    error = None if bayes is None else math.hypot(*(p.log_evidence_error or 0.0 for p in (ours, theirs)))
    if chi2 is None:
        return Ranking(run.name, baseline.name, None, None, None, bayes, error, None, "")
    bic = chi2 + extra * math.log(sum(data.points for data in run.record.data))
    why = _why_no_wilks(run, baseline)
    sigma = None if why else sigmas_of_chi2(-chi2, extra)
    return Ranking(run.name, baseline.name, chi2, chi2 + 2 * extra, bic, bayes, error, sigma, why)
