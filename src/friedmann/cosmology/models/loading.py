"""From what a user types to a Model."""

import re
from collections.abc import Callable
from contextlib import suppress

from friedmann.cosmology.model import Model
from friedmann.cosmology.models.binned import binned_density, binned_w
from friedmann.cosmology.models.catalogue import MODELS
from friedmann.cosmology.parts.registry import OPTIONAL
from friedmann.errors import InputError
from friedmann.usercode.loading import find_object

_BINNED: dict[str, Callable[..., Model]] = {"binned-w": binned_w, "binned-density": binned_density}


def split_freed(spec: str) -> tuple[str, list[str]]:
    """The model and the freed parameters in a name such as cpl+m_nu+Omega_k."""
    freed = re.search(r"(\s*\+\s*[^\W\d]\w*)*$", spec)
    assert freed
    return spec[: freed.start()], re.findall(r"\w+", freed[0])


def load_model(spec: str | Model) -> Model:
    """The model with this name in the catalogue, or at FILE.py:NAME. A Model is returned as it is.

    A binned model may be followed by its edges, as in binned-w:0,0.5,1,2. Any model may be followed by
    standard parameters to free, as in cpl+m_nu+Omega_k.
    """
    spec, freed = split_freed(spec) if isinstance(spec, str) else (spec, [])
    if isinstance(spec, str) and ":" in spec and (family := _BINNED.get(spec.partition(":")[0])):
        model = family(re.findall(r"[^\s,;]+", spec.partition(":")[2]))
    else:
        model = find_object(spec, "model", MODELS)
    if not isinstance(model, Model):
        raise InputError(
            f"{getattr(spec, '__name__', spec)} is not a model. Put @friedmann.dark_energy above a function "
            "for the dark-energy density, or @friedmann.expansion above one for H²/H0²."
        )
    for name in freed:
        model += name
    return model


def built_in(name: str | None) -> Model | None:
    """The catalogue's model of this name, with any freed parameters. No file of the user's is run."""
    if name and split_freed(name)[0] in MODELS:
        with suppress(InputError):
            return load_model(name)
    return None


def catalogue_name(model: Model) -> str | None:
    """The name from which `built_in` makes its physics again, with the parts that parameters switch on."""
    ours = built_in(model.name)
    return model.name if ours and all(part in (*ours.parts, *OPTIONAL) for part in model.parts) else None
