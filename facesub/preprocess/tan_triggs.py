"""Illumination normalisation (Tan and Triggs 2010)."""

import numpy as np
from pydantic import PositiveFloat

from facesub.core.errors import UserError
from facesub.options import option
from facesub.preprocess.base import Frame, Step


class TanTriggs(Step):
    """Gamma correction, a difference of Gaussians and contrast equalisation (Tan and Triggs 2010)."""

    kind = "tan_triggs"
    gives_negatives = True
    gamma: float = option(0.2, "The exponent of the gamma correction.", gt=0, le=10)
    sigmas: tuple[PositiveFloat, PositiveFloat] | None = option(
        None,
        "The two Gaussians' deviations in pixels. By default 0.5, 1.5 up to 32 pixels across, "
        "rising to 1, 2 at 128 and in proportion beyond.",
    )
    alpha: float = option(0.1, "The exponent that tames outliers in the contrast estimate.", ge=0.01, le=2)
    tau: float = option(10.0, "The bound on the result.", gt=0)

    def apply(self, frame: Frame) -> Frame:
        from scipy.ndimage import gaussian_filter

        if frame.pixels.min() < 0:
            raise UserError("'tan_triggs' needs non-negative pixels. Put it before 'standardize'.")
        narrow, wide = self.sigmas or _default_sigmas(frame.pixels.shape[1])
        if not narrow < wide <= max(*frame.pixels.shape, 2):
            raise UserError("'sigmas' must be a smaller, then a larger deviation, within the image's size.")
        bright = frame.pixels.astype(np.float64) ** self.gamma
        bright -= bright.min()  # so that a blank image is exactly zero, not rounding noise
        bands = gaussian_filter(bright, narrow, mode="nearest") - gaussian_filter(bright, wide, mode="nearest")
        values = Frame(bands, mask=frame.mask).kept()
        for bound in (np.inf, self.tau):
            contrast = np.mean(np.minimum(np.abs(values), bound) ** self.alpha) ** (1 / self.alpha)
            values /= contrast or 1
        return frame.with_kept(self.tau * np.tanh(values / self.tau))


def _default_sigmas(width: int) -> tuple[float, float]:
    enlargement = max(1, width / 128)
    narrow = float(np.interp(width, (32, 128), (0.5, 1))) * enlargement
    return narrow, narrow + enlargement
