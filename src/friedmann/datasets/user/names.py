"""What cosmologists call their columns. Names are compared without case or punctuation."""

import re
from functools import lru_cache
from typing import NamedTuple

from friedmann.datasets.growth import GROWTH, GROWTH_RATE
from friedmann.tables.cells import plain_name
from friedmann.tables.units import split_unit, usual_spelling

_RD = r"r(?:d|s|drag)(?:zd|zdrag)?"
_FID = rf"(?:{_RD}fid(?:ucial)?|rfid[ds])"
_OVER = r"(?:z|zeff)?(?:over|x|times)?"
_DISTANCES = ("DM", "DH", "DV", "DA")
_QUANTITIES = {
    **{name: rf"{name.lower()}{_OVER}(?:{_RD})?" for name in _DISTANCES},
    **{f"rd/{name}": rf"{_RD}{_OVER}{name.lower()}z?" for name in _DISTANCES},
    "DH": rf"dh{_OVER}(?:{_RD})?|c{_OVER}h{_OVER}{_RD}",
    "DM/DH": rf"dm{_OVER}dhz?|fap",
    "DH/DM": rf"dh{_OVER}dmz?",
    "H*rd": rf"(?:bao)?h{_OVER}{_RD}|{_RD}{_OVER}hz?",
    "theta": r"theta(?:bao)?z?",
    GROWTH: r"fz?s(?:ig(?:ma)?)?8z?(?:obs)?",
}
_GROWTH_RATE = r"f(?:z|g)?(?:obs)?|growthrate"
# A distance times r_d,fid/r_d in Mpc, or H r_d/r_d,fid. A bare H from BAO is such a one too.
_SCALED = {
    **{name: rf"{name.lower()}{_OVER}{_FID}{_OVER}{_RD}" for name in _DISTANCES},
    "H*rd": rf"h{_OVER}{_RD}{_OVER}{_FID}|hz?",
}
_ANY_VALUE = r"value(?:atz)?|measured|measurement|mean"
_LUMINOSITY = r"(?:dl|dlum|luminositydistance)z?(?:obs)?"


class Kind(NamedTuple):
    """A kind of table: the names of its values, what they must be, and the quantity if it has but one."""

    names: str
    needed: str
    quantity: str = ""


_HUBBLE = r"(?:h|hz|hubble(?:parameter|rate)?(?:hz?)?)(?:obs|data|val|value)?(?:zi?|i)?"
_MAGNITUDE = r"(?:mu|m|mb|mbcorr|mag|magnitude|(?:distance)?modulus|distmod)z?(?:obs)?"
KINDS = {
    "hubble": Kind(_HUBBLE, "H itself", "H"),
    "bao": Kind("|".join([*_QUANTITIES.values(), *_SCALED.values(), f"rordv{_OVER}{_RD}"]), "a BAO distance"),
    "supernovae": Kind(_MAGNITUDE, "a standardised magnitude or distance modulus", "magnitude"),
    "growth": Kind(f"{_QUANTITIES[GROWTH]}|{_GROWTH_RATE}", "fσ8"),
    "luminosity": Kind(_LUMINOSITY, "the distance", "DL"),
    "sirens": Kind(rf"{_LUMINOSITY}|dl?gw", "the distance", "DL_GW"),
    "angular": Kind(r"(?:da|dd|angular(?:diameter)?distance)z?(?:obs)?", "the distance", "DA"),
    "time-delays": Kind(r"d(?:d|delta|δ)t|timedelaydistance", "the distance", "Ddt"),
    "candles": Kind(r"log(?:10)?(?:f|flux|fluence)", "log₁₀ of the flux", "log F"),
}
# What the kinds that are distances in Mpc measure.
DISTANCE_KINDS = {name: KINDS[name].quantity for name in ("luminosity", "sirens", "angular", "time-delays")}
# Names that have a role in one kind alone.
_OWN = {
    "time-delays": {"z": "z(?:d|l|lens)", "z_source": "z(?:s|src|source)"},
    "candles": {"x": "x", "x_sigma": "(?:e|d|err|sigma)x|x(?:err(?:or)?|sigma)"},
}
_OTHERS = {
    "z": r"z(?:hd|cmb|eff|obs|data|i|bin|mean|mid|median)?|(?:effective)?redshifts?z?|zredshift",
    "z_hel": r"zhel(?:io)?",
    "quantity": r"quantity|observable|type|kind|code",
    "correlation": r"(?:r|rho|corr(?:elation)?(?:coeff?(?:icient)?)?)(?:off|(?:d?[vmha](?:rd)?){2,3})?",
    "rd_fid": _FID,
    "fiducial": r"(?:fid(?:ucial)?)?(?:om(?:ega)?0?m?0?(?:fid(?:ucial)?|ref)?|hz?daz?(?:fid)?)|fid(?:ucial)?"
    r"(?:cosmology)?",
    "unit": r"units?",
    "note": r"refs?|references?|source|cite|citation|arxiv|notes?|comments?|survey|method|tracer",
    "label": r"(?:sn|object)?(?:name|id)|cid|sn|supernova|object|grb|index",
}
_ERROR = (
    r"(?:1?(?:err(?:or)?s?(?:bars?)?|sig(?:ma)?|unc(?:ert(?:ainty|ainties)?)?|stde?v|std(?:dev)?|sd"
    r"|standard(?:deviation)?)){1,2}"
)
_PARTS = {"total": "total|tot|final|diag", "stat": "stat(?:istical)?", "sys": "sys(?:t(?:ematic)?)?"}
_SIDES = {"+": "upper|up|high|hi|plus|pos|p$", "-": "lower|low|lo|down|minus|neg|m$", "?": "[12]$"}
_QUALIFIER = "(?:{}){{0,2}}".format("|".join([*_PARTS.values(), *_SIDES.values(), "obs|bao|i$"]))


