"""What a dataset asks of the theory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.part import Carrier, Prediction
from friedmann.errors import InputError, unknown_name
from friedmann.theory.outputs import Output

SPECTRUM_NAMES = ("TT", "TE", "EE", "BB", "PP")
CARRIERS: tuple[Carrier, ...] = get_args(Carrier)
# Late-time fits leave out radiation, which is 1% of H² here.
HIGHEST_LATE_Z = 30


@dataclass(frozen=True, eq=False)
class Windows:
    """Linear functions of the lensed spectra: band_b = Σ_X Σ_ℓ W^X_bℓ D^X_ℓ.

    D_ℓ = ℓ(ℓ+1) C_ℓ/2π in μK² for TT, TE, EE and BB, and [L(L+1)]² C_L^φφ/2π for PP.

    Attributes:
        weights: For each spectrum that is used, shape (bands, ℓ_max − 1), with columns from ℓ = 2.
        errors: Shape (bands,): roughly how well the data measure each band. An emulator aims well below it.
    """

    weights: Mapping[str, Array]
    errors: Array

    def __post_init__(self) -> None:
        for name, weights in self.weights.items():
            if name not in SPECTRUM_NAMES:
                raise unknown_name("spectrum", name, SPECTRUM_NAMES)
            if np.ndim(weights) != 2 or len(weights) != len(self.errors):
                raise InputError(f"The windows on {name} need a row for each of {len(self.errors)} errors.")
        if not (self.weights and np.all(np.greater(self.errors, 0))):
            raise InputError("Windows need weights on some spectrum, and a positive error for each band.")

    def __len__(self) -> int:
        return len(self.errors)

    @property
    def ell_max(self) -> int:
        return int(max(weights.shape[1] for weights in self.weights.values()) + 1)

    def apply(self, spectra: Mapping[str, Any]) -> Any:
        """The band powers (..., bands) of spectra (..., multipoles) that start at ℓ = 2."""
        return sum(spectra[name][..., : w.shape[1]] @ w.T for name, w in self.weights.items())


@dataclass(frozen=True)
class Requirements:
    """What a dataset needs beyond H(z)/H0 and the distances that follow from it.

    Attributes:
        z_max: The highest late-time redshift that is used.
        H0: The absolute scale of distances.
        r_d: The sound horizon at the drag epoch: computed with `early`, and otherwise sampled as h r_d.
        early: Radiation, neutrinos, omega_b and omega_cdm. The solver implies it.
        growth: σ8 and fσ8(z). With the solver σ8 is its own, and otherwise it is sampled.
        windows: Band powers of the CMB spectra.
        outputs: Whatever else CLASS must give.
        further: Predictions that none of these imply, such as "compressed" for the CMB's summaries.
        carriers: Those of CARRIERS whose luminosity distances are used.
        rate_only: Whether `growth` is needed only as the rate f, which has no σ8.
    """

    z_max: float = 0.0
    H0: bool = False
    r_d: bool = False
    early: bool = False
    growth: bool = False
    windows: tuple[Windows, ...] = ()
    outputs: tuple[Output, ...] = ()
    further: frozenset[Prediction] = frozenset()
    carriers: tuple[Carrier, ...] = ()
    rate_only: bool = False

    @property
    def sigma8(self) -> bool:
        return self.growth and not self.rate_only

    @property
    def solver(self) -> bool:
        """Whether these need CLASS, or its emulator."""
        return bool(self.windows or self.outputs)

    @property
    def cmb(self) -> bool:
        """Whether CLASS must compute the CMB's spectra. An output says `needs_cmb = False` if it does not."""
        return bool(self.windows) or any(getattr(each, "needs_cmb", True) for each in self.outputs)

    @property
    def predictions(self) -> frozenset[Prediction]:
        """What a model must be able to give."""
        asked: dict[Prediction, bool] = {
            "distances": True,
            "horizon": self.early and not self.solver,
            "growth": self.growth,
            "spectra": self.solver,
            "ruler": self.r_d,
        }
        return self.further.union(self.carriers, (name for name in asked if asked[name]))

    @classmethod
    def union(cls, parts: Iterable["Requirements"]) -> "Requirements":
        """All that several datasets require, with what that implies."""
        parts = tuple(parts)
        windows = tuple(dict.fromkeys(each for part in parts for each in part.windows))
        early = any(part.early or part.solver for part in parts)
        return cls(
            z_max=max((part.z_max for part in parts), default=0.0),
            H0=early or any(part.H0 for part in parts),
            r_d=any(part.r_d for part in parts),
            early=early,
            growth=any(part.growth for part in parts),
            rate_only=any(part.rate_only for part in parts) and not any(part.sigma8 for part in parts),
            windows=windows,
            outputs=tuple(dict.fromkeys(each for part in parts for each in part.outputs)),
            further=frozenset().union(*(part.predictions for part in parts)),
            carriers=tuple(dict.fromkeys(each for part in parts for each in part.carriers)),
        )
