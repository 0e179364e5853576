"""Parts that add to the fluids, against the standard parameters that do the same."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

import friedmann as fr
from friedmann.cosmology.fluids import OMEGA_NU_H2, Addition
from friedmann.cosmology.growth import growth
from friedmann.cosmology.models.catalogue import MODELS
from friedmann.cosmology.parts.part import EVERYTHING, Clustering, Part
from friedmann.theory import Predictions

PLANCK = {"H0": [67.0, 72.0], "omega_b": 0.0224, "omega_cdm": 0.12, "m_nu": 0.06, "N_eff": 3.044}
Z = np.array([0, 0.5, 2.0])


def universes(model, **values):
    values = PLANCK | {"w0": -0.9} | values
    return Predictions(model, {name: np.broadcast_to(each, 2) for name, each in values.items()})


@dataclass(frozen=True)
class Extra(Part):
    kind: str
    omega: float
    power: int

    changes = EVERYTHING
    suffix = "extra"

    def addition(self, plain):
        today = self.omega / (plain.given["H0"] / 100) ** 2
        if self.kind == "radiation":
            return Addition(radiation=today)
        return Addition(**{self.kind: lambda rows, z: today[rows, None] * (1 + z) ** self.power})


@dataclass(frozen=True)
class AsBaryons(Part):
    changes = EVERYTHING

    def clustering(self, universes, z):
        return Clustering()


@pytest.mark.parametrize(
    ("part", "same"),
    [
        (Extra("cold", 0.02, 3), {"omega_cdm": 0.14}),
        (Extra("radiation", OMEGA_NU_H2, 4), {"N_eff": 4.044}),
        (Extra("other", OMEGA_NU_H2, 4), {"N_eff": 4.044}),
        (AsBaryons(), {}),
    ],
)
def test_an_addition_is_felt_as_a_standard_density_is(part, same):
    ours, theirs = universes(MODELS["wcdm"].with_part(part)), universes(MODELS["wcdm"], **same)
    for name in ("Omega_m", "Omega_de"):
        assert_allclose(ours.values[name], theirs.values[name], rtol=1e-12)
    assert_allclose(ours.early_N_eff, theirs.early_N_eff)
    assert_allclose(ours.r_d, theirs.r_d, rtol=1e-9)
    assert_allclose(ours.last_scattering.theta, theirs.last_scattering.theta, rtol=1e-9)
    assert_allclose(growth(ours, Z), growth(theirs, Z), rtol=2e-5)
    assert_allclose(ours[np.array([1])].e2(Z), theirs.e2(Z)[1:], rtol=1e-12)


@pytest.mark.parametrize("name", ["quintessence", "dgp", "holographic"])
def test_equations_that_would_miss_an_addition_refuse_it(name):
    with pytest.raises(fr.InputError, match="only standard matter"):
        universes(MODELS[name].with_part(Extra("cold", 0.02, 3)), lambda_phi=1, c=1).e2(Z)
