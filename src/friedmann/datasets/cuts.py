"""Cuts on the catalogue's data. A dataset labels its rows, a Cut chooses among them, and the rest are left
out of the covariance too, which marginalises over them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self, cast

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.cmb.cuts import band_labels, with_bands
from friedmann.datasets.cmb.likelihood import CMBLikelihood
from friedmann.datasets.dataset import Dataset
from friedmann.datasets.noise import Noise
from friedmann.datasets.shear.likelihood import CosmicShear
from friedmann.datasets.supernovae import Supernovae
from friedmann.datasets.surveys.profiles import ProfiledClustering
from friedmann.datasets.surveys.tracers import tracers
from friedmann.datasets.user.specs import CUTS
from friedmann.errors import InputError, unknown_name
from friedmann.tables.cells import plain_name, to_number

EACH = "each"
# Each limit: the label that it acts on, the test that a row must pass, and how a title prints it.
_LIMITS = {
    "z_min": ("z", np.greater, "z >"),
    "z_max": ("z", np.less_equal, "z ≤"),
    "ell_min": ("ell", np.greater_equal, "ℓ ≥"),
    "ell_max": ("ell", np.less_equal, "ℓ ≤"),
}
# Nodes of a spline through the supernovae, each of which rests on those at other redshifts too.
_SPLINES = ("union3", "union3.1")


@dataclass(frozen=True)
class Cut:
    """Limits by their names, and the tracers, surveys or spectra to keep (`only`) and to leave out."""

    limits: Mapping[str, float]
    only: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()

    @classmethod
    def read(cls, name: str, options: Mapping[str, str], labels: Mapping[str, Array]) -> Self:
        """The options of the dataset `name`, whose rows have these labels."""
        usable = [cut for cut in CUTS if (_LIMITS[cut][0] if cut in _LIMITS else "tracer") in labels]
        why = f"has these cuts: {', '.join(usable)}" if usable else "is compressed, with no rows to leave out"
        for option in options:
            if option not in CUTS:
                raise InputError(f"{name}: {unknown_name('cut', option, CUTS)}")
            if option not in usable:
                raise InputError(f"{name} cannot be cut by {option}: it {why}.")
        limits = {}
        for option in (option for option in _LIMITS if option in options):
            if (limit := to_number(options[option])) is None or not np.isfinite(limit):
                raise InputError(f"{name}: {option} must be a number, not {options[option]!r}.")
            limits[option] = limit
        known = {plain_name(tracer): tracer for tracer in np.asarray(labels.get("tracer", ())).tolist()}

        def chosen(option: str) -> tuple[str, ...]:
            texts = {
                plain_name(text): text for text in options.get(option, "").split(",") if option in options
            }
            if option == "drop" and EACH in texts:
                raise InputError(
                    f"drop={EACH} stands alone, and makes a fit for each: give it to friedmann grid."
                )
            for text in (text for key, text in texts.items() if key not in known):
                raise InputError(f"{name}: {unknown_name('part', text, list(known.values()))}")
            return tuple(tracer for key, tracer in known.items() if key in texts)

        return cls(limits, chosen("only"), chosen("drop"))

    def kept(self, labels: Mapping[str, Array]) -> Array:
        """Which rows pass. Calibrators have no redshift that is used, and pass its limits."""
        kept = np.ones(len(next(iter(labels.values()))), dtype=bool)
        for option, limit in self.limits.items():
            label, passes, _ = _LIMITS[option]
            kept &= passes(labels[label], limit) | np.isnan(labels[label])
        if (names := labels.get("tracer")) is not None:
            kept &= np.isin(names, self.only or names) & ~np.isin(names, self.drop)
        return kept

    @property
    def options(self) -> str:
        """As --data takes it after a name."""
        texts = {option: f"{limit:.12g}" for option, limit in self.limits.items()}
        texts |= {"only": ",".join(self.only), "drop": ",".join(self.drop)}
        return "".join(f":{option}={text}" for option, text in texts.items() if text)

    @property
    def title(self) -> str:
        words = [f"{_LIMITS[option][2]} {limit:.12g}" for option, limit in self.limits.items()]
        words += [f"{' and '.join(self.only)} only"] * bool(self.only)
        return ", ".join([*words, *(f"no {tracer}" for tracer in self.drop)])


def row_labels(dataset: Any) -> dict[str, Array]:
    """Those of "z", "ell" and "tracer" that a dataset of the catalogue can be cut by."""
    if isinstance(dataset, CMBLikelihood):
        return band_labels(dataset)
    if isinstance(dataset, CosmicShear):
        return {"tracer": dataset.quantities}
    name, z = dataset.facts.name, getattr(dataset, "z", np.zeros(1))
    if name in _SPLINES or not np.ptp(z):
        return {}
    is_flow = dataset.form["flow"] if isinstance(dataset, Supernovae) else z > 0
    names = np.array(tracers(name, z))
    return {"z": np.where(is_flow, z, np.nan)} | ({"tracer": names} if len(names) else {})


def cut_dataset(dataset: Any, options: Mapping[str, str]) -> Dataset:
    """A dataset of the catalogue, under a name and a title that state the cut, if that removes anything."""
    labels, source = row_labels(dataset), dataset.source
    cut = Cut.read(source.name, options, labels)
    kept = cut.kept(labels)
    if kept.all():
        return cast(Dataset, dataset)
    source = replace(source, name=source.name + cut.options, title=f"{source.title} ({cut.title})")
    place = labels.get("z", labels.get("ell", kept))
    # Supernovae at one redshift would measure nothing but their own offset.
    if len(np.unique(place[kept & ~np.isnan(place)])) < 1 + isinstance(dataset, Supernovae):
        low, high = np.nanmin(place), np.nanmax(place)
        raise InputError(f"{source.name} leaves nothing to fit. The data run from {low:.4g} to {high:.4g}.")
    if isinstance(dataset, CMBLikelihood):
        return with_bands(dataset, kept, source)
    rows = dataset.with_rows(kept) if isinstance(dataset, Supernovae) else _with_rows(dataset, kept)
    return cast(Dataset, replace(rows, source=source))


def _with_rows(dataset: Any, kept: Array) -> Any:
    """For a dataclass whose arrays have an entry for each row."""
    cut: dict[str, Any] = {}
    for name, value in ((field.name, getattr(dataset, field.name)) for field in fields(dataset)):
        if isinstance(value, np.ndarray | Noise):
            cut[name] = value.marginal(kept) if isinstance(value, Noise) else value[kept]
    if isinstance(dataset, ProfiledClustering):
        # The rows of one profile share their redshift and tracer, and so their fate.
        starts = -np.cumsum([len(profile.axes) for profile in reversed(dataset.profiles)])[::-1]
        cut["profiles"] = tuple(
            each for each, start in zip(dataset.profiles, starts, strict=True) if kept[start]
        )
    return replace(dataset, **cut)


def each_left_out(dataset: Dataset, options: Mapping[str, str]) -> list[str]:
    """For drop=each: the names of the dataset under its other cuts, and then without each part in turn."""
    name, labels = dataset.facts.name, row_labels(dataset)
    if "tracer" not in labels:
        raise InputError(f"{name} has no named tracers or surveys to leave out in turn.")
    cut = Cut.read(name, {option: text for option, text in options.items() if option != "drop"}, labels)
    parts = list(dict.fromkeys(labels["tracer"][cut.kept(labels)].tolist()))
    if len(parts) < 2:
        raise InputError(f"{name}{cut.options} has fewer than two parts, so none can be left out in turn.")
    return [name + replace(cut, drop=drop).options for drop in [(), *zip(parts)]]
