"""Make the emulator that ships with the package, from calls of CLASS for many late-time universes.

Run `python scripts/make_shipped_emulator.py [SCHEDULER]` whenever the solver's settings or the summaries
change. Finished calls are cached, so a killed run resumes. The universes scatter over two to three times the
widths that Planck leaves, with the standard extensions and four families of dark energy.
"""

import sys

import numpy as np
from scipy.optimize import brentq

import friedmann as fr
from friedmann.cosmology.models.catalogue import cpl, lcdm
from friedmann.cosmology.parts.tensors import LAST_MULTIPOLE
from friedmann.gaussian_process.pretrained import Pretrained
from friedmann.storage import fingerprint, save_arrays
from friedmann.theory import Predictions
from friedmann.theory.emulator import shipped
from friedmann.theory.emulator.blocks import DERIVED, Blocks
from friedmann.theory.emulator.summaries import Summaries, summarise
from friedmann.theory.solver import settings as precision
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.request import Spectrum
from friedmann.theory.spectra import complete, requests

# For each set of universes: how many there are, and their scatter.
SETS = {"wide": (300, 1.0), "narrow": (30, 0.8), "low tau": (8, 0.6)}
# For each precision: its settings and its universes.
TIERS = {
    "standard": (precision.STANDARD, ["wide", "low tau", "narrow"]),
    "high": (precision.HIGH, ["narrow"]),
}
# The data that weigh the errors.
DATA = ["planck", "act-planck-spt-lensing"]
# CLASS joins its own multipoles by splines, far further apart than these.
ELL = np.concatenate([np.arange(2, 60), np.arange(60, 200, 4), np.arange(200, 20000, 10)])


@fr.dark_energy
def step(z, w0, w1, z_step):
    """w passes from w0 today to w1 before z_step."""
    x = 4 * (np.log1p(z) - np.log1p(z_step))
    return np.exp(3 * (1 + w0) * np.log1p(z) + 0.75 * (w1 - w0) * np.logaddexp(0, x))


@fr.dark_energy
def wave(z, size, frequency, phase):
    """1 + w oscillates in the scale factor, and fades into the past."""
    a = 1 / (1 + z)
    return np.exp(size * a * np.sin(frequency * a + phase))


def dark_energy(rng, width):
    kind = rng.random()
    if kind < 0.3:
        return lcdm, {}
    if kind < 0.55:
        # Where BAO and supernovae leave room.
        w0 = rng.normal(-0.6, 0.45 * width)
        return cpl, {"w0": w0, "wa": -3.1 * (1 + w0) + rng.normal(0, 0.35)}
    if kind < 0.74:
        w0 = -1.1 + width * rng.uniform(-1.1, 0.9)
        return cpl, {"w0": w0, "wa": width * rng.uniform(-3, 1.5) * (rng.random() < 0.8)}
    if kind < 0.88:
        w0, w1 = rng.normal([-0.9, -1.3], [0.25 * width, 0.5 * width])
        return step, {"w0": w0, "w1": w1, "z_step": rng.uniform(0.2, 2)}
    return wave, {
        "size": rng.normal(0, 0.5 * width),
        "frequency": rng.uniform(2, 9),
        "phase": rng.uniform(0, 7),
    }


