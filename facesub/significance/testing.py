"""Tests pairs of entries, taking the verdict from the test that the design calls for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from facesub.core.arrays import Array
from facesub.core.grouping import grouped
from facesub.core.parallel import blocks
from facesub.results.entries import Entry
from facesub.results.settings import Significance
from facesub.significance import tests
from facesub.significance.comparison import CORRECTED_T, DURKALSKI, SUBJECT_T, Comparison, Precision
from facesub.significance.decisions import DECISIONS_AT_A_TIME, Decisions
from facesub.significance.intervals import difference_bounds
from facesub.significance.pairing import Pair
from facesub.significance.sharing import Shared, Sharing
from facesub.significance.subject_t import Estimate, Tally


def compare_pairs(
    pairs: Sequence[Pair], settings: Significance, rank: int = 1, by_name: bool = False
) -> list[Comparison]:
    """The pairs under one condition form a family, across which Holm's adjustment is made."""
    sharing = Sharing(by_name)
    comparisons: list[Comparison] = []
    for family in grouped(pairs, lambda pair: (pair[0].condition, pair[1].condition)).values():
        found: list[Comparison] = []
        for batch in grouped(family, lambda pair: (pair[0].run, pair[1].run)).values():
            if shared := sharing.probes(*batch[0]):
                found += _Batch(batch, shared, settings, rank).comparisons()
        if found:
            comparisons += _adjusted(found)
    if pairs and not comparisons:
        raise sharing.refusal(*pairs[0])
    return comparisons


@dataclass(frozen=True, eq=False)
class _Findings:
    """The deciding test's results for some pairs, and the p-values of the `others`."""

    test: str
    p: Array
    bounds: tuple[Array, Array]
    error: Array
    freedom: Array
    from_splits: Array
    others: dict[str, Array]


class _Batch:
    """Pairs that have the same probes in common. Each entry is tallied once, however many it meets."""

    def __init__(self, pairs: list[Pair], shared: Shared, settings: Significance, rank: int) -> None:
        self.pairs, self.shared, self.settings = pairs, shared, settings
        probes_of = {a: shared.a for a, _ in pairs} | {b: shared.b for _, b in pairs}
        self.decisions = Decisions(probes_of, rank)
        self.tally = None if self.decisions.independent else Tally.of(self.decisions)
        self.rows = {entry: row for row, entry in enumerate(probes_of)}

    def comparisons(self) -> Iterator[Comparison]:
        """Before Holm's adjustment."""
        values_of_a_pair = len(self.decisions.split)
        if self.tally:
            values_of_a_pair = max(values_of_a_pair, self.tally.probes.size, self.tally.rivals.shape[1])
        for block in blocks(len(self.pairs), DECISIONS_AT_A_TIME // values_of_a_pair):
            yield from self._tested(self.pairs[block])

    def _tested(self, pairs: list[Pair]) -> Iterator[Comparison]:
        decisions = self.decisions
        a, b = np.array([(self.rows[first], self.rows[second]) for first, second in pairs]).T
        both = decisions.both_right(a, b)
        only_a, only_b = decisions.right[a] - both, decisions.right[b] - both
        rates_a, rates_b = ((decisions.right[side] / decisions.probes).mean(axis=1) for side in (a, b))
        by_split = {name: tests.mcnemar(name, only_a, only_b) for name in self.settings.tests}
        if self.tally:
            found = self._by_subjects(self.tally.differences(a, b), only_a, only_b)
        else:
            found = self._by_probes(only_a[:, 0], only_b[:, 0])
        lows, highs = np.clip(found.bounds, -1, 1).tolist()
        probed = (len(decisions.probed), decisions.distinct_probes)
        for i, (first, second) in enumerate(pairs):
            yield Comparison(
                a=first,
                b=second,
                rank=decisions.rank,
                splits=self.shared.numbers,
                probes=decisions.probes,
                only_a=only_a[i],
                only_b=only_b[i],
                mcnemar={name: (p[i], p[i]) for name, p in by_split.items()},
                others={name: (p[i], p[i]) for name, p in found.others.items()},
                test=found.test,
                p=float(found.p[i]),
                p_adjusted=float(found.p[i]),
                rate_a=float(rates_a[i]),
                rate_b=float(rates_b[i]),
                low=lows[i],
                high=highs[i],
                precision=Precision(
                    float(found.error[i]), float(found.freedom[i]), *probed, float(found.from_splits[i])
                ),
                remarks=self.shared.remarks,
                alpha=self.settings.alpha,
                held_to=1,
            )

    def _by_probes(self, only_a: Array, only_b: Array) -> _Findings:
        """McNemar's test, with Agresti and Min's interval."""
        probes, test = self.decisions.probes[0], self.settings.deciding
        error = np.sqrt(tests.paired_variance(only_a, only_b, probes))
        centre, half_width = (only_a - only_b) / (probes + 2), special.ndtri(1 - self.settings.alpha / 2) * error
        return _Findings(
            test=test,
            p=tests.mcnemar(test, only_a, only_b),
            bounds=(centre - half_width, centre + half_width),
            error=error,
            freedom=np.full(len(error), 1e9),
            from_splits=np.zeros(len(error)),
            others={},
        )

    def _by_subjects(self, differences: Tally, only_a: Array, only_b: Array) -> _Findings:
        decisions, alpha = self.decisions, self.settings.alpha
        estimate = Estimate.of(differences)
        others = {DURKALSKI: tests.durkalski(differences.hits.sum(axis=1), differences.probes.sum(axis=0))[1]}
        if len(decisions.probes) > 1:
            share = decisions.probes.mean() / min(map(_training_size, self.pairs[0]))
            fallback = tests.paired_variance(only_a, only_b, decisions.probes).mean(axis=1)
            others[CORRECTED_T] = tests.corrected_t((only_a - only_b) / decisions.probes, share, fallback)[1]
        # Folds probe each image once however many there are, so more of them would not average its luck.
        images_recur = decisions.distinct_probes < len(decisions.split)
        removable = estimate.between_splits if images_recur else estimate.splits
        from_splits = np.where(estimate.least_p < alpha, removable / estimate.error**2, 0)
        bounds = difference_bounds(estimate, decisions, alpha)
        return _Findings(SUBJECT_T, estimate.p, bounds, estimate.error, estimate.freedom, from_splits, others)


def _training_size(entry: Entry) -> float:
    return float(np.mean([len(entry.run.splits[outcome.split].training) for outcome in entry.outcomes]))


def _adjusted(family: list[Comparison]) -> Iterator[Comparison]:
    """Holm's adjustment of every p-value, across the pairs that have it."""
    for alike in grouped(family, lambda c: (c.test, *c.splits)).values():
        for test in alike[0].mcnemar:
            raw = np.array([c.mcnemar[test][0] for c in alike])
            for c, p, adjusted in zip(alike, raw, tests.holm(raw), strict=True):
                c.mcnemar[test] = (p, adjusted)
        for test in alike[0].others:
            raw = np.array([c.others[test][0] for c in alike])
            for c, p, adjusted in zip(alike, raw.tolist(), tests.holm(raw).tolist(), strict=True):
                c.others[test] = (p, adjusted)
    raw = np.array([c.p for c in family])
    adjusted = tests.holm(raw)
    # Holm's procedure stops at the first pair that fails, so all that remain were held to its level.
    undecided = max(int(np.count_nonzero(adjusted >= family[0].alpha)), 1)
    for c, p in zip(family, adjusted.tolist(), strict=True):
        yield replace(c, p_adjusted=p, held_to=undecided)
