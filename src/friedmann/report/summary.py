"""What `summary.json` holds."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from friedmann.report.json_values import plain
from friedmann.report.page import Report

FORMAT = 2
_RECORDED = ("friedmann", "numpy", "scipy", "jax")
_RESULT_FIELDS = (
    *("parameters", "best_fit", "chi2_min", "chi2_by_data", "log_evidence", "log_evidence_error"),
    *("ess", "solver_calls", "seconds", "passed", "checks", "remarks", "details"),
)


def summarise(report: Report, job: Mapping[str, Any]) -> dict[str, Any]:
    problem = report.problem
    summary: dict[str, Any] = {"format": FORMAT, "title": report.title, "passed": report.passed}
    summary |= {"model": None, "description": None, "data": [], "priors": {}, "constraints": [], "fixed": {}}
    if problem is not None:
        summary |= {"model": problem.model.name, "description": problem.model.description}
        summary["data"] = [
            {
                "name": facts.name,
                "title": facts.title or facts.name,
                "points": facts.points,
                "hash": facts.fingerprint,
                "objects": sorted(facts.objects),
                "reading": facts.reading or None,
            }
            for facts in (dataset.facts for dataset in problem.datasets)
        ]
        summary["priors"] = {name: str(prior) for name, prior in problem.space.priors.items()}
        summary["constraints"] = [constraint.description for constraint in problem.space.constraints]
        summary["fixed"] = problem.space.fixed
    summary |= {
        "results": {p.method: {name: getattr(p, name) for name in _RESULT_FIELDS} for p in report.posteriors},
        "checks": list(report.checks),
        "remarks": report.all_remarks,
        "seed": job.get("seed"),
        "versions": {name: version(name) for name in _RECORDED} | {"python": platform.python_version()},
    }
    return dict(plain(summary | dict(report.extra)))
