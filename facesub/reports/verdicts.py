"""Comparisons in words and tables."""

from collections.abc import Sequence

from facesub.core.caveats import ON_PROBES, OVERLAP, SYNTHETIC, UNCONVERGED
from facesub.core.document import Block, Heading, Table
from facesub.core.errors import count, some
from facesub.core.grouping import grouped
from facesub.reports.sentences import p_value, points, sentence, warnings
from facesub.reports.standings import digest, families, standing, standings
from facesub.results.entries import with_gallery
from facesub.significance.comparison import CORRECTED_T, DURKALSKI, SUBJECT_T, Comparison
from facesub.significance.sharing import BY_ROW

COLUMNS = ("a", "b", "probe_set", "split", "test", "only_a", "only_b", "p", "p_adjusted", "verdict")

TEST_NAMES = {
    "mcnemar_exact": "McNemar's exact test",
    "mcnemar_exact_one_sided": "McNemar's one-sided exact test",
    "mcnemar_midp": "McNemar's mid-p test",
    "mcnemar_chi2": "McNemar's χ² test",
    "mcnemar_chi2_corrected": "McNemar's corrected χ² test",
    SUBJECT_T: "facesub's subject-level t-test",
    DURKALSKI: "Durkalski's clustered McNemar test",
    CORRECTED_T: "Nadeau and Bengio's corrected t-test",
}
_CAVEATS = {
    SYNTHETIC: "The faces are synthetic.",
    OVERLAP: "Some probes overlap the training set or the gallery.",
    UNCONVERGED: "Some fits did not converge.",
    ON_PROBES: "Some results were chosen on the probes, which biases the tests in their favour.",
    BY_ROW: "The images have no names, so they were paired by row number, with the same subject in each row.",
}
_VERDICTS = {"a": "A is better", "b": "B is better", "undecided": "undecided"}
_CONDITIONS_APART = 8
_SPLIT_TABLES_UP_TO = 3
_ROWS_UP_TO = 60


def why(comparisons: Sequence[Comparison]) -> str:
    """Which test gives the verdicts and why, then anything that qualifies them."""
    by_title = families(comparisons)
    by_test = grouped(by_title, lambda title: by_title[title][0].test)
    choices = []
    for test, titles in by_test.items():
        where = f" for {some(titles)}" if len(by_test) > 1 else ""
        choices.append(f"{TEST_NAMES[test]}{where}, since {_reason(by_title[titles[0]][0])}")
    holm = _adjustment([len(family) for family in by_title.values()])
    parts = [f"Verdicts use {'; and '.join(choices)}.", f"The level is {100 * comparisons[0].alpha:g}%{holm}."]
    caveats = {caveat for c in comparisons for caveat in (*c.a.caveats, *c.b.caveats, *c.remarks)}
    parts += [text for caveat, text in _CAVEATS.items() if caveat in caveats]
    if unlike := [c for c in comparisons if not c.same_design]:
        shared = [int(probes) for c in unlike for probes in c.probes]
        span = " to ".join(map(str, sorted({min(shared), max(shared)})))
        parts.append(
            "The two sides differ in their splits, galleries or probes. "
            f"Only shared probes are compared ({count(len(unlike[0].splits), 'split')} of {span}), "
            "and a difference may be due to the galleries."
        )
    return " ".join(parts)


def _reason(c: Comparison) -> str:
    if c.test != SUBJECT_T:
        return "there is one split and one probe per subject"
    if len(c.splits) > 1:
        return "the splits reuse the same people"
    return "a subject's several probes are not independent"


def _adjustment(family_sizes: list[int]) -> str:
    most = max(family_sizes)
    if most == 1:
        return ""
    pairs = f"up to {most}" if min(family_sizes) < most else str(most)
    each = " at a time" if len(family_sizes) > 1 else ""
    return f", with Holm's adjustment over {pairs} pairs{each}"


def verdicts(comparisons: Sequence[Comparison], few: int = 1) -> list[Block]:
    """For each condition, a sentence on each of a `few` pairs, or else the leader's standing.

    Many conditions are told together where their standings agree.
    """
    if not comparisons:
        return []
    by_title = families(comparisons)
    if len(by_title) > _CONDITIONS_APART:
        return [*digest(standings(comparisons)), why(comparisons)]
    blocks: list[Block] = []
    for title, family in by_title.items():
        texts = [sentence(c) for c in family] if len(family) <= few else [" ".join(standing(title, family).sentences)]
        blocks += [f"{title}: {text}" if title else text for text in texts]
    return [*blocks, why(comparisons)]


