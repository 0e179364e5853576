"""friedmann predict"""

from pathlib import Path

from friedmann.errors import InputError


def predict(
    network: Path,
    table: Path | None = None,
    *,
    data: list[str] | None = None,
    model: str | None = None,
    out: Path = Path("predictions.csv"),
    overwrite: bool = False,
) -> int:
    """Means and widths for each dataset of a table, from a network that `train` saved.

    For example: `friedmann predict network mocks.csv --out results.csv`

    Parameters
    ----------
    network
        The run folder of `friedmann train`, or its network.safetensors.
    table
        One dataset per row, or one measurement per row under the columns dataset, z, value and sigma.
    data
        In place of a table: one dataset, named as for `fit`. Its covariance is checked too.
    model
        Refuse the network unless it was trained for this model. A flow needs it if the model is your own
        and has constraints.
    out
        The CSV file of results.
    overwrite
        Replace that file.
    """
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Choose another --out, or --overwrite.")
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in (network, table)):
        raise InputError(f"{out} is an input. Choose another --out.")

    from friedmann.jobs.predict import apply_network, prediction_report, write_predictions
    from friedmann.report.terminal import show

    predictions = apply_network(network, table, data, model)
    write_predictions(predictions, out)
    show(prediction_report(predictions))
    print(f"Table: {out}")
    return 0 if predictions.passed else 3
