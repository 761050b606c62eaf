"""NMF, against scikit-learn, the optimality conditions and awkward images."""

import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.decomposition import NMF

from facesub.core import parallel
from facesub.methods.solvers import nmf, quadratic

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def counts(images, pixels, parts=6):
    rng = np.random.default_rng(0)
    mean = 20 * rng.gamma(1, size=(images, parts)) @ rng.gamma(0.5, size=(parts, pixels))
    return rng.poisson(mean).astype(np.float32)


def fit(x, components, **limits):
    return nmf.factorise(x, components, np.random.default_rng(0), **limits)


def scikit_learn_divergence(x, components, init):
    peer = NMF(components, init=init, solver="mu", beta_loss="kullback-leibler", tol=0, random_state=0)
    return nmf.divergence(x, peer.fit_transform(x), peer.components_)


def assert_optimal(x, codes, basis):
    """No code can move against its gradient, as far as the pixels that the basis covers can tell."""
    lit = basis.any(axis=0)
    x, basis = x[:, lit], basis[:, lit]
    gradient = 1 - x / np.maximum(codes @ basis, 1e-300) @ basis.T
    share = codes / np.maximum(codes.sum(axis=1, keepdims=True), 1e-300)
    assert codes.min() >= 0
    assert np.abs(np.minimum(gradient, share)).max() < 1e-3


def test_divergence_by_hand():
    x, codes, basis = np.array([[0.0, 4.0, 0.0]]), np.array([[2.0]]), np.array([[0.5, 1.0, 0.0]])
    assert nmf.divergence(x, codes, basis) == pytest.approx(1 + 4 * np.log(2) - 4 + 2)


@pytest.mark.parametrize("init", ["nndsvda", "random"])
@pytest.mark.parametrize("components", [6, 12])
def test_divergence_is_no_higher_than_scikit_learns(components, init):
    x = counts(80, 300)
    solution = fit(x, components)
    assert solution.converged
    assert solution.objective <= scikit_learn_divergence(x, components, init)


@pytest.mark.parametrize("components", [4, 24])
def test_divergence_is_no_higher_than_scikit_learns_on_orl(orl_pixels, components):
    x = orl_pixels.reshape(40, 10, -1)[:, :3].reshape(120, -1).astype(np.float32)
    solution = fit(x, components)
    assert solution.converged
    assert solution.objective <= scikit_learn_divergence(x, components, "random")
    assert_optimal(x, nmf.encode(x, solution.matrix), solution.matrix)


def test_objective_is_the_divergence_of_the_basis():
    x = counts(60, 200)
    solution = fit(x, 6)
    reached = nmf.divergence(x, nmf.encode(x, solution.matrix), solution.matrix)
    assert 0.99 * solution.objective < reached <= 1.00001 * solution.objective


def test_known_codes_are_recovered():
    rng = np.random.default_rng(0)
    basis = rng.dirichlet(np.ones(200), size=8)
    codes = rng.random((30, 8)) * (rng.random((30, 8)) < 0.7)
    found = nmf.encode((codes @ basis).astype(np.float32), basis)
    assert found.dtype == np.float64
    np.testing.assert_allclose(found, codes, atol=1e-5)


@pytest.mark.parametrize("components", [4, 10, 30])
def test_codes_do_not_depend_on_the_batch(components):
    x = counts(40, 300)
    x[7] = 0
    basis = fit(x, components).matrix
    alone = np.vstack([nmf.encode(image[None], basis) for image in x])
    assert (np.abs(alone - nmf.encode(x, basis)).max(axis=1) <= 1e-5 * x.sum(axis=1)).all()


@pytest.mark.parametrize("shape", [(20, 3), (30, 2), (10, 40)])
def test_codes_of_tiny_images_do_not_depend_on_the_batch_in_any_digit_that_scikit_learn_checks(shape):
    x = 3 * np.random.default_rng(0).random(shape, np.float32)
    for components in (1, 2, min(shape)):
        basis = fit(x, components).matrix
        alone = np.vstack([nmf.encode(image[None], basis) for image in x])
        np.testing.assert_allclose(alone, nmf.encode(x, basis), rtol=0, atol=1e-8)


