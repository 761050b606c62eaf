"""The nearest gallery entry under a metric."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facesub.core.arrays import Array
from facesub.scorers.base import Scorer
from facesub.scorers.metrics import METRICS
from facesub.scorers.ranking import Matches
from facesub.scorers.search import pairwise, search


@dataclass(frozen=True, eq=False)
class Nearest(Scorer):
    """`origin` and `spread` are the mean and deviations of the training features, where the metric needs them."""

    stored_as = "nearest"

    metric: str
    origin: Array | None = None
    spread: Array | None = None

    def distances(self, probes: Array, width: int) -> Array:
        gallery, probes = self._prepared(self.gallery, width), self._prepared(probes, width)
        return pairwise(METRICS[self.metric].distance, gallery, probes)

    def match(
        self, probes: Array, labels: Array, widths: Sequence[int], keep: bool
    ) -> list[tuple[Matches, Array | None]]:
        metric = METRICS[self.metric]
        # Levelling changes every feature when one is added, so such a sweep cannot share its sums.
        sweeps = [[width] for width in widths] if metric.levelled else [widths]
        results = []
        for sweep in sweeps:
            gallery, queries = self._prepared(self.gallery, sweep[-1]), self._prepared(probes, sweep[-1])
            results += search(metric.distance, gallery, self.labels, queries, labels, sweep, keep)
        return results

    def _prepared(self, features: Array, width: int) -> Array:
        features, metric = features[:, :width], METRICS[self.metric]
        if metric.from_mean and self.origin is not None:
            features = features - self.origin[:width]
        if metric.whitened and self.spread is not None:
            # A feature that is constant in training carries no information, and would divide by zero.
            varies = self.spread > 1e-12 * self.spread.max()
            features = features * (varies / np.where(varies, self.spread, 1))[:width]
        if metric.levelled:
            features = features - features.mean(axis=1, keepdims=True)
        return features
