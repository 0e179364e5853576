"""Cosmic shear of DES Y3 and KiDS-1000: the fit, and a point's cost beside CCL's projection.

Run `python benchmarks/shear.py`, with `pip install pyccl`. Name a new folder in FRIEDMANN_CACHE to count the
calls of an empty cache. With `--point`, the fit is left out.
"""

import resource
import sys
import time

import numpy as np
import pyccl
from astropy.io import fits

import friedmann as fr
from friedmann.datasets.downloads import data_file
from friedmann.datasets.shear.tables import ARCMINUTES, FILES

SURVEYS, POINTS, REPEATS = ["des-y3-shear", "kids-1000-shear"], 20_000, 5


def ccl_projection():
    """Processor seconds for the 25 C_ℓ at 70 multipoles and DES's ξ±, with distances and P(k, z) given."""
    cosmology = pyccl.CosmologyVanillaLCDM(transfer_function="eisenstein_hu")
    cosmology.compute_nonlin_power()
    tables = {
        bins: fits.getdata(data_file(FILES[0]), f"nz_source_{name}")
        for name, bins in (("des", 4), ("kids", 5))
    }
    ell, degrees, times = np.geomspace(1, 1e5, 70), np.sqrt(ARCMINUTES[1:] * ARCMINUTES[:-1]) / 60, []
    for _ in range(REPEATS):
        start = time.process_time()
        for bins, table in tables.items():
            z = table["Z_MID"].astype(float)
            sources = [(z, table[f"BIN{i + 1}"].astype(float)) for i in range(bins)]
            tracers = [
                pyccl.WeakLensingTracer(cosmology, dndz=each, ia_bias=(z, 0.5 + 0 * z), n_samples=len(z))
                for each in sources
            ]
            for i, j in zip(*np.triu_indices(bins), strict=True):
                spectrum = pyccl.angular_cl(cosmology, tracers[i], tracers[j], ell)
                for kind in ("GG+", "GG-") if bins == 4 else ():
                    pyccl.correlation(cosmology, ell=ell, C_ell=spectrum, theta=degrees, type=kind)
        times.append(time.process_time() - start)
    return min(times)


def main():
    if "--point" not in sys.argv:
        start = time.perf_counter()
        posterior = fr.fit("lcdm", SURVEYS)
        seconds = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        print(
            f"S8 = {posterior['S8']}, ln Z = {posterior.log_evidence:.2f}; checks passed: {posterior.passed}"
        )
        print(f"{posterior.solver_calls} calls of CLASS, {seconds:.0f} s, peak memory {peak:.2f} GB")
    problem = fr.emulate(fr.define("lcdm", SURVEYS))
    points = problem.space.sample(np.random.default_rng(0), POINTS)
    start = time.process_time()
    problem.chi2(points)
    batched = (time.process_time() - start) / POINTS
    start = time.process_time()
    for point in points[:200]:
        problem(point)
    alone, theirs = (time.process_time() - start) / 200, ccl_projection()
    print(f"CCL {pyccl.__version__}, the projection alone: {1e3 * theirs:.0f} ms")
    for how, ours in (("in a batch", batched), ("alone", alone)):
        print(f"A whole point {how}: {1e3 * ours:.3f} ms, or 1/{theirs / ours:.0f} of that")


if __name__ == "__main__":
    main()
