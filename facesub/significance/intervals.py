"""Intervals on rates and on their differences, fitted to how the probes depend on one another."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from facesub.core.arrays import Array, wilson
from facesub.core.parallel import blocks
from facesub.results.entries import Entry
from facesub.significance.decisions import DECISIONS_AT_A_TIME, Decisions, Probes
from facesub.significance.subject_t import Estimate, Tally

# Both were set by simulation, as about the least that keep the coverage.
_UNSEEN_SUBJECTS = 0.2
_FEW_SUBJECTS = 10
# A column from 0 to 1, closest near its ends.
_OTHER_RATES = special.expit(np.r_[-np.inf, np.linspace(-14, 14, 281), np.inf])[:, None]


def rates_with_intervals(entries: Sequence[Entry], probes: Probes, rank: int, alpha: float) -> Array:
    """(entries, 3): each entry's rate on the probes, and its low and high bounds.

    The interval is Wilson's, on fewer probes where they depend on one another.
    """
    parts = blocks(len(entries), DECISIONS_AT_A_TIME // len(probes.images))
    return np.vstack([_intervals(Decisions(dict.fromkeys(entries[part], probes), rank), alpha) for part in parts])


def _intervals(decisions: Decisions, alpha: float) -> Array:
    rates = (decisions.right / decisions.probes).mean(axis=1)
    if decisions.independent:
        low, high = wilson(rates, decisions.distinct_probes, special.ndtri(1 - alpha / 2))
    elif len(decisions.probed) == 1:
        low, high = np.zeros(len(rates)), np.ones(len(rates))
    else:
        low, high = _subject_bounds(rates, Estimate.of(Tally.of(decisions)), decisions.distinct_probes, alpha)
    return np.column_stack([rates.round(12), low, high])


def _subject_bounds(rates: Array, estimate: Estimate, images: int, alpha: float) -> tuple[Array, Array]:
    """Wilson's bounds on the number of independent probes that would give the subject-level variance.

    Rare errors come from a few hard subjects, whom a study may happen to lack. So the fewer errors there are,
    the nearer that number moves to the worst case: one probe for each subject. Yet more hits must never lower a
    bound, so the low one is the best that any lower rate would get with the same dependence, and the high one alike.
    """
    subjects, binomial = estimate.effective_subjects, rates * (1 - rates)
    seen = np.divide(estimate.error**2, binomial, out=np.zeros_like(rates), where=binomial > 0)
    inverse_probes = np.maximum(seen, 1 / images)
    quantile = special.stdtrit(estimate.freedom, 1 - alpha / 2)

    def bounds(at: Array) -> tuple[Array, Array]:
        weight = subjects * at * (1 - at)
        probes = (weight + _UNSEEN_SUBJECTS) / (weight * inverse_probes + _UNSEEN_SUBJECTS / subjects)
        return wilson(at, probes, quantile)

    lows, _ = bounds(np.minimum(rates, _OTHER_RATES))
    _, highs = bounds(np.maximum(rates, _OTHER_RATES))
    return lows.max(axis=0), highs.min(axis=0)


def difference_bounds(estimate: Estimate, decisions: Decisions, alpha: float) -> tuple[Array, Array]:
    """The t interval, widened where so few subjects differ that their variance says little.

    It then reaches beyond the difference by as much as chance could hide: three probes at 95%, or half a
    subject if that is more. If too few differ for a verdict, it passes zero by as much.
    """
    margin = np.abs(estimate.mean)
    hidden = max(-np.log(alpha) / decisions.distinct_probes, 0.5 / estimate.effective_subjects)
    if len(decisions.probed) == 1:
        hidden = np.inf
    half_width = special.stdtrit(estimate.freedom, 1 - alpha / 2) * estimate.error
    inwards = np.where(estimate.least_p >= alpha, np.maximum(half_width, margin + hidden), half_width)
    outwards = np.where(estimate.differing < _FEW_SUBJECTS, np.maximum(inwards, hidden), inwards)
    ahead = estimate.mean >= 0
    return np.where(ahead, margin - inwards, -margin - outwards), np.where(ahead, margin + outwards, inwards - margin)
