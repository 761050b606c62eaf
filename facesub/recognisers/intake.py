"""From what a user hands to a model, be it files, folders, archives or arrays, to images like the gallery's."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.core.formats import Storable
from facesub.core.progress import say
from facesub.datasets.array import Row
from facesub.datasets.array_files import read_arrays
from facesub.datasets.base import Origin
from facesub.datasets.eyes import ordered
from facesub.datasets.files import list_files, on_disk
from facesub.datasets.finding import can_detect, find_faces
from facesub.datasets.folder import images_among
from facesub.datasets.names import natural
from facesub.datasets.picture import Picture
from facesub.preprocess.grey_scale import black_and_white

Image = str | os.PathLike[str] | Array
EyePair = Sequence[float] | Array | None

_OVERSHOOT = 0.25  # resampling leaves values a little beyond black and white
_ARCHIVE = re.compile(r"\.(?:zip|7z|rar|tgz|tar(?:\.\w+)?)$", re.IGNORECASE)  # `list_files` says which it opens
_BYTES, _SHARES = (0.0, 255.0), (0.0, 1.0)


@dataclass(frozen=True)
class Query:
    """An image to name. `doubt` is the detector's, and a `problem` keeps it from being read."""

    name: str
    origin: Origin
    eyes: Array | None = None
    faceless: bool = False
    doubt: str = ""
    problem: str = ""


@dataclass(frozen=True)
class Intake(Storable):
    """What the gallery was before any step: vectors of some `length`, or images with a `scale` from black to white.

    `detected` says that the detector found its eyes. Of a model from format 1, none of this is known.
    """

    stored_as = "intake"

    length: int | None = None
    scale: tuple[float, float] | None = None
    detected: bool = False

    @classmethod
    def like(cls, pictures: Sequence[Picture], detected: bool) -> "Intake":
        height, width = pictures[0].pixels.shape
        if height == 1:
            return cls(length=width)
        values = [picture.pixels.ravel() for picture in pictures if not picture.normalised]
        return cls(scale=_scale_of(np.concatenate(values)) if values else None, detected=detected)

    def queries(self, images: Sequence[Image], eyes: Sequence[EyePair] | None = None) -> list[Query]:
        """One for each image, with those of a folder or an archive in its place, in the order of their names."""
        if eyes is not None and len(eyes) != len(images):
            raise UserError(f"`eyes` needs an entry for each of the {len(images):,} images, and has {len(eyes):,}.")
        queries = []
        for i, image in enumerate(images):
            if isinstance(image, str | os.PathLike):
                found = self._at(os.fspath(image))
            else:
                found = [self._of_array(f"number {i + 1}", image)]
            if eyes is not None and (pair := eyes[i]) is not None:
                if len(found) > 1:
                    raise UserError(f"{image} holds {len(found):,} images. To give `eyes`, list them one by one.")
                found = [replace(found[0], eyes=_eye_pair(found[0].name, pair))]
            queries += found
        return queries

    def _at(self, place: str) -> list[Query]:
        if self.length:
            return self._vectors_in(place)
        path = Path(place)
        if not path.is_dir() and not (_ARCHIVE.search(place) and path.exists()):
            return [Query(place, on_disk(path.name, place))]
        notes: list[str] = []
        files = sorted(images_among(list_files(path), notes), key=lambda file: natural(file.name))
        if not files:
            raise UserError(" ".join([f"{place} holds no images.", *notes]))
        for note in notes:
            say(note)
        return [Query(file.place, file) for file in files]

    def _vectors_in(self, place: str) -> list[Query]:
        arrays = list(read_arrays(Path(place)).values()) if place.lower().endswith(".npy") else []
        if len(arrays) != 1 or not arrays[0].size:
            raise UserError(f"{place} is not an .npy file of vectors. {self._wants_vectors}")
        return [self._of_array(f"{place}:{i}", row) for i, row in enumerate(np.atleast_2d(arrays[0]), 1)]

    def _of_array(self, name: str, image: object) -> Query:
        pixels = np.asarray(image)
        if pixels.dtype.kind not in "biuf":
            raise UserError(f"image {name} is neither a path nor an array of numbers.")
        if self.length:
            if pixels.shape not in ((self.length,), (1, self.length)):
                raise UserError(f"vector {name} has shape {pixels.shape}. {self._wants_vectors}")
            return Query(name, Row(pixels.reshape(1, -1)))
        if not pixels.size or pixels.ndim not in (2, 3) or (pixels.ndim == 3 and pixels.shape[2] > 4):
            raise UserError(
                f"image {name} has shape {pixels.shape}; expected (height, width), with any colour channels last. "
                "Pass a list of images."
            )
        return Query(name, Row(pixels))

    @property
    def _wants_vectors(self) -> str:
        return (
            f"This model takes vectors of {self.length:,} numbers, not images. Compute them as the gallery's were, "
            "and give them as the rows of an .npy file or, in Python, of an array."
        )

    def on_scale(self, picture: Picture) -> Picture:
        """The picture with the gallery's black and white, if it is clearly on another scale."""
        if self.scale is None or picture.normalised or not np.isfinite(picture.pixels).all():
            return picture
        own, (black, white) = _scale_of(picture.pixels), self.scale
        # Bytes are on their scale for certain. Other values may be a dark or flat image on the gallery's.
        is_bytes = picture.pixels.dtype == np.uint8 or (own == _BYTES and picture.pixels.max() > 2 * white)
        if is_bytes and self.scale != _BYTES:
            return replace(picture, pixels=black + (white - black) * (picture.pixels / 255))
        if own == _SHARES and self.scale == _BYTES:
            return replace(picture, pixels=picture.pixels * white)
        return picture


def _scale_of(pixels: Array) -> tuple[float, float]:
    black, white = black_and_white(pixels)
    if black >= -_OVERSHOOT * white:
        if white < 2:
            return _SHARES
        if white <= 255 * (1 + _OVERSHOOT):
            return _BYTES
    return black, white


def _eye_pair(name: str, given: object) -> Array:
    try:
        return ordered(np.ravel(np.asarray(given, float)).tolist())
    except (TypeError, ValueError):
        raise UserError(f"the eyes of image {name} should be four numbers, x, y, x, y, not {given!r}.") from None


def with_eyes_found(queries: Sequence[Query], detector: Path | None) -> list[Query]:
    """The detector's eyes for those that have none."""
    wanting = [i for i, query in enumerate(queries) if query.eyes is None]
    found = list(queries)
    if not wanting:
        return found
    _require_detector(detector)
    try:
        findings = find_faces([queries[i].origin for i in wanting], detector)
    except UserError:
        # The faulty images are set aside. What was found in the others is in the cache by now.
        for i, problem in zip(wanting, parallel.each(lambda i: _problem_of(queries[i]), wanting), strict=True):
            found[i] = replace(found[i], problem=problem)
        wanting = [i for i in wanting if not found[i].problem]
        findings = find_faces([queries[i].origin for i in wanting], detector)
    for i, finding in zip(wanting, findings, strict=True):
        found[i] = replace(found[i], eyes=finding.eyes, faceless=finding.eyes is None, doubt=finding.doubt)
    return found


def _require_detector(detector: Path | None) -> None:
    try:
        find_faces([], detector)
    except UserError as error:
        remedy = " For 'identify', that is --detector FILE." if can_detect() else ""
        raise UserError(f"this model finds faces as its gallery did, but {error}{remedy}") from None


def _problem_of(query: Query) -> str:
    try:
        query.origin.read()
    except UserError as error:
        return str(error)
    return ""
