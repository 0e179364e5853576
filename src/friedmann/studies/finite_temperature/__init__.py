"""The study of Hatefi, Hatefi & Park (arXiv:2505.02223), and the checks that it lacks."""

from friedmann.studies.finite_temperature.run import reproduce as reproduce
