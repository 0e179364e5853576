"""The figures of a fit."""

from friedmann.report.page import Report, Section


def fit_sections(report: Report) -> list[Section]:
    return []
