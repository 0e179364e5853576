"""Fits to the CMB: their time, their calls of CLASS, and their results beside independent ones.

Run `python benchmarks/planck.py [PART ...]` on an idle machine. The default is `shipped users`.

  shipped    CPL on the CMB, DESI and DES with an empty cache and no compiler, beside the late-time benchmark.
  users      Five models of families that the shipped emulator never saw, with only CLASS built.
  outside    Two models beyond its region: 1% of early dark energy, and a hump at z = 3.
  published  The rows of the table in docs/cmb.md, but for early dark energy. It uses your cache.
  cobaya     The calls that Cobaya's Metropolis sampler would make for ΛCDM on Planck and DESI.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from commands import Commands
from late_time import COMMAND

import friedmann as fr
from friedmann.theory.solver.build import ensure_built

DESI = ["planck", "act-planck-lensing", "desi-dr2"]
ALL = [*DESI, "des-y5"]
# From a second-order expansion of CAMB 2.0.5 and the same likelihoods, by importance sampling.
CAMB_CPL = {"Omega_m": (0.3187, 0.0056), "H0": (66.85, 0.56), "w0": (-0.753, 0.057), "wa": (-0.848, 0.226)}
CAMB_DELTA_CHI2 = -20.4
COLUMNS = ("omega_b", "omega_cdm", "tau", "n_s", "H0", "sigma8")
CAMB_LCDM = {
    ("planck",): (
        (0.02236, 0.12016, 0.0541, 0.9649, 67.26, 0.8119),
        (0.00015, 0.00138, 0.0080, 0.0043, 0.61, 0.0076),
    ),
    ("planck", "planck-lensing"): (
        (0.02238, 0.11995, 0.0540, 0.9652, 67.35, 0.8109),
        (0.00015, 0.00120, 0.0075, 0.0041, 0.54, 0.0060),
    ),
    ("p-act",): (
        (0.02249, 0.11938, 0.0599, 0.9707, 67.60, 0.8148),
        (0.00011, 0.00122, 0.0061, 0.0037, 0.50, 0.0062),
    ),
    tuple(DESI): (
        (0.02255, 0.11770, 0.0618, 0.9712, 68.39, 0.8103),
        (0.00013, 0.00065, 0.0073, 0.0033, 0.30, 0.0054),
    ),
}
EXTENSIONS = [
    (["planck"], "A_lens", "0:10"),
    (["planck"], "alpha_s", "-1:1"),
    (["planck"], "m_nu", "0:5"),
    (DESI, "m_nu", "0:5"),
    (["planck"], "Omega_k", "-0.3:0.3"),
]


@fr.equation_of_state(w0=fr.Uniform(-3, 1), w1=fr.Uniform(-3, 2))
def logarithmic(z, w0, w1):
    return w0 + w1 * np.log1p(z) / (1 + np.log1p(z))


@fr.dark_energy(delta=fr.Uniform(-1, 4))
def emergent(z, delta):
    return 1 - np.tanh(delta * np.log10(1 + z))


@fr.dark_energy(first=fr.Uniform(-3, 3), second=fr.Uniform(-6, 3))
def polynomial(z, first, second):
    return 1 + first * z / (1 + z) + second * (z / (1 + z)) ** 2


@fr.dark_energy(height=fr.Uniform(-0.5, 1), centre=fr.Uniform(0.2, 1.5))
def bump(z, height, centre):
    return 1 + height * np.exp(-2 * (np.log1p(z) - np.log1p(centre)) ** 2 / 0.16)


@fr.potential(phi_i=fr.Uniform(0.05, 0.8))
def hilltop(phi):
    return 1 + np.cos(phi / 0.7)


@fr.dark_energy
def tracking(z, fluids, Omega_de):
    """Λ, and 1% of the matter and radiation back to z = 20,000."""
    return Omega_de + 0.01 * fluids * (z / (1 + z)) ** 3 / (1 + (z / 2e4) ** 5)


@fr.dark_energy
def hump(z):
    """Far more dark energy at z = 3 than any of the shipped calls has."""
    return 1 + 12 * np.exp(-4 * np.log((1 + z) / 4) ** 2)


USERS = [(model, ALL) for model in (logarithmic, emergent, polynomial, bump, hilltop)]
OUTSIDE = [(tracking, ALL), (hump, ["planck"])]


def gaps(found, reference):
    """How far means (in σ) and widths lie from the reference's."""
    pairs = ((name, found[name], *known) for name, known in reference.items())
    return ", ".join(f"{n} {(f[0] - mean) / sd:+.2f}σ {f[1] / sd - 1:+.0%}" for n, f, mean, sd in pairs)


def fit(model, data, **options):
    started, before = time.perf_counter(), sum(os.times()[:4])
    posterior = fr.fit(model, data, **options)
    emulator = posterior.details["emulator"]
    print(
        f"{getattr(model, 'name', model)} on {', '.join(data)}: {emulator['source']}, "
        f"{posterior.solver_calls} calls and {emulator['cached_calls']} cached, χ² off by "
        f"{emulator['chi2_error']:.3f} rms, passed: {posterior.passed}; "
        f"{time.perf_counter() - started:.0f} s, {sum(os.times()[:4]) - before:.0f} processor seconds",
        flush=True,
    )
    return posterior


