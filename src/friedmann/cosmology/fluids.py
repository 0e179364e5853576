"""Matter, photons and neutrinos, with CLASS's conventions."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from functools import cache
from typing import Self, TypeAlias

import numpy as np

from friedmann.arrays import Array, Values

T_CMB = 2.7255  # K
OMEGA_GAMMA_H2 = 2.47298e-5  # at T_CMB
OMEGA_B = 0.049  # where no early-time data measure it
_BOLTZMANN = 8.617333e-5  # eV/K
_MASSLESS_PER_PHOTON = 7 / 8 * (4 / 11) ** (4 / 3)
# The massive species are this warm, relative to photons, so that ω_ν = m_ν / 93.14 eV.
MASSIVE_TEMPERATURE = 0.71611
MASSIVE_N_EFF = MASSIVE_TEMPERATURE**4 / (4 / 11) ** (4 / 3)
OMEGA_NU_H2 = OMEGA_GAMMA_H2 * _MASSLESS_PER_PHOTON  # of one massless neutrino
_PER_SPECIES = OMEGA_NU_H2 * MASSIVE_N_EFF
# The mass, in eV, that equals about the mean momentum today.
_MOMENTUM = 3.15 * _BOLTZMANN * T_CMB * MASSIVE_TEMPERATURE
_STEPS = 256


@cache
def _mass_table() -> Array:
    """ρ(m) / (ρ(0) (1 + r)), with r = m over the mean momentum, as a cubic on each step of 1/(1 + r)."""
    share = (np.arange(_STEPS + 1)[:, None] + np.linspace(0, 1, 4)) / _STEPS
    momenta, weights = np.polynomial.laguerre.laggauss(60)
    weights = weights * momenta**2 / (1 + np.exp(-momenta))
    density = (
        np.hypot(momenta * share[..., None], 3.15 * (1 - share[..., None])) @ weights / (momenta @ weights)
    )
    return np.linalg.solve(np.vander(np.linspace(0, 1, 4)), density.T)


def _massive(mass: Array, one_plus_z: Array) -> Array:
    """ρ a³ of a species over its massless value today, from ρ ∝ ∫ q² √(q² + y²) / (e^q + 1) dq.

    A negative mass is the effective one: ρ(0) − [ρ(|m|) − ρ(0)].
    """
    if mass.min(initial=0) < 0:
        return np.asarray(one_plus_z + np.sign(mass) * (_massive(abs(mass), one_plus_z) - one_plus_z))
    energy = one_plus_z + mass
    x = np.fmin(_STEPS * one_plus_z / energy, _STEPS)
    step = x.astype(int)
    x -= step
    total, *rest = (row.take(step, mode="clip") for row in _mass_table())
    for term in rest:
        total *= x
        total += term
    return np.asarray(total * energy)


def has_radiation(names: Container[str]) -> bool:
    """Whether a universe with these parameters has baryons, photons and neutrinos, or only Omega_m."""
    return "omega_cdm" in names


def baryons(values: Values) -> Array:
    """Ω_b, shape (N,)."""
    if has_radiation(values):
        return np.asarray(values["omega_b"] / (values["H0"] / 100) ** 2)
    return values.get("Omega_b", np.full(len(values["Omega_m"]), OMEGA_B))


def massive_species(values: Values) -> Array:
    """How many neutrinos share the mass m_nu equally: N_massive, by default one, and none if m_nu = 0."""
    return np.asarray(values.get("N_massive", 1.0) * (values["m_nu"] != 0))


def massive_share(values: Values) -> Array:
    """T⁴ of the massive species over the standard. As in CAMB, they cool if N_eff is too small for them."""
    return np.asarray(np.clip(values["N_eff"] / (MASSIVE_N_EFF * values.get("N_massive", 1.0)), 1e-9, 1))


def _mass(values: Values) -> Array:
    """Each species' mass over its mean momentum today; a single number if all rows agree."""
    mass = values["m_nu"] / values.get("N_massive", 1.0) / (_MOMENTUM * massive_share(values) ** 0.25)
    return np.asarray(mass[:1] if np.all(mass == mass[:1]) else mass)


def massive_neutrino_density(values: Values, z: Array) -> Array:
    """Ω h² of the massive neutrinos at z, (M,) or (N, M)."""
    per_species = _PER_SPECIES * (1 + z) ** 3 * _massive(_mass(values)[:, None], 1 + z)
    return np.asarray((massive_species(values) * massive_share(values))[:, None] * per_species)


