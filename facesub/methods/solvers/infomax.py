"""InfoMax ICA with the logistic density (Bell and Sejnowski 1995).

`solve` minimises the objective by preconditioned L-BFGS (Ablin, Cardoso and Gramfort 2018), and
`follow_schedule` by the stochastic natural gradient of Bartlett, Movellan and Sejnowski (2002). Both take
`x` (m, samples), centred and sphered to a deviation of two, and start from W = I.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.methods.solvers.solution import Solution, is_milestone, thinned

TOLERANCE = 1e-4
MAX_ITERATIONS = 3000

_FEW_COMPONENTS = 32
_MEMORY = 7
_HALVINGS = 10
# W = I is close to a saddle. A lower floor proposes steps there that the line search must mostly undo.
_LEAST_CURVATURE = 0.1
_HESSIAN_EVERY = 5
_NEAR_STATIONARY = 0.1
_ORDERS = 5
_BLOWN_UP = 1e8
_BLOCK_VALUES = 1 << 17
_FOLD = 16


@dataclass(frozen=True)
class _Point:
    """W with its objective, its relative gradient E[ψ uᵀ] − I, and u/2 and ψ = tanh(u/2) by block."""

    w: Array
    loss: float
    gradient: Array
    blocks: list[tuple[Array, Array]]


@parallel.one_blas_thread()
def objective(w: Array, x: Array) -> float:
    """The mean over samples of Σᵢ 2 log(2 cosh(uᵢ/2)) with u = W x, minus log |det W|."""
    magnitude = np.abs(parallel.matmul(w, x))
    return float((magnitude + 2 * np.log1p(np.exp(-magnitude))).sum() / x.shape[1] - np.linalg.slogdet(w)[1])


@parallel.one_blas_thread()
def solve(x: Array, *, max_iterations: int = MAX_ITERATIONS, tolerance: float = TOLERANCE) -> Solution:
    """Minimise `objective` until no entry of the relative gradient exceeds `tolerance`.

    With many components there are many local minima, a few hundredths of a percent apart. The better of
    two is then kept: one from W = I, and one from a fixed rotation.
    """
    starts = [np.eye(len(x))]
    if len(x) > _FEW_COMPONENTS:
        starts.append(np.linalg.qr(np.random.default_rng(0).normal(size=starts[0].shape))[0])
    found = parallel.each(lambda w: _descend(w, x, max_iterations, tolerance), starts)
    return min(found, key=lambda solution: (not solution.converged, solution.objective))


def _descend(w: Array, x: Array, max_iterations: int, tolerance: float) -> Solution:
    halves = _halves(x, np.float32)
    point = _evaluate(w, halves)
    memory: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
    iterations, curve = 0, []
    while np.abs(point.gradient).max() > tolerance and iterations < max_iterations:
        if iterations % _HESSIAN_EVERY == 0 or not memory:
            inverse = _inverse_hessian(point)
        found = _line_search(point, _direction(point.gradient, inverse, memory), halves)
        if found:
            step, reached = found
            change = reached.gradient - point.gradient
            if (curvature := float(np.vdot(step, change))) > 0:
                memory.append((step, change, 1 / curvature))
            curve.append((iterations, point.loss))
            point = reached
            iterations += 1
        elif memory:
            memory.clear()
        elif halves[0].dtype == np.float32:  # what is left to gain is below float32's rounding
            halves = _halves(x, np.float64)
            point = _evaluate(point.w, halves)
        else:
            break
    converged = bool(np.abs(point.gradient).max() <= tolerance)
    loss = objective(point.w, x)
    return Solution(point.w, loss, iterations, converged, thinned([*curve, (iterations, loss)]))


@parallel.one_blas_thread()
def follow_schedule(
    x: Array, rng: np.random.Generator, *, schedule: Sequence[tuple[float, int]], block: int, checkpoint_every: int
) -> list[Solution]:
    """Apply W ← W + L (B I − tanh(U/2) Uᵀ) W to blocks of B shuffled samples, for each (L, sweeps).

    The samples are shuffled once, and the last block may be shorter. Returns W after every
    `checkpoint_every` sweeps and after the last. A fixed rate never settles, so `converged` only says that
    a Newton step promises less than a tenth of what the objective has fallen since W = I.

    If W blows up, the schedule starts again in another order. After five, raises `FloatingPointError`.
    """
    # The paper's first rate is at the edge of stability for 200 components, in float64 too. A new order in
    # every sweep would sooner or later deal a run of blocks that tips W over. Most single orders hold.
    halves = _halves(x, np.float32)
    start = _evaluate(np.eye(len(x)), halves).loss
    rates = [rate for rate, sweeps in schedule for _ in range(sweeps)]
    for _ in range(_ORDERS):
        rows = (x.T[rng.permutation(x.shape[1])] / 2).astype(np.float32)
        w = np.eye(len(x), dtype=np.float32)
        checkpoints, curve = [], [(0, start)]
        for sweep, rate in enumerate(rates, 1):
            # One item, so that the run can be cancelled between sweeps.
            parallel.each(partial(_sweep, w, rows, block), [rate])
            if not np.abs(w).max() < _BLOWN_UP:
                break
            is_checkpoint = sweep % checkpoint_every == 0 or sweep == len(rates)
            if is_checkpoint or is_milestone(sweep):
                point = _evaluate(w.astype(np.float64), halves)
                curve.append((sweep, point.loss))
            if is_checkpoint:
                newton = _direction(point.gradient, _inverse_hessian(point), [])
                near = -float(np.vdot(point.gradient, newton)) / 2 < _NEAR_STATIONARY * (start - point.loss)
                checkpoints.append(Solution(point.w, point.loss, sweep, near, thinned(curve)))
        else:
            return checkpoints
    raise FloatingPointError(f"InfoMax blew up in sweep {sweep}, at a learning rate of {rate:g}")


@np.errstate(over="ignore", invalid="ignore")
def _sweep(w: Array, rows: Array, block: int, rate: float) -> None:
    for start in range(0, len(rows), block):
        half = rows[start : start + block] @ w.T
        psi = np.tanh(half)
        psi *= 2 * rate
        # ψ (Uᵀ W) costs m² B, where (ψ Uᵀ) W costs m³.
        pull = psi.T @ (half @ w) if len(w) > block else (psi.T @ half) @ w
        w *= 1 + rate * len(half)
        w -= pull


def _halves(x: Array, dtype: type) -> list[Array]:
    """x/2 with a row per sample, in blocks that stay in the cache."""
    parts = parallel.blocks(x.shape[1], max(256, _BLOCK_VALUES // len(x)))
    return [np.ascontiguousarray(x[:, part].T / 2, dtype) for part in parts]


def _evaluate(w: Array, halves: list[Array]) -> _Point:
    rounded = w.T.astype(halves[0].dtype)

    def measure(half_x: Array) -> tuple[float, Array, tuple[Array, Array]]:
        half = half_x @ rounded
        psi = np.tanh(half)
        return _sum_log_cosh(half, psi), psi.T @ half, (half, psi)

    sums, products, blocks = zip(*parallel.each(measure, halves), strict=True)
    scale = 2 / sum(map(len, halves))
    gradient = scale * np.asarray(sum(products))
    gradient.flat[:: len(w) + 1] -= 1
    log_det = float(np.linalg.slogdet(rounded.astype(np.float64))[1])
    return _Point(w, scale * sum(sums) - log_det, gradient, list(blocks))


def _sum_log_cosh(v: Array, tanh: Array) -> float:
    """Σ log(2 cosh v) = Σ |v| − log((1 + |tanh v|) / 2), with one logarithm per product of `_FOLD` terms."""
    magnitude, factor = np.abs(v).ravel(), np.abs(tanh).ravel()
    factor += 1
    cut = v.size - v.size % _FOLD
    folded = magnitude[:cut].reshape(_FOLD, -1).sum(axis=0) - np.log(factor[:cut].reshape(_FOLD, -1).prod(axis=0))
    rest = magnitude[cut:] - np.log(factor[cut:])
    return float(folded.sum(dtype=np.float64) + rest.sum(dtype=np.float64) + v.size * np.log(2))


def _inverse_hessian(point: _Point) -> tuple[Array, Array]:
    """(P, Q) such that P G + Q Gᵀ, entry by entry, applies the inverse of the block-diagonal Hessian."""
    products = parallel.each(lambda block: (1 - block[1] ** 2).T @ block[0] ** 2, point.blocks)
    h = np.asarray(sum(products)) * (2 / sum(len(half) for half, _ in point.blocks))
    diagonal = 1 / (1 + h.diagonal())
    # Entries ij and ji share the block [[hᵢⱼ, 1], [1, hⱼᵢ]]. Lifting its lower eigenvalue ensures descent.
    lower = (h + h.T - np.sqrt((h - h.T) ** 2 + 4)) / 2
    h += np.maximum(_LEAST_CURVATURE - lower, 0)
    q = 1 / (1 - h * h.T)
    p = -h.T * q
    np.fill_diagonal(p, diagonal)
    np.fill_diagonal(q, 0)
    return p, q


def _direction(gradient: Array, inverse: tuple[Array, Array], memory: Sequence[tuple[Array, Array, float]]) -> Array:
    """The two-loop recursion of L-BFGS."""

    def precondition(g: Array) -> Array:
        return np.asarray(inverse[0] * g + inverse[1] * g.T)

    q = -gradient
    alphas = []
    for s, y, rho in reversed(memory):
        alphas.append(rho * float(np.vdot(s, q)))
        q -= alphas[-1] * y
    r = precondition(q)
    if memory:  # the approximation assumes independent sources, so scale it to the last curvature seen
        _, y, rho = memory[-1]
        r /= rho * float(np.vdot(y, precondition(y)))
    for (s, y, rho), alpha in zip(memory, reversed(alphas), strict=True):
        r += (alpha - rho * float(np.vdot(y, r))) * s
    return r


def _line_search(point: _Point, step: Array, halves: list[Array]) -> tuple[Array, _Point] | None:
    """Halve the step until W ← W + step W lowers the objective."""
    move = step @ point.w.astype(step.dtype)
    for _ in range(_HALVINGS):
        trial = _evaluate(point.w + move, halves)
        if trial.loss < point.loss:
            return step, trial
        step, move = step / 2, move / 2
    return None
