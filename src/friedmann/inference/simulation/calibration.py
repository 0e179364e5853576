"""Checks of a network on simulations that it has not seen.

Each allows the larger of a fixed tolerance and what chance gives once in about 10⁴ runs.
"""

from collections.abc import Sequence

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.posterior import Check

LEVELS = (0.68, 0.95)
# The checks that owe nothing to the observed data.
ON_SIMULATIONS = ("calibration", "ranks", "coverage")
_COVERAGE_TOLERANCE = 0.03
_RESIDUAL_TOLERANCE = 0.1
_CHANCE = 4.0
_KOLMOGOROV_CHANCE = 2.3
_ADVICE = " Train for longer, or on more simulations."


def residual_check(names: Sequence[str], residuals: Array) -> Check:
    """(truth − mean) / width has mean 0 and variance 1 whatever the shape of the posterior."""
    with np.errstate(all="ignore"):
        mean, rms = residuals.mean(axis=0), np.sqrt((residuals**2).mean(axis=0))
        # Capped, because a few wild residuals must not widen their own allowance without limit.
        scatter = np.minimum((residuals**2).std(axis=0) / 2, 3)
        allowed = np.maximum(_RESIDUAL_TOLERANCE, _CHANCE * np.maximum(scatter, 1) / len(residuals) ** 0.5)
        excess = np.nan_to_num(np.maximum(np.abs(mean), np.abs(rms - 1)) / allowed, nan=np.inf)
    worst = int(excess.argmax())
    detail = (
        f"On {len(residuals):,} held-out simulations the standardised residuals of {names[worst]}, "
        f"the worst, have mean {mean[worst]:+.3f} and rms {rms[worst]:.3f}; 0 and 1 are right."
    )
    return Check("calibration", excess[worst] <= 1, detail + _ADVICE * int(excess[worst] > 1))


def rank_check(names: Sequence[str], ranks: Array) -> Check:
    """The share of posterior draws below the truth is uniform for a right network (Talts et al. 2018)."""
    count = len(ranks)
    gaps = np.abs(np.sort(ranks, axis=0) - (np.arange(count)[:, None] + 0.5) / count).max(axis=0)
    allowed, worst = max(_COVERAGE_TOLERANCE, _KOLMOGOROV_CHANCE / count**0.5), int(gaps.argmax())
    detail = (
        f"On {count:,} held-out simulations the ranks of {names[worst]}, the worst, depart from uniform "
        f"by {gaps[worst]:.3f}; {allowed:.3f} is allowed."
    )
    return Check("ranks", gaps[worst] <= allowed, detail + _ADVICE * int(gaps[worst] > allowed))


def coverage_check(credibility: Array) -> Check:
    """`credibility` is the mass of the smallest joint region that holds the truth (Hermans et al. 2022)."""
    levels, count = np.array(LEVELS), len(credibility)
    held = (credibility[:, None] <= levels).mean(axis=0)
    allowed = np.maximum(_COVERAGE_TOLERANCE, _CHANCE * np.sqrt(levels * (1 - levels) / count))
    passed = bool((np.abs(held - levels) <= allowed).all())
    detail = (
        f"The joint {levels[0]:.0%} and {levels[1]:.0%} regions hold the truth in {held[0]:.1%} and "
        f"{held[1]:.1%} of {count:,} held-out simulations."
    )
    return Check("coverage", passed, detail + _ADVICE * (not passed))
