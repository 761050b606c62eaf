"""Intervals on rates, fitted to how the probes depend on one another."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from facesub.core.arrays import Array
from facesub.results.entries import Entry
from facesub.significance.decisions import Decisions, Probes
from facesub.significance.subject_t import Estimate, Tally


def wilson(rate: Array, probes: Array | int, quantile: Array | float) -> tuple[Array, Array]:
    share = quantile**2 / probes
    centre = (rate + share / 2) / (1 + share)
    half = np.sqrt(rate * (1 - rate) * share + share**2 / 4) / (1 + share)
    return np.clip(centre - half, 0, rate), np.clip(centre + half, rate, 1)


def rates_with_intervals(entries: Sequence[Entry], probes: Probes, rank: int, alpha: float) -> Array:
    """(entries, 3): each entry's rate on the probes, and its low and high bounds.

    The interval is Wilson's. Where probes depend on one another, it takes the number of independent probes
    that would give the subject-level variance, which is never more than the images probed.
    """
    decisions = Decisions(dict.fromkeys(entries, probes), rank)
    rates = (decisions.right / decisions.probes).mean(axis=1)
    if decisions.independent:
        low, high = wilson(rates, decisions.distinct_probes, special.ndtri(1 - alpha / 2))
    elif len(decisions.probed) == 1:
        low, high = np.zeros(len(rates)), np.ones(len(rates))
    else:
        estimate = Estimate.of(Tally.of(decisions))
        binomial = rates * (1 - rates)
        effective = np.where(binomial > 0, binomial / estimate.error**2, np.inf)
        effective = np.minimum(effective, decisions.distinct_probes)
        low, high = wilson(rates, effective, special.stdtrit(estimate.freedom, 1 - alpha / 2))
    return np.column_stack([rates.round(12), low, high])
