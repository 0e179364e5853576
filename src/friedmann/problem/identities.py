"""What makes two fits ones of the same model, or of the same data."""

from friedmann.cosmology.model import Model
from friedmann.datasets.dataset import Dataset
from friedmann.datasets.user.likelihood import Likelihood
from friedmann.problem.own_datasets import is_own
from friedmann.usercode.identity import Identity, identity

# These describe a model, give it priors or help to integrate it, and change none of its predictions.
_WORDS = ("title", "description", "formulas", "labels", "remarks", "citations")
_INCIDENTAL = (*_WORDS, "derived", "defaults", "breaks")


def model_identity(model: Model) -> Identity:
    return identity(model, ignoring=_INCIDENTAL)


def is_code(dataset: object) -> bool:
    """Whether the user wrote its χ², so that a hash of its numbers does not say all that it does."""
    return isinstance(dataset, Likelihood) or (isinstance(dataset, Dataset) and is_own(dataset))


def data_identity(dataset: Dataset) -> Identity:
    numbers = dataset.facts.fingerprint
    return identity((numbers, dataset)) if is_code(dataset) else Identity(numbers)
