"""Which values are black and white in an image."""

import numpy as np

from facesub.core.arrays import Array


def black_and_white(pixels: Array) -> tuple[float, float]:
    """The ends of the scale that an image is on: 0 to 255, 0 to 1, or else its own extremes."""
    lowest, highest = float(pixels.min()), float(pixels.max())
    if lowest < 0 or highest > 255:
        return lowest, max(highest, lowest + 1e-6)
    # A nearly black 8-bit photograph stays below 2 as well, but in whole numbers.
    if highest < 2 and (pixels % 1).any():
        return 0, max(highest, 1)
    return 0, 255


def to_shares(pixels: Array) -> Array:
    """Black as 0 and white as 1."""
    black, white = black_and_white(pixels)
    return (pixels.astype(np.float64) - black) / (white - black)


def on_scale_of(pixels: Array, shares: Array) -> Array:
    """`shares` of the way from black to white, on the scale that `pixels` are on."""
    black, white = black_and_white(pixels)
    return black + (white - black) * shares
