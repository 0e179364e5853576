"""Parameters, their priors and joint constraints."""
