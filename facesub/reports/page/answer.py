"""The answer: who leads, by how much, and how far to trust it."""

from collections.abc import Sequence
from dataclasses import replace

from facesub.core.document import Heading, Table
from facesub.core.errors import count, some
from facesub.core.grouping import grouped
from facesub.reports.figures.contests import differences, rivals_of, who_beats_whom
from facesub.reports.figures.curves import opening
from facesub.reports.figures.lineup import Lineup
from facesub.reports.page.parts import Aside, Fold, Lead, Part, Points, Section, Term
from facesub.reports.prose import listed
from facesub.reports.rates import percent
from facesub.reports.sentences import outlook, points
from facesub.reports.standings import Standing, standings
from facesub.reports.verdicts import TEST_NAMES, details, why
from facesub.results.entries import Entry

_OPEN_UP_TO = 6
_NAMES_UP_TO = 8


def section(lineup: Lineup) -> Section:
    study = lineup.study
    every = sorted(standings(study.comparisons), key=lambda standing: standing.condition != lineup.main)
    if not every:
        return _lone_result(lineup)
    first, *others = every
    parts: list[Part] = [
        Lead(_headline(lineup, first)),
        " ".join([*_standing(lineup, first), _elsewhere(lineup, first, others)]),
        None if lineup.has_short_names else names(first.leader),
        differences(lineup, [standing for standing in every if standing.rank == first.rank]),
        _rank_one(lineup, first.leader),
    ]
    if others:
        verdicts = Points(
            [(s.title, " ".join([_headline(lineup, s, placed=False), *_verdicts(lineup, s)])) for s in others]
        )
        title = "The other verdicts"
        parts += [Heading(title), verdicts] if len(others) <= _OPEN_UP_TO else [Fold(title, [verdicts])]
    return Section("Answer", "Which method is best?", parts)


def _some(names: Sequence[str]) -> str:
    return listed(names) if len(names) <= _NAMES_UP_TO else some(names, _NAMES_UP_TO - 1)


def _rate(entry: Entry, rank: int) -> str:
    if rank == 1:
        return f"names {percent(entry.rate())}% of the test images correctly"
    return f"has the right person among its first {rank} for {percent(entry.rate(rank))}% of the test images"


def _headline(lineup: Lineup, standing: Standing, placed: bool = True) -> str:
    nearest, leader = rivals_of(standing)[0], standing.leader
    place = opening(lineup.study, standing.condition) if placed else ""
    claim = f"{place}{lineup.name(leader)} {_rate(leader, standing.rank)}"
    if placed and nearest.winner and not standing.undecided:
        claim = f"{place}{lineup.name(leader)} is best. It {_rate(leader, standing.rank)}"
    if level := [lineup.name(c.b) for c in rivals_of(standing) if c.difference == 0]:
        return f"{claim}, level with {_some(level)}."
    caution = "" if nearest.winner else ", a lead that could be chance"
    return f"{claim}, {percent(nearest.difference)} points ahead of {lineup.name(nearest.b)}{caution}."


def _verdicts(lineup: Lineup, standing: Standing) -> list[str]:
    rivals = rivals_of(standing)
    beaten = [lineup.name(c.b) for c in rivals if c.winner]
    undecided = [lineup.name(c.b) for c in rivals if not c.winner]
    sentences = []
    if beaten:
        sentences.append(f"It is significantly better than {_some(beaten)}.")
    if undecided:
        sentences.append(f"It is undecided against {_some(undecided)}: this study cannot tell which is better.")
    if standing.swept:
        sentences.append("Its number of dimensions was chosen on the probes, which flatters it.")
    if (family := standing.leader.cell.get("family")) and any(c.b.cell.get("family") == family for c in rivals):
        sentences.append("It is the best of several settings, as judged on the probes, which flatters it.")
    return sentences


def _standing(lineup: Lineup, standing: Standing) -> list[str]:
    rivals = rivals_of(standing)
    nearest = rivals[0]
    interval = f"{points(nearest.low)} to {points(nearest.high)} points"
    sentences = [
        *_verdicts(lineup, standing),
        f"The {lineup.study.coverage} interval of its margin over {lineup.name(nearest.b)} is {interval}.",
    ]
    if undecided := [c for c in rivals if not c.winner]:
        sentences.append(outlook(undecided))
    return sentences


