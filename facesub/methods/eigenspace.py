"""Exact PCA, through whichever Gram matrix is smaller. Most methods start from it."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.methods.solvers import lanczos
from facesub.methods.solvers.symmetric import Symmetric

_BLOCK = 1 << 17  # values converted to double precision at a time, at the least
_PARTS = 4


def significant(eigenvalues: Array, size: int) -> Array:
    """Which eigenvalues of a Gram matrix, of sums of `size` terms, stand above its rounding errors."""
    return np.asarray(eigenvalues > max(eigenvalues.max(), 0) * size * np.finfo(float).eps)


def leading(gram: Array, size: int) -> tuple[Array, Array]:
    """The significant eigenvalues in falling order, and their unit eigenvectors as columns."""
    values, vectors = np.linalg.eigh(gram)
    rank = int(significant(values, size).sum())
    return values[::-1][:rank], np.ascontiguousarray(vectors[:, ::-1][:, :rank])


def signs(columns: Array) -> Array:
    """The sign rule: ±1 for each column, so that its entry of largest magnitude becomes positive."""
    return np.where(columns.max(axis=0) >= -columns.min(axis=0), 1.0, -1.0)


class Eigenspace:
    """The principal axes of `x` (images, pixels), cut at the numerical rank.

    The images are centred block by block and the axes are formed only on request, so that neither
    needs a second copy of large training sets. `known` are the eigenpairs of the scatter matrix, if they are at hand.
    With `most`, it holds no more axes than that.
    """

    def __init__(self, x: Array, known: tuple[Array, Array] | None = None, most: int | None = None) -> None:
        self._x = x
        self.mean: Array = x.mean(axis=0, dtype=np.float64)
        images, pixels = x.shape
        self._dual = images <= pixels and known is None
        short, long = sorted(x.shape)
        self._parts = parallel.blocks(pixels if self._dual else images, max(512, _BLOCK // short))
        values, vectors = known or self._decomposed(most)
        self.rank = min(int(significant(values, long).sum()) if len(values) else 0, images - 1)
        self.scatter, self._vectors = values[: self.rank], vectors[:, : self.rank]

    def _decomposed(self, most: int | None) -> tuple[Array, Array]:
        gram = self._whole_gram()
        if most is None:
            return leading(gram, max(self._x.shape))
        return lanczos.largest(Symmetric(len(gram), lambda rows, columns: gram[rows, columns].copy()), most)

    def _whole_gram(self) -> Array:
        groups = parallel.blocks(len(self._parts), -(-len(self._parts) // _PARTS))
        partial_grams = parallel.each(lambda group: _sum(self._gram, self._parts[group]), groups)
        return reduce(np.ndarray.__iadd__, partial_grams)

    def _centred(self, part: slice) -> Array:
        """A block of pixels, or of images if there are more of those."""
        block = (self._x[:, part] if self._dual else self._x[part]).astype(np.float64)
        block -= self.mean[part] if self._dual else self.mean
        return block

    def _gram(self, part: slice) -> Array:
        block = self._centred(part)
        return block @ block.T if self._dual else block.T @ block

    def coefficients(self, count: int) -> Array:
        """(images, count): the training images on the first axes, up to each axis' sign."""
        vectors = self._vectors[:, :count]
        if self._dual:
            return np.asarray(vectors * np.sqrt(self.scatter[:count]))
        return np.vstack(parallel.each(lambda part: self._centred(part) @ vectors, self._parts))

    def combined(self, mix: Array) -> Array:
        """(pixels, k): axes under the sign rule whose features are `coefficients(m) @ mix`, for mix (m, k)."""
        return self._in_pixels(self._vectors[:, : len(mix)] @ (mix / self._lengths[: len(mix), None]))

    def axes(self, stop: int, start: int = 0) -> Array:
        """(pixels, stop − start): the unit principal axes, under the sign rule."""
        return self._in_pixels(self._vectors[:, start:stop] / self._lengths[start:stop])

    @property
    def _lengths(self) -> Array:
        return np.sqrt(self.scatter) if self._dual else np.ones(self.rank)

    def _in_pixels(self, weights: Array) -> Array:
        axes = weights
        if self._dual:
            axes = np.empty((len(self.mean), weights.shape[1]))
            parallel.each(lambda part: np.matmul(self._centred(part).T, weights, out=axes[part]), self._parts)
        axes *= signs(axes)
        return axes


def _sum(term: Callable[[slice], Array], parts: list[slice]) -> Array:
    return reduce(np.ndarray.__iadd__, map(term, parts))
