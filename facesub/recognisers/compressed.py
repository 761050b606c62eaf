"""Images as coordinates in the space that they span, so that one Gram matrix serves every split and fold.

That is a rotation: it keeps every distance, so a method that depends on distances alone gives the same answers as
on the pixels, and no image tells a fit anything about another.
"""

import threading
from collections.abc import Callable
from functools import partial

import numpy as np

from facesub.core.arrays import Array
from facesub.methods.eigenspace import Eigenspace
from facesub.methods.solvers.downdate import downdated
from facesub.preprocess.base import Steps
from facesub.recognisers.samples import Images

_FEWEST_IMAGES = 100


def pays(images: int, pixels: int, training_sizes: list[int]) -> bool:
    """Whether compressing so many images costs well under what it saves their fits."""
    saved = (pixels - images) * sum(training**2 for training in training_sizes)
    return _FEWEST_IMAGES <= images <= pixels // 2 and saved > 2 * images**2 * (pixels + 10 * images)


class _Coordinates(dict[Steps, Array]):
    """Made when a fit first asks for them."""

    def __init__(self, source: Images, rows: Array) -> None:
        self._source, self._rows, self._lock = source, rows, threading.Lock()

    def __missing__(self, steps: Steps) -> Array:
        with self._lock:
            if steps not in self:
                pixels = self._source.pixels[steps][self._rows]
                space = Eigenspace(pixels.reshape(-1, pixels[0, 0].size))
                self[steps] = space.coefficients(space.rank).reshape(*pixels.shape[:2], -1)
        return self[steps]


class Compressed(Images):
    """The images at some `positions` of `source`, on their own principal axes."""

    def __init__(self, source: Images, positions: Array) -> None:
        self._arguments = (source, positions)
        rows = np.unique(source.rows[positions])
        super().__init__(_Coordinates(source, rows), source.labels, np.searchsorted(rows, source.rows))

    def __reduce__(self) -> tuple[type[Images], tuple[object, ...]]:
        return Compressed, self._arguments

    def _pca(self, pixels: Array, rows: Array) -> Callable[[Array], Eigenspace]:
        absent = np.flatnonzero(np.bincount(rows, minlength=len(pixels)) != 1)
        if pixels.shape[1] == 1 and len(absent) == 1 and len(rows) == len(pixels) - 1:
            return partial(_without_one, pixels[absent[0], 0])
        return Eigenspace


def _without_one(left_out: Array, x: Array) -> Eigenspace:
    """On these axes the scatter of all the images is diagonal, and one image's absence is an outer product."""
    whole = np.einsum("ij,ij->j", x, x) + left_out**2
    return Eigenspace(x, downdated(whole, left_out * np.sqrt((len(x) + 1) / len(x))))
