"""A CMB likelihood with some of its band powers left out."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.cmb.lensing import Lensing
from friedmann.datasets.cmb.likelihood import (
    BandPowers,
    CMBLikelihood,
    GaussianShape,
    IndependentBands,
    trimmed_windows,
)
from friedmann.datasets.gaussian import Provenance
from friedmann.errors import InputError
from friedmann.theory.band_powers import Term


def band_labels(likelihood: CMBLikelihood) -> dict[str, Array]:
    """Each band's centre, and its spectrum: lowT and lowE below ℓ = 30, and for lensing the instrument."""
    names = []
    for part in likelihood.parts:
        for bands in part.bands:
            name = bands.instrument if bands.spectrum == "PP" else bands.spectrum
            names += [name if isinstance(part.shape, GaussianShape) else f"low{name[0]}"] * len(bands.ell)
    return {"ell": likelihood.ell.astype(float), "tracer": np.array(names)}


def with_bands(likelihood: CMBLikelihood, kept: Array, source: Provenance) -> CMBLikelihood:
    ends = np.cumsum([sum(len(bands.ell) for bands in part.bands) for part in likelihood.parts])
    parts = []
    for part, own in zip(likelihood.parts, np.split(kept, ends[:-1]), strict=True):
        if own.any() and not own.all() and not isinstance(part.shape, GaussianShape):
            raise InputError(
                f"{source.name}: the multipoles from 2 to 29 are kept or left out together. Cut at ℓ = 30."
            )
        parts += [part if own.all() else _cut_part(part, own)] if own.any() else []
    used = {
        name for part in parts for bands in part.bands for term in bands.terms for name in term.calibration
    }
    parameters = {name: prior for name, prior in likelihood.parameters.items() if name in used}
    cut = replace(likelihood, source=source, parts=tuple(parts), parameters=parameters)
    return replace(cut, form=partial(_cut_form, cut.form, kept)) if isinstance(cut, Lensing) else cut


def _cut_form(form: Any, kept: Array, corrected: bool, calibration: str) -> IndependentBands:
    return _cut_part(form(corrected, calibration), kept)


def _cut_part(part: IndependentBands, kept: Array) -> IndependentBands:
    assert isinstance(part.shape, GaussianShape)
    rows = np.split(kept, np.cumsum([len(bands.ell) for bands in part.bands])[:-1])
    bands = tuple(_cut_bands(each, own) for each, own in zip(part.bands, rows, strict=True) if own.any())
    return IndependentBands.gaussian(part.name, bands, part.shape.noise.marginal(kept))


def _cut_bands(bands: BandPowers, kept: Array) -> BandPowers:
    terms = []
    for term in bands.terms:
        if weights := {name: each[kept] for name, each in term.windows.weights.items() if each[kept].any()}:
            calibration = {name: power for name, power in term.calibration.items() if power}
            terms.append(Term(trimmed_windows(weights, term.windows.errors[kept]), calibration))
    columns = {name: getattr(bands, name) for name in ("ell", "measured", "offset", "to_d_ell")}
    cut = {name: column[kept] for name, column in columns.items() if np.ndim(column)}
    return replace(bands, terms=tuple(terms), **cut)
