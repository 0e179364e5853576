"""The array types that cross module borders, and work on arrays in blocks."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# Parameter values by name, one entry of each array per point.
Values: TypeAlias = Mapping[str, Array]


def keep_freed_memory() -> None:
    """glibc returns to the system whatever is freed beyond the largest block so far, up to 32 MB.

    Every temporary array would then be paged in anew, which takes longer than its arithmetic.
    """
    np.empty(31 * 2**20, np.uint8)


def blocks(count: int, size: int = 4096) -> Iterator[slice]:
    """Slices that cover range(count)."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
