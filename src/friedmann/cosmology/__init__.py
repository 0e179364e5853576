"""Expansion models, distances and the sound horizon."""
