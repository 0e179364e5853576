"""Other people's chains, from GetDist's or Cobaya's files or an MCSamples, as Posteriors under our names."""

import io
import os
import re
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.model import Model
from friedmann.cosmology.models.loading import load_model
from friedmann.cosmology.parts.registry import SWITCHES
from friedmann.cosmology.standard import DECLARED
from friedmann.errors import InputError, unknown_name
from friedmann.inference.estimates import Ends, estimates_from_samples
from friedmann.inference.posterior import Posterior
from friedmann.inference.weights import resample
from friedmann.report import curves
from friedmann.report.json_values import plain
from friedmann.report.record import DataRecord, Record
from friedmann.storage import fingerprint
from friedmann.theory import Predictions

_BURN_IN, _FEWEST_ROWS, _DRAWS, _Z_MAX = 0.3, 20, 2000, 2.5
_DESCRIPTION = re.compile(r"(.*)\.paramnames|(?:(.*)(?<!\.minimize)\.)?updated\.yaml")
# Beyond the aliases of our parameters. CLASS's m_ncdm is one neutrino's mass, and may not be the sum.
_NAMES = {alias: name for name, each in DECLARED.items() for alias in each.aliases if alias != "m_ncdm"}
_NAMES |= {"omm": "Omega_m", "rdragh": "hrd", "hrdrag": "hrd", "H0rdrag": "hrd", "h": "H0", "h0": "H0"}
_NAMES |= {"ln10^{10}A_s": "logA", "ln_A_s_1e10": "logA", "yhe": "Y_He", "calPlanck": "A_planck"}
# Codes differ in their units, so a median in one of these ranges tells them.
_UNITS: dict[str, tuple[float, float, Callable[[Any], Any]]] = {
    "H0": (0.2, 2, lambda h: 100 * h),
    "hrd": (2e3, 1e5, lambda product: product / 100),
    "omega_b": (0.5, 10, lambda scaled: scaled / 100),
    "theta_star": (0, 0.1, lambda angle: 100 * angle),
    "logA": (0, 1e-6, lambda amplitude: np.log(1e10 * amplitude)),
}


def chain_root(path: str | os.PathLike[str]) -> str | None:
    """The root of the chain that a path names: as its root, one of its files, or a folder that holds one."""
    path = Path(path).expanduser().absolute()
    folder, name = (path, "") if path.is_dir() else (path.parent, path.name)
    described = (_DESCRIPTION.fullmatch(file.name) for file in folder.glob("*"))
    roots = sorted({match[1] or match[2] or "" for match in described if match}, key=len)
    if name:
        roots = [root for root in roots if re.fullmatch(re.escape(root) + r"(\.[^/]*|_\d+\.txt)?", name)][-1:]
    if len(roots) > 1:
        raise InputError(f"{path} holds the chains {', '.join(sorted(roots))}. Name one.")
    return f"{folder}{os.sep}{roots[0]}" if roots else None


def _require_plain_yaml(root: str) -> None:
    """GetDist's reader would run the Python calls that a YAML file can hold."""
    import yaml
    from getdist.cobaya_interface import cobaya_params_file

    if file := cobaya_params_file(root):
        for event in yaml.parse(Path(file).read_bytes(), yaml.SafeLoader):
            if re.search(r"python/(?!name:|tuple$)", getattr(event, "tag", None) or ""):
                raise InputError(f"{file} holds Python objects. If you trust it, load it with GetDist first.")