def shipped():
    with tempfile.TemporaryDirectory() as scratch:
        commands, data = Commands(scratch, data=ALL), [word for name in ALL for word in ("--data", name)]
        commands.environment |= {"CC": "no-compiler", "CXX": "no-compiler"}

        def run(model):
            out = Path(tempfile.mkdtemp(dir=scratch))
            done = commands.python("-m", "friedmann", "fit", "--model", model, *data, "--out", out)
            assert done.status == 0, done.output
            return done, json.loads((out / "summary.json").read_text())["results"]["exact"]

        # The two take turns, so that a change in the machine's speed slows both.
        firsts, repeats, lates = [], [], []
        for _ in range(5):
            commands.empty_cache()
            (first, cpl), (again, _) = run("cpl"), run("cpl")
            firsts.append(first.seconds)
            repeats.append(again.seconds)
            lates += [commands.fit(*COMMAND, "--seed", str(seed)).seconds for seed in range(4)][1:]
        late, (_, lcdm) = np.median(lates), run("lcdm")
    print(f"cpl on {', '.join(ALL)}: {cpl['solver_calls']} calls, {first.megabytes:.0f} MB")
    for name, seconds in (("from an empty cache", np.median(firsts)), ("again", np.median(repeats))):
        print(f"  {name}: {seconds:.1f} s, {seconds / late:.1f} times the late-time {late:.1f} s")
    print("  " + gaps({name: (p["mean"], p["sd"]) for name, p in cpl["parameters"].items()}, CAMB_CPL))
    print(f"  Δχ² = {cpl['chi2_min'] - lcdm['chi2_min']:.1f}, and {CAMB_DELTA_CHI2} with CAMB", flush=True)


def users(models=USERS):
    built = ensure_built().parent
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, FRIEDMANN_CACHE=cache):
        Path(cache, "class").symlink_to(built)
        for model, data in models:
            fit(model, data)


def outside():
    users(OUTSIDE)


def published():
    for data, reference in CAMB_LCDM.items():
        posterior = fit("lcdm", list(data))
        found = {name: (posterior[name].mean, posterior[name].sd) for name in COLUMNS}
        print("  " + ", ".join(f"{name} = {mean:.5g} ± {sd:.2g}" for name, (mean, sd) in found.items()))
        print("  " + gaps(found, dict(zip(COLUMNS, zip(*reference, strict=True), strict=True))))
    for data, name, prior in EXTENSIONS:
        print(f"  {name}: {fit('lcdm', data, priors={name: prior})[name]}")


def cobaya():
    """It starts inside the posterior, with the true covariance, and the calibration is a fast parameter."""
    from cobaya.run import run
    from cobaya.theory import Theory

    from friedmann.cmb import theory
    from friedmann.theory.solver import settings as precision

    data, calls = ["planck", "desi-dr2"], []
    before = sum(os.times()[:4])
    posterior = fit("lcdm", data)
    ours, problem = sum(os.times()[:4]) - before, fr.emulate(fr.define("lcdm", data))
    slow = [name for name in problem.names if name != "A_planck"]

    class Boltzmann(Theory):
        params, speed = dict.fromkeys(slow), 0.3

        def calculate(self, state, want_derived=True, **values):
            calls.append(values)
            state["values"] = values

        def get_values(self):
            return self.current_state["values"]

    def log_posterior(A_planck, _self=None):
        return problem(_self.provider.get_values() | {"A_planck": A_planck})

    draws = posterior.draw(20_000)
    ranges = zip(problem.names, draws[0], draws.mean(axis=0), 20 * draws.std(axis=0), strict=True)
    options = {"covmat": np.cov(draws.T), "covmat_params": list(problem.names), "measure_speeds": False}
    info = {
        "theory": {"boltzmann": Boltzmann},
        "likelihood": {"data": {"external": log_posterior, "requires": ["values"], "speed": 300}},
        "params": {
            name: {"prior": [mean - half, mean + half], "ref": ref} for name, ref, mean, half in ranges
        },
        "sampler": {"mcmc": options | {"seed": 0}},
    }
    run(info | {"debug": 40})
    before = sum(os.times()[:4])
    theory.spectrum("lcdm", {"H0": np.random.default_rng().uniform(67, 68)}, precision.STANDARD)
    price = sum(os.times()[:4]) - before
    print(f"Cobaya: {len(calls):,} calls to R − 1 < 0.01. At our {price:.1f} s a call that is an estimated")
    print(f"  {len(calls) * price / 3600:.0f} processor hours, {len(calls) * price / ours:.0f} times ours")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["shipped", "users"]:
        {"shipped": shipped, "users": users, "outside": outside, "published": published, "cobaya": cobaya}[
            part
        ]()
