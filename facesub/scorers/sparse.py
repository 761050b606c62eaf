"""Sparse representation (Wright, Yang, Ganesh, Sastry and Ma 2009), solved for many probes at once.

A probe y is coded over the gallery X by minimising ½‖y − aX − e‖² + λ‖a‖₁ + λ‖e‖₁, where e is the occlusion.
The best e for a given a is the misfit y − aX shrunk by λ, which leaves Huber's loss of the misfit plus λ‖a‖₁.

The solver is over-relaxed ADMM (Boyd et al. 2011). Its linear system is the same for every probe and every step,
so a step is a few matrix products. Each probe stops on its own, once its duality gap is small enough.
"""

import math
from dataclasses import dataclass

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.scorers.base import Scorer
from facesub.scorers.representation import squared_residuals, unit_rows

TOLERANCE = 1e-3
"""A code's objective is proven to lie within this share of the least possible."""

_RELAXATION = 1.8
_STEPS_BETWEEN_CHECKS = 10
_MOST_CHECKS = 2000
_PROBES_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Sparse(Scorer):
    stored_as = "sparse"

    penalty: float
    occlusion: bool

    def distances(self, probes: Array, width: int) -> Array:
        return sparse_residuals(self.gallery[:, :width], self.labels, probes[:, :width], self.penalty, self.occlusion)


def sparse_residuals(gallery: Array, labels: Array, probes: Array, penalty: float, occlusion: bool) -> Array:
    """(probes, entries): ‖y − e − a_c X_c‖ for the subject c of each entry. All vectors are scaled to unit length."""
    x, y = unit_rows(gallery), unit_rows(probes)
    codes = sparse_codes(x, y, penalty, occlusion)
    if occlusion:
        explained = parallel.matmul(codes, x)
        y = explained + (y - explained).clip(-penalty, penalty)
    overlaps, lengths = parallel.matmul(y, x.T), np.square(y).sum(axis=1)
    return np.sqrt(squared_residuals(x, labels, codes, overlaps, lengths))


def sparse_codes(x: Array, y: Array, penalty: float, occlusion: bool) -> Array:
    """(probes, entries): the code a of each row of `y`. The rows of `x` and `y` have unit length."""
    if not occlusion and x.shape[1] > len(x) + 1:
        x, y = _in_the_span(x, y)
    solver = _Solver(x, penalty, occlusion)
    parts = parallel.each(lambda part: solver.codes(y[part]), parallel.blocks(len(y), _PROBES_AT_ONCE))
    return np.vstack([np.empty((0, len(x))), *parts])


def _eigen(x: Array) -> tuple[Array, Array]:
    """The non-zero eigenvalues of XXᵀ and their eigenvectors as columns, through the smaller Gram matrix."""
    wide = len(x) <= x.shape[1]
    values, vectors = np.linalg.eigh(parallel.matmul(x, x.T) if wide else parallel.matmul(x.T, x))
    kept = values > 1e-12 * values.max()
    values, vectors = values[kept], vectors[:, kept]
    return values, vectors if wide else parallel.matmul(x, vectors / np.sqrt(values))


def _in_the_span(x: Array, y: Array) -> tuple[Array, Array]:
    """The same misfits in fewer coordinates: those of the gallery's span, and one for the distance from it."""
    values, vectors = _eigen(x)
    inside = parallel.matmul(y, x.T) @ (vectors / np.sqrt(values))
    outside = np.sqrt((np.square(y).sum(axis=1) - np.square(inside).sum(axis=1)).clip(0))
    return np.column_stack([vectors * np.sqrt(values), np.zeros(len(x))]), np.column_stack([inside, outside])


class _Solver:
    """ADMM on the constraints aX + r = y and a = z, with Huber's loss on r and the penalty on z.

    A probe's state is two sums: `misfit` is r plus its scaled multiplier, and `code` is z plus its own.
    """

    def __init__(self, x: Array, penalty: float, occlusion: bool) -> None:
        self.penalty = penalty
        self.knee = penalty if occlusion else math.inf
        # The two constraints' weights set the speed alone. These were the quickest on pixels and on PCA features.
        self.misfit_weight = min(1, 4 * self.knee * math.sqrt(x.shape[1]))
        self.code_weight = (2 if occlusion else 4) * penalty**0.7
        # Single precision is twice as fast, but cannot resolve the gap under a very small penalty.
        precision = np.float32 if penalty >= 5e-4 else np.float64
        values, vectors = _eigen(x)
        self.x, self.values, self.vectors = (array.astype(precision) for array in (x, values, vectors))
        self.axes = parallel.matmul(self.vectors.T, self.x)

    def codes(self, y: Array) -> Array:
        y = y.astype(self.x.dtype)
        codes = np.empty((len(y), len(self.x)))
        pending = np.arange(len(y))
        misfit, code = np.zeros_like(y), np.zeros(codes.shape, y.dtype)
        for _ in range(_MOST_CHECKS):
            for _ in range(_STEPS_BETWEEN_CHECKS):
                self._step(y, misfit, code)
            codes[pending] = sparse = self._shrunk(code)
            unfinished = ~self._is_solved(y, sparse, self.misfit_weight * self._multiplier(misfit))
            if not unfinished.any():
                return codes
            pending, y, misfit, code = pending[unfinished], y[unfinished], misfit[unfinished], code[unfinished]
        raise UserError(f"the sparse classifier does not converge with a penalty of {self.penalty:g}. Raise 'penalty'.")

    def _multiplier(self, misfit: Array) -> Array:
        bound = self.knee / self.misfit_weight
        return np.asarray((misfit / (1 + self.misfit_weight)).clip(-bound, bound))

    def _shrunk(self, code: Array) -> Array:
        bound = self.penalty / self.code_weight
        return np.asarray(code - code.clip(-bound, bound))

    def _step(self, y: Array, misfit: Array, code: Array) -> None:
        """Updates `misfit` and `code` in place."""
        multiplier, sparse = self._multiplier(misfit), self._shrunk(code)
        target = y - misfit + multiplier
        # The ridge regression of `target + multiplier` on X, drawn towards `anchor`, in the eigenvectors' terms.
        anchor = 2 * sparse - code
        start = anchor @ self.vectors
        move = (target + multiplier) @ self.axes.T - self.values * start
        move /= self.values + self.code_weight / self.misfit_weight
        misfit += _RELAXATION * (target - (start + move) @ self.axes)
        code += _RELAXATION * (anchor + move @ self.vectors.T - sparse)

    def _is_solved(self, y: Array, codes: Array, dual: Array) -> Array:
        """Any θ with |θXᵀ| ≤ λ and |θ| ≤ the knee bounds the objective from below by θ·y − ½‖θ‖²."""
        misfit = y - codes @ self.x
        slope = misfit.clip(-self.knee, self.knee)
        objective = np.vecdot(slope, misfit - slope / 2) + self.penalty * np.abs(codes).sum(axis=1)
        dual = dual / np.maximum(1, np.abs(dual @ self.x.T).max(axis=1, keepdims=True) / self.penalty)
        return np.asarray(objective - np.vecdot(dual, y - dual / 2) <= TOLERANCE * objective)
