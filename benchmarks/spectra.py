"""The solver's accuracy against CAMB, and its speed against CAMB, CLASS++ and CLASS at its defaults.

Run `python benchmarks/spectra.py [accuracy] [early] [speed] [scatter]`. All four take five minutes of one
core, most of it in the peers. CAMB's spectra are kept in the cache. CLASS++ takes the name `classy`, so give
it an environment of its own (`pip install classy-community`), and name that one's python in CLASSPP_PYTHON.
"""

import json
import os
import resource
import subprocess
import sys
from statistics import median

os.environ["OMP_NUM_THREADS"] = "1"  # before CAMB loads

import camb
import numpy as np

import friedmann as fr
from friedmann.cmb.theory import Settings
from friedmann.datasets.cmb.likelihood import GaussianShape
from friedmann.storage import cache_folder, cached_arrays, fingerprint
from friedmann.theory import SPECTRUM_NAMES
from friedmann.theory.solver.request import run
from friedmann.theory.solver.settings import HIGH, STANDARD
from friedmann.theory.spectra import requests

FIDUCIAL = {
    "H0": 67.32,
    "omega_b": 0.022383,
    "omega_cdm": 0.12011,
    "logA": 3.0448,
    "n_s": 0.96605,
    "tau": 0.0543,
}
IN_CAMB = {
    "H0": 67.32,
    "ombh2": 0.022383,
    "omch2": 0.12011,
    "As": 1e-10 * np.exp(3.0448),
    "ns": 0.96605,
    "tau": 0.0543,
}
# Those of ACT's own analysis, apart from its recombination code.
ACT_PRECISION = {
    "lmax": 9000, "kmax": 10, "k_per_logint": 130, "lens_potential_accuracy": 8, "lens_output_margin": 2050,
    "lAccuracyBoost": 1.2, "min_l_logl_sampling": 6000, "DoLateRadTruncation": False,
}  # fmt: skip
PLANCK_PRECISION = {"lmax": 3200, "lens_potential_accuracy": 2}
STOCK = Settings(stock=True)
EARLY = {"f_EDE": 0.12, "log10_z_c": 3.56, "theta_i": 2.83}
EARLY_IN_CAMB = {
    "dark_energy_model": "EarlyQuintessence",
    "n": 3,
    "zc": 10**3.56,
    "fde_zc": 0.12,
    "theta_i": 2.83,
}
# The model, then the same values for friedmann, CAMB and CLASS++, which has no such field.
RACES = {
    "ΛCDM": ("lcdm", {}, {}, {}),
    "CPL": (
        "cpl",
        {"w0": -0.75, "wa": -0.85},
        {"w": -0.75, "wa": -0.85, "dark_energy_model": "ppf"},
        {"w0_fld": -0.75, "wa_fld": -0.85, "Omega_Lambda": 0},
    ),
    "Closed": (
        "lcdm",
        {"Omega_k": -0.044, "H0": 54},
        {"omk": -0.044, "H0": 54},
        {"Omega_k": -0.044, "H0": 54},
    ),
    "Axion": ("axion-ede", EARLY, EARLY_IN_CAMB, None),
    # The peers have none of these, and run ΛCDM.
    "Thawing": ("quintessence", {"lambda_phi": 1.0}, {}, None),
    "Vacuum Q": ("interacting", {"xi": -0.05}, {}, None),
    "Fluid Q": ("interacting-fluid", {"xi": -0.2}, {}, None),
    "Coupled": ("coupled-quintessence", {"alpha": 0.4, "beta": 0.05}, {}, None),
}
IN_CLASSPP = {
    "H0": 67.32, "omega_b": 0.022383, "omega_cdm": 0.12011, "A_s": IN_CAMB["As"], "n_s": 0.96605,
    "tau_reio": 0.0543, "N_ur": 2.0308, "N_ncdm": 1, "m_ncdm": 0.06, "output": "tCl,pCl,lCl",
    "lensing": "yes", "l_max_scalars": 2508, "non_linear": "hmcode", "threads": 1,
}  # fmt: skip
CLASSPP_CALL = """
import json, sys, time, classy
start = time.process_time()
solver = classy.Class()
solver.set(json.loads(sys.argv[1]))
solver.compute()
solver.lensed_cl(2508)
print(time.process_time() - start)
"""


def cambs(**options):
    def solve():
        results = camb.get_results(camb.set_params(**IN_CAMB | options, halofit_version="mead2020"))
        last = options["lmax"]
        lensed = results.get_lensed_scalar_cls(last, CMB_unit="muK")[2:, [0, 3, 1, 2]].T
        d_ell = np.vstack([lensed, results.get_lens_potential_cls(last)[2:, 0]])
        return {"d_ell": d_ell, "r_drag": np.array([results.get_derived_params()["rdrag"]])}

    name = fingerprint(camb.__version__, IN_CAMB | options)[:24]
    return cached_arrays(cache_folder("camb") / f"{name}.safetensors", solve)


def whitened(dataset, d_ell):
    """The band powers of a dataset's Gaussian parts, in units of their errors."""
    by_name, values = dict(zip(SPECTRUM_NAMES, d_ell, strict=True)), dict.fromkeys(dataset.parameters, 1.0)
    parts = [part for part in dataset.parts if isinstance(part.shape, GaussianShape)]
    models = ([bands.model(lambda w: w.apply(by_name), values) for bands in part.bands] for part in parts)
    return np.concatenate(
        [p.shape.noise.whitening @ np.hstack(m) for p, m in zip(parts, models, strict=True)]
    )


