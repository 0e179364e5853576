"""A law of gravity as tables for CLASS, and where its equations have no solution."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.part import Call, NoSpectra
from friedmann.cosmology.parts.resolution import resolve
from friedmann.errors import InputError

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background

_LOG_A = np.linspace(-9.2, 0, 921)
_LOG_K = np.linspace(np.log(1e-6), np.log(100), 129)  # of k in 1/Mpc
# Of a spline through every other node. CLASS keeps its sources at about those times and wavenumbers.
_MOST_MISFIT, _HARMLESS_MISFIT = 2e-3, 2e-5
_NEGLIGIBLE, _MOST_EARLY = 1e-6, 0.01
_LATE, _EARLY = np.array([0, 0.15, 0.3, 0.5, 0.8, 1.3, 2, 4, 10, 50]), np.array([1e3, 1e4])
SCALES = np.array([1e-3, 0.05, 2.0])  # 1/Mpc: those of the Sachs-Wolfe effect, of lensing, and the last
SINGULAR = "μ must stay below 2Σ, where the equations for the potentials are singular"


def _potentials(universes: "Background", z: Array, k: Array) -> Array:
    """μ and 2Σ − μ, which multiply Einstein's Ψ and Φ. Shape (2, N, M)."""
    gravity = universes.model.gravity
    mu, shape = gravity.law(universes, z, k), (len(universes), len(z))
    return np.array([np.broadcast_to(f, shape) for f in (mu, 2 * gravity.lensing(universes, z, k) - mu)])


def limits(universes: "Background") -> dict[str, Array]:
    scales = SCALES if universes.model.gravity.depends_on_scale else SCALES[:1]
    found = np.array([_potentials(universes, np.append(_LATE, _EARLY), k) for k in scales[:, None]])
    return {
        SINGULAR: (found[:, 1] <= 0).any(axis=(0, 2)),
        f"μ and Σ must be within {_MOST_EARLY:.0%} of 1 before z = {_EARLY[0]:.0f}, since the expansion and "
        "the initial conditions have Newton's constant": (
            abs(found[..., len(_LATE) :] - 1) > _MOST_EARLY
        ).any(axis=(0, 1, 3)),
    }


def prepare(universe: "Background", call: Call) -> None:
    """The tables of native/gravity.c, from the time at which the law first departs from Einstein's."""
    if call.settings.get("gauge") == "newtonian":
        raise InputError(f"The law of gravity of {universe.model.name} is solved in synchronous gauge only.")
    log_k = _LOG_K if universe.model.gravity.depends_on_scale else _LOG_K[::64]
    copies = universe[np.zeros(len(log_k), int)]
    table = _potentials(copies, np.expm1(-_LOG_A), np.exp(log_k)[:, None] * np.ones(len(_LOG_A)))
    misfit = _misfit(table, _LOG_A, "z", lambda log_a: np.expm1(-log_a))
    if len(log_k) > 3:
        _misfit(table.mT, log_k, "k", np.exp)
    if (table[1] <= 0).any():
        raise NoSpectra(SINGULAR)
    if not (departs := (abs(table - 1) > _NEGLIGIBLE).any(axis=(0, 1))).any():
        return
    first = min(int(departs.argmax()), len(_LOG_A) - 4)
    call.tables["gravity_times"] = _LOG_A[None, first : first + 1]
    for name, rows in zip(("gravity_mu", "gravity_nu"), table[..., first:], strict=True):
        call.tables[name] = np.column_stack([log_k, rows])
    # CLASS's integrator would stride over a quick change, and the Sachs-Wolfe source be kept too seldom.
    sharpness = max(misfit / _HARMLESS_MISFIT, 1)
    for name, stock, power in (
        ("tol_perturbations_integration", 1e-5, 1),
        ("perturbations_sampling_stepsize", 0.1, 1 / 3),
    ):
        call.settings[name] = float(call.settings.get(name, stock)) / sharpness**power


def _misfit(table: Array, nodes: Array, name: str, shown: Callable[[float], float]) -> float:
    rows = table.reshape(-1, len(nodes))

    def at(x: Array) -> Array:
        return rows[:, np.rint((x - nodes[0]) / (nodes[1] - nodes[0])).astype(int)]

    def refusal(x: float) -> str:
        return f"μ or Σ jumps, or is not finite, near {name} = {shown(x):.2g}: smooth it, as with tanh"

    return _MOST_MISFIT * resolve(at, nodes[::2], _MOST_MISFIT, refusal).misfit
