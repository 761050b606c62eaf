"""Removal of impulse noise, by expectation-maximisation on each image alone."""

import math

import numpy as np

from facesub.core.arrays import Array
from facesub.options import option
from facesub.preprocess.base import Frame, Step
from facesub.preprocess.grey_scale import on_scale_of, to_shares

_GREYS = np.linspace(0, 1, 11, dtype=np.float32)
_GREY_REACH = 0.15
_ROUNDS = 5
_INERTIA = 0.01
"""The weight of a pixel's last estimate, which stands where no neighbour is trusted."""


class Despeckle(Step):
    """Replace the pixels that disagree with their neighbours. A clean image stays almost as it is.

    It estimates how many pixels are noise. Put it first: `resize` and `align` smear the noise over good pixels.
    """

    kind = "despeckle"
    sigma: float = option(1.0, "The deviation in pixels of the Gaussian that weights the neighbours.", ge=0.5, le=20)
    tolerance: float = option(
        0.04,
        "The least typical difference between a good pixel and its neighbours, as a share of the range from "
        "black to white. A larger one leaves more detail, and more noise.",
        ge=0.005,
        le=0.25,
    )

    def apply(self, frame: Frame) -> Frame:
        image = to_shares(frame.pixels).astype(np.float32)
        kept = np.ones(image.shape, bool) if frame.mask is None else frame.mask
        expected = _commonest_grey(image, kept, 2 * self.sigma)
        noisy_share, spread = 0.5, self.tolerance
        for _ in range(_ROUNDS):
            # A good pixel's misfit is Laplacian. Noise is uniform, with a density of 1.
            misfit = np.abs(image - expected)
            as_good = (1 - noisy_share) / (2 * spread) * np.exp(-misfit / spread)
            trust = kept * as_good / (as_good + noisy_share)
            trusted = max(float(trust.sum()), 1.0)
            noisy_share = max(1 - trusted / int(kept.sum()), 1e-4)
            spread = max(float((trust * misfit).sum()) / trusted, self.tolerance)
            total = _around(trust * image, self.sigma) + _INERTIA * expected
            expected = total / (_around(trust, self.sigma) + _INERTIA)
        cleaned = (trust * image + (1 - trust) * expected).clip(0, 1)
        return Frame(on_scale_of(frame.pixels, cleaned) * kept, frame.eyes, frame.mask)


def _around(values: Array, sigma: float) -> Array:
    """The Gaussian-weighted sum of each pixel's neighbours, without the pixel itself."""
    from scipy.ndimage import correlate1d

    reach = math.ceil(2.5 * sigma)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    down = correlate1d(values, weights, axis=0, mode="constant")
    return np.asarray(correlate1d(down, weights, axis=1, mode="constant") - values)


def _commonest_grey(image: Array, kept: Array, sigma: float) -> Array:
    """The peak of the histogram around each pixel. Unlike the median, it holds when most pixels are noise."""
    commonest, most = np.zeros((2, *image.shape), np.float32)
    for grey in _GREYS:
        votes = _around(kept * (_GREY_REACH - np.abs(image - grey)).clip(0), sigma)
        commonest[votes > most] = grey
        np.maximum(most, votes, out=most)
    return np.asarray(commonest)
