"""A Gaussian process for a expensive function, trained where the posterior lies."""
