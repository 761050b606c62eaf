"""Keeps what fits gave, so that a later run with another metric or classifier need not fit again.

It keeps features, not projections. They are far smaller, and any method has them, an outside class too.
"""

import json
import threading
import time
from collections.abc import Callable

import numpy as np

from facesub.core import cache
from facesub.core.arrays import Array
from facesub.core.formats import packed_json
from facesub.methods.projection import Fit, Projection

BASIS_IMAGES = 8
"""So many are kept, for the figures."""

_MOST_BYTES = 1 << 26


class Forgotten(Exception):
    """Features are needed that an earlier fit did not leave.

    Those of a new fit must not join the ones that it did: an outside class may give another projection each time.
    """


class Memory:
    """Arrays by name, in one entry of the cache. One that is `blank` takes nothing from the entry, and replaces it."""

    def __init__(self, key: str, blank: bool = False) -> None:
        self._key = key
        self.seconds_spared = 0.0
        self._arrays = {} if blank else cache.load(key) or {}
        self._earlier = set(self._arrays)
        self._bytes = self._stored = sum(array.nbytes for array in self._arrays.values())

    def recall(self, name: str, compute: Callable[[], Array]) -> Array:
        if (array := self._arrays.get(name)) is None:
            array = compute()
            if self._bytes + array.nbytes <= _MOST_BYTES:
                self._arrays[name] = array
                self._bytes += array.nbytes
        return array

    def save(self) -> None:
        if self._bytes > self._stored:
            cache.store(self._key, self._arrays)

    def fit(self, name: str, fit: Callable[[], Fit], pixels: int, repeatable: bool) -> Fit:
        """The fit of that name, which must cover everything that decides it.

        One that is `repeatable` gives the same projection each time, so it can be made again for what is missing.
        """
        if name in self._earlier or (repeatable and name in self._arrays):
            dimensions, converged, details, seconds = json.loads(self._arrays[name].tobytes())
            if name not in self._earlier:
                return Fit(_Remembered(self, name, dimensions, fit), converged, details)
            self.seconds_spared += seconds
            return Fit(_Remembered(self, name, dimensions, _forgotten), converged, details | {"reused": True})
        started = time.perf_counter()
        found = fit()
        projection, dimensions = found.projection, found.projection.dimensions
        is_plain = projection.width(dimensions) == dimensions < pixels and projection.origin() is None
        if found.checkpoints or not is_plain:
            return found
        record = packed_json([dimensions, found.converged, found.details, time.perf_counter() - started])
        if self._arrays.setdefault(name, record) is not record:  # another fit of this task has the name
            return found
        return Fit(_Remembered(self, name, dimensions, lambda: found), found.converged, found.details)


def _forgotten() -> Fit:
    raise Forgotten


class _Remembered(Projection):
    """Stands in for a projection, which it asks of `fit` only when it meets images whose features were not kept."""

    def __init__(self, memory: Memory, name: str, dimensions: int, fit: Callable[[], Fit]) -> None:
        self._memory, self._name, self._dimensions, self._fit = memory, name, dimensions, fit
        self._lock = threading.Lock()
        self._projection: Projection | None = None

    @property
    def dimensions(self) -> int:
        return self._dimensions

    def transform(self, x: Array) -> Array:
        return self._recall(cache.digest(x), lambda projection: projection.transform(x))

    def basis(self) -> Array | None:
        def first_images(projection: Projection) -> Array | None:
            basis = projection.basis()
            return None if basis is None else basis[:BASIS_IMAGES]

        basis = self._recall("basis", first_images)
        return basis if basis.size else None

    def reconstruct(self, x: Array) -> Array | None:
        rebuilt = self._recall(f"rebuilt-{cache.digest(x)}", lambda projection: projection.reconstruct(x))
        return rebuilt if rebuilt.size else None

    def _recall(self, what: str, ask: Callable[[Projection], Array | None]) -> Array:
        def compute() -> Array:
            with self._lock:
                self._projection = self._projection or self._fit().projection
            answer = ask(self._projection)
            return np.empty(0) if answer is None else answer

        return self._memory.recall(f"{self._name}-{what}", compute)
