"""The figures in the report of one fit."""

from friedmann.report.figures.corner import corner_figure, shear_figures
from friedmann.report.figures.histories import history_figure, shared_bands
from friedmann.report.figures.inflation import tracks_figures
from friedmann.report.figures.overlay import Overlay
from friedmann.report.figures.residuals import residual_figures
from friedmann.report.page import Report, Section


def fit_sections(report: Report) -> list[Section]:
    """The figures that the report's posteriors and problem allow. A restyled run has every history."""
    problem, posteriors, sections = report.problem, report.posteriors, []
    if posteriors and posteriors[0].sampled:
        results = Overlay.of(posteriors)
        corner = corner_figure(results, space=problem.space if problem else None)
        sections.append(Section("Posterior", [corner, *shear_figures(results), *tracks_figures(results)]))
    if posteriors and problem is not None:
        best = min(posteriors, key=lambda p: (not p.passed, p.chi2_min is None, p.chi2_min))
        if residuals := residual_figures(Overlay.of(best)):
            sections.append(Section("Data and residuals", residuals))
        if sampled := [posterior for posterior in posteriors if posterior.weights is not None]:
            results = Overlay.of(max(sampled, key=lambda posterior: posterior.passed))
            bands = shared_bands(results.posteriors)
            early = ["Omega_de"] * bool(bands[0]["E"].z[-1] > 10)
            dark_energy = ["w", "rho_de"] * (not problem.model.history.is_constant)
            if figure := history_figure(results, bands, ["H", "E", *dark_energy, *early, "fsigma8"]):
                sections.append(Section("Expansion history", [figure]))
    return sections
