"""An image as it was read, and what every format does to its samples on the way."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import ExifTags, Image

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import UserError

_LUMA = np.array([0.299, 0.587, 0.114])
_BLUR = 0.8


@dataclass(frozen=True)
class Picture:
    """A grey image, (height, width). Formats of up to 16 unsigned bits are scaled to 0..255.

    `normalised` says that it is already the output of CSU's normalisation.
    `loss` is 0 for a lossless format, and otherwise grows with the compression.
    """

    pixels: Array
    synthetic: bool = False
    normalised: bool = False
    loss: float = 0.0


def require_size(width: int, height: int) -> None:
    if not 0 < width * height <= limits.IMAGE_PIXELS:
        raise UserError(f"is {width}×{height}; the limit is 1 to {limits.IMAGE_PIXELS:,} pixels.")


def to_255(values: Array, maximum: int) -> Array:
    return values if maximum == 255 else np.asarray(values * 255.0 / maximum, np.float32)


def grey(values: Array) -> Array:
    """(height, width, channels) as luma, over black if a second or fourth channel gives the opacity.

    Eight-bit colour is rounded as Pillow rounds it.
    """
    channels = values.shape[2]
    if channels < 3:
        luma = values[..., 0]
    elif values.dtype == np.uint8:
        luma = np.asarray(Image.fromarray(np.ascontiguousarray(values[..., :3])).convert("L"))
    else:
        luma = np.asarray(values[..., :3] @ _LUMA, np.float32)
    return over_black(luma, values[..., -1]) if channels in (2, 4) else luma


def over_black(luma: Array, opacity: Array) -> Array:
    """Editors leave anything under transparent pixels. An even opacity hides nothing, and is often just padding."""
    most = opacity.max()
    if opacity.min() == most:
        return luma
    seen = luma * (opacity / np.float32(most))
    return np.asarray(seen.round(), np.uint8) if luma.dtype == np.uint8 else np.asarray(seen, np.float32)


def grey_of(image: Image.Image) -> Array:
    """The pixels of an image that Pillow has opened, upright."""
    image.load()
    pixels = np.asarray(image if image.mode.startswith(("I", "F")) or image.mode == "L" else _luma(image))
    if image.mode.startswith("I") and "transparency" in image.info:
        pixels = pixels * (pixels != image.info["transparency"])
    elif image.has_transparency_data:
        with_alpha = image if "A" in image.getbands() else image.convert("RGBA")
        pixels = over_black(pixels, np.asarray(with_alpha.getchannel("A")))
    if image.mode.startswith("I;") or (image.mode == "I" and image.format == "PPM"):
        pixels = to_255(pixels, 65535)
    return upright(pixels, image.getexif().get(ExifTags.Base.Orientation, 1))


def _luma(image: Image.Image) -> Image.Image:
    if image.mode == "P" and image.has_transparency_data:  # Pillow warns unless these go by way of RGBA
        image = image.convert("RGBA")
    return image.convert("L")


def upright(pixels: Array, orientation: object) -> Array:
    """Undo the turn or flip that an EXIF or TIFF orientation records."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.T
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def sampled(pixels: Array, height: int, width: int) -> Array:
    """The image blurred and sampled on a coarse grid, so that its own size hardly shows in the result."""
    return np.asarray(_weights(pixels.shape[0], height) @ pixels @ _weights(pixels.shape[1], width).T)


@lru_cache(maxsize=64)
def _weights(pixels: int, cells: int) -> Array:
    offsets = (np.arange(pixels) + 0.5) * cells / pixels - (np.arange(cells)[:, None] + 0.5)
    deviations = np.abs(offsets) / (_BLUR * max(1, cells / pixels))
    weights = np.exp(-0.5 * deviations**2) * (deviations < 5)  # subnormal numbers are slow
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def is_smooth(pixels: Array) -> bool:
    """Neighbouring pixels of a photo are alike. Those of noise, or of a feature vector cut into rows, are not."""
    return all(np.square(np.diff(pixels, axis=axis)).mean() < pixels.var() for axis in (0, 1))
