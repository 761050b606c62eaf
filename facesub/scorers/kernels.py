"""Compiled loops for the distances that are not matrix products. Imported only for large searches.

Each adds, for the features from `start` to `stop`, to out[i, j] for probes[i] and gallery[:, j]. The
gallery is transposed so that the innermost loop runs over contiguous images and is vectorised.
"""

from collections.abc import Callable
from typing import Any

import numba

from facesub.core.arrays import Array

_TILE = 512  # gallery images whose features stay in the second-level cache


def _compiled(loop: Callable[..., None], **flags: Any) -> Any:
    try:
        return numba.njit(loop, nogil=True, cache=True, **flags)
    except RuntimeError:  # numba finds no folder to write to
        return numba.njit(loop, nogil=True, **flags)


def _add_l1(out: Array, probes: Array, gallery: Array, start: int, stop: int) -> None:
    fours = start + (stop - start) // 4 * 4
    for left in range(0, gallery.shape[1], _TILE):
        right = left + _TILE
        for i in range(len(probes)):
            p, row = probes[i], out[i, left:right]
            for k in range(start, fours, 4):  # four features a pass keep the loads and stores few
                a, b = gallery[k, left:right], gallery[k + 1, left:right]
                c, d = gallery[k + 2, left:right], gallery[k + 3, left:right]
                pa, pb, pc, pd = p[k], p[k + 1], p[k + 2], p[k + 3]
                for j in range(len(row)):
                    row[j] += abs(pa - a[j]) + abs(pb - b[j]) + abs(pc - c[j]) + abs(pd - d[j])
            for k in range(fours, stop):
                a, pa = gallery[k, left:right], p[k]
                for j in range(len(row)):
                    row[j] += abs(pa - a[j])


def _add_chi2(out: Array, probes: Array, gallery: Array, start: int, stop: int) -> None:
    for k in range(start, stop):
        a = gallery[k]
        for i in range(len(probes)):
            p, row = probes[i, k], out[i]
            if p == 0:
                row += a
            else:
                for j in range(len(row)):
                    row[j] += (p - a[j]) ** 2 / (p + a[j])


add_l1 = _compiled(_add_l1, fastmath=True)
add_chi2 = _compiled(_add_chi2, error_model="numpy")
