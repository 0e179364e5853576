"""A vacuum that feeds dark matter at Q = ξ H ρ_c ρ_de/(ρ_c + ρ_de), with its background and perturbations.

It needs the Boltzmann solver. The posterior is `fr.fit(interacting, ["planck", "desi-dr2"])`.
"""

import friedmann as fr


def transfer(z, E, rho_c, rho_de, xi):
    return xi * E * rho_c * rho_de / (rho_c + rho_de)


interacting = fr.load_model("lcdm").with_interaction(transfer, xi=fr.Uniform(-0.5, 0.5))

if __name__ == "__main__":
    print(fr.spectrum(interacting, {"xi": -0.2, "H0": 68.5, "omega_cdm": 0.107}))
