"""Which entries to compare, and which of their probes are the same images."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, product

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.core.grouping import grouped
from facesub.datasets.names import stem
from facesub.results.entries import Entry, is_sweep
from facesub.results.records import Outcome, Run

Pair = tuple[Entry, Entry]

_ALL_PAIRS_UP_TO = 24


@dataclass(frozen=True, eq=False)
class Shared:
    """One split of A beside one of B: their positions in the entries, and the rows of the shared probes."""

    a: int
    b: int
    rows_a: Array
    rows_b: Array
    same_gallery: bool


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
            found = [
                pair for a, b in combinations(series, 2) if _comparable(a, b, len(series)) for pair in _level(a, b)
            ]
            # The leader meets the best of every other series, even where they share no size.
            tops = [max(sizes, key=lambda entry: entry.rate(rank)) for sizes in series] if sweep else column
            best, known = max(tops, key=lambda entry: entry.rate(rank)), {frozenset(pair) for pair in found}
            found += [(best, top) for top in tops if top is not best and frozenset((best, top)) not in known]
            pairs += found
    return pairs


def _comparable(a: list[Entry], b: list[Entry], series: int) -> bool:
    return series <= _ALL_PAIRS_UP_TO // 2 or a[0].method == b[0].method or a[0].cell.metric == b[0].cell.metric


def _level(a: list[Entry], b: list[Entry]) -> list[Pair]:
    """Pairs at equal dimensions. A series of one, such as pixels, meets every entry of the other."""
    if len(a) == 1 or len(b) == 1:
        return list(product(a, b))
    by_size = {entry.cell.dimensions: entry for entry in b}
    return [(entry, by_size[entry.cell.dimensions]) for entry in a if entry.cell.dimensions in by_size]


def between(side_a: Sequence[Entry], side_b: Sequence[Entry]) -> list[Pair]:
    """The pairs across two selections: like with like where they hold the same cells, else all."""
    columns_a, columns_b = (grouped(side, lambda entry: entry.condition) for side in (side_a, side_b))
    facing = [(a, b) for a, b in product(columns_a, columns_b) if a == b]
    facing = facing or [(a, b) for a, b in product(columns_a, columns_b) if a.probe_set == b.probe_set]
    pairs: dict[frozenset[tuple[int, tuple[int, ...]]], Pair] = {}
    for condition_a, condition_b in facing or product(columns_a, columns_b):
        for a, b in _facing(columns_a[condition_a], columns_b[condition_b]):
            if len(key := frozenset((id(entry.run), entry.positions) for entry in (a, b))) == 2:
                pairs.setdefault(key, (a, b))
    return list(pairs.values())


def _facing(a: list[Entry], b: list[Entry]) -> list[Pair]:
    same_cells = {entry.cell for entry in a} == {entry.cell for entry in b}
    if len(a) * len(b) > _ALL_PAIRS_UP_TO or (same_cells and a[0].run is not b[0].run):
        likenesses: list[Callable[[Entry], Hashable]] = [
            lambda e: e.cell,
            lambda e: (e.cell.dimensions, e.cell.metric),
            lambda e: e.cell.dimensions,
        ]
        for likeness in likenesses[a[0].run is b[0].run :]:
            alike = grouped(b, likeness)
            if pairs := [(entry, other) for entry in a for other in alike.get(likeness(entry), [])]:
                return pairs
    return list(product(a, b))


def shared_probes(a: Entry, b: Entry, by_name: bool = False) -> list[Shared]:
    """Splits with the same probes are paired; failing that, those with the same number, or a lone one with each."""
    if a.run is b.run and a.condition == b.condition:
        rows = (np.arange(len(a.run.probes(outcome))) for outcome in a.outcomes)
        return [Shared(i, i, found, found, True) for i, found in enumerate(rows)]
    sides = [[_keys(e.run, e.run.probes(outcome), by_name) for outcome in e.outcomes] for e in (a, b)]
    free = grouped(range(len(sides[1])), lambda j: frozenset(sides[1][j]))
    partners = [(i, free[key].pop(0)) for i, keys in enumerate(sides[0]) if free.get(key := frozenset(keys))]
    if len(partners) < (fewest := min(map(len, sides))):
        every = product(range(len(sides[0])), range(len(sides[1])))
        partners = list(every) if fewest == 1 else [(i, i) for i in range(fewest)]
    shared = []
    for i, j in partners:
        common = [(row, sides[1][j][key]) for key, row in sides[0][i].items() if key in sides[1][j]]
        if common:
            rows_a, rows_b = np.array(common).T
            galleries = (_gallery(a.run, a.outcomes[i], by_name), _gallery(b.run, b.outcomes[j], by_name))
            shared.append(Shared(i, j, rows_a, rows_b, galleries[0] == galleries[1]))
    return shared


def is_same_design(a: Entry, b: Entry, shared: Sequence[Shared]) -> bool:
    """Whether the two have all their splits, galleries and probes in common."""
    return len(shared) == len(a.outcomes) == len(b.outcomes) and all(
        part.same_gallery
        and len(part.rows_a) == len(a.run.probes(a.outcomes[part.a])) == len(b.run.probes(b.outcomes[part.b]))
        for part in shared
    )


def _gallery(run: Run, outcome: Outcome, by_name: bool) -> set[tuple[str, int]]:
    return set(_keys(run, run.splits[outcome.split].gallery, by_name))


def _keys(run: Run, images: Array, by_name: bool) -> dict[tuple[str, int], int]:
    """Each image's identity, with a count that tells identical images apart, and its row."""
    seen: Counter[str] = Counter()
    keys = {}
    for row, image in enumerate(images.tolist()):
        identity = stem(run.data.names[image]).casefold() if by_name else run.data.identities[image]
        keys[identity, seen[identity]] = row
        seen[identity] += 1
    return keys


def refuse_unshared(a: Entry, b: Entry) -> UserError:
    renamed = shared_probes(a, b, by_name=True)
    hint = (
        " Their names match but their pixels do not; if they are the same photographs, add --by-name."
        if renamed
        else ""
    )
    return UserError(
        f"'{a.run.name}' and '{b.run.name}' share no probes, so there is nothing to pair. "
        f"Run both on the same data set, protocol and seed.{hint}"
    )
