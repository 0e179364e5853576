"""Quintessence that sets the mass of dark matter, which then feels a force 2β² times gravity's.

It needs the Boltzmann solver. The posterior is `fr.fit(coupled, ["planck", "desi-dr2"])`.
"""

import numpy as np

import friedmann as fr


def mass(phi, beta):
    return np.exp(-beta * phi)


@fr.potential(coupling=mass, start=1e-4, beta=fr.Uniform(0, 0.15), alpha=fr.Uniform(0, 1.4))
def coupled(phi, alpha):
    return phi**-alpha


if __name__ == "__main__":
    print(fr.spectrum(coupled, {"beta": 0.05, "alpha": 0.2, "H0": 67.5, "omega_cdm": 0.117}))
