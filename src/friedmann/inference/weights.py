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
    """Row numbers in proportion to the weights, by systematic resampling."""
    cumulative = np.cumsum(weights)
    return np.asarray(np.searchsorted(cumulative, (np.arange(count) + rng.random()) / count * cumulative[-1]))


def moments(points: Array, weights: Array) -> tuple[Array, Array]:
    """The mean and standard deviation of each column, for normalised weights."""
    mean = weights @ points
    # No width is finer than the spacing of floats, and callers divide by it.
    return mean, np.maximum(np.sqrt(weights @ (points - mean) ** 2), np.spacing(np.abs(mean)) + 1e-60)


def moment_errors(points: Array, weights: Array) -> tuple[float, float]:
    """The largest Monte Carlo errors of a mean and of a width, both in units of the width.

    By the delta method, Var(Σ w f) = Σ w² (f − f̄)². Unlike the effective size, this sees thin tails.
    """
    mean, sd = moments(points, weights)
    squares = ((points - mean) / sd) ** 2
    return float(np.sqrt(weights**2 @ squares).max()), float(
        np.sqrt(weights**2 @ (squares - 1) ** 2).max() / 2
    )
