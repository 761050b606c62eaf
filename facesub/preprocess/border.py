"""The corners of an image, where a face is least likely to be."""

from functools import lru_cache

import numpy as np

from facesub.core.arrays import Array

_GRID = 36
_DEPTH = 2
_CORNER = 6
# A face's extent from between its eyes, in distances between them.
_TO_EACH_SIDE, _UP, _DOWN = 1.25, 1.25, 1.9


def _cells() -> Array:
    """On a grid over the image: the outer cells of each corner."""
    from_edge = np.minimum(np.arange(_GRID), np.arange(_GRID)[::-1])
    y, x = from_edge[:, None], from_edge
    return np.argwhere((np.minimum(y, x) < _DEPTH) & (np.maximum(y, x) < _CORNER))


POINTS = len(_cells())


def border_of(pixels: Array, eyes: Array | None) -> Array:
    """`POINTS` pixels. They are zero where `eyes` put them on the face, and if the image is too small for a border."""
    if pixels.ndim < 2 or min(pixels.shape) < _GRID // _DEPTH:
        return np.zeros(POINTS, np.float32)
    rows, columns, beside_face = _places(pixels.shape, None if eyes is None else tuple(eyes.ravel().tolist()))
    return np.asarray(pixels[rows, columns] * beside_face)


@lru_cache(maxsize=64)
def _places(shape: tuple[int, int], eyes: tuple[float, ...] | None) -> tuple[Array, Array, Array]:
    rows, columns = ((_cells() + 0.5) / _GRID * shape).astype(np.intp).T
    if eyes is None:
        return rows, columns, np.ones(POINTS, bool)
    left, right = complex(*eyes[:2]), complex(*eyes[2:])
    places = (columns + 1j * rows - (left + right) / 2) / (right - left)
    return rows, columns, (np.abs(places.real) > _TO_EACH_SIDE) | (places.imag < -_UP) | (places.imag > _DOWN)
