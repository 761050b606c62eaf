"""The four basic distances, each in two forms.

`exact` is the definition, in double precision. `estimates` gives whole blocks quickly, with a bound on
their error, and for a sweep it adds each further feature once. Ranking uses the estimates wherever the
bound makes them safe and the definition elsewhere, so ranks always equal those of the definition.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType
from typing import ClassVar

import numpy as np

from facesub.core.arrays import Array
from facesub.core.parallel import blocks
from facesub.core.progress import say

_COMPILE_ABOVE = 1e9  # terms; below this, loading the compiled loops costs more than it saves


class Distance(ABC):
    """Distances to a gallery, (images, features), over its first `widths` features, in rising order."""

    cancels: ClassVar[bool] = False
    """Estimates are differences of large sums, so in single precision they are no values to publish."""

    def __init__(self, gallery: Array, widths: Sequence[int], dtype: type[np.floating], probes: int) -> None:
        self.gallery, self.widths, self.dtype = gallery, widths, dtype
        self.spans = list(zip([0, *widths], widths, strict=False))
        self.columns = np.ascontiguousarray(gallery[:, : widths[-1]].T, dtype)
        self.is_large = probes * self.columns.size > _COMPILE_ABOVE

    @classmethod
    @abstractmethod
    def exact(cls, a: Array, b: Array) -> Array:
        """The distance between each row of `a` and the same row of `b`."""

    @abstractmethod
    def estimates(self, probes: Array) -> Iterator[tuple[Array, Array]]:
        """For each width: (probes, images) estimates, which the caller may alter, and each row's bound."""

    @staticmethod
    def finish(values: Array) -> Array:
        """The distance as reported, where another with the same order is quicker to compare."""
        return values

    def _bound(self, width: int, magnitude: Array) -> Array:
        """A sum of n rounded terms errs by at most about n half-epsilons of their magnitudes."""
        return np.asarray((width + 16) * np.finfo(self.dtype).eps * magnitude)

    def _running(self, terms: Array) -> Array:
        """(widths, rows) sums of the terms up to each width."""
        sums = [terms[:, start:stop].sum(axis=1, dtype=np.float64) for start, stop in self.spans]
        return np.cumsum(sums, axis=0)


@cache
def _kernels() -> ModuleType | None:
    try:
        return import_module("facesub.scorers.kernels")
    except ImportError:
        say("A search this large is several times faster with numba, which facesub's extra 'fast' installs.")
        return None


class _Termwise(Distance):
    kernel: ClassVar[str]

    @staticmethod
    @abstractmethod
    def term(a: Array, b: Array) -> Array: ...

    @classmethod
    def exact(cls, a: Array, b: Array) -> Array:
        return np.asarray(cls.term(a, b).sum(axis=1))

    @cached_property
    def _largest(self) -> Array:
        parts = blocks(len(self.gallery), 4096)
        return np.asarray(np.hstack([self._running(np.abs(self.gallery[p])) for p in parts]).max(axis=1))

    def estimates(self, probes: Array) -> Iterator[tuple[Array, Array]]:
        magnitudes = self._running(np.abs(probes)) + self._largest[:, None]
        probes = np.ascontiguousarray(probes[:, : self.widths[-1]], self.dtype)
        total = np.zeros((len(probes), len(self.gallery)), self.dtype)
        for (start, stop), magnitude in zip(self.spans, magnitudes, strict=True):
            self._add(total, probes, start, stop)
            yield total if stop == self.widths[-1] else total.copy(), self._bound(stop, magnitude)

    def _add(self, total: Array, probes: Array, start: int, stop: int) -> None:
        if self.is_large and (kernels := _kernels()):
            getattr(kernels, self.kernel)(total, probes, self.columns, start, stop)
            return
        # About 128,000 terms at a time stay in the cache, and are enough to hide Python's overhead.
        for rows in blocks(len(probes), (1 << 17) // total.shape[1]):
            sums = total[rows]
            for part in blocks(stop - start, (1 << 17) // sums.size):
                terms = self.term(probes[rows, start:stop].T[part, :, None], self.columns[start:stop][part, None])
                sums += terms[0] if len(terms) == 1 else terms.sum(axis=0)


class CityBlock(_Termwise):
    kernel = "add_l1"

    @staticmethod
    def term(a: Array, b: Array) -> Array:
        difference = np.subtract(a, b, order="C")
        return np.asarray(np.abs(difference, out=difference))


class ChiSquare(_Termwise):
    kernel = "add_chi2"

    @staticmethod
    def term(a: Array, b: Array) -> Array:
        return np.asarray((a - b) ** 2 / np.maximum(a + b, np.finfo(a.dtype).tiny))


class _Products(Distance):
    cancels = True

    @cached_property
    def _squares(self) -> Array:
        """(widths, images) squared lengths."""
        parts = blocks(len(self.gallery), (1 << 20) // self.gallery.shape[1])
        return np.hstack([self._running(np.square(self.gallery[part], dtype=np.float64)) for part in parts])

    def _products(self, probes: Array, factor: int) -> Iterator[tuple[Array, Array]]:
        """The running dot products times `factor`, and an array that the estimate may overwrite."""
        probes = factor * probes[:, : self.widths[-1]].astype(self.dtype)
        total = None
        for start, stop in self.spans:
            part = probes[:, start:stop] @ self.columns[start:stop]
            if total is not None:
                total += part
            elif stop == self.widths[-1]:
                total = part
            else:
                total, part = part, np.empty_like(part)
            yield total, part


class Euclidean(_Products):
    @classmethod
    def exact(cls, a: Array, b: Array) -> Array:
        return np.asarray(np.square(a - b).sum(axis=1))

    @staticmethod
    def finish(values: Array) -> Array:
        return np.asarray(np.sqrt(np.maximum(values, 0)))

    def estimates(self, probes: Array) -> Iterator[tuple[Array, Array]]:
        squares = self._running(np.square(probes, dtype=np.float64))
        for i, (products, total) in enumerate(self._products(probes, -2)):
            np.add(products, self._squares[i].astype(self.dtype), out=total)
            total += squares[i, :, None].astype(self.dtype)
            yield total, self._bound(self.widths[i], squares[i] + self._squares[i].max())


class Cosine(_Products):
    """1 − cos. A zero vector is at distance 1 from everything."""

    @classmethod
    def exact(cls, a: Array, b: Array) -> Array:
        lengths = np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
        return np.asarray(1 - (a * b).sum(axis=1) / np.where(lengths > 0, lengths, 1))

    @staticmethod
    def finish(values: Array) -> Array:
        return np.asarray(np.maximum(values, 0))  # rounding can take an image's distance to itself below zero

    def estimates(self, probes: Array) -> Iterator[tuple[Array, Array]]:
        squares = self._running(np.square(probes, dtype=np.float64))
        for i, (products, total) in enumerate(self._products(probes, -1)):
            np.multiply(products, self._inverse_length(self._squares[i]), out=total)
            total *= self._inverse_length(squares[i])[:, None]
            total += 1
            yield total, self._bound(self.widths[i], np.ones(len(probes)))

    def _inverse_length(self, squares: Array) -> Array:
        return np.asarray(np.where(squares > 0, squares, 1) ** -0.5, self.dtype)
