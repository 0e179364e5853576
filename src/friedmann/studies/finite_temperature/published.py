"""The paper's own numbers, to show beside ours."""

import math

from friedmann.networks.ablation import FULL
from friedmann.studies.finite_temperature.design import NAMES, Point


def _point(
    lambda2: float, lambda3: float, h: float, baryons: float, cdm: float, a_s: float, n_s: float, tau: float
) -> Point:
    return dict(
        zip(NAMES, (lambda2, lambda3, 100 * h, baryons, cdm, math.log(1e10 * a_s), n_s, tau), strict=True)
    )


# Table 2: size, minimum, first quartile, median, mean, third quartile, maximum.
POPULATIONS = {
    8: (335_985, 26.83, 186.97, 313.21, 366.12, 510.30, 1491.66),
    7: (459_912, 28.12, 203.91, 321.48, 371.29, 505.75, 1335.36),
}
# Figure 6: the median test MSE and its 95% interval.
REPLICATES = 0.55, 0.31, 1.14
# Table 3.
GLOBAL_ABLATION = dict(
    zip(
        (FULL, *NAMES),
        (4.95018, 5.74744, 5.21219, 189.192, 595.213, 31866.2, 35877.0, 728.578, 10252.8),
        strict=True,
    )
)
# The predicted distance and its point. The paper misprints ω_cdm as 0.1996 in the first, and ω_b as 0.2237
# in the second.
OPTIMA = {
    (8, "BFGS"): (29.24, _point(-2.069e-8, 0.00430, 0.6752, 0.02240, 0.1196, 2.1007e-9, 0.9660, 0.05424)),
    (7, "BFGS"): (32.09, _point(0.0, 0.0023356, 0.6769, 0.02237, 0.1199, 2.0988e-9, 0.9658, 0.05396)),
    (8, "annealing"): (28.81, _point(-2.061e-8, 0.00425, 0.6762, 0.0223, 0.1196, 2.1e-9, 0.9664, 0.056)),
}
# Appendix A, where 0.001 goes once to Omega_Lambda3 and once to Omega_k.
APPENDIX_POINT = _point(1.7e-7, 0.0, 0.6781, 0.0223828, 0.1201075, 2.100549e-9, 0.9660499, 0.054308)
APPENDIX_AMOUNT = 0.001