class Quantity(NamedTuple):
    """A key of BAO_QUANTITIES, fσ8 or f, whether it is scaled by a fiducial r_d, and its label's unit."""

    name: str
    is_scaled: bool = False
    unit: str = ""


class ErrorName(NamedTuple):
    """What a name says of an error: whose it is, which part, and which side ("?" for err1 and err2)."""

    subject: str
    part: str = ""
    side: str = ""


@lru_cache(maxsize=1024)
def quantity_named(text: str) -> Quantity | None:
    """The quantity that a label such as DM_over_rs, r_d/D_V or H r_d/r_d,fid stands for."""
    label, unit = split_unit(text)
    for is_scaled, patterns in ((False, _QUANTITIES | {GROWTH_RATE: _GROWTH_RATE}), (True, _SCALED)):
        for name, pattern in patterns.items():
            if re.fullmatch(pattern, plain_name(label)):
                return Quantity(name, is_scaled, usual_spelling(unit))
    return None


def _is_formula(kind: str, name: str) -> bool:
    """Whether punctuation changes the meaning, as in σ/H or H². Only BAO are named by their ratios."""
    return bool(re.search(r"(\^|\*\*) ?2" + r"|(?<!\+)/" * (kind != "bao"), name))


def is_value(kind: str, plain: str) -> bool:
    return re.fullmatch(f"{KINDS[kind].names}|{_ANY_VALUE}", plain) is not None


def error_name(kind: str, name: str, value: str = "") -> ErrorName | None:
    """What `name` says, if it is that of the error of a recognised value, or of the column `value`."""
    if name in ("±", "+/-", "+-"):
        return ErrorName("")
    plain, own, subject = plain_name(name), plain_name(value), f"{KINDS[kind].names}|{_ANY_VALUE}"
    if own and not is_value(kind, own):
        subject += f"|{re.escape(own)}"
    if is_value(kind, plain) or _is_formula(kind, name) or not re.search("err|s|unc|tot|^[ed]", plain):
        return None
    forms = (
        rf"{_QUALIFIER}{_ERROR}{_QUALIFIER}(?:(?:in|on|of)?({subject}))?{_QUALIFIER}",
        rf"({subject}){_QUALIFIER}{_ERROR}{_QUALIFIER}",
        rf"(?:e|d|s|delta)({subject}){_QUALIFIER}",
        rf"({subject})?(?:{_PARTS['stat']}|{_PARTS['sys']})|total",
    )
    match = next(filter(None, (re.fullmatch(form, plain) for form in forms)), None)
    if match is None:
        return None
    rest = f"{plain[: match.start(1)]} {plain[match.end(1) :]}" if match[1] else plain
    part = next((part for part, pattern in _PARTS.items() if re.search(pattern, rest)), "")
    rest = re.sub(_ERROR, " ", re.sub("|".join(_PARTS.values()), " ", rest))
    side = next((side for side, pattern in _SIDES.items() if re.search(pattern, rest)), "")
    sign = re.search(r"^[-+]|[-+](?=\W*$)", name.replace("+/-", "").replace("+-", ""))
    return ErrorName(match[1] or "", part, sign[0] if sign else side)


@lru_cache(maxsize=4096)
def usual_role(kind: str, name: str) -> str | None:
    """What a column of this name holds in a table of this kind."""
    if len(name) > 60 or _is_formula(kind, name):
        return None
    plain = plain_name(name)
    if is_value(kind, plain):
        return "value"
    if error_name(kind, name):
        return "sigma"
    roles = *_OWN.get(kind, {}).items(), *_OTHERS.items()
    return next((role for role, pattern in roles if re.fullmatch(pattern, plain)), None)
