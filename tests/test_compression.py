"""One Gram matrix for every split and fold gives exactly the answers of fits on the pixels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facesub
from facesub.methods.solvers.downdate import downdated
from facesub.recognisers import compressed
from tests.support import SMALL, decisions


@given(st.integers(0, 10**6), st.integers(1, 40), st.sampled_from(["plain", "steep", "repeated", "zeros"]))
def test_the_downdate_equals_a_full_decomposition(seed, side, kind):
    rng = np.random.default_rng(seed)
    d = np.sort(rng.integers(1, 5, side) if kind == "repeated" else rng.random(side) ** (9 if kind == "steep" else 1))[
        ::-1
    ]
    z = rng.normal(size=side) * np.sqrt(d / side) * (rng.random(side) > (0.3 if kind == "zeros" else 0))
    matrix = np.diag(d) - np.outer(z, z)
    values, vectors = downdated(d.astype(float), z)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix)[::-1], atol=1e-11)
    np.testing.assert_allclose(vectors * values @ vectors.T, matrix, atol=1e-10)


@pytest.mark.parametrize(
    "protocol", [{"kind": "leave_one_out", "subjects": [5, 8]}, {"gallery_per_subject": 4, "impostors": 1}]
)
def test_compressed_images_give_the_same_ranks_and_distances(protocol, monkeypatch):
    method = [
        {"kind": "pca", "metric": ["l1", "mahalanobis_cosine"], "dimensions": 9},
        {"kind": "pca", "label": "signed", "metric": "correlation", "energy": 0.9, "dimensions": 4},
        {"kind": "pca", "label": "dropped", "drop_first": 2, "metric": "l1"},
        {"kind": "lda", "dimensions": "all", "preprocess": "mirror"},
        {"kind": "lda", "label": "plain", "shrinkage": 0, "scaling": "unit"},
        "lpp",
    ]
    study = {"dataset": SMALL, "protocol": protocol, "method": method, "dimensions": [4, "all"]}
    plain = facesub.run(study, fresh=True)
    asked, make = [], compressed._Coordinates.__missing__
    monkeypatch.setattr(compressed._Coordinates, "__missing__", lambda *given: asked.append(1) or make(*given))
    monkeypatch.setattr("facesub.experiment.scheduling.pays", lambda *sizes: True)
    quick = facesub.run(study, fresh=True)
    assert asked
    assert quick.rates() == plain.rates()
    for found, expected in zip(decisions(quick), decisions(plain), strict=True):
        assert (found["rank"], found["rival"]) == (expected["rank"], expected["rival"])
        assert found["mate_distance"] == pytest.approx(expected["mate_distance"], rel=1e-5)
