"""A planned survey from its redshifts and errors, as they are typed."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.gaussian import GaussianData
from friedmann.datasets.supernovae import Supernovae
from friedmann.datasets.user.names import DISTANCE_KINDS, KINDS
from friedmann.datasets.user.own import bao_data, distance_data, growth_data, hubble_data, supernova_data
from friedmann.errors import InputError, unknown_name
from friedmann.parameters.priors import parse_number
from friedmann.tables.files import MOST_ROWS

_NAME = "the planned survey"


def planned_survey(
    kind: str, redshifts: str, error: str, predict: Callable[[GaussianData], Array]
) -> GaussianData | Supernovae:
    """`redshifts` are LOW:HIGH:COUNT or a list with commas, and `error` is one value or one for each.

    An error is in the data's unit, or a percentage of what `predict` gives; for supernovae, of the
    distance. BAO measure both D_M and D_H at each redshift. The survey's own values are placeholders.
    """
    if kind not in KINDS:
        raise unknown_name("kind", kind, KINDS)
    if kind in ("time-delays", "candles"):
        raise InputError(
            f"Redshifts and errors do not describe {kind}. Give a table: --survey FILE:kind={kind}."
        )
    z, texts = _redshifts(redshifts), [text.strip() for text in error.split(",")]
    if len(texts) not in (1, len(z)):
        raise InputError(f"Give one error, or one for each of the {len(z):,} redshifts, not {len(texts):,}.")
    relative = np.resize([text.endswith("%") for text in texts], len(z))
    errors = np.resize([parse_number(text.removesuffix("%")) for text in texts], len(z))
    if kind == "supernovae":
        sigma = np.where(relative, 0.05 / np.log(10), 1) * errors
        return cast(Supernovae, supernova_data(z, 0 * z, sigma, name=_NAME))

    def survey(sigma: Any) -> GaussianData:
        if kind == "hubble":
            return hubble_data(z, 1, sigma, name=_NAME)
        if kind in DISTANCE_KINDS:
            return distance_data(z, 1, sigma, kind=kind, name=_NAME)
        if kind == "growth":
            return growth_data(z, 1, sigma, name=_NAME)
        return bao_data(z.repeat(2), 1, sigma, quantity=["DM", "DH"] * len(z), name=_NAME)

    repeats = 2 if kind == "bao" else 1
    return survey(np.where(relative.repeat(repeats), predict(survey(1)) / 100, 1) * errors.repeat(repeats))


def _redshifts(text: str) -> Array:
    match text.split(":"):
        case [low, high, count] if count.strip().isdecimal() and len(count) < 9:
            if not 0 < int(count) <= MOST_ROWS:
                raise InputError(f"A survey may have from 1 to {MOST_ROWS:,} redshifts, not {int(count):,}.")
            return np.linspace(parse_number(low), parse_number(high), int(count))
        case [listed]:
            return np.array([parse_number(number) for number in listed.split(",")])
    raise InputError(f"Cannot read the redshifts {text!r}: write LOW:HIGH:COUNT, or a list with commas.")
