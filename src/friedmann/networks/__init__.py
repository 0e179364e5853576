"""Trainers over plain arrays: many small networks at once, flows and surrogates."""

from friedmann.networks.ablation import ablate as ablate
from friedmann.networks.ensemble import Ensemble as Ensemble
from friedmann.networks.optimise import anneal as anneal
from friedmann.networks.optimise import minimise_bfgs as minimise_bfgs
from friedmann.networks.recipe import Recipe as Recipe
from friedmann.networks.surrogate import fit_surrogate as fit_surrogate
from friedmann.networks.surrogate import replicate as replicate
from friedmann.networks.trainer import member_seeds as member_seeds
from friedmann.networks.trainer import train as train
