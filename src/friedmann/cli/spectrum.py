"""`friedmann spectrum`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter


def spectrum(
    *,
    model: str = "lcdm",
    values: Annotated[list[str] | None, Parameter(name="--set")] = None,
    out: Path,
    ell_max: int = 2508,
    of: Literal["cmb", "matter", "cold", "weyl"] = "cmb",
    z: list[float] | None = None,
    linear: bool = False,
    overwrite: bool = False,
) -> None:
    """Write a model's lensed CMB spectra: columns ell TT TE EE BB PP. Or write its P(k).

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
    of
        The CMB; or P(k) of matter, of matter without neutrinos, or of the Weyl potential, with k in 1/Mpc.
    z
        The redshift of a column of P(k). Repeat it for more. The default is 0.
    linear
        Leave out the non-linear correction.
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
    if of != "cmb":
        k, z = np.geomspace(1e-4, 10, 501), z or [0.0]
        power = theory.matter_power(loaded, given, k=k, z=z, nonlinear=not linear, of=of)
        with atomic_path(out) as scratch:
            np.savetxt(
                scratch, np.c_[k, power.T], "%.6e", header=" ".join(["k", *(f"P(z={x:g})" for x in z)])
            )
        kind, unit = "linear" if linear else "non-linear", "1/Mpc" if of == "weyl" else "Mpc³"
        print(f"Wrote {out}: the {kind} P(k) of {loaded.name}, in {unit}.", *loaded.remarks, sep="\n")
        return
    if z:
        raise InputError("--z is a redshift of P(k). Add --of matter.")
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
