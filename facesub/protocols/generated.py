"""Protocols that cut each subject's images into gallery and probes. The gallery is the training set."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import Problem, UserError, count, some
from facesub.datasets.base import Catalogue
from facesub.datasets.parts import PART, is_a_split
from facesub.datasets.subjects import unnamed_among
from facesub.options import Count, expecting, option
from facesub.options.ranges import Counts
from facesub.protocols.base import COPIES, PROBES, Copies, Design, Protocol, Split, common_count, no_images


@dataclass(frozen=True)
class Subject:
    name: str
    images: Array


def _refuse_names(given: Any) -> Any:
    for value in given if isinstance(given, list) else [given]:
        if isinstance(value, str) and (value.startswith("0") or not value[:1].isdecimal()) and value != "0":
            raise ValueError(
                f"expected numbers of subjects, found '{value}'. To pick subjects by name, use dataset.subjects"
            )
    return given


class Generated(Protocol):
    subjects: Annotated[Counts, BeforeValidator(_refuse_names)] | None = option(
        None, "Enrol only the first so many subjects; several numbers make a sweep. By default all."
    )
    impostors: (
        Annotated[Count | tuple[str, ...], expecting("a number of subjects, or a list of names in brackets")] | None
    ) = option(
        None, "Subjects kept out of training and gallery, for open-set rates: a list of names, or the last so many."
    )

    @abstractmethod
    def splits(self, subjects: list[Subject], seed: int) -> Iterator[Split]: ...

    def without_strays(self, subjects: list[Subject], notes: list[str]) -> tuple["Generated", list[Subject]]:
        """The subjects that can be enrolled, and the protocol with its defaults filled in from them."""
        return self, subjects

    def require_enough(self, subjects: list[Subject]) -> None:
        """Refuse subjects whose images cannot fill the splits."""

    def design(self, catalogue: Catalogue, copies: Copies, seed: int) -> Design:
        everyone, notes = _distinct_images(catalogue, copies)
        if is_a_split({face.attributes.get(PART, "") for face in catalogue.faces}):
            notes.append(
                f"The images come with a split, which is not used. The protocol 'select' takes it by '{PART}'."
            )
        if isinstance(self.impostors, tuple):
            names = catalogue.subjects_called(self.impostors)
        else:
            names = {subject.name for subject in everyone[::-1][: self.impostors or 0]}
        if unnamed := [name for name in unnamed_among(catalogue.subjects) if name not in names]:
            notes.append(
                f"Left out the images labelled {some(map(repr, unnamed))}, which is not one person. "
                f"To use them as strangers, give the protocol impostors: {unnamed}."
            )
        people = [subject for subject in everyone if subject.name not in names and subject.name not in unnamed]
        protocol, enrolled = self.without_strays(people, notes)
        impostors = np.concatenate([no_images(), *(s.images for s in everyone if s.name in names)])
        sizes = self.subjects or (len(enrolled),)
        if min(sizes) < 2 or max(sizes) > len(enrolled):
            asked = f"{some(sizes)} subjects were asked for, but " if self.subjects else ""
            text = f"{asked}{count(len(enrolled), 'subject')} can be enrolled, and recognition needs at least 2."
            text = " ".join([text, *notes])
            raise UserError(Problem(text, ("protocol", "subjects") if self.subjects else ("dataset",)))
        protocol = protocol.model_copy(update={"subjects": sizes})
        protocol.require_enough(enrolled[: max(sizes)])
        every = (split for size in sizes for split in protocol.splits(enrolled[:size], seed))
        splits = [replace(split, impostors=impostors) for split in islice(every, limits.SPLITS + 1)]
        if len(splits) > limits.SPLITS:
            raise UserError(f"the protocol makes more than the limit of {limits.SPLITS:,} splits.")
        return Design(protocol, splits, notes)


def _distinct_images(catalogue: Catalogue, copies: Copies) -> tuple[list[Subject], list[str]]:
    """Each subject's images, with one of each photo: its copy in the gallery would be a free match."""
    faces, labels = catalogue.faces, catalogue.labels
    keep = np.ones(len(faces), bool)
    repeated, disputed = [], []
    for kept, *others in copies:
        keep[others] = False
        if (labels[others] == labels[kept]).all():
            repeated += [f"{faces[other].name} (of {faces[kept].name})" for other in others]
        else:
            keep[kept] = False
            disputed.append(" = ".join(faces[i].name for i in (kept, *others)))
    notes = []
    if repeated:
        notes.append(f"Left out {count(len(repeated), 'copy', 'copies')} of other images ({COPIES}): {some(repeated)}.")
    if disputed:
        notes.append(
            f"Left out copies of one photo ({COPIES}) that are filed under different subjects: {some(disputed)}."
        )
    order = np.argsort(labels, kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(labels))[:-1])
    subjects = [Subject(name, g[keep[g]]) for name, g in zip(catalogue.subjects, groups, strict=True)]
    return [subject for subject in subjects if len(subject.images)], notes


