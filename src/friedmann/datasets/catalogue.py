"""The datasets by name, and which of them may be fitted together."""

import inspect
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import cast

from friedmann.datasets import planck, surveys
from friedmann.datasets.dataset import Dataset
from friedmann.datasets.distance_priors import planck_distance
from friedmann.datasets.gaussian import GaussianData, Source
from friedmann.datasets.specs import split_table_spec
from friedmann.datasets.supernovae import Supernovae
from friedmann.errors import InputError, unknown_name
from friedmann.parameters.sources import load_object, split_spec


@dataclass(frozen=True)
class Entry:
    """A named dataset. `files` are the keys of `downloads()` that it reads."""

    source: Source
    description: str
    build: Callable[[Source], Dataset]
    files: tuple[str, ...] = ()


_GALAXIES = frozenset({"the chronometer galaxies"})
_DESI = frozenset({"DESI's galaxies and quasars"})
_SUPERNOVAE = frozenset({"nearby supernovae"})
_LADDER = frozenset({"the anchors and calibrating supernovae of the distance ladder"})
PLANCK_SKY = frozenset({"Planck's sky"})
_PANTHEON = ("Scolnic2022", "Brout2022")
_SYSTEMATICS = ("The chronometers' correlated systematics are applied to the 15 D4000 points alone.",)
_LADDER_H0 = (
    "The distance ladder's H0 assumes a smooth expansion below z = 0.15, and rests on nearby supernovae that "
    "the supernova samples also hold. With supernovae, or a very late transition, prefer pantheon+sh0es.",
)
_COMPRESSED = (
    "Planck's distance priors were derived in ΛCDM. They hold for models that change the expansion only "
    "after recombination; for others, and for free N_eff or m_nu, use the spectra (planck).",
)

_ENTRIES = (
    Entry(
        Source("chronometers", _GALAXIES, remarks=_SYSTEMATICS),
        "31 H(z) from cosmic chronometers, with correlated systematics",
        surveys.chronometers,
    ),
    Entry(
        Source("chronometers-2023", _GALAXIES, remarks=_SYSTEMATICS),
        "33 H(z): adds z = 0.75 and 1.26, and the total error at z = 0.47",
        surveys.chronometers,
    ),
    Entry(Source("desi-dr1", _DESI, ("DESI2024VI",)), "12 BAO distances from DESI DR1", surveys.desi),
    Entry(Source("desi-dr2", _DESI), "13 BAO distances from DESI DR2", surveys.desi),
    Entry(
        Source("pantheon+", _SUPERNOVAE, _PANTHEON),
        "1590 supernova light curves at z > 0.01",
        partial(surveys.pantheon, cepheids=False),
        surveys.PANTHEON_FILES,
    ),
    Entry(
        Source("pantheon+sh0es", _SUPERNOVAE | _LADDER, (*_PANTHEON, "Riess2022")),
        "Pantheon+ with 77 Cepheid calibrators; measures H0 and M_B",
        partial(surveys.pantheon, cepheids=True),
        surveys.PANTHEON_FILES,
    ),
    Entry(Source("union3", _SUPERNOVAE), "The Union3 supernovae, at 22 redshift nodes", surveys.union3),
    Entry(
        Source("des-dovekie", _SUPERNOVAE, ("Popovic2025",)),
        "1820 supernovae: the recalibrated DES five-year sample",
        surveys.dovekie,
        surveys.DOVEKIE_FILES,
    ),
    *(
        Entry(
            Source(name, PLANCK_SKY, planck.citations(low_ell)),
            description,
            partial(planck.planck, polarisation=polarisation, low_ell=low_ell),
            planck.files(low_ell),
        )
        for name, polarisation, low_ell, description in (
            ("planck", True, True, "Planck 2018 spectra: plik_lite TT, TE, EE and low-ℓ TT, EE"),
            ("planck-tt", False, True, "plik_lite TT and low-ℓ TT, EE: Planck's TT+lowE"),
            ("planck-high-ell", True, False, "plik_lite TT, TE, EE alone (ℓ ≥ 30); tau needs a prior"),
            ("planck-tt-high-ell", False, False, "plik_lite TT alone (ℓ ≥ 30); tau needs a prior"),
        )
    ),
    Entry(
        Source("sh0es", _LADDER, ("Riess2022",), _LADDER_H0),
        "H0 = 73.04 ± 1.04 from Cepheids and supernovae",
        partial(surveys.measured_parameter, parameter="H0", value=73.04, sigma=1.04),
    ),
    Entry(
        Source("cchp", _LADDER, ("Freedman2024",), _LADDER_H0),
        "H0 = 70.39 ± 1.94 from the tip of the red giant branch and supernovae",
        partial(surveys.measured_parameter, parameter="H0", value=70.39, sigma=1.94),
    ),
    Entry(
        Source(
            "bbn",
            citations=("Schoeneberg2024",),
            remarks=("The BBN value of omega_b assumes the standard expansion rate at nucleosynthesis.",),
        ),
        "omega_b = 0.02218 ± 0.00055 from nucleosynthesis; BAO then use the model's own r_d",
        partial(surveys.measured_parameter, parameter="omega_b", value=0.02218, sigma=0.00055),
    ),
    Entry(
        Source("planck-distance", PLANCK_SKY, ("Planck2018VI", "Chen2019"), _COMPRESSED),
        "Planck 2018 compressed to R, l_A and omega_b; needs no Boltzmann solver",
        planck_distance,
    ),
)
CATALOGUE = {entry.source.name: entry for entry in _ENTRIES}


