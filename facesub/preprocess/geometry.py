"""Steps that move, cut or hide pixels."""

from functools import cache

import numpy as np
from PIL import Image

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.core.limits import IMAGE_SIDE
from facesub.options import Count, Whole, option
from facesub.preprocess.base import Frame, Step

_CSU_SIZE = np.array([130, 150])


def _image(pixels: Array) -> Image.Image:
    return Image.fromarray(np.ascontiguousarray(pixels, np.float32))


def resized(pixels: Array, size: tuple[int, int]) -> Array:
    """To (width, height), bilinear and in single precision."""
    return np.asarray(_image(pixels).resize(size, Image.Resampling.BILINEAR))


class Align(Step):
    """Rotate, scale and shift so that the eyes land on fixed points. Bilinear, zero outside the source."""

    kind = "align"
    needs_eyes = True
    reframes = True
    csu = True
    width: Count = option(130, "The result's width.", le=IMAGE_SIDE)
    height: Count = option(150, "Its height.", le=IMAGE_SIDE)
    eyes: tuple[float, float, float, float] | None = option(
        None, "x, y, x, y of the eyes in the result. By default CSU's 30, 45, 100, 45, scaled to the size."
    )
    antialias: bool | None = option(
        None,
        "Average the pixels of a face that has to shrink. By default only where the detector found the eyes, "
        "since CSU's normalisation does not.",
    )

    def for_detected_eyes(self) -> "Align":
        return self if self.antialias is not None else self.model_copy(update={"antialias": True})

    def apply(self, frame: Frame) -> Frame:
        if frame.eyes is None:
            raise UserError("'align' needs eye coordinates, and an earlier step has dropped them. Put it first.")
        height, width = frame.pixels.shape
        if not ((frame.eyes >= 0) & (frame.eyes < (width, height))).all():
            places = " and ".join(f"({x:g}, {y:g})" for x, y in frame.eyes)
            raise UserError(f"an eye lies outside the {width}×{height} image: {places}. Correct the coordinates.")
        csu = np.array([[30, 45], [100, 45]]) * (self.width, self.height) / _CSU_SIZE
        target = csu if self.eyes is None else np.reshape(self.eyes, (2, 2))
        (s1, s2), (t1, t2) = frame.eyes @ (1, 1j), target @ (1, 1j)
        if abs(s2 - s1) < 1 or abs(t2 - t1) < 1:
            raise UserError("both eyes are at the same place. Correct the coordinates.")
        # As complex numbers, source = a × result + b, with the corner of the first pixel at 0 as in Pillow.
        a = (s2 - s1) / (t2 - t1)
        b = s1 - a * t1 + (0.5 + 0.5j) - a * (0.5 + 0.5j)
        pixels = frame.pixels
        if self.antialias and abs(a) > 1:
            pixels, a, b = self._shrunk(pixels, a, b)
        # Pillow repeats the edge, so the source gets a border of zeros.
        bordered = np.zeros(np.add(pixels.shape, 2), np.float32)
        bordered[1:-1, 1:-1] = pixels
        matrix = (a.real, -a.imag, b.real + 1, a.imag, a.real, b.imag + 1)
        size = (self.width, self.height)
        result = _image(bordered).transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
        return Frame(np.asarray(result), target)

    def _shrunk(self, pixels: Array, a: complex, b: complex) -> tuple[Array, complex, complex]:
        """The part of the source that the result shows, at the result's scale, and the mapping onto that part."""
        scale = abs(a)
        corners = a * np.array([0, self.width, self.height * 1j, self.width + self.height * 1j]) + b
        points = np.column_stack([corners.real, corners.imag])
        size = pixels.shape[::-1]
        start = np.clip(points.min(axis=0) - 2 * scale, 0, size).astype(int)
        stop = np.clip(points.max(axis=0) + 2 * scale, 0, size).astype(int)
        cells = ((stop - start) / scale).astype(int)
        if not cells.all():
            return pixels, a, b
        part = _image(pixels[start[1] : stop[1], start[0] : stop[0]])
        right, bottom = np.minimum(cells * scale, stop - start)
        small = part.resize(cells.tolist(), Image.Resampling.BILINEAR, (0, 0, right, bottom))
        return np.asarray(small), a / scale, (b - complex(*start)) / scale


