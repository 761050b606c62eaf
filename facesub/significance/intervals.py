"""Intervals on rates and on differences, each fitted to how the probes depend on one another."""

import numpy as np
from scipy import special

from facesub.core.arrays import Array
from facesub.results.entries import Entry
from facesub.significance.tests import corrected_error


def wilson(rate: float, probes: float, quantile: float) -> tuple[float, float]:
    share = quantile**2 / probes
    centre = (rate + share / 2) / (1 + share)
    half = np.sqrt(rate * (1 - rate) * share + share**2 / 4) / (1 + share)
    return max(float(centre - half), 0.0), min(float(centre + half), 1.0)


def t_quantile(freedom: int, alpha: float) -> float:
    return float(special.stdtrit(max(freedom, 1), 1 - alpha / 2))


def clustered_variance(sums: Array, sizes: Array) -> Array:
    """The variance of sums.sum() / sizes.sum() when subjects, not probes, are independent."""
    residuals = sums - sums.sum(axis=-1, keepdims=True) / sizes.sum() * sizes
    return np.asarray(np.square(residuals).sum(axis=-1) / sizes.sum() ** 2 * len(sizes) / max(len(sizes) - 1, 1))


def paired_variance(only_a: Array, only_b: Array, probes: Array) -> Array:
    """Agresti and Min's variance of a difference in rates. Half a probe in each cell keeps it above zero."""
    return np.asarray((only_a + only_b + 1 - (only_a - only_b) ** 2 / (probes + 2)) / (probes + 2) ** 2)


def rate_interval(entry: Entry, rank: int, alpha: float) -> tuple[float, float]:
    """The span of the intervals that apply.

    They are Wilson's on the distinct images probed; Wilson's on the number of independent probes that
    would give the variance between subjects; and the corrected t interval over splits.
    """
    run = entry.run
    rates, probes = entry.rates(rank), [run.probes(outcome) for outcome in entry.outcomes]
    rate = float(rates.mean())
    low, high = wilson(
        rate, int(np.count_nonzero(np.bincount(np.concatenate(probes)))), float(special.ndtri(1 - alpha / 2))
    )
    labels = run.data.labels[np.concatenate(probes)]
    hits = np.concatenate([run.hits(outcome, rank) for outcome in entry.outcomes])
    sums, sizes = sums_by_subject(hits, labels)
    if sizes.max() > 1 and (variance := float(clustered_variance(sums, sizes))) > 1e-20:
        wider = wilson(rate, rate * (1 - rate) / variance, t_quantile(len(sizes) - 1, alpha))
        low, high = min(low, wider[0]), max(high, wider[1])
    if len(rates) > 1:
        error = float(corrected_error(rates, held_out_share(entry, list(map(len, probes)))))
        half = t_quantile(len(rates) - 1, alpha) * error
        low, high = max(min(low, rate - half), 0), min(max(high, rate + half), 1)
    return low, high


def sums_by_subject(values: Array, labels: Array) -> tuple[Array, Array]:
    """The sums of the last axis over each subject's probes, and the numbers of those probes."""
    sizes = np.unique(labels, return_counts=True)[1]
    ordered = values[..., np.argsort(labels, kind="stable")]
    return np.add.reduceat(ordered, np.cumsum(sizes) - sizes, axis=-1, dtype=np.int64), sizes


def held_out_share(entry: Entry, probes: list[int]) -> float:
    """n_test / n_train."""
    return float(np.mean(probes) / np.mean([len(entry.run.splits[o.split].training) for o in entry.outcomes]))
