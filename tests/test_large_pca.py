"""PCA on enough images that it finds only the axes asked for."""

import numpy as np
import pytest
from sklearn.decomposition import PCA

import facesub
from facesub.methods import base


@pytest.mark.parametrize("shape", [(600, 700), (700, 600)])
def test_a_few_axes_of_a_large_set_equal_scikit_learns(shape, monkeypatch):
    monkeypatch.setattr(base, "_LARGE_SIDE", 600)
    monkeypatch.delattr(base.Training, "eigenspace")
    x = np.random.default_rng(0).standard_normal(shape) / np.arange(1, shape[1] + 1)
    found = facesub.Subspace({"kind": "pca", "drop_first": 2}, 10).fit_transform(x)
    np.testing.assert_allclose(found, PCA(12, svd_solver="full").fit_transform(x)[:, 2:], atol=1e-9)
