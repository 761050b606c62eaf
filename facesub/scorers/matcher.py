"""An enrolled gallery of features, and the rule that compares probes with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from facesub.core.arrays import Array
from facesub.scorers.collaborative import collaborative_residuals
from facesub.scorers.distances import Euclidean
from facesub.scorers.metrics import METRICS
from facesub.scorers.ranking import Matches, rank_in_blocks
from facesub.scorers.search import pairwise, search

Classifier = Literal["nearest", "class_mean", "collaborative"]

RESIDUAL = "residual"
"""Stands in the metric's place for collaborative representation."""
QUADRATIC = "bayes"
"""Stands there for a sum of squared differences in which features count with `signs`."""


@dataclass(frozen=True, eq=False)
class Matcher:
    """`gallery` is (entries, features). `origin` and `spread` come from the training set."""

    metric: str
    gallery: Array
    labels: Array
    origin: Array | None = None
    spread: Array | None = None
    signs: Array | None = None
    ridge: float = 0.0

    def distances(self, probes: Array, width: int | None = None) -> Array:
        """(probes, entries), over the first `width` features."""
        gallery, probes = self._prepared(self.gallery, width), self._prepared(probes, width)
        if self.metric == RESIDUAL:
            return collaborative_residuals(gallery, self.labels, probes, self.ridge)
        if self.signs is None:
            return pairwise(METRICS[self.metric].distance, gallery, probes)
        total = np.zeros((len(probes), len(gallery)))
        for sign in np.unique(self.signs):
            total += sign * pairwise(Euclidean, gallery[:, self.signs == sign], probes[:, self.signs == sign]) ** 2
        return total

    def match(
        self, probes: Array, labels: Array, widths: Sequence[int], keep: bool
    ) -> list[tuple[Matches, Array | None]]:
        """For each of the rising `widths`: the matches, and with `keep` all the distances."""
        if self.metric not in METRICS:
            return [self._match_in_full(probes, labels, width, keep) for width in widths]
        metric = METRICS[self.metric]
        # Levelling changes every feature when one is added, so such a sweep cannot share its sums.
        sweeps = [[width] for width in widths] if metric.levelled else [widths]
        results = []
        for sweep in sweeps:
            gallery, queries = self._prepared(self.gallery, sweep[-1]), self._prepared(probes, sweep[-1])
            results += search(metric.distance, gallery, self.labels, queries, labels, sweep, keep)
        return results

    def _match_in_full(self, probes: Array, labels: Array, width: int, keep: bool) -> tuple[Matches, Array | None]:
        return rank_in_blocks(
            lambda part: self.distances(probes[part], width), self.labels, labels, len(self.gallery), keep
        )

    def _prepared(self, features: Array, width: int | None) -> Array:
        features = features[:, :width]
        metric = METRICS.get(self.metric)
        if self.origin is not None and (metric is None or metric.from_mean):
            features = features - self.origin[:width]
        if metric and metric.whitened and self.spread is not None:
            # A feature that is constant in training carries no information, and would divide by zero.
            varies = self.spread > 1e-12 * self.spread.max()
            features = features * (varies / np.where(varies, self.spread, 1))[:width]
        if metric and metric.levelled:
            features = features - features.mean(axis=1, keepdims=True)
        return features


def class_means(features: Array, labels: Array) -> tuple[Array, Array]:
    """Each subject's mean in rising order of label, and its number of rows."""
    order = np.argsort(labels, kind="stable")
    _, starts, counts = np.unique(labels[order], return_index=True, return_counts=True)
    sums = [features[rows].sum(axis=0, dtype=np.float64) for rows in np.split(order, starts[1:])]
    return np.array(sums) / counts[:, None], counts
