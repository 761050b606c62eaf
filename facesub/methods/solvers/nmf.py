"""Non-negative matrix factorisation under the generalised Kullback-Leibler divergence.

The divergence is Lee and Seung's (1999), but their multiplicative updates need hundreds of passes, because
they ignore how strongly the components overlap. Here both the fit and the encoding take Newton-like steps
on x ≈ y = codes @ basis.
"""

from dataclasses import replace

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.methods.solvers import factors, quadratic
from facesub.methods.solvers.factors import FLOOR, KEEP, TINY, Factor, Fixed
from facesub.methods.solvers.solution import Solution, thinned

TOLERANCE = 1e-4
MAX_ITERATIONS = 1000

_SAMPLE = 1024
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_START_ITERATIONS, _START_MOMENTUM = 32, 0.9
_POWER_STEPS = 4
_QUARTIMAX_STEPS = 20
_MOMENTUM = 0.8
_ROUND = 4

_FEW_PIXELS = 256
_SHARED_CURVATURE = 0.03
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
        y += max(1e-20 * float(x[rows].max()), TINY)
        logs = x[rows] / y
        logs += TINY
        np.log(logs, out=logs)
        y -= x[rows]
        return float((np.vecdot(x[rows], logs) + y @ np.ones_like(y[0])).sum(dtype=np.float64))

    return max(sum(parallel.each(measure, factors.blocks(*x.shape))), 0.0)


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
    `tolerance` √components. Large images are fitted so on a sample of their pixels, and then on all; the
    iterations and the curve are those on all. A pixel that is zero in every image is zero in the basis.
    """
    pixels, lit, seen = x.shape[1], x.any(axis=0), x.any(axis=1)
    if not lit.any():
        return Solution(np.full((components, pixels), 1 / pixels), 0.0, 0, True, ((0, 0.0),))
    x = _kept(_kept(x, seen, axis=0), lit, axis=1)
    scale = float(x.mean(dtype=np.float64))
    x = (x / scale).astype(np.float32, order="C", copy=False)

    few = _sample(x, components)
    codes, basis = _start(few, components, rng)
    least_gain = tolerance * components**0.5
    found = _descend(few, codes, basis, max_iterations, least_gain, _ROUND)
    if few is not x:
        # An iteration now costs more, and must gain as much more to be worth it.
        codes, basis = _widened(x, codes, basis)
        found = _descend(x, codes, basis, max_iterations, least_gain * x.size / few.size, check_every=1)
    matrix = np.zeros((components, pixels))
    matrix[:, lit] = found.matrix
    matrix /= matrix.sum(axis=1, keepdims=True)
    curve = tuple((iteration, loss * scale) for iteration, loss in found.curve)
    return replace(found, matrix=matrix, objective=found.objective * scale, curve=curve)


def _descend(
    x: Array, codes: Factor, basis: Factor, max_iterations: int, least_gain: float, check_every: int
) -> Solution:
    """Improve both factors until an iteration lowers the divergence by less than the share `least_gain`."""
    loss, best = divergence(x, codes.value.T, basis.value), (codes.value, basis.value)
    momentum, iterations, converged = _MOMENTUM, 0, False
    curve = [(0, loss)]
    while not converged and iterations < max_iterations:
        steps = min(check_every, max_iterations - iterations)
        factors.alternate(codes, basis, factors.divergence_step, momentum, steps)
        iterations += steps
        reached = divergence(x, codes.value.T, basis.value)
        if reached <= loss:
            # A nearly exact fit keeps gaining a large share of almost nothing, hence the second term.
            converged = loss - reached <= steps * least_gain * (reached + 1e-4 * x.size)
            loss, best = reached, (codes.value, basis.value)
        else:  # without momentum, only rounding can raise the divergence
            converged, momentum = not momentum, max(momentum - _MOMENTUM / 2, 0)
            codes.value, basis.value = codes.ahead, basis.ahead = best
        curve.append((iterations, loss))
    return Solution(basis.value, loss, iterations, converged, thinned(curve))


def _kept(x: Array, wanted: Array | np.bool, axis: int) -> Array:
    return x if wanted.all() else x.compress(wanted, axis=axis)


def _spread(pixels: int, components: int) -> Array:
    """Enough places in [0, pixels) to stand for all. They lie evenly, yet keep step with no image's width."""
    wanted = max(_SAMPLE, 16 * components)
    if pixels < 2 * wanted:
        return np.arange(pixels)
    return np.sort(np.arange(wanted) * _GOLDEN_RATIO % 1 * pixels)


