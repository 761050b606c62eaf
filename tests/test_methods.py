"""The contract that every method keeps, then each method against something independent."""

from itertools import combinations

import numpy as np
import pytest
import scipy.linalg
from scipy.spatial.distance import cdist
from sklearn.decomposition import NMF, PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif
from sklearn.neighbors import kneighbors_graph

import facesub
from facesub.core import parallel
from facesub.methods import Training
from facesub.recognisers import RECIPES
from facesub.recognisers.fusion import learn_weights
from tests.support import BASE, array_set, decisions, error, flat_faces, run

EXAMPLES = {
    "pixels": "pixels",
    "pca": "pca",
    "lda": "lda",
    "fisherfaces": {"kind": "lda", "shrinkage": 0, "pca_dimensions": "n-c", "scaling": "unit"},
    "ica1": "ica",
    "ica2": {"kind": "ica", "architecture": 2},
    "fastica": {"kind": "ica", "solver": "fastica"},
    "schedule": {"kind": "ica", "solver": "schedule", "schedule": [[0.001, 30]]},
    "nmf": "nmf",
    "multiplicative": {"kind": "nmf", "solver": "multiplicative", "max_iterations": 60},
    "2dpca": "2dpca",
    "lpp": "lpp",
    "supervised_lpp": {"kind": "lpp", "graph": "subjects"},
    "kernel_pca": "kernel_pca",
    "kernel_lda": {"kind": "kernel_lda", "kernel": "poly"},
    "bayesian": "bayesian",
    "bayesian_map": {"kind": "bayesian", "rule": "map"},
    "discriminable": {"kind": "discriminable", "of": {"kind": "ica", "architecture": 2, "dimensions": 10}},
    "collaborative": {"kind": "pca", "classifier": "collaborative"},
    "sparse": {"kind": "pca", "classifier": "sparse"},
    "yang": {"kind": "2dpca", "metric": "yang"},
    "class_mean": {"kind": "lda", "classifier": "class_mean", "metric": "mahalanobis_l1", "preprocess": "mirror"},
    "tuned": {"kind": "lda", "tune": {"shrinkage": [0.01, 0.5], "dimensions": [3, 5], "metric": ["l1", "cosine"]}},
    "fusion": {
        "kind": "fusion",
        "weights": "auto",
        "of": ["lda", {"kind": "pixels", "preprocess": "lbp", "metric": "chi2"}],
    },
}
PROJECTIONS = [
    name for name in EXAMPLES if name not in ("collaborative", "sparse", "yang", "class_mean", "tuned", "fusion")
]


def fitted(method, dimensions, x=None, labels=None):
    if x is None:
        x, labels = flat_faces()
    training = Training(x, labels, (24, 20) if x.shape[1] == 480 else x.shape[1:])
    return RECIPES.parse(method).method.fit(training, dimensions, np.random.default_rng(0)).projection


def assert_same_axes(found, expected, tolerance=1e-6):
    """Equal up to each column's sign."""
    signs = np.sign((found * expected).sum(axis=0))
    np.testing.assert_allclose(found * signs, expected, atol=tolerance * np.abs(expected).max())


def test_every_method_has_an_example():
    assert {RECIPES.entry(example)["kind"] for example in EXAMPLES.values()} == RECIPES.kinds.keys() - {"custom"}


@pytest.mark.parametrize("name", PROJECTIONS)
def test_each_image_is_projected_alone_and_nothing_is_altered(name):
    x, labels = flat_faces()
    probes = flat_faces(8, 5)[0][30:]
    before = x.copy(), probes.copy()
    projection = fitted(EXAMPLES[name], 4, x, labels)
    features = projection.transform(probes)
    assert features.shape == (10, projection.width(projection.dimensions))
    assert projection.dimensions == (480 if name == "pixels" else 4)
    np.testing.assert_allclose(projection.transform(probes[3:4])[0], features[3], atol=1e-4 * np.abs(features).max())
    assert np.isfinite(projection.transform(np.zeros((1, 480)))).all()
    assert np.array_equal(x, before[0])
    assert np.array_equal(probes, before[1])


