"""Image gradient orientations (Tzimiropoulos, Zafeiriou and Pantic 2012), and their like for higher derivatives."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.options import Count, option
from facesub.preprocess.base import Frame, Step

_FLAT = 1e-6
"""Derivatives below this share of the largest pixel are rounding noise, and have no direction."""


class GradientOrientation(Step):
    """The direction of the derivatives at each point, without their strength.

    Unrelated pictures give uncorrelated directions, so an occluded part adds about the same to every distance.
    Match them with `pixels` and `l2`.
    """

    kind = "gradient_orientation"
    gives_features = True
    gives_negatives = True
    order: Count = option(
        1, "1 gives the cosine and sine of the gradient's angle. Higher derivatives see finer texture.", le=4
    )
    sigma: float = option(0.0, "The deviation in pixels of a Gaussian that smooths the image first.", ge=0, le=100)

    def apply(self, frame: Frame) -> Frame:
        height, width = frame.pixels.shape
        if min(height, width) <= self.order:
            raise UserError(f"a {width}×{height} image is too small for derivatives of order {self.order}.")
        pixels = frame.pixels.astype(np.float64)
        if self.sigma:
            from scipy.ndimage import gaussian_filter

            pixels = gaussian_filter(pixels, self.sigma, mode="nearest")
        parts = _derivatives(pixels, self.order)
        lengths = np.sqrt(np.square(parts).sum(axis=0))
        parts /= np.where(lengths > _FLAT * np.abs(pixels).max(), lengths, np.inf)
        if frame.mask is not None:
            parts *= sliding_window_view(frame.mask, (self.order + 1, self.order + 1)).all(axis=(2, 3))
        return Frame(parts.ravel())


def _derivatives(pixels: Array, order: int) -> Array:
    """(order + 1, height − order, width − order). Part k is differenced k times down, and the rest across.

    Each difference is over a 2×2 cell, so that all parts belong to the same points. The binomial weights make
    the parts' joint length the same however the image is turned.
    """
    parts = pixels[None]
    for _ in range(order):
        across, down = np.diff(parts, axis=2), np.diff(parts[-1:], axis=1)
        parts = np.concatenate([across[:, 1:] + across[:, :-1], down[:, :, 1:] + down[:, :, :-1]]) / 2
    return np.asarray(parts * np.sqrt([math.comb(order, k) for k in range(order + 1)])[:, None, None])
