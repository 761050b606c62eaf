"""Comparisons in words and tables."""

import math
from collections.abc import Sequence

from facesub.core.caveats import ON_PROBES, OVERLAP, SYNTHETIC, UNCONVERGED
from facesub.core.document import Block, Heading, Table
from facesub.core.errors import count, some
from facesub.core.grouping import grouped
from facesub.reports.rates import percent
from facesub.results.entries import Entry, surroundings
from facesub.significance.comparison import CLUSTERED, REPEATED, Comparison

COLUMNS = ("a", "b", "probe_set", "split", "test", "only_a", "only_b", "p", "p_adjusted")

_TESTS = {
    "mcnemar_exact": "McNemar's exact test",
    "mcnemar_exact_one_sided": "McNemar's one-sided exact test",
    "mcnemar_midp": "McNemar's mid-p test",
    "mcnemar_chi2": "McNemar's χ² test",
    "mcnemar_chi2_corrected": "McNemar's corrected χ² test",
    CLUSTERED: "Durkalski's clustered McNemar test",
    REPEATED: "Nadeau and Bengio's corrected t-test",
}
_REASONS = {
    CLUSTERED: "a subject's several probes are not independent",
    REPEATED: "repeated splits reuse images and cannot be pooled (a win must also hold across subjects)",
}
_CAVEATS = {
    SYNTHETIC: "The faces are synthetic.",
    OVERLAP: "Some probes overlap the training set or the gallery.",
    UNCONVERGED: "Some fits did not converge.",
    ON_PROBES: "Some results were chosen on the probes, which biases the tests in their favour.",
}
_SENTENCES_UP_TO = 3
_ROWS_UP_TO = 60


def p_value(p: float) -> str:
    return f"{p:.3g}" if p >= 1e-4 else f"{p:.1e}" if p > 0 else "below 1e-300"


def _points(value: float) -> str:
    return f"{100 * value + math.copysign(1e-9, value):+.2f}".replace("-", "−")


def _families(comparisons: Sequence[Comparison]) -> dict[str, list[Comparison]]:
    """By a title that is empty where there is only one family."""
    conditions = surroundings(_entries(comparisons))

    def title(c: Comparison) -> str:
        sides = " and ".join(dict.fromkeys(side.condition.title(conditions) for side in (c.a, c.b)))
        return ", ".join(filter(None, [sides, f"rank {c.rank}" * (c.rank > 1)]))

    families = grouped(comparisons, lambda c: (c.a.condition, c.b.condition, c.rank)).values()
    return {title(family[0]): family for family in families}


def why(comparisons: Sequence[Comparison]) -> str:
    """Which test gives the verdicts and why, then anything that qualifies them."""
    families = _families(comparisons)
    by_test = grouped(families, lambda title: families[title][0].test)
    choices = [
        f"{_TESTS[test]}{f' for {some(titles)}' * (len(by_test) > 1)}, "
        f"since {_REASONS.get(test, 'there is one split and one probe per subject')}"
        for test, titles in by_test.items()
    ]
    most = max(map(len, families.values()))
    pairs = f"up to {most}" if min(map(len, families.values())) < most else str(most)
    holm = f", with Holm's adjustment over {pairs} pairs{' at a time' * (len(families) > 1)}" if most > 1 else ""
    caveats = {caveat for c in comparisons for caveat in c.a.caveats + c.b.caveats}
    remarks = [text for caveat, text in _CAVEATS.items() if caveat in caveats]
    if unlike := [c for c in comparisons if not c.same_design]:
        sizes = [int(size) for c in unlike for size in c.probes]
        span = " to ".join(map(str, sorted({min(sizes), max(sizes)})))
        remarks.append(
            "The two sides differ in their splits, galleries or probes. "
            f"Only shared probes are compared ({count(len(unlike[0].splits), 'split')} of {span}), "
            "and a difference may be due to the galleries."
        )
    return " ".join(
        [f"Verdicts use {'; and '.join(choices)}. The level is {100 * comparisons[0].alpha:g}%{holm}.", *remarks]
    )


def sentence(c: Comparison) -> str:
    flip = c.difference < 0
    first, second = (c.b, c.a) if flip else (c.a, c.b)
    rates = sorted((c.rate_a, c.rate_b), reverse=True)
    low, high = (-c.high, -c.low) if flip else (c.low, c.high)
    claim = "is significantly better than" if c.winner else "is not significantly different from"
    if c.winner is None and c.p_adjusted < c.alpha:
        claim = "leads on these subjects, but not evenly enough across them to be called better than"
    across = "" if c.p_subjects is None else f", and {p_value(c.p_subjects)} across subjects"
    adjusted = "adjusted " * (c.p_adjusted != c.p)
    return (
        f"{c.name(first)} {claim} {c.name(second)}: {percent(rates[0])}% against {percent(rates[1])}% "
        f"({_points(abs(c.difference))} points, {100 * (1 - c.alpha):g}% interval {_points(low)} to {_points(high)}; "
        f"{adjusted}p = {p_value(c.p_adjusted)}{across})."
    )


def _entries(family: Sequence[Comparison]) -> list[Entry]:
    return list(dict.fromkeys(side for c in family for side in (c.a, c.b)))


