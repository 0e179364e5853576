"""Draws from several proposals, weighted as one sample."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array, blocks
from friedmann.inference.coordinates import Scaled
from friedmann.inference.samplers.proposal import Density, Proposal, blend, log_sum
from friedmann.inference.weights import leverage, moments, normalised

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class _Batch:
    """Of `count` draws from a proposal, those that are kept, and known densities there.

    `log_prior` is raised to make up for the draws that were thinned away.
    """

    proposal: Proposal
    count: int
    points: Array
    log_prior: Array
    log_likelihood: Array
    log_densities: dict[Density, Array]

    def log_density(self, proposal: Proposal) -> Array:
        for part in proposal.shares.keys() - self.log_densities.keys():
            self.log_densities[part] = part.log_density(self.points)
        return log_sum([np.log(share) + self.log_densities[part] for part, share in proposal.shares.items()])

    def thinned(self, log_chances: Array, rng: np.random.Generator) -> "_Batch":
        kept = log_chances > -rng.exponential(size=len(log_chances))
        known = {part: log_density[kept] for part, log_density in self.log_densities.items()}
        log_prior = self.log_prior[kept] - log_chances[kept]
        return _Batch(
            self.proposal, self.count, self.points[kept], log_prior, self.log_likelihood[kept], known
        )


class Draws:
    """Every draw is weighted against the mixture of all the proposals (Owen & Zhou 2000).

    So a region that one proposal hardly reaches gets no wild weights, if another covers it.
    """

    def __init__(self, *batches: _Batch) -> None:
        self.batches = batches
        self.count, self.proposal = sum(batch.count for batch in batches), batches[-1].proposal
        self._pooled = blend([batch.proposal for batch in batches], [batch.count for batch in batches])
        self.points = np.concatenate([batch.points for batch in batches])
        self.log_likelihood = np.concatenate([batch.log_likelihood for batch in batches])
        # Not every draw is kept, so the mean weight of the rest is scaled to be the evidence.
        self._log_base = np.concatenate([b.log_prior - b.log_density(self._pooled) for b in batches])
        self._log_base += np.log(max(len(self.points), 1) / self.count)

    @classmethod
    def of(
        cls,
        scaled: Scaled,
        proposal: Proposal,
        count: int,
        rng: np.random.Generator,
        thin: Callable[[_Batch], _Batch] = lambda batch: batch,
    ) -> "Draws":
        batches = []
        for rows in blocks(count, _ROWS_AT_ONCE):
            points = proposal.sample(rng, rows.stop - rows.start)
            log_likelihood = scaled.log_likelihood(points)
            finite = np.isfinite(log_likelihood)
            kept = points[finite], scaled.log_prior(points[finite]), log_likelihood[finite]
            batches.append(thin(_Batch(proposal, len(points), *kept, {})))
        return cls(*batches)

    def extended(self, scaled: Scaled, count: int, rng: np.random.Generator) -> "Draws":
        """With `count` more draws from the latest proposal.

        One that would count for little is kept only by chance, and then counts for more (Liu, Chen & Wong
        1998). So memory grows with the effective size, however many draws that takes.
        """
        log_weights = self.log_weights() + np.log(self.count / len(self.points))
        weights = normalised(log_weights)
        mean, sd = moments(self.points, weights)
        # A typical weight, which a few wild ones cannot raise.
        usual = min(weights @ log_weights, np.quantile(log_weights, 1 - 50 / max(len(weights), 100)))

        def thin(batch: _Batch) -> _Batch:
            own = batch.log_prior + batch.log_likelihood - batch.log_density(batch.proposal)
            return batch.thinned(np.minimum(own + np.log(leverage(batch.points, mean, sd)) - usual, 0), rng)

        return self.plus(Draws.of(scaled, self.proposal, count, rng, thin))

    def plus(self, other: "Draws", proposals: int | None = None) -> "Draws":
        """Both sets of draws, or those of the latest few proposals."""
        batches = self.batches + other.batches
        latest = list(dict.fromkeys(batch.proposal for batch in batches))[-(proposals or 0) :]
        return Draws(*(batch for batch in batches if batch.proposal in latest))

    def log_weights(self, beta: float = 1.0) -> Array:
        """For prior × L^β. Their mean is its integral."""
        return np.asarray(self._log_base + beta * self.log_likelihood)

    def log_expected(self, points: Array) -> Array:
        """ln of the number of draws per unit volume that was to be expected at these points."""
        return np.asarray(self._pooled.log_density(points) + np.log(self.count))
