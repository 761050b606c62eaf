"""Images held in one array."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import xxhash

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import UserError, some
from facesub.datasets.array_files import read_arrays
from facesub.datasets.base import Catalogue, Face, Stored
from facesub.datasets.decode import grey
from facesub.datasets.lists import HEADING
from facesub.datasets.picture import Picture
from facesub.datasets.table import read_lines
from facesub.options import AnyCase, Count, Location, option

_IMAGE_NAMES = ("images", "fea", "faces", "data", "x", "arr_0")
_LABEL_NAMES = ("labels", "gnd", "target", "subjects", "y", "arr_1")
_OLIVETTI_SHAPE = (4096, 400)


@dataclass(frozen=True)
class Row:
    pixels: Array

    def digest(self) -> bytes:
        header = f"{self.pixels.dtype}{self.pixels.shape}".encode()
        return xxhash.xxh3_128_digest(header + self.pixels.tobytes())

    def read(self) -> Picture:
        return Picture(grey(self.pixels) if self.pixels.ndim == 3 else self.pixels)


class ArrayFile(Stored):
    """An `.npz` file with `images` and `labels`, an `.npy` file, or a `.mat` file such as Cai's."""

    kind = "array"
    travelling = ("labels",)
    root: Location = option(..., "The file.")
    labels: Location | None = option(None, "An `.npy` file, or a text file with a subject a line, if `root` has none.")
    images_per_subject: Count | None = option(None, "In place of labels: subjects follow in runs of this length.")
    images_along: Annotated[Literal["first", "last"], AnyCase] | None = option(
        None, "The axis that runs over the images. By default the one as long as the labels."
    )
    width: Count | None = option(None, "The width of flattened images that are not square.")
    height: Count | None = option(None, "Their height.")
    order: Annotated[Literal["rows", "columns"], AnyCase] | None = option(
        None, "How flattened pixels run. By default `columns` in a `.mat` file, otherwise `rows`."
    )

    def catalogue(self) -> Catalogue:
        arrays = {name.lower(): value for name, value in read_arrays(self.root).items()}
        name = next((name for name in _IMAGE_NAMES if name in arrays), None)
        if name is None:
            raise UserError(f"{self.root} has no array called {some(_IMAGE_NAMES)}; it has: {some(arrays)}.")
        images = np.asarray(arrays[name])
        if images.dtype.kind not in "biuf" or not 2 <= images.ndim <= 4 or not images.size:
            raise UserError(
                f"'{name}' in {self.root} is {images.dtype} of shape {images.shape}. "
                "Expected numbers, as (images, height, width) or (images, pixels)."
            )
        is_olivetti = name == "faces" and images.shape == _OLIVETTI_SHAPE
        labels = self._labels(arrays)
        if is_olivetti or self._images_are_last(images.shape, labels):
            images = np.moveaxis(images, -1, 0)
        if labels is not None and len(labels) != len(images):
            raise UserError(f"{self.root} has images of shape {images.shape} but {len(labels)} labels.")
        if labels is not None and "" in labels:
            raise UserError(f"image {labels.index('') + 1} of {self.root} has an empty label. Give each a subject.")
        images = self._upright(images)
        if len(images) > limits.IMAGES or images[0].size > limits.IMAGE_PIXELS:
            raise UserError(
                f"{self.root} is past the limit of {limits.IMAGES:,} images or {limits.IMAGE_PIXELS:,} pixels."
            )
        if labels is None:
            labels = self._runs(len(images), self.images_per_subject or (10 if is_olivetti else None))
        faces = tuple(Face(str(i + 1), labels[i], Row(image)) for i, image in enumerate(images))
        return Catalogue(self.root.name, faces, "AT&T Laboratories Cambridge" if is_olivetti else "")

    def _labels(self, arrays: dict[str, Array]) -> list[str] | None:
        if self.labels and self.labels.suffix.lower() != ".npy":
            lines = list(filter(None, map(str.strip, read_lines(self.labels))))
            return lines[1:] if lines and HEADING.fullmatch(lines[0]) else lines
        if self.labels:
            values = next(iter(read_arrays(self.labels).values()), None)
        else:
            values = next((arrays[name] for name in _LABEL_NAMES if name in arrays), None)
        if values is None or self.images_per_subject:
            return None
        if values.dtype.kind == "f":
            if not (np.isfinite(values) & (values == np.round(values))).all():
                raise UserError(f"the labels of {self.root} hold NaN or fractions. Give each image a subject.")
            return [f"{value:.0f}" for value in values.ravel()]
        items = values.ravel().tolist()
        return [
            (item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item)).strip() for item in items
        ]

    def _runs(self, images: int, length: int | None) -> list[str]:
        if length is None:
            raise UserError(f"{self.root} has no labels. Set 'labels' to a file of them, or 'images_per_subject'.")
        if images % length:
            raise UserError(f"{self.root} has {images} images, which is no multiple of {length} per subject.")
        return [str(i // length + 1) for i in range(images)]

    def _images_are_last(self, shape: tuple[int, ...], labels: list[str] | None) -> bool:
        if self.images_along:
            return self.images_along == "last"
        if labels is not None:
            return shape[0] != len(labels) == shape[-1]
        # NumPy users stack images along the first axis, but MATLAB users along either.
        if self.root.suffix.lower() != ".mat" or not self.images_per_subject or shape[-1] % self.images_per_subject:
            return False
        if shape[0] % self.images_per_subject:
            return True
        raise UserError(
            f"{self.root} has shape {shape}, so its images are unclear. Set 'images_along' to first or last."
        )

    def _upright(self, images: Array) -> Array:
        """(images, height, width), with colour channels last if there are any."""
        if images.ndim == 4 and images.shape[3] > 4:
            if images.shape[1] > 4:
                raise UserError(f"{self.root} has shape {images.shape}; expected 1 to 4 colour channels.")
            images = np.moveaxis(images, 1, 3)
        if images.ndim > 2:
            return images
        pixels = images.shape[1]
        side = math.isqrt(pixels)
        if self.width or self.height or side * side == pixels:
            width = self.width or pixels // (self.height or side)
            height = self.height or pixels // width
            if width * height != pixels:
                raise UserError(f"{self.root} has {pixels} pixels an image, which is not {width}×{height}.")
        else:
            width, height = pixels, 1
        if (self.order or ("columns" if self.root.suffix.lower() == ".mat" else "rows")) == "columns":
            return images.reshape(-1, width, height).swapaxes(1, 2)
        return images.reshape(-1, height, width)
