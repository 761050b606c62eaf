"""Local binary pattern histograms (Ahonen, Hadid and Pietikäinen 2006)."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.options import Count, option
from facesub.preprocess.base import Frame, Step

_NEIGHBOURS = 8
_BINS = 59


class Lbp(Step):
    """Histograms of uniform 8-neighbour local binary patterns on a grid. Match them with `chi2`."""

    kind = "lbp"
    gives_features = True
    radius: Count = option(2, "The distance to the neighbours, in pixels.", le=32)
    grid: Count = option(7, "The number of cells along each side.", le=64)
    root: bool = option(False, "Take square roots, which suits linear methods and `l2`.")

    def apply(self, frame: Frame) -> Frame:
        height, width = frame.pixels.shape
        if min(height, width) - 2 * self.radius < self.grid:
            raise UserError(
                f"a {width}×{height} image is too small for radius {self.radius} and a grid of {self.grid}."
            )
        bins = _uniform_bins()[patterns(frame.pixels, self.radius)]
        rows, columns = (np.arange(side) * self.grid // side for side in bins.shape)
        cells = rows[:, None] * self.grid + columns
        counts = np.bincount((cells * _BINS + bins).ravel(), minlength=self.grid**2 * _BINS).reshape(-1, _BINS)
        shares = (counts / counts.sum(axis=1, keepdims=True)).ravel()
        return Frame(np.sqrt(shares) if self.root else shares)


def patterns(pixels: Array, radius: int) -> Array:
    """The code of each pixel at least `radius` from the edge. Bit k: neighbour k is at least as bright."""
    rows, columns, weights = _sampling(radius)
    windows = sliding_window_view(pixels.astype(np.float64), np.subtract(pixels.shape, 2 * radius).tolist())
    # Differences are interpolated, not values, so that a flat patch ties exactly.
    rises = windows[rows, columns]
    rises -= windows[radius, radius]
    brighter = (weights @ rises.reshape(len(rises), -1) >= 0).view(np.uint8)
    brighter <<= np.arange(_NEIGHBOURS, dtype=np.uint8)[:, None]
    return np.asarray(brighter.sum(axis=0, dtype=np.uint8).reshape(rises.shape[1:]))


@cache
def _sampling(radius: int) -> tuple[Array, Array, Array]:
    """The pixels of the square around a centre that the neighbours lie between, and each neighbour's weights."""
    angles = 2 * np.pi * np.arange(_NEIGHBOURS) / _NEIGHBOURS
    offsets = np.arange(-radius, radius + 1)

    def bilinear(places: Array) -> Array:
        return np.asarray((1 - np.abs(places.round(5)[:, None] - offsets)).clip(0))

    down, right = bilinear(-radius * np.sin(angles)), bilinear(radius * np.cos(angles))
    weights = down[:, :, None] * right[:, None, :]
    rows, columns = np.nonzero(weights.any(axis=0))
    return rows, columns, weights[:, rows, columns]


@cache
def _uniform_bins() -> Array:
    """A bin for each of the 58 codes with at most two changes around the circle, and one for the rest."""
    codes = np.arange(256, dtype=np.uint8)
    turned = codes << 1 | codes >> 7
    uniform = np.bitwise_count(codes ^ turned) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, _BINS - 1)