@pytest.mark.parametrize("components", [1, 5, 20])
@pytest.mark.parametrize("share", [1, 0.02])
def test_large_images_unlike_the_training_ones_are_encoded_to_the_optimum(share, components):
    rng = np.random.default_rng(0)
    x = counts(40, 3000) ** 2 * (rng.random((40, 3000)) < share)
    basis = fit(x, components).matrix
    specks = np.zeros((10, 3000), np.float32)
    specks[np.arange(10)[:, None], rng.choice(np.flatnonzero(x.any(axis=0)), (10, 3))] = 255
    images = np.vstack([x[:10], x[:10] * (np.arange(3000) < 1500), specks, rng.random((5, 3000), np.float32)])
    assert_optimal(images, nmf.encode(images, basis), basis)


def test_a_fit_begun_on_a_sample_is_as_good_as_scikit_learns():
    x = counts(40, 4000)
    solution = fit(x, 6)
    assert solution.converged
    assert solution.objective <= scikit_learn_divergence(x, 6, "nndsvda")
    assert solution.objective == pytest.approx(nmf.divergence(x, nmf.encode(x, solution.matrix), solution.matrix), 1e-3)


def test_the_sample_finds_the_few_pixels_that_vary():
    x = np.full((24, 4000), 0.01, np.float32)
    x[:, :24] = np.kron(np.eye(12), np.ones((2, 2)))
    assert fit(x, 14).objective < 1e-3 * fit(x, 1).objective


@pytest.mark.parametrize("scale", [2.0**-40, 2.0**-8, 2.0**30])
def test_pixel_scale_changes_only_the_size_of_the_codes(scale):
    x = counts(30, 100)
    basis = fit(x, 5).matrix
    np.testing.assert_allclose(fit(x * scale, 5).matrix, basis)
    np.testing.assert_allclose(nmf.encode(x * scale, basis), scale * nmf.encode(x, basis))


@pytest.mark.parametrize("components", [1, 2, 7, 12])
@pytest.mark.parametrize("shape", [(12, 40), (40, 12), (12, 2100)])
@pytest.mark.parametrize("kind", ["dense", "sparse", "equal", "black"])
def test_awkward_images(kind, shape, components):
    probes = counts(*shape)
    x = {
        "dense": probes.copy(),
        "sparse": probes * (np.random.default_rng(1).random(shape) < 0.15),
        "equal": np.ones_like(probes),
        "black": np.zeros_like(probes),
    }[kind]
    x[3], x[:, 5] = 0, 0
    solution = fit(x, components)
    assert solution.converged
    assert np.isfinite(solution.objective)
    assert solution.matrix.min() >= 0
    np.testing.assert_allclose(solution.matrix.sum(axis=1), np.ones(components))
    images = np.vstack([x, probes])
    codes = nmf.encode(images, solution.matrix)
    assert not codes[3].any()
    assert_optimal(images, codes, solution.matrix)


def test_pixels_unseen_in_training_are_ignored():
    probes = counts(20, 50)
    x = probes * (np.arange(50) >= 10)
    basis = fit(x, 4).matrix
    assert np.array_equal(nmf.encode(probes, basis), nmf.encode(x, basis))


def test_running_out_of_iterations_is_reported():
    solution = fit(counts(40, 100), 10, max_iterations=3, tolerance=1e-9)
    assert (solution.iterations, solution.converged) == (3, False)


@pytest.mark.parametrize(("shape", "components"), [((200, 6000), 5), ((600, 1000), 48)])
def test_bits_do_not_depend_on_cores(monkeypatch, shape, components):
    x = counts(*shape)
    results = []
    for cores in (4, 1):
        monkeypatch.setattr(parallel, "CORES", cores)
        basis = fit(x, components, max_iterations=8).matrix
        results.append((basis.tobytes(), nmf.encode(x, basis).tobytes()))
    assert results[0] == results[1]


def test_pivoting_agrees_with_non_negative_least_squares():
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((50, 20, 8)), rng.standard_normal((50, 20, 1))
    found = quadratic.minimise(a.mT @ a, -(a.mT @ b)[:, :, 0], np.zeros((50, 8)), np.ones((50, 8), bool))
    np.testing.assert_allclose(found, [nnls(*pair)[0] for pair in zip(a, b[:, :, 0], strict=True)], atol=1e-4)


def test_the_shared_model_tends_to_non_negative_least_squares():
    rng = np.random.default_rng(0)
    a, b, at = rng.random((30, 6)), rng.standard_normal((30, 40)), rng.random((6, 40))
    found = at + quadratic.SharedModel(a.T @ a).descend(a.T @ (b - a @ at), at, rounds=300)
    np.testing.assert_allclose(found.T, [nnls(a, column)[0] for column in b.T], atol=1e-8)
