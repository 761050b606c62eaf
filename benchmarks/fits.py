"""Each fit beside its peer, in one process and on the same arrays."""

import warnings
from functools import partial

import numpy as np
from picard import picard
from picard.densities import Tanh
from sklearn.decomposition import NMF, PCA, KernelPCA

import facesub
from benchmarks.harness import YALE_B, Row, images, orl_training, timed, yale_b_training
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
        work = f"PCA, {x.shape[0]}×{x.shape[1]}, {m} components, float64 (peer: {fastest})"
        check = f"axes within {gap:.0e} of the exact solver's"
        yield Row(work, times[0], min(times[1:]), agrees=gap < 1e-8, check=check, rounds=5)


def kernel_pca():
    faces = images(YALE_B)[0].reshape(-1, 32, 32)
    mirrored_and_shifted = [faces, faces[:, ::-1], np.roll(faces, 1, axis=1), np.roll(faces, 1, axis=2)]
    x = np.concatenate(mirrored_and_shifted)[:8000].reshape(8000, -1)
    gamma = 1 / (4 * x.var(axis=0).sum())
    ours = facesub.Subspace({"kind": "kernel_pca", "gamma": gamma}, 50)
    solvers = ("arpack", "randomized")  # the third, `dense`, takes many times as long
    peers = [KernelPCA(50, kernel="rbf", gamma=gamma, eigen_solver=solver, random_state=0) for solver in solvers]
    times, (features, exact, _) = timed(*(partial(model.fit_transform, x) for model in (ours, *peers)))
    gap = np.abs(features * np.sign(np.vecdot(features.T, exact.T)) - exact).max() / np.abs(exact).max()
    work = f"Kernel PCA, 8,000×1,024, 50 components, float64 (peer: {solvers[int(np.argmin(times[1:]))]})"
    yield Row(work, times[0], min(times[1:]), agrees=gap < 1e-8, check=f"features within {gap:.0e} of arpack's")


def _sphered(architecture):
    x = yale_b_training()
    v = Eigenspace(x).axes(200)
    mixtures = v.T if architecture == 1 else (x @ v).T
    mixtures = mixtures - mixtures.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(np.cov(mixtures))
    return 2 * (vectors / np.sqrt(values)) @ vectors.T @ mixtures


def ica():
    """picard's own local minima lie up to 0.06% apart. Starting it from our solution shows that ours is one too."""
    options = {"ortho": False, "extended": False, "whiten": False, "max_iter": 3000, "tol": infomax.TOLERANCE}
    for architecture in (1, 2):
        x = _sphered(architecture)
        peer = partial(picard, x, fun=Tanh({"alpha": 0.5}), **options)
        times, (ours, theirs) = timed(partial(infomax.solve, x), partial(peer, w_init=np.eye(200)))
        gap = ours.objective / infomax.objective(theirs[1], x) - 1
        gain = 1 - infomax.objective(peer(w_init=ours.matrix.astype(float))[1], x) / ours.objective
        work = f"InfoMax, 200 components, architecture {architecture}, float32 (peer: picard, which has only float64)"
        check = f"objective {100 * gap:+.3f}%; started from ours, picard gains {gain:.0e}"
        yield Row(work, *times, agrees=gap < 6e-4 and gain < 1e-6, check=check)


def schedule():
    x = _sphered(1)
    stages = [(rate, sweeps // 10) for rate, sweeps in Ica().schedule]

    def plain():
        w, identity = np.eye(200, dtype=np.float32), np.eye(200, dtype=np.float32)
        shuffled = x[:, np.random.default_rng(0).permutation(x.shape[1])].astype(np.float32)
        for rate, sweeps in stages:
            for _ in range(sweeps):
                for start in range(0, x.shape[1], 50):
                    u = w @ shuffled[:, start : start + 50]
                    w += rate * (50 * identity - np.tanh(u / 2) @ u.T) @ w
        return w

    def ours():
        return infomax.follow_schedule(x, np.random.default_rng(0), schedule=stages, block=50, checkpoint_every=100)

    times, (checkpoints, w) = timed(ours, plain)
    gap = checkpoints[-1].objective / infomax.objective(w, x) - 1
    work = "A tenth of the paper's InfoMax schedule, float32 (peer: a plain NumPy loop)"
    yield Row(work, *times, agrees=abs(gap) < 1e-3, check=f"objective {100 * gap:+.3f}%")


def factorisation():
    """Each side stops by its own default rule."""
    training, every = (x.astype(np.float32) for x in orl_training())
    peer = NMF(24, solver="mu", beta_loss="kullback-leibler", random_state=0)
    with warnings.catch_warnings(action="ignore"):  # the peer runs out of iterations
        fit_times, (solution, codes) = timed(
            lambda: nmf.factorise(training, 24, np.random.default_rng(0)), partial(peer.fit_transform, training)
        )
        basis = peer.components_ / peer.components_.sum(axis=1, keepdims=True)
        encoding_times, (ours, theirs) = timed(partial(nmf.encode, every, basis), partial(peer.transform, every))
    gap = solution.objective / nmf.divergence(training, codes, peer.components_) - 1
    work = "NMF, 240×10304, 24 components, float32"
    yield Row(work, *fit_times, agrees=gap <= 0, check=f"divergence {100 * gap:+.1f}%")
    gap = nmf.divergence(every, ours, basis) / nmf.divergence(every, theirs, peer.components_) - 1
    work = "NMF, encoding 400 images, float32"
    yield Row(work, *encoding_times, agrees=gap <= 1e-5, check=f"divergence {100 * gap:+.2f}%")
