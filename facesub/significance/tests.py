"""Paired tests as functions of counts. Each takes arrays, with a leading axis over the pairs compared."""

import numpy as np
from scipy import special

from facesub.core.arrays import Array
from facesub.results.settings import McNemar


def mcnemar(test: McNemar, only_a: Array, only_b: Array) -> Array:
    """The p-value for `only_a` probes right only under A and `only_b` only under B; 1 if there are none.

    The one-sided test is in the direction of the observed difference.
    """
    n, fewer = np.maximum(only_a + only_b, 1), np.minimum(only_a, only_b)
    tail = special.bdtr(fewer, n, 0.5)
    if test == "mcnemar_exact_one_sided":
        p = tail
    elif test == "mcnemar_exact":
        p = 2 * tail
    elif test == "mcnemar_midp":
        p = tail + np.where(fewer > 0, special.bdtr(np.maximum(fewer - 1, 0), n, 0.5), 0)
    else:
        correction = 1 if test == "mcnemar_chi2_corrected" else 0
        gap = np.maximum(np.abs(only_a - only_b) - correction, 0)
        p = special.chdtrc(1, gap**2 / n)
    return np.where(only_a + only_b > 0, np.minimum(p, 1), 1.0)


def durkalski(differences: Array, probes: Array) -> tuple[Array, Array]:
    """Durkalski's statistic and p-value, from each subject's only_a − only_b and number of probes."""
    shares = differences / probes
    squares = np.square(shares).sum(axis=-1)
    statistic = shares.sum(axis=-1) ** 2 / np.where(squares > 0, squares, 1)
    return statistic, special.chdtrc(1, statistic)


def paired_variance(only_a: Array, only_b: Array, probes: Array) -> Array:
    """Agresti and Min's variance of a difference in rates. Half a probe in each cell keeps it above zero."""
    return np.asarray((only_a + only_b + 1 - (only_a - only_b) ** 2 / (probes + 2)) / (probes + 2) ** 2)


def corrected_t(differences: Array, test_share: float, fallback_variance: Array | float = 0.0) -> tuple[Array, Array]:
    """Nadeau and Bengio's t and its p-value, from each split's difference and `test_share` = n_test / n_train.

    Rates move in steps of one probe, so a few splits can agree exactly by chance. `fallback_variance`
    then stands in for their variance of zero, which would make any difference infinitely significant.
    """
    splits = differences.shape[-1]
    variance = np.where(np.ptp(differences, axis=-1) > 1e-12, differences.var(axis=-1, ddof=1), fallback_variance)
    error = np.sqrt((1 / splits + test_share) * variance)
    t = differences.mean(axis=-1) / np.where(error > 0, error, np.inf)
    return t, 2 * special.stdtr(splits - 1, -np.abs(t))


def holm(p: Array) -> Array:
    """Holm's adjustment of the p-values along the first axis."""
    order = np.argsort(p, axis=0, kind="stable")
    factors = np.expand_dims(np.arange(len(p), 0, -1), tuple(range(1, p.ndim)))
    adjusted = np.empty(p.shape)
    np.put_along_axis(adjusted, order, np.maximum.accumulate(np.take_along_axis(p, order, 0) * factors), 0)
    return np.minimum(adjusted, 1)
