"""The array type that the stages pass to each other, and arithmetic that several of them need."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def class_means(features: Array, labels: Array) -> tuple[Array, Array]:
    """Each subject's mean in rising order of label, and its number of rows."""
    order = np.argsort(labels, kind="stable")
    _, starts, counts = np.unique(labels[order], return_index=True, return_counts=True)
    sums = [features[rows].sum(axis=0, dtype=np.float64) for rows in np.split(order, starts[1:])]
    return np.array(sums) / counts[:, None], counts


def squared_distances(a: Array, b: Array, weights: Array | float = 1.0) -> Array:
    """Σ weights × (x − y)² for each row x of `a` and y of `b`. Weights may be negative."""
    weighted = a * weights
    squares = np.einsum("ij,ij->i", weighted, a)[:, None] + np.einsum("ij,ij->i", b * weights, b)
    return np.asarray(squares - 2 * (weighted @ b.T))


def wilson(rate: Array | float, probes: Array | int, quantile: Array | float) -> tuple[Array, Array]:
    """Wilson's interval on a rate."""
    share = quantile**2 / probes
    centre = (rate + share / 2) / (1 + share)
    half = np.sqrt(rate * (1 - rate) * share + share**2 / 4) / (1 + share)
    return np.clip(centre - half, 0, rate), np.clip(centre + half, rate, 1)
