"""`friedmann spectrum`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def spectrum(
    *,
    model: str = "lcdm",
    values: Annotated[list[str] | None, Parameter(name="--set")] = None,
    out: Path,
    ell_max: int = 2508,
    linear: bool = False,
    overwrite: bool = False,
) -> None:
    """Write a model's lensed CMB spectra: columns ell TT TE EE BB PP.

    The first four are D_ell in muK^2. PP is the lensing potential's [L(L+1)]^2 C_L / 2 pi.

    Parameters
    ----------
    model
        A name from `friedmann models`, or FILE.py:NAME.
    values
        P=VALUE. Repeat it for more. Parameters that are not set take Planck's best fit.
    out
        The text file to write.
    ell_max
        The last multipole, up to 10000.
    linear
        Leave out the non-linear correction to lensing.
    overwrite
        Replace that file.
    """
    import numpy as np

    from friedmann.cmb import theory
    from friedmann.cosmology.models.loading import load_model
    from friedmann.errors import InputError
    from friedmann.parameters.assignments import parse_values
    from friedmann.storage import atomic_path
    from friedmann.theory.solver.settings import Settings
    from friedmann.theory.spectra import complete

    given = parse_values(values or ())
    if out.is_dir():
        raise InputError(f"--out names the file to write, but {out} is a folder.")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Choose another --out, or --overwrite.")
    loaded = load_model(model).switching_on(given)
    result = theory.spectrum(loaded, given, Settings(nonlinear=not linear, ell_max=ell_max))
    with atomic_path(out) as scratch:
        rows = np.column_stack([result.ell, *result.d_ell])
        np.savetxt(
            scratch,
            rows,
            fmt=["%d"] + ["%.10e"] * len(result.d_ell),
            header=" ".join(["ell", *result.by_name]),
        )
    used = {name: column[0] for name, column in complete(loaded, given).items()}
    print(
        f"Wrote {out}: {loaded.name} at", ", ".join(f"{name} = {value:.8g}" for name, value in used.items())
    )
    print(", ".join(f"{name} = {value:.6g}" for name, value in result.derived.items()))
    for remark in loaded.remarks:
        print(remark)
