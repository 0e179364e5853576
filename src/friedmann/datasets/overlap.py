"""Which data would count twice, in one fit or in a tension between two."""

import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.catalogue import CATALOGUE, instead
from friedmann.datasets.dataset import Dataset
from friedmann.errors import InputError
from friedmann.parameters.priors import Gaussian

# A year and letters, as in 2011fe, name one supernova in the whole sky. Other labels belong to a survey.
_DESIGNATION = re.compile(r"(19|20)\d\d[a-z]+")
_SAME_REDSHIFT = 0.005
# Results that are often taken as priors, beside the datasets' own rows: Riess et al. (2022), and Planck 2018
# VI, table 2, with and without lensing.
_QUOTED = {
    "sh0es": [("M_B", -19.253, 0.027)],
    "planck": [
        *(("H0", 67.36, 0.54), ("Omega_m", 0.3153, 0.0073), ("r_d", 147.09, 0.26), ("S8", 0.832, 0.013)),
        *(("H0", 67.27, 0.60), ("Omega_m", 0.3166, 0.0084), ("r_d", 147.05, 0.30), ("S8", 0.834, 0.016)),
        *(("H0", 67.4, 0.5), ("omega_cdm", 0.12, 0.0012), ("sigma8", 0.8111, 0.006), ("n_s", 0.9649, 0.0042)),
    ],
}


@dataclass(frozen=True)
class Contents:
    """What a dataset or a prior measures. `rows` is as `rows_of` gives it."""

    name: str
    fingerprint: str
    objects: frozenset[str]
    rows: Array
    load_names: Callable[[], Sequence[str]] = tuple

    @classmethod
    def of(cls, dataset: Dataset) -> "Contents":
        facts, load_names = dataset.facts, getattr(dataset, "load_names", tuple)
        return cls(facts.name, facts.fingerprint, facts.objects, rows_of(dataset), load_names)


def _code(quantity: str) -> int:
    """A quantity as a number, which a run can store. H at z = 0 is H0."""
    return zlib.crc32(("H" if quantity == "H0" else quantity).encode())


def rows_of(dataset: object) -> Array:
    """The redshift, quantity, value and error of each measurement, shape (4, N); none if it has no table."""
    columns = [getattr(dataset, name, ()) for name in ("z", "quantities", "measured", "sigma")]
    if len({np.shape(column) for column in columns}) > 1:
        return np.empty((4, 0))
    columns[1] = [_code(str(quantity)) for quantity in columns[1]]
    return np.array(columns, dtype=float)


def prior_contents(priors: Mapping[str, object]) -> list[Contents]:
    """Each Gaussian prior, as the one measurement that it is."""
    return [
        Contents(f"the prior on {name}", name, frozenset(), np.c_[[0, _code(name), prior.mean, prior.sd]])
        for name, prior in priors.items()
        if isinstance(prior, Gaussian)
    ]


def require_compatible(datasets: Sequence[Dataset], priors: Mapping[str, object] | None = None) -> None:
    """Refuse datasets, or priors beside them, that would count the same measurements twice."""
    data = [Contents.of(dataset) for dataset in datasets]
    for first, second in [*combinations(data, 2), *product(data, prior_contents(priors or {}))]:
        if reason := overlap(first, second):
            raise InputError(
                f"{first.name} and {second.name} cannot be combined: {reason}, which would count twice. "
                f"{instead(first.name, second.name)}"
            )


def overlap(first: Contents, second: Contents) -> str:
    """What the two share, in words; empty if they are independent."""
    if first.fingerprint == second.fingerprint:
        return "they are the same data"
    if shared := first.objects & second.objects:
        return f"they share {' and '.join(sorted(shared))}"
    if names := _shared_names(first, second):
        return f"they share {len(names)} of their supernovae (the first is {names[0]})"
    if len(z := first.rows[0, _repeated(first.rows, second.rows)]):
        return f"they share {len(z)} of their rows (the first at z = {z[0]:g})"
    return _quoted(first, second) or _quoted(second, first)


