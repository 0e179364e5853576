"""Run a method on a Problem, and put its result through the checks that all methods share."""

import importlib
import inspect
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from friedmann.errors import unknown_name
from friedmann.fitting.appraisal import appraise
from friedmann.inference.posterior import Posterior
from friedmann.problem import Problem

# Modules of friedmann.inference with `infer(target, seed, **options) -> Posterior`, and what they cite.
METHODS: dict[str, tuple[str, ...]] = {
    "exact": ("DelMoral2006", "Cornuet2012"),
    "metropolis": ("Hastings1970", "GelmanRubin1992"),
    "paramann": ("Pal2024",),
    "neural": ("Papamakarios2016", "Dax2023", "Talts2018"),
}
_LARGEST_CHI2_ERROR = 0.005


def method_function(method: str) -> Callable[..., Posterior]:
    if method not in METHODS:
        raise unknown_name("method", method, METHODS)
    infer: Callable[..., Posterior] = importlib.import_module(f"friedmann.inference.{method}").infer
    return infer


def options_of(method: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `options` that the method takes. The recipe "paper" stands for the method's PAPER."""
    infer = method_function(method)
    taken = {name: value for name, value in options.items() if name in inspect.signature(infer).parameters}
    if taken.get("recipe") == "paper":
        taken["recipe"] = importlib.import_module(infer.__module__).PAPER
    return taken


def solve(problem: Problem, method: str = "exact", seed: int = 0, **options: Any) -> Posterior:
    """The checked posterior of a Problem whose likelihood can be evaluated as it stands."""
    infer = method_function(method)
    started = time.perf_counter()
    # The matrices are small: more threads gain nothing, and would tie the last digits to the machine.
    with threadpool_limits(1, "blas"):
        posterior = infer(problem.target, seed, **options)
        if not _resolved(problem, posterior):
            problem = replace(problem, careful=True)
            posterior = infer(problem.target, seed, **options)
        posterior = appraise(problem, posterior, seed)
    details = {**posterior.details, **({"careful": True} if problem.careful else {})}
    return replace(posterior, seconds=time.perf_counter() - started, details=details)


def _resolved(problem: Problem, posterior: Posterior) -> bool:
    """Whether the quick quadrature and compressed data give the careful χ² at posterior samples.

    They do unless H(z) has a feature so narrow that it falls between the quadrature's nodes.
    """
    if problem.careful or posterior.weights is None:
        return True
    points = posterior.draw(16)
    errors = np.abs(replace(problem, careful=True).chi2(points) - problem.chi2(points))
    return bool(np.all(errors < _LARGEST_CHI2_ERROR))
