"""Metropolis-Hastings on many chains at once. A rejected step repeats its point, as it must."""

import itertools
from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.inference.agreement import BETWEEN_SAMPLERS, Moments, agreement
from friedmann.inference.coordinates import Scaled
from friedmann.inference.posterior import Check, Posterior, posterior_from_samples
from friedmann.inference.samplers.convergence import (
    autocorrelation,
    autocorrelation_time,
    gelman_rubin,
    split,
)
from friedmann.inference.samplers.draws import Draws
from friedmann.inference.samplers.exact import precision_check, sample
from friedmann.inference.samplers.mixture import fit_mixture
from friedmann.inference.samplers.proposal import Proposal, blend
from friedmann.inference.target import Target
from friedmann.progress import progress

_CHAINS = 128
_WINDOW = 50
_MOST_WINDOWS = 60
_LARGEST_R = 1.02
_SEARCH_ESS = 1000
_SHOWN_CHAINS, _SHOWN_LAGS = 8, 100


@dataclass(frozen=True)
class FixedRecipe:
    """One chain from each corner of the prior, with fixed Gaussian steps in the parameters' own units."""

    step_sizes: dict[str, float]
    burn_in: int
    thinning: int
    samples: int


PAPER = FixedRecipe({"H0": 5, "Omega_m": 0.1, "Omega_Lambda": 0.1}, burn_in=50, thinning=40, samples=860)


class _Chains:
    """The chains' present points, in scaled coordinates, and their proposal."""

    def __init__(self, scaled: Scaled, points: Array, root: Array, rng: np.random.Generator) -> None:
        self.scaled, self.points, self.root, self.rng = scaled, points, root, rng
        self.log_prob = scaled.log_posterior(points)
        self.jumps: Proposal | None = None
        self.acceptance = 0.0

    def advance(self, steps: int) -> tuple[Array, Array]:
        """The points and log-posteriors after each step. Every other step is a jump, once there are any."""
        path, log_prob = np.empty((steps, *self.points.shape)), np.empty((steps, len(self.points)))
        walked = []
        for step in range(steps):
            threshold = self.log_prob - self.rng.exponential(size=len(self.points))
            jumps = self.jumps if step % 2 else None
            if jumps is None:
                trials = self.points + self.rng.standard_normal(self.points.shape) @ self.root.T
            else:
                trials = jumps.sample(self.rng, len(self.points))
                there, here = np.split(jumps.log_density(np.vstack([trials, self.points])), 2)
                threshold += there - here
            trial_log_prob = self.scaled.log_posterior(trials)
            accepted = trial_log_prob > threshold
            path[step] = self.points = np.where(accepted[:, None], trials, self.points)
            log_prob[step] = self.log_prob = np.where(accepted, trial_log_prob, self.log_prob)
            if jumps is None:
                walked.append(accepted.mean())
        self.acceptance = float(np.mean(walked))
        return path, log_prob


