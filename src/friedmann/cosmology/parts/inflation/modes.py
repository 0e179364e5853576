"""The exact equations of the curvature's and the tensors' modes, from the Bunch-Davies vacuum:

    d(m dR/dN)/dN + m (k/aH)² R = 0,   with m = a³H u² for the curvature, and a³H for the tensors.

Steps are those of Magnus's method of fourth order. They integrate m and 1/m, and so feel every feature.
"""

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.inflation.rolling import BRIEF, FLAT, LEAD, SHARP, Rolling

SPACING = 0.005  # e-folds
_INSIDE, _OUTSIDE = np.log(100), 12.0  # e-folds before and after a mode crosses the horizon
# The modes around the pivot, in e-folds: five for derivatives, and the k = 0.007/Mpc of B modes.
_AROUND = np.array([-0.5, -0.25, 0, 0.25, 0.5, -2])
_BROAD, _FREEZING = np.linspace(-4, 4, 17), -0.7296  # γ + ln 2 − 2
_FIRST, _SECOND = np.array([[1, -8, 0, 8, -1], [-1, 16, -30, 16, -1]]) / 12
# H* and ρ_end are for P_R = 1 at the pivot. `tilt` and `running` are n_s and α_s without any feature,
# and `tensor_excess` is ln P_t at the B modes, less that of a power law with n_t = −r/8.
AT_PIVOT = (
    "n_s",
    "alpha_s",
    "ln r",
    "n_t",
    "ln H",
    "ln rho_end",
    "tilt",
    "running",
    "tensor_excess",
    "fault",
)
_ROWS = 32


def _half_steps() -> Array:
    """Times after crossing, in units of SPACING. A step spans about half a radian of the mode."""
    nodes = [-round(_INSIDE / SPACING)]
    while (time := nodes[-1] * SPACING) < _OUTSIDE:
        half = int(np.clip(0.25 * np.exp(time) / SPACING, 1, 8 if time < 3 else 50))
        nodes += [nodes[-1] + half, nodes[-1] + 2 * half]
    return np.array(nodes)


_NODES = _half_steps()


def powers(
    rolling: Rolling, rows: Array, n_star: Array, crossings: Array
) -> tuple[Array, Array, Array, Array]:
    """ln k, ln P_R and ln P_t (R, K) of modes that cross these e-folds after the pivot; and faults (R,).

    All are in units of H at the start of the rolling.
    """
    centres = np.round(crossings / SPACING).astype(int)
    grid = np.arange(centres.min() + _NODES[0] - 1, centres.max() + _NODES[-1] + 1)
    centres, efolds, pivot = centres - grid[0], grid * SPACING, rolling.ends[rows] - n_star
    times = pivot[:, None] + efolds
    _, u, log_h = rolling.paths(rows, np.where(times >= 0, times, np.inf))
    # A faster change would excite modes before they start.
    sharp, known = (abs(np.diff(u, 4)) > 5e-4 * abs(u[:, 2:-2])).any(axis=1), rolling.faults[rows]
    faults = np.select([known > 0, ~(pivot >= LEAD), sharp], [known, BRIEF, SHARP])

    rate = np.exp(efolds + log_h)  # aH
    mass = rate * np.exp(2 * efolds) * np.array([u * u, np.ones_like(u)])
    k, nodes = rate[:, centres], centres + _NODES[:, None]
    # R′ = Π/m and Π′ = −k² m R/(aH)². Each sum runs from its small end.
    a = -np.diff(_integral(1 / mass[..., ::-1])[..., ::-1][..., nodes], axis=2)
    b = np.diff(_integral(mass / rate**2)[..., nodes], axis=2) * (k * k)[:, None]
    (a1, a2), (b1, b2) = ((each[:, :, ::2], each[:, :, 1::2]) for each in (a, b))
    a, b, d = a1 + a2, b1 + b2, (a1 * b2 - a2 * b1) * (2 / 3)
    square = d * d - a * b
    even = 1 + square / 12  # Padé's exponential, which keeps the Wronskian
    norm = 1 / (even * even - square / 4)
    cosine, sine = 1 + square / 2 * norm, even * norm
    d *= sine
    steps = np.moveaxis(np.array([cosine + d, sine * a, -sine * b, cosine - d]), 3, 0)
    from_r, from_momentum = np.ones_like(a[:, :, 0]), np.zeros_like(a[:, :, 0])
    for rr, rp, pr, pp in steps[::-1]:
        from_r, from_momentum = from_r * rr + from_momentum * pr, from_r * rp + from_momentum * pp

    first, z2 = nodes[0], mass / rate
    x = k / rate[:, first]
    wkb = 1 + 1 / x**2
    fall = np.log(z2[..., first + 1] / z2[..., first - 1]) / (4 * SPACING) - 1 / x**2
    from_momentum *= mass[..., first]
    frozen = ((from_r - from_momentum * fall) ** 2 + (from_momentum * x / wkb) ** 2) * wkb / z2[..., first]
    scalar, tensor = np.log(frozen * (k / (2 * np.pi)) ** 2)
    return np.log(k), scalar, tensor + np.log(8), faults


