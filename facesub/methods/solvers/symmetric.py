"""A large symmetric matrix in half the memory."""

from collections.abc import Callable

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array

_STRIP = 256


class Symmetric:
    """Strips of rows, each up to the diagonal. `entries(rows, columns)` gives a new array of those."""

    def __init__(self, side: int, entries: Callable[[slice, slice], Array]) -> None:
        self.side = side
        longest_first = parallel.blocks(side, _STRIP)[::-1]
        self._strips = parallel.each(lambda rows: (rows, entries(rows, slice(rows.stop))), longest_first)

    def greatest_diagonal(self) -> float:
        return float(np.max([strip.diagonal(rows.start).max() for rows, strip in self._strips]))

    def times(self, vectors: Array) -> Array:
        """`vectors @ matrix`, for a vector in each row."""

        def share(item: tuple[slice, Array]) -> Array:
            rows, strip = item
            below = vectors[:, : rows.stop] @ strip.T
            mirrored = vectors[:, rows] @ strip[:, : rows.start]
            return np.hstack([mirrored, below])

        product = np.zeros_like(vectors)
        for part in parallel.each(share, self._strips):
            product[:, : part.shape[1]] += part
        return product

    def centre(self) -> Array:
        """Centre the rows and the columns, and return the means that they had."""
        means: Array = self.times(np.ones((1, self.side)))[0] / self.side
        excess = means - means.mean()

        def subtract(item: tuple[slice, Array]) -> None:
            rows, strip = item
            strip -= means[: rows.stop]
            strip -= excess[rows, None]

        parallel.each(subtract, self._strips)
        return means

    def lower(self) -> Array:
        """A square array that is right on and below the diagonal."""
        matrix = np.zeros((self.side, self.side))
        for rows, strip in self._strips:
            matrix[rows, : rows.stop] = strip
        return matrix
