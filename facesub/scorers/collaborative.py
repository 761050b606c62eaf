"""Collaborative representation (Zhang, Yang and Feng 2011)."""

from dataclasses import dataclass

import numpy as np

from facesub.core.arrays import Array
from facesub.core.parallel import matmul
from facesub.scorers.base import Scorer
from facesub.scorers.representation import squared_residuals, unit_rows

_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class Collaborative(Scorer):
    """`origin` is the mean of the training features, if they are not centred yet."""

    stored_as = "collaborative"

    ridge: float
    origin: Array | None = None

    def distances(self, probes: Array, width: int) -> Array:
        origin = 0 if self.origin is None else self.origin[:width]
        gallery, probes = self.gallery[:, :width] - origin, probes[:, :width] - origin
        return collaborative_residuals(gallery, self.labels, probes, self.ridge)


def collaborative_residuals(gallery: Array, labels: Array, probes: Array, ridge: float) -> Array:
    """(probes, entries): ‖y − X_c a_c‖ / ‖a_c‖ for the subject c of each entry.

    All vectors are scaled to unit length, and a is the ridge code of probe y over the whole gallery X.
    """
    x, y = unit_rows(gallery), unit_rows(probes)
    overlaps = matmul(y, x.T)
    if len(x) <= x.shape[1]:
        codes = np.linalg.solve(matmul(x, x.T) + ridge * np.eye(len(x)), overlaps.T).T
    else:
        codes = matmul(y, np.linalg.solve(matmul(x.T, x) + ridge * np.eye(x.shape[1]), x.T))
    squares = squared_residuals(x, labels, codes, overlaps, np.vecdot(y, y))
    for subject in np.unique(labels):
        own = np.flatnonzero(labels == subject)
        squares[:, own] /= np.maximum(np.square(codes[:, own]).sum(axis=1, keepdims=True), _TINY)
    return np.asarray(np.sqrt(squares))