@pytest.mark.parametrize("name", [name for name in PROJECTIONS if name != "pixels"])
def test_the_stated_limit_is_reached_and_nested_fits_can_be_cut(name):
    x, labels = flat_faces()
    method = RECIPES.parse(EXAMPLES[name]).method
    whole = fitted(EXAMPLES[name], None)
    assert whole.dimensions == method.limit(Training(x, labels, (24, 20)).extent).most
    if method.nested:
        cut = whole.transform(x)[:, : whole.width(3)]
        np.testing.assert_allclose(fitted(EXAMPLES[name], 3).transform(x), cut, atol=1e-7 * np.abs(cut).max())


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_same_bits_on_any_number_of_cores_and_beside_any_method(name, monkeypatch):
    first = run(method=EXAMPLES[name])
    monkeypatch.setattr(parallel, "CORES", 1)
    monkeypatch.setenv("FACESUB_CACHE", "empty")
    assert decisions(run(method=["pixels", EXAMPLES[name]] if name != "pixels" else name))[-2:] == decisions(first)


@pytest.mark.parametrize("name", EXAMPLES)
def test_it_keeps_subjects_apart_that_a_random_projection_mixes_up(name):
    """Subjects differ along 5 patterns, under noise in every pixel. Six random axes get under half right."""
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(8), 12)
    patterns = np.kron(rng.normal(size=(5, 6, 5)), np.ones((4, 4))).reshape(5, -1)
    x = 200 + 4 * rng.normal(size=(8, 5))[labels] @ patterns + 14 * rng.normal(size=(96, 480))
    study = {
        "dataset": array_set(x.reshape(-1, 24, 20), labels),
        "protocol": {"kind": "first", "gallery_per_subject": 8},
    }
    handicapped = {"multiplicative", "discriminable", "class_mean"}  # by few updates, whitened noise and mirroring
    sketch = array_set(x @ rng.normal(size=(480, 6)), labels, "sketch.npz")
    assert run(**study | {"dataset": sketch}, method="pixels").rates()[0]["rate"] < 0.5
    assert run(**study, method=EXAMPLES[name]).rates()[0]["rate"] > (0.55 if name in handicapped else 0.8)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_stored_model_decides_as_the_experiment(name):
    x, labels = flat_faces(8, 5)
    images = x.reshape(-1, 24, 20)
    config = BASE | {"dataset": array_set(images, labels), "method": EXAMPLES[name]}
    finished = facesub.run(config)
    facesub.fit(config, "model")
    outcome = finished.outcomes[0]
    hits, matches = finished.hits(outcome), outcome.matches
    named = facesub.load_model("model").identify(list(images[finished.probes(outcome)]), threshold=np.inf)
    assert [answer.subject for answer in named] == [str(labels[i]) for i in np.where(hits, matches.mate, matches.rival)]
    nearest = np.minimum(matches.mate_distance, matches.rival_distance)
    np.testing.assert_allclose([answer.matches[0][1] for answer in named], nearest, rtol=1e-3)


@pytest.mark.parametrize("shape", [(30, 480), (200, 12)])
def test_pca_equals_scikit_learns_with_its_signs(shape):
    x = np.random.default_rng(0).normal(100, np.linspace(1, 9, shape[1]), shape)
    expected = PCA(10, svd_solver="full").fit(x)
    np.testing.assert_allclose(fitted("pca", 10, x, np.arange(len(x))).axes.T, expected.components_, atol=1e-9)


def test_pca_options():
    x, _ = flat_faces()
    assert fitted({"kind": "pca", "energy": 0.9}, None).dimensions == PCA(0.9, svd_solver="full").fit(x).n_components_
    assert fitted({"kind": "pca", "energy": 1}, None).dimensions == 29
    np.testing.assert_allclose(
        fitted({"kind": "pca", "drop_first": 3}, 4).axes, fitted("pca", 7).axes[:, 3:], atol=1e-12
    )


