"""A Gaussian process for a costly function, trained where the posterior lies."""
