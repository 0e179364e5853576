"""Every standard name: those that parts declare, derived quantities, and the data's calibrations."""

from friedmann.cosmology.parts.history import CUSTOMARY
from friedmann.cosmology.parts.part import Parameter
from friedmann.cosmology.parts.registry import COMMON, SCALES, SWITCHES
from friedmann.parameters.priors import Uniform

_DERIVED = {
    "Omega_Lambda": Parameter(r"\Omega_\Lambda", aliases=("omegal",)),
    "Omega_b": Parameter(r"\Omega_\mathrm{b}"),
    "Omega_de": Parameter(r"\Omega_\mathrm{de}"),
    "S8": Parameter("S_8"),
    "theta_star": Parameter(r"100\,\theta_*", aliases=("thetastar",)),
    "r_star": Parameter("r_*", "Mpc", aliases=("rstar",)),
    "z_star": Parameter("z_*", aliases=("zstar",)),
    "z_reio": Parameter(r"z_\mathrm{reio}", aliases=("zrei", "zre")),
    "q0": Parameter("q_0"),
    "j0": Parameter("j_0"),
    "snap0": Parameter("s_0"),
    "w_eff0": Parameter(r"w_\mathrm{eff,0}"),
    "z_t": Parameter(r"z_\mathrm{t}"),
    "age": Parameter("t_0", "Gyr"),
}
CALIBRATIONS = {
    "M_B": Parameter("M_B", "mag", Uniform(-20.5, -18)),
    "A_planck": Parameter(r"y_\mathrm{cal}"),
    "A_act": Parameter(r"A_\mathrm{ACT}"),
    "P_act": Parameter(r"p_\mathrm{ACT}"),
    **{f"dz_des{i}": Parameter(rf"\Delta z^\mathrm{{DES}}_{i}", allowed=(-0.25, 0.25)) for i in range(1, 5)},
    **{f"m_des{i}": Parameter(rf"m^\mathrm{{DES}}_{i}") for i in range(1, 5)},
    **{f"u_kids{i}": Parameter(rf"u^\mathrm{{KiDS}}_{i}") for i in range(1, 6)},
    **{f"A_{name.lower()}": Parameter(rf"A_\mathrm{{IA}}^\mathrm{{{name}}}") for name in ("DES", "KiDS")},
    **{
        f"eta_{name.lower()}": Parameter(rf"\eta_\mathrm{{IA}}^\mathrm{{{name}}}") for name in ("DES", "KiDS")
    },
    "log10_T_AGN": Parameter(r"\log_{10} T_\mathrm{AGN}", allowed=(7.0, 8.3)),
    **{
        f"{term}_{candles}": Parameter(rf"{symbol}_\mathrm{{{candles.upper()}}}")
        for candles in ("grb", "hii", "qso")
        for term, symbol in (("intercept", "a"), ("slope", "b"), ("scatter", "s"))
    },
}
# Names that mean the same in every model. Those of optional parts may be a user's own.
STANDARD = {
    **{name: each for part in (*COMMON, SCALES) for name, each in part.parameters.items()},
    **CUSTOMARY,
    **_DERIVED,
    **CALIBRATIONS,
}
DECLARED = {name: part.parameters[name] for name, part in SWITCHES.items()} | STANDARD
