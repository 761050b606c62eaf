"""A protocol decides which images train, which form the gallery and which are probes."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from facesub.core.arrays import Array
from facesub.datasets.base import Catalogue
from facesub.options import Kind

PROBES = "probes"
COPIES = "identical, or at another size or compression"

Copies = Sequence[Sequence[int]]
"""Groups of images that show one photograph, each led by the one to keep."""


def no_images() -> Array:
    return np.empty(0, np.intp)


@dataclass(frozen=True, eq=False)
class Split:
    """Positions of images in the catalogue.

    `gallery_per_subject` is None where subjects have different numbers. `impostors` are probes whose
    subjects are not enrolled. With `leave_out`, each probe is taken out of training and gallery in turn.
    """

    number: int
    subjects: int
    gallery_per_subject: int | None
    training: Array
    gallery: Array
    probes: Mapping[str, Array]
    impostors: Array = field(default_factory=no_images)
    leave_out: bool = False

    @property
    def lists(self) -> tuple[Array, ...]:
        """All its lists of images, in the order that a run's folder stores them in."""
        return self.training, self.gallery, self.impostors, *self.probes.values()

    def queries(self, probe_set: str) -> Array:
        """A probe set's images, then the impostors."""
        return np.concatenate([self.probes[probe_set], self.impostors])


@dataclass(frozen=True)
class Design:
    """A protocol's splits, the protocol with its defaults filled in, and what the reader must know."""

    protocol: "Protocol"
    splits: list[Split]
    notes: list[str] = field(default_factory=list)
    overlap: bool = False


class Protocol(Kind):
    travelling: ClassVar[tuple[str, ...]] = ()
    """The options that name small files, which are copied into a run's folder."""

    def needed(self, catalogue: Catalogue) -> Catalogue:
        """The part of the catalogue that must be read."""
        return catalogue

    @abstractmethod
    def design(self, catalogue: Catalogue, copies: Copies, seed: int) -> Design:
        """The splits of a catalogue."""


def first_of_each_subject(images: Array, labels: Array) -> Array:
    """In rising order of label."""
    return np.asarray(images[np.unique(labels[images], return_index=True)[1]])


def common_count(labels: Array) -> int | None:
    """The number of images that every subject has, if they agree."""
    counts = np.unique(labels, return_counts=True)[1]
    return int(counts[0]) if len(set(counts)) == 1 else None
