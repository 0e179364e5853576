"""The spectrum emulator beside CLASS, on the box of the finite-temperature study.

Run `python benchmarks/emulator.py`. It takes half a minute, after 176 calls of CLASS if the cache lacks them.
"""

import resource
import sys
import time

import numpy as np

from friedmann.cmb.theory import AUTHORS
from friedmann.cosmology.models.catalogue import finite_temperature
from friedmann.studies.finite_temperature.design import FIDUCIAL, box_around
from friedmann.theory.emulator.box import Emulator
from friedmann.theory.solver.request import run
from friedmann.theory.spectra import requests

POINTS, SOLVER_CALLS = 800_000, 3


def main():
    box = box_around(FIDUCIAL)
    emulator = Emulator.train(finite_temperature, box, settings=AUTHORS)
    rng = np.random.default_rng(1)
    values = {name: rng.uniform(*ends, POINTS) for name, ends in box.items()}
    target = emulator.spectra(FIDUCIAL)[0, 0]

    start = time.perf_counter()
    emulator.distance(values, target)
    emulated = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)

    few = requests(
        finite_temperature, {name: column[:SOLVER_CALLS] for name, column in values.items()}, AUTHORS
    )
    start = time.perf_counter()
    for request in few:
        run(request, time_limit=120)
    solved = (time.perf_counter() - start) / SOLVER_CALLS

    errors = ", ".join(f"{error:.2f}" for error in np.sqrt(np.mean(emulator.errors**2, axis=0)))
    print(f"Error on {len(emulator.errors)} fresh calls (TT, TE, EE; rms norm over ell, muK^2): {errors}")
    print(f"{POINTS:,} distances: {emulated:.2f} s; peak memory {peak:.2f} GB")
    print(
        f"CLASS on one core: {solved:.2f} s a call, or {solved * POINTS / emulated:,.0f} emulated distances"
    )


if __name__ == "__main__":
    main()
