"""Steps that improve one non-negative factor of x ≈ aᵀ b while the other is held. x has a mean near one."""

from collections.abc import Callable

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.methods.solvers import quadratic

# While y keeps a third of its value, the divergence curves by less than twice its quadratic model.
# So a step that stops at the model's minimum along its line, or sooner, always lowers the divergence.
KEEP = 1 / 3
# The least entry of a factor. It keeps x/y² within float32, and denormals away.
FLOOR = 1e-6
TINY = 1e-30
BLOCK_VALUES = 1 << 19

_START_KEEP = 0.01
_START_ROUNDS = 10
_SQUARES_ROUNDS = 4
_DIVERGENCE_ROUNDS = 5


def blocks(lines: int, length: int) -> list[slice]:
    """Groups of lines that stay in the cache, yet are large enough for BLAS to run at full speed."""
    return parallel.blocks(lines, max(64, BLOCK_VALUES // length))


class Fixed:
    """The factor a (components, rows of x) that is held.

    Column j of b has the Hessian a diag(x/y²) aᵀ. A row's weight in place of x/y² leaves one Gram matrix for all.
    """

    def __init__(self, a: Array, weight: Array) -> None:
        self.a, self.weighted = a, a * weight
        self.gram = self.weighted @ a.T
        self.model = quadratic.SharedModel(self.gram)


Step = Callable[[Array, Fixed, Array], Array]
"""From some columns of x and of b, the change to those of b."""


class Factor:
    """The b (components, columns of x). The codes are the b of the transposed x."""

    def __init__(self, x: Array, value: Array) -> None:
        self._x, self._parts = x, blocks(x.shape[1], len(x))
        self.weight = len(x) / np.maximum(np.ones(len(x), x.dtype) @ x, len(x) * FLOOR)
        self.value = self.ahead = value

    def improve(self, step: Step, fixed: Fixed, momentum: float, times: int = 1) -> None:
        """Step from `ahead` to a new `value`, and put `ahead` beyond it."""
        for _ in range(times):
            self.value, self.ahead = self._stepped(step, fixed, momentum)

    def _stepped(self, step: Step, fixed: Fixed, momentum: float) -> tuple[Array, Array]:
        value, ahead = np.empty_like(self.value), np.empty_like(self.value)

        def move(part: slice) -> None:
            start = self.ahead[:, part]
            value[:, part] = found = np.maximum(start + step(self._x[:, part], fixed, start), FLOOR)
            ahead[:, part] = np.maximum(found + momentum * (found - self.value[:, part]), found / 2)

        parallel.each(move, self._parts)
        return value, ahead


def alternate(codes: Factor, basis: Factor, step: Step, momentum: float, times: int) -> None:
    for _ in range(times):
        codes.improve(step, Fixed(basis.ahead, basis.weight), momentum)
        # Fitting the basis to the codes' `value` keeps the two from correcting each other's overshoot.
        basis.improve(step, Fixed(codes.value, codes.weight), momentum)


def squares_step(x: Array, fixed: Fixed, b: Array, keep: float = KEEP, rounds: int = _SQUARES_ROUNDS) -> Array:
    """Lower the weighted squares that approximate the divergence. It takes one product as large as x, not four."""
    descent = fixed.weighted @ x - fixed.gram @ b
    d = fixed.model.descend(descent, (1 - keep) * b, rounds)
    return _shortened(d, descent, _column_dots(d, fixed.gram @ d))


def start_step(x: Array, fixed: Fixed, b: Array) -> Array:
    """Go nearly all the way to the least squares, from a b that knows nothing of x."""
    return squares_step(x, fixed, b, _START_KEEP, _START_ROUNDS)


def divergence_step(x: Array, fixed: Fixed, b: Array) -> Array:
    """Lower each column's divergence, with the Gram matrix scaled to the diagonal of the column's Hessian."""
    a = fixed.a
    y = np.matmul(a.T, b, out=np.empty_like(x))  # laid out as x is, which may be a transpose
    ratio = x / y
    descent = a @ ratio - a.sum(axis=1, keepdims=True)
    ratio /= y
    scale = np.sqrt((a * a) @ ratio / fixed.gram.diagonal()[:, None] + FLOOR)
    d = fixed.model.descend(descent / scale, (1 - KEEP) * b * scale, _DIVERGENCE_ROUNDS) / scale
    change = np.matmul(a.T, d, out=y)
    return _shortened(d, descent, _column_dots(np.square(change, out=change), ratio))


def _shortened(d: Array, descent: Array, curvature: Array) -> Array:
    """Each column of d, cut off where a parabola of that curvature along it is lowest."""
    d *= np.clip(_column_dots(d, descent) / (curvature + TINY), 0, 1)
    return d


def _column_dots(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", a, b))
