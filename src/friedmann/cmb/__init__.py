"""A model's spectra and thermal history, at given points."""
