"""Trainers over plain arrays: many small networks at once, flows and surrogates."""

from friedmann.networks.ablation import ablate
from friedmann.networks.ensemble import Ensemble
from friedmann.networks.optimise import anneal, minimise_bfgs
from friedmann.networks.recipe import Recipe
from friedmann.networks.surrogate import fit_surrogate, replicate
from friedmann.networks.trainer import member_seeds, train

__all__ = [
    "Ensemble",
    "Recipe",
    "ablate",
    "anneal",
    "fit_surrogate",
    "member_seeds",
    "minimise_bfgs",
    "replicate",
    "train",
]
