"""Kernel PCA on enough images that it finds only the components asked for."""

import numpy as np
import pytest
from sklearn.decomposition import KernelPCA

from facesub import UserError
from facesub.methods.base import Training
from facesub.methods.kernel_pca import KernelPca

IMAGES = 700


def cloud(images, pixels=40):
    return np.random.default_rng(images).standard_normal((images, pixels)) / np.arange(1, pixels + 1) + 3


def fitted(x, dimensions, **options):
    return KernelPca(**options).fit(Training(x, np.arange(len(x)), x.shape[1:]), dimensions, None).projection


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_features_equal_those_of_scikit_learns_full_decomposition(kernel):
    x = cloud(IMAGES)
    mixed = np.vstack([cloud(20), x[::50], 2 * x.mean(axis=0) - x[:5]])  # new, known, and as long as a known one
    peer = KernelPCA(12, kernel=kernel, gamma=0.2, degree=2, coef0=1, eigen_solver="dense").fit(x - x.mean(axis=0))
    found = fitted(x, 12, kernel=kernel, gamma=0.2).transform(mixed)
    np.testing.assert_allclose(found, peer.transform(mixed - x.mean(axis=0)), atol=1e-8)


def test_a_few_components_are_the_first_of_all():
    x = cloud(IMAGES)
    np.testing.assert_allclose(fitted(x, 5).transform(x[:9]), fitted(x, None).transform(x[:9])[:, :5], atol=1e-9)


def test_components_that_are_only_rounding_are_left_out():
    assert fitted(cloud(IMAGES, pixels=4), 10, kernel="linear").dimensions == 4


def test_copies_among_the_training_images_tie_exactly():
    x = np.vstack([cloud(IMAGES), cloud(IMAGES)[:3]])
    features = fitted(x, 5).transform(x)
    assert np.array_equal(features[:3], features[-3:])


@pytest.mark.filterwarnings("error")
def test_overflow_is_refused():
    with pytest.raises(UserError, match="overflow"):
        fitted(cloud(IMAGES), 5, kernel="poly", gamma=1e200)
