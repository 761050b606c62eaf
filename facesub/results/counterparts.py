"""Which images of two runs are the same photographs, and which subjects the same people."""

import re
from dataclasses import dataclass

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import UserError, some
from facesub.datasets.names import Index
from facesub.results.records import Run

_ROW_NUMBER = re.compile("[1-9][0-9]*")


@dataclass(frozen=True, eq=False)
class Counterparts:
    """A number for each image of A and of B, equal for one photograph; and B's subjects in A's numbering."""

    a: Array
    b: Array
    subjects: Array

    @classmethod
    def of(cls, a: Run, b: Run, by_name: bool) -> "Counterparts":
        own, found = _by_name(a, b) if by_name else _by_pixels(a, b)
        shared = found >= 0
        subjects = len(a.data.subjects) + np.arange(len(b.data.subjects))
        subjects[b.data.labels[shared]] = a.data.labels[found[shared]]
        return cls(own, np.where(shared, found, len(own) + np.arange(len(found))), subjects)


def is_features(run: Run) -> bool:
    """Whether it ran on vectors from another program, which have no pixels to be known by."""
    return bool(run.config["dataset"]["kind"] == "features")


def has_row_numbers(run: Run) -> bool:
    """Whether its images came in an array, with no names of their own."""
    in_array = is_features(run) or run.config["dataset"]["kind"] == "array"
    return in_array and all(map(_ROW_NUMBER.fullmatch, run.data.names))


def _by_pixels(a: Run, b: Run) -> tuple[Array, Array]:
    """For each image of A and of B: an image of A with the same pixels, or −1."""
    places = {identity: image for image, identity in enumerate(a.data.identities)}
    own, found = (np.array([places.get(identity, -1) for identity in run.data.identities]) for run in (a, b))
    return own, found


def _by_name(a: Run, b: Run) -> tuple[Array, Array]:
    """Likewise, by name. The two runs must agree on who is in each image."""
    numbered = [run for run in (a, b) if has_row_numbers(run)]
    if len(numbered) == 1:
        if is_features(numbered[0]):
            remedy = "Give its vectors their images' names, with dataset.names, and run it again."
        else:
            remedy = "Run both on arrays, or both on image files."
        raise UserError(
            f"the images of '{numbered[0].name}' have row numbers and no names, "
            f"so they cannot be paired with named ones. {remedy}"
        )
    index = Index(a.data.names)
    found = np.array([-1 if (image := index.find(name)) is None else image for name in b.data.names])
    # A program may have coded the subjects as numbers. A row number proves too little to allow for that.
    coded = not numbered and any(all(map(str.isdecimal, run.data.subjects)) for run in (a, b))
    _require_same_people(a, b, found, coded)
    if len(twice := np.flatnonzero(np.bincount(found[found >= 0]) > 1)):
        names = some(b.data.names[image] for image in np.flatnonzero(found == twice[0]))
        raise UserError(
            f"'{a.data.names[twice[0]]}' of '{a.name}' could be any of {names} in '{b.name}'. "
            "Give the images the same folders and names in both."
        )
    return np.arange(len(a.data.names)), found


def _require_same_people(a: Run, b: Run, found: Array, coded: bool) -> None:
    in_b: dict[str, str] = {}
    in_a: dict[str, str] = {}
    for image in np.flatnonzero(found >= 0).tolist():
        subject_a, subject_b = a.data.subjects[a.data.labels[found[image]]], b.data.subjects[b.data.labels[image]]
        if coded:
            expected = (in_a.setdefault(subject_b, subject_a), in_b.setdefault(subject_a, subject_b))
            agree = expected == (subject_a, subject_b)
        else:
            agree = subject_a.casefold() == subject_b.casefold()
        if not agree:
            what = "row" if has_row_numbers(b) else "image"
            raise UserError(
                f"pairing by name would pair different people: {what} {b.data.names[image]} shows subject "
                f"'{subject_a}' in '{a.name}' and '{subject_b}' in '{b.name}'. If they are the same photographs, "
                "give both data sets the same names and subjects, and arrays the same order."
            )
