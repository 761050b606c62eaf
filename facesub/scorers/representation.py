"""What the classifiers that code a probe over the whole gallery have in common."""

import numpy as np

from facesub.core.arrays import Array


def unit_rows(rows: Array) -> Array:
    """Each row at length 1, in double precision. A row of zeros stays as it is."""
    rows = rows.astype(np.float64)
    lengths = np.sqrt(np.vecdot(rows, rows))
    rows /= np.where(lengths > 0, lengths, 1)[:, None]
    return rows


def squared_residuals(x: Array, labels: Array, codes: Array, overlaps: Array, lengths: Array) -> Array:
    """(probes, entries): ‖y − a_c X_c‖² for the subject c of each entry, given the `overlaps` yXᵀ and ‖y‖²."""
    squares = np.empty_like(codes)
    for subject in np.unique(labels):
        own = np.flatnonzero(labels == subject)
        a = codes[:, own]
        squares[:, own] = (lengths + np.vecdot(a, a @ (x[own] @ x[own].T) - 2 * overlaps[:, own]))[:, None]
    return squares.clip(0)
