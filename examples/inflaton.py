"""A hilltop potential, with reheating.

It needs the Boltzmann solver. The posterior is `fr.fit(hilltop, ["p-act", "desi-dr2", "bk18"])`.
"""

import friedmann as fr


def quartic(phi, mu):
    return (1 - (phi / mu) ** 4) ** 2


hilltop = fr.load_model("lcdm").with_inflation(
    quartic, phi_start=lambda mu: 0.01 * mu, mu=fr.LogUniform(5, 100), log10_T_reh=fr.Uniform(-2, 15)
)

if __name__ == "__main__":
    print(fr.spectrum(hilltop, {"mu": 20, "log10_T_reh": 10}))