def infer(
    target: Target, seed: int, ess: int = 20_000, max_steps: int = 20_000, recipe: FixedRecipe | None = None
) -> Posterior:
    """Adapt the proposal, freeze it, and run to `ess` effective samples or `max_steps` steps per chain."""
    scaled, rng = Scaled(target), np.random.default_rng(seed)
    if recipe is not None:
        return _follow(scaled, recipe, rng)
    starts, _ = scaled.finite_points(rng, _CHAINS)
    chains = _Chains(scaled, starts, np.diag(starts.std(axis=0)) / 10, rng)
    with progress("Metropolis: burn-in"):
        # Chains agree with each other in missing a thin mode, so some jumps go where a search has been.
        search = sample(scaled, _SEARCH_ESS, rng)
        burn_in = _adapt(chains, search[0].proposal, min(_MOST_WINDOWS, max_steps // (2 * _WINDOW)))
    path, log_prob = np.empty((0, *starts.shape)), np.empty((0, _CHAINS))
    with progress("Metropolis", total=1) as advance:
        steps, done = 8 * _WINDOW, 0.0
        while (steps := min(steps, max_steps - burn_in - len(path))) > 0:
            more_path, more_log_prob = chains.advance(steps)
            path, log_prob = np.concatenate([path, more_path]), np.concatenate([log_prob, more_log_prob])
            time = autocorrelation_time(path).max()
            # R − 1 is about 2τ/steps for split chains that have mixed.
            mixing = (_LARGEST_R - 1) / max(_largest_r(path) - 1, 1e-9)
            share = min(len(path) * _CHAINS / time / ess, mixing, 2 / ess / _width_error(path) ** 2)
            advance(min(share, 1) - done)
            done = min(share, 1)
            steps = 0 if share > 1 else int(len(path) * np.clip(1.1 / max(share, 0.1) - 1, 0.2, 2)) + 1
    return _summarise(chains, path, log_prob, burn_in, max(1, int(time / 2)), ess, search)


def _adapt(chains: _Chains, searched: Proposal, most_windows: int) -> int:
    """Tune the proposal until the chains stop rising and spreading. Returns the steps that this took."""
    dimension, rng = chains.scaled.dimension, chains.rng
    length, level, spread, calm = 2.38 / np.sqrt(dimension), -np.inf, np.ones(dimension), 0
    for window in range(most_windows):
        path, log_prob = chains.advance(_WINDOW)
        # A chain stranded far below the rest would never return; it restarts from another.
        stranded = log_prob.max(axis=0) < log_prob.max() - 25 - 2 * dimension
        if window >= 3 and stranded.any():
            donors = np.arange(_CHAINS)
            donors[stranded] = rng.choice(donors[~stranded], stranded.sum())
            chains.points, chains.log_prob = chains.points[donors], chains.log_prob[donors]
            path = path[:, donors]
        # Scatter within chains, not between them, so that separate modes do not inflate the steps.
        offsets = (path - path.mean(axis=0)).reshape(-1, dimension)
        covariance = offsets.T @ offsets / len(offsets) + 1e-3 * chains.root @ chains.root.T
        length = np.clip(length * np.exp(2 * (chains.acceptance - 0.27)), 0.02, 3)
        chains.root = length * np.linalg.cholesky(covariance)
        if window >= 3:
            recent = path[::2].reshape(-1, dimension)
            own = Proposal({fit_mixture(recent, np.ones(len(recent)), 12, rng): 1.0})
            chains.jumps = blend([own, searched], [0.6, 0.4])
        steady = abs(log_prob.mean() - level) < 0.3 and np.allclose(
            path.std(axis=(0, 1)), spread, rtol=0.1, atol=0
        )
        calm = calm + 1 if steady and not stranded.any() else 0
        level, spread = log_prob.mean(), path.std(axis=(0, 1))
        if calm >= 3 and window >= 7:
            return (window + 1) * _WINDOW
    return most_windows * _WINDOW


def _follow(scaled: Scaled, recipe: FixedRecipe, rng: np.random.Generator) -> Posterior:
    space = scaled.target.space
    if set(space.names) != set(recipe.step_sizes) or not np.isfinite(space.bounds).all():
        raise InputError(f"This recipe needs flat priors on exactly {', '.join(recipe.step_sizes)}.")
    corners = np.array(list(itertools.product((0.0, 1.0), repeat=space.dimension)))
    root = np.diag(space.points(recipe.step_sizes)[0] / np.ptp(space.bounds, axis=0))
    chains = _Chains(scaled, corners, root, rng)
    chains.advance(recipe.burn_in)
    parts = []
    with progress("Metropolis", total=recipe.thinning) as advance:
        for _ in range(recipe.thinning):
            parts.append(chains.advance(recipe.samples))
            advance(1)
    path, log_prob = (np.concatenate(part) for part in zip(*parts, strict=True))
    return _summarise(
        chains, path, log_prob, recipe.burn_in, recipe.thinning, 1000, sample(scaled, _SEARCH_ESS, rng)
    )


def _largest_r(path: Array) -> float:
    return float(gelman_rubin(split(path)).max())


def _width_error(path: Array) -> float:
    """The largest relative Monte Carlo error of a width, from the scatter between chains. It sees tails."""
    variances = ((path - path.mean(axis=(0, 1))) ** 2).mean(axis=0)
    return float((variances.std(axis=0) / variances.mean(axis=0)).max() / (2 * np.sqrt(path.shape[1])))


def _no_missed_mode(points: Array, ess: float, draws: Draws, search: Check) -> Check:
    """The search's verdict, if the chains' points hold all that its own draws do."""
    if not search.passed or not precision_check(draws, _SEARCH_ESS).passed:
        return search
    found = Moments(points.mean(axis=0), points.std(axis=0))
    reference = Moments.of_draws(draws.points, draws.log_weights())
    passed, gaps = agreement(found, reference, BETWEEN_SAMPLERS, min(ess, _SEARCH_ESS))
    detail = f"The chains differ from a search for modes by {gaps}. Use the method 'exact'."
    return search if passed else Check(search.name, False, detail)


def _summarise(
    chains: _Chains,
    path: Array,
    log_prob: Array,
    burn_in: int,
    thinning: int,
    ess: int,
    search: tuple[Draws, Check],
) -> Posterior:
    scaled, names = chains.scaled, chains.scaled.target.space.names
    times, largest_r = autocorrelation_time(path), _largest_r(path)
    thinned = path[::thinning].reshape(-1, len(names))
    points = scaled.to_points(thinned)
    traces = points.reshape(-1, *path.shape[1:])
    size = float(len(points) / max(autocorrelation_time(traces).max(), times.max() / thinning))
    mixing = f"Gelman-Rubin V/W is at most {largest_r:.4f} on split chains; the limit is {_LARGEST_R}."
    precision = f"{size:,.0f} effective samples; the longest autocorrelation time is {times.max():.1f} steps."
    advice = " Raise max_steps, or use the method 'exact'."
    mixed, enough = largest_r < _LARGEST_R, size >= 0.75 * ess
    checks = (
        Check("chains converged", mixed, mixing + advice * (not mixed)),
        Check("precision", enough, precision + advice * (not enough)),
        _no_missed_mode(thinned, size, *search),
    )
    log_likelihood = log_prob[::thinning].ravel() - scaled.log_prior(thinned)
    return posterior_from_samples(
        "metropolis",
        scaled.target,
        points,
        np.ones(len(points)),
        log_posterior=log_likelihood + scaled.target.space.log_prior(points),
        ess=size,
        checks=checks,
        details={
            "chains": path.shape[1],
            "burn_in": burn_in,
            "steps": len(path),
            "thinning": thinning,
            "acceptance": chains.acceptance,
            "autocorrelation_time": dict(zip(names, times.tolist(), strict=True)),
            "gelman_rubin": dict(zip(names, gelman_rubin(traces).tolist(), strict=True)),
        },
        diagnostics={
            "autocorrelation": autocorrelation(path[:, :_SHOWN_CHAINS])[:_SHOWN_LAGS],
            "traces": traces[:, :_SHOWN_CHAINS],
        },
    )