def _read(root: str, burn_in: float | None) -> tuple[Any, float]:
    """The samples, and the share of each file that was dropped."""
    from getdist import MCSamples
    from getdist.chains import chainFiles

    _require_plain_yaml(root)
    files, samples = chainFiles(root) or chainFiles(root, separator="."), MCSamples(root)
    # A sampler that has just started leaves files with a header alone.
    files = [file for file in files if re.search(rb"(?m)^\s*[^#\s]", Path(file).read_bytes())]
    if not files:
        raise InputError(f"{root} has names, but no samples in {root}.txt, {root}_1.txt or {root}.1.txt.")
    samples.loadChains(root, files)
    count = len(samples.paramNames.names)
    if any(chain.samples.shape[1] != count for chain in samples.chains):
        raise InputError(f"Each row of {root} must hold a weight, −ln posterior and its {count} parameters.")
    if burn_in is None:
        # Only a Markov chain repeats its points. Nested samples are sorted, and must keep their first rows.
        weights = np.concatenate([chain.weights for chain in samples.chains])
        repeats = not (weights % 1).any() and np.ptp(weights) > 0
        markov = samples.sampler == "mcmc" and bool(samples.paramNames.info_dict or repeats)
        burn_in = samples.ignore_frac or _BURN_IN * (
            markov and not samples.properties.bool("burn_removed", False)
        )
    samples.removeBurnFraction(burn_in)
    samples.deleteFixedParams()
    return samples.makeSingle(), burn_in


def _ours(name: str, values: Array, names: Mapping[str, str]) -> tuple[str, Callable[[Any], Any]]:
    """Our name for a column, and the way to our units."""
    ours = names.get(name, name)
    if ours in _UNITS and _UNITS[ours][0] < np.median(values) < _UNITS[ours][1]:
        return ours, _UNITS[ours][2]
    # An amplitude in other units, or an h that is no Hubble constant.
    return name if name in ("As", "A_s", "h") else ours, np.asarray


def _histories(model: Model, samples: Values, fixed: Mapping[str, float], weights: Array) -> dict[str, Array]:
    rows = resample(weights, _DRAWS, np.random.default_rng(0))
    known = {name: value for name, value in model.defaults.items() if isinstance(value, float)} | dict(fixed)
    values = {name: np.full(_DRAWS, value) for name, value in known.items()}
    values |= {name: column[rows] for name, column in samples.items()}
    freed = [name for name in model.defaults if name in SWITCHES and "distances" in SWITCHES[name].changes]
    model = model.switching_on(freed)
    needed = [*model.arguments_for({"distances"}), *freed, *["Omega_m"] * model.history.has_budget]
    if missing := [name for name in needed if name not in values]:
        raise InputError(f"The histories of {model.name} need {missing[0]}. Find it with names=.")
    given = {name: values[name] for name in (*needed, "H0", "Omega_k") if name in values}
    return curves.history_arrays(Predictions(model, given), curves.redshifts(_Z_MAX), growth=False)


def load_chain(
    chain: Any,
    title: str = "",
    *,
    model: str | Model | None = None,
    burn_in: float | None = None,
    names: Mapping[str, str] | None = None,
) -> Posterior:
    """A GetDist or Cobaya chain, by its path or as an MCSamples, for `compare`, `tension` and the figures.

    Args:
        model: What it fitted. It then has late-time histories too.
        burn_in: The share of each file to drop. By default 0.3 of a Markov chain that still has its burn-in.
        names: Our names for its parameters, by its own, beyond the usual ones.
    """
    if burn_in is not None and not (0 <= burn_in < 1 and isinstance(chain, str | os.PathLike)):
        raise InputError("burn_in is a share below 1, of a chain's files. An MCSamples is taken as it is.")
    if isinstance(chain, str | os.PathLike):
        if (root := chain_root(chain)) is None:
            raise InputError(f"{chain} names no chain, which has ROOT.paramnames or ROOT.updated.yaml.")
        try:
            with redirect_stdout(io.StringIO()):
                samples, burn_in = _read(root, burn_in)
        except InputError:
            raise
        except Exception as error:  # GetDist raises whatever its parsers do
            raise InputError(f"Cannot read the chain {root}: {error}") from error
        title = title or samples.label or Path(root).name
    elif hasattr(chain, "paramNames"):
        samples, title = chain.copy(), title or chain.getName() or chain.label or "chain"
    else:
        raise InputError(f"Expected a Posterior, a path or GetDist's MCSamples, not {type(chain).__name__}.")
    if samples.numrows < _FEWEST_ROWS or not (np.isfinite(samples.weights) & (samples.weights >= 0)).all():
        raise InputError(f"The chain {title} needs {_FEWEST_ROWS} rows or more, with weights of 0 or more.")
    if samples.properties.float("temperature", 1.0) != 1:
        samples.cool()
    return _posterior(samples, title, None if model is None else load_model(model), burn_in, names or {})


