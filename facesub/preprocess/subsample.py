"""Scaling that mixes no pixels."""

import numpy as np

from facesub.core.limits import IMAGE_SIDE
from facesub.options import Count, option
from facesub.preprocess.base import Frame, Step


class Subsample(Step):
    """Scale by taking the nearest pixel. Unlike `resize`, it leaves `pixel_noise` as the same share of the result."""

    kind = "subsample"
    reframes = True
    width: Count | None = option(None, "The result's width. By default it stays.", le=IMAGE_SIDE)
    height: Count | None = option(None, "Its height. By default it stays.", le=IMAGE_SIDE)

    def apply(self, frame: Frame) -> Frame:
        height, width = frame.pixels.shape
        new_width, new_height = self.width or width, self.height or height
        taken = np.ix_(_nearest(height, new_height), _nearest(width, new_width))
        eyes = None if frame.eyes is None else (frame.eyes + 0.5) * (new_width / width, new_height / height) - 0.5
        return Frame(frame.pixels[taken], eyes, None if frame.mask is None else frame.mask[taken])


def _nearest(side: int, new_side: int) -> list[int]:
    return [(2 * i + 1) * side // (2 * new_side) for i in range(new_side)]
