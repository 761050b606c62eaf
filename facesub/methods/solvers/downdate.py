"""The eigenpairs of a diagonal matrix less one outer product, in n² steps instead of n³.

Each eigenvalue is the root of the secular equation 1 − Σ zᵢ²/(dᵢ − λ) = 0 between two neighbouring dᵢ (Bunch,
Nielsen and Sorensen 1978). A root is found as an offset from the nearer of the two, so that it keeps its digits.
"""

import numpy as np

from facesub.core.arrays import Array

_MOST_STEPS = 40
_SETTLED = 1e-9  # convergence is quadratic, so the step after one this small would be lost in rounding
_ORTHOGONAL = 1e-11


def downdated(d: Array, z: Array) -> tuple[Array, Array]:
    """The eigenvalues of diag(d) − z zᵀ in falling order, and unit eigenvectors as columns. `d` must fall too."""
    with np.errstate(all="ignore"):
        values, vectors = _by_the_secular_equation(d, z)
        trial = np.cos(np.arange(len(d)))
        if np.abs(vectors.T @ (vectors @ trial) - trial).max() < _ORTHOGONAL:
            return values, vectors
    # Equal dᵢ, or a zᵢ of zero, leave the equation without some of its roots.
    values, vectors = np.linalg.eigh(np.diag(d) - np.outer(z, z))
    return values[::-1], vectors[:, ::-1]


def _by_the_secular_equation(d: Array, z: Array) -> tuple[Array, Array]:
    squares, roots = z * z, np.arange(len(d))
    halves = -np.diff(d, append=d[-1] - 2 * squares.sum()) / 2
    in_upper_half = (1 / (d - (d - halves)[:, None])) @ squares < 1
    in_upper_half[-1] = True
    poles = np.where(in_upper_half, roots, roots + 1)
    farthest = np.where(in_upper_half, -halves, halves)
    gaps = d - d[poles, None]
    gaps[roots, poles] = np.inf
    offsets, pending = farthest / 4, roots
    for _ in range(_MOST_STEPS):
        before = offsets[pending]
        after = _improved(before, gaps if len(pending) == len(d) else gaps[pending], squares, squares[poles[pending]])
        offsets[pending] = after = farthest[pending] * np.minimum(after / farthest[pending], 1)
        pending = pending[np.abs(after - before) > _SETTLED * np.abs(after)]
        if not len(pending):
            break
    gaps[roots, poles] = 0
    gaps -= offsets[:, None]
    vectors = np.divide(z, gaps, out=gaps)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return d[poles] + offsets, vectors.T


def _improved(offsets: Array, gaps: Array, squares: Array, own: Array) -> Array:
    """The root of the same sign, once all terms but the own pole's are replaced by their tangent."""
    inverse = gaps - offsets[:, None]
    np.reciprocal(inverse, out=inverse)
    rest = 1 - inverse @ squares
    slope = np.square(inverse, out=inverse) @ squares
    level = rest + slope * offsets
    # slope × offset² − level × offset − own = 0, solved without cancellation
    large = level + np.copysign(np.sqrt(level * level + 4 * slope * own), level)
    return np.asarray(np.where(large * offsets > 0, large / (2 * slope), -2 * own / large))
