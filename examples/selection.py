"""Supernovae from a magnitude-limited survey: a Gaussian fit is biased, and a network is not.

At high redshift only the supernovae that happen to be bright are found (Malmquist bias), so they seem nearer
than they are. A simulator has only to apply the same cut. Run this file, or:

    friedmann fit --simulator examples/selection.py:survey --data examples/selection.py:observed
"""

import numpy as np

import friedmann as fr

TRUTH = {"Omega_m": 0.3, "offset": 24.0}
EXPLOSIONS, SCATTER, LIMIT, SOFTNESS = 3000, 0.2, 23.6, 0.1
GRID = np.linspace(0, 1, 101)
EDGES = np.linspace(0.02, 1, 9)


def modulus(z, Omega_m):
    """5 log₁₀(H0 D_L / c) in flat ΛCDM."""
    steps = np.diff(GRID) / np.sqrt(Omega_m * (1 + (GRID[1:] + GRID[:-1]) / 2) ** 3 + 1 - Omega_m)
    return 5 * np.log10((1 + z) * np.interp(z, GRID, np.append(0, steps.cumsum())))


def catalogue(Omega_m, offset, rng):
    """The redshifts and magnitudes of the supernovae that are detected."""
    z = rng.uniform(EDGES[0], EDGES[-1], EXPLOSIONS)
    magnitude = modulus(z, Omega_m) + offset + rng.normal(0, SCATTER, EXPLOSIONS)
    detected = rng.random(EXPLOSIONS) < 1 / (1 + np.exp((magnitude - LIMIT) / SOFTNESS))
    return z[detected], magnitude[detected]


def summary(z, magnitude):
    """A catalogue of any length as 16 numbers: in each bin the count, and the mean Hubble residual."""
    bins = np.searchsorted(EDGES[1:-1], z)
    counts = np.bincount(bins, minlength=len(EDGES) - 1)
    totals = np.bincount(bins, magnitude - modulus(z, 0.5) - 24, minlength=len(counts))
    return np.concatenate([counts, totals / (counts + 1)])


@fr.simulator(Omega_m=fr.Uniform(0.05, 0.9), offset=fr.Uniform(23.8, 24.2))
def survey(Omega_m, offset, rng):
    return summary(*catalogue(Omega_m, offset, rng))


redshifts, magnitudes = catalogue(**TRUTH, rng=np.random.default_rng(1))
observed = summary(redshifts, magnitudes)


def compare(**options):
    """The posteriors of the Gaussian fit, which ignores the selection, and of the network."""
    gaussian = fr.fit("lcdm", fr.supernova_data(redshifts, magnitudes, SCATTER))
    return gaussian, fr.fit(survey, observed, **options)


if __name__ == "__main__":
    print(
        f"{len(redshifts)} of {EXPLOSIONS} supernovae are detected. The true Omega_m is {TRUTH['Omega_m']}."
    )
    for name, posterior in zip(("Gaussian fit", "network"), compare(), strict=True):
        found = posterior["Omega_m"]
        bias = (found.mean - TRUTH["Omega_m"]) / found.sd
        print(f"{name:>12}: {found.mean:.3f} ± {found.sd:.3f} ({bias:+.1f}σ from the truth)")
