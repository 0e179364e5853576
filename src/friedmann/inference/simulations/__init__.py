"""What the neural methods share: simulation sets, their compression, and the checks of a network."""
