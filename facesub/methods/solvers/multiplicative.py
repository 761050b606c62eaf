"""NMF by Lee and Seung's (1999) multiplicative updates, as most papers ran it: a fixed number, from noise."""

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.methods.solvers.nmf import divergence
from facesub.methods.solvers.solution import Solution, is_milestone, thinned

UPDATES = 200

_TINY = 1e-12
_SETTLED = 1e-5


def _update(x: Array, a: Array, b: Array) -> None:
    """Improve `a` in x ≈ a b."""
    totals = b.sum(axis=1) + _TINY

    def improve(rows: slice) -> None:
        a[rows] = np.maximum(a[rows] * ((x[rows] / (a[rows] @ b + _TINY)) @ b.T) / totals, _TINY)

    parallel.each(improve, parallel.blocks(len(x), max(60, (1 << 18) // x.shape[1])))


def factorise(x: Array, components: int, rng: np.random.Generator, updates: int) -> Solution:
    """A basis (components, pixels) for non-negative `x`, each row summing to one.

    It counts as converged only if the last update hardly lowered the divergence.
    """
    scale = float(x.mean(dtype=np.float64)) or 1
    x = np.asarray(x / scale, np.float32)
    by_pixel = np.ascontiguousarray(x.T)
    codes, basis = (rng.uniform(0.01, 1, (side, components)).astype(np.float32) for side in x.shape)
    curve = []
    for done in range(updates):
        # The noise at the start is not on the images' scale, so its divergence would dwarf the rest.
        if (done and is_milestone(done)) or done == updates - 1:
            curve.append((done, scale * divergence(x, codes, basis.T)))
        _update(x, codes, basis.T)
        _update(by_pixel, basis, codes.T)
    before, after = curve[-1][1], scale * divergence(x, codes, basis.T)
    parts = basis.T.astype(np.float64) * x.any(axis=0) if x.any() else np.ones(basis.T.shape)
    parts /= parts.sum(axis=1, keepdims=True)
    converged = before - after <= _SETTLED * after
    return Solution(parts, after, updates, converged, thinned([*curve, (updates, after)]))