def _leader(family: Sequence[Comparison]) -> str:
    rates = {c.a: c.rate_a for c in family} | {c.b: c.rate_b for c in family}
    entries = _entries(family)
    best = max(entries, key=rates.__getitem__)
    own = {(c.b if c.a is best else c.a): c for c in family if best in (c.a, c.b)}
    tops = [max(found, key=rates.__getitem__) for found in grouped(own, lambda entry: entry.series).values()]
    own = {entry: c for entry, c in own.items() if entry in tops or entry.series == best.series}
    beaten = [c.name(entry) for entry, c in own.items() if c.winner is best]
    level = [c.name(entry) for entry, c in own.items() if c.winner is None and c.p_adjusted >= c.alpha]
    uneven = [c.name(entry) for entry, c in own.items() if c.winner is None and c.p_adjusted < c.alpha]
    swept = len({entry.cell.dimensions for entry in entries if entry.series == best.series}) > 1
    picked = ", with its dimensions chosen on the probes" if swept else ""
    claims = [f"is significantly better than {some(beaten, 6)}"] * bool(beaten)
    claims += [f"leads {some(uneven, 6)} on these subjects, but not evenly across them"] * bool(uneven)
    claims += [f"is not significantly different from {some(level, 6)}"] * bool(level)
    name = next(iter(own.values())).name(best)
    return f"{name} has the highest rate, {percent(rates[best])}%{picked}. It {'. It '.join(claims)}."


def verdicts(comparisons: Sequence[Comparison], few: int = _SENTENCES_UP_TO) -> list[Block]:
    """A sentence for each of a `few` pairs; for many, the standing of the leader."""
    if not comparisons:
        return []
    blocks: list[Block] = []
    for title, family in _families(comparisons).items():
        lead = f"{title}: " * bool(title)
        texts = [sentence(c) for c in family] if len(family) <= few else [_leader(family)]
        blocks += [lead + text for text in texts]
    return [*blocks, why(comparisons)]


def details(comparisons: Sequence[Comparison]) -> list[Block]:
    """Every pair, or for a sweep the wins of each pair of series."""
    blocks: list[Block] = []
    for title, family in _families(comparisons).items():
        where = f" on {family[0].a.run.data.title}{f', {title}' * bool(title)}"
        blocks.append(_pair_table(family, where) if len(family) <= _ROWS_UP_TO else _series_table(family, where))
        first = family[0]
        several_tests = len(first.mcnemar) > 1 and len(family) <= _ROWS_UP_TO
        if several_tests or (first.test not in first.mcnemar and len(family) <= _SENTENCES_UP_TO):
            blocks.append(_split_table(family, where))
    return blocks


def _pair_table(family: Sequence[Comparison], where: str) -> Table:
    def discordant(c: Comparison) -> str:
        return some((f"{a} / {b}" for a, b in zip(c.only_a, c.only_b, strict=True)), 6)

    rows = [
        [
            c.name(c.a),
            c.name(c.b),
            f"{_points(c.difference)} ({_points(c.low)} to {_points(c.high)})",
            discordant(c),
            p_value(c.p),
            p_value(c.p_adjusted) + ("" if c.p_subjects is None else f" ({p_value(c.p_subjects)})"),
            "undecided" if c.winner is None else "A is better" if c.winner is c.a else "B is better",
        ]
        for c in family
    ]
    header = ["A", "B", "A − B in points", "only A right / only B right", "p", "Holm's p", "Verdict"]
    legend = (
        f"{100 * (1 - family[0].alpha):g}% intervals in brackets, not adjusted."
        + " Counts are split by split. Holm's p across subjects is in brackets." * (family[0].test == REPEATED)
    )
    return Table(header, rows, f"{_TESTS[family[0].test]}{where}.", legend, 2)


def _split_table(family: Sequence[Comparison], where: str) -> Table:
    rows = [
        [
            c.name(c.a),
            c.name(c.b),
            str(split),
            f"{c.only_a[i]} / {c.only_b[i]} of {c.probes[i]}",
            *(p_value(p[i]) for p, _ in c.mcnemar.values()),
        ]
        for c in family
        for i, split in enumerate(c.splits)
    ]
    header = ["A", "B", "Split", "only A right / only B right", *family[0].mcnemar]
    return Table(header, rows, f"McNemar's p for each split{where}, not adjusted.", labels=3)


def _sizes(c: Comparison) -> str:
    numbered = [side for side in (c.a, c.b) if isinstance(side.cell.dimensions, int)] or [c.a, c.b]
    return " against ".join(dict.fromkeys(side.dimensions for side in numbered))


def _series_table(family: Sequence[Comparison], where: str) -> Table:
    rows = []
    for (a, b), alike in grouped(family, lambda c: (c.a.series, c.b.series)).items():
        wins = [[_sizes(c) for c in alike if c.winner is getattr(c, side)] for side in "ab"]
        undecided = len(alike) - len(wins[0]) - len(wins[1])
        rows.append(
            [", ".join(a), ", ".join(b), *(some(found, 12) or "none" for found in wins), f"{undecided} of {len(alike)}"]
        )
    header = ["A", "B", "Dimensions where A is better", "Where B is better", "Undecided"]
    legend = f"The CSV form has each of the {count(len(family), 'pair')}, with its counts and interval."
    return Table(header, rows, f"{_TESTS[family[0].test]}{where}.", legend, 2)


def significance_report(name: str, comparisons: Sequence[Comparison]) -> list[Block]:
    if not comparisons:
        return [
            Heading(name, 1),
            "There is one cell under each condition, so there is nothing to compare. "
            "Use 'facesub compare' with another run.",
        ]
    return [Heading(name, 1), *verdicts(comparisons), *details(comparisons)]
