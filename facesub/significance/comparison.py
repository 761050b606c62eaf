"""Tests pairs of entries, taking the verdict from the test that the design calls for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from facesub.core.arrays import Array
from facesub.core.grouping import grouped
from facesub.results.entries import Entry
from facesub.results.settings import Significance
from facesub.significance import tests
from facesub.significance.intervals import (
    clustered_variance,
    held_out_share,
    paired_variance,
    sums_by_subject,
    t_quantile,
)
from facesub.significance.pairing import Pair, Shared, is_same_design, refuse_unshared, shared_probes

CLUSTERED = "durkalski"
REPEATED = "corrected_t"


@dataclass(frozen=True, eq=False)
class Comparison:
    """A against B on their shared probes. Arrays run over `splits`.

    `test` gives the verdict, with `p` and Holm's `p_adjusted`. `mcnemar` holds each split's raw and
    adjusted p-values by test. `low` and `high` bound rate_a − rate_b, unadjusted.

    The corrected t-test knows how results vary with the split, but not with the choice of subjects. So
    over repeated splits a win also needs `p_subjects`: the clustered test on each subject's mean
    difference, adjusted likewise.
    """

    a: Entry
    b: Entry
    rank: int
    splits: list[int]
    probes: Array
    only_a: Array
    only_b: Array
    mcnemar: dict[str, tuple[Array, Array]]
    test: str
    p: float
    p_adjusted: float
    p_subjects: float | None
    rate_a: float
    rate_b: float
    low: float
    high: float
    winner: Entry | None
    same_design: bool
    alpha: float

    @property
    def difference(self) -> float:
        return round(self.rate_a - self.rate_b, 12)

    def name(self, side: Entry) -> str:
        """The side's name, with its condition if the other's differs."""
        among = (self.a.condition, self.b.condition)
        return side.name if among[0] == among[1] else f"{side.name} with {side.condition.title(among)}"

    def rows(self) -> Iterator[dict[str, Any]]:
        """Its rows of significance.csv. Counts are never added up over splits."""
        condition = self.a.condition
        notes = "; ".join(dict.fromkeys(self.a.caveats + self.b.caveats))
        verdict = "undecided" if self.winner is None else "a" if self.winner is self.a else "b"

        def row(
            split: int | str, test: str, counts: tuple[int | None, ...], p: float, adjusted: float
        ) -> dict[str, Any]:
            decides = test == self.test
            return {
                "a": self.name(self.a),
                "b": self.name(self.b),
                "probe_set": condition.probe_set,
                "split": split,
                "test": test,
                "only_a": counts[0],
                "only_b": counts[1],
                "p": p,
                "p_adjusted": adjusted,
                "subjects": condition.subjects,
                "gallery_per_subject": condition.gallery_per_subject,
                "rank": self.rank,
                "probes": counts[2],
                "p_subjects": self.p_subjects if decides else None,
                "difference": self.difference if decides else None,
                "low": self.low if decides else None,
                "high": self.high if decides else None,
                "verdict": verdict if decides else None,
                "notes": notes,
            }

        counts = list(zip(self.only_a.tolist(), self.only_b.tolist(), self.probes.tolist(), strict=True))
        for test, (raw, adjusted) in self.mcnemar.items():
            for split, counted, p, p_adjusted in zip(self.splits, counts, raw.tolist(), adjusted.tolist(), strict=True):
                yield row(split, test, counted, p, p_adjusted)
        if self.test == REPEATED:
            yield row("all", self.test, (None, None, None), self.p, self.p_adjusted)
        elif self.test not in self.mcnemar:
            yield row(self.splits[0], self.test, counts[0], self.p, self.p_adjusted)


def compare_pairs(
    pairs: Sequence[Pair], settings: Significance, rank: int = 1, by_name: bool = False
) -> list[Comparison]:
    """The pairs under one condition form a family, across which Holm's adjustment is made."""
    comparisons: list[Comparison] = []
    for family in grouped(pairs, lambda pair: (pair[0].condition, pair[1].condition)).values():
        by_runs = grouped(family, lambda pair: (id(pair[0].run), id(pair[1].run))).values()
        batches = [(batch, shared) for batch in by_runs if (shared := shared_probes(*batch[0], by_name))]
        found = [record for batch, shared in batches for record in _tested(batch, shared, settings, rank)]
        comparisons += _adjusted(found) if found else []
    if pairs and not comparisons:
        raise refuse_unshared(*pairs[0])
    return comparisons


