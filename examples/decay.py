"""A tenth of the dark matter decays into radiation, with a lifetime of 3.3 Gyr.

It needs the Boltzmann solver. Late-time data need none: `fr.fit("decaying-dark-matter", "desi-dr2")`.
"""

import friedmann as fr

if __name__ == "__main__":
    print(fr.spectrum("decaying-dark-matter", {"f_decay": 0.1, "Gamma_decay": 300}))
