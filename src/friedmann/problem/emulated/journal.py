"""What earlier fits to spectra left in the cache: this fit's own journal, and others' points."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from friedmann.problem.emulated.likelihood import SolverLikelihood, carried

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.parameters.space import lattice
from friedmann.problem.emulated import shipped
from friedmann.storage import cache_folder, cached_arrays, fingerprint, load_arrays, save_arrays
from friedmann.theory.solver.calls import cached_result
from friedmann.theory.solver.request import Request, Spectrum

_FORMAT = 2
_MOST_EARLIER_POINTS = 1500


@dataclass(frozen=True)
class Journal:
    """Fits are told apart by what their model does, not by its name or its code."""

    likelihood: SolverLikelihood

    @cached_property
    def folder(self) -> Path:
        """The folder of this very fit: the same model, priors and data."""
        space = self.likelihood.problem.space
        probes = space.from_unit(lattice(2**12, space.dimension))
        allowed = space.allows(probes) & carried(self.likelihood.problem.predictions(probes))
        asked = self.likelihood.requests(probes[allowed][:8])
        behaviour = [request.key() if isinstance(request, Request) else request.reason for request in asked]
        priors = [(name, str(prior)) for name, prior in space.priors.items()]
        data = sorted(dataset.facts.fingerprint for dataset in self.likelihood.problem.datasets)
        # A user's likelihood may be edited, and keep its fingerprint.
        chi2 = self.likelihood.chi2(self.likelihood.starts(np.random.default_rng(0))[:64], None)
        values = [f"{each:.5g}" for each in chi2[np.isfinite(chi2)][:8]]
        own = behaviour, allowed, priors, dict(space.fixed), data, values, shipped.load().fingerprint
        return self._family / fingerprint(*own)[:24]

    def earlier_points(self) -> Array:
        """Points of finished fits whose spectra for this model are in the cache.

        The choice is made when the fit first starts and is then kept, so that it always ends the same way.
        """
        return cached_arrays(self.folder / "earlier.safetensors", lambda: {"points": self._search()})[
            "points"
        ]

    def share(self, points: Array) -> None:
        """Offer the points of a finished fit to later ones."""
        columns = [self.likelihood.problem.names.index(name) for name in self.likelihood.names]
        with suppress(OSError):
            save_arrays(self.folder / "finished.safetensors", {"points": points[:, columns]}, {})

    @property
    def _family(self) -> Path:
        return (
            cache_folder("designs")
            / fingerprint(_FORMAT, self.likelihood.settings.ell_max, self.likelihood.names)[:24]
        )

    def _search(self) -> Array:
        space = self.likelihood.problem.space
        offered = [np.empty((0, len(self.likelihood.names)))]
        for path in sorted(
            self._family.glob("*/finished.safetensors"), key=lambda path: -path.stat().st_mtime
        ):
            with suppress(InputError):
                offered.append(load_arrays(path)[0]["points"])
        shared = np.unique(np.vstack(offered)[:_MOST_EARLIER_POINTS], axis=0)
        # The other parameters do not reach CLASS, so any value serves.
        points = space.from_unit(np.full((len(shared), space.dimension), 0.5))
        if not len(points):
            return points
        points[:, [space.names.index(name) for name in self.likelihood.names]] = shared
        asked = self.likelihood.requests(points)
        return points[[isinstance(cached_result(request), Spectrum) for request in asked]]
