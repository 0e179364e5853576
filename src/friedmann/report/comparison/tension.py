"""How far apart one model's posteriors are on different data: by parameter, and in several at once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from friedmann.errors import InputError, unknown_name
from friedmann.inference.difference import difference_from_zero
from friedmann.inference.digits import p_value_of_sigmas
from friedmann.inference.posterior import Posterior
from friedmann.parameters.priors import Gaussian
from friedmann.report.chains import RunSource, load_preferred
from friedmann.report.comparison.independence import shared_data
from friedmann.report.comparison.runs import Run, model_difference
from friedmann.report.record import Record


@dataclass(frozen=True)
class Tension:
    """The disagreement of two independent posteriors in these parameters together.

    Attributes:
        sigma: From the distribution of their difference, two-sided.
        gaussian_sigma: From χ² = Δᵀ(C₁ + C₂)⁻¹Δ of the means and covariances. For Gaussians it is `sigma`.
        outside: Whether one is an outside chain, whose model and independence are the user's word.
    """

    parameters: tuple[str, ...]
    sigma: float
    gaussian_sigma: float
    outside: bool = False

    @property
    def p_value(self) -> float:
        return p_value_of_sigmas(self.sigma)

    def __repr__(self) -> str:
        proviso = ", if the outside chain fits this model to independent data" * self.outside
        return f"{self.sigma:.1f}σ in {', '.join(self.parameters)} (p = {self.p_value:.2g}){proviso}"


@dataclass(frozen=True)
class Shift:
    """The mean of each parameter in `run` minus that in `reference`, in σ.

    For independent data σ² = σ₁² + σ₂², and `tension` covers all that both measure. For runs that share
    data σ is the wider of the two posteriors', and the shift only says how far the answer moved.
    """

    run: str
    reference: str
    independent: bool
    sigmas: Mapping[str, float]
    tension: Tension | None


def _tied(first: Posterior, second: Posterior) -> set[str]:
    """The parameters that have one Gaussian prior in both fits, and so agree whatever the data say."""
    ours, theirs = Record.of(first).prior, Record.of(second).prior
    return {name for name, prior in ours.items() if isinstance(prior, Gaussian) and theirs.get(name) == prior}


def _common(first: Posterior, second: Posterior) -> list[str]:
    """The sampled parameters of one fit that the other has too. So none is a function of the others."""
    known = [{n for n, each in p.parameters.items() if each.measured or each.limit} for p in (first, second)]
    usable = (known[0] & known[1]) - _tied(first, second)
    return max(([name for name in p.sampled if name in usable] for p in (first, second)), key=len)


def tension(first: RunSource, second: RunSource, parameters: Sequence[str] = ()) -> Tension:
    """The tension between two fits of one model to independent data, as Posteriors, run folders or chains.

    It is the probability that the difference of their parameters lies at a lower density than no difference
    does (Raveri & Doux 2021, arXiv:2105.03324). By default it takes all the parameters that both measure.
    """
    pair = load_preferred(first), load_preferred(second)
    if reason := model_difference(*pair):
        raise InputError(f"A tension is between data in one model, and these fits have two: {reason}.")
    if reason := shared_data(*pair):
        raise InputError(f"These fits are not independent, so their distance is no tension: {reason}.")
    names = list(dict.fromkeys([parameters] if isinstance(parameters, str) else parameters)) or _common(*pair)
    both = [name for name in pair[0].parameters if name in pair[1].parameters]
    for name in names:
        if name not in both:
            raise unknown_name("parameter of both fits", name, both)
        if name in _tied(*pair):
            raise InputError(f"Both fits have the same Gaussian prior on {name}. Leave that parameter out.")
    if not names:
        raise InputError("These fits measure no parameter in common.")
    weights = [posterior.require_weights() for posterior in pair]
    if failed := [check.name for posterior in pair for check in posterior.checks if not check.passed]:
        raise InputError(f"A fit failed its check of {failed[0]}, so its posterior cannot be relied on.")
    points = [np.column_stack([posterior.samples[name] for name in names]) for posterior in pair]
    sigmas = difference_from_zero(points, weights, [posterior.ess for posterior in pair])
    if sigmas is None:
        raise InputError(f"One of {', '.join(names)} follows from the others in both fits. Leave it out.")
    return Tension(tuple(names), *sigmas, any(Record.of(posterior).outside for posterior in pair))


def shift(run: Run, reference: Run) -> Shift:
    pair, sigmas = (reference.posterior, run.posterior), {}
    independent = not (run.record.outside or reference.record.outside or shared_data(*pair))
    for name, theirs in reference.posterior.parameters.items():
        if ours := run.posterior.parameters.get(name):
            sigma = math.hypot(ours.sd, theirs.sd) if independent else max(ours.sd, theirs.sd)
            sigmas[name] = (ours.mean - theirs.mean) / sigma if sigma else math.nan
    usable = independent and _common(*pair) and all(p.passed and p.weights is not None for p in pair)
    return Shift(run.name, reference.name, independent, sigmas, tension(*pair) if usable else None)
