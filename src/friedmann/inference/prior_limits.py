"""Where the prior, rather than the data, shapes a posterior, and what that does to the evidence."""

from collections.abc import Collection

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.coordinates import Scaled
from friedmann.inference.posterior import Posterior
from friedmann.inference.target import Target
from friedmann.parameters.priors import Gaussian
from friedmann.parameters.space import lattice

# Nudged by a fifth of its width, a posterior whose density at an edge is a tenth of its peak loses this
# share. The shorter nudge shows that it reaches the edge, and does not end just before it.
_NUDGES, _LOST_SHARES = (0.2, 0.03), np.array([0.003, 0.0001])
# A Gaussian falls to a tenth of its peak this many σ out.
_TENTH_OF_PEAK = 2.15
_NOTABLE_LOG_EVIDENCE = 0.1


def _reaches(beyond: Array) -> Array:
    """Whether both nudges push enough points over an edge, from flags of shape (nudges, points, ...)."""
    return np.asarray((beyond.mean(axis=1).T > _LOST_SHARES).all(axis=-1))


def _edge_effect(target: Target, posterior: Posterior, name: str, side: int) -> str:
    """What ln Z would be with that edge about one standard deviation further in, which the samples tell."""
    space, weights = target.space, posterior.weights
    if weights is None or posterior.log_evidence is None:
        return ""
    edge, inward = float(space.bounds[side, space.names.index(name)]), 1 - 2 * side
    moved = edge + inward * float(f"{posterior[name].sd:.1g}")
    prior = space.from_unit(lattice(2**13, space.dimension))
    kept_prior = np.mean(inward * (space.values(prior[space.allows(prior)])[name] - moved) > 0)
    kept = np.average(inward * (posterior.samples[name] - moved) > 0, weights=weights)
    change = np.log(kept / kept_prior) if kept and kept_prior else 0.0
    if abs(change) < _NOTABLE_LOG_EVIDENCE:
        return ""
    return f" {('A lower', 'An upper')[side]} edge of {moved:g} would change ln Z by {change:+.1f}."


def prior_limits(target: Target, posterior: Posterior, customary: Collection[str] = ()) -> tuple[str, ...]:
    """A remark for each prior edge, Gaussian prior and constraint that shapes the posterior.

    The Gaussian priors of the parameters `customary`, such as calibrations, are meant to shape theirs.
    """
    space, scaled, remarks = target.space, Scaled(target), []
    if not space.dimension:
        return ()
    if posterior.weights is None:
        means = np.array([posterior[name].mean for name in space.names])
        distance = _TENTH_OF_PEAK * np.array([posterior[name].sd for name in space.names])
        touching = np.abs(space.bounds - means) < distance
    else:
        points = scaled.from_points(posterior.draw(20_000))
        offsets = points - points.mean(axis=0)
        steps = np.roll(offsets, 1, axis=0) * np.resize([1, -1], (len(points), 1))
        nudged = np.array([points + nudge * steps for nudge in _NUDGES])
        touching = np.array([_reaches(nudged < 0), _reaches(nudged > 1)])
        for constraint in space.constraints:
            holds = np.array([constraint.holds(space.values(scaled.to_points(some))) for some in nudged])
            if _reaches(~(holds > 0)):
                gain = 0 if posterior.log_evidence is None else -np.log(space.allowed_share)
                effect = f" Normalising the prior after its cuts raises ln Z by {gain:.1f}."
                remarks.append(
                    f"The posterior reaches the prior's cut {constraint.description}."
                    + effect * bool(gain >= _NOTABLE_LOG_EVIDENCE)
                )
    for (name, prior), touches in zip(space.priors.items(), touching.T, strict=True):
        if isinstance(prior, Gaussian):
            if name not in (*customary, *target.latent) and posterior[name].sd > prior.sd / np.sqrt(2):
                remarks.append(f"{name} is limited more by its Gaussian prior than by the data.")
        elif touches.any():
            edges = " and ".join(f"{end:g}" for end in np.array([prior.low, prior.high])[touches])
            effects = "".join(_edge_effect(target, posterior, name, side) for side in (0, 1) if touches[side])
            plural = "s" * bool(touches.all())
            remarks.append(f"{name}: the posterior reaches the prior's edge{plural} at {edges}.{effects}")
    return tuple(remarks)