def _integral(y: Array) -> Array:
    return np.asarray(SPACING * (np.cumsum(y, axis=-1) - y / 2))


def _broad_shape(rolling: Rolling, rows: Array, n_star: Array) -> Array:
    """Rough n_s and α_s for the emulator, from slow roll. Medians over eight e-folds pass over a feature."""
    times = np.maximum((rolling.ends[rows] - n_star)[:, None] + _BROAD + _FREEZING, 0)
    _, u, log_h = rolling.paths(rows, times)
    log_k = _BROAD + log_h - log_h[:, _BROAD == 0]
    slopes, middles = np.diff(2 * log_h - np.log(u * u)) / np.diff(log_k), (log_k[:, 1:] + log_k[:, :-1]) / 2
    running = np.median(np.diff(slopes) / np.diff(middles), axis=1)
    return np.array([1 + np.median(slopes - running[:, None] * middles, axis=1), running])


def at_pivot(rolling: Rolling, rows: Array, n_star: Array) -> Array:
    """The columns AT_PIVOT, for these rows of `rolling`. A row with a fault is otherwise NaN."""
    found = np.full((len(rows), len(AT_PIVOT)), np.nan)
    found[:, -1] = rolling.faults[rows]
    sound = np.flatnonzero(found[:, -1] == 0)
    for start in range(0, len(sound), _ROWS):
        some = sound[start : start + _ROWS]
        log_k, scalar, tensor, faults = powers(rolling, rows[some], n_star[some], _AROUND)
        pivot, log_r = scalar[:, 2], tensor[:, 2] - scalar[:, 2]
        log_h = log_k[:, 2] - pivot / 2
        log_k, scalar, tensor = (each - each[:, 2:3] for each in (log_k, scalar, tensor))
        step = log_k[:, :5] @ _FIRST
        slope = scalar[:, :5] @ _FIRST / step
        local = np.array([1 + slope, (scalar - slope[:, None] * log_k)[:, :5] @ _SECOND / step**2])
        broad = _broad_shape(rolling, rows[some], n_star[some])
        columns = [
            *local,
            log_r,
            tensor[:, :5] @ _FIRST / step,
            log_h,
            np.log(3) + 2 * rolling.paths(rows[some], rolling.ends[rows[some], None])[2, :, 0] - pivot,
            *np.where((abs(local - broad) < 5e-4).all(axis=0), local, broad),
            tensor[:, 5] + np.exp(log_r) / 8 * log_k[:, 5],
        ]
        faults = np.where(faults == 0, FLAT * ~(log_r > np.log(1e-8)), faults)
        found[some] = np.column_stack([*np.where(faults, np.nan, columns), faults])
    return found
