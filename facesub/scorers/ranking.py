"""From distances to ranks.

A probe's rank is one plus the number of other subjects whose nearest gallery image is at least as close
as its own subject's. Ties count against the method.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from facesub.core.arrays import Array
from facesub.core.parallel import blocks


@dataclass(frozen=True)
class Matches:
    """For each probe: its rank, its own subject's nearest gallery entry, and the nearest of any other.

    A probe whose subject is not enrolled has `mate` −1 at an infinite distance, and a rank past the last.
    """

    rank: Array
    mate: Array
    mate_distance: Array
    rival: Array
    rival_distance: Array

    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __getitem__(self, rows: slice | Array) -> "Matches":
        return Matches(**{name: values[rows] for name, values in self.arrays().items()})

    @staticmethod
    def joined(parts: Sequence["Matches"]) -> "Matches":
        return Matches(*(np.concatenate([getattr(part, f.name) for part in parts] or [[]]) for f in fields(Matches)))


class Roll:
    """An order of gallery entries in which the minimum over each subject is a few whole-array operations.

    Subjects are sorted by falling number of entries. Every subject's first entry comes first, then every
    second entry, and so on, so that each such layer lines up with the start of the first.
    """

    def __init__(self, labels: Array) -> None:
        subjects, which, counts = np.unique(labels, return_inverse=True, return_counts=True)
        by_count = np.argsort(-counts, kind="stable")
        self.subjects, self.counts = subjects[by_count], counts[by_count]
        self._sorted, self._places = subjects, np.argsort(by_count)
        layer = np.empty(len(labels), np.intp)
        layer[np.argsort(which, kind="stable")] = _ramps(counts)
        self.order = np.lexsort((self._places[which], layer))
        self._sizes = np.bincount(layer)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def place(self, labels: Array) -> Array:
        """Each label's position in `subjects`, or −1."""
        at = np.minimum(np.searchsorted(self._sorted, labels), len(self._sorted) - 1)
        return np.where(self._sorted[at] == labels, self._places[at], -1)

    def nearest(self, distances: Array) -> Array:
        """(probes, entries in `order`) to (probes, subjects). With one entry each it is the same array."""
        if len(self._sizes) == 1:
            return distances
        least = distances[:, : self._sizes[0]].copy()
        for start, size in zip(self._starts[1:], self._sizes[1:], strict=True):
            np.minimum(least[:, :size], distances[:, start : start + size], out=least[:, :size])
        return least

    def entries(self, places: Array) -> tuple[Array, Array]:
        """Every entry of the given subjects: which of them it belongs to, and its position in `order`."""
        counts = self.counts[places]
        which = np.repeat(np.arange(len(places)), counts)
        return which, self._starts[_ramps(counts)] + places[which]


def _ramps(counts: Array) -> Array:
    """0, 1, ..., n − 1 for each n."""
    return np.asarray(np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts))


def _least_of_each(groups: Array, values: Array) -> Array:
    """The position of the least value in each run of equal, rising group numbers."""
    firsts = np.ones(len(groups), bool)
    firsts[1:] = groups[1:] != groups[:-1]
    return np.arange(len(groups)) if firsts.all() else np.asarray(np.lexsort((values, groups))[firsts])


def rank(estimates: Array, bound: Array, exact: Callable[[Array, Array], Array], roll: Roll, own: Array) -> Matches:
    """Rank a block of probes whose subjects have the places `own`.

    `estimates` is (probes, entries in the roll's order), within each row's `bound` of `exact(rows, entries)`.
    It is altered. The result's entries are positions in the original order.
    """
    probes = len(estimates)
    nearest = roll.nearest(estimates)

    def settle(rows: Array, places: Array) -> tuple[Array, Array]:
        """The exact distance from each row to a subject, and that subject's nearest entry."""
        if nearest is estimates:
            return exact(rows, places), places
        pair, entries = roll.entries(places)
        in_doubt = estimates[rows[pair], entries] <= (nearest[rows, places] + 2 * bound[rows])[pair]
        pair, entries = pair[in_doubt], entries[in_doubt]
        distances = exact(rows[pair], entries)
        best = _least_of_each(pair, distances)
        return distances[best], entries[best]

    mate_distance, rival_distance = np.full((2, probes), np.inf)
    mate, rival = np.full((2, probes), -1)
    enrolled = np.flatnonzero(own >= 0)
    mate_distance[enrolled], mate[enrolled] = settle(enrolled, own[enrolled])
    nearest[enrolled, own[enrolled]] = np.inf

    def limit(values: Array) -> Array:
        return np.asarray(np.minimum(values, np.finfo(nearest.dtype).max), nearest.dtype)[:, None]

    surely_closer = nearest < limit(mate_distance - bound)
    doubtful = nearest <= limit(mate_distance + bound)
    doubtful ^= surely_closer
    doubtful |= nearest <= limit(nearest.min(axis=1) + 2 * bound)
    rows, places = np.divmod(np.flatnonzero(doubtful), nearest.shape[1])
    distances, entries = settle(rows, places)
    closer = (distances <= mate_distance[rows]) & ~surely_closer[rows, places]
    ahead = np.bitwise_count(np.packbits(surely_closer, axis=1)).sum(axis=1, dtype=np.intp)
    ranks = 1 + ahead + np.bincount(rows[closer], minlength=probes)
    best = _least_of_each(rows, distances)
    rival_distance[rows[best]], rival[rows[best]] = distances[best], entries[best]
    original = np.append(roll.order, -1)
    return Matches(ranks, original[mate], mate_distance, original[rival], rival_distance)


def _rank_known(distances: Array, entry_labels: Array, probe_labels: Array) -> Matches:
    """Rank from a finished (probes, entries) matrix."""
    roll = Roll(entry_labels)
    return rank(
        distances[:, roll.order],
        np.zeros(len(distances)),
        lambda rows, entries: distances[rows, roll.order[entries]],
        roll,
        roll.place(probe_labels),
    )


def rank_in_blocks(
    distances_of: Callable[[slice], Array], entry_labels: Array, probe_labels: Array, gallery: int, keep: bool
) -> tuple[Matches, Array | None]:
    """Rank probes whose distances to the entries are computed in full, and with `keep` return those too.

    `gallery` is the number of images behind the entries, which bounds the probes in a block.
    """
    matches, kept = [], []
    for part in blocks(len(probe_labels), (1 << 24) // gallery):
        distances = distances_of(part)
        matches.append(_rank_known(distances, entry_labels, probe_labels[part]))
        if keep:
            kept.append(distances)
    return Matches.joined(matches), np.vstack(kept) if keep else None


def by_subject(distances: Array, entry_labels: Array) -> Array:
    """(probes, subjects in rising order of label): the distance to each subject's nearest entry."""
    roll = Roll(entry_labels)
    return roll.nearest(distances[:, roll.order])[:, np.argsort(roll.subjects)]