def _posterior(
    chain: Any, title: str, model: Model | None, burn_in: float | None, chosen: Mapping[str, str]
) -> Posterior:
    theirs, constants = chain.paramNames.list(), chain.ranges.fixedValueDict()
    if unknown := chosen.keys() - {*theirs, *constants}:
        raise unknown_name(f"parameter of {title}:", min(unknown), theirs)
    # A column that has our name already keeps it.
    names = {name: ours for name, ours in _NAMES.items() if ours not in theirs}
    if "omega_b" in theirs and "omega_cdm" not in theirs and 0.035 < np.median(chain["omega_b"]) < 0.1:
        names |= {"omega_b": "Omega_b", "omega_m": "Omega_m", "ombh2": "omega_b"}  # as CosmoSIS has them
    names |= {"omegal": "Omega_de"} if {"w", "w0", "w0_fld"} & {*theirs} else {}
    names = {name: ours for name, ours in names.items() if ours not in chosen.values()} | dict(chosen)
    samples: dict[str, Array] = {}
    ranges: dict[str, Ends] = {}
    labels, sizes = {}, []
    for number, (info, column) in enumerate(zip(chain.paramNames.names, chain.samples.T, strict=True)):
        if not (info.isDerived or np.isfinite(column).all()):
            raise InputError(f"In the chain {title}, {info.name} is not a number in some rows.")
        name, convert = _ours(info.name, column, names)
        if name in samples or re.match("chi2|minuslog", name) or not 0 < np.ptp(column) < np.inf:
            continue
        samples[name], labels[name] = (
            convert(column),
            DECLARED[name].label if name in DECLARED else info.label,
        )
        if not info.isDerived:
            with np.errstate(all="ignore"):
                ends = chain.ranges.getLower(info.name), chain.ranges.getUpper(info.name)
                low, high = (np.nan if end is None else float(convert(end)) for end in ends)
            ranges[name] = (low if np.isfinite(low) else None, high if np.isfinite(high) else None)
            sizes.append(chain.getEffectiveSamples(number))
    if not ranges:
        raise InputError(f"The chain {title} has no sampled parameter that varies.")
    fixed: dict[str, float] = {}
    for each, value in constants.items():
        name, convert = _ours(each, value, names)
        fixed |= {name: float(convert(value))} if name in DECLARED.keys() - samples.keys() else {}
    weights = chain.weights / chain.weights.mean()
    remark = "These are others' samples, which we have not checked."
    # The others would crowd the default table and figures.
    cosmological = {*DECLARED, *(model.parameters if model else ())} - {"A_planck", "A_act", "P_act"}
    record = Record(
        model.name if model else "",
        f"{model.title or model.name} (outside)" if model else "Outside chain",
        data=[DataRecord(title, 0, fingerprint(weights, samples[next(iter(ranges))]), ())],
        calibrations=[name for name in ranges if name not in cosmological],
        method="outside chain",
        outside=True,
    )
    return Posterior(
        "outside",
        estimates_from_samples(samples, weights, ranges),
        ranges,
        labels,
        fixed,
        samples=samples,
        weights=weights,
        ess=float(min(sizes)),
        remarks=(remark + (f" The first {burn_in:.0%} are dropped as burn-in." if burn_in else ""),),
        record=plain(asdict(record)),
        curves=_histories(model, samples, fixed, weights) if model else {},
    )
