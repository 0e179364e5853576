"""`friedmann data`: list, show and download datasets."""

import json as json_module
from typing import Any

from cyclopts import App

app = App(name="data", help="List the datasets, show what one holds, or download the large ones.")


def _print_table(header: list[str], rows: list[list[str]]) -> None:
    widths = [max(len(row[column]) for row in (header, *rows)) for column in range(len(header))]
    for row in (header, *rows):
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _is_partly_shown(dataset: Any) -> bool:
    """Whether the printed rows, read back as a table, would be another likelihood."""
    from friedmann.datasets.gaussian import AcousticScales, HubbleRates
    from friedmann.datasets.growth import Clustering, GrowthRates

    plain = type(dataset) in (HubbleRates, AcousticScales, Clustering, GrowthRates)
    return not plain or dataset.noise.whitening is not None or getattr(dataset, "fiducial", None) is not None


@app.command(name="list")
def list_datasets() -> None:
    """List the datasets that --data knows by name."""
    from friedmann.datasets.catalogue import CATALOGUE
    from friedmann.datasets.downloads import downloads

    rows = []
    for name, entry in CATALOGUE.items():
        present = all(downloads()[file].path.is_file() for file in entry.files)
        state = "built in" if not entry.files else "on disk" if present else "to download"
        rows.append([name, state, entry.description])
    _print_table(["name", "files", "content"], rows)


@app.command
def show(data: str, /, *, json: bool = False) -> None:
    """Show the measurements as a fit would read them.

    Parameters
    ----------
    data
        NAME[:CUT=VALUE]..., with the cuts z_min, z_max, ell_min, ell_max, only and drop.
        Or FILE[:OPTION=VALUE]... The options are kind (hubble, bao, supernovae, growth, luminosity,
        angular, sirens, time-delays or candles); the
        columns z, value and sigma, by name or number; asymmetric (mean or max); a matrix in a file (cov,
        inv_cov, sys or corr) and cov_scale; the cuts z_min and z_max; repeats; sheet; for BAO quantity,
        codes, rd_fid and correlation; for supernovae z_hel and scatter; for growth quantity and fiducial;
        for time-delays z_source; and for candles x, x_sigma, x_is_flux, deconvolve and label.
    json
        Print one JSON object, with the lists z, value and sigma, and the reading of a table.
    """
    from friedmann.datasets.loading import load_dataset
    from friedmann.datasets.user.specs import PARTLY_SHOWN
    from friedmann.progress import console

    dataset = load_dataset(data)
    facts = dataset.facts
    attributes = {"z": "z", "ell": "ell", "value": "measured", "sigma": "sigma", "quantity": "quantities"}
    columns: dict[str, list[Any]] = {
        key: getattr(dataset, name).tolist() for key, name in attributes.items() if hasattr(dataset, name)
    }
    if "sigma" not in columns and hasattr(dataset, "noise"):
        columns["sigma"] = dataset.noise.sigma.tolist()
    if json:
        empty = {"points": facts.points, "z": None, "value": None, "sigma": None}
        print(json_module.dumps(empty | columns | {"reading": facts.reading or None}))
    else:
        print(f"{facts.name}: {facts.points} measurement{'s' * (facts.points != 1)}")
        if _is_partly_shown(dataset):
            print(f"{PARTLY_SHOWN}.")
        if facts.reading:
            print(f"Read {facts.reading}")
        rows = zip(*columns.values(), strict=True)
        cells = [[cell if isinstance(cell, str) else f"{cell:.7g}" for cell in row] for row in rows]
        _print_table(list(columns), cells)
    for remark in facts.remarks:
        console.print(remark, soft_wrap=True, emoji=False, markup=False)


@app.command
def get(*names: str) -> None:
    """Download and check the files of large datasets, for use without a network.

    Parameters
    ----------
    names
        The datasets. With none, every file that the package can use.
    """
    from friedmann.datasets.catalogue import CATALOGUE
    from friedmann.datasets.downloads import data_file, downloads
    from friedmann.errors import unknown_name

    for name in names:
        if name not in CATALOGUE:
            raise unknown_name("dataset", name, CATALOGUE)
    for name in names:
        if not CATALOGUE[name].files:
            print(f"{name} is built in.")
    for file in (
        dict.fromkeys(file for name in names for file in CATALOGUE[name].files) if names else downloads()
    ):
        print(data_file(file))
