"""Bins, many parameters, a step, an equation or a moving redshift: each command beside CPL's on its data.

Run `python benchmarks/late_models.py [WORD...]` on an idle machine. Words choose the models whose names hold
them. All take about three minutes on two cores.
"""

import re
import sys
import tempfile

import numpy as np

import friedmann as fr


@fr.equation_of_state(**dict.fromkeys(["w1", "w2", "w3"], fr.Uniform(-3, 1)))
def three_bins(z, w1, w2, w3):
    """As a user might write it, with nothing to say where the steps are."""
    return np.select([z < 0.7, z < 1.4, z < 2.1], [w1, w2, w3], -1)


@fr.ode(
    {"density": 1},
    dark_energy=lambda density: density,
    w0=fr.Uniform(-2, 0),
    power=fr.Uniform(-1, 1),
)
def equation(z, density, w0, power):
    return 3 * (1 + w0) * density ** (1 + power / 4) / (1 + z) ** 2


@fr.dark_energy(**{f"c{n}": fr.Uniform(-1, 1) for n in range(1, 21)})
def smooth(z, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15, c16, c17, c18, c19, c20):
    """Twenty Chebyshev polynomials in the scale factor, for the logarithm of the density."""
    terms = c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15, c16, c17, c18, c19, c20
    angle = np.arccos(2 / (1 + z) - 1)
    return np.exp(sum(c * ((np.cos(n * angle) - 1) / n) for n, c in enumerate(terms, 1)))


@fr.likelihood(z_source=fr.Gaussian(1.2, 0.1))
def one_moving(universe, z_source):
    """A siren whose host has only a photometric redshift."""
    return -(((universe.D_L(z_source) - 8400) / 400) ** 2) / 2


Z = np.linspace(0.1, 2, 20)
D_M = 4283 * Z / (1 + 0.32 * Z)  # Mpc, near ΛCDM's


@fr.likelihood(shift=fr.Gaussian(0, 0.01))
def twenty_moving(universe, shift):
    return -np.sum(((universe.D_M(Z + shift) - D_M) / (0.03 * D_M)) ** 2) / 2


MODELS = {
    "three bins": "binned-w",
    "three bins, by hand": f"{__file__}:three_bins",
    "eight bins": "binned-w:" + ",".join(f"{edge:.4g}" for edge in np.linspace(0, 2.1, 9)),
    "20 smooth parameters": f"{__file__}:smooth",
    "spline-w": "spline-w",
    "sign-switching": "sign-switching",
    "a potential": "quintessence",
    "hu-sawicki": "hu-sawicki",
    "an ODE, holographic": "holographic",
    "an ODE, by hand": f"{__file__}:equation",
}
MOVING = {"a moving redshift": "one_moving", "20 moving redshifts": "twenty_moving"}
PLAN = {
    ("desi-dr2", "union3"): list(MODELS),
    ("desi-dr2", "union3", "planck-distance"): list(MODELS),
    ("desi-dr2", "pantheon+"): ["three bins", "sign-switching", *MOVING],
}


def main(commands, words):
    print("model                 seconds  times CPL's  processor s    MB  effective samples")
    for datasets, names in PLAN.items():
        if not (names := [name for name in names if not words or any(word in name for word in words)]):
            continue
        data = [word for dataset in datasets for word in ("--data", dataset)]
        cpl = np.median([commands.fit("--model", "cpl", *data, "--seed", str(n)).seconds for n in range(3)])
        print(f"{', '.join(datasets)}: CPL takes {cpl:.1f} s")
        for name in names:
            further = ["--data", f"{__file__}:{MOVING[name]}"] if name in MOVING else []
            run = commands.fit("--model", MODELS.get(name, "cpl"), *data, *further)
            size = re.search(r"effective samples +([\d,]+)", run.output)[1]
            print(
                f"{name:21} {run.seconds:7.1f} {run.seconds / cpl:12.1f} {run.processor_seconds:12.1f} "
                f"{run.megabytes:5.0f} {size:>18}{'  failed a check' * bool(run.status)}",
                flush=True,
            )


if __name__ == "__main__":
    from commands import Commands

    with tempfile.TemporaryDirectory() as scratch:
        main(Commands(scratch), sys.argv[1:])
