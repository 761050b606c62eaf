"""Non-negative matrix factorisation under the generalised Kullback-Leibler divergence.

The divergence is Lee and Seung's (1999), but their multiplicative updates need hundreds of passes, because
they ignore how strongly the components overlap. Here both the fit and the encoding take Newton-like steps
on x ≈ y = codes @ basis.
"""

from collections.abc import Callable

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.methods.solvers import quadratic
from facesub.methods.solvers.solution import Solution, thinned

TOLERANCE = 1e-4
MAX_ITERATIONS = 1000

# While y keeps a third of its value, the divergence curves by less than twice its quadratic model.
# So a step that stops at the model's minimum along its line, or sooner, always lowers the divergence.
_KEEP = 1 / 3
# The least entry of a factor, for x of mean one. It keeps x/y² within float32, and denormals away.
_FLOOR = 1e-6
_TINY = 1e-30
_BLOCK_VALUES = 1 << 19

_START_PIXELS = 1024
_START_ITERATIONS, _START_MOMENTUM = 40, 0.9
_MOMENTUM = 0.7
_SWEEPS = 4
_ROUND = 4

_ROUGH_STEPS = 12
_NEWTON_STEPS = 200
_NEGLIGIBLE_GAIN = 1e-8
_SLOW = 0.3


def divergence(x: Array, codes: Array, basis: Array) -> float:
    """Σ x log(x/y) − x + y with y = codes @ basis, in the precision of the arguments.

    A pixel where y is zero and x is not adds a large finite amount.
    """

    def measure(rows: slice) -> float:
        y = codes[rows] @ basis
        np.maximum(y, max(1e-20 * float(x[rows].max()), _TINY), out=y)
        terms = x[rows] / y
        np.log(np.maximum(terms, _TINY, out=terms), out=terms)
        terms *= x[rows]
        y -= x[rows]
        terms += y
        return float(terms.sum())

    return sum(parallel.each(measure, parallel.blocks(len(x), _height(x.shape[1]))))


@parallel.one_blas_thread()
def factorise(
    x: Array,
    components: int,
    rng: np.random.Generator,
    *,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
) -> Solution:
    """A basis (components, pixels) for non-negative `x` (images, pixels), each row summing to one.

    Alternates between codes and basis until an iteration lowers the divergence by less than a share of
    `tolerance` √components. A pixel that is zero in every image is zero in the basis.
    """
    pixels, lit = x.shape[1], x.any(axis=0)
    if not lit.any():
        return Solution(np.full((components, pixels), 1 / pixels), 0.0, 0, True, ((0, 0.0),))
    x = x[x.any(axis=1)].compress(lit, axis=1)
    scale = float(x.mean(dtype=np.float64))
    x = (x / scale).astype(np.float32, copy=False)

    codes, basis = _start(x, components, rng)
    loss, best = divergence(x, codes.value.T, basis.value), (codes.value, basis.value)
    momentum, iterations, converged = _MOMENTUM, 0, False
    curve = [(0, loss * scale)]
    while not converged and iterations < max_iterations:
        steps = min(_ROUND, max_iterations - iterations)
        _alternate(codes, basis, _divergence_step, steps, momentum)
        iterations += steps
        reached = divergence(x, codes.value.T, basis.value)
        if reached <= loss:
            # A nearly exact fit keeps gaining a large share of almost nothing, hence the second term.
            converged = loss - reached <= steps * tolerance * components**0.5 * (reached + 1e-4 * x.size)
            loss, best = reached, (codes.value, basis.value)
        else:  # without momentum, only rounding can raise the divergence
            converged, momentum = not momentum, max(momentum - _MOMENTUM / 2, 0)
            codes.value, basis.value = codes.ahead, basis.ahead = best
        curve.append((iterations, loss * scale))
    matrix = np.zeros((components, pixels))
    matrix[:, lit] = best[1]
    return Solution(matrix / matrix.sum(axis=1, keepdims=True), loss * scale, iterations, converged, thinned(curve))


