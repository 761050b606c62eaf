"""Many small quadratic problems with lower bounds, solved side by side."""

import numpy as np

from facesub.core.arrays import Array

_RIDGE = 1e-6
_BLOCK_PIVOTS = 10
_PIVOTS = 100


def descend(gram: Array, descent: Array, least: Array, sweeps: int) -> Array:
    """Lower dᵀ gram d / 2 − descentᵀ d over d ≥ least, for every column, by coordinate descent from zero."""
    diagonal = gram.diagonal()[:, None]
    coupling, target = gram / diagonal, descent / diagonal
    np.fill_diagonal(coupling, 0)
    d = np.zeros_like(target)
    # Each sweep has its own order: repeating one is far slower when the coordinates are all alike.
    for i in np.random.default_rng(0).random((sweeps, len(gram))).argsort().ravel().tolist():
        np.maximum(target[i] - coupling[i].dot(d), least[i], out=d[i])
    return np.asarray(d)


def minimise(hessian: Array, gradient: Array, at: Array, free: Array) -> Array:
    """The z ≥ 0 that minimises each row's quadratic model around `at`, by block principal pivoting.

    `hessian` is (rows, k, k), with a diagonal of order one or more. `free` (rows, k) is a guess at which
    entries of z are positive, and is corrected in place.
    """
    # The ridge covers a float32 Hessian's rounding. It shortens steps, but leaves a minimum where it is.
    ridge = _RIDGE * (1 + hessian.diagonal(axis1=1, axis2=2))
    hessian = hessian.copy()
    np.einsum("nii->ni", hessian)[:] += ridge
    target = _apply(hessian, at) - gradient
    z = np.empty_like(at)
    left = np.arange(len(at))
    for pivot in range(_PIVOTS):
        z[left] = found = _solve_free(hessian, target, free[left])
        wrong = np.where(free[left], found < 0, _apply(hessian, found) < target - 1e-10)
        if pivot >= _BLOCK_PIVOTS:  # swapping all at once can cycle; Murty's rule, the first only, cannot
            wrong &= wrong.cumsum(axis=1) == 1
        free[left] ^= wrong
        going = wrong.any(axis=1)
        if not going.any():
            break
        left, hessian, target = left[going], hessian[going], target[going]
    return np.asarray(np.maximum(z, 0))


def update_bfgs(hessian: Array, step: Array, change: Array) -> None:
    """Make each Hessian map its row's `step` to the `change` of gradient, unless that shows no curvature."""
    pair = np.stack([change, _apply(hessian, step)], axis=1)
    curvature = pair @ step[:, :, None]
    usable = (curvature > 1e-20).all(axis=1, keepdims=True)
    weight = np.divide([[1.0], [-1.0]], curvature, out=np.zeros_like(curvature), where=usable)
    hessian += pair.mT @ (weight * pair)


def _apply(matrices: Array, vectors: Array) -> Array:
    return np.asarray((matrices @ vectors[:, :, None])[:, :, 0])


def _solve_free(hessian: Array, target: Array, free: Array) -> Array:
    """Solve each system for its free entries, the others being zero."""
    # Moving the free entries to the front lets the systems shrink to the largest free set.
    rows, k = np.arange(len(free))[:, None], free.shape[1]
    order = np.argsort(~free, axis=1, kind="stable")[:, : free.sum(axis=1).max()]
    kept = free[rows, order]
    system = hessian.take(((rows * k + order) * k)[:, :, None] + order[:, None])
    system *= kept[:, :, None] & kept[:, None]
    np.einsum("nii->ni", system)[:] += ~kept
    z = np.zeros_like(target)
    z[rows, order] = np.linalg.solve(system, (target[rows, order] * kept)[:, :, None])[:, :, 0]
    return np.asarray(z)