def load_dataset(spec: str | os.PathLike[str] | Dataset) -> Dataset:
    """A dataset from its name, a table `FILE[:option=value]...`, or a likelihood `FILE.py:NAME`."""
    if isinstance(spec, Dataset):
        return spec
    if not isinstance(spec, str | os.PathLike):
        raise InputError(
            f"A {type(spec).__name__} is no dataset. Give a name, a file, a function under "
            "@friedmann.likelihood, or the result of hubble_data, bao_data or supernova_data."
        )
    if isinstance(spec, str) and is_name(spec):
        if spec not in CATALOGUE:
            raise unknown_name("dataset or file", spec, CATALOGUE)
        return CATALOGUE[spec].build(CATALOGUE[spec].source)
    return _load_file(os.fspath(spec))


def _load_file(spec: str) -> Dataset:
    from friedmann.datasets.files import read_data
    from friedmann.datasets.likelihood import likelihood

    if split_spec(spec) is None:
        file, options = split_table_spec(spec)
        return read_data(file, **options)
    loaded = load_object(spec)
    if isinstance(loaded, Dataset):
        return loaded
    if not inspect.isfunction(loaded):
        raise InputError(f"{spec} is a {type(loaded).__name__}, not a likelihood or a dataset.")
    return cast(Dataset, likelihood(loaded))


def require_compatible(datasets: Sequence[Dataset]) -> None:
    """Refuse datasets that would count the same measurements twice."""
    for first, second in combinations(datasets, 2):
        if reason := _overlap(first, second):
            raise InputError(
                f"{first.facts.name} and {second.facts.name} cannot be combined: {reason}, "
                "which would count twice. Use one of them."
            )


def _overlap(first: Dataset, second: Dataset) -> str:
    if first.facts.fingerprint == second.facts.fingerprint:
        return "they are the same data"
    if shared := first.facts.objects & second.facts.objects:
        return f"they share {' and '.join(sorted(shared))}"
    if isinstance(first, GaussianData | Supernovae) and isinstance(second, type(first)):
        keys = set(second.row_keys())
        if repeated := [z for z, key in zip(first.z, first.row_keys(), strict=True) if key in keys]:
            return f"they share {len(repeated)} of their rows (the first at z = {repeated[0]:g})"
    return ""


def is_name(spec: str, folder: Path = Path()) -> bool:
    """Whether `spec` is meant for the catalogue, rightly spelt or not. ./NAME is always a file."""
    return spec in CATALOGUE or not (re.search(r"[./\\:]", spec) or os.path.lexists(folder / spec))
