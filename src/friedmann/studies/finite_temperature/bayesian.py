"""The Bayesian analysis that the paper could not afford: Planck with polarisation, and DESI DR2."""

import math
from collections.abc import Mapping
from dataclasses import replace

from friedmann.datasets.gaussian import GaussianData
from friedmann.datasets.loading import load_dataset
from friedmann.inference.posterior import Estimate, Posterior
from friedmann.problem.define import define
from friedmann.problem.solve import solve
from friedmann.report.figures.corner import corner_figure
from friedmann.report.page import Cell, Report, Section, Table
from friedmann.report.tables import symbol
from friedmann.studies.finite_temperature.design import TERMS
from friedmann.theory.step import prepare

DATA = ("planck", "desi-dr2")
PLAIN, THERMAL, CONSISTENT = "ΛCDM", "finite temperature", "N_eff and Omega_k"
# N_eff and Omega_k scale as the two terms do, and conserve energy in every gauge.
_RIVALS = {"N_eff": (2.0, 4.0), "Omega_k": (-0.1, 0.1)}
_FITS = {PLAIN: ("lcdm", {}), THERMAL: ("finite-temperature", {}), CONSISTENT: ("lcdm", _RIVALS)}
_SIGNIFICANT = 3.0


def fit_posteriors(scheduler: str | None, seed: int) -> dict[str, Posterior]:
    """The three fits, with Planck's settings for the solver and not the authors'."""
    return {
        name: solve(prepare(define(model, DATA, priors=priors), scheduler), "exact", seed)
        for name, (model, priors) in _FITS.items()
    }


def with_posteriors(report: Report, posteriors: Mapping[str, Posterior]) -> Report:
    """The study's report, with the fits' section, checks and conclusion."""
    ladder = load_dataset("sh0es")
    assert isinstance(ladder, GaussianData)
    local = Estimate.gaussian(ladder.measured[0], ladder.sigma[0])
    figures = {name: _figures(posterior, posteriors[PLAIN], local) for name, posterior in posteriors.items()}
    conclusion = _conclusion(posteriors, figures)
    priors = {name: ends for posterior in posteriors.values() for name, ends in posterior.ranges.items()}
    text = (
        "These are fits to Planck's TT, TE and EE spectra and DESI DR2, with a 0.06 eV neutrino and "
        "non-linear lensing. A Bayes factor falls as a prior widens; the extra flat priors are "
        + ", ".join(f"{name} {priors[name][0]:g}:{priors[name][1]:g}" for name in (*TERMS, *_RIVALS))
        + f". The tension is with the distance ladder's H0 = {local.mean} ± {local.sd}."
    )
    corner = corner_figure({THERMAL: posteriors[THERMAL]}, (*TERMS, "H0"), name="posterior")
    section = Section("The posterior from Planck and DESI", [text, _table(posteriors, figures), corner])
    checks = [
        replace(check, name=f"{name}: {check.name}")
        for name, fit in posteriors.items()
        for check in fit.checks
    ]
    remarks = [remark for name in (THERMAL, CONSISTENT) for remark in posteriors[name].remarks]
    citations = [key for name in DATA for key in load_dataset(name).facts.citations]
    summary = {name: {"parameters": fit.parameters, **figures[name]} for name, fit in posteriors.items()}
    return replace(
        report,
        headline=[*report.headline, conclusion],
        sections=[*report.sections[:-1], section, *report.sections[-1:]],
        checks=[*report.checks, *checks],
        remarks=[*report.remarks, *remarks],
        citations=[*report.citations, *citations, *ladder.facts.citations],
        extra={**report.extra, "posteriors": summary},
    )


def _figures(posterior: Posterior, plain: Posterior, local: Estimate) -> dict[str, float]:
    assert posterior.log_evidence is not None and plain.log_evidence is not None
    assert posterior.chi2_min is not None and plain.chi2_min is not None
    return {
        "delta_chi2": posterior.chi2_min - plain.chi2_min,
        "log_bayes_factor": posterior.log_evidence - plain.log_evidence,
        "hubble_tension": (local.mean - posterior["H0"].mean) / math.hypot(local.sd, posterior["H0"].sd),
    }


def _table(posteriors: Mapping[str, Posterior], figures: Mapping[str, Mapping[str, float]]) -> Table:
    rows: list[list[Cell]] = [
        [symbol(name), *(posterior.parameters.get(name) for posterior in posteriors.values())]
        for name in (*TERMS, *_RIVALS, "H0", "Omega_m", "n_s", "r_d")
    ]
    labels = {"delta_chi2": "Δχ²", "log_bayes_factor": "ln Bayes factor", "hubble_tension": "H0 tension, σ"}
    rows += [[label, *(f"{fit[key]:z.1f}" for fit in figures.values())] for key, label in labels.items()]
    return Table("Posterior means, and the comparison with ΛCDM.", ["", *posteriors], rows)


def _conclusion(posteriors: Mapping[str, Posterior], figures: Mapping[str, Mapping[str, float]]) -> str:
    pulls = " and ".join(
        f"{term} is {abs(posteriors[THERMAL][term].mean) / posteriors[THERMAL][term].sd:.1f}σ"
        for term in TERMS
    )
    bayes = figures[THERMAL]["log_bayes_factor"]
    verdict = (
        "prefers neither" if abs(bayes) < 1 else "favours the two terms" if bayes > 0 else "favours ΛCDM"
    )
    before, after, rival = (figures[name]["hubble_tension"] for name in (PLAIN, THERMAL, CONSISTENT))
    fate = "remains" if abs(after) > _SIGNIFICANT else f"is below {_SIGNIFICANT:g}σ"
    return (
        f"On Planck and DESI, {pulls} from zero, and ln B = {bayes:+.1f} {verdict}. The Hubble tension "
        f"{fate}: {before:.1f}σ becomes {after:.1f}σ. With {CONSISTENT} instead, ln B = "
        f"{figures[CONSISTENT]['log_bayes_factor']:+.1f} and the tension is {rival:.1f}σ."
    )