def details(comparisons: Sequence[Comparison]) -> list[Block]:
    """Every pair, or for a sweep the wins of each pair of series."""
    blocks: list[Block] = []
    for title, family in families(comparisons).items():
        first, listed = family[0], len(family) <= _ROWS_UP_TO
        where = f"on {with_gallery([first.a.run.data.title, title], [first.a, first.b])}"
        blocks.append(_pair_table(family, where) if listed else _series_table(family, where))
        few_decided_otherwise = first.test not in first.mcnemar and len(family) <= _SPLIT_TABLES_UP_TO
        if few_decided_otherwise or (listed and len(first.mcnemar) > 1):
            blocks.append(_split_table(family, where))
    return blocks


def _test_table(
    family: Sequence[Comparison], where: str, header: list[str], rows: list[list[str]], legend: str
) -> Table:
    caption = f"Pairs compared by {TEST_NAMES[family[0].test]} {where}."
    return Table(header, rows, caption, " ".join([legend, *warnings(family)]), labels=2)


def _pair_table(family: Sequence[Comparison], where: str) -> Table:
    rows = [
        [
            c.name(c.a),
            c.name(c.b),
            f"{points(c.difference)} ({points(c.low)} to {points(c.high)})",
            some((f"{a} / {b}" for a, b in zip(c.only_a, c.only_b, strict=True)), 6),
            p_value(c.p),
            p_value(c.p_adjusted),
            _VERDICTS[c.verdict],
        ]
        for c in family
    ]
    header = ["A", "B", "A − B in points", "only A right / only B right", "p", "Holm's p", "Verdict"]
    legend = f"{100 * (1 - family[0].alpha):g}% intervals in brackets, not adjusted."
    if len(family[0].splits) > 1:
        legend += " Counts are split by split."
    return _test_table(family, where, header, rows, legend)


def _split_table(family: Sequence[Comparison], where: str) -> Table:
    rows = []
    for c in family:
        for i, split in enumerate(c.splits):
            counts = f"{c.only_a[i]} / {c.only_b[i]} of {c.probes[i]}"
            rows.append([c.name(c.a), c.name(c.b), str(split), counts, *(p_value(p[i]) for p, _ in c.mcnemar.values())])
    header = ["A", "B", "Split", "only A right / only B right", *family[0].mcnemar]
    return Table(header, rows, f"McNemar's p for each split, not adjusted, {where}.", " ".join(warnings(family)), 3)


def _dimensions(c: Comparison) -> str:
    numbered = [side for side in (c.a, c.b) if isinstance(side.cell.dimensions, int)] or [c.a, c.b]
    return " against ".join(dict.fromkeys(side.dimensions for side in numbered))


def _series_table(family: Sequence[Comparison], where: str) -> Table:
    rows = []
    for (a, b), alike in grouped(family, lambda c: (c.a.series, c.b.series)).items():
        by_verdict = grouped(alike, lambda c: c.verdict)
        wins = [some(map(_dimensions, by_verdict.get(side, [])), 12) or "none" for side in "ab"]
        rows.append([", ".join(a), ", ".join(b), *wins, f"{len(by_verdict.get('undecided', []))} of {len(alike)}"])
    header = ["A", "B", "Dimensions where A is better", "Where B is better", "Undecided"]
    legend = f"The CSV form has each of the {count(len(family), 'pair')}, with its counts and interval."
    return _test_table(family, where, header, rows, legend)


def significance_report(name: str, comparisons: Sequence[Comparison]) -> list[Block]:
    if not comparisons:
        return [
            Heading(name, 1),
            "There is one cell under each condition, so there is nothing to compare. "
            "Use 'facesub compare' with another run.",
        ]
    blocks: list[Block] = [Heading(name, 1), *verdicts(comparisons), *details(comparisons)]
    for title, family in families(comparisons).items():
        if len(family) <= _ROWS_UP_TO and len(comparisons) > 1:
            blocks += [Heading(f"Every verdict: {title}" if title else "Every verdict"), *map(sentence, family)]
    return blocks