def _sample(x: Array, components: int) -> Array:
    """Columns whose divergence stands for that of `x`. Those that vary most are likeliest, and weigh least."""
    places = _spread(x.shape[1], components)
    if len(places) == x.shape[1]:
        return x
    mean = np.maximum(x.mean(axis=0), FLOOR)
    dispersion = np.maximum(np.einsum("ij,ij->j", x, x) / len(x) / mean - mean, FLOOR)
    chance = (1 + dispersion / dispersion.mean()) / 2
    drawn = np.searchsorted(np.cumsum(chance[:-1], dtype=np.float64), places)
    return np.asarray(x.take(drawn, axis=1) / chance[drawn])


def _start(x: Array, components: int, rng: np.random.Generator) -> tuple[Factor, Factor]:
    """Codes and basis from sparse parts, refined by least squares."""
    brightness = np.maximum(x.mean(axis=1), FLOOR)
    codes = Factor(np.ascontiguousarray(x.T), np.tile(brightness / components, (components, 1)))
    basis = Factor(x, _sparse_parts(x, components, rng))
    factors.alternate(codes, basis, factors.squares_step, _START_MOMENTUM, _START_ITERATIONS)
    codes.ahead, basis.ahead = codes.value, basis.value
    return codes, basis


def _widened(x: Array, sampled_codes: Factor, sampled_basis: Factor) -> tuple[Factor, Factor]:
    """Codes and basis for all the pixels, from those for a sample."""
    shares = sampled_codes.value * sampled_basis.value.mean(axis=1, keepdims=True)
    codes = Factor(x.T, np.maximum(shares * (x.mean(axis=1) / shares.sum(axis=0)), FLOOR))
    basis = Factor(x, np.tile(x.mean(axis=0), (len(shares), 1)))
    basis.improve(factors.start_step, Fixed(codes.value, codes.weight), 0)
    return codes, basis