class Mask(Step):
    """Set the pixels outside an ellipse to zero; later steps ignore them. By default CSU's, scaled."""

    kind = "mask"
    csu = True
    center: tuple[float, float] | None = option(None, "x, y of its centre: 65, 50 in a 130×150 image.")
    radii: tuple[Count, Count] | None = option(None, "Its half width and half height: 64, 118 there.")

    def apply(self, frame: Frame) -> Frame:
        mask = _ellipse(frame.pixels.shape, self.center, self.radii)
        if frame.mask is not None:
            mask = mask & frame.mask
        if not mask.any():
            raise UserError("the mask hides every pixel. Correct its 'center' and 'radii'.")
        return Frame(frame.pixels * mask, frame.eyes, mask)


@cache
def _ellipse(shape: tuple[int, int], center: tuple[float, float] | None, radii: tuple[int, int] | None) -> Array:
    scale = shape[::-1] / _CSU_SIZE
    (cx, cy), (rx, ry) = center or scale * (65, 50), radii or scale * (64, 118)
    y, x = np.indices(shape)
    return np.asarray(((x - cx) / rx) ** 2 + ((y - cy) / ry) ** 2 < 1)


class Resize(Step):
    """Scale to a fixed size with a triangle filter, widened when shrinking so that nothing aliases."""

    kind = "resize"
    reframes = True
    width: Count = option(..., "The result's width.", le=IMAGE_SIDE)
    height: Count = option(..., "Its height.", le=IMAGE_SIDE)

    def apply(self, frame: Frame) -> Frame:
        eyes = frame.eyes
        if eyes is not None:
            eyes = (eyes + 0.5) * np.divide((self.width, self.height), frame.pixels.shape[::-1]) - 0.5
        mask = None if frame.mask is None else self._scaled(frame.mask) > 0
        return Frame(self._scaled(frame.pixels), eyes, mask)

    def _scaled(self, pixels: Array) -> Array:
        if pixels.shape == (self.height, self.width):
            return np.ascontiguousarray(pixels, np.float32)
        return resized(pixels, (self.width, self.height))


class Crop(Step):
    """Cut out a rectangle."""

    kind = "crop"
    reframes = True
    width: Count = option(..., "Its width.")
    height: Count = option(..., "Its height.")
    left: Whole | None = option(None, "Its first column, counted from 0. By default it is centred.")
    top: Whole | None = option(None, "Its first row. By default it is centred.")

    def apply(self, frame: Frame) -> Frame:
        height, width = frame.pixels.shape
        left = max(width - self.width, 0) // 2 if self.left is None else self.left
        top = max(height - self.height, 0) // 2 if self.top is None else self.top
        if left + self.width > width or top + self.height > height:
            raise UserError(
                f"a {self.width}×{self.height} crop at ({left}, {top}) does not fit a {width}×{height} image."
            )
        window = np.s_[top : top + self.height, left : left + self.width]
        eyes = None if frame.eyes is None else frame.eyes - (left, top)
        return Frame(frame.pixels[window], eyes, None if frame.mask is None else frame.mask[window])


class Mirror(Step):
    """Add a left-right mirrored copy of each training and gallery image. Probes stay as they are."""

    kind = "mirror"

    def apply(self, frame: Frame) -> Frame:
        return frame

    def views(self, frame: Frame) -> list[Frame]:
        eyes = None if frame.eyes is None else frame.eyes[::-1] * (-1, 1) + (frame.pixels.shape[1] - 1, 0)
        return [frame, Frame(frame.pixels[:, ::-1], eyes, None if frame.mask is None else frame.mask[:, ::-1])]
