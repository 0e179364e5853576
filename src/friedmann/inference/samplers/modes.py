"""A search for what a weighted sample has missed.

Tempering follows mass, and so loses a mode that is narrow at every temperature. This search follows slopes
instead. It optimises from many starting points, and then asks of every point on their paths whether draws
come there as often as the posterior does.
"""

from collections.abc import Callable

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.coordinates import Scaled
from friedmann.inference.samplers.draws import Draws
from friedmann.inference.samplers.mixture import Mixture
from friedmann.inference.samplers.newton import LocalGaussians, NewtonSearches
from friedmann.inference.samplers.proposal import Proposal
from friedmann.inference.samplers.starts import GROUP, above_gaussians, candidates, most_isolated, probes
from friedmann.inference.weights import leverage, log_mean, moments, normalised, resample

_HALVINGS, _MOST_STEPS = (3, 9, 15), 25
_MOST_GAUSSIANS = 16
_FEWEST_UNSELECTED = 30
# A point is missed if one draw there would move a moment by this share, and matters if its mass would.
_HEAVIEST_DRAW, _LEAST_EFFECT = 0.01, 1e-4


class Search:
    """Optimisations so far.

    Attributes:
        starts: How many there were.
        returns: How many of the latest ones ended inside the posterior. With none, they would show nothing.
        peaks: How many separate maxima the posterior's own samples led to.
    """

    def __init__(self, scaled: Scaled, rng: np.random.Generator) -> None:
        self.scaled, self.rng = scaled, rng
        self.starts = self.returns = self.peaks = self._unselected = 0
        self._visited: list[LocalGaussians] = []

    @property
    def smallest_basin(self) -> float:
        """The share of the prior that must lead to a mode, for 19 searches in 20 to find it.

        Only the starts that were plain draws of the prior count towards it. Each is followed to its end, or
        into the known posterior.
        """
        return float(1 - 0.05 ** (1 / self._unselected))

    def run(self, draws: Draws, count: int, tempered: Proposal, effort: int) -> None:
        """Optimise from new starts, in number proportional to `effort`, for `count` draws like `draws`."""
        scaled, rng = self.scaled, self.rng
        sample = draws.points[resample(normalised(draws.log_weights()), GROUP, rng)]
        each = max(2, 600 // (8 + scaled.dimension * (scaled.dimension + 3) // 2))
        near = NewtonSearches(
            scaled, sample[most_isolated(sample, scaled.log_posterior(sample))[:each]], sample
        )
        for _ in range(5):
            near.step(np.flatnonzero(near.idle < 2))
        order = np.argsort(-near.log_prob)
        peaks = near.gaussians(order, near.roots[order])
        peaks = peaks[_separate(peaks)]
        self.peaks = len(peaks.points)
        chosen = [scaled.sample_prior(rng, unselected := max(_FEWEST_UNSELECTED, each * effort))]
        groups = [group for _ in range(effort) for group in candidates(scaled, sample, tempered, rng)]
        local = np.isin(scaled.target.space.names, scaled.target.local)
        for group in (*chosen, *groups):
            group[:, local] = np.resize(sample, group.shape)[:, local]
        shells = [*probes(scaled, peaks, sample, effort, rng)]
        # In one call, since a model that solves an equation has a cost for each.
        every = [peaks.points, *groups, *shells]
        tops, *log_probs = np.split(
            scaled.log_posterior(np.vstack(every)), np.cumsum([*map(len, every)])[:-1]
        )
        for group, log_prob in zip(groups, log_probs, strict=False):
            chosen.append(group[most_isolated(group, log_prob)[: each * len(group) // GROUP + 1]])
        for shell, log_prob in zip(shells, log_probs[len(groups) :], strict=True):
            group, excess = above_gaussians(peaks, tops, shell, log_prob)
            chosen += [group[most_isolated(group, excess)[: each // 2]], group[: each // 4]]
        searches = NewtonSearches(scaled, np.concatenate(chosen), sample)
        rows, log_effects = np.flatnonzero(np.isfinite(searches.log_prob)), _log_effects(draws, count)
        steps_inside = np.zeros(len(searches.log_prob))
        self._visited.append(peaks)
        for step in range(1, _MOST_STEPS + scaled.dimension):
            self._visited.append(searches.step(rows))
            # Draws find all that lies among them. One step more shows a thin mode at their edge.
            inside = searches.log_prob[rows] >= searches.lowest_in_sample
            inside[inside] = np.isneginf(log_effects(*searches.standing(rows[inside])))
            steps_inside[rows] = (steps_inside[rows] + 1) * inside
            rows = rows[(searches.idle[rows] < 2) & (steps_inside[rows] < 2)]
            # Most searches share a valley by now, and only the highest in each need go on.
            if step in _HALVINGS and len(rows) > 12:
                highest = rows[
                    most_isolated(searches.points[rows], searches.log_prob[rows])[: len(rows) // 2 + 6]
                ]
                rows = np.union1d(highest, rows[rows < unselected])
            if not len(rows):
                break
        self._unselected += unselected
        self.starts += len(searches.log_prob)
        self.returns = int((searches.log_prob >= searches.lowest_in_sample).sum())

    def missed(self, draws: Draws, count: int, trials: int) -> tuple[Draws, float] | None:
        """`trials` draws about the points visited that matter, if `count` like `draws` would miss any.

        With them comes what is missed, as a share of the variance or of the evidence.
        """
        visited, log_effects = LocalGaussians.join(self._visited), _log_effects(draws, count)
        effects = log_effects(visited.points, visited.log_prob)
        rows = np.flatnonzero(effects + visited.log_volumes > np.log(_LEAST_EFFECT))
        if not len(rows):
            return None
        # The highest points come first, since the curvature at a low one says little about its mode.
        visited = visited[rows[np.argsort(-effects[rows] - visited.log_volumes[rows] / 4)]]
        trial = Draws.of(self.scaled, _covering(visited[_separate(visited)]), trials, self.rng)
        if not len(trial.points):
            return None
        # In many dimensions the curvature on any slope promises mass that is not there, so it is measured.
        log_prob = self.scaled.log_prior(trial.points) + trial.log_likelihood
        log_effect = log_mean(log_effects(trial.points, log_prob) - log_prob + trial.log_weights())
        effect = float(np.exp(min(log_effect, 100)))
        return (trial, effect) if effect > _LEAST_EFFECT * self.scaled.dimension / 2 else None


def _log_effects(draws: Draws, count: int) -> Callable[[Array, Array], Array]:
    """From points and their log-posteriors to ln of their effect on the moments, per unit volume.

    It is −inf where `count` draws like these come often enough.
    """
    mean, sd = moments(draws.points, normalised(draws.log_weights()))
    log_evidence = log_mean(draws.log_weights())

    def log_effects(points: Array, log_prob: Array) -> Array:
        effects = log_prob - log_evidence + np.log(leverage(points, mean, sd))
        of_one_draw = effects - draws.log_expected(points) - np.log(count / draws.count)
        return np.where(of_one_draw > np.log(_HEAVIEST_DRAW), effects, -np.inf)

    return log_effects


def _covering(visited: LocalGaussians) -> Proposal:
    """The Gaussian of each point, and one three times as wide."""
    shares = np.repeat([0.6, 0.4], len(visited.points)) / len(visited.points)
    mixture = Mixture(shares, np.tile(visited.points, (2, 1)), np.vstack([visited.roots, 3 * visited.roots]))
    return Proposal({mixture: 1.0})


def _separate(visited: LocalGaussians) -> Array:
    """The first rows that do not lie within the Gaussian of an earlier one."""
    chosen: list[int] = []
    left = np.arange(len(visited.points))
    while len(left) and len(chosen) < _MOST_GAUSSIANS:
        chosen.append(left[0])
        offsets = np.linalg.solve(visited.roots[left[0]], (visited.points[left] - visited.points[left[0]]).T)
        left = left[(offsets**2).sum(axis=0) > 4 + len(offsets)]
    return np.array(chosen)
