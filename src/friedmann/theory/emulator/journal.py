"""What earlier fits to spectra left in the cache: this fit's own journal, and others' points."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.storage import cache_folder, cached_arrays, fingerprint, load_arrays, save_arrays
from friedmann.theory.emulator import shipped
from friedmann.theory.emulator.likelihood import SolverLikelihood
from friedmann.theory.solver.build import recipe
from friedmann.theory.solver.calls import cached_result
from friedmann.theory.solver.request import Spectrum

_MOST_EARLIER_POINTS = 1500


@dataclass(frozen=True)
class Journal:
    likelihood: SolverLikelihood

    @cached_property
    def folder(self) -> Path:
        """That of this very fit: the same model, priors and data. A new one if that cannot be known."""
        known = self.likelihood.problem.identity
        own = uuid4().hex if known.unknown else known.digest
        key = fingerprint(own, recipe(), shipped.load().fingerprint, version("friedmann"))
        return self._family / key[:24]

    @property
    def earlier_points(self) -> Array:
        """Points of finished fits whose spectra for this model are in the cache.

        The choice is made when the fit first starts and is then kept, so that it always ends the same way.
        """
        kept = cached_arrays(self.folder / "earlier.safetensors", lambda: {"points": self._search()})
        return kept["points"]

    def share(self, points: Array) -> None:
        """Offer the points of a finished fit to later ones."""
        columns = [self.likelihood.problem.space.names.index(name) for name in self.likelihood.names]
        with suppress(OSError):
            save_arrays(self.folder / "finished.safetensors", {"points": points[:, columns]}, {})

    @property
    def _family(self) -> Path:
        kind = fingerprint(self.likelihood.blocks.settings.ell_max, self.likelihood.names)
        return cache_folder("designs") / kind[:24]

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
