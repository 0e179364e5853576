"""friedmann models"""


def models() -> None:
    """List the built-in models, with their own parameters and the data that they can be fitted to."""
    from rich.console import Console
    from rich.table import Table

    from friedmann.cosmology.models.catalogue import MODELS
    from friedmann.cosmology.standard import DECLARED, STANDARD

    table = Table(box=None, header_style="bold", pad_edge=False)
    table.add_column("Model", no_wrap=True)
    table.add_column("Parameters", no_wrap=True)
    table.add_column("Data", no_wrap=True)
    table.add_column("Description", overflow="fold")
    for name, model in MODELS.items():
        flat = MODELS.get(name.removeprefix("o"))
        if flat is not model and flat is not None and flat.description == model.description:
            continue
        own = [p for p in dict.fromkeys([*model.parameters, *model.defaults]) if p != "Omega_k"]
        own = [p for p in own if p != "Omega_m" or p in model.defaults]
        settings = [f"{p}={model.defaults[p] if p in model.defaults else STANDARD[p].default}" for p in own]
        data = "late" if model.refusal("horizon") else "early" if model.refusal("spectra") else "spectra"
        data += "" if model.refusal("growth") else "\ngrowth"
        twin = MODELS.get(f"o{name}")
        names = f"{name}\n{twin.name}" if twin and twin.description == model.description else name
        table.add_row(names, "\n".join(settings), data, model.description)
    extensions = ", ".join(name for name, each in DECLARED.items() if each.symbol)
    console = Console(markup=False, highlight=False)
    console.print(table)
    console.print(
        "\nA leading o frees Omega_k. The data that a model can be fitted to go up to\n"
        "  late: H(z), BAO and supernovae; early: BBN and the CMB's summaries;\n"
        "  spectra: CMB spectra and lensing. With growth, it predicts fσ8 too.\n"
        f"Free more, as in --model lcdm+N_eff: {extensions}.\n"
        "Other bins: --model binned-w:0,0.5,1,2.\n"
        "Your own model: --model FILE.py:NAME, --w FORMULA or --e2 FORMULA."
    )