def relic_density(mass: Array, temperature: float, z: Array) -> Array:
    """Ω h² of one neutrino of this mass in eV, at this share of the photons' temperature."""
    warmth = temperature / MASSIVE_TEMPERATURE
    return np.asarray(_PER_SPECIES * warmth**4 * (1 + z) ** 3 * _massive(mass / (_MOMENTUM * warmth), 1 + z))


def massless_density_today(values: Values) -> Array:
    """Ω h² of photons and massless neutrinos."""
    massless = values["N_eff"] - MASSIVE_N_EFF * massive_species(values) * massive_share(values)
    return np.asarray(OMEGA_GAMMA_H2 * (1 + _MASSLESS_PER_PHOTON * massless))


# A density (R, M) in some rows (R,) of a batch, at redshifts (M,) or (R, M).
Density: TypeAlias = Callable[[Array, Array], Array]


@dataclass(frozen=True, eq=False)
class Addition:
    """What a part adds to the standard fluids of a batch, in units of today's critical density.

    Attributes:
        radiation: Shape (N,): today's density of whatever dilutes as a⁻⁴. It counts in Omega_r.
        cold: Dark matter beyond omega_cdm (1+z)³, of either sign. It clusters, and counts in Omega_m.
        warm: Matter that streams as massive neutrinos do. It counts in Omega_m.
        other: Anything else. Without early-time data Omega_m is given, so `cold` and `warm` must be 0 today.
    """

    radiation: Array | None = None
    cold: Density | None = None
    warm: Density | None = None
    other: Density | None = None

    @property
    def densities(self) -> list[Density]:
        return [each for each in (self.cold, self.warm, self.other) if each]


@dataclass(frozen=True, eq=False)
class Added:
    """The additions to a batch, for some of its rows."""

    additions: tuple[Addition, ...]
    rows: Array

    def __getitem__(self, rows: Array) -> "Added":
        return replace(self, rows=self.rows[rows])

    @property
    def radiation(self) -> Array:
        parts = (each.radiation[self.rows] for each in self.additions if each.radiation is not None)
        return sum(parts, np.zeros(len(self.rows)))

    def __call__(self, z: Array, kinds: tuple[str, ...] = ("cold", "warm", "other")) -> Array:
        """The sum (R, M) of these kinds."""
        densities = filter(None, (getattr(each, kind) for each in self.additions for kind in kinds))
        return sum((each(self.rows, z) for each in densities), np.zeros((len(self.rows), z.shape[-1])))


@dataclass(frozen=True, eq=False)
class Fluids:
    """Standard matter, radiation and neutrinos of N universes, in units of today's critical density.

    Attributes:
        today: Shape (K, N): cold matter, then massless radiation, then the massive neutrinos as if they had
            no mass. Those that no universe has are left off the end.
    """

    today: Array
    mass: Array

    @classmethod
    def of(cls, values: Values) -> Self:
        if not has_radiation(values):
            names = ("Omega_m", "Omega_r") if values["Omega_r"].any() else ("Omega_m",)
            return cls(np.array([values[name] for name in names]), np.zeros(1))
        h2 = (values["H0"] / 100) ** 2
        cold = values["omega_b"] + values["omega_cdm"]
        neutrinos = _PER_SPECIES * massive_species(values) * massive_share(values)
        return cls(np.array([cold / h2, values["Omega_r"], neutrinos / h2]), _mass(values))

    def __getitem__(self, rows: Array) -> "Fluids":
        return Fluids(self.today.take(rows, axis=1), self.mass if len(self.mass) == 1 else self.mass[rows])

    def at(self, one_plus_z: Array) -> Array:
        """The density at 1 + z, whose last axis runs over the universes."""
        density = self.today[0]
        if len(self.today) > 1:
            density = density + self.today[1] * one_plus_z
        if len(self.today) > 2:
            density += self.today[2] * _massive(self.mass, one_plus_z)
        return np.asarray(density * (one_plus_z * one_plus_z * one_plus_z))

    def __call__(self, z: Array) -> Array:
        """The density (N, M) at redshifts (M,) or (N, M)."""
        one_plus_z = 1.0 + z
        if z.ndim > 1 or len(self.mass) > 1:
            return np.ascontiguousarray(self.at(np.atleast_2d(one_plus_z).T).T)
        if len(self.today) == 1:
            return np.asarray(self.today.T * one_plus_z**3)
        shapes = np.array([np.ones(len(z)), one_plus_z, _massive(self.mass, one_plus_z)]) * one_plus_z**3
        return np.asarray(self.today.T @ shapes[: len(self.today)])
