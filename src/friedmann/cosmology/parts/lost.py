"""Say where, and in how much of the prior, a part's function fails."""

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError

_MOST_LOST, _NOTABLE_EVIDENCE = 0.99, 0.05


def lost_prior(broken: Array, positions: Array, finding: str, faults: list[str]) -> list[str]:
    """A remark, or an error if nearly all is lost. `broken` is (draws, positions); one fills in `{}`."""
    lost = broken.any(axis=1)
    if not lost.any():
        return []
    first = np.sort(broken[lost].argmax(axis=1))[lost.sum() // 2]
    finding = f"{finding.replace('{}', f'{positions[first]:.3g}')} in {lost.mean():.0%} of the prior"
    finding = ". ".join([finding, *faults[:1]])
    if lost.mean() > _MOST_LOST:
        raise InputError(f"{finding}. Mend the function, or move the priors.")
    cost = -np.log1p(-lost.mean())
    if cost < _NOTABLE_EVIDENCE:
        return []
    return [f"{finding}. That part has zero likelihood, which lowers ln Z by {cost:.2f}."]
