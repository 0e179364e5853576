"""What calls of an expensive function say of a surrogate that was not trained on them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.posterior import Check

AIMED_ERROR = 0.2
ALLOWED_ERROR = 0.25
ALLOWED_DERIVED_ERROR = 0.15  # in units of the quantity's posterior width
# In the tails χ² may be off by this much, and by this share of its rise above the posterior's bulk.
_TAIL_ERROR, _TAIL_SHARE = 0.5, 0.05
# With fewer calls that succeeded, a trial shows nothing.
_FEWEST, _FEWEST_IN_TAILS = 12, 4
_NARROW = " Narrow the priors, or add data that close the widest degeneracy."


@dataclass(frozen=True)
class Trial:
    """The surrogate's χ² less the true one. NaN marks a failed call.

    Attributes:
        errors: The errors at posterior samples.
        tail_errors: The errors at points of the tempered posterior that the surrogate knew least.
        tail_depths: How far χ² has risen at those.
        derived_errors: The rms error of other results of the function, in units of their posterior widths.
    """

    errors: Array
    tail_errors: Array
    tail_depths: Array
    derived_errors: Mapping[str, float] = field(default_factory=dict)

    @property
    def solved(self) -> int:
        return int(np.sum(~np.isnan(self.errors)))

    @property
    def solved_in_tails(self) -> int:
        return int(np.sum(~np.isnan(self.tail_errors)))

    @property
    def conclusive(self) -> bool:
        return self.solved >= _FEWEST and self.solved_in_tails >= _FEWEST_IN_TAILS

    @property
    def error(self) -> float:
        """The rms error of χ² over the posterior."""
        return float(np.sqrt(np.nanmean(self.errors**2))) if self.solved >= _FEWEST else np.inf

    @property
    def tail_error(self) -> float:
        """The largest error in the tails, as a share of what is allowed there."""
        if self.solved_in_tails < _FEWEST_IN_TAILS:
            return np.inf
        allowed = _TAIL_ERROR + _TAIL_SHARE * np.maximum(self.tail_depths, 0)
        return float(np.nanmax(np.abs(self.tail_errors) / allowed))

    @property
    def derived_error(self) -> float:
        """The largest of `derived_errors`, as a share of what is allowed."""
        return float(np.max([0, *self.derived_errors.values()])) / ALLOWED_DERIVED_ERROR

    @property
    def score(self) -> float:
        """At most one if the surrogate is as good as is aimed for."""
        return float(np.max([self.error / AIMED_ERROR, self.tail_error, self.derived_error]))

    @property
    def passed(self) -> bool:
        return self.error <= ALLOWED_ERROR and self.tail_error <= 1 and self.derived_error <= 1

    def checks(self, evidence: str) -> list[Check]:
        return [self._bulk_check(evidence), self._tail_check()]

    def _bulk_check(self, evidence: str) -> Check:
        if self.solved < _FEWEST:
            return _unknown("emulator error", self.solved, len(self.errors))
        # A mean moves by ½ Cov(parameter, error), which Cauchy-Schwarz bounds.
        detail = (
            f"χ² is off by {self.error:.3f} rms {evidence} (at most {ALLOWED_ERROR}). "
            f"That moves no mean by more than {self.error / 2:.2f}σ."
        )
        if self.derived_errors:
            errors = ", ".join(f"{name} {error:.3f}" for name, error in self.derived_errors.items())
            detail += f" Derived quantities are off, in σ (at most {ALLOWED_DERIVED_ERROR}), by: {errors}."
        passed = self.error <= ALLOWED_ERROR and self.derived_error <= 1
        return Check("emulator error", passed, detail + _NARROW * (not passed))

    def _tail_check(self) -> Check:
        if self.solved_in_tails < _FEWEST_IN_TAILS:
            return _unknown("emulator in the tails", self.solved_in_tails, len(self.tail_errors))
        solved, passed = ~np.isnan(self.tail_errors), self.tail_error <= 1
        detail = (
            f"Out to Δχ² = {self.tail_depths[solved].max():.0f}, χ² is off by at most "
            f"{np.abs(self.tail_errors[solved]).max():.2f}."
        )
        advice = " The tails may be cut short or too long." + _NARROW
        return Check("emulator in the tails", passed, detail + advice * (not passed))


def _unknown(name: str, solved: int, asked: int) -> Check:
    return Check(
        name,
        False,
        f"Only {solved} of {asked} test calls succeeded, so the error is unknown. The same command tries "
        "again those that crashed or ran out of time.",
    )
