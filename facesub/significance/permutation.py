"""CSU's gallery and probe permutation study (Beveridge, She, Draper and Givens 2001)."""

from collections.abc import Sequence

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array


def _draws(labels: Array, subjects: Array, trials: int, rng: np.random.Generator) -> Array:
    """(trials, subjects): a random position of each subject."""
    order = np.argsort(labels, kind="stable")
    starts, ends = (np.searchsorted(labels[order], subjects, side) for side in ("left", "right"))
    return np.asarray(order[rng.integers(starts, ends, (trials, len(subjects)), np.int32)])


def permuted_rates(
    distances: Sequence[Array], probe_labels: Array, gallery_labels: Array, trials: int, rank: int, seed: int
) -> Array:
    """(methods, trials) rates, each trial with one random gallery image and one random probe a subject.

    `distances` holds a (probes, gallery) matrix for each method, and all methods see the same draws.
    """
    enrolled, probed = np.unique(gallery_labels), np.intersect1d(probe_labels, gallery_labels)
    rng = np.random.default_rng(seed)
    columns, rows = _draws(gallery_labels, enrolled, trials, rng), _draws(probe_labels, probed, trials, rng)
    own = np.searchsorted(enrolled, probed)

    def rates(part: slice) -> Array:
        found = []
        for matrix in distances:
            drawn = matrix[rows[part, :, None], columns[part, None, :]]
            mine = drawn[:, np.arange(len(own)), own]
            ranks = np.count_nonzero(drawn <= mine[..., None], axis=2)
            found.append(((ranks <= rank) & np.isfinite(mine)).mean(axis=1))
        return np.array(found)

    return np.hstack(parallel.each(rates, parallel.blocks(trials, (1 << 19) // (len(probed) * len(enrolled)))))
