"""What is asked of a trained network, whichever method made it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from friedmann.arrays import Array
from friedmann.inference.simulation.compression import Compression
from friedmann.inference.simulation.distribution import DistributionTest

Groups: TypeAlias = Mapping[str, Mapping[str, Array]]
# The name under which saved networks hold their DistributionTest.
_TEST = "familiarity"


@dataclass(frozen=True, eq=False)
class Network(ABC):
    """For the quantities `names`. One that `applies_constraints` needs the model's constraints to answer."""

    names: tuple[str, ...]
    compression: Compression
    distribution: DistributionTest
    applies_constraints: ClassVar[bool] = False

    @abstractmethod
    def moments(self, data: Array) -> tuple[Array, Array]:
        """Posterior means and widths, each (rows, names). They mean nothing for data out of distribution."""

    def stored(self) -> tuple[dict[str, Any], Groups]:
        """The JSON values and the groups of arrays from which its method's `restore` makes it again."""
        shared = {"compression": vars(self.compression), _TEST: vars(self.distribution)}
        return {"plain": False, "names": self.names}, shared


def shared_fields(
    header: Mapping[str, Any], groups: Groups
) -> tuple[tuple[str, ...], Compression, DistributionTest]:
    return tuple(header["names"]), Compression(**groups["compression"]), DistributionTest(**groups[_TEST])
