"""Leading eigenpairs, against matrices built from a known spectrum."""

import numpy as np
import pytest

from facesub.core import parallel
from facesub.methods.solvers import lanczos
from facesub.methods.solvers.symmetric import Symmetric

SIDE = 600
ORDER = np.arange(1, SIDE + 1)
SPECTRA = {
    "falling": 1.0 / ORDER,
    "steep": 0.6**ORDER,
    "flat": 2 - ORDER / SIDE,
    "few": np.maximum(6.0 - ORDER, 0),
    "pairs": 1.0 / (1 + ORDER // 2),
    "a value that repeats more often than a block is wide": np.where(ORDER <= 25, 1.0, 0.01 / ORDER),
    "equal": np.ones(SIDE),
    "zero": np.zeros(SIDE),
}


def halved(matrix):
    return Symmetric(len(matrix), lambda rows, columns: matrix[rows, columns].copy())


@pytest.fixture(scope="module")
def axes():
    return np.linalg.qr(np.random.default_rng(1).standard_normal((SIDE, SIDE))).Q


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1, 30])
@pytest.mark.parametrize("name", SPECTRA)
def test_the_known_spectrum_is_found(axes, name, count):
    gram = axes * SPECTRA[name] @ axes.T
    values, vectors = lanczos.largest(halved(gram), count)
    np.testing.assert_allclose(values, SPECTRA[name][:count], atol=1e-12)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(count), atol=1e-12)
    np.testing.assert_allclose(gram @ vectors, vectors * values, atol=1e-10)


def test_nothing_large_is_decomposed_and_bits_do_not_depend_on_cores(axes, monkeypatch):
    gram, sides, eigh = axes * SPECTRA["falling"] @ axes.T, [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: sides.append(len(matrix)) or eigh(matrix))
    found = []
    for cores in (1, 4):
        monkeypatch.setattr(parallel, "CORES", cores)
        found.append(lanczos.largest(halved(gram), 10)[1])
    assert max(sides) < SIDE / 2
    assert np.array_equal(*found)
    np.testing.assert_allclose(np.abs(found[0].T @ axes[:, :10]), np.eye(10), atol=1e-8)
