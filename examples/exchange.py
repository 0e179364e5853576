"""Equations of your own for the dark energy: it trades momentum with dark matter (arXiv:1902.05532).

It needs the Boltzmann solver. The posterior is `fr.fit(exchanging, "planck", fixed={"w0": -0.98})`.
"""

import friedmann as fr


def equations(delta, theta, theta_c, h_prime, k, aH, E, w, rho, rho_c, Gamma):
    drag = Gamma * aH / E * (theta - theta_c)
    at_rest = delta + 3 * aH * (1 + w) * theta / k**2
    return {
        "delta": -(1 + w) * (theta + h_prime / 2) - 3 * aH * (1 - w) * at_rest,
        "theta": 2 * aH * theta + k**2 * delta / (1 + w) - drag / ((1 + w) * rho),
        "theta_c": -aH * theta_c + drag / rho_c,
    }


def stress_energy(delta, theta, k, aH, w, rho):
    momentum = (1 + w) * rho * theta
    delta_p = rho * delta + 3 * aH * (1 - w) * momentum / k**2
    return {"delta_rho": rho * delta, "momentum": momentum, "delta_p": delta_p}


def start():
    return {"delta": 0, "theta": 0}


exchanging = fr.load_model("wcdm").with_species(equations, stress_energy, start, Gamma=fr.Uniform(0, 5))

if __name__ == "__main__":
    print(fr.spectrum(exchanging, {"Gamma": 1, "w0": -0.98}))