def _shared_names(first: Contents, second: Contents) -> list[str]:
    def plain(name: str) -> str:
        return re.sub(r"[\W_]", "", name.lower()).removeprefix("sn")

    if first.load_names is tuple or second.load_names is tuple:
        return []
    theirs = {plain(name): z for name, z in zip(second.load_names(), second.rows[0], strict=False)}
    shared = {
        key: name
        for name, z in zip(first.load_names(), first.rows[0], strict=False)
        if (key := plain(name))
        and key in theirs
        and (_DESIGNATION.fullmatch(key) or abs(z - theirs[key]) < _SAME_REDSHIFT * (1 + z))
    }
    return list(shared.values())


def _last_digit(numbers: Array) -> Array:
    """The place of each number's last decimal: 0.01 for 13.58, and 0 for a computed number."""
    decimals = np.arange(9)[:, None]
    return np.asarray(
        ((np.rint(numbers * 10.0**decimals) / 10.0**decimals == numbers) / 10.0**decimals).max(0)
    )


def _repeated(ours: Array, theirs: Array) -> Array:
    """Which of our rows above z = 0 are theirs, perhaps printed to other digits."""
    found = np.zeros(ours.shape[1], dtype=bool)
    for code in np.intersect1d(ours[1], theirs[1]):
        here, there = ((rows[1] == code) & (rows[0] > 0) for rows in (ours, theirs))
        # The values of a planned survey are all one placeholder.
        if here.any() and there.any() and not (here.sum() > 1 and np.ptp(ours[2, here]) == 0):
            found[here] = _repeated_values(ours[:, here], theirs[:, there])
    return found


def _repeated_values(ours: Array, theirs: Array) -> Array:
    """Rows of one quantity agree if z and the value do to the shorter's digits, and the errors roughly."""
    from scipy.spatial import KDTree

    scale = np.array([_SAME_REDSHIFT, np.median(ours[3]) / 3])
    distinct, firsts = np.unique(theirs[[0, 2]].T / scale, axis=0, return_index=True)
    z, _, value, sigma = np.stack(
        [ours, theirs[:, firsts[KDTree(distinct).query(ours[[0, 2]].T / scale)[1]]]], 1
    )
    z_step = 1.001 * np.maximum(*map(_last_digit, z)).clip(1e-9, 0.01)
    steps, error = np.array([*map(_last_digit, value)]), sigma.min(axis=0)
    # A number that was converted, as by a fiducial r_d, has lost its digits. Two mock surveys have none.
    tolerance = np.clip(0.501 * steps.max(axis=0), 0.02 * error * ((steps > 0).sum(axis=0) == 1), error / 3)
    same = (np.abs(z[0] - z[1]) <= z_step) & (np.abs(value[0] - value[1]) <= tolerance)
    same &= sigma.max(axis=0) <= np.where(steps.any(axis=0), 2, 1) * error
    # Independent measurements at one redshift, such as a mock's of a real survey, may agree by chance.
    below, above = np.searchsorted(np.sort(theirs[0]), [z[0] - z_step, z[0] + z_step])
    chance = ((above - below) * 2 * tolerance / np.hypot(*sigma)).sum() / np.sqrt(2 * np.pi)
    if same.sum() >= min(10 * chance, (above > below).sum() / 2, theirs.shape[1] / 2):
        return np.asarray(same)
    return np.asarray(same & (z[0] == z[1]) & (value[0] == value[1]))


def _quoted(ours: Contents, theirs: Contents) -> str:
    """Whether one of our numbers at z = 0, such as H0, is theirs, or that of a dataset which they overlap."""
    own = ours.rows[:, ours.rows[0] == 0]
    if ours.name in CATALOGUE or not own.size:
        return ""
    known = {theirs.name: theirs.rows[1:, theirs.rows[0] == 0]}
    for name, entry in CATALOGUE.items():
        if entry.source.objects & theirs.objects:
            rows = np.empty((4, 0)) if entry.files else rows_of(entry.build(entry.source))
            results = [(_code(quantity), *numbers) for quantity, *numbers in _QUOTED.get(name, [])]
            rows = rows[1:, (rows[0] == 0) | (rows[1] == _code("omega_b"))]
            known[name] = np.column_stack([rows, *results])
    for (name, rows), (_, code, value, sigma) in product(known.items(), own.T):
        if ((rows[0] == code) & (np.abs(rows[1:].T - [value, sigma]) < 0.1 * sigma).all(axis=1)).any():
            return f"{value:g} ± {sigma:g} is the result of {name}"
    return ""
