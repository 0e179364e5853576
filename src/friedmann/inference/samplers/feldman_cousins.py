"""The bound on Δχ² near a physical boundary, by the unified construction of Feldman & Cousins (1998).

For a Gaussian measurement of a mean that lies d σ inside a boundary, Δχ² = t from the best allowed fit has
the distribution function Φ(√t) + Φ(u) − 1, with u = √t up to t = d², and (t + d²)/2d beyond
(Cowan et al. 2011, arXiv:1007.1727).
"""

import math
from statistics import NormalDist


def critical_delta_chi2(distance: float, wilks: float) -> float:
    """At `distance` σ from the boundary, the Δχ² of the same confidence as `wilks` has far from it."""
    if distance**2 >= wilks:
        return wilks
    confidence, cdf = math.erf(math.sqrt(wilks / 2)), NormalDist().cdf
    low, high = distance**2, wilks
    while high - low > 1e-6:
        t = (low + high) / 2
        covered = cdf(math.sqrt(t)) + cdf((t + distance**2) / (2 * distance + 1e-300)) - 1
        low, high = (t, high) if covered < confidence else (low, t)
    return high
