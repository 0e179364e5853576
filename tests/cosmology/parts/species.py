"""Two species as a user writes them: fluid radiation with a drag, and dark energy that exchanges momentum."""


def density(z, Omega_gamma, N_dr):
    return N_dr * 7 / 8 * (4 / 11) ** (4 / 3) * Omega_gamma * (1 + z) ** 4


def radiation(delta, theta, theta_c, h_prime, k, a, aH, rho, rho_c, Gamma):
    drag = Gamma / a * (theta - theta_c)
    return {
        "delta": -4 / 3 * (theta + h_prime / 2),
        "theta": k**2 * delta / 4 - 3 * rho_c / (4 * rho) * drag,
        "theta_c": -aH * theta_c + drag,
    }


def radiation_stress(delta, theta, rho):
    return {"delta_rho": rho * delta, "momentum": 4 / 3 * rho * theta, "delta_p": rho * delta / 3}


def like_photons(delta_gamma, theta_gamma):
    return {"delta": delta_gamma, "theta": theta_gamma}


def exchange(delta, theta, theta_c, h_prime, k, aH, E, w, rho, rho_c, Gamma):
    drag = Gamma * aH / E * (theta - theta_c)
    return {
        "delta": -(1 + w) * (theta + h_prime / 2)
        - 3 * aH * (1 - w) * (delta + 3 * aH * (1 + w) * theta / k**2),
        "theta": 2 * aH * theta + k**2 * delta / (1 + w) - drag / ((1 + w) * rho),
        "theta_c": -aH * theta_c + drag / rho_c,
    }


def exchange_stress(delta, theta, k, aH, w, rho):
    momentum = (1 + w) * rho * theta
    return {
        "delta_rho": rho * delta,
        "momentum": momentum,
        "delta_p": rho * delta + 3 * aH * (1 - w) * momentum / k**2,
    }


def at_rest():
    return {"delta": 0, "theta": 0}


RADIATION, EXCHANGE = (radiation, radiation_stress, like_photons), (exchange, exchange_stress, at_rest)
