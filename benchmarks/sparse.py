"""Sparse representation beside a loop over scikit-learn's Lasso, on Wright et al.'s Yale B split at 42×48."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from sklearn.linear_model import Lasso
from threadpoolctl import threadpool_limits

from benchmarks.harness import DATA, Row, timed
from facesub.core.parallel import CORES
from facesub.datasets import DATASETS
from facesub.preprocess.base import Frame
from facesub.preprocess.geometry import Resize
from facesub.preprocess.perturbations import Block
from facesub.scorers.representation import unit_rows
from facesub.scorers.sparse import TOLERANCE, sparse_codes

PENALTY = 0.001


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


def _lasso(atoms, gram, y, bounds, selection):
    """A probe on each core, stopped at the duality gap that ours may leave. In float32 it does not get there."""

    def solve(probe, bound):
        options = {"precompute": gram, "tol": bound, "max_iter": 10**6, "selection": selection, "random_state": 0}
        return Lasso(PENALTY / len(probe), fit_intercept=False, **options).fit(atoms, probe, check_input=False).coef_

    with ThreadPoolExecutor(CORES) as pool, threadpool_limits(1):
        return np.array(list(pool.map(solve, y, bounds)))


def sparse():
    """The peer takes seconds for each probe, so it is timed on a few, with its Gram matrix given, and scaled up."""
    x, y = _faces()
    for occlusion, name, few in ((True, "with", CORES), (False, "without", 20 * CORES)):
        sample = np.linspace(0, len(y) - 1, few).astype(int)
        (seconds,), (codes,) = timed(partial(sparse_codes, x, y, PENALTY, occlusion), rounds=1)
        ours = _objective(x, y[sample], codes[sample], occlusion)
        atoms = np.asfortranarray(np.hstack([x.T, np.eye(x.shape[1])]) if occlusion else x.T)
        peer = partial(_lasso, atoms, np.ascontiguousarray(atoms.T @ atoms), y[sample], TOLERANCE * ours)
        peer_times, (peer_codes, _) = timed(partial(peer, "random"), partial(peer, "cyclic"), rounds=1)
        difference = np.abs(ours / _objective(x, y[sample], peer_codes[:, : len(x)], occlusion) - 1).max()
        yield Row(
            f"SRC {name} the occlusion term, {len(y)} × {len(x)} × {x.shape[1]:,} (peer: Lasso in a loop, float64)",
            seconds,
            min(peer_times) * len(y) / few,
            difference <= TOLERANCE,
            f"objectives within {difference:.0e} on the {few} probes that the peer's time is scaled from",
            rounds=1,
        )
