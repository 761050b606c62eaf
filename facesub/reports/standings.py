"""What a reader acts on: the leader, whom it beats, and who cannot be told from it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from facesub.core.errors import some
from facesub.core.grouping import grouped
from facesub.reports.rates import percent
from facesub.reports.sentences import outlook, sentence, warnings
from facesub.results.coordinates import Condition
from facesub.results.entries import Entry, is_sweep, surroundings
from facesub.significance.comparison import Comparison

_SENTENCE_EACH_UP_TO = 2
_NAMES_UP_TO = 8


@dataclass(frozen=True, eq=False)
class Standing:
    """The leader under one condition, at one rank. `title` is empty if there is nothing to tell it from.

    `beaten` and `undecided` are its comparisons with the others, nearest first, with the leader as `a`. Of
    a sweep, they hold each other series' best. `swept` says that the leader is the best of several dimensions.
    """

    title: str
    condition: Condition
    rank: int
    leader: Entry
    beaten: list[Comparison]
    undecided: list[Comparison]
    swept: bool

    @property
    def tied(self) -> bool:
        return any(c.difference == 0 for c in self.undecided)

    @property
    def sentences(self) -> list[str]:
        """The verdict on each of a few rivals, or else the standing in short."""
        met = self.undecided + self.beaten
        if len(met) <= _SENTENCE_EACH_UP_TO and not self.swept:
            return [sentence(c) for c in met]
        return _in_short([self], f", {percent(met[0].rate_a)}%")


def _in_short(alike: Sequence[Standing], rate: str) -> list[str]:
    """One account of standings that have the same leader, beaten and undecided."""
    first = alike[0]
    met = first.undecided + first.beaten
    picked = ", with its dimensions chosen on the probes" if first.swept else ""
    has = "shares" if first.tied else "has"
    found = [f"{met[0].name(first.leader)} {has} the highest rate{rate}{picked}."]
    if first.beaten:
        found.append(f"It is significantly better than {some(_rivals(first.beaten), _NAMES_UP_TO)}.")
    if first.undecided:
        found.append(f"It is undecided against {some(_rivals(first.undecided), _NAMES_UP_TO)}.")
        found.append(outlook([c for one in alike for c in one.undecided]))
    return found + warnings(met)


def _rivals(comparisons: Sequence[Comparison]) -> list[str]:
    return [c.name(c.b) for c in comparisons]


def digest(many: Sequence[Standing]) -> list[str]:
    """A paragraph for each distinct standing, led by all the conditions that it holds for."""

    def outcome(one: Standing) -> Hashable:
        remarks = frozenset(warnings(one.beaten + one.undecided))
        return one.leader.name, one.tied, frozenset(_rivals(one.beaten)), frozenset(_rivals(one.undecided)), remarks

    return [
        f"{'; '.join(one.title for one in alike)}: {' '.join(_in_short(alike, rate=''))}"
        for alike in grouped(many, outcome).values()
    ]


def families(comparisons: Sequence[Comparison]) -> dict[str, list[Comparison]]:
    """The comparisons under each condition and rank, by a title that is empty where there is only one."""
    conditions = surroundings([side for c in comparisons for side in (c.a, c.b)])
    found = {}
    for (a, b, rank), family in grouped(comparisons, lambda c: (c.a.condition, c.b.condition, c.rank)).items():
        words = [" and ".join(dict.fromkeys(side.title(conditions) for side in (a, b)))]
        if rank > 1:
            words.append(f"rank {rank}")
        found[", ".join(filter(None, words))] = family
    return found


def standings(comparisons: Sequence[Comparison]) -> list[Standing]:
    return [standing(title, family) for title, family in families(comparisons).items()]


def standing(title: str, family: Sequence[Comparison]) -> Standing:
    rates: dict[Entry, float] = {}
    for c in family:
        rates |= {c.a: round(c.rate_a, 12), c.b: round(c.rate_b, 12)}
    leader = max(rates, key=rates.__getitem__)
    own = [c if c.a is leader else c.turned() for c in family if leader in (c.a, c.b)]
    own.sort(key=lambda c: c.difference)
    dimensions = {entry.cell.dimensions for entry in rates if entry.series == leader.series}
    swept = len(dimensions) > 1
    if is_sweep(list(rates)):
        nearest = {found[0] for found in grouped(own, lambda c: c.b.series).values()}
        own = [c for c in own if c in nearest or c.b.series == leader.series]
    beaten = [c for c in own if c.winner is leader]
    undecided = [c for c in own if c.winner is not leader]
    return Standing(title, leader.condition, family[0].rank, leader, beaten, undecided, swept)