def _elsewhere(lineup: Lineup, first: Standing, others: Sequence[Standing]) -> str:
    """Whether the answer holds under the other conditions."""
    alike = [standing for standing in others if standing.rank == first.rank]
    if not alike:
        return ""
    overtaken = []
    for standing in alike:
        level = [standing.leader, *(c.b for c in standing.undecided if c.difference == 0)]
        if first.leader.series not in {entry.series for entry in level}:
            overtaken.append(standing)
    if not overtaken:
        return f"No other method is ahead under the {count(len(alike), 'other condition')} either."
    leaders = grouped(overtaken, lambda standing: lineup.name(standing.leader))
    places = "; ".join(f"{name} leads for {some((s.title for s in found), 3)}" for name, found in leaders.items())
    beaten = {c.b.series for standing in overtaken for c in standing.beaten}
    caution = "" if first.leader.series in beaten else ", by a margin that could be chance"
    return f"The leader is not the same everywhere: {places}{caution}."


def names(entry: Entry) -> Aside:
    return Aside(
        f"In a name such as {entry.name}, the brackets hold the dimensions (how many numbers describe a face) "
        "and the metric (the measure of distance between faces)."
    )


def _rank_one(lineup: Lineup, entry: Entry) -> Term:
    run, people = entry.run, entry.condition.subjects
    probes = sum(len(run.probes(outcome)) for outcome in entry.outcomes)
    correct = sum(int(run.hits(outcome).sum()) for outcome in entry.outcomes)
    splits = ""
    if len(entry.positions) > 1:
        splits = f", over {len(entry.positions)} splits of the images into gallery and probes"
    meaning = (
        f"means that the first guess is right. Each test image, or probe, is compared with a gallery of images of "
        f"{people:,} known people. {lineup.name(entry)} got {correct:,} of {probes:,} right{splits}; "
        f"guessing would get {100 / people:.2g}%."
    )
    return Term("Rank 1", meaning)


def _lone_result(lineup: Lineup) -> Section:
    study, rank = lineup.study, lineup.study.ranks[0]

    def interval(entry: Entry) -> str:
        low, high = study.interval(entry, rank)
        return f"{study.coverage} interval is {percent(low)}% to {percent(high)}%"

    entry = study.columns[lineup.main][0]
    others = [other for other in study.entries if other is not entry]
    parts: list[Part] = [
        Lead(f"{opening(study, entry.condition)}{lineup.name(entry)} {_rate(entry, rank)}."),
        f"The {interval(entry)}. There is no other method here to compare it with.",
        _rank_one(lineup, entry),
    ]
    if others:
        rates = [(study.title(e.condition), f"{percent(e.rate(rank))}%; the {interval(e)}.") for e in others]
        parts.append(Points(rates))
    return Section("Answer", "How good is it?", parts)


def tests(lineup: Lineup) -> Section:
    comparisons = lineup.study.comparisons
    section = Section("Tests", "How far can the differences be trusted?")
    if comparisons:
        alpha = f"{100 * lineup.study.settings.alpha:g}%"
        meaning = (
            f"means that equally good methods would show so large a difference in under {alpha} of such studies; p is "
            "that chance. Undecided does not mean equal: the study may be too small to tell."
        )
        tables = [_verdict_first(block) for block in details(comparisons) if isinstance(block, Table)]
        folds = [Fold(table.caption, [table]) for table in tables]
        section.parts.extend([Term("Significant", meaning), why(comparisons), who_beats_whom(lineup), *folds])
    return section


def _verdict_first(table: Table) -> Table:
    """The verdict next to the names, where a narrow screen shows it, and tests by their names in words."""
    order = list(range(len(table.header)))
    if "Verdict" in table.header:
        order.insert(table.labels, order.pop(table.header.index("Verdict")))
    header = [TEST_NAMES.get(table.header[i], table.header[i]) for i in order]
    return replace(table, header=header, rows=[[row[i] for i in order] for row in table.rows])
