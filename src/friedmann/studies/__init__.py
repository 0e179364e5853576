"""The two papers, as programs on the rest of the package."""