def _sparse_parts(x: Array, components: int, rng: np.random.Generator) -> Array:
    """(components, pixels): the leading singular vectors, turned so that they overlap little.

    The divergence favours such parts, but so weakly that descent is slow to separate them.
    """
    row, column = (np.sqrt(np.maximum(x.mean(axis=axis), FLOOR)) for axis in (1, 0))
    z = x / column / row[:, None]
    axes = rng.standard_normal((len(column), components), np.float32)
    for _ in range(_POWER_STEPS):
        axes = z.T @ np.linalg.qr(z @ axes).Q
    parts = axes = np.linalg.qr(axes).Q
    for _ in range(_QUARTIMAX_STEPS):
        u, _, vt = np.linalg.svd(axes.T @ (parts * parts * parts))
        parts = axes @ (u @ vt)
    upright = (parts * np.sign(column @ parts)).T * column
    parts = np.resize(np.maximum(upright, FLOOR), (components, len(column)))
    return np.asarray(np.maximum(parts / parts.mean(axis=1, keepdims=True), FLOOR))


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
    # A few pixels may leave the codes ill determined, and cost little in double precision.
    precision = np.float64 if pixels <= _FEW_PIXELS else np.float32
    part_sums = np.maximum(basis.sum(axis=1, dtype=np.float64), TINY)
    # Images and basis rows are scaled to a mean of one, so that an image's codes sum to one.
    b = np.maximum(_kept(basis, lit, axis=1) * (pixels / part_sums[:, None]), FLOOR**2).astype(precision)
    fixed, k = Fixed(b, 1 / b.mean(axis=0)), len(b)
    sample = _spread(pixels, k).astype(int)
    # Where Newton's k×k systems cost more than the pixels do, the fit's cheaper steps go first.
    rough_steps = min(_ROUGH_STEPS, 16 * k * k // pixels)

    def solve(rows: slice) -> None:
        images = _kept(x[rows], lit, axis=1)
        mass = images.sum(axis=1, keepdims=True, dtype=np.result_type(images, precision))
        if not (seen := mass[:, 0] > 0).any():
            return
        images = np.divide(_kept(images, seen, axis=0), mass[seen] / pixels, dtype=precision)
        start = Factor(images.T, np.full((k, len(images)), 1 / k, precision))
        start.improve(factors.start_step, fixed, 0)
        start.improve(factors.divergence_step, fixed, _MOMENTUM, rough_steps)
        parts = parallel.blocks(len(images), factors.BLOCK_VALUES // k**2)  # every image carries a Hessian
        found = [_newton(images[part], fixed, start.value.T[part], sample) for part in parts]
        codes[rows][seen] = np.vstack(found) * mass[seen] / part_sums

    parallel.each(solve, factors.blocks(len(x), pixels))
    return codes


def _hessians(x: Array, y: Array, b: Array) -> Array:
    """(images, k, k): each image's mean over pixels of b (x/y²) bᵀ."""
    weights = np.sqrt(x) / y
    hessians = np.empty((len(x), len(b), len(b)))
    for part in parallel.blocks(len(x), factors.BLOCK_VALUES // b.size):
        root = b * weights[part, None]
        hessians[part] = root @ root.mT
    hessians /= x.shape[1]
    return hessians


def _newton(x: Array, fixed: Fixed, start: Array, sample: Array) -> Array:
    """BFGS for each row of `x`, from its Hessian on a `sample` of pixels. A row that is slow gets its exact one."""
    b, pixels = fixed.a, x.shape[1]
    left, codes = np.arange(len(x)), start.astype(np.float64, order="C")
    hessian = _hessians(x.take(sample, axis=1), start @ b[:, sample], b.take(sample, axis=1))
    if len(sample) < pixels:  # it may have missed a whole part, or all the light in an image
        hessian += _SHARED_CURVATURE * (fixed.gram / pixels - hessian)
    free = codes > 0.02 / len(b)
    step, previous = np.zeros((2, *codes.shape))
    gain, slow = np.zeros(len(x)), np.zeros(len(x), bool)
    for iteration in range(_NEWTON_STEPS):
        h = codes[left]
        y = np.maximum(h, FLOOR**2).astype(b.dtype) @ b
        # x/y − 1 is small and of either sign, so its float32 sum loses little.
        excess = x / y
        excess -= 1
        gradient = (excess @ b.T).astype(np.float64) / -pixels
        quadratic.update_bfgs(hessian, step, gradient - previous)
        if slow.any():
            hessian[slow] = _hessians(x[slow], y[slow], b)
        step = quadratic.minimise(hessian, gradient, h, free) - h

        slope = -np.vecdot(gradient, step)
        change = np.matmul(step.astype(b.dtype), b, out=excess)
        step *= _step_lengths(x, y, change, slope)[:, None]
        codes[left] = h + step

        slow = (slope > _SLOW * gain) & (iteration > 2)
        gain, previous, going = slope, gradient, slope > _NEGLIGIBLE_GAIN
        if not going.any():
            break
        if not going.all():
            state = left, x, hessian, free, step, previous, gain, slow
            left, x, hessian, free, step, previous, gain, slow = (values[going] for values in state)
    return codes


def _step_lengths(x: Array, y: Array, change: Array, slope: Array) -> Array:
    """How far each row of y goes along its `change`: to the model's minimum, while every pixel keeps its share."""
    relative = np.divide(change, y, out=change)
    longest = (1 - KEEP) / np.maximum(-relative.min(axis=1), 1 - KEEP)
    curvature = np.vecdot(np.square(relative, out=relative), x) / x.shape[1] + TINY
    return np.asarray(np.clip(slope / curvature, 0, longest))
