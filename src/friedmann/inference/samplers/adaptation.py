"""From the tempered proposals to one that covers the posterior, its tails and its thin modes."""

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.coordinates import Scaled
from friedmann.inference.samplers.draws import Draws
from friedmann.inference.samplers.modes import Search
from friedmann.inference.samplers.proposal import Proposal, blend
from friedmann.inference.samplers.tempering import REMEMBERED, Tempering
from friedmann.inference.weights import leverage, moments, normalised

_FIRST_COMPONENTS, _MOST_COMPONENTS = 10, 128
_MOST_NUMBERS = 6000  # in the components' shapes
_MANY_DRAWS = 50_000  # beside which older ones add little
_FAINTEST_TAIL = 1e-4


class Adaptation(Tempering):
    """What is known of a posterior so far. `proposal` is the best for it, and `draws` trained that."""

    def __init__(self, scaled: Scaled, rng: np.random.Generator) -> None:
        super().__init__(scaled, rng)
        self.components = _FIRST_COMPONENTS
        self._found: list[Proposal] = []
        self.search = Search(scaled, rng)
        self.run()
        self.refit()
        self.refit(self.draw(self.batch))

    def draw(self, count: int) -> Draws:
        return Draws.of(self.scaled, self.proposal, count, self.rng)

    def refit(self, fresh: Draws | None = None) -> None:
        """Fit the proposal anew, with these further draws.

        Only a part of the fit aims at the posterior. A part goes where draws decide the widths, and a part to
        the tails of the marginals, alike for each decade of probability, so that it walks out along ridges.
        """
        if fresh is not None:
            self.draws = self.draws.plus(fresh, REMEMBERED + 1 if fresh.count < _MANY_DRAWS else 2)
        points, weights = self.draws.points, normalised(self.draws.log_weights())
        widths = weights * leverage(points, *moments(points, weights))
        tails = weights / (_tail_probability(points, weights) + _FAINTEST_TAIL)
        fitted = self.fit(points, weights + widths / widths.sum() + tails / tails.sum(), self.components)
        # A tempered proposal reaches further than the posterior does, and keeps the weights bounded.
        wide = self.proposals[max(len(self.proposals) - 2, 0)]
        found = [0.15 / len(self._found) for _ in self._found]
        self.proposal = blend([fitted, wide, *self._found], [0.93, 0.07, *found])

    def grow(self) -> None:
        """Allow more components, and the draws to fit them."""
        most = np.clip(_MOST_NUMBERS // self.scaled.dimension**2, _FIRST_COMPONENTS, _MOST_COMPONENTS)
        self.components = min(int(1.5 * self.components), most)
        self.batch = min(int(1.5 * self.batch), 100 * self.size)

    def look_for_missed(self, draws: Draws, effort: int, count: int) -> float:
        """How much `count` draws like these miss, if that matters. The proposal then takes it in.

        With no effort, only the paths of earlier searches are looked at.
        """
        if effort:
            self.search.run(draws, count, blend(self.proposals, [1.0] * len(self.proposals)), effort)
        missed = self.search.missed(draws, count, 2 * self.batch)
        if missed is None:
            return 0
        trial, effect = missed
        self._found.append(trial.batches[0].proposal)
        self.refit(trial)
        return effect


def _tail_probability(points: Array, weights: Array) -> Array:
    """The weight at or beyond each point, along the parameter in which it is most extreme."""
    least = np.ones(len(points))
    for column in points.T:
        order = np.argsort(column)
        below = np.cumsum(weights[order])
        least[order] = np.minimum(least[order], np.minimum(below, 1 - below + weights[order]))
    return least
