"""Whether two finished fits share data, by the rules that keep datasets out of one fit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from friedmann.datasets.catalogue import CATALOGUE
from friedmann.datasets.loading import load_dataset
from friedmann.datasets.overlap import Contents, overlap, prior_contents
from friedmann.inference.posterior import Posterior
from friedmann.report.record import DataRecord, Record


def _names(data: DataRecord, wanted: bool) -> Sequence[str]:
    # The names in a published sample cost a read of its file, so runs do not keep them.
    if data.names is None and wanted:
        return Contents.of(load_dataset(data.name)).load_names()
    return data.names or ()


def _stored(posterior: Posterior, other: Posterior) -> list[Contents]:
    named = any(data.names for data in Record.of(other).data)
    return [
        Contents(
            data.name,
            data.hash,
            frozenset(data.objects),
            posterior.curves.get(f"rows/{number}", np.empty((4, 0))),
            partial(_names, data, named),
        )
        for number, data in enumerate(Record.of(posterior).data)
    ]


def _overlap(ours: Contents, theirs: Contents) -> str:
    """Runs of 0.2.0 keep only each row's redshift and a digest of its numbers."""
    pair = ours, theirs
    if len(ours.rows) == len(theirs.rows) == 2 and (same := np.isin(ours.rows[1], theirs.rows[1])).any():
        return f"they share {same.sum()} of their rows"
    if len(ours.rows) != len(theirs.rows) and not {ours.name, theirs.name} <= CATALOGUE.keys():
        z = [each.rows[0, each.rows[0] > 0].round(2) for each in pair]
        if np.intersect1d(*z).size:
            return (
                "they have redshifts in common, and the older run cannot show more until it is fitted again"
            )
    unknown = [np.vstack([each.rows[0], np.full((3, each.rows.shape[1]), np.nan)]) for each in pair]
    return overlap(
        *(x if len(x.rows) == 4 else replace(x, rows=rows) for x, rows in zip(pair, unknown, strict=True))
    )


def shared_data(first: Posterior, second: Posterior) -> str:
    """What the two fits share, in words; empty if their data are independent, or are not known."""
    data = _stored(first, second), _stored(second, first)
    priors = [prior_contents(Record.of(posterior).prior) for posterior in (first, second)]
    for ours, theirs in [*product(*data), *product(data[0], priors[1]), *product(priors[0], data[1])]:
        if ours.fingerprint == theirs.fingerprint:
            return f"both use {ours.name}"
        if reason := _overlap(ours, theirs):
            return f"of {ours.name} and {theirs.name}, {reason}"
    return ""
