"""Sparse representation beside a loop over scikit-learn's Lasso, on Wright et al.'s Yale B split at 42×48."""

from functools import partial

import numpy as np
import scipy.sparse
from sklearn.linear_model import Lasso

from benchmarks.harness import DATA, Row, timed
from facesub.datasets import DATASETS
from facesub.preprocess.base import Frame
from facesub.preprocess.geometry import Resize
from facesub.preprocess.perturbations import Block
from facesub.scorers.representation import unit_rows
from facesub.scorers.sparse import TOLERANCE, sparse_codes

PENALTY = 0.001
SAMPLE = 3
"""The peer takes seconds for each probe, so it is timed on this many and its time is scaled up."""


def _faces():
    """Subsets 1 and 2, and subset 3 with a block over 30%, as unit rows."""
    faces = DATASETS.parse({"kind": "folder", "root": str(DATA / "yaleb_84x96.zip")}).open().faces
    (block,) = Block(share=0.3).levels(0)
    gallery, probes = [], []
    for i, face in enumerate(faces):
        if "_S1_" in face.name or "_S2_" in face.name:
            gallery.append(Frame(face.origin.read().pixels))
        elif "_S3_" in face.name:
            probes.append(block.apply(Frame(face.origin.read().pixels, seed=i)))
    shrink = Resize(width=42, height=48)
    return [unit_rows(np.array([shrink.apply(f).pixels.ravel() for f in frames])) for frames in (gallery, probes)]


def _objective(x, y, codes, occlusion):
    """With the best occlusion for each code."""
    misfit = y - codes @ x
    kept = misfit.clip(-PENALTY, PENALTY) if occlusion else misfit
    return np.square(kept).sum(axis=1) / 2 + PENALTY * (np.abs(codes).sum(axis=1) + np.abs(misfit - kept).sum(axis=1))


def _lasso(x, y, occlusion, bounds):
    """Stops at the duality gap that ours may leave. The atoms are stored in the form that it solves fastest."""
    if occlusion:
        atoms, gram = scipy.sparse.hstack([x.T, scipy.sparse.eye(x.shape[1])], format="csc"), False
    else:
        atoms, gram = np.asfortranarray(x.T), x @ x.T
    codes = []
    for probe, bound in zip(y, bounds, strict=True):
        lasso = Lasso(PENALTY / len(probe), fit_intercept=False, precompute=gram, tol=bound, max_iter=10**6)
        codes.append(lasso.fit(atoms, probe, check_input=occlusion).coef_[: len(x)])
    return np.array(codes)


def sparse():
    x, y = _faces()
    sample = np.linspace(0, len(y) - 1, SAMPLE).astype(int)
    for occlusion, name in ((True, "with"), (False, "without")):
        (seconds,), (codes,) = timed(partial(sparse_codes, x, y, PENALTY, occlusion), rounds=1)
        ours = _objective(x, y[sample], codes[sample], occlusion)
        (peer_seconds,), (peer_codes,) = timed(partial(_lasso, x, y[sample], occlusion, TOLERANCE * ours), rounds=1)
        difference = np.abs(ours / _objective(x, y[sample], peer_codes, occlusion) - 1).max()
        yield Row(
            f"SRC {name} the occlusion term, {len(y)} × {len(x)} × {x.shape[1]:,}",
            seconds,
            peer_seconds * len(y) / SAMPLE,
            10,
            difference <= TOLERANCE,
            f"objectives within {difference:.0e} on the {SAMPLE} probes that the peer's time is scaled from",
            rounds=1,
        )
