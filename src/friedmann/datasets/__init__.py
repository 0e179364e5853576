"""The catalogue of measurements and the readers of users' tables."""
