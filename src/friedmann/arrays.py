"""Names for the array types that cross module borders."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# Parameter values by name, one entry of each array per point.
Values: TypeAlias = Mapping[str, Array]
