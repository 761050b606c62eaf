"""Symmetric FastICA with the log cosh contrast (Hyvärinen 1999)."""

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.methods.solvers.solution import Solution, is_milestone, thinned

TOLERANCE = 1e-6
MAX_ITERATIONS = 2000

_PATIENCE = 100
_LEAST_SHARE = 0.25
_GAUSSIAN_LOG_COSH = 0.374567207491438


@parallel.one_blas_thread()
def solve(
    x: Array, rng: np.random.Generator, *, max_iterations: int = MAX_ITERATIONS, tolerance: float = TOLERANCE
) -> Solution:
    """An orthogonal W (m, m) for `x` (m, samples), centred and sphered to a deviation of two.

    Stops when 1 − |cos| between every row of W and its fixed-point update is below `tolerance`.
    The objective is minus the contrast, Σᵢ (E log cosh uᵢ − E log cosh of a Gaussian)².
    """
    m, samples = x.shape
    z = (x / 2).astype(np.float32)
    w = _nearest_orthogonal(rng.standard_normal((m, m)))
    iterations, converged = 0, False
    share, least, waited = 1.0, np.inf, 0
    curve = []
    while not converged and iterations < max_iterations:
        u = parallel.matmul(w.astype(np.float32), z)
        g = np.tanh(u)
        if is_milestone(iterations):
            curve.append((iterations, _objective(u, g)))
        iterations += 1
        slope = 1 - np.einsum("ij,ij->i", g, g) / samples
        update = _nearest_orthogonal(parallel.matmul(g, z.T) / samples - slope[:, None] * w)
        cosines = np.einsum("ij,ij->i", update, w)
        change = float(1 - np.abs(cosines).min())
        converged = change < tolerance
        # With few samples the iteration can cycle for ever. Shorter steps have the same fixed points.
        least, waited = (change, 0) if change < least else (least, waited + 1)
        if waited == _PATIENCE:
            share, least = max(share / 2, _LEAST_SHARE), np.inf
        if share < 1:
            update = _nearest_orthogonal(np.copysign(share, cosines)[:, None] * update + (1 - share) * w)
        w = update
    u = parallel.matmul(w, z)
    reached = _objective(u, np.tanh(u))
    return Solution(w, reached, iterations, converged, thinned([*curve, (iterations, reached)]))


def _objective(u: Array, tanh: Array) -> float:
    log_cosh = np.abs(u) - np.log(1 + np.abs(tanh))
    excess = log_cosh.mean(axis=1) - _GAUSSIAN_LOG_COSH
    return -float(excess @ excess)


def _nearest_orthogonal(w: Array) -> Array:
    # Unlike (W Wᵀ)^(−1/2) W, the SVD stays orthogonal when W is nearly singular.
    left, _, right = np.linalg.svd(w)
    return np.asarray(left @ right)
