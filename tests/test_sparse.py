"""Sparse representation, against scikit-learn's Lasso and cases worked by hand."""

import numpy as np
import pytest
from sklearn.linear_model import Lasso

from facesub.scorers.representation import unit_rows
from facesub.scorers.sparse import TOLERANCE, sparse_codes, sparse_residuals


def problem(entries, features, probes=6):
    """Rows that are much alike, as faces are; every tenth feature of a probe is spoiled."""
    rng = np.random.default_rng(entries)
    gallery = 2 + rng.normal(size=(entries, features))
    y = gallery[:probes] + 0.3 * rng.normal(size=(probes, features))
    y[:, ::10] += 5
    return gallery, np.arange(entries) % 5, y


@pytest.mark.parametrize("occlusion", [False, True])
@pytest.mark.parametrize("penalty", [2e-4, 0.003, 0.05])
@pytest.mark.parametrize("shape", [(20, 90), (40, 15)])
def test_codes_and_residuals_are_the_lassos(shape, penalty, occlusion):
    gallery, labels, probes = problem(*shape)
    x, y = unit_rows(gallery), unit_rows(probes)
    atoms = np.vstack([x, np.eye(x.shape[1])]) if occlusion else x
    lasso = Lasso(penalty / x.shape[1], fit_intercept=False, tol=1e-9, max_iter=10**6).fit(atoms.T, y.T).coef_

    def objective(weights):
        return np.square(y - weights @ atoms).sum(axis=1) / 2 + penalty * np.abs(weights).sum(axis=1)

    ours = sparse_codes(x, y, penalty, occlusion)
    if occlusion:
        misfit = y - ours @ x
        ours = np.hstack([ours, np.sign(misfit) * np.maximum(np.abs(misfit) - penalty, 0)])
    assert np.allclose(objective(ours), objective(lasso), rtol=TOLERANCE, atol=0)

    if len(x) > x.shape[1] and penalty < 0.001:
        return  # here quite different codes have almost the same objective
    cleaned = y - lasso[:, len(x) :] @ atoms[len(x) :]
    expected = [np.linalg.norm(cleaned - (lasso[:, : len(x)] * (labels == c)) @ x, axis=1) for c in labels]
    assert np.allclose(sparse_residuals(gallery, labels, probes, penalty, occlusion), np.transpose(expected), atol=0.02)


def test_an_orthogonal_gallery_worked_by_hand():
    # The probe is (0.8, 0.6, 0) at unit length, so its code is (0.7, 0.5).
    residuals = sparse_residuals(5 * np.eye(2, 3), np.array([7, 3]), np.array([[4.0, 3, 0]]), 0.1, False)
    assert np.allclose(residuals, [[np.hypot(0.1, 0.6), np.hypot(0.8, 0.1)]], atol=2e-3)


@pytest.mark.parametrize("occlusion", [False, True])
def test_a_probe_does_not_depend_on_the_others(occlusion):
    gallery, labels, probes = problem(30, 80, probes=20)
    together = sparse_residuals(gallery, labels, probes, 0.001, occlusion)
    alone = [sparse_residuals(gallery, labels, probe[None], 0.001, occlusion)[0] for probe in probes]
    assert np.allclose(together, alone, atol=1e-4)


def test_the_occlusion_term_sees_through_gross_errors():
    rng = np.random.default_rng(0)
    gallery, labels = rng.normal(size=(20, 400)), np.arange(20)
    probes = gallery + 60 * rng.normal(size=gallery.shape) * (rng.random(gallery.shape) < 0.3)
    plain, robust = (sparse_residuals(gallery, labels, probes, 1e-4, term).argmin(axis=1) for term in (False, True))
    assert (robust == labels).all()
    assert (plain == labels).mean() < 0.5


@pytest.mark.parametrize("occlusion", [False, True])
def test_zeros_and_repeated_entries_give_finite_residuals(occlusion):
    gallery, labels, probes = problem(10, 40)
    gallery[1], gallery[2], probes[1], probes[2] = 0, gallery[7], 0, gallery[3]
    residuals = sparse_residuals(gallery, labels, probes, 0.001, occlusion)
    assert np.ptp(residuals[1]) == 0
    assert labels[residuals[2].argmin()] == labels[3]
    assert np.allclose(sparse_residuals(0 * gallery, labels, probes[:1], 0.5, occlusion), 1)
