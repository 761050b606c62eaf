"""A few leading eigenpairs of a large Gram matrix, by block Lanczos with full reorthogonalisation."""

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.methods.solvers.symmetric import Symmetric

_LEAST_SIDE = 512
_SIDE_PER_PAIR = 12
_LEAST_BLOCK = 16
_TOLERANCE = 1e-10
_ROUNDING = 1e-14
_SAME_VALUE = 1e-8


def pays(side: int, count: int) -> bool:
    """Whether `largest` is likely to be quicker than a full decomposition."""
    return side >= max(_LEAST_SIDE, _SIDE_PER_PAIR * count)


@parallel.one_blas_thread()
def largest(gram: Symmetric, count: int) -> tuple[Array, Array]:
    """The `count` largest eigenvalues in falling order, and their unit eigenvectors as columns.

    Each pair's residual is below 1e-10 of its value, or at the rounding of the largest. Where that would be
    slow to reach, the matrix is decomposed in full.
    """
    found = _iterate(gram, count) if pays(gram.side, count) else None
    return found or _falling(gram.lower(), count)


def _falling(lower_triangle: Array, count: int) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(lower_triangle)
    return values[::-1][:count], np.ascontiguousarray(vectors[:, ::-1][:, :count])


def _iterate(gram: Symmetric, count: int) -> tuple[Array, Array] | None:
    side, width = gram.side, max(_LEAST_BLOCK, count // 8)
    most = side // 2
    basis, projected = np.empty((most, side)), np.zeros((most, most))
    block = _orthonormal(np.random.default_rng(0).standard_normal((width, side)))
    next_check = 2 * count
    for end in range(width, most + 1, width):
        last = slice(end - width, end)
        basis[last] = block
        known = basis[:end]
        image = gram.times(block)
        projected[last, :end] = parallel.matmul(image, known.T)
        rest = image - parallel.matmul(projected[last, :end], known)
        if end >= next_check:
            next_check = end + end // 10
            values, mix = _falling(projected[:end, :end], count)
            residuals = np.linalg.norm(mix[last].T @ rest, axis=1)
            if (residuals <= _TOLERANCE * np.abs(values) + _ROUNDING * values[0]).all():
                return None if _fills_a_block(values, width) else (values, parallel.matmul(known.T, mix))
        # What is left may be mere rounding, which leans on the basis once it is scaled up.
        block = _orthonormal(rest)
        block = _orthonormal(block - parallel.matmul(parallel.matmul(block, known.T), known))
    return None


def _orthonormal(rows: Array) -> Array:
    return np.ascontiguousarray(np.linalg.qr(rows.T).Q.T)


def _fills_a_block(values: Array, width: int) -> bool:
    """Whether a value occurs `width` times. The iteration sees no more copies than that, so it may have missed some."""
    spans = values[: 1 - width] - values[width - 1 :]
    return bool((spans <= _SAME_VALUE * values[0]).any())
