"""What some entries decided about the same probes, laid out for the tests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facesub.core.arrays import Array
from facesub.results.entries import Entry

DECISIONS_AT_A_TIME = 1 << 20


@dataclass(frozen=True, eq=False)
class Probes:
    """Probes from the outcomes at the places `splits`. They serve every entry of a run under one condition.

    `positions` count through those outcomes laid end to end. `labels` has the subject of each of the run's
    images, numbered so that one person has one number in two runs.
    """

    splits: list[int]
    counts: Array
    images: Array
    positions: Array
    labels: Array

    @classmethod
    def of(cls, entry: Entry, rows: Sequence[tuple[int, Array]] = (), subjects: Array | None = None) -> "Probes":
        """`rows` has a place in the entry's outcomes and some rows of it, for each split. By default all."""
        run, outcomes = entry.run, entry.outcomes
        rows = rows or [(split, np.arange(len(run.probes(outcome)))) for split, outcome in enumerate(outcomes)]
        images, positions, start = [], [], 0
        for split, chosen in rows:
            images.append(run.probes(outcomes[split])[chosen])
            positions.append(start + chosen)
            start += len(outcomes[split].matches.rank)
        return cls(
            splits=[split for split, _ in rows],
            counts=np.array([len(chosen) for _, chosen in rows]),
            images=np.concatenate(images),
            positions=np.concatenate(positions),
            labels=run.data.labels if subjects is None else subjects[run.data.labels],
        )

    def matched(self, entry: Entry, field: str) -> Array:
        """One array of the entry's matches, such as "rank", for these probes."""
        joined = np.concatenate([getattr(entry.outcomes[split].matches, field) for split in self.splits])
        return np.asarray(joined.take(self.positions))


class Decisions:
    """`hits` has a row for each entry, and a column for each probe of each split.

    A near miss is a probe just outside the first `rank`: it would be a hit if a subject ahead of it left
    the gallery. `near_misses` holds each one's row, its column, and the subject that came first.
    """

    def __init__(self, probes_of: Mapping[Entry, Probes], rank: int) -> None:
        probes = next(iter(probes_of.values()))
        self.rank = rank
        self.probes = probes.counts
        self.distinct_probes = len(np.unique(probes.images))
        self.split = np.repeat(np.arange(len(self.probes)), self.probes)
        self.probed, self.subject = np.unique(probes.labels[probes.images], return_inverse=True)
        self.enrolled = max(len(self.probed), *(entry.condition.subjects for entry in probes_of))
        self.hits = np.empty((len(probes_of), len(probes.images)), bool)
        found: list[Sequence[Array]] = []
        for row, (entry, own) in enumerate(probes_of.items()):
            ranks, has_mate = own.matched(entry, "rank"), own.matched(entry, "mate") >= 0
            self.hits[row] = (ranks <= rank) & has_mate
            columns = np.flatnonzero((ranks == rank + 1) & has_mate)
            rivals = own.labels[own.matched(entry, "rival")[columns]]
            found.append((np.full(len(columns), row), columns, rivals))
        self.near_misses = tuple(np.concatenate(part) for part in zip(*found, strict=True))

    @property
    def independent(self) -> bool:
        """Whether there is one split, and one probe of each subject."""
        return len(self.probes) == 1 and len(self.probed) == self.probes[0]

    @cached_property
    def _packed(self) -> list[Array]:
        return [np.packbits(part, axis=1) for part in np.split(self.hits, np.cumsum(self.probes)[:-1], axis=1)]

    def both_right(self, a: Array, b: Array) -> Array:
        """(pairs, splits): the probes that the rows `a` and `b` both got right."""
        return np.column_stack([np.bitwise_count(bits[a] & bits[b]).sum(axis=1, dtype=int) for bits in self._packed])

    @cached_property
    def right(self) -> Array:
        """(entries, splits)"""
        rows = np.arange(len(self.hits))
        return self.both_right(rows, rows)