def test_pca_is_cut_at_the_numerical_rank():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 9, (40, 5)) @ rng.integers(0, 9, (5, 100))
    dataset = array_set(x.reshape(40, 10, 10), np.arange(40) // 5)
    assert {row["dimensions"] for row in run(dataset=dataset, dimensions="all").rates()} == {5}
    swept = run(dataset=dataset, dimensions=[4, 8], method=["pca", "ica"])
    assert {row["dimensions"] for row in swept.rates()} == {4}
    assert [note[:29] for note in swept.notes] == ["Skipped 'pca' at 8 dimensions", "Skipped 'ica1' at 8 dimension"]
    assert "only 5 dimensions" in error(dataset=dataset, dimensions=8)


def test_textbook_lda_solves_the_generalised_eigenproblem():
    x, labels = flat_faces()
    pca = PCA(24, svd_solver="full").fit(x)
    axes = pca.components_.T @ LinearDiscriminantAnalysis(solver="eigen").fit(pca.transform(x), labels).scalings_[:, :5]
    assert_same_axes(fitted(EXAMPLES["fisherfaces"], 5).axes, axes / np.linalg.norm(axes, axis=0))


def test_shrunk_lda_whitens_the_shrunk_scatter_with_unequal_subjects():
    x, labels = (values[3:] for values in flat_faces())
    pca = PCA(26, svd_solver="full").fit(x)
    y = pca.transform(x)
    means = np.array([y[labels == label].mean(axis=0) for label in labels])
    within = (y - means).T @ (y - means) / (27 - 6)
    shrunk = 0.7 * within + 0.3 * np.trace(within) / 26 * np.eye(26)
    expected = pca.components_.T @ scipy.linalg.eigh(means.T @ means, shrunk)[1][:, :-6:-1]
    assert_same_axes(fitted({"kind": "lda", "shrinkage": 0.3}, 5, x, labels).axes, expected)


def test_default_lda_works_with_two_images_per_subject():
    rates = run(method=["pca", "lda"], protocol={"gallery_per_subject": 2, "repeats": 4}, dimensions=7).rates()
    assert sum(row["correct"] for row in rates[4:]) > sum(row["correct"] for row in rates[:4])


def test_architecture_two_with_an_orthogonal_w_ranks_as_whitened_pca():
    ica = {"kind": "ica", "architecture": 2, "solver": "fastica", "metric": ["l2", "cosine"]}
    found = decisions(run(method=[ica, {"kind": "pca", "metric": ["mahalanobis_l2", "mahalanobis_cosine"]}]))
    assert [part["rank"] for part in found[:4]] == [part["rank"] for part in found[4:]]


@pytest.mark.parametrize("architecture", [1, 2])
def test_ica_features_weigh_its_basis_images_and_its_sources_are_stationary(architecture):
    x, _ = flat_faces()
    ica, pca = fitted({"kind": "ica", "architecture": architecture}, 5), PCA(5, svd_solver="full").fit(x)
    np.testing.assert_allclose(
        ica.mean + ica.transform(x) @ ica.basis(), pca.inverse_transform(pca.transform(x)), atol=1e-6
    )
    sources = ica.basis() if architecture == 1 else ica.transform(x).T
    sources = sources - sources.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(np.tanh(sources / 2) @ sources.T / sources.shape[1], np.eye(5), atol=5e-3)


def test_nmf_parts_sum_to_one_and_codes_keep_each_images_total():
    x, _ = flat_faces()
    nmf = fitted("nmf", 5)
    np.testing.assert_allclose(nmf.basis().sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(nmf.transform(x).sum(axis=1), x.sum(axis=1), rtol=1e-3)


def test_multiplicative_updates_equal_scikit_learns_from_the_same_start():
    x, rng = flat_faces()[0], np.random.default_rng(0)
    codes, basis = rng.uniform(0.01, 1, (30, 4)), rng.uniform(0.01, 1, (480, 4)).T.copy()
    peer = NMF(4, init="custom", solver="mu", beta_loss="kullback-leibler", max_iter=200, tol=0).fit(
        x, W=codes, H=basis
    )
    expected = peer.components_ / peer.components_.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(fitted({"kind": "nmf", "solver": "multiplicative"}, 4).basis(), expected, atol=1e-6)


def test_2dpca_is_pca_of_the_centred_rows():
    x, _ = flat_faces()
    rows = (x - x.mean(axis=0)).reshape(-1, 20)
    expected = PCA(3, svd_solver="full").fit_transform(rows).reshape(30, 24, 3).swapaxes(1, 2).reshape(30, -1)
    np.testing.assert_allclose(fitted("2dpca", 3).transform(x), expected, atol=1e-8)


def test_lpp_solves_its_eigenproblem_on_scikit_learns_graph():
    x, _ = flat_faces()
    pca = PCA(10, svd_solver="full").fit(x)
    y = pca.transform(x)
    joined = kneighbors_graph(y, 5).toarray() > 0
    joined |= joined.T
    squares = cdist(y, y, "sqeuclidean")
    weights = joined * np.exp(-squares / squares[joined].mean())
    degrees = np.diag(weights.sum(axis=1))
    axes = pca.components_.T @ scipy.linalg.eigh(y.T @ (degrees - weights) @ y, y.T @ degrees @ y)[1][:, :4]
    assert_same_axes(fitted("lpp", 4).axes, axes / np.linalg.norm(axes, axis=0))


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_kernel_pca_equals_scikit_learns(kernel):
    x, probes = flat_faces()[0], flat_faces(8, 5)[0][30:]
    mean = x.mean(axis=0)
    expected = KernelPCA(6, kernel=kernel, gamma=1e-6, degree=2, coef0=1).fit(x - mean).transform(probes - mean)
    method = {"kind": "kernel_pca", "kernel": kernel, "gamma": "auto" if kernel == "linear" else 1e-6}
    assert_same_axes(fitted(method, 6).transform(probes), expected)


def test_kernel_lda_is_lda_with_a_linear_kernel_and_separates_rings_with_rbf():
    probes = flat_faces(8, 5)[0][30:]
    assert_same_axes(
        fitted({"kind": "kernel_lda", "kernel": "linear"}, 5).transform(probes), fitted("lda", 5).transform(probes)
    )
    angles, labels = np.linspace(0, 12, 60), np.arange(60) % 2
    rings = np.c_[np.cos(angles), np.sin(angles)] * (1 + labels[:, None])
    feature = fitted("kernel_lda", 1, rings, labels).transform(rings)[:, 0]
    assert len(set((feature > 0) == labels)) == 1


@pytest.mark.parametrize("rule", ["ml", "map"])
def test_bayesian_distance_equals_the_formula_on_explicit_differences(rule):
    x, labels = (values[2:] for values in flat_faces())
    probes = flat_faces(8, 5)[0][30:33]

    def distance(same):
        pairs = np.array([x[i] - x[j] for i, j in combinations(range(len(x)), 2) if (labels[i] == labels[j]) == same])
        values, vectors = np.linalg.eigh(pairs.T @ pairs / len(pairs))
        differences = probes[:, None] - x
        y = differences @ vectors[:, -6:]
        residual = (differences**2).sum(axis=2) - (y**2).sum(axis=2)
        return (y**2 / values[-6:]).sum(axis=2) + residual / values[:-6].mean()

    projection = fitted({"kind": "bayesian", "rule": rule}, 6, x, labels)
    expected = distance(True) - (distance(False) if rule == "map" else 0)
    np.testing.assert_allclose(
        projection.between(projection.transform(probes), projection.transform(x)), expected, rtol=1e-6
    )


def test_discriminability_orders_components_as_the_f_ratio_does():
    x, labels = flat_faces()
    ratios, _ = f_classif(fitted("pca", 12).transform(x), labels)
    selection = fitted({"kind": "discriminable", "of": {"kind": "pca", "dimensions": 12}}, 7)
    assert selection.order.tolist() == np.argsort(-ratios)[:7].tolist() != list(range(7))


def test_fusion_is_the_weighted_sum_of_standardised_distances():
    members = [{"kind": "pca", "metric": "l1"}, {"kind": "lda", "metric": "cosine"}]
    finished = run(method=[*members, {"kind": "fusion", "of": members, "weights": [1, 3]}])
    nearest = [finished.scores[i].reshape(24, 8, 3).min(axis=2) for i in (0, 2)]
    z = [(d - d.mean(axis=1, keepdims=True)) / d.std(axis=1, keepdims=True) for d in nearest]
    np.testing.assert_allclose(finished.scores[4], 0.25 * z[0] + 0.75 * z[1], atol=1e-5)


def test_learnt_weights_favour_the_member_that_knows():
    rng = np.random.default_rng(0)
    distances, own = rng.normal(size=(200, 10, 2)), rng.integers(0, 10, 200)
    distances[np.arange(200), own, 1] -= 2
    weights = learn_weights(distances, own)
    assert weights[1] > 0.8
    assert weights.sum() == pytest.approx(1)


def test_inner_validation_picks_what_works_and_says_so():
    finished = run(method={"kind": "pca", "tune": {"dimensions": [1, 12], "drop_first": [10, 0]}})
    assert [fit["tuned"][0]["chosen"] for fit in finished.provenance["fits"]] == [
        {"dimensions": 12, "drop_first": 0}
    ] * 2
    assert decisions(finished) == decisions(run(dimensions=12))
    assert finished.outcomes[0].cell.dimensions == "chosen"


def test_an_unconverged_fit_is_marked(cli):
    facesub.run(
        BASE | {"method": ["pca", {"kind": "ica", "max_iterations": 1}, {"kind": "nmf", "max_iterations": 1}]},
        "out",
        report=False,
    )
    table = cli("report", "out", "--format", "text").stdout
    assert ["!" in line for line in table.splitlines()[3:6]] == [False, True, True]
    assert "did not converge" in table
    assert [row["notes"] for row in facesub.load_run("out").rates()][::2] == ["synthetic"] + [
        "synthetic; unconverged"
    ] * 2


def test_a_size_too_large_for_inner_validation_is_skipped():
    finished = run(method={"kind": "pca", "tune": {"drop_first": [0, 1]}}, dimensions=[5, 22])
    assert {row["dimensions"] for row in finished.rates()} == {5}
    assert "at 22 dimensions: inner validation" in finished.notes[0]
