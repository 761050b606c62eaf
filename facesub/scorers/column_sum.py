"""The distance of 2DPCA's authors (Yang, Zhang, Frangi and Yang 2004)."""

from dataclasses import dataclass

import numpy as np

from facesub.core.arrays import Array
from facesub.scorers.base import Scorer
from facesub.scorers.distances import Euclidean
from facesub.scorers.search import pairwise


@dataclass(frozen=True, eq=False)
class ColumnSum(Scorer):
    """The sum of the Euclidean distances between columns. Each run of `height` features is a column."""

    stored_as = "column_sum"

    height: int

    def distances(self, probes: Array, width: int) -> Array:
        total = np.zeros((len(probes), len(self.gallery)))
        for start in range(0, width, self.height):
            column = slice(start, start + self.height)
            total += pairwise(Euclidean, self.gallery[:, column], probes[:, column])
        return total