def accuracy():
    lensing = [
        "planck-lensing",
        "planck-pr4-lensing",
        "act-lensing",
        "act-planck-lensing",
        "act-planck-spt-lensing",
    ]
    data = {
        name: (fr.define("lcdm", [name]).datasets[0], settings)
        for name, settings in [("planck", STANDARD), ("p-act", HIGH)]
    }
    data |= {name: (fr.define("lcdm", ["planck", name]).datasets[1], STANDARD) for name in lensing}
    points = [
        ("lcdm", {}, {}),
        (
            "cpl",
            {"H0": 66.85, "w0": -0.75, "wa": -0.85},
            {"H0": 66.85, "w": -0.75, "wa": -0.85, "dark_energy_model": "ppf"},
        ),
        (
            "lcdm",
            {"H0": 65.2, "m_nu": 0.3, "N_massive": 3},
            {"H0": 65.2, "mnu": 0.3, "num_massive_neutrinos": 3},
        ),
    ]
    for model, values, options in points:
        print(f"δᵀC⁻¹δ against CAMB for {model} {values}")
        theirs = cambs(**ACT_PRECISION, **options)["d_ell"]
        for name, (dataset, settings) in data.items():
            ours = fr.spectrum(model, FIDUCIAL | values, settings).d_ell
            print(f"  {name:24}{np.sum((whitened(dataset, ours) - whitened(dataset, theirs)) ** 2):.4f}")


def early():
    plain = fr.spectrum("lcdm", FIDUCIAL).d_ell / cambs(**PLANCK_PRECISION)["d_ell"][:, :2507]
    for share, log_z, angle, hubble, cdm in [
        (0.12, 3.56, 2.83, 72, 0.13),
        (0.05, 3.3, 1.5, 69, 0.124),
        (0.2, 4.1, 3.0, 71, 0.135),
    ]:
        values = {"f_EDE": share, "log10_z_c": log_z, "theta_i": angle, "H0": hubble, "omega_cdm": cdm}
        field = {
            "dark_energy_model": "EarlyQuintessence",
            "n": 3,
            "zc": 10**log_z,
            "fde_zc": share,
            "theta_i": angle,
        }
        ours, theirs = (
            fr.spectrum("axion-ede", FIDUCIAL | values),
            cambs(H0=hubble, omch2=cdm, **PLANCK_PRECISION, **field),
        )
        tt, _, ee, _, _ = np.sqrt(np.mean((ours.d_ell / theirs["d_ell"][:, :2507] / plain - 1) ** 2, axis=1))
        horizon = ours.derived["r_drag"] / theirs["r_drag"][0] - 1
        print(
            f"axion-ede over ΛCDM against CAMB at {values}: TT {tt:.3%}, EE {ee:.3%} rms; r_d {horizon:.4%}"
        )


def seconds(call, *arguments):
    """The processor time of this process and its children."""

    def spent():
        return sum(
            sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )

    before = spent()
    call(*arguments)
    return spent() - before


def call_ours(model, values, settings=STANDARD):
    """From the parameters to the spectra, past the cache."""
    (request,) = requests(fr.load_model(model), FIDUCIAL | values, settings)
    return run(request, time_limit=600).d_ell


def call_camb(options):
    planck = {"lmax": 2700, "lens_potential_accuracy": 1, "halofit_version": "mead2020"}
    return camb.get_results(camb.set_params(**IN_CAMB | options | planck)).get_lensed_scalar_cls(2508)


def classpp_seconds(options):
    if options is None or not (python := os.getenv("CLASSPP_PYTHON")):
        return np.nan
    return float(
        subprocess.check_output([python, "-I", "-c", CLASSPP_CALL, json.dumps(IN_CLASSPP | options)])
    )


def speed():
    print("Processor seconds a call, the median of three (one for CLASS++)")
    print(f"{'':8}friedmann     CAMB  CLASS++  CAMB/ours")
    for name, (model, values, in_camb, in_classpp) in RACES.items():
        call_ours(model, values)  # builds CLASS, and loads what the model needs
        turns = [(seconds(call_ours, model, values), seconds(call_camb, in_camb)) for _ in range(3)]
        ours, theirs = map(median, zip(*turns, strict=True))
        print(f"{name:8}{ours:9.2f}{theirs:9.2f}{classpp_seconds(in_classpp):9.2f}{theirs / ours:11.1f}")
    high = median(seconds(call_ours, "lcdm", {}, HIGH) for _ in range(3))
    stock = seconds(call_ours, "lcdm", {}, STOCK)
    print(f"ΛCDM in ACT's range: {high:.2f}. CLASS at its defaults, in Planck's: {stock:.2f}")


def scatter():
    """About a parabola, along the degeneracy of curvature and H0."""
    planck, line = fr.define("lcdm", ["planck"]).datasets[0], np.linspace(-1, 1, 5)
    for name, settings in {"ours": STANDARD, "at CLASS's defaults": STOCK}.items():
        points = [FIDUCIAL | {"Omega_k": -0.044 + 0.003 * x, "H0": 54 + 0.62 * x} for x in line]
        bands = np.array([whitened(planck, fr.spectrum("lcdm", point, settings).d_ell) for point in points])
        squares = np.linalg.lstsq(np.vander(line, 3), bands)[1].sum()
        print(f"Scatter of Planck's χ² in closed space, {name}: {2 * np.sqrt(squares / (len(line) - 3)):.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, early, speed, scatter)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
