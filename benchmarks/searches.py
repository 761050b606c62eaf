"""Ranks beside faiss's exact search, which finds only the nearest image."""

from functools import partial

import faiss
import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.harness import Row, timed
from facesub.scorers.nearest import Nearest

_SCIPY = {"l1": "cityblock", "l2": "euclidean", "cosine": "cosine"}


def features(subjects, probes, dimensions=200):
    """A gallery and probes with a PCA-like spectrum, noisy enough that many probes rank far down."""
    rng = np.random.default_rng(0)
    spectrum = np.arange(1, dimensions + 1) ** -0.5
    gallery, own = rng.normal(size=(subjects, dimensions)) * spectrum, rng.integers(0, subjects, probes)
    return (
        gallery,
        gallery[own] + rng.normal(size=(probes, dimensions)) * spectrum * rng.uniform(0.3, 3, (probes, 1)),
        own,
    )


def _faiss(metric, gallery, probes):
    gallery, probes = (np.array(x, np.float32, order="C") for x in (gallery, probes))
    if metric == "cosine":
        faiss.normalize_L2(gallery)
    kind = {"l1": faiss.METRIC_L1, "l2": faiss.METRIC_L2, "cosine": faiss.METRIC_INNER_PRODUCT}[metric]
    return faiss.knn(probes, gallery, 1, kind)[1][:, 0]


def _ours(metric, gallery, probes, own, widths):
    return [
        found for found, _ in Nearest(metric).enrol(gallery, np.arange(len(gallery))).match(probes, own, widths, False)
    ]


def _ranks_are_exact(metric, gallery, probes, own, matches):
    rows = np.arange(0, len(probes), len(probes) // 1000)
    distances = cdist(probes[rows], gallery, _SCIPY[metric])
    return np.array_equal(
        matches.rank[rows], (distances <= distances[np.arange(len(rows)), own[rows], None]).sum(axis=1)
    )


def ranks():
    gallery, probes, own = features(11_960, 23_450)
    for metric in _SCIPY:
        times, ((ours,), theirs) = timed(
            partial(_ours, metric, gallery, probes, own, [200]), partial(_faiss, metric, gallery, probes)
        )
        same = np.mean(np.where(ours.rank == 1, ours.mate, ours.rival) == theirs)
        agrees = _ranks_are_exact(metric, gallery, probes, own, ours) and same > 0.999
        check = f"1,020 ranks equal SciPy's float64; {100 * same:.2f}% of nearest images equal faiss's"
        yield Row(f"Ranks under {metric}, 23,450 × 11,960 × 200", *times, agrees, check)


def sweep():
    gallery, probes, own = features(1196, 2345)
    widths = list(range(4, 201, 4))
    times, (ours, _) = timed(
        lambda: [_ours(metric, gallery, probes, own, widths) for metric in _SCIPY],
        lambda: [_faiss(metric, gallery[:, :width], probes[:, :width]) for metric in _SCIPY for width in widths],
    )
    agrees = all(
        _ranks_are_exact(metric, gallery[:, : widths[i]], probes[:, : widths[i]], own, found[i])
        for metric, found in zip(_SCIPY, ours, strict=True)
        for i in (0, 24, 49)
    )
    yield Row(
        "Sweep of 50 sizes and 3 metrics, 2,345 × 1,196", *times, agrees, "ranks at 3 sizes equal SciPy's float64"
    )