@parallel.one_blas_thread()
def encode(x: Array, basis: Array) -> Array:
    """The non-negative codes (images, components) of least divergence from `x`, with the basis fixed.

    Each image is solved on its own, to within about 1e-4 of its sum. Pixels that the basis leaves at zero
    are ignored, since no code changes what they add to the divergence.
    """
    lit = basis.any(axis=0)
    pixels, codes = int(lit.sum()), np.zeros((len(x), len(basis)))
    if not pixels:
        return codes
    size = np.maximum(basis.sum(axis=1, dtype=np.float64), _TINY)
    # Images and basis rows are scaled to a mean of one, so that an image's codes sum to one.
    b = np.maximum(basis.compress(lit, axis=1) * (pixels / size[:, None]), _FLOOR**2).astype(np.float32)
    fixed, k = _Fixed(b, 1 / b.mean(axis=0)), len(b)
    # Where Newton's k×k systems cost more than the pixels do, the fit's cheaper steps go first.
    steps = min(_ROUGH_STEPS, 16 * k * k // pixels)

    def solve(rows: slice) -> None:
        images = x[rows].compress(lit, axis=1)
        mass = images.sum(axis=1, dtype=np.float64, keepdims=True)
        if not (seen := mass[:, 0] > 0).any():
            return
        images = np.divide(images[seen], mass[seen] / pixels, dtype=np.float32)
        start = np.full((k, len(images)), 1 / k, np.float32)
        start = _Factor(images.T, start).improve(_divergence_step, fixed, _MOMENTUM, steps) if steps else start
        parts = parallel.blocks(len(images), _BLOCK_VALUES // k**2)  # every image carries a Hessian
        found = [_newton(images[part], fixed, start.T[part], steps > 0) for part in parts]
        codes[rows][seen] = np.vstack(found) * mass[seen] / size

    parallel.each(solve, parallel.blocks(len(x), _height(pixels)))
    return codes


def _height(width: int) -> int:
    """The rows in a block that stays in the cache, yet is tall enough for BLAS to run at full speed."""
    return max(64, _BLOCK_VALUES // width)


class _Fixed:
    """The factor a (components, rows of x) that is held while b improves in x ≈ aᵀ b.

    Column j of b has the Hessian a diag(x/y²) aᵀ. A row's weight in place of x/y² leaves one Gram matrix for all.
    """

    def __init__(self, a: Array, weight: Array) -> None:
        self.a = a
        self.total, self.weighted = a.sum(axis=1, keepdims=True), a * weight
        self.gram = self.weighted @ a.T
        self.squares = a * a / self.gram.diagonal()[:, None]

    def descend(self, descent: Array, b: Array, scale: Array | float = 1.0) -> Array:
        """A change of b that lowers the quadratic model with this negative gradient, in units of 1/`scale`."""
        least = (np.maximum(_KEEP * b, _FLOOR) - b) * scale
        return np.asarray(quadratic.descend(self.gram, descent / scale, least, _SWEEPS) / scale)


class _Factor:
    """The b (components, columns of x) of x ≈ aᵀ b. The codes are the b of the transposed x."""

    def __init__(self, x: Array, value: Array) -> None:
        parts = parallel.blocks(x.shape[1], _height(len(x)))
        self.blocks = [(part, np.ascontiguousarray(x[:, part])) for part in parts]
        self.weight = 1 / np.maximum(x.mean(axis=0), _FLOOR)
        self.value = self.ahead = value

    def improve(self, step: Callable[..., Array], fixed: _Fixed, momentum: float, times: int = 1) -> Array:
        """Step from `ahead` to a new `value`, which is returned, and put `ahead` beyond it."""
        for _ in range(times):
            changes = parallel.each(lambda block: step(block[1], fixed, self.ahead[:, block[0]]), self.blocks)
            last, self.value = self.value, self.ahead + np.hstack(changes)
            self.ahead = np.maximum(self.value + momentum * (self.value - last), np.maximum(self.value / 2, _FLOOR))
        return self.value


def _alternate(codes: _Factor, basis: _Factor, step: Callable[..., Array], iterations: int, momentum: float) -> None:
    for _ in range(iterations):
        codes.improve(step, _Fixed(basis.ahead, basis.weight), momentum)
        # Fitting the basis to the codes' `value` keeps the two from correcting each other's overshoot.
        basis.improve(step, _Fixed(codes.value, codes.weight), momentum)


def _start(x: Array, components: int, rng: np.random.Generator) -> tuple[_Factor, _Factor]:
    """The leading singular vectors, turned into sparse parts and refined by least squares on fewer pixels.

    The divergence favours parts that overlap little, but so weakly that descent is slow to separate them.
    """
    run = max(1, x.shape[1] // max(_START_PIXELS, 16 * components))
    coarse = np.add.reduceat(x, np.arange(0, x.shape[1], run), axis=1) / run
    row, column = np.maximum(coarse.mean(axis=1), _FLOOR), np.sqrt(np.maximum(coarse.mean(axis=0), _FLOOR))
    z, axes = coarse / column / np.sqrt(row[:, None]), rng.standard_normal((len(column), components), np.float32)
    for _ in range(4):
        parts = axes = np.linalg.qr(z.T @ (z @ axes)).Q
    for _ in range(20):  # the quartimax rotation
        u, _, vt = np.linalg.svd(axes.T @ (parts * parts * parts))
        parts = axes @ (u @ vt)
    parts = np.resize(np.maximum((parts * np.sign(column @ parts)).T * column, _FLOOR), (components, len(column)))
    basis = _Factor(coarse, np.maximum(parts / parts.mean(axis=1, keepdims=True), _FLOOR))
    codes = _Factor(coarse.T, np.tile(row / components, (components, 1)))
    _alternate(codes, basis, _squares_step, _START_ITERATIONS, _START_MOMENTUM)
    codes, basis = _Factor(x.T, codes.value), _Factor(x, basis.value.repeat(run, axis=1)[:, : x.shape[1]])
    basis.improve(_squares_step, _Fixed(codes.value, codes.weight), 0, times=3)
    return codes, basis


def _squares_step(x: Array, fixed: _Fixed, b: Array) -> Array:
    """Lower the weighted squares that approximate the divergence. It takes one product with x, not three."""
    return fixed.descend(fixed.weighted @ x - fixed.gram @ b, b)


def _divergence_step(x: Array, fixed: _Fixed, b: Array) -> Array:
    """Lower each column's divergence, with the Gram matrix scaled to the diagonal of the column's Hessian."""
    y = fixed.a.T @ b
    ratio = x / y
    descent = fixed.a @ ratio - fixed.total
    ratio /= y
    d = fixed.descend(descent, b, np.sqrt(fixed.squares @ ratio + _FLOOR))

    change = np.matmul(fixed.a.T, d, out=y)
    curvature = np.einsum("ij,ij->j", np.square(change, out=change), ratio) + _TINY
    slope = np.einsum("ij,ij->j", descent, d)
    return np.asarray(np.clip(slope, 0, curvature) / curvature * d)


def _newton(x: Array, fixed: _Fixed, start: Array, near: bool) -> Array:
    """BFGS for each row of `x`. A row gets its exact Hessian if its start is `near`, or if it converges slowly."""
    b, pixels, left, codes = fixed.a, x.shape[1], np.arange(len(x)), start.astype(np.float64, order="C")
    hessian = np.tile(fixed.gram.astype(np.float64) / pixels, (len(x), 1, 1))
    free = codes > 1e-3 / len(b)
    step, previous = np.zeros((2, *codes.shape))
    gain, slow = np.zeros(len(x)), np.full(len(x), near)
    for iteration in range(_NEWTON_STEPS):
        h = codes[left]
        y = np.maximum(h, _FLOOR**2).astype(np.float32) @ b
        # x/y − 1 is small and of either sign, so its float32 sum loses little.
        excess = x / y - 1
        gradient = (excess @ b.T).astype(np.float64) / -pixels
        quadratic.update_bfgs(hessian, step, gradient - previous)
        for i in np.flatnonzero(slow):
            root = b * (np.sqrt(x[i]) / y[i])
            hessian[i] = root @ root.T / pixels
        d = quadratic.minimise(hessian, gradient, h, free) - h

        relative = np.divide(np.matmul(d.astype(np.float32), b, out=excess), y, out=excess)
        curvature = np.einsum("ij,ij->i", np.multiply(relative, x, out=y), relative) / pixels + _TINY
        slope = -np.einsum("ij,ij->i", gradient, d)
        longest = (1 - _KEEP) / np.maximum(-relative.min(axis=1), 1 - _KEEP)
        step = np.clip(slope / curvature, 0, longest)[:, None] * d
        codes[left] = h + step

        slow = (slope > _SLOW * gain) & (iteration > 2)
        gain, previous, going = slope, gradient, slope > _NEGLIGIBLE_GAIN
        if not going.any():
            break
        if not going.all():
            state = left, x, hessian, free, step, previous, gain, slow
            left, x, hessian, free, step, previous, gain, slow = (values[going] for values in state)
    return codes
