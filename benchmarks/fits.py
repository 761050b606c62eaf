"""Each fit beside its peer, in one process and on the same arrays."""

import warnings
from functools import partial

import numpy as np
from picard import picard
from picard.densities import Tanh
from sklearn.decomposition import NMF, PCA

from benchmarks.harness import Row, orl_training, timed, yale_b_training
from facesub.core.parallel import one_blas_thread
from facesub.methods.eigenspace import Eigenspace
from facesub.methods.ica import Ica
from facesub.methods.solvers import infomax, nmf


def pca():
    for x, m in ((orl_training()[0], 40), (yale_b_training(), 200)):
        solvers = [PCA(m, svd_solver=solver, random_state=0) for solver in ("full", "randomized", "arpack")]
        ours = one_blas_thread()(lambda x=x, m=m: Eigenspace(x).axes(m))
        times, (axes, exact, *_) = timed(ours, *(partial(solver.fit, x) for solver in solvers), rounds=5)
        gap = np.abs(axes.T - exact.components_).max()
        fastest = solvers[int(np.argmin(times[1:]))].svd_solver
        work = f"PCA, {x.shape[0]}×{x.shape[1]}, {m} components (peer: {fastest})"
        yield Row(work, times[0], min(times[1:]), 8, gap < 1e-8, f"axes within {gap:.0e} of the exact solver's")


def _sphered(architecture):
    x = yale_b_training()
    v = Eigenspace(x).axes(200)
    mixtures = v.T if architecture == 1 else (x @ v).T
    mixtures = mixtures - mixtures.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(np.cov(mixtures))
    return 2 * (vectors / np.sqrt(values)) @ vectors.T @ mixtures


def ica():
    options = {"ortho": False, "extended": False, "whiten": False, "w_init": np.eye(200), "max_iter": 3000}
    for architecture in (1, 2):
        x = _sphered(architecture)
        peer = partial(picard, x, fun=Tanh({"alpha": 0.5}), tol=infomax.TOLERANCE, **options)
        times, (ours, theirs) = timed(partial(infomax.solve, x), peer, rounds=2)
        gap = ours.objective / infomax.objective(theirs[1], x) - 1
        work = f"InfoMax, 200 components, architecture {architecture}"
        yield Row(work, *times, 5, gap < 2e-4, f"objective {100 * gap:+.3f}% from picard's")


def schedule():
    x, stages = _sphered(1), Ica().schedule

    def plain():
        w, shuffled = np.eye(200), x[:, np.random.default_rng(0).permutation(x.shape[1])]
        for rate, sweeps in stages:
            for _ in range(sweeps):
                for start in range(0, x.shape[1], 50):
                    u = w @ shuffled[:, start : start + 50]
                    w += rate * (50 * np.eye(200) - np.tanh(u / 2) @ u.T) @ w
        return w

    def ours():
        return infomax.follow_schedule(x, np.random.default_rng(0), schedule=stages, block=50, checkpoint_every=100)

    times, (checkpoints, w) = timed(ours, plain, rounds=1)
    gap = checkpoints[-1].objective / infomax.objective(w, x) - 1
    yield Row("The paper's InfoMax schedule", *times, 4, abs(gap) < 1e-3, f"objective {100 * gap:+.3f}% from float64's")


def factorisation():
    training, every = (x.astype(np.float32) for x in orl_training())
    peer = NMF(24, solver="mu", beta_loss="kullback-leibler", max_iter=200, tol=0, random_state=0)

    def fit(**stop):
        return nmf.factorise(training, 24, np.random.default_rng(0), **stop)

    with warnings.catch_warnings(action="ignore"):
        goal = nmf.divergence(training, peer.fit_transform(training), peer.components_)
        enough = next(n for n in range(1, 1000) if fit(max_iterations=n).objective <= goal)
        (early, whole, theirs), fits = timed(partial(fit, max_iterations=enough), fit, partial(peer.fit, training))
        for work, seconds, found, target in (
            ("the peer's divergence", early, fits[0], 4),
            ("convergence", whole, fits[1], None),
        ):
            gap = found.objective / goal - 1
            yield Row(
                f"NMF, 24 components, to {work}", seconds, theirs, target, gap <= 0, f"divergence {100 * gap:+.1f}%"
            )
        basis = peer.components_ / peer.components_.sum(axis=1, keepdims=True)
        peer.set_params(tol=NMF().tol)
        times, (ours, codes) = timed(partial(nmf.encode, every, basis), partial(peer.transform, every))
    gap = nmf.divergence(every, ours, basis) / nmf.divergence(every, codes, peer.components_) - 1
    yield Row("NMF, encoding 400 images", *times, 4, gap <= 1e-5, f"divergence {100 * gap:+.2f}%")
