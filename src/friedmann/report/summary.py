"""What `summary.json` holds."""

import math
import platform
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from friedmann.inference.posterior import Posterior
from friedmann.report.page import Report

FORMAT = 1
_RECORDED = ("friedmann", "numpy", "scipy", "jax")
_RESULT_FIELDS = (
    *("parameters", "best_fit", "chi2_min", "log_evidence", "log_evidence_error", "ess", "solver_calls"),
    *("seconds", "passed", "checks", "remarks", "details"),
)


def plain(value: Any, strict: bool = True) -> Any:
    """JSON values from dataclasses and NumPy values. Strict JSON has null for NaN and infinities."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    elif is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item, strict) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, strict) for item in value]
    return None if strict and isinstance(value, float) and not math.isfinite(value) else value


def versions() -> dict[str, str]:
    return {name: version(name) for name in _RECORDED} | {"python": platform.python_version()}


def _result(posterior: Posterior) -> dict[str, Any]:
    return {name: getattr(posterior, name) for name in _RESULT_FIELDS}


def summarise(report: Report, job: Mapping[str, Any]) -> dict[str, Any]:
    problem = report.problem
    summary: dict[str, Any] = {"format": FORMAT, "title": report.title, "passed": report.passed}
    summary |= {"model": None, "description": None, "data": [], "priors": {}, "constraints": [], "fixed": {}}
    if problem is not None:
        summary |= {"model": problem.model.name, "description": problem.model.description}
        summary["data"] = [
            {
                "name": facts.name,
                "points": facts.points,
                "hash": facts.fingerprint,
                "objects": sorted(facts.objects),
            }
            for facts in (dataset.facts for dataset in problem.datasets)
        ]
        summary["priors"] = {name: str(prior) for name, prior in problem.space.priors.items()}
        summary["constraints"] = [constraint.description for constraint in problem.space.constraints]
        summary["fixed"] = problem.space.fixed
    summary |= {
        "results": {posterior.method: _result(posterior) for posterior in report.posteriors},
        "checks": list(report.checks),
        "remarks": report.all_remarks,
        "seed": job.get("seed"),
        "versions": versions(),
    }
    return dict(plain(summary | dict(report.extra)))
