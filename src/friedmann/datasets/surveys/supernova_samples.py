"""The published supernova samples."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.downloads import data_file, downloads
from friedmann.datasets.gaussian import Provenance
from friedmann.datasets.noise import Noise, correlated_noise
from friedmann.datasets.published import published_columns
from friedmann.datasets.reduction import reduced
from friedmann.datasets.supernovae import HUBBLE_FLOW, Supernovae, compress
from friedmann.storage import fingerprint


class _Rows(NamedTuple):
    """The arguments of `compress`, the rows of the table that they are, their names and their IDSURVEY."""

    z: Array
    z_hel: Array
    measured: Array
    calibration: Array
    kept: Array
    names: list[str]
    surveys: Array


@dataclass(frozen=True)
class Release:
    """A large sample: its table and covariance files, and how to read them."""

    files: tuple[str, str]
    read_table: Callable[[Path], _Rows]
    read_covariance: Callable[[Path, Path], Array]

    def rows(self) -> _Rows:
        return self.read_table(data_file(self.files[0]))

    def names(self) -> list[str]:
        return self.rows().names


def _columns(path: Path, delimiter: str | None = None) -> dict[str, Array]:
    """Numbers, but for the supernovae's names."""
    lines = np.loadtxt(path, dtype=str, delimiter=delimiter, encoding="utf-8").T
    return {name: np.array(cells, dtype=str if name == "CID" else float) for name, *cells in lines.tolist()}


def _square(path: Path) -> Array:
    """A matrix written as its size and then its entries."""
    entries = np.loadtxt(path)
    return entries[1:].reshape(int(entries[0]), -1)


def _pantheon_table(path: Path, cepheids: bool) -> _Rows:
    table = _columns(path)
    calibration = np.where(cepheids & (table["IS_CALIBRATOR"] == 1), table["CEPH_DIST"], np.nan)
    kept = np.flatnonzero((table["zHD"] > HUBBLE_FLOW) | np.isfinite(calibration))
    z, z_hel, measured, names = (table[name][kept] for name in ("zHD", "zHEL", "m_b_corr", "CID"))
    return _Rows(z, z_hel, measured, calibration[kept], kept, names.tolist(), table["IDSURVEY"][kept])


def _pantheon_covariance(table: Path, covariance: Path) -> Array:
    return _square(covariance)


def _des_table(path: Path) -> _Rows:
    table = _columns(path, ",")
    names, rows = table["CID"].tolist() if "CID" in table else [], np.arange(len(table["MU"]))
    return _Rows(
        table["zHD"], table["zHEL"], table["MU"], np.full(len(rows), np.nan), rows, names, table["IDSURVEY"]
    )


def _des_y5_covariance(table: Path, systematics: Path) -> Array:
    """The file holds the systematics alone."""
    return np.asarray(_square(systematics) + np.diag(_columns(table, ",")["MUERR_FINAL"] ** 2))


def _dovekie_covariance(table: Path, precision: Path) -> Array:
    """The file holds the upper triangle of the inverse, in single precision."""
    with np.load(precision) as stored:
        upper = np.zeros((stored["nsn"].item(),) * 2)
        upper[np.triu_indices(len(upper))] = stored["cov"]
    return np.linalg.inv(upper + np.triu(upper, 1).T)


_PANTHEON_FILES = (
    "supernovae/pantheon_plus/Pantheon+SH0ES.dat",
    "supernovae/pantheon_plus/Pantheon+SH0ES_STAT+SYS.cov",
)
PANTHEON = Release(_PANTHEON_FILES, partial(_pantheon_table, cepheids=False), _pantheon_covariance)
PANTHEON_SH0ES = Release(_PANTHEON_FILES, partial(_pantheon_table, cepheids=True), _pantheon_covariance)
DES_Y5 = Release(
    ("supernovae/des_sn5yr/DES-SN5YR_HD.csv", "supernovae/des_sn5yr/covsys_000.txt"),
    _des_table,
    _des_y5_covariance,
)
DOVEKIE = Release(
    ("supernovae/des_dovekie/DES-Dovekie_HD.csv", "supernovae/des_dovekie/covtot_inv_000.npz"),
    _des_table,
    _dovekie_covariance,
)


def _noise(name: str, release: Release) -> Noise:
    def factorised() -> dict[str, Array]:
        kept, paths = release.rows().kept, [data_file(file) for file in release.files]
        noise = correlated_noise(release.read_covariance(*paths)[np.ix_(kept, kept)], name)
        assert noise.whitening is not None
        return {"sigma": noise.sigma, "whitening": noise.whitening}

    arrays = reduced(f"{name}-noise", release.files, factorised)
    return Noise(arrays["sigma"], arrays["whitening"])


def downloaded(source: Provenance, release: Release) -> Supernovae:
    """A large sample, parsed and factorised once and then kept in the cache."""
    load_noise = partial(_noise, source.name, release)
    form = reduced(f"{source.name}-form", release.files, lambda: compress(*release.rows()[:4], load_noise()))
    digest = fingerprint(source.name, [downloads()[name].sha256 for name in release.files])
    return Supernovae(source, digest, form, load_noise, load_names=release.names)


def _union_noise(name: str) -> Noise:
    rows = published_columns(name)["covariance"]
    lower = np.zeros((len(rows), len(rows)))
    lower[np.tril_indices(len(rows))] = 1e-6 * np.concatenate(rows)
    return correlated_noise(lower + np.tril(lower, -1).T, name)


def union(source: Provenance) -> Supernovae:
    table, load_noise = published_columns(source.name), partial(_union_noise, source.name)
    z = np.array(table["z"])
    form = compress(z, z, np.array(table["value"]), np.full(len(z), np.nan), load_noise())
    return Supernovae(source, fingerprint(table), form, load_noise)
