"""An entry is what a paper's table shows in one place: a cell under one condition, over its splits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter

import numpy as np

from facesub.core.arrays import Array
from facesub.core.caveats import ON_PROBES
from facesub.core.grouping import grouped
from facesub.results.coordinates import Cell, Condition
from facesub.results.records import Outcome, Run


@dataclass(frozen=True, eq=False)
class Entry:
    """`positions` index the run's outcomes, a split each. `prefix` names the run where there are several."""

    run: Run
    cell: Cell
    condition: Condition
    positions: tuple[int, ...]
    prefix: str = ""
    picked: bool = False

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [self.run.outcomes[position] for position in self.positions]

    @property
    def method(self) -> str:
        return f"{self.prefix}: {self.cell.method}" if self.prefix else self.cell.method

    @cached_property
    def dimensions(self) -> str:
        """Those really used; a range where the splits differ."""
        used = [outcome.dimensions for outcome in self.outcomes]
        return str(used[0]) if min(used) == max(used) else f"{min(used)}–{max(used)}"

    @cached_property
    def name(self) -> str:
        size = self.dimensions if isinstance(self.cell.dimensions, int) else f"{self.cell.dimensions} {self.dimensions}"
        return f"{self.method} ({size}, {self.cell.metric})"

    @property
    def series(self) -> tuple[str, str]:
        """The entries of a series differ in their dimensions alone."""
        return self.method, self.cell.metric

    @cached_property
    def caveats(self) -> list[str]:
        found = [caveat for outcome in self.outcomes for caveat in self.run.caveats_of(outcome)]
        return list(dict.fromkeys(found + [ON_PROBES] * self.picked))

    def rates(self, rank: int = 1) -> Array:
        """The rate on each split."""
        if rank not in self._rates:
            hits = (self.run.hits(outcome, rank) for outcome in self.outcomes)
            self._rates[rank] = np.array([np.count_nonzero(found) / len(found) for found in hits])
        return self._rates[rank]

    @cached_property
    def _rates(self) -> dict[int, Array]:
        return {}

    def rate(self, rank: int = 1) -> float:
        """The mean over the splits, rounded far below one probe so that equal means are equal."""
        return round(float(self.rates(rank).sum()) / len(self.positions), 12)


def entries_of(run: Run, prefix: str = "") -> list[Entry]:
    places = grouped(range(len(run.outcomes)), lambda i: (run.outcomes[i].cell, run.outcomes[i].condition))
    return [Entry(run, cell, condition, tuple(found), prefix) for (cell, condition), found in places.items()]


def surroundings(entries: Sequence[Entry]) -> set[Condition]:
    """Every condition of the entries' runs, filtered out or not. Titles must tell these apart."""
    sources = {(entry.run, entry.condition.get("data")) for entry in entries}
    return {condition.moved(data=data) for run, data in sources for condition in run.conditions}


def distinct_names(names: Sequence[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name} #{names[: i + 1].count(name)}" for i, name in enumerate(names)]


def merged(runs: Sequence[Run], names: Sequence[str]) -> list[Entry]:
    """Several runs' entries for one table. Runs on other images or other probes get columns of their own.

    Rows carry their run's name where a label alone would be unclear.
    """

    def probes(entry: Entry) -> tuple[frozenset[str], ...]:
        return tuple(frozenset(entry.run.data.identities[i] for i in entry.run.probes(o)) for o in entry.outcomes)

    every = [entry for run, name in zip(runs, distinct_names(names), strict=True) for entry in entries_of(run, name)]
    columns = grouped(every, lambda entry: (entry.prefix, entry.condition))
    signatures = {key: (key[1], probes(found[0])) for key, found in columns.items()}
    owners = {signature: keys[0][0] for signature, keys in grouped(signatures, signatures.__getitem__).items()}
    apart = len({run.data.fingerprint for run in runs}) > 1 or len(owners) > len({c for c, _ in owners})
    if apart and len(set(owners.values())) > 1:
        every = [
            replace(entry, condition=entry.condition.moved(data=owners[signatures[entry.prefix, entry.condition]]))
            for entry in every
        ]
    cells = [(entry.cell.method, entry.cell.dimensions, entry.cell.metric, entry.condition) for entry in every]
    recipes = grouped(
        ((m["label"], (run.config["preprocess"], m)) for run in runs for m in run.config["method"]), itemgetter(0)
    )
    homonyms = any(recipe != found[0] for found in recipes.values() for recipe in found)
    return every if homonyms or len(set(cells)) < len(cells) else [replace(entry, prefix="") for entry in every]


def best_dimensions(entries: Sequence[Entry]) -> list[Entry]:
    """Each series' best entry under each condition, marked as chosen on the probes."""
    return [
        replace(best := max(found, key=Entry.rate), cell=best.cell.moved(dimensions="best"), picked=True)
        if len(found) > 1
        else found[0]
        for found in grouped(entries, lambda entry: (entry.series, entry.condition)).values()
    ]


def is_sweep(entries: Sequence[Entry]) -> bool:
    """Whether some series has too many dimensions for a row each."""
    return max(map(len, grouped(entries, lambda entry: (entry.series, entry.condition)).values())) > 3
