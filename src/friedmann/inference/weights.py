"""Arithmetic on importance weights."""

import numpy as np

from friedmann.arrays import Array


def log_mean(log_weights: Array) -> float:
    """ln of the mean weight: the log-evidence, for weights prior × L / proposal."""
    top = log_weights.max()
    return float(top + np.log(np.exp(log_weights - top).mean())) if np.isfinite(top) else float(top)


def normalised(log_weights: Array) -> Array:
    weights = np.exp(log_weights - log_weights.max())
    return np.asarray(weights / weights.sum())


def effective_size(weights: Array) -> float:
    """Kish's (Σw)² / Σw²."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def resample(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Row numbers in proportion to the weights, in random order.

    Systematic resampling adds the least noise that equal weights allow.
    """
    cumulative = np.cumsum(weights)
    rows = np.searchsorted(cumulative, (np.arange(count) + rng.random()) / count * cumulative[-1], "right")
    return rng.permutation(rows)


def moments(points: Array, weights: Array) -> tuple[Array, Array]:
    """The mean and standard deviation of each column, for normalised weights."""
    mean = weights @ points
    # No width is finer than the spacing of floats, and callers divide by it.
    return mean, np.maximum(np.sqrt(weights @ (points - mean) ** 2), np.spacing(np.abs(mean)) + 1e-60)


def leverage(points: Array, mean: Array, sd: Array) -> Array:
    """1 + the largest (x − mean)²/sd²: how much more a point counts in a variance than in the evidence."""
    return np.asarray(1 + (((points - mean) / sd) ** 2).max(axis=1))


def moment_errors(points: Array, weights: Array) -> tuple[float, float]:
    """The largest Monte Carlo errors of a mean and of a width, both in units of the width.

    By the delta method, Var(Σ w f) = Σ w² (f − f̄)². Unlike the effective size, this sees thin tails.
    """
    mean, sd = moments(points, weights)
    squares = ((points - mean) / sd) ** 2
    of_means, of_variances = np.sqrt(weights**2 @ squares), np.sqrt(weights**2 @ (squares - 1) ** 2)
    return float(of_means.max()), float(of_variances.max() / 2)


def pareto_k(weights: Array) -> float:
    """The shape k̂ of a generalised Pareto distribution fitted to the largest weights (Vehtari et al. 2024).

    Their variance is finite below 0.5, and above 0.7 no practical number of draws converges. The fit is that
    of Zhang & Stephens (2009), drawn towards 0.5 as if by ten more draws.
    """
    largest = np.sort(weights)[-int(np.ceil(min(len(weights) / 5, 3 * np.sqrt(len(weights))))) - 1 :]
    excess = (largest[largest > largest[0]] - largest[0]) / largest[-1]
    if (count := len(excess)) < 5:
        return np.inf
    grid = np.arange(30 + int(np.sqrt(count))) + 0.5
    theta = 1 / excess[-1] + (1 - np.sqrt(len(grid) / grid)) / (3 * excess[int(count / 4 + 0.5) - 1])
    shapes = np.log1p(-np.outer(theta, excess)).mean(axis=1)
    mean_theta = theta @ normalised(count * (np.log(-theta / shapes) - shapes - 1))
    return float((np.log1p(-mean_theta * excess).sum() + 10 * 0.5) / (count + 10))