def _shuffled(subjects: list[Subject], seed: int, repeat: int) -> list[Array]:
    """Subjects draw in turn, so a sweep over subjects or gallery sizes gives nested galleries."""
    rng = np.random.default_rng([seed, repeat])
    return [rng.permutation(subject.images) for subject in subjects]


def _split(number: int, size: int | None, gallery: list[Array], probes: list[Array]) -> Split:
    enrolled = np.sort(np.concatenate(gallery))
    return Split(number, len(gallery), size, enrolled, enrolled, {PROBES: np.sort(np.concatenate(probes))})


def default_gallery_size(counts: Iterable[int]) -> int:
    """60% of the fewest images that a subject has, strays apart.

    Strays have under half the median. Where more than a quarter of the subjects do, the set is merely uneven.
    """
    ordered = sorted(counts)
    median = ordered[len(ordered) // 2]
    strays = sum(2 * images < median for images in ordered[: max(1, len(ordered) // 4)])
    fewest = ordered[min(strays, max(0, len(ordered) - 2))]
    return max(1, fewest * 3 // 5)


def _with_fewer(least: int, subjects: list[Subject]) -> list[str]:
    return [f"{subject.name} ({len(subject.images)})" for subject in subjects if len(subject.images) < least]


class First(Generated):
    """The first images of each subject form the gallery, and the rest are probes."""

    kind = "first"
    gallery_per_subject: Counts | None = option(
        None,
        "Gallery images of each subject; several numbers make a sweep. By default 60% of the fewest, strays apart.",
    )
    skip_short: bool | None = option(
        None,
        "Leave out subjects with too few images for the gallery, and say so. "
        "By default they are refused, unless the gallery's size was left to facesub.",
    )

    def without_strays(self, subjects: list[Subject], notes: list[str]) -> tuple["First", list[Subject]]:
        counts = [len(subject.images) for subject in subjects[: max(self.subjects or [len(subjects)])]]
        if not counts:
            return self, subjects
        sizes = self.gallery_per_subject or (default_gallery_size(counts),)
        protocol = self.model_copy(update={"gallery_per_subject": sizes})
        skips = self.skip_short or (self.skip_short is None and self.gallery_per_subject is None)
        if not skips or min(counts) >= max(sizes):
            return protocol, subjects
        short = _with_fewer(max(sizes), subjects)
        notes.append(
            f"Left out {count(len(short), 'subject')} with too few images for a gallery of {max(sizes)}: {some(short)}."
        )
        others = [subject for subject in subjects if len(subject.images) >= max(sizes)]
        return protocol.model_copy(update={"skip_short": True}), others

    def require_enough(self, subjects: list[Subject]) -> None:
        counts = [len(subject.images) for subject in subjects]
        sizes = self.gallery_per_subject or ()
        key = ("protocol", "gallery_per_subject")
        if short := _with_fewer(max(sizes), subjects):
            text = f"{max(sizes)} gallery images were asked of each subject, but these have fewer: {some(short)}."
            raise UserError(Problem(f"{text} Ask for fewer, or leave them out with 'skip_short: true'.", key))
        if max(counts[: min(self.subjects or [len(counts)])]) == max(sizes):
            text = f"with {max(sizes)} of each subject's {count(max(sizes), 'image')} in the gallery, no probes remain."
            raise UserError(Problem(f"{text} Ask for fewer, or add images.", key))

    def orders(self, subjects: list[Subject], seed: int) -> Iterator[list[Array]]:
        yield [subject.images for subject in subjects]

    def splits(self, subjects: list[Subject], seed: int) -> Iterator[Split]:
        for size in self.gallery_per_subject or ():
            for number, order in enumerate(self.orders(subjects, seed)):
                yield _split(number, size, [row[:size] for row in order], [row[size:] for row in order])


class Random(First):
    """Random images of each subject form the gallery, and the rest are probes. The default."""

    kind = "random"
    repeats: Count = option(6, "The number of random splits.", le=limits.SPLITS)

    def orders(self, subjects: list[Subject], seed: int) -> Iterator[list[Array]]:
        return (_shuffled(subjects, seed, repeat) for repeat in range(self.repeats))


class KFold(Generated):
    """Each subject's images are dealt into folds. Each fold is the probe set once."""

    kind = "kfold"
    folds: Count = option(5, "The number of folds.", ge=2, le=limits.SPLITS)

    def splits(self, subjects: list[Subject], seed: int) -> Iterator[Split]:
        most = max(len(subject.images) for subject in subjects)
        if most < self.folds:
            text = f"{self.folds} folds need {self.folds} images of a subject, and none has more than {most}."
            raise UserError(Problem(f"{text} Use fewer folds.", ("protocol", "folds")))
        order = _shuffled(subjects, seed, 0)
        folds = deal([len(row) for row in order], self.folds)
        even = len({len(row) for row in order}) == 1 and most % self.folds == 0
        for fold in range(self.folds):
            yield _split(
                fold,
                most - most // self.folds if even else None,
                [row[dealt != fold] for row, dealt in zip(order, folds, strict=True)],
                [row[dealt == fold] for row, dealt in zip(order, folds, strict=True)],
            )


def deal(counts: Sequence[int], folds: int) -> list[Array]:
    """Each subject's fold numbers, dealt like cards. An only image gets −1: it always stays enrolled."""
    starts = np.cumsum([0, *(n if n > 1 else 0 for n in counts)])
    return [
        (start + np.arange(n)) % folds if n > 1 else np.full(n, -1) for start, n in zip(starts, counts, strict=False)
    ]


class LeaveOneOut(Generated):
    """Each image is a probe once, against a fit on all the others. Reported as one split."""

    kind = "leave_one_out"

    def splits(self, subjects: list[Subject], seed: int) -> Iterator[Split]:
        if self.impostors:
            raise UserError(
                Problem("leave_one_out has no single gallery for impostors. Use kfold.", ("protocol", "impostors"))
            )
        probes = [subject.images for subject in subjects if len(subject.images) > 1]
        if not probes:
            raise UserError("leave_one_out needs a subject with at least 2 images, and each has 1.")
        size = common_count(np.repeat(np.arange(len(subjects)), [len(subject.images) for subject in subjects]))
        yield replace(_split(0, size and size - 1, [subject.images for subject in subjects], probes), leave_out=True)


class Everything(Generated):
    """Every image trains and is enrolled, and none is a probe. It serves models, not experiments."""

    kind = "everything"

    def splits(self, subjects: list[Subject], seed: int) -> Iterator[Split]:
        yield _split(0, None, [subject.images for subject in subjects], [no_images()])
