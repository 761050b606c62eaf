import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.neighbors import NearestCentroid

from facesub.scorers import distances
from facesub.scorers.collaborative import Collaborative
from facesub.scorers.metrics import METRICS
from facesub.scorers.nearest import Nearest
from tests.support import array_set, brute_force_ranks, flat_faces, run

SCIPY = {"l1": "cityblock", "l2": "euclidean", "cosine": "cosine", "correlation": "correlation"}


def reference(metric, probes, gallery, spread):
    if metric == "chi2":
        return -additive_chi2_kernel(probes, gallery)
    scale = spread if metric.startswith("mahalanobis") else 1
    return cdist(probes / scale, gallery / scale, SCIPY[metric.removeprefix("mahalanobis_")])


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("metric", METRICS)
def test_a_sweep_agrees_with_scipy(metric, compiled, monkeypatch):
    monkeypatch.setattr(distances, "_COMPILE_ABOVE", 0 if compiled else np.inf)
    rng = np.random.default_rng(1)
    gallery, probes, spread = rng.random((600, 23)), rng.random((70, 23)), rng.random(23) + 0.5
    gallery[:, 5] = probes[::2, 5] = 0
    labels = rng.integers(0, 150, 600)
    own = rng.choice(labels, 70)
    for keep in (False, True):
        found = Nearest(metric, spread=spread).enrol(gallery, labels).match(probes, own, [3, 10, 23], keep)
        for width, (matches, scores) in zip([3, 10, 23], found, strict=True):
            expected = reference(metric, probes[:, :width], gallery[:, :width], spread[:width])
            assert matches.rank.tolist() == brute_force_ranks(expected, labels, own)
            others = np.where(labels == own[:, None], np.inf, expected)
            assert np.array_equal(matches.rival, others.argmin(axis=1))
            np.testing.assert_allclose(matches.rival_distance, others.min(axis=1), atol=1e-12)
            np.testing.assert_allclose(matches.mate_distance, expected[np.arange(70), matches.mate], atol=1e-12)
            if keep:
                np.testing.assert_allclose(scores, expected, rtol=1e-5, atol=1e-6)


@given(
    st.integers(0, 10**6),
    st.sampled_from(["l1", "l2"]),
    st.sampled_from([2.0**-90, 1, 2.0**90]),
    st.sampled_from([0, 2**20]),
)
def test_ties_and_near_ties_rank_as_in_double_precision(seed, metric, scale, offset):
    """Whole numbers tie exactly, and the offset leaves single precision nothing to tell them apart by."""
    rng = np.random.default_rng(seed)
    gallery, probes = ((rng.integers(0, 3, (n, 4)) + offset) * float(scale) for n in (30, 20))
    labels = np.r_[0, 1, rng.integers(0, 12, 28)]
    own = rng.choice(labels, 20)
    ((matches, _),) = Nearest(metric).enrol(gallery, labels).match(probes, own, [4], False)
    assert matches.rank.tolist() == brute_force_ranks(cdist(probes, gallery, SCIPY[metric]), labels, own)


def test_a_case_worked_by_hand():
    gallery, labels = np.array([[0.0], [1], [2], [4], [9]]), np.array([7, 7, 8, 9, 9])
    probes, own = np.array([[0.2], [3], [8], [5]]), np.array([7, 9, 7, 5])
    ((matches, _),) = Nearest("l2").enrol(gallery, labels).match(probes, own, [1], False)
    assert matches.rank.tolist() == [1, 2, 3, 4]  # right; tied; last; not enrolled
    assert matches.mate.tolist() == [0, 3, 1, -1]
    assert matches.rival.tolist() == [2, 2, 4, 3]


@pytest.mark.parametrize("metric", ["cosine", "correlation", "mahalanobis_cosine"])
def test_a_zero_vector_ties_with_everything(metric):
    gallery = np.random.default_rng(0).normal(size=(5, 3))
    matcher = Nearest(metric, spread=np.array([1.0, 2, 0])).enrol(gallery, np.arange(5))
    ((matches, scores),) = matcher.match(np.zeros((5, 3)), np.arange(5), [3], True)
    assert matches.rank.tolist() == [5] * 5
    assert (scores == 1).all()


@pytest.mark.parametrize("features", [5, 40])
def test_collaborative_residuals_follow_from_scikit_learns_ridge(features):
    rng = np.random.default_rng(2)
    gallery, probes, labels = rng.normal(size=(12, features)), rng.normal(size=(4, features)), np.arange(12) % 4
    x, y = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (gallery, probes))
    codes = Ridge(alpha=0.01, fit_intercept=False).fit(x.T, y.T).coef_
    found = Collaborative(0.01).enrol(gallery, labels).distances(probes, features)
    for subject in range(4):
        a = codes[:, labels == subject]
        expected = np.linalg.norm(y - a @ x[labels == subject], axis=1) / np.linalg.norm(a, axis=1)
        np.testing.assert_allclose(found[:, subject], expected, rtol=1e-7)


@pytest.mark.filterwarnings("ignore:.*zero standard deviation")
def test_class_means_decide_as_scikit_learns_nearest_centroid():
    x, labels = flat_faces(12, 5)
    finished = run(dataset=array_set(x, labels), method={"kind": "pixels", "classifier": "class_mean"})
    split, outcome = finished.splits[0], finished.outcomes[0]
    expected = NearestCentroid().fit(x[split.gallery], labels[split.gallery]).predict(x[finished.probes(outcome)])
    predicted = labels[np.where(finished.hits(outcome), outcome.matches.mate, outcome.matches.rival)]
    assert np.array_equal(predicted, expected)
    assert not finished.hits(outcome).all()


@pytest.mark.parametrize("metric", METRICS)
def test_no_image_is_at_a_negative_distance_from_itself(metric):
    x = np.random.default_rng(0).random((50, 9))
    found = np.diag(Nearest(metric, spread=np.ones(9)).enrol(x, np.arange(50)).distances(x, 9))
    assert 0 <= found.min() <= found.max() < 1e-6
