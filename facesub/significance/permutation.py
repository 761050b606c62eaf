"""CSU's gallery and probe permutation study (Beveridge, She, Draper and Givens 2001)."""

from collections.abc import Iterable

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array

_VALUES_AT_A_TIME = 1 << 18


def permuted_rates(
    distances: Iterable[Array], probe_labels: Array, gallery_labels: Array, trials: int, rank: int, seed: int
) -> Array:
    """(methods, trials) rates, each trial with one random gallery image and one random probe a subject.

    `distances` holds a (probes, gallery) matrix for each method, and all methods see the same draws.
    """
    draws = Draws(probe_labels, gallery_labels, trials, seed)
    return np.array([draws.rates(matrix, rank) for matrix in distances])


class Draws:
    """`columns` is (trials, enrolled subjects), and `rows` is (trials, those of them that have probes)."""

    def __init__(self, probe_labels: Array, gallery_labels: Array, trials: int, seed: int) -> None:
        enrolled, self._subject_of_column = np.unique(gallery_labels, return_inverse=True)
        probed = np.intersect1d(probe_labels, gallery_labels)
        rng = np.random.default_rng(seed)
        self.columns = _drawn(gallery_labels, enrolled, trials, rng)
        self.rows = _drawn(probe_labels, probed, trials, rng)
        self._probed = np.searchsorted(enrolled, probed)
        self._probe_labels, self._gallery_labels = probe_labels, gallery_labels

    def rates(self, distances: Array, rank: int) -> Array:
        order = self._rivals_first(distances)
        parts = parallel.blocks(len(self.rows), _VALUES_AT_A_TIME // len(self._probed))
        return np.concatenate(parallel.each(lambda part: self._hits(distances, order, part, rank).mean(axis=1), parts))

    def _rivals_first(self, distances: Array) -> Array:
        """Each probe's columns: other subjects' from the nearest on, and then its own subject's."""
        order = np.empty(distances.shape, np.int32)

        def sort(part: slice) -> None:
            own = self._probe_labels[part, None] == self._gallery_labels
            order[part] = np.argsort(np.where(own, np.inf, distances[part]), axis=1)

        parallel.each(sort, parallel.blocks(len(order), _VALUES_AT_A_TIME // distances.shape[1]))
        return order

    def _hits(self, distances: Array, order: Array, trials: slice, rank: int) -> Array:
        """Each drawn probe walks outwards until it reaches its mate's distance, or has met `rank` drawn rivals.

        About one image in a subject's number of them is drawn, so a walk is short however many subjects there are.
        """
        rows, columns = self.rows[trials], self.columns[trials]
        mate_distance = distances[rows, columns[:, self._probed]].ravel()
        hits = np.isfinite(mate_distance)
        walking = np.flatnonzero(hits)
        met = np.zeros(len(hits), np.int32)
        for step in range(order.shape[1]):
            probe = rows.ravel()[walking]
            column = order[probe, step]
            is_rival = self._gallery_labels[column] != self._probe_labels[probe]
            closer = is_rival & (distances[probe, column] <= mate_distance[walking])
            walking, column = walking[closer], column[closer]
            met[walking] += columns[walking // rows.shape[1], self._subject_of_column[column]] == column
            walking = walking[met[walking] < rank]
            if not len(walking):
                break
        return np.asarray(hits & (met < rank)).reshape(rows.shape)


def _drawn(labels: Array, subjects: Array, trials: int, rng: np.random.Generator) -> Array:
    """(trials, subjects): a random position of each subject."""
    order = np.argsort(labels, kind="stable").astype(np.int32)
    starts, ends = (np.searchsorted(labels[order], subjects, side) for side in ("left", "right"))
    return np.asarray(order[rng.integers(starts, ends, (trials, len(subjects)), np.int32)])