def universe(name, number):
    """A model and its values. Each has a seed of its own, so more calls extend the set."""
    rng, width = np.random.default_rng([list(SETS).index(name), number]), SETS[name][1]
    while True:
        model, values = dark_energy(rng, width)
        extra = rng.normal(0, 0.3 * width) * (rng.random() < 0.3)  # N_eff, along Planck's degeneracy
        tau = 0.057 + width * rng.uniform(-0.035, 0.045)
        if name == "low tau":  # posteriors reach the end of its prior
            tau = 0.01 + 0.0015 * number
        theta = rng.normal(1.0411 - 0.0023 * extra, 0.0008 * width)
        values |= {
            "omega_b": rng.normal(0.0224 + 0.0009 * extra, 0.0004 * width),
            "omega_cdm": rng.normal(0.12 + 0.014 * extra, 0.0036 * width),
            "n_s": rng.normal(0.967 + 0.038 * extra, 0.011 * width),
            "tau": tau,
            "logA": rng.normal(2.936 + 2 * tau + 0.04 * extra, 0.015 * width),
            "N_eff": 3.044 + extra,
        }
        if rng.random() < 0.35:
            values["alpha_s"] = rng.normal(0, 0.013 * width)
        if rng.random() < 0.3:
            values["A_lens"] = 1.1 + width * rng.uniform(-0.25, 0.35)
        if rng.random() < 0.3:
            values |= {"m_nu": 0.002 + 0.65 * width * rng.random() ** 2, "N_massive": 3.0}

        curvature = 0.0  # Ω_k h², which the geometrical degeneracy leaves free
        if rng.random() < (0.5 if model is lcdm else 0.2):
            curvature = width * (rng.uniform(-0.028, 0.008) if rng.random() < 0.7 else rng.normal(0, 0.003))

        def at(hubble, model=model, values=values, curvature=curvature):
            own = {"H0": hubble, "Omega_k": round(curvature / (hubble / 100) ** 2, 12)}
            return Predictions(model, complete(model, values | own))

        def miss(hubble, at=at, theta=theta):
            return at(hubble).last_scattering.theta[0] - theta

        lowest = 38.0 if curvature else 48.0
        if miss(lowest) < 0 < miss(105.0):
            found = at(round(brentq(miss, lowest, 105, xtol=0.01), 1))
            if (
                found.values["Omega_de"][0] > 0.1
                and summarise(found).early_share[0] < shipped.MOST_EARLY_SHARE
            ):
                return found


def call(tier, solver):
    """The universes of a tier, and their spectra."""
    settings, names = TIERS[tier]
    universes = [universe(name, number) for name in names for number in range(SETS[name][0])]
    asked = [requests(each.model, each.given, settings)[0] for each in universes]
    answers = solver.solve(asked, f"CLASS, {tier} precision")
    if failures := [answer.reason for answer in answers if not isinstance(answer, Spectrum)]:
        raise SystemExit(f"{len(failures)} calls failed, so the region has holes. {failures[0]}")
    return universes, answers


def arrays_of(universes, spectra):
    """The fields of `shipped.Calls`, by their paths."""
    summaries, end = [summarise(each) for each in universes], spectra[0].ell[-1]
    ell = np.append(ELL[end - 4 > ELL], end)
    arrays = {"ell": ell, "spectra": np.array([each.d_ell[:, ell - 2] for each in spectra], dtype=np.float32)}
    arrays |= {f"derived.{d.name}": np.array([each.derived[d.name] for each in spectra]) for d in DERIVED}
    arrays["summaries.early_share"] = np.concatenate([each.early_share for each in summaries])
    for kind in Summaries.KINDS:
        parts = [getattr(each, kind) for each in summaries]
        arrays |= {f"summaries.{kind}.{name}": np.concatenate([p[name] for p in parts]) for name in parts[0]}
    return arrays


def blocks_of(data):
    return Blocks.of(fr.define("lcdm", data).requirements)


def tensors(solver, r=0.05):
    """What tensors add to Planck's best fit, per unit of r."""
    without, together = solver.solve(requests(lcdm, {"r": [0, r]}, precision.STANDARD))
    return ((together.d_ell - without.d_ell)[:, : LAST_MULTIPOLE - 1] / r).astype(np.float32)


def write(tiers, tensors):
    """`tiers` holds the arrays of each."""
    arrays = {f"{tier}.{name}": array for tier, own in tiers.items() for name, array in own.items()}
    standard = shipped.Calls.stored(arrays, "standard")
    regression = Pretrained.fit(standard.summaries.inputs, standard.encode(blocks_of(DATA)))
    arrays |= {
        "regression.lengths": regression.lengths,
        "regression.noise": regression.noise,
        "tensors": tensors,
    }
    save_arrays(shipped.PATH, arrays, {"fingerprint": fingerprint(arrays)})
    for data in (DATA, ["p-act"]):
        errors = shipped.Approximation.learn(blocks_of(data), shipped.load()).left_out_errors
        median, high, worst = np.quantile(2 * np.linalg.norm(errors, axis=1), [0.5, 0.9, 1])
        print(
            f"Error in χ² on {data} at left-out calls: median {median:.3f}, 90% {high:.3f}, worst {worst:.3f}"
        )


if __name__ == "__main__":
    solver = Solver(*sys.argv[1:])
    write({tier: arrays_of(*call(tier, solver)) for tier in TIERS}, tensors(solver))
