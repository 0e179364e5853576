"""A few hundred points of a posterior and of its surroundings, at a fraction of a fit's cost."""

from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.coordinates import Scaled
from friedmann.inference.samplers.proposal import Proposal
from friedmann.inference.samplers.tempering import Tempering
from friedmann.inference.target import Target

TEMPERED = 0.45  # the power of the likelihood: 1.5 times the posterior's width
_COUNT = 400


@dataclass(frozen=True)
class Population:
    """Equally weighted points of a posterior, and of that posterior tempered. None is repeated.

    `proposals` are those of each temperature of a wide search.
    """

    posterior: Array
    tempered: Array
    proposals: tuple[Proposal, ...] = ()


@np.errstate(under="ignore")
def find(target: Target, starts: Array, rng: np.random.Generator, wide: bool = False) -> Population:
    """Temper from `starts`, such as draws of the prior or points of a similar posterior."""
    scaled = Scaled(target)
    tempering = Tempering(scaled, rng, scaled.from_points(starts), wide)
    tempered, posterior = (scaled.to_points(tempering.sample(beta, _COUNT)) for beta in (TEMPERED, 1.0))
    return Population(posterior, tempered, tuple(tempering.by_beta.values()) * wide)
