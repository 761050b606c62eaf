"""The subject-level test, which is facesub's own. docs/statistics.md defines it, in the symbols used here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special

from facesub.core.arrays import Array
from facesub.significance.decisions import Decisions


@dataclass(frozen=True, eq=False)
class Tally:
    """All that the test needs of some entries, or of some differences between entries. Each has a row.

    `hits` is (rows, splits, probed subjects), out of `probes`, which is (splits, probed subjects). `rivals`
    is c, with the probed subjects first. `pairs` is P: sparse, with a column for each pair of subjects
    that a near miss joins.
    """

    hits: Array
    rivals: Array
    pairs: Any
    probes: Array
    enrolled: int

    @classmethod
    def of(cls, decisions: Decisions) -> "Tally":
        entries, splits, probed = len(decisions.hits), len(decisions.probes), len(decisions.probed)
        place = decisions.split * probed + decisions.subject
        probes = np.bincount(place, minlength=splits * probed).reshape(splits, probed)
        hits = np.empty((entries, splits, probed), np.int32)
        for row, found in enumerate(decisions.hits):
            hits[row] = np.bincount(place.compress(found), minlength=probes.size).reshape(probes.shape)

        rows, columns, rival_labels = decisions.near_misses
        subject, rival = decisions.subject[columns], _numbered(rival_labels, first=decisions.probed)
        subjects = max(probed, rival.max(initial=0) + 1)
        # Any of `rank` subjects could make way for a near miss. Only the first is stored, so it stands for all.
        weights = -decisions.rank / (splits * decisions.probes[decisions.split[columns]])
        rivals = np.bincount(rows * subjects + rival, weights, entries * subjects).reshape(entries, subjects)
        keys = np.minimum(subject, rival) * subjects + np.maximum(subject, rival)
        joined, pair = np.unique(keys, return_inverse=True)
        # Going by way of columns sorts the rows in linear time.
        pairs = sparse.csc_array((weights, (rows, pair)), shape=(entries, len(joined) + 1)).tocsr()
        return cls(hits, rivals, pairs, probes, max(decisions.enrolled, subjects))

    def differences(self, a: Array, b: Array) -> "Tally":
        """The rows `a` less the rows `b`."""
        hits, rivals, pairs = (values[a] - values[b] for values in (self.hits, self.rivals, self.pairs))
        return Tally(hits, rivals, pairs, self.probes, self.enrolled)


def _numbered(labels: Array, first: Array) -> Array:
    """Positions in `first`, which is sorted. Other labels are numbered on from its end."""
    counts = np.bincount(labels, minlength=first[-1] + 1)
    counts[first] = 0
    order = np.concatenate([first, np.flatnonzero(counts)])
    numbers = np.empty(len(counts), np.intp)
    numbers[order] = np.arange(len(order))
    return np.asarray(numbers[labels])


@dataclass(frozen=True, eq=False)
class Estimate:
    """For each row of a tally: D, the parts of its variance, and the number of subjects with d ≠ 0.

    `between_splits` is var(D_j) / J, the part of the variance that more splits would remove.
    `effective_subjects` is S, which is the number probed if all have equal shares of the probes.
    """

    mean: Array
    own: Array
    jackknife: Array
    pair: Array
    splits: Array
    between_splits: Array
    differing: Array
    effective_subjects: float
    probes: Array

    @classmethod
    def of(cls, tally: Tally) -> "Estimate":
        splits, probed = tally.probes.shape
        split_sizes = tally.probes.sum(axis=1, keepdims=True)
        parts, shares = tally.hits / split_sizes, tally.probes / split_sizes
        by_split, by_subject = parts.sum(axis=2), parts.mean(axis=1)
        mean = by_split.mean(axis=1)
        weights = shares.mean(axis=0)
        own = by_subject - mean[:, None] * weights
        effective_subjects = float(1 / np.square(weights).sum())
        factor = effective_subjects / (effective_subjects - 1) if probed > 1 else 1

        changes = tally.rivals.astype(float)
        changes[:, :probed] += own
        total = tally.rivals.sum(axis=1)
        # Sums of squares about a mean. The subjects and pairs that are not stored are zeros.
        jackknife = _squares(changes) - total**2 / tally.enrolled
        every_pair = max(tally.enrolled * (tally.enrolled - 1) / 2, 1)
        pair = tally.pairs.power(2).sum(axis=1) - total**2 / every_pair

        between_splits = within_splits = np.zeros(len(mean))
        if splits > 1:
            residuals = parts - by_split[:, :, None] * shares
            residuals -= residuals.mean(axis=1, keepdims=True)
            between_splits = by_split.var(axis=1, ddof=1) / splits
            within_splits = factor * _squares(residuals) / (splits - 1) / splits
        return cls(
            mean=mean,
            own=factor * _squares(own),
            jackknife=factor * jackknife,
            pair=pair,
            splits=np.maximum(between_splits - within_splits, 0),
            between_splits=between_splits,
            differing=np.count_nonzero(np.abs(by_subject) > 1e-14, axis=1),
            effective_subjects=effective_subjects,
            probes=tally.probes,
        )

    @property
    def subjects(self) -> Array:
        """V_subjects, but no less than one decision gives: counts can agree exactly by chance."""
        one_decision = 1 / self.probes.sum() ** 2
        return np.asarray(np.maximum(np.maximum(self.jackknife - self.pair, self.own), one_decision))

    @property
    def error(self) -> Array:
        return np.asarray(np.sqrt(self.subjects + self.splits))

    @property
    def freedom(self) -> Array:
        """Satterthwaite's degrees of freedom."""
        of_subjects, of_splits = max(self.effective_subjects - 1, 1), max(len(self.probes) - 1, 1)
        return np.asarray(self.error**4 / (self.subjects**2 / of_subjects + self.splits**2 / of_splits))

    @property
    def least_p(self) -> Array:
        """The p-value of the sign test if every subject that differs were to favour one side."""
        return np.asarray(np.minimum(0.5 ** (self.differing - 1.0), 1))

    @property
    def p(self) -> Array:
        two_sided = 2 * special.stdtr(self.freedom, -np.abs(self.mean) / self.error)
        return np.asarray(np.maximum(two_sided, self.least_p))


def _squares(values: Array) -> Array:
    """Each row's sum of squares."""
    flat = values.reshape(len(values), -1)
    return np.asarray(np.einsum("ij,ij->i", flat, flat))
