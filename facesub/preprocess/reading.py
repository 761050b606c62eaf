"""Reads each image of a catalogue once, and keeps what is to be known about it apart from its pixels."""

from collections.abc import Callable, Sequence

import numpy as np
import xxhash

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.core.progress import progress
from facesub.datasets.base import Face
from facesub.datasets.picture import Picture, is_smooth
from facesub.preprocess.base import Frame
from facesub.preprocess.copies import Glimpses, find_leaders

# With less work for an image, threads lose more by sharing Python's lock than other cores gain them.
_VALUES_FOR_THREADS = 30_000
_SCALE_GAP = 12
_FEW_LEVELS = 16


def checked(picture: Picture, name: str) -> Array:
    """The picture's pixels in single precision, all finite."""
    if picture.pixels.dtype.kind != "f":
        return np.ascontiguousarray(picture.pixels, np.float32)
    with np.errstate(over="ignore"):
        pixels = np.ascontiguousarray(picture.pixels, np.float32)
    if not np.isfinite(pixels).all():
        raise UserError(f"image {name} has NaN or infinite pixels. Fill them in, or remove the image.")
    return pixels


def identity_of(pixels: Array) -> bytes:
    """Equal for equal `checked` pixels, whatever file they came from. Stored runs are paired by it."""
    return xxhash.xxh3_128_digest(pixels.data, seed=pixels.shape[1])


def is_blank(pixels: Array) -> bool:
    return bool(pixels.min() == pixels.max())


class Reading:
    """`seen` and `synthetic` fill up as images are read. `unreadable` has a message for each faulty image.

    Without `copies`, only identical images are known as copies.
    """

    def __init__(self, faces: Sequence[Face], copies: bool = True) -> None:
        self.faces, self.copies = faces, copies
        self.seen = Glimpses.for_images(len(faces))
        self.synthetic = np.zeros(len(faces), bool)
        self.unreadable: dict[int, str] = {}

    def read(self, i: int, eyes: Array | None = None, detected: bool = False) -> Frame | None:
        try:
            picture = self.faces[i].origin.read()
            pixels = checked(picture, self.faces[i].name)
        except UserError as error:
            self.unreadable[i] = str(error)
            return None
        seen, identity = self.seen, identity_of(pixels)
        least, most = float(picture.pixels.min()), float(picture.pixels.max())
        seen.identities[i] = np.frombuffer(identity, np.uint8)
        seen.blank[i] = least == most
        seen.sizes[i] = pixels.shape
        seen.losses[i] = picture.loss
        seen.peaks[i] = 255 if picture.pixels.dtype == np.uint8 and most > 1 else max(most, -least)
        self.synthetic[i] = picture.synthetic
        if self.copies:
            seen.add_thumbnail(i, pixels)
        return Frame(pixels, eyes, None, int.from_bytes(identity[:8]), picture.normalised, detected)

    def sample(self, among: Array | None = None) -> list[int]:
        """A few images spread over the set."""
        images = np.arange(len(self.faces)) if among is None else among
        return list(dict.fromkeys(images[np.linspace(0, len(images) - 1, 3).astype(int)].tolist()))

    def each(self, read: Callable[[int], object], values_made: int = 0) -> None:
        """Call `read` for every image. The sample has been read, and tells how much work that is."""

        def counted(i: int) -> None:
            read(i)
            advance()

        with progress("Reading images", len(self.faces)) as advance, parallel.one_blas_thread():
            if self.seen.sizes.prod(axis=1).max() + values_made >= _VALUES_FOR_THREADS:
                parallel.each(counted, range(len(self.faces)))
            else:
                for i in range(len(self.faces)):
                    counted(i)

    def pixels(self, i: int) -> Array:
        return checked(self.faces[i].origin.read(), self.faces[i].name)

    def leaders(self) -> Array:
        with parallel.one_blas_thread():
            return find_leaders(self.seen, self.pixels)

    def two_scales(self) -> tuple[Array, Array] | None:
        """The images on a lower and on a higher scale of values, such as 0 to 1 and 0 to 255, if there are both."""
        peaks = self.seen.peaks
        images = np.flatnonzero(~self.seen.blank & (self.seen.sizes.min(axis=1) > 1) & (peaks > 0))
        images = images[np.argsort(peaks[images], kind="stable")]
        gaps = np.flatnonzero(peaks[images[1:]] > _SCALE_GAP * peaks[images[:-1]]) + 1
        for gap in gaps:
            if any(_shows_something(self.pixels(i)) for i in self.sample(images[:gap])):
                return np.sort(images[:gap]), np.sort(images[gap:])
        return None


def _shows_something(pixels: Array) -> bool:
    """A failed capture is faint too, but it has few greys or is mere noise."""
    return is_smooth(pixels) and len(np.unique(pixels)) > _FEW_LEVELS
