"""What every data set gives: a catalogue of images that are read one at a time."""

import os
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import UserError, some
from facesub.datasets.picture import Picture
from facesub.options import Kind, Many, option


class Origin(Protocol):
    """Where one image comes from."""

    def digest(self) -> bytes:
        """Changes whenever the image may have; cheaper than `read`."""

    def read(self) -> Picture: ...


@dataclass(frozen=True)
class Face:
    """`attributes` are facts about the image, such as its light or session."""

    name: str
    subject: str
    origin: Origin
    attributes: Mapping[str, str] = field(default_factory=dict, compare=False)


Eyes = Callable[[Sequence[Face]], list[Array | None]]


@dataclass(frozen=True)
class Catalogue:
    """The images of a data set, in a fixed order.

    `eyes` looks up (2, 2) eye positions, only for the images and runs that need them.
    `partitions` holds the published gallery and probe lists, by image name, and `training_list`
    is CSU's, if it lies with the data.
    Lists may name images that the config leaves out: those in `left_out`, or matching `exclude`.
    """

    title: str
    faces: tuple[Face, ...]
    credit: str = ""
    eyes: Eyes | None = None
    partitions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    training_list: Path | None = None
    notes: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()

    @property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(face.subject for face in self.faces))

    @property
    def labels(self) -> Array:
        """Each image's position in `subjects`."""
        position = {subject: i for i, subject in enumerate(self.subjects)}
        return np.array([position[face.subject] for face in self.faces], dtype=np.intp)

    def keeping(self, wanted: Callable[[Face], bool]) -> "Catalogue":
        return replace(self, faces=tuple(filter(wanted, self.faces)))

    def require_subjects(self, names: Sequence[str]) -> None:
        known = set(self.subjects)
        if unknown := [name for name in names if name not in known]:
            raise UserError(f"there is no subject {some(unknown)}. The subjects are {some(self.subjects)}.")


class Dataset(Kind):
    @abstractmethod
    def open(self) -> Catalogue:
        """List the images without decoding them."""


class Stored(Dataset):
    """A data set that exists already, so that its subjects have names of their own."""

    subjects: Many[str] | None = option(None, "Use only the subjects with these names.", min_length=1)

    @abstractmethod
    def catalogue(self) -> Catalogue:
        """Every subject's images."""

    def open(self) -> Catalogue:
        catalogue = self.catalogue()
        if self.subjects is None:
            return catalogue
        catalogue.require_subjects(self.subjects)
        wanted = set(self.subjects)
        kept = catalogue.keeping(lambda face: face.subject in wanted)
        note = f"Only {len(wanted)} of the {len(catalogue.subjects)} subjects are used."
        others = (face.name for face in catalogue.faces if face.subject not in wanted)
        return replace(kept, notes=(*kept.notes, note), left_out=(*kept.left_out, *others))


def default_root(kind: str) -> Path:
    """Where a named data set lives when the config gives no `root`."""
    return Path(os.environ.get("FACESUB_DATA") or "data").resolve() / kind
