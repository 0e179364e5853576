"""Large downloaded files, reduced once into the cache."""

from collections.abc import Callable, Mapping, Sequence

from friedmann.arrays import Array
from friedmann.datasets.downloads import downloads
from friedmann.storage import cache_folder, cached_arrays, fingerprint
from friedmann.usercode.identity import identity


def reduced(name: str, files: Sequence[str], reduce: Callable[[], Mapping[str, Array]]) -> dict[str, Array]:
    """The result of `reduce`, which reads `files`. A change to them, or to any code it uses, renews it."""
    key = fingerprint([downloads()[file].sha256 for file in files], identity(reduce, our_code=True).digest)
    return cached_arrays(cache_folder("datasets") / f"{name}-{key[:24]}.safetensors", reduce)
