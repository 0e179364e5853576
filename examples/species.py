"""A species with equations of its own: fluid dark radiation that drags on dark matter (arXiv:1505.03542).

It needs the Boltzmann solver. The posterior is `fr.fit(dragging, ["planck", "desi-dr2"])`.
"""

import friedmann as fr


def density(z, Omega_gamma, N_dr):
    return N_dr * 7 / 8 * (4 / 11) ** (4 / 3) * Omega_gamma * (1 + z) ** 4


def equations(delta, theta, theta_c, h_prime, k, a, aH, rho, rho_c, Gamma):
    drag = Gamma / a * (theta - theta_c)
    return {
        "delta": -4 / 3 * (theta + h_prime / 2),
        "theta": k**2 * delta / 4 - 3 * rho_c / (4 * rho) * drag,
        "theta_c": -aH * theta_c + drag,
    }


def stress_energy(delta, theta, rho):
    return {"delta_rho": rho * delta, "momentum": 4 / 3 * rho * theta, "delta_p": rho * delta / 3}


def start(delta_gamma, theta_gamma):
    return {"delta": delta_gamma, "theta": theta_gamma}


dragging = fr.load_model("lcdm").with_species(
    equations, stress_energy, start, density=density, N_dr=fr.Uniform(0.01, 2), Gamma=fr.Uniform(0, 2e-7)
)

if __name__ == "__main__":
    print(fr.spectrum(dragging, {"N_dr": 0.3, "Gamma": 3e-8, "H0": 69.8, "omega_cdm": 0.126}))
