"""What every data set gives: a catalogue of images that are read one at a time."""

import os
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import Problem, UserError, count, some
from facesub.core.grouping import grouped
from facesub.datasets.attributes import AttributePattern, attributes_in
from facesub.datasets.picture import Picture
from facesub.datasets.subjects import require_one_spelling, require_people, subject_name
from facesub.options import Count, Kind, Many, option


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
Roles = Mapping[tuple[str, ...], tuple[str, ...]]
"""Image names under ("gallery",), ("probes", name) and perhaps ("training",) and ("impostors",)."""


@dataclass(frozen=True)
class Catalogue:
    """The images of a data set, in a fixed order.

    `eyes` looks up (2, 2) eye positions, only for the images and runs that need them.
    `partitions` holds the published gallery and probe lists, by image name, and `training_list`
    is CSU's, if it lies with the data.
    Lists may name images that the config leaves out: those in `left_out`, or matching `exclude`.
    `numbering` is the order in which split files count the images, if that is not the order of `faces`.
    `roles` holds what a protocol found when it chose the images, so that its lists are read once.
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
    numbering: tuple[str, ...] = ()
    roles: Roles = field(default_factory=dict)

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

    def only_subjects(self, wanted: set[str], note: str) -> "Catalogue":
        """Lists and split files may still name the others' images."""
        others = [face.name for face in self.faces if face.subject not in wanted]
        return replace(
            self.keeping(lambda face: face.subject in wanted),
            notes=(*self.notes, note),
            left_out=(*self.left_out, *others),
            numbering=self.numbering or tuple(face.name for face in self.faces),
        )

    def subjects_called(self, names: Sequence[str]) -> set[str]:
        """The subjects that a config names. All must exist."""
        known = set(self.subjects)
        if unknown := [name for name in names if subject_name(name) not in known]:
            raise UserError(f"there is no subject {some(unknown)}. The subjects are {some(self.subjects)}.")
        return set(map(subject_name, names))


class Dataset(Kind):
    travelling: ClassVar[tuple[str, ...]] = ()
    """The options that name small files, which are copied into a run's folder. The data itself is not."""

    @abstractmethod
    def open(self) -> Catalogue:
        """List the images without decoding them."""


class Stored(Dataset):
    """A data set that exists already, so that its subjects have names of their own."""

    subjects: Many[str] | None = option(None, "Use only the subjects with these names.", min_length=1)
    min_images: Count | None = option(None, "Leave out subjects with fewer images than this, and say so.")
    attributes: Many[AttributePattern] | None = option(
        None,
        "A regular expression, or several, searched in each image's path. Its named groups become attributes.",
        min_length=1,
    )

    @abstractmethod
    def catalogue(self) -> Catalogue:
        """Every subject's images."""

    def open(self) -> Catalogue:
        catalogue = self.catalogue()
        if self.subjects:  # whoever the config names is a person, whatever the name looks like
            wanted = catalogue.subjects_called(self.subjects)
            note = f"Only {len(wanted)} of the {len(catalogue.subjects)} subjects are used."
            catalogue = catalogue.only_subjects(wanted, note)
        else:
            by_subject = grouped(catalogue.faces, lambda face: face.subject)
            images = {subject: [face.name for face in faces] for subject, faces in by_subject.items()}
            require_one_spelling(catalogue.title, images)
            require_people(catalogue.title, images)
        if self.min_images:
            catalogue = _with_at_least(self.min_images, catalogue)
        for pattern in self.attributes or ():
            catalogue = _with_attributes(pattern, catalogue)
        return catalogue


def _with_at_least(least: int, catalogue: Catalogue) -> Catalogue:
    counts = Counter(face.subject for face in catalogue.faces)
    short = [f"{subject} ({images})" for subject, images in counts.items() if images < least]
    if len(short) == len(counts):
        text = f"no subject has {least} images; the most is {max(counts.values())}."
        raise UserError(Problem(text, ("dataset", "min_images")))
    if not short:
        return catalogue
    note = f"Left out {count(len(short), 'subject')} with fewer than {least} images: {some(short)}."
    return catalogue.only_subjects({subject for subject, images in counts.items() if images >= least}, note)


def _with_attributes(pattern: str, catalogue: Catalogue) -> Catalogue:
    notes = list(catalogue.notes)
    found = attributes_in([face.name for face in catalogue.faces], pattern, notes)
    faces = (
        replace(face, attributes={**face.attributes, **more}) for face, more in zip(catalogue.faces, found, strict=True)
    )
    return replace(catalogue, faces=tuple(faces), notes=tuple(notes))


def default_root(kind: str) -> Path:
    """Where a named data set lives when the config gives no `root`."""
    return Path(os.environ.get("FACESUB_DATA") or "data").resolve() / kind
