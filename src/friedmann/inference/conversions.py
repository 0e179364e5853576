"""A Posterior in the types of other libraries."""

import html
import re
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.inference.digits import plus_minus, with_noise

if TYPE_CHECKING:
    from friedmann.inference.posterior import Posterior


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise ImportError(f"This conversion needs {name}: pip install {name}") from error


def weights_of(posterior: "Posterior") -> Array:
    if posterior.weights is None:
        raise InputError(f"{posterior.method} gives means and widths, not samples. Use the method 'exact'.")
    return posterior.weights


def _unused(name: str, taken: Any) -> str:
    while name in taken:
        name += "_"
    return name


def to_pandas(posterior: "Posterior") -> Any:
    columns = dict(posterior.samples)
    for name, column in (("weight", weights_of(posterior)), ("log_posterior", posterior.log_posterior)):
        if column is not None:
            columns[_unused(name, columns)] = column
    return _library("pandas").DataFrame(columns)


def to_arviz(posterior: "Posterior", seed: int) -> Any:
    weights, rng = weights_of(posterior), np.random.default_rng(seed)
    count = round(min(weights.sum() ** 2 / np.sum(weights**2), posterior.ess or np.inf))
    # Systematic resampling: the least noise that equal weights allow.
    rows = np.searchsorted(np.cumsum(weights) / weights.sum(), (rng.random() + np.arange(count)) / count)
    rows = rng.permutation(rows)
    draws: dict[str, Array] = {}
    for name, column in posterior.samples.items():
        draws[_unused(name, {"chain", "draw", *draws})] = column[None, rows]
    arviz = _library("arviz")
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(posterior=draws)
    return arviz.from_dict({"posterior": draws})


def getdist_names(posterior: "Posterior") -> dict[str, str]:
    """Each parameter's name in GetDist, where spaces, stars and the like have a meaning."""
    names: dict[str, str] = {}
    for name in posterior.parameters:
        safe = re.sub(r"\W", "_", name) or "_"
        names[name] = name if safe == name else _unused(safe, {*posterior.parameters, *names.values()})
    return names


def to_getdist(posterior: "Posterior") -> Any:
    from getdist import MCSamples

    weights, names = weights_of(posterior), getdist_names(posterior)
    return MCSamples(
        samples=np.column_stack([posterior.samples[name] for name in names]),
        weights=weights,
        loglikes=None if posterior.log_posterior is None else -posterior.log_posterior,
        names=[safe if name in posterior.ranges else f"{safe}*" for name, safe in names.items()],
        labels=[posterior.symbol(name).getdist for name in names],
        ranges={names[name]: ends for name, ends in posterior.ranges.items()},
        label=posterior.method,
        ignore_rows=0,
    )


def to_html(posterior: "Posterior") -> str:
    rows = "".join(
        f"<tr><th>{html.escape(name)}</th><td>{plus_minus(estimate.mean, estimate.sd)}</td></tr>"
        for name, estimate in posterior.parameters.items()
    )
    notes = [f"FAILED {check.name}: {check.detail}" for check in posterior.checks if not check.passed]
    if posterior.checks and not notes:
        notes.append("Every check passed.")
    if posterior.chi2_min is not None:
        rows += f"<tr><th>χ² min</th><td>{posterior.chi2_min:.2f}</td></tr>"
    if posterior.log_evidence is not None:
        evidence = with_noise(posterior.log_evidence, posterior.log_evidence_error)
        rows += f"<tr><th>ln Z</th><td>{evidence}</td></tr>"
    head = f"<tr><th>{html.escape(posterior.method)}</th><th>mean ± sd</th></tr>"
    paragraphs = "".join(f"<p>{html.escape(note)}</p>" for note in (*notes, *posterior.remarks))
    # The classes keep Jupyter from reading users' dollars as mathematics.
    table = f"<table><thead>{head}</thead><tbody>{rows}</tbody></table>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}{paragraphs}</div>'
