"""Which parameters the prior, rather than the data, limits."""

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.coordinates import Scaled
from friedmann.inference.posterior import Posterior
from friedmann.inference.target import Target
from friedmann.parameters.priors import Gaussian

# Nudged by a fifth of its width, a posterior whose density at a wall is a tenth of its peak loses this share.
# The shorter nudge shows that it reaches the wall, and does not end just before it.
_NUDGES, _LOST_SHARES = (0.2, 0.03), np.array([0.003, 0.0001])
# A Gaussian falls to a tenth of its peak this many σ out.
_TENTH_OF_PEAK = 2.15


def _reaches(beyond: Array) -> Array:
    """Whether both nudges push enough points over a wall, from flags of shape (nudges, points, ...)."""
    return np.asarray((beyond.mean(axis=1).T > _LOST_SHARES).all(axis=-1))


def prior_limits(target: Target, posterior: Posterior) -> tuple[str, ...]:
    """A remark for each prior end, Gaussian prior and constraint that shapes the posterior."""
    space, scaled, remarks = target.space, Scaled(target), []
    if posterior.weights is None:
        means = np.array([posterior[name].mean for name in space.names])
        reach = _TENTH_OF_PEAK * np.array([posterior[name].sd for name in space.names])
        touching = np.abs(space.bounds - means) < reach
    else:
        points = scaled.from_points(posterior.draw(20_000))
        offsets = points - points.mean(axis=0)
        steps = np.roll(offsets, 1, axis=0) * np.resize([1, -1], (len(points), 1))
        nudged = np.array([points + nudge * steps for nudge in _NUDGES])
        touching = np.array([_reaches(nudged < 0), _reaches(nudged > 1)])
        for constraint in space.constraints:
            holds = np.array([constraint.holds(space.values(scaled.to_points(some))) for some in nudged])
            if _reaches(~(holds > 0)):
                remarks.append(
                    f"The posterior is cut by {constraint.description}, which is part of the prior."
                )
    for (name, prior), touches in zip(space.priors.items(), touching.T, strict=True):
        if isinstance(prior, Gaussian):
            if posterior[name].sd > prior.sd / np.sqrt(2):
                remarks.append(f"{name} is limited more by its Gaussian prior than by the data.")
        elif touches.any():
            ends = " and ".join(f"{end:g}" for end in np.array([prior.low, prior.high])[touches])
            remarks.append(
                f"{name} is limited by its prior at {ends}, so its width partly restates the prior."
            )
    return tuple(remarks)
