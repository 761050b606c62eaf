"""Many small quadratic problems with lower bounds, solved side by side."""

import numpy as np

from facesub.core.arrays import Array

_PENALTY = 0.4
_RIDGE = 1e-6
_BLOCK_PIVOTS = 10
_PIVOTS = 100


class SharedModel:
    """The model dᵀ gram d / 2 − descentᵀ d, for many columns d that share one Gram matrix."""

    def __init__(self, gram: Array) -> None:
        self._gram = gram
        penalty = _PENALTY * gram.diagonal()
        self._inverse = np.linalg.inv(gram + np.diag(penalty))
        self._reach = 1 / penalty[:, None]
        self._pull = self._inverse * penalty - np.eye(len(gram), dtype=gram.dtype) / 2

    def descend(self, descent: Array, room: Array, rounds: int) -> Array:
        """A d ≥ −room near the minimum, after that many rounds of ADMM (Huang, Sidiropoulos and Liavas 2016).

        A round is one product for all the columns, where coordinate descent would take a call for each row.
        """
        free = self._inverse @ (descent + self._gram @ room)
        # The positive part of the state is d + room, and its negative part the multipliers of the bounds.
        state = room + np.minimum(descent * self._reach, 0)
        for _ in range(rounds):
            # state ← free + inverse penalty |state| + min(state, 0), the last written as (state − |state|)/2.
            pulled = self._pull @ np.abs(state)
            state *= 0.5
            state += pulled
            state += free
        return np.asarray(np.maximum(state, 0) - room)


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
