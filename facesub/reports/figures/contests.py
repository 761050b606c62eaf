"""Charts of the differences between methods."""

from collections.abc import Sequence

from facesub.core.errors import some
from facesub.core.grouping import grouped
from facesub.reports.figures import vega
from facesub.reports.figures.curves import data_row, where
from facesub.reports.figures.figure import Axis, Figure, Span, Square
from facesub.reports.figures.lineup import Lineup, marked
from facesub.reports.rates import percent
from facesub.reports.sentences import points
from facesub.reports.standings import Standing
from facesub.results.entries import Entry
from facesub.significance.comparison import Comparison

_MOST_RIVALS = 12
_VERDICTS = {"better": "a", "worse": "b", "undecided": "undecided"}


def rivals_of(standing: Standing) -> list[Comparison]:
    """The leader's comparisons, nearest first. Of a sweep, one with the best of each other series, if there is any."""
    met = sorted(standing.beaten + standing.undecided, key=lambda c: c.difference)
    others = [c for c in met if c.b.series != standing.leader.series]
    if standing.swept and others and len(met) > _MOST_RIVALS:
        return [found[0] for found in grouped(others, lambda c: c.b.series).values()]
    return met


def differences(lineup: Lineup, standings: Sequence[Standing]) -> Figure:
    study = lineup.study
    panels, rows, cut = {}, [], False
    for standing in standings:
        rivals = rivals_of(standing)
        cut |= len(rivals) > _MOST_RIVALS
        lead = f"{lineup.name(standing.leader)} against…"
        title = f"{standing.title}: {lead}" if standing.title else lead
        panels[title] = [_span(lineup, c) for c in rivals[:_MOST_RIVALS]]
        for c in rivals:
            found = {"difference": c.difference, "low": c.low, "high": c.high, "p_adjusted": c.p_adjusted}
            rows.append(data_row(c.b, leader=c.a.name, rank=c.rank, **found, verdict=c.verdict))
    spans = [span for panel in panels.values() for span in panel]
    axis = Axis("Lead in percentage points", min(0, *(s.low for s in spans)), max(1, *(s.high for s in spans)))
    caption = (
        f"A filled dot is a significant lead, and a hollow one is undecided: it could be chance. Bars are "
        f"{study.coverage} intervals."
    )
    if any(not span.filled and span.low > 0 for span in spans):
        caption += (
            " Verdicts allow for the number of pairs tested and bars do not, so a hollow dot's bar may clear zero."
        )
    if cut:
        caption += f" Only the {_MOST_RIVALS} nearest rivals are drawn."
    title, first = next(iter(panels.items()))
    alt = f"Dot chart. {title.removesuffix('…')} {'; '.join(span.says for span in first)}."
    return Figure("differences", "The leader's margin", caption, alt, vega.spans(panels, axis), rows, most_panels=4)


def _span(lineup: Lineup, c: Comparison) -> Span:
    verdict = "significant" if c.winner else "undecided"
    says = f"{lineup.name(c.b)}: {points(c.difference)} points ({points(c.low)} to {points(c.high)}), {verdict}"
    colour = lineup.style(c.b.cell.method).colour
    value, low, high = (round(100 * share, 3) for share in (c.difference, c.low, c.high))
    return Span(marked(lineup.name(c.b), [c.b]), colour, value, low, high, percent(c.difference), says, bool(c.winner))


def who_beats_whom(lineup: Lineup) -> Figure | None:
    study, rank = lineup.study, lineup.study.ranks[0]
    entries = sorted(lineup.under(lineup.main).values(), key=lambda entry: -entry.rate(rank))
    squares, rows = [], []
    for row, a in enumerate(entries):
        for column, b in enumerate(entries):
            if study.tested(a, b, rank):
                kind, lead = _outcome(lineup, a, b, rank), a.rate(rank) - b.rate(rank)
                says = f"{a.name} against {b.name}: {points(lead)} points, {kind}"
                squares.append(Square(row, column, kind, f"{100 * lead:+z.1f}".replace("-", "−"), says))
                found = {"a": a.name, "b": b.name, "difference": lead, "verdict": _VERDICTS[kind]}
                rows.append(found | {"notes": "; ".join(a.caveats)})
    if not rows:
        return None
    caption = (
        f"Each square is the row's rank-{rank} rate minus the column's, in points. Dark blue: the row is "
        f"significantly better. Orange: significantly worse. Grey: undecided. Empty: not tested. {lineup.note}"
    )
    if len(study.columns) > 1:
        caption += " The other conditions are in the tables below."
    wins = (f"{a.name} beats {sum(study.beats(a, b, rank) for b in entries)}" for a in entries)
    alt = f"Grid of differences. Of the others, {some(wins, len(entries))}."
    spec = vega.matrix([marked(lineup.name(entry), [entry]) for entry in entries], squares)
    return Figure("wins", f"Who beats whom{where(study, lineup.main)}", caption, alt, spec, rows)


def _outcome(lineup: Lineup, a: Entry, b: Entry, rank: int) -> str:
    if lineup.study.beats(a, b, rank):
        return "better"
    return "worse" if lineup.study.beats(b, a, rank) else "undecided"
