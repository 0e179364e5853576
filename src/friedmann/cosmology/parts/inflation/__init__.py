"""Inflation by one canonical field, in reduced Planck units."""
