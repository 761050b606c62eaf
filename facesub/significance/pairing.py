"""Which entries to compare."""

from collections.abc import Callable, Hashable, Sequence
from itertools import combinations, pairwise, product

from facesub.core.grouping import grouped
from facesub.results.coordinates import Condition
from facesub.results.entries import Entry, is_sweep

Pair = tuple[Entry, Entry]

_ALL_PAIRS_UP_TO = 24


def within(entries: Sequence[Entry], rank: int = 1) -> list[Pair]:
    """The pairs worth testing under each condition: all of a small table, and like with like in a large one."""
    sweep = is_sweep(entries)
    pairs: list[Pair] = []
    for column in grouped(entries, lambda entry: entry.condition).values():
        series = list(grouped(column, lambda entry: entry.series).values())
        if len(series) == 1 and sweep:
            pairs += pairwise(column)
        elif len(column) <= _ALL_PAIRS_UP_TO and not sweep:
            pairs += combinations(column, 2)
        else:
            pairs += _like_with_like(series, sweep, rank)
    return pairs


def _like_with_like(series: list[list[Entry]], sweep: bool, rank: int) -> list[Pair]:
    """Pairs at equal dimensions. The leader also meets the best of every series, or outside a sweep every cell."""
    pairs: list[Pair] = []
    for a, b in combinations(series, 2):
        if len(series) <= _ALL_PAIRS_UP_TO // 2 or a[0].method == b[0].method or a[0].cell.metric == b[0].cell.metric:
            pairs += _level(a, b)
    if sweep:
        rivals = [max(entries, key=lambda entry: entry.rate(rank)) for entries in series]
    else:
        rivals = [entry for entries in series for entry in entries]
    leader = max(rivals, key=lambda entry: entry.rate(rank))
    met = {leader}.union(*(pair for pair in pairs if leader in pair))
    return pairs + [(leader, rival) for rival in rivals if rival not in met]


def _level(a: list[Entry], b: list[Entry]) -> list[Pair]:
    """Pairs at equal dimensions. A series of one, such as pixels, meets every entry of the other."""
    if len(a) == 1 or len(b) == 1:
        return list(product(a, b))
    by_dimensions = {entry.cell.dimensions: entry for entry in b}
    return [(entry, by_dimensions[entry.cell.dimensions]) for entry in a if entry.cell.dimensions in by_dimensions]


def between(side_a: Sequence[Entry], side_b: Sequence[Entry]) -> list[Pair]:
    """The pairs across two selections: like with like where they hold the same cells, else all."""
    columns_a, columns_b = (grouped(side, lambda entry: entry.condition) for side in (side_a, side_b))
    pairs: dict[frozenset[Hashable], Pair] = {}
    for condition_a, condition_b in _facing_conditions(list(columns_a), list(columns_b)):
        for pair in _facing_entries(columns_a[condition_a], columns_b[condition_b]):
            results = frozenset((entry.run, entry.positions) for entry in pair)
            if len(results) == 2:
                pairs.setdefault(results, pair)
    return list(pairs.values())


def _facing_conditions(a: list[Condition], b: list[Condition]) -> list[tuple[Condition, Condition]]:
    """Those that are most alike. Differently spoiled probes meet only if there is nothing else."""
    likenesses: list[Callable[[Condition], Hashable]] = [
        lambda condition: condition,
        lambda condition: condition.probe_set,
        lambda condition: (condition.get("perturbation"), condition.get("level")),
    ]
    for likeness in likenesses:
        if facing := [(one, other) for one, other in product(a, b) if likeness(one) == likeness(other)]:
            return facing
    return list(product(a, b))


def _facing_entries(a: list[Entry], b: list[Entry]) -> list[Pair]:
    one_column = a[0].run is b[0].run and a[0].condition == b[0].condition
    same_cells = {entry.cell for entry in a} == {entry.cell for entry in b}
    if len(a) * len(b) > _ALL_PAIRS_UP_TO or (same_cells and not one_column):
        likenesses: list[Callable[[Entry], Hashable]] = [
            lambda entry: (entry.cell.dimensions, entry.cell.metric),
            lambda entry: entry.cell.dimensions,
        ]
        if not one_column:
            likenesses.insert(0, lambda entry: entry.cell)
        for likeness in likenesses:
            alike = grouped(b, likeness)
            if pairs := [(entry, other) for entry in a for other in alike.get(likeness(entry), [])]:
                return pairs
    return list(product(a, b))
