"""A scorer is a rule that compares probes' features with those of an enrolled gallery."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from facesub.core.arrays import Array, class_means
from facesub.core.formats import Storable
from facesub.scorers.ranking import Matches, rank_in_blocks


@dataclass(frozen=True, eq=False, kw_only=True)
class Scorer(Storable, ABC):
    """`features` and `subjects` have a row for each enrolled image. With `by_means`, a subject is one entry."""

    by_means: bool = False
    features: Array = field(default_factory=lambda: np.empty((0, 0)))
    subjects: Array = field(default_factory=lambda: np.empty(0, np.intp))

    def enrol(self, features: Array, subjects: Array) -> Self:
        return replace(self, features=features, subjects=subjects)

    @cached_property
    def gallery(self) -> Array:
        """(entries, features)."""
        return class_means(self.features, self.subjects)[0] if self.by_means else self.features

    @cached_property
    def rows(self) -> Array:
        """The first row of `features` behind each entry."""
        return np.unique(self.subjects, return_index=True)[1] if self.by_means else np.arange(len(self.subjects))

    @property
    def labels(self) -> Array:
        """Each entry's subject."""
        return np.asarray(self.subjects[self.rows])

    @abstractmethod
    def distances(self, probes: Array, width: int) -> Array:
        """(probes, entries), over the first `width` features."""

    def match(
        self, probes: Array, labels: Array, widths: Sequence[int], keep: bool
    ) -> list[tuple[Matches, Array | None]]:
        """For each of the rising `widths`: the matches, and with `keep` all the distances."""

        def at(width: int) -> tuple[Matches, Array | None]:
            entries = len(self.labels)
            return rank_in_blocks(lambda part: self.distances(probes[part], width), self.labels, labels, entries, keep)

        return [at(width) for width in widths]


class Measure(Protocol):
    def between(self, probes: Array, gallery: Array) -> Array:
        """(probes, entries) distances."""


@dataclass(frozen=True, eq=False)
class OwnDistance(Scorer):
    """The nearest entry under a distance that was learnt with the features."""

    stored_as = "own_distance"

    measure: Measure

    def distances(self, probes: Array, width: int) -> Array:
        return self.measure.between(probes, self.gallery)