class _Counts:
    """What the tests need of some pairs that share their probes. Arrays have a row for each pair."""

    def __init__(self, pairs: list[Pair], shared: list[Shared], rank: int) -> None:
        side_a, side_b = ([pair[side] for pair in pairs] for side in (0, 1))
        run, outcomes = side_a[0].run, side_a[0].outcomes
        self.probes = np.array([len(part.rows_a) for part in shared])
        self.only_a, self.only_b, right_a = np.empty((3, len(pairs), len(shared)), int)
        sums, sizes = np.zeros((len(pairs), len(run.data.subjects)), int), np.zeros(len(run.data.subjects), int)
        for i, part in enumerate(shared):
            a, b = _hits(side_a, part.a, part.rows_a, rank), _hits(side_b, part.b, part.rows_b, rank)
            self.only_a[:, i], self.only_b[:, i], right_a[:, i] = (a > b).sum(1), (a < b).sum(1), a.sum(1)
            labels = run.data.labels[run.probes(outcomes[part.a])[part.rows_a]]
            leads, probes = sums_by_subject(a.view(np.int8) - b.view(np.int8), labels)
            sums[:, np.unique(labels)] += leads
            sizes[np.unique(labels)] += probes
        self.subject_leads, self.subject_probes = sums[:, sizes > 0], sizes[sizes > 0]
        self.differences = (self.only_a - self.only_b) / self.probes
        self.rates_a = (right_a / self.probes).mean(axis=1)
        self.rates_b = ((right_a - self.only_a + self.only_b) / self.probes).mean(axis=1)


def _hits(entries: list[Entry], split: int, rows: Array, rank: int) -> Array:
    known = {entry: entry.run.hits(entry.outcomes[split], rank)[rows] for entry in set(entries)}
    return np.array([known[entry] for entry in entries])


def _tested(pairs: list[Pair], shared: list[Shared], settings: Significance, rank: int) -> Iterator[Comparison]:
    """Comparisons before Holm's adjustment, whose `winner` is merely the side that leads."""
    (a, b), counts, alpha = pairs[0], _Counts(pairs, shared, rank), settings.alpha
    leads, sizes = counts.subject_leads, counts.subject_probes
    variance = paired_variance(counts.only_a, counts.only_b, counts.probes).mean(axis=1)
    centre = counts.differences.mean(axis=1)
    p_subjects, by_subjects = tests.durkalski(leads, sizes)[1], clustered_variance(leads, sizes)
    if len(shared) > 1:
        share = max(held_out_share(side, counts.probes.tolist()) for side in (a, b))
        test, p = REPEATED, tests.corrected_t(counts.differences, share, variance)[1]
        half = t_quantile(len(shared) - 1, alpha) * tests.corrected_error(counts.differences, share, variance)
        half = np.maximum(half, t_quantile(len(sizes) - 1, alpha) * np.sqrt(by_subjects))
    elif sizes.max() > 1:
        test, p = CLUSTERED, p_subjects
        half = t_quantile(len(sizes) - 1, alpha) * np.sqrt(np.maximum(by_subjects, variance))
    else:
        test, p = settings.deciding, tests.mcnemar(settings.deciding, counts.only_a[:, 0], counts.only_b[:, 0])
        centre = centre * len(sizes) / (len(sizes) + 2)
        half = special.ndtri(1 - alpha / 2) * np.sqrt(variance)
    # The clustered test weighs subjects equally. If they lean against the probes, neither side leads.
    leaning = np.sign((leads / sizes).sum(axis=1)) + np.sign(centre)
    by_split = {name: tests.mcnemar(name, counts.only_a, counts.only_b) for name in settings.tests}
    splits = [max(part.a, part.b) if min(len(a.outcomes), len(b.outcomes)) == 1 else part.a for part in shared]
    same_design = is_same_design(a, b, shared)
    for i, (first, second) in enumerate(pairs):
        yield Comparison(
            a=first,
            b=second,
            rank=rank,
            splits=splits,
            probes=counts.probes,
            only_a=counts.only_a[i],
            only_b=counts.only_b[i],
            mcnemar={name: (values[i], values[i]) for name, values in by_split.items()},
            test=test,
            p=float(p[i]),
            p_adjusted=float(p[i]),
            p_subjects=float(p_subjects[i]) if test == REPEATED else None,
            rate_a=float(counts.rates_a[i]),
            rate_b=float(counts.rates_b[i]),
            low=max(float(centre[i] - half[i]), -1),
            high=min(float(centre[i] + half[i]), 1),
            winner=first if leaning[i] == 2 else second if leaning[i] == -2 else None,
            same_design=same_design,
            alpha=alpha,
        )


def _adjusted(family: list[Comparison]) -> Iterator[Comparison]:
    """Holm's adjustment, which also decides whether a lead is a win."""
    for alike in grouped(family, lambda c: tuple(c.splits)).values():
        for test in alike[0].mcnemar:
            raw = np.array([c.mcnemar[test][0] for c in alike])
            for c, p, adjusted in zip(alike, raw, tests.holm(raw), strict=True):
                c.mcnemar[test] = (p, adjusted)
    both = tests.holm(np.array([(c.p, c.p if c.p_subjects is None else c.p_subjects) for c in family]))
    for c, (p, p_subjects) in zip(family, both.tolist(), strict=True):
        p_subjects = None if c.p_subjects is None else p_subjects
        wins = max(p, p_subjects or 0) < c.alpha
        yield replace(c, p_adjusted=p, p_subjects=p_subjects, winner=c.winner if wins else None)
