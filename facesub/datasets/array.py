"""Images held in one array."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import xxhash

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.datasets.base import Catalogue, Face
from facesub.datasets.picture import Picture, grey
from facesub.datasets.stacked import Stacked
from facesub.options import AnyCase, Count, option


@dataclass(frozen=True)
class Row:
    pixels: Array

    def digest(self) -> bytes:
        header = f"{self.pixels.dtype}{self.pixels.shape}".encode()
        return xxhash.xxh3_128_digest(header + self.pixels.tobytes())

    def read(self) -> Picture:
        return Picture(grey(self.pixels) if self.pixels.ndim == 3 else self.pixels)


class ArrayFile(Stacked):
    """Images in one file: `.npz` with `images` and `labels`, `.npy`, `.mat` such as Cai's, or pixels in a CSV."""

    kind = "array"
    usual_variables = ("images", "fea", "faces", "data", "x")
    width: Count | None = option(None, "The width of flattened images that are not square.")
    height: Count | None = option(None, "Their height.")
    order: Annotated[Literal["rows", "columns"], AnyCase] | None = option(
        None, "How flattened pixels run. By default `columns` in a `.mat` file, otherwise `rows`."
    )

    def catalogue(self) -> Catalogue:
        notes: list[str] = []
        stack = self.stack(notes)
        if stack.subjects is None:
            raise self.no_labels()
        faces = (Face(str(i + 1), stack.subjects[i], Row(image), stack.facts(i)) for i, image in enumerate(stack.rows))
        return Catalogue(self.root.name, tuple(faces), stack.credit, notes=tuple(notes))

    def shaped(self, images: Array) -> Array:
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
        usual = "columns" if self.root.suffix.lower() == ".mat" else "rows"
        if (self.order or usual) == "columns":
            return images.reshape(-1, width, height).swapaxes(1, 2)
        return images.reshape(-1, height, width)
