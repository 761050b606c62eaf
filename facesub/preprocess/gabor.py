"""Gabor magnitudes (Lades et al. 1993; Liu and Wechsler 2002)."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from facesub.core.arrays import Array
from facesub.options import Count, option
from facesub.preprocess.base import Frame, Step


class Gabor(Step):
    """Magnitudes of a bank of zero-mean Gabor filters, sampled on a grid."""

    kind = "gabor"
    gives_features = True
    scales: Count = option(5, "The number of wavelengths, each √2 times the last.", le=10)
    orientations: Count = option(8, "The number of directions.", le=32)
    wavelength: float = option(4.0, "The shortest wavelength, in pixels.", ge=2, le=1000)
    sigma: float = option(0.7, "The Gaussian window's deviation, in wavelengths.", ge=0.1, le=10)
    stride: Count | None = option(None, "The grid's spacing in pixels. By default about 12 points fit across.")
    power: float = option(0.5, "Magnitudes are raised to this power, which evens out contrast.", gt=0, le=2)
    normalize: bool = option(False, "Scale the responses at each grid point to unit length.")

    def apply(self, frame: Frame) -> Frame:
        height, width = frame.pixels.shape
        stride = self.stride or max(1, round(width / 12))
        down, across = _bank(self, height, stride, math.sin), _bank(self, width, stride, math.cos)
        responses = down @ (frame.pixels - frame.pixels[0, 0]).astype(np.complex64) @ across.swapaxes(2, 3)
        # Each scale's last filter is the bare window, which gives the local mean. Subtracting the others'
        # response to that mean makes them ignore brightness.
        gain_down, gain_across = (axis[..., :1, :].sum(axis=3, keepdims=True) for axis in (down, across))
        responses -= gain_down * gain_across * responses[:, -1:]
        magnitudes = np.abs(responses[:, :-1]) ** self.power
        if self.normalize:
            magnitudes /= np.maximum(np.sqrt(np.square(magnitudes).sum(axis=(0, 1))), 1e-20)
        return Frame(magnitudes.ravel())


@lru_cache(maxsize=32)
def _bank(bank: Gabor, side: int, stride: int, part: Callable[[float], float]) -> Array:
    """One axis of the separable filters, as (scales, orientations + 1, grid points, pixels)."""
    points = math.ceil(side / stride)
    centres = (side - 1) / 2 + stride * (np.arange(points) - (points - 1) / 2)
    offsets = np.arange(-side, 2 * side) - centres[:, None]
    wavelengths = (bank.wavelength * np.sqrt(2) ** np.arange(bank.scales))[:, None, None, None]
    windows = np.exp(-0.5 * (offsets / (bank.sigma * wavelengths)) ** 2)
    windows /= windows.sum(axis=3, keepdims=True)
    angles = [math.pi * k / bank.orientations for k in range(bank.orientations)]
    along_axis = np.array([*map(part, angles), 0])  # the last filter has no wave
    taps = windows * np.exp(2j * math.pi * along_axis[:, None, None] * offsets / wavelengths)
    # Beyond the image the edge pixel repeats, so it takes the weight of every tap out there.
    folded = np.add.reduceat(taps, [0, *range(side + 1, 2 * side)], axis=3)
    return np.asarray(np.where(np.abs(folded) < 1e-12, 0, folded), np.complex64)  # subnormal numbers are slow
