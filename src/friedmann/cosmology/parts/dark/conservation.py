"""Whether the species and dark matter together conserve energy and momentum:

    δρ′ + 3aH (δρ + δp) + (ρ + p)θ + (ρ + p) h′/2 = 0,
    [(ρ + p)θ]′ + 4aH (ρ + p)θ − k² δp + (k² − 3K)(ρ + p)σ = 0.

Einstein's equations have no solution otherwise, and a Boltzmann code would return some spectrum all the same.
The terms in each perturbation and power of k must cancel by themselves.
"""

from collections.abc import Collection

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.dark.species import EARLIEST
from friedmann.cosmology.parts.dark.system import System
from friedmann.cosmology.parts.dark.terms import WAVENUMBER, Key, Terms, linear, perturbation
from friedmann.cosmology.parts.dark_energy import REDSHIFTS
from friedmann.errors import InputError

# Of the sum of the terms' sizes. It allows for the numerical slopes of coefficients, as do the few times.
_TOLERANCE, _FEW_TIMES = 5e-5, 8


def require_conservation(system: System, suspects: Collection[str]) -> None:
    """Refuse equations that fail, and name those of the `suspects` that could mend them."""
    given, stress, k = system.medium.given, system.stress, WAVENUMBER
    aH, rho_c = given["aH"], given["rho_c"]
    energy = stress["delta_rho"] + rho_c * perturbation("delta_c")
    momentum = stress["momentum"] + rho_c * perturbation("theta_c")
    inertia = system.total("rho") + system.total("p") + rho_c
    work, shear = 3 * aH * stress["delta_p"], (k**2 - 3 * given["K"]) * stress["shear"]
    laws = {
        "energy": (energy, [3 * aH * energy, work, momentum, inertia * perturbation("h_prime") / 2]),
        "momentum": (momentum, [4 * aH * momentum, -(k**2) * stress["delta_p"], shear]),
    }
    slopes = system.slopes | {"eta": perturbation("eta_prime")}
    # Dark matter that feels no force stays at rest in this gauge, so an equation may leave its velocity out.
    at_rest = linear(slopes["theta_c"], "theta_c").names == ["theta_c"]
    for law, (conserved, pieces) in laws.items():
        for key, weight in conserved.coefficients.items():
            (name,), power = key
            pieces += [weight * k**power * slopes[name], Terms({key: system.medium.prime(weight)})]
        for key in dict.fromkeys(key for piece in pieces for key in piece.coefficients):
            if at_rest and key[0] == ("theta_c",):
                continue
            terms = [piece.coefficients.get(key, 0) + np.zeros(len(aH)) for piece in pieces]
            miss, size = np.sum(terms, axis=0), np.sum(np.abs(terms), axis=0)
            if (off := (abs(miss) > _TOLERANCE * size) & (REDSHIFTS < EARLIEST)).sum() > _FEW_TIMES:
                worst = int(np.argmax(np.where(off, abs(miss) / (size + 1e-300), 0).round(2)[::-1]))
                written = [name for species in suspects for name in system.written[species]]
                remedies = _remedies(system, conserved, written, key, miss, -1 - worst)
                raise InputError(
                    f"The equations of {' and '.join(suspects)} do not conserve {law}: the terms in "
                    f"{_term(*key)} do not cancel, from z = {REDSHIFTS[off].max():.3g} to "
                    f"{abs(REDSHIFTS[off].min()):.3g}. {remedies}"
                )


def _term(factors: tuple[str, ...], power: int) -> str:
    return {0: "", 1: "k "}.get(power, f"k^{power} ") + factors[0]


def _remedies(system: System, conserved: Terms, written: list[str], key: Key, miss: Array, time: int) -> str:
    """The coefficient that each equation would need, at one time, if it alone were at fault."""
    remedies = []
    for ((name,), power), weight in conserved.coefficients.items():
        if name in written:
            own = key[0], key[1] - power
            has = system.slopes[name].coefficients.get(own, 0) + np.zeros(len(miss))
            with np.errstate(all="ignore"):
                needs = (has - miss / weight)[time]
            remedies.append(
                f"the equation for {name} needs {needs:.4g} {_term(*own)} in place of {has[time]:.4g}"
            )
    if not remedies:
        return "See to the density and the stress-energy."
    return f"If the stress-energy is right, then at z = {abs(REDSHIFTS[time]):.3g} {', or '.join(remedies)}."
