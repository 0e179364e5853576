"""Whether two estimates of one posterior agree."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.methods import method_title
from friedmann.inference.posterior import Check, Estimate, Posterior
from friedmann.inference.weights import log_mean, moments, normalised

# Tolerances of means in σ, of widths in proportion, and of ln Z.
WITHIN_A_SAMPLE, BETWEEN_SAMPLERS, OF_A_NETWORK = (0.05, 0.05, 0.1), (0.1, 0.1, 0.2), (0.2, 0.15, 0.2)


class Moments(NamedTuple):
    mean: Array
    sd: Array
    log_evidence: float | None = None

    @classmethod
    def of_draws(cls, points: Array, log_weights: Array) -> "Moments":
        with np.errstate(all="ignore"):
            return cls(*moments(points, normalised(log_weights)), log_mean(log_weights))

    @classmethod
    def of_estimates(cls, estimates: Iterable[Estimate], log_evidence: float | None = None) -> "Moments":
        mean, sd = np.array([(each.mean, each.sd) for each in estimates]).T
        return cls(mean, np.maximum(sd, 1e-200), log_evidence)


def agreement(
    found: Moments, reference: Moments, tolerances: Sequence[float], ess: float = np.inf
) -> tuple[bool, str]:
    """Whether they agree, allowing for the noise of `ess` samples, and their largest gaps in words."""
    gaps = [(found.mean - reference.mean) / reference.sd, found.sd / reference.sd - 1]
    words = "{:.3f}σ in means and {:.1%} in widths"
    if found.log_evidence is not None and reference.log_evidence is not None:
        gaps.append(np.array(found.log_evidence - reference.log_evidence))
        words = "{:.3f}σ in means, {:.1%} in widths and {:.3f} in ln Z"
    largest = [np.abs(gap).max() for gap in gaps]
    allowed = np.hypot(tolerances[: len(gaps)], 3 / np.sqrt(ess))
    return bool(np.all(largest <= allowed)), words.format(*largest)


def agreement_check(
    name: str, found: Mapping[str, Estimate], better: Mapping[str, Estimate], ess: float, source: str
) -> Check:
    """Compare a network with `better` estimates, worth `ess` samples. Calibration passes a vague network."""
    ours, theirs = (Moments.of_estimates(each[n] for n in found if n in better) for each in (found, better))
    passed, gaps = agreement(ours, theirs, OF_A_NETWORK, ess)
    advice = " Narrow the priors, or use more simulations."
    return Check(name, passed, f"The network differs from {source} by {gaps}." + advice * (not passed))


def _methods_agree(*pair: Posterior) -> tuple[bool, str]:
    # A network's error is measured in the widths of the method that has seen the likelihood.
    rough, exact = sorted(pair, key=lambda each: (each.log_posterior is not None, each.method))
    found, reference = (
        Moments.of_estimates([p[n] for n in p.sampled], p.log_evidence) for p in (rough, exact)
    )
    tolerances = OF_A_NETWORK if rough.log_posterior is None else BETWEEN_SAMPLERS
    return agreement(found, reference, tolerances, min(each.ess or np.inf for each in pair))


def cross_checked(own: Posterior, posteriors: Sequence[Posterior]) -> Posterior:
    """With a check against each other method's posterior that has passed its own checks."""
    others = [other for other in posteriors if other is not own and other.passed and other.sampled]
    if not (verdicts := {method_title(other): _methods_agree(own, other) for other in others}):
        return own
    passed = all(agrees for agrees, _ in verdicts.values())
    gaps = "; and ".join(f"from {title} by {words}" for title, (_, words) in verdicts.items())
    advice = " One of them is wrong, and may have missed a mode. Compare their corner plots, and other seeds."
    check = Check("methods agree", passed, f"It differs {gaps}." + advice * (not passed))
    return replace(own, checks=(*own.checks, check))
