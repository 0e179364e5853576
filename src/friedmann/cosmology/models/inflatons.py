"""Potentials of the inflaton, with φ in reduced Planck masses."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.model import Model
from friedmann.parameters.priors import LogUniform


def starobinsky(phi: Array) -> Array:
    """R² inflation: V ∝ [1 − exp(−√(2/3) φ)]²."""
    return e_model(phi, np.ones(1))


def t_model(phi: Array, alpha: Array) -> Array:
    """An α-attractor with V ∝ tanh²(φ/√(6α))."""
    return np.asarray(np.tanh(phi / np.sqrt(6 * alpha)) ** 2)


def e_model(phi: Array, alpha: Array) -> Array:
    """An α-attractor with V ∝ [1 − exp(−√(2/3α) φ)]²."""
    return np.asarray(np.expm1(-np.sqrt(2 / (3 * alpha)) * phi) ** 2)


def natural_inflation(phi: Array, f: Array) -> Array:
    """An axion with V ∝ 1 + cos(φ/f)."""
    return np.asarray(np.cos(phi / (2 * f)) ** 2)


def _on_the_plateau(alpha: Array) -> Array:
    return np.asarray(np.minimum(30, 20 * np.sqrt(alpha)))


def _near_the_top(f: Array) -> Array:
    return np.asarray(1e-4 * f)


def models(lcdm: Model) -> Iterator[Model]:
    """Each on top of ΛCDM."""
    alpha, f = {"alpha": LogUniform(0.01, 100)}, {"f": LogUniform(3, 100)}
    for potential, title, citation, start, priors in (
        (starobinsky, "Starobinsky inflation", "Starobinsky1980", 10.0, {}),
        (t_model, "T-model inflation", "Kallosh2013", _on_the_plateau, alpha),
        (e_model, "E-model inflation", "Kallosh2013", _on_the_plateau, alpha),
        (natural_inflation, "Natural inflation", "Freese1990", _near_the_top, f),
    ):
        yield replace(
            lcdm.with_inflation(potential, phi_start=start, **priors),  # type: ignore[arg-type]
            name=potential.__name__.replace("_", "-"),
            title=title,
            description=str(potential.__doc__),
            formulas=(),
            labels={name: {"alpha": r"\alpha", "f": r"f/M_\mathrm{Pl}"}[name] for name in priors},
            citations=(citation,),
        )
