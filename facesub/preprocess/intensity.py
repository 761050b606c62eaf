"""Steps that rescale the values of an image. A blank image becomes zeros, never NaN."""

import numpy as np

from facesub.core.errors import UserError
from facesub.options import option
from facesub.preprocess.base import Frame, Step


class Equalize(Step):
    """Equalise the histogram of the kept pixels as CSU does: 256 bins, interpolated, from 0 to 1."""

    kind = "equalize"
    needs_picture = False
    csu = True

    def apply(self, frame: Frame) -> Frame:
        values = frame.kept()
        values -= values.min()
        values *= 256 / (values.max() or 1)
        bins = np.minimum(values.astype(np.intp), 255)
        shares = np.bincount(bins, minlength=256) / len(values)
        below = np.cumsum(shares) - shares
        return frame.with_kept(below[bins] + (values - bins) * shares[bins])


class Standardize(Step):
    """Give the kept pixels mean 0 and (population) standard deviation 1."""

    kind = "standardize"
    needs_picture = False
    gives_negatives = True
    csu = True

    def apply(self, frame: Frame) -> Frame:
        values = frame.kept()
        values -= values[0]  # so that a blank image is exactly zero, not rounding noise
        values -= values.mean()
        return frame.with_kept(values / (np.sqrt(values @ values / len(values)) or 1))


class UnitLength(Step):
    """Scale the image, as a vector, to length 1."""

    kind = "unit_length"
    needs_picture = False

    def apply(self, frame: Frame) -> Frame:
        values = frame.kept()
        return frame.with_kept(values / (np.sqrt(values @ values) or 1))


class Gamma(Step):
    """Raise every pixel to a power. A small one brings out the detail in shadows."""

    kind = "gamma"
    needs_picture = False
    power: float = option(0.2, "The exponent.", gt=0, le=4)

    def apply(self, frame: Frame) -> Frame:
        values = frame.kept()
        if values.min() < 0:
            raise UserError("'gamma' needs non-negative pixels. Put it before 'standardize' and 'tan_triggs'.")
        return frame.with_kept(values**self.power)
